//! Replays a whole capture, one command after another.

use std::fmt;
use std::ops::ControlFlow;

use russet_capture::{Capture, Command, Frames, Submission};

use crate::{Difference, Error, Outcome, Replayer, Result};

/// Names a command as the run's own reports did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub process: u32,
    pub process_name: String,
    pub frame: u64,
    pub submission: u64,
    /// Counted from 1.
    pub command: usize,
}

pub struct Played {
    pub place: Place,
    pub command: Command,
    pub outcome: Outcome,
    pub differences: Vec<Difference>,
}

/// The commands of a submission, each with its name.
pub(crate) fn named_commands(submission: Submission) -> impl Iterator<Item = (Place, Command)> {
    let Submission {
        process,
        process_name,
        number,
        frame,
        commands,
    } = submission;
    let place = move |command| Place {
        process,
        process_name: process_name.clone(),
        frame,
        submission: number,
        command,
    };
    (1..).map(place).zip(commands)
}

/// Gives `each` the commands of the chosen frames until it breaks. With `direct`, firmware events
/// are left out.
pub fn play<E: From<Error>>(
    capture: &Capture,
    replayer: &mut Replayer,
    frames: Frames,
    direct: bool,
    mut each: impl FnMut(Played) -> std::result::Result<ControlFlow<()>, E>,
) -> std::result::Result<(), E> {
    let (recorded, found) = (capture.info.chip, replayer.chip());
    if recorded.is_apple9() != found.is_apple9() {
        return Err(Error::OtherChip { recorded, found }.into());
    }
    for submission in capture.submissions() {
        let submission = submission.map_err(Error::from)?;
        let ending = capture
            .is_last_of_process(&submission)
            .then_some(submission.process);
        for (place, mut command) in named_commands(submission) {
            if direct {
                command.bus.clear();
            }
            if frames.contains(place.frame) {
                if each(run(replayer, place, command)?)?.is_break() {
                    return Ok(());
                }
            } else if replayer.needs_history(&command) && !frames.ends_before(place.frame) {
                replayer.run(place.process, &command)?;
            }
        }
        if let Some(process) = ending {
            replayer.end(process);
        }
    }
    Ok(())
}

fn run(replayer: &mut Replayer, place: Place, command: Command) -> Result<Played> {
    let outcome = replayer.run(place.process, &command)?;
    Ok(Played {
        differences: outcome.differences(&command)?,
        place,
        command,
        outcome,
    })
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            process,
            process_name,
            frame,
            submission,
            command,
        } = self;
        write!(
            f,
            "process {process} ({process_name}), frame {frame}, submission {submission}, command {command}"
        )
    }
}
