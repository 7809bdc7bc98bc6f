//! What the vertex buffer holds: primitives ready to rasterise, and their vertices' varyings.

use std::num::NonZeroU16;

use super::space::{Fixed, Rect, SUBPIXELS};

/// The outline of a primitive, made from three corners.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Triangle,
    /// The fourth corner lies opposite the second.
    Parallelogram,
    /// A parallelogram without its second and fourth edges: the bounds end it.
    Band,
}

/// Twice the signed area, positive if the corners run clockwise on the screen.
#[inline(always)]
pub fn doubled_area([a, b, c]: [Fixed; 3]) -> i64 {
    i64::from(b[0] - a[0]) * i64::from(c[1] - a[1])
        - i64::from(b[1] - a[1]) * i64::from(c[0] - a[0])
}

/// `A x + B y + C` over the framebuffer, in pixels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plane(pub [f64; 3]);

impl Plane {
    /// The plane with this gradient that has `value` at `at`.
    #[inline(always)]
    pub fn through(at: Fixed, value: f64, [a, b]: [f64; 2]) -> Self {
        Self([
            a,
            b,
            value - (a * f64::from(at[0]) + b * f64::from(at[1])) / f64::from(SUBPIXELS),
        ])
    }

    #[inline(always)]
    pub fn at(self, at: Fixed) -> f64 {
        (self.0[0] * f64::from(at[0]) + self.0[1] * f64::from(at[1])) / f64::from(SUBPIXELS)
            + self.0[2]
    }

    /// The same plane with its origin moved to a tile's corner.
    #[inline(always)]
    pub fn for_tile(self, origin: Fixed) -> [f32; 4] {
        [
            self.0[0] as f32,
            self.0[1] as f32,
            self.at(origin) as f32,
            0.0,
        ]
    }
}

/// The gradients of the screen-space weights of a shape's second and third corners.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gradients([[f64; 2]; 2]);

impl Gradients {
    #[inline(always)]
    pub fn of_triangle(corners @ [a, b, c]: [Fixed; 3]) -> Self {
        let scale = f64::from(SUBPIXELS) / doubled_area(corners) as f64;
        let scaled = |x: i32, y: i32| [f64::from(x) * scale, f64::from(y) * scale];
        Self([
            scaled(c[1] - a[1], a[0] - c[0]),
            scaled(a[1] - b[1], b[0] - a[0]),
        ])
    }

    pub fn of_line(from: Fixed, to: Fixed) -> Self {
        let [x, y] = [0, 1].map(|axis| f64::from(to[axis] - from[axis]));
        let scale = f64::from(SUBPIXELS) / (x * x + y * y);
        Self([[x * scale, y * scale], [0.0; 2]])
    }

    /// The planes of the weights themselves, given the first corner.
    #[inline(always)]
    pub fn weights(&self, origin: Fixed) -> [Plane; 2] {
        [
            Plane::through(origin, 0.0, self.0[0]),
            Plane::through(origin, 0.0, self.0[1]),
        ]
    }

    /// The plane that has these values at the corners, the first of which is `origin`.
    #[inline(always)]
    pub fn plane(&self, origin: Fixed, values: [f64; 3]) -> Plane {
        let (second, third) = (values[1] - values[0], values[2] - values[0]);
        let [to_second, to_third] = self.0;
        Plane::through(
            origin,
            values[0],
            [
                second * to_second[0] + third * to_third[0],
                second * to_second[1] + third * to_third[1],
            ],
        )
    }
}

/// Planes from which that of any varying follows: its first value times the first plane, plus its
/// differences to the second and third values times the other two.
#[derive(Clone, Copy, Debug)]
pub struct Basis {
    /// 1/W, and the weights of the second and third vertices over W.
    pub perspective: [Plane; 3],
    /// The screen-space weights of the second and third vertices.
    pub linear: [Plane; 2],
}

/// One cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Primitive {
    pub corners: [Fixed; 3],
    /// The pixels that may be covered, within the scissor. Never empty.
    pub bounds: Rect,
    /// The gradient of depth, and its value at the first corner. Bias is included.
    pub depth: [f32; 3],
    /// Indices for [`Batch::vertex`].
    pub vertices: [u16; 3],
    pub id: u32,
    /// Counts through [`Batch::bases`] from one.
    pub basis: Option<NonZeroU16>,
    pub layer: u16,
    pub view: u8,
    pub shape: Shape,
    pub clockwise: bool,
    pub faces_back: bool,
}

const _: () = assert!(size_of::<Primitive>() == 64);

impl Primitive {
    #[inline(always)]
    pub fn depth_plane(&self) -> Plane {
        let [a, b, value] = self.depth;
        Plane::through(self.corners[0], value.into(), [a.into(), b.into()])
    }
}

/// Consecutive primitives of one draw. Culled primitives and their vertices take no room.
#[derive(Default)]
pub struct Batch {
    pub primitives: Vec<Primitive>,
    /// For each vertex, 1/W and then its varyings.
    pub attributes: Vec<f32>,
    pub bases: Vec<Basis>,
    /// How many places in the tiles' lists the primitives take.
    pub tile_entries: usize,
    /// For each primitive, the tiles and the layer that it touches: all that sorting needs.
    pub footprints: Vec<(Rect, u16)>,
}

impl Batch {
    pub fn clear(&mut self) {
        self.primitives.clear();
        self.attributes.clear();
        self.bases.clear();
        self.footprints.clear();
        self.tile_entries = 0;
    }

    /// Gives none if the primitive's corners are its vertices.
    #[inline(always)]
    pub fn basis(&self, primitive: &Primitive) -> Option<&Basis> {
        primitive
            .basis
            .map(|number| &self.bases[usize::from(number.get()) - 1])
    }

    /// The attributes of a vertex, of which each has `words`.
    #[inline(always)]
    pub fn vertex(&self, index: u16, words: usize) -> &[f32] {
        &self.attributes[usize::from(index) * words..][..words]
    }
}
