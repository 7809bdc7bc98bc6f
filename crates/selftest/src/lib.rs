//! Runs Russet's own kernels and draws on a GPU and on the model, and reports every difference.
//!
//! A step is recorded once, in the GPU's memory. The model runs first, on a copy of those bytes, so
//! nothing that it refuses reaches the GPU. Then all writable memory is compared.
//!
//! Invariant: a step is on the disk as begun before the GPU sees it.

#![forbid(unsafe_code)]

mod bench;
mod compare;
mod error;
mod model;
mod progress;
mod report;
mod steps;

use std::path::Path;

pub use error::{Error, Result};
pub use progress::{Ending, Outcome};
pub use report::Report;

use bench::{Bench, Machine};
use model::Model;
use progress::Progress;
use steps::Step;

pub struct Selftest {
    machine: Machine,
    model: Model,
    progress: Progress,
    steps: Vec<Step>,
}

impl Selftest {
    /// Opens the GPU, and takes up the run saved in `progress_file` if there is one. Only the steps
    /// whose name contains `only` will run.
    pub fn new(progress_file: &Path, only: &str) -> Result<Self> {
        let steps = Vec::from_iter(
            steps::all()
                .into_iter()
                .filter(|step| step.name.contains(only)),
        );
        if steps.is_empty() {
            return Err(Error::NoSteps(only.into()));
        }
        let machine = Machine::open()?;
        Ok(Self {
            model: Model::new(machine.chip()),
            progress: Progress::load(progress_file, machine.description())?,
            machine,
            steps,
        })
    }

    /// How many steps an earlier run has done, and how many are left.
    pub fn counts(&self) -> [usize; 2] {
        let left = self
            .steps
            .iter()
            .filter(|step| !self.progress.has(&step.name));
        [self.progress.outcomes().len(), left.count()]
    }

    /// Runs the steps that are left, or as many as the GPU lasts for. `starting` is told of each.
    pub fn run(mut self, mut starting: impl FnMut(&str)) -> Result<Report> {
        for step in std::mem::take(&mut self.steps) {
            if self.progress.has(&step.name) {
                continue;
            }
            starting(&step.name);
            let outcome = self.attempt(&step, true)?;
            let ending = outcome.ending.clone();
            self.progress.save(outcome)?;
            let is_lost = match ending {
                Ending::Hung => true,
                Ending::Faulted(_) => !self.recover(),
                _ => false,
            };
            if is_lost {
                return Ok(self.progress.report(false));
            }
        }
        self.progress.forget()?;
        Ok(self.progress.report(true))
    }

    fn attempt(&mut self, step: &Step, saves_place: bool) -> Result<Outcome> {
        let mut bench = Bench::new(&self.machine);
        (step.record)(&mut bench)?;
        bench.recorder.finish()?;
        let prediction = self.model.run(&self.machine, bench.recorder.commands())?;
        let mut outcome = Outcome::begun(&step.name, &prediction.forms);
        if let Some(complaint) = prediction.complaint {
            outcome.ending = Ending::Refused(complaint);
            return Ok(outcome);
        }
        if saves_place {
            self.progress.save(outcome.clone())?;
        }
        outcome.ending = bench.submit();
        match outcome.ending {
            Ending::Ran => {
                compare::memory(&bench, &prediction.memory, step.tolerance, &mut outcome)
            }
            // The GPU may still be using the memory.
            Ending::Hung => std::mem::forget(bench),
            _ => {}
        }
        Ok(outcome)
    }

    /// Whether a fresh address space can still run the easiest step. If not, more faults would say
    /// nothing about their own steps.
    fn recover(&mut self) -> bool {
        Machine::open().is_ok_and(|machine| {
            self.machine = machine;
            let outcome = self.attempt(&steps::easiest(), false);
            outcome.is_ok_and(|outcome| outcome.ending == Ending::Ran)
        })
    }
}
