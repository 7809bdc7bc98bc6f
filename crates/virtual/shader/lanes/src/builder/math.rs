//! Special functions, written in the IR so that every engine gives the same bits at full speed.
//! Each is within 2 ULP of the exact result. The hardware's own tables are not public.

use super::Builder;
use crate::{Binary, Unary, Value};

const MANTISSA_WIDTH: u32 = 23;

/// Taylor coefficients of 2^x, highest power first; enough for |x| up to 1/2.
const EXP2: [f32; 8] = [
    1.525_273_4e-5,
    1.540_353e-4,
    1.333_355_8e-3,
    9.618_129e-3,
    5.550_411e-2,
    0.240_226_5,
    std::f32::consts::LN_2,
    1.0,
];

/// Coefficients in s^2 of (log2((1 + s) / (1 - s)) / s - 2 / ln 2) / s^2, highest power first.
const LOG2_TAIL: [f32; 4] = [0.334_2, 0.411_99, 0.577_078_9, 0.961_796_7];

/// Taylor coefficients in x^2 of sin(pi x / 2) / x, highest power first; enough for |x| up to 1.
/// The first is raised, as the hardware errs upwards next to 1.
/// The last is only what the nearest float to pi / 2 leaves over.
const SINE_FACTOR: [f32; 7] = [
    1e-7,
    -3.598_843_2e-6,
    1.604_411_8e-4,
    -4.681_754e-3,
    7.969_263e-2,
    -0.645_964_1,
    (std::f64::consts::FRAC_PI_2 - std::f32::consts::FRAC_PI_2 as f64) as f32,
];

impl Builder {
    pub fn reciprocal(&mut self, x: Value) -> Value {
        let one = self.float(1.0);
        self.binary(Binary::FDiv, one, x)
    }

    pub fn reciprocal_sqrt(&mut self, x: Value) -> Value {
        let root = self.unary(Unary::FSqrt, x);
        self.reciprocal(root)
    }

    /// The lesser operand, or the one that is not NaN.
    pub fn float_min(&mut self, a: Value, b: Value) -> Value {
        let less = self.binary(Binary::FLt, a, b);
        self.first_if_or_second_is_nan(less, a, b)
    }

    /// The greater operand, or the one that is not NaN.
    pub fn float_max(&mut self, a: Value, b: Value) -> Value {
        let greater = self.binary(Binary::FLt, b, a);
        self.first_if_or_second_is_nan(greater, a, b)
    }

    fn first_if_or_second_is_nan(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let ordered = self.binary(Binary::FEq, b, b);
        let keeps_second = self.binary(Binary::AndNot, ordered, condition);
        self.select(keeps_second, b, a)
    }

    pub fn exp2(&mut self, x: Value) -> Value {
        // Past these the result is zero or infinite. A NaN fails both tests and flows through.
        let (lowest, highest) = (self.float(-150.0), self.float(150.0));
        let too_low = self.binary(Binary::FLt, x, lowest);
        let x = self.select(too_low, lowest, x);
        let too_high = self.binary(Binary::FLt, highest, x);
        let x = self.select(too_high, highest, x);
        let whole = self.unary(Unary::FRoundEven, x);
        let fraction = self.binary(Binary::FSub, x, whole);
        let mut result = self.polynomial(&EXP2, fraction);
        // Two factors, since 2^whole alone may not be a normal number.
        let exponent = self.unary(Unary::F32ToI32, whole);
        let first = self.binary_constant(Binary::ShrS, exponent, 1);
        let second = self.binary(Binary::Sub, exponent, first);
        for exponent in [first, second] {
            let shifted = self.binary_constant(Binary::Shl, exponent, MANTISSA_WIDTH);
            let factor = self.binary_constant(Binary::Add, shifted, 1f32.to_bits());
            result = self.binary(Binary::FMul, result, factor);
        }
        result
    }

    pub fn log2(&mut self, x: Value) -> Value {
        // x = 2^exponent * mantissa, with the mantissa between sqrt(1/2) and sqrt(2).
        let relative =
            self.binary_constant(Binary::Sub, x, std::f32::consts::FRAC_1_SQRT_2.to_bits());
        let exponent = self.binary_constant(Binary::ShrS, relative, MANTISSA_WIDTH);
        let scale = self.binary_constant(Binary::Shl, exponent, MANTISSA_WIDTH);
        let mantissa = self.binary(Binary::Sub, x, scale);
        let below = self.binary_constant(Binary::FSub, mantissa, 1f32.to_bits());
        let above = self.binary_constant(Binary::FAdd, mantissa, 1f32.to_bits());
        let s = self.binary(Binary::FDiv, below, above);
        let square = self.binary(Binary::FMul, s, s);
        let tail = self.polynomial(&LOG2_TAIL, square);
        // 2s = below - s * below, which keeps the division's error out of the leading term.
        let tail = self.binary(Binary::FMul, tail, square);
        let (log2_e, minus_log2_e) = (
            self.float(std::f32::consts::LOG2_E),
            self.float(-std::f32::consts::LOG2_E),
        );
        let correction = self.fma(below, minus_log2_e, tail);
        let correction = self.binary(Binary::FMul, correction, s);
        let fraction = self.fma(below, log2_e, correction);
        let whole = self.unary(Unary::I32ToF32, exponent);
        let result = self.binary(Binary::FAdd, whole, fraction);

        // Infinity and NaN give themselves, zero gives minus infinity, and negative numbers NaN.
        let (zero, nan, minus_infinity) = (
            self.float(0.0),
            self.float(f32::NAN),
            self.float(f32::NEG_INFINITY),
        );
        let is_zero = self.binary(Binary::FEq, x, zero);
        let special = self.select(is_zero, minus_infinity, nan);
        let is_infinite = self.binary_constant(Binary::FEq, x, f32::INFINITY.to_bits());
        let result = self.select(is_infinite, x, result);
        let is_positive = self.binary(Binary::FLt, zero, x);
        self.select(is_positive, result, special)
    }

    /// sin(pi x / 2) / x, for |x| up to 1.
    pub fn sine_factor(&mut self, x: Value) -> Value {
        let square = self.binary(Binary::FMul, x, x);
        let rest = self.polynomial(&SINE_FACTOR, square);
        self.binary_constant(Binary::FAdd, rest, std::f32::consts::FRAC_PI_2.to_bits())
    }

    /// Evaluates a polynomial whose highest power comes first.
    pub fn polynomial(&mut self, coefficients: &[f32], x: Value) -> Value {
        let mut sum = self.float(coefficients.first().copied().unwrap_or(0.0));
        for &coefficient in coefficients.iter().skip(1) {
            let coefficient = self.float(coefficient);
            sum = self.fma(sum, x, coefficient);
        }
        sum
    }
}
