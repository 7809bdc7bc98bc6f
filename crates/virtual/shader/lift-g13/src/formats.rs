//! Conversions between registers and the formats of loads, stores and tile memory.

use russet_isa::g13::Format;
use russet_isa::{Operand, Size};
use russet_lanes::{Element, TileFormat, Unary, Value};
use russet_layout::format::numbers;
use russet_lift::{RG11B10, components, pack_small_floats};

use crate::lifter::Lifter;

const ALPHA: usize = 3;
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
            Srgba8 if component != ALPHA => self.decode_srgb(element),
            Unorm8 | Unorm16 | Srgba8 => self.decode_unorm(element, width),
            Snorm8 | Snorm16 => self.decode_snorm(element, width),
            Rgb10A2 => self.decode_rgb10a2(element, component),
            _ if component == ALPHA => self.b.float(1.0),
            Rg11B10 | Rg11B10Truncated => self.decode_rg11b10(element, component),
            Rgb9E5 | Rgb9E5Truncated => self.decode_rgb9e5(element, component),
        };
        self.write_float(register, value);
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
            Srgba8 if component != ALPHA => self.encode_srgb(value),
            Unorm8 | Unorm16 | Srgba8 => self.encode_unorm(value, width),
            Snorm8 | Snorm16 => self.encode_snorm(value, width),
            _ => self.bits(register),
        }
    }

    fn pack_word(&mut self, values: [Value; 4], format: Format) -> Value {
        let colour = &values[..ALPHA];
        match format {
            Format::Rg11B10 => self.encode_rg11b10(colour),
            Format::Rg11B10Truncated => self.b.map(pack_small_floats_truncated, colour),
            Format::Rgb9E5 => self.encode_rgb9e5(colour),
            Format::Rgb9E5Truncated => self.b.map(pack_shared_exponent_truncated, colour),
            _ => self.encode_rgb10a2(values),
        }
    }
}
