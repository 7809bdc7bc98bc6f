//! What differs between generations.

use russet_lanes::{Builder, Program, Stage};
use russet_memory::{AddressSpace, GpuVa};
use russet_uapi::asahi::BgEot;

use crate::fault::{Fault, Unit};
use crate::job::Job;
use crate::render::{Frame, Pass};
use crate::shader::Launch;

pub trait FrontEnd: Send + Sync {
    /// Code that cannot be read or decoded becomes a program that faults when it gets there.
    fn lift(&self, builder: Builder, memory: &AddressSpace, entry: GpuVa, stage: Stage) -> Program;

    /// The instruction at `at` as text, with its length in bytes if it has one.
    fn disassemble(&self, memory: &AddressSpace, at: GpuVa) -> (String, Option<usize>);

    /// Gives each launch of a compute stream to [`Job::dispatch`], which completes it.
    fn run_dispatches(&self, job: &Job, start: GpuVa) -> Result<(), Fault>;

    /// Gives each draw of a vertex stream to [`Pass::draw`]. Barriers need no action: a draw whose
    /// vertex shader writes memory has done so when that returns.
    fn run_draws(&self, job: &Job, start: GpuVa, pass: &mut Pass) -> Result<(), Fault>;

    /// Starts a background or end-of-tile program, which `unit` names.
    fn tile_program(
        &self,
        job: &Job,
        frame: &Frame,
        unit: Unit,
        program: BgEot,
    ) -> Result<Launch, Fault>;
}
