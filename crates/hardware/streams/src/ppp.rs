//! State of the primitive processing pipeline: clipping, culling, depth, stencil and the fragment shader.

use bitfield_struct::bitfield;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::field::field_enum;

field_enum! {
    CompareFunction {
        Never = 0,
        Less = 1,
        Equal = 2,
        LessOrEqual = 3,
        Greater = 4,
        NotEqual = 5,
        GreaterOrEqual = 6,
        Always = 7,
    }
}

field_enum! {
    StencilOp {
        Keep = 0,
        Zero = 1,
        Replace = 2,
        IncrementClamp = 3,
        DecrementClamp = 4,
        Invert = 5,
        IncrementWrap = 6,
        DecrementWrap = 7,
    }
}

field_enum! {
    VisibilityMode {
        Off = 0,
        Counting = 2,
        Boolean = 3,
    }
}

field_enum! {
    PolygonMode {
        Fill = 0,
        Line = 1,
        Point = 2,
    }
}

field_enum! {
    ObjectType {
        Triangle = 0,
        Line = 1,
        /// A point whose sprite coordinate V falls from 1 to 0 down the screen.
        PointFallingV = 2,
        /// A point whose sprite coordinate V rises from 0 to 1 down the screen.
        PointRisingV = 4,
        /// Codes 5 and 6 are PowerVR's, which Mesa says that these match; the M4 driver uses both.
        LineFilledTriangle = 5,
        PointFilledTriangle = 6,
    }
}

field_enum! {
    /// What a fragment shader promises about the depth that it writes.
    DepthPromise {
        Any = 0,
        Greater = 1,
        Less = 2,
        Unchanged = 3,
    }
}

field_enum! {
    /// How hidden surface removal treats a draw.
    PassType {
        Opaque = 0,
        Translucent = 1,
        PunchThrough = 2,
        TranslucentPunchThrough = 3,
    }
}

/// Says which words follow, in this order. Each is one word unless its comment says otherwise.
#[bitfield(u32)]
pub struct Header {
    pub fragment_control: bool,
    pub fragment_control_2: bool,
    pub front_face: bool,
    pub front_face_2: bool,
    pub front_stencil: bool,
    pub back_face: bool,
    pub back_face_2: bool,
    pub back_stencil: bool,
    pub table_indices: bool,
    pub unknown_9: bool,
    /// One [`RegionClip`] for each viewport.
    pub region_clip: bool,
    /// A word that is always zero, then each [`Viewport`].
    pub viewport: bool,
    #[bits(4)]
    pub viewport_count_minus_1: u8,
    /// A float: the least W that the perspective divide uses.
    pub w_clamp: bool,
    pub output_select: bool,
    pub varying_counts_32: bool,
    pub varying_counts_16: bool,
    pub unknown_20: bool,
    pub cull: bool,
    pub cull_2: bool,
    /// Four words: counts, the pipeline, the offset of the coefficient bindings, and one of unknown use.
    pub fragment_shader: bool,
    pub occlusion_query: bool,
    pub occlusion_query_2: bool,
    pub output_unknown: bool,
    /// The number of words in a vertex.
    pub output_size: bool,
    /// Two words that are always zero.
    pub varying_unknown: bool,
    #[bits(3)]
    pub unknown_29: u8,
}

/// Sent twice: fixed-function state fills the first copy, and the shader's properties the second.
#[bitfield(u32)]
pub struct FragmentControl {
    #[bits(9)]
    pub unknown_0: u16,
    /// Always set.
    pub unknown_9: bool,
    #[bits(4)]
    pub unknown_10: u8,
    #[bits(2)]
    pub visibility_mode: VisibilityMode,
    pub scissor: bool,
    pub depth_bias: bool,
    pub stencil_test: bool,
    pub two_sided_stencil: bool,
    pub unknown_20: bool,
    /// The draw updates depth and stencil but shades nothing.
    pub disable_tag_write: bool,
    #[bits(3)]
    pub unknown_22: u8,
    pub sample_mask_after_tests: bool,
    pub disable_triangle_merging: bool,
    #[bits(2)]
    pub unknown_27: u8,
    #[bits(3)]
    pub pass_type: PassType,
}

#[bitfield(u32)]
pub struct Face {
    pub stencil_reference: u8,
    /// In sixteenths of a pixel.
    pub line_width_minus_1: u8,
    #[bits(2)]
    pub unknown_16: u8,
    #[bits(2)]
    pub polygon_mode: PolygonMode,
    pub unknown_20: bool,
    pub disable_depth_write: bool,
    #[bits(2)]
    pub unknown_22: u8,
    #[bits(3)]
    pub depth_function: CompareFunction,
    #[bits(5)]
    pub unknown_27: u8,
}

/// Combines with [`Face`]: both depth functions must pass, and depth is written unless both disable it.
#[bitfield(u32)]
pub struct Face2 {
    #[bits(18)]
    pub unknown_0: u32,
    /// The M4 driver repeats [`Face`]'s here.
    #[bits(2)]
    pub polygon_mode: PolygonMode,
    pub unknown_20: bool,
    pub disable_depth_write: bool,
    #[bits(2)]
    pub depth_promise: DepthPromise,
    #[bits(3)]
    pub depth_function: CompareFunction,
    pub unknown_27: bool,
    #[bits(4)]
    pub object_type: ObjectType,
}

#[bitfield(u32)]
pub struct Stencil {
    pub write_mask: u8,
    pub read_mask: u8,
    #[bits(3)]
    pub depth_pass: StencilOp,
    #[bits(3)]
    pub depth_fail: StencilOp,
    #[bits(3)]
    pub stencil_fail: StencilOp,
    #[bits(3)]
    pub function: CompareFunction,
    #[bits(4)]
    pub unknown_28: u8,
}

/// Indices into the pass's tables of [`crate::pass::Scissor`] and [`crate::pass::DepthBias`].
#[bitfield(u32)]
pub struct TableIndices {
    pub scissor: u16,
    pub depth_bias: u16,
}

/// A scissor in units of 32 pixels, with inclusive bounds.
#[bitfield(u64)]
pub struct RegionClip {
    #[bits(9)]
    pub last_x: u16,
    #[bits(7)]
    pub unknown_9: u8,
    #[bits(9)]
    pub first_x: u16,
    #[bits(6)]
    pub unknown_25: u8,
    pub enable: bool,
    #[bits(9)]
    pub last_y: u16,
    #[bits(7)]
    pub unknown_41: u8,
    #[bits(9)]
    pub first_y: u16,
    #[bits(7)]
    pub unknown_57: u8,
}

/// Maps normalised device coordinates to the framebuffer. It does not clip.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Viewport {
    pub translate_x: f32,
    pub scale_x: f32,
    pub translate_y: f32,
    pub scale_y: f32,
    pub translate_z: f32,
    pub scale_z: f32,
}

/// What a vertex holds. Its words are the position, the varyings, the point size, the layer and
/// viewport (16 bits each), and the clip distances.
#[bitfield(u32)]
pub struct OutputSelect {
    pub clip_distances: u16,
    pub varyings: bool,
    pub unknown_17: bool,
    pub point_size: bool,
    pub viewport_index: bool,
    pub layer: bool,
    /// Gives the fragment's depth a coefficient slot.
    pub fragment_z: bool,
    pub barycentrics: bool,
    #[bits(9)]
    pub unknown_23: u16,
}

/// The words of a vertex's varyings, by kind, in the order in which the vertex holds them.
#[bitfield(u32)]
pub struct VaryingCounts {
    pub smooth: u8,
    pub flat: u8,
    pub linear: u8,
    pub unknown_24: u8,
}

#[bitfield(u32)]
pub struct Cull {
    pub front: bool,
    pub back: bool,
    #[bits(5)]
    pub unknown_2: u8,
    /// The vertex whose flat varyings a clipped triangle keeps, counted from 1.
    #[bits(2)]
    pub flat_vertex_plus_1: u8,
    pub unknown_9: bool,
    pub depth_clip: bool,
    pub depth_clamp: bool,
    #[bits(3)]
    pub unknown_12: u8,
    /// Lines are rectangles tested at each sample.
    pub multisample_primitives: bool,
    pub front_is_counter_clockwise: bool,
    pub rasteriser_discard: bool,
    #[bits(14)]
    pub unknown_18: u16,
}

#[bitfield(u32)]
pub struct Cull2 {
    #[bits(5)]
    pub unknown_0: u8,
    pub clamp_w: bool,
    #[bits(3)]
    pub unknown_6: u8,
    pub draw_clipped_edges: bool,
    #[bits(2)]
    pub unknown_10: u8,
    pub needs_primitive_id: bool,
    #[bits(4)]
    pub unknown_13: u8,
    pub rasteriser_discard: bool,
    #[bits(14)]
    pub unknown_18: u16,
}

#[bitfield(u32)]
pub struct OcclusionQuery {
    #[bits(17)]
    pub unknown_0: u32,
    /// Which 64-bit counter of the pass's buffer counts.
    #[bits(15)]
    pub index: u16,
}
