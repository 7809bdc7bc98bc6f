//! Operations without side effects. [`crate::semantics`] defines their results.
//!
//! A comparison gives all ones or zero. Float operations round to nearest even and flush subnormal
//! inputs and results to zero. Which NaN they give is left open; the builder adds
//! [`Unary::CanonicalNan`] wherever a program could tell.

/// The result of the operation with this index in its block. It lives until the block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

impl Value {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A word of a group's state, which lasts from block to block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(pub u32);

impl Slot {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Flips the sign bit, without flushing.
    FNeg,
    /// Clears the sign bit, without flushing.
    FAbs,
    FSqrt,
    FFloor,
    FCeil,
    FTrunc,
    FRoundEven,
    /// Clamps to 0..=1; NaN and -0 give 0.
    FSaturate,
    /// Reads the low half. Half-precision subnormals are kept.
    F16ToF32,
    /// Gives the low half; the high half is zero.
    F32ToF16,
    /// `F32ToF16` and then `F16ToF32`.
    RoundToF16,
    I32ToF32,
    U32ToF32,
    /// Truncates and saturates; NaN gives 0.
    F32ToI32,
    /// Truncates and saturates; NaN gives 0.
    F32ToU32,
    /// Turns every NaN into 0x7fc00000.
    CanonicalNan,
    /// Moves bit n to bit 2n. The operand must be below 256.
    SpreadByte,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    MulHighU,
    MulHighS,
    And,
    Or,
    Xor,
    /// `a & !b`.
    AndNot,
    /// Shift counts do not wrap: 32 or more shifts everything out.
    Shl,
    ShrU,
    ShrS,
    MinS,
    MaxS,
    MinU,
    MaxU,
    Eq,
    LtS,
    LtU,
    /// The low half of `a` below the low half of `b`.
    PackHalves,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `a` if it is greater, else `b`, which is so if either is NaN.
    FAtLeast,
    /// `a` if it is less, else `b`.
    FAtMost,
    /// Float comparisons are false if either side is NaN.
    FEq,
    FLt,
    FLe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(u32),
    /// A uniform register.
    Uniform(u8),
    LaneIndex,
    /// What the slot held when the block began.
    Get(Slot),
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    /// `a * b + c`, rounded once.
    Fma(Value, Value, Value),
    /// `b` where the top bit of `a` is set, else `c`.
    Select(Value, Value, Value),
    /// Lane n of each quad reads the lane of that quad named by element n.
    QuadSwizzle(Value, [u8; 4]),
    /// Part 0, 1 or 2 (A, B or C) of a coefficient register of the lane's primitive.
    Coefficient {
        index: u16,
        part: u8,
    },
    /// `fma(A, x, fma(B, y, C))` of a coefficient register of the lane's primitive.
    Interpolate {
        index: u16,
        x: Value,
        y: Value,
    },
    /// A word of [`crate::Resources::parameters`].
    Parameter(u16),
    /// Parameter `first + index % 16`.
    LookUp {
        first: u16,
        index: Value,
    },
    /// A word of one of [`crate::Resources::windows`], or zero where the top bit of `mask` is clear.
    Gather {
        window: u8,
        index: Value,
        mask: Value,
    },
    /// Performs the block's effect with this index. It has no value of its own.
    Effect(u32),
    /// A word that the operation `effect` produced. Unspecified in lanes that were masked off.
    Result {
        effect: Value,
        index: u8,
    },
}

impl Binary {
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(
            self,
            Add | Mul
                | MulHighU
                | MulHighS
                | And
                | Or
                | Xor
                | MinS
                | MaxS
                | MinU
                | MaxU
                | Eq
                | FAdd
                | FMul
                | FEq
        )
    }
}

impl Op {
    /// Replaces each value that the operation reads. An effect's operands are in its site.
    #[inline]
    pub fn map_operands(self, mut f: impl FnMut(Value) -> Value) -> Self {
        match self {
            Self::Unary(op, a) => Self::Unary(op, f(a)),
            Self::Binary(op, a, b) => Self::Binary(op, f(a), f(b)),
            Self::Fma(a, b, c) => Self::Fma(f(a), f(b), f(c)),
            Self::Select(a, b, c) => Self::Select(f(a), f(b), f(c)),
            Self::QuadSwizzle(a, lanes) => Self::QuadSwizzle(f(a), lanes),
            Self::Interpolate { index, x, y } => Self::Interpolate {
                index,
                x: f(x),
                y: f(y),
            },
            Self::LookUp { first, index } => Self::LookUp {
                first,
                index: f(index),
            },
            Self::Gather {
                window,
                index,
                mask,
            } => Self::Gather {
                window,
                index: f(index),
                mask: f(mask),
            },
            Self::Result { effect, index } => Self::Result {
                effect: f(effect),
                index,
            },
            leaf => leaf,
        }
    }

    #[inline]
    pub fn for_each_operand(self, mut f: impl FnMut(Value)) {
        self.map_operands(|value| {
            f(value);
            value
        });
    }
}
