//! The shapes that triangles, lines and points have on the screen.

use crate::render::primitive::Shape;
use crate::render::space::{Fixed, Rect, SUBPIXEL_BITS, SUBPIXELS, SamplePattern};

const HALF_PIXEL: i32 = SUBPIXELS / 2;

pub struct Outline {
    pub shape: Shape,
    pub corners: [Fixed; 3],
    /// The pixels that have a sample within the shape's bounding box.
    pub bounds: Rect,
}

/// The first pixel whose corner is at or after `at`.
#[inline(always)]
fn first_pixel_from(at: i32) -> u16 {
    ((at + SUBPIXELS - 1) >> SUBPIXEL_BITS).clamp(0, u16::MAX.into()) as u16
}

/// Samples on the right or bottom side of a box are outside, as the fill rule has it.
#[inline(always)]
fn sampled_bounds<const N: usize>(points: [Fixed; N], pattern: &SamplePattern) -> Rect {
    let (mut low, mut high) = (points[0], points[0]);
    for [x, y] in points {
        (low, high) = (
            [low[0].min(x), low[1].min(y)],
            [high[0].max(x), high[1].max(y)],
        );
    }
    let [least, greatest] = pattern.extent;
    Rect {
        start: [
            first_pixel_from(low[0] - greatest[0]),
            first_pixel_from(low[1] - greatest[1]),
        ],
        end: [
            first_pixel_from(high[0] - least[0]),
            first_pixel_from(high[1] - least[1]),
        ],
    }
}

fn offset(at: Fixed, by: Fixed, times: i32) -> Fixed {
    [at[0] + by[0] * times, at[1] + by[1] * times]
}

impl Outline {
    #[inline(always)]
    pub fn triangle(corners: [Fixed; 3], pattern: &SamplePattern) -> Self {
        Self {
            shape: Shape::Triangle,
            corners,
            bounds: sampled_bounds(corners, pattern),
        }
    }

    /// The segment swept by `side` to either side.
    fn swept([from, to]: [Fixed; 2], side: Fixed, pattern: &SamplePattern) -> Self {
        let [a, b, c, d] = [
            offset(from, side, -1),
            offset(to, side, -1),
            offset(to, side, 1),
            offset(from, side, 1),
        ];
        Self {
            shape: Shape::Parallelogram,
            corners: [a, b, c],
            bounds: sampled_bounds([a, b, c, d], pattern),
        }
    }

    /// The corners are the top left, top right and bottom right.
    pub fn point(centre: Fixed, size_px: f32, pattern: &SamplePattern) -> Self {
        let half = (size_px * HALF_PIXEL as f32).round() as i32;
        Self::swept(
            [-1, 1].map(|side| offset(centre, [half, 0], side)),
            [0, half],
            pattern,
        )
    }

    pub fn rectangular_line(
        ends @ [from, to]: [Fixed; 2],
        width_px: f32,
        pattern: &SamplePattern,
    ) -> Self {
        let [x, y] = [0, 1].map(|axis| f64::from(to[axis] - from[axis]));
        let scale = f64::from(width_px) * f64::from(HALF_PIXEL) / (x * x + y * y).sqrt();
        Self::swept(
            ends,
            [(-y * scale).round() as i32, (x * scale).round() as i32],
            pattern,
        )
    }

    /// Follows the diamond-exit rule: one column of pixels for each step along the major axis.
    pub fn aliased_line(
        ends @ [from, to]: [Fixed; 2],
        width_px: f32,
        pattern: &SamplePattern,
    ) -> Self {
        let major = usize::from((to[0] - from[0]).abs() < (to[1] - from[1]).abs());
        let minor = 1 - major;
        let mut side = [0; 2];
        side[minor] = width_px.round().max(1.0) as i32 * HALF_PIXEL;
        let mut outline = Self::swept(ends, side, pattern);
        outline.shape = Shape::Band;

        // An end inside a pixel's diamond counts as at its centre: a start draws it, a finish does not.
        let [start, finish] = ends.map(|end| {
            let from_centre = |at: i32| at.rem_euclid(SUBPIXELS) - HALF_PIXEL;
            let across = from_centre(end[minor] - side[minor] + HALF_PIXEL);
            let inside = from_centre(end[major]).abs() + across.abs() < HALF_PIXEL;
            end[major] - HALF_PIXEL - if inside { from_centre(end[major]) } else { 0 }
        });
        let columns = if from[major] < to[major] {
            [start, finish]
        } else {
            [finish + 1, start + 1]
        };
        let bounds = &mut outline.bounds;
        [bounds.start[major], bounds.end[major]] = columns.map(first_pixel_from);
        // The first column may lie a little before the line's start.
        bounds.start[minor] = bounds.start[minor].saturating_sub(1);
        bounds.end[minor] = bounds.end[minor].saturating_add(1);
        outline
    }
}
