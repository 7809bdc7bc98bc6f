//! The arithmetic that one lane and a vector of lanes have in common.
//!
//! Invariant: implementations agree bit for bit, so nothing is fused and NaN has a stated outcome.

use std::ops::{Add, Div, Mul, Sub};

use russet_lanes::Operand;

pub(super) trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn splat(value: f32) -> Self;
    /// The floats of an operand from `lane` on.
    fn load(operand: Operand, lane: usize) -> Self;
    /// As `load`, but each lane sees lane `CORNER` of its quad.
    fn load_corner<const CORNER: usize>(operand: Operand, lane: usize) -> Self;
    /// Converts the bits, taken as a signed integer.
    fn integer_bits_to_float(self) -> Self;
    /// `other` if either is NaN.
    fn at_least(self, other: Self) -> Self;
    /// `other` if either is NaN.
    fn at_most(self, other: Self) -> Self;
    fn magnitude(self) -> Self;
    fn round_down(self) -> Self;
    fn square_root(self) -> Self;
    /// `yes` where `self >= other`, else `no`.
    fn if_not_below(self, other: Self, yes: Self, no: Self) -> Self;
    /// The unbiased exponent, and the significand in 1..2.
    fn exponent_and_significand(self) -> (Self, Self);

    /// NaN gives `low`.
    #[inline(always)]
    fn limit(self, low: f32, high: f32) -> Self {
        self.at_least(Self::splat(low)).at_most(Self::splat(high))
    }

    /// With subnormals as zero.
    #[inline(always)]
    fn flushed(self) -> Self {
        Self::splat(f32::MIN_POSITIVE.next_down()).if_not_below(
            self.magnitude(),
            Self::splat(0.0),
            self,
        )
    }

    /// Within 0.0002 of the logarithm of the magnitude, and exact at powers of two.
    #[inline(always)]
    fn approximate_log2(self) -> Self {
        let (exponent, significand) = self.exponent_and_significand();
        let x = significand - Self::splat(1.0);
        let [a, b, c] = LOG2_POLYNOMIAL;
        let p = (Self::splat(a) * x + Self::splat(b)) * x + Self::splat(c);
        exponent + (x + x * (Self::splat(1.0) - x) * p)
    }
}

/// The coefficients of p, where x + x (1 - x) p(x) meets log2(1 + x) at both ends.
pub(super) const LOG2_POLYNOMIAL: [f32; 3] = [0.080_3, -0.236_6, 0.438_1];
pub(super) const SIGNIFICAND_BITS: u32 = f32::MANTISSA_DIGITS - 1;
pub(super) const EXPONENT_BIAS: i32 = f32::MAX_EXP - 1;

impl Real for f32 {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        value
    }

    #[inline(always)]
    fn load(operand: Operand, lane: usize) -> Self {
        f32::from_bits(operand.lane(lane))
    }

    #[inline(always)]
    fn load_corner<const CORNER: usize>(operand: Operand, lane: usize) -> Self {
        Self::load(operand, lane / 4 * 4 + CORNER)
    }

    #[inline(always)]
    fn integer_bits_to_float(self) -> Self {
        self.to_bits() as i32 as f32
    }

    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        if self > other { self } else { other }
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        if self < other { self } else { other }
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn round_down(self) -> Self {
        self.floor()
    }

    #[inline(always)]
    fn square_root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn if_not_below(self, other: Self, yes: Self, no: Self) -> Self {
        if self >= other { yes } else { no }
    }

    #[inline(always)]
    fn exponent_and_significand(self) -> (Self, Self) {
        let bits = self.abs().to_bits();
        let significand = bits & ((1 << SIGNIFICAND_BITS) - 1) | 1f32.to_bits();
        (
            ((bits >> SIGNIFICAND_BITS) as i32 - EXPONENT_BIAS) as f32,
            f32::from_bits(significand),
        )
    }
}

#[test]
fn the_logarithm_is_close() {
    for step in 0..4096 {
        let value = 3.0 + step as f32 / 256.0;
        assert!(
            (value.approximate_log2() - value.log2()).abs() < 0.0002,
            "{value}"
        );
    }
    assert_eq!(0.25.approximate_log2(), -2.0);
}
