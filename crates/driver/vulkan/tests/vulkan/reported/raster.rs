//! Points, lines, clipping, viewports and depth.

use ash::vk::{self, DynamicState as Dynamic, PrimitiveTopology as Topology};

use crate::harness::{Binding, Gpu, Inputs, Scene, always_write, multisample, raster};

const DEPTH: vk::Format = vk::Format::D32_SFLOAT;

/// Gives the shader `numbers` as the push constants of that name.
fn pushed(numbers: [f32; 4]) -> Inputs {
    Inputs {
        push_constants: numbers.map(f32::to_le_bytes).concat(),
        ..Inputs::default()
    }
}

pub fn points_have_every_size_and_outlive_their_centres(gpu: &Gpu) {
    let ([least, most], step) = (
        gpu.limits.point_size_range,
        gpu.limits.point_size_granularity,
    );
    let clipping = gpu.properties.v11.point_clipping_behavior;
    assert_eq!(clipping, vk::PointClippingBehavior::USER_CLIP_PLANES_ONLY);
    // Each point's right edge lies a quarter of a step from the centres of column 4.
    for (size, beyond) in [
        (least, 1),
        (3.0 + step, 1),
        (3.0 + step, -1),
        (most, 1),
        (most, -1),
    ] {
        let x = 4.5 + beyond as f32 * step / 4.0 - size / 2.0;
        let scene = Scene {
            vertex: "layout(push_constant) uniform Pushed { vec4 numbers; };
                void main() { gl_Position = PLACE(numbers.x, 3.5); gl_PointSize = numbers.y; }",
            inputs: pushed([x, size, 0.0, 0.0]),
            topology: Topology::POINT_LIST,
            ..Scene::default()
        };
        let is_near = |pixel: u32, centre: f32| (pixel as f32 + 0.5 - centre).abs() < size / 2.0;
        gpu.expect_grey(&scene.draw(gpu, 1)[0], |px, py| {
            (is_near(px, x) && is_near(py, 3.5)).into()
        });
    }
}

pub fn lines_have_every_width(gpu: &Gpu) {
    type Mode = vk::LineRasterizationModeKHR;
    let ([least, most], step) = (
        gpu.limits.line_width_range,
        gpu.limits.line_width_granularity,
    );
    let nudge = 0.5f32.powi(gpu.properties.lines.line_sub_pixel_precision_bits as i32);
    // The heights at which four samples are tested. Bresenham's lines use the centre for all.
    let (standard, centre) = ([0.125, 0.375, 0.625, 0.875], [0.5; 4]);
    for (mode, heights, width) in [
        (Mode::DEFAULT, standard, least),
        (Mode::DEFAULT, standard, 3.0 + step),
        (Mode::DEFAULT, standard, most),
        (Mode::BRESENHAM, centre, 1.0),
        (Mode::BRESENHAM, centre, 3.0),
    ] {
        // The lower edge lies just above the first sample of row 20, and then just below.
        for y in [-nudge, nudge].map(|nudge| 20.0 + heights[0] + nudge - width / 2.0) {
            let mut lines = vk::PipelineRasterizationLineStateCreateInfoKHR::default()
                .line_rasterization_mode(mode);
            let masks = gpu.zeroed(4 * 32);
            let scene = Scene {
                vertex: "layout(push_constant) uniform Pushed { vec4 numbers; };
                    void main() { gl_Position = PLACE(gl_VertexIndex * 10 - 1, numbers.x / 4); }",
                fragment: "RESULTS(int) void main() { atomicOr(results[int(gl_FragCoord.y)], gl_SampleMaskIn[0]); }",
                inputs: Inputs {
                    sets: vec![vec![Binding::storage(&masks)]],
                    ..pushed([y, 0.0, 0.0, 0.0])
                },
                topology: Topology::LINE_LIST,
                raster: raster().line_width(width).push_next(&mut lines),
                multisample: multisample(4),
                colors: &[],
                size_px: [8, 32],
                ..Scene::default()
            };
            scene.draw(gpu, 2);
            let is_covered =
                |row: u8, sample: usize| (f32::from(row) + heights[sample] - y).abs() < width / 2.0;
            let expected = (0..32).map(|row| {
                (0..4)
                    .map(|sample| u32::from(is_covered(row, sample)) << sample)
                    .sum()
            });
            assert_eq!(
                masks.read::<u32>(),
                Vec::<u32>::from_iter(expected),
                "{mode:?}, {width} wide, at {y}"
            );
        }
    }
}

pub fn polygons_become_lines_and_points(gpu: &Gpu) {
    let draw = |mode| {
        let scene = Scene {
            vertex: "void main() {
                gl_Position = PLACE(1.5 + 5 * (gl_VertexIndex & 1), 1.5 + 5 * (gl_VertexIndex / 2));
                gl_PointSize = 1;
            }",
            raster: raster().polygon_mode(mode),
            ..Scene::default()
        };
        scene.draw(gpu, 3)[0]
    };
    let is_corner = |x, y| matches!((x, y), (1, 1) | (6, 1) | (1, 6));
    gpu.expect_grey(&draw(vk::PolygonMode::POINT), |x, y| is_corner(x, y).into());
    let outline = gpu.pixels::<[f32; 4]>(&draw(vk::PolygonMode::LINE), vk::ImageAspectFlags::COLOR);
    for (x, y) in (0..64)
        .map(|pixel| (pixel % 8, pixel / 8))
        .filter(|&(x, y)| !is_corner(x, y))
    {
        let is_edge = x.min(y) == 1 && x + y <= 7 || x.min(y) > 1 && x + y == 7;
        assert_eq!(
            outline[(y * 8 + x) as usize][0],
            f32::from(is_edge),
            "at {x}, {y}"
        );
    }
}

pub fn every_distance_clips_or_culls(gpu: &Gpu) {
    let limits = &gpu.limits;
    let count = limits.max_combined_clip_and_cull_distances;
    assert_eq!(
        [limits.max_clip_distances, limits.max_cull_distances],
        [count; 2]
    );
    // Instance `i` covers row `i`. Its distance `i` is negative left of `cut`.
    for (name, cut) in [("Clip", 3), ("Cull", 3), ("Cull", 99)] {
        let scene = Scene {
            vertex: &format!(
                "out float gl_{name}Distance[{count}];
                void main() {{
                    float x = gl_VertexIndex % 2 * 8;
                    gl_Position = PLACE(x, gl_InstanceIndex + gl_VertexIndex / 2);
                    for (int i = 0; i < {count}; i++) gl_{name}Distance[i] = i == gl_InstanceIndex ? x - {cut} : 1;
                }}"
            ),
            topology: Topology::TRIANGLE_STRIP,
            ..Scene::default()
        };
        let targets = scene.draw_with(gpu, |commands| unsafe {
            gpu.cmd_draw(commands, 4, count, 0, 0)
        });
        gpu.expect_grey(&targets[0], |x, y| {
            (y < count && (x >= cut || name == "Cull" && cut < 8)).into()
        });
    }
}

pub fn a_vertex_picks_any_viewport(gpu: &Gpu) {
    let count = gpu.limits.max_viewports;
    let column = |index: u32| {
        vk::Viewport::default()
            .x(index as f32)
            .width(1.0)
            .height(count as f32)
    };
    let scissor = |index| {
        vk::Extent2D {
            width: count,
            height: index + 1,
        }
        .into()
    };
    let scene = Scene {
        vertex: "void main() { gl_Position = COVER(0); gl_ViewportIndex = gl_VertexIndex / 3; }",
        fragment: "OUT(0) vec4 color; void main() { color = vec4(gl_ViewportIndex + 1); }",
        viewports: &Vec::from_iter((0..count).map(column)),
        scissors: &Vec::from_iter((0..count).map(scissor)),
        size_px: [count; 2],
        ..Scene::default()
    };
    gpu.expect_grey(&scene.draw(gpu, 3 * count)[0], |x, y| {
        if y <= x { x + 1 } else { 0 }
    });
}

pub fn the_largest_framebuffers_are_drawn_to_their_ends(gpu: &Gpu) {
    let limits = &gpu.limits;
    let (width, height) = (limits.max_framebuffer_width, limits.max_framebuffer_height);
    assert_eq!(limits.max_viewport_dimensions, [width, height]);
    for (size_px, layers) in [
        ([width, 2], 1),
        ([2, height], 1),
        ([2, 2], limits.max_framebuffer_layers),
    ] {
        let scene = Scene {
            vertex: "OUT(0) flat int layer; void main() { gl_Position = COVER(0); gl_Layer = layer = gl_VertexIndex / 3; }",
            fragment: "IN(0) flat int layer; OUT(0) uint place;
                void main() { place = uint(gl_FragCoord.x + gl_FragCoord.y) + layer; }",
            colors: &[vk::Format::R16_UINT],
            size_px,
            layers,
            ..Scene::default()
        };
        gpu.expect(&scene.draw(gpu, 3 * layers)[0], |x, y, layer| {
            (x + y + 1 + layer) as u16
        });
    }
}

pub fn viewports_and_vertices_lie_on_a_fine_grid_of_wide_reach(gpu: &Gpu) {
    let limits = &gpu.limits;
    let step = |bits| 0.5f32.powi(bits as i32);
    let (coarse, fine) = (
        step(limits.viewport_sub_pixel_bits),
        step(limits.sub_pixel_precision_bits),
    );
    let ([lowest, highest], widest) = (
        limits.viewport_bounds_range,
        limits.max_viewport_dimensions[0] as f32,
    );
    // The viewport's left and width, the triangle's left within it, and the first column drawn.
    for (x, width, left, first) in [
        (2.5 - coarse, 8.0, 0.0, 2),
        (2.5 + coarse, 8.0, 0.0, 3),
        (0.0, 8.0, 2.5 - fine, 2),
        (0.0, 8.0, 2.5 + fine, 3),
        (8.0 - widest, widest, 0.0, 0),
        (lowest, widest, 0.0, 8),
        (highest - widest, widest, 0.0, 8),
    ] {
        let scene = Scene {
            vertex: "layout(push_constant) uniform Pushed { vec4 numbers; };
                void main() { gl_Position = COVER(0) + numbers; }",
            inputs: pushed([left / 4.0, 0.0, 0.0, 0.0]),
            viewports: &[vk::Viewport::default().x(x).width(width).height(8.0)],
            ..Scene::default()
        };
        println!("from {x}, {width} wide, moved by {left}");
        gpu.expect_grey(&scene.draw(gpu, 3)[0], |x, _| (x >= first).into());
    }
}

pub fn depth_is_clipped_or_clamped_in_either_range(gpu: &Gpu) {
    for (clips, clamps, negative_depth) in [
        (true, false, false),
        (true, true, true),
        (false, true, false),
        (false, true, true),
    ] {
        let mut clip = vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default()
            .depth_clip_enable(clips);
        let scene = Scene {
            vertex: "void main() { gl_Position = COVER(0); gl_Position.z = 2 * gl_Position.x; }",
            viewports: &[vk::Viewport::default()
                .width(8.0)
                .height(8.0)
                .min_depth(0.25)
                .max_depth(0.75)],
            negative_depth,
            raster: raster().depth_clamp_enable(clamps).push_next(&mut clip),
            tests: always_write(),
            depth_stencil: DEPTH,
            ..Scene::default()
        };
        let depths = gpu.pixels::<f32>(&scene.draw(gpu, 3)[1], vk::ImageAspectFlags::DEPTH);
        for (pixel, depth) in depths.into_iter().enumerate() {
            let z = (pixel % 8) as f32 / 2.0 - 1.75;
            let z = if negative_depth { (z + 1.0) / 2.0 } else { z };
            let is_drawn = !clips || (0.0..=1.0).contains(&z);
            let expected = f32::from(is_drawn) * (0.25 + z.clamp(0.0, 1.0) / 2.0);
            assert!(
                (depth - expected).abs() < 1e-4,
                "{depth} at {pixel}: {clips}, {clamps}, {negative_depth}"
            );
        }
    }
}

pub fn depth_bias_is_clamped(gpu: &Gpu) {
    // The depth rises by 1/16 a pixel.
    for (slope, clamp, bias) in [
        (2.0, 0.0, 0.125),
        (2.0, 0.03125, 0.03125),
        (-2.0, -0.0625, -0.0625),
    ] {
        let scene = Scene {
            vertex: "void main() { gl_Position = COVER(0); gl_Position.z = 0.5 + gl_Position.x / 4; }",
            raster: raster()
                .depth_bias_enable(true)
                .depth_bias_slope_factor(slope)
                .depth_bias_clamp(clamp),
            tests: always_write(),
            depth_stencil: DEPTH,
            ..Scene::default()
        };
        let depth = gpu.pixels::<f32>(&scene.draw(gpu, 3)[1], vk::ImageAspectFlags::DEPTH)[0];
        assert!(
            (depth - (0.28125 + bias)).abs() < 1e-4,
            "{depth} for a bias of {bias}"
        );
    }
}

pub fn pipelines_of_one_rendering_differ_in_their_provoking_vertex(gpu: &Gpu) {
    type Mode = vk::ProvokingVertexModeEXT;
    let targets = Scene::default().draw_with(gpu, |commands| {
        for (mode, width) in [(Mode::FIRST_VERTEX, 8), (Mode::LAST_VERTEX, 4)] {
            let mut provoking =
                vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default().provoking_vertex_mode(mode);
            let scene = Scene {
                vertex: "OUT(0) flat int number; void main() { gl_Position = COVER(0); number = gl_VertexIndex + 1; }",
                fragment: "IN(0) flat int number; OUT(0) vec4 color; void main() { color = vec4(number); }",
                raster: raster().push_next(&mut provoking),
                scissors: &[vk::Extent2D { width, height: 8 }.into()],
                ..Scene::default()
            };
            scene.bind(gpu, commands);
            unsafe { gpu.cmd_draw(commands, 3, 1, 0, 0) };
        }
    });
    gpu.expect_grey(&targets[0], |x, _| if x < 4 { 3 } else { 1 });
}

pub fn dynamic_state_changes_between_draws(gpu: &Gpu) {
    let scene = Scene {
        vertex: "void main() { gl_Position = PLACE(gl_VertexIndex % 2 * 8, gl_InstanceIndex + gl_VertexIndex / 2); }",
        dynamic: &[
            Dynamic::VIEWPORT_WITH_COUNT,
            Dynamic::SCISSOR_WITH_COUNT,
            Dynamic::PRIMITIVE_TOPOLOGY,
            Dynamic::CULL_MODE,
            Dynamic::FRONT_FACE,
            Dynamic::RASTERIZER_DISCARD_ENABLE,
            Dynamic::DEPTH_TEST_ENABLE,
            Dynamic::STENCIL_TEST_ENABLE,
        ],
        depth_stencil: vk::Format::D16_UNORM_S8_UINT,
        ..Scene::default()
    };
    let targets = scene.draw_with(gpu, |commands| unsafe {
        gpu.cmd_set_viewport_with_count(
            commands,
            &[vk::Viewport::default().width(6.0).height(8.0)],
        );
        gpu.cmd_set_scissor_with_count(commands, &[scene.area()]);
        gpu.cmd_set_primitive_topology(commands, Topology::TRIANGLE_STRIP);
        gpu.cmd_set_cull_mode(commands, vk::CullModeFlags::BACK);
        // Each row but the first and the last has one reason to stay empty. Both tests never pass.
        for row in 0..6 {
            gpu.cmd_set_front_face(commands, vk::FrontFace::from_raw((row != 1).into()));
            gpu.cmd_set_rasterizer_discard_enable(commands, row == 2);
            gpu.cmd_set_depth_test_enable(commands, row == 3);
            gpu.cmd_set_stencil_test_enable(commands, row == 4);
            gpu.cmd_draw(commands, 4, 1, 0, row);
        }
    });
    gpu.expect_grey(&targets[0], |x, y| (x < 6 && matches!(y, 0 | 5)).into());
}
