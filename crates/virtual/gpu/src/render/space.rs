//! Framebuffer geometry: tiles, blocks, quads, samples and fixed-point positions.
//!
//! Pixels of a tile are numbered in Morton order with X in the lowest bit, so four consecutive
//! pixels are a quad in lane order and sixteen are a 4x4 block.

pub use russet_texture::{TILE_EDGE_PX as TILE_PX, TILE_PIXELS};

pub const TILE_QUADS: usize = TILE_PIXELS / 4;
pub const BLOCK_PX: u32 = 4;
pub const BLOCK_PIXELS: usize = 16;
pub const TILE_BLOCKS: usize = TILE_PIXELS / BLOCK_PIXELS;
pub const MAX_SAMPLES: usize = 4;

/// Vertices snap to this many fraction bits.
pub const SUBPIXEL_BITS: u32 = 8;
pub const SUBPIXELS: i32 = 1 << SUBPIXEL_BITS;

/// Primitives are clipped to this range of pixels in X and Y. It holds the largest framebuffer, and
/// is narrow enough that an edge function changes by less than 2^30 across a tile.
pub const GUARD_BAND_PX: [f32; 2] = [-16384.0, 32768.0];

/// A position in 256ths of a pixel.
pub type Fixed = [i32; 2];

/// The number of the cell at `x`, `y` in Morton order. Both are below 32.
#[inline(always)]
pub const fn morton(x: u32, y: u32) -> usize {
    const fn spread(bits: u32) -> u32 {
        let bits = (bits | bits << 4) & 0x10f;
        let bits = (bits | bits << 2) & 0x133;
        (bits | bits << 1) & 0x155
    }
    (spread(x) | spread(y) << 1) as usize
}

/// The X and the Y of every pixel of a tile.
pub static PIXEL_IN_TILE: [[u32; TILE_PIXELS]; 2] = {
    let mut table = [[0; TILE_PIXELS]; 2];
    let mut raster = 0;
    while raster < TILE_PIXELS as u32 {
        let (x, y) = (raster % TILE_PX, raster / TILE_PX);
        table[0][morton(x, y)] = x;
        table[1][morton(x, y)] = y;
        raster += 1;
    }
    table
};

/// Samples of one block: bit 16 s + p is sample s of pixel p.
pub type Coverage = u64;

/// Multiplying a mask of pixels by this gives the coverage of all four samples.
pub const EVERY_SAMPLE: Coverage = 0x0001_0001_0001_0001;

/// A rectangle whose `end` is exclusive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub start: [u16; 2],
    pub end: [u16; 2],
}

impl Rect {
    #[inline(always)]
    pub fn intersect(self, other: Self) -> Self {
        Self {
            start: [
                self.start[0].max(other.start[0]),
                self.start[1].max(other.start[1]),
            ],
            end: [self.end[0].min(other.end[0]), self.end[1].min(other.end[1])],
        }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.start[0] >= self.end[0] || self.start[1] >= self.end[1]
    }

    /// The tiles that a rectangle of pixels touches.
    #[inline(always)]
    pub fn tiles(self) -> Self {
        let edge = TILE_PX as u16;
        Self {
            start: [self.start[0] / edge, self.start[1] / edge],
            end: [self.end[0].div_ceil(edge), self.end[1].div_ceil(edge)],
        }
    }

    #[inline(always)]
    pub fn area(self) -> usize {
        usize::from(self.end[0] - self.start[0]) * usize::from(self.end[1] - self.start[1])
    }
}

/// Where the samples of a pixel lie.
#[derive(Clone, Copy, Debug)]
pub struct SamplePattern {
    pub count: usize,
    /// From the pixel's top left corner.
    pub offsets: [Fixed; MAX_SAMPLES],
    /// The least and the greatest offset on each axis.
    pub extent: [Fixed; 2],
}

impl SamplePattern {
    /// Reads a byte for each sample: X in sixteenths in the low half, Y in the high half.
    pub fn new(count: usize, positions: u32) -> Self {
        let offsets = positions
            .to_le_bytes()
            .map(|byte| [byte & 15, byte >> 4].map(|at| i32::from(at) * SUBPIXELS / 16));
        let bound = |pick: fn(i32, i32) -> i32| {
            [0, 1].map(|axis| {
                offsets[..count]
                    .iter()
                    .map(|at| at[axis])
                    .fold(offsets[0][axis], pick)
            })
        };
        Self {
            count,
            offsets,
            extent: [bound(i32::min), bound(i32::max)],
        }
    }

    /// Every sample at the pixel's centre, so that a pixel is covered wholly or not at all.
    pub fn centred(count: usize) -> Self {
        Self::new(count, 0x8888_8888)
    }

    /// Every sample of a block.
    #[inline(always)]
    pub fn full(&self) -> Coverage {
        Coverage::MAX >> (BLOCK_PIXELS * (MAX_SAMPLES - self.count))
    }
}
