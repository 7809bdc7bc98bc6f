//! Shaded vertices: their place on the screen, and the clip planes that they lie outside.

use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*, u32x16};
use russet_lanes::{LANES, Lanes};
use russet_streams::ppp::Viewport;

use crate::render::space::{Fixed, GUARD_BAND_PX, SUBPIXELS};
use crate::render::state::VertexLayout;

/// Bit n is set if the vertex is outside plane n: first the fixed planes, then the clip distances.
pub type ClipCode = u32;

pub const FIXED_PLANES: usize = 7;
/// The planes of the guard band. They come first.
pub const GUARD_PLANES: ClipCode = 0b1111;
/// Keeps the perspective divide finite.
const LEAST_W: f32 = 1e-30;

/// The half-spaces of clip space that a primitive is cut to. Each is a dot product with X, Y, Z, W and 1.
#[derive(Clone, Copy)]
pub struct ClipVolume(pub [[f32; 5]; FIXED_PLANES]);

impl ClipVolume {
    /// `near` is the least Z over W, if depth is clipped.
    pub fn new(viewport: &Viewport, near: Option<f32>) -> Self {
        const EVERYWHERE: [f32; 5] = [0.0, 0.0, 0.0, 0.0, 1.0];
        let [low, high] = GUARD_BAND_PX;
        Self([
            [viewport.scale_x, 0.0, 0.0, viewport.translate_x - low, 0.0],
            [
                -viewport.scale_x,
                0.0,
                0.0,
                high - viewport.translate_x,
                0.0,
            ],
            [0.0, viewport.scale_y, 0.0, viewport.translate_y - low, 0.0],
            [
                0.0,
                -viewport.scale_y,
                0.0,
                high - viewport.translate_y,
                0.0,
            ],
            [0.0, 0.0, 0.0, 1.0, -LEAST_W],
            near.map_or(EVERYWHERE, |near| [0.0, 0.0, 1.0, -near, 0.0]),
            near.map_or(EVERYWHERE, |_| [0.0, 0.0, -1.0, 1.0, 0.0]),
        ])
    }
}

/// A vertex after the perspective divide, the viewport and snapping.
#[derive(Clone, Copy, Debug)]
pub struct ScreenVertex {
    pub at: Fixed,
    pub z: f32,
    pub reciprocal_w: f32,
}

impl ScreenVertex {
    /// Rounds exactly as [`Vertices::project`] does, so clipped and unclipped neighbours meet.
    pub fn project([x, y, z, w]: [f32; 4], viewport: &Viewport) -> Self {
        let reciprocal_w = 1.0 / w;
        let snap = |px: f32| {
            (px.clamp(GUARD_BAND_PX[0], GUARD_BAND_PX[1]) * SUBPIXELS as f32).round_ties_even()
                as i32
        };
        Self {
            at: [
                snap(x * reciprocal_w * viewport.scale_x + viewport.translate_x),
                snap(y * reciprocal_w * viewport.scale_y + viewport.translate_y),
            ],
            z: z * reciprocal_w * viewport.scale_z + viewport.translate_z,
            reciprocal_w,
        }
    }
}

/// What [`Vertices::project`] gives for one SIMD group.
#[derive(Clone, Copy, Default)]
struct Projected {
    codes: [ClipCode; LANES],
    at: [[i32; LANES]; 2],
    z: [f32; LANES],
    reciprocal_w: [f32; LANES],
}

#[derive(Default)]
pub struct Vertices {
    /// `words` rows for each SIMD group.
    outputs: Vec<Lanes>,
    words: usize,
    projected: Vec<Projected>,
}

impl Vertices {
    /// Makes room for `count` vertices of `words` words, and gives each group's rows.
    pub fn reset(&mut self, count: usize, words: usize) -> impl Iterator<Item = &mut [Lanes]> {
        let groups = count.div_ceil(LANES);
        self.words = words;
        self.outputs.resize(groups * words, Lanes::ZERO);
        if self.projected.len() < groups {
            self.projected.resize(groups, Projected::default());
        }
        self.outputs.chunks_exact_mut(words)
    }

    #[inline(always)]
    pub fn word(&self, vertex: u16, word: usize) -> u32 {
        let vertex = usize::from(vertex);
        self.outputs[vertex / LANES * self.words + word].0[vertex % LANES]
    }

    #[inline(always)]
    pub fn float(&self, vertex: u16, word: usize) -> f32 {
        f32::from_bits(self.word(vertex, word))
    }

    /// `count` consecutive words of a vertex, as floats.
    #[inline(always)]
    pub fn floats(&self, vertex: u16, first: usize, count: usize) -> impl Iterator<Item = f32> {
        let vertex = usize::from(vertex);
        let rows = &self.outputs[vertex / LANES * self.words + first..][..count];
        rows.iter()
            .map(move |row| f32::from_bits(row.0[vertex % LANES]))
    }

    #[inline(always)]
    pub fn clip_code(&self, vertex: u16) -> ClipCode {
        self.projected[usize::from(vertex) / LANES].codes[usize::from(vertex) % LANES]
    }

    /// Meaningful if the clip code is zero.
    #[inline(always)]
    pub fn on_screen(&self, vertex: u16) -> ScreenVertex {
        let (group, lane) = (
            &self.projected[usize::from(vertex) / LANES],
            usize::from(vertex) % LANES,
        );
        ScreenVertex {
            at: [group.at[0][lane], group.at[1][lane]],
            z: group.z[lane],
            reciprocal_w: group.reciprocal_w[lane],
        }
    }

    pub fn project(
        &mut self,
        level: Level,
        viewport: &Viewport,
        near: Option<f32>,
        layout: &VertexLayout,
    ) {
        dispatch!(level, simd => {
            for (rows, projected) in self.outputs.chunks_exact(self.words).zip(&mut self.projected) {
                for half in 0..2 {
                    project_half(simd, rows, half * LANES / 2, viewport, near, layout, projected);
                }
            }
        });
    }
}

/// Clip codes here may differ from the clipper's by rounding at the guard band, which is harmless.
#[inline(always)]
fn project_half<S: Simd>(
    simd: S,
    rows: &[Lanes],
    first: usize,
    viewport: &Viewport,
    near: Option<f32>,
    layout: &VertexLayout,
    out: &mut Projected,
) {
    let lanes = first..first + LANES / 2;
    let (x, y, z, w) = (
        half_row(simd, &rows[0], first),
        half_row(simd, &rows[1], first),
        half_row(simd, &rows[2], first),
        half_row(simd, &rows[3], first),
    );
    let reciprocal_w = f32x16::splat(simd, 1.0) / w;
    let mut codes = outside(w - LEAST_W, 4);
    let axes = [
        (x, viewport.scale_x, viewport.translate_x),
        (y, viewport.scale_y, viewport.translate_y),
    ];
    for (axis, (value, scale, translate)) in axes.into_iter().enumerate() {
        codes |= outside(value * scale + w * (translate - GUARD_BAND_PX[0]), 2 * axis);
        codes |= outside(
            w * (GUARD_BAND_PX[1] - translate) - value * scale,
            2 * axis + 1,
        );
        let px = (value * reciprocal_w * scale + translate)
            .max(GUARD_BAND_PX[0])
            .min(GUARD_BAND_PX[1]);
        let snapped: i32x16<S> = (px * SUBPIXELS as f32).round_ties_even().to_int();
        snapped.store_slice(&mut out.at[axis][lanes.clone()]);
    }
    if let Some(near) = near {
        codes |= outside(z - w * near, 5) | outside(w - z, 6);
    }
    for plane in 0..layout.clip_distances {
        codes |= outside(
            half_row(simd, &rows[layout.first_clip_distance + plane], first),
            FIXED_PLANES + plane,
        );
    }
    codes.store_slice(&mut out.codes[lanes.clone()]);
    (z * reciprocal_w * viewport.scale_z + viewport.translate_z)
        .store_slice(&mut out.z[lanes.clone()]);
    reciprocal_w.store_slice(&mut out.reciprocal_w[lanes]);
}

#[inline(always)]
fn half_row<S: Simd>(simd: S, row: &Lanes, first: usize) -> f32x16<S> {
    u32x16::from_slice(simd, &row.0[first..first + LANES / 2]).bitcast()
}

/// The plane's bit where the distance is negative or not a number.
#[inline(always)]
fn outside<S: Simd>(distance: f32x16<S>, plane: usize) -> u32x16<S> {
    let simd = distance.simd;
    distance
        .simd_ge(0.0)
        .select(u32x16::splat(simd, 0), u32x16::splat(simd, 1 << plane))
}
