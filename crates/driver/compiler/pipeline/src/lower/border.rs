//! Border colours other than black and white, for which no source shows a descriptor field.
//!
//! Filtering is linear in the border's colour. So the shader reads twice, with a border of zeros
//! and with one of ones: the difference is the border's weight in each component.

use std::mem::offset_of;

use ash::vk::CompareOp;
use russet_ir::{Builder, TextureMode, Value, Values};
use russet_layout::NumberType;

use super::descriptors::Descriptor;
use crate::abi::descriptor::{SampledImage, Sampler};

/// One filtered read of an image.
pub(super) struct Read<'a> {
    pub image: Descriptor,
    pub sampler: Descriptor,
    pub mode: TextureMode,
    /// The reference value of a depth comparison.
    pub compare: Option<Value>,
    /// Reads with the sampler at this index of the table.
    pub through: &'a dyn Fn(Value) -> Values,
}

impl Read<'_> {
    pub fn with_custom_border(&self, b: &Builder) -> Values {
        let index = self.sampler.table_index(b);
        let zeros = (self.through)(index);
        let custom = b.ine(
            self.sampler.word(b, offset_of!(Sampler, has_custom_border)),
            0,
        );
        let mix = || {
            let ones = (self.through)(b.iadd(index, 1));
            (0..)
                .zip(zeros.iter().zip(ones))
                .map(|(component, (&zero, one))| self.mix(b, component, zero, one))
                .collect()
        };
        b.if_values(custom, mix, || zeros.clone())
    }

    fn mix(&self, b: &Builder, component: u32, zero: Value, one: Value) -> Value {
        let component = match self.mode {
            _ if self.compare.is_some() => 0,
            TextureMode::Gather(gathered) => gathered.into(),
            _ => component,
        };
        let channel = b.unsigned_field(
            self.image
                .word(b, offset_of!(SampledImage, border_channels)),
            8 * component,
            2,
        );
        let colors = self.sampler.words(b, offset_of!(Sampler, border_color), 4);
        let color = (1..4).fold(colors[0], |color, other| {
            b.select(b.ieq(channel, other as u32), colors[other], color)
        });

        let number = self.image.word(b, offset_of!(SampledImage, number_type));
        let is = |kind: NumberType| b.ieq(number, kind as u32);
        let normalized = b.fclamp(color, b.select(is(NumberType::Snorm), -1.0, 0.0), 1.0);
        let real = b.select(is(NumberType::Float), color, normalized);
        if let Some(reference) = self.compare {
            // Between 0 and 1, an ordering test gives the border's result at one end or the other.
            let passes = |depth| self.passes(b, reference, depth);
            return b.select(b.xor(passes(real), passes(b.constant(0.0))), one, zero);
        }
        // An infinite texel, or an infinite border with no weight, must not give a NaN.
        let filtered = b.select(
            b.ieq(zero, one),
            zero,
            b.ffma(b.fsub(one, zero), real, zero),
        );
        b.select(
            b.or(is(NumberType::Uint), is(NumberType::Sint)),
            b.select(b.ieq(zero, one), zero, color),
            filtered,
        )
    }

    /// Vulkan's comparison codes are masks of the three outcomes.
    fn passes(&self, b: &Builder, reference: Value, depth: Value) -> Value {
        let [less, equal, greater] =
            [CompareOp::LESS, CompareOp::EQUAL, CompareOp::GREATER].map(|op| op.as_raw() as u32);
        let outcome = b.select(
            b.flt(reference, depth),
            less,
            b.select(b.flt(depth, reference), greater, equal),
        );
        b.ine(
            b.iand(
                outcome,
                self.sampler.word(b, offset_of!(Sampler, compare_op)),
            ),
            0,
        )
    }
}
