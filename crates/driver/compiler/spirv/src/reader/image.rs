//! Images and samplers: sampling, gathering, fetching, storing and queries.

use russet_ir::{
    Api, Binding, Dimension, ImageShape, ScalarKind, Stage, Texture, TextureMode, TextureOperands,
    Value, Values,
};
use spirv::{ImageOperands, Op};

use super::memory::{Layout, Place, Pointer};
use super::{Object, Reader};
use crate::error::{Result, malformed, unsupported, wrong_id};
use crate::module::{Id, Instruction};
use crate::types::{Image, Kind, Type};

#[derive(Clone, Copy)]
struct Descriptor {
    binding: Binding,
    element: Value,
}

/// An image, a sampler, or both.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    image: Option<(Descriptor, Image)>,
    sampler: Descriptor,
}

/// The optional operands of an image instruction.
#[derive(Default)]
struct Extras {
    bias: Option<Value>,
    lod: Option<Value>,
    gradients: Option<[Values; 2]>,
    offset: Values,
    /// An offset for each of a gather's four texels.
    gather_offsets: Values,
    sample: Option<Value>,
    min_lod: Option<Value>,
    texel: Option<ScalarKind>,
}

/// A texture read that is ready to be emitted.
struct Read {
    image: Binding,
    sampler: Binding,
    shape: ImageShape,
    mode: TextureMode,
    volatile: bool,
    operands: TextureOperands,
}

impl Reader<'_> {
    pub(super) fn load_handle(
        &self,
        ty: &Type,
        binding: Binding,
        element: Value,
    ) -> Result<Handle> {
        let descriptor = Descriptor { binding, element };
        match ty.kind {
            Kind::Image(image) => Ok(Handle {
                image: Some((descriptor, image)),
                sampler: descriptor,
            }),
            Kind::Sampler => Ok(Handle {
                image: None,
                sampler: descriptor,
            }),
            _ => malformed("a loaded descriptor is not one image or sampler"),
        }
    }

    fn handle(&self, id: Id) -> Result<Handle> {
        match self.object(id)? {
            Object::Handle(handle) => Ok(*handle),
            _ => wrong_id(id, "an image or a sampler"),
        }
    }

    fn image(&self, id: Id) -> Result<(Descriptor, Image)> {
        self.handle(id)?
            .image
            .map_or_else(|| wrong_id(id, "an image"), Ok)
    }

    /// Translates an image instruction that gives no data; false for any other.
    pub(super) fn handle_instruction(&mut self, inst: &Instruction) -> Result<bool> {
        let object = match inst.op {
            Op::Image => Object::Handle(self.handle(inst.word(2)?)?),
            Op::SampledImage => Object::Handle(Handle {
                sampler: self.handle(inst.word(3)?)?.sampler,
                ..self.handle(inst.word(2)?)?
            }),
            Op::ImageTexelPointer => {
                let pointer = self.pointer(inst.word(2)?)?;
                let (&Place::Descriptors(binding), &Kind::Image(image)) =
                    (&pointer.place, &pointer.pointee.kind)
                else {
                    return wrong_id(inst.word(2)?, "a pointer to an image");
                };
                let (element, sample) = (
                    pointer.offset.plus(self.b, 0),
                    self.first_word(inst.word(4)?)?,
                );
                let (shape, args) =
                    self.texel_address(element, image.shape, inst.word(3)?, Some(sample))?;
                let pointee = self.pointee(self.result_type(inst)?)?;
                Object::Pointer(
                    Pointer::new(pointee, Place::Texel(binding, shape, args), Layout::Flat(1)),
                    None,
                )
            }
            Op::ImageWrite => return self.write_image(inst).map(|()| true),
            _ => return Ok(false),
        };
        self.define(inst.word(1)?, object).map(|()| true)
    }

    /// The shape and first arguments of an image store or atomic.
    fn texel_address(
        &self,
        element: Value,
        shape: ImageShape,
        coordinate: Id,
        sample: Option<Value>,
    ) -> Result<(ImageShape, Values)> {
        let shape = as_faces(shape);
        let mut args = self.at_least(
            coordinate,
            shape.dimension.coordinates() + usize::from(shape.arrayed),
        )?;
        args.insert(0, element);
        args.extend(
            shape
                .multisampled
                .then(|| sample.unwrap_or(self.b.constant(0))),
        );
        Ok((shape, args))
    }

    fn write_image(&self, inst: &Instruction) -> Result<()> {
        let (descriptor, image) = self.image(inst.word(0)?)?;
        let extras = self.extras(inst.rest(3))?;
        let shape = ImageShape {
            texel: extras.texel.unwrap_or(image.shape.texel),
            ..image.shape
        };
        let (shape, mut args) =
            self.texel_address(descriptor.element, shape, inst.word(1)?, extras.sample)?;
        let mut texel = self.numbers(self.operand(inst, 2)?, shape.texel == ScalarKind::Signed)?;
        texel.resize(4, self.b.constant(0));
        args.extend(texel);
        self.b
            .api(Api::StoreImage(descriptor.binding, shape), &args);
        Ok(())
    }

    /// The first `count` components of a vector.
    fn at_least(&self, id: Id, count: usize) -> Result<Values> {
        let numbers = self.numbers(self.data(id)?, true)?;
        numbers.get(..count).map_or_else(
            || wrong_id(id, "long enough for its image"),
            |first| Ok(Values::from_slice(first)),
        )
    }

    fn extras(&self, words: &[u32]) -> Result<Extras> {
        let mut extras = Extras::default();
        let Some((&mask, ids)) = words.split_first() else {
            return Ok(extras);
        };
        let mut ids = ids.iter();
        let mut next = || match ids.next() {
            Some(&id) => self.numbers(self.data(id)?, true),
            None => malformed("an image operand is missing"),
        };
        for bit in (0..32).map(|bit| mask & 1 << bit).filter(|&bit| bit != 0) {
            match ImageOperands::from_bits_retain(bit) {
                ImageOperands::BIAS => extras.bias = next()?.pop(),
                ImageOperands::LOD => extras.lod = next()?.pop(),
                ImageOperands::GRAD => extras.gradients = Some([next()?, next()?]),
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => extras.offset = next()?,
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS => {
                    extras.gather_offsets = next()?
                }
                ImageOperands::SAMPLE => extras.sample = next()?.pop(),
                ImageOperands::MIN_LOD => extras.min_lod = next()?.pop(),
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => {
                    drop(next()?)
                }
                ImageOperands::SIGN_EXTEND => extras.texel = Some(ScalarKind::Signed),
                ImageOperands::ZERO_EXTEND => extras.texel = Some(ScalarKind::Unsigned),
                ImageOperands::NON_PRIVATE_TEXEL
                | ImageOperands::VOLATILE_TEXEL
                | ImageOperands::NONTEMPORAL => {}
                _ => return unsupported("image operand", bit),
            }
        }
        Ok(extras)
    }

    /// Translates an image instruction that gives data; `None` for any other.
    pub(super) fn image_read(&self, inst: &Instruction) -> Result<Option<Values>> {
        use Op::*;
        let mut words = match inst.op {
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageGather
            | ImageDrefGather
            | ImageQueryLod => self.sample(inst)?,
            ImageFetch | ImageRead => self.fetch(inst)?,
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples => {
                let (Descriptor { binding, element }, self::Image { shape, .. }) =
                    self.image(inst.word(2)?)?;
                let level = if inst.op == ImageQuerySizeLod {
                    self.first_word(inst.word(3)?)?
                } else {
                    self.b.constant(0)
                };
                match inst.op {
                    ImageQueryLevels => self.b.api(Api::ImageLevels(binding, shape), &[element]),
                    ImageQuerySamples => self.b.api(Api::ImageSamples(binding, shape), &[element]),
                    _ => self
                        .b
                        .api(Api::ImageSize(binding, shape), &[element, level]),
                }
            }
            _ => return Ok(None),
        };
        words.truncate(self.result_type(inst)?.words as usize);
        self.narrow_result(inst, words).map(Some)
    }

    fn fetch(&self, inst: &Instruction) -> Result<Values> {
        let b = self.b;
        let (descriptor, image) = self.image(inst.word(2)?)?;
        let extras = self.extras(inst.rest(4))?;
        let shape = as_faces(ImageShape {
            texel: extras.texel.unwrap_or(image.shape.texel),
            ..image.shape
        });
        let axes = shape.dimension.coordinates();
        let mut coordinates = self.at_least(inst.word(3)?, axes + usize::from(shape.arrayed))?;
        for (coordinate, &offset) in coordinates[..axes].iter_mut().zip(&extras.offset) {
            *coordinate = b.iadd(*coordinate, offset);
        }
        let operands = TextureOperands {
            layer: coordinates.get(axes).copied(),
            lod: Some(extras.sample.or(extras.lod).unwrap_or(b.constant(0))),
            ..TextureOperands::new(descriptor.element, b.constant(0), &coordinates[..axes])
        };
        let (binding, mode) = (descriptor.binding, TextureMode::Fetch);
        self.emit_read(&Read {
            image: binding,
            sampler: binding,
            shape,
            mode,
            volatile: image.is_storage,
            operands,
        })
    }

    fn sample(&self, inst: &Instruction) -> Result<Values> {
        use Op::*;
        let b = self.b;
        let (image, self::Image { mut shape, .. }) = self.image(inst.word(2)?)?;
        let sampler = self.handle(inst.word(2)?)?.sampler;
        if shape.multisampled || matches!(shape.dimension, Dimension::Buffer | Dimension::Subpass) {
            return malformed("this kind of image cannot be sampled");
        }
        let projects =
            (ImageSampleProjImplicitLod..=ImageSampleProjDrefExplicitLod).contains(&inst.op);
        let compares = matches!(
            inst.op,
            ImageSampleDrefImplicitLod
                | ImageSampleDrefExplicitLod
                | ImageSampleProjDrefImplicitLod
                | ImageSampleProjDrefExplicitLod
                | ImageDrefGather
        );
        shape.arrayed &= inst.op != ImageQueryLod;
        let axes = shape.dimension.coordinates();
        let coordinates =
            self.at_least(inst.word(3)?, axes + usize::from(shape.arrayed || projects))?;
        let extras = self.extras(inst.rest(if compares || inst.op == ImageGather {
            5
        } else {
            4
        }))?;

        let mut operands =
            TextureOperands::new(image.element, sampler.element, &coordinates[..axes]);
        operands.compare = if compares {
            self.at_least(inst.word(4)?, 1)?.pop()
        } else {
            None
        };
        if projects {
            let scale = b.frcp(coordinates[axes]);
            operands
                .coordinates
                .iter_mut()
                .chain(&mut operands.compare)
                .for_each(|value| *value = b.fmul(*value, scale));
        }
        operands.layer = shape
            .arrayed
            .then(|| b.f2u(b.fround_even(coordinates[axes])));
        operands.min_lod = extras.min_lod;
        operands.offset = extras.offset;
        let has_derivatives = self.entry.point.stage == Stage::Fragment;
        let (mode, lod) = match (inst.op, extras.gradients, extras.lod) {
            (ImageQueryLod, ..) => (TextureMode::QueryLod, None),
            (ImageGather, ..) => (
                TextureMode::Gather((self.literal(inst.word(4)?)? % 4) as u8),
                None,
            ),
            (ImageDrefGather, ..) => (TextureMode::Gather(0), None),
            (_, Some(gradients), _) => {
                [operands.ddx, operands.ddy] = gradients;
                (TextureMode::Gradient, None)
            }
            (_, _, lod) if lod.is_some() || !has_derivatives => {
                (TextureMode::Lod, lod.or(Some(b.constant(0))))
            }
            _ if extras.bias.is_some() => (TextureMode::Bias, extras.bias),
            _ => (TextureMode::Implicit, None),
        };
        operands.lod = lod;
        let mut read = Read {
            image: image.binding,
            sampler: sampler.binding,
            shape,
            mode,
            volatile: false,
            operands,
        };
        if extras.gather_offsets.is_empty() {
            return self.emit_read(&read);
        }
        // Each offset picks the texel at the footprint's origin, which a gather gives last.
        let texel = |offset: &[Value]| {
            read.operands.offset = Values::from_slice(offset);
            Ok(self.emit_read(&read)?[3])
        };
        extras.gather_offsets.chunks(2).take(4).map(texel).collect()
    }

    fn emit_read(&self, read: &Read) -> Result<Values> {
        let TextureOperands {
            coordinates,
            ddx,
            ddy,
            offset,
            ..
        } = &read.operands;
        let gradient_length = if read.mode == TextureMode::Gradient {
            coordinates.len()
        } else {
            0
        };
        if [ddx.len(), ddy.len()] != [gradient_length; 2]
            || ![0, coordinates.len()].contains(&offset.len())
        {
            return malformed("a gradient or offset does not match its image");
        }
        let texture = Texture {
            volatile: read.volatile,
            ..read.operands.describe(read.shape, read.mode)
        };
        Ok(self.b.api(
            Api::Texture {
                image: read.image,
                sampler: read.sampler,
                texture,
            },
            &read.operands.pack(),
        ))
    }
}

/// Without a sampler, a cube is an array of faces.
fn as_faces(shape: ImageShape) -> ImageShape {
    match shape.dimension {
        Dimension::Cube => ImageShape {
            dimension: Dimension::D2,
            arrayed: true,
            ..shape
        },
        _ => shape,
    }
}
