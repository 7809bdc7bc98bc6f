//! Elementary functions that the hardware lacks, within the precision that Vulkan and GLSL ask for.

use std::f32::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use russet_ir::{Builder, Operand, Value};

const SIGN: u32 = 1 << 31;
const EXPONENT_SHIFT: u32 = 23;
const EXPONENT_BIAS: i32 = 127;

/// `atan(t) / t` for `t` in 0..=1, in falling powers of `t * t`: Abramowitz and Stegun, 4.4.49.
const ARCTANGENT: [f32; 9] = [
    0.002_866_225_7,
    -0.016_165_737,
    0.042_909_615,
    -0.075_289_64,
    0.106_562_64,
    -0.142_089,
    0.199_935_51,
    -0.333_331_45,
    1.0,
];

fn polynomial(b: &Builder, x: Value, coefficients: &[f32]) -> Value {
    coefficients[1..]
        .iter()
        .fold(b.constant(coefficients[0]), |sum, &coefficient| {
            b.ffma(sum, x, coefficient)
        })
}

fn with_sign_of(b: &Builder, magnitude: impl Operand, x: Value) -> Value {
    b.ior(magnitude, b.iand(x, SIGN))
}

/// A quotient with one step of correction, so that a whole one comes out whole.
pub fn divide(b: &Builder, x: Value, y: Value) -> Value {
    let reciprocal = b.frcp(y);
    let estimate = b.fmul(x, reciprocal);
    b.ffma(b.ffma(b.fneg(estimate), y, x), reciprocal, estimate)
}

/// As [`divide`], for a quotient that may overflow. Correcting that would give NaN.
pub fn divide_any(b: &Builder, x: Value, y: Value) -> Value {
    let estimate = b.fdiv(x, y);
    let is_finite = b.flt(b.fabs(estimate), f32::INFINITY);
    b.select(is_finite, divide(b, x, y), estimate)
}

pub fn sign(b: &Builder, x: Value) -> Value {
    b.select(b.flt(0.0, b.fabs(x)), with_sign_of(b, 1.0, x), 0.0)
}

pub fn exp(b: &Builder, x: Value) -> Value {
    b.fexp2(b.fmul(x, LOG2_E))
}

pub fn log(b: &Builder, x: Value) -> Value {
    b.fmul(b.flog2(x), LN_2)
}

pub fn atan2(b: &Builder, y: Value, x: impl Operand) -> Value {
    let (rise, run) = (b.fabs(y), b.fabs(x));
    let (small, large) = (b.fmin(rise, run), b.fmax(rise, run));
    // The reciprocal of a huge number would be flushed to zero.
    let scale = b.select(b.fge(large, 1e30), 0.25, 1.0);
    let slope = b.select(
        b.feq(rise, run),
        1.0,
        b.fdiv(b.fmul(small, scale), b.fmul(large, scale)),
    );
    let octant = b.fmul(slope, polynomial(b, b.fmul(slope, slope), &ARCTANGENT));
    let quadrant = b.select(b.flt(run, rise), b.fsub(FRAC_PI_2, octant), octant);
    with_sign_of(
        b,
        b.select(b.flt(x, 0.0), b.fsub(PI, quadrant), quadrant),
        y,
    )
}

/// The other leg of a right triangle whose hypotenuse is one.
pub fn other_leg(b: &Builder, x: Value) -> Value {
    b.fsqrt(b.ffma(b.fneg(x), x, 1.0))
}

/// `series` near zero, where `general` would cancel.
fn odd_function(b: &Builder, x: Value, series: &[f32], general: Value) -> Value {
    b.select(
        b.flt(b.fabs(x), 0.125),
        b.fmul(x, polynomial(b, b.fmul(x, x), series)),
        general,
    )
}

/// Half of `e` to the power of `x` and of `-x`. Halving in the exponent puts off overflow.
fn half_exponentials(b: &Builder, x: Value) -> [Value; 2] {
    [LOG2_E, -LOG2_E].map(|scale| b.fexp2(b.ffma(x, scale, -1.0)))
}

pub fn sinh(b: &Builder, x: Value) -> Value {
    let [rising, falling] = half_exponentials(b, x);
    odd_function(
        b,
        x,
        &[1.0 / 120.0, 1.0 / 6.0, 1.0],
        b.fsub(rising, falling),
    )
}

pub fn cosh(b: &Builder, x: Value) -> Value {
    let [rising, falling] = half_exponentials(b, x);
    b.fadd(rising, falling)
}

pub fn tanh(b: &Builder, x: Value) -> Value {
    let decay = b.fexp2(b.fmul(b.fabs(x), -2.0 * LOG2_E));
    let magnitude = b.fsat(divide(b, b.fsub(1.0, decay), b.fadd(1.0, decay)));
    odd_function(
        b,
        x,
        &[2.0 / 15.0, -1.0 / 3.0, 1.0],
        with_sign_of(b, magnitude, x),
    )
}

pub fn asinh(b: &Builder, x: Value) -> Value {
    let magnitude = log(b, b.fadd(b.fabs(x), b.fsqrt(b.ffma(x, x, 1.0))));
    odd_function(
        b,
        x,
        &[3.0 / 40.0, -1.0 / 6.0, 1.0],
        with_sign_of(b, magnitude, x),
    )
}

pub fn acosh(b: &Builder, x: Value) -> Value {
    log(b, b.fadd(x, b.fsqrt(b.ffma(x, x, -1.0))))
}

pub fn atanh(b: &Builder, x: Value) -> Value {
    let general = b.fmul(b.flog2(b.fdiv(b.fadd(1.0, x), b.fsub(1.0, x))), 0.5 * LN_2);
    odd_function(b, x, &[1.0 / 5.0, 1.0 / 3.0, 1.0], general)
}

/// Scales in two steps, since one power of two cannot span the range of exponents.
pub fn ldexp(b: &Builder, x: Value, exponent: Value) -> Value {
    let exponent = b.imin(b.imax(exponent, 2 - 2 * EXPONENT_BIAS), 2 * EXPONENT_BIAS);
    let first = b.ishr(exponent, 1);
    let power = |exponent| b.ishl(b.iadd(exponent, EXPONENT_BIAS), EXPONENT_SHIFT);
    b.fmul(b.fmul(x, power(first)), power(b.isub(exponent, first)))
}

/// A significand from 0.5 up to 1, and the exponent.
pub fn frexp(b: &Builder, x: Value) -> [Value; 2] {
    let biased = b.unsigned_field(x, EXPONENT_SHIFT, 8);
    let is_zero = b.ieq(biased, 0);
    let significand = b.ior(b.unsigned_field(x, 0, EXPONENT_SHIFT), 0.5);
    [
        with_sign_of(b, b.select(is_zero, 0, significand), x),
        b.select(is_zero, 0, b.isub(biased, EXPONENT_BIAS - 1)),
    ]
}

/// The fraction and the whole part, both with the sign of `x`.
pub fn modf(b: &Builder, x: Value) -> [Value; 2] {
    let whole = b.ftrunc(x);
    [
        with_sign_of(b, b.select(b.feq(x, whole), 0.0, b.fsub(x, whole)), x),
        whole,
    ]
}
