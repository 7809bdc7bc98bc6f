//! Copies, fills, blits and clears.

use ash::vk::{self, ImageLayout};

use crate::harness::{BLUE, Gpu, LAYER, LEVELS, RGBA, clear_color, image_info};

#[test]
fn buffers_are_filled_updated_and_copied_in_order() {
    let gpu = Gpu::new();
    let (first, second) = (gpu.buffer(&[0u8; 22]), gpu.buffer(&[9u8; 12]));
    gpu.run(|commands| unsafe {
        gpu.cmd_fill_buffer(commands, first.handle, 4, vk::WHOLE_SIZE, 0x0403_0201);
        gpu.cmd_update_buffer(commands, first.handle, 16, &[5, 6, 7, 8]);
        gpu.cmd_copy_buffer(
            commands,
            first.handle,
            second.handle,
            &[vk::BufferCopy {
                src_offset: 13,
                dst_offset: 2,
                size: 9,
            }],
        );
    });
    assert_eq!(second.read::<u8>(), [9, 9, 2, 3, 4, 5, 6, 7, 8, 0, 0, 9]);
}

#[test]
fn images_are_cleared_copied_and_blitted() {
    let gpu = Gpu::new();
    let pattern = |x: u32, y: u32| [x as u8, y as u8, (x * y) as u8, 255];
    let (source, target) = (
        gpu.image(image_info(RGBA, 70, 9)),
        gpu.image(image_info(RGBA, 140, 30).mip_levels(3)),
    );
    gpu.upload(
        &source,
        &Vec::from_iter((0..70 * 9).map(|index| pattern(index % 70, index / 70))),
    );
    let at = |x, y, z| vk::Offset3D { x, y, z };
    let copy = vk::ImageCopy {
        src_subresource: LAYER,
        src_offset: at(0, 0, 0),
        dst_subresource: LAYER,
        dst_offset: at(3, 20, 0),
        extent: source.extent,
    };
    let mirror = vk::ImageBlit {
        src_subresource: LAYER,
        src_offsets: [at(70, 0, 0), at(0, 9, 1)],
        dst_subresource: LAYER,
        dst_offsets: [at(0, 0, 0), at(140, 18, 1)],
    };
    gpu.run(|commands| unsafe {
        gpu.cmd_clear_color_image(
            commands,
            target.handle,
            ImageLayout::GENERAL,
            &clear_color(BLUE).color,
            &[LEVELS],
        );
        gpu.cmd_copy_image(
            commands,
            source.handle,
            ImageLayout::GENERAL,
            target.handle,
            ImageLayout::GENERAL,
            &[copy],
        );
        gpu.cmd_blit_image(
            commands,
            source.handle,
            ImageLayout::GENERAL,
            target.handle,
            ImageLayout::GENERAL,
            &[mirror],
            vk::Filter::NEAREST,
        );
    });
    gpu.expect(&target, |x, y, _| match (x, y) {
        (_, ..18) => pattern(69 - x / 2, y / 2),
        (3..73, 20..29) => pattern(x - 3, y - 20),
        _ => BLUE,
    });
}

#[test]
pub fn a_foreign_linear_image_keeps_its_offset_and_stride() {
    let gpu = Gpu::new();
    let words = gpu.buffer(&Vec::from_iter(0..256u32));
    let create = |row_pitch| {
        let planes = [vk::SubresourceLayout {
            offset: 128,
            row_pitch,
            ..Default::default()
        }];
        let mut linear =
            vk::ImageDrmFormatModifierExplicitCreateInfoEXT::default().plane_layouts(&planes);
        unsafe {
            gpu.create_image(
                &image_info(RGBA, 5, 3)
                    .tiling(vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT)
                    .push_next(&mut linear),
                None,
            )
        }
    };
    assert_eq!(
        create(16),
        Err(vk::Result::ERROR_INVALID_DRM_FORMAT_MODIFIER_PLANE_LAYOUT_EXT)
    );
    let image = gpu.own(create(48), ash::Device::destroy_image);
    unsafe { gpu.bind_image_memory(image, words.memory, 0) }.unwrap();
    gpu.expect(&gpu.view(image, &image_info(RGBA, 5, 3)), |x, y, _| {
        (32 + y * 12 + x).to_le_bytes()
    });
}
