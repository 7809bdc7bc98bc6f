//! What must not depend on how work is divided, and what is not done at all.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use russet_gpu::{Config, Gpu, Grid, Kernel};
use russet_memory::GpuVa;
use russet_streams::apple9::vdm::Primitive;
use russet_streams::apple9::{USC_BASE, cdm};
use russet_streams::pass::{DepthFormat, ZlsControl};
use russet_streams::ppp::CompareFunction;
use russet_uapi::asahi::CmdCompute;

use crate::rig::{Draw, EVERYWHERE, Heaps, Scene, Vertex, at, m4, rectangle};
use crate::shaders::{BLEND, DOUBLE, FLAT, PUNCH_THROUGH, SMOOTH};

/// Mostly small primitives, some of which cross the near plane, in more than one chunk.
fn any_draw() -> impl Strategy<Value = Draw> {
    let step = (
        -9f32..9.0,
        -9f32..9.0,
        -0.1f32..1.0,
        0.5f32..2.0,
        any::<u32>(),
    );
    let primitive = prop::sample::select(&[
        Primitive::TriangleStrip,
        Primitive::Triangles,
        Primitive::LineStrip,
        Primitive::Points,
    ]);
    let fragment = prop::sample::select(&[FLAT, SMOOTH, BLEND, PUNCH_THROUGH]);
    (prop::collection::vec(step, 3..1200), primitive, fragment).prop_map(
        |(steps, primitive, fragment)| {
            let (mut x, mut y) = (50f32, 36f32);
            let vertices = steps.into_iter().map(|(right, down, z, w, colour)| {
                (x, y) = (
                    (x + right).clamp(-10.0, 110.0),
                    (y + down).clamp(-10.0, 80.0),
                );
                Vertex {
                    position: [x * w, y * w, z * w, w],
                    value: z,
                    colour,
                    point_size: 3.0,
                    ..at(x, y)
                }
            });
            Draw::new(primitive, vertices.collect::<Vec<_>>(), fragment)
                .with_depth_test(CompareFunction::LessOrEqual)
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 6, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn threads_and_partial_renders_change_no_pixel(draws in prop::collection::vec(any_draw(), 4..7), unorm_depth: bool) {
        let mut scene = Scene::new(&draws, 1);
        if unorm_depth {
            scene.command.zls_ctrl = ZlsControl::new().with_depth_format(DepthFormat::Unorm16).into_bits();
            scene.command.isp_bgobjdepth = u16::MAX.into();
        }
        let (expected, statistics) = scene.render(Config { threads: 1, ..m4() }).unwrap();
        prop_assert!(statistics.partial_renders == 0 && expected.visible_samples > 0);
        let threaded = scene.render(Config { threads: 7, ..m4() }).unwrap();
        prop_assert!(threaded.0 == expected && threaded.1 == statistics);
        let (picture, statistics) = scene.render(Config { threads: 2, vertex_buffer_bytes: Some(8192), ..m4() }).unwrap();
        prop_assert!(statistics.partial_renders > 5 && picture == expected);
    }
}

#[test]
fn hidden_opaque_surfaces_are_not_shaded() {
    let instructions = |layers: u32, fragment| {
        let draws: Vec<_> = (0..layers)
            .map(|layer| rectangle(EVERYWHERE, 0.5, layer, fragment))
            .collect();
        Scene::new(&draws, 1).render(m4()).unwrap().1.instructions
    };
    assert!(instructions(8, SMOOTH) < instructions(1, SMOOTH) * 3 / 2);
    assert!(instructions(8, BLEND) > instructions(1, BLEND) * 6);
}

#[test]
fn hidden_punch_through_surfaces_are_not_shaded() {
    let instructions = |z| {
        let layer = |z, fragment| {
            rectangle(EVERYWHERE, z, 1, fragment).with_depth_test(CompareFunction::Less)
        };
        Scene::new(&[layer(0.5, FLAT), layer(z, PUNCH_THROUGH)], 1)
            .render(m4())
            .unwrap()
            .1
            .instructions
    };
    assert!(instructions(0.7) * 2 < instructions(0.3));
}

#[test]
fn dispatches_run_each_thread_once_and_in_order() {
    let mut heaps = Heaps::new();
    let data = heaps.usc(&[1u32; 5000]).address();
    let entry = heaps.code(DOUBLE);
    let program = heaps.launch(entry, data, 0).address();
    let groups = heaps.usc(&[10u32, 1, 1]).address();
    let blocks = [
        cdm::Block::Launch {
            program,
            grid: cdm::Grid::Direct {
                threads: [4321, 1, 1],
                group: [96, 1, 1],
            },
        },
        cdm::Block::Launch {
            program,
            grid: cdm::Grid::IndirectGroups {
                address: groups,
                group: [7, 1, 1],
            },
        },
        cdm::Block::Terminate,
    ];
    let stream = heaps.context(
        &blocks
            .iter()
            .flat_map(|block| block.encode().to_vec())
            .collect::<Vec<_>>(),
    );
    let gpu = Gpu::new(Config { threads: 3, ..m4() });
    gpu.compute(
        &heaps.memory,
        GpuVa(USC_BASE),
        &CmdCompute {
            cdm_ctrl_stream_base: stream.address(),
            ..CmdCompute::default()
        },
    )
    .unwrap();
    let expected = [vec![4; 70], vec![2; 4321 - 70], vec![1; 5000 - 4321]].concat();
    assert_eq!(
        heaps.memory.read::<[u32; 5000]>(GpuVa(data)).unwrap()[..],
        expected
    );
    assert_eq!(gpu.take_statistics().dispatches, 2);
}

#[test]
fn rewritten_code_is_compiled_again() {
    let mut heaps = Heaps::new();
    let data = heaps.usc(&5u32).address();
    let (code, other) = (
        heaps.code(DOUBLE),
        heaps.code(&DOUBLE.replace("r1, r1, r1", "r1, r1, 1")),
    );
    let uniforms = [0, 0, 0, 0, data as u32, (data >> 32) as u32];
    let grid = Grid {
        threads: [1; 3],
        group: [1; 3],
    };
    let kernel = Kernel {
        code: GpuVa(code.address()),
        uniforms: &uniforms,
        grid,
        threadgroup_bytes: 0,
        private_bytes: 0,
    };
    let gpu = Gpu::new(m4());
    gpu.execute(&heaps.memory, &kernel).unwrap();
    heaps
        .memory
        .write(
            kernel.code,
            &heaps
                .memory
                .read::<[u8; 128]>(GpuVa(other.address()))
                .unwrap(),
        )
        .unwrap();
    gpu.execute(&heaps.memory, &kernel).unwrap();
    assert_eq!(heaps.memory.read(GpuVa(data)), Ok(5u32 * 2 + 1));
}
