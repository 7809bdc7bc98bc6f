//! Sampler descriptors. They hold no LOD bias: shaders add that themselves.

use super::field::Words;
use super::{DescriptorError, Generation, SAMPLER_BYTES};

coded_enum! {
    /// How texels within a level combine.
    Filter {
        Nearest = 0,
        Linear = 1,
    }
}

coded_enum! {
    /// How levels combine.
    MipFilter {
        /// Only the first level is used.
        None = 0,
        Nearest = 1,
        Linear = 2,
    }
}

coded_enum! {
    /// What lies beyond an edge.
    Wrap {
        ClampToEdge = 0,
        Repeat = 1,
        MirroredRepeat = 2,
        ClampToBorder = 3,
        /// OpenGL's `GL_CLAMP`: linear filtering at the edge takes half from the border.
        ClampToHalfBorder = 4,
        MirrorClampToEdge = 5,
    }
}

coded_enum! {
    /// How a reference value (on the left) is compared with a texel.
    CompareFunction {
        LessOrEqual = 0,
        GreaterOrEqual = 1,
        Less = 2,
        Greater = 3,
        Equal = 4,
        NotEqual = 5,
        Always = 6,
        Never = 7,
    }
}

coded_enum! {
    /// The colour beyond an edge, before the texture's swizzle.
    Border {
        TransparentBlack = 0,
        OpaqueBlack = 1,
        OpaqueWhite = 2,
        /// Four words after the descriptor hold one stored channel each. G13 only.
        Custom = 3,
    }
}

/// How a texture is filtered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SamplerDescriptor {
    /// See [`SamplerDescriptor::lod_to_64ths`].
    pub min_lod_64ths: u32,
    pub max_lod_64ths: u32,
    /// 0 to 7: up to 128 probes.
    pub anisotropy_log2: u32,
    pub magnify: Filter,
    pub minify: Filter,
    pub mip: MipFilter,
    pub wrap: [Wrap; 3],
    /// Coordinates count texels.
    pub unnormalized: bool,
    /// Used by instructions that compare.
    pub compare: CompareFunction,
    pub border: Border,
    /// Filter within one cube face, as old OpenGL does.
    pub seamful_cubes: bool,
}

impl Default for SamplerDescriptor {
    /// Metal's default: nearest, clamped to the edge, without mip levels.
    fn default() -> Self {
        Self {
            min_lod_64ths: 0,
            max_lod_64ths: Self::lod_to_64ths(Self::MAX_LOD),
            anisotropy_log2: 0,
            magnify: Filter::Nearest,
            minify: Filter::Nearest,
            mip: MipFilter::None,
            wrap: [Wrap::ClampToEdge; 3],
            unnormalized: false,
            compare: CompareFunction::Never,
            border: Border::TransparentBlack,
            seamful_cubes: false,
        }
    }
}

impl SamplerDescriptor {
    /// The last level of the largest image.
    pub const MAX_LOD: f32 = 14.0;
    /// The steps of the LOD limits in one level.
    pub const LOD_STEPS: f32 = 64.0;

    /// Clamps and rounds a LOD limit.
    pub fn lod_to_64ths(lod: f32) -> u32 {
        (lod.clamp(0.0, Self::MAX_LOD) * Self::LOD_STEPS + 0.5) as u32
    }

    /// The sampler to bind for texel fetches: every level is reachable and the outside reads zero.
    pub fn for_fetch() -> Self {
        Self {
            mip: MipFilter::Nearest,
            wrap: [Wrap::ClampToBorder; 3],
            ..Self::default()
        }
    }

    pub fn pack(&self, generation: Generation) -> Result<[u8; SAMPLER_BYTES], DescriptorError> {
        let fields = generation.sampler_fields();
        self.check(generation)?;
        let mut words = Words::default();
        words.set(fields.min_lod, self.min_lod_64ths)?;
        words.set(fields.max_lod, self.max_lod_64ths)?;
        words.set(fields.anisotropy_log2, self.anisotropy_log2)?;
        words.set(fields.magnify, self.magnify.code())?;
        words.set(fields.minify, self.minify.code())?;
        words.set(fields.mip, self.mip.code())?;
        for (field, wrap) in fields.wrap.into_iter().zip(self.wrap) {
            words.set(field, wrap.code())?;
        }
        words.set(fields.unnormalized, self.unnormalized)?;
        words.set(fields.compare, self.compare.code())?;
        words.set(fields.compare_enable, true)?;
        words.set(fields.border, self.border.code())?;
        words.set(fields.seamful_cubes, self.seamful_cubes)?;
        let bytes = words.to_bytes();
        Ok(std::array::from_fn(|index| bytes[index]))
    }

    pub fn unpack(
        generation: Generation,
        bytes: &[u8; SAMPLER_BYTES],
    ) -> Result<Self, DescriptorError> {
        let (fields, words) = (generation.sampler_fields(), Words::from_bytes(bytes));
        let [s, t, r] = fields
            .wrap
            .map(|field| words.get_coded(field, Wrap::from_code));
        let sampler = Self {
            min_lod_64ths: words.get_u32(fields.min_lod),
            max_lod_64ths: words.get_u32(fields.max_lod),
            anisotropy_log2: words.get_u32(fields.anisotropy_log2),
            magnify: words.get_coded(fields.magnify, Filter::from_code)?,
            minify: words.get_coded(fields.minify, Filter::from_code)?,
            mip: words.get_coded(fields.mip, MipFilter::from_code)?,
            wrap: [s?, t?, r?],
            unnormalized: words.flag(fields.unnormalized),
            compare: words.get_coded(fields.compare, CompareFunction::from_code)?,
            border: words.get_coded(fields.border, Border::from_code)?,
            seamful_cubes: words.flag(fields.seamful_cubes),
        };
        sampler.check(generation)?;
        Ok(sampler)
    }

    fn check(&self, generation: Generation) -> Result<(), DescriptorError> {
        if self.border == Border::Custom && !generation.sampler_fields().has_custom_border {
            return Err(DescriptorError::Unsupported("a custom border colour"));
        }
        Ok(())
    }
}
