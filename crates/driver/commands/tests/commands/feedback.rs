//! Transform feedback, against the primitive order in the Vulkan specification.

use std::sync::Arc;

use ash::vk::{self, PrimitiveTopology as Topology};
use russet_commands::{Draw, GraphicsPipeline, IndexBuffer, Recorder, Rendering};
use russet_ir::{Builtin, Capture, Output, Shader, Stage};
use russet_pipeline::GraphicsState;

use crate::rig::*;

/// Captures each vertex's index plus 1000 times its instance.
fn pipeline(rig: &Rig) -> Arc<GraphicsPipeline> {
    let output = Output::Location(slot(0, 0));
    let mut vertex = shader(Stage::Vertex, |b| {
        b.store_output(
            output,
            b.imad(
                b.builtin(Builtin::InstanceIndex),
                1000,
                b.builtin(Builtin::VertexIndex),
            ),
        );
    });
    vertex.info.captures.push(Capture {
        output,
        buffer: 1,
        offset_bytes: 0,
    });
    vertex.info.capture_strides_bytes[1] = 4;
    rig.graphics(
        vertex,
        Shader::new(Stage::Fragment),
        &GraphicsState::default(),
    )
}

fn capture(rig: &Rig, pipeline: &Arc<GraphicsPipeline>, record: impl FnOnce(&mut Recorder)) {
    let rendering = Rendering {
        area: vk::Extent2D {
            width: 4,
            height: 4,
        }
        .into(),
        ..Default::default()
    };
    rig.render(&rendering, |recorder| {
        recorder.bind_graphics_pipeline(pipeline);
        record(recorder);
    });
}

fn assemble(topology: Topology, provoking_last: bool, run: &[u32]) -> Vec<u32> {
    let windows = |size: usize| run.windows(size).enumerate();
    match (topology, provoking_last) {
        (Topology::POINT_LIST, _) => run.to_vec(),
        (Topology::LINE_LIST, _) => run[..run.len() / 2 * 2].to_vec(),
        (Topology::TRIANGLE_LIST, _) => run[..run.len() / 3 * 3].to_vec(),
        (Topology::LINE_STRIP, _) => windows(2).flat_map(|(_, line)| line).copied().collect(),
        (Topology::TRIANGLE_STRIP, false) => windows(3)
            .flat_map(|(i, v)| [v[0], v[1 + i % 2], v[2 - i % 2]])
            .collect(),
        (Topology::TRIANGLE_STRIP, true) => windows(3)
            .flat_map(|(i, v)| [v[i % 2], v[1 - i % 2], v[2]])
            .collect(),
        (_, false) => windows(3).flat_map(|(_, v)| [v[1], v[2], run[0]]).collect(),
        (_, true) => windows(3).flat_map(|(_, v)| [run[0], v[1], v[2]]).collect(),
    }
}

#[test]
fn every_topology_is_captured_in_order() {
    let rig = Rig::new();
    let pipeline = pipeline(&rig);
    let indices = [
        77u16, 5, 9, 2, 8, 1, !0, 4, !0, !0, 30, 31, 32, 33, 34, 35, 36,
    ];
    let index_memory = rig.memory(&indices);
    for (topology, provoking_last, indexed) in
        (0..24).map(|case| (Topology::from_raw(case / 4), case & 1 != 0, case & 2 != 0))
    {
        let buffer = rig.memory(&[0u32; 200]);
        capture(&rig, &pipeline, |recorder| {
            let raster = recorder.raster_state_mut();
            (
                raster.topology,
                raster.provoking_last,
                raster.primitive_restart,
            ) = (topology, provoking_last, true);
            recorder.bind_index_buffer(IndexBuffer {
                range: index_memory.range(34),
                kind: vk::IndexType::UINT16,
            });
            recorder.bind_feedback_buffer(1, buffer.range(800));
            recorder.begin_feedback([None; 4]);
            recorder.draw(Draw {
                indexed,
                count: 16,
                instances: 2,
                first: 1,
                vertex_offset: 100,
                first_instance: 3,
            });
        });
        let runs: Vec<Vec<u32>> = match indexed {
            true => indices[1..]
                .split(|&index| index == !0)
                .map(|run| run.iter().map(|&index| u32::from(index) + 100).collect())
                .collect(),
            false => vec![(1..17).collect()],
        };
        let once: Vec<u32> = runs
            .iter()
            .flat_map(|run| assemble(topology, provoking_last, run))
            .collect();
        let mut expected: Vec<u32> = [3000, 4000]
            .iter()
            .flat_map(|base| once.iter().map(move |vertex| base + vertex))
            .collect();
        expected.push(0);
        assert_eq!(
            buffer.words(expected.len()),
            expected,
            "{topology:?}, last {provoking_last}, indexed {indexed}"
        );
    }
}

#[test]
fn capture_resumes_stops_at_whole_primitives_and_counts() {
    let rig = Rig::new();
    let pipeline = pipeline(&rig);
    let (buffer, counter, queries) = (
        rig.memory(&[0u32; 16]),
        rig.memory(&4u32),
        rig.memory(&[0u64; 3]),
    );
    let counters = [None, Some(counter.va()), None, None];
    capture(&rig, &pipeline, |recorder| {
        recorder.raster_state_mut().rasterizer_discard = true;
        recorder.bind_feedback_buffer(1, buffer.range(48));
        recorder.set_feedback_query(Some(queries.va()));
        recorder.set_primitives_generated_query(Some(queries.va() + 16));
        recorder.begin_feedback(counters);
        recorder.draw(Draw {
            first: 10,
            ..vertices(4)
        });
        recorder.draw(Draw {
            first: 20,
            ..vertices(9)
        });
        recorder.end_feedback(counters);
        recorder.draw_captured(counter.va(), 4, 4, 2, 0);
    });
    assert_eq!(
        buffer.words(12),
        [0, 10, 11, 12, 20, 21, 22, 23, 24, 25, 0, 0]
    );
    assert_eq!(
        (counter.words(1), queries.words(6)),
        (&[40][..], &[3, 0, 4, 0, 10, 0][..])
    );
}
