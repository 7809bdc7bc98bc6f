//! Which cells an instruction reads, releases and writes.

use std::ops::Range;

use russet_isa::apple9::{
    Atomic, BlockMode, Decoded, DepthPlanes, Element, Field, Instruction, Norm, Op, Packed,
    SampleMode, Special,
};
use russet_isa::{File, Flags, Operand};
use russet_lanes::{Cause, Stage};
use smallvec::SmallVec;

use super::{CELLS, REGISTER_CELLS, Status};

/// The slots of instructions that do not name one.
const LOCAL_ATOMIC_SLOT: i64 = 1;
const FRAME_LOAD_SLOT: i64 = 6;

#[derive(Default)]
pub struct Footprint {
    /// Each run of source cells, and whether it is released.
    sources: SmallVec<[(Range<usize>, bool); 4]>,
    /// The source that a shuffle reads from another lane.
    pub(super) shuffled: Range<usize>,
    pub(super) written: Range<usize>,
    /// Zero if the result is ready at once.
    pub(super) completes_on: Status,
    pub waits_for: Status,
}

fn has_result(op: Op) -> bool {
    use Op::*;
    !matches!(
        op,
        DeviceStore
            | DeviceAtomic
            | LocalStore
            | FrameStore
            | ImageWrite
            | BlockStore
            | WriteCoverage
            | DepthStore
            | TileStore
            | StoreVarying
    )
}

/// The halves of registers that a load or a store moves.
fn data_halves(i: &Instruction) -> u32 {
    let count = i.get(Field::Mask).count_ones();
    if i.named(Field::Element) == Some(Element::I8) {
        count.div_ceil(2)
    } else {
        count * i.operand(0).size.halves()
    }
}

/// How many halves an instruction writes, from its first operand on.
pub fn result_halves(i: &Instruction) -> u32 {
    let elements = match i.op() {
        Op::DeviceLoad | Op::LocalLoad => return data_halves(i),
        Op::Cube if i.get(Field::Mode) == 0 => return 3,
        Op::Texture if i.flag(Field::Gather) => 4,
        Op::Texture => i.get(Field::Mask).count_ones(),
        Op::PackNorm
            if matches!(i.named(Field::Norm), Some(Norm::Snorm16 | Norm::Unorm16))
                && i.operand(2) != Operand::NONE =>
        {
            2
        }
        Op::UnpackNorm => i.get(Field::Count) as u32,
        Op::UnpackFormat if i.named(Field::Packed) == Some(Packed::Rgb10a2) => 4,
        Op::UnpackFormat | Op::LoadCoefficient => 3,
        Op::MatrixMad => 2,
        _ => 1,
    };
    elements * i.operand(0).size.halves()
}

/// Which elements of the tuple at source `index` are read, as a mask.
fn source_elements(i: &Instruction, index: usize) -> u16 {
    match (i.op(), index) {
        (Op::DeviceStore | Op::LocalStore, 0) => {
            (1 << (data_halves(i) / i.operand(0).size.halves())) - 1
        }
        (Op::DeviceAtomic, 0) | (Op::LocalAtomic, 2)
            if i.named(Field::Atomic) == Some(Atomic::CompareExchange) =>
        {
            0b11
        }
        (Op::Texture, 1) => {
            SampleMode::decode(i.get(Field::Mode) as u16).map_or(0, SampleMode::parameter_words)
        }
        (Op::ImageWrite, 0) => 0xff,
        (Op::BlockStore, 0) if i.named(Field::Mode) == Some(BlockMode::Plain) => 0b111,
        (Op::BlockStore, 0) => 0b1111,
        (Op::DepthStore, 0) if i.named(Field::Planes) != Some(DepthPlanes::Stencil) => 0b11,
        (Op::MatrixMad, _) => 0b11,
        // Apple's compiler leaves any register in the second source of a table that ignores it.
        (Op::Logic, 2) if i.get(Field::Truth) >> 2 == i.get(Field::Truth) & 0b11 => 0,
        _ => 1,
    }
}

/// The tested driver finds that these sources are lost although no known bit releases them. One of
/// the unknown bits may, so this holds only while those have their usual values.
fn is_destroyed(i: &Decoded, index: usize) -> bool {
    let is_named = matches!(
        (i.op(), index),
        (Op::LocalStore | Op::FrameStore, 0)
            | (Op::LocalAtomic, 2 | 3)
            | (Op::InterpolationPosition, 1)
    );
    is_named && !i.has_unusual_bits()
}

fn slot_of(i: &Instruction) -> i64 {
    let is_late = match i.op() {
        Op::LocalAtomic => return LOCAL_ATOMIC_SLOT,
        Op::FrameLoad => return FRAME_LOAD_SLOT,
        Op::DeviceLoad
        | Op::LocalLoad
        | Op::Texture
        | Op::TileLoad
        | Op::LoadCoefficient
        | Op::AtomicResult => true,
        // The tested driver waits only for the registers that come from outside the core.
        Op::GetSpecial => i.get(Field::Special) >= Special::Coverage as i64,
        _ => i.operand(0).file == File::Export || i.operand(1).file == File::Frame,
    };
    if is_late { i.get(Field::Slot) } else { 0 }
}

impl Footprint {
    /// Fails if an operand reaches past the end of its file.
    pub fn of(i: &Decoded, stage: Stage) -> Result<Self, Cause> {
        let cells = |operand: Operand, first: u32, halves: u32| {
            let (base, end) = match operand.file {
                File::Register => (0, REGISTER_CELLS),
                File::Export if stage != Stage::Preamble => (REGISTER_CELLS, CELLS),
                _ => return Ok(0..0),
            };
            let start = base + (operand.number + first) as usize;
            let cells = start..start + halves as usize;
            if cells.end <= end {
                Ok(cells)
            } else {
                Err(Cause::rule(format!(
                    "reaches past the last register with {operand}"
                )))
            }
        };
        let mut footprint = Self {
            // A texture instruction waits for its parameters, on slot 1, by itself.
            waits_for: i.get(Field::Wait) as Status | Status::from(i.op() == Op::Texture),
            ..Self::default()
        };
        for (index, &operand) in i.operands().iter().enumerate() {
            if index == 0 && has_result(i.op()) {
                footprint.written = cells(operand, 0, result_halves(i))?;
                footprint.completes_on = (1 << slot_of(i) >> 1) as Status;
                continue;
            }
            let (mut elements, halves) = (source_elements(i, index), operand.size.halves());
            let is_released = operand.has(Flags::RELEASE) || is_destroyed(i, index);
            while elements != 0 {
                let first = elements.trailing_zeros();
                let count = (elements >> first).trailing_ones();
                footprint
                    .sources
                    .push((cells(operand, first * halves, count * halves)?, is_released));
                elements &= u16::MAX << (first + count);
            }
        }
        if matches!(
            i.op(),
            Op::SimdShuffle | Op::QuadShuffle | Op::SimdRotate | Op::QuadRotate
        ) {
            footprint.shuffled = footprint.sources[0].0.clone();
        }
        Ok(footprint)
    }

    pub(super) fn read(&self) -> impl Iterator<Item = usize> {
        self.sources.iter().flat_map(|(cells, _)| cells.clone())
    }

    /// Those that the instruction also writes are left out.
    pub(super) fn released(&self) -> impl Iterator<Item = usize> {
        let released = self
            .sources
            .iter()
            .filter(|source| source.1)
            .flat_map(|(cells, _)| cells.clone());
        released.filter(|cell| !self.written.contains(cell))
    }
}
