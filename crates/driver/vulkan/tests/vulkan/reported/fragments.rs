//! What fragment shaders read and write, and what becomes of their colours.

use ash::vk::{self, BlendFactor as Factor, DescriptorType as Kind, ImageAspectFlags as Aspect};

use crate::harness::{Binding, FLOATS, GENERAL, Gpu, Scene, always_write, blend, multisample};

pub fn every_attachment_blends_in_its_own_way(gpu: &Gpu) {
    let count = gpu.limits.max_color_attachments;
    assert_eq!(count, gpu.limits.max_fragment_output_attachments);
    let blends = (0..count).map(|target| {
        let kept = if target % 2 == 0 {
            Factor::ZERO
        } else {
            Factor::ONE
        };
        blend(Factor::ONE, kept).color_write_mask(vk::ColorComponentFlags::from_raw(15 - target))
    });
    let scene = Scene {
        fragment: &format!(
            "OUT(0) vec4 colors[{count}]; void main() {{ for (int i = 0; i < {count}; i++) colors[i] = vec4(i + 1); }}"
        ),
        blends: &Vec::from_iter(blends),
        colors: &vec![FLOATS; count as usize],
        ..Scene::default()
    };
    for (target, image) in (0u32..).zip(scene.draw(gpu, 6)) {
        let channel =
            |bit: u32| (((15 - target) >> bit & 1) * (target + 1) * (1 + target % 2)) as f32;
        gpu.expect(&image, |_, _, _| [0, 1, 2, 3].map(channel));
    }
}

pub fn a_second_colour_is_a_blend_factor(gpu: &Gpu) {
    assert_eq!(gpu.limits.max_fragment_dual_src_attachments, 1);
    let scene = Scene {
        fragment: "OUT(0) vec4 color; layout(location = 0, index = 1) out vec4 factor;
            void main() { color = vec4(8); factor = vec4(0.25, 0.5, 1, 0.75); }",
        blends: &[blend(Factor::SRC1_COLOR, Factor::ONE_MINUS_SRC1_ALPHA)],
        ..Scene::default()
    };
    gpu.expect(&scene.draw(gpu, 6)[0], |_, _, _| [2.5f32, 5.0, 10.0, 7.5]);
}

pub fn every_logic_operation_follows_its_truth_table(gpu: &Gpu) {
    // With these operands, an operation's result is its own number.
    for table in 0..16 {
        let scene = Scene {
            fragment: "OUT(0) uint bits; void main() { bits = 0x33; }",
            logic_op: Some(vk::LogicOp::from_raw(table.into())),
            colors: &[vk::Format::R8_UINT],
            ..Scene::default()
        };
        let targets = scene.targets(gpu);
        gpu.upload(&targets[0], &[0x55u8; 64]);
        scene.draw_on(gpu, &targets, |commands| unsafe {
            gpu.cmd_draw(commands, 3, 1, 0, 0)
        });
        gpu.expect(&targets[0], |_, _, _| table * 0x11u8);
    }
}

pub fn alpha_becomes_one(gpu: &Gpu) {
    let scene = Scene {
        fragment: "OUT(0) vec4 color; void main() { color = vec4(0.25); }",
        multisample: multisample(1).alpha_to_one_enable(true),
        ..Scene::default()
    };
    gpu.expect(&scene.draw(gpu, 3)[0], |_, _, _| [0.25f32, 0.25, 0.25, 1.0]);
}

pub fn the_most_components_pass_between_the_stages(gpu: &Gpu) {
    let limits = &gpu.limits;
    // The position takes four of the outputs.
    let (written, read) = (
        limits.max_vertex_output_components / 4 - 1,
        limits.max_fragment_input_components / 4,
    );
    let scene = Scene {
        vertex: &format!(
            "out gl_PerVertex {{ vec4 gl_Position; }}; OUT(0) vec4 values[{written}];
            void main() {{
                gl_Position = COVER(0);
                for (int i = 0; i < {written}; i++) values[i] = vec4(0, 1, 2, 3) + 4 * i;
            }}"
        ),
        fragment: &format!(
            "IN(0) vec4 values[{read}]; OUT(0) vec4 color;
            void main() {{
                color = vec4(0);
                for (int i = 0; i < {read}; i++) color += vec4(equal(round(values[i]), vec4(0, 1, 2, 3) + 4 * i));
            }}"
        ),
        ..Scene::default()
    };
    gpu.expect_grey(&scene.draw(gpu, 3)[0], |_, _| read);
}

pub fn inputs_are_interpolated_at_any_offset(gpu: &Gpu) {
    let limits = &gpu.limits;
    let step = 0.5f32.powi(limits.sub_pixel_interpolation_offset_bits as i32);
    let [least, most] = [
        limits.min_interpolation_offset,
        limits.max_interpolation_offset,
    ];
    let scene = Scene {
        vertex: "OUT(0) vec2 place; void main() { gl_Position = COVER(0); place = gl_Position.xy * 4 + 4; }",
        fragment: &format!(
            "IN(0) vec2 place; OUT(0) vec4 color;
            void main() {{
                color.xy = interpolateAtOffset(place, vec2({least}, {most}));
                color.zw = interpolateAtOffset(place, vec2({step}, -{step}));
                color = round((color - gl_FragCoord.xyxy) * 256) / 256;
            }}"
        ),
        ..Scene::default()
    };
    gpu.expect(&scene.draw(gpu, 3)[0], |_, _, _| [least, most, step, -step]);
}

pub fn demoted_and_terminated_fragments_leave_no_trace(gpu: &Gpu) {
    let counter = gpu.zeroed(4);
    let scene = Scene {
        fragment: "RESULTS(uint) OUT(0) vec4 color;
            void main() {
                if (gl_FragCoord.y > 6) terminateInvocation;
                if (int(gl_FragCoord.x) % 2 == 0) demote;
                color = vec4(dFdxFine(helperInvocationEXT() ? 2.0 : 7.0));
                atomicAdd(results[0], 1);
            }",
        inputs: [Binding::storage(&counter)].into(),
        ..Scene::default()
    };
    gpu.expect_grey(&scene.draw(gpu, 3)[0], |x, y| {
        if x % 2 == 1 && y < 6 { 5 } else { 0 }
    });
    assert_eq!(counter.word(0), 24);
}

/// Vulkan's standard places, in sixteenths of a pixel.
fn sample_places(samples: u32) -> &'static [[u32; 2]] {
    match samples {
        1 => &[[8, 8]],
        2 => &[[12, 12], [4, 4]],
        _ => &[[6, 2], [14, 6], [2, 10], [10, 14]],
    }
}

fn sample_counts(gpu: &Gpu) -> [u32; 3] {
    let limits = &gpu.limits;
    let reported = [
        limits.framebuffer_color_sample_counts,
        limits.framebuffer_depth_sample_counts,
        limits.framebuffer_stencil_sample_counts,
        limits.framebuffer_no_attachments_sample_counts,
        limits.sampled_image_color_sample_counts,
        limits.sampled_image_integer_sample_counts,
        limits.sampled_image_depth_sample_counts,
        limits.sampled_image_stencil_sample_counts,
        gpu.properties.v12.framebuffer_integer_color_sample_counts,
    ];
    assert_eq!(reported.map(vk::SampleCountFlags::as_raw), [1 | 2 | 4; 9]);
    assert_eq!(
        limits.storage_image_sample_counts,
        vk::SampleCountFlags::TYPE_1
    );
    [1, 2, 4]
}

/// Writes each sample's place, and its number plus one, to four kinds of attachment.
fn shaded_samples<'a>(samples: u32) -> Scene<'a> {
    Scene {
        fragment: "OUT(0) vec4 place; OUT(1) int number;
            void main() {
                place = vec4(gl_SamplePosition, fract(gl_FragCoord.xy)) * 16;
                number = gl_FragStencilRefARB = gl_SampleID + 1;
                gl_FragDepth = number / 8.0;
            }",
        multisample: multisample(samples)
            .sample_shading_enable(true)
            .min_sample_shading(1.0),
        tests: always_write(),
        colors: &[FLOATS, vk::Format::R16_SINT],
        depth_stencil: vk::Format::D32_SFLOAT_S8_UINT,
        ..Scene::default()
    }
}

pub fn every_sample_is_shaded_at_its_place_and_read_back(gpu: &Gpu) {
    let source = "RESULTS(float[7]) AT(1) uniform texture2DMS places; AT(2) uniform itexture2DMS numbers;
        AT(3) uniform texture2DMS depths; AT(4) uniform utexture2DMS stencils;
        void main() {
            for (int i = 0; i < textureSamples(places); i++) {
                #define READ(image) texelFetch(image, ivec2(5, 2), i)
                vec4 place = READ(places);
                results[i] = float[](place.x, place.y, place.z, place.w, READ(numbers).x, READ(depths).x * 8, READ(stencils).x);
            }
        }";
    for &samples in &sample_counts(gpu)[1..] {
        let targets = shaded_samples(samples).draw(gpu, 3);
        let views = [
            (0, Aspect::COLOR),
            (1, Aspect::COLOR),
            (2, Aspect::DEPTH),
            (2, Aspect::STENCIL),
        ]
        .map(|(target, aspect)| {
            Binding::image(
                Kind::SAMPLED_IMAGE,
                gpu.aspect_view(&targets[target], aspect),
            )
        });
        let expected = (1..)
            .zip(sample_places(samples))
            .map(|(n, &[x, y])| [x, y, x, y, n, n, n].map(|it| it as f32));
        assert_eq!(
            gpu.evaluate::<[f32; 7]>(source, views, samples as usize),
            Vec::from_iter(expected)
        );
    }
}

pub fn masked_samples_are_covered_with_no_attachment(gpu: &Gpu) {
    assert_eq!(gpu.limits.max_sample_mask_words, 1);
    for samples in sample_counts(gpu) {
        let masks = gpu.zeroed(8);
        let scene = Scene {
            // Column 0 is covered right of its centre.
            vertex: "void main() { gl_Position = COVER(0) + vec4(0.49 / 4, 0, 0, 0); }",
            fragment: "RESULTS(int) void main() { atomicOr(results[min(int(gl_FragCoord.x), 1)], gl_SampleMaskIn[0]); }",
            inputs: [Binding::storage(&masks)].into(),
            multisample: multisample(samples).sample_mask(&[0b0111]),
            colors: &[],
            ..Scene::default()
        };
        scene.draw(gpu, 3);
        let right: u32 = (0..)
            .zip(sample_places(samples))
            .map(|(bit, place)| u32::from(place[0] >= 8) << bit)
            .sum();
        assert_eq!(
            masks.read::<u32>(),
            [right & 0b0111, ((1 << samples) - 1) & 0b0111],
            "{samples} samples"
        );
    }
}

pub fn depth_and_stencil_resolve_apart_to_sample_zero(gpu: &Gpu) {
    let (first, none) = (
        vk::ResolveModeFlags::SAMPLE_ZERO,
        vk::ResolveModeFlags::NONE,
    );
    let v12 = &gpu.properties.v12;
    assert_eq!(
        [
            v12.supported_depth_resolve_modes,
            v12.supported_stencil_resolve_modes
        ],
        [first; 2]
    );
    let samples = shaded_samples(4).draw(gpu, 3)[2];
    for modes in [[first, first], [first, none], [none, first]] {
        let resolved = shaded_samples(1).targets(gpu)[2];
        let resolving = samples
            .loaded()
            .resolve_image_view(resolved.view)
            .resolve_image_layout(GENERAL);
        let [depth, stencil] = modes.map(|mode| resolving.resolve_mode(mode));
        let info = vk::RenderingInfo::default()
            .render_area(Scene::default().area())
            .layer_count(1);
        gpu.run(|commands| unsafe {
            gpu.cmd_begin_rendering(
                commands,
                &info.depth_attachment(&depth).stencil_attachment(&stencil),
            );
            gpu.cmd_end_rendering(commands);
        });
        assert_eq!(
            gpu.pixels::<f32>(&resolved, Aspect::DEPTH),
            [f32::from(modes[0] == first) / 8.0; 64]
        );
        assert_eq!(
            gpu.pixels::<u8>(&resolved, Aspect::STENCIL),
            [u8::from(modes[1] == first); 64]
        );
    }
}
