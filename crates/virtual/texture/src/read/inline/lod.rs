//! The level of detail.

use russet_lanes::{Lod, Value};

use super::Writer;
use super::parameters::{OfLevel, Whole};
use crate::read::FIXED_ONE;
use crate::read::footprint::{FARTHEST_LOD, SQUARED_TEXELS};
use crate::read::real::{EXPONENT_BIAS, LOG2_POLYNOMIAL, SIGNIFICAND_BITS};

impl Writer<'_> {
    /// Within the limits of the sampler and the instruction, in fixed point.
    pub(super) fn lod(&self) -> Value {
        let b = self.b;
        let lod = match self.read.lod {
            Lod::Explicit(lod) => b.given(lod),
            Lod::Gradient { dx, dy } => {
                self.isotropic_lod([dx, dy].map(|[s, t, _]| [b.given(s), b.given(t)]))
            }
            Lod::Implicit => self.implicit_lod(),
            Lod::Bias(bias) => b.fadd(self.implicit_lod(), b.given(bias)),
        };
        let mut lod = b.limit(
            lod,
            self.whole(Whole::LeastLod),
            self.whole(Whole::GreatestLod),
        );
        if let Some(least) = self.read.min_lod {
            lod = b.limit(b.given(least), lod, FARTHEST_LOD);
        }
        b.round_down_plus(b.fma(lod, FIXED_ONE as f32, 0.5), 0)
    }

    fn implicit_lod(&self) -> Value {
        let b = self.b;
        let step = |neighbour, axis: usize| {
            let position = b.given(self.read.coordinates[axis]);
            b.fsub(b.quad_lane(position, neighbour), b.quad_lane(position, 0))
        };
        self.isotropic_lod([1, 2].map(|neighbour| [step(neighbour, 0), step(neighbour, 1)]))
    }

    fn isotropic_lod(&self, steps: [[Value; 2]; 2]) -> Value {
        let b = self.b;
        let [across, down] = steps.map(|step| {
            let [x, y] =
                [0, 1].map(|axis| b.fmul(step[axis], self.of_axis(None, OfLevel::Size, axis)));
            b.fadd(b.fmul(x, x), b.fmul(y, y))
        });
        let squared = b.limit(
            b.at_least(across, down),
            SQUARED_TEXELS[0],
            SQUARED_TEXELS[1],
        );
        b.fmul(self.approximate_log2(squared), 0.5)
    }

    /// Of a positive number.
    fn approximate_log2(&self, value: Value) -> Value {
        let b = self.b;
        let exponent = b.float(b.sub(b.shr(value, SIGNIFICAND_BITS as i32), EXPONENT_BIAS));
        let x = b.fsub(b.or(b.and(value, (1 << SIGNIFICAND_BITS) - 1), 1.0), 1.0);
        let [first, second, third] = LOG2_POLYNOMIAL;
        let p = b.fadd(b.fmul(b.fadd(b.fmul(x, first), second), x), third);
        b.fadd(exponent, b.fadd(x, b.fmul(b.fmul(x, b.fsub(1.0, x)), p)))
    }
}
