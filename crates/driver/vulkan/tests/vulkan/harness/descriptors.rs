//! Descriptor sets, made from what they are to hold, and kernels that run with them.

use ash::vk::{self, DescriptorType as Kind};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Buffer, Gpu};

/// The contents of one binding.
#[derive(Clone)]
pub enum Binding {
    Buffers(Kind, Vec<vk::DescriptorBufferInfo>),
    Images(Kind, Vec<vk::DescriptorImageInfo>),
    Texels(Kind, vk::BufferView),
    Inline(Vec<u8>),
}

impl Binding {
    pub fn storage(buffer: &Buffer) -> Self {
        Self::Buffers(Kind::STORAGE_BUFFER, vec![buffer.whole()])
    }

    pub fn uniform(buffer: &Buffer) -> Self {
        Self::Buffers(Kind::UNIFORM_BUFFER, vec![buffer.whole()])
    }

    pub fn image(kind: Kind, view: vk::ImageView) -> Self {
        Self::Images(kind, vec![image_descriptor(view, vk::Sampler::null())])
    }

    pub fn sampled(view: vk::ImageView, sampler: vk::Sampler) -> Self {
        let element = image_descriptor(view, sampler);
        Self::Images(Kind::COMBINED_IMAGE_SAMPLER, vec![element])
    }

    fn size(&self) -> (Kind, u32) {
        match self {
            Self::Buffers(kind, elements) => (*kind, elements.len() as u32),
            Self::Images(kind, elements) => (*kind, elements.len() as u32),
            Self::Texels(kind, _) => (*kind, 1),
            Self::Inline(bytes) => (Kind::INLINE_UNIFORM_BLOCK, bytes.len() as u32),
        }
    }
}

pub fn image_descriptor(view: vk::ImageView, sampler: vk::Sampler) -> vk::DescriptorImageInfo {
    vk::DescriptorImageInfo {
        sampler,
        image_view: view,
        image_layout: vk::ImageLayout::GENERAL,
    }
}

/// Everything that a shader reads, besides vertices.
#[derive(Default)]
pub struct Inputs {
    pub sets: Vec<Vec<Binding>>,
    pub dynamic_offsets: Vec<u32>,
    pub push_constants: Vec<u8>,
}

impl<const N: usize> From<[Binding; N]> for Inputs {
    fn from(bindings: [Binding; N]) -> Self {
        Self {
            sets: vec![bindings.into()],
            ..Self::default()
        }
    }
}

impl Gpu {
    pub fn set_layout(&self, sizes: &[(Kind, u32)]) -> vk::DescriptorSetLayout {
        let bindings = Vec::from_iter((0..).zip(sizes).map(|(number, &(kind, count))| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(kind)
                .descriptor_count(count)
                .stage_flags(match kind {
                    Kind::INPUT_ATTACHMENT => vk::ShaderStageFlags::FRAGMENT,
                    _ => vk::ShaderStageFlags::ALL,
                })
        }));
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let mut support = vk::DescriptorSetLayoutSupport::default();
        unsafe { self.get_descriptor_set_layout_support(&info, &mut support) };
        assert_eq!(support.supported, vk::TRUE);
        self.own(
            unsafe { self.create_descriptor_set_layout(&info, None) },
            ash::Device::destroy_descriptor_set_layout,
        )
    }

    fn empty_set(&self, sizes: &[(Kind, u32)]) -> (vk::DescriptorSetLayout, vk::DescriptorSet) {
        let layouts = [self.set_layout(sizes)];
        let room = Vec::from_iter(sizes.iter().map(|&(ty, count)| {
            vk::DescriptorPoolSize::default()
                .ty(ty)
                .descriptor_count(count)
        }));
        let mut inline = vk::DescriptorPoolInlineUniformBlockCreateInfo::default()
            .max_inline_uniform_block_bindings(sizes.len() as u32);
        let pool = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&room)
            .push_next(&mut inline);
        let pool = self.own(
            unsafe { self.create_descriptor_pool(&pool, None) },
            ash::Device::destroy_descriptor_pool,
        );
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&layouts);
        let sets = unsafe { self.allocate_descriptor_sets(&info) };
        (layouts[0], sets.unwrap()[0])
    }

    fn filled_set(&self, bindings: &[Binding]) -> (vk::DescriptorSetLayout, vk::DescriptorSet) {
        let (layout, set) = self.empty_set(&Vec::from_iter(bindings.iter().map(Binding::size)));
        for (number, binding) in (0..).zip(bindings) {
            let (kind, count) = binding.size();
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(number)
                .descriptor_type(kind)
                .descriptor_count(count);
            let mut block;
            let write = match binding {
                Binding::Buffers(_, elements) => write.buffer_info(elements),
                Binding::Images(_, elements) => write.image_info(elements),
                Binding::Texels(_, view) => write.texel_buffer_view(std::slice::from_ref(view)),
                Binding::Inline(bytes) => {
                    block = vk::WriteDescriptorSetInlineUniformBlock::default().data(bytes);
                    write.push_next(&mut block)
                }
            };
            unsafe { self.update_descriptor_sets(&[write], &[]) };
        }
        (layout, set)
    }

    fn pipeline_layout(&self, sets: &[vk::DescriptorSetLayout]) -> vk::PipelineLayout {
        let constants = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::ALL)
            .size(self.limits.max_push_constants_size)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(sets)
            .push_constant_ranges(&constants);
        self.own(
            unsafe { self.create_pipeline_layout(&info, None) },
            ash::Device::destroy_pipeline_layout,
        )
    }

    /// A layout with push constants and one set that has a binding of each kind, and such a set.
    pub fn bindings(&self, kinds: &[Kind]) -> (vk::PipelineLayout, vk::DescriptorSet) {
        let sizes = kinds.iter().map(|&kind| match kind {
            Kind::INLINE_UNIFORM_BLOCK => (kind, 16),
            _ => (kind, 1),
        });
        let (layout, set) = self.empty_set(&Vec::from_iter(sizes));
        (self.pipeline_layout(&[layout]), set)
    }

    pub fn write_image(
        &self,
        set: vk::DescriptorSet,
        kind: Kind,
        image: &super::Image,
        sampler: vk::Sampler,
    ) {
        let images = [image_descriptor(image.view, sampler)];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .descriptor_type(kind)
            .image_info(&images);
        unsafe { self.update_descriptor_sets(&[write], &[]) };
    }

    /// Binds the inputs, and gives their layout.
    pub fn bind_inputs(
        &self,
        commands: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        inputs: &Inputs,
    ) -> vk::PipelineLayout {
        let (layouts, sets): (Vec<_>, Vec<_>) =
            inputs.sets.iter().map(|set| self.filled_set(set)).unzip();
        let (layout, offsets) = (self.pipeline_layout(&layouts), &inputs.dynamic_offsets);
        if !sets.is_empty() {
            unsafe { self.cmd_bind_descriptor_sets(commands, point, layout, 0, &sets, offsets) };
        }
        if let bytes @ [_, ..] = &inputs.push_constants[..] {
            let all = vk::ShaderStageFlags::ALL;
            unsafe { self.cmd_push_constants(commands, layout, all, 0, bytes) };
        }
        layout
    }

    /// Runs the dispatches that `dispatch` records.
    pub fn dispatch(
        &self,
        stage: vk::PipelineShaderStageCreateInfo,
        inputs: &Inputs,
        dispatch: impl FnOnce(vk::CommandBuffer),
    ) {
        let point = vk::PipelineBindPoint::COMPUTE;
        self.run(|commands| {
            let pipeline = self.compute_pipeline(stage, self.bind_inputs(commands, point, inputs));
            unsafe { self.cmd_bind_pipeline(commands, point, pipeline.unwrap()) };
            dispatch(commands);
        });
    }

    /// Runs one workgroup of a kernel, and gives its `RESULTS`. They are put before the other bindings.
    pub fn evaluate<T>(&self, source: &str, inputs: impl Into<Inputs>, count: usize) -> Vec<T>
    where
        T: FromBytes + IntoBytes + Immutable + Clone,
    {
        let (mut inputs, results) = (inputs.into(), self.zeroed(count * size_of::<T>()));
        inputs.sets[0].insert(0, Binding::storage(&results));
        let stage = self.glsl(vk::ShaderStageFlags::COMPUTE, source);
        self.dispatch(stage, &inputs, |commands| unsafe {
            self.cmd_dispatch(commands, 1, 1, 1)
        });
        results.read()
    }
}
