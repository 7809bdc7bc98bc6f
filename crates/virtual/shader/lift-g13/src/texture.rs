//! Texture reads, image writes, and the binding of descriptors.

use russet_isa::g13::{Dimension, Field, Instruction, LodMode, Op};
use russet_isa::{File, Operand, Size};
use russet_lanes::{
    BlockStore, Cause, Coordinates, Descriptor, DescriptorKind, Effect, ImageStore, Lod, Stage,
    TextureAction, TextureRead, Value,
};
use russet_lift::{components, element};

use crate::formats::tile_format;
use crate::lifter::{Lifter, Outcome, named};

/// What the coordinate registers of a dimension hold.
#[derive(Clone, Copy)]
struct Shape {
    kind: Coordinates,
    axes: usize,
    has_sample: bool,
    has_layer: bool,
}

impl Shape {
    fn of(i: &Instruction) -> Outcome<Self> {
        use Dimension::*;
        let dimension = named(i, Field::Dimension)?;
        let (kind, axes) = match dimension {
            D1 | D1Array => (Coordinates::D1, 1),
            D2 | D2Array | D2Multisampled | D2MultisampledArray => (Coordinates::D2, 2),
            D3 => (Coordinates::D3, 3),
            Cube | CubeArray => (Coordinates::CubeDirection, 3),
        };
        let has_sample = matches!(dimension, D2Multisampled | D2MultisampledArray);
        let has_layer = matches!(
            dimension,
            D1Array | D2Array | CubeArray | D2MultisampledArray
        );
        Ok(Self {
            kind,
            axes,
            has_sample,
            has_layer,
        })
    }
}

struct Position {
    coordinates: [Value; 3],
    sample: Option<Value>,
    layer: Option<Value>,
}

impl Lifter<'_> {
    fn position(&mut self, first: Operand, shape: Shape, is_float: bool) -> Position {
        let mut coordinates = [self.b.constant(0); 3];
        for (axis, coordinate) in coordinates[..shape.axes].iter_mut().enumerate() {
            *coordinate = if is_float {
                self.float(element(first, axis))
            } else {
                self.bits(element(first, axis))
            };
        }
        let halves = element(first, shape.axes).low();
        let sample = shape.has_sample.then(|| self.bits(halves));
        let layer = shape
            .has_layer
            .then(|| self.bits(element(halves, shape.has_sample.into())));
        Position {
            coordinates,
            sample,
            layer,
        }
    }

    /// The texture or image of an instruction, from operands 1 and 2.
    fn texture(&mut self, i: &Instruction) -> Outcome<Descriptor<Value>> {
        let (base, index) = (i.operand(1), i.operand(2));
        match (base.file, index.file) {
            (File::None, _) => Ok(Descriptor::Bound(self.bits(index))),
            (_, File::Register) => Ok(Descriptor::Memory {
                base: self.long(base),
                offset_bytes: self.bits(index),
            }),
            _ => Err(Cause::rule(
                "names its texture in a way that no source explains",
            )),
        }
    }

    pub fn bind_descriptor(&mut self, i: &Instruction) -> Outcome {
        self.require(Stage::Preamble, "stores to texture and sampler registers")?;
        let kind = if i.op() == Op::BindTexture {
            DescriptorKind::Texture
        } else {
            DescriptorKind::Sampler
        };
        let (base, offset) = (self.long(i.operand(1)), self.long(i.operand(2)));
        let address = self.add_long(base, offset, false);
        self.b.effect(Effect::BindDescriptor {
            kind,
            index: i.operand(0).number as u8,
            address,
        });
        Ok(())
    }

    /// The level of detail, and its least value.
    fn lod(&mut self, i: &Instruction, shape: Shape) -> Outcome<(Lod<Value>, Option<Value>)> {
        use LodMode::*;
        let (mode, first, zero) = (named(i, Field::Lod)?, i.operand(5), self.b.constant(0));
        let has_quads = matches!(self.stage, Stage::Fragment | Stage::Compute);
        let lod = match mode {
            Implicit if i.op() == Op::Fetch || !has_quads => Lod::Explicit(zero),
            Implicit => Lod::Implicit,
            Explicit | UniformExplicit if i.op() == Op::Fetch => Lod::Explicit(self.bits(first)),
            Explicit | UniformExplicit => Lod::Explicit(self.float(first)),
            Bias | UniformBias | BiasMin | UniformBiasMin if has_quads => {
                Lod::Bias(self.float(first))
            }
            Bias | UniformBias | BiasMin | UniformBiasMin => Lod::Explicit(self.float(first)),
            Gradient | GradientMin => {
                let [dx, dy] = [0, 1].map(|direction| {
                    [0, 1, 2].map(|axis| {
                        if axis < shape.axes {
                            self.bits(element(first, 2 * axis + direction))
                        } else {
                            zero
                        }
                    })
                });
                Lod::Gradient { dx, dy }
            }
        };
        let least = match mode {
            BiasMin | UniformBiasMin => Some(element(first, 1)),
            GradientMin => Some(element(first, 2 * shape.axes).low()),
            _ => None,
        };
        Ok((lod, least.map(|least| self.float(least))))
    }

    pub fn read_texture(&mut self, i: &Instruction) -> Outcome {
        let (result, extra, mask, shape) = (
            i.operand(0),
            i.operand(6),
            i.get(Field::Mask),
            Shape::of(i)?,
        );
        let action = match i.get(Field::Gather) as u8 {
            _ if i.op() == Op::Fetch => TextureAction::Fetch,
            _ if i.flag(Field::QueryLod) => TextureAction::QueryLod,
            0 => TextureAction::Sample,
            gather => TextureAction::Gather(gather / 2),
        };
        let Position {
            coordinates,
            sample,
            layer,
        } = self.position(i.operand(4), shape, i.op() == Op::Sample);
        let (lod, min_lod) = self.lod(i, shape)?;
        let reference = i.flag(Field::Shadow).then(|| self.bits(extra));
        let offsets = i
            .flag(Field::Offset)
            .then(|| self.bits(element(extra, reference.is_some().into())));
        let read = TextureRead {
            action,
            kind: shape.kind,
            texture: self.texture(i)?,
            sampler: Some(Descriptor::Bound(self.bits(i.operand(3)))),
            coordinates,
            layer,
            sample,
            lod,
            min_lod,
            reference,
            offsets,
            components: mask as u8,
            narrow: result.size == Size::Half,
        };
        let texel = self.b.effect(Effect::Texture(Box::new(read)));
        for (component, register) in components(result, mask) {
            self.write(register, texel[component]);
        }
        if i.flag(Field::Sparse) {
            let resident = self.b.constant(0);
            self.write(element(result, texel.len()), resident);
        }
        Ok(())
    }

    pub fn store_image(&mut self, i: &Instruction) -> Outcome {
        let (first, shape) = (i.operand(0), Shape::of(i)?);
        let Position {
            coordinates,
            sample,
            layer,
        } = self.position(i.operand(3), shape, false);
        let store = ImageStore {
            image: self.texture(i)?,
            kind: shape.kind,
            coordinates,
            layer,
            sample,
            level: Some(self.bits(i.operand(4))),
            data: [0, 1, 2, 3].map(|component| self.bits(element(first, component))),
            narrow: first.size == Size::Half,
        };
        self.b.effect(Effect::ImageStore(Box::new(store)));
        Ok(())
    }

    pub fn store_block(&mut self, i: &Instruction) -> Outcome {
        let (shape, is_explicit) = (Shape::of(i)?, i.flag(Field::Explicit));
        let given = Shape {
            axes: if is_explicit { shape.axes } else { 0 },
            ..shape
        };
        let Position {
            coordinates: [x, y, _],
            layer,
            ..
        } = self.position(i.operand(3), given, false);
        let store = BlockStore {
            image: self.texture(i)?,
            offset_bytes: self.bits(i.operand(0)),
            format: tile_format(named(i, Field::Format)?),
            origin: is_explicit.then_some([x, y]),
            layer,
            multisampled: shape.has_sample,
        };
        self.b.effect(Effect::BlockStore(Box::new(store)));
        Ok(())
    }
}
