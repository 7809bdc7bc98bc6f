//! `russet minimise`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use russet_replay::{Minimised, Minimiser, Progress};

use crate::captures::{ReplayOptions, counted, open_capture};
use crate::files::{check_folder, is_same_file, write_atomically};

const EXAMPLES: &str = "\
Examples:
  russet minimise game.capture
  russet minimise game.capture --gpu hardware -o small.capture
  russet minimise game.capture -- sh -c 'russet replay \"$0\" 2>&1 | grep -q warning'";

const BAR_STEPS: u64 = 1000;

/// Cuts a capture down while its first fault or difference, or what a command looks for, stays
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, alias = "minimize")]
pub struct Args {
    /// A file made by `russet run --capture`
    capture: PathBuf,
    /// Where the small capture goes [default: NAME.min.capture, beside the large one]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: ReplayOptions,
    /// Stop searching after this long, and keep the smallest capture so far
    #[arg(long, value_name = "SECONDS", default_value_t = 90, value_parser = clap::value_parser!(u32).range(1..))]
    time_limit: u32,
    /// A command that succeeds if a capture has the problem. The capture is its last argument, or replaces {}
    #[arg(last = true, value_name = "COMMAND")]
    check: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let started = Instant::now();
    let capture = open_capture(&args.capture)?;
    let output = args
        .output
        .unwrap_or_else(|| args.capture.with_extension("min.capture"));
    check_folder(&output)?;
    ensure!(
        !is_same_file(&output, &args.capture),
        "the output would replace the capture itself"
    );
    if let Some(cut) = capture.cut {
        eprintln!("russet: {}: {cut}", args.capture.display());
    }
    let minimiser = Minimiser {
        target: args.options.target(&capture.info)?,
        check: args.check,
        time_limit: Duration::from_secs(args.time_limit.into()),
    };
    let minimised = minimiser.run(&capture, &mut progress_bar()?);
    let minimised =
        minimised.with_context(|| format!("cannot minimise {}", args.capture.display()))?;
    write_atomically(&output, &minimised.file)?;
    report(
        &minimised,
        capture.submission_count,
        &output,
        started.elapsed(),
    );
    Ok(ExitCode::SUCCESS)
}

/// Off a terminal, there is a line for each phase instead.
fn progress_bar() -> Result<impl FnMut(Progress)> {
    let style = ProgressStyle::with_template("{msg:20} [{bar:40}] {percent:>3}% {elapsed}")?;
    let bar = ProgressBar::new(BAR_STEPS)
        .with_style(style.progress_chars("=> "))
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(500));
    Ok(move |Progress { phase, done }| {
        if bar.message() != phase {
            bar.set_message(phase);
            if bar.is_hidden() {
                eprintln!("russet: {phase}");
            }
        }
        bar.set_position((done * BAR_STEPS as f64) as u64);
    })
}

fn report(minimised: &Minimised, submissions: usize, output: &Path, time: Duration) {
    let Minimised {
        file,
        before,
        after,
        place,
        ..
    } = minimised;
    match &minimised.problem {
        Some(problem) => println!("In {place}: {problem}"),
        None => println!("The last command left is {place}."),
    }
    for suspect in &minimised.suspects {
        println!("Faulty field: {suspect}");
    }
    println!(
        "Kept {} of {submissions}.",
        counted(after.submissions, "submission")
    );
    println!(
        "Within what is kept: {} of {}, {} of {}, and {} of {}.",
        counted(after.draws, "draw"),
        before.draws,
        counted(after.dispatches, "dispatch"),
        before.dispatches,
        counted(after.pages, "page"),
        before.pages,
    );
    let level = if minimised.has_firmware {
        ", at the firmware level"
    } else {
        ""
    };
    println!(
        "Wrote {} ({} bytes{level}) in {:.1} s.",
        output.display(),
        file.len(),
        time.as_secs_f32()
    );
    if !minimised.is_complete {
        println!("Time ran out. Minimise that file again, or raise --time-limit, to go on.");
    }
}
