//! Chooses levels and weighs their texels.

use russet_lanes::{Lod, Value};
use russet_layout::{Component, MipFilter, NumberType};

use super::Writer;
use super::parameters::{Level, Whole};
use super::texels::Texel;
use crate::read::texture::unit;
use crate::read::{FIXED_ONE, FRACTION_BITS};

/// A weight from 0 to just under 1.
#[derive(Clone, Copy)]
struct Weight {
    float: Value,
    /// The top bit is set where it is not zero.
    counts: Value,
}

impl Writer<'_> {
    pub(super) fn fetch(&self, mask: Value) -> Texel {
        let level = match self.read.lod {
            Lod::Explicit(level) if self.recipe.mip != MipFilter::None => {
                Some(self.b.min_unsigned(level, self.whole(Whole::ExtraLevels)))
            }
            _ => None,
        };
        let [column, row] = [0, 1].map(|axis| self.line(level, axis, self.read.coordinates[axis]));
        self.tap(column, row, mask)
    }

    pub(super) fn sample(&self, mask: Value) -> Texel {
        let (b, bits, lod) = (self.b, FRACTION_BITS as i32, self.lod());
        let nearest = match self.recipe.interpolates {
            [true, false] => Some(b.sub(0, lod)),
            [false, true] => Some(b.sub(lod, 1)),
            _ => None,
        };
        let lod = b.min(lod, b.shl(self.whole(Whole::ExtraLevels), bits));
        match self.recipe.mip {
            MipFilter::None => self.filter(None, nearest, mask),
            MipFilter::Nearest => self.filter(
                Some(b.shr(b.add(lod, FIXED_ONE / 2 - 1), bits)),
                nearest,
                mask,
            ),
            MipFilter::Linear => {
                let (level, weight) = (b.shr(lod, bits), self.weight(b.and(lod, FIXED_ONE - 1)));
                let near = self.filter(Some(level), nearest, mask);
                let far = self.filter(Some(b.add(level, 1)), nearest, b.and(weight.counts, mask));
                self.blend(near, far, weight, false)
            }
        }
    }

    fn filter(&self, level: Level, nearest: Option<Value>, mask: Value) -> Texel {
        let b = self.b;
        if self.recipe.interpolates == [false; 2] {
            return self.tap(
                self.nearest_line(level, 0),
                self.nearest_line(level, 1),
                mask,
            );
        }
        let [x, y] = [0, 1].map(|axis| self.span(level, axis, nearest));
        let (across, down) = (self.weight(x.fraction), self.weight(y.fraction));
        let row = |row, mask| {
            let left = self.tap(x.lines[0], row, mask);
            let right = self.tap(x.lines[1], row, b.and(across.counts, mask));
            self.blend(left, right, across, self.filters_exactly())
        };
        let top = row(y.lines[0], mask);
        let bottom = row(y.lines[1], b.and(down.counts, mask));
        self.blend(top, bottom, down, self.filters_exactly())
    }

    fn weight(&self, fraction: Value) -> Weight {
        let b = self.b;
        Weight {
            float: b.fmul(b.float(fraction), 1.0 / FIXED_ONE as f32),
            counts: b.sub(0, fraction),
        }
    }

    /// Whether a float holds every bit of a texel times two weights.
    fn filters_exactly(&self) -> bool {
        let format = self.recipe.format;
        let fits = |bits| bits + 2 * FRACTION_BITS <= f32::MANTISSA_DIGITS;
        self.read.reference.is_some()
            || unit(format, 0).is_some() && format.channels.bits().into_iter().all(fits)
    }

    /// Whether a texel may be infinite, NaN or a negative zero, which a weight of zero must keep.
    fn may_be_irregular(&self) -> bool {
        self.recipe.format.number == NumberType::Float && self.read.reference.is_none()
    }

    fn blend(&self, from: Texel, to: Texel, weight: Weight, is_exact: bool) -> Texel {
        let b = self.b;
        std::array::from_fn(|channel| {
            let (from, step) = (from[channel], b.fsub(to[channel], from[channel]));
            let blended = match is_exact {
                true => b.fma(step, weight.float, from),
                false => b.fadd(from, b.fmul(step, weight.float)),
            };
            match self.may_be_irregular() {
                true => b.select(weight.counts, blended, from),
                false => blended,
            }
        })
    }

    /// From filter units to the shader's components.
    pub(super) fn finish(&self, texel: Texel) -> [Value; 4] {
        let (b, format) = (self.b, self.recipe.format);
        self.recipe.swizzle.0.map(|component| {
            let word = match component.channel() {
                None if component == Component::One => b.of(format.number.one().cast_signed()),
                None => b.of(0),
                Some(channel) => match unit(format, channel) {
                    Some(unit) if self.read.reference.is_none() => b.fmul(texel[channel], unit),
                    _ => texel[channel],
                },
            };
            match self.read.narrow {
                false => word,
                true if format.number.is_integer() => b.and(word, i32::from(u16::MAX)),
                true => b.narrow(word),
            }
        })
    }
}
