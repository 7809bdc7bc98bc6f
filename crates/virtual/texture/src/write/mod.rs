//! The pixel back end: image stores, block stores, and tiles of depth and stencil.

mod convert;
mod depth_stencil;
mod tile;

use russet_lanes::{Cause, Coordinates, ImageStore, LaneMask, Operand, TileFormat, active_lanes};
use russet_layout::format::numbers::half_to_float;
use russet_layout::{DescriptorError, NumberType, PbeDescriptor, PixelFormat, Swizzle};
use russet_memory::AddressSpace;

use crate::Options;
use crate::image::{Image, Position};
use convert::Conversion;
pub(crate) use convert::Staging;
pub use depth_stencil::{DepthStencilBuffer, DepthStencilLayout};
pub use tile::{Plane, TILE_EDGE_PX, TILE_PIXELS, Tile, TilePlace};

/// A decoded PBE descriptor.
pub(crate) struct Target<'space> {
    image: Image<'space>,
    format: PixelFormat,
    swizzle: Swizzle,
    level: u32,
}

impl<'space> Target<'space> {
    pub fn new(
        space: &'space AddressSpace,
        descriptor: &PbeDescriptor,
        options: Options,
    ) -> Result<Self, DescriptorError> {
        let format = descriptor.surface.format;
        if format.channels.is_block() {
            return Err(DescriptorError::Unsupported("a writable image of blocks"));
        }
        let image = Image::new(space, &descriptor.surface, options)?;
        Ok(Self {
            image,
            format,
            swizzle: descriptor.swizzle,
            level: descriptor.level,
        })
    }

    pub fn store_texels(&self, mask: LaneMask, store: &ImageStore<Operand>) -> Result<(), Cause> {
        let image = &self.image;
        for lane in active_lanes(mask) {
            let [layer, sample, level] = [store.layer, store.sample, store.level]
                .map(|operand| operand.map_or(0, |operand| operand.lane(lane)));
            let [x, y, z] = store.coordinates.map(|coordinate| coordinate.lane(lane));
            let layer = match store.kind {
                Coordinates::D1 | Coordinates::D2 => layer,
                Coordinates::D3 => z,
                Coordinates::CubeDirection | Coordinates::CubeFace => {
                    layer.saturating_mul(6).saturating_add(z)
                }
            };
            let level = self.level.saturating_add(level);
            let [width, height, layers] = image.shape.extent_px(level);
            if level > image.last_level()
                || x >= width
                || y >= height
                || layer >= layers
                || sample >= image.shape.samples
            {
                continue;
            }
            let at = Position {
                level,
                layer,
                xy_el: [x, y],
                sample,
            };
            if image.is_compressed() {
                image.prepare_write(at, [1, 1])?;
            }
            let data = store.data.map(|data| data.lane(lane));
            let data = if store.narrow {
                data.map(|half| self.widen(half))
            } else {
                data
            };
            let values = self.swizzle.apply(data, 0, 0);
            image.set_element(at, self.format.encode(values))?;
        }
        Ok(())
    }

    /// Widens 16 bits of shader data.
    fn widen(&self, half: u32) -> u32 {
        match self.format.number {
            NumberType::Uint => (half as u16).into(),
            NumberType::Sint => i32::from(half as i16) as u32,
            _ => half_to_float(half).to_bits(),
        }
    }

    pub fn store_block(
        &self,
        tile: &Tile,
        format: TileFormat,
        offset_bytes: u32,
        staging: &mut Staging,
    ) -> Result<(), Cause> {
        let Some(window) = tile::Window::new(&self.image, self.level, tile.place) else {
            return Ok(());
        };
        let conversion = Conversion::new(format, offset_bytes, self.format, self.swizzle)?;
        window.write(conversion.run(tile, self.image.shape.samples, staging))
    }
}
