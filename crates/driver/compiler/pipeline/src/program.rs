//! What compiling a pipeline gives: code, and all that a draw or a dispatch must know about it.

use russet_codegen::Binary;
use serde::{Deserialize, Serialize};

use crate::limits::MAX_FEEDBACK_BUFFERS;
use crate::linkage::Linkage;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ComputeProgram {
    pub binary: Binary,
    pub workgroup_size: [u32; 3],
    pub shared_bytes: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GraphicsProgram {
    pub vertex: Binary,
    /// The hardware needs one even if the pipeline has none.
    pub fragment: Binary,
    /// The vertex shader as a compute program that captures its outputs, if it declares any.
    pub feedback: Option<ComputeProgram>,
    pub interface: Interface,
}

/// An attribute that the vertex shader reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FetchedAttribute {
    pub binding: u32,
    pub offset_bytes: u32,
    pub size_bytes: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Interface {
    /// In the order of the shader's [`crate::abi::AttributeSource`]s.
    pub attributes: Vec<FetchedAttribute>,
    pub linkage: Linkage,
    pub fragment: FragmentTraits,
    pub samples: u32,
    /// Zero for a buffer that captures nothing.
    pub feedback_strides_bytes: [u32; MAX_FEEDBACK_BUFFERS],
    pub reads_draw_parameters: bool,
    pub reads_draw_index: bool,
    pub vertex_writes_memory: bool,
}

/// What hidden surface removal must know about a fragment shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FragmentTraits {
    /// A later fragment cannot hide this one: it blends, keeps part of the tile, or writes memory.
    pub ordered: bool,
    /// The shader starts the depth and stencil test itself.
    pub tests_late: bool,
    pub writes_depth: bool,
    /// Its quads must not mix primitives.
    pub needs_derivatives: bool,
}
