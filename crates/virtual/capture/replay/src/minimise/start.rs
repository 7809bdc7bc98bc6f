//! Finds the problem in a capture, and a first case that shows it.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use russet_capture::{Capture, Frames};
use russet_gpu::{Config, Engine};

use super::case::Case;
use super::check::Check;
use super::judge::{Judge, Symptom, adopt_faults, last_outcome};
use crate::outcome::is_endless;
use crate::{Error, Played, Replayer, Result, Target, is_same_fault, play};

/// A case without its data may loop for ever. One this much slower than the whole is given up.
const SLOWDOWN: u32 = 10;
const LEAST_PATIENCE: Duration = Duration::from_secs(3);
/// An endless shader takes all the time that it is given, so it gets the least that shows it.
const ENDLESS_PATIENCE: [Duration; 2] = [Duration::from_millis(300), LEAST_PATIENCE];

/// Looks for the first fault or difference, and fits the time limit of `model` to it.
/// `progress` gets the share of the capture that is done.
pub fn from_replay(
    capture: &Capture,
    target: Target,
    model: &mut Config,
    progress: &mut dyn FnMut(f64),
) -> Result<(Judge, Case)> {
    let (mut found, mut submissions, mut slowest) = (None, 0, Duration::ZERO);
    let mut started = Instant::now();
    play(
        capture,
        &mut Replayer::new(target.clone())?,
        Frames::ALL,
        false,
        |played| {
            slowest = slowest.max(std::mem::replace(&mut started, Instant::now()).elapsed());
            submissions += usize::from(played.place.command == 1);
            progress(submissions as f64 / capture.submission_count as f64);
            found = Some(played)
                .filter(|played| played.outcome.fault.is_some() || !played.differences.is_empty());
            Ok::<_, Error>(if found.is_some() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        },
    )?;
    let played = found.ok_or(Error::NoSymptom)?;
    let mut alone = Case(vec![(played.place.clone(), played.command.clone())]).without_firmware();
    let symptom = symptom(&played, &mut alone, &target, model)?;
    model.time_limit = patience(&played, &alone, model, slowest)?;
    let target = match target {
        Target::Model(_) => Target::Model(model.clone()),
        Target::Node => Target::Node,
    };
    let mut judge = Judge {
        target: Replayer::new(target)?,
        symptom,
    };
    let case = match judge.judge(alone)? {
        Some(case) => case,
        None => judge
            .judge(Case::read(capture, Some(&played.place))?)?
            .ok_or(Error::Unsteady)?,
    };
    Ok((judge, case))
}

fn patience(played: &Played, alone: &Case, model: &Config, slowest: Duration) -> Result<Duration> {
    if let Some(report) = played
        .outcome
        .fault_text()
        .filter(|report| is_endless(report))
    {
        for time_limit in ENDLESS_PATIENCE {
            let mut hasty = Replayer::new(Target::Model(Config {
                time_limit,
                ..model.clone()
            }))?;
            if last_outcome(&mut hasty, alone)?
                .fault_text()
                .is_some_and(|fault| is_same_fault(&fault, &report))
            {
                return Ok(time_limit);
            }
        }
    }
    Ok(model.time_limit.min(LEAST_PATIENCE + slowest * SLOWDOWN))
}

fn symptom(played: &Played, alone: &mut Case, target: &Target, model: &Config) -> Result<Symptom> {
    let model_on = |engine| {
        Replayer::new(Target::Model(Config {
            engine: Some(engine),
            ..model.clone()
        }))
    };
    if let Some(report) = played.outcome.fault_text() {
        let mut model = matches!(target, Target::Node)
            .then(|| model_on(Engine::default()))
            .transpose()?;
        if let Some(model) = &mut model {
            adopt_faults(model, alone)?;
        }
        return Ok(Symptom::Fault { report, model });
    }
    for engine in [Engine::Jit, Engine::Simd, Engine::Reference] {
        let mut model = model_on(engine)?;
        let outcome = last_outcome(&mut model, alone)?;
        if outcome.fault.is_none() && outcome.differences(&played.command)?.is_empty() {
            return Ok(Symptom::Disagreement { model });
        }
    }
    played
        .differences
        .first()
        .copied()
        .map(Symptom::WrongWord)
        .ok_or(Error::NoSymptom)
}

/// Results are renewed unless that alone makes the problem go.
pub fn from_check(capture: &Capture, check: Check, model: &Config) -> Result<(Judge, Case)> {
    let replayer = || Replayer::new(Target::Model(model.clone()));
    let whole = Case::read(capture, None)?;
    let mut judge = Judge {
        target: replayer()?,
        symptom: Symptom::Check {
            check,
            model: Some(replayer()?),
        },
    };
    let mut renewed = whole.clone();
    adopt_faults(&mut judge.target, &mut renewed)?;
    if let Some(case) = judge.judge(renewed)? {
        return Ok((judge, case));
    }
    if let Symptom::Check { model, .. } = &mut judge.symptom {
        *model = None;
    }
    let case = judge.judge(whole)?.ok_or(Error::CheckFails)?;
    Ok((judge, case))
}
