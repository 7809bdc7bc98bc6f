//! Texture reads.
//!
//! [`general`] defines the result of every request, one lane at a time. [`wide`] serves the common
//! ones eight lanes at a time with the same arithmetic, and hands back the lanes that it cannot.
//! [`footprint`] and [`cube`] are written once for both. [`inline`] writes that arithmetic into the
//! program that asks.

mod cube;
mod footprint;
mod general;
mod inline;
mod real;
mod texture;
mod wide;

use russet_lanes::{
    Cause, Coordinates, LaneMask, Lanes, Operand, TextureAction, TextureRead, active_lanes,
};
use russet_layout::format::numbers::float_to_half;
use russet_layout::{Filter, MipFilter, SamplerDescriptor};

use crate::blocks::BlockCache;
pub use inline::Recipe;
pub(crate) use texture::Texture;

/// Texel positions and levels of detail keep this many fractional bits.
const FRACTION_BITS: u32 = 8;
/// One, in that fixed-point format.
const FIXED_ONE: i32 = 1 << FRACTION_BITS;
/// The width of each signed texel offset.
const OFFSET_BITS: u32 = 4;
/// The taps that a gather returns, as indices into a 2x2 footprint in row order.
const GATHER_ORDER: [usize; 4] = [2, 3, 1, 0];

pub(crate) struct Sampler {
    pub descriptor: SamplerDescriptor,
    /// One stored channel a word.
    pub custom_border: [u32; 4],
}

/// One instruction's read through one texture and sampler.
pub(crate) struct Request<'a> {
    texture: &'a Texture<'a>,
    sampler: &'a SamplerDescriptor,
    custom_border: &'a [u32; 4],
    read: &'a TextureRead<Operand<'a>>,
    /// Whether magnified and minified lanes interpolate.
    interpolates: [bool; 2],
    mip: MipFilter,
    is_cube: bool,
}

/// Whether magnified and minified lanes interpolate, and what is done between levels.
#[inline(always)]
fn filters(texture: &Texture, sampler: &SamplerDescriptor) -> ([bool; 2], MipFilter) {
    let filterable = !texture.format.number.is_integer();
    let interpolates = |filter| filterable && filter == Filter::Linear;
    let mip = match sampler.mip {
        _ if texture.extra_levels == 0 => MipFilter::None,
        MipFilter::Linear if !filterable => MipFilter::Nearest,
        mip => mip,
    };
    (
        [interpolates(sampler.magnify), interpolates(sampler.minify)],
        mip,
    )
}

impl<'a> Request<'a> {
    #[inline]
    pub fn new(
        texture: &'a Texture<'a>,
        sampler: &'a Sampler,
        read: &'a TextureRead<Operand<'a>>,
    ) -> Self {
        let descriptor = &sampler.descriptor;
        let (interpolates, mip) = match read.action {
            TextureAction::Gather(_) => ([true; 2], MipFilter::None),
            _ => filters(texture, descriptor),
        };
        Self {
            texture,
            sampler: descriptor,
            custom_border: &sampler.custom_border,
            read,
            interpolates,
            mip,
            is_cube: matches!(
                read.kind,
                Coordinates::CubeDirection | Coordinates::CubeFace
            ),
        }
    }

    #[inline]
    pub fn serve(
        &self,
        mask: LaneMask,
        blocks: &mut BlockCache,
        texels: &mut [Lanes; 4],
    ) -> Result<(), Cause> {
        let mask = wide::serve(self, mask, blocks, texels);
        if mask == 0 {
            Ok(())
        } else {
            self.serve_lane_by_lane(mask, blocks, texels)
        }
    }

    #[inline(never)]
    fn serve_lane_by_lane(
        &self,
        mask: LaneMask,
        blocks: &mut BlockCache,
        texels: &mut [Lanes; 4],
    ) -> Result<(), Cause> {
        let mut reader = general::Reader::new(self, blocks);
        for lane in active_lanes(mask) {
            for (component, word) in texels.iter_mut().zip(reader.read(lane)?) {
                component.0[lane] = self.narrowed(word);
            }
        }
        Ok(())
    }

    /// Whether the results are integers.
    #[inline]
    fn gives_integers(&self) -> bool {
        self.texture.format.number.is_integer() && self.read.action != TextureAction::QueryLod
    }

    /// A result in the width that the instruction asks for.
    fn narrowed(&self, word: u32) -> u32 {
        match self.read.narrow {
            false => word,
            true if self.gives_integers() => word & u32::from(u16::MAX),
            true => float_to_half(f32::from_bits(word)),
        }
    }

    /// Whether the level of detail changes the result.
    #[inline]
    fn needs_lod(&self) -> bool {
        self.mip != MipFilter::None || self.interpolates[0] != self.interpolates[1]
    }

    /// Whether several probes may be taken along the footprint.
    #[inline]
    fn is_anisotropic(&self) -> bool {
        self.sampler.anisotropy_log2 != 0
            && self.interpolates[1]
            && self.read.action == TextureAction::Sample
            && !matches!(self.read.lod, russet_lanes::Lod::Explicit(_))
    }

    /// Whether filtering continues onto the neighbouring faces of a cube.
    #[inline]
    fn is_seamless(&self) -> bool {
        self.is_cube && !self.sampler.seamful_cubes
    }

    /// The number of coordinates that address texels within a layer or a volume.
    #[inline]
    fn axes(&self) -> usize {
        match self.read.kind {
            Coordinates::D1 => 1,
            Coordinates::D3 => 3,
            _ => 2,
        }
    }
}
