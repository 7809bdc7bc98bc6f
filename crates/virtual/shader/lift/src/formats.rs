//! Conversions between floats and the codes of pixel formats.

use russet_lanes::{Binary, Unary, Value};
use russet_layout::format::numbers;

use crate::Core;

/// The first bit and the width of each component.
pub const RGB10A2: [(u32, u32); 4] = [(0, 10), (10, 10), (20, 10), (30, 2)];
pub const RG11B10: [(u32, u32); 3] = [(0, 11), (11, 11), (22, 10)];

/// Packs RG11B10.
pub fn pack_small_floats(values: [f32; 3]) -> u32 {
    RG11B10
        .iter()
        .zip(values)
        .map(|(&(first, width), value)| numbers::float_to_small_float(value, width) << first)
        .sum()
}

impl Core {
    pub fn extract(&mut self, word: Value, first_bit: u32, width: u32) -> Value {
        let lowered = self.b.binary_constant(Binary::ShrU, word, first_bit);
        self.b
            .binary_constant(Binary::And, lowered, numbers::max_unsigned(width))
    }

    /// Puts the low bits of `value` into bits of `word` that are clear.
    pub fn insert(&mut self, word: Value, value: Value, first_bit: u32, width: u32) -> Value {
        let value = self
            .b
            .binary_constant(Binary::And, value, numbers::max_unsigned(width));
        let raised = self.b.binary_constant(Binary::Shl, value, first_bit);
        self.b.binary(Binary::Or, word, raised)
    }

    fn fraction(&mut self, code: Value, max: u32) -> Value {
        let code = self.b.unary(Unary::I32ToF32, code);
        self.b
            .binary_constant(Binary::FDiv, code, (max as f32).to_bits())
    }

    fn scale_and_round(&mut self, value: Value, max: u32) -> Value {
        let scaled = self
            .b
            .binary_constant(Binary::FMul, value, (max as f32).to_bits());
        let rounded = self.b.unary(Unary::FRoundEven, scaled);
        self.b.unary(Unary::F32ToI32, rounded)
    }

    pub fn decode_unorm(&mut self, code: Value, width: u32) -> Value {
        self.fraction(code, numbers::max_unsigned(width))
    }

    pub fn decode_snorm(&mut self, code: Value, width: u32) -> Value {
        let (signed, max) = (
            self.sign_extend(code, width),
            numbers::max_unsigned(width - 1),
        );
        let symmetric = self
            .b
            .binary_constant(Binary::MaxS, signed, max.wrapping_neg());
        self.fraction(symmetric, max)
    }

    pub fn decode_srgb(&mut self, code: Value) -> Value {
        self.b.map(
            |[code, ..]| numbers::srgb_to_linear(numbers::unorm_to_float(code, 8)).to_bits(),
            &[code],
        )
    }

    pub fn decode_rgb10a2(&mut self, word: Value, component: usize) -> Value {
        let (first, width) = RGB10A2[component];
        let code = self.extract(word, first, width);
        self.decode_unorm(code, width)
    }

    pub fn decode_rg11b10(&mut self, word: Value, component: usize) -> Value {
        // They are halves with no sign and a shorter fraction.
        let (first, width) = RG11B10[component];
        let code = self.extract(word, first, width);
        let half = self.b.binary_constant(Binary::Shl, code, 15 - width);
        self.b.unary(Unary::F16ToF32, half)
    }

    pub fn decode_rgb9e5(&mut self, word: Value, component: usize) -> Value {
        let component = self.b.constant(component as u32);
        let unpack = |[word, component, _]: [u32; 3]| {
            numbers::shared_exponent_to_floats(word)[component as usize].to_bits()
        };
        self.b.map(unpack, &[word, component])
    }

    pub fn encode_unorm(&mut self, value: Value, width: u32) -> Value {
        let clamped = self.b.unary(Unary::FSaturate, value);
        self.scale_and_round(clamped, numbers::max_unsigned(width))
    }

    /// The code is extended with its sign.
    pub fn encode_snorm(&mut self, value: Value, width: u32) -> Value {
        let max = numbers::max_unsigned(width - 1);
        let code = self.scale_and_round(value, max);
        self.clamp_signed(code, -max.cast_signed(), max.cast_signed())
    }

    pub fn encode_srgb(&mut self, value: Value) -> Value {
        self.b.map(
            |[bits, ..]| numbers::linear_to_srgb(f32::from_bits(bits)),
            &[value],
        )
    }

    pub fn encode_rgb10a2(&mut self, values: [Value; 4]) -> Value {
        let zero = self.b.constant(0);
        RGB10A2
            .iter()
            .zip(values)
            .fold(zero, |word, (&(first, width), value)| {
                let code = self.encode_unorm(value, width);
                self.insert(word, code, first, width)
            })
    }

    pub fn encode_rg11b10(&mut self, values: &[Value]) -> Value {
        self.b
            .map(|bits| pack_small_floats(bits.map(f32::from_bits)), values)
    }

    pub fn encode_rgb9e5(&mut self, values: &[Value]) -> Value {
        self.b.map(
            |bits| numbers::floats_to_shared_exponent(bits.map(f32::from_bits)),
            values,
        )
    }
}
