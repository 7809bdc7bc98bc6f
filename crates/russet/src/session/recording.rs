//! Starts the capture that the processes of a run add to, and finishes it when the run ends.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use russet_capture::{Frames, Info, Writer};
use russet_gpu::Chip;
use russet_node::{CaptureSettings, Settings, Totals};

use super::Driver;
use crate::captures::counted;
use crate::options::name_of;

#[derive(clap::Args)]
pub struct CaptureOptions {
    /// Record the submissions of all processes, for `russet replay`, `dump` and `minimise`
    #[arg(long, value_name = "FILE")]
    pub capture: Option<PathBuf>,
    /// Record only these frames: N, FIRST-LAST or FIRST-. A frame ends with each submission that renders
    #[arg(long, value_name = "RANGE", requires = "capture")]
    capture_frames: Option<Frames>,
    /// [default: drm]
    #[arg(long, value_name = "LEVEL", requires = "capture", ignore_case = true)]
    capture_level: Option<Level>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Level {
    /// What the driver gives the kernel.
    Drm,
    /// Also what the kernel gives the firmware.
    Firmware,
}

pub struct Recording {
    writer: Writer,
    path: PathBuf,
    frames: Frames,
}

impl CaptureOptions {
    pub fn settings(&self, chip: Chip, direct: bool) -> Result<Option<CaptureSettings>> {
        let Some(path) = &self.capture else {
            return Ok(None);
        };
        let firmware = self.capture_level == Some(Level::Firmware);
        ensure!(
            !firmware || !direct,
            "--direct skips the firmware, so there is none to record"
        );
        ensure!(
            !firmware || russet_node::has_firmware(chip),
            "the virtual {} has no firmware to record",
            chip.name()
        );
        // The program may change its folder, and what /dev/fd means.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        Ok(Some(CaptureSettings {
            path,
            frames: self.capture_frames.unwrap_or(Frames::ALL),
            firmware,
        }))
    }
}

impl Recording {
    pub fn start(
        settings: &Settings,
        driver: Driver,
        program: &[OsString],
    ) -> Result<Option<Self>> {
        let Some(CaptureSettings { path, frames, .. }) = settings.capture.clone() else {
            return Ok(None);
        };
        let info = Info {
            chip: settings.gpu.chip,
            lenient: settings.gpu.lenient,
            vertex_buffer_bytes: settings.gpu.vertex_buffer_bytes,
            driver: name_of(driver),
            program: program
                .iter()
                .map(|word| word.to_string_lossy().into_owned())
                .collect(),
        };
        let writer = Writer::create(&path, &info)
            .with_context(|| format!("cannot write {}", path.display()))?;
        raise_descriptor_limit();
        Ok(Some(Self {
            writer,
            path,
            frames,
        }))
    }

    pub fn finish(self, totals: Totals) -> Result<()> {
        let path = self.path.display();
        // With no end, the file reads as one that was cut short.
        ensure!(
            totals.capture_failures == 0,
            "{path} lacks submissions; those that it has still replay"
        );
        let count = self
            .writer
            .finish()
            .with_context(|| format!("cannot finish {path}"))?;
        match count {
            0 if totals.submissions > 0 => eprintln!(
                "russet: {path} is empty: the program ended before frames {}",
                self.frames
            ),
            0 => eprintln!("russet: {path} is empty: the program gave the GPU no work"),
            _ => eprintln!(
                "russet: captured {} in {path}",
                counted(count as usize, "submission")
            ),
        }
        Ok(())
    }
}

/// While it records, the node keeps a descriptor or two for each buffer.
fn raise_descriptor_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    /// Some programs close every possible descriptor, one by one.
    const ENOUGH: u64 = 1 << 16;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|current| current.max(maximum.unwrap_or(ENOUGH).min(ENOUGH)));
    _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}
