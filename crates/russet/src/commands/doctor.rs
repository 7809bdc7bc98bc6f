//! `russet doctor`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

#[cfg(target_os = "linux")]
use crate::session::needs::Need;

const OTHER_DOCTORS: &str = "\
`russet egpu doctor` checks external GPUs, and `russet rdma doctor` checks RDMA links.";

/// Shows what this machine has, what is missing, and the command that installs it
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode> {
    let mut out = std::io::stdout().lock();
    #[cfg(target_os = "linux")]
    for need in Need::ALL {
        match need.is_met() {
            true => writeln!(out, "found    {}", need.name())?,
            false => writeln!(out, "missing  {}\n         {}", need.name(), need.remedy())?,
        }
    }
    #[cfg(not(target_os = "linux"))]
    writeln!(out, "Running graphics programs needs Linux.")?;
    writeln!(out, "\n{OTHER_DOCTORS}")?;
    Ok(ExitCode::SUCCESS)
}
