//! What each operation gives in one lane. Every engine, and the constant folder, must match this.

use half::f16;

use crate::{Binary, Unary};

pub const SIGN_BIT: u32 = 1 << 31;
pub const EXPONENT_BITS: u32 = 0x7f80_0000;
pub const CANONICAL_NAN: u32 = 0x7fc0_0000;

/// Reads a float, with subnormals as zero.
#[inline(always)]
fn float(bits: u32) -> f32 {
    f32::from_bits(flush(bits))
}

#[inline(always)]
fn flush(bits: u32) -> u32 {
    if bits & EXPONENT_BITS == 0 {
        bits & SIGN_BIT
    } else {
        bits
    }
}

#[inline(always)]
fn bits(value: f32) -> u32 {
    flush(value.to_bits())
}

/// Flushes a result that is subnormal when rounded to 24 bits with no limit on the exponent. That
/// differs from [`bits`] only where `rounded` reached the least normal number from below.
#[inline(always)]
fn flush_tiny(rounded: f32, wide: impl FnOnce() -> f64) -> u32 {
    const ROUNDS_TO_LEAST_NORMAL: f64 = f32::MIN_POSITIVE as f64 * (1.0 - 1.0 / (1 << 25) as f64);
    if rounded.abs() == f32::MIN_POSITIVE && wide().abs() < ROUNDS_TO_LEAST_NORMAL {
        return rounded.to_bits() & SIGN_BIT;
    }
    bits(rounded)
}

#[inline(always)]
fn truth(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

#[inline(always)]
pub fn unary(op: Unary, a: u32) -> u32 {
    let x = float(a);
    match op {
        Unary::FNeg => a ^ SIGN_BIT,
        Unary::FAbs => a & !SIGN_BIT,
        Unary::FSqrt => x.sqrt().to_bits(),
        Unary::FFloor => x.floor().to_bits(),
        Unary::FCeil => x.ceil().to_bits(),
        Unary::FTrunc => x.trunc().to_bits(),
        Unary::FRoundEven => x.round_ties_even().to_bits(),
        Unary::FSaturate => {
            if x > 0.0 {
                x.min(1.0).to_bits()
            } else {
                0
            }
        }
        Unary::F16ToF32 => f16::from_bits(a as u16).to_f32().to_bits(),
        Unary::F32ToF16 => f16::from_f32(x).to_bits().into(),
        Unary::RoundToF16 => f16::from_f32(x).to_f32().to_bits(),
        Unary::I32ToF32 => (a as i32 as f32).to_bits(),
        Unary::U32ToF32 => (a as f32).to_bits(),
        Unary::F32ToI32 => x as i32 as u32,
        Unary::F32ToU32 => x as u32,
        Unary::SpreadByte => (0..8).fold(0, |spread, bit| spread | (a >> bit & 1) << (2 * bit)),
        Unary::CanonicalNan => {
            if x.is_nan() {
                CANONICAL_NAN
            } else {
                a
            }
        }
    }
}

#[inline(always)]
pub fn binary(op: Binary, a: u32, b: u32) -> u32 {
    let (signed_a, signed_b) = (a as i32, b as i32);
    let (x, y) = (float(a), float(b));
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::MulHighU => (u64::from(a).wrapping_mul(u64::from(b)) >> 32) as u32,
        Binary::MulHighS => (i64::from(signed_a).wrapping_mul(i64::from(signed_b)) >> 32) as u32,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::AndNot => a & !b,
        Binary::Shl => a.unbounded_shl(b),
        Binary::ShrU => a.unbounded_shr(b),
        Binary::ShrS => signed_a.unbounded_shr(b) as u32,
        Binary::MinS => signed_a.min(signed_b) as u32,
        Binary::MaxS => signed_a.max(signed_b) as u32,
        Binary::MinU => a.min(b),
        Binary::MaxU => a.max(b),
        Binary::Eq => truth(a == b),
        Binary::LtS => truth(signed_a < signed_b),
        Binary::LtU => truth(a < b),
        Binary::PackHalves => a & 0xffff | b << 16,
        Binary::FAdd => bits(x + y),
        Binary::FSub => bits(x - y),
        Binary::FMul => flush_tiny(x * y, || f64::from(x) * f64::from(y)),
        Binary::FDiv => flush_tiny(x / y, || f64::from(x) / f64::from(y)),
        Binary::FAtLeast => bits(if x > y { x } else { y }),
        Binary::FAtMost => bits(if x < y { x } else { y }),
        Binary::FEq => truth(x == y),
        Binary::FLt => truth(x < y),
        Binary::FLe => truth(x <= y),
    }
}

#[inline(always)]
pub fn fma(a: u32, b: u32, c: u32) -> u32 {
    let (x, y, z) = (float(a), float(b), float(c));
    flush_tiny(x.mul_add(y, z), || {
        f64::from(x) * f64::from(y) + f64::from(z)
    })
}

#[inline(always)]
pub fn select(mask: u32, if_set: u32, if_clear: u32) -> u32 {
    if mask & SIGN_BIT != 0 {
        if_set
    } else {
        if_clear
    }
}

#[inline(always)]
pub fn interpolate(coefficient: &[f32; 4], x: u32, y: u32) -> u32 {
    let [a, b, c, _] = coefficient.map(f32::to_bits);
    fma(a, x, fma(b, y, c))
}
