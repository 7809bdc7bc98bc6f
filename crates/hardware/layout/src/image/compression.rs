//! The metadata of losslessly compressed images.
//!
//! A compressed image keeps its plain layout and gains one mode byte for each 8x4 samples, eight to
//! a 16x16 tile. The codec is unknown; two modes are: plain, and one solid colour.
//!
//! Evidence: Mesa's `src/asahi/layout` and `libagx/compression.cl` for G13. The size (a byte for 32
//! texels) is measured on Apple9; the modes are assumed there.

use super::{CACHE_LINE_BYTES, ImageShape, Level, MAX_LEVELS, minify};

/// The edge of a compression tile, in samples.
pub const TILE_EDGE: u32 = 16;
/// The modes of one tile.
pub const TILE_METADATA_BYTES: u64 = 8;

/// The metadata of a tile whose elements are stored as they are.
pub const fn plain_tile(element_bytes: u32) -> u64 {
    let mode = match element_bytes {
        1 => 0x1f,
        2 => 0x3f,
        4 => 0x7f,
        _ => 0xff,
    };
    u64::from_ne_bytes([mode; 8])
}

/// The metadata of a tile of one colour, which is stored in its first eight elements.
pub const fn solid_tile(element_bytes: u32) -> u64 {
    let mode = match element_bytes {
        1 => 0x60,
        2 => 0x01,
        4 => 0x03,
        _ => 0x07,
    };
    u64::from_ne_bytes([mode; 8])
}

/// How samples spread over x and y: a pixel counts as 1x1, 1x2 or 2x2.
const fn sample_grid(samples: u32) -> [u32; 2] {
    [
        if samples == 4 { 2 } else { 1 },
        if samples >= 2 { 2 } else { 1 },
    ]
}

/// The place of each tile's metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetadataLayout {
    shape: ImageShape,
    level_offsets_bytes: [u64; MAX_LEVELS],
    layer_stride_bytes: u64,
}

impl MetadataLayout {
    pub fn new(shape: &ImageShape) -> Self {
        let grid = sample_grid(shape.samples);
        let base = [shape.width_px * grid[0], shape.height_px * grid[1]]
            .map(|size| size.next_multiple_of(TILE_EDGE));
        let mut level_offsets_bytes = [0; MAX_LEVELS];
        let mut end_bytes = 0;
        for (level, offset_bytes) in (0..shape.level_count()).zip(&mut level_offsets_bytes) {
            *offset_bytes = end_bytes;
            if minify(base[0].max(base[1]), level) >= TILE_EDGE {
                let [columns, rows] = base.map(|size| {
                    size.div_ceil(1 << level)
                        .next_power_of_two()
                        .div_ceil(TILE_EDGE)
                });
                end_bytes += (u64::from(columns * rows) * TILE_METADATA_BYTES)
                    .next_multiple_of(CACHE_LINE_BYTES);
            }
        }
        Self {
            shape: *shape,
            level_offsets_bytes,
            layer_stride_bytes: end_bytes,
        }
    }

    pub fn layer_stride_bytes(&self) -> u64 {
        self.layer_stride_bytes
    }

    pub fn size_bytes(&self) -> u64 {
        self.layer_stride_bytes * u64::from(self.shape.layers)
    }

    /// The width and height of a tile.
    pub fn tile_px(&self) -> [u32; 2] {
        sample_grid(self.shape.samples).map(|samples| TILE_EDGE / samples)
    }

    /// The columns and rows of tiles in a level, or `None` if it is too small to be compressed.
    pub fn tiles(&self, level: u32) -> Option<[u32; 2]> {
        let (extent, tile) = (self.shape.extent_px(level), self.tile_px());
        (level < self.shape.level_count() && extent[0] >= tile[0] && extent[1] >= tile[1])
            .then(|| [extent[0].div_ceil(tile[0]), extent[1].div_ceil(tile[1])])
    }

    /// The order of a compressed level's tiles, one Morton curve, and its place in a layer.
    pub fn level(&self, level: u32) -> Option<Level> {
        let [columns, rows] = self.tiles(level)?.map(u32::next_power_of_two);
        let edge = columns.min(rows);
        Some(Level {
            offset_bytes: self.level_offsets_bytes[level as usize],
            size_bytes: u64::from(columns * rows) * TILE_METADATA_BYTES,
            tile_width_log2: edge.ilog2(),
            tile_height_log2: edge.ilog2(),
            tiles_per_row: columns / edge,
        })
    }
}
