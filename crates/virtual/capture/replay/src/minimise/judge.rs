//! Decides whether a smaller case still shows the problem.
//!
//! Once anything is dropped, the recorded results no longer hold. So a case that passes comes back
//! with fresh ones, and a replay of it shows the problem and nothing else.

use russet_capture::{Command, Page, PageWrite};
use russet_memory::PAGE_BYTES;

use super::case::Case;
use super::check::Check;
use crate::{Difference, Outcome, Replayer, Result, is_same_fault};

pub enum Symptom {
    /// The last command ends in this report. If it is a render node's, which names no cause, the
    /// model must also see no new fault.
    Fault {
        report: String,
        model: Option<Replayer>,
    },
    /// The last command's results differ from those of a model that agrees with the recording.
    Disagreement { model: Replayer },
    /// No model agrees with the recording, so the last command must keep this one wrong value.
    WrongWord(Difference),
    /// With a model, results are renewed and new faults are refused.
    Check {
        check: Check,
        model: Option<Replayer>,
    },
}

pub struct Judge {
    pub target: Replayer,
    pub symptom: Symptom,
}

impl Judge {
    pub fn judge(&mut self, mut case: Case) -> Result<Option<Case>> {
        let shows = match &mut self.symptom {
            Symptom::Fault {
                report,
                model: Some(model),
            } => {
                renew(model, &mut case)?
                    && is_fault(&last_outcome(&mut self.target, &case)?.fault_text(), report)
            }
            Symptom::Fault {
                report,
                model: None,
            } => {
                if let Some((_, last)) = case.0.last_mut() {
                    last.fault = Some(report.clone());
                }
                renew(&mut self.target, &mut case)?
                    && case
                        .0
                        .last()
                        .is_some_and(|(_, last)| is_fault(&last.fault, report))
            }
            Symptom::Disagreement { model } => {
                renew(model, &mut case)? && last_difference(&mut self.target, &case)?.is_some()
            }
            Symptom::WrongWord(wrong) => {
                renew(&mut self.target, &mut case)?
                    && case
                        .0
                        .last_mut()
                        .map_or(Ok(false), |(_, last)| restore_word(last, wrong))?
            }
            Symptom::Check { check, model } => {
                model
                    .as_mut()
                    .map_or(Ok(true), |model| renew(model, &mut case))?
                    && check.succeeds(&case)?
            }
        };
        Ok(shows.then_some(case))
    }
}

fn is_fault(fault: &Option<String>, report: &str) -> bool {
    fault
        .as_ref()
        .is_some_and(|fault| is_same_fault(fault, report))
}

/// Takes the faults that the model finds as the case's own, so that they do not count as new.
pub fn adopt_faults(model: &mut Replayer, case: &mut Case) -> Result<()> {
    restart(model, case);
    for (place, command) in &mut case.0 {
        command.fault = model.run(place.process, command)?.fault_text();
    }
    Ok(())
}

fn restart(replayer: &mut Replayer, case: &Case) {
    case.0
        .iter()
        .for_each(|(place, _)| replayer.end(place.process));
}

/// Records the case again. Gives false at a fault that the command did not have before.
fn renew(replayer: &mut Replayer, case: &mut Case) -> Result<bool> {
    restart(replayer, case);
    for (place, command) in &mut case.0 {
        let outcome = replayer.run(place.process, command)?;
        let fault = outcome.fault_text();
        if fault
            .as_ref()
            .is_some_and(|report| !is_fault(&command.fault, report))
        {
            return Ok(false);
        }
        command.results = if fault.is_some() {
            Vec::new()
        } else {
            outcome.results
        };
        command.fault = fault;
    }
    Ok(true)
}

pub fn last_outcome(replayer: &mut Replayer, case: &Case) -> Result<Outcome> {
    restart(replayer, case);
    case.0
        .iter()
        .try_fold(Outcome::default(), |_, (place, command)| {
            replayer.run(place.process, command)
        })
}

pub fn last_difference(replayer: &mut Replayer, case: &Case) -> Result<Option<Difference>> {
    let Some((_, last)) = case.0.last() else {
        return Ok(None);
    };
    Ok(last_outcome(replayer, case)?
        .differences(last)?
        .first()
        .copied())
}

/// If fresh results have the wrong value, puts the recorded one in its place.
fn restore_word(command: &mut Command, wrong: &Difference) -> Result<bool> {
    let (buffer, index) = (wrong.buffer, (wrong.offset_bytes / PAGE_BYTES) as u32);
    let mut bytes = Page::bytes(command.after().page(buffer, index))?;
    let word = &mut bytes[(wrong.offset_bytes % PAGE_BYTES) as usize..][..4];
    if command
        .memory
        .address_of(buffer, wrong.offset_bytes)
        .is_none()
        || *word != wrong.replayed.to_le_bytes()
    {
        return Ok(false);
    }
    word.copy_from_slice(&wrong.recorded.to_le_bytes());
    command
        .results
        .retain(|write| (write.buffer, write.index) != (buffer, index));
    command.results.push(PageWrite {
        buffer,
        index,
        page: Page::new(&bytes),
    });
    command
        .results
        .sort_by_key(|write| (write.buffer, write.index));
    Ok(true)
}
