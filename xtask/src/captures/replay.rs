//! Captures of glmark2 replay bit for bit.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Rig;
use crate::contender::Contender;

/// Both drivers, and both levels.
const RECORDINGS: [(Contender, &[&str]); 3] = [
    (Contender::M4, &[]),
    (Contender::A18Pro, &["--capture-level=firmware"]),
    (Contender::M1, &[]),
];
/// Two frames of each scene, small enough for the reference engine and for a guest.
const SMALL: &[&str] = &[
    "glmark2-es2",
    "--size=128x96",
    "--benchmark=:nframes=2:duration=600",
];
const REPLAYS: [[&str; 2]; 4] = [
    ["--engine=jit", "--cpu-threads=1"],
    ["--engine=jit", "--cpu-threads=7"],
    ["--engine=simd", "--cpu-threads=3"],
    ["--engine=reference", "--cpu-threads=2"],
];

struct Recorded {
    capture: PathBuf,
    submissions: u64,
    output: String,
}

impl Recorded {
    fn new(rig: &Rig, gpu: Contender, options: &[&str], program: &[&str]) -> Result<Self> {
        let capture = rig.path("glmark2.capture");
        let outcome = rig.record(gpu, &capture, options, program)?;
        gpu.check_renderer(&outcome.output)?;
        gpu.check_work(&outcome)?;
        ensure!(outcome.succeeded, "{}", outcome.output);
        let submissions = outcome.stats["submissions"].as_u64().unwrap_or(0);
        Ok(Self {
            capture,
            submissions,
            output: outcome.output,
        })
    }

    fn replay(&self, rig: &Rig, arguments: &[&str]) -> Result<()> {
        let output = rig.russet(arguments, &self.capture)?;
        let is_whole = output.contains(&format!("Replayed {} submissions", self.submissions));
        ensure!(
            is_whole && output.contains("bit for bit") && !output.contains("warning"),
            "{output}"
        );
        Ok(())
    }
}

pub fn on_every_engine(rig: &Rig) -> Result<()> {
    for (gpu, options) in RECORDINGS {
        // The program must get the right pixels while it is recorded.
        let validated = Recorded::new(rig, gpu, options, &["glmark2-es2", "--validate"])?;
        let output = &validated.output;
        ensure!(
            output.contains("Validation: Success") && !output.contains("Validation: Failure"),
            "{output}"
        );
        validated.replay(rig, &["replay"])?;

        let small = Recorded::new(rig, gpu, options, SMALL)?;
        for [engine, threads] in REPLAYS {
            small.replay(rig, &["replay", engine, threads])?;
        }
        println!(
            "replay of {}: {} submissions, bit for bit",
            gpu.name(),
            validated.submissions + small.submissions
        );
    }
    Ok(())
}

pub fn in_vm(rig: &Rig) -> Result<()> {
    let small = Recorded::new(rig, Contender::M4, &[], SMALL)?;
    small.replay(
        rig,
        &[
            "vm",
            "--",
            &rig.russet.to_string_lossy(),
            "replay",
            "--gpu=hardware",
        ],
    )?;
    println!(
        "replay on the kernel module's node: {} submissions, bit for bit",
        small.submissions
    );
    Ok(())
}
