//! Draws rectangles with `quad.vert`.

use ash::vk;
use zerocopy::{Immutable, IntoBytes};

use super::{GENERAL, Gpu, Image, RGBA, Scene, image_info, multisample};
use crate::shader;

/// The edge of every render target: more than one tile, and not a whole number of them.
pub const SIZE: u32 = 40;
pub const WHOLE: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 0, y: 0 },
    extent: vk::Extent2D {
        width: SIZE,
        height: SIZE,
    },
};

/// The push constants of `quad.vert` and `flat.frag`.
#[derive(IntoBytes, Immutable)]
#[repr(C)]
pub struct Quad {
    color: [f32; 4],
    rectangle: [f32; 4],
    depth: f32,
}

impl Quad {
    /// `corners_px` is left, top, right, bottom.
    pub fn new(color: [u8; 4], corners_px: [f32; 4], depth: f32) -> Self {
        Self {
            color: floats(color),
            rectangle: corners_px.map(|edge| edge / SIZE as f32),
            depth,
        }
    }

    pub fn whole(color: [u8; 4]) -> Self {
        Self::new(color, [0.0, 0.0, SIZE as f32, SIZE as f32], 0.0)
    }
}

fn floats(color: [u8; 4]) -> [f32; 4] {
    color.map(|channel| f32::from(channel) / 255.0)
}

pub fn clear_color(color: [u8; 4]) -> vk::ClearValue {
    vk::ClearValue {
        color: vk::ClearColorValue {
            float32: floats(color),
        },
    }
}

impl Image {
    pub fn loaded(&self) -> vk::RenderingAttachmentInfo<'static> {
        vk::RenderingAttachmentInfo::default()
            .image_view(self.view)
            .image_layout(GENERAL)
    }

    pub fn cleared_to(&self, color: [u8; 4]) -> vk::RenderingAttachmentInfo<'static> {
        self.loaded()
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .clear_value(clear_color(color))
    }
}

impl Gpu {
    pub fn target(&self) -> Image {
        self.image(image_info(RGBA, SIZE, SIZE))
    }

    /// A pipeline for one colour attachment, whose depth test is dynamic. `target` is the render
    /// pass and subpass, or else `rendering` applies.
    pub fn quad_pipeline(
        &self,
        fragment: &[u32],
        layout: vk::PipelineLayout,
        samples: vk::SampleCountFlags,
        rendering: vk::PipelineRenderingCreateInfo,
        target: (vk::RenderPass, u32),
    ) -> vk::Pipeline {
        let dynamic = [vk::DynamicState::DEPTH_COMPARE_OP];
        self.dynamic_quad_pipeline(fragment, layout, samples, rendering, target, &dynamic)
    }

    /// The same with any dynamic state.
    pub fn dynamic_quad_pipeline(
        &self,
        fragment: &[u32],
        layout: vk::PipelineLayout,
        samples: vk::SampleCountFlags,
        rendering: vk::PipelineRenderingCreateInfo,
        pass: (vk::RenderPass, u32),
        dynamic: &[vk::DynamicState],
    ) -> vk::Pipeline {
        let stages = [
            self.stage(vk::ShaderStageFlags::VERTEX, shader!("quad.vert")),
            self.stage(vk::ShaderStageFlags::FRAGMENT, fragment),
        ];
        let bindings = [vk::VertexInputBindingDescription::default().stride(2)];
        let attributes =
            [vk::VertexInputAttributeDescription::default().format(vk::Format::R8G8_UNORM)];
        let scene = Scene {
            vertex_input: vk::PipelineVertexInputStateCreateInfo::default()
                .vertex_binding_descriptions(&bindings)
                .vertex_attribute_descriptions(&attributes),
            topology: vk::PrimitiveTopology::TRIANGLE_STRIP,
            multisample: multisample(samples.as_raw()),
            tests: vk::PipelineDepthStencilStateCreateInfo::default()
                .depth_test_enable(rendering.depth_attachment_format != vk::Format::UNDEFINED)
                .depth_write_enable(true),
            dynamic,
            colors: &[RGBA],
            depth_stencil: rendering.depth_attachment_format,
            size_px: [SIZE; 2],
            view_mask: rendering.view_mask,
            pass,
            ..Scene::default()
        };
        scene.pipeline_of(self, &stages, layout)
    }

    /// The pipeline of `flat.frag`, for dynamic rendering.
    pub fn flat_pipeline(
        &self,
        samples: vk::SampleCountFlags,
        rendering: vk::PipelineRenderingCreateInfo,
    ) -> (vk::Pipeline, vk::PipelineLayout) {
        let (layout, _) = self.bindings(&[]);
        (
            self.quad_pipeline(
                shader!("flat.frag"),
                layout,
                samples,
                rendering,
                Default::default(),
            ),
            layout,
        )
    }

    pub fn draw_quad(
        &self,
        commands: vk::CommandBuffer,
        (pipeline, layout): (vk::Pipeline, vk::PipelineLayout),
        quad: Quad,
    ) {
        unsafe { self.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline) };
        self.draw_bound_quad(commands, layout, quad);
    }

    pub fn draw_bound_quad(
        &self,
        commands: vk::CommandBuffer,
        layout: vk::PipelineLayout,
        quad: Quad,
    ) {
        let corners = self
            .buffer::<[u8; 2]>(&[[255, 255], [0, 0], [255, 0], [0, 255]])
            .handle;
        let indices = self.buffer::<u16>(&[9, 1, 2, 3, 0]).handle;
        unsafe {
            self.cmd_push_constants(
                commands,
                layout,
                vk::ShaderStageFlags::ALL,
                0,
                quad.as_bytes(),
            );
            self.cmd_bind_vertex_buffers(commands, 0, &[corners], &[0]);
            self.cmd_bind_index_buffer(commands, indices, 2, vk::IndexType::UINT16);
            self.cmd_draw_indexed(commands, 4, 1, 0, 0, 0);
        }
    }

    /// Records a rendering to one colour attachment, with whatever else `info` sets.
    pub fn rendering(
        &self,
        commands: vk::CommandBuffer,
        color: vk::RenderingAttachmentInfo,
        info: vk::RenderingInfo,
        draws: impl FnOnce(),
    ) {
        let area = if info.render_area.extent.width == 0 {
            WHOLE
        } else {
            info.render_area
        };
        unsafe {
            self.cmd_begin_rendering(
                commands,
                &info
                    .render_area(area)
                    .layer_count(1)
                    .color_attachments(&[color]),
            );
            draws();
            self.cmd_end_rendering(commands);
        }
    }
}
