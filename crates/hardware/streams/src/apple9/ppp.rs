//! Raster state. The words are those of [`crate::ppp`], with three differences: the header does not
//! announce the fragment control words, the fragment shader takes six words, and the varyings'
//! unknown words are three.

use bitfield_struct::bitfield;
use zerocopy::transmute;

use super::UscOffset;
use super::launch::{LAUNCH_WORD, PROGRAM_ALIGNMENT_BYTES};
use crate::ppp::{
    Cull, Cull2, Face, Face2, FragmentControl, Header, OcclusionQuery, OutputSelect, RegionClip,
    Stencil, TableIndices, VaryingCounts, Viewport,
};

/// How many words [`Header::varying_unknown`] announces. All are zero.
pub const VARYING_UNKNOWN_WORDS: usize = 3;
/// The second occlusion query word of a draw that has tile memory; others have zero. Its meaning is unknown.
pub const HAS_TILE_MEMORY: u32 = 0x1_ffff;
/// The bits of [`Cull2`] that are always set. Their meaning is unknown.
pub const CULL_2_FIXED: Cull2 = Cull2::from_bits(0x80);

/// The header with the flags that Apple9 implies: a control word precedes the face words of its kind.
pub const fn with_implied_words(header: Header) -> Header {
    header
        .with_fragment_control(header.front_face() || header.back_face())
        .with_fragment_control_2(header.front_face_2() || header.back_face_2())
}

#[bitfield(u32)]
struct FragmentCounts {
    #[bits(default = 0x100)]
    unknown_0: u16,
    #[bits(7)]
    coefficient_bindings: u8,
    #[bits(9)]
    unknown_23: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FragmentShader {
    /// A [`crate::coefficients::Header`] and its bindings.
    pub coefficients: UscOffset,
    pub coefficient_bindings: u8,
    pub launch: UscOffset,
    /// Its true formula is unknown: see [`Self::resource_estimate`].
    pub resources: u32,
}

impl FragmentShader {
    pub const WORDS: usize = 6;

    /// The value of `resources` that works on hardware.
    pub fn resource_estimate(varying_components: u32) -> u32 {
        (varying_components / 8).max(1)
    }

    #[inline]
    pub fn encode(&self) -> [u32; Self::WORDS] {
        [
            FragmentCounts::new()
                .with_coefficient_bindings(self.coefficient_bindings)
                .into_bits(),
            self.coefficients.0,
            0,
            LAUNCH_WORD,
            self.launch.0 / PROGRAM_ALIGNMENT_BYTES,
            self.resources,
        ]
    }

    pub fn decode(words: &[u32; Self::WORDS]) -> Result<Self, super::DecodeError> {
        let shader = Self {
            coefficient_bindings: FragmentCounts::from_bits(words[0]).coefficient_bindings(),
            coefficients: UscOffset(words[1]),
            launch: UscOffset(words[4].wrapping_mul(PROGRAM_ALIGNMENT_BYTES)),
            resources: words[5],
        };
        super::Words::new(&shader.encode()).check_against(words)?;
        Ok(shader)
    }
}

/// One update of a draw: a header and the words that it announces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// Part of an encoded [`DrawState`].
    State { start_word: u8, size_words: u8 },
    /// What [`encode_viewports`] gives.
    Viewports,
}

const fn state(start_word: u8, size_words: u8) -> Update {
    Update::State {
        start_word,
        size_words,
    }
}

/// The updates that precede every draw, in the order in which hardware is known to take them.
pub const DRAW_UPDATES: [Update; 9] = [
    state(0, 5),
    state(5, 7),
    state(12, 5),
    state(17, 7),
    state(24, 5),
    Update::Viewports,
    state(29, 3),
    state(32, 2),
    state(34, 2),
];

/// All raster state of a draw but its viewports.
#[derive(Clone, Copy, Debug, Default)]
pub struct DrawState {
    pub varying_counts: VaryingCounts,
    pub fragment_shader: FragmentShader,
    pub output_select: OutputSelect,
    pub output_words: u32,
    pub control: FragmentControl,
    /// Front, then back.
    pub faces: [(Face, Stencil); 2],
    pub occlusion_query: OcclusionQuery,
    pub control_2: FragmentControl,
    pub face_2: Face2,
    pub has_tile_memory: bool,
    pub cull_2: Cull2,
    pub cull: Cull,
    pub table_indices: TableIndices,
}

impl DrawState {
    pub const WORDS: usize = 36;

    /// The words that [`DRAW_UPDATES`] divides.
    #[inline]
    #[rustfmt::skip]
    pub fn encode(&self) -> [u32; Self::WORDS] {
        const NONE: Header = Header::new();
        const VARYINGS: Header = NONE.with_varying_counts_32(true).with_varying_unknown(true);
        const SHADER: Header = NONE.with_fragment_shader(true);
        const OUTPUTS: Header =
            NONE.with_output_select(true).with_varying_counts_16(true).with_output_unknown(true).with_output_size(true);
        const FACES: Header = NONE.with_front_face(true).with_front_stencil(true)
            .with_back_face(true).with_back_stencil(true).with_occlusion_query(true);
        const FACES_2: Header = NONE.with_front_face_2(true).with_back_face_2(true).with_occlusion_query_2(true);
        const CULL_2: Header = NONE.with_w_clamp(true).with_cull_2(true);
        const CULL: Header = NONE.with_cull(true);
        const TABLES: Header = NONE.with_table_indices(true);

        let shader = self.fragment_shader.encode();
        let [(front, front_stencil), (back, back_stencil)] = self.faces;
        let tile_memory = if self.has_tile_memory { HAS_TILE_MEMORY } else { 0 };
        [
            VARYINGS.into(), self.varying_counts.into(), 0, 0, 0,
            SHADER.into(), shader[0], shader[1], shader[2], shader[3], shader[4], shader[5],
            OUTPUTS.into(), self.output_select.into(), 0, 0, self.output_words,
            FACES.into(), self.control.into(), front.into(), front_stencil.into(),
                back.into(), back_stencil.into(), self.occlusion_query.into(),
            FACES_2.into(), self.control_2.into(), self.face_2.into(), self.face_2.into(), tile_memory,
            CULL_2.into(), 0, self.cull_2.into(),
            CULL.into(), self.cull.into(),
            TABLES.into(), self.table_indices.into(),
        ]
    }
}

/// The size of the update for so many viewports.
pub const fn viewport_words(count: usize) -> usize {
    2 + 8 * count
}

/// Writes the update for 1 to 16 viewports that share a region clip.
///
/// # Panics
/// If `out` is shorter than [`viewport_words`].
pub fn encode_viewports(region: RegionClip, viewports: &[Viewport], out: &mut [u32]) {
    let count = viewports.len();
    let header = Header::new().with_region_clip(true).with_viewport(true);
    out[0] = header
        .with_viewport_count_minus_1(count as u8 - 1)
        .into_bits();
    let (regions, rest) = out[1..].split_at_mut(2 * count);
    for words in regions.chunks_exact_mut(2) {
        words.copy_from_slice(&[region.into_bits() as u32, (region.into_bits() >> 32) as u32]);
    }
    rest[0] = u32::from(count > 1);
    for (words, viewport) in rest[1..].chunks_exact_mut(6).zip(viewports) {
        let transform: [u32; 6] = transmute!(*viewport);
        words.copy_from_slice(&transform);
    }
}
