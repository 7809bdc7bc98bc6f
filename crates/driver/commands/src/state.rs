//! The state that may change between draws without a new pipeline.

use ash::vk;
use russet_drm::GpuVa;
use russet_pipeline::limits::MAX_VIEWPORTS;

/// Part of a buffer. The default is a null binding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferRange {
    pub address: GpuVa,
    pub size_bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IndexBuffer {
    /// In [`russet_drm::Window::Usc`].
    pub range: BufferRange,
    pub kind: vk::IndexType,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    pub constant: f32,
    pub slope: f32,
    pub clamp: f32,
}

/// Input assembly, rasterisation, and the depth and stencil tests.
#[derive(Clone, Copy, Debug)]
pub struct RasterState {
    pub topology: vk::PrimitiveTopology,
    pub primitive_restart: bool,
    pub rasterizer_discard: bool,
    pub cull_mode: vk::CullModeFlags,
    pub front_face: vk::FrontFace,
    pub polygon_mode: vk::PolygonMode,
    pub provoking_last: bool,
    pub line_width: f32,
    pub bresenham_lines: bool,
    pub depth_clip: bool,
    pub depth_clamp: bool,
    pub depth_bias_enable: bool,
    pub depth_bias: DepthBias,
    pub depth_test: bool,
    pub depth_write: bool,
    pub depth_compare: vk::CompareOp,
    pub stencil_test: bool,
    /// Front, then back.
    pub stencil: [vk::StencilOpState; 2],
}

impl Default for RasterState {
    /// Filled triangle lists, with no culling and no tests.
    fn default() -> Self {
        Self {
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            primitive_restart: false,
            rasterizer_discard: false,
            cull_mode: vk::CullModeFlags::NONE,
            front_face: vk::FrontFace::COUNTER_CLOCKWISE,
            polygon_mode: vk::PolygonMode::FILL,
            provoking_last: false,
            line_width: 1.0,
            bresenham_lines: false,
            depth_clip: true,
            depth_clamp: false,
            depth_bias_enable: false,
            depth_bias: DepthBias::default(),
            depth_test: false,
            depth_write: false,
            depth_compare: vk::CompareOp::ALWAYS,
            stencil_test: false,
            stencil: Default::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Viewports {
    /// How many of each array are in use; zero counts as one.
    pub count: u32,
    pub viewports: [vk::Viewport; MAX_VIEWPORTS],
    pub scissors: [vk::Rect2D; MAX_VIEWPORTS],
}

/// Draws add their visible samples to one of a pool of 64-bit counters, which the caller zeroes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OcclusionQuery {
    /// The first counter. They have no gaps. A render is split where the pool changes.
    pub pool: GpuVa,
    pub index: u32,
    /// Otherwise the counter only says whether any sample was visible.
    pub precise: bool,
}

/// Draws and dispatches happen only if the word at `address` is not zero, or, inverted, if it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    pub address: GpuVa,
    pub inverted: bool,
}
