//! What a render pass draws to.

use ash::vk;
use russet_drm::GpuVa;
use russet_layout::image::minify;
use russet_layout::{
    DescriptorBytes, DescriptorError, Dimension, Generation, PbeDescriptor, PixelFormat, Surface,
    Swizzle, TextureDescriptor,
};
use russet_pipeline::limits::MAX_COLOR_ATTACHMENTS;
use russet_uapi::asahi::{PAGE_BYTES, ZlsBuffer};

use crate::{Error, Result};

/// What an attachment holds when a render pass starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    Load,
    DontCare,
    /// The words of a `VkClearColorValue`; or a depth's bits, or a stencil value, in the first.
    Clear([u32; 4]),
}

/// One plane of an image.
#[derive(Clone, Copy, Debug)]
pub struct Attachment {
    /// Its address is that of the first layer that is drawn to. Its dimension does not matter.
    pub surface: Surface,
    pub level: u32,
    pub load: Load,
    pub store: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ColorAttachment {
    /// The format that the pipelines were compiled for.
    pub format: vk::Format,
    pub attachment: Attachment,
}

/// Resolves are the caller's: store the attachment, and resolve it after the pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rendering {
    pub area: vk::Rect2D,
    /// Ignored if there is a view mask.
    pub layers: u32,
    pub view_mask: u32,
    pub colors: [Option<ColorAttachment>; MAX_COLOR_ATTACHMENTS],
    pub depth: Option<Attachment>,
    pub stencil: Option<Attachment>,
}

/// The attachments whose clear the caller must draw over the render area. The hardware clears only
/// whole tiles, so these were loaded instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct PendingClears {
    /// A bit for each colour attachment.
    pub colors: u8,
    pub depth: bool,
    pub stencil: bool,
}

impl Attachment {
    pub(crate) fn size_px(&self) -> [u32; 2] {
        [self.surface.width_px, self.surface.height_px].map(|size| minify(size, self.level))
    }

    pub(crate) fn clear_value(&self) -> Option<[u32; 4]> {
        match self.load {
            Load::Clear(value) => Some(value),
            _ => None,
        }
    }

    /// The plane as integers of its element's size, which is how tile programs move it.
    fn raw_surface(&self, layered: bool) -> Result<Surface> {
        let dimension = match (self.surface.samples > 1, layered) {
            (false, false) => Dimension::D2,
            (false, true) => Dimension::D2Array,
            (true, false) => Dimension::D2Multisample,
            (true, true) => Dimension::D2MultisampleArray,
        };
        let format = PixelFormat::raw(self.surface.format.element_bytes());
        let format = format.ok_or(DescriptorError::Format(self.surface.format))?;
        let layers = if layered { self.surface.layers } else { 1 };
        let linear_layer_stride_bytes = self.surface.linear_layer_stride_bytes.filter(|_| layered);
        Ok(Surface {
            dimension,
            format,
            layers,
            linear_layer_stride_bytes,
            ..self.surface
        })
    }

    pub(crate) fn texture(&self, layered: bool) -> Result<DescriptorBytes> {
        let (surface, swizzle) = (self.raw_surface(layered)?, Swizzle::IDENTITY);
        let texture = TextureDescriptor {
            surface,
            swizzle,
            first_level: self.level,
            last_level: self.level,
        };
        Ok(texture.pack(Generation::Apple9)?)
    }

    pub(crate) fn pbe(&self, layered: bool) -> Result<DescriptorBytes> {
        let surface = self.raw_surface(layered)?;
        let last_level = if surface.mipmapped {
            surface
                .width_px
                .max(surface.height_px)
                .ilog2()
                .max(self.level)
        } else {
            0
        };
        let pbe = PbeDescriptor {
            surface,
            swizzle: Swizzle::IDENTITY,
            level: self.level,
            last_level,
        };
        Ok(pbe.pack(Generation::Apple9)?)
    }

    pub(crate) fn zls_buffer(&self) -> Result<ZlsBuffer> {
        let layout = self.surface.layout().map_err(DescriptorError::from)?;
        let level = layout
            .levels()
            .get(self.level as usize)
            .ok_or(Error::Usage("an attachment lacks its level"))?;
        let pages_minus_1 = layout.layer_stride_bytes().div_ceil(PAGE_BYTES) as u32 - 1;
        Ok(ZlsBuffer {
            base: (GpuVa(self.surface.address) + level.offset_bytes).0,
            // The meaning of the low bit is unknown.
            stride: pages_minus_1 << PAGE_BYTES.ilog2() | 1,
            ..Default::default()
        })
    }
}

impl Rendering {
    pub(crate) fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        self.colors
            .iter()
            .flatten()
            .map(|color| &color.attachment)
            .chain(&self.depth)
            .chain(&self.stencil)
    }

    pub(crate) fn attachments_mut(&mut self) -> impl Iterator<Item = &mut Attachment> {
        let colors = self
            .colors
            .iter_mut()
            .flatten()
            .map(|color| &mut color.attachment);
        colors.chain(&mut self.depth).chain(&mut self.stencil)
    }

    pub(crate) fn layer_count(&self) -> u32 {
        self.view_mask
            .checked_ilog2()
            .map_or(self.layers.max(1), |last| last + 1)
    }

    /// The corner of the render area that is furthest from the origin.
    pub(crate) fn area_end_px(&self) -> [u32; 2] {
        let vk::Rect2D { offset, extent } = self.area;
        [
            extent.width.saturating_add_signed(offset.x),
            extent.height.saturating_add_signed(offset.y),
        ]
    }

    /// Makes every attachment that the pass does not cover load, so that the rest of it survives.
    pub(crate) fn preserve_outside_area(&mut self) -> PendingClears {
        let from_origin = self.area.offset == vk::Offset2D::default();
        let all_layers = self.view_mask & self.view_mask.wrapping_add(1) == 0;
        let end = self.area_end_px();
        let preserve = |attachment: &mut Attachment| {
            let size = attachment.size_px();
            let covered = from_origin && all_layers && end[0] >= size[0] && end[1] >= size[1];
            !covered
                && matches!(
                    std::mem::replace(&mut attachment.load, Load::Load),
                    Load::Clear(_)
                )
        };
        let mut colors = 0;
        for (index, color) in self.colors.iter_mut().enumerate() {
            colors |= u8::from(
                color
                    .as_mut()
                    .is_some_and(|color| preserve(&mut color.attachment)),
            ) << index;
        }
        PendingClears {
            colors,
            depth: self.depth.as_mut().is_some_and(preserve),
            stencil: self.stencil.as_mut().is_some_and(preserve),
        }
    }
}
