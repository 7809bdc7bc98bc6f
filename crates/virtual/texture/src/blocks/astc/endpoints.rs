//! ASTC's sixteen ways to code the two colours that a partition's texels lie between.

use russet_layout::format::numbers::sign_extend;

type Color = [i32; 4];

const HDR_MAX: i32 = 0xfff;
const HDR_ONE: i32 = 0x780;
const OPAQUE: i32 = 0xff;

/// LDR channels have 8 bits, and HDR channels 12.
#[derive(Clone, Copy, Default)]
pub struct Endpoints {
    pub colors: [Color; 2],
    pub is_hdr: [bool; 4],
}

pub fn value_count(mode: u32) -> usize {
    2 * (mode as usize / 4 + 1)
}

impl Endpoints {
    pub fn decode(mode: u32, values: &[u8]) -> Self {
        let v: [i32; 8] =
            std::array::from_fn(|index| values.get(index).map_or(0, |&value| value.into()));
        let pair = |index: usize| [v[2 * index], v[2 * index + 1]];
        let offset_pair = |index| base_and_sum(pair(index));
        let grey = |luminances: [i32; 2]| luminances.map(|luminance| [luminance; 3]);
        let scaled = || {
            [
                [v[0], v[1], v[2]].map(|value| (value * v[3]) >> 8),
                [v[0], v[1], v[2]],
            ]
        };
        let (rgb, alpha) = match mode {
            0 => (grey(pair(0)), [OPAQUE; 2]),
            1 => {
                let base = v[0] >> 2 | v[1] & 0xc0;
                (grey([base, base + (v[1] & 0x3f)]), [OPAQUE; 2])
            }
            2 if v[1] >= v[0] => (grey([v[0] << 4, v[1] << 4]), [HDR_ONE; 2]),
            2 => (grey([(v[1] << 4) + 8, (v[0] << 4) - 8]), [HDR_ONE; 2]),
            3 => {
                let coarse = v[0] >> 7;
                let step_mask = (16 << coarse) - 1;
                let base = (v[1] & !step_mask) << 4 | (v[0] & 0x7f) << (1 + coarse);
                (
                    grey([base, base + ((v[1] & step_mask) << (1 + coarse))]),
                    [HDR_ONE; 2],
                )
            }
            4 => (grey(pair(0)), pair(1)),
            5 => (grey(offset_pair(0)), offset_pair(1)),
            6 => (scaled(), [OPAQUE; 2]),
            7 => (hdr_base_and_scale(v), [HDR_ONE; 2]),
            8 => brighter_last([0, 1, 2].map(pair), [OPAQUE; 2]),
            9 => brighter_last([0, 1, 2].map(offset_pair), [OPAQUE; 2]),
            10 => (scaled(), pair(2)),
            11 => (hdr_direct(v), [HDR_ONE; 2]),
            12 => brighter_last([0, 1, 2].map(pair), pair(3)),
            13 => brighter_last([0, 1, 2].map(offset_pair), offset_pair(3)),
            14 => (hdr_direct(v), pair(3)),
            _ => (hdr_direct(v), hdr_alpha(pair(3))),
        };
        let is_hdr = matches!(mode, 2 | 3 | 7 | 11 | 14 | 15);
        let is_hdr = [is_hdr, is_hdr, is_hdr, is_hdr && mode != 14];
        let clamped = |color: Color| {
            std::array::from_fn(|channel| {
                color[channel].clamp(0, if is_hdr[channel] { HDR_MAX } else { OPAQUE })
            })
        };
        Self {
            colors: [0, 1].map(|end| clamped([rgb[end][0], rgb[end][1], rgb[end][2], alpha[end]])),
            is_hdr,
        }
    }
}

/// The second value lends its top bit to the first, and is a signed offset from it.
fn base_and_sum([base, offset]: [i32; 2]) -> [i32; 2] {
    let base = base >> 1 | offset & 0x80;
    [
        base,
        base + sign_extend((offset >> 1).cast_unsigned() & 0x3f, 6),
    ]
}

/// Endpoints in the wrong order are swapped, and have their red and green drawn toward blue.
fn brighter_last(channels: [[i32; 2]; 3], alpha: [i32; 2]) -> ([[i32; 3]; 2], [i32; 2]) {
    let [first, second] = [0, 1].map(|end| channels.map(|channel| channel[end]));
    if second.iter().sum::<i32>() >= first.iter().sum() {
        return ([first, second], alpha);
    }
    (
        [second, first].map(|[r, g, b]| [(r + b) >> 1, (g + b) >> 1, b]),
        [alpha[1], alpha[0]],
    )
}

/// Adds each spare bit to the part and the place that `homes` gives it.
fn place_spare_bits(parts: &mut [i32], spare: &[i32], homes: &[(usize, u32)]) {
    for (bit, &(part, place)) in spare.iter().zip(homes) {
        parts[part] |= (bit & 1) << place;
    }
}

/// The first channel is the greatest; `major` says which that is.
fn with_major(mut colors: [[i32; 3]; 2], major: i32) -> [[i32; 3]; 2] {
    colors
        .iter_mut()
        .for_each(|color| color.swap(0, major as usize));
    colors
}

fn hdr_base_and_scale(v: [i32; 8]) -> [[i32; 3]; 2] {
    const R: usize = 0;
    const G: usize = 1;
    const B: usize = 2;
    const S: usize = 3;
    #[rustfmt::skip]
    const HOMES: [[(usize, u32); 7]; 6] = [
        [(R, 9), (R, 8), (R, 7), (R, 10), (R, 6), (S, 6), (S, 5)],
        [(R, 8), (G, 5), (R, 7), (B, 5), (R, 6), (R, 10), (R, 9)],
        [(R, 9), (R, 8), (R, 7), (R, 6), (S, 7), (S, 6), (S, 5)],
        [(R, 8), (G, 5), (R, 7), (B, 5), (R, 6), (S, 6), (S, 5)],
        [(G, 6), (G, 5), (B, 6), (B, 5), (R, 6), (R, 7), (S, 5)],
        [(G, 6), (G, 5), (B, 6), (B, 5), (R, 6), (S, 6), (S, 5)],
    ];
    let (major, layout) = match (v[1] >> 7 | v[2] >> 7 << 1, v[0] >> 6) {
        (3, 3) => (0, 5),
        (3, major) => (major, 4),
        other => other,
    };
    let mut parts = [v[0] & 0x3f, v[1] & 0x1f, v[2] & 0x1f, v[3] & 0x1f];
    let spare = [
        v[1] >> 6,
        v[1] >> 5,
        v[2] >> 6,
        v[2] >> 5,
        v[3] >> 7,
        v[3] >> 6,
        v[3] >> 5,
    ];
    place_spare_bits(&mut parts, &spare, &HOMES[layout as usize]);
    let [red, green, blue, scale] = parts.map(|part| part << layout.max(1));
    let bright = if layout == 5 {
        [red, green, blue]
    } else {
        [red, red - green, red - blue]
    };
    with_major([bright.map(|channel| channel - scale), bright], major)
}

fn hdr_direct(v: [i32; 8]) -> [[i32; 3]; 2] {
    const A: usize = 0;
    const C: usize = 1;
    const B0: usize = 2;
    const B1: usize = 3;
    const D0: usize = 4;
    const D1: usize = 5;
    #[rustfmt::skip]
    const HOMES: [[(usize, u32); 6]; 8] = [
        [(B0, 6), (B1, 6), (D0, 6), (D1, 6), (D0, 5), (D1, 5)],
        [(B0, 6), (B1, 6), (B0, 7), (B1, 7), (D0, 5), (D1, 5)],
        [(A, 9), (C, 6), (D0, 6), (D1, 6), (D0, 5), (D1, 5)],
        [(B0, 6), (B1, 6), (A, 9), (C, 6), (D0, 5), (D1, 5)],
        [(B0, 6), (B1, 6), (B0, 7), (B1, 7), (A, 9), (A, 10)],
        [(A, 9), (A, 10), (C, 7), (C, 6), (D0, 5), (D1, 5)],
        [(B0, 6), (B1, 6), (A, 11), (C, 6), (A, 9), (A, 10)],
        [(A, 9), (A, 10), (A, 11), (C, 6), (D0, 5), (D1, 5)],
    ];
    let major = v[4] >> 7 | v[5] >> 7 << 1;
    if major == 3 {
        return [0, 1].map(|end| [v[end] << 4, v[2 + end] << 4, (v[4 + end] & 0x7f) << 5]);
    }
    let layout = v[1] >> 7 | v[2] >> 7 << 1 | v[3] >> 7 << 2;
    let homes = &HOMES[layout as usize];
    let mut parts = [
        v[0] | (v[1] & 0x40) << 2,
        v[1] & 0x3f,
        v[2] & 0x3f,
        v[3] & 0x3f,
        v[4] & 0x1f,
        v[5] & 0x1f,
    ];
    place_spare_bits(
        &mut parts,
        &[
            v[2] >> 6,
            v[3] >> 6,
            v[4] >> 6,
            v[5] >> 6,
            v[4] >> 5,
            v[5] >> 5,
        ],
        homes,
    );
    let signed_bits = 5 + homes.iter().filter(|home| home.0 == D0).count() as u32;
    for part in &mut parts[D0..] {
        *part = sign_extend(part.cast_unsigned(), signed_bits);
    }
    let [a, c, b0, b1, d0, d1] = parts.map(|part| part << (3 - layout / 2));
    with_major(
        [
            [a - c, a - b0 - c - d0, a - b1 - c - d1],
            [a, a - b0, a - b1],
        ],
        major,
    )
}

fn hdr_alpha(values: [i32; 2]) -> [i32; 2] {
    let layout = values[0] >> 7 | values[1] >> 7 << 1;
    let [low, high] = values.map(|value| value & 0x7f);
    if layout == 3 {
        return [low << 5, high << 5];
    }
    let offset_bits = 6 - layout;
    let base = low | high >> offset_bits << 7;
    let offset = sign_extend(
        (high & ((1 << offset_bits) - 1)).cast_unsigned(),
        offset_bits.cast_unsigned(),
    );
    [base, base + offset].map(|alpha| alpha << (4 - layout))
}
