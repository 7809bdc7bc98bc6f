//! Packing floats into pixel formats, and back.

use russet_isa::apple9::{Field, Instruction, Norm, Packed};
use russet_isa::{Operand, Size};
use russet_lift::element;

use super::{Lifter, Outcome, named};
use crate::hazards::result_halves;

fn width_of(norm: Norm) -> u32 {
    if matches!(norm, Norm::Snorm16 | Norm::Unorm16) {
        16
    } else {
        8
    }
}

/// How one channel is coded.
fn channel(norm: Norm, index: usize) -> Norm {
    match (norm, index) {
        (Norm::LinearSrgb8, 1) | (Norm::SrgbLinear8, 0) => Norm::Srgb8,
        (Norm::LinearSrgb8 | Norm::SrgbLinear8, _) => Norm::Unorm8,
        _ => norm,
    }
}

impl Lifter {
    pub(super) fn pack_norm(&mut self, i: &Instruction) -> Outcome {
        let norm = named(i, Field::Norm)?;
        let (width, mut packed) = (width_of(norm), self.b.constant(0));
        for index in 0..2 {
            let value = self.float(i.operand(1 + index));
            let code = match channel(norm, index) {
                Norm::Srgb8 => self.encode_srgb(value),
                Norm::Snorm8 | Norm::Snorm16 => self.encode_snorm(value, width),
                _ => self.encode_unorm(value, width),
            };
            packed = self.insert(packed, code, index as u32 * width, width);
        }
        let size = if result_halves(i) == 2 {
            Size::Word
        } else {
            Size::Half
        };
        self.write(
            Operand {
                size,
                ..i.operand(0)
            },
            packed,
        );
        Ok(())
    }

    pub(super) fn unpack_norm(&mut self, i: &Instruction) -> Outcome {
        let norm = named(i, Field::Norm)?;
        let (width, packed) = (width_of(norm), self.bits(i.operand(1)));
        for index in 0..i.get(Field::Count) as usize {
            let code = self.extract(packed, index as u32 * width, width);
            let value = match channel(norm, index) {
                Norm::Srgb8 => self.decode_srgb(code),
                Norm::Snorm8 | Norm::Snorm16 => self.decode_snorm(code, width),
                _ => self.decode_unorm(code, width),
            };
            self.write_float(element(i.operand(0), index), value);
        }
        Ok(())
    }

    pub(super) fn pack_format(&mut self, i: &Instruction) -> Outcome {
        let values = [1, 2, 3, 4].map(|index| self.float(i.operand(index)));
        let packed = match named(i, Field::Packed)? {
            Packed::Rgb10a2 => self.encode_rgb10a2(values),
            Packed::Rg11b10 => self.encode_rg11b10(&values[..3]),
            Packed::Rgb9e5 => self.encode_rgb9e5(&values[..3]),
        };
        self.write(i.operand(0), packed);
        Ok(())
    }

    pub(super) fn unpack_format(&mut self, i: &Instruction) -> Outcome {
        let (format, result, packed) = (
            named(i, Field::Packed)?,
            i.operand(0),
            self.bits(i.operand(1)),
        );
        for index in 0..(result_halves(i) / result.size.halves()) as usize {
            let value = match format {
                Packed::Rgb10a2 => self.decode_rgb10a2(packed, index),
                Packed::Rg11b10 => self.decode_rg11b10(packed, index),
                Packed::Rgb9e5 => self.decode_rgb9e5(packed, index),
            };
            self.write_float(element(result, index), value);
        }
        Ok(())
    }
}
