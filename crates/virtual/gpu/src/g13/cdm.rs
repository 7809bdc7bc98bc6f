//! The compute stream. Each launch ends before the next begins, so barriers have nothing to order.

use russet_lanes::Stage;
use russet_memory::GpuVa;
use russet_streams::g13::cdm::{Barrier, BlockHeader, BlockType, Launch, LaunchMode};

use super::usc::Pipeline;
use super::{follow_link, read_address};
use crate::compute::Grid;
use crate::fault::{Fault, Unit};
use crate::inspect::BlockKind;
use crate::job::Job;
use crate::stream::Stream;

pub fn run(job: &Job, start: GpuVa) -> Result<(), Fault> {
    let mut stream = Stream::new(job, Unit::ComputeStream, start);
    loop {
        let header = stream.begin_block()?;
        match BlockHeader::from_bits(header).block_type() {
            BlockType::Launch => dispatch(job, &mut stream, header.into())?,
            BlockType::Link => follow_link(&mut stream, header)?,
            BlockType::Barrier if !Barrier::from_bits(header).returns() => {
                stream.note(&Barrier::from_bits(header));
                stream.mark(BlockKind::State);
            }
            BlockType::Barrier | BlockType::Return => stream.return_from_link()?,
            BlockType::Terminate => {
                stream.mark(BlockKind::End);
                return Ok(());
            }
            BlockType::Reserved(code) => {
                stream.note(&BlockHeader::from_bits(header));
                return Err(stream.fault(format!("has a block of the unknown type {code}")));
            }
        }
    }
}

fn dispatch(job: &Job, stream: &mut Stream, header: Launch) -> Result<(), Fault> {
    let pipeline = Pipeline {
        counts: header.counts(),
        pointer: stream.read::<u32>()?.into(),
    };
    stream.note(&header);
    stream.note(&pipeline.pointer);
    let grid = match header.mode() {
        LaunchMode::Direct => Grid {
            threads: stream.read()?,
            group: stream.read()?,
        },
        LaunchMode::IndirectGrid => {
            let counts = read_address(stream)?;
            Grid::of_groups(stream.read_at(counts)?, stream.read()?)
        }
        LaunchMode::IndirectGridAndGroup => {
            let sizes = read_address(stream)?;
            let [threads, group] = stream.read_at(sizes)?;
            Grid { threads, group }
        }
        LaunchMode::Reserved(code) => {
            return Err(stream.fault(format!("launches in the unknown mode {code}")));
        }
    };
    stream.note(&grid);
    stream.mark(BlockKind::Dispatch);
    // An empty grid starts no thread, not even a preamble, whose inputs may not be there.
    if grid.threads.contains(&0) {
        return Ok(());
    }
    let launch = pipeline.launch(job, Unit::Shader(Stage::Compute), Stage::Compute)?;
    job.dispatch(stream.block(), &launch, grid)
}
