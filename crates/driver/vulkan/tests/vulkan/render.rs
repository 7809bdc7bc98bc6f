//! Renderings and render passes.

use ash::vk::{self, DescriptorType as Kind, SampleCountFlags as Samples};

use crate::harness::{
    BLACK, BLUE, GENERAL, GREEN, Gpu, Quad, RED, RGBA, SIZE, WHOLE, clear_color, image_info,
};
use crate::shader;

const TEXELS: [[u8; 4]; 4] = [RED, GREEN, BLUE, BLACK];

/// Draws coordinates 0 to 2 of a texture of [`TEXELS`], and compares with `expected(x, y)` in texels.
fn sample(sampler: &vk::SamplerCreateInfo, expected: impl Fn(u32, u32) -> [u8; 4]) {
    let gpu = Gpu::new();
    let (texture, target) = (gpu.image(image_info(RGBA, 2, 2)), gpu.target());
    gpu.upload(&texture, &TEXELS);
    let (layout, set) = gpu.bindings(&[Kind::COMBINED_IMAGE_SAMPLER]);
    let sampler = gpu.sampler(*sampler);
    gpu.write_image(set, Kind::COMBINED_IMAGE_SAMPLER, &texture, sampler);
    let pipeline = gpu.quad_pipeline(
        shader!("textured.frag"),
        layout,
        Samples::TYPE_1,
        Default::default(),
        Default::default(),
    );
    gpu.run(|commands| {
        unsafe {
            gpu.cmd_bind_descriptor_sets(
                commands,
                vk::PipelineBindPoint::GRAPHICS,
                layout,
                0,
                &[set],
                &[],
            )
        };
        gpu.rendering(
            commands,
            target.cleared_to([9; 4]),
            Default::default(),
            || gpu.draw_quad(commands, (pipeline, layout), Quad::whole(BLACK)),
        );
    });
    gpu.expect(&target, |x, y, _| expected(x / 10, y / 10));
}

#[test]
fn a_texture_repeats_across_a_quad() {
    sample(&Default::default(), |x, y| {
        TEXELS[(y % 2 * 2 + x % 2) as usize]
    });
}

#[test]
pub fn one_pipeline_follows_its_dynamic_vertex_formats() {
    let gpu = Gpu::new();
    let (target, (layout, _)) = (gpu.target(), gpu.bindings(&[]));
    let pipeline = gpu.dynamic_quad_pipeline(
        shader!("flat.frag"),
        layout,
        Samples::TYPE_1,
        Default::default(),
        Default::default(),
        &[vk::DynamicState::VERTEX_INPUT_EXT],
    );
    let extension = ash::ext::vertex_input_dynamic_state::Device::new(&gpu.instance, &gpu);
    let bindings = [vk::VertexInputBindingDescription2EXT::default()
        .stride(2)
        .divisor(1)];
    gpu.run(|commands| {
        gpu.rendering(
            commands,
            target.cleared_to(BLACK),
            Default::default(),
            || {
                // Read as signed, the corners shrink to a speck outside the image.
                for (format, color) in [
                    (vk::Format::R8G8_SNORM, BLUE),
                    (vk::Format::R8G8_UNORM, RED),
                    (vk::Format::R8G8_SNORM, GREEN),
                ] {
                    let attributes =
                        [vk::VertexInputAttributeDescription2EXT::default().format(format)];
                    unsafe { extension.cmd_set_vertex_input(commands, &bindings, &attributes) };
                    gpu.draw_quad(commands, (pipeline, layout), Quad::whole(color));
                }
            },
        );
    });
    gpu.expect(&target, |_, _, _| RED);
}

#[test]
pub fn a_border_takes_any_colour() {
    let color = [10, 120, 230, 77];
    let mut custom = vk::SamplerCustomBorderColorCreateInfoEXT::default()
        .custom_border_color(unsafe { clear_color(color).color });
    let sampler = vk::SamplerCreateInfo::default()
        .address_mode_u(vk::SamplerAddressMode::CLAMP_TO_BORDER)
        .border_color(vk::BorderColor::FLOAT_CUSTOM_EXT);
    sample(&sampler.push_next(&mut custom), |x, y| {
        if x < 2 {
            TEXELS[(y % 2 * 2 + x) as usize]
        } else {
            color
        }
    });
}

#[test]
pub fn depth_survives_a_suspended_rendering_and_its_test_is_dynamic() {
    let gpu = Gpu::new();
    let format = vk::Format::D32_SFLOAT_S8_UINT;
    let (target, depth) = (gpu.target(), gpu.image(image_info(format, SIZE, SIZE)));
    let flat = gpu.flat_pipeline(
        Samples::TYPE_1,
        vk::PipelineRenderingCreateInfo::default().depth_attachment_format(format),
    );
    let depth = depth
        .cleared_to([255, 0, 0, 0])
        .store_op(vk::AttachmentStoreOp::DONT_CARE);
    let info = vk::RenderingInfo::default()
        .depth_attachment(&depth)
        .stencil_attachment(&depth);
    gpu.run(|commands| unsafe {
        gpu.cmd_set_depth_compare_op(commands, vk::CompareOp::LESS);
        gpu.rendering(
            commands,
            target.cleared_to(BLACK),
            info.flags(vk::RenderingFlags::SUSPENDING),
            || {
                gpu.draw_quad(commands, flat, Quad::new(RED, [0.0, 0.0, 20.0, 40.0], 0.25));
            },
        );
        gpu.rendering(
            commands,
            target.cleared_to(BLACK),
            info.flags(vk::RenderingFlags::RESUMING),
            || {
                gpu.draw_quad(
                    commands,
                    flat,
                    Quad::new(GREEN, [0.0, 0.0, 30.0, 40.0], 0.5),
                );
                gpu.cmd_set_depth_compare_op(commands, vk::CompareOp::EQUAL);
                gpu.draw_quad(
                    commands,
                    flat,
                    Quad::new(BLUE, [0.0, 0.0, 40.0, 10.0], 0.25),
                );
            },
        );
    });
    gpu.expect(&target, |x, y, _| match (x, y) {
        (..20, ..10) => BLUE,
        (..20, _) => RED,
        (..30, _) => GREEN,
        _ => BLACK,
    });
}

#[test]
fn clears_keep_to_their_rectangles() {
    let gpu = Gpu::new();
    let target = gpu.target();
    let square = |start: i32, edge: u32| vk::Rect2D {
        offset: vk::Offset2D { x: start, y: start },
        extent: vk::Extent2D {
            width: edge,
            height: edge,
        },
    };
    gpu.run(|commands| {
        gpu.rendering(commands, target.cleared_to(RED), Default::default(), || {});
        gpu.rendering(
            commands,
            target.cleared_to(GREEN),
            vk::RenderingInfo::default().render_area(square(5, 30)),
            || {
                let blue = vk::ClearAttachment::default()
                    .aspect_mask(vk::ImageAspectFlags::COLOR)
                    .clear_value(clear_color(BLUE));
                unsafe {
                    gpu.cmd_clear_attachments(
                        commands,
                        &[blue],
                        &[vk::ClearRect::default().rect(square(10, 3)).layer_count(1)],
                    )
                };
            },
        );
    });
    gpu.expect(&target, |x, y, _| match (x, y) {
        (10..13, 10..13) => BLUE,
        (5..35, 5..35) => GREEN,
        _ => RED,
    });
}

#[test]
fn samples_resolve_to_their_mean() {
    let gpu = Gpu::new();
    let (samples, target) = (
        gpu.image(image_info(RGBA, SIZE, SIZE).samples(Samples::TYPE_4)),
        gpu.target(),
    );
    let flat = gpu.flat_pipeline(Samples::TYPE_4, Default::default());
    let color = samples
        .cleared_to(BLACK)
        .store_op(vk::AttachmentStoreOp::DONT_CARE)
        .resolve_mode(vk::ResolveModeFlags::AVERAGE)
        .resolve_image_layout(GENERAL)
        .resolve_image_view(target.view);
    gpu.run(|commands| {
        gpu.rendering(commands, color, Default::default(), || {
            gpu.draw_quad(
                commands,
                flat,
                Quad::new([200, 0, 0, 255], [0.0, 0.0, 20.5, 40.0], 0.0),
            )
        });
    });
    gpu.expect(&target, |x, _, _| {
        [[200u8, 100, 0][x.clamp(19, 21) as usize - 19], 0, 0, 255]
    });
}

#[test]
fn each_view_goes_to_its_layer() {
    let gpu = Gpu::new();
    let target = gpu.image(image_info(RGBA, SIZE, SIZE).array_layers(3));
    gpu.upload(&target, &[GREEN; (SIZE * SIZE * 3) as usize]);
    let flat = gpu.flat_pipeline(
        Samples::TYPE_1,
        vk::PipelineRenderingCreateInfo::default().view_mask(0b101),
    );
    gpu.run(|commands| {
        gpu.rendering(
            commands,
            target.cleared_to(BLACK),
            vk::RenderingInfo::default().view_mask(0b101),
            || {
                gpu.draw_quad(commands, flat, Quad::new(RED, [0.0, 0.0, 8.0, 40.0], 0.0));
            },
        );
    });
    gpu.expect(&target, |x, _, layer| {
        if x < 8 || layer == 1 {
            [RED, GREEN, BLUE][layer as usize]
        } else {
            BLACK
        }
    });
}

#[test]
fn a_secondary_buffer_reads_the_subpass_before() {
    let gpu = Gpu::new();
    let (first, second) = (gpu.target(), gpu.target());
    let described = vk::AttachmentDescription::default()
        .format(RGBA)
        .samples(Samples::TYPE_1)
        .final_layout(GENERAL)
        .load_op(vk::AttachmentLoadOp::CLEAR);
    let attachments = [
        described.store_op(vk::AttachmentStoreOp::DONT_CARE),
        described,
    ];
    let [earlier, later] = [0, 1].map(|attachment| {
        [vk::AttachmentReference {
            attachment,
            layout: vk::ImageLayout::GENERAL,
        }]
    });
    let subpass = vk::SubpassDescription::default();
    let subpasses = [
        subpass.color_attachments(&earlier),
        subpass
            .input_attachments(&earlier)
            .color_attachments(&later),
    ];
    let (layout, set) = gpu.bindings(&[Kind::INPUT_ATTACHMENT]);
    gpu.write_image(set, Kind::INPUT_ATTACHMENT, &first, vk::Sampler::null());
    gpu.run(|commands| unsafe {
        let pass = gpu.create_render_pass(
            &vk::RenderPassCreateInfo::default()
                .attachments(&attachments)
                .subpasses(&subpasses),
            None,
        );
        let (pass, views) = (
            gpu.own(pass, ash::Device::destroy_render_pass),
            [first.view, second.view],
        );
        let framebuffer = vk::FramebufferCreateInfo::default()
            .render_pass(pass)
            .attachments(&views)
            .width(SIZE)
            .height(SIZE)
            .layers(1);
        let framebuffer = gpu.own(
            gpu.create_framebuffer(&framebuffer, None),
            ash::Device::destroy_framebuffer,
        );
        let pipeline = |code: &[u32], subpass| {
            (
                gpu.quad_pipeline(
                    code,
                    layout,
                    Samples::TYPE_1,
                    Default::default(),
                    (pass, subpass),
                ),
                layout,
            )
        };
        let inherited = vk::CommandBufferInheritanceInfo::default()
            .render_pass(pass)
            .subpass(1);
        let inverting = gpu.record_secondary(inherited, |commands| {
            gpu.cmd_bind_descriptor_sets(
                commands,
                vk::PipelineBindPoint::GRAPHICS,
                layout,
                0,
                &[set],
                &[],
            );
            gpu.draw_quad(
                commands,
                pipeline(shader!("invert.frag"), 1),
                Quad::new(BLACK, [0.0, 0.0, 40.0, 30.0], 0.0),
            );
        });
        let clears = [BLUE, GREEN].map(clear_color);
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(pass)
            .framebuffer(framebuffer)
            .render_area(WHOLE)
            .clear_values(&clears);
        gpu.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
        gpu.draw_quad(
            commands,
            pipeline(shader!("flat.frag"), 0),
            Quad::new(RED, [0.0, 0.0, 16.0, 40.0], 0.0),
        );
        gpu.cmd_next_subpass(commands, vk::SubpassContents::SECONDARY_COMMAND_BUFFERS);
        gpu.cmd_execute_commands(commands, &[inverting]);
        gpu.cmd_end_render_pass(commands);
    });
    gpu.expect(&second, |x, y, _| match (x, y) {
        (_, 30..) => GREEN,
        (..16, _) => [0, 255, 255, 255],
        _ => [255, 255, 0, 255],
    });
}

#[test]
pub fn a_condition_is_read_when_the_draw_runs() {
    let gpu = Gpu::new();
    let (target, flat, words) = (
        gpu.target(),
        gpu.flat_pipeline(Samples::TYPE_1, Default::default()),
        gpu.buffer::<u32>(&[0, 1]),
    );
    let conditional = ash::ext::conditional_rendering::Device::new(&gpu.instance, &gpu)
        .fp()
        .clone();
    gpu.run(|commands| unsafe {
        gpu.cmd_update_buffer(commands, words.handle, 0, &[1, 0, 0, 0, 0, 0, 0, 0]);
        gpu.rendering(
            commands,
            target.cleared_to(BLACK),
            Default::default(),
            || {
                for (offset, color) in [(0, GREEN), (4, RED)] {
                    let condition = vk::ConditionalRenderingBeginInfoEXT::default()
                        .buffer(words.handle)
                        .offset(offset);
                    (conditional.cmd_begin_conditional_rendering_ext)(commands, &condition);
                    gpu.draw_quad(commands, flat, Quad::whole(color));
                    (conditional.cmd_end_conditional_rendering_ext)(commands);
                }
            },
        );
    });
    gpu.expect(&target, |_, _, _| GREEN);
}

#[test]
fn more_renders_than_one_submission_holds_run_in_order() {
    let gpu = Gpu::new();
    let (target, flat) = (
        gpu.target(),
        gpu.flat_pipeline(Samples::TYPE_1, Default::default()),
    );
    let loaded = target.loaded();
    gpu.run(|commands| {
        for pass in 0..160 {
            let quad = Quad::new(
                [pass, 0, 0, 255],
                [f32::from(pass / 4), 0.0, 40.0, 40.0],
                0.0,
            );
            gpu.rendering(commands, loaded, Default::default(), || {
                gpu.draw_quad(commands, flat, quad)
            });
        }
    });
    gpu.expect(&target, |x, _, _| [x as u8 * 4 + 3, 0, 0, 255]);
}

/// Zink does this, although Vulkan allows it only in a render pass.
#[test]
fn a_barrier_lets_a_rendering_read_its_own_attachment() {
    let gpu = Gpu::lawless();
    let (target, (layout, set)) = (gpu.target(), gpu.bindings(&[Kind::INPUT_ATTACHMENT]));
    gpu.write_image(set, Kind::INPUT_ATTACHMENT, &target, vk::Sampler::null());
    let invert = gpu.quad_pipeline(
        shader!("invert.frag"),
        layout,
        Samples::TYPE_1,
        Default::default(),
        Default::default(),
    );
    gpu.run(|commands| unsafe {
        gpu.cmd_bind_descriptor_sets(
            commands,
            vk::PipelineBindPoint::GRAPHICS,
            layout,
            0,
            &[set],
            &[],
        );
        gpu.rendering(commands, target.cleared_to(RED), Default::default(), || {
            for right_px in [30.0, 10.0] {
                gpu.cmd_pipeline_barrier2(commands, &Default::default());
                gpu.draw_quad(
                    commands,
                    (invert, layout),
                    Quad::new(BLACK, [0.0, 0.0, right_px, 40.0], 0.0),
                );
            }
        });
    });
    gpu.expect(&target, |x, _, _| {
        if (10..30).contains(&x) {
            [0, 255, 255, 255]
        } else {
            RED
        }
    });
}
