//! Views of images and of texel buffers.

use std::ops::Range;

use ash::vk;
use russet_commands::{Attachment, Load};
use russet_layout::{
    Component, Dimension, ImageLayout, Level, Surface, Swizzle, TextureDescriptor, VulkanFormat,
};
use russet_pipeline::abi::descriptor::{SampledImage, StorageImage};

use super::buffer::Buffer;
use super::image::{Image, image_format};
use crate::abi::{Allocator, In, Out, object, objects, publish};
use crate::device::Device;
use crate::error::{Error, Result};

pub struct ImageView {
    pub format: &'static VulkanFormat,
    /// What shaders read: the colour or depth, unless the view is of stencil alone.
    pub texture: TextureDescriptor,
    pub sampled: SampledImage,
    /// An attachment has every aspect of its format, whatever the view's mask says.
    first_plane: Surface,
    stencil_plane: Surface,
}
objects!(ImageView = vk::ImageView);

impl ImageView {
    /// The plane for one aspect, to be loaded and stored.
    pub fn attachment(&self, aspect: vk::ImageAspectFlags) -> Attachment {
        let surface = if aspect == vk::ImageAspectFlags::STENCIL {
            self.stencil_plane
        } else {
            self.first_plane
        };
        Attachment {
            surface,
            level: self.texture.first_level,
            load: Load::Load,
            store: true,
        }
    }
}

/// `count` items from `first`, where the count may be Vulkan's "all that remain".
fn subrange(first: u32, count: u32, total: u32) -> Result<Range<u32>> {
    let range = first..first.saturating_add(count).min(total);
    if range.is_empty() {
        Err(Error::Invalid("the view lies outside its image"))
    } else {
        Ok(range)
    }
}

fn dimension(kind: vk::ImageViewType, samples: u32) -> Dimension {
    match (kind, samples) {
        (vk::ImageViewType::TYPE_1D, _) => Dimension::D1,
        (vk::ImageViewType::TYPE_1D_ARRAY, _) => Dimension::D1Array,
        (vk::ImageViewType::TYPE_3D, _) => Dimension::D3,
        (vk::ImageViewType::CUBE, _) => Dimension::Cube,
        (vk::ImageViewType::CUBE_ARRAY, _) => Dimension::CubeArray,
        (vk::ImageViewType::TYPE_2D_ARRAY, 1) => Dimension::D2Array,
        (vk::ImageViewType::TYPE_2D_ARRAY, _) => Dimension::D2MultisampleArray,
        (_, 1) => Dimension::D2,
        _ => Dimension::D2Multisample,
    }
}

fn swizzle(mapping: vk::ComponentMapping) -> Swizzle {
    let chosen = [mapping.r, mapping.g, mapping.b, mapping.a];
    Swizzle(std::array::from_fn(|index| match chosen[index] {
        vk::ComponentSwizzle::R => Component::R,
        vk::ComponentSwizzle::G => Component::G,
        vk::ComponentSwizzle::B => Component::B,
        vk::ComponentSwizzle::A => Component::A,
        vk::ComponentSwizzle::ZERO => Component::Zero,
        vk::ComponentSwizzle::ONE => Component::One,
        _ => Swizzle::IDENTITY.0[index],
    }))
}

/// One level of an image of blocks, as an image with a texel for each block. The hardware derives
/// a layout from the size alone, so this works only where that gives the same places.
fn blocks_as_texels(surface: Surface, blocks: &ImageLayout, level: u32) -> Result<Surface> {
    let placed = blocks.levels()[level as usize];
    let [width_px, height_px] = blocks.shape().extent_el(level);
    let texels = Surface {
        width_px,
        height_px,
        mipmapped: false,
        address: surface.address + placed.offset_bytes,
        ..surface
    };
    let layout = texels.layout()?;
    let last_index = |level: &Level| {
        [
            level.column_index(width_px - 1),
            level.row_index(height_px - 1),
        ]
    };
    let same_layers =
        texels.layers == 1 || layout.layer_stride_bytes() == blocks.layer_stride_bytes();
    if same_layers && last_index(&layout.levels()[0]) == last_index(&placed) {
        Ok(texels)
    } else {
        Err(Error::Unsupported(format!(
            "an uncompressed view of level {level} of this compressed image"
        )))
    }
}

pub fn create_image_view(
    _: &Device,
    info: In<vk::ImageViewCreateInfo>,
    _: Allocator,
    out: Out<vk::ImageView>,
) -> Result {
    let (image, format) = (
        object!(info, image as Image)?.get().bound()?,
        image_format(info.format)?,
    );
    let range = info.subresource_range;
    let plane = image.plane(range.aspect_mask);
    let dimension = dimension(info.view_type, plane.layout.shape().samples);
    let mut levels = subrange(
        range.base_mip_level,
        range.level_count,
        image.levels.min(plane.layout.levels().len() as u32),
    )?;
    let layers = match dimension {
        Dimension::D3 => 0..image.layers(),
        _ => subrange(range.base_array_layer, range.layer_count, image.layers())?,
    };
    let surface = |aspect| image.surface(aspect, dimension, layers.clone());

    let (mut first_plane, stencil_plane) = (
        surface(vk::ImageAspectFlags::COLOR),
        surface(vk::ImageAspectFlags::STENCIL),
    );
    if range.aspect_mask == vk::ImageAspectFlags::COLOR {
        if format.pixel.element_bytes() != plane.format.element_bytes() {
            return Err(Error::Invalid(
                "the view's format is not the size of the image's",
            ));
        }
        first_plane.format = format.pixel;
        if plane.format.channels.is_block() && !format.pixel.channels.is_block() {
            (first_plane, levels) = (
                blocks_as_texels(first_plane, &plane.layout, levels.start)?,
                0..1,
            );
        }
    }
    let texture = TextureDescriptor {
        surface: if range.aspect_mask == vk::ImageAspectFlags::STENCIL {
            stencil_plane
        } else {
            first_plane
        },
        swizzle: format.swizzle.then(swizzle(info.components)),
        first_level: levels.start,
        last_level: levels.end - 1,
    };
    out.write(publish(ImageView {
        format,
        sampled: SampledImage::new(&texture)?.with_view_swizzle(swizzle(info.components)),
        texture,
        first_plane,
        stencil_plane,
    }));
    Ok(())
}

pub struct BufferView {
    pub sampled: SampledImage,
    pub storage: StorageImage,
}
objects!(BufferView = vk::BufferView);

pub fn create_buffer_view(
    _: &Device,
    info: In<vk::BufferViewCreateInfo>,
    _: Allocator,
    out: Out<vk::BufferView>,
) -> Result {
    let (range, format) = (
        object!(info, buffer as Buffer)?.range(info.offset, info.range)?,
        image_format(info.format)?,
    );
    out.write(publish(BufferView {
        sampled: SampledImage::texel_buffer(range.address.0, range.size_bytes, format)?,
        storage: StorageImage::texel_buffer(range.address.0, range.size_bytes, format)?,
    }));
    Ok(())
}
