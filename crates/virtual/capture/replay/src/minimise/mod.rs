//! Cuts a capture down while its problem stays: commands, then draws, state, buffers and pages.

mod blocks;
mod case;
mod check;
mod judge;
mod reduce;
mod start;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use russet_capture::Capture;
use russet_gpu::Config;
use russet_gpu::inspect::{BlockKind, Inspection};

use self::case::Case;
use self::check::Check;
use self::judge::{Judge, Symptom, last_difference};
use crate::inspecting::Inspecting;
use crate::{Place, Result, Target, recorded_config};

/// How much longer a command may take under inspection.
const INSPECTION_SLOWDOWN: u32 = 10;

pub struct Minimiser {
    /// Where the fault or the difference shows.
    pub target: Target,
    /// A program and its arguments, which succeeds for a capture that has the problem. If there is
    /// one, nothing else counts as the problem.
    pub check: Vec<OsString>,
    /// No attempt starts after this.
    pub time_limit: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub phase: &'static str,
    /// From 0 to 1, within the phase.
    pub done: f64,
}

/// Draws and dispatches count only if the GPU reaches them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub submissions: usize,
    pub draws: usize,
    pub dispatches: usize,
    pub pages: usize,
}

pub struct Minimised {
    /// The new capture.
    pub file: Vec<u8>,
    /// Of the commands that were needed, before anything was taken from them.
    pub before: Size,
    pub after: Size,
    /// The last command that is left, as the original capture names it.
    pub place: Place,
    /// The fault or the difference that it ends in.
    pub problem: Option<String>,
    /// The fields that lead to the fault, the likeliest first.
    pub suspects: Vec<String>,
    pub has_firmware: bool,
    /// False if time ran out.
    pub is_complete: bool,
}

struct Search<'a> {
    judge: Judge,
    best: Case,
    model: Config,
    deadline: Instant,
    is_complete: bool,
    progress: &'a mut dyn FnMut(Progress),
}

impl Minimiser {
    pub fn run(
        mut self,
        capture: &Capture,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Minimised> {
        // On one thread, it is always the same fault that comes first.
        let mut model = match &mut self.target {
            Target::Model(config) => {
                config.threads = 1;
                config.clone()
            }
            Target::Node => Config {
                threads: 1,
                ..recorded_config(&capture.info)
            },
        };
        let mut seek = |done| {
            progress(Progress {
                phase: "finding the problem",
                done,
            })
        };
        seek(0.0);
        let deadline = Instant::now() + self.time_limit;
        let ((judge, best), deadline) = match self.check.split_first() {
            None => (
                start::from_replay(capture, self.target, &mut model, &mut seek)?,
                Instant::now() + self.time_limit,
            ),
            Some((program, arguments)) => {
                let check = Check {
                    program: program.clone(),
                    arguments: arguments.to_vec(),
                    info: capture.info.clone(),
                    deadline,
                };
                (start::from_check(capture, check, &model)?, deadline)
            }
        };
        let mut search = Search {
            judge,
            best,
            model,
            deadline,
            is_complete: true,
            progress,
        };
        search.drop_commands()?;
        let inspections = search.inspect()?;
        let before = search.size(&inspections);
        search.drop_contents(&inspections)?;
        search.conclude(capture, before)
    }
}

impl Search<'_> {
    fn drop_commands(&mut self) -> Result<()> {
        if self.best.has_firmware()
            && let Some(case) = self.judge.judge(self.best.without_firmware())?
        {
            self.best = case;
        }
        self.reduce(
            "dropping submissions",
            (0..self.best.0.len()).collect(),
            Case::without_commands,
        )
    }

    fn drop_contents(&mut self, inspections: &[Option<Inspection>]) -> Result<()> {
        let chip = self.model.chip;
        let without_blocks = |case: &Case, dropped: &_| blocks::without(case, chip, dropped);
        // Once a draw has gone, one that only it needed can go too.
        let mut work = blocks::list(inspections, blocks::WORK);
        let inspections = loop {
            self.reduce("dropping draws", work.clone(), without_blocks)?;
            let inspections = self.inspect()?;
            let left = blocks::list(&inspections, blocks::WORK);
            if left.len() <= 1 || left == work || !self.is_complete {
                break inspections;
            }
            work = left;
        };
        self.reduce(
            "dropping state",
            blocks::list(&inspections, blocks::STATE),
            without_blocks,
        )?;
        // Behind the firmware, bindings are page tables, which its events write.
        if !self.best.has_firmware() {
            self.reduce("dropping buffers", self.best.bindings(), |case, dropped| {
                Some(case.without_bindings(dropped))
            })?;
        }
        self.reduce("dropping pages", self.best.pages(), |case, dropped| {
            Some(case.without_pages(dropped))
        })
    }

    fn reduce<T: Ord + Copy>(
        &mut self,
        phase: &'static str,
        items: BTreeSet<T>,
        without: impl Fn(&Case, &BTreeSet<T>) -> Option<Case>,
    ) -> Result<()> {
        let whole = self.best.clone();
        reduce::reduce(items, |dropped, done| {
            (self.progress)(Progress { phase, done });
            self.is_complete &= Instant::now() < self.deadline;
            if !self.is_complete {
                return Ok(ControlFlow::Break(()));
            }
            let smaller = without(&whole, dropped).map(|case| self.judge.judge(case));
            let smaller = smaller.transpose()?.flatten();
            Ok(ControlFlow::Continue(
                smaller.map(|case| self.best = case).is_some(),
            ))
        })
    }

    fn inspect(&self) -> Result<Vec<Option<Inspection>>> {
        let mut inspecting = Inspecting::new(Config {
            time_limit: self.model.time_limit * INSPECTION_SLOWDOWN,
            ..self.model.clone()
        })?;
        self.best
            .0
            .iter()
            .map(|(place, command)| inspecting.run(place.process, command))
            .collect()
    }

    fn size(&self, inspections: &[Option<Inspection>]) -> Size {
        let count = |kind| blocks::list(inspections, &[kind]).len();
        Size {
            submissions: self.best.submissions().count(),
            draws: count(BlockKind::Draw),
            dispatches: count(BlockKind::Dispatch),
            pages: self.best.pages().len(),
        }
    }

    fn conclude(mut self, capture: &Capture, before: Size) -> Result<Minimised> {
        let inspections = self.inspect()?;
        let failure = inspections
            .iter()
            .flatten()
            .filter_map(|inspection| inspection.failure.as_ref())
            .next_back();
        let (place, last) = self.best.0.last().ok_or(crate::Error::NoSymptom)?;
        let problem = match &self.judge.symptom {
            Symptom::Fault { report, .. } => Some(report.clone()),
            Symptom::Check { .. } => last.fault.clone(),
            Symptom::Disagreement { .. } | Symptom::WrongWord(_) => {
                last_difference(&mut self.judge.target, &self.best)?
                    .map(|difference| difference.to_string())
            }
        };
        let file = tempfile::NamedTempFile::new().map_err(russet_capture::Error::Io)?;
        self.best.write(&capture.info, file.path())?;
        Ok(Minimised {
            file: std::fs::read(file.path()).map_err(russet_capture::Error::Io)?,
            before,
            after: self.size(&inspections),
            place: place.clone(),
            problem,
            suspects: failure
                .iter()
                .flat_map(|failure| &failure.suspects)
                .map(ToString::to_string)
                .collect(),
            has_firmware: self.best.has_firmware(),
            is_complete: self.is_complete,
        })
    }
}
