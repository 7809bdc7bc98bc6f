//! Turns the pixels of tile memory into those of an image.
//!
//! A block store never applies the sRGB curve: tile memory holds encoded values already.

use russet_lanes::{Cause, TileFormat};
use russet_layout::format::numbers::max_unsigned;
use russet_layout::{Channels, NumberType, PixelFormat, Swizzle};
use zerocopy::IntoBytes;

use super::tile::{Plane, TILE_PIXELS, Tile, interleave};

static ZERO_PLANE: Plane = [0; TILE_PIXELS];

/// Buffers that one block store leaves to the next.
#[derive(Default)]
pub(crate) struct Staging {
    resolved: Vec<Plane>,
    converted: Vec<Plane>,
    pixels: Vec<u8>,
}

/// The planes of one sample, from the word where the pixel starts.
type Sample<'a> = [&'a Plane; 4];

/// A channel that keeps its bits.
#[derive(Clone, Copy)]
struct Move {
    from_bit: u32,
    to_bit: u32,
    bits: u32,
}

pub(super) struct Conversion {
    tile: PixelFormat,
    first_word: usize,
    /// Where the pixel starts within that word.
    first_bit: u32,
    image: PixelFormat,
    swizzle: Swizzle,
    /// Whether channels keep their bits, rather than their values.
    keeps_bits: bool,
}

impl Conversion {
    pub fn new(
        format: TileFormat,
        offset_bytes: u32,
        image: PixelFormat,
        swizzle: Swizzle,
    ) -> Result<Self, Cause> {
        use Channels::*;
        let (channels, number) = match format {
            TileFormat::Bits8 => (R8G8B8A8, None),
            // The instruction has one code for 16-bit integers and halves.
            TileFormat::Bits16 if image.number.is_integer() => (R16G16B16A16, None),
            TileFormat::AsInImage => (image.channels, None),
            TileFormat::Bits32 => (R32G32B32A32, None),
            TileFormat::Bits16 | TileFormat::Float16 => (R16G16B16A16, Some(NumberType::Float)),
            TileFormat::Unorm8 | TileFormat::Srgba8 => (R8G8B8A8, Some(NumberType::Unorm)),
            TileFormat::Snorm8 => (R8G8B8A8, Some(NumberType::Snorm)),
            TileFormat::Unorm16 => (R16G16B16A16, Some(NumberType::Unorm)),
            TileFormat::Snorm16 => (R16G16B16A16, Some(NumberType::Snorm)),
            TileFormat::Rgb10A2 => (R10G10B10A2, Some(NumberType::Unorm)),
            TileFormat::Rg11B10Float => (R11G11B10, Some(NumberType::Float)),
            TileFormat::Rgb9E5 => (R9G9B9E5, Some(NumberType::Float)),
        };
        let (tile_bits, image_bits) = (channels.bits(), image.channels.bits());
        let alignment_bytes = if tile_bits[0].is_multiple_of(8) {
            tile_bits[0] / 8
        } else {
            4
        };
        if !offset_bytes.is_multiple_of(alignment_bytes) {
            return Err(Cause::rule(format!(
                "stores {format:?} pixels from the misaligned tile offset {offset_bytes}"
            )));
        }
        let same_widths = (0..image.channels.count())
            .all(|channel| tile_bits[swizzle.0[channel] as usize % 4] == image_bits[channel]);
        // Untyped words mean what the image says, as far as their width allows.
        let typed = PixelFormat::new(channels, number.unwrap_or(image.number));
        let tile = match number.is_some() || same_widths {
            true => PixelFormat {
                srgb: format == TileFormat::Srgba8,
                ..typed
            },
            false => PixelFormat::new(channels, NumberType::Uint),
        };
        let same_values = same_widths && tile.number == image.number;
        Ok(Self {
            tile,
            first_word: offset_bytes as usize / 4,
            first_bit: offset_bytes % 4 * 8,
            image: image.linear(),
            swizzle,
            keeps_bits: number.is_none() || image.number.is_integer() || same_values,
        })
    }

    /// The tile's pixels as an image with `samples` stores them, in Morton order.
    pub fn run<'a>(&self, tile: &Tile<'a>, samples: u32, staging: &'a mut Staging) -> &'a [u8] {
        let Staging {
            resolved,
            converted,
            pixels,
        } = staging;
        let tile_samples = tile.samples.clamp(1, 4) as usize;
        let planes = tile.planes;
        let sample = |sample: usize| -> Sample<'a> {
            let plane =
                |word| planes.get((self.first_word + word) * tile_samples + sample % tile_samples);
            std::array::from_fn(|word| plane(word).unwrap_or(&ZERO_PLANE))
        };
        let mut sources: [Sample<'a>; 4] = std::array::from_fn(sample);
        if samples == 1 && tile_samples > 1 && !self.tile.number.is_integer() {
            resolved.resize(4, ZERO_PLANE);
            self.resolve(&sources[..tile_samples], resolved);
            let resolved: &'a [Plane] = resolved;
            sources[0] = std::array::from_fn(|word| &resolved[word]);
        }
        let (element_bytes, samples) = (self.image.element_bytes() as usize, samples as usize);
        let words = element_bytes.div_ceil(4);
        if !self.is_in_place() {
            converted.resize(converted.len().max(samples * words), ZERO_PLANE);
            for (source, planes) in sources[..samples].iter().zip(converted.chunks_mut(words)) {
                self.convert(source, planes);
            }
            let converted: &'a [Plane] = converted;
            for (source, planes) in sources.iter_mut().zip(converted.chunks(words)) {
                source
                    .iter_mut()
                    .zip(planes)
                    .for_each(|(source, plane)| *source = plane);
            }
        }
        if (element_bytes, samples) == (4, 1) {
            return sources[0][0].as_bytes();
        }
        pixels.resize(TILE_PIXELS * element_bytes * samples, 0);
        let parts = (0..samples * words).map(|part| sources[part / words][part % words]);
        interleave(parts, element_bytes.min(4), pixels);
        pixels
    }

    fn moves(&self) -> impl Iterator<Item = Move> {
        let (tile_bits, image_bits) = (self.tile.channels.bits(), self.image.channels.bits());
        (0..self.image.channels.count()).map(move |channel| {
            let component = self.swizzle.0[channel] as usize % 4;
            Move {
                from_bit: self.first_bit + tile_bits[..component].iter().sum::<u32>(),
                to_bit: image_bits[..channel].iter().sum(),
                bits: image_bits[channel].min(tile_bits[component]),
            }
        })
    }

    /// Whether tile memory holds the image's pixels as they are.
    fn is_in_place(&self) -> bool {
        let image_bits = self.image.channels.bits();
        self.keeps_bits
            && self
                .moves()
                .zip(image_bits)
                .all(|(field, bits)| field.from_bit == field.to_bit && field.bits == bits)
    }

    fn convert(&self, source: &Sample, planes: &mut [Plane]) {
        if !self.keeps_bits {
            for pixel in 0..TILE_PIXELS {
                let values = self.tile.linear().decode(self.pixel(source, pixel));
                set_pixel(
                    planes,
                    pixel,
                    self.image.encode(self.swizzle.apply(values, 0, 0)),
                );
            }
            return;
        }
        planes.as_flattened_mut().fill(0);
        for Move {
            from_bit,
            to_bit,
            bits,
        } in self.moves().filter(|field| field.bits != 0)
        {
            let (from, to) = (
                source[from_bit as usize / 32],
                &mut planes[to_bit as usize / 32],
            );
            let (down, mask, up) = (from_bit % 32, max_unsigned(bits), to_bit % 32);
            to.iter_mut()
                .zip(from)
                .for_each(|(to, from)| *to |= (from >> down & mask) << up);
        }
    }

    fn pixel(&self, source: &Sample, pixel: usize) -> u128 {
        source
            .iter()
            .rev()
            .fold(0, |bits, plane| bits << 32 | u128::from(plane[pixel]))
            >> self.first_bit
    }

    /// Averages samples, in linear light, into planes of the tile's own format.
    fn resolve(&self, samples: &[Sample], planes: &mut [Plane]) {
        if self.tile == PixelFormat::new(Channels::R8G8B8A8, NumberType::Unorm) {
            let words = if self.first_bit == 0 { 1 } else { 2 };
            return (0..words).for_each(|word| average_bytes(samples, word, &mut planes[word]));
        }
        for pixel in 0..TILE_PIXELS {
            let mut bits = self.pixel(&samples[0], pixel);
            if samples[1..]
                .iter()
                .any(|sample| self.pixel(sample, pixel) != bits)
            {
                let mut mean = [0.0; 4];
                for sample in samples {
                    let values = self.tile.decode(self.pixel(sample, pixel));
                    mean.iter_mut().zip(values).for_each(|(mean, value)| {
                        *mean += f32::from_bits(value) / samples.len() as f32
                    });
                }
                bits = self.tile.encode(mean.map(f32::to_bits));
            }
            set_pixel(planes, pixel, bits << self.first_bit);
        }
    }
}

fn set_pixel(planes: &mut [Plane], pixel: usize, bits: u128) {
    for (word, plane) in planes.iter_mut().enumerate() {
        plane[pixel] = (bits >> (32 * word)) as u32;
    }
}

/// The rounded mean of each byte. Two samples count twice each.
fn average_bytes(samples: &[Sample], word: usize, plane: &mut Plane) {
    const EVEN_BYTES: u32 = 0x00ff_00ff;
    const ROUNDING: u32 = 0x0002_0002;
    let sources: [&Plane; 4] = std::array::from_fn(|sample| samples[sample % samples.len()][word]);
    for (pixel, mean) in plane.iter_mut().enumerate() {
        let half = |shift: u32| {
            let sum = sources.iter().fold(ROUNDING, |sum, source| {
                sum.wrapping_add(source[pixel] >> shift & EVEN_BYTES)
            });
            (sum >> 2 & EVEN_BYTES) << shift
        };
        *mean = half(0) | half(8);
    }
}
