//! Copies, blits, clears and resolves, one region at a time.

use std::ffi::c_void;

use ash::vk;
use russet_commands::Recorder;
use russet_drm::GpuVa;
use russet_meta::Meta;

use super::CommandBuffer;
use super::rendering::clear_words;
use crate::abi::{In, List, Ref, array, object};
use crate::error::Result;
use crate::resource::buffer::Buffer;
use crate::resource::image::Image;

/// `regions!(ImageCopy2, items)` turns regions of either of Vulkan's two versions into the second,
/// with no extension chain, so that a step can keep them.
macro_rules! regions {
    (BufferImageCopy2, $items:expr) => {
        regions!(@ BufferImageCopy2, $items, buffer_offset buffer_row_length buffer_image_height image_subresource image_offset image_extent)
    };
    (ImageBlit2, $items:expr) => {
        regions!(@ ImageBlit2, $items, src_subresource src_offsets dst_subresource dst_offsets)
    };
    ($type:ident, $items:expr) => {
        regions!(@ $type, $items, src_subresource src_offset dst_subresource dst_offset extent)
    };
    (@ $type:ident, $items:expr, $($field:ident)*) => {
        $items.iter().map(|region| vk::$type { $($field: region.$field,)* ..Default::default() })
    };
}

/// How `Meta` works on a region of two images.
type BetweenImages<Region> =
    fn(&Meta, &mut Recorder, &russet_meta::Image, &russet_meta::Image, &Region);

#[derive(Clone, Copy)]
enum Direction {
    ToImage,
    ToBuffer,
}

impl CommandBuffer {
    pub(super) fn transfer(
        &self,
        step: impl Fn(&Meta, &mut Recorder) -> Result + Send + Sync + 'static,
    ) {
        self.encode(move |encoder| step(&encoder.programs.meta, &mut encoder.recorder));
    }

    pub(super) fn fill(&self, start: GpuVa, size_bytes: u64, word: u32) {
        self.transfer(move |meta, recorder| {
            meta.fill_buffer(recorder, start, size_bytes, word);
            Ok(())
        });
    }

    fn copy_bytes(
        &self,
        (from, from_bytes): (&Buffer, u64),
        (to, to_bytes): (&Buffer, u64),
        size_bytes: u64,
    ) -> Result {
        let (from, to) = (
            from.range(from_bytes, size_bytes)?,
            to.range(to_bytes, size_bytes)?,
        );
        self.transfer(move |meta, recorder| {
            meta.copy_buffer(
                recorder,
                from.address,
                to.address,
                from.size_bytes.min(to.size_bytes),
            );
            Ok(())
        });
        Ok(())
    }

    fn copy_texels(
        &self,
        buffer: &Buffer,
        image: Ref<Image>,
        direction: Direction,
        regions: impl Iterator<Item = vk::BufferImageCopy2<'static>>,
    ) -> Result {
        let buffer = buffer.va(0)?;
        for region in regions {
            let image = image.share();
            self.transfer(move |meta, recorder| {
                match direction {
                    Direction::ToImage => {
                        meta.copy_buffer_to_image(recorder, buffer, image.bound()?, &region)
                    }
                    Direction::ToBuffer => {
                        meta.copy_image_to_buffer(recorder, image.bound()?, buffer, &region)
                    }
                }
                Ok(())
            });
        }
        Ok(())
    }

    fn between_images<Region: Send + Sync + 'static>(
        &self,
        from: Ref<Image>,
        to: Ref<Image>,
        regions: impl Iterator<Item = Region>,
        work: BetweenImages<Region>,
    ) {
        for region in regions {
            let (from, to) = (from.share(), to.share());
            self.transfer(move |meta, recorder| {
                work(meta, recorder, from.bound()?, to.bound()?, &region);
                Ok(())
            });
        }
    }

    fn blit(
        &self,
        from: Ref<Image>,
        to: Ref<Image>,
        regions: impl Iterator<Item = vk::ImageBlit2<'static>>,
        filter: vk::Filter,
    ) {
        self.between_images(
            from,
            to,
            regions.map(|region| (region, filter)),
            |meta, recorder, from, to, (region, filter)| {
                meta.blit_image(recorder, from, to, region, *filter);
            },
        );
    }

    fn clear(
        &self,
        image: Ref<Image>,
        value: vk::ClearValue,
        ranges: &[vk::ImageSubresourceRange],
    ) {
        for &range in ranges {
            let (image, words) = (image.share(), clear_words(&value));
            self.transfer(move |meta, recorder| {
                meta.clear_image(recorder, image.bound()?, &range, words);
                Ok(())
            });
        }
    }
}

pub fn fill_buffer(
    commands: &CommandBuffer,
    buffer: &Buffer,
    offset_bytes: u64,
    size_bytes: u64,
    word: u32,
) -> Result {
    let range = buffer.range(offset_bytes, size_bytes)?;
    commands.fill(range.address, range.size_bytes, word);
    Ok(())
}

pub fn update_buffer(
    commands: &CommandBuffer,
    buffer: &Buffer,
    offset_bytes: u64,
    size_bytes: u64,
    data: List<c_void>,
) -> Result {
    let range = buffer.range(offset_bytes, size_bytes)?;
    let bytes: Vec<u8> = data.at(0, range.size_bytes as usize).values().to_vec();
    commands.transfer(move |meta, recorder| {
        meta.update_buffer(recorder, range.address, &bytes);
        Ok(())
    });
    Ok(())
}

pub fn copy_buffer(
    commands: &CommandBuffer,
    from: &Buffer,
    to: &Buffer,
    count: u32,
    regions: List<vk::BufferCopy>,
) -> Result {
    regions.with(count).iter().try_for_each(|region| {
        commands.copy_bytes(
            (from, region.src_offset),
            (to, region.dst_offset),
            region.size,
        )
    })
}

pub fn copy_buffer2(commands: &CommandBuffer, info: In<vk::CopyBufferInfo2>) -> Result {
    let (from, to) = (
        object!(info, src_buffer as Buffer)?,
        object!(info, dst_buffer as Buffer)?,
    );
    let mut regions = array!(info, p_regions, region_count).iter();
    regions.try_for_each(|region| {
        commands.copy_bytes(
            (&from, region.src_offset),
            (&to, region.dst_offset),
            region.size,
        )
    })
}

pub fn copy_buffer_to_image(
    commands: &CommandBuffer,
    from: &Buffer,
    to: Ref<Image>,
    _: vk::ImageLayout,
    count: u32,
    regions: List<vk::BufferImageCopy>,
) -> Result {
    commands.copy_texels(
        from,
        to,
        Direction::ToImage,
        regions!(BufferImageCopy2, regions.with(count)),
    )
}

pub fn copy_buffer_to_image2(
    commands: &CommandBuffer,
    info: In<vk::CopyBufferToImageInfo2>,
) -> Result {
    let (from, to) = (
        object!(info, src_buffer as Buffer)?,
        object!(info, dst_image as Image)?,
    );
    commands.copy_texels(
        &from,
        to,
        Direction::ToImage,
        regions!(BufferImageCopy2, array!(info, p_regions, region_count)),
    )
}

pub fn copy_image_to_buffer(
    commands: &CommandBuffer,
    from: Ref<Image>,
    _: vk::ImageLayout,
    to: &Buffer,
    count: u32,
    regions: List<vk::BufferImageCopy>,
) -> Result {
    commands.copy_texels(
        to,
        from,
        Direction::ToBuffer,
        regions!(BufferImageCopy2, regions.with(count)),
    )
}

pub fn copy_image_to_buffer2(
    commands: &CommandBuffer,
    info: In<vk::CopyImageToBufferInfo2>,
) -> Result {
    let (from, to) = (
        object!(info, src_image as Image)?,
        object!(info, dst_buffer as Buffer)?,
    );
    commands.copy_texels(
        &to,
        from,
        Direction::ToBuffer,
        regions!(BufferImageCopy2, array!(info, p_regions, region_count)),
    )
}

pub fn copy_image(
    commands: &CommandBuffer,
    from: Ref<Image>,
    _: vk::ImageLayout,
    to: Ref<Image>,
    _: vk::ImageLayout,
    count: u32,
    regions: List<vk::ImageCopy>,
) {
    commands.between_images(
        from,
        to,
        regions!(ImageCopy2, regions.with(count)),
        Meta::copy_image,
    );
}

pub fn copy_image2(commands: &CommandBuffer, info: In<vk::CopyImageInfo2>) -> Result {
    let (from, to) = (
        object!(info, src_image as Image)?,
        object!(info, dst_image as Image)?,
    );
    commands.between_images(
        from,
        to,
        regions!(ImageCopy2, array!(info, p_regions, region_count)),
        Meta::copy_image,
    );
    Ok(())
}

pub fn resolve_image(
    commands: &CommandBuffer,
    from: Ref<Image>,
    _: vk::ImageLayout,
    to: Ref<Image>,
    _: vk::ImageLayout,
    count: u32,
    regions: List<vk::ImageResolve>,
) {
    commands.between_images(
        from,
        to,
        regions!(ImageResolve2, regions.with(count)),
        Meta::resolve_image,
    );
}

pub fn resolve_image2(commands: &CommandBuffer, info: In<vk::ResolveImageInfo2>) -> Result {
    let (from, to) = (
        object!(info, src_image as Image)?,
        object!(info, dst_image as Image)?,
    );
    commands.between_images(
        from,
        to,
        regions!(ImageResolve2, array!(info, p_regions, region_count)),
        Meta::resolve_image,
    );
    Ok(())
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn blit_image(
    commands: &CommandBuffer,
    from: Ref<Image>,
    _: vk::ImageLayout,
    to: Ref<Image>,
    _: vk::ImageLayout,
    count: u32,
    regions: List<vk::ImageBlit>,
    filter: vk::Filter,
) {
    commands.blit(from, to, regions!(ImageBlit2, regions.with(count)), filter);
}

pub fn blit_image2(commands: &CommandBuffer, info: In<vk::BlitImageInfo2>) -> Result {
    let (from, to) = (
        object!(info, src_image as Image)?,
        object!(info, dst_image as Image)?,
    );
    commands.blit(
        from,
        to,
        regions!(ImageBlit2, array!(info, p_regions, region_count)),
        info.filter,
    );
    Ok(())
}

pub fn clear_color_image(
    commands: &CommandBuffer,
    image: Ref<Image>,
    _: vk::ImageLayout,
    color: In<vk::ClearColorValue>,
    count: u32,
    ranges: List<vk::ImageSubresourceRange>,
) {
    commands.clear(
        image,
        vk::ClearValue { color: *color },
        ranges.with(count).values(),
    );
}

pub fn clear_depth_stencil_image(
    commands: &CommandBuffer,
    image: Ref<Image>,
    _: vk::ImageLayout,
    value: In<vk::ClearDepthStencilValue>,
    count: u32,
    ranges: List<vk::ImageSubresourceRange>,
) {
    let color = vk::ClearColorValue {
        uint32: [value.depth.to_bits(), value.stencil, 0, 0],
    };
    commands.clear(image, vk::ClearValue { color }, ranges.with(count).values());
}
