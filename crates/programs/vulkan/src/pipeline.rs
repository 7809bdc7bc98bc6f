//! Graphics and compute pipelines.

use std::io::Cursor;

use ash::{Device, vk};

use crate::{Bindings, Error, Gpu, Layout, Result};

pub struct PipelineDescription<'a> {
    pub layout: Layout,
    pub vertex_shader: &'a [u8],
    /// Not used for a target without colour.
    pub fragment_shader: &'a [u8],
    /// The format and byte offset of each location.
    pub attributes: &'a [(vk::Format, usize)],
    pub stride_bytes: usize,
}

/// What a pipeline draws to.
pub struct Target {
    pub colors: Vec<vk::Format>,
    pub depth: vk::Format,
    pub samples: vk::SampleCountFlags,
    pub size_px: [u32; 2],
}

impl Gpu {
    fn stage(
        &self,
        stage: vk::ShaderStageFlags,
        spirv: &[u8],
    ) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
        let words = ash::util::read_spv(&mut Cursor::new(spirv))
            .map_err(|_| Error::Vulkan(vk::Result::ERROR_INITIALIZATION_FAILED))?;
        // SAFETY: our programs' shaders are valid SPIR-V.
        let module = unsafe {
            self.device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)
        }?;
        let module = self.own(module, Device::destroy_shader_module);
        Ok(vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(module)
            .name(c"main"))
    }

    pub fn compute_pipeline(&self, bindings: &Bindings, spirv: &[u8]) -> Result<vk::Pipeline> {
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(self.stage(vk::ShaderStageFlags::COMPUTE, spirv)?)
            .layout(bindings.layout.0);
        // SAFETY: the stage and the layout are live.
        let pipelines = unsafe {
            self.device
                .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
        };
        Ok(self.own(
            pipelines.map_err(|(_, error)| error)?[0],
            Device::destroy_pipeline,
        ))
    }

    /// A pipeline that draws opaque, two-sided, depth-tested triangles over the whole target.
    pub fn pipeline(
        &self,
        description: &PipelineDescription,
        target: &Target,
    ) -> Result<vk::Pipeline> {
        let mut stages = vec![self.stage(vk::ShaderStageFlags::VERTEX, description.vertex_shader)?];
        if !target.colors.is_empty() {
            stages.push(self.stage(vk::ShaderStageFlags::FRAGMENT, description.fragment_shader)?);
        }
        let attribute = |(location, &(format, offset))| vk::VertexInputAttributeDescription {
            location,
            binding: 0,
            format,
            offset: offset as u32,
        };
        let attributes: Vec<_> = (0..).zip(description.attributes).map(attribute).collect();
        let buffers = [
            vk::VertexInputBindingDescription::default().stride(description.stride_bytes as u32)
        ];
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);

        let [width, height] = target.size_px;
        let (viewports, scissors) = (
            [vk::Viewport::default()
                .width(width as f32)
                .height(height as f32)
                .max_depth(1.0)],
            [vk::Extent2D { width, height }.into()],
        );
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .front_face(vk::FrontFace::COUNTER_CLOCKWISE)
            .line_width(1.0);
        let multisample =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(target.samples);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(true)
            .depth_write_enable(true)
            .depth_compare_op(vk::CompareOp::LESS);
        let writes = vec![
            vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(vk::ColorComponentFlags::RGBA);
            target.colors.len()
        ];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&target.colors)
            .depth_attachment_format(target.depth);

        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .layout(description.layout.0)
            .push_next(&mut rendering);
        // SAFETY: every state that the pipeline needs is given, and outlives the call.
        let pipelines = unsafe {
            self.device
                .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
        };
        Ok(self.own(
            pipelines.map_err(|(_, error)| error)?[0],
            Device::destroy_pipeline,
        ))
    }
}
