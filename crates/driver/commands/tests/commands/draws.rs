//! Vertex fetch, depth, queries, conditions and views.

use ash::vk;
use russet_commands::{
    BindPoint, Condition, Draw, IndirectDraws, Load, OcclusionQuery, Recorder, Rendering,
};
use russet_ir::{Api, Builtin, Interpolation, Output, SamplePoint, Stage};
use russet_pipeline::{GraphicsState, InputRate, Robustness, VertexAttribute};
use zerocopy::IntoBytes;

use crate::rig::*;

const WORDS: vk::Format = vk::Format::R32G32B32A32_UINT;

fn paint(recorder: &mut Recorder, color: u32, depth: f32) {
    recorder.push_constants(
        BindPoint::Graphics,
        0,
        [color, 0, 0, 0, depth.to_bits()].as_bytes(),
    );
    recorder.draw(vertices(3));
}

#[test]
fn attributes_are_fetched_converted_and_bounded() {
    let rig = Rig::new();
    let data = rig.memory(&[0u32, 0, 0xc000_7f80, 0x3c00_01ff]);
    let floats = |values: [f32; 4]| values.map(f32::to_bits);
    for (format, first_instance, expected) in [
        (vk::Format::R32G32_UINT, 1, [0xc000_7f80, 0x3c00_01ff, 0, 1]),
        (vk::Format::R8G8B8_SNORM, 1, floats([-1.0, 1.0, 0.0, 1.0])),
        (
            vk::Format::B8G8R8A8_SSCALED,
            1,
            floats([0.0, 127.0, -128.0, -64.0]),
        ),
        (
            vk::Format::R16G16_SINT,
            1,
            [0x7f80, -0x4000i32 as u32, 0, 1],
        ),
        (
            vk::Format::A2B10G10R10_USCALED_PACK32,
            1,
            floats([896.0, 31.0, 0.0, 3.0]),
        ),
        (vk::Format::R32_SFLOAT, 2, floats([0.0, 0.0, 0.0, 1.0])),
    ] {
        let vertex = shader(Stage::Vertex, |b| {
            cover_viewport(b);
            store_color(
                b,
                &[0, 1, 2, 3]
                    .map(|component| b.api(Api::LoadAttribute(slot(3, component)), &[])[0]),
            );
        });
        let fragment = shader(Stage::Fragment, |b| {
            let flat = |component| Api::LoadVarying {
                slot: slot(0, component),
                interpolation: Interpolation::Flat,
                point: SamplePoint::Center,
            };
            store_color(
                b,
                &[0, 1, 2, 3].map(|component| b.api(flat(component), &[])[0]),
            );
        });
        let attribute = VertexAttribute {
            location: 3,
            binding: 5,
            format,
            offset_bytes: 0,
            rate: InputRate::Instance { divisor: 3 },
        };
        let state = GraphicsState {
            attributes: vec![attribute],
            robustness: Robustness::Checked,
            ..state_for(WORDS)
        };
        let (pipeline, image) = (
            rig.graphics(vertex, fragment, &state),
            rig.image(WORDS, [4, 4, 1], 1),
        );
        rig.render(&image.rendering(Load::DontCare), |recorder| {
            recorder.bind_graphics_pipeline(&pipeline);
            recorder.bind_vertex_buffer(5, data.range(16));
            recorder.set_vertex_stride(5, 8);
            recorder.draw(Draw {
                instances: 3,
                first_instance,
                ..vertices(3)
            });
        });
        assert_eq!(
            image.pixel(1, 1).as_bytes(),
            expected.as_bytes(),
            "{format:?}"
        );
    }
}

#[test]
fn depth_survives_a_split_and_queries_count_visible_samples() {
    let rig = Rig::new();
    let image = rig.image(vk::Format::R32_UINT, [50, 40, 1], 1);
    let depth = rig.image(vk::Format::D16_UNORM, [50, 40, 1], 1);
    let pools = [rig.memory(&[0u64; 4]), rig.memory(&[0u64; 4])];
    let pipeline = rig.graphics(
        shader(Stage::Vertex, cover_viewport),
        constant_color(),
        &state_for(vk::Format::R32_UINT),
    );
    let depth_attachment = Some(depth.attachment(Load::Clear([1f32.to_bits(); 4])));
    rig.render(
        &Rendering {
            depth: depth_attachment,
            ..image.rendering(Load::Clear([0; 4]))
        },
        |recorder| {
            recorder.bind_graphics_pipeline(&pipeline);
            let raster = recorder.raster_state_mut();
            (raster.depth_test, raster.depth_write, raster.depth_compare) =
                (true, true, vk::CompareOp::LESS);
            for (pool, width, color, depth) in [(&pools[0], 10, 1, 0.2), (&pools[1], 50, 2, 0.6)] {
                recorder.viewports_mut().scissors[0].extent.width = width;
                recorder.set_occlusion_query(Some(OcclusionQuery {
                    pool: pool.va(),
                    index: 1,
                    precise: true,
                }));
                paint(recorder, color, depth);
                recorder.write_words(pool.va(), &[1]);
            }
        },
    );
    assert_eq!(
        [
            image.pixel(9, 39),
            image.pixel(10, 39),
            depth.pixel(9, 0),
            depth.pixel(49, 0)
        ],
        [1, 2, 13107, 39321]
    );
    assert_eq!(
        pools.each_ref().map(|pool| pool.words(3)),
        [[1, 0, 400], [1, 0, 1600]]
    );
}

#[test]
fn a_partial_area_keeps_the_rest_and_asks_for_its_clear() {
    let rig = Rig::new();
    let image = rig.image(vk::Format::R8_UINT, [70, 70, 1], 1);
    let pipeline = rig.graphics(
        shader(Stage::Vertex, cover_viewport),
        constant_color(),
        &state_for(vk::Format::R8_UINT),
    );
    rig.render(&image.rendering(Load::Clear([5; 4])), |recorder| {
        let area = vk::Extent2D {
            width: 40,
            height: 33,
        }
        .into();
        assert_eq!(
            recorder
                .begin_rendering(&Rendering {
                    area,
                    ..image.rendering(Load::Clear([6; 4]))
                })
                .colors,
            1
        );
        recorder.bind_graphics_pipeline(&pipeline);
        paint(recorder, 9, 0.0);
    });
    assert_eq!(
        [
            image.pixel(39, 32),
            image.pixel(40, 32),
            image.pixel(39, 33),
            image.pixel(69, 69)
        ],
        [9, 5, 5, 5]
    );
}

#[test]
fn counts_and_conditions_drop_draws() {
    let rig = Rig::new();
    let image = rig.image(vk::Format::R32_UINT, [4, 4, 1], 1);
    let (counter, count) = (rig.memory(&0u64), rig.memory(&2u32));
    let arguments = rig.memory(&[[3u32, 1, 0, 0, 99], [3, 10, 0, 0, 99], [3, 100, 0, 0, 99]]);
    let pipeline = rig.graphics(
        shader(Stage::Vertex, cover_viewport),
        constant_color(),
        &state_for(vk::Format::R32_UINT),
    );
    rig.render(&image.rendering(Load::DontCare), |recorder| {
        recorder.bind_graphics_pipeline(&pipeline);
        recorder.set_occlusion_query(Some(OcclusionQuery {
            pool: counter.va(),
            index: 0,
            precise: true,
        }));
        let draws = IndirectDraws {
            indexed: false,
            arguments: arguments.va(),
            stride_bytes: 20,
            count: 3,
            count_address: Some(count.va()),
        };
        recorder.draw_indirect(draws);
        for (inverted, instances) in [(false, 20), (true, 40)] {
            recorder.set_condition(Some(Condition {
                address: count.va(),
                inverted,
            }));
            recorder.draw(Draw {
                instances,
                ..vertices(3)
            });
        }
    });
    assert_eq!(counter.words(1), [16 * 31]);
}

#[test]
fn a_discarded_draw_does_not_choose_the_query_pool() {
    let rig = Rig::new();
    let image = rig.image(vk::Format::R32_UINT, [4, 4, 1], 1);
    let pools = [rig.memory(&0u64), rig.memory(&0u64)];
    let pipeline = rig.graphics(
        shader(Stage::Vertex, cover_viewport),
        constant_color(),
        &state_for(vk::Format::R32_UINT),
    );
    rig.render(&image.rendering(Load::DontCare), |recorder| {
        recorder.bind_graphics_pipeline(&pipeline);
        for (pool, discard) in pools.iter().zip([true, false]) {
            recorder.raster_state_mut().rasterizer_discard = discard;
            recorder.set_occlusion_query(Some(OcclusionQuery {
                pool: pool.va(),
                index: 0,
                precise: true,
            }));
            recorder.draw(vertices(3));
        }
    });
    assert_eq!(pools.each_ref().map(|pool| pool.words(1)), [[0], [16]]);
}

#[test]
fn each_view_draws_to_its_layer() {
    let rig = Rig::new();
    let image = rig.image(vk::Format::R16_UINT, [8, 8, 3], 1);
    let fragment = shader(Stage::Fragment, |b| {
        store_color(b, &[b.iadd(b.builtin(Builtin::ViewIndex), 10)])
    });
    let state = GraphicsState {
        multiview: true,
        ..state_for(vk::Format::R16_UINT)
    };
    let pipeline = rig.graphics(shader(Stage::Vertex, cover_viewport), fragment, &state);
    rig.render(
        &Rendering {
            view_mask: 0b101,
            ..image.rendering(Load::Load)
        },
        |recorder| {
            recorder.bind_graphics_pipeline(&pipeline);
            recorder.draw(vertices(3));
        },
    );
    assert_eq!(
        [0, 1, 2].map(|layer| image.sample([7, 7, layer], 0)),
        [10, 0, 12]
    );
}

#[test]
fn flat_fans_take_the_provoking_vertex() {
    let rig = Rig::new();
    let vertex = shader(Stage::Vertex, |b| {
        cover_viewport(b);
        b.store_output(
            Output::Location(slot(0, 0)),
            b.builtin(Builtin::VertexIndex),
        );
    });
    let flat = Api::LoadVarying {
        slot: slot(0, 0),
        interpolation: Interpolation::Flat,
        point: SamplePoint::Center,
    };
    let fragment = shader(Stage::Fragment, |b| store_color(b, &b.api(flat, &[])));
    let pipeline = rig.graphics(vertex, fragment, &state_for(vk::Format::R32_UINT));
    for (provoking_last, expected) in [(false, 1), (true, 2)] {
        let image = rig.image(vk::Format::R32_UINT, [4, 4, 1], 1);
        rig.render(&image.rendering(Load::DontCare), |recorder| {
            recorder.bind_graphics_pipeline(&pipeline);
            let raster = recorder.raster_state_mut();
            (raster.topology, raster.provoking_last) =
                (vk::PrimitiveTopology::TRIANGLE_FAN, provoking_last);
            recorder.draw(vertices(3));
        });
        assert_eq!(image.pixel(1, 1), expected);
    }
}

#[test]
fn thousands_of_draws_run_in_order_across_stream_links() {
    let rig = Rig::new();
    let image = rig.image(vk::Format::R32_UINT, [2, 2, 1], 1);
    let state = GraphicsState {
        logic_op: Some(vk::LogicOp::XOR),
        ..state_for(vk::Format::R32_UINT)
    };
    let pipeline = rig.graphics(
        shader(Stage::Vertex, cover_viewport),
        constant_color(),
        &state,
    );
    let colors = (1..2000u32).map(|index| index.wrapping_mul(0x9e37_79b9));
    rig.render(&image.rendering(Load::Clear([0; 4])), |recorder| {
        recorder.bind_graphics_pipeline(&pipeline);
        colors.clone().for_each(|color| paint(recorder, color, 0.0));
    });
    assert_eq!(
        image.pixel(1, 1),
        colors.fold(0, |sum, color| sum ^ color).into()
    );
}

#[test]
fn misuse_is_an_error() {
    let mut recorder = Recorder::new(&Rig::new().heaps);
    recorder.draw(vertices(3));
    assert_eq!(
        recorder.finish().unwrap_err().to_string(),
        "a draw needs a graphics pipeline"
    );
    recorder.reset();
    recorder.push_constants(BindPoint::Compute, 254, &[0; 4]);
    assert_eq!(
        recorder.finish().unwrap_err().to_string(),
        "push constants reach past the limit"
    );
}
