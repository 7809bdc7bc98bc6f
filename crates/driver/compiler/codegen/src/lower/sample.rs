//! Turns a texture read into one texture instruction: its mode and its parameter words.
//!
//! The mode field has no known structure. Only the values that the tested driver emits are used,
//! and [`super::emulate`] builds the other reads from these.

use russet_ir::{
    Axis, Builder, Dimension, Machine, Sample, SampleKind, Texture, TextureMode, TextureOperands,
    Value, Values,
};

use russet_isa::apple9::{Level, SampleMode, Shape};

use super::descriptor::LOD_STEPS;
use crate::Error;

const LOD_SHIFT: u32 = SampleMode::LOD_SHIFT;
const LOD_MASK: u32 = (1 << SampleMode::LOD_BITS) - 1;
const LOD_LIMIT: f32 = (LOD_MASK >> 1) as f32 / LOD_STEPS;
const WHOLE_LEVEL_SHIFT: u32 = LOD_SHIFT + SampleMode::LOD_FRACTION_BITS;
const ABOVE_LAYER_SHIFT: u32 = SampleMode::ABOVE_LAYER_SHIFT;
const MAX_PARAMETERS: usize = 10;
const OFFSETS: std::ops::RangeInclusive<i32> = -8..=7;

/// A texture read with its operands.
#[derive(Clone)]
pub struct Read {
    pub shape: Shape,
    pub mode: TextureMode,
    pub operands: TextureOperands,
    multisampled: bool,
    volatile: bool,
}

impl Read {
    pub fn new(
        b: &Builder,
        texture: Texture,
        args: &[Value],
        has_derivatives: bool,
    ) -> Result<Self, Error> {
        let is_fetch = texture.mode == TextureMode::Fetch;
        let shape = match (texture.shape.dimension, texture.shape.arrayed) {
            (Dimension::D2, false) => Shape::Flat,
            (Dimension::D2, true) => Shape::Layered,
            (Dimension::D3, false) => Shape::Volume,
            (Dimension::Cube, false) if !is_fetch => Shape::Cube,
            (Dimension::Cube, true) if !is_fetch => Shape::LayeredCube,
            _ => return Err(Error::Unsupported(format!("the texture read {texture:?}"))),
        };
        let mut read = Self {
            shape,
            mode: texture.mode,
            operands: texture.unpack(args),
            multisampled: texture.shape.multisampled && shape != Shape::Volume,
            volatile: texture.volatile,
        };
        let operands = &mut read.operands;
        if is_fetch {
            let offsets = std::mem::take(&mut operands.offset);
            for (coordinate, offset) in operands.coordinates.iter_mut().zip(offsets) {
                *coordinate = b.iadd(*coordinate, offset);
            }
        }
        if !has_derivatives && matches!(read.mode, TextureMode::Implicit | TextureMode::Bias) {
            read.mode = TextureMode::Lod;
            operands.lod.get_or_insert(b.constant(0.0));
        }
        Ok(read)
    }

    pub fn is_cube(&self) -> bool {
        matches!(self.shape, Shape::Cube | Shape::LayeredCube)
    }

    fn level(&self) -> Level {
        let has_minimum = self.operands.min_lod.is_some();
        let is_bare = self.shape == Shape::Flat && self.operands.compare.is_none() && !has_minimum;
        match self.mode {
            TextureMode::Implicit | TextureMode::Gather(_) if is_bare => Level::Implicit,
            TextureMode::Implicit | TextureMode::Bias if has_minimum => Level::BiasAndMinimum,
            TextureMode::Implicit | TextureMode::Bias | TextureMode::QueryLod => Level::Bias,
            TextureMode::Lod | TextureMode::Gather(_) => Level::Explicit,
            TextureMode::Gradient if has_minimum => Level::GradientAndMinimum,
            TextureMode::Gradient => Level::Gradient,
            TextureMode::Fetch if self.multisampled => Level::FetchSample,
            TextureMode::Fetch => Level::Fetch,
        }
    }

    /// The mode and the offsets of the instruction that does this read, if there is one.
    fn encoding(&self, b: &Builder) -> Option<(u16, [i8; 3])> {
        let mut offset = [0; 3];
        for (field, &value) in offset.iter_mut().zip(&self.operands.offset) {
            let texels = b.as_constant(value)?.cast_signed();
            *field = OFFSETS.contains(&texels).then_some(texels as i8)?;
        }
        let mode = SampleMode {
            shape: self.shape,
            level: self.level(),
            compares: self.operands.compare.is_some(),
            has_offset: offset != [0; 3],
        };
        Some((mode.encode()?, offset))
    }

    /// Builds the one instruction that does this read, if there is one.
    pub fn native(&self, b: &Builder) -> Option<Values> {
        let (mode, offset) = self.encoding(b)?;
        let kind = match self.mode {
            TextureMode::Gather(_) if self.operands.compare.is_some() => SampleKind::Gather(0),
            TextureMode::Gather(component) => SampleKind::Gather(component),
            TextureMode::QueryLod => SampleKind::QueryLod,
            TextureMode::Fetch => SampleKind::FetchOrCompare,
            _ if self.operands.compare.is_some() => SampleKind::FetchOrCompare,
            _ => SampleKind::Filter,
        };
        let words = self.parameters(b);
        let present = (0..).zip(words).filter(|(_, word)| word.is_some());
        let sample = Sample {
            mode,
            kind,
            parameters: present.fold(0, |mask, (word, _)| mask | 1 << word),
            offset,
            volatile: self.volatile,
        };
        let mut args = Values::from_slice(&[self.operands.texture, self.operands.sampler]);
        args.extend(words.into_iter().flatten());
        Some(b.machine(Machine::Sample(sample), &args))
    }

    /// Words 0 and 1 are coordinates; word 2 is the reference, the depth, the face or the layer;
    /// word 3 is the level word; gradients follow, by axis.
    fn parameters(&self, b: &Builder) -> [Option<Value>; MAX_PARAMETERS] {
        let operands = &self.operands;
        let zero = b.constant(0);
        let mut words = [None; MAX_PARAMETERS];
        for (word, &coordinate) in words.iter_mut().zip(&operands.coordinates) {
            *word = Some(coordinate);
        }
        let mut layer = operands.layer;
        if self.is_cube() {
            let [u, v, face] = project_on_face(b, &operands.coordinates);
            words[..3].copy_from_slice(&[Some(u), Some(v), Some(face)]);
            layer = Some(layer.map_or(face, |cube| b.imad(face, 1 << ABOVE_LAYER_SHIFT, cube)));
        }
        let depth = operands.compare.or(words[2]);
        let with_layer = |high| Some(layer.map_or(high, |layer| b.ior(high, layer)));
        let lod = operands.lod.unwrap_or(zero);
        let lod_field = || b.ishl(b.iand(lod_steps(b, lod, -LOD_LIMIT), LOD_MASK), LOD_SHIFT);
        let minimum = || lod_steps(b, operands.min_lod.unwrap_or(zero), 0.0);
        [words[2], words[3]] = match self.level() {
            Level::Implicit => [None, None],
            Level::Bias | Level::Explicit => [depth.or(layer), with_layer(lod_field())],
            Level::BiasAndMinimum => [Some(zero), Some(b.ior(lod_field(), minimum()))],
            Level::Fetch => [depth.or(layer), with_layer(b.ishl(lod, WHOLE_LEVEL_SHIFT))],
            Level::FetchSample => [with_layer(b.ishl(lod, ABOVE_LAYER_SHIFT)), Some(zero)],
            Level::Gradient if self.shape == Shape::Volume => [depth, None],
            Level::Gradient if depth.or(layer).is_none() => [None, None],
            Level::Gradient => [depth.or(Some(zero)), with_layer(zero)],
            Level::GradientAndMinimum => [Some(zero), with_layer(b.ishl(minimum(), LOD_SHIFT))],
        };
        let gradients = operands
            .ddx
            .iter()
            .zip(&operands.ddy)
            .flat_map(|(&x, &y)| [x, y]);
        for (word, gradient) in words[SampleMode::FIRST_GRADIENT_WORD..]
            .iter_mut()
            .zip(gradients)
        {
            *word = Some(gradient);
        }
        words
    }
}

/// A level of detail in fixed point, rounded down.
fn lod_steps(b: &Builder, lod: Value, lowest: f32) -> Value {
    b.f2i(b.ffloor(b.fmul(b.fclamp(lod, lowest, LOD_LIMIT), LOD_STEPS)))
}

/// The coordinates on a cube's face, and the face.
fn project_on_face(b: &Builder, direction: &[Value]) -> [Value; 3] {
    let major = b.machine(Machine::CubeFace, direction);
    let scale = b.frcp(major[0]);
    let along = |axis| {
        b.ffma(
            b.machine(Machine::CubeCoordinate(axis), direction)[0],
            scale,
            0.5,
        )
    };
    [along(Axis::X), along(Axis::Y), major[1]]
}
