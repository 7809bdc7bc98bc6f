//! Sets up a primitive's coefficient registers for one tile.

use russet_streams::coefficients::{ShadeModel, Source as From};

use super::shading::Source;
use crate::render::primitive::Plane;
use crate::render::space::{Fixed, SUBPIXELS};
use crate::render::state::Coefficient;

/// A, B, C and padding. C is the value at the tile's corner.
pub type Register = [f32; 4];

fn constant(value: f32) -> Register {
    [0.0, 0.0, value, 0.0]
}

/// Works on differences, so that a value that all vertices share has no gradient of its own.
#[inline(always)]
fn combine(basis: &[Register; 3], [first, second, third]: [f32; 3]) -> Register {
    let (second, third) = (second - first, third - first);
    let part =
        |part: usize| first * basis[0][part] + second * basis[1][part] + third * basis[2][part];
    [part(0), part(1), part(2), part(3)]
}

pub fn set_up(source: Source, origin: Fixed, registers: &mut [Register]) {
    let Source {
        draw,
        batch,
        primitive,
    } = source;
    let basis = batch.basis(primitive);
    let [reciprocal_w, second, third] = basis.perspective;
    let perspective = [
        reciprocal_w.for_tile(origin),
        second.for_tile(origin),
        third.for_tile(origin),
    ];
    let linear = [
        constant(1.0),
        basis.linear[0].for_tile(origin),
        basis.linear[1].for_tile(origin),
    ];
    let attributes = |corner: usize| &batch.attributes[primitive.vertices[corner] as usize..];
    let (a, b, c) = (attributes(0), attributes(1), attributes(2));

    for (
        register,
        &Coefficient {
            source,
            model,
            index,
        },
    ) in registers.iter_mut().zip(&*draw.state.coefficients)
    {
        let index = usize::from(index);
        let shaded = |values: [f32; 3]| match model {
            ShadeModel::Perspective => combine(&perspective, values),
            ShadeModel::Linear => combine(&linear, values),
            ShadeModel::FlatVertex0 => constant(values[0]),
            // Evidence: Mesa reads the second vertex from B, and on the M4 all three from A, B and C.
            ShadeModel::FlatVertex1 => [values[0], values[1], values[2], 0.0],
            ShadeModel::FlatVertex2 | ShadeModel::Reserved(_) => constant(values[2]),
        };
        // What is linear on the screen must still survive the shader's division by 1/W.
        let on_screen = |plane: Plane| match model {
            ShadeModel::Perspective => plane.for_tile(origin).map(|part| part * perspective[0][2]),
            _ => plane.for_tile(origin),
        };
        *register = match source {
            From::Varying if index > 0 => shaded([a[index], b[index], c[index]]),
            From::Varying | From::Reserved(_) => perspective[0],
            From::FragmentZ => primitive.depth_plane().for_tile(origin),
            From::PointCoordinate => on_screen(sprite_coordinate(
                primitive.corners,
                index,
                draw.state.sprite_v_rises,
            )),
            From::PrimitiveId => {
                let id = f32::from_bits(primitive.id);
                if model == ShadeModel::FlatVertex1 {
                    [id, id, id, 0.0]
                } else {
                    constant(id)
                }
            }
            From::Barycentric => shaded(std::array::from_fn(|vertex| {
                f32::from(u8::from(vertex == index))
            })),
        };
    }
}

/// Runs from 0 to 1 across a point. Further components are 0 and 1.
fn sprite_coordinate(
    [top_left, _, bottom_right]: [Fixed; 3],
    component: usize,
    v_rises: bool,
) -> Plane {
    let step = f64::from(SUBPIXELS) / f64::from((bottom_right[0] - top_left[0]).abs().max(1));
    match component {
        0 => Plane::through(top_left, 0.0, [step, 0.0]),
        1 if v_rises => Plane::through(top_left, 0.0, [0.0, step]),
        1 => Plane::through(top_left, 1.0, [0.0, -step]),
        _ => Plane([0.0, 0.0, (component - 2) as f64]),
    }
}
