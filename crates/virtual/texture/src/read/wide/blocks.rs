//! Taps of block formats. Addressing and filtering stay vectorised; only the look-up of decoded
//! pixels goes lane by lane.

use russet_lanes::active_lanes;

use super::vector::{Ints, WIDTH};
use crate::blocks::BlockCache;
use crate::read::Texture;

/// The bits of each channel of up to four taps.
pub(super) type Decoded = [[[u32; WIDTH]; 4]; 4];

/// The block that holds each pixel along one axis, and the pixel's place in it.
#[inline(always)]
pub(super) fn split(pixel: Ints, block_px: u32) -> (Ints, Ints) {
    /// Makes the reciprocal exact for every block size and every pixel of an image.
    const PRECISION: u32 = 17;
    let reciprocal = Ints::splat((1u32 << PRECISION).div_ceil(block_px) as i32);
    let block = (pixel * reciprocal) >> Ints::splat(PRECISION as i32);
    (block, pixel - block * Ints::splat(block_px as i32))
}

/// Each tap is its block's offset and its pixel's index. Returns the lanes that cannot be read.
#[inline(never)]
pub(super) fn look_up(
    texture: &Texture,
    cache: &mut BlockCache,
    active: u32,
    taps: &[[[u32; WIDTH]; 2]],
    decoded: &mut Decoded,
) -> u32 {
    let (mut last_offset, mut texels, mut missed) = (None, &[][..], 0);
    for lane in active_lanes(active).map(|lane| lane % WIDTH) {
        for ([offsets_bytes, pixels], channels) in taps.iter().zip(&mut *decoded) {
            if last_offset.replace(offsets_bytes[lane]) != Some(offsets_bytes[lane]) {
                texels = match texture.image.element_at(offsets_bytes[lane].into()) {
                    Ok(bits) => cache.texels(texture.format, bits),
                    Err(_) => &[],
                };
            }
            match texels.get(pixels[lane] as usize) {
                Some(texel) => channels
                    .iter_mut()
                    .zip(texel)
                    .for_each(|(channel, value)| channel[lane] = value.to_bits()),
                None => missed |= 1 << lane,
            }
        }
    }
    missed
}
