//! Reads back what the pixel back end has written, for pictures.

use russet_lanes::Cause;
use russet_layout::PbeDescriptor;
use russet_memory::AddressSpace;

use crate::Options;
use crate::image::{Image, Position};

/// The first sample of the first layer of one level.
pub struct Pixels<'space> {
    pub(crate) image: Image<'space>,
    pub(crate) level: u32,
}

impl<'space> Pixels<'space> {
    pub fn new(space: &'space AddressSpace, descriptor: &PbeDescriptor) -> Result<Self, Cause> {
        let image = Image::new(space, &descriptor.surface, Options::default())
            .map_err(|error| Cause::rule(error.to_string()))?;
        Ok(Self {
            image,
            level: descriptor.level,
        })
    }

    /// The stored bits of a pixel, or zero outside the image.
    pub fn get(&self, [x, y]: [u32; 2]) -> Result<u128, Cause> {
        let (image, level) = (&self.image, self.level);
        let [width, height, _] = image.shape.extent_px(level);
        if level > image.last_level() || x >= width || y >= height {
            return Ok(0);
        }
        let at = Position {
            level,
            layer: 0,
            xy_el: [x, y],
            sample: 0,
        };
        image.solid_color(at)?.map_or_else(|| image.element(at), Ok)
    }
}
