//! What the commands that read captures share.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use russet_capture::{Capture, Info};
use russet_gpu::Config;
pub use russet_replay::counted;
use russet_replay::{Target, recorded_config};

use crate::options::{GpuName, ModelOptions};

/// The exit status when two things that should agree do not.
pub const DIFFERENT: u8 = 3;

#[derive(clap::Args)]
pub struct ReplayOptions {
    /// A virtual chip, or this machine's render node [default: the chip that was recorded]
    #[arg(long, ignore_case = true)]
    gpu: Option<GpuName>,
    #[command(flatten)]
    model: ModelOptions,
}

impl ReplayOptions {
    pub fn target(&self, info: &Info) -> Result<Target> {
        let Some(chip) = self.gpu.map_or(Some(info.chip), GpuName::chip) else {
            return Ok(Target::Node);
        };
        let config = self.model.change(Config {
            chip,
            ..recorded_config(info)
        })?;
        ensure!(
            config.engine.is_some(),
            "--engine none runs no shaders, so there is nothing to compare"
        );
        Ok(Target::Model(config))
    }
}

pub fn open_capture(path: &Path) -> Result<Capture> {
    Capture::open(path).with_context(|| format!("cannot read {}", path.display()))
}
