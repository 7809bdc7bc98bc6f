//! The meaning of each arithmetic operation, for constant folding and for the evaluator.

use std::f64::consts::FRAC_PI_2;

use half::f16;

use crate::Alu;

/// Float arithmetic on Apple9 reads and writes subnormal numbers as zero.
fn flush(value: f32) -> f32 {
    if value.is_subnormal() {
        0f32.copysign(value)
    } else {
        value
    }
}

impl Alu {
    /// The result for these arguments, of which the operation ignores any that it does not take.
    /// Booleans are 0 or 1.
    pub fn evaluate(self, [a, b, c]: [u32; 3]) -> u32 {
        let [x, y, z] = [a, b, c].map(|bits| flush(f32::from_bits(bits)));
        let (i, j) = (a.cast_signed(), b.cast_signed());
        let float = |value: f32| {
            if value.is_nan() {
                f32::NAN
            } else {
                flush(value)
            }
            .to_bits()
        };
        let pick = |second_wins: bool| if second_wins || x.is_nan() { b } else { a };
        match self {
            Self::FAdd => float(x + y),
            Self::FMul => float(x * y),
            Self::FFma => float(libm::fmaf(x, y, z)),
            Self::FNeg => a ^ 1 << 31,
            Self::FAbs => a & !(1 << 31),
            Self::FSat => float(if x > 0.0 { x.min(1.0) } else { 0.0 }),
            Self::FMin => pick(f32::from_bits(b) < f32::from_bits(a)),
            Self::FMax => pick(f32::from_bits(b) > f32::from_bits(a)),
            Self::FFloor => float(x.floor()),
            Self::FCeil => float(x.ceil()),
            Self::FTrunc => float(x.trunc()),
            Self::FRoundEven => float(x.round_ties_even()),
            Self::FRcp => float(1.0 / x),
            Self::FRsqrt => float((1.0 / f64::from(x).sqrt()) as f32),
            Self::FSqrt => float(x.sqrt()),
            Self::FExp2 => float(libm::exp2f(x)),
            Self::FLog2 => float(libm::log2f(x)),
            Self::FSinQuadrant => float(libm::sin(f64::from(x) * FRAC_PI_2) as f32),
            Self::FloatToSigned => (x as i32).cast_unsigned(),
            Self::FloatToUnsigned => x as u32,
            Self::SignedToFloat => float(i as f32),
            Self::UnsignedToFloat => float(a as f32),
            Self::FloatToHalf => f16::from_f32(x).to_bits().into(),
            Self::HalfToFloat => float(f16::from_bits(a as u16).to_f32()),
            Self::IAdd => a.wrapping_add(b),
            Self::ISub => a.wrapping_sub(b),
            Self::IMul => a.wrapping_mul(b),
            Self::IMulHigh => ((i64::from(i) * i64::from(j)) >> 32) as u32,
            Self::UMulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            Self::UDiv => a.checked_div(b).unwrap_or(u32::MAX),
            Self::IMin => i.min(j).cast_unsigned(),
            Self::IMax => i.max(j).cast_unsigned(),
            Self::UMin => a.min(b),
            Self::UMax => a.max(b),
            Self::And | Self::BoolAnd => a & b,
            Self::Or | Self::BoolOr => a | b,
            Self::Xor | Self::BoolXor => a ^ b,
            Self::Not => !a,
            Self::Shl => a.wrapping_shl(b),
            Self::IShr => i.wrapping_shr(b).cast_unsigned(),
            Self::UShr => a.wrapping_shr(b),
            Self::BitCount => a.count_ones(),
            Self::BitReverse => a.reverse_bits(),
            Self::FindMsb => a.checked_ilog2().unwrap_or(u32::MAX),
            Self::FEq => (x == y).into(),
            Self::FNe => (x != y).into(),
            Self::FLt => (x < y).into(),
            Self::FGe => (x >= y).into(),
            Self::IEq => (a == b).into(),
            Self::INe => (a != b).into(),
            Self::ILt => (i < j).into(),
            Self::IGe => (i >= j).into(),
            Self::ULt => (a < b).into(),
            Self::UGe => (a >= b).into(),
            Self::BoolNot => a ^ 1,
            Self::Select => {
                if a != 0 {
                    b
                } else {
                    c
                }
            }
        }
    }

    /// The result, if `known` knows every argument.
    pub(crate) fn fold<T: Copy>(self, args: &[T], known: impl Fn(T) -> Option<u32>) -> Option<u32> {
        let mut words = [0; 3];
        for (word, &arg) in words.iter_mut().zip(args) {
            *word = known(arg)?;
        }
        Some(self.evaluate(words))
    }
}
