//! Culls and clips assembled primitives, and gives the survivors their shapes on the screen.

use std::num::NonZeroU16;

use russet_streams::ppp::PolygonMode;

use super::assembly::{Assembly, Kind};
use super::clip::{ClipCorner, Clipped};
use super::outline::Outline;
use super::vertices::{ClipVolume, GUARD_PLANES, ScreenVertex, Vertices};
use crate::render::Frame;
use crate::render::primitive::{Basis, Batch, Gradients, Plane, Primitive, doubled_area};
use crate::render::space::{Rect, SamplePattern};
use crate::render::state::{DrawState, POSITION_WORDS};

const NOT_COPIED: u16 = u16::MAX;
const MAX_POINT_SIZE_PX: f32 = 512.0;

/// A corner of what clipping left, with its weights in the primitive's vertices.
#[derive(Clone, Copy)]
struct Corner {
    screen: ScreenVertex,
    weights: [f64; 3],
}

/// What every piece of one assembled primitive shares.
#[derive(Clone, Copy)]
struct Origin {
    assembly: Assembly,
    view: usize,
    faces_back: bool,
}

pub struct Setup<'a> {
    frame: &'a Frame,
    state: &'a DrawState,
    pattern: SamplePattern,
    flat_vertex: usize,
    shaded: &'a Vertices,
    /// Where each shaded vertex is in the batch, once a primitive has needed it.
    copies: &'a mut [u16],
    copied: u16,
    batch: &'a mut Batch,
}

impl<'a> Setup<'a> {
    pub fn new(
        frame: &'a Frame,
        state: &'a DrawState,
        flat_vertex: u8,
        shaded: &'a Vertices,
        copies: &'a mut [u16],
        batch: &'a mut Batch,
    ) -> Self {
        copies.fill(NOT_COPIED);
        Self {
            frame,
            state,
            pattern: *frame.pattern_for(state),
            flat_vertex: usize::from(flat_vertex).min(2),
            shaded,
            copies,
            copied: 0,
            batch,
        }
    }

    pub fn run(&mut self, kind: Kind, primitives: &[Assembly]) {
        let one_view = self.state.views.len() == 1;
        let filled = self
            .state
            .faces
            .iter()
            .all(|face| face.polygon_mode == PolygonMode::Fill);
        let plain = kind == Kind::Triangle && one_view && filled;
        // Codes were found with the first viewport, whose guard band says nothing of the others'.
        let decisive = if one_view { !0 } else { !GUARD_PLANES };
        for &assembly in primitives {
            let [a, b, c] = assembly.vertices;
            let (a, b, c) = (
                self.shaded.clip_code(a),
                self.shaded.clip_code(b),
                self.shaded.clip_code(c),
            );
            if plain && a | b | c == 0 {
                self.plain_triangle(assembly);
            } else if a & b & c & decisive == 0 {
                self.general(kind, assembly, one_view && a | b | c == 0);
            }
        }
    }

    /// Whether a triangle of this signed area faces away, unless it is culled.
    #[inline(always)]
    fn facing(&self, area: i64) -> Option<bool> {
        let faces_back = (area < 0) != self.state.front_is_counter_clockwise;
        (!self.state.faces[usize::from(faces_back)].culled).then_some(faces_back)
    }

    /// A filled triangle that needs no clipping: nearly all of any scene.
    #[inline(always)]
    fn plain_triangle(&mut self, assembly: Assembly) {
        let [a, b, c] = assembly.vertices;
        let (a, b, c) = (
            self.shaded.on_screen(a),
            self.shaded.on_screen(b),
            self.shaded.on_screen(c),
        );
        let corners = [a.at, b.at, c.at];
        let area = doubled_area(corners);
        let Some(faces_back) = self.facing(area).filter(|_| area != 0) else {
            return;
        };
        let outline = Outline::triangle(corners, &self.pattern);
        let bounds = outline.bounds.intersect(self.state.views[0].bounds);
        if bounds.is_empty() {
            return;
        }
        let z = [a.z.into(), b.z.into(), c.z.into()];
        let mut depth = Gradients::of_triangle(corners).plane(a.at, z);
        depth.0[2] += self.depth_bias(depth, a.z.max(b.z).max(c.z));
        self.emit(
            Origin {
                assembly,
                view: 0,
                faces_back,
            },
            &outline,
            bounds,
            depth,
            None,
        );
    }

    #[inline(never)]
    fn general(&mut self, kind: Kind, assembly: Assembly, inside: bool) {
        let state = self.state;
        let view = state.layout.view.map_or(0, |word| {
            self.shaded.word(assembly.vertices[self.flat_vertex], word) as usize >> 16
        });
        let view = if view < state.views.len() { view } else { 0 };
        let origin = Origin {
            assembly,
            view,
            faces_back: false,
        };
        let vertices = &assembly.vertices[..=kind as usize];
        if inside {
            let corners: [Corner; 3] = std::array::from_fn(|index| Corner {
                screen: self.shaded.on_screen(assembly.vertices[index]),
                weights: std::array::from_fn(|vertex| f64::from(u8::from(vertex == index))),
            });
            return self.shape(kind, origin, &corners[..vertices.len()]);
        }
        let viewport = &state.views[view].transform;
        let volume = ClipVolume::new(viewport, self.frame.near_plane_for(state));
        let clipped = Clipped::new(self.shaded, vertices, &volume, &state.layout);
        let project = |corner: &ClipCorner| Corner {
            screen: ScreenVertex::project(corner.position.map(|value| value as f32), viewport),
            weights: corner.weights,
        };
        let Some(first) = clipped.corners().first() else {
            return;
        };
        let mut corners = [project(first); Clipped::MAX_CORNERS];
        corners
            .iter_mut()
            .zip(clipped.corners())
            .for_each(|(corner, clipped)| *corner = project(clipped));
        self.shape(kind, origin, &corners[..clipped.corners().len()]);
    }

    fn shape(&mut self, kind: Kind, origin: Origin, corners: &[Corner]) {
        match (kind, corners) {
            (Kind::Point, &[corner]) => self.point(origin, corner, None),
            (Kind::Line, &[from, to]) => self.line(origin, from, to, None),
            (Kind::Triangle, [_, _, _, ..]) => self.polygon(origin, corners),
            _ => {}
        }
    }

    fn polygon(&mut self, mut origin: Origin, corners: &[Corner]) {
        let fan = || {
            corners[1..]
                .windows(2)
                .map(|pair| [corners[0], pair[0], pair[1]])
        };
        let positions = |triangle: &[Corner; 3]| triangle.map(|corner| corner.screen.at);
        let area = |triangle: &[Corner; 3]| doubled_area(positions(triangle));
        let Some(largest) = fan().max_by_key(|triangle| area(triangle).abs()) else {
            return;
        };
        let Some(faces_back) = self.facing(area(&largest)) else {
            return;
        };
        origin.faces_back = faces_back;

        let gradients = if area(&largest) == 0 {
            Gradients::default()
        } else {
            Gradients::of_triangle(positions(&largest))
        };
        let depth = gradients.plane(
            largest[0].screen.at,
            largest.map(|corner| corner.screen.z.into()),
        );
        let bias = Some(
            self.depth_bias(
                depth,
                corners
                    .iter()
                    .map(|corner| corner.screen.z)
                    .fold(0.0, f32::max),
            ),
        );
        match self.state.faces[usize::from(faces_back)].polygon_mode {
            PolygonMode::Line => {
                for (from, to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
                    let on_an_original_edge = (0..3)
                        .any(|vertex| from.weights[vertex] == 0.0 && to.weights[vertex] == 0.0);
                    if on_an_original_edge {
                        self.line(origin, *from, *to, bias);
                    }
                }
            }
            PolygonMode::Point => {
                for corner in corners
                    .iter()
                    .filter(|corner| corner.weights.contains(&1.0))
                {
                    self.point(origin, *corner, bias);
                }
            }
            _ => {
                // Snapping can turn a sliver over, where it would cover its neighbour twice.
                for triangle in
                    fan().filter(|triangle| area(triangle).signum() * area(&largest).signum() > 0)
                {
                    let outline = Outline::triangle(positions(&triangle), &self.pattern);
                    self.piece(
                        origin,
                        &outline,
                        triangle,
                        Gradients::of_triangle(positions(&triangle)),
                        bias,
                    );
                }
            }
        }
    }

    fn line(&mut self, origin: Origin, from: Corner, to: Corner, bias: Option<f64>) {
        let ends = [from.screen.at, to.screen.at];
        if ends[0] == ends[1] {
            return;
        }
        let width_px = self.state.faces[usize::from(origin.faces_back)].line_width_px;
        let outline = match self.pattern.count == 1 || self.state.covers_whole_pixels {
            true => Outline::aliased_line(ends, width_px, &self.pattern),
            false => Outline::rectangular_line(ends, width_px, &self.pattern),
        };
        self.piece(
            origin,
            &outline,
            [from, to, from],
            Gradients::of_line(ends[0], ends[1]),
            bias,
        );
    }

    fn point(&mut self, origin: Origin, corner: Corner, bias: Option<f64>) {
        let vertex = origin.assembly.vertices[corner
            .weights
            .iter()
            .position(|&weight| weight == 1.0)
            .unwrap_or(0)];
        let size_px = self
            .state
            .layout
            .point_size
            .map_or(1.0, |word| self.shaded.float(vertex, word));
        let size_px = if size_px >= 1.0 {
            size_px.min(MAX_POINT_SIZE_PX)
        } else {
            1.0
        };
        let outline = Outline::point(corner.screen.at, size_px, &self.pattern);
        self.piece(origin, &outline, [corner; 3], Gradients::default(), bias);
    }

    /// Emits a shape whose varyings are interpolated between `corners`. Without a bias from a
    /// polygon, it finds its own.
    fn piece(
        &mut self,
        origin: Origin,
        outline: &Outline,
        corners: [Corner; 3],
        gradients: Gradients,
        bias: Option<f64>,
    ) {
        let bounds = outline
            .bounds
            .intersect(self.state.views[origin.view].bounds);
        if bounds.is_empty() {
            return;
        }
        let plane = |value: &dyn Fn(&Corner) -> f64| {
            gradients.plane(corners[0].screen.at, corners.each_ref().map(value))
        };
        let over_w = |corner: &Corner, vertex: usize| {
            corner.weights[vertex] * f64::from(corner.screen.reciprocal_w)
        };
        let w = |vertex: usize| f64::from(self.shaded.float(origin.assembly.vertices[vertex], 3));
        let basis = Basis {
            perspective: [
                plane(&|corner| corner.screen.reciprocal_w.into()),
                plane(&|corner| over_w(corner, 1)),
                plane(&|corner| over_w(corner, 2)),
            ],
            linear: [1, 2].map(|vertex| plane(&|corner| over_w(corner, vertex) * w(vertex))),
        };
        let mut depth = plane(&|corner| corner.screen.z.into());
        depth.0[2] += bias.unwrap_or_else(|| {
            self.depth_bias(depth, corners[0].screen.z.max(corners[1].screen.z))
        });
        self.batch.bases.push(basis);
        self.emit(
            origin,
            outline,
            bounds,
            depth,
            NonZeroU16::new(self.batch.bases.len() as u16),
        );
    }

    /// The constant is in units of depth for an integer buffer, and else in units of the last
    /// place of the greatest depth. Evidence: how Honeykrisp scales it.
    #[inline(always)]
    fn depth_bias(&self, depth: Plane, greatest_z: f32) -> f64 {
        let Some(bias) = self.state.depth_bias else {
            return 0.0;
        };
        let power_of_two = f32::from_bits(greatest_z.to_bits() & f32::INFINITY.to_bits());
        let unit = if self.frame.has_integer_depth_bias {
            1.0
        } else {
            power_of_two * f32::EPSILON
        };
        let slope = depth.0[0].abs().max(depth.0[1].abs()) as f32;
        let offset = slope * bias.slope_scale + unit * bias.constant;
        f64::from(match bias.clamp {
            clamp if clamp > 0.0 => offset.min(clamp),
            clamp if clamp < 0.0 => offset.max(clamp),
            _ => offset,
        })
    }

    #[inline(always)]
    fn emit(
        &mut self,
        origin: Origin,
        outline: &Outline,
        bounds: Rect,
        depth: Plane,
        basis: Option<NonZeroU16>,
    ) {
        let [a, b, c] = origin.assembly.vertices;
        let layer = self.state.layout.layer.map_or(0, |word| {
            self.shaded
                .word(origin.assembly.vertices[self.flat_vertex], word) as u16
        });
        let primitive = Primitive {
            corners: outline.corners,
            bounds,
            depth: [
                depth.0[0] as f32,
                depth.0[1] as f32,
                depth.at(outline.corners[0]) as f32,
            ],
            vertices: [self.copy(a), self.copy(b), self.copy(c)],
            id: origin.assembly.id,
            basis,
            layer: layer.min(self.frame.layers - 1),
            view: origin.view as u8,
            shape: outline.shape,
            clockwise: doubled_area(outline.corners) > 0,
            faces_back: origin.faces_back,
        };
        self.batch.tile_entries += bounds.tiles().area();
        self.batch
            .footprints
            .push((bounds.tiles(), primitive.layer));
        self.batch.primitives.push(primitive);
    }

    #[inline(always)]
    fn copy(&mut self, vertex: u16) -> u16 {
        let copy = &mut self.copies[usize::from(vertex)];
        if *copy == NOT_COPIED {
            let attributes = &mut self.batch.attributes;
            *copy = self.copied;
            self.copied += 1;
            attributes.push(self.shaded.on_screen(vertex).reciprocal_w);
            attributes.extend(self.shaded.floats(
                vertex,
                POSITION_WORDS,
                self.state.layout.varyings,
            ));
        }
        *copy
    }
}
