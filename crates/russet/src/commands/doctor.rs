//! `russet doctor`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use crate::session::needs::Need;

/// Shows what this machine has, what is missing, and the command that installs it
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode> {
    let mut out = std::io::stdout().lock();
    for need in Need::ALL {
        match need.is_met() {
            true => writeln!(out, "found    {}", need.name())?,
            false => writeln!(out, "missing  {}\n         {}", need.name(), need.remedy())?,
        }
    }
    Ok(ExitCode::SUCCESS)
}
