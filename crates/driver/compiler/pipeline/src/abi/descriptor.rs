//! The bytes of each kind of descriptor. Write one into a set with `as_bytes`.
//!
//! | Vulkan type | Bytes |
//! |---|---|
//! | Sampler | [`Sampler`] |
//! | Sampled image, input attachment, uniform texel buffer | [`SampledImage`] |
//! | Combined image and sampler | [`SampledImage`], then [`Sampler`] |
//! | Storage image, storage texel buffer | [`StorageImage`] |
//! | Uniform or storage buffer, dynamic or not | [`Buffer`] |
//! | Inline uniform block | The data |

use ash::vk;
use russet_layout::{
    Border, Channels, Component, DescriptorBytes, Dimension, Generation, NumberType, PixelFormat,
    SamplerDescriptor, Surface, Swizzle, TextureDescriptor, VulkanFormat,
};
use zerocopy::{FromZeros, Immutable, IntoBytes};

use super::ZEROS;
use crate::Error;
use crate::limits::{MAX_TEXEL_BUFFER_ELEMENTS, TEXEL_BUFFER_ROW_TEXELS};

/// Where the sampler of a combined descriptor starts.
pub const COMBINED_SAMPLER_OFFSET_BYTES: u32 = size_of::<SampledImage>() as u32;

/// The size of one descriptor, or `None` for a type that the driver lacks.
pub fn descriptor_bytes(kind: vk::DescriptorType) -> Option<u32> {
    use vk::DescriptorType as Kind;
    let bytes = match kind {
        Kind::SAMPLER => size_of::<Sampler>(),
        Kind::SAMPLED_IMAGE | Kind::INPUT_ATTACHMENT | Kind::UNIFORM_TEXEL_BUFFER => {
            size_of::<SampledImage>()
        }
        Kind::COMBINED_IMAGE_SAMPLER => size_of::<SampledImage>() + size_of::<Sampler>(),
        Kind::STORAGE_IMAGE | Kind::STORAGE_TEXEL_BUFFER => size_of::<StorageImage>(),
        Kind::UNIFORM_BUFFER
        | Kind::STORAGE_BUFFER
        | Kind::UNIFORM_BUFFER_DYNAMIC
        | Kind::STORAGE_BUFFER_DYNAMIC => size_of::<Buffer>(),
        Kind::INLINE_UNIFORM_BLOCK => 1,
        _ => return None,
    };
    Some(bytes as u32)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoBytes, Immutable)]
#[repr(C)]
pub struct Buffer {
    pub(crate) address: u64,
    pub(crate) size_bytes: u32,
    padding: u32,
}

impl Buffer {
    pub const NULL: Self = Self::new(ZEROS.address(), 0);

    pub const fn new(address: u64, size_bytes: u32) -> Self {
        Self {
            address,
            size_bytes,
            padding: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, FromZeros, IntoBytes, Immutable)]
#[repr(C)]
pub struct Sampler {
    pub(crate) entry: DescriptorBytes,
    /// With a custom border, `entry` has a border of zeros and this one a border of ones.
    second_entry: DescriptorBytes,
    pub(crate) border_color: [u32; 4],
    /// The hardware has no field for it.
    pub(crate) lod_bias: f32,
    pub(crate) has_custom_border: u32,
    pub(crate) compare_op: u32,
    padding: u32,
}

impl Sampler {
    pub fn new(sampler: &SamplerDescriptor, lod_bias: f32) -> Result<Self, Error> {
        let packed = sampler.pack(Generation::Apple9)?;
        let mut descriptor = Self {
            lod_bias,
            ..Self::new_zeroed()
        };
        descriptor.entry[..packed.len()].copy_from_slice(&packed);
        Ok(descriptor)
    }

    /// A sampler whose border is the words of a `VkClearColorValue`. It reads as transparent black
    /// unless the pipeline's layout has [custom borders](super::PipelineLayout::with_custom_borders).
    pub fn with_custom_border(
        sampler: &SamplerDescriptor,
        lod_bias: f32,
        border_color: [u32; 4],
        compare_op: vk::CompareOp,
    ) -> Result<Self, Error> {
        let with = |border| Self::new(&SamplerDescriptor { border, ..*sampler }, lod_bias);
        Ok(Self {
            second_entry: with(Border::OpaqueWhite)?.entry,
            border_color,
            has_custom_border: 1,
            compare_op: compare_op.as_raw() as u32,
            ..with(Border::TransparentBlack)?
        })
    }

    pub fn has_custom_border(&self) -> bool {
        self.has_custom_border != 0
    }

    /// The entry of the sampler table.
    pub fn entry(&self) -> &DescriptorBytes {
        &self.entry
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromZeros, IntoBytes, Immutable)]
#[repr(C)]
pub struct SampledImage {
    pub(crate) entry: DescriptorBytes,
    /// Of the view's first level: width, height, and depth or array elements.
    pub(crate) size: [u32; 3],
    pub(crate) last_layer: u32,
    pub(crate) levels: u32,
    pub(crate) samples: u32,
    /// For each component that is read, the one of a custom border that stands behind it.
    pub(crate) border_channels: [u8; 4],
    pub(crate) number_type: u32,
}

impl SampledImage {
    /// Makes a custom border follow the view's swizzle, which excludes the format's own.
    pub fn with_view_swizzle(self, view: Swizzle) -> Self {
        Self {
            border_channels: view.apply([0, 1, 2, 3], 0, 0),
            ..self
        }
    }

    pub fn new(texture: &TextureDescriptor) -> Result<Self, Error> {
        let mut texture = *texture;
        let surface = &mut texture.surface;
        // No source shows how shaders sample one-dimensional images.
        surface.dimension = match surface.dimension {
            Dimension::D1 => Dimension::D2,
            Dimension::D1Array => Dimension::D2Array,
            other => other,
        };
        let minify = |size| russet_layout::image::minify(size, texture.first_level);
        let elements = match surface.dimension {
            Dimension::D3 => minify(surface.layers),
            dimension => surface.layers / dimension.faces(),
        };
        Ok(Self {
            size: [
                minify(surface.width_px),
                minify(surface.height_px),
                elements,
            ],
            last_layer: elements.saturating_sub(1),
            levels: texture.last_level.saturating_sub(texture.first_level) + 1,
            samples: surface.samples,
            border_channels: [0, 1, 2, 3],
            number_type: surface.format.number as u32,
            entry: texture.pack(Generation::Apple9)?,
        })
    }

    /// Shaders read an input attachment as an array, at the layer that they render to.
    pub fn input_attachment(texture: &TextureDescriptor) -> Result<Self, Error> {
        let dimension = if texture.surface.samples > 1 {
            Dimension::D2MultisampleArray
        } else {
            Dimension::D2Array
        };
        Self::new(&TextureDescriptor {
            surface: Surface {
                dimension,
                ..texture.surface
            },
            ..*texture
        })
    }

    pub fn texel_buffer(
        address: u64,
        size_bytes: u64,
        format: &VulkanFormat,
    ) -> Result<Self, Error> {
        match fold_texel_buffer(address, size_bytes, format) {
            Some((texture, elements)) => Ok(Self {
                size: [elements, 1, 1],
                ..Self::new(&texture)?
            }),
            None => Ok(Self::null()),
        }
    }

    /// Reads as zero, and has no size.
    pub fn null() -> Self {
        let format = PixelFormat::new(Channels::R8, NumberType::Unorm);
        let texture = TextureDescriptor {
            surface: Surface::linear_2d(ZEROS.address(), format, 1, 1, 16),
            swizzle: Swizzle([Component::Zero; 4]),
            first_level: 0,
            last_level: 0,
        };
        let entry = texture
            .pack(Generation::Apple9)
            .expect("every field of the null texture fits");
        Self {
            entry,
            ..Self::new_zeroed()
        }
    }
}

/// The linear image that stands for a texel buffer, and its length; `None` if it is empty.
fn fold_texel_buffer(
    address: u64,
    size_bytes: u64,
    format: &VulkanFormat,
) -> Option<(TextureDescriptor, u32)> {
    let element_bytes = format.pixel.element_bytes();
    let elements =
        (size_bytes / u64::from(element_bytes)).min(MAX_TEXEL_BUFFER_ELEMENTS.into()) as u32;
    let (width, height) = (
        TEXEL_BUFFER_ROW_TEXELS,
        elements.div_ceil(TEXEL_BUFFER_ROW_TEXELS),
    );
    let surface = Surface::linear_2d(address, format.pixel, width, height, width * element_bytes);
    (elements > 0).then_some((
        TextureDescriptor {
            surface,
            swizzle: format.swizzle,
            first_level: 0,
            last_level: 0,
        },
        elements,
    ))
}

/// Shaders load from it as from a texture. They address and encode stores themselves, because the
/// hardware's image write is known only for plain 2D images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromZeros, IntoBytes, Immutable)]
#[repr(C)]
pub struct StorageImage {
    pub(crate) sampled: SampledImage,
    /// Of the view's level, in its first layer.
    pub(crate) address: u64,
    pub(crate) layer_stride_bytes: u32,
    pub(crate) element_bytes: u32,
    /// The logarithms of a tile's width and height, the tiles in a row, and the number type's code.
    pub(crate) tiling_and_number: [u32; 4],
    /// For each of red, green, blue and alpha: how many bits it has, and where in the element.
    pub(crate) bits: [u32; 4],
    pub(crate) first_bit: [u32; 4],
}

impl StorageImage {
    /// A view of the texture's first level.
    pub fn new(texture: &TextureDescriptor) -> Result<Self, Error> {
        let mut texture = *texture;
        if texture.surface.dimension.is_cube() {
            texture.surface.dimension = Dimension::D2Array;
        }
        let layout = texture
            .surface
            .layout()
            .map_err(russet_layout::DescriptorError::from)?;
        let level = layout.levels().get(texture.first_level as usize);
        let level = level
            .ok_or_else(|| Error::Unsupported("a view of a level that the image lacks".into()))?;
        let format = texture.surface.format;
        let bits = format.channels.bits();
        let first_bit = [0, 1, 2, 3].map(|channel| bits[..channel].iter().sum());
        Ok(Self {
            sampled: SampledImage::new(&texture)?,
            address: texture.surface.address + level.offset_bytes,
            layer_stride_bytes: layout.layer_stride_bytes() as u32,
            element_bytes: format.element_bytes(),
            tiling_and_number: [
                level.tile_width_log2,
                level.tile_height_log2,
                level.tiles_per_row,
                format.number as u32,
            ],
            bits: texture.swizzle.apply(bits, 0, 0),
            first_bit: texture.swizzle.apply(first_bit, 0, 0),
        })
    }

    pub fn texel_buffer(
        address: u64,
        size_bytes: u64,
        format: &VulkanFormat,
    ) -> Result<Self, Error> {
        match fold_texel_buffer(address, size_bytes, format) {
            Some((texture, _)) => Ok(Self {
                sampled: SampledImage::texel_buffer(address, size_bytes, format)?,
                ..Self::new(&texture)?
            }),
            None => Ok(Self::null()),
        }
    }

    /// Reads as zero, and ignores stores.
    pub fn null() -> Self {
        Self {
            sampled: SampledImage::null(),
            ..Self::new_zeroed()
        }
    }
}
