//! Compiles one shader by itself, in the plainest pipeline that it fits.
//!
//! Descriptors are laid out as the shader uses them, attributes are vectors of four floats, colours
//! are RGBA8 without blending, and a made-up partner stage keeps every varying alive.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ash::vk::{self, DescriptorType};
use russet_codegen::Binary;
use russet_ir::{
    Api, Builtin, Dimension, Interpolation, Op, Output, SamplePoint, Shader, Slot, Stage,
    TextureMode,
};

use crate::abi::{Binding, PipelineLayout, SetLayout};
use crate::limits::MAX_DESCRIPTOR_SETS;
use crate::{
    ColorTarget, Error, GraphicsState, InputRate, Robustness, VertexAttribute, compile_compute,
    compile_graphics,
};

/// The length given to an array of descriptors whose index is not constant.
const INDEXED_ARRAY_LENGTH: u32 = 16;

pub fn compile_standalone(shader: Shader) -> Result<Binary, Error> {
    let (layout, state) = (layout_for(&shader)?, state_for(&shader));
    Ok(match shader.info.stage {
        Stage::Compute => compile_compute(shader, &layout, Robustness::Trusted)?.binary,
        Stage::Vertex => {
            let consumer = consumer_of(&shader);
            compile_graphics(shader, Some(consumer), &layout, &state)?.vertex
        }
        Stage::Fragment => {
            compile_graphics(producer_for(&shader), Some(shader), &layout, &state)?.fragment
        }
    })
}

fn intrinsics(shader: &Shader) -> impl Iterator<Item = Api> {
    shader.iter().filter_map(|(_, inst)| {
        if let Op::Api(api) = inst.op {
            Some(api)
        } else {
            None
        }
    })
}

/// The descriptors that an intrinsic uses, in the order of the arguments that index them.
fn descriptors(api: Api) -> Vec<(russet_ir::Binding, DescriptorType)> {
    use DescriptorType as Kind;
    let image = |dimension, is_storage| match (dimension, is_storage) {
        (Dimension::Subpass, _) => Kind::INPUT_ATTACHMENT,
        (Dimension::Buffer, true) => Kind::STORAGE_TEXEL_BUFFER,
        (Dimension::Buffer, false) => Kind::UNIFORM_TEXEL_BUFFER,
        (_, true) => Kind::STORAGE_IMAGE,
        (_, false) => Kind::SAMPLED_IMAGE,
    };
    match api {
        Api::LoadBuffer(binding, access) if access.read_only => {
            vec![(binding, Kind::UNIFORM_BUFFER)]
        }
        Api::LoadBuffer(binding, _)
        | Api::StoreBuffer(binding, _)
        | Api::AtomicBuffer(binding, _)
        | Api::BufferSize(binding) => {
            vec![(binding, Kind::STORAGE_BUFFER)]
        }
        Api::Texture {
            image: binding,
            texture,
            ..
        } if texture.mode == TextureMode::Fetch => {
            vec![(binding, image(texture.shape.dimension, texture.volatile))]
        }
        Api::Texture { image, sampler, .. } if image == sampler => {
            vec![(image, Kind::COMBINED_IMAGE_SAMPLER)]
        }
        Api::Texture { image, sampler, .. } => {
            vec![(image, Kind::SAMPLED_IMAGE), (sampler, Kind::SAMPLER)]
        }
        Api::ImageSize(binding, shape)
        | Api::ImageLevels(binding, shape)
        | Api::ImageSamples(binding, shape) => {
            vec![(binding, image(shape.dimension, false))]
        }
        Api::StoreImage(binding, shape) | Api::AtomicImage(binding, shape, _) => {
            vec![(binding, image(shape.dimension, true))]
        }
        _ => Vec::new(),
    }
}

fn layout_for(shader: &Shader) -> Result<PipelineLayout, Error> {
    let mut used = BTreeMap::new();
    for (_, inst) in shader.iter() {
        let Op::Api(api) = inst.op else { continue };
        for ((binding, kind), &element) in descriptors(api).into_iter().zip(&inst.args) {
            let count = shader
                .as_constant(element)
                .map_or(INDEXED_ARRAY_LENGTH, |last| last.saturating_add(1));
            let known = used.entry(binding).or_insert(Binding {
                number: binding.binding.into(),
                kind,
                count,
            });
            known.count = known.count.max(count);
            // Any descriptor of its family can be read as these are, so another use decides.
            if matches!(
                known.kind,
                DescriptorType::UNIFORM_BUFFER
                    | DescriptorType::SAMPLED_IMAGE
                    | DescriptorType::UNIFORM_TEXEL_BUFFER
            ) {
                known.kind = kind;
            }
        }
    }
    let sets = used
        .keys()
        .last()
        .map_or(0, |binding| u64::from(binding.set) + 1);
    Error::check_limit("descriptor sets", sets, MAX_DESCRIPTOR_SETS as u64)?;
    let set = |set| {
        let bindings: Vec<_> = used
            .iter()
            .filter(|(key, _)| key.set == set)
            .map(|(_, &binding)| binding)
            .collect();
        SetLayout::new(&bindings).map(Arc::new)
    };
    PipelineLayout::new((0..sets as u16).map(set).collect::<Result<_, _>>()?)
}

fn state_for(shader: &Shader) -> GraphicsState {
    let mut state = GraphicsState::default();
    let mut attributes = BTreeSet::new();
    let mut colors = BTreeSet::new();
    for api in intrinsics(shader) {
        match api {
            Api::LoadAttribute(slot) => attributes.extend([u32::from(slot.location)]),
            Api::StoreOutput(Output::Location(slot)) if shader.info.stage == Stage::Fragment => {
                colors.extend([usize::from(slot.location)])
            }
            Api::StoreOutput(Output::Location(_)) => colors.extend([0]),
            _ => {}
        }
    }
    let attribute = |location| VertexAttribute {
        location,
        binding: location,
        format: vk::Format::R32G32B32A32_SFLOAT,
        offset_bytes: 0,
        rate: InputRate::Vertex,
    };
    state.attributes = attributes.into_iter().map(attribute).collect();
    for (_, target) in state
        .colors
        .iter_mut()
        .enumerate()
        .filter(|(index, _)| colors.contains(index))
    {
        *target = ColorTarget::replace(vk::Format::R8G8B8A8_UNORM);
    }
    state
}

/// A fragment shader that reads all that `vertex` writes.
fn consumer_of(vertex: &Shader) -> Shader {
    let mut shader = Shader::new(Stage::Fragment);
    let b = shader.builder();
    let mut sum = b.constant(0);
    for api in intrinsics(vertex) {
        if let Api::StoreOutput(Output::Location(slot)) = api {
            let load = Api::LoadVarying {
                slot,
                interpolation: Interpolation::Perspective,
                point: SamplePoint::Center,
            };
            sum = b.fadd(sum, b.api(load, &[])[0]);
        }
    }
    b.store_output(
        Output::Location(Slot {
            location: 0,
            component: 0,
        }),
        sum,
    );
    shader
}

/// A vertex shader that writes a different, varying number to each input of `fragment`.
fn producer_for(fragment: &Shader) -> Shader {
    let mut outputs: BTreeSet<_> = (0..4).map(Output::Position).collect();
    outputs.extend(intrinsics(fragment).filter_map(|api| match api {
        Api::LoadVarying { slot, .. } => Some(Output::Location(slot)),
        _ => None,
    }));
    let mut shader = Shader::new(Stage::Vertex);
    let b = shader.builder();
    for (number, output) in (0u32..).zip(outputs) {
        b.store_output(output, b.iadd(b.builtin(Builtin::VertexIndex), number));
    }
    shader
}
