//! Blits, resolves and clears within a pass.

use ash::vk::{self, ImageAspectFlags as Aspect};
use russet_commands::{Attachment, ColorAttachment, Load, Rendering};
use russet_layout::Dimension;
use russet_meta::AttachmentClears;

use crate::gpu::*;

fn blit(
    aspect: Aspect,
    from: [[u32; 3]; 2],
    to_level: u32,
    to: [[u32; 3]; 2],
) -> vk::ImageBlit2<'static> {
    vk::ImageBlit2::default()
        .src_subresource(subresource(aspect, 0, 0..1))
        .src_offsets(from.map(offset))
        .dst_subresource(subresource(aspect, to_level, 0..1))
        .dst_offsets(to.map(offset))
}

#[test]
fn a_blit_mirrors_and_converts() {
    let gpu = Gpu::open();
    let source = gpu.picture(&image_info(vk::Format::R8G8_UNORM, [50, 40, 1]));
    let destination = gpu.picture(&image_info(vk::Format::B8G8R8A8_UNORM, [60, 45, 1]));
    source.paint(COLOR, |[x, y, _]| (y << 8 | x).into());
    let region = blit(COLOR, [[0, 0, 0], [50, 40, 1]], 0, [[55, 2, 0], [5, 42, 1]]);
    gpu.run(|meta, recorder| {
        meta.blit_image(
            recorder,
            &source.image,
            &destination.image,
            &region,
            vk::Filter::NEAREST,
        )
    });
    for at @ [x, y, _] in destination.positions(0) {
        let inside = (5..55).contains(&x) && (2..42).contains(&y);
        let expected = if inside {
            0xff00_0000 | (54 - x) << 16 | (y - 2) << 8
        } else {
            0
        };
        assert_eq!(destination.get(COLOR, 0, at), expected.into(), "at {at:?}");
    }
}

#[test]
fn a_linear_blit_makes_the_next_level_of_a_volume() {
    let gpu = Gpu::open();
    let info = image_info(vk::Format::R8_UNORM, [1; 3])
        .image_type(vk::ImageType::TYPE_3D)
        .mip_levels(2);
    let volume = gpu.picture(&info.extent(vk::Extent3D {
        width: 8,
        height: 4,
        depth: 4,
    }));
    volume.paint(COLOR, |[x, y, z]| (2 * x + 16 * y + 40 * z).into());
    let region = blit(COLOR, [[0; 3], [8, 4, 4]], 1, [[0; 3], [4, 2, 2]]);
    gpu.run(|meta, recorder| {
        meta.blit_image(
            recorder,
            &volume.image,
            &volume.image,
            &region,
            vk::Filter::LINEAR,
        )
    });
    for at @ [x, y, z] in volume.positions(1) {
        assert_eq!(
            volume.get(COLOR, 1, at),
            (4 * x + 32 * y + 80 * z + 29).into(),
            "at {at:?}"
        );
    }
}

#[test]
fn depth_and_stencil_blit_unchanged() {
    let gpu = Gpu::open();
    let [source, destination] =
        [(); 2].map(|()| gpu.picture(&image_info(vk::Format::D32_SFLOAT_S8_UINT, [8, 8, 1])));
    source.paint(Aspect::DEPTH, |[x, ..]| (0x3e00_0001 + x).into());
    source.paint(Aspect::STENCIL, |[_, y, _]| (200 + y).into());
    let region = blit(
        Aspect::DEPTH | Aspect::STENCIL,
        [[0; 3], [4, 4, 1]],
        0,
        [[0; 3], [8, 8, 1]],
    );
    gpu.run(|meta, recorder| {
        meta.blit_image(
            recorder,
            &source.image,
            &destination.image,
            &region,
            vk::Filter::NEAREST,
        )
    });
    assert_eq!(
        [Aspect::DEPTH, Aspect::STENCIL].map(|aspect| destination.get(aspect, 0, [7, 3, 0])),
        [0x3e00_0004, 201]
    );
}

#[test]
fn resolves_average_colours_and_take_the_first_integer() {
    let gpu = Gpu::open();
    for (format, expected) in [(vk::Format::R8_UNORM, 0x28), (vk::Format::R8_UINT, 0x10)] {
        let info = image_info(format, [40, 20, 2]);
        let (source, destination) = (
            gpu.picture(&info.samples(vk::SampleCountFlags::TYPE_4)),
            gpu.picture(&info),
        );
        source.paint(COLOR, |[x, _, layer]| {
            (0x4030_2010 + 0x0101_0101 * x * layer).into()
        });
        let region = vk::ImageResolve2::default()
            .src_subresource(subresource(COLOR, 0, 1..2))
            .src_offset(offset([5, 0, 0]))
            .dst_subresource(subresource(COLOR, 0, 0..1))
            .extent(vk::Extent3D {
                width: 35,
                height: 20,
                depth: 1,
            });
        gpu.run(|meta, recorder| {
            meta.resolve_image(recorder, &source.image, &destination.image, &region)
        });
        assert_eq!(
            [0, 34, 35].map(|x| destination.get(COLOR, 0, [x, 19, 0])),
            [expected + 5, expected + 39, 0]
        );
    }
}

#[test]
fn clears_within_a_pass_touch_only_their_rectangles() {
    let gpu = Gpu::open();
    let color = gpu.picture(&image_info(vk::Format::R16G16_SINT, [48, 48, 2]));
    let depth = gpu.picture(&image_info(vk::Format::D32_SFLOAT_S8_UINT, [48, 48, 2]));
    let attachment = |picture: &Picture, aspect, load| Attachment {
        surface: picture.image.surface(aspect, Dimension::D2Array, 0..2),
        level: 0,
        load,
        store: true,
    };
    let square = |start, size| vk::Rect2D {
        offset: vk::Offset2D { x: start, y: start },
        extent: vk::Extent2D {
            width: size,
            height: size,
        },
    };
    let mut pass = Rendering {
        area: square(4, 40),
        layers: 2,
        depth: Some(attachment(&depth, Aspect::DEPTH, Load::Load)),
        stencil: Some(attachment(&depth, Aspect::STENCIL, Load::Clear([3; 4]))),
        ..Rendering::default()
    };
    pass.colors[1] = Some(ColorAttachment {
        format: vk::Format::R16G16_SINT,
        attachment: attachment(&color, COLOR, Load::Load),
    });
    let mut clears = AttachmentClears {
        depth: Some(0.3),
        stencil: Some(9),
        ..Default::default()
    };
    clears.colors[1] = Some([-2i32 as u32, 5, 0, 0]);
    gpu.run(|meta, recorder| {
        meta.begin_rendering(recorder, &pass);
        meta.clear_attachments(
            recorder,
            &clears,
            &[vk::ClearRect {
                rect: square(10, 25),
                base_array_layer: 1,
                layer_count: 1,
            }],
        );
    });
    for at @ [x, y, layer] in color.positions(0) {
        let within = |range: std::ops::Range<u32>| range.contains(&x) && range.contains(&y);
        let expected = match within(10..35) && layer == 1 {
            true => [0x0005_fffe, 0.3f32.to_bits().into(), 9],
            false => [0, 0, if within(4..44) { 3 } else { 0 }],
        };
        assert_eq!(
            [
                color.get(COLOR, 0, at),
                depth.get(Aspect::DEPTH, 0, at),
                depth.get(Aspect::STENCIL, 0, at)
            ],
            expected,
            "at {at:?}"
        );
    }
}
