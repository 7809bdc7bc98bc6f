//! Where the texels of an image lie. The hardware derives all of this from a descriptor, so
//! drivers have no freedom beyond the fields of [`ImageShape`].
//!
//! An image is a stack of layers (array elements, cube faces or 3D slices), each holding a whole
//! mip chain. The samples of a pixel are adjacent.
//!
//! Evidence: Mesa's `src/asahi/layout` for G13. The same rules give every layout measured on the
//! A18 Pro and M4, and the hardware-tested M4 driver uses them unchanged.

mod chain;
pub mod compression;
mod level;

pub use level::{Level, spread_bits};

use crate::format::Channels;

/// The size of a GPU page, and of the largest tile.
pub const PAGE_BYTES: u64 = 16 << 10;
/// Levels, layers and metadata start on multiples of this.
pub const CACHE_LINE_BYTES: u64 = 128;
/// Image addresses and the rows of linear images are multiples of this.
pub const LINEAR_ALIGNMENT_BYTES: u32 = 16;
/// The limit on width, height and layers.
pub const MAX_EXTENT: u32 = 1 << 14;
/// The length of the longest mip chain.
pub const MAX_LEVELS: usize = MAX_EXTENT.ilog2() as usize + 1;

/// The order of elements within a level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tiling {
    /// Rows of elements, with one level and one sample.
    Linear { row_bytes: u32 },
    /// One Morton curve over the level, padded to powers of two.
    Twiddled,
    /// Rows of page-sized Morton tiles. The usual choice.
    Tiled,
}

impl Tiling {
    /// Linear tiling with the preferred row length for this width.
    pub fn linear_for(channels: Channels, width_px: u32) -> Self {
        let row_bytes = width_px.div_ceil(channels.block_px()[0]) * channels.element_bytes();
        Self::Linear {
            row_bytes: row_bytes.next_multiple_of(CACHE_LINE_BYTES as u32),
        }
    }
}

/// Everything that decides a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageShape {
    pub channels: Channels,
    pub tiling: Tiling,
    pub width_px: u32,
    pub height_px: u32,
    /// Array elements, counting each face of a cube, or the depth of a 3D image.
    pub layers: u32,
    /// Whether the layers are 3D slices, which halve with each level.
    pub is_3d: bool,
    /// 1, 2 or 4.
    pub samples: u32,
    /// Whether there is more than one level. If so, every layer has room for the whole chain.
    pub mipmapped: bool,
    /// Whether layers start on page boundaries, as they must in an image that the GPU writes.
    pub page_aligned_layers: bool,
}

impl ImageShape {
    /// A tiled 2D image with one layer, level and sample.
    pub const fn new_2d(channels: Channels, width_px: u32, height_px: u32) -> Self {
        Self {
            channels,
            tiling: Tiling::Tiled,
            width_px,
            height_px,
            layers: 1,
            is_3d: false,
            samples: 1,
            mipmapped: false,
            page_aligned_layers: false,
        }
    }

    /// The size of an element with all its samples.
    #[inline]
    pub const fn pixel_bytes(&self) -> u32 {
        self.channels.element_bytes() * self.samples
    }

    /// The number of levels that have room.
    pub fn level_count(&self) -> u32 {
        let depth = if self.is_3d { self.layers } else { 1 };
        let longest = self.width_px.max(self.height_px).max(depth).max(1);
        if self.mipmapped {
            longest.ilog2() + 1
        } else {
            1
        }
    }

    /// The width, height and layers of a level.
    #[inline]
    pub fn extent_px(&self, level: u32) -> [u32; 3] {
        let layers = if self.is_3d {
            minify(self.layers, level)
        } else {
            self.layers
        };
        [
            minify(self.width_px, level),
            minify(self.height_px, level),
            layers,
        ]
    }

    /// The width and height of a level in elements.
    pub fn extent_el(&self, level: u32) -> [u32; 2] {
        let (extent, block) = (self.extent_px(level), self.channels.block_px());
        [extent[0].div_ceil(block[0]), extent[1].div_ceil(block[1])]
    }

    fn check(&self) -> Result<(), LayoutError> {
        let extent = [self.width_px, self.height_px, self.layers];
        if extent.iter().any(|size| !(1..=MAX_EXTENT).contains(size)) {
            return Err(LayoutError::Extent(extent));
        }
        let single = self.channels.is_block() || self.mipmapped;
        if !matches!((self.samples, single), (1, _) | (2 | 4, false)) {
            return Err(LayoutError::Samples(self.samples));
        }
        if let Tiling::Linear { row_bytes } = self.tiling {
            if self.mipmapped || self.samples > 1 {
                return Err(LayoutError::NotLinear);
            }
            let needed_bytes = self.extent_el(0)[0] * self.pixel_bytes();
            if row_bytes < needed_bytes || !row_bytes.is_multiple_of(LINEAR_ALIGNMENT_BYTES) {
                return Err(LayoutError::Row {
                    row_bytes,
                    needed_bytes,
                });
            }
        }
        Ok(())
    }
}

/// A size at a mip level.
#[inline]
pub fn minify(size: u32, level: u32) -> u32 {
    size.checked_shr(level).unwrap_or(0).max(1)
}

/// Why a shape has no layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LayoutError {
    #[error("width, height and layers {0:?} must each be 1 to {MAX_EXTENT}")]
    Extent([u32; 3]),
    #[error("{0} samples: an image has 1, or 2 or 4 if it has no mip levels and no blocks")]
    Samples(u32),
    #[error("a linear image has one level and one sample")]
    NotLinear,
    #[error(
        "a row of {row_bytes} bytes must hold {needed_bytes} and be a multiple of {LINEAR_ALIGNMENT_BYTES}"
    )]
    Row { row_bytes: u32, needed_bytes: u32 },
}

/// The place of every level and layer of an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    shape: ImageShape,
    levels: [Level; MAX_LEVELS],
    layer_stride_bytes: u64,
}

impl ImageLayout {
    pub fn new(shape: ImageShape) -> Result<Self, LayoutError> {
        shape.check()?;
        let mut levels = [Level::default(); MAX_LEVELS];
        let mut end_bytes = 0;
        for index in 0..shape.level_count() {
            let level = chain::level(&shape, index, end_bytes);
            end_bytes += level.size_bytes;
            levels[index as usize] = level;
        }
        let page_aligned = match shape.tiling {
            Tiling::Linear { .. } => false,
            Tiling::Twiddled => true,
            Tiling::Tiled => shape.page_aligned_layers,
        };
        let alignment = if page_aligned {
            PAGE_BYTES
        } else {
            CACHE_LINE_BYTES
        };
        Ok(Self {
            shape,
            levels,
            layer_stride_bytes: end_bytes.next_multiple_of(alignment),
        })
    }

    pub fn shape(&self) -> &ImageShape {
        &self.shape
    }

    /// All the levels that have room, largest first.
    pub fn levels(&self) -> &[Level] {
        &self.levels[..self.shape.level_count() as usize]
    }

    pub fn layer_stride_bytes(&self) -> u64 {
        self.layer_stride_bytes
    }

    /// The size of all layers, without compression metadata.
    pub fn size_bytes(&self) -> u64 {
        self.layer_stride_bytes * u64::from(self.shape.layers)
    }

    /// The offset of the first sample of an element.
    ///
    /// # Panics
    /// If there is no such level.
    pub fn element_offset_bytes(&self, level: u32, layer: u32, x_el: u32, y_el: u32) -> u64 {
        let level = &self.levels()[level as usize];
        u64::from(layer) * self.layer_stride_bytes
            + level.offset_bytes
            + level.element_index(x_el, y_el) * u64::from(self.shape.pixel_bytes())
    }
}
