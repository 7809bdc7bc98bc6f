//! The fixed-function state of a draw, decoded and the same for every generation.

use std::sync::Arc;

use russet_streams::coefficients::{ShadeModel, Source};
use russet_streams::pass::DepthBias;
use russet_streams::ppp::{CompareFunction, PassType, PolygonMode, Stencil, Viewport};

use super::space::Rect;

/// The words of a vertex that hold its position. They come first.
pub const POSITION_WORDS: usize = 4;

/// The orderings that pass a test. The hardware's function codes are such sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Comparison(u8);

impl std::fmt::Debug for Comparison {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        CompareFunction::from_bits(self.0).fmt(f)
    }
}

impl Comparison {
    pub const ALWAYS: Self = Self::new(CompareFunction::Always);

    pub const fn new(function: CompareFunction) -> Self {
        Self(function.into_bits())
    }

    /// Whether a value that fails still fails after others have passed and been stored.
    pub fn is_monotonic(self) -> bool {
        self.passing(0b01, 0b10) & 0b11 != 0b11
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The lanes that pass, given those where the new value is below and above the stored one.
    #[inline(always)]
    pub fn passing(self, less: u16, greater: u16) -> u16 {
        let all_if = |function: CompareFunction| {
            u16::from(self.0 & function.into_bits() != 0).wrapping_neg()
        };
        less & all_if(CompareFunction::Less)
            | greater & all_if(CompareFunction::Greater)
            | !(less | greater) & all_if(CompareFunction::Equal)
    }
}

/// What depends on the way that a primitive faces.
#[derive(Clone, Copy, Debug)]
pub struct FaceState {
    pub culled: bool,
    pub polygon_mode: PolygonMode,
    pub line_width_px: f32,
    pub depth_test: Comparison,
    pub writes_depth: bool,
    pub stencil: Option<Stencil>,
    pub stencil_reference: u8,
}

impl FaceState {
    #[inline(always)]
    pub fn uses_depth(&self) -> bool {
        self.writes_depth || self.depth_test != Comparison::ALWAYS
    }

    #[inline(always)]
    pub fn uses_depth_or_stencil(&self) -> bool {
        self.uses_depth() || self.stencil.is_some()
    }
}

/// A viewport with its scissor.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub transform: Viewport,
    /// Lies within the framebuffer.
    pub bounds: Rect,
    /// Fragment depths are clamped to this. The ends are numbers, and in order.
    pub depth_range: [f32; 2],
}

/// Which words of a vertex hold what. Varyings follow the position.
#[derive(Clone, Copy, Debug, Default)]
pub struct VertexLayout {
    pub varyings: usize,
    pub point_size: Option<usize>,
    /// The word whose low half is the layer.
    pub layer: Option<usize>,
    /// The word whose high half is the viewport's index.
    pub view: Option<usize>,
    pub first_clip_distance: usize,
    pub clip_distances: usize,
}

impl VertexLayout {
    pub fn words(&self) -> usize {
        self.first_clip_distance + self.clip_distances
    }
}

/// What one coefficient register is set up from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coefficient {
    pub source: Source,
    pub model: ShadeModel,
    /// For a varying, 0 is 1/W and n + 1 is varying n. For other sources, the component.
    pub index: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct OcclusionQuery {
    pub index: u16,
    /// Counts samples, in place of recording that there was one.
    pub counts: bool,
}

#[derive(Clone, Debug)]
pub struct DrawState {
    pub discards_primitives: bool,
    /// Front, then back. Points and lines face the front.
    pub faces: [FaceState; 2],
    pub front_is_counter_clockwise: bool,
    pub clips_depth: bool,
    /// Coverage is decided at the pixel's centre for all of its samples.
    pub covers_whole_pixels: bool,
    pub sprite_v_rises: bool,
    pub depth_bias: Option<DepthBias>,
    /// Never empty.
    pub views: Vec<View>,
    pub layout: VertexLayout,
    pub coefficients: Arc<[Coefficient]>,
    pub pass_type: PassType,
    /// Unless set, the draw only tests and updates depth and stencil.
    pub writes_tags: bool,
    pub occlusion_query: Option<OcclusionQuery>,
}

impl DrawState {
    /// Unless this holds, the fragment shader that the stream names may be stale.
    pub fn may_shade(&self) -> bool {
        !self.discards_primitives && (self.writes_tags || self.is_punch_through())
    }

    pub fn is_punch_through(&self) -> bool {
        matches!(
            self.pass_type,
            PassType::PunchThrough | PassType::TranslucentPunchThrough
        )
    }
}
