//! Derivatives and conversions.

use russet_lanes::{Binary, Unary, Value};

use crate::Core;

/// For each lane of a quad, the lanes whose difference is its derivative.
pub const ALONG_X: [[u8; 4]; 2] = [[1, 1, 3, 3], [0, 0, 2, 2]];
pub const ALONG_Y: [[u8; 4]; 2] = [[2, 3, 2, 3], [0, 1, 0, 1]];

impl Core {
    pub fn derivative(&mut self, value: Value, lanes: [[u8; 4]; 2]) -> Value {
        let [to, from] = lanes.map(|lanes| self.b.quad_swizzle(value, lanes));
        self.b.binary(Binary::FSub, to, from)
    }

    /// Turns the reciprocal square root of `x` into the factor that makes `x` its root. Zero and
    /// infinity are their own roots, so their factor is one.
    pub fn sqrt_factor(&mut self, x: Value, reciprocal_root: Value) -> Value {
        let [is_zero, is_infinite] =
            [0.0, f32::INFINITY].map(|end| self.b.binary_constant(Binary::FEq, x, end.to_bits()));
        let (is_own_root, one) = (
            self.b.binary(Binary::Or, is_zero, is_infinite),
            self.b.float(1.0),
        );
        self.b.select(is_own_root, one, reciprocal_root)
    }

    /// Rounds to an integer of `width` bits, saturating. The result is extended to 32 bits.
    pub fn float_to_integer(
        &mut self,
        value: Value,
        width: u32,
        is_signed: bool,
        truncates: bool,
    ) -> Value {
        let value = if truncates {
            value
        } else {
            self.b.unary(Unary::FRoundEven, value)
        };
        let whole = self.b.unary(
            if is_signed {
                Unary::F32ToI32
            } else {
                Unary::F32ToU32
            },
            value,
        );
        let spare_bits = 32 - width;
        match (width, is_signed) {
            (32, _) => whole,
            (_, true) => self.clamp_signed(whole, i32::MIN >> spare_bits, i32::MAX >> spare_bits),
            (_, false) => self
                .b
                .binary_constant(Binary::MinU, whole, u32::MAX >> spare_bits),
        }
    }

    /// Converts the low `width` bits of `bits`.
    pub fn integer_to_float(
        &mut self,
        bits: Value,
        width: u32,
        is_signed: bool,
        truncates: bool,
    ) -> Value {
        let (whole, op) = match is_signed {
            true => (self.sign_extend(bits, width), Unary::I32ToF32),
            false => (self.extract(bits, 0, width), Unary::U32ToF32),
        };
        if !truncates {
            return self.b.unary(op, whole);
        }
        let toward_zero = |[bits, is_signed, _]: [u32; 3]| {
            let whole = if is_signed == 0 {
                i64::from(bits)
            } else {
                i64::from(bits.cast_signed())
            };
            let nearest = whole as f32;
            nearest.to_bits() - u32::from((nearest as i64).abs() > whole.abs())
        };
        let is_signed = self.b.constant(is_signed.into());
        self.b.map(toward_zero, &[whole, is_signed])
    }
}
