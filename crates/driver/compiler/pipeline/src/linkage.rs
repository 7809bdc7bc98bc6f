//! Assigns the vertex's words and the fragment shader's coefficients.
//!
//! A vertex holds its position, the varyings (perspective, then flat, then linear), the point size,
//! the layer and viewport, and the clip distances. Coefficient 0 is 1/W; the varyings follow in the
//! same order, then the primitive's number, the depth and the point coordinate.
//! Invariant: only what the fragment shader reads is a varying.

use russet_ir::{Api, Builtin, Interpolation, Op, Output, Shader};
use russet_streams::coefficients::{Binding, Header, ShadeModel, Source};
use russet_streams::ppp::{OutputSelect, VaryingCounts};
use serde::{Deserialize, Serialize};

use crate::limits::{MAX_CLIP_DISTANCES, MAX_VARYING_COMPONENTS};
use crate::{Error, GraphicsState};

const POSITION_WORDS: u8 = 4;

/// What a varying carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Varying {
    Output(Output),
    /// Zero where this cull distance is negative, else one. The hardware does not cull by distance.
    Unculled(u8),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Linkage {
    pub(crate) varyings: Vec<(Interpolation, Varying)>,
    pub(crate) point_size: bool,
    pub(crate) layer_and_viewport: bool,
    pub(crate) clip_distances: u8,
    pub(crate) cull_distances: u8,
    reads_primitive_id: bool,
    reads_depth: bool,
    reads_point_coordinate: bool,
}

/// The varying that a fragment shader's instruction reads, if any.
pub(crate) fn varying_read_by(api: &Api) -> Option<(Interpolation, Varying)> {
    let (interpolation, output) = match *api {
        Api::LoadVarying {
            slot,
            interpolation,
            ..
        } => (interpolation, Output::Location(slot)),
        Api::LoadBuiltin(Builtin::ClipDistance(index)) => {
            (Interpolation::Perspective, Output::ClipDistance(index))
        }
        Api::LoadBuiltin(Builtin::CullDistance(index)) => {
            (Interpolation::Perspective, Output::CullDistance(index))
        }
        Api::LoadBuiltin(Builtin::ViewportIndex) => (Interpolation::Flat, Output::ViewportIndex),
        _ => return None,
    };
    Some((interpolation, Varying::Output(output)))
}

fn group(interpolation: Interpolation) -> u8 {
    match interpolation {
        Interpolation::Perspective => 0,
        Interpolation::Flat => 1,
        Interpolation::Linear => 2,
    }
}

impl Linkage {
    pub(crate) fn new(
        vertex: &Shader,
        fragment: &Shader,
        state: &GraphicsState,
    ) -> Result<Self, Error> {
        let mut linkage = Self {
            point_size: state.draws_points,
            layer_and_viewport: state.multiview,
            ..Self::default()
        };
        for (_, inst) in vertex.iter() {
            let Op::Api(Api::StoreOutput(output)) = inst.op else {
                continue;
            };
            match output {
                Output::Layer | Output::ViewportIndex => linkage.layer_and_viewport = true,
                Output::ClipDistance(index) => {
                    linkage.clip_distances = linkage.clip_distances.max(index.saturating_add(1))
                }
                Output::CullDistance(index) => {
                    linkage.cull_distances = linkage.cull_distances.max(index.saturating_add(1))
                }
                _ => {}
            }
        }
        for (_, inst) in fragment.iter() {
            let Op::Api(api) = &inst.op else { continue };
            linkage.varyings.extend(varying_read_by(api));
            match api {
                Api::LoadBuiltin(Builtin::PrimitiveId) => linkage.reads_primitive_id = true,
                Api::LoadBuiltin(Builtin::FragCoord(2)) => linkage.reads_depth = true,
                Api::LoadBuiltin(Builtin::PointCoord(_)) => linkage.reads_point_coordinate = true,
                _ => {}
            }
        }
        let culls = (0..linkage.cull_distances)
            .map(|index| (Interpolation::Linear, Varying::Unculled(index)));
        linkage.varyings.extend(culls);
        linkage
            .varyings
            .sort_by_key(|&(interpolation, varying)| (group(interpolation), varying));
        linkage.varyings.dedup();

        let distances = u64::from(linkage.clip_distances) + u64::from(linkage.cull_distances);
        Error::check_limit(
            "clip and cull distances",
            distances,
            MAX_CLIP_DISTANCES as u64,
        )?;
        Error::check_limit(
            "varying components",
            linkage.varyings.len() as u64,
            MAX_VARYING_COMPONENTS as u64,
        )?;
        Ok(linkage)
    }

    /// # Panics
    /// If the fragment shader that was linked does not read the varying.
    pub(crate) fn coefficient(&self, varying: (Interpolation, Varying)) -> u8 {
        1 + self
            .varyings
            .iter()
            .position(|&linked| linked == varying)
            .expect("the varying was linked") as u8
    }

    pub(crate) fn primitive_id_coefficient(&self) -> u8 {
        1 + self.varying_words()
    }

    pub(crate) fn depth_coefficient(&self) -> u8 {
        self.primitive_id_coefficient() + u8::from(self.reads_primitive_id)
    }

    pub(crate) fn point_coordinate_coefficient(&self) -> u8 {
        self.depth_coefficient() + u8::from(self.reads_depth)
    }

    pub fn varying_words(&self) -> u8 {
        self.varyings.len() as u8
    }

    /// The size of a vertex.
    pub fn output_words(&self) -> u8 {
        let extras =
            u8::from(self.point_size) + u8::from(self.layer_and_viewport) + self.clip_distances;
        POSITION_WORDS + self.varying_words() + extras
    }

    pub fn reads_primitive_id(&self) -> bool {
        self.reads_primitive_id
    }

    pub fn varying_counts(&self) -> VaryingCounts {
        let count = |kind| {
            self.varyings
                .iter()
                .filter(|&&(interpolation, _)| interpolation == kind)
                .count() as u8
        };
        VaryingCounts::new()
            .with_smooth(count(Interpolation::Perspective))
            .with_flat(count(Interpolation::Flat))
            .with_linear(count(Interpolation::Linear))
    }

    pub fn output_select(&self) -> OutputSelect {
        OutputSelect::new()
            .with_varyings(true)
            .with_point_size(self.point_size)
            .with_layer(self.layer_and_viewport)
            .with_viewport_index(self.layer_and_viewport)
            .with_fragment_z(self.reads_depth)
            .with_clip_distances((1 << self.clip_distances) - 1)
    }

    /// The header and the bindings, with flat varyings taken from the vertex that `flat` names.
    pub fn coefficient_table(&self, flat: ShadeModel) -> Vec<u32> {
        let registers =
            self.point_coordinate_coefficient() + 2 * u8::from(self.reads_point_coordinate);
        let linear = Binding::new().with_shade_model(ShadeModel::Linear);
        let mut bindings = vec![linear];
        let mut register = 1;
        for run in self
            .varyings
            .chunk_by(|a, b| a.0 == b.0)
            .flat_map(|run| run.chunks(4))
        {
            let model = match run[0].0 {
                Interpolation::Perspective => ShadeModel::Perspective,
                Interpolation::Flat => flat,
                Interpolation::Linear => ShadeModel::Linear,
            };
            let binding = Binding::new()
                .with_shade_model(model)
                .with_components_minus_1(run.len() as u8 - 1);
            bindings.push(
                binding
                    .with_first_slot(register + u8::from(self.reads_depth))
                    .with_first_register(register),
            );
            register += run.len() as u8;
        }
        let primitive_id = Binding::new().with_source(Source::PrimitiveId);
        let depth = linear.with_source(Source::FragmentZ).with_first_slot(1);
        let point = linear
            .with_source(Source::PointCoordinate)
            .with_components_minus_1(1);
        for (read, binding, register) in [
            (
                self.reads_primitive_id,
                primitive_id,
                self.primitive_id_coefficient(),
            ),
            (self.reads_depth, depth, self.depth_coefficient()),
            (
                self.reads_point_coordinate,
                point,
                self.point_coordinate_coefficient(),
            ),
        ] {
            bindings.extend(read.then(|| binding.with_first_register(register)));
        }
        let header = Header::new()
            .with_slots_32(registers)
            .with_registers(registers);
        std::iter::once(header.into_bits())
            .chain(bindings.into_iter().map(Binding::into_bits))
            .collect()
    }
}
