//! Two-dimensional ASTC blocks, LDR and HDR, as the Khronos Data Format Specification defines them.

mod endpoints;
mod header;
mod integers;

use russet_layout::format::numbers::half_to_float;
use russet_layout::{NumberType, PixelFormat};

use super::Texel;
use endpoints::Endpoints;
use header::{Header, MAX_COLOR_VALUES, MAX_PARTITIONS, MAX_WEIGHTS};

/// What an invalid block, or HDR content in an LDR format, reads as.
const ERROR_COLOR: Texel = [1.0, 0.0, 1.0, 1.0];
const SOLID_BLOCK_MODE: u32 = 0x1fc;
const FULL_WEIGHT: u32 = 64;
const LARGEST_HALF: u32 = 0x7bff;

/// `width` bits from bit `first` on.
fn field(bits: impl Into<u128>, first: u32, width: u32) -> u32 {
    (bits.into().unbounded_shr(first) & ((1 << width) - 1)) as u32
}

/// A float format is decoded as HDR.
pub fn decode(format: PixelFormat, block: u128, texels: &mut [Texel]) {
    let size = format.channels.block_px();
    if field(block, 0, 9) == SOLID_BLOCK_MODE {
        return texels.fill(solid_color(format, block).unwrap_or(ERROR_COLOR));
    }
    let Some(header) = Header::read(block, size) else {
        return texels.fill(ERROR_COLOR);
    };
    let mut values = [0; MAX_COLOR_VALUES];
    header.colors.read(
        block >> header.first_color_bit,
        &mut values,
        integers::color,
    );
    let mut weights = [0; MAX_WEIGHTS];
    header
        .weights
        .read(block.reverse_bits(), &mut weights, integers::weight);

    let mut endpoints = [Endpoints::default(); MAX_PARTITIONS];
    let mut values = &values[..];
    for (endpoints, &mode) in endpoints.iter_mut().zip(&header.modes[..header.partitions]) {
        let (own, rest) = values.split_at(endpoints::value_count(mode));
        (*endpoints, values) = (Endpoints::decode(mode, own), rest);
    }
    let partition = partitioner(&header, texels.len());
    for (index, texel) in (0..).zip(texels) {
        let at = [index % size[0], index / size[0]];
        let endpoints = &endpoints[partition(at)];
        *texel = if endpoints.is_hdr[0] && format.number != NumberType::Float {
            ERROR_COLOR
        } else {
            let weights = infill(&header, &weights, size, at);
            let weight = |channel| weights[usize::from(header.second_plane == Some(channel))];
            std::array::from_fn(|channel| interpolate(format, endpoints, channel, weight(channel)))
        };
    }
}

fn solid_color(format: PixelFormat, block: u128) -> Option<Texel> {
    let is_hdr = field(block, 9, 1) != 0;
    let [low_s, high_s, low_t, high_t] = [12, 25, 38, 51].map(|first| field(block, first, 13));
    let has_no_extent = low_s & high_s & low_t & high_t == (1 << 13) - 1;
    let is_valid = (has_no_extent || low_s < high_s && low_t < high_t)
        && (!is_hdr || format.number == NumberType::Float);
    is_valid.then(|| {
        std::array::from_fn(|channel| match field(block, 64 + 16 * channel as u32, 16) {
            half if is_hdr => half_to_float(half),
            code => from_unorm16(format, channel, code),
        })
    })
}

fn from_unorm16(format: PixelFormat, channel: usize, code: u32) -> f32 {
    match code {
        _ if format.srgb => f32::from_bits(format.decode_channel(channel, code >> 8, 8)),
        0xffff => 1.0,
        _ => code as f32 / 65536.0,
    }
}

fn interpolate(format: PixelFormat, endpoints: &Endpoints, channel: usize, weight: u32) -> f32 {
    let is_hdr = endpoints.is_hdr[channel];
    let [first, second] = endpoints
        .colors
        .map(|color| match color[channel].cast_unsigned() {
            value if is_hdr => value << 4,
            value => value << 8 | if format.srgb { 0x80 } else { value },
        });
    let code = (first * (FULL_WEIGHT - weight) + second * weight + FULL_WEIGHT / 2) / FULL_WEIGHT;
    if !is_hdr {
        return from_unorm16(format, channel, code);
    }
    // The code is a logarithm; three straight pieces turn its fraction into a half's.
    let fraction = match field(code, 0, 11) {
        low @ ..512 => 3 * low,
        middle @ ..1536 => 4 * middle - 512,
        high => 5 * high - 2048,
    };
    half_to_float((code >> 11 << 10 | fraction >> 3).min(LARGEST_HALF))
}

/// Both planes' weights at a texel, filtered from the weight grid.
fn infill(header: &Header, weights: &[u8], size: [u32; 2], at: [u32; 2]) -> [u32; 2] {
    let [(column, across), (row, down)] = [0, 1].map(|axis| {
        let scaled = (1024 + size[axis] / 2) / (size[axis] - 1) * at[axis];
        let sixteenths = (scaled * (header.grid[axis] - 1) + 32) >> 6;
        (sixteenths / 16, sixteenths % 16)
    });
    let (both, width) = ((across * down + 8) / 16, header.grid[0]);
    let taps = [
        (0, 16 + both - across - down),
        (1, across - both),
        (width, down - both),
        (width + 1, both),
    ];
    let planes = 1 + u32::from(header.second_plane.is_some());
    [0, planes - 1].map(|plane| {
        let weight = |step| {
            weights
                .get(((row * width + column + step) * planes + plane) as usize)
                .map_or(0, |&w| u32::from(w))
        };
        (taps
            .iter()
            .map(|&(step, share)| weight(step) * share)
            .sum::<u32>()
            + 8)
            / 16
    })
}

/// Each partition has a sawtooth that a hash of the seed shapes; the highest one owns a texel.
fn partitioner(header: &Header, texel_count: usize) -> impl Fn([u32; 2]) -> usize {
    let count = header.partitions;
    let seed = header.seed + 1024 * (count as u32 - 1);
    let mut hash = (seed ^ seed >> 15).wrapping_mul(0xeede_0891);
    hash ^= hash >> 5;
    hash = hash.wrapping_add(hash << 16);
    hash ^= hash >> 7;
    hash ^= hash >> 3;
    hash ^= hash << 6;
    hash ^= hash >> 17;
    let (by_seed, by_count) = (
        if seed & 2 != 0 { 4 } else { 5 },
        if count == 3 { 6 } else { 5 },
    );
    let shifts = if seed & 1 != 0 {
        [by_seed, by_count]
    } else {
        [by_count, by_seed]
    };
    let scale = if texel_count < 31 { 2 } else { 1 };
    move |at| {
        let height = |&partition: &usize| {
            let first_bit = 8 * partition as u32;
            let rise = |axis: usize| {
                (field(hash, first_bit + 4 * axis as u32, 4).pow(2) >> shifts[axis])
                    * at[axis]
                    * scale
            };
            (rise(0) + rise(1) + (hash >> (14 - 4 * partition))) % 64
        };
        (0..count).rev().max_by_key(height).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use russet_layout::Channels;

    use super::*;

    fn decoded(number: NumberType, block: u128) -> [Texel; 16] {
        let mut texels = [[0.0; 4]; 16];
        decode(
            PixelFormat::new(Channels::Astc4x4, number),
            block,
            &mut texels,
        );
        texels
    }

    /// A 4x4 grid of 2-bit weights, 0 to 3 along each row, between two luminances.
    fn ramp(mode: u128, values: [u128; 2]) -> u128 {
        0x42 | mode << 13 | values[0] << 17 | values[1] << 25 | 0xe4e4_e4e4_u128.reverse_bits()
    }

    #[test]
    fn weights_run_between_the_endpoints() {
        let row = |number, block| [0, 1, 2, 3].map(|x| decoded(number, block)[4 + x][0]);
        assert_eq!(
            row(NumberType::Unorm, ramp(0, [0, 255])),
            [0.0, 21.0 / 64.0, 44031.0 / 65536.0, 1.0]
        );
        // Exponents 15 and 23: the weights 21 and 43 give 2^2.625 and 2^5.375, in straight pieces.
        assert_eq!(
            row(NumberType::Float, ramp(2, [15 << 3, 23 << 3])),
            [1.0, 6.25, 42.0, 256.0]
        );
    }

    #[test]
    fn hdr_content_is_an_error_in_an_ldr_format() {
        let solid = 0x3c00_0000_3800_4400 << 64 | 0xffff_ffff_ffff_fffc;
        assert_eq!(
            decoded(NumberType::Float, solid),
            [[4.0, 0.5, 0.0, 1.0]; 16]
        );
        for block in [solid, ramp(2, [1, 2]), 0] {
            assert_eq!(decoded(NumberType::Unorm, block), [ERROR_COLOR; 16]);
        }
    }

    #[test]
    fn every_block_mode_gives_colours_in_range() {
        let mut bits = 1u128;
        for mode in 0..1 << 13 {
            bits = bits
                .wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645)
                .wrapping_add(1);
            for (number, largest) in [(NumberType::Unorm, 1.0), (NumberType::Float, 65504.0)] {
                let mut texels = [[0.0; 4]; 120];
                decode(
                    PixelFormat::new(Channels::Astc12x10, number),
                    bits << 13 | mode,
                    &mut texels,
                );
                let is_solid = field(mode, 0, 9) == SOLID_BLOCK_MODE;
                assert!(
                    is_solid
                        || texels
                            .as_flattened()
                            .iter()
                            .all(|value| (0.0..=largest).contains(value))
                );
            }
        }
    }
}
