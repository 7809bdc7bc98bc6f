//! One graphics pipeline and its targets, described by how they differ from the plainest.

use ash::vk::{self, ImageAspectFlags as Aspect, ShaderStageFlags as Stage};

use super::{FLOATS, Gpu, Image, Inputs, aspects, image_info};

pub const COVERING: &str = "void main() { gl_Position = COVER(0); }";
pub const ONES: &str = "OUT(0) vec4 color; void main() { color = vec4(1); }";

pub struct Scene<'a> {
    pub vertex: &'a str,
    pub fragment: &'a str,
    pub inputs: Inputs,
    pub flags: vk::PipelineCreateFlags,
    pub vertex_input: vk::PipelineVertexInputStateCreateInfo<'a>,
    pub topology: vk::PrimitiveTopology,
    pub restart: bool,
    /// With none, one viewport covers the targets. So it is with scissors.
    pub viewports: &'a [vk::Viewport],
    pub scissors: &'a [vk::Rect2D],
    pub negative_depth: bool,
    pub raster: vk::PipelineRasterizationStateCreateInfo<'a>,
    pub multisample: vk::PipelineMultisampleStateCreateInfo<'a>,
    pub tests: vk::PipelineDepthStencilStateCreateInfo<'a>,
    /// A target that has none is overwritten.
    pub blends: &'a [vk::PipelineColorBlendAttachmentState],
    pub logic_op: Option<vk::LogicOp>,
    pub dynamic: &'a [vk::DynamicState],
    pub colors: &'a [vk::Format],
    pub depth_stencil: vk::Format,
    pub size_px: [u32; 2],
    pub layers: u32,
    pub view_mask: u32,
    /// A render pass and a subpass, in place of dynamic rendering.
    pub pass: (vk::RenderPass, u32),
}

impl Default for Scene<'_> {
    fn default() -> Self {
        Self {
            vertex: COVERING,
            fragment: ONES,
            inputs: Inputs::default(),
            flags: Default::default(),
            vertex_input: Default::default(),
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            restart: false,
            viewports: &[],
            scissors: &[],
            negative_depth: false,
            raster: raster(),
            multisample: multisample(1),
            tests: Default::default(),
            blends: &[],
            logic_op: None,
            dynamic: &[],
            colors: &[FLOATS],
            depth_stencil: vk::Format::UNDEFINED,
            size_px: [8, 8],
            layers: 1,
            view_mask: 0,
            pass: Default::default(),
        }
    }
}

pub fn raster<'a>() -> vk::PipelineRasterizationStateCreateInfo<'a> {
    vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0)
}

pub fn multisample<'a>(samples: u32) -> vk::PipelineMultisampleStateCreateInfo<'a> {
    vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(samples))
}

/// Every fragment writes its depth and its stencil reference.
pub fn always_write<'a>() -> vk::PipelineDepthStencilStateCreateInfo<'a> {
    let face = vk::StencilOpState::default()
        .compare_op(vk::CompareOp::ALWAYS)
        .pass_op(vk::StencilOp::REPLACE)
        .write_mask(0xff);
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(true)
        .depth_write_enable(true)
        .depth_compare_op(vk::CompareOp::ALWAYS)
        .stencil_test_enable(true)
        .front(face)
        .back(face)
}

pub fn blend(
    source: vk::BlendFactor,
    destination: vk::BlendFactor,
) -> vk::PipelineColorBlendAttachmentState {
    vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(true)
        .src_color_blend_factor(source)
        .src_alpha_blend_factor(source)
        .dst_color_blend_factor(destination)
        .dst_alpha_blend_factor(destination)
        .color_write_mask(vk::ColorComponentFlags::RGBA)
}

impl Scene<'_> {
    pub fn area(&self) -> vk::Rect2D {
        let [width, height] = self.size_px;
        vk::Extent2D { width, height }.into()
    }

    pub fn pipeline_of(
        &self,
        gpu: &Gpu,
        stages: &[vk::PipelineShaderStageCreateInfo],
        layout: vk::PipelineLayout,
    ) -> vk::Pipeline {
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(self.topology)
            .primitive_restart_enable(self.restart);
        let [width, height] = self.size_px.map(|edge| edge as f32);
        let whole = vk::Viewport::default().width(width).height(height);
        let (mut viewports, mut scissors) = (self.viewports.to_vec(), self.scissors.to_vec());
        viewports.resize(viewports.len().max(1), whole.max_depth(1.0));
        scissors.resize(viewports.len(), self.area());
        if self
            .dynamic
            .contains(&vk::DynamicState::VIEWPORT_WITH_COUNT)
        {
            (viewports, scissors) = Default::default();
        }
        let mut clip = vk::PipelineViewportDepthClipControlCreateInfoEXT::default()
            .negative_one_to_one(self.negative_depth);
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors)
            .push_next(&mut clip);
        let mut blends = self.blends.to_vec();
        let overwrite = blend(vk::BlendFactor::ONE, vk::BlendFactor::ZERO).blend_enable(false);
        blends.resize(self.colors.len(), overwrite);
        let blend = vk::PipelineColorBlendStateCreateInfo::default()
            .attachments(&blends)
            .blend_constants([0.5; 4])
            .logic_op_enable(self.logic_op.is_some())
            .logic_op(self.logic_op.unwrap_or_default());
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(self.dynamic);
        let format_if = |aspect| match aspects(self.depth_stencil).contains(aspect) {
            true => self.depth_stencil,
            false => vk::Format::UNDEFINED,
        };
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .view_mask(self.view_mask)
            .color_attachment_formats(self.colors)
            .depth_attachment_format(format_if(Aspect::DEPTH))
            .stencil_attachment_format(format_if(Aspect::STENCIL));
        let info = vk::GraphicsPipelineCreateInfo::default()
            .flags(self.flags)
            .stages(stages)
            .vertex_input_state(&self.vertex_input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&self.raster)
            .multisample_state(&self.multisample)
            .depth_stencil_state(&self.tests)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(layout)
            .render_pass(self.pass.0)
            .subpass(self.pass.1)
            .push_next(&mut rendering);
        let pipelines = unsafe { gpu.create_graphics_pipelines(gpu.cache.get(), &[info], None) };
        gpu.own(Ok(pipelines.unwrap()[0]), ash::Device::destroy_pipeline)
    }

    /// Binds the pipeline and its inputs.
    pub fn bind(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        let point = vk::PipelineBindPoint::GRAPHICS;
        let mut stages = vec![gpu.glsl(Stage::VERTEX, self.vertex)];
        if self.raster.rasterizer_discard_enable == vk::FALSE {
            stages.push(gpu.glsl(Stage::FRAGMENT, self.fragment));
        }
        let layout = gpu.bind_inputs(commands, point, &self.inputs);
        unsafe { gpu.cmd_bind_pipeline(commands, point, self.pipeline_of(gpu, &stages, layout)) };
    }

    /// The colour targets and then any depth and stencil target, all cleared to zero.
    pub fn targets(&self, gpu: &Gpu) -> Vec<Image> {
        let depth_stencil = Some(&self.depth_stencil).filter(|it| **it != vk::Format::UNDEFINED);
        let formats = self.colors.iter().chain(depth_stencil);
        Vec::from_iter(formats.map(|&format| {
            let info = image_info(format, self.size_px[0], self.size_px[1]);
            let samples = self.multisample.rasterization_samples;
            let image = gpu.image(info.array_layers(self.layers).samples(samples));
            gpu.clear(&image);
            image
        }))
    }

    /// Records a rendering to `targets`, around whatever `inside` records.
    pub fn rendering(
        &self,
        gpu: &Gpu,
        commands: vk::CommandBuffer,
        targets: &[Image],
        inside: impl FnOnce(),
    ) {
        let attachments = Vec::from_iter(targets.iter().map(Image::loaded));
        let (colors, depth_stencil) = attachments.split_at(self.colors.len());
        let mut info = vk::RenderingInfo::default()
            .render_area(self.area())
            .layer_count(self.layers)
            .view_mask(self.view_mask)
            .color_attachments(colors);
        if aspects(self.depth_stencil).contains(Aspect::DEPTH) {
            info = info.depth_attachment(&depth_stencil[0]);
        }
        if aspects(self.depth_stencil).contains(Aspect::STENCIL) {
            info = info.stencil_attachment(&depth_stencil[0]);
        }
        unsafe { gpu.cmd_begin_rendering(commands, &info) };
        inside();
        unsafe { gpu.cmd_end_rendering(commands) };
    }

    /// Runs the draws that `draws` records on `targets`.
    pub fn draw_on(&self, gpu: &Gpu, targets: &[Image], draws: impl FnOnce(vk::CommandBuffer)) {
        gpu.run(|commands| {
            self.bind(gpu, commands);
            self.rendering(gpu, commands, targets, || draws(commands));
        });
    }

    /// The same on new targets.
    pub fn draw_with(&self, gpu: &Gpu, draws: impl FnOnce(vk::CommandBuffer)) -> Vec<Image> {
        let targets = self.targets(gpu);
        self.draw_on(gpu, &targets, draws);
        targets
    }

    pub fn draw(&self, gpu: &Gpu, vertices: u32) -> Vec<Image> {
        self.draw_with(gpu, |commands| unsafe {
            gpu.cmd_draw(commands, vertices, 1, 0, 0)
        })
    }
}
