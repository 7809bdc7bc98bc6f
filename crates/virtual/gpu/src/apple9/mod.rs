//! The front end of the M4 and the A18 Pro.
//!
//! Facts come from the GravityLinux Mesa driver's `agx_apple9.c`, as `russet_streams::apple9` lays
//! them out. A word with bits that no source shows is a fault: nothing says what it would do.

mod launch;
mod vertex;

use russet_lanes::{Builder, Program, Stage};
use russet_memory::{AddressSpace, GpuVa};
use russet_streams::apple9::{DecodeError, UscOffset, cdm, launch::PROGRAM_ALIGNMENT_BYTES};
use russet_uapi::asahi::BgEot;

use launch::Launcher;

use crate::compute::Grid;
use crate::fault::{Fault, Unit};
use crate::front_end::FrontEnd;
use crate::inspect::BlockKind;
use crate::job::Job;
use crate::pool::Spares;
use crate::render::{Frame, Pass};
use crate::shader::Launch;
use crate::stream::Stream;

#[derive(Default)]
pub struct Apple9 {
    launchers: Spares<Launcher>,
}

/// Reads and decodes the next block of either stream.
fn next_block<Block: std::fmt::Debug, const N: usize>(
    stream: &mut Stream,
    decode: impl Fn(&[u32; N]) -> Result<(Block, usize), DecodeError>,
) -> Result<Block, Fault> {
    let mut words = [0; N];
    words[0] = stream.begin_block()?;
    stream.peek(&mut words[1..]);
    let (block, length) = decode(&words).map_err(|error| {
        stream.inspect(|log| log.note_error("block", stream.block(), &error));
        stream.fault(format!("cannot be decoded: {error}"))
    })?;
    stream.skip_words(length - 1)?;
    stream.note(&block);
    stream.mark(BlockKind::State);
    Ok(block)
}

impl FrontEnd for Apple9 {
    fn lift(&self, builder: Builder, memory: &AddressSpace, entry: GpuVa, stage: Stage) -> Program {
        russet_lift_apple9::lift_with(builder, memory, entry, stage)
    }

    fn disassemble(&self, memory: &AddressSpace, at: GpuVa) -> (String, Option<usize>) {
        russet_lift_apple9::describe(memory, at)
    }

    fn run_dispatches(&self, job: &Job, start: GpuVa) -> Result<(), Fault> {
        let mut launcher = self.launchers.lend();
        let mut stream = Stream::new(job, Unit::ComputeStream, start);
        loop {
            match next_block(&mut stream, cdm::Block::decode)? {
                cdm::Block::Launch { program, grid } => {
                    stream.mark(BlockKind::Dispatch);
                    let grid = match grid {
                        cdm::Grid::Direct { threads, group } => Grid { threads, group },
                        cdm::Grid::IndirectGroups { address, group } => {
                            Grid::of_groups(stream.read_at(GpuVa(address))?, group)
                        }
                        cdm::Grid::IndirectThreadsAndGroup { address } => {
                            let [threads, group] = stream.read_at(GpuVa(address))?;
                            Grid { threads, group }
                        }
                    };
                    let launch = launcher.start(job, GpuVa(program), Stage::Compute, None)?;
                    job.dispatch(stream.block(), &launch, grid)?;
                }
                cdm::Block::Barrier { .. } => {}
                cdm::Block::Link { target } => stream.link(GpuVa(target), false)?,
                cdm::Block::Terminate => {
                    stream.mark(BlockKind::End);
                    return Ok(());
                }
            }
        }
    }

    fn run_draws(&self, job: &Job, start: GpuVa, pass: &mut Pass) -> Result<(), Fault> {
        vertex::run(job, &mut self.launchers.lend(), start, pass)
    }

    fn tile_program(
        &self,
        job: &Job,
        frame: &Frame,
        unit: Unit,
        program: BgEot,
    ) -> Result<Launch, Fault> {
        let at = GpuVa(UscOffset(program.usc).address());
        if !program.usc.is_multiple_of(PROGRAM_ALIGNMENT_BYTES) || program.rsrc_spec != 0 {
            return Err(Fault::rule(
                unit,
                at,
                "has the tag bits or the resource word of an earlier generation",
            ));
        }
        self.launchers
            .lend()
            .start(job, at, Stage::Fragment, Some(frame))
    }
}
