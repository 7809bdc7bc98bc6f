//! Loads and stores tiles of a depth or stencil buffer, which has no descriptor.

use russet_lanes::Cause;
use russet_layout::image::MAX_EXTENT;
use russet_layout::{Dimension, PixelFormat, Surface, Tiling};
use russet_memory::{AddressSpace, GpuVa};
use zerocopy::IntoBytes;

use super::tile::{Plane, TILE_PIXELS, TilePlace, Window, deinterleave, interleave, morton};
use crate::image::Image;
use crate::{Options, Pixels};

/// The most bytes in a tile: four samples of four.
const MAX_TILE_BYTES: usize = TILE_PIXELS * 4 * 4;

/// One plane of depth or of stencil, as a render command gives it.
#[derive(Clone, Copy, Debug)]
pub struct DepthStencilLayout {
    pub address: GpuVa,
    pub layer_stride_bytes: u64,
    /// The address and the layer stride of the metadata, if the buffer is compressed.
    pub metadata: Option<(GpuVa, u64)>,
    pub width_px: u32,
    pub height_px: u32,
    pub samples: u32,
    /// 1, 2 or 4.
    pub element_bytes: u32,
    pub twiddled: bool,
}

/// Tiles hold one [`Plane`] a sample, with the stored bits extended by zeros.
pub struct DepthStencilBuffer<'space> {
    image: Image<'space>,
}

impl<'space> DepthStencilBuffer<'space> {
    pub fn new(
        space: &'space AddressSpace,
        layout: &DepthStencilLayout,
        options: Options,
    ) -> Result<Self, Cause> {
        let invalid = |error: &dyn std::fmt::Display| {
            Cause::rule(format!(
                "uses the depth or stencil buffer at {}, but {error}",
                layout.address
            ))
        };
        let format = PixelFormat::raw(layout.element_bytes).filter(|_| layout.element_bytes <= 4);
        let surface = Surface {
            dimension: Dimension::D2Array,
            format: format.ok_or_else(|| invalid(&"its elements must have 1, 2 or 4 bytes"))?,
            tiling: if layout.twiddled {
                Tiling::Twiddled
            } else {
                Tiling::Tiled
            },
            width_px: layout.width_px,
            height_px: layout.height_px,
            layers: MAX_EXTENT,
            samples: layout.samples,
            mipmapped: false,
            page_aligned_layers: true,
            address: layout.address.0,
            metadata_address: layout.metadata.map(|(address, _)| address.0),
            linear_layer_stride_bytes: None,
        };
        let mut image = Image::new(space, &surface, options).map_err(|error| invalid(&error))?;
        image.set_layer_strides(
            layout.layer_stride_bytes,
            layout.metadata.map_or(0, |(_, stride)| stride),
        );
        Ok(Self { image })
    }

    pub fn into_pixels(self) -> Pixels<'space> {
        Pixels {
            image: self.image,
            level: 0,
        }
    }

    /// Pixels outside the buffer are left with arbitrary values.
    ///
    /// # Panics
    /// If there are fewer planes than samples.
    pub fn load(&self, place: TilePlace, planes: &mut [Plane]) -> Result<(), Cause> {
        let Some(window) = Window::new(&self.image, 0, place) else {
            return Ok(());
        };
        let planes = &mut planes[..self.image.shape.samples as usize];
        if self.is_one_word() {
            window.read(planes.as_mut_bytes())?;
        } else {
            let mut pixels = [0; MAX_TILE_BYTES];
            window.read(&mut pixels)?;
            deinterleave(&pixels, self.image.element_bytes as usize, planes);
        }
        for (tile, tile_px) in self
            .image
            .compression_tiles(window.corner, window.extent_px)
        {
            let Some(color) = self.image.solid_color(tile)? else {
                continue;
            };
            let along = |axis: usize| {
                let (start, origin) = (tile.xy_el[axis], place.origin_px[axis]);
                start.saturating_sub(origin)
                    ..(start + tile_px[axis] - origin).min(window.extent_px[axis])
            };
            for pixel in along(1).flat_map(|y| along(0).map(move |x| morton(x, y))) {
                planes
                    .iter_mut()
                    .for_each(|plane| plane[pixel] = color as u32);
            }
        }
        Ok(())
    }

    /// # Panics
    /// If there are fewer planes than samples.
    pub fn store(&self, place: TilePlace, planes: &[Plane]) -> Result<(), Cause> {
        let Some(window) = Window::new(&self.image, 0, place) else {
            return Ok(());
        };
        let planes = &planes[..self.image.shape.samples as usize];
        if self.is_one_word() {
            return window.write(planes.as_bytes());
        }
        let mut pixels = [0; MAX_TILE_BYTES];
        interleave(
            planes.iter(),
            self.image.element_bytes as usize,
            &mut pixels,
        );
        window.write(&pixels)
    }

    /// Whether a plane is laid out as the buffer is.
    fn is_one_word(&self) -> bool {
        (self.image.element_bytes, self.image.shape.samples) == (4, 1)
    }
}
