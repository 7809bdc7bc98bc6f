//! Short names for the operations that reads are written in.

use russet_lanes::{Binary, Expansion, Op, Unary, Value};

/// A value, or a literal.
pub(super) trait Term: Copy {
    fn value(self, b: &Expansion) -> Value;
}

impl Term for Value {
    fn value(self, _: &Expansion) -> Value {
        self
    }
}

impl Term for i32 {
    fn value(self, b: &Expansion) -> Value {
        b.constant(self.cast_unsigned())
    }
}

impl Term for f32 {
    fn value(self, b: &Expansion) -> Value {
        b.constant(self.to_bits())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Operations<'a>(pub &'a Expansion);

macro_rules! operations {
    ($($unary:ident = $unary_op:ident,)*; $($binary:ident = $binary_op:ident,)*) => {
        $(pub fn $unary(self, a: impl Term) -> Value {
            self.0.unary(Unary::$unary_op, self.of(a))
        })*
        $(pub fn $binary(self, a: impl Term, b: impl Term) -> Value {
            self.0.binary(Binary::$binary_op, self.of(a), self.of(b))
        })*
    };
}

/// The least whole number that [`Operations::round_down_plus`] takes.
const LEAST_WHOLE: i32 = -1024;

impl Operations<'_> {
    operations! {
        floor = FFloor, saturate = FSaturate, float = I32ToF32, widen = F16ToF32, narrow = F32ToF16,
        spread_byte = SpreadByte,
        ;
        add = Add, sub = Sub, mul = Mul, and = And, or = Or, xor = Xor, and_not = AndNot,
        shl = Shl, shr = ShrU, shr_signed = ShrS, min = MinS, max = MaxS, min_unsigned = MinU,
        fadd = FAdd, fsub = FSub, fmul = FMul, fdiv = FDiv, at_least = FAtLeast, at_most = FAtMost,
        equal = FEq, below = FLt, not_above = FLe,
    }

    pub fn of(self, term: impl Term) -> Value {
        term.value(self.0)
    }

    /// A float of the shader's. No result depends on which NaN it is.
    pub fn given(self, value: Value) -> Value {
        self.0.with_any_nan(value)
    }

    /// Rounds once, so it stands for a product and a sum only where the product is exact.
    pub fn fma(self, a: impl Term, b: impl Term, c: impl Term) -> Value {
        self.0.op(Op::Fma(self.of(a), self.of(b), self.of(c)))
    }

    /// Chooses by the top bit.
    pub fn select(self, mask: Value, yes: impl Term, no: impl Term) -> Value {
        self.0.op(Op::Select(mask, self.of(yes), self.of(no)))
    }

    /// NaN gives `low`.
    pub fn limit(self, value: Value, low: impl Term, high: impl Term) -> Value {
        self.at_most(self.at_least(value, low), high)
    }

    /// Each lane sees this lane of its quad.
    pub fn quad_lane(self, value: Value, lane: u8) -> Value {
        self.0.op(Op::QuadSwizzle(value, [lane; 4]))
    }

    /// The integer at or below a float that is under eight million, plus `addend`. From 2^23 on,
    /// floats count in ones, which is cheaper than a conversion that saturates.
    pub fn round_down_plus(self, value: Value, addend: i32) -> Value {
        let zero = ((1 << 23) - LEAST_WHOLE) as f32;
        self.sub(
            self.fadd(self.floor(value), zero),
            zero.to_bits().cast_signed() - addend,
        )
    }
}
