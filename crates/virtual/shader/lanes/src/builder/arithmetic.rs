//! The builder's pure operations.

use super::Builder;
use crate::{Binary, Op, Unary, Value, semantics};

impl Builder {
    pub fn constant(&mut self, word: u32) -> Value {
        self.push(Op::Constant(word))
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.constant(value.to_bits())
    }

    pub fn as_constant(&self, value: Value) -> Option<u32> {
        match self.op(value) {
            Op::Constant(word) => Some(word),
            _ => None,
        }
    }

    pub fn uniform(&mut self, index: u8) -> Value {
        self.push(Op::Uniform(index))
    }

    pub fn lane_index(&mut self) -> Value {
        self.push(Op::LaneIndex)
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        if let Some(word) = self.as_constant(a) {
            return self.folded(Op::Unary(op, a), semantics::unary(op, word));
        }
        if let Some(simpler) = self.simplify_unary(op, a) {
            return simpler;
        }
        let reads_nan_bits = matches!(
            op,
            Unary::F16ToF32 | Unary::F32ToF16 | Unary::I32ToF32 | Unary::U32ToF32
        );
        let a = if reads_nan_bits { self.exact(a) } else { a };
        self.push(Op::Unary(op, a))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        if let (Some(x), Some(y)) = (self.as_constant(a), self.as_constant(b)) {
            return self.folded(Op::Binary(op, a, b), semantics::binary(op, x, y));
        }
        let (a, b) = if op.is_commutative() && self.as_constant(a).is_some() {
            (b, a)
        } else {
            (a, b)
        };
        let (a, b) = if is_float(op) {
            (a, b)
        } else {
            (self.exact(a), self.exact(b))
        };
        self.simplify_binary(op, a, b)
            .unwrap_or_else(|| self.push(Op::Binary(op, a, b)))
    }

    pub fn binary_constant(&mut self, op: Binary, a: Value, b: u32) -> Value {
        let b = self.constant(b);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.binary_constant(Binary::Xor, a, u32::MAX)
    }

    pub fn fma(&mut self, a: Value, b: Value, c: Value) -> Value {
        const NEGATIVE_ZERO: u32 = semantics::SIGN_BIT;
        const ONE: u32 = 1f32.to_bits();
        match [a, b, c].map(|value| self.as_constant(value)) {
            [Some(x), Some(y), Some(z)] => self.folded(Op::Fma(a, b, c), semantics::fma(x, y, z)),
            [_, _, Some(NEGATIVE_ZERO)] => self.binary(Binary::FMul, a, b),
            [_, Some(ONE), _] => self.binary(Binary::FAdd, a, c),
            _ => self.push(Op::Fma(a, b, c)),
        }
    }

    /// `if_set` where the top bit of `mask` is set, else `if_clear`.
    pub fn select(&mut self, mask: Value, if_set: Value, if_clear: Value) -> Value {
        let [mask, if_set, if_clear] = [mask, if_set, if_clear].map(|value| self.exact(value));
        self.simplify_select(mask, if_set, if_clear)
            .unwrap_or_else(|| self.push(Op::Select(mask, if_set, if_clear)))
    }

    /// Lane n of each quad reads the lane of that quad named by `lanes[n]`.
    pub fn quad_swizzle(&mut self, a: Value, lanes: [u8; 4]) -> Value {
        if matches!(self.op(a), Op::Constant(_) | Op::Uniform(_)) {
            return a;
        }
        self.push(Op::QuadSwizzle(a, lanes.map(|lane| lane % 4)))
    }

    /// A, B and C of a coefficient register of each lane's primitive.
    pub fn coefficients(&mut self, index: Value) -> [Value; 3] {
        match self
            .as_constant(index)
            .and_then(|index| u16::try_from(index).ok())
        {
            Some(index) => [0, 1, 2].map(|part| self.push(Op::Coefficient { index, part })),
            None => {
                let [a, b, c, _] = self.effect(crate::Effect::Coefficients { index });
                [a, b, c]
            }
        }
    }

    /// `A * x + B * y + C` of a coefficient register, at float coordinates.
    pub fn interpolate(&mut self, index: Value, x: Value, y: Value) -> Value {
        if let Some(index) = self
            .as_constant(index)
            .and_then(|index| u16::try_from(index).ok())
        {
            return self.push(Op::Interpolate { index, x, y });
        }
        let [a, b, c] = self.coefficients(index);
        let row = self.fma(b, y, c);
        self.fma(a, x, row)
    }

    /// `value` with the same bits on every engine and host: a computed NaN becomes the canonical one.
    pub(super) fn exact(&mut self, value: Value) -> Value {
        match self.facts[value.index()].loose_nan {
            true => self.push(Op::Unary(Unary::CanonicalNan, value)),
            false => value,
        }
    }

    fn folded(&mut self, op: Op, word: u32) -> Value {
        let loose = self.facts_of(op).loose_nan;
        self.constant(if loose {
            semantics::unary(Unary::CanonicalNan, word)
        } else {
            word
        })
    }
}

pub(super) fn is_float(op: Binary) -> bool {
    use Binary::*;
    matches!(
        op,
        FAdd | FSub | FMul | FDiv | FAtLeast | FAtMost | FEq | FLt | FLe
    )
}
