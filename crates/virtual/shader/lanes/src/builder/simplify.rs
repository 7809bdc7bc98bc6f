//! Local rewrites. Most undo the packing and masking that lifting 16-bit registers leaves behind.
//!
//! Invariant: a rewrite gives the same bits as the original for every input.

use super::Builder;
use super::arithmetic::is_float;
use crate::{Binary, Op, Unary, Value};

const LOW_HALF: u32 = 0xffff;

/// What holds for a value in every lane.
#[derive(Clone, Copy)]
pub(super) struct Facts {
    /// The bits that can be set.
    pub bits: u32,
    /// All ones or zero.
    pub is_mask: bool,
    /// May be a NaN whose sign and payload differ between engines.
    pub loose_nan: bool,
}

impl Builder {
    pub(super) fn facts_of(&self, op: Op) -> Facts {
        use Binary::*;
        let of = |value: Value| self.facts[value.index()];
        let unknown = Facts {
            bits: u32::MAX,
            is_mask: false,
            loose_nan: false,
        };
        let with_bits = |bits| Facts { bits, ..unknown };
        let either = |a, b| Facts {
            bits: of(a).bits | of(b).bits,
            is_mask: of(a).is_mask && of(b).is_mask,
            ..unknown
        };
        let up_to = |limit: Option<u32>| {
            with_bits(limit.map_or(u32::MAX, |n| u32::MAX.unbounded_shr(n.leading_zeros())))
        };
        let computed_float = Facts {
            loose_nan: true,
            ..unknown
        };
        match op {
            Op::Constant(word) => Facts {
                is_mask: word == 0 || word == u32::MAX,
                ..with_bits(word)
            },
            Op::LaneIndex => with_bits(crate::LANES as u32 - 1),
            Op::Unary(Unary::FNeg | Unary::FAbs, a) => Facts {
                loose_nan: of(a).loose_nan,
                ..unknown
            },
            Op::Unary(Unary::F32ToF16, _) => with_bits(LOW_HALF),
            Op::Unary(Unary::FSaturate | Unary::CanonicalNan, _) => unknown,
            Op::Unary(Unary::I32ToF32 | Unary::U32ToF32 | Unary::F32ToI32 | Unary::F32ToU32, _) => {
                unknown
            }
            Op::Unary(..) | Op::Fma(..) | Op::Interpolate { .. } => computed_float,
            Op::Binary(Eq | LtS | LtU | FEq | FLt | FLe, ..) => Facts {
                is_mask: true,
                ..unknown
            },
            Op::Binary(op, ..) if is_float(op) => computed_float,
            Op::Binary(And, a, b) => Facts {
                bits: of(a).bits & of(b).bits,
                ..either(a, b)
            },
            Op::Binary(AndNot, a, b) => Facts {
                bits: of(a).bits,
                ..either(a, b)
            },
            Op::Binary(Or | Xor | MinS | MaxS | MinU | MaxU, a, b) | Op::Select(_, a, b) => {
                either(a, b)
            }
            Op::Binary(Add, a, b) => up_to(of(a).bits.checked_add(of(b).bits)),
            Op::Binary(Mul, a, b) => up_to(of(a).bits.checked_mul(of(b).bits)),
            Op::Binary(op @ (Shl | ShrU), a, b) => self.as_constant(b).map_or(unknown, |count| {
                with_bits(crate::semantics::binary(op, of(a).bits, count))
            }),
            Op::Binary(PackHalves, a, b) => with_bits(of(a).bits & LOW_HALF | of(b).bits << 16),
            Op::QuadSwizzle(a, _) => of(a),
            _ => unknown,
        }
    }

    pub(super) fn simplify_unary(&mut self, op: Unary, a: Value) -> Option<Value> {
        use Unary::*;
        let reads_float = !matches!(
            op,
            FNeg | FAbs | F16ToF32 | F32ToF16 | I32ToF32 | U32ToF32 | CanonicalNan
        );
        match (op, self.op(a)) {
            (F16ToF32, Op::Unary(F32ToF16, wide)) => Some(self.unary(RoundToF16, wide)),
            (F16ToF32, _) if self.low_half_source(a) != a => {
                Some(self.unary(op, self.low_half_source(a)))
            }
            (RoundToF16, Op::Unary(RoundToF16 | F16ToF32, _))
            | (FSaturate, Op::Unary(FSaturate, _)) => Some(a),
            (FNeg, Op::Unary(FNeg, inner)) => Some(inner),
            (U32ToF32, _) if self.bits(a).cast_signed() >= 0 => Some(self.unary(I32ToF32, a)),
            (_, Op::Unary(CanonicalNan, inner)) if reads_float => Some(self.unary(op, inner)),
            _ => None,
        }
    }

    pub(super) fn simplify_binary(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        if let Some(simpler) = self
            .as_constant(b)
            .and_then(|word| self.simplify_with_constant(op, a, word))
        {
            return Some(simpler);
        }
        let inverse_of = |value| self.inverse_of(value);
        match (op, self.op(a), self.op(b)) {
            (And | Or | MinS | MaxS | MinU | MaxU, ..) if a == b => Some(a),
            (Xor | Sub | AndNot | LtS | LtU, ..) if a == b => Some(self.constant(0)),
            (Eq, ..) if a == b => Some(self.constant(u32::MAX)),
            (And | AndNot, Op::Constant(0), _) => Some(a),
            (AndNot, Op::Constant(u32::MAX), _) => Some(self.not(b)),
            (And, ..) if inverse_of(b).is_some() => {
                Some(self.binary(AndNot, a, self.inverse_of(b)?))
            }
            (And, ..) if inverse_of(a).is_some() => {
                Some(self.binary(AndNot, b, self.inverse_of(a)?))
            }
            (LtU, ..) if (self.bits(a) | self.bits(b)).cast_signed() >= 0 => {
                Some(self.binary(LtS, a, b))
            }
            (FAdd, _, Op::Unary(Unary::FNeg, inner)) => Some(self.binary(FSub, a, inner)),
            (FAdd, Op::Unary(Unary::FNeg, inner), _) => Some(self.binary(FSub, b, inner)),
            (PackHalves, _, Op::Binary(ShrU, whole, count))
                if self.as_constant(count) == Some(16)
                    && self.low_half_source(a) == self.low_half_source(whole) =>
            {
                Some(whole)
            }
            (PackHalves, ..) if (self.low_half_source(a), self.low_half_source(b)) != (a, b) => {
                Some(self.binary(op, self.low_half_source(a), self.low_half_source(b)))
            }
            _ => None,
        }
    }

    fn simplify_with_constant(&mut self, op: Binary, a: Value, word: u32) -> Option<Value> {
        use Binary::*;
        let bits = self.bits(a);
        match (op, self.op(a), word) {
            (Add | Sub | Or | Xor | Shl | ShrU | ShrS | MaxU, _, 0) | (Mul, _, 1) => Some(a),
            (Mul | MulHighU | MulHighS | MinU | LtU, _, 0) => Some(self.constant(0)),
            (Or, _, u32::MAX) => Some(self.constant(word)),
            (AndNot, ..) => Some(self.binary_constant(And, a, !word)),
            (Mul, ..) if word.is_power_of_two() => Some(self.binary_constant(Shl, a, word.ilog2())),
            (And, ..) if bits & word == 0 => Some(self.constant(0)),
            (And, ..) if bits & !word == 0 => Some(a),
            (MinU, ..) if bits <= word => Some(a),
            (ShrU, ..) if bits.unbounded_shr(word) == 0 => Some(self.constant(0)),
            (Eq, ..) if word & !bits != 0 => Some(self.constant(0)),
            (And, Op::Binary(PackHalves, low, _), ..=LOW_HALF) => {
                Some(self.binary_constant(And, low, word))
            }
            (ShrU, Op::Binary(PackHalves, _, high), 16) => {
                Some(self.binary_constant(And, high, LOW_HALF))
            }
            (PackHalves, _, 0) => Some(self.binary_constant(And, a, LOW_HALF)),
            (And | Xor | Add, Op::Binary(inner_op, inner, other), _) if inner_op == op => {
                let other = self.as_constant(other)?;
                Some(self.binary_constant(op, inner, crate::semantics::binary(op, other, word)))
            }
            (Eq, _, 0) if self.facts[a.index()].is_mask => Some(self.not(a)),
            (Eq, Op::Binary(And, mask, other), _) if self.facts[mask.index()].is_mask => {
                let zero = self.constant(0);
                self.as_constant(other)
                    .and_then(|_| self.compare_choice(mask, other, zero, word))
            }
            (Eq, Op::Select(mask, if_set, if_clear), _) => {
                self.compare_choice(mask, if_set, if_clear, word)
            }
            _ => None,
        }
    }

    /// `select(mask, if_set, if_clear) == word` where both choices are constants.
    fn compare_choice(
        &mut self,
        mask: Value,
        if_set: Value,
        if_clear: Value,
        word: u32,
    ) -> Option<Value> {
        self.as_constant(if_set).and(self.as_constant(if_clear))?;
        let [if_set, if_clear] =
            [if_set, if_clear].map(|choice| self.binary_constant(Binary::Eq, choice, word));
        Some(self.select(mask, if_set, if_clear))
    }

    pub(super) fn simplify_select(
        &mut self,
        mask: Value,
        if_set: Value,
        if_clear: Value,
    ) -> Option<Value> {
        if let Some(word) = self.as_constant(mask) {
            return Some(Value(crate::semantics::select(word, if_set.0, if_clear.0)));
        }
        if let Some(inverse) = self.inverse_of(mask) {
            return Some(self.select(inverse, if_clear, if_set));
        }
        let is_mask = self.facts[mask.index()].is_mask;
        match (self.op(if_set), self.op(if_clear)) {
            _ if if_set == if_clear => Some(if_set),
            (Op::Select(inner, chosen, _), _) if inner == mask => {
                Some(self.select(mask, chosen, if_clear))
            }
            (_, Op::Select(inner, _, chosen)) if inner == mask => {
                Some(self.select(mask, if_set, chosen))
            }
            (_, Op::Constant(0)) if is_mask => Some(self.binary(Binary::And, mask, if_set)),
            (Op::Constant(0), _) if is_mask => Some(self.binary(Binary::AndNot, if_clear, mask)),
            (Op::Constant(u32::MAX), _) if is_mask => Some(self.binary(Binary::Or, mask, if_clear)),
            _ => None,
        }
    }

    fn bits(&self, value: Value) -> u32 {
        self.facts[value.index()].bits
    }

    fn inverse_of(&self, value: Value) -> Option<Value> {
        match self.op(value) {
            Op::Binary(Binary::Xor, inner, ones) if self.as_constant(ones) == Some(u32::MAX) => {
                Some(inner)
            }
            _ => None,
        }
    }

    /// The earliest value with the same low half.
    fn low_half_source(&self, mut value: Value) -> Value {
        loop {
            value = match self.op(value) {
                Op::Binary(Binary::PackHalves, low, _) => low,
                Op::Binary(Binary::And, whole, mask)
                    if self
                        .as_constant(mask)
                        .is_some_and(|m| m & LOW_HALF == LOW_HALF) =>
                {
                    whole
                }
                _ => return value,
            };
        }
    }
}
