//! Operations across lanes: derivatives, votes, ballots, shuffles and reductions.

use russet_ir::{
    Alu, Axis, Machine, SUBGROUP_SIZE, Scan, Shader, Stage, SystemValue, Type, Value, Values,
};
use smallvec::smallvec;
use spirv::{BuiltIn, GroupOperation, Op};

use super::Reader;
use crate::error::{Result, malformed, unsupported};
use crate::module::Instruction;
use crate::types::Class;

impl Reader<'_> {
    /// The value of a built-in that is a mask of lanes relative to this one.
    pub(super) fn lane_mask(&self, builtin: BuiltIn) -> Option<Value> {
        let b = self.b;
        let from_lane = |bits: u32| b.ishl(bits, self.lane());
        Some(match builtin {
            BuiltIn::SubgroupEqMask => from_lane(1),
            BuiltIn::SubgroupGeMask => from_lane(!0),
            BuiltIn::SubgroupGtMask => from_lane(!1),
            BuiltIn::SubgroupLeMask => b.inot(from_lane(!1)),
            BuiltIn::SubgroupLtMask => b.inot(from_lane(!0)),
            _ => return None,
        })
    }

    fn lane(&self) -> Value {
        self.b.system(SystemValue::LaneInSubgroup)
    }

    fn ballot(&self, condition: Value) -> Result<Value> {
        match self.b.type_of(condition) {
            Type::Bool => Ok(self.b.machine(Machine::Ballot, &[condition])[0]),
            _ => malformed("a vote is not on a Boolean"),
        }
    }

    /// Applies an operation on words to a word or a Boolean.
    fn as_word(&self, value: Value, operation: impl Fn(Value) -> Value) -> Value {
        match self.b.type_of(value) {
            Type::Bool => self.b.ine(operation(self.b.bool_to_word(value)), 0),
            _ => operation(value),
        }
    }

    fn shuffle(&self, words: &[Value], lane: Value) -> Values {
        let lane = self.b.iand(lane, SUBGROUP_SIZE - 1);
        words
            .iter()
            .map(|&word| {
                self.as_word(word, |word| {
                    self.b.machine(Machine::Shuffle, &[word, lane])[0]
                })
            })
            .collect()
    }

    pub(super) fn subgroup(&self, inst: &Instruction) -> Result<Option<Values>> {
        use Op::*;
        let b = self.b;
        let scalar = |index| self.first_word(inst.word(index)?);
        let first_lane = || self.ballot(Shader::TRUE).map(|active| b.find_lsb(active));
        let shuffle = |lane| {
            self.operand(inst, 3)
                .map(|data| self.shuffle(&data.words, lane))
        };
        let bit = |mask, index| b.ine(b.iand(b.ushr(mask, index), 1), 0);
        Ok(Some(match inst.op {
            DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse
            | FwidthCoarse => self.derivative(inst)?,
            GroupNonUniformElect => smallvec![b.ieq(first_lane()?, self.lane())],
            GroupNonUniformAny => smallvec![b.ine(self.ballot(scalar(3)?)?, 0)],
            GroupNonUniformAll => smallvec![b.ieq(self.ballot(b.not(scalar(3)?))?, 0)],
            GroupNonUniformAllEqual => {
                let data = self.operand(inst, 3)?;
                let ty = data.ty.scalar()?;
                let differs = |(&own, first): (&Value, Value)| match ty.class {
                    Class::Bool => b.xor(own, first),
                    Class::Float => b.fne(self.widen(own, ty, false), self.widen(first, ty, false)),
                    _ => b.ine(own, first),
                };
                let any = data
                    .words
                    .iter()
                    .zip(shuffle(first_lane()?)?)
                    .map(differs)
                    .fold(Shader::FALSE, |x, y| b.or(x, y));
                smallvec![b.ieq(self.ballot(any)?, 0)]
            }
            GroupNonUniformBallot => smallvec![
                self.ballot(scalar(3)?)?,
                b.constant(0),
                b.constant(0),
                b.constant(0)
            ],
            GroupNonUniformInverseBallot => smallvec![bit(scalar(3)?, self.lane())],
            GroupNonUniformBallotBitExtract => smallvec![bit(scalar(3)?, scalar(4)?)],
            GroupNonUniformBallotFindLSB => smallvec![b.find_lsb(scalar(3)?)],
            GroupNonUniformBallotFindMSB => smallvec![b.find_msb(scalar(3)?)],
            GroupNonUniformBallotBitCount => {
                let counted = match inst.named(3, GroupOperation::from_u32)? {
                    GroupOperation::InclusiveScan => self.lane_mask(BuiltIn::SubgroupLeMask),
                    GroupOperation::ExclusiveScan => self.lane_mask(BuiltIn::SubgroupLtMask),
                    _ => None,
                };
                smallvec![b.bit_count(b.iand(scalar(4)?, counted.unwrap_or(b.constant(u32::MAX))))]
            }
            GroupNonUniformBroadcastFirst => shuffle(first_lane()?)?,
            GroupNonUniformBroadcast | GroupNonUniformShuffle => shuffle(scalar(4)?)?,
            GroupNonUniformShuffleXor => shuffle(b.ixor(self.lane(), scalar(4)?))?,
            GroupNonUniformShuffleUp => shuffle(b.isub(self.lane(), scalar(4)?))?,
            GroupNonUniformShuffleDown => shuffle(b.iadd(self.lane(), scalar(4)?))?,
            GroupNonUniformQuadBroadcast => shuffle(b.ior(b.iand(self.lane(), !3), scalar(4)?))?,
            GroupNonUniformQuadSwap => shuffle(b.ixor(self.lane(), b.iadd(scalar(4)?, 1)))?,
            GroupNonUniformRotateKHR => {
                let within = inst
                    .word(5)
                    .map_or(Ok(SUBGROUP_SIZE), |size| self.literal(size))?
                    .wrapping_sub(1);
                shuffle(b.ior(
                    b.iand(self.lane(), !within),
                    b.iand(b.iadd(self.lane(), scalar(4)?), within),
                ))?
            }
            op => return reduction(op).map(|alu| self.reduce(inst, alu)).transpose(),
        }))
    }

    fn derivative(&self, inst: &Instruction) -> Result<Values> {
        use Op::*;
        let b = self.b;
        if self.entry.point.stage != Stage::Fragment {
            return unsupported("derivatives in the stage", self.entry.point.stage);
        }
        let coarse = matches!(inst.op, DPdxCoarse | DPdyCoarse | FwidthCoarse);
        let along = |axis, value| b.machine(Machine::Derivative { axis, coarse }, &[value])[0];
        let derive = |value| match inst.op {
            DPdx | DPdxFine | DPdxCoarse => along(Axis::X, value),
            DPdy | DPdyFine | DPdyCoarse => along(Axis::Y, value),
            _ => b.fadd(b.fabs(along(Axis::X, value)), b.fabs(along(Axis::Y, value))),
        };
        self.narrow_result(
            inst,
            self.numbers(self.operand(inst, 2)?, false)?
                .into_iter()
                .map(derive)
                .collect(),
        )
    }

    /// The mask of the lanes whose values a scan gives to this one.
    fn lanes_combined(&self, scan: Scan) -> Value {
        let b = self.b;
        match scan {
            Scan::Inclusive => b.inot(b.ishl(!1u32, self.lane())),
            Scan::Exclusive => b.inot(b.ishl(!0u32, self.lane())),
            Scan::Reduce(size) => {
                let size = u32::from(size);
                b.ishl(
                    u32::MAX >> (SUBGROUP_SIZE - size),
                    b.iand(self.lane(), !(size - 1)),
                )
            }
        }
    }

    fn reduce(&self, inst: &Instruction, alu: Alu) -> Result<Values> {
        let b = self.b;
        let scan = match inst.named(3, GroupOperation::from_u32)? {
            GroupOperation::Reduce => Scan::Reduce(SUBGROUP_SIZE as u8),
            GroupOperation::InclusiveScan => Scan::Inclusive,
            GroupOperation::ExclusiveScan => Scan::Exclusive,
            GroupOperation::ClusteredReduce => match self.literal(inst.word(5)?)? {
                size if size.is_power_of_two() => Scan::Reduce(size.min(SUBGROUP_SIZE) as u8),
                _ => return malformed("a cluster's size is not a power of two"),
            },
            other => return unsupported("group operation", other),
        };
        let data = self.operand(inst, 4)?;
        if data.ty.scalar()?.bits == 64 {
            let lanes = b.iand(self.ballot(Shader::TRUE)?, self.lanes_combined(scan));
            return self.wide_reduction(inst.word(4)?, alu, lanes);
        }
        let is_signed = matches!(alu, Alu::IMin | Alu::IMax);
        let half = 1i32 << (data.ty.scalar()?.bits.min(32) - 1);
        let combine = |word| {
            let result = b.machine(Machine::Subgroup(alu, scan), &[word])[0];
            // The identity of a signed minimum or maximum depends on the width.
            if is_signed {
                b.imin(b.imax(result, half.wrapping_neg()), half.wrapping_sub(1))
            } else {
                result
            }
        };
        self.narrow_result(
            inst,
            self.numbers(data, is_signed)?
                .into_iter()
                .map(|value| self.as_word(value, combine))
                .collect(),
        )
    }
}

fn reduction(op: Op) -> Option<Alu> {
    use Op::*;
    Some(match op {
        GroupNonUniformIAdd => Alu::IAdd,
        GroupNonUniformFAdd => Alu::FAdd,
        GroupNonUniformIMul => Alu::IMul,
        GroupNonUniformFMul => Alu::FMul,
        GroupNonUniformSMin => Alu::IMin,
        GroupNonUniformUMin => Alu::UMin,
        GroupNonUniformFMin => Alu::FMin,
        GroupNonUniformSMax => Alu::IMax,
        GroupNonUniformUMax => Alu::UMax,
        GroupNonUniformFMax => Alu::FMax,
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => Alu::And,
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => Alu::Or,
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => Alu::Xor,
        _ => return None,
    })
}
