//! Where vertices come from, and where they are captured.

use ash::vk::{self, PrimitiveTopology as Topology, VertexInputRate as Rate};

use crate::harness::{Binding, Gpu, Inputs, Scene, raster};

/// Runs a vertex shader alone, and gives the `count` values that it passed to `note`, sorted.
pub fn noted(
    gpu: &Gpu,
    scene: Scene,
    count: usize,
    draws: impl FnOnce(vk::CommandBuffer),
) -> Vec<[u32; 4]> {
    let notes = gpu.zeroed(16 * (1 + count));
    let scene = Scene {
        vertex: &format!(
            "AT(0) buffer Notes {{ uint count; uvec4 notes[]; }};
            void note(uvec4 value) {{ notes[atomicAdd(count, 1)] = value; gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1; }}
            {}",
            scene.vertex
        ),
        inputs: Inputs::from([Binding::storage(&notes)]),
        topology: Topology::POINT_LIST,
        raster: raster().rasterizer_discard_enable(true),
        ..scene
    };
    scene.draw_with(gpu, draws);
    let mut notes = notes.read::<[u32; 4]>();
    assert_eq!(notes.remove(0)[0] as usize, count);
    notes.sort_unstable();
    notes
}

/// Attribute `i` is a word from binding `i`.
pub fn word_attributes(count: u32, offset: u32) -> Vec<vk::VertexInputAttributeDescription> {
    let word = vk::VertexInputAttributeDescription::default().format(vk::Format::R32_UINT);
    Vec::from_iter((0..count).map(|index| word.location(index).binding(index).offset(offset)))
}

pub fn every_binding_has_the_widest_stride_and_offset(gpu: &Gpu) {
    let limits = &gpu.limits;
    let count = limits.max_vertex_input_attributes;
    assert_eq!(count, limits.max_vertex_input_bindings);
    let (stride, offset) = (
        limits.max_vertex_input_binding_stride,
        limits.max_vertex_input_attribute_offset,
    );
    let binding = vk::VertexInputBindingDescription::default().stride(stride);
    let bindings = Vec::from_iter((0..count).map(|index| binding.binding(index)));
    let mut attributes = word_attributes(count, offset);
    attributes
        .iter_mut()
        .for_each(|it| it.format = vk::Format::R8_UINT);
    let bytes = gpu.zeroed((offset + stride + count) as usize);
    bytes.write((offset + stride) as usize, &Vec::from_iter(1..=count as u8));
    let scene = Scene {
        vertex: &format!(
            "IN(0) uint bytes[{count}]; void main() {{ for (int i = 0; i < {count}; i++) note(uvec4(i + 1, bytes[i], 0, 0)); }}"
        ),
        vertex_input: vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes),
        ..Scene::default()
    };
    let notes = noted(gpu, scene, count as usize, |commands| unsafe {
        let offsets = Vec::from_iter(0..count.into());
        gpu.cmd_bind_vertex_buffers(commands, 0, &vec![bytes.handle; count as usize], &offsets);
        gpu.cmd_draw(commands, 1, 1, 1, 0);
    });
    assert_eq!(
        notes,
        Vec::from_iter((1..=count).map(|byte| [byte, byte, 0, 0]))
    );
}

pub fn divisors_count_from_the_first_instance(gpu: &Gpu) {
    check_divisors(gpu, 0);
    // The validation layer, as of 1.4.309, takes this property for false although it is true.
    assert_eq!(
        gpu.properties.divisors.supports_non_zero_first_instance,
        vk::TRUE
    );
    check_divisors(&Gpu::with_validation(false), 5);
}

fn check_divisors(gpu: &Gpu, first: u32) {
    let largest = gpu.properties.divisors.max_vertex_attrib_divisor;
    assert_eq!(
        largest,
        gpu.properties.older_divisors.max_vertex_attrib_divisor
    );
    let binding = vk::VertexInputBindingDescription::default()
        .stride(4)
        .input_rate(Rate::INSTANCE);
    let (bindings, attributes) = (
        [0, 1, 2].map(|index| binding.binding(index)),
        word_attributes(3, 0),
    );
    let divisors = [(0, 3), (1, 0), (2, largest)]
        .map(|(binding, divisor)| vk::VertexInputBindingDivisorDescriptionKHR { binding, divisor });
    let mut divisors = vk::PipelineVertexInputDivisorStateCreateInfoKHR::default()
        .vertex_binding_divisors(&divisors);
    let scene = Scene {
        vertex: "IN(0) uint words[3]; void main() { note(uvec4(gl_InstanceIndex, words[0], words[1], words[2])); }",
        vertex_input: vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes)
            .push_next(&mut divisors),
        ..Scene::default()
    };
    let words = gpu.buffer(&Vec::from_iter(0..20u32));
    let notes = noted(gpu, scene, 8, |commands| unsafe {
        gpu.cmd_bind_vertex_buffers(commands, 0, &[words.handle; 3], &[0; 3]);
        gpu.cmd_draw(commands, 1, 8, 0, first);
    });
    assert_eq!(
        notes,
        Vec::from_iter((0..8).map(|i| [first + i, first + i / 3, first, first]))
    );
}

const PARAMETERS: &str =
    "void main() { note(uvec4(gl_DrawID, gl_VertexIndex, gl_BaseVertex, gl_BaseInstance)); }";

pub fn indirect_draws_stop_at_their_count(gpu: &Gpu) {
    let most = gpu.limits.max_draw_indirect_count;
    // Most of the draws are empty.
    let draws = gpu.zeroed(16 * most as usize);
    for draw in [0, 2, most - 1] {
        draws.write(16 * draw as usize, &[1, 1, draw + 10, draw + 20]);
    }
    let scene = Scene {
        vertex: PARAMETERS,
        ..Scene::default()
    };
    let notes = noted(gpu, scene, 4, |commands| unsafe {
        gpu.cmd_draw_indirect(commands, draws.handle, 0, most, 16);
        gpu.cmd_draw_indirect_count(
            commands,
            draws.handle,
            0,
            gpu.buffer(&[2u32]).handle,
            0,
            5,
            16,
        );
    });
    assert_eq!(
        notes,
        [0, 0, 2, most - 1].map(|draw| [draw, draw + 10, draw + 10, draw + 20])
    );
}

pub fn indices_of_every_width_reach_their_largest_value(gpu: &Gpu) {
    let maintenance5 = ash::khr::maintenance5::Device::new(&gpu.instance, gpu);
    let largest = gpu.limits.max_draw_indexed_index_value;
    let scene = Scene {
        vertex: PARAMETERS,
        ..Scene::default()
    };
    let indices = gpu.buffer(&[0, largest]).handle;
    let notes = noted(gpu, scene, 3, |commands| unsafe {
        for kind in [
            vk::IndexType::UINT8_KHR,
            vk::IndexType::UINT16,
            vk::IndexType::UINT32,
        ] {
            maintenance5.cmd_bind_index_buffer2(commands, indices, 4, 4, kind);
            gpu.cmd_draw_indexed(commands, 1, 1, 0, 0, 0);
        }
    });
    assert_eq!(notes, [0xff, 0xffff, largest].map(|index| [0, index, 0, 0]));
}

pub fn a_restart_drops_half_a_triangle_from_a_list(gpu: &Gpu) {
    let scene = Scene {
        vertex: "void main() { gl_Position = gl_VertexIndex < 3 ? COVER(0) : vec4(0, 0, 0, 1); }",
        restart: true,
        ..Scene::default()
    };
    let indices = gpu.buffer(&[5, u16::MAX, 0, 1, 2, 7, 7, u16::MAX]).handle;
    let targets = scene.draw_with(gpu, |commands| unsafe {
        gpu.cmd_bind_index_buffer(commands, indices, 0, vk::IndexType::UINT16);
        gpu.cmd_draw_indexed(commands, 8, 1, 0, 0, 0);
    });
    gpu.expect_grey(&targets[0], |_, _| 1);
}

pub fn the_most_views_see_the_highest_instance(gpu: &Gpu) {
    let v11 = &gpu.properties.v11;
    let (views, instance) = (
        v11.max_multiview_view_count,
        v11.max_multiview_instance_index - 1,
    );
    let scene = Scene {
        vertex: "OUT(0) flat uvec2 seen; void main() { gl_Position = COVER(0); seen = uvec2(gl_ViewIndex, gl_InstanceIndex); }",
        fragment: "IN(0) flat uvec2 seen; OUT(0) uvec2 color; void main() { color = seen; }",
        colors: &[vk::Format::R32G32_UINT],
        layers: views,
        view_mask: u32::MAX >> (32 - views),
        ..Scene::default()
    };
    let targets = scene.draw_with(gpu, |commands| unsafe {
        gpu.cmd_draw(commands, 3, 1, 0, instance)
    });
    gpu.expect(&targets[0], |_, _, layer| [layer, instance]);
}

pub fn primitives_are_counted_even_if_discarded(gpu: &Gpu) {
    for discards in [false, true] {
        let pool = gpu.queries(vk::QueryType::PRIMITIVES_GENERATED_EXT, 1);
        let scene = Scene {
            topology: Topology::TRIANGLE_FAN,
            raster: raster().rasterizer_discard_enable(discards),
            ..Scene::default()
        };
        scene.draw_with(gpu, |commands| unsafe {
            gpu.cmd_begin_query(commands, pool, 0, Default::default());
            gpu.cmd_draw(commands, 7, 3, 0, 0);
            gpu.cmd_end_query(commands, pool, 0);
        });
        assert_eq!(gpu.query_result::<u32>(pool, 0), 15);
    }
}

pub fn the_widest_captures_resume_at_the_end_of_the_largest_buffers(gpu: &Gpu) {
    let limits = &gpu.properties.transform_feedback;
    let (buffers, stride) = (
        limits.max_transform_feedback_buffers,
        limits.max_transform_feedback_buffer_data_stride,
    );
    let size = limits.max_transform_feedback_buffer_size as usize & !3;
    let data_bytes = limits.max_transform_feedback_buffer_data_size;
    assert_eq!(limits.max_transform_feedback_streams, 1);
    assert_eq!(
        limits.max_transform_feedback_stream_data_size,
        buffers * data_bytes
    );
    let outputs = String::from_iter((0..buffers).map(|buffer| {
        format!("layout(location = {buffer}, xfb_buffer = {buffer}, xfb_stride = {stride}, xfb_offset = {data_bytes} - 4) out uint word{buffer};")
    }));
    let stores = String::from_iter(
        (0..buffers).map(|buffer| format!("word{buffer} = {buffer} * 10 + gl_VertexIndex;")),
    );
    let scene = Scene {
        vertex: &format!(
            "{outputs} void main() {{ {stores} gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1; }}"
        ),
        topology: Topology::POINT_LIST,
        ..Scene::default()
    };
    // Two of three vertices fit.
    let start = size - 2 * stride as usize;
    let captures = Vec::from_iter((0..buffers).map(|_| gpu.zeroed(size)));
    let counters = Vec::from_iter((0..buffers).map(|_| gpu.buffer(&[start as u32])));
    let feedback = ash::ext::transform_feedback::Device::new(&gpu.instance, gpu)
        .fp()
        .clone();
    scene.draw_with(gpu, |commands| unsafe {
        let [captures, counters] =
            [&captures, &counters].map(|all| Vec::from_iter(all.iter().map(|it| it.handle)));
        let (zeros, none) = (vec![0; captures.len()], std::ptr::null());
        (feedback.cmd_bind_transform_feedback_buffers_ext)(
            commands,
            0,
            buffers,
            captures.as_ptr(),
            zeros.as_ptr(),
            none,
        );
        (feedback.cmd_begin_transform_feedback_ext)(commands, 0, buffers, counters.as_ptr(), none);
        gpu.cmd_draw(commands, 3, 1, 1, 0);
        (feedback.cmd_end_transform_feedback_ext)(commands, 0, buffers, counters.as_ptr(), none);
    });
    for (buffer, (capture, counter)) in (0..).zip(captures.iter().zip(&counters)) {
        let words =
            [0, stride].map(|vertex| capture.word(start + (vertex + data_bytes - 4) as usize));
        assert_eq!(
            (words, counter.word(0)),
            ([buffer * 10 + 1, buffer * 10 + 2], size as u32)
        );
    }

    let scene = Scene {
        vertex: PARAMETERS,
        ..Scene::default()
    };
    let notes = noted(gpu, scene, 2, |commands| unsafe {
        (feedback.cmd_draw_indirect_byte_count_ext)(
            commands,
            1,
            9,
            counters[0].handle,
            0,
            start as u32,
            stride,
        );
    });
    assert_eq!(notes, [[0, 0, 0, 9], [0, 1, 0, 9]]);
}
