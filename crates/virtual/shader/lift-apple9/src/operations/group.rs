//! Special registers, operations across lanes, and the matrix unit.

use russet_isa::apple9::{self, Field, Instruction, Op, Scan, Special, coverage_word};
use russet_lanes::{
    Binary, Effect, LaneMask, Lanes, Stage, SystemValue, Unary, Value, active_lanes, semantics,
};
use russet_lift::{Reduction, Shuffle, element};

use super::{Lifter, Outcome, named};

const MATRIX_SIZE: usize = 8;

/// A lane holds two neighbours of a row. Its number interleaves the bits of row and column.
fn matrix_lane(row: usize, column: usize) -> usize {
    (row & 4) << 2 | (column & 4) << 1 | (row & 3) << 1 | (column & 2) >> 1
}

/// Arguments: each lane's two elements of A, of B and of C.
fn matrix_multiply_add(mask: LaneMask, arguments: &[Lanes], results: &mut [Lanes]) {
    let at = |matrix: usize, row, column: usize| {
        arguments[2 * matrix + column % 2].0[matrix_lane(row, column)]
    };
    for lane in active_lanes(mask) {
        let (row, first_column) = (lane >> 2 & 4 | lane >> 1 & 3, lane >> 1 & 4 | lane << 1 & 2);
        for (result, column) in results.iter_mut().zip(first_column..first_column + 2) {
            let sum = (0..MATRIX_SIZE).fold(at(2, row, column), |sum, k| {
                semantics::fma(at(0, row, k), at(1, k, column), sum)
            });
            result.0[lane] = semantics::unary(Unary::CanonicalNan, sum);
        }
    }
}

impl Lifter {
    pub(super) fn special(&mut self, i: &Instruction) -> Outcome {
        use Special::*;
        let special = named(i, Field::Special)?;
        let axis_from = |first: Special| special as u8 - first as u8;
        let is_fragment = self.stage == Stage::Fragment;
        let input = match special {
            LaneIndex | ActiveLaneRank | ActiveLaneCount => None,
            GlobalIdX | GlobalIdY if is_fragment => Some(SystemValue::Pixel(axis_from(GlobalIdX))),
            LocalIdX | LocalIdY if is_fragment => {
                Some(SystemValue::PixelInTile(axis_from(LocalIdX)))
            }
            GlobalIdX | GlobalIdY | GlobalIdZ => {
                Some(SystemValue::ThreadInGrid(axis_from(GlobalIdX)))
            }
            LocalIdX | LocalIdY | LocalIdZ => Some(SystemValue::ThreadInGroup(axis_from(LocalIdX))),
            GroupIdX | GroupIdY | GroupIdZ => Some(SystemValue::GroupInGrid(axis_from(GroupIdX))),
            GroupSizeX | GroupSizeY | GroupSizeZ => {
                Some(SystemValue::GroupSize(axis_from(GroupSizeX)))
            }
            SimdGroupIndex => Some(SystemValue::SimdIndexInGroup),
            LocalIndex => Some(SystemValue::ThreadIndexInGroup),
            Coverage => Some(SystemValue::CoverageMask),
            Layer => Some(SystemValue::Layer),
            Backfacing => Some(SystemValue::BackFacing),
            InstanceId => Some(SystemValue::InstanceId),
            VertexId => Some(SystemValue::VertexId),
        };
        let mut value = match input {
            Some(input) => self.b.input(input),
            None if special == LaneIndex => self.b.lane_index(),
            None => self.count_active(false, special == ActiveLaneRank),
        };
        if special == Coverage {
            value =
                self.b
                    .binary_constant(Binary::Mul, value, 1 | 1 << coverage_word::UNTESTED_SHIFT);
        }
        self.write(i.operand(0), value);
        Ok(())
    }

    pub(super) fn reduce(&mut self, i: &Instruction) -> Outcome {
        use apple9::Reduction::*;
        let reduction = match named(i, Field::Reduction)? {
            And => Reduction::And,
            Or => Reduction::Or,
            Xor => Reduction::Xor,
            Iadd => Reduction::Add,
            Imin => Reduction::SignedMin,
            Imax => Reduction::SignedMax,
            Umin => Reduction::UnsignedMin,
            Umax => Reduction::UnsignedMax,
            Fadd => Reduction::FloatAdd,
            Fmul => Reduction::FloatMultiply,
            Fmin => Reduction::FloatMin,
            Fmax => Reduction::FloatMax,
        };
        let only_below = named::<Scan>(i, Field::Scan)? == Scan::Exclusive;
        self.reduce_to(
            i.operand(0),
            i.operand(1),
            reduction,
            i.op() == Op::QuadReduce,
            only_below,
        );
        Ok(())
    }

    /// What each lane sees of `value` through a shuffle.
    pub fn through_shuffle(&mut self, i: &Instruction, value: Value) -> Value {
        let pattern = match i.named(Field::Pattern) {
            Some(apple9::Shuffle::Xor) => Shuffle::Xor,
            Some(apple9::Shuffle::Up) => Shuffle::Up,
            Some(apple9::Shuffle::Down) => Shuffle::Down,
            Some(apple9::Shuffle::Index) | None => Shuffle::Index,
        };
        let in_quad = matches!(i.op(), Op::QuadShuffle | Op::QuadRotate);
        let rotates = matches!(i.op(), Op::SimdRotate | Op::QuadRotate);
        self.shuffled(value, i.operand(2), pattern, in_quad, rotates)
    }

    pub(super) fn shuffle(&mut self, i: &Instruction) {
        let value = self.bits_in_all_lanes(i.operand(1));
        let value = self.through_shuffle(i, value);
        self.write(i.operand(0), value);
    }

    pub(super) fn ballot(&mut self, i: &Instruction) -> Outcome {
        let holds = self.holds(i, named(i, Field::Condition)?);
        let holds = if i.flag(Field::Invert) {
            self.b.not(holds)
        } else {
            holds
        };
        let votes = self.votes(holds, i.op() == Op::QuadBallot);
        self.write(i.operand(0), votes);
        Ok(())
    }

    pub(super) fn matrix(&mut self, i: &Instruction) {
        // Bit 1 of the mode negates C, and bit 0 does so once more in rows 0 to 3: lanes 0 to 15.
        let mode = i.get(Field::Mode) as u32;
        let [upper_sign, lower_sign] =
            [mode >> 1 ^ mode, mode >> 1].map(|negates| self.b.constant(negates << 31));
        let lane = self.b.lane_index();
        let is_upper =
            self.b
                .binary_constant(Binary::LtU, lane, matrix_lane(MATRIX_SIZE / 2, 0) as u32);
        let sign = self.b.select(is_upper, upper_sign, lower_sign);
        let mut arguments = Vec::new();
        for (matrix, index) in (1..=3).flat_map(|matrix| [(matrix, 0), (matrix, 1)]) {
            let first = i.operand(matrix);
            let operand = if first.file.is_storage() {
                element(first, index)
            } else {
                first
            };
            let value = self.float(operand);
            arguments.push(if matrix == 3 {
                self.b.binary(Binary::Xor, value, sign)
            } else {
                value
            });
        }
        let results = self.b.effect(Effect::Group {
            function: matrix_multiply_add,
            arguments: arguments.into(),
            results: 2,
        });
        for (index, &value) in results[..2].iter().enumerate() {
            self.write_float(element(i.operand(0), index), value);
        }
    }
}
