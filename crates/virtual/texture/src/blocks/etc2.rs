//! ETC2 and EAC blocks.
//! A block is a big-endian word; results are 4x4 pixels, row by row.

use std::array::from_fn;

const INTENSITIES: [[i32; 2]; 8] = [
    [2, 8],
    [5, 17],
    [9, 29],
    [13, 42],
    [18, 60],
    [24, 80],
    [33, 106],
    [47, 183],
];
const DISTANCES: [i32; 8] = [3, 6, 11, 16, 23, 32, 41, 64];
/// The magnitudes of the negative EAC steps. Each positive step is one smaller.
#[rustfmt::skip]
const EAC_STEPS: [[i32; 4]; 16] = [
    [3, 6, 9, 15], [3, 7, 10, 13], [2, 5, 8, 13], [2, 4, 6, 13],
    [3, 6, 8, 12], [3, 7, 9, 11], [4, 7, 8, 11], [3, 5, 8, 11],
    [2, 6, 8, 10], [2, 5, 8, 10], [2, 4, 8, 10], [2, 5, 7, 10],
    [3, 4, 7, 10], [1, 2, 3, 10], [4, 6, 8, 9], [3, 5, 7, 9],
];
/// The selector that a block without its opaque bit reserves for holes.
const TRANSPARENT: usize = 2;

type Rgb = [i32; 3];

#[derive(Clone, Copy)]
struct Block(u64);

impl Block {
    fn bits(self, low: usize, count: usize) -> i32 {
        (self.0 >> low & ((1 << count) - 1)) as i32
    }

    /// Joins fields given as (lowest bit, width), most significant first.
    fn join(self, fields: &[(usize, usize)]) -> i32 {
        fields.iter().fold(0, |value, &(low, count)| {
            value << count | self.bits(low, count)
        })
    }

    /// A colour component, widened to eight bits.
    fn component(self, fields: &[(usize, usize)]) -> i32 {
        widen(self.join(fields), fields.iter().map(|field| field.1).sum())
    }

    fn selector(self, pixel: usize) -> usize {
        let position = by_columns(pixel);
        self.join(&[(16 + position, 1), (position, 1)]) as usize
    }

    fn eac_step(self, pixel: usize) -> i32 {
        let selector = self.bits(45 - 3 * by_columns(pixel), 3) as usize;
        let magnitude = EAC_STEPS[self.bits(48, 4) as usize][selector % 4];
        if selector < 4 {
            -magnitude
        } else {
            magnitude - 1
        }
    }
}

fn by_columns(pixel: usize) -> usize {
    pixel % 4 * 4 + pixel / 4
}

fn widen(value: i32, bits: usize) -> i32 {
    value << (8 - bits) | value >> (2 * bits - 8)
}

fn shifted(color: Rgb, amount: i32) -> [u8; 4] {
    let [r, g, b] = color.map(|component| (component + amount).clamp(0, 255) as u8);
    [r, g, b, u8::MAX]
}

/// A colour block. With `punch_through`, its mode bit says instead whether it is opaque.
pub(super) fn color(word: u64, punch_through: bool) -> [[u8; 4]; 16] {
    let block = Block(word);
    let mode_bit = block.bits(33, 1) == 1;
    let has_holes = punch_through && !mode_bit;
    let base: Rgb = [59, 51, 43].map(|low| block.bits(low, 5));
    let second: Rgb =
        from_fn(|channel| base[channel] + (block.bits(56 - 8 * channel, 3) << 29 >> 29));
    let mut pixels = match second.iter().position(|sum| !(0..32).contains(sum)) {
        _ if !mode_bit && !punch_through => {
            let colors =
                [60, 56].map(|low| from_fn(|channel| block.component(&[(low - 8 * channel, 4)])));
            two_halves(block, colors, false)
        }
        None => two_halves(
            block,
            [base, second].map(|color| color.map(|value| widen(value, 5))),
            has_holes,
        ),
        Some(0) => paint(block, t_palette(block)),
        Some(1) => paint(block, h_palette(block)),
        Some(_) => return planar(block),
    };
    for (index, pixel) in pixels.iter_mut().enumerate() {
        if has_holes && block.selector(index) == TRANSPARENT {
            *pixel = [0; 4];
        }
    }
    pixels
}

fn two_halves(block: Block, colors: [Rgb; 2], has_holes: bool) -> [[u8; 4]; 16] {
    from_fn(|pixel| {
        let half = if block.bits(32, 1) == 1 {
            pixel / 8
        } else {
            pixel % 4 / 2
        };
        let [small, large] = INTENSITIES[block.bits(37 - 3 * half, 3) as usize];
        let small = if has_holes { 0 } else { small };
        shifted(
            colors[half],
            [small, large, -small, -large][block.selector(pixel)],
        )
    })
}

fn paint(block: Block, palette: [[u8; 4]; 4]) -> [[u8; 4]; 16] {
    from_fn(|pixel| palette[block.selector(pixel)])
}

fn t_palette(block: Block) -> [[u8; 4]; 4] {
    let lone =
        [&[(59, 2), (56, 2)][..], &[(52, 4)], &[(48, 4)]].map(|fields| block.component(fields));
    let centre = [44, 40, 36].map(|low| block.component(&[(low, 4)]));
    let distance = DISTANCES[block.join(&[(34, 2), (32, 1)]) as usize];
    [
        shifted(lone, 0),
        shifted(centre, distance),
        shifted(centre, 0),
        shifted(centre, -distance),
    ]
}

fn h_palette(block: Block) -> [[u8; 4]; 4] {
    let first = [&[(59, 4)][..], &[(56, 3), (52, 1)], &[(51, 1), (47, 3)]]
        .map(|fields| block.component(fields));
    let second = [43, 39, 35].map(|low| block.component(&[(low, 4)]));
    let distance =
        DISTANCES[block.join(&[(34, 1), (32, 1)]) as usize * 2 + usize::from(first >= second)];
    [
        shifted(first, distance),
        shifted(first, -distance),
        shifted(second, distance),
        shifted(second, -distance),
    ]
}

fn planar(block: Block) -> [[u8; 4]; 16] {
    let [origin, right, below]: [Rgb; 3] = [
        [
            &[(57, 6)][..],
            &[(56, 1), (49, 6)],
            &[(48, 1), (43, 2), (39, 3)],
        ],
        [&[(34, 5), (32, 1)], &[(25, 7)], &[(19, 6)]],
        [&[(13, 6)], &[(6, 7)], &[(0, 6)]],
    ]
    .map(|color| color.map(|fields| block.component(fields)));
    from_fn(|pixel| {
        let (x, y) = (pixel as i32 % 4, pixel as i32 / 4);
        let quarters =
            |c: usize| x * (right[c] - origin[c]) + y * (below[c] - origin[c]) + 4 * origin[c];
        shifted(from_fn(|channel| (quarters(channel) + 2) >> 2), 0)
    })
}

pub(super) fn alpha(word: u64) -> [u8; 16] {
    let block = Block(word);
    from_fn(|pixel| {
        (block.bits(56, 8) + block.eac_step(pixel) * block.bits(52, 4)).clamp(0, 255) as u8
    })
}

/// One channel of R11 or RG11, normalised.
pub(super) fn eleven_bit(word: u64, signed: bool) -> [f32; 16] {
    let block = Block(word);
    let (base, lowest, highest) = match signed {
        true => (
            i32::from(block.bits(56, 8) as i8).max(-127) * 8,
            -1023,
            1023,
        ),
        false => (block.bits(56, 8) * 8 + 4, 0, 2047),
    };
    let scale = (block.bits(52, 4) * 8).max(1);
    from_fn(|pixel| {
        (base + block.eac_step(pixel) * scale).clamp(lowest, highest) as f32 / highest as f32
    })
}
