//! `russet replay`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use russet_capture::{Capture, Frames};
use russet_replay::{
    Photographer, Played, Replayer, Target, is_same_fault, play, png, recorded_config,
};

use crate::captures::{DIFFERENT, ReplayOptions, counted, open_capture};
use crate::files::write_atomically;

const EXAMPLES: &str = "\
Examples:
  russet replay cube.capture
  russet replay cube.capture --engine reference --frames 3 --png pictures
  russet replay cube.capture --gpu hardware

Exit status: 0 if all is as recorded, 3 after a difference, 4 after a fault,
and 1 if the capture is refused or truncated.";

const FAULTED: u8 = 4;
/// Later problems are only counted.
const MOST_REPORTS: usize = 20;

/// Runs a capture with no application and no driver, and compares memory with the recording
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file made by `russet run --capture`
    capture: PathBuf,
    #[command(flatten)]
    options: ReplayOptions,
    /// Replay only these frames: N, FIRST-LAST or FIRST-
    #[arg(long, value_name = "RANGE")]
    frames: Option<Frames>,
    /// Write each pass's render targets here, and a difference picture for each that differs
    #[arg(long, value_name = "DIR")]
    png: Option<PathBuf>,
    /// Skip the firmware model, for a firmware-level capture
    #[arg(long)]
    direct: bool,
}

#[derive(Default)]
struct Tally {
    submissions: usize,
    commands: usize,
    through_firmware: usize,
    pages: usize,
    instructions: u64,
    pictures: usize,
    different: usize,
    faults: usize,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let capture = open_capture(&args.capture)?;
    replay(&args, &capture)
        .with_context(|| format!("cannot replay {}", args.capture.display()))?
        .conclude(&args, &capture)
}

fn replay(args: &Args, capture: &Capture) -> Result<Tally> {
    let target = args.options.target(&capture.info)?;
    let mut photographer = None;
    if let Some(folder) = &args.png {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot make the folder {}", folder.display()))?;
        photographer = Some(Photographer::new(match &target {
            Target::Model(config) => config.clone(),
            Target::Node => recorded_config(&capture.info),
        })?);
    }
    // Each chip's firmware has structures of its own, and a render node has its own firmware.
    let direct = args.direct
        || !matches!(&target, Target::Model(config) if config.chip == capture.info.chip);
    let (mut replayer, mut tally) = (Replayer::new(target)?, Tally::default());
    play(
        capture,
        &mut replayer,
        args.frames.unwrap_or(Frames::ALL),
        direct,
        |played| {
            tally.add(&played);
            if let (Some(photographer), Some(folder)) = (&mut photographer, &args.png) {
                tally.pictures += write_pictures(photographer, &played, folder)?;
            }
            anyhow::Ok(ControlFlow::Continue(()))
        },
    )?;
    Ok(tally)
}

fn write_pictures(
    photographer: &mut Photographer,
    played: &Played,
    folder: &Path,
) -> Result<usize> {
    let pictures = photographer.pictures(played)?;
    for (name, picture) in &pictures {
        write_atomically(&folder.join(name), &png(picture)?)?;
    }
    Ok(pictures.len())
}

impl Tally {
    fn add(&mut self, played: &Played) {
        let Played {
            place,
            command,
            outcome,
            differences,
        } = played;
        self.submissions += usize::from(place.command == 1);
        self.commands += 1;
        self.through_firmware += usize::from(!command.bus.is_empty());
        self.pages += command.results.len();
        self.instructions += outcome.statistics.instructions;
        for warning in &outcome.warnings {
            eprintln!("russet: GPU warning in {place}: {warning}");
        }
        let (count, report) = match (outcome.fault_text(), &command.fault, differences.first()) {
            (Some(fault), Some(recorded), _) if is_same_fault(&fault, recorded) => {
                (&mut self.faults, format!("GPU fault, as recorded: {fault}"))
            }
            (Some(fault), Some(recorded), _) => (
                &mut self.faults,
                format!("GPU fault: {fault}. The recording has another: {recorded}"),
            ),
            (Some(fault), None, _) => (&mut self.faults, format!("GPU fault: {fault}")),
            (None, Some(recorded), _) => (
                &mut self.different,
                format!("the recorded fault does not occur: {recorded}"),
            ),
            (None, None, Some(first)) => {
                let bytes = counted(differences.iter().map(|page| page.bytes).sum(), "byte");
                (
                    &mut self.different,
                    format!(
                        "a difference of {bytes} in {}; {first}",
                        counted(differences.len(), "page")
                    ),
                )
            }
            (None, None, None) => return,
        };
        *count += 1;
        if self.faults + self.different <= MOST_REPORTS {
            println!("{place}: {report}");
        }
    }

    fn conclude(&self, args: &Args, capture: &Capture) -> Result<ExitCode> {
        let path = args.capture.display();
        match args.frames {
            Some(frames) => ensure!(
                self.commands > 0,
                "{path} has no submission in frames {frames}"
            ),
            None => ensure!(self.commands > 0, "{path} has no submission"),
        }
        let route = if self.through_firmware > 0 {
            ", through the firmware model"
        } else {
            ""
        };
        println!(
            "Replayed {} ({}{route}).",
            counted(self.submissions, "submission"),
            counted(self.commands, "command")
        );
        if self.instructions > 0 {
            println!(
                "The virtual GPU executed {} instructions.",
                self.instructions
            );
        }
        if let Some(folder) = &args.png {
            println!(
                "Wrote {} to {}.",
                counted(self.pictures, "picture"),
                folder.display()
            );
        }
        let status = match (self.faults, self.different) {
            (0, 0) => {
                println!(
                    "Memory is as recorded, bit for bit, with {} written.",
                    counted(self.pages, "page")
                );
                ExitCode::SUCCESS
            }
            (faults, different) => {
                println!(
                    "{}, and {} not as recorded.",
                    counted(faults, "fault"),
                    counted(different, "command")
                );
                (if faults > 0 { FAULTED } else { DIFFERENT }).into()
            }
        };
        match capture.cut {
            Some(cut) => bail!("{path}: {cut}"),
            None => Ok(status),
        }
    }
}
