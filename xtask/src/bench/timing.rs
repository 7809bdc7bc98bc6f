//! Runs one case once, and reads its figures.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::case::{Case, Figure};
use crate::clients::picture::Picture;
use crate::clients::screen;
use crate::contender::{Contender, Outcome};
use crate::root::Root;

/// Runs its arguments, and prints how long they took. `time` counts only hundredths of a second.
const STOPWATCH: &str =
    r#"started=$(date +%s%N); "$@" && echo "Nanoseconds: $(($(date +%s%N) - started))""#;

/// One side of a comparison.
pub struct Entrant {
    pub gpu: Contender,
    /// For `russet run`.
    pub options: Vec<String>,
    /// Otherwise the GPU completes work without running it.
    pub executes: bool,
    pub is_peer: bool,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub frames_per_second: f64,
    /// Of the whole run, its start included.
    pub cpu_seconds_per_frame: f64,
    pub peak_kib: f64,
}

pub struct Timer {
    pub root: Root,
    pub russet: PathBuf,
    pub seconds: f32,
    pub frames: Option<u32>,
    /// Lasts from run to run. It holds the screen, and Mesa's shader cache, without which llvmpipe
    /// spends seconds of a scene compiling.
    pub scratch: TempDir,
}

impl Timer {
    pub fn limit_seconds(&self) -> u32 {
        120 + self.seconds as u32
    }

    /// Where a program leaves its copy of the screen.
    pub fn picture(&self) -> PathBuf {
        self.scratch.path().join("picture")
    }

    /// Fills the shader cache, and proves an entrant's work sound on a GPU that executes it.
    pub fn warm_up(&self, case: &Case, entrant: &Entrant) -> Result<()> {
        self.run(case, entrant, true).map(drop)
    }

    pub fn time(&self, case: &Case, entrant: &Entrant) -> Result<Sample> {
        let Outcome { output, .. } = self.run(case, entrant, entrant.executes)?;
        let figure = |label: &str| -> Result<f64> {
            let after = output.split(label).nth(1);
            after
                .and_then(|rest| rest.split_whitespace().next()?.parse().ok())
                .with_context(|| format!("no {label} in:\n{output}"))
        };
        // The frame time has more digits than the frame rate.
        let frames_per_second = match case.figure {
            Figure::Elapsed => 1e9 / figure("Nanoseconds:")?,
            _ => 1000.0 / figure("FrameTime:")?,
        };
        let frames = match (case.figure, self.frames) {
            (Figure::FrameTime, Some(frames)) => frames.into(),
            (Figure::FrameTime, None) => frames_per_second * f64::from(self.seconds),
            _ => 1.0,
        };
        Ok(Sample {
            frames_per_second,
            cpu_seconds_per_frame: (figure("UserSeconds:")? + figure("SystemSeconds:")?) / frames,
            peak_kib: figure("PeakKiB:")?,
        })
    }

    fn run(&self, case: &Case, entrant: &Entrant, executes: bool) -> Result<Outcome> {
        let mut command = self.root.limited(self.limit_seconds());
        let cache = self.scratch.path().display();
        let (width, height, kept) = (
            screen::WIDTH_PX,
            screen::HEIGHT_PX,
            screen::server_options(&self.scratch),
        );
        command.args([
            "env",
            &format!("MESA_SHADER_CACHE_DIR={cache}"),
            "xvfb-run",
            "--auto-servernum",
            &format!("--server-args=-screen 0 {width}x{height}x24 {kept}"),
            "sh",
            "-c",
            STOPWATCH,
            "sh",
            "time",
            "--format=PeakKiB: %M UserSeconds: %U SystemSeconds: %S",
        ]);
        let program = case.peer_program.as_ref().filter(|_| entrant.is_peer);
        let mut program =
            Vec::from_iter(program.unwrap_or(&case.program).iter().map(String::as_str));
        let (gpu, mut options) = (entrant.gpu, entrant.options.clone());
        if !executes {
            program.extend(case.unchecked);
            options.push("--engine=none".into());
        }
        let outcome = gpu.run(command, &self.russet, &options, &program)?;
        ensure!(
            outcome.succeeded,
            "{} failed:\n{}",
            case.name,
            outcome.output
        );
        gpu.check_renderer(&outcome.output)?;
        if case.figure == Figure::CompileTime {
            return Ok(outcome);
        }
        if executes {
            gpu.check_work(&outcome)?;
            if let Some(check) = case.check_screen {
                check(&Picture::read_xwd(&self.picture())?)?;
                std::fs::remove_file(self.picture())?;
            }
        } else {
            let submitted = |name: &str| outcome.stats[name].as_u64() > Some(0);
            ensure!(
                submitted("renders") || submitted("dispatches"),
                "the driver submitted nothing: {}",
                outcome.stats
            );
        }
        Ok(outcome)
    }
}
