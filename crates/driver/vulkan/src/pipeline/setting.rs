//! One piece of draw state, whether a pipeline holds it or a command sets it.

use ash::vk::{self, DynamicState as Dynamic};
use russet_commands::{DepthBias, Recorder};

#[derive(Clone, Copy)]
pub struct StencilOps {
    pub fail: vk::StencilOp,
    pub pass: vk::StencilOp,
    pub depth_fail: vk::StencilOp,
    pub compare: vk::CompareOp,
}

#[derive(Clone, Copy)]
pub enum Setting {
    Topology(vk::PrimitiveTopology),
    PrimitiveRestart(bool),
    VertexStride {
        binding: u32,
        stride_bytes: u32,
    },
    ViewportCount(u32),
    Viewport(u32, vk::Viewport),
    Scissor(u32, vk::Rect2D),
    RasterizerDiscard(bool),
    CullMode(vk::CullModeFlags),
    FrontFace(vk::FrontFace),
    LineWidth(f32),
    DepthBiasEnable(bool),
    DepthBias(DepthBias),
    DepthTest(bool),
    DepthWrite(bool),
    DepthCompare(vk::CompareOp),
    StencilTest(bool),
    StencilOps(vk::StencilFaceFlags, StencilOps),
    StencilCompareMask(vk::StencilFaceFlags, u32),
    StencilWriteMask(vk::StencilFaceFlags, u32),
    StencilReference(vk::StencilFaceFlags, u32),
    BlendConstants([f32; 4]),
    /// What only a pipeline can set.
    Rasterization {
        polygon_mode: vk::PolygonMode,
        provoking_last: bool,
        bresenham_lines: bool,
        depth_clip: bool,
        depth_clamp: bool,
    },
}

impl Setting {
    /// The dynamic states that take this setting away from a pipeline.
    pub fn dynamic_states(&self) -> &'static [Dynamic] {
        match self {
            Self::Topology(_) => &[Dynamic::PRIMITIVE_TOPOLOGY],
            Self::PrimitiveRestart(_) => &[Dynamic::PRIMITIVE_RESTART_ENABLE],
            Self::VertexStride { .. } => &[Dynamic::VERTEX_INPUT_BINDING_STRIDE],
            Self::ViewportCount(_) => &[Dynamic::VIEWPORT_WITH_COUNT],
            Self::Viewport(..) => &[Dynamic::VIEWPORT, Dynamic::VIEWPORT_WITH_COUNT],
            Self::Scissor(..) => &[Dynamic::SCISSOR, Dynamic::SCISSOR_WITH_COUNT],
            Self::RasterizerDiscard(_) => &[Dynamic::RASTERIZER_DISCARD_ENABLE],
            Self::CullMode(_) => &[Dynamic::CULL_MODE],
            Self::FrontFace(_) => &[Dynamic::FRONT_FACE],
            Self::LineWidth(_) => &[Dynamic::LINE_WIDTH],
            Self::DepthBiasEnable(_) => &[Dynamic::DEPTH_BIAS_ENABLE],
            Self::DepthBias(_) => &[Dynamic::DEPTH_BIAS],
            Self::DepthTest(_) => &[Dynamic::DEPTH_TEST_ENABLE],
            Self::DepthWrite(_) => &[Dynamic::DEPTH_WRITE_ENABLE],
            Self::DepthCompare(_) => &[Dynamic::DEPTH_COMPARE_OP],
            Self::StencilTest(_) => &[Dynamic::STENCIL_TEST_ENABLE],
            Self::StencilOps(..) => &[Dynamic::STENCIL_OP],
            Self::StencilCompareMask(..) => &[Dynamic::STENCIL_COMPARE_MASK],
            Self::StencilWriteMask(..) => &[Dynamic::STENCIL_WRITE_MASK],
            Self::StencilReference(..) => &[Dynamic::STENCIL_REFERENCE],
            Self::BlendConstants(_) => &[Dynamic::BLEND_CONSTANTS],
            Self::Rasterization { .. } => &[],
        }
    }

    #[inline(always)]
    pub fn apply(&self, recorder: &mut Recorder) {
        let held = recorder.viewports();
        let fields = |v: &vk::Viewport| [v.x, v.y, v.width, v.height, v.min_depth, v.max_depth];
        match *self {
            // Most pipelines agree on the viewports, and they are costly to encode.
            Self::ViewportCount(count) if held.count == count => {}
            Self::Viewport(index, viewport)
                if held.viewports.get(index as usize).map(fields) == Some(fields(&viewport)) => {}
            Self::Scissor(index, scissor)
                if held.scissors.get(index as usize) == Some(&scissor) => {}
            Self::Topology(topology) => recorder.raster_state_mut().topology = topology,
            Self::PrimitiveRestart(on) => recorder.raster_state_mut().primitive_restart = on,
            Self::VertexStride {
                binding,
                stride_bytes,
            } => recorder.set_vertex_stride(binding, stride_bytes),
            Self::ViewportCount(count) => recorder.viewports_mut().count = count,
            Self::Viewport(index, viewport) => {
                store(&mut recorder.viewports_mut().viewports, index, viewport)
            }
            Self::Scissor(index, scissor) => {
                store(&mut recorder.viewports_mut().scissors, index, scissor)
            }
            Self::RasterizerDiscard(on) => recorder.raster_state_mut().rasterizer_discard = on,
            Self::CullMode(mode) => recorder.raster_state_mut().cull_mode = mode,
            Self::FrontFace(face) => recorder.raster_state_mut().front_face = face,
            Self::LineWidth(width) => recorder.raster_state_mut().line_width = width,
            Self::DepthBiasEnable(on) => recorder.raster_state_mut().depth_bias_enable = on,
            Self::DepthBias(bias) => recorder.raster_state_mut().depth_bias = bias,
            Self::DepthTest(on) => recorder.raster_state_mut().depth_test = on,
            Self::DepthWrite(on) => recorder.raster_state_mut().depth_write = on,
            Self::DepthCompare(op) => recorder.raster_state_mut().depth_compare = op,
            Self::StencilTest(on) => recorder.raster_state_mut().stencil_test = on,
            Self::StencilOps(which, ops) => faces(recorder, which).for_each(|face| {
                (
                    face.fail_op,
                    face.pass_op,
                    face.depth_fail_op,
                    face.compare_op,
                ) = (ops.fail, ops.pass, ops.depth_fail, ops.compare);
            }),
            Self::StencilCompareMask(which, mask) => {
                faces(recorder, which).for_each(|face| face.compare_mask = mask)
            }
            Self::StencilWriteMask(which, mask) => {
                faces(recorder, which).for_each(|face| face.write_mask = mask)
            }
            Self::StencilReference(which, value) => {
                faces(recorder, which).for_each(|face| face.reference = value)
            }
            Self::BlendConstants(constants) => recorder.set_blend_constants(constants),
            Self::Rasterization {
                polygon_mode,
                provoking_last,
                bresenham_lines,
                depth_clip,
                depth_clamp,
            } => {
                let raster = recorder.raster_state_mut();
                *raster = russet_commands::RasterState {
                    polygon_mode,
                    provoking_last,
                    bresenham_lines,
                    depth_clip,
                    depth_clamp,
                    ..*raster
                };
            }
        }
    }
}

fn store<T>(slots: &mut [T], index: u32, value: T) {
    if let Some(slot) = slots.get_mut(index as usize) {
        *slot = value;
    }
}

fn faces(
    recorder: &mut Recorder,
    which: vk::StencilFaceFlags,
) -> impl Iterator<Item = &mut vk::StencilOpState> {
    let faces = recorder
        .raster_state_mut()
        .stencil
        .iter_mut()
        .zip([vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK]);
    faces
        .filter(move |&(_, face)| which.contains(face))
        .map(|(state, _)| state)
}
