//! Sets up a primitive's coefficient registers for one tile.

use fearless_simd::{f32x4, prelude::*};
use russet_streams::coefficients::{ShadeModel, Source as From};

use super::shading::Source;
use crate::render::ActiveDraw;
use crate::render::primitive::{Basis, Gradients, Plane, Primitive};
use crate::render::space::{Fixed, SUBPIXELS};
use crate::render::state::Coefficient;

/// A, B, C and padding. C is the value at the tile's corner.
pub type Register = [f32; 4];

#[inline(always)]
fn constant<S: Simd>(simd: S, value: f32) -> f32x4<S> {
    f32x4::from_slice(simd, &[0.0, 0.0, value, 0.0])
}

#[inline(always)]
fn in_tile<S: Simd>(simd: S, plane: Plane, origin: Fixed) -> f32x4<S> {
    f32x4::from_slice(simd, &plane.for_tile(origin))
}

/// Works on differences, so that a value that all vertices share has no gradient of its own.
#[inline(always)]
fn combine<S: Simd>(basis: &[f32x4<S>; 3], [first, second, third]: [f32; 3]) -> f32x4<S> {
    basis[0] * first + basis[1] * (second - first) + basis[2] * (third - first)
}

#[inline(always)]
pub fn set_up<S: Simd>(simd: S, source: Source, origin: Fixed, registers: &mut [Register]) {
    let Source {
        draw,
        batch,
        primitive,
    } = source;
    let words = draw.state.layout.varyings + 1;
    let [a, b, c] = primitive.vertices;
    let (a, b, c) = (
        batch.vertex(a, words),
        batch.vertex(b, words),
        batch.vertex(c, words),
    );
    let one = constant(simd, 1.0);
    let (linear, perspective) = match batch.basis(primitive) {
        Some(&Basis {
            perspective: [first, second, third],
            linear,
        }) => (
            [
                one,
                in_tile(simd, linear[0], origin),
                in_tile(simd, linear[1], origin),
            ],
            [
                in_tile(simd, first, origin),
                in_tile(simd, second, origin),
                in_tile(simd, third, origin),
            ],
        ),
        None => {
            let [second, third] =
                Gradients::of_triangle(primitive.corners).weights(primitive.corners[0]);
            let linear = [
                one,
                in_tile(simd, second, origin),
                in_tile(simd, third, origin),
            ];
            (
                linear,
                [
                    combine(&linear, [a[0], b[0], c[0]]),
                    linear[1] * b[0],
                    linear[2] * c[0],
                ],
            )
        }
    };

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
        let values = match source {
            From::Varying if index > 0 => [a[index], b[index], c[index]],
            From::Varying | From::Reserved(_) => {
                perspective[0].store_slice(register);
                continue;
            }
            From::Barycentric => [0, 1, 2].map(|vertex| f32::from(u8::from(vertex == index))),
            From::FragmentZ | From::PointCoordinate | From::PrimitiveId => {
                *register = generated(
                    draw,
                    primitive,
                    origin,
                    Coefficient {
                        source,
                        model,
                        index: index as u8,
                    },
                    perspective[0][2],
                );
                continue;
            }
        };
        let value = match model {
            ShadeModel::Perspective => combine(&perspective, values),
            ShadeModel::Linear => combine(&linear, values),
            ShadeModel::FlatVertex0 => constant(simd, values[0]),
            // Evidence: Mesa reads the second vertex from B, and on the M4 all three from A, B and C.
            ShadeModel::FlatVertex1 => {
                f32x4::from_slice(simd, &[values[0], values[1], values[2], 0.0])
            }
            ShadeModel::FlatVertex2 | ShadeModel::Reserved(_) => constant(simd, values[2]),
        };
        value.store_slice(register);
    }
}

/// A register that comes from the rasteriser, not from the vertices. `reciprocal_w` is a point's.
#[inline(never)]
fn generated(
    draw: &ActiveDraw,
    primitive: &Primitive,
    origin: Fixed,
    coefficient: Coefficient,
    reciprocal_w: f32,
) -> Register {
    let id = f32::from_bits(primitive.id);
    match (coefficient.source, coefficient.model) {
        (From::PointCoordinate, model) => {
            let plane = sprite_coordinate(
                primitive.corners,
                coefficient.index.into(),
                draw.state.sprite_v_rises,
            );
            let scale = if model == ShadeModel::Perspective {
                reciprocal_w
            } else {
                1.0
            };
            plane.for_tile(origin).map(|part| part * scale)
        }
        (From::PrimitiveId, ShadeModel::FlatVertex1) => [id, id, id, 0.0],
        (From::PrimitiveId, _) => [0.0, 0.0, id, 0.0],
        _ => primitive.depth_plane().for_tile(origin),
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
