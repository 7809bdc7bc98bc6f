//! The one operation on single-precision numbers that the power loops need, in integers: a kernel
//! has no floating point.

const ONE: u32 = 1f32.to_bits();
pub const SIGN: u32 = 1 << 31;

const FRACTION_BITS: u32 = 23;
const FRACTION_MASK: u32 = (1 << FRACTION_BITS) - 1;
const INFINITE_EXPONENT: i32 = 0xff;

/// `value * numerator / denominator`, rounded once. What is too small or has no finite value is zero.
pub fn scale(value: u32, numerator: u32, denominator: u32) -> u32 {
    let exponent = ((value & !SIGN) >> FRACTION_BITS) as i32;
    if numerator == 0 || denominator == 0 || !(1..INFINITE_EXPONENT).contains(&exponent) {
        return 0;
    }
    let product = u64::from(value & FRACTION_MASK | 1 << FRACTION_BITS) * u64::from(numerator);
    let (widened, denominator) = (product << product.leading_zeros(), u64::from(denominator));
    // The quotient has at least 32 bits, so its lowest can stand for the remainder.
    let quotient = (widened / denominator) | u64::from(widened % denominator != 0);
    let dropped = quotient.ilog2() - FRACTION_BITS;
    let (kept, rest) = ((quotient >> dropped) as u32, quotient << (64 - dropped));
    let rounds_up = rest > 1 << 63 || (rest == 1 << 63 && kept & 1 != 0);
    match exponent + dropped as i32 - product.leading_zeros() as i32 {
        exponent @ 1..INFINITE_EXPONENT => {
            let magnitude = (exponent as u32) << FRACTION_BITS | kept & FRACTION_MASK;
            value & SIGN | (magnitude + u32::from(rounds_up))
        }
        _ => 0,
    }
}

pub fn ratio(numerator: u32, denominator: u32) -> u32 {
    scale(ONE, numerator, denominator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_processor() {
        let mut seed = 1u64;
        let mut random = |bits: u32| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> (64 - bits)) as u32
        };
        for round in 0..100_000 {
            let value = (random(32) as i32) as f32 / 65536.0;
            let (numerator, denominator) = (random(1 + round % 28), 1 + random(1 + round % 23));
            let exact = f64::from(value) * f64::from(numerator) / f64::from(denominator);
            let ours = f32::from_bits(scale(value.to_bits(), numerator, denominator));
            assert_eq!(ours, exact as f32, "{value} * {numerator} / {denominator}");
        }
    }
}
