//! The part of an ASTC block that says how the rest is divided.

use super::endpoints::value_count;
use super::field;
use super::integers::Sequence;

pub const MAX_PARTITIONS: usize = 4;
pub const MAX_COLOR_VALUES: usize = 18;
pub const MAX_WEIGHTS: usize = 64;

pub struct Header {
    /// The size of the weight grid.
    pub grid: [u32; 2],
    pub weights: Sequence,
    /// The channel that has weights of its own.
    pub second_plane: Option<usize>,
    pub partitions: usize,
    pub seed: u32,
    /// Each partition's endpoint mode.
    pub modes: [u32; MAX_PARTITIONS],
    pub colors: Sequence,
    pub first_color_bit: u32,
}

/// The grid's size, the weights' range, and the number of planes.
fn block_mode(block: u128) -> Option<([u32; 2], usize, u32)> {
    let [low, shape, a, b, top] = [0, 2, 5, 7, 9].map(|first| field(block, first, 2));
    let (grid, range, top) = match (low, shape, b, a) {
        (1.., 0, ..) => ([b + 4, a + 2], low, top),
        (1.., 1, ..) => ([b + 8, a + 2], low, top),
        (1.., 2, ..) => ([a + 2, b + 8], low, top),
        (1.., _, 0 | 1, _) => ([a + 2, b + 6], low, top),
        (1.., ..) => ([b, a + 2], low, top),
        (_, 1.., 0, _) => ([12, a + 2], shape, top),
        (_, 1.., 1, _) => ([a + 2, 12], shape, top),
        (_, 1.., 2, _) => ([a + 6, top + 6], shape, 0),
        (_, 1.., _, 0) => ([6, 10], shape, top),
        (_, 1.., _, 1) => ([10, 6], shape, top),
        _ => return None,
    };
    let (is_precise, is_dual) = (top & 1, top >> 1);
    Some((
        grid,
        (2 * (range - 1) + field(block, 4, 1) + 6 * is_precise) as usize,
        1 + is_dual,
    ))
}

impl Header {
    /// `None` if the block is invalid for a footprint of this size.
    pub fn read(block: u128, size: [u32; 2]) -> Option<Self> {
        let (grid, range, planes) = block_mode(block)?;
        let weights = Sequence::new(range, grid[0] * grid[1] * planes);
        let partitions = field(block, 11, 2) + 1;
        let fits =
            grid[0] <= size[0] && grid[1] <= size[1] && weights.count as usize <= MAX_WEIGHTS;
        if !fits || !(24..=96).contains(&weights.size_bits()) || (partitions, planes) == (4, 2) {
            return None;
        }
        // What does not fit at the start of the block lies just below the weights, which end it.
        let mut end_bit = u128::BITS - weights.size_bits();
        let mut take_from_end = |width: u32| {
            end_bit -= width;
            field(block, end_bit, width)
        };
        let (modes, first_color_bit) = match (partitions, field(block, 23, 2)) {
            (1, _) => ([field(block, 13, 4); MAX_PARTITIONS], 17),
            (_, 0) => ([field(block, 25, 4); MAX_PARTITIONS], 29),
            (_, class) => {
                let coded = field(block, 25, 4) | take_from_end(3 * partitions - 4) << 4;
                let mode = |index| {
                    4 * (class - 1 + field(coded, index, 1))
                        + field(coded, partitions + 2 * index, 2)
                };
                ([0, 1, 2, 3].map(mode), 29)
            }
        };
        let second_plane = (planes == 2).then(|| take_from_end(2) as usize);
        let partitions = partitions as usize;
        let count: usize = modes[..partitions].iter().copied().map(value_count).sum();
        let colors = Sequence::finest_colors(count as u32, end_bit.checked_sub(first_color_bit)?)?;
        let seed = field(block, 13, 10);
        (count <= MAX_COLOR_VALUES).then_some(Self {
            grid,
            weights,
            second_plane,
            partitions,
            seed,
            modes,
            colors,
            first_color_bit,
        })
    }
}
