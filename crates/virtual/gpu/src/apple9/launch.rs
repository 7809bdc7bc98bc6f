//! Runs launch programs, and checks what they ask for against the heap and the pass.

use russet_lanes::{Stage, Uniforms};
use russet_lift_apple9::LaunchRunner;
use russet_memory::GpuVa;
use russet_streams::apple9::{USC_BASE, UscOffset, WINDOW_BYTES, entry};

use crate::fault::{Fault, Unit};
use crate::job::Job;
use crate::render::Frame;
use crate::shader::Launch;

#[derive(Default)]
pub struct Launcher(LaunchRunner);

impl Launcher {
    /// Runs the launch program at `at` and its preamble. A fragment launch must suit its `frame`.
    pub fn start(
        &mut self,
        job: &Job,
        at: GpuVa,
        stage: Stage,
        frame: Option<&Frame>,
    ) -> Result<Launch, Fault> {
        let broken = |words: String| Fault::rule(Unit::Launch, at, words);
        if job.usc_base.0 != USC_BASE {
            return Err(broken(format!(
                "is on a queue whose USC heap starts at {}, where {USC_BASE:#x} is needed",
                job.usc_base
            )));
        }
        if at.0.wrapping_sub(USC_BASE) >= WINDOW_BYTES {
            return Err(broken("lies outside the USC heap".into()));
        }
        let uniforms = Box::<Uniforms>::default();
        let state = self
            .0
            .run(job.memory, at, &uniforms)
            .map_err(|trap| job.describe(Unit::Launch, trap))?;
        job.inspect(|log| {
            log.note("launch", at, &state);
            log.note_launch_program(job, at..state.end);
        });
        if let Some(trap) = state.hazard {
            job.hazard(job.describe(Unit::Launch, trap))?;
        }
        if state.entry_offset >= entry::ARENA_BYTES {
            return Err(broken(format!(
                "names the entry {:#x}, which lies outside the entry arena",
                state.entry_offset
            )));
        }
        let (tile_bytes, samples) = (state.tile_bytes as usize, state.samples as usize);
        if let Some(frame) = frame.filter(|frame| {
            tile_bytes > 0 && (tile_bytes > frame.sample_bytes || samples != frame.pattern.count)
        }) {
            let (pass_samples, pass_bytes) = (frame.pattern.count, frame.sample_bytes);
            job.hazard(broken(format!("asks for {samples} samples of {tile_bytes} bytes in a pass that has {pass_samples} of {pass_bytes}")))?;
        }
        let shader = job.shader(GpuVa(UscOffset(state.entry_offset).address()), stage);
        let mut launch = Launch {
            threadgroup_bytes: state.threadgroup_bytes as usize,
            private_bytes: state.private_bytes as usize,
            ..Launch::new(shader, uniforms)
        };
        if let Some(preamble) = state.preamble {
            job.run_preamble(preamble, &mut launch)?;
        }
        Ok(launch)
    }
}
