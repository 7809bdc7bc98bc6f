//! The M1's front end: it walks the streams that Mesa's Asahi drivers write.

mod cdm;
mod usc;
mod vdm;

use russet_lanes::{Builder, Program, Stage};
use russet_memory::{AddressSpace, GpuVa};
use russet_streams::g13::cdm::Link;
use russet_streams::g13::join_address;
use russet_streams::g13::usc::ShaderCounts;
use russet_uapi::asahi::BgEot;

use crate::fault::{Fault, Unit};
use crate::front_end::FrontEnd;
use crate::job::Job;
use crate::render::{Frame, Pass};
use crate::shader::Launch;
use crate::stream::Stream;
use usc::Pipeline;

pub struct G13;

impl FrontEnd for G13 {
    fn lift(&self, builder: Builder, memory: &AddressSpace, entry: GpuVa, stage: Stage) -> Program {
        russet_lift_g13::lift_with(builder, memory, entry, stage)
    }

    fn disassemble(&self, memory: &AddressSpace, at: GpuVa) -> (String, Option<usize>) {
        russet_lift_g13::describe(memory, at)
    }

    fn run_dispatches(&self, job: &Job, start: GpuVa) -> Result<(), Fault> {
        cdm::run(job, start)
    }

    fn run_draws(&self, job: &Job, start: GpuVa, pass: &mut Pass) -> Result<(), Fault> {
        vdm::run(job, start, pass)
    }

    fn tile_program(
        &self,
        job: &Job,
        _: &Frame,
        unit: Unit,
        program: BgEot,
    ) -> Result<Launch, Fault> {
        let counts = ShaderCounts::from_bits(program.rsrc_spec).registers();
        Pipeline {
            counts,
            pointer: program.usc.into(),
        }
        .launch(job, unit, Stage::Fragment)
    }
}

/// Follows the link whose first word is `header`. Both streams have the same.
fn follow_link(stream: &mut Stream, header: u32) -> Result<(), Fault> {
    let link = Link::from_bits(header);
    let target = GpuVa(join_address(link.target_high(), stream.read()?));
    stream.note(&link);
    stream.note_at("target", stream.block(), &target);
    stream.link(target, link.with_return())
}

/// Reads an address that has a word for its high byte, then its low word.
fn read_address(stream: &mut Stream) -> Result<GpuVa, Fault> {
    let [high, low]: [u32; 2] = stream.read()?;
    Ok(GpuVa(join_address(high as u8, low)))
}
