//! From an instruction's operands to a position and a level of detail.
//!
//! Closures are avoided: they would not be compiled with the vector path's CPU features.

use russet_lanes::{Coordinates, Lod, Operand};
use russet_layout::{SamplerDescriptor, Wrap};

use super::cube::{self, Projection};
use super::real::Real;
use super::{FIXED_ONE, Request};

/// Far beyond every image, but small enough for fixed point.
const FARTHEST_TEXEL: f32 = 65536.0;
/// Beyond the logarithm of any footprint.
pub(super) const FARTHEST_LOD: f32 = 128.0;
/// The bounds of a footprint's squared length, within which it does not matter whether subnormals
/// were flushed on the way.
pub(super) const SQUARED_TEXELS: [f32; 2] = [1.0 / (1u128 << 96) as f32, (1u128 << 96) as f32];

/// Where a lane samples.
pub(super) struct Footprint<R> {
    pub position: [R; 3],
    /// Of a cube; otherwise zero.
    pub face: R,
    /// With the bias and before any limit.
    pub lod: R,
    /// How many probes to spread along `long_axis`.
    pub probes: R,
    pub long_axis: [R; 3],
}

impl Request<'_> {
    /// The footprints from `lane` on. Without `with_lod`, the level of detail is zero.
    #[inline(always)]
    pub(super) fn footprint<R: Real>(&self, lane: usize, with_lod: bool) -> Footprint<R> {
        let zero = R::splat(0.0);
        let given = load::<R>(&self.read.coordinates, lane);
        let mut footprint = Footprint {
            position: given,
            face: zero,
            lod: zero,
            probes: R::splat(1.0),
            long_axis: [zero; 3],
        };
        match self.read.kind {
            Coordinates::CubeDirection => {
                let projection = Projection::new(given);
                (footprint.position, footprint.face) = (projection.position(), projection.face());
            }
            Coordinates::CubeFace => {
                footprint.face = given[2].integer_bits_to_float().limit(0.0, 5.0)
            }
            _ => {}
        }
        if !with_lod {
            return footprint;
        }
        if let Lod::Explicit(lod) = self.read.lod {
            footprint.lod = R::load(lod, lane);
            return footprint;
        }
        self.measure(&mut footprint, self.gradients(given, lane));
        if let Lod::Bias(bias) = self.read.lod {
            footprint.lod = footprint.lod + R::load(bias, lane);
        }
        footprint
    }

    /// How the position changes from pixel to pixel, in x and in y.
    #[inline(always)]
    fn gradients<R: Real>(&self, given: [R; 3], lane: usize) -> [[R; 3]; 2] {
        let [dx, dy] = match (&self.read.lod, self.read.kind) {
            (Lod::Gradient { dx, dy }, Coordinates::CubeDirection) => {
                [load(dx, lane), load(dy, lane)]
            }
            (Lod::Gradient { dx, dy }, _) => return [load(dx, lane), load(dy, lane)],
            _ => {
                let origin = self.corner::<R, 0>(lane);
                [
                    difference(self.corner::<R, 1>(lane), origin),
                    difference(self.corner::<R, 2>(lane), origin),
                ]
            }
        };
        if !self.is_cube {
            return [dx, dy];
        }
        let projection = Projection::new(self.continuous(given));
        [projection.derivative(dx), projection.derivative(dy)]
    }

    #[inline(always)]
    fn corner<R: Real, const CORNER: usize>(&self, lane: usize) -> [R; 3] {
        let [x, y, z] = self.read.coordinates;
        self.continuous([
            R::load_corner::<CORNER>(x, lane),
            R::load_corner::<CORNER>(y, lane),
            R::load_corner::<CORNER>(z, lane),
        ])
    }

    /// Coordinates that can be subtracted within a quad, though its lanes see different faces.
    #[inline(always)]
    fn continuous<R: Real>(&self, given: [R; 3]) -> [R; 3] {
        match self.read.kind {
            Coordinates::CubeFace => {
                cube::direction(given[0], given[1], given[2].integer_bits_to_float())
            }
            _ => given,
        }
    }

    #[inline(always)]
    fn measure<R: Real>(&self, footprint: &mut Footprint<R>, [dx, dy]: [[R; 3]; 2]) {
        if !self.is_anisotropic() {
            footprint.lod = self.isotropic_lod(dx, dy);
            return;
        }
        let (x_squared, y_squared) = (self.texels_squared(dx), self.texels_squared(dy));
        let long_squared = x_squared.at_least(y_squared);
        // Probes closer than a texel add nothing. The margin keeps rounding from adding one.
        let short_squared = x_squared.at_most(y_squared).at_least(R::splat(1.0));
        let ratio = (long_squared / short_squared).square_root();
        let most = (1u32 << self.sampler.anisotropy_log2) as f32;
        footprint.probes = (ratio + R::splat(1.0 - 1.0 / FIXED_ONE as f32))
            .round_down()
            .limit(1.0, most);
        footprint.lod = lod_of(long_squared / (footprint.probes * footprint.probes));
        for axis in 0..3 {
            footprint.long_axis[axis] = x_squared.if_not_below(y_squared, dx[axis], dy[axis]);
        }
    }

    #[inline(always)]
    pub(super) fn isotropic_lod<R: Real>(&self, dx: [R; 3], dy: [R; 3]) -> R {
        lod_of(self.texels_squared(dx).at_least(self.texels_squared(dy)))
    }

    /// The squared length of a step, in texels of the first level.
    #[inline(always)]
    fn texels_squared<R: Real>(&self, step: [R; 3]) -> R {
        let scale = if self.sampler.unnormalized {
            &[1.0; 3]
        } else {
            &self.texture.first_extent
        };
        let (x, y, z) = (
            step[0] * R::splat(scale[0]),
            step[1] * R::splat(scale[1]),
            step[2] * R::splat(scale[2]),
        );
        match self.axes() {
            1 => x * x,
            2 => x * x + y * y,
            _ => x * x + y * y + z * z,
        }
    }

    /// The level of detail within the limits of the sampler and the instruction, in fixed point.
    #[inline(always)]
    pub(super) fn limited_lod<R: Real>(&self, lod: R, lane: usize) -> R {
        let [low, high] = [
            self.sampler.min_lod_64ths as f32,
            self.sampler.max_lod_64ths as f32,
        ];
        let mut lod = lod.limit(
            low / SamplerDescriptor::LOD_STEPS,
            high / SamplerDescriptor::LOD_STEPS,
        );
        if let Some(min_lod) = self.read.min_lod {
            lod = R::load(min_lod, lane)
                .at_least(lod)
                .at_most(R::splat(FARTHEST_LOD));
        }
        to_fixed(lod)
    }

    /// A coordinate in texels of a level that has `size` of them, with whole repeats removed.
    #[inline(always)]
    pub(super) fn to_texels<R: Real>(&self, position: R, size: R, wrap: Wrap) -> R {
        let texels = match wrap {
            Wrap::ClampToHalfBorder if self.sampler.unnormalized => {
                position.at_least(R::splat(0.0)).at_most(size)
            }
            _ if self.sampler.unnormalized => position,
            Wrap::Repeat => (position - position.round_down()).at_least(R::splat(0.0)) * size,
            Wrap::MirroredRepeat => {
                (position - (position * R::splat(0.5)).round_down() * R::splat(2.0)) * size
            }
            Wrap::ClampToHalfBorder => position.limit(0.0, 1.0) * size,
            _ => position * size,
        };
        texels.limit(-FARTHEST_TEXEL, FARTHEST_TEXEL)
    }

    #[inline(always)]
    pub(super) fn wrap(&self, axis: usize) -> Wrap {
        if self.is_seamless() {
            Wrap::ClampToEdge
        } else {
            self.sampler.wrap[axis]
        }
    }
}

impl<R: Real> Footprint<R> {
    /// The position of one of the probes, which share the long axis evenly.
    #[inline(always)]
    pub fn probe(&self, index: u32) -> [R; 3] {
        let along = R::splat(index as f32 + 0.5) / self.probes - R::splat(0.5);
        let mut position = self.position;
        for (position, &step) in position.iter_mut().zip(&self.long_axis) {
            *position =
                self.probes
                    .if_not_below(R::splat(2.0), *position + step * along, *position);
        }
        position
    }
}

#[inline(always)]
fn lod_of<R: Real>(texels_squared: R) -> R {
    texels_squared
        .limit(SQUARED_TEXELS[0], SQUARED_TEXELS[1])
        .approximate_log2()
        * R::splat(0.5)
}

/// Rounds to fixed point, still held as a float.
#[inline(always)]
pub(super) fn to_fixed<R: Real>(value: R) -> R {
    (value * R::splat(FIXED_ONE as f32) + R::splat(0.5)).round_down()
}

/// The texel that holds a position once it is rounded to fixed point, so that a position which is
/// meant to be on an edge does not fall to either side by its rounding errors.
#[inline(always)]
pub(super) fn to_nearest<R: Real>(texels: R) -> R {
    (texels + R::splat(0.5 / FIXED_ONE as f32)).round_down()
}

/// Interpolates. A weight of zero gives `from` untouched, whatever `to` is.
#[inline(always)]
pub(super) fn blend<R: Real>(from: R, to: R, weight: R) -> R {
    R::splat(0.0).if_not_below(weight, from, from + (to - from) * weight)
}

#[inline(always)]
fn load<R: Real>(&[x, y, z]: &[Operand; 3], lane: usize) -> [R; 3] {
    [R::load(x, lane), R::load(y, lane), R::load(z, lane)]
}

#[inline(always)]
fn difference<R: Real>(to: [R; 3], from: [R; 3]) -> [R; 3] {
    [to[0] - from[0], to[1] - from[1], to[2] - from[2]]
}
