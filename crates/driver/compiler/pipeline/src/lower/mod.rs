//! Lowers API-level intrinsics to the machine's.
//!
//! [`resources`] runs first, for every stage; the stage's own lowering then sees memory accesses
//! only in their machine form. Lowerings build plainly and leave folding to the optimiser.

mod blend;
mod border;
mod buffers;
mod compute;
mod descriptors;
mod fragment;
mod fragment_inputs;
pub(crate) mod roots;
mod storage_images;
mod textures;
mod vertex;
mod vertex_inputs;

use std::collections::BTreeMap;

use russet_ir::{Api, Inst, Machine, Op, Output, Shader, Space, Value, Values};

pub(crate) use compute::compute_builtins;
pub(crate) use fragment::fragment;
pub(crate) use vertex::{feedback, feedback_strides_bytes, vertex};
pub(crate) use vertex_inputs::VertexInputs;

use crate::abi::PipelineLayout;
use crate::{Error, Robustness};

/// Lowers push constants and everything that descriptors name.
pub(crate) fn resources(
    shader: &mut Shader,
    layout: &PipelineLayout,
    robustness: Robustness,
) -> Result<(), Error> {
    let descriptors = descriptors::Descriptors { layout, robustness };
    let buffers = buffers::Buffers::preload(shader, descriptors)?;
    shader.try_rewrite(|b, inst| {
        let Op::Api(api) = inst.op else {
            return Ok(None);
        };
        let args = &inst.args[..];
        Ok(Some(match api {
            Api::LoadPushConstant(access) => buffers::load_push_constant(b, access, args[0]),
            Api::LoadBuffer(binding, access) => {
                buffers.get(b, binding, args[0])?.load(b, access, args[1])
            }
            Api::StoreBuffer(binding, access) => buffers.get(b, binding, args[0])?.write(
                b,
                Machine::Store(Space::Global, access),
                access.bytes(),
                &args[1..],
            ),
            Api::AtomicBuffer(binding, atomic) => buffers.get(b, binding, args[0])?.write(
                b,
                Machine::Atomic(Space::Global, atomic),
                4,
                &args[1..],
            ),
            Api::BufferSize(binding) => one(buffers.get(b, binding, args[0])?.size_bytes),
            Api::Texture {
                image,
                sampler,
                texture,
            } => textures::read(b, descriptors, image, sampler, texture, args)?,
            Api::ImageSize(binding, shape) => {
                textures::size(b, descriptors.image(b, binding, args[0])?, shape, args[1])
            }
            Api::ImageLevels(binding, _) => {
                one(textures::levels(b, descriptors.image(b, binding, args[0])?))
            }
            Api::ImageSamples(binding, _) => one(textures::samples(
                b,
                descriptors.image(b, binding, args[0])?,
            )),
            Api::StoreImage(binding, shape) => storage_images::store(
                b,
                descriptors.storage_image(b, binding, args[0])?,
                shape,
                &args[1..],
            ),
            Api::AtomicImage(binding, shape, atomic) => storage_images::atomic(
                b,
                descriptors.storage_image(b, binding, args[0])?,
                shape,
                atomic,
                &args[1..],
            ),
            _ => return Ok(None),
        }))
    })
}

fn one(value: Value) -> Values {
    Values::from_slice(&[value])
}

/// Whether the instruction changes memory that others can see.
fn is_side_effect(inst: &Inst) -> bool {
    matches!(
        inst.op,
        Op::Machine(Machine::Store(Space::Global, _) | Machine::Atomic(Space::Global, _))
    )
}

/// Runs a store or an atomic only where `condition` holds. Elsewhere an atomic gives zero.
fn write_if(b: &russet_ir::Builder, condition: Value, machine: Machine, args: &[Value]) -> Values {
    let results = usize::from(matches!(machine, Machine::Atomic(..)));
    b.if_values(
        condition,
        || b.machine(machine, args),
        || Values::from_elem(b.constant(0), results),
    )
}

pub(crate) fn writes_memory(shader: &Shader) -> bool {
    shader.iter().any(|(_, inst)| is_side_effect(inst))
}

/// Removes the stores of outputs, and gives their values.
fn take_outputs(shader: &mut Shader) -> BTreeMap<Output, Value> {
    let mut outputs = BTreeMap::new();
    let mut body = std::mem::take(&mut shader.body);
    body.retain(|&value| match shader[value].op {
        Op::Api(Api::StoreOutput(output)) => {
            outputs.insert(output, shader[value].args[0]);
            false
        }
        _ => true,
    });
    shader.body = body;
    outputs
}
