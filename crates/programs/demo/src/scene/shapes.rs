//! Shapes as functions from the unit square to a position and a texture coordinate.

use std::f32::consts::{PI, TAU};
use std::ops::Range;

type Point = ([f32; 3], [f32; 2]);

#[derive(Clone, Copy, zerocopy::Immutable, zerocopy::IntoBytes)]
#[repr(C)]
pub struct Vertex {
    pub position: [f32; 3],
    pub normal: [f32; 3],
    pub uv: [f32; 2],
}

#[derive(Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u16>,
}

impl Mesh {
    /// Samples a surface on a grid of cells, and gives the range of its indices. Seen from the
    /// front, `u` runs to the right and `v` down.
    pub fn add_surface(
        &mut self,
        [columns, rows]: [u16; 2],
        surface: fn(f32, f32) -> Point,
    ) -> Range<u32> {
        let (first_vertex, first_index) = (self.vertices.len() as u16, self.indices.len() as u32);
        for (row, column) in
            (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column)))
        {
            let (u, v) = (
                f32::from(column) / f32::from(columns),
                f32::from(row) / f32::from(rows),
            );
            let (position, uv) = surface(u, v);
            self.vertices.push(Vertex {
                position,
                normal: normal(surface, u, v),
                uv,
            });
            if row < rows && column < columns {
                let corner = first_vertex + row * (columns + 1) + column;
                let below = corner + columns + 1;
                self.indices
                    .extend([corner, below, corner + 1, corner + 1, below, below + 1]);
            }
        }
        first_index..self.indices.len() as u32
    }
}

fn normal(surface: fn(f32, f32) -> Point, u: f32, v: f32) -> [f32; 3] {
    const STEP: f32 = 1e-3;
    // A pole has no tangent around it, so the normal is taken from just beside it.
    let v = v.clamp(4.0 * STEP, 1.0 - 4.0 * STEP);
    let tangent = |du: f32, dv: f32| {
        [0, 1, 2].map(|i| surface(u + du, v + dv).0[i] - surface(u - du, v - dv).0[i])
    };
    let (down, right) = (tangent(0.0, STEP), tangent(STEP, 0.0));
    let cross = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| down[i] * right[j] - down[j] * right[i]);
    let length = cross.iter().map(|x| x * x).sum::<f32>().sqrt();
    cross.map(|x| x / length)
}

fn revolve(u: f32, radius: f32, height: f32) -> [f32; 3] {
    [radius * (TAU * u).sin(), height, radius * (TAU * u).cos()]
}

/// A sphere that is wider at the shoulders, dimpled at both ends, and faintly lobed.
pub fn apple(u: f32, v: f32) -> Point {
    let (sine, cosine) = (PI * v).sin_cos();
    let dimple = |from_pole: f32, width: f32| (-(from_pole / width).powf(1.4)).exp();
    let lobes = 0.014 * (5.0 * TAU * u).sin() * cosine * cosine + 0.015 * (2.0 * TAU * u).sin();
    let radius = sine * (1.0 + 0.11 * cosine + lobes);
    let height = 0.96 * cosine - 0.44 * dimple(v, 0.115)
        + 0.26 * dimple(1.0 - v, 0.09)
        + 0.04 * radius * (TAU * u).cos();
    (revolve(u, radius, height), [u, v])
}

pub fn stem(u: f32, v: f32) -> Point {
    let along = (1.09 - 1.09 * v).min(1.0);
    let radius = (0.026 + 0.022 * along.powi(4)) * (12.0 * v).min(1.0);
    let [x, y, z] = revolve(u, radius, 0.5 + 0.68 * along);
    ([x - 0.16 * along * along, y, z], [0.2 * v, 0.03 + 0.1 * u])
}

/// Pointed at both ends, folded along the midrib, and arching away from the stem.
pub fn leaf(u: f32, v: f32) -> Point {
    let across = 2.0 * u - 1.0;
    let offset = across * (0.004 + 0.3 * (PI * v.powf(0.8)).sin().abs() * (1.0 - 0.35 * v));
    let ripple = 0.018 * across * across * (19.0 * v).sin();
    let height = 0.86 + 1.0 * v - 0.62 * v * v + 0.35 * offset.abs() + 0.6 * offset + ripple;
    ([1.2 * v - 0.04, height, 0.2 * v - 0.8 * offset], [u, v])
}

/// A shallow dish of radius one: the top from the centre out, a rounded rim, then the underside.
pub fn plate(u: f32, v: f32) -> Point {
    let (radius, side) = (PI * v).sin_cos();
    let rise = ((radius - 0.55) / 0.45).max(0.0);
    (
        revolve(u, radius, 0.02 + 0.11 * rise * rise + 0.028 * side),
        [u, radius],
    )
}

pub fn table(u: f32, v: f32) -> Point {
    let (x, z) = (60.0 * u - 30.0, 60.0 * v - 30.0);
    ([x, 0.0, z], [x / 11.0, z / 6.0])
}
