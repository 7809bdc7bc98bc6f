//! The limits that the binary interface and the hardware impose. The API reports these.

pub const MAX_DESCRIPTOR_SETS: usize = 8;
/// Dynamic uniform and storage buffers together, over all sets of a layout.
pub const MAX_DYNAMIC_BUFFERS: usize = 32;
pub const MAX_PUSH_CONSTANT_BYTES: usize = 256;
pub const MAX_UNIFORM_BUFFER_BYTES: u32 = 1 << 16;
/// Uniform buffers start on a multiple of this, and can be read up to the next one after their end.
pub const UNIFORM_BUFFER_ALIGNMENT_BYTES: u32 = 256;
pub const MAX_DESCRIPTOR_SET_BYTES: u32 = 1 << 28;
pub const MAX_VERTEX_BUFFERS: usize = 32;
pub const MAX_VERTEX_ATTRIBUTES: usize = 32;
/// Scalars that pass from the vertex stage to the fragment stage.
pub const MAX_VARYING_COMPONENTS: usize = 96;
/// Clip and cull distances together.
pub const MAX_CLIP_DISTANCES: usize = 8;
pub const MAX_VIEWPORTS: usize = 16;
pub const MAX_COLOR_ATTACHMENTS: usize = 8;
pub const MAX_FEEDBACK_BUFFERS: usize = 4;
pub const MAX_WORKGROUP_INVOCATIONS: u32 = 1024;
pub const MAX_SHARED_BYTES: u32 = 32 << 10;
/// Texel buffers are sampled as two-dimensional images with rows of this many texels.
pub const TEXEL_BUFFER_ROW_TEXELS: u32 = 1 << 14;
pub const MAX_TEXEL_BUFFER_ELEMENTS: u32 = 1 << 27;
pub const TEXEL_BUFFER_ALIGNMENT_BYTES: u32 = 16;
pub const POINT_SIZE_RANGE_PX: [f32; 2] = [1.0, 511.0];
