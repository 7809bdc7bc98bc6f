//! What a pipeline must provide for a SPIR-V module of the kind that Zink or glslang makes.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use ash::vk::{DescriptorType, Format};
use spirv::{Decoration, Dim, ExecutionModel, Op, StorageClass};

const HEADER_WORDS: usize = 5;

#[derive(Clone, Copy, Default)]
pub enum Number {
    #[default]
    Float,
    Signed,
    Unsigned,
}

impl Number {
    pub fn wide_format(self) -> Format {
        [
            Format::R32G32B32A32_SFLOAT,
            Format::R32G32B32A32_SINT,
            Format::R32G32B32A32_UINT,
        ][self as usize]
    }

    pub fn byte_format(self) -> Format {
        [
            Format::R8G8B8A8_UNORM,
            Format::R8G8B8A8_SINT,
            Format::R8G8B8A8_UINT,
        ][self as usize]
    }
}

pub struct Interface {
    pub stage: ExecutionModel,
    /// By set and binding, with the count of each.
    pub descriptors: BTreeMap<[u32; 2], (DescriptorType, u32)>,
    /// By location.
    pub inputs: Vec<Number>,
    pub outputs: Vec<Number>,
}

/// The little that matters of a type.
#[derive(Clone, Copy)]
struct Type {
    number: Number,
    descriptor: DescriptorType,
    count: u32,
}

const PLAIN: Type = Type {
    number: Number::Float,
    descriptor: DescriptorType::UNIFORM_BUFFER,
    count: 1,
};

impl Interface {
    pub fn of(spirv: &[u8]) -> Result<Self> {
        let words = Vec::from_iter(
            spirv
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| u32::from_le_bytes(bytes)),
        );
        let mut interface = Self {
            stage: ExecutionModel::Kernel,
            descriptors: BTreeMap::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
        };
        let (mut types, mut constants, mut decorations) =
            (HashMap::new(), HashMap::new(), HashMap::new());
        let mut rest = words.get(HEADER_WORDS..).context("it has no header")?;
        while let Some(&first) = rest.first() {
            let operands = rest
                .get(1..first as usize >> 16)
                .context("it is cut short")?;
            rest = &rest[1 + operands.len()..];
            let of = |id| types.get(&id).copied().unwrap_or(PLAIN);
            let decoration = |id, kind: Decoration| decorations.get(&(id, kind as u32)).copied();
            match (Op::from_u32(first & 0xffff), operands) {
                (Some(Op::EntryPoint), &[stage, ..]) => {
                    interface.stage =
                        ExecutionModel::from_u32(stage).context("it has an unknown stage")?
                }
                (Some(Op::Decorate), &[id, kind, value]) => {
                    _ = decorations.insert((id, kind), value)
                }
                (Some(Op::Constant), &[_, id, value]) => _ = constants.insert(id, value),
                (Some(Op::Variable), &[pointer, id, class, ..]) => {
                    let place = [
                        Decoration::DescriptorSet,
                        Decoration::Binding,
                        Decoration::Location,
                    ];
                    interface.add(
                        of(pointer),
                        StorageClass::from_u32(class),
                        place.map(|kind| decoration(id, kind)),
                    );
                }
                (Some(op), [id, operands @ ..]) => {
                    let declared = declare(op, operands, of, |id| {
                        constants.get(&id).copied().unwrap_or(1)
                    });
                    types.extend(declared.map(|declared| (*id, declared)));
                }
                _ => {}
            }
        }
        Ok(interface)
    }

    fn add(&mut self, mut of: Type, class: Option<StorageClass>, place: [Option<u32>; 3]) {
        if class == Some(StorageClass::StorageBuffer) {
            of.descriptor = DescriptorType::STORAGE_BUFFER;
        }
        match place {
            [Some(set), Some(binding), _] => {
                _ = self
                    .descriptors
                    .insert([set, binding], (of.descriptor, of.count))
            }
            [_, _, Some(first)] => {
                let numbers = if class == Some(StorageClass::Input) {
                    &mut self.inputs
                } else {
                    &mut self.outputs
                };
                let locations = first as usize..(first + of.count) as usize;
                numbers.resize(numbers.len().max(locations.end), Number::Float);
                numbers[locations].fill(of.number);
            }
            _ => {}
        }
    }
}

fn declare(
    op: Op,
    operands: &[u32],
    of: impl Fn(u32) -> Type,
    constant: impl Fn(u32) -> u32,
) -> Option<Type> {
    let descriptor = |descriptor| Type {
        descriptor,
        ..PLAIN
    };
    let times = |element, count: u32| Type {
        count: of(element).count * count,
        ..of(element)
    };
    Some(match (op, operands) {
        (Op::TypeInt, &[_, 0]) => Type {
            number: Number::Unsigned,
            ..PLAIN
        },
        (Op::TypeInt, _) => Type {
            number: Number::Signed,
            ..PLAIN
        },
        (Op::TypeVector, &[element, _]) | (Op::TypePointer, &[_, element]) => of(element),
        (Op::TypeMatrix, &[column, count]) => times(column, count),
        (Op::TypeArray, &[element, length]) => times(element, constant(length)),
        (Op::TypeSampler, _) => descriptor(DescriptorType::SAMPLER),
        (Op::TypeSampledImage, _) => descriptor(DescriptorType::COMBINED_IMAGE_SAMPLER),
        (Op::TypeImage, &[_, dimension, ..]) if dimension == Dim::DimBuffer as u32 => {
            descriptor(DescriptorType::UNIFORM_TEXEL_BUFFER)
        }
        (Op::TypeImage, _) => descriptor(DescriptorType::SAMPLED_IMAGE),
        _ => return None,
    })
}
