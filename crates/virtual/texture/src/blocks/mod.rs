//! Decodes block formats, and keeps recent blocks.

mod astc;
mod etc2;

use std::hash::BuildHasher;

use russet_layout::format::numbers::half_to_float;
use russet_layout::{Channels, NumberType, PixelFormat};
use rustc_hash::FxBuildHasher;

type Texel = [f32; 4];

#[derive(Clone, Default)]
struct Entry {
    key: Option<(PixelFormat, u128)>,
    texels: Vec<Texel>,
}

/// Keyed by a block's bits, so it is never stale.
#[derive(Default)]
pub(crate) struct BlockCache {
    entries: Vec<Entry>,
}

impl BlockCache {
    const ENTRIES: usize = 512;

    /// The pixels of a block, row by row.
    #[inline]
    pub fn texels(&mut self, format: PixelFormat, bits: u128) -> &[Texel] {
        if self.entries.is_empty() {
            self.entries.resize(Self::ENTRIES, Entry::default());
        }
        let entry = &mut self.entries[FxBuildHasher.hash_one(bits) as usize % Self::ENTRIES];
        if entry.key != Some((format, bits)) {
            entry.key = Some((format, bits));
            let [width, height] = format.channels.block_px();
            entry.texels.clear();
            entry.texels.resize((width * height) as usize, [0.0; 4]);
            decode(format, &bits.to_le_bytes(), &mut entry.texels);
        }
        &entry.texels
    }
}

fn decode(format: PixelFormat, block: &[u8; 16], texels: &mut [Texel]) {
    let signed = format.number == NumberType::Snorm;
    let halves = [0, 1].map(|half| u64::from_be_bytes(block.as_chunks().0[half]));
    let widen = |bytes: [u8; 4]| -> Texel {
        std::array::from_fn(|channel| {
            f32::from_bits(format.decode_channel(channel, bytes[channel].into(), 8))
        })
    };
    let mut from_bytes = |decoder: fn(&[u8], &mut [u8], usize)| {
        let mut pixels = [[0; 4]; 16];
        decoder(block, pixels.as_flattened_mut(), 16);
        texels.copy_from_slice(&pixels.map(widen));
    };
    match format.channels {
        Channels::Bc1 => from_bytes(bcdec_rs::bc1),
        Channels::Bc2 => from_bytes(bcdec_rs::bc2),
        Channels::Bc3 => from_bytes(bcdec_rs::bc3),
        Channels::Bc7 => from_bytes(bcdec_rs::bc7),
        Channels::Bc4 | Channels::Bc5 => {
            for (channel, half) in block.chunks(8).take(format.channels.count()).enumerate() {
                let mut values = [0.0; 16];
                bcdec_rs::bc4_float(half, &mut values, 4, signed);
                texels
                    .iter_mut()
                    .zip(values)
                    .for_each(|(texel, value)| texel[channel] = value.max(-1.0));
            }
        }
        Channels::Bc6hSigned | Channels::Bc6hUnsigned => {
            let mut pixels = [[0; 3]; 16];
            bcdec_rs::bc6h_half(
                block,
                pixels.as_flattened_mut(),
                12,
                format.channels == Channels::Bc6hSigned,
            );
            for (texel, pixel) in texels.iter_mut().zip(pixels) {
                texel[..3].copy_from_slice(&pixel.map(|half| half_to_float(half.into())));
            }
        }
        Channels::Etc2Rgb8 => texels.copy_from_slice(&etc2::color(halves[0], false).map(widen)),
        Channels::Etc2Rgb8A1 => texels.copy_from_slice(&etc2::color(halves[0], true).map(widen)),
        Channels::Etc2Rgba8 => {
            let pixels = etc2::color(halves[1], false)
                .into_iter()
                .zip(etc2::alpha(halves[0]));
            texels
                .iter_mut()
                .zip(pixels)
                .for_each(|(texel, ([r, g, b, _], a))| *texel = widen([r, g, b, a]));
        }
        Channels::EacR11 | Channels::EacRg11 => {
            for (channel, &half) in halves.iter().take(format.channels.count()).enumerate() {
                let values = etc2::eleven_bit(half, signed);
                texels
                    .iter_mut()
                    .zip(values)
                    .for_each(|(texel, value)| texel[channel] = value);
            }
        }
        Channels::Gbgr422 | Channels::Bgrg422 => {
            // Both pixels share two chroma bytes; the channels come out as luma and the two.
            let luma = usize::from(format.channels == Channels::Bgrg422);
            for (pixel, texel) in texels.iter_mut().enumerate() {
                *texel = widen([
                    block[luma + 2 * pixel],
                    block[1 - luma],
                    block[3 - luma],
                    u8::MAX,
                ]);
            }
        }
        _ => astc::decode(format, u128::from_le_bytes(*block), texels),
    }
}
