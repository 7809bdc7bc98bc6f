//! Cube maps: between directions and positions on a face. Faces are +x, -x, +y, -y, +z, -z.

use super::real::Real;

/// A direction, seen from the face that it points at.
pub(super) struct Projection<R> {
    magnitudes: [R; 3],
    sign: R,
    inverse_depth: R,
    /// The position on the face, from -1 to 1.
    centred: [R; 2],
}

impl<R: Real> Projection<R> {
    #[inline(always)]
    pub fn new([x, y, z]: [R; 3]) -> Self {
        let (zero, one) = (R::splat(0.0), R::splat(1.0));
        let magnitudes = [x.magnitude(), y.magnitude(), z.magnitude()];
        let mut this = Self {
            magnitudes,
            sign: one,
            inverse_depth: one,
            centred: [zero; 2],
        };
        this.sign = this
            .by_axis(x, y, z)
            .if_not_below(zero, one, R::splat(-1.0));
        let [across, down, depth] = this.rotate([x, y, z]);
        this.inverse_depth = one / depth;
        this.centred = [across * this.inverse_depth, down * this.inverse_depth];
        this
    }

    /// Chooses by the major axis; ties go to the later one.
    #[inline(always)]
    fn by_axis(&self, for_x: R, for_y: R, for_z: R) -> R {
        let [x, y, z] = self.magnitudes;
        z.if_not_below(x.at_least(y), for_z, y.if_not_below(x, for_y, for_x))
    }

    /// A vector as across, down and into the face.
    #[inline(always)]
    fn rotate(&self, [x, y, z]: [R; 3]) -> [R; 3] {
        let (zero, sign) = (R::splat(0.0), self.sign);
        [
            self.by_axis(zero - sign * z, x, sign * x),
            self.by_axis(zero - y, sign * z, zero - y),
            self.by_axis(x, y, z) * sign,
        ]
    }

    #[inline(always)]
    pub fn face(&self) -> R {
        self.by_axis(R::splat(0.5), R::splat(2.5), R::splat(4.5)) - self.sign * R::splat(0.5)
    }

    /// The position on the face, from 0 to 1.
    #[inline(always)]
    pub fn position(&self) -> [R; 3] {
        let half = R::splat(0.5);
        [
            self.centred[0] * half + half,
            self.centred[1] * half + half,
            R::splat(0.0),
        ]
    }

    /// How the position moves when the direction moves by `step`.
    #[inline(always)]
    pub fn derivative(&self, step: [R; 3]) -> [R; 3] {
        let [across, down, depth] = self.rotate(step);
        let scale = self.inverse_depth * R::splat(0.5);
        [
            (across - self.centred[0] * depth) * scale,
            (down - self.centred[1] * depth) * scale,
            R::splat(0.0),
        ]
    }
}

/// The direction of a position on a face. The position may lie beyond the face's edge.
#[inline(always)]
pub(super) fn direction<R: Real>(s: R, t: R, face: R) -> [R; 3] {
    let (zero, one, two) = (R::splat(0.0), R::splat(1.0), R::splat(2.0));
    let axis = (face * R::splat(0.5)).round_down();
    let sign = one - two * (face - two * axis);
    let (across, down) = (s * two - one, t * two - one);
    [
        axis.if_not_below(two, sign * across, axis.if_not_below(one, across, sign)),
        axis.if_not_below(two, zero - down, axis.if_not_below(one, sign, zero - down)),
        axis.if_not_below(
            two,
            sign,
            axis.if_not_below(one, sign * down, zero - sign * across),
        ),
    ]
}

/// The face and texel that adjoin a face at a texel just beyond one of its edges.
pub(super) fn across_edge(face: u32, texel: [i32; 2], size: u32) -> (u32, [i32; 2]) {
    let [s, t] = texel.map(|index| (index as f32 + 0.5) / size as f32);
    let projection = Projection::new(direction(s, t, face as f32));
    let [s, t, _] = projection.position();
    (
        projection.face() as u32,
        [s, t].map(|position| ((position * size as f32) as i32).clamp(0, size as i32 - 1)),
    )
}
