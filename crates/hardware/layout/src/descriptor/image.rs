//! Descriptors of images: textures are read, PBE descriptors are written.

use super::field::Words;
use super::tables::SurfaceFields;
use super::{DescriptorBytes, DescriptorError, Generation};
use crate::format::{Channels, Component, NumberType, PixelFormat, Swizzle};
use crate::image::{ImageLayout, ImageShape, LayoutError, Tiling};

coded_enum! {
    /// How coordinates address an image.
    Dimension {
        D1 = 0,
        D1Array = 1,
        D2 = 2,
        D2Array = 3,
        D2Multisample = 4,
        D3 = 5,
        Cube = 6,
        CubeArray = 7,
        D2MultisampleArray = 8,
    }
}

impl Dimension {
    pub const fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }

    pub const fn is_array(self) -> bool {
        matches!(
            self,
            Self::D1Array | Self::D2Array | Self::CubeArray | Self::D2MultisampleArray
        )
    }

    pub const fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Multisample | Self::D2MultisampleArray)
    }

    /// The layers in one array element.
    pub const fn faces(self) -> u32 {
        if self.is_cube() { 6 } else { 1 }
    }
}

coded_enum! {
    TilingCode {
        Linear = 0,
        Twiddled = 1,
        Tiled = 2,
    }
}

/// An image in GPU memory, from the first layer of a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Surface {
    pub dimension: Dimension,
    pub format: PixelFormat,
    pub tiling: Tiling,
    /// Of level 0, whichever levels are in view.
    pub width_px: u32,
    pub height_px: u32,
    /// Array elements, counting each face of a cube, or the depth of a 3D image.
    pub layers: u32,
    /// 1, or 2 or 4 with a multisampled dimension.
    pub samples: u32,
    pub mipmapped: bool,
    pub page_aligned_layers: bool,
    /// The GPU address of level 0 of the first layer.
    pub address: u64,
    /// The GPU address of the first layer's metadata, if the image is compressed.
    pub metadata_address: Option<u64>,
    /// The distance between the layers of a linear array. Other strides are implied.
    pub linear_layer_stride_bytes: Option<u64>,
}

impl Surface {
    /// A view of `layers` of the image at `address`. `format` must have the image's element size.
    pub fn view(
        layout: &ImageLayout,
        address: u64,
        dimension: Dimension,
        format: PixelFormat,
        layers: std::ops::Range<u32>,
    ) -> Self {
        let shape = layout.shape();
        let linear = matches!(shape.tiling, Tiling::Linear { .. });
        Self {
            dimension,
            format,
            tiling: shape.tiling,
            width_px: shape.width_px,
            height_px: shape.height_px,
            layers: layers.len() as u32,
            samples: shape.samples,
            mipmapped: shape.mipmapped,
            page_aligned_layers: shape.page_aligned_layers && !linear,
            address: address + u64::from(layers.start) * layout.layer_stride_bytes(),
            metadata_address: None,
            linear_layer_stride_bytes: (linear && layers.len() > 1)
                .then(|| layout.layer_stride_bytes()),
        }
    }

    /// Rows of pixels, as for a texel buffer or a window.
    pub const fn linear_2d(
        address: u64,
        format: PixelFormat,
        width_px: u32,
        height_px: u32,
        row_bytes: u32,
    ) -> Self {
        Self {
            dimension: Dimension::D2,
            format,
            tiling: Tiling::Linear { row_bytes },
            width_px,
            height_px,
            layers: 1,
            samples: 1,
            mipmapped: false,
            page_aligned_layers: false,
            address,
            metadata_address: None,
            linear_layer_stride_bytes: None,
        }
    }

    /// The layout that the hardware derives from this description.
    pub fn layout(&self) -> Result<ImageLayout, LayoutError> {
        ImageLayout::new(ImageShape {
            channels: self.format.channels,
            tiling: self.tiling,
            width_px: self.width_px,
            height_px: self.height_px,
            layers: self.layers,
            is_3d: self.dimension == Dimension::D3,
            samples: self.samples,
            mipmapped: self.mipmapped,
            page_aligned_layers: self.page_aligned_layers,
        })
    }

    fn is_linear(&self) -> bool {
        matches!(self.tiling, Tiling::Linear { .. })
    }

    fn pack(&self, swizzle: Swizzle, fields: &SurfaceFields) -> Result<Words, DescriptorError> {
        let mut words = Words::default();
        words.set(fields.dimension, self.dimension.code())?;
        words.set(fields.channels, self.format.channels.code())?;
        words.set(fields.number, self.format.number.code())?;
        for (field, component) in fields.swizzle.into_iter().zip(swizzle.0) {
            words.set(field, component.code())?;
        }
        if let Some(field) = fields.srgb {
            words.set(field, self.format.srgb)?;
        }
        if let Some(field) = fields.srgb_two_channels {
            words.set(field, self.format.srgb && self.format.channels.count() == 2)?;
        }
        words.set(fields.width, self.width_px)?;
        words.set(fields.height, self.height_px)?;
        match (self.dimension.is_multisampled(), self.samples) {
            (false, 1) | (true, 2 | 4) => words.set(fields.four_samples, self.samples == 4)?,
            (_, samples) => return Err(LayoutError::Samples(samples).into()),
        }
        words.set(fields.address, self.address)?;
        words.set(fields.mipmapped, self.mipmapped)?;
        words.set(
            fields.extended,
            self.mipmapped && fields.levels_are_extended,
        )?;
        if let Some(address) = self.metadata_address {
            words.set(fields.compressed, true)?;
            words.set(fields.extended, true)?;
            words.set(fields.metadata_address, address)?;
        }
        self.pack_tiling(&mut words, fields)?;
        Ok(words)
    }

    fn pack_tiling(
        &self,
        words: &mut Words,
        fields: &SurfaceFields,
    ) -> Result<(), DescriptorError> {
        let code = match self.tiling {
            Tiling::Linear { .. } => TilingCode::Linear,
            Tiling::Twiddled => TilingCode::Twiddled,
            Tiling::Tiled => TilingCode::Tiled,
        };
        words.set(fields.tiling, code.code())?;
        let elements = self.layers / self.dimension.faces();
        let Tiling::Linear { row_bytes } = self.tiling else {
            words.set(fields.layers, elements)?;
            return words.set(fields.page_aligned_layers, self.page_aligned_layers);
        };
        words.set(fields.row_bytes, row_bytes)?;
        match (self.linear_layer_stride_bytes, fields.linear_array) {
            _ if self.metadata_address.is_some() => {
                Err(DescriptorError::Unsupported("a compressed linear image"))
            }
            (Some(stride_bytes), Some([layers, stride])) => {
                words.set(fields.extended, true)?;
                words.set(layers, elements)?;
                words.set(stride, stride_bytes)
            }
            _ if self.layers == 1 => Ok(()),
            _ => Err(DescriptorError::Unsupported("a linear image with layers")),
        }
    }

    fn unpack(words: &Words, fields: &SurfaceFields) -> Result<(Self, Swizzle), DescriptorError> {
        if fields.sparse.is_some_and(|field| words.flag(field)) {
            return Err(DescriptorError::Unsupported(
                "residency for this sparse image",
            ));
        }
        let dimension = words.get_coded(fields.dimension, Dimension::from_code)?;
        let format = PixelFormat {
            channels: words.get_coded(fields.channels, Channels::from_code)?,
            number: words.get_coded(fields.number, NumberType::from_code)?,
            srgb: fields.srgb.is_some_and(|field| words.flag(field)),
        };
        if !format.is_valid() {
            return Err(DescriptorError::Format(format));
        }
        let mut swizzle = Swizzle::IDENTITY;
        for (component, field) in swizzle.0.iter_mut().zip(fields.swizzle) {
            *component = words.get_coded(field, Component::from_code)?;
        }
        let tiling = match words.get_coded(fields.tiling, TilingCode::from_code)? {
            TilingCode::Linear => Tiling::Linear {
                row_bytes: words.get_u32(fields.row_bytes),
            },
            TilingCode::Twiddled => Tiling::Twiddled,
            TilingCode::Tiled => Tiling::Tiled,
        };
        let linear = matches!(tiling, Tiling::Linear { .. });
        let linear_array = fields
            .linear_array
            .filter(|_| linear && words.flag(fields.extended));
        let elements = match linear_array {
            Some([layers, _]) => words.get_u32(layers),
            None if linear => 1,
            None => words.get_u32(fields.layers),
        };
        let surface = Self {
            dimension,
            format,
            tiling,
            width_px: words.get_u32(fields.width),
            height_px: words.get_u32(fields.height),
            layers: elements * dimension.faces(),
            samples: if dimension.is_multisampled() {
                2 << words.get(fields.four_samples)
            } else {
                1
            },
            mipmapped: words.flag(fields.mipmapped),
            page_aligned_layers: !linear && words.flag(fields.page_aligned_layers),
            address: words.get(fields.address),
            metadata_address: (!linear && words.flag(fields.compressed))
                .then(|| words.get(fields.metadata_address)),
            linear_layer_stride_bytes: linear_array.map(|[_, stride]| words.get(stride)),
        };
        Ok((surface, swizzle))
    }
}

/// An image that shaders sample or fetch from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureDescriptor {
    pub surface: Surface,
    /// The stored channel behind each component that the shader reads.
    pub swizzle: Swizzle,
    pub first_level: u32,
    pub last_level: u32,
}

impl TextureDescriptor {
    pub fn pack(&self, generation: Generation) -> Result<DescriptorBytes, DescriptorError> {
        let fields = generation.texture_fields();
        let mut words = self.surface.pack(self.swizzle, fields)?;
        words.set(fields.level, self.first_level)?;
        words.set(fields.last_level, self.last_level)?;
        Ok(words.to_bytes())
    }

    pub fn unpack(
        generation: Generation,
        bytes: &DescriptorBytes,
    ) -> Result<Self, DescriptorError> {
        let (fields, words) = (generation.texture_fields(), Words::from_bytes(bytes));
        let (surface, swizzle) = Surface::unpack(&words, fields)?;
        let [first_level, last_level] =
            [fields.level, fields.last_level].map(|field| get_level(&words, fields, field));
        Ok(Self {
            surface,
            swizzle,
            first_level,
            last_level,
        })
    }
}

/// Reads a level, which is zero if it lies in a third word that the descriptor does not announce.
fn get_level(words: &Words, fields: &SurfaceFields, field: super::Field) -> u32 {
    let present = !fields.levels_are_extended || words.flag(fields.extended);
    if present { words.get_u32(field) } else { 0 }
}

/// One level of an image that the pixel back end writes: a render target or a storage image.
///
/// Apple9 has no known sRGB bit here, so that flag is dropped. Block stores never use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PbeDescriptor {
    pub surface: Surface,
    /// The shader's component that each stored channel takes: [`Swizzle::inverse`] of the format's.
    pub swizzle: Swizzle,
    pub level: u32,
    /// The last level that the image has.
    pub last_level: u32,
}

impl PbeDescriptor {
    pub fn pack(&self, generation: Generation) -> Result<DescriptorBytes, DescriptorError> {
        let fields = generation.pbe_fields();
        let mut words = self.surface.pack(self.swizzle, fields)?;
        words.set(fields.level, self.level)?;
        if !self.surface.is_linear() {
            words.set(fields.last_level, self.last_level)?;
        }
        Ok(words.to_bytes())
    }

    pub fn unpack(
        generation: Generation,
        bytes: &DescriptorBytes,
    ) -> Result<Self, DescriptorError> {
        let (fields, words) = (generation.pbe_fields(), Words::from_bytes(bytes));
        let (surface, swizzle) = Surface::unpack(&words, fields)?;
        let level = get_level(&words, fields, fields.level);
        let last_level = if surface.is_linear() {
            0
        } else {
            get_level(&words, fields, fields.last_level)
        };
        Ok(Self {
            surface,
            swizzle,
            level,
            last_level,
        })
    }
}
