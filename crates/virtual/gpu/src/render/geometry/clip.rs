//! Cuts points, lines and triangles to the clip volume.
//!
//! A new corner carries no varyings, only its weights in the original vertices. An edge is always
//! cut from its inner end, so the two triangles that share it get the same corner.

use super::vertices::{ClipVolume, Vertices};
use crate::render::state::VertexLayout;

#[derive(Clone, Copy, Debug, Default)]
pub struct ClipCorner {
    pub position: [f64; 4],
    pub weights: [f64; 3],
}

impl ClipCorner {
    /// The point where the distance falls to zero on the way to `outer`.
    fn towards(&self, distance: f64, outer: &Self, outer_distance: f64) -> Self {
        // Both fractions are computed, as one of them may be too small to survive `1 - t`.
        let (near, far) = (
            -outer_distance / (distance - outer_distance),
            distance / (distance - outer_distance),
        );
        let mix = |inner: f64, outer: f64| {
            if inner == outer {
                inner
            } else {
                inner * near + outer * far
            }
        };
        Self {
            position: std::array::from_fn(|axis| mix(self.position[axis], outer.position[axis])),
            weights: std::array::from_fn(|vertex| mix(self.weights[vertex], outer.weights[vertex])),
        }
    }
}

/// What is left of a primitive: a point, the ends of a line, or a convex polygon.
pub struct Clipped {
    corners: [ClipCorner; Self::MAX_CORNERS],
    count: usize,
}

impl Clipped {
    /// Each of the 23 planes adds at most one corner to a convex polygon.
    pub const MAX_CORNERS: usize = 26;

    pub fn corners(&self) -> &[ClipCorner] {
        &self.corners[..self.count]
    }

    /// Cuts the primitive that has these one, two or three vertices.
    pub fn new(
        shaded: &Vertices,
        vertices: &[u16],
        volume: &ClipVolume,
        layout: &VertexLayout,
    ) -> Self {
        let mut clipped = Self {
            corners: [ClipCorner::default(); Self::MAX_CORNERS],
            count: vertices.len(),
        };
        for (index, (corner, &vertex)) in clipped.corners.iter_mut().zip(vertices).enumerate() {
            corner.position = std::array::from_fn(|axis| shaded.float(vertex, axis).into());
            corner.weights[index] = 1.0;
        }
        if !clipped
            .corners()
            .iter()
            .flat_map(|corner| corner.position)
            .all(f64::is_finite)
        {
            clipped.count = 0;
        }
        let closed = vertices.len() == 3;
        // The guard band goes last, when the depth planes have left it least to cut.
        for plane in volume.0.iter().rev() {
            let [x, y, z, w, constant] = plane.map(f64::from);
            clipped.cut(closed, |ClipCorner { position: at, .. }| {
                x * at[0] + y * at[1] + z * at[2] + w * at[3] + constant
            });
        }
        for word in layout.first_clip_distance..layout.words() {
            let distance =
                |vertex: &u16| f64::from(shaded.float(*vertex, word).clamp(f32::MIN, f32::MAX));
            clipped.cut(closed, |corner| {
                vertices
                    .iter()
                    .map(distance)
                    .zip(corner.weights)
                    .map(|(distance, weight)| distance * weight)
                    .sum()
            });
        }
        clipped
    }

    fn cut(&mut self, closed: bool, distance: impl Fn(&ClipCorner) -> f64) {
        if self.corners().iter().all(|corner| distance(corner) >= 0.0) {
            return;
        }
        let (before, count) = (self.corners, std::mem::take(&mut self.count));
        if before[..count]
            .iter()
            .any(|corner| distance(corner).is_nan())
        {
            return;
        }
        for index in 0..count {
            let (from, to) = (&before[index], &before[(index + 1) % count]);
            let (from_distance, to_distance) = (distance(from), distance(to));
            if from_distance >= 0.0 {
                self.push(*from);
            }
            if closed || index + 1 < count {
                if from_distance > 0.0 && to_distance < 0.0 {
                    self.push(from.towards(from_distance, to, to_distance));
                } else if from_distance < 0.0 && to_distance > 0.0 {
                    self.push(to.towards(to_distance, from, from_distance));
                }
            }
        }
    }

    fn push(&mut self, corner: ClipCorner) {
        if let Some(place) = self.corners.get_mut(self.count) {
            *place = corner;
            self.count += 1;
        }
    }
}
