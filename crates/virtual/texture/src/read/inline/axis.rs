//! From one coordinate to its part of a texel's address.

use russet_lanes::Value;
use russet_layout::Wrap;

use super::Writer;
use super::parameters::{Level, OfLevel};
use crate::read::{FIXED_ONE, FRACTION_BITS};

/// A column or a row.
#[derive(Clone, Copy)]
pub(super) struct Line {
    /// Its part of the pixel's index.
    pub index: Value,
    /// The top bit is set where it lies in the border.
    pub in_border: Option<Value>,
}

/// The lines on both sides of a position.
pub(super) struct Span {
    pub lines: [Line; 2],
    /// The weight of the second, in fixed point.
    pub fraction: Value,
}

/// Rounds a position in texels to fixed point before it is rounded down.
const HALF_STEP: f32 = 0.5 / FIXED_ONE as f32;

impl Writer<'_> {
    /// In texels. Limiting it gives the texels that limiting their indices would.
    fn position(&self, level: Level, axis: usize) -> Value {
        let (b, size) = (self.b, self.of_axis(level, OfLevel::Size, axis));
        let given = b.given(self.read.coordinates[axis]);
        match self.recipe.wrap[axis] {
            Wrap::Repeat => b.fmul(b.at_least(b.fsub(given, b.floor(given)), 0.0), size),
            Wrap::ClampToEdge => b.fmul(b.saturate(given), size),
            _ => b.limit(b.fmul(given, size), -1.0, b.fadd(size, 1.0)),
        }
    }

    fn nearest_texel(&self, level: Level, axis: usize) -> Value {
        self.b
            .round_down_plus(self.b.fadd(self.position(level, axis), HALF_STEP), 0)
    }

    pub(super) fn nearest_line(&self, level: Level, axis: usize) -> Line {
        self.line_from_start(level, axis, self.nearest_texel(level, axis))
    }

    /// Lanes where the top bit of `nearest` is set give all the weight to one line.
    pub(super) fn span(&self, level: Level, axis: usize, nearest: Option<Value>) -> Span {
        let (b, bits) = (self.b, FRACTION_BITS as i32);
        let scaled = b.fma(self.position(level, axis), FIXED_ONE as f32, 0.5);
        let mut fixed = b.round_down_plus(scaled, -FIXED_ONE / 2);
        if let Some(nearest) = nearest {
            fixed = b.select(nearest, b.shl(self.nearest_texel(level, axis), bits), fixed);
        }
        let low = b.shr_signed(fixed, bits);
        let first = match self.recipe.wrap[axis] {
            // The lower of two lines is at least -1, and never past the end.
            Wrap::Repeat if nearest.is_none() => {
                self.inside(level, axis, b.min_unsigned(low, self.last(level, axis)))
            }
            Wrap::ClampToEdge if nearest.is_none() => self.inside(level, axis, b.max(low, 0)),
            Wrap::Repeat => {
                let last = self.last(level, axis);
                self.inside(
                    level,
                    axis,
                    b.select(b.sub(last, low), 0, b.min_unsigned(low, last)),
                )
            }
            _ => self.line(level, axis, low),
        };
        Span {
            lines: [first, self.line_from_start(level, axis, b.add(low, 1))],
            fraction: b.and(fixed, FIXED_ONE - 1),
        }
    }

    /// For any texel, if the axis does not repeat.
    pub(super) fn line(&self, level: Level, axis: usize, texel: Value) -> Line {
        let (b, last) = (self.b, self.last(level, axis));
        match self.recipe.wrap[axis] {
            Wrap::ClampToBorder => Line {
                in_border: Some(b.or(texel, b.sub(last, texel))),
                ..self.inside(level, axis, texel)
            },
            _ => self.inside(level, axis, b.min(b.max(texel, 0), last)),
        }
    }

    /// For a texel from the first to one past the last, or any if there is a border.
    fn line_from_start(&self, level: Level, axis: usize, texel: Value) -> Line {
        let (b, last) = (self.b, self.last(level, axis));
        match self.recipe.wrap[axis] {
            Wrap::Repeat => self.inside(
                level,
                axis,
                b.min_unsigned(texel, b.add(b.xor(last, -1), texel)),
            ),
            Wrap::ClampToEdge => self.inside(level, axis, b.min(texel, last)),
            _ => self.line(level, axis, texel),
        }
    }

    fn last(&self, level: Level, axis: usize) -> Value {
        self.of_axis(level, OfLevel::LastTexel, axis)
    }

    /// Tiles lie in rows, and their pixels in Morton order.
    fn inside(&self, level: Level, axis: usize, texel: Value) -> Line {
        let (b, mask) = (self.b, self.of_axis(level, OfLevel::TileMask, axis));
        let height_log2 = self.of_level(level, OfLevel::TileHeightLog2);
        let within = b.spread_byte(b.and(texel, mask));
        let index = if axis == 0 {
            b.or(within, b.shl(b.and_not(texel, mask), height_log2))
        } else {
            let row = b.mul(
                b.shr(texel, height_log2),
                self.of_level(level, OfLevel::RowPixels),
            );
            b.add(
                b.add(row, self.of_level(level, OfLevel::FirstIndex)),
                b.add(within, within),
            )
        };
        Line {
            index,
            in_border: None,
        }
    }
}
