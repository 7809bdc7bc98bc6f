//! Inputs and outputs. Each word of such a variable is given its location or built-in meaning.
//! Inputs are read where they are used; outputs are ordinary variables, stored when the shader ends.

use std::rc::Rc;

use russet_ir::{
    Api, Builtin, Capture, Interpolation, Machine, Op, Output, SUBGROUP_SIZE, SamplePoint, Slot,
    Stage, SystemValue, Value, Values, Variable,
};
use spirv::{BuiltIn, Decoration};

use super::Reader;
use super::memory::{Layout, Place, Pointer};
use crate::error::{Result, malformed, unsupported, within};
use crate::limits;
use crate::module::Decorations;
use crate::types::{Class, Form, Kind, Scalar, Type};

/// Clip or cull distances.
const MAX_DISTANCES: u8 = 8;

#[derive(Clone, Copy)]
enum Meaning {
    Location(Slot),
    /// This word of a built-in.
    Builtin(BuiltIn, u8),
}

/// What the decorations of a variable, and of the members around a word, say about it.
#[derive(Clone, Copy)]
struct Qualifiers {
    interpolation: Interpolation,
    point: SamplePoint,
    is_second_color: bool,
    is_invariant: bool,
    capture_buffer: Option<u32>,
    capture_stride_bytes: Option<u32>,
}

/// One word of an input or output.
#[derive(Clone, Copy)]
pub(super) struct Word {
    meaning: Meaning,
    scalar: Scalar,
    qualifiers: Qualifiers,
    capture_offset_bytes: Option<u32>,
}

pub(super) struct OutputVariable {
    variable: Variable,
    words: Vec<Word>,
}

/// Hands out locations and transform feedback offsets to the words of one variable.
#[derive(Default)]
struct Assigner {
    words: Vec<Word>,
    location: u32,
    component: u32,
    capture_offset_bytes: Option<u32>,
}

impl Assigner {
    fn assign_variable(ty: &Type, decorations: &Decorations) -> Result<Vec<Word>> {
        let qualifiers = Qualifiers {
            interpolation: Interpolation::Perspective,
            point: SamplePoint::Center,
            is_second_color: false,
            is_invariant: false,
            capture_buffer: None,
            capture_stride_bytes: None,
        };
        let mut assigner = Self::default();
        assigner.decorated(ty, decorations, qualifiers)?;
        Ok(assigner.words)
    }

    fn decorated(
        &mut self,
        ty: &Type,
        decorations: &Decorations,
        mut qualifiers: Qualifiers,
    ) -> Result<()> {
        use Decoration::*;
        for (decoration, interpolation) in [
            (NoPerspective, Interpolation::Linear),
            (Flat, Interpolation::Flat),
        ] {
            qualifiers.interpolation = if decorations.has(decoration) {
                interpolation
            } else {
                qualifiers.interpolation
            };
        }
        for (decoration, point) in [
            (Centroid, SamplePoint::Centroid),
            (Sample, SamplePoint::Sample),
        ] {
            qualifiers.point = if decorations.has(decoration) {
                point
            } else {
                qualifiers.point
            };
        }
        qualifiers.is_second_color |= decorations.get(Index) == Some(1);
        qualifiers.is_invariant |= decorations.has(Invariant);
        qualifiers.capture_buffer = decorations.get(XfbBuffer).or(qualifiers.capture_buffer);
        qualifiers.capture_stride_bytes = decorations
            .get(XfbStride)
            .or(qualifiers.capture_stride_bytes);
        self.location = decorations.get(Location).unwrap_or(self.location);
        self.component = decorations.get(Component).unwrap_or(0);
        self.capture_offset_bytes = decorations.get(Offset).or(self.capture_offset_bytes);
        match decorations.get(BuiltIn).map(spirv::BuiltIn::from_u32) {
            None => self.assign(ty, qualifiers)?,
            Some(None) => return unsupported("built-in", decorations.get(BuiltIn)),
            Some(Some(builtin)) => {
                within(
                    ty.words as usize,
                    MAX_DISTANCES.into(),
                    "words in a built-in",
                )?;
                let scalar = ty.scalar()?;
                (0..ty.words as u8).for_each(|word| {
                    self.push(Meaning::Builtin(builtin, word), scalar, qualifiers)
                });
            }
        }
        if decorations.has(Offset) {
            self.capture_offset_bytes = None;
        }
        Ok(())
    }

    fn assign(&mut self, ty: &Type, qualifiers: Qualifiers) -> Result<()> {
        match &ty.kind {
            Kind::Struct(members) => members
                .iter()
                .try_for_each(|member| self.decorated(&member.ty, &member.decorations, qualifiers)),
            Kind::Sequence {
                form: Form::Matrix | Form::Array { .. },
                element,
                length,
            } => (0..*length).try_for_each(|_| self.assign(element, qualifiers)),
            _ => {
                let end = self.component.min(3) + ty.words;
                let next = self.location.saturating_add(end.div_ceil(4));
                within(next as usize, limits::LOCATIONS as usize, "locations")?;
                for word in end - ty.words..end {
                    let slot = Slot {
                        location: (self.location + word / 4) as u8,
                        component: (word % 4) as u8,
                    };
                    self.push(Meaning::Location(slot), ty.scalar()?, qualifiers);
                }
                self.location = next;
                Ok(())
            }
        }
    }

    fn push(&mut self, meaning: Meaning, scalar: Scalar, qualifiers: Qualifiers) {
        self.words.push(Word {
            meaning,
            scalar,
            qualifiers,
            capture_offset_bytes: self.capture_offset_bytes,
        });
        self.capture_offset_bytes = self
            .capture_offset_bytes
            .map(|offset| offset.saturating_add(4));
    }
}

impl Reader<'_> {
    pub(super) fn input(&self, ty: Rc<Type>, decorations: &Decorations) -> Result<Pointer> {
        self.charge_for(&ty)?;
        let words = Assigner::assign_variable(&ty, decorations)?;
        let is_per_sample = |word: &Word| match word.meaning {
            Meaning::Builtin(BuiltIn::SampleId | BuiltIn::SamplePosition, _) => true,
            _ => word.qualifiers.point == SamplePoint::Sample,
        };
        self.b.shader_mut().info.sample_shading |= words.iter().any(is_per_sample);
        Ok(Pointer::new(
            ty,
            Place::Input(words.into()),
            Layout::Flat(1),
        ))
    }

    pub(super) fn output(&mut self, ty: Rc<Type>, decorations: &Decorations) -> Result<Pointer> {
        let pointer = self.local(ty)?;
        let words = Assigner::assign_variable(&pointer.pointee, decorations)?;
        self.all_exact |= words.iter().any(|word| word.qualifiers.is_invariant);
        if let Place::Variable(variable) = pointer.place {
            self.outputs.push(OutputVariable { variable, words });
        }
        Ok(pointer)
    }

    /// Reads an input; `at` replaces the sample point that it was declared with.
    pub(super) fn load_input(
        &self,
        inputs: &[Word],
        pointer: &Pointer,
        at: Option<(SamplePoint, &[Value])>,
    ) -> Result<Values> {
        let read = |index: u32| match inputs.get(index as usize) {
            Some(word) => self.load_input_word(word, at),
            None => Ok(self.b.undefined()),
        };
        let load =
            |word| self.select_by_offset(&pointer.offset, |start| read(start.wrapping_add(word)));
        (0..pointer.pointee.words).map(load).collect()
    }

    fn load_input_word(&self, word: &Word, at: Option<(SamplePoint, &[Value])>) -> Result<Value> {
        let b = self.b;
        let loaded = match (word.meaning, self.entry.point.stage) {
            (Meaning::Builtin(builtin, index), _) => return self.load_builtin(builtin, index),
            (Meaning::Location(_), Stage::Compute) => {
                return malformed("a compute shader has an input location");
            }
            (Meaning::Location(slot), Stage::Vertex) => b.api(Api::LoadAttribute(slot), &[]),
            (Meaning::Location(slot), Stage::Fragment) => {
                let is_float = word.scalar.class == Class::Float;
                let interpolation = if is_float {
                    word.qualifiers.interpolation
                } else {
                    Interpolation::Flat
                };
                let (point, args) = match (at, word.qualifiers.point) {
                    _ if interpolation == Interpolation::Flat => {
                        (SamplePoint::Center, Values::new())
                    }
                    (Some((point, args)), _) => (point, Values::from_slice(args)),
                    (None, SamplePoint::Sample) => (
                        SamplePoint::Sample,
                        b.api(Api::LoadBuiltin(Builtin::SampleId), &[]),
                    ),
                    (None, point) => (point, Values::new()),
                };
                b.api(
                    Api::LoadVarying {
                        slot,
                        interpolation,
                        point,
                    },
                    &args,
                )
            }
        };
        Ok(self.narrow(loaded[0], word.scalar))
    }

    fn load_builtin(&self, builtin: BuiltIn, word: u8) -> Result<Value> {
        use Stage::*;
        let b = self.b;
        let lane = || b.system(SystemValue::LaneInSubgroup);
        Ok(b.builtin(match (self.entry.point.stage, builtin, word) {
            (Vertex, BuiltIn::VertexIndex, 0) => Builtin::VertexIndex,
            (Vertex, BuiltIn::InstanceIndex, 0) => Builtin::InstanceIndex,
            (Vertex, BuiltIn::BaseVertex, 0) => Builtin::BaseVertex,
            (Vertex, BuiltIn::BaseInstance, 0) => Builtin::BaseInstance,
            (Vertex, BuiltIn::DrawIndex, 0) => Builtin::DrawIndex,
            (Vertex | Fragment, BuiltIn::ViewIndex, 0) => Builtin::ViewIndex,
            (Fragment, BuiltIn::FragCoord, ..4) => Builtin::FragCoord(word),
            (Fragment, BuiltIn::PointCoord, ..2) => Builtin::PointCoord(word),
            (Fragment, BuiltIn::FrontFacing, 0) => Builtin::FrontFacing,
            (Fragment, BuiltIn::SampleId, 0) => Builtin::SampleId,
            (Fragment, BuiltIn::SamplePosition, ..2) => Builtin::SamplePosition(word),
            (Fragment, BuiltIn::SampleMask, 0) => Builtin::SampleMask,
            (Fragment, BuiltIn::PrimitiveId, 0) => Builtin::PrimitiveId,
            (Fragment, BuiltIn::Layer, 0) => Builtin::Layer,
            (Fragment, BuiltIn::ViewportIndex, 0) => Builtin::ViewportIndex,
            (Fragment, BuiltIn::ClipDistance, _) => Builtin::ClipDistance(word),
            (Fragment, BuiltIn::CullDistance, _) => Builtin::CullDistance(word),
            (Fragment, BuiltIn::HelperInvocation, 0) => {
                return Ok(b.machine(Machine::IsHelper, &[])[0]);
            }
            (Compute, BuiltIn::LocalInvocationId, ..3) => Builtin::LocalInvocationId(word),
            (Compute, BuiltIn::LocalInvocationIndex, 0) => Builtin::LocalInvocationIndex,
            (Compute, BuiltIn::GlobalInvocationId, ..3) => Builtin::GlobalInvocationId(word),
            (Compute, BuiltIn::WorkgroupId, ..3) => Builtin::WorkgroupId(word),
            (Compute, BuiltIn::NumWorkgroups, ..3) => Builtin::WorkgroupCount(word),
            (Compute, BuiltIn::SubgroupId, 0) => Builtin::SubgroupId,
            (Compute, BuiltIn::WorkgroupSize, ..3) => {
                let size = b.shader().info.workgroup_size[usize::from(word)];
                return Ok(b.constant(size));
            }
            (Compute, BuiltIn::NumSubgroups, 0) => {
                return Ok(b.constant(self.workgroup_threads().div_ceil(SUBGROUP_SIZE)));
            }
            (_, BuiltIn::DeviceIndex, 0) => return Ok(b.constant(0)),
            (_, BuiltIn::SubgroupSize, 0) => return Ok(b.constant(SUBGROUP_SIZE)),
            (_, BuiltIn::SubgroupLocalInvocationId, 0) => return Ok(lane()),
            (stage, _, _) => {
                let Some(mask) = self.lane_mask(builtin) else {
                    return unsupported("input", (stage, builtin, word));
                };
                return Ok(if word == 0 { mask } else { b.constant(0) });
            }
        }))
    }

    /// Stores each output word that the shader may have written.
    pub(super) fn store_outputs(&self) -> Result<()> {
        let b = self.b;
        for (output, written) in self.outputs.iter().zip(self.written_outputs()) {
            for (index, word) in (0u32..)
                .zip(&output.words)
                .filter(|&(index, _)| written[index as usize])
            {
                let target = self.output_target(word)?;
                let value = b.get_element(output.variable, index);
                b.store_output(
                    target,
                    self.widen(value, word.scalar, word.scalar.class == Class::Signed),
                );
                self.record_output(target, word)?;
            }
        }
        Ok(())
    }

    /// For each output variable, which words some store can reach.
    fn written_outputs(&self) -> Vec<Vec<bool>> {
        let shader = self.b.shader();
        let mut written: Vec<_> = self
            .outputs
            .iter()
            .map(|output| vec![false; output.words.len()])
            .collect();
        for (_, inst) in shader.iter() {
            if let Op::StoreVariable(variable) = inst.op
                && let Ok(position) = self
                    .outputs
                    .binary_search_by_key(&variable.index(), |output| output.variable.index())
            {
                match shader
                    .as_constant(inst.args[0])
                    .and_then(|index| written[position].get_mut(index as usize))
                {
                    Some(word) => *word = true,
                    None => written[position].fill(true),
                }
            }
        }
        written
    }

    fn output_target(&self, word: &Word) -> Result<Output> {
        use Stage::*;
        let stage = self.entry.point.stage;
        let (builtin, index) = match word.meaning {
            _ if stage == Compute => return malformed("a compute shader has an output"),
            Meaning::Location(slot) if word.qualifiers.is_second_color && stage == Fragment => {
                return Ok(Output::SecondColor(slot.component));
            }
            Meaning::Location(slot) => return Ok(Output::Location(slot)),
            Meaning::Builtin(builtin, index) => (builtin, index),
        };
        Ok(match (stage, builtin, index) {
            (Vertex, BuiltIn::Position, ..4) => Output::Position(index),
            (Vertex, BuiltIn::PointSize, 0) => Output::PointSize,
            (Vertex, BuiltIn::ClipDistance, _) => Output::ClipDistance(index),
            (Vertex, BuiltIn::CullDistance, _) => Output::CullDistance(index),
            (Vertex, BuiltIn::Layer, 0) => Output::Layer,
            (Vertex, BuiltIn::ViewportIndex, 0) => Output::ViewportIndex,
            (Fragment, BuiltIn::FragDepth, 0) => Output::Depth,
            (Fragment, BuiltIn::FragStencilRefEXT, 0) => Output::StencilReference,
            (Fragment, BuiltIn::SampleMask, 0) => Output::SampleMask,
            other => return unsupported("output", other),
        })
    }

    fn record_output(&self, output: Output, word: &Word) -> Result<()> {
        let info = &mut self.b.shader_mut().info;
        match output {
            Output::ClipDistance(index) => info.clip_distances = info.clip_distances.max(index + 1),
            Output::CullDistance(index) => info.cull_distances = info.cull_distances.max(index + 1),
            _ => {}
        }
        if let (Some(buffer), Some(offset_bytes)) =
            (word.qualifiers.capture_buffer, word.capture_offset_bytes)
        {
            let Some(stride) = info.capture_strides_bytes.get_mut(buffer as usize) else {
                return unsupported("transform feedback buffer", buffer);
            };
            *stride = word.qualifiers.capture_stride_bytes.unwrap_or(*stride);
            info.captures.push(Capture {
                output,
                buffer: buffer as u8,
                offset_bytes,
            });
        }
        Ok(())
    }
}
