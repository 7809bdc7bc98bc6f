//! Runs recorded commands: on the virtual GPU, through the firmware model, or on a render node.

mod firmware;
mod node;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use russet_capture::{Command, Info, PageWrite, Work};
use russet_firmware::{Firmware, Memory, Report};
use russet_gpu::{Chip, Config, Gpu};

use self::firmware::Board;
use self::node::Node;
use crate::{Failure, Loader, Outcome, Result};

#[derive(Clone, Debug)]
pub enum Target {
    /// Commands with firmware events go through the firmware model.
    Model(Config),
    /// The machine's first Apple GPU.
    Node,
}

pub struct Replayer(Route);

enum Route {
    Model(Box<Model>),
    Node(Box<Node>),
}

struct Model {
    gpu: Gpu,
    loader: Loader,
    /// Each process of the run had a firmware of its own.
    boards: HashMap<u32, Board>,
}

/// Called when the doorbells have rung and before the work runs.
pub type Watcher<'a> = &'a mut dyn FnMut(&Firmware, &Memory);

/// The virtual GPU as the capture's run had it.
pub fn recorded_config(info: &Info) -> Config {
    Config {
        lenient: info.lenient,
        vertex_buffer_bytes: info.vertex_buffer_bytes,
        ..Config::new(info.chip)
    }
}

impl Replayer {
    pub fn new(target: Target) -> Result<Self> {
        Ok(Self(match target {
            Target::Model(config) => Route::Model(Box::new(Model {
                gpu: Gpu::new(config),
                loader: Loader::default(),
                boards: HashMap::new(),
            })),
            Target::Node => Route::Node(Box::new(Node::open()?)),
        }))
    }

    pub fn chip(&self) -> Chip {
        match &self.0 {
            Route::Model(model) => model.gpu.config().chip,
            Route::Node(node) => node.chip,
        }
    }

    /// Whether the command can only run after all earlier ones of its process.
    pub fn needs_history(&self, command: &Command) -> bool {
        matches!(self.0, Route::Model(_)) && !command.bus.is_empty()
    }

    pub fn run(&mut self, process: u32, command: &Command) -> Result<Outcome> {
        self.run_watching(process, command, &mut |_, _| {})
    }

    pub fn run_watching(
        &mut self,
        process: u32,
        command: &Command,
        watcher: Watcher,
    ) -> Result<Outcome> {
        match &mut self.0 {
            Route::Node(node) => node.run(command),
            Route::Model(model) if command.bus.is_empty() => model.run_directly(command),
            Route::Model(model) if !model.gpu.config().chip.is_apple9() => {
                Err(crate::Error::NoFirmware(model.gpu.config().chip))
            }
            Route::Model(model) => {
                let board = model
                    .boards
                    .entry(process)
                    .or_insert_with(|| Board::new(model.gpu.config()));
                board.run(command, watcher)
            }
        }
    }

    /// Switches off the firmware of a process that has ended, or that is to start again.
    pub fn end(&mut self, process: u32) {
        if let Route::Model(model) = &mut self.0 {
            model.boards.remove(&process);
        }
    }
}

impl Model {
    fn run_directly(&mut self, command: &Command) -> Result<Outcome> {
        let space = self.loader.load(&command.memory)?;
        let ran = catch_unwind(AssertUnwindSafe(|| match &command.work {
            Work::Render(render) => self.gpu.render(&space, command.usc_base, render),
            Work::Compute(compute) => self.gpu.compute(&space, command.usc_base, compute),
        }));
        let report = ran.map_or(Some(Report::Panic), |ran| ran.err().map(Report::Fault));
        Ok(model_outcome(
            &self.gpu,
            Vec::from_iter(report),
            self.loader.take_changes(),
        ))
    }
}

fn model_outcome(gpu: &Gpu, reports: Vec<Report>, results: Vec<PageWrite>) -> Outcome {
    Outcome {
        fault: (!reports.is_empty()).then_some(Failure::Model(reports)),
        results,
        warnings: gpu
            .take_warnings()
            .iter()
            .map(ToString::to_string)
            .collect(),
        statistics: gpu.take_statistics(),
    }
}
