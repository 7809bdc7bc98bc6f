//! Descriptor set layouts and pipeline layouts.

use std::sync::Arc;

use ash::vk;
use russet_pipeline::abi::{self, SetLayout, descriptor};

use crate::abi::{Allocator, Chain, In, Out, array, objects, publish};
use crate::device::Device;
use crate::error::Result;
use crate::resource::sampler::Sampler;

/// A sampler that every set of a layout holds from the start.
pub struct ImmutableSampler {
    pub binding: u32,
    pub offset_bytes: u32,
    pub sampler: descriptor::Sampler,
}

pub struct DescriptorSetLayout {
    pub layout: Arc<SetLayout>,
    pub immutable_samplers: Vec<ImmutableSampler>,
}
objects!(DescriptorSetLayout = vk::DescriptorSetLayout);

pub struct PipelineLayout(pub abi::PipelineLayout);
objects!(PipelineLayout = vk::PipelineLayout);

fn set_layout(info: In<vk::DescriptorSetLayoutCreateInfo>) -> Result<SetLayout> {
    let declared = array!(info, p_bindings, binding_count)
        .iter()
        .filter(|binding| binding.descriptor_count > 0);
    let bindings = declared.map(|binding| abi::Binding {
        number: binding.binding,
        kind: binding.descriptor_type,
        count: binding.descriptor_count,
    });
    Ok(SetLayout::new(&bindings.collect::<Vec<_>>())?)
}

pub fn create_descriptor_set_layout(
    _: &Device,
    info: In<vk::DescriptorSetLayoutCreateInfo>,
    _: Allocator,
    out: Out<vk::DescriptorSetLayout>,
) -> Result {
    let layout = set_layout(info)?;
    let mut immutable_samplers = Vec::new();
    for declared in array!(info, p_bindings, binding_count).iter() {
        let within_bytes = match declared.descriptor_type {
            vk::DescriptorType::SAMPLER => 0,
            vk::DescriptorType::COMBINED_IMAGE_SAMPLER => descriptor::COMBINED_SAMPLER_OFFSET_BYTES,
            _ => continue,
        };
        let Some(binding) = layout.binding(declared.binding) else {
            continue;
        };
        for (element, sampler) in
            (0..).zip(array!(declared, p_immutable_samplers, descriptor_count).iter())
        {
            immutable_samplers.push(ImmutableSampler {
                binding: binding.number,
                offset_bytes: binding.element_offset_bytes(element) + within_bytes,
                sampler: sampler.object::<Sampler>()?.0,
            });
        }
    }
    out.write(publish(DescriptorSetLayout {
        layout: Arc::new(layout),
        immutable_samplers,
    }));
    Ok(())
}

pub fn get_descriptor_set_layout_support(
    _: &Device,
    info: In<vk::DescriptorSetLayoutCreateInfo>,
    mut out: Chain<vk::DescriptorSetLayoutSupport>,
) {
    out.supported = set_layout(info).is_ok().into();
    if let Some(variable) = out.next::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>() {
        variable.max_variable_descriptor_count = 0;
    }
}

pub fn create_pipeline_layout(
    _: &Device,
    info: In<vk::PipelineLayoutCreateInfo>,
    _: Allocator,
    out: Out<vk::PipelineLayout>,
) -> Result {
    let sets = array!(info, p_set_layouts, set_layout_count)
        .iter()
        .map(|set| {
            set.optional::<DescriptorSetLayout>()
                .map(|set| set.layout.clone())
                .unwrap_or_default()
        });
    out.write(publish(PipelineLayout(abi::PipelineLayout::new(
        sets.collect(),
    )?)));
    Ok(())
}
