//! Commands that set dynamic state.

use ash::vk;
use russet_commands::DepthBias;

use super::CommandBuffer;
use crate::abi::{In, List};
use crate::pipeline::setting::{Setting, StencilOps};

impl CommandBuffer {
    pub(super) fn set(&self, setting: Setting) {
        self.record(move |recorder| setting.apply(recorder));
    }
}

/// Each row is a command and the setting that it makes.
macro_rules! setters {
    ($($name:ident($($argument:ident: $type:ty),*) => $setting:expr;)*) => {$(
        pub fn $name(commands: &CommandBuffer, $($argument: $type),*) {
            commands.set($setting);
        }
    )*};
}

setters! {
    set_blend_constants(constants: In<[f32; 4]>) => Setting::BlendConstants(*constants);
    set_cull_mode(mode: vk::CullModeFlags) => Setting::CullMode(mode);
    set_depth_bias(constant: f32, clamp: f32, slope: f32) => Setting::DepthBias(DepthBias { constant, slope, clamp });
    set_depth_bias_enable(on: vk::Bool32) => Setting::DepthBiasEnable(on != vk::FALSE);
    set_depth_compare_op(op: vk::CompareOp) => Setting::DepthCompare(op);
    set_depth_test_enable(on: vk::Bool32) => Setting::DepthTest(on != vk::FALSE);
    set_depth_write_enable(on: vk::Bool32) => Setting::DepthWrite(on != vk::FALSE);
    set_front_face(face: vk::FrontFace) => Setting::FrontFace(face);
    set_line_width(width: f32) => Setting::LineWidth(width);
    set_primitive_restart_enable(on: vk::Bool32) => Setting::PrimitiveRestart(on != vk::FALSE);
    set_primitive_topology(topology: vk::PrimitiveTopology) => Setting::Topology(topology);
    set_rasterizer_discard_enable(on: vk::Bool32) => Setting::RasterizerDiscard(on != vk::FALSE);
    set_stencil_compare_mask(faces: vk::StencilFaceFlags, mask: u32) => Setting::StencilCompareMask(faces, mask);
    set_stencil_op(faces: vk::StencilFaceFlags, fail: vk::StencilOp, pass: vk::StencilOp, depth_fail: vk::StencilOp, compare: vk::CompareOp)
        => Setting::StencilOps(faces, StencilOps { fail, pass, depth_fail, compare });
    set_stencil_reference(faces: vk::StencilFaceFlags, value: u32) => Setting::StencilReference(faces, value);
    set_stencil_test_enable(on: vk::Bool32) => Setting::StencilTest(on != vk::FALSE);
    set_stencil_write_mask(faces: vk::StencilFaceFlags, mask: u32) => Setting::StencilWriteMask(faces, mask);
}

pub fn set_viewport(
    commands: &CommandBuffer,
    first: u32,
    count: u32,
    viewports: List<vk::Viewport>,
) {
    (first..)
        .zip(viewports.with(count).iter())
        .for_each(|(index, viewport)| commands.set(Setting::Viewport(index, *viewport)));
}

pub fn set_viewport_with_count(
    commands: &CommandBuffer,
    count: u32,
    viewports: List<vk::Viewport>,
) {
    commands.set(Setting::ViewportCount(count));
    set_viewport(commands, 0, count, viewports);
}

pub fn set_scissor(commands: &CommandBuffer, first: u32, count: u32, scissors: List<vk::Rect2D>) {
    (first..)
        .zip(scissors.with(count).iter())
        .for_each(|(index, scissor)| commands.set(Setting::Scissor(index, *scissor)));
}

pub fn set_scissor_with_count(commands: &CommandBuffer, count: u32, scissors: List<vk::Rect2D>) {
    set_scissor(commands, 0, count, scissors);
}

/// Sets state of a feature that the device lacks, so that no draw can read it: depth bounds, line
/// stipple, patches and a dynamic logic operation.
pub fn set_unused<A>(_: &CommandBuffer, _: A) {}

/// As [`set_unused`], for a pair of values.
pub fn set_unused_pair<A, B>(_: &CommandBuffer, _: A, _: B) {}
