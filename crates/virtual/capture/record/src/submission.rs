//! What a capture says: the run, its submissions and their commands.

use russet_memory::GpuVa;
use russet_uapi::Chip;
use russet_uapi::asahi::{CmdCompute, CmdRender};

use crate::{BusEvent, PageWrite, Snapshot};

/// The run that was recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Info {
    pub chip: Chip,
    pub lenient: bool,
    /// The size that the tiled vertex buffer was fixed at.
    pub vertex_buffer_bytes: Option<u64>,
    pub driver: String,
    /// With its arguments.
    pub program: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Submission {
    /// A file numbers its processes from 1, in the order of their first submissions.
    pub process: u32,
    pub process_name: String,
    /// Counted from 1 in each process, with the submissions that were not recorded.
    pub number: u64,
    /// Counted likewise. A frame ends with each submission that renders.
    pub frame: u64,
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    Render(Box<CmdRender>),
    Compute(CmdCompute),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    pub work: Work,
    /// What the streams' 32-bit shader addresses are relative to.
    pub usc_base: GpuVa,
    /// As the command found it.
    pub memory: Snapshot,
    /// The pages that it changed, in order. A fault leaves none, since how far work got is chance.
    pub results: Vec<PageWrite>,
    /// The report, if it failed.
    pub fault: Option<String>,
    /// In a firmware-level capture, what the kernel did since the process's last command ended.
    pub bus: Vec<BusEvent>,
}

impl Info {
    pub fn new(chip: Chip) -> Self {
        Self {
            chip,
            lenient: false,
            vertex_buffer_bytes: None,
            driver: String::new(),
            program: Vec::new(),
        }
    }
}

impl Command {
    /// A command that has not run.
    pub fn new(work: Work, usc_base: GpuVa, memory: Snapshot) -> Self {
        Self {
            work,
            usc_base,
            memory,
            results: Vec::new(),
            fault: None,
            bus: Vec::new(),
        }
    }

    /// Memory as the command left it.
    pub fn after(&self) -> Snapshot {
        self.memory.with(&self.results)
    }
}
