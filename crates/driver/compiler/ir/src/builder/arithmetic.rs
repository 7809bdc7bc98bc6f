//! Arithmetic that is a short sequence of [`crate::Alu`] operations.

use std::f32::consts::TAU;

use crate::{Builder, Operand, Value, Wide};

impl Builder<'_> {
    pub fn fsub(&self, a: impl Operand, b: impl Operand) -> Value {
        self.fadd(a, self.fneg(b))
    }

    pub fn fdiv(&self, a: impl Operand, b: impl Operand) -> Value {
        self.fmul(a, self.frcp(b))
    }

    pub fn fclamp(&self, a: impl Operand, low: impl Operand, high: impl Operand) -> Value {
        self.fmin(self.fmax(a, low), high)
    }

    pub fn fpow(&self, base: impl Operand, exponent: impl Operand) -> Value {
        self.fexp2(self.fmul(self.flog2(base), exponent))
    }

    pub fn ffract(&self, a: impl Operand) -> Value {
        self.fsub(a, self.ffloor(a))
    }

    pub fn fsin(&self, radians: impl Operand) -> Value {
        // Past a quarter turn the wave mirrors; small angles keep their relative precision.
        let turns = self.fraction_of_turn(radians);
        let quadrants = self.fmul(turns, 4.0);
        let mirror = self.ior(self.iand(turns, -0.0), 2.0);
        let beyond = self.flt(1.0, self.fabs(quadrants));
        self.fsin_quadrant(self.select(beyond, self.fsub(mirror, quadrants), quadrants))
    }

    pub fn fcos(&self, radians: impl Operand) -> Value {
        let turns = self.fraction_of_turn(radians);
        self.fsin_quadrant(self.ffma(self.fabs(turns), -4.0, 1.0))
    }

    /// An angle in turns, from -0.5 to 0.5.
    fn fraction_of_turn(&self, radians: impl Operand) -> Value {
        // Fused with the subtraction, the product could leave that range.
        let exact = self.set_exact(true);
        let turns = self.fmul(radians, 1.0 / TAU);
        let fraction = self.fsub(turns, self.fround_even(turns));
        self.set_exact(exact);
        fraction
    }

    pub fn ineg(&self, a: impl Operand) -> Value {
        self.isub(0, a)
    }

    pub fn iabs(&self, a: impl Operand) -> Value {
        self.imax(a, self.ineg(a))
    }

    /// `a * b + c`
    pub fn imad(&self, a: impl Operand, b: impl Operand, c: impl Operand) -> Value {
        self.iadd(self.imul(a, b), c)
    }

    pub fn urem(&self, a: impl Operand, b: impl Operand) -> Value {
        self.isub(a, self.imul(self.udiv(a, b), b))
    }

    /// Signed division, rounding towards zero.
    pub fn idiv(&self, a: impl Operand, b: impl Operand) -> Value {
        let magnitude = self.udiv(self.iabs(a), self.iabs(b));
        self.select(
            self.ilt(self.ixor(a, b), 0),
            self.ineg(magnitude),
            magnitude,
        )
    }

    /// 1 or 0.
    pub fn bool_to_word(&self, condition: Value) -> Value {
        self.select(condition, 1, 0)
    }

    /// The number of the lowest set bit; all ones when there is none.
    pub fn find_lsb(&self, a: impl Operand) -> Value {
        self.find_msb(self.iand(a, self.ineg(a)))
    }

    /// The field of 1 to 32 `bits` that starts at bit `first`, zero-extended.
    pub fn unsigned_field(&self, a: impl Operand, first: u32, bits: u32) -> Value {
        self.iand(self.ushr(a, first), u32::MAX >> (32 - bits))
    }

    /// The field of 1 to 32 `bits` that starts at bit `first`, sign-extended.
    pub fn signed_field(&self, a: impl Operand, first: u32, bits: u32) -> Value {
        self.ishr(self.ishl(a, 32 - first - bits), 32 - bits)
    }

    pub fn wide(&self, low: impl Operand, high: impl Operand) -> Wide {
        Wide {
            low: low.into_value(self),
            high: high.into_value(self),
        }
    }

    pub fn wide_add(&self, a: Wide, b: Wide) -> Wide {
        let low = self.iadd(a.low, b.low);
        let carry = self.bool_to_word(self.ult(low, b.low));
        Wide {
            low,
            high: self.iadd(self.iadd(a.high, b.high), carry),
        }
    }

    /// Adds an unsigned word.
    pub fn wide_offset(&self, a: Wide, offset: impl Operand) -> Wide {
        self.wide_add(a, self.wide(offset, 0))
    }

    /// The whole product of two unsigned words.
    pub fn widening_mul(&self, a: impl Operand, b: impl Operand) -> Wide {
        Wide {
            low: self.imul(a, b),
            high: self.umul_high(a, b),
        }
    }
}
