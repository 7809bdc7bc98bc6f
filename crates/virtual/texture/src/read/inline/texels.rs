//! Loads, decodes and compares one texel.

use russet_lanes::{Op, Value};
use russet_layout::{CompareFunction, NumberType};

use super::Writer;
use super::axis::Line;
use super::parameters::Whole;
use crate::read::texture::unit;
use crate::read::wide::{Conversion, Field};

/// Four channels in filter units. The operations of those that nothing reads are dropped later.
pub(super) type Texel = [Value; 4];

const WORD_LOG2: i32 = 2;

impl Writer<'_> {
    /// Lanes outside `mask` give what a texel of zero bits would.
    pub(super) fn tap(&self, column: Line, row: Line, mask: Value) -> Texel {
        let (b, format) = (self.b, self.recipe.format);
        let pixel = b.add(column.index, row.index);
        let in_border = [column.in_border, row.in_border]
            .into_iter()
            .flatten()
            .reduce(|x, y| b.or(x, y));
        let channel = |channel: usize| {
            let field = Field::new(format, channel);
            let value = self.decode(&field, self.word(pixel, field.word, mask), mask);
            in_border.map_or(value, |outside| {
                b.select(outside, self.border(channel), value)
            })
        };
        match self.read.reference {
            Some(reference) => [self.compare(b.given(reference), channel(0)); 4],
            None => [0, 1, 2, 3].map(channel),
        }
    }

    /// One word of a pixel. A small pixel is moved to the low bits.
    fn word(&self, pixel: Value, word: i32, mask: Value) -> Value {
        let b = self.b;
        let size_log2 = self.recipe.format.channels.element_bytes().ilog2() as i32;
        let mut index = match size_log2 - WORD_LOG2 {
            smaller @ ..0 => b.shr(pixel, -smaller),
            larger => b.add(b.shl(pixel, larger), word),
        };
        if let Some(layer) = self.read.layer {
            let layer = b.min_unsigned(layer, self.whole(Whole::LastLayer));
            index = b.add(
                index,
                b.shr(b.mul(layer, self.whole(Whole::LayerBytes)), WORD_LOG2),
            );
        }
        let word = b.0.op(Op::Gather {
            window: self.recipe.window,
            index,
            mask,
        });
        match size_log2 {
            ..WORD_LOG2 => b.shr(word, b.and(b.shl(pixel, size_log2 + 3), 31)),
            _ => word,
        }
    }

    fn decode(&self, field: &Field, word: Value, mask: Value) -> Value {
        let b = self.b;
        let bits = match (field.signed, field.above) {
            (true, above) => b.shr_signed(b.shl(word, above), field.outside),
            (false, 0) => b.shr(word, field.outside),
            (false, above) => b.and(
                b.shr(word, field.outside - above),
                (u32::MAX >> field.outside).cast_signed(),
            ),
        };
        match field.conversion {
            Conversion::Bits => bits,
            Conversion::Unorm => b.float(bits),
            Conversion::Snorm { largest } => b.at_least(b.fdiv(b.float(bits), largest), -1.0),
            Conversion::Srgb(_) => b.0.op(Op::Gather {
                window: self.recipe.window + 1,
                index: bits,
                mask,
            }),
            Conversion::Half { shift } => b.widen(b.shl(bits, shift)),
        }
    }

    fn compare(&self, mut reference: Value, depth: Value) -> Value {
        let (b, format) = (self.b, self.recipe.format);
        let depth = unit(format, 0).map_or(depth, |unit| b.fmul(depth, unit));
        if format.number == NumberType::Unorm {
            reference = b.saturate(reference);
        }
        let passes = match self.recipe.compare {
            CompareFunction::LessOrEqual => b.not_above(reference, depth),
            CompareFunction::GreaterOrEqual => b.not_above(depth, reference),
            CompareFunction::Less => b.below(reference, depth),
            CompareFunction::Greater => b.below(depth, reference),
            CompareFunction::Equal => b.equal(reference, depth),
            CompareFunction::NotEqual => b.xor(b.equal(reference, depth), -1),
            CompareFunction::Always => b.of(-1),
            CompareFunction::Never => b.of(0),
        };
        b.and(passes, 1.0)
    }
}
