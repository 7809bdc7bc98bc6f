//! Arithmetic: one table gives the operations, their signatures and their builder methods.

use crate::{Builder, Operand, Type, Value};

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $method:ident($($arg:ident: $input:ident),+) -> $output:ident;)+) => {
        /// An operation without side effects on words and Booleans.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Alu {
            $($(#[$doc])* $variant,)+
        }

        impl Alu {
            pub const ALL: &[Alu] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($method),)+ }
            }

            pub fn argument_types(self) -> &'static [Type] {
                match self { $(Self::$variant => &[$(Type::$input),+],)+ }
            }

            pub fn result_type(self) -> Type {
                match self { $(Self::$variant => Type::$output,)+ }
            }
        }

        impl Builder<'_> {
            $($(#[$doc])*
            pub fn $method(&self, $($arg: impl Operand),+) -> Value {
                self.alu(Alu::$variant, &[$($arg.into_value(self)),+])
            })+
        }
    };
}

operations! {
    FAdd fadd(a: Word, b: Word) -> Word;
    FMul fmul(a: Word, b: Word) -> Word;
    /// `a * b + c`, rounded once.
    FFma ffma(a: Word, b: Word, c: Word) -> Word;
    FNeg fneg(a: Word) -> Word;
    FAbs fabs(a: Word) -> Word;
    /// Clamps to 0..=1; NaN gives 0.
    FSat fsat(a: Word) -> Word;
    /// A NaN loses to a number.
    FMin fmin(a: Word, b: Word) -> Word;
    /// A NaN loses to a number.
    FMax fmax(a: Word, b: Word) -> Word;
    FFloor ffloor(a: Word) -> Word;
    FCeil fceil(a: Word) -> Word;
    FTrunc ftrunc(a: Word) -> Word;
    FRoundEven fround_even(a: Word) -> Word;
    FRcp frcp(a: Word) -> Word;
    FRsqrt frsqrt(a: Word) -> Word;
    FSqrt fsqrt(a: Word) -> Word;
    FExp2 fexp2(a: Word) -> Word;
    FLog2 flog2(a: Word) -> Word;
    /// `sin(a * pi / 2)`, for `a` in -1..=1 only.
    FSinQuadrant fsin_quadrant(a: Word) -> Word;

    /// Truncates and saturates; NaN gives 0.
    FloatToSigned f2i(a: Word) -> Word;
    /// Truncates and saturates; NaN gives 0.
    FloatToUnsigned f2u(a: Word) -> Word;
    SignedToFloat i2f(a: Word) -> Word;
    UnsignedToFloat u2f(a: Word) -> Word;
    /// The nearest half float, in the low 16 bits; the high bits are zero.
    FloatToHalf f2half(a: Word) -> Word;
    /// Widens the half float in the low 16 bits; the high bits are ignored.
    HalfToFloat half2f(a: Word) -> Word;

    IAdd iadd(a: Word, b: Word) -> Word;
    ISub isub(a: Word, b: Word) -> Word;
    IMul imul(a: Word, b: Word) -> Word;
    IMulHigh imul_high(a: Word, b: Word) -> Word;
    UMulHigh umul_high(a: Word, b: Word) -> Word;
    /// Division by zero gives all ones. Gone after optimisation.
    UDiv udiv(a: Word, b: Word) -> Word;
    IMin imin(a: Word, b: Word) -> Word;
    IMax imax(a: Word, b: Word) -> Word;
    UMin umin(a: Word, b: Word) -> Word;
    UMax umax(a: Word, b: Word) -> Word;
    And iand(a: Word, b: Word) -> Word;
    Or ior(a: Word, b: Word) -> Word;
    Xor ixor(a: Word, b: Word) -> Word;
    Not inot(a: Word) -> Word;
    /// The count is taken modulo 32.
    Shl ishl(a: Word, count: Word) -> Word;
    /// Arithmetic shift; the count is taken modulo 32.
    IShr ishr(a: Word, count: Word) -> Word;
    /// Logical shift; the count is taken modulo 32.
    UShr ushr(a: Word, count: Word) -> Word;
    BitCount bit_count(a: Word) -> Word;
    BitReverse bit_reverse(a: Word) -> Word;
    /// The number of the highest set bit; all ones when there is none.
    FindMsb find_msb(a: Word) -> Word;

    FEq feq(a: Word, b: Word) -> Bool;
    /// True when either side is NaN.
    FNe fne(a: Word, b: Word) -> Bool;
    FLt flt(a: Word, b: Word) -> Bool;
    FGe fge(a: Word, b: Word) -> Bool;
    IEq ieq(a: Word, b: Word) -> Bool;
    INe ine(a: Word, b: Word) -> Bool;
    ILt ilt(a: Word, b: Word) -> Bool;
    IGe ige(a: Word, b: Word) -> Bool;
    ULt ult(a: Word, b: Word) -> Bool;
    UGe uge(a: Word, b: Word) -> Bool;

    BoolAnd and(a: Bool, b: Bool) -> Bool;
    BoolOr or(a: Bool, b: Bool) -> Bool;
    BoolXor xor(a: Bool, b: Bool) -> Bool;
    BoolNot not(a: Bool) -> Bool;
    /// Given Booleans to choose from, the builder emits logic instead.
    Select select(condition: Bool, if_true: Word, if_false: Word) -> Word;
}

impl Alu {
    /// Whether the first two arguments may be swapped.
    pub fn is_commutative(self) -> bool {
        use Alu::*;
        matches!(
            self,
            FAdd | FMul
                | FFma
                | FMin
                | FMax
                | IAdd
                | IMul
                | IMulHigh
                | UMulHigh
                | IMin
                | IMax
                | UMin
                | UMax
                | And
                | Or
                | Xor
                | FEq
                | FNe
                | IEq
                | INe
                | BoolAnd
                | BoolOr
                | BoolXor
        )
    }
}
