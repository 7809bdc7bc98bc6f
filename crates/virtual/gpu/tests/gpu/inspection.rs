//! What an inspector is told, against scenes whose every figure can be worked out by hand.

use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use russet_gpu::Config;
use russet_gpu::inspect::{BlockKind, Inspection, Inspector, Place, Profile, Work};
use russet_memory::{AddressSpace, GpuVa};
use russet_streams::apple9::{CONTEXT_BASE, USC_BASE};
use russet_streams::ppp::{CompareFunction, PassType};

use crate::rig::{Draw, EVERYWHERE, HEIGHT, Scene, WIDTH, m4, rectangle};
use crate::shaders::{FLAT, RELOAD};

#[derive(Default)]
struct Keeper(Mutex<Option<Inspection>>);

impl Inspector for Keeper {
    fn inspected(&self, inspection: Inspection, _: &AddressSpace) {
        *self.0.lock().unwrap() = Some(inspection);
    }

    fn pixel(&self) -> Option<[u32; 2]> {
        Some([41, 13])
    }
}

/// Checks too that inspecting changes neither the picture, the statistics nor the fault.
fn inspect(scene: &Scene, config: Config) -> Inspection {
    let keeper = Arc::new(Keeper::default());
    let plain = scene.render(config.clone());
    let inspected = scene.render(Config {
        inspector: Some(keeper.clone()),
        ..config
    });
    assert_eq!(inspected, plain);
    let inspection = keeper.0.lock().unwrap().take().unwrap();
    if let Ok((_, statistics)) = plain {
        let works = draws(&inspection).into_iter().chain([&inspection.pass]);
        let instructions: u64 = works.map(|work| work.profile.instructions).sum();
        assert_eq!(instructions, statistics.instructions);
        assert_eq!(inspection.partial_renders, statistics.partial_renders);
    }
    inspection
}

fn draws(inspection: &Inspection) -> Vec<&Work> {
    let blocks = inspection.blocks.iter();
    blocks.filter_map(|block| block.work.as_deref()).collect()
}

/// At the followed pixel, the first is hidden by the second, the third fails, and the last is absent.
fn layers() -> Vec<Draw> {
    [
        (EVERYWHERE, 0.75, 0xff00_0001),
        ([40.0, 10.0, 60.0, 20.0], 0.25, 0xff00_0200),
        ([30.0, 10.0, 50.0, 20.0], 0.5, 0xff03_0000),
        ([0.0, 0.0, 4.0, 4.0], 0.5, 4),
    ]
    .map(|(area, z, colour)| {
        rectangle(area, z, colour, FLAT).with_depth_test(CompareFunction::Less)
    })
    .into()
}

#[test]
fn each_draw_is_counted() {
    let inspection = inspect(&Scene::new(&layers(), 1), m4());
    let counts = |work: &&Work| {
        let Profile {
            fragments,
            overdrawn_fragments,
            shaded_fragments,
            ..
        } = work.profile;
        [fragments, overdrawn_fragments, shaded_fragments]
    };
    let (all, draws) = ((WIDTH * HEIGHT) as u64, draws(&inspection));
    assert_eq!(
        draws.iter().map(counts).collect::<Vec<_>>(),
        [
            [all, 0, all - 316],
            [200, 200, 200],
            [200, 200, 100],
            [16, 16, 16]
        ]
    );
    let profile = draws[0].profile;
    assert_eq!((profile.vertices, profile.stored_primitives), (4, 2));
    assert!(profile.vertex_buffer_bytes > draws[3].profile.vertex_buffer_bytes);
    assert_eq!(draws[0].summary, "4 vertices as TriangleStrip");
}

#[test]
fn blocks_tile_the_stream() {
    let blocks = inspect(&Scene::new(&layers(), 1), m4()).blocks;
    for [block, next] in blocks.array_windows() {
        assert_eq!(block.at + block.size_bytes, next.at);
    }
    assert_eq!(blocks.last().unwrap().kind, BlockKind::End);
}

#[test]
fn a_pixel_is_followed_into_the_registers_of_its_shader() {
    for (samples, vertex_buffer_bytes) in [(1, None), (4, None), (1, Some(200))] {
        let config = Config {
            vertex_buffer_bytes,
            ..m4()
        };
        let inspection = inspect(&Scene::new(&layers()[..3], samples), config);
        let draws = draws(&inspection);
        let all = (1 << samples) - 1;
        let touches = draws.iter().flat_map(|work| &work.touches);
        assert!(
            touches
                .map(|touch| (touch.depth, touch.covered_samples, touch.passed_samples))
                .eq([(0.75, all, all), (0.25, all, all), (0.5, all, 0)])
        );
        // A partial render shades what a later draw would have hidden.
        let first_runs = usize::from(vertex_buffer_bytes.is_some());
        assert!(
            draws
                .iter()
                .map(|work| work.traces.len())
                .eq([first_runs, 1, 0])
        );
        let trace = &draws[1].traces[0];
        let text = |step: usize| {
            &trace.listing.lines[trace.listing.find(trace.steps[step].at).unwrap()].text
        };
        assert!(text(0).starts_with("load_coefficient"));
        let (register, value) = trace.steps[0].writes[1];
        assert_eq!((register.to_string(), value), ("r2".into(), 0xff00_0200));
        assert_eq!(trace.steps[1].writes, [(Place::Tile(0), 0xff00_0200)]);
        assert!(trace.survives);
    }
}

#[test]
fn targets_are_pictured() {
    let scene = Scene::new(&layers(), 1);
    let (inspection, memory) = (inspect(&scene, m4()), &scene.heaps.memory);
    let [colour] = &inspection.targets[..] else {
        panic!("{:?}", inspection.targets)
    };
    let expected = scene.render(m4()).unwrap().0.pixels;
    let expected: Vec<_> = expected
        .iter()
        .flat_map(|pixel| pixel.to_le_bytes())
        .collect();
    assert_eq!(colour.read(memory).unwrap().rgba, expected);
    let small = colour.read_within(memory, 34).unwrap();
    assert_eq!(
        (small.width, small.height, small.rgba.len()),
        (34, 24, 34 * 24 * 4)
    );
    let count = |at| {
        inspection
            .overdraw
            .as_ref()
            .unwrap()
            .pixel(memory, at)
            .unwrap()
            .0
    };
    assert_eq!([[99, 71], [35, 13], [41, 13]].map(count), [1, 2, 3]);
}

fn blamed(scene: &Scene) -> (usize, String) {
    let inspection = inspect(scene, m4());
    let failure = inspection.failure.unwrap();
    let before = inspection.blocks[..failure.block.unwrap()].iter();
    (
        before.filter(|block| block.work.is_some()).count(),
        failure.suspects[0].to_string(),
    )
}

#[test]
fn a_fault_is_blamed_on_its_draw_and_its_field() {
    let mut draws = layers();
    draws[2]
        .state
        .control_2
        .set_pass_type(PassType::Reserved(6));
    let (draw, suspect) = blamed(&Scene::new(&draws, 1));
    assert_eq!(draw, 2);
    assert!(suspect.starts_with("fragment_control_2.pass_type = Reserved(6), at 0x"));
}

#[test]
fn a_bad_pointer_is_blamed_on_the_uniform_that_holds_it() {
    let mut draws = layers();
    draws[1].fragment = RELOAD;
    let scene = Scene::new(&draws, 1);
    // The rig gives fragment shaders no data: their roots precede their launch programs.
    let inspection = inspect(&scene, m4());
    let launch = self::draws(&inspection)[1]
        .records
        .iter()
        .rfind(|record| record.name == "launch");
    let roots = launch.unwrap().at.0 - 64;
    scene
        .heaps
        .memory
        .write(GpuVa(roots + 16), &0x77_0000_0000u64)
        .unwrap();
    assert_eq!(
        blamed(&scene),
        (1, "fragment shader.u4d = 0x7700000000".into())
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 100, ..ProptestConfig::default() })]

    #[test]
    fn damaged_work_can_still_be_shown(flips in prop::collection::vec((any::<bool>(), 0..0x300u64, 0..32u32), 1..12)) {
        let scene = Scene::new(&layers()[1..2], 1);
        let memory = &scene.heaps.memory;
        for (is_state, word, bit) in flips {
            let at = GpuVa(if is_state { CONTEXT_BASE } else { USC_BASE } + 0x1000 + word * 4);
            memory.write(at, &(memory.read::<u32>(at).unwrap() ^ 1 << bit)).unwrap();
        }
        let keeper = Arc::new(Keeper::default());
        let time_limit = std::time::Duration::from_millis(300);
        let gpu = russet_gpu::Gpu::new(Config { inspector: Some(keeper.clone()), time_limit, ..m4() });
        let fault = gpu.render(memory, GpuVa(USC_BASE), &scene.command).err();
        let inspection = keeper.0.lock().unwrap().take().unwrap();
        prop_assert_eq!(inspection.failure.map(|failure| failure.fault), fault);
        for record in inspection.blocks.iter().flat_map(|block| &block.records) {
            for field in record.fields() {
                let is_plain = !field.name.is_empty() && !field.value.contains('{');
                prop_assert!(is_plain, "{} is {}", field.name, field.value);
            }
        }
    }
}
