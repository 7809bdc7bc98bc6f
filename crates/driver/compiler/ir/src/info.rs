//! What is known about a shader beside its instructions.

use crate::Output;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Vertex,
    Fragment,
    Compute,
}

/// What a fragment shader promises about the depth that it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DepthLayout {
    Any,
    Greater,
    Less,
    Unchanged,
}

/// One word that transform feedback records for each vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capture {
    pub output: Output,
    pub buffer: u8,
    pub offset_bytes: u32,
}

#[derive(Clone, Debug)]
pub struct Info {
    pub stage: Stage,
    pub workgroup_size: [u32; 3],
    /// Dispatches may start at a workgroup other than the first.
    pub has_base_workgroup: bool,
    pub shared_bytes: u32,
    /// Private memory that the shader's own loads and stores use, from offset 0.
    pub private_bytes: u32,
    /// Float arithmetic must treat signed zeros, infinities and NaNs as IEEE 754 does. It may fuse.
    pub preserves_special_floats: bool,
    pub early_fragment_tests: bool,
    /// The shader reads something that makes it run once for each sample.
    pub sample_shading: bool,
    pub depth_layout: DepthLayout,
    /// The declared lengths of the clip and cull distance arrays.
    pub clip_distances: u8,
    pub cull_distances: u8,
    pub captures: Vec<Capture>,
    pub capture_strides_bytes: [u32; 4],
}

impl Info {
    pub fn new(stage: Stage) -> Self {
        Self {
            stage,
            workgroup_size: [1; 3],
            has_base_workgroup: false,
            shared_bytes: 0,
            private_bytes: 0,
            preserves_special_floats: false,
            early_fragment_tests: false,
            sample_shading: false,
            depth_layout: DepthLayout::Any,
            clip_distances: 0,
            cull_distances: 0,
            captures: Vec::new(),
            capture_strides_bytes: [0; 4],
        }
    }
}
