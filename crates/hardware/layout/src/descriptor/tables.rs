//! Where each generation keeps each descriptor field. `None` means that no source shows one.
//!
//! G13: Mesa's `src/asahi/genxml/cmdbuf.xml`. Apple9: the same file in Youwes09/mesa and the packing
//! in GravityLinux/mesa (`Driver`), and the probes of ADevWithAnIdea/agx-re (`Hardware`, `Captured`).

use super::Evidence::{Captured, Driver, Hardware};
use super::{Field, Generation};

/// The fields that texture and PBE descriptors have in common.
#[derive(Clone, Copy, Debug)]
pub struct SurfaceFields {
    pub dimension: Field,
    pub tiling: Field,
    pub channels: Field,
    pub number: Field,
    pub swizzle: [Field; 4],
    pub width: Field,
    pub height: Field,
    pub four_samples: Field,
    pub mipmapped: Field,
    pub compressed: Field,
    pub sparse: Option<Field>,
    pub address: Field,
    pub srgb: Option<Field>,
    /// Set with `srgb` when the format has two channels.
    pub srgb_two_channels: Option<Field>,
    /// Linear images only; shares bits with the next two.
    pub row_bytes: Field,
    pub layers: Field,
    pub page_aligned_layers: Field,
    /// Announces the third word.
    pub extended: Field,
    /// Whether mip levels need the third word.
    pub levels_are_extended: bool,
    pub metadata_address: Field,
    /// The layer count and layer stride of a linear array; they share bits with the metadata.
    pub linear_array: Option<[Field; 2]>,
    /// Texture: the first level of the view. PBE: the level written.
    pub level: Field,
    /// Texture: the last level of the view. PBE: the last level of the image, unless it is linear.
    pub last_level: Field,
}

const fn swizzle(start_bit: usize, bits: u32) -> [Field; 4] {
    let step = bits as usize;
    [
        Field::new("swizzle", start_bit, bits, Driver),
        Field::new("swizzle", start_bit + step, bits, Driver),
        Field::new("swizzle", start_bit + 2 * step, bits, Driver),
        Field::new("swizzle", start_bit + 3 * step, bits, Driver),
    ]
}

#[rustfmt::skip]
pub const G13_TEXTURE: SurfaceFields = SurfaceFields {
    dimension: Field::new("dimension", 0, 4, Driver),
    tiling: Field::new("tiling", 4, 2, Driver),
    channels: Field::new("channel arrangement", 6, 7, Driver),
    number: Field::new("number type", 13, 3, Driver),
    swizzle: swizzle(16, 3),
    width: Field::new("width", 28, 14, Driver).minus(1),
    height: Field::new("height", 42, 14, Driver).minus(1),
    level: Field::new("first level", 56, 4, Driver),
    last_level: Field::new("last level", 60, 4, Driver),
    four_samples: Field::new("sample count", 64, 1, Driver),
    address: Field::new("address", 66, 36, Driver).in_units_of(16),
    mipmapped: Field::new("mipmapped", 102, 1, Driver),
    compressed: Field::new("compressed", 103, 1, Driver),
    sparse: Some(Field::new("sparse mode", 104, 2, Driver)),
    srgb: Some(Field::new("sRGB", 108, 1, Driver)),
    srgb_two_channels: Some(Field::new("two-channel sRGB", 109, 1, Driver)),
    row_bytes: Field::new("row length", 110, 16, Driver).in_units_of(16).minus(1),
    layers: Field::new("layers", 110, 14, Driver).minus(1),
    page_aligned_layers: Field::new("page-aligned layers", 126, 1, Driver),
    extended: Field::new("extended", 127, 1, Driver),
    levels_are_extended: false,
    metadata_address: Field::new("metadata address", 128, 44, Driver).in_units_of(16),
    linear_array: Some([
        Field::new("linear layers", 128, 11, Driver).minus(1),
        Field::new("linear layer stride", 139, 27, Driver).in_units_of(128).minus(1),
    ]),
};

#[rustfmt::skip]
pub const G13_PBE: SurfaceFields = SurfaceFields {
    swizzle: swizzle(16, 2),
    width: Field::new("width", 24, 14, Driver).minus(1),
    height: Field::new("height", 38, 14, Driver).minus(1),
    four_samples: Field::new("sample count", 56, 1, Driver),
    mipmapped: Field::new("mipmapped", 58, 1, Driver),
    compressed: Field::new("compressed", 59, 1, Driver),
    sparse: Some(Field::new("sparse mode", 60, 2, Driver)),
    address: Field::new("address", 64, 36, Driver).in_units_of(16),
    level: Field::new("level", 100, 4, Driver),
    last_level: Field::new("last level", 104, 4, Driver),
    row_bytes: Field::new("row length", 104, 21, Driver).minus(4),
    layers: Field::new("layers", 108, 14, Driver).minus(1),
    page_aligned_layers: Field::new("page-aligned layers", 124, 1, Driver),
    srgb: Some(Field::new("sRGB", 125, 1, Driver)),
    srgb_two_channels: None,
    ..G13_TEXTURE
};

#[rustfmt::skip]
pub const APPLE9_TEXTURE: SurfaceFields = SurfaceFields {
    width: Field::new("width", 28, 14, Hardware).minus(1),
    height: Field::new("height", 42, 14, Hardware).minus(1),
    four_samples: Field::new("sample count", 56, 1, Driver),
    mipmapped: Field::new("mipmapped", 58, 1, Driver),
    compressed: Field::new("compressed", 59, 1, Driver),
    sparse: Some(Field::new("sparse mode", 60, 2, Captured)),
    address: Field::new("address", 64, 44, Hardware).in_units_of(16),
    levels_are_extended: true,
    linear_array: None,
    level: Field::new("first level", 172, 4, Driver),
    last_level: Field::new("last level", 176, 4, Driver),
    ..G13_TEXTURE
};

#[rustfmt::skip]
pub const APPLE9_PBE: SurfaceFields = SurfaceFields {
    width: Field::new("width", 24, 14, Hardware).minus(1),
    height: Field::new("height", 38, 14, Hardware).minus(1),
    sparse: None,
    address: Field::new("address", 64, 44, Hardware).in_units_of(16),
    srgb: None,
    row_bytes: Field::new("row length", 108, 16, Driver).in_units_of(16).minus(1),
    layers: Field::new("layers", 108, 16, Driver).minus(1),
    levels_are_extended: true,
    linear_array: None,
    level: Field::new("level", 172, 4, Driver),
    last_level: Field::new("last level", 176, 4, Driver),
    ..G13_PBE
};

/// The fields of a sampler descriptor.
#[derive(Clone, Copy, Debug)]
pub struct SamplerFields {
    pub min_lod: Field,
    pub max_lod: Field,
    pub anisotropy_log2: Field,
    pub magnify: Field,
    pub minify: Field,
    pub mip: Field,
    pub wrap: [Field; 3],
    pub unnormalized: Field,
    pub compare: Field,
    /// Mesa sets it for shadow samplers on G13; on Apple9 it is always set. Either way the
    /// instruction decides whether to compare.
    pub compare_enable: Field,
    pub border: Field,
    /// Whether a colour may follow the descriptor.
    pub has_custom_border: bool,
    pub seamful_cubes: Field,
}

#[rustfmt::skip]
pub const G13_SAMPLER: SamplerFields = SamplerFields {
    min_lod: Field::new("minimum LOD", 0, 10, Driver),
    max_lod: Field::new("maximum LOD", 10, 10, Driver),
    anisotropy_log2: Field::new("anisotropy", 20, 3, Driver),
    magnify: Field::new("magnification filter", 23, 2, Driver),
    minify: Field::new("minification filter", 25, 2, Driver),
    mip: Field::new("mip filter", 27, 2, Driver),
    wrap: [
        Field::new("wrap mode", 29, 3, Driver),
        Field::new("wrap mode", 32, 3, Driver),
        Field::new("wrap mode", 35, 3, Driver),
    ],
    unnormalized: Field::new("unnormalized", 38, 1, Driver),
    compare: Field::new("compare function", 39, 3, Driver),
    compare_enable: Field::new("compare enable", 42, 1, Driver),
    border: Field::new("border colour", 55, 2, Driver),
    has_custom_border: true,
    seamful_cubes: Field::new("seamful cubes", 57, 1, Driver),
};

#[rustfmt::skip]
pub const APPLE9_SAMPLER: SamplerFields = SamplerFields {
    anisotropy_log2: Field::new("anisotropy", 20, 3, Hardware),
    unnormalized: Field::new("unnormalized", 38, 1, Captured),
    border: Field::new("border colour", 61, 2, Driver),
    has_custom_border: false,
    seamful_cubes: Field::new("seamful cubes", 63, 1, Driver),
    ..G13_SAMPLER
};

impl Generation {
    pub const fn texture_fields(self) -> &'static SurfaceFields {
        match self {
            Self::G13 => &G13_TEXTURE,
            Self::Apple9 => &APPLE9_TEXTURE,
        }
    }

    pub const fn pbe_fields(self) -> &'static SurfaceFields {
        match self {
            Self::G13 => &G13_PBE,
            Self::Apple9 => &APPLE9_PBE,
        }
    }

    pub const fn sampler_fields(self) -> &'static SamplerFields {
        match self {
            Self::G13 => &G13_SAMPLER,
            Self::Apple9 => &APPLE9_SAMPLER,
        }
    }
}
