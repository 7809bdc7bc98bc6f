//! `russet egpu module`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::files::write_atomically;

/// Writes the guest module's sources, ready for `dkms install FOLDER` in the guest
#[derive(clap::Args)]
pub struct Args {
    folder: PathBuf,
}

pub fn run(Args { folder }: &Args) -> Result<ExitCode> {
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    for (name, bytes) in russet_egpu::GUEST_MODULE {
        write_atomically(&folder.join(name), bytes)?;
    }
    Ok(ExitCode::SUCCESS)
}
