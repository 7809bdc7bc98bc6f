//! What the vertex buffer holds: primitives ready to rasterise, and their vertices' varyings.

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

#[derive(Clone, Copy, Debug)]
pub struct Primitive {
    pub corners: [Fixed; 3],
    /// The pixels that may be covered, within the scissor. Never empty.
    pub bounds: Rect,
    /// The gradient of depth, and its value at the first corner. Bias is included.
    pub depth: [f32; 3],
    /// Where each vertex starts in [`Batch::attributes`].
    pub vertices: [u32; 3],
    pub id: u32,
    /// An index into [`Batch::bases`], unless the corners are the vertices themselves.
    pub basis: Option<u16>,
    pub layer: u16,
    pub view: u8,
    pub shape: Shape,
    pub clockwise: bool,
    pub faces_back: bool,
}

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
}

impl Batch {
    pub fn clear(&mut self) {
        self.primitives.clear();
        self.attributes.clear();
        self.bases.clear();
        self.tile_entries = 0;
    }

    #[inline(always)]
    pub fn basis(&self, primitive: &Primitive) -> Basis {
        if let Some(index) = primitive.basis {
            return self.bases[usize::from(index)];
        }
        let gradients = Gradients::of_triangle(primitive.corners);
        let plane = |values| gradients.plane(primitive.corners[0], values);
        let reciprocal_w =
            |corner: usize| f64::from(self.attributes[primitive.vertices[corner] as usize]);
        let (first, second, third) = (reciprocal_w(0), reciprocal_w(1), reciprocal_w(2));
        Basis {
            perspective: [
                plane([first, second, third]),
                plane([0.0, second, 0.0]),
                plane([0.0, 0.0, third]),
            ],
            linear: [plane([0.0, 1.0, 0.0]), plane([0.0, 0.0, 1.0])],
        }
    }
}
