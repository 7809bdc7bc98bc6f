//! Bad input ends in a report.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use russet_gpu::{Config, Fault, Unit};
use russet_lanes::{Cause, Stage};
use russet_memory::GpuVa;
use russet_streams::apple9::vdm::{Block, Primitive};
use russet_streams::apple9::{CONTEXT_BASE, ContextOffset};
use zerocopy::IntoBytes;

use crate::rig::{Draw, EVERYWHERE, Scene, Vertex, at, m4, rectangle};
use crate::shaders::{BLEND, ENDLESS, FLAT, RELOAD, SMOOTH};

fn impatient() -> Config {
    Config {
        time_limit: Duration::from_millis(300),
        ..m4()
    }
}

fn fault(scene: &Scene, config: Config) -> Fault {
    scene.render(config).unwrap_err()
}

#[test]
fn a_looping_stream_is_named() {
    let scene = Scene::new(&[], 1);
    let start = scene.command.vdm_ctrl_stream_base;
    let link = Block::Link {
        target: ContextOffset((start - CONTEXT_BASE) as u32),
    };
    scene
        .heaps
        .memory
        .write(GpuVa(start), &link.encode()[..])
        .unwrap();
    let fault = fault(&scene, m4());
    assert_eq!(
        (fault.unit(), fault.at()),
        (Unit::VertexStream, GpuVa(start))
    );
    assert!(fault.to_string().contains("loops"), "{fault}");
}

#[test]
fn endless_shaders_and_draws_stop() {
    let stopped = fault(
        &Scene::new(&[rectangle(EVERYWHERE, 0.5, 1, ENDLESS)], 1),
        Config {
            time_limit: Duration::from_secs(2),
            ..m4()
        },
    );
    assert_eq!(
        (stopped.unit(), stopped.cause()),
        (Unit::Shader(Stage::Fragment), &Cause::Endless)
    );
    let countless = Draw {
        instances: u32::MAX,
        ..rectangle(EVERYWHERE, 0.5, 1, BLEND)
    };
    assert!(
        fault(&Scene::new(&[countless], 1), impatient())
            .to_string()
            .contains("still running")
    );
}

#[test]
fn a_bad_address_names_its_instruction() {
    let after_unused = |unused| {
        let draws = [
            rectangle([0.0; 4], 0.5, 1, unused),
            rectangle([0.0, 0.0, 1.0, 1.0], 0.5, 1, RELOAD),
        ];
        fault(&Scene::new(&draws, 1), m4())
    };
    let fault = after_unused(FLAT);
    // Here the program was compiled from another copy of the code.
    assert_eq!(after_unused(RELOAD), fault);
    assert!(
        fault.instruction().unwrap().starts_with("device_load"),
        "{fault}"
    );
    assert!(
        fault.to_string().starts_with("fragment shader")
            && fault.to_string().contains("reads unmapped address"),
        "{fault}"
    );
}

#[test]
fn streams_stay_within_their_window() {
    let mut scene = Scene::new(&[], 1);
    scene.command.vdm_ctrl_stream_base = scene.heaps.usc(&Block::Terminate.encode()[..]).address();
    assert!(
        fault(&scene, m4())
            .to_string()
            .contains("outside the render context")
    );
}

fn any_float() -> impl Strategy<Value = f32> {
    prop_oneof![
        -2f32..2.0,
        -200f32..200.0,
        any::<u32>().prop_map(f32::from_bits),
        prop::sample::select(&[0.0, f32::NAN, f32::INFINITY, f32::MAX, f32::MIN])
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, ..ProptestConfig::default() })]

    #[test]
    fn any_vertices_render(words in prop::collection::vec(prop::array::uniform6(any_float()), 30), kind in 0..3usize, multisampled: bool) {
        let vertex = |[x, y, z, w, point_size, clip_distance]: [f32; 6]| Vertex { position: [x, y, z, w], point_size, clip_distance, ..at(x, y) };
        let primitive = [Primitive::Points, Primitive::LineLoop, Primitive::TriangleStrip][kind];
        let mut draw = Draw::new(primitive, words.into_iter().map(vertex).collect::<Vec<_>>(), SMOOTH);
        draw.state.cull.set_depth_clip(multisampled);
        let scene = Scene::new(&[draw], if multisampled { 4 } else { 1 });
        prop_assert_eq!(scene.render(m4()).err(), None);
    }

    #[test]
    fn damaged_commands_and_state_end(command_flips in prop::collection::vec(0..240 * 8usize, 0..3), state_flips in prop::collection::vec((0..0xc00u64, 0..32u32), 0..100)) {
        let mut scene = Scene::new(&[rectangle(EVERYWHERE, 0.5, 1, FLAT)], 1);
        command_flips.into_iter().for_each(|bit| scene.command.as_mut_bytes()[bit / 8] ^= 1 << (bit % 8));
        for (word, bit) in state_flips {
            let at = GpuVa(CONTEXT_BASE + 0x1000 + word * 4);
            scene.heaps.memory.write(at, &(scene.heaps.memory.read::<u32>(at).unwrap() ^ 1 << bit)).unwrap();
        }
        let gpu = russet_gpu::Gpu::new(impatient());
        let failed = gpu.render(&scene.heaps.memory, GpuVa(russet_streams::apple9::USC_BASE), &scene.command).is_err();
        prop_assert_eq!(gpu.take_statistics().faults, u64::from(failed));
    }
}
