//! Creates a pipeline, once, of each vertex shader and the fragment shader that follows it.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ash::vk;
use russet_vulkan_client::{PipelineDescription, Target};
use spirv::ExecutionModel;

use crate::Rig;
use crate::reflection::Interface;

/// The least that Vulkan guarantees.
const PUSH_CONSTANT_BYTES: usize = 128;

struct Module {
    name: String,
    spirv: Vec<u8>,
    interface: Interface,
}

pub fn create_all(rig: &Rig) -> Result<()> {
    let names = std::fs::read_dir(&rig.shaders)?.map(|entry| Ok(entry?.path()));
    let mut modules = Vec::new();
    for path in names.collect::<Result<BTreeSet<_>>>()? {
        let (name, spirv) = (path.display().to_string(), std::fs::read(&path)?);
        let interface = Interface::of(&spirv).with_context(|| format!("cannot read {name}"))?;
        modules.push(Module {
            name,
            spirv,
            interface,
        });
    }
    let (mut seen, mut total) = (HashSet::new(), Duration::ZERO);
    for [vertex, fragment] in modules.array_windows() {
        let stages = [vertex, fragment].map(|module| module.interface.stage);
        if stages == [ExecutionModel::Vertex, ExecutionModel::Fragment]
            && seen.insert([&vertex.spirv, &fragment.spirv])
        {
            total += create(rig, vertex, fragment)
                .with_context(|| format!("no pipeline of {}", vertex.name))?;
        }
    }
    ensure!(
        !seen.is_empty(),
        "no fragment shader follows a vertex shader"
    );
    let milliseconds = total.as_secs_f64() * 1000.0 / seen.len() as f64;
    println!("Pipelines: {} FrameTime: {milliseconds:.4} ms", seen.len());
    Ok(())
}

fn create(rig: &Rig, vertex: &Module, fragment: &Module) -> Result<Duration> {
    let mut descriptors = vertex.interface.descriptors.clone();
    descriptors.extend(&fragment.interface.descriptors);
    let mut sets = Vec::new();
    for ([set, binding], (kind, count)) in descriptors {
        sets.resize(set as usize + 1, Vec::new());
        let binding = vk::DescriptorSetLayoutBinding::default()
            .binding(binding)
            .descriptor_type(kind);
        sets[set as usize].push(
            binding
                .descriptor_count(count)
                .stage_flags(vk::ShaderStageFlags::ALL),
        );
    }
    const ATTRIBUTE_BYTES: usize = size_of::<[u32; 4]>();
    let inputs = vertex
        .interface
        .inputs
        .iter()
        .map(|number| number.wide_format());
    let attributes = Vec::from_iter(inputs.zip((0..).step_by(ATTRIBUTE_BYTES)));
    let description = PipelineDescription {
        layout: rig.gpu.layout(&sets, PUSH_CONSTANT_BYTES)?.0,
        vertex_shader: &vertex.spirv,
        fragment_shader: &fragment.spirv,
        attributes: &attributes,
        stride_bytes: attributes.len() * ATTRIBUTE_BYTES,
    };
    let first_output = fragment
        .interface
        .outputs
        .first()
        .copied()
        .unwrap_or_default();
    let target = Target {
        colors: vec![first_output.byte_format()],
        depth: vk::Format::D32_SFLOAT,
        samples: vk::SampleCountFlags::TYPE_1,
        size_px: [256; 2],
    };
    let started = Instant::now();
    rig.gpu.pipeline(&description, &target)?;
    Ok(started.elapsed())
}
