//! Render passes, and what secondary buffers inherit.

use ash::vk::{self, DescriptorType as Kind, ImageAspectFlags as Aspect, ImageLayout as Layout};

use crate::harness::{
    Binding, FLOATS, GENERAL, Gpu, Image, Inputs, Scene, always_write, image_info,
};

pub fn an_imageless_pass_reads_the_most_input_attachments(gpu: &Gpu) {
    let count = gpu.limits.max_per_stage_descriptor_input_attachments;
    assert_eq!(count, gpu.limits.max_descriptor_set_input_attachments);
    let mut images = Vec::from_iter((0..=count).map(|_| gpu.image(image_info(FLOATS, 8, 8))));
    for (bit, image) in images.iter().enumerate() {
        gpu.upload(image, &[[(1 << bit) as f32; 4]; 64]);
    }
    let described = vk::AttachmentDescription2::default()
        .format(FLOATS)
        .samples(vk::SampleCountFlags::TYPE_1)
        .initial_layout(GENERAL)
        .final_layout(GENERAL);
    let reference = vk::AttachmentReference2::default()
        .layout(GENERAL)
        .aspect_mask(Aspect::COLOR);
    let references = Vec::from_iter((0..=count).map(|index| reference.attachment(index)));
    let (inputs, colors) = references.split_at(count as usize);
    let subpasses = [vk::SubpassDescription2::default()
        .input_attachments(inputs)
        .color_attachments(colors)];
    let attachments = vec![described; images.len()];
    let pass = vk::RenderPassCreateInfo2::default()
        .attachments(&attachments)
        .subpasses(&subpasses);
    let pass = gpu.own(
        unsafe { gpu.create_render_pass2(&pass, None) },
        ash::Device::destroy_render_pass,
    );

    type Usage = vk::ImageUsageFlags;
    let usage = image_info(FLOATS, 8, 8).usage
        | Usage::COLOR_ATTACHMENT
        | Usage::INPUT_ATTACHMENT
        | Usage::STORAGE;
    let shape = vk::FramebufferAttachmentImageInfo::default()
        .usage(usage)
        .width(8)
        .height(8);
    let shapes = vec![shape.layer_count(1).view_formats(&[FLOATS]); images.len()];
    let mut shapes =
        vk::FramebufferAttachmentsCreateInfo::default().attachment_image_infos(&shapes);
    let framebuffer = vk::FramebufferCreateInfo::default()
        .flags(vk::FramebufferCreateFlags::IMAGELESS)
        .render_pass(pass)
        .attachment_count(count + 1)
        .width(8)
        .height(8)
        .layers(1)
        .push_next(&mut shapes);
    let framebuffer = gpu.own(
        unsafe { gpu.create_framebuffer(&framebuffer, None) },
        ash::Device::destroy_framebuffer,
    );

    let views = Vec::from_iter(images.iter().map(|image| image.view));
    let target = images.pop().unwrap();
    let declarations = String::from_iter((0..count).map(|i| {
        format!(
            "layout(input_attachment_index = {i}, binding = {i}) uniform subpassInput input{i};"
        )
    }));
    let sum = String::from_iter((0..count).map(|i| format!("+ subpassLoad(input{i})")));
    let bindings = images
        .iter()
        .map(|image| Binding::image(Kind::INPUT_ATTACHMENT, image.view));
    let scene = Scene {
        fragment: &format!("{declarations} OUT(0) vec4 color; void main() {{ color = {sum}; }}"),
        inputs: Inputs {
            sets: vec![bindings.collect()],
            ..Inputs::default()
        },
        pass: (pass, 0),
        ..Scene::default()
    };
    let mut views = vk::RenderPassAttachmentBeginInfo::default().attachments(&views);
    let begin = vk::RenderPassBeginInfo::default()
        .render_pass(pass)
        .framebuffer(framebuffer);
    let begin = begin.render_area(scene.area()).push_next(&mut views);
    gpu.run(|commands| unsafe {
        gpu.cmd_begin_render_pass2(commands, &begin, &Default::default());
        scene.bind(gpu, commands);
        gpu.cmd_draw(commands, 3, 1, 0, 0);
        gpu.cmd_end_render_pass2(commands, &Default::default());
    });
    gpu.expect_grey(&target, |_, _| (1 << count) - 1);
}

pub fn depth_is_written_while_stencil_is_left_alone(gpu: &Gpu) {
    let scene = Scene {
        vertex: "void main() { gl_Position = COVER(0.5); }",
        fragment: "void main() {}",
        tests: always_write().stencil_test_enable(false),
        colors: &[],
        depth_stencil: vk::Format::D32_SFLOAT_S8_UINT,
        ..Scene::default()
    };
    let target = scene.targets(gpu)[0];
    gpu.upload_level(&target, Aspect::STENCIL, 0, &[77u8; 64]);
    let move_stencil = |from, to| {
        let mut barrier = target.barrier(from, to);
        barrier.subresource_range.aspect_mask = Aspect::STENCIL;
        gpu.transition(barrier);
    };
    let depth = target.loaded();
    let stencil = depth
        .image_layout(Layout::STENCIL_READ_ONLY_OPTIMAL)
        .load_op(vk::AttachmentLoadOp::NONE_KHR)
        .store_op(vk::AttachmentStoreOp::NONE);
    let info = vk::RenderingInfo::default()
        .render_area(scene.area())
        .layer_count(1);
    move_stencil(GENERAL, stencil.image_layout);
    gpu.run(|commands| unsafe {
        gpu.cmd_begin_rendering(
            commands,
            &info.depth_attachment(&depth).stencil_attachment(&stencil),
        );
        scene.bind(gpu, commands);
        gpu.cmd_draw(commands, 3, 1, 0, 0);
        gpu.cmd_end_rendering(commands);
    });
    move_stencil(stencil.image_layout, GENERAL);
    assert_eq!(gpu.pixels::<f32>(&target, Aspect::DEPTH), [0.5; 64]);
    assert_eq!(gpu.pixels::<u8>(&target, Aspect::STENCIL), [77; 64]);
}

pub fn a_draw_samples_its_own_attachment(gpu: &Gpu) {
    let (mut info, layout) = (
        image_info(FLOATS, 8, 8),
        Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT,
    );
    info.usage |= vk::ImageUsageFlags::ATTACHMENT_FEEDBACK_LOOP_EXT;
    let target: Image = gpu.image(info);
    gpu.upload(
        &target,
        &Vec::from_iter((0..64u8).map(|pixel| [f32::from(pixel); 4])),
    );
    let itself = vk::DescriptorImageInfo::default()
        .image_view(target.view)
        .image_layout(layout);
    let scene = Scene {
        fragment: "AT(0) uniform texture2D itself; OUT(0) vec4 color;
            void main() { color = 3 * texelFetch(itself, ivec2(gl_FragCoord), 0); }",
        inputs: [Binding::Images(Kind::SAMPLED_IMAGE, vec![itself])].into(),
        flags: vk::PipelineCreateFlags::COLOR_ATTACHMENT_FEEDBACK_LOOP_EXT,
        ..Scene::default()
    };
    gpu.transition(target.barrier(GENERAL, layout));
    gpu.run(|commands| {
        scene.bind(gpu, commands);
        let info = vk::RenderingInfo::default().render_area(scene.area());
        let draw = || unsafe { gpu.cmd_draw(commands, 3, 1, 0, 0) };
        gpu.rendering(commands, target.loaded().image_layout(layout), info, draw);
    });
    gpu.transition(target.barrier(layout, GENERAL));
    gpu.expect_grey(&target, |x, y| 3 * (y * 8 + x));
}

pub fn a_secondary_buffer_inherits_a_query_and_a_condition(gpu: &Gpu) {
    let (scene, precise) = (Scene::default(), vk::QueryControlFlags::PRECISE);
    let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
        .color_attachment_formats(scene.colors)
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let mut condition = vk::CommandBufferInheritanceConditionalRenderingInfoEXT::default()
        .conditional_rendering_enable(true);
    let inherited = vk::CommandBufferInheritanceInfo::default()
        .occlusion_query_enable(true)
        .query_flags(precise)
        .push_next(&mut rendering)
        .push_next(&mut condition);
    let conditional = ash::ext::conditional_rendering::Device::new(&gpu.instance, gpu)
        .fp()
        .clone();
    for holds in [0, 1] {
        let (pool, target) = (
            gpu.queries(vk::QueryType::OCCLUSION, 1),
            scene.targets(gpu)[0],
        );
        let secondary = gpu.record_secondary(inherited, |commands| {
            scene.bind(gpu, commands);
            unsafe { gpu.cmd_draw(commands, 6, 1, 0, 0) };
        });
        let condition =
            vk::ConditionalRenderingBeginInfoEXT::default().buffer(gpu.buffer(&[holds]).handle);
        let info = vk::RenderingInfo::default()
            .flags(vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS)
            .render_area(scene.area());
        gpu.run(|commands| unsafe {
            gpu.cmd_begin_query(commands, pool, 0, precise);
            (conditional.cmd_begin_conditional_rendering_ext)(commands, &condition);
            gpu.rendering(commands, target.loaded(), info, || {
                gpu.cmd_execute_commands(commands, &[secondary])
            });
            (conditional.cmd_end_conditional_rendering_ext)(commands);
            gpu.cmd_end_query(commands, pool, 0);
        });
        assert_eq!(gpu.query_result::<u32>(pool, 0), 128 * holds);
        gpu.expect_grey(&target, |_, _| holds);
    }
}
