//! Descriptor sets and their pipeline layouts.

use std::slice;

use ash::{Device, vk};

use crate::{Buffer, Gpu, Image, Result};

pub(super) const STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::ALL;

#[derive(Clone, Copy)]
pub enum Resource<'a> {
    Texture(&'a Image, vk::Sampler),
    Uniforms(&'a Buffer),
    Storage(&'a Buffer),
}

impl Resource<'_> {
    fn kind(&self) -> vk::DescriptorType {
        match self {
            Self::Texture(..) => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            Self::Uniforms(_) => vk::DescriptorType::UNIFORM_BUFFER,
            Self::Storage(_) => vk::DescriptorType::STORAGE_BUFFER,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Layout(pub(super) vk::PipelineLayout);

/// One descriptor set, and push constants.
pub struct Bindings {
    pub layout: Layout,
    pub(super) set: vk::DescriptorSet,
}

impl Gpu {
    /// The resources are bindings 0, 1 and so on.
    pub fn bindings(&self, resources: &[Resource], push_constant_bytes: usize) -> Result<Bindings> {
        let describe = |(number, resource): (u32, &Resource)| {
            let binding = vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(resource.kind())
                .descriptor_count(1)
                .stage_flags(STAGES);
            let size = vk::DescriptorPoolSize {
                ty: resource.kind(),
                descriptor_count: 1,
            };
            (binding, size)
        };
        let (bindings, sizes): (Vec<_>, Vec<_>) = (0..).zip(resources).map(describe).unzip();
        let (layout, sets) = self.layout(&[bindings], push_constant_bytes)?;
        let device = &self.device;
        // SAFETY: the pool has room for the one set.
        let set = unsafe {
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(1)
                .pool_sizes(&sizes);
            let pool = self.own(
                device.create_descriptor_pool(&info, None)?,
                Device::destroy_descriptor_pool,
            );
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&sets);
            device.allocate_descriptor_sets(&info)?[0]
        };
        for (binding, &resource) in (0..).zip(resources) {
            self.write_descriptor(set, binding, resource);
        }
        Ok(Bindings { layout, set })
    }

    /// Also gives the layout of each set.
    pub fn layout(
        &self,
        sets: &[Vec<vk::DescriptorSetLayoutBinding>],
        push_constant_bytes: usize,
    ) -> Result<(Layout, Vec<vk::DescriptorSetLayout>)> {
        let set_layout = |bindings: &Vec<_>| {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings);
            // SAFETY: the description is complete.
            let layout = unsafe { self.device.create_descriptor_set_layout(&info, None) }?;
            Ok(self.own(layout, Device::destroy_descriptor_set_layout))
        };
        let sets = sets.iter().map(set_layout).collect::<Result<Vec<_>>>()?;
        let constants = [vk::PushConstantRange {
            stage_flags: STAGES,
            offset: 0,
            size: push_constant_bytes as u32,
        }];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(&constants);
        // SAFETY: the layouts of the sets are live.
        let layout = unsafe { self.device.create_pipeline_layout(&info, None) }?;
        Ok((
            Layout(self.own(layout, Device::destroy_pipeline_layout)),
            sets,
        ))
    }

    fn write_descriptor(&self, set: vk::DescriptorSet, binding: u32, resource: Resource) {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(binding)
            .descriptor_type(resource.kind());
        let (image_info, buffer_info);
        let write = match resource {
            Resource::Texture(image, sampler) => {
                image_info = vk::DescriptorImageInfo {
                    sampler,
                    image_view: image.view,
                    image_layout: vk::ImageLayout::GENERAL,
                };
                write.image_info(slice::from_ref(&image_info))
            }
            Resource::Uniforms(buffer) | Resource::Storage(buffer) => {
                buffer_info = vk::DescriptorBufferInfo::default()
                    .buffer(buffer.handle)
                    .range(vk::WHOLE_SIZE);
                write.buffer_info(slice::from_ref(&buffer_info))
            }
        };
        // SAFETY: the set was made with this binding, and no command uses it yet.
        unsafe { self.device.update_descriptor_sets(&[write], &[]) };
    }
}
