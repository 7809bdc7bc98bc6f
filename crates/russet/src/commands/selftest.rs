//! `russet selftest`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use russet_selftest::Selftest;

use crate::captures::DIFFERENT;
use crate::code_files::write_output;
use crate::files::{check_folder, write_atomically};

const PAUSE: Duration = Duration::from_secs(10);

const WARNING: &str = "\
WARNING: this sends the GPU work that may never have run on real hardware. A fault can freeze the
display and need a reboot, so save your work first. After a reboot, the same command goes on.";

const EXAMPLES: &str = "\
Examples:
  russet selftest
  russet selftest --only texture/ -o textures.txt
  russet run -- russet selftest --yes";

/// Runs kernels and draws on this machine's GPU and on the model, and reports every difference
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to write the report; the place is kept in FILE.progress
    #[arg(
        short,
        long,
        value_name = "FILE",
        default_value = "russet-selftest.txt"
    )]
    output: PathBuf,
    /// Run only the steps whose name contains this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Start from the first step, whatever an earlier run has saved
    #[arg(long)]
    restart: bool,
    /// Do not pause after the warning
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    check_folder(&args.output)?;
    let progress = args.output.with_added_extension("progress");
    if args.restart && progress.exists() {
        std::fs::remove_file(&progress)
            .with_context(|| format!("cannot remove {}", progress.display()))?;
    }
    let selftest = Selftest::new(&progress, args.only.as_deref().unwrap_or_default())?;
    eprintln!("{WARNING}");
    if !args.yes && std::io::stdin().is_terminal() {
        eprintln!("Starting in {PAUSE:?}; Ctrl-C stops.");
        std::thread::sleep(PAUSE);
    }
    let [mut done, left] = selftest.counts();
    let total = done + left;
    if done > 0 {
        eprintln!(
            "Going on from {}, which holds {done} of {total} steps.",
            progress.display()
        );
    }
    let report = selftest.run(|step| {
        done += 1;
        eprintln!("[{done}/{total}] {step}");
    })?;
    let text = report.to_string();
    write_output(None, text.as_bytes())?;
    write_atomically(&args.output, text.as_bytes())?;
    eprintln!("The report is in {}.", args.output.display());
    Ok(if report.passes() {
        ExitCode::SUCCESS
    } else {
        DIFFERENT.into()
    })
}
