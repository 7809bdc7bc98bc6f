//! The pipeline state that is compiled into shaders, because the hardware has no unit for it.
//!
//! Everything that Vulkan 1.3 lets an application change between draws is absent from here.

use ash::vk;

use crate::limits::MAX_COLOR_ATTACHMENTS;

/// What becomes of accesses outside a storage buffer, a vertex buffer or an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Robustness {
    /// The shader stays in bounds, and uses no null storage buffer.
    #[default]
    Trusted,
    /// Reads give zero and writes vanish, as all of Vulkan's robustness features and null descriptors ask.
    Checked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InputRate {
    Vertex,
    /// A divisor of 0 gives every instance the first element.
    Instance {
        divisor: u32,
    },
}

impl InputRate {
    /// The divisor matters only for instances.
    pub fn new(rate: vk::VertexInputRate, divisor: u32) -> Self {
        if rate == vk::VertexInputRate::VERTEX {
            Self::Vertex
        } else {
            Self::Instance { divisor }
        }
    }
}

/// One vertex input. Its buffer's stride is dynamic state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VertexAttribute {
    pub location: u32,
    pub binding: u32,
    pub format: vk::Format,
    pub offset_bytes: u32,
    pub rate: InputRate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlendEquation {
    pub op: vk::BlendOp,
    pub source: vk::BlendFactor,
    pub destination: vk::BlendFactor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blend {
    pub color: BlendEquation,
    pub alpha: BlendEquation,
}

/// One colour attachment. The default is an unused one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ColorTarget {
    pub format: vk::Format,
    pub write_mask: vk::ColorComponentFlags,
    pub blend: Option<Blend>,
}

impl ColorTarget {
    /// A target whose every channel is overwritten.
    pub fn replace(format: vk::Format) -> Self {
        Self {
            format,
            write_mask: vk::ColorComponentFlags::RGBA,
            blend: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Multisample {
    /// 1, 2 or 4.
    pub samples: u32,
    pub sample_mask: u32,
    /// Shade every sample, whatever the shader reads.
    pub sample_shading: bool,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
}

impl Multisample {
    pub fn new(samples: u32) -> Self {
        Self {
            samples,
            sample_mask: !0,
            sample_shading: false,
            alpha_to_coverage: false,
            alpha_to_one: false,
        }
    }
}

impl Default for Multisample {
    fn default() -> Self {
        Self::new(1)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GraphicsState {
    pub attributes: Vec<VertexAttribute>,
    /// The topology is a point list, or the polygon mode draws points.
    pub draws_points: bool,
    /// Clip space has Z from -W to W (`VK_EXT_depth_clip_control`).
    pub negative_one_to_one_depth: bool,
    /// The formats must be those of the render's attachments: they fix the layout of tile memory.
    pub colors: [ColorTarget; MAX_COLOR_ATTACHMENTS],
    pub logic_op: Option<vk::LogicOp>,
    pub multisample: Multisample,
    /// The render has a view mask, so each view goes to its own layer.
    pub multiview: bool,
    pub robustness: Robustness,
}
