//! Recording allocates nothing once it has warmed up, and shaders give their entries back.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use ash::vk;
use russet_commands::{BindPoint, ComputePipeline, Error, Load, Recorder};
use russet_ir::{Shader, Stage};
use russet_pipeline::Robustness;

use crate::rig::*;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_second_recording_allocates_nothing() {
    let rig = Rig::new();
    let image = rig.image(vk::Format::R8G8B8A8_UNORM, [64, 64, 1], 1);
    let state = state_for(vk::Format::R8G8B8A8_UNORM);
    let pipelines = [(); 2].map(|()| {
        rig.graphics(
            shader(Stage::Vertex, cover_viewport),
            constant_color(),
            &state,
        )
    });
    let mut recorder = Recorder::new(&rig.heaps);
    let mut allocations = |draws: u32| {
        let before = ALLOCATIONS.get();
        recorder.reset();
        begin(&mut recorder, &image.rendering(Load::Load));
        for draw in 0..draws {
            recorder.bind_graphics_pipeline(&pipelines[draw as usize % 2]);
            recorder.push_constants(BindPoint::Graphics, 0, &draw.to_le_bytes());
            // A pass's table of scissors gets a buffer of its own if it outgrows a chunk.
            if draw < 3000 {
                recorder.viewports_mut().scissors[0].extent.width = draw % 64;
            }
            recorder.draw(vertices(3));
        }
        recorder.finish().unwrap();
        recorder.reset();
        ALLOCATIONS.get() - before
    };
    // The longer one needs more memory than the pools take back.
    for draws in [3000, 100_000] {
        assert_ne!(allocations(draws), 0);
        assert_eq!(allocations(draws), 0);
    }
}

#[test]
fn entries_run_out_with_an_error_and_come_back() {
    let rig = Rig::new();
    let program = russet_pipeline::compile_compute(
        Shader::new(Stage::Compute),
        &Default::default(),
        Robustness::Trusted,
    )
    .unwrap();
    let upload = || ComputePipeline::new(&rig.heaps, &program);
    let mut pipelines: Vec<_> = std::iter::repeat_with(upload)
        .map_while(Result::ok)
        .collect();
    assert!(pipelines.len() > 43_000 && matches!(upload(), Err(Error::TooManyShaders(_))));
    pipelines.swap_remove(100);
    let reused = upload().unwrap();
    rig.run(|recorder| {
        for pipeline in [&reused, &pipelines[100]] {
            recorder.bind_compute_pipeline(pipeline);
            recorder.dispatch([0; 3], [1; 3]);
        }
    });
}
