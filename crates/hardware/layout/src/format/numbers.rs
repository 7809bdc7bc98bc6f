//! Conversions between `f32` and the number encodings of channels.
//!
//! Results do not depend on the host: rounding is to nearest even and `libm` does the powers.

use std::sync::LazyLock;

/// The largest value of an unsigned field of 1 to 32 bits.
#[inline]
pub const fn max_unsigned(bits: u32) -> u32 {
    u32::MAX >> (32 - bits)
}

#[inline]
pub const fn sign_extend(value: u32, bits: u32) -> i32 {
    ((value << (32 - bits)) as i32) >> (32 - bits)
}

#[inline]
pub fn unorm_to_float(value: u32, bits: u32) -> f32 {
    value as f32 / max_unsigned(bits) as f32
}

#[inline]
pub fn snorm_to_float(value: u32, bits: u32) -> f32 {
    (sign_extend(value, bits) as f32 / max_unsigned(bits - 1) as f32).max(-1.0)
}

/// Rounds a value of magnitude below 2^22 to nearest even, without a call on older hosts.
#[inline]
fn round_small(value: f32) -> i32 {
    const NO_FRACTION: f32 = (3 << 22) as f32;
    ((value + NO_FRACTION) - NO_FRACTION) as i32
}

/// For up to 16 bits. NaN gives zero.
#[inline]
pub fn float_to_unorm(value: f32, bits: u32) -> u32 {
    round_small(value.clamp(0.0, 1.0) * max_unsigned(bits) as f32) as u32
}

/// For up to 16 bits. NaN gives zero.
#[inline]
pub fn float_to_snorm(value: f32, bits: u32) -> u32 {
    round_small(value.clamp(-1.0, 1.0) * max_unsigned(bits - 1) as f32) as u32 & max_unsigned(bits)
}

#[inline]
pub fn half_to_float(value: u32) -> f32 {
    half::f16::from_bits(value as u16).to_f32()
}

#[inline]
pub fn float_to_half(value: f32) -> u32 {
    half::f16::from_f32(value).to_bits().into()
}

/// The bits of a half float below its sign.
const HALF_MAGNITUDE_BITS: u32 = 15;
const SMALL_EXPONENT_BITS: u32 = 5;
const SMALL_EXPONENT_BIAS: i32 = 15;

/// Widens an unsigned float of 10 or 11 bits.
#[inline]
pub fn small_float_to_float(value: u32, bits: u32) -> f32 {
    half_to_float(value << (HALF_MAGNITUDE_BITS - bits))
}

fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}

fn exponent_of(value: f32) -> i32 {
    (value.to_bits() >> 23 & 0xff) as i32 - 127
}

/// Narrows to an unsigned float of 10 or 11 bits. Finite values stay finite.
pub fn float_to_small_float(value: f32, bits: u32) -> u32 {
    let mantissa_bits = bits - SMALL_EXPONENT_BITS;
    let infinity = max_unsigned(SMALL_EXPONENT_BITS) << mantissa_bits;
    if value.is_nan() {
        return infinity | 1 << (mantissa_bits - 1);
    }
    if value == f32::INFINITY {
        return infinity;
    }
    let value = value.clamp(0.0, small_float_to_float(infinity - 1, bits));
    let lowest = 1 - SMALL_EXPONENT_BIAS;
    let exponent = exponent_of(value).max(lowest);
    // The leading one of the significand carries into the exponent field.
    let significand = round_small(value * power_of_two(mantissa_bits as i32 - exponent));
    (((exponent - lowest) << mantissa_bits) + significand) as u32
}

const SHARED_MANTISSA_BITS: u32 = 9;

fn shared_unit(biased_exponent: i32) -> f32 {
    power_of_two(biased_exponent - SMALL_EXPONENT_BIAS - SHARED_MANTISSA_BITS as i32)
}

pub fn shared_exponent_to_floats(word: u32) -> [f32; 3] {
    let unit = shared_unit((word >> (3 * SHARED_MANTISSA_BITS)) as i32);
    [0, 1, 2].map(|channel| {
        (word >> (channel * SHARED_MANTISSA_BITS) & max_unsigned(SHARED_MANTISSA_BITS)) as f32
            * unit
    })
}

/// Picks the smallest exponent that holds the largest channel.
pub fn floats_to_shared_exponent(values: [f32; 3]) -> u32 {
    let largest_mantissa = max_unsigned(SHARED_MANTISSA_BITS);
    let limit = largest_mantissa as f32 * shared_unit(max_unsigned(SMALL_EXPONENT_BITS) as i32);
    let values = values.map(|value| if value > 0.0 { value.min(limit) } else { 0.0 });
    let largest = values[0].max(values[1]).max(values[2]);
    let mantissa = |value: f32, exponent| (f64::from(value / shared_unit(exponent)) + 0.5) as u32;
    let mut exponent = (exponent_of(largest) + 1 + SMALL_EXPONENT_BIAS).max(0);
    exponent += i32::from(mantissa(largest, exponent) > largest_mantissa);
    values.iter().rev().fold(exponent as u32, |word, &value| {
        word << SHARED_MANTISSA_BITS | mantissa(value, exponent)
    })
}

/// The sRGB decoding curve on 0..=1.
pub fn srgb_to_linear(encoded: f32) -> f32 {
    let encoded = f64::from(encoded);
    let linear = if encoded <= 0.04045 {
        encoded / 12.92
    } else {
        libm::pow((encoded + 0.055) / 1.055, 2.4)
    };
    linear as f32
}

/// The linear value of each 8-bit sRGB code.
pub static SRGB_TO_LINEAR: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|code| srgb_to_linear(code as f32 / 255.0)));

/// The nearest 8-bit sRGB code. NaN gives zero.
pub fn linear_to_srgb(linear: f32) -> u32 {
    static MIDPOINTS: LazyLock<[f32; 255]> =
        LazyLock::new(|| std::array::from_fn(|code| srgb_to_linear((code as f32 + 0.5) / 255.0)));
    MIDPOINTS.partition_point(|&midpoint| midpoint <= linear) as u32
}
