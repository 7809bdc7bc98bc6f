//! Takes blocks out of control streams by linking past them, which hardware can run too.

use std::collections::BTreeSet;

use russet_capture::Work;
use russet_gpu::inspect::{BlockKind, Inspection};
use russet_memory::GpuVa;
use russet_streams::apple9::{self, CONTEXT_BASE, ContextOffset};
use russet_streams::g13::{cdm, vdm};
use russet_uapi::Chip;
use zerocopy::IntoBytes;

use super::case::Case;

/// A block of one command's stream. They sort by command, and then by address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockName {
    command: usize,
    at: GpuVa,
    end: GpuVa,
}

pub const WORK: &[BlockKind] = &[BlockKind::Draw, BlockKind::Dispatch];
pub const STATE: &[BlockKind] = &[BlockKind::State];

/// The blocks of these kinds that the GPU reached. There is an inspection for each command.
pub fn list(inspections: &[Option<Inspection>], kinds: &[BlockKind]) -> BTreeSet<BlockName> {
    let mut names = BTreeSet::new();
    for (command, inspection) in inspections.iter().enumerate() {
        let blocks = inspection.iter().flat_map(|inspection| &inspection.blocks);
        let wanted = blocks.filter(|block| kinds.contains(&block.kind));
        names.extend(wanted.map(|block| BlockName {
            command,
            at: block.at,
            end: block.at + block.size_bytes,
        }));
    }
    names
}

/// Neighbours share one link. A block of one word stays unless it has such a neighbour.
pub fn without(case: &Case, chip: Chip, dropped: &BTreeSet<BlockName>) -> Option<Case> {
    let (mut case, dropped) = (case.clone(), Vec::from_iter(dropped));
    for run in dropped.chunk_by(|one, next| (one.command, one.end) == (next.command, next.at)) {
        let (first, end) = (run[0], run[run.len() - 1].end);
        let (_, command) = &mut case.0[first.command];
        let link = link(chip, &command.work, end);
        if end.0.wrapping_sub(first.at.0) >= size_of_val(&link) as u64 {
            command.memory.write(first.at, link.as_bytes()).ok()?;
        }
    }
    Some(case)
}

fn link(chip: Chip, work: &Work, target: GpuVa) -> [u32; 2] {
    let absolute = |block_type| {
        let link = cdm::Link::new()
            .with_block_type(block_type)
            .with_target_high((target.0 >> 32) as u8);
        [link.into_bits(), target.0 as u32]
    };
    match work {
        Work::Compute(_) => absolute(cdm::BlockType::Link.into_bits()),
        Work::Render(_) if chip.is_apple9() => {
            let target = ContextOffset(target.0.wrapping_sub(CONTEXT_BASE) as u32);
            let words = apple9::vdm::Block::Link { target }.encode();
            [words[0], words[1]]
        }
        Work::Render(_) => absolute(vdm::BlockType::Link.into_bits()),
    }
}
