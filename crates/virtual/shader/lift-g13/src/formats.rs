//! Conversions between registers and the formats of loads, stores and tile memory.

use russet_isa::g13::Format;
use russet_isa::{Operand, Size};
use russet_lanes::{Binary, Element, TileFormat, Unary, Value};
use russet_layout::format::numbers;

use crate::lifter::Lifter;
use crate::operands::components;

const ALPHA: usize = 3;
/// The first bit and the width of each component.
const RGB10A2: [(u32, u32); 4] = [(0, 10), (10, 10), (20, 10), (30, 2)];
const RG11B10: [(u32, u32); 3] = [(0, 11), (11, 11), (22, 10)];
/// Small floats and shared exponents have five bits of exponent, and no smaller normal than this.
const LEAST_EXPONENT: i32 = -14;

/// The size of each component, or `None` if they share one word.
pub fn component_size(format: Format) -> Option<Element> {
    use Format::*;
    match format {
        Bits8 | Unorm8 | Snorm8 | Srgba8 => Some(Element::Byte),
        Bits16 | Float16 | Unorm16 | Snorm16 => Some(Element::Half),
        Bits32 => Some(Element::Word),
        Rgb10A2 | Rg11B10 | Rgb9E5 | Rg11B10Truncated | Rgb9E5Truncated => None,
    }
}

/// The size of what is read and written: a component, or the word that holds them all.
pub fn element_size(format: Format) -> Element {
    component_size(format).unwrap_or(Element::Word)
}

/// The logarithm of the bytes that one step of an index covers.
pub fn index_shift(format: Format) -> u8 {
    let step = if format == Format::Srgba8 {
        Element::Word
    } else {
        element_size(format)
    };
    (step as u8).ilog2() as u8
}

/// The element that holds a component.
pub fn element_of(format: Format, component: usize) -> usize {
    component_size(format).map_or(0, |_| component)
}

pub fn tile_format(format: Format) -> TileFormat {
    match format {
        Format::Bits8 => TileFormat::Bits8,
        Format::Bits16 => TileFormat::Bits16,
        Format::Bits32 => TileFormat::Bits32,
        Format::Float16 => TileFormat::Float16,
        Format::Unorm8 => TileFormat::Unorm8,
        Format::Snorm8 => TileFormat::Snorm8,
        Format::Unorm16 => TileFormat::Unorm16,
        Format::Snorm16 => TileFormat::Snorm16,
        Format::Rgb10A2 => TileFormat::Rgb10A2,
        Format::Srgba8 => TileFormat::Srgba8,
        Format::Rg11B10 | Format::Rg11B10Truncated => TileFormat::Rg11B10Float,
        Format::Rgb9E5 | Format::Rgb9E5Truncated => TileFormat::Rgb9E5,
    }
}

/// Rounds toward zero, to the step of a float with `fraction_bits` that is as large as `largest`.
fn truncate(value: f32, largest: f32, least_exponent: i32, fraction_bits: i32) -> f32 {
    let exponent = ((largest.to_bits() >> 23 & 0xff).cast_signed() - 127).clamp(least_exponent, 15);
    let step = 2f32.powi(exponent - fraction_bits);
    (value / step).trunc() * step
}

fn pack_small_floats(values: [f32; 3]) -> u32 {
    RG11B10
        .iter()
        .zip(values)
        .map(|(&(first, width), value)| numbers::float_to_small_float(value, width) << first)
        .sum()
}

fn pack_small_floats_truncated(bits: [u32; 3]) -> u32 {
    pack_small_floats([0, 1, 2].map(|component| {
        let (value, fraction_bits) = (
            f32::from_bits(bits[component]),
            RG11B10[component].1.cast_signed() - 5,
        );
        truncate(value, value, LEAST_EXPONENT, fraction_bits)
    }))
}

fn pack_shared_exponent_truncated(bits: [u32; 3]) -> u32 {
    let values = bits.map(f32::from_bits);
    let largest = values.into_iter().fold(0.0, f32::max);
    numbers::floats_to_shared_exponent(
        values.map(|value| truncate(value, largest, LEAST_EXPONENT - 2, 8)),
    )
}

impl Lifter<'_> {
    /// Writes one component of `element`, which is extended with zeros, to a register.
    pub fn unpack_to(
        &mut self,
        register: Operand,
        format: Format,
        component: usize,
        element: Value,
    ) {
        use Format::*;
        let width = element_size(format) as u32 * 8;
        let value = match format {
            Bits8 | Bits16 | Bits32 => return self.write(register, element),
            Float16 if register.size == Size::Half => return self.write(register, element),
            Float16 => self.b.unary(Unary::F16ToF32, element),
            Srgba8 if component != ALPHA => self.b.map(
                |[code, ..]| numbers::srgb_to_linear(numbers::unorm_to_float(code, 8)).to_bits(),
                &[element],
            ),
            Unorm8 | Unorm16 | Srgba8 => self.fraction(element, numbers::max_unsigned(width)),
            Snorm8 | Snorm16 => {
                let (signed, max) = (
                    self.sign_extend(element, width),
                    numbers::max_unsigned(width - 1),
                );
                let symmetric = self
                    .b
                    .binary_constant(Binary::MaxS, signed, max.wrapping_neg());
                self.fraction(symmetric, max)
            }
            Rgb10A2 => {
                let (first, width) = RGB10A2[component];
                let code = self.extract(element, first, width);
                self.fraction(code, numbers::max_unsigned(width))
            }
            _ if component == ALPHA => self.b.float(1.0),
            Rg11B10 | Rg11B10Truncated => {
                // They are halves with no sign and a shorter fraction.
                let (first, width) = RG11B10[component];
                let code = self.extract(element, first, width);
                let half = self.b.binary_constant(Binary::Shl, code, 15 - width);
                self.b.unary(Unary::F16ToF32, half)
            }
            Rgb9E5 | Rgb9E5Truncated => {
                let component = self.b.constant(component as u32);
                let unpack = |[word, component, _]: [u32; 3]| {
                    numbers::shared_exponent_to_floats(word)[component as usize].to_bits()
                };
                self.b.map(unpack, &[element, component])
            }
        };
        self.write_float(register, value);
    }

    pub fn extract(&mut self, word: Value, first_bit: u32, width: u32) -> Value {
        let lowered = self.b.binary_constant(Binary::ShrU, word, first_bit);
        self.b
            .binary_constant(Binary::And, lowered, numbers::max_unsigned(width))
    }

    fn fraction(&mut self, code: Value, max: u32) -> Value {
        let code = self.b.unary(Unary::I32ToF32, code);
        self.b
            .binary_constant(Binary::FDiv, code, (max as f32).to_bits())
    }

    /// The elements that a store writes. Only as many low bits as an element has are meant.
    pub fn pack(&mut self, first: Operand, format: Format, mask: i64) -> [Option<Value>; 4] {
        let mut elements = [None; 4];
        if component_size(format).is_some() {
            for (component, register) in components(first, mask) {
                elements[component] = Some(self.pack_component(register, format, component));
            }
        } else {
            let mut values = [self.b.constant(0); 4];
            for (component, register) in components(first, mask) {
                values[component] = self.float(register);
            }
            elements[0] = Some(self.pack_word(values, format));
        }
        elements
    }

    fn pack_component(&mut self, register: Operand, format: Format, component: usize) -> Value {
        use Format::*;
        let (value, width) = (self.float(register), element_size(format) as u32 * 8);
        match format {
            Float16 if register.size != Size::Half => self.b.unary(Unary::F32ToF16, value),
            Srgba8 if component != ALPHA => self.b.map(
                |[bits, ..]| numbers::linear_to_srgb(f32::from_bits(bits)),
                &[value],
            ),
            Unorm8 | Unorm16 | Srgba8 => self.unorm(value, width),
            Snorm8 | Snorm16 => {
                let max = numbers::max_unsigned(width - 1);
                let code = self.scale_and_round(value, max);
                self.clamp_signed(code, -max.cast_signed(), max.cast_signed())
            }
            _ => self.bits(register),
        }
    }

    fn pack_word(&mut self, values: [Value; 4], format: Format) -> Value {
        let function: fn([u32; 3]) -> u32 = match format {
            Format::Rg11B10 => |bits| pack_small_floats(bits.map(f32::from_bits)),
            Format::Rg11B10Truncated => pack_small_floats_truncated,
            Format::Rgb9E5 => |bits| numbers::floats_to_shared_exponent(bits.map(f32::from_bits)),
            Format::Rgb9E5Truncated => pack_shared_exponent_truncated,
            _ => {
                let zero = self.b.constant(0);
                return RGB10A2
                    .iter()
                    .zip(values)
                    .fold(zero, |word, (&(first, width), value)| {
                        let code = self.unorm(value, width);
                        self.insert(word, code, first, width)
                    });
            }
        };
        self.b.map(function, &values[..ALPHA])
    }

    /// Puts the low bits of `value` into bits of `word` that are clear.
    pub fn insert(&mut self, word: Value, value: Value, first_bit: u32, width: u32) -> Value {
        let value = self
            .b
            .binary_constant(Binary::And, value, numbers::max_unsigned(width));
        let raised = self.b.binary_constant(Binary::Shl, value, first_bit);
        self.b.binary(Binary::Or, word, raised)
    }

    fn unorm(&mut self, value: Value, width: u32) -> Value {
        let clamped = self.b.unary(Unary::FSaturate, value);
        self.scale_and_round(clamped, numbers::max_unsigned(width))
    }

    fn scale_and_round(&mut self, value: Value, max: u32) -> Value {
        let scaled = self
            .b
            .binary_constant(Binary::FMul, value, (max as f32).to_bits());
        let rounded = self.b.unary(Unary::FRoundEven, scaled);
        self.b.unary(Unary::F32ToI32, rounded)
    }
}
