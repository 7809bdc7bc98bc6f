//! A decoded texture descriptor.
//!
//! Texels are filtered in *filter units*: a plain unsigned normalised channel keeps its integer
//! value, which makes filtering eight bits exact, and is scaled afterwards. Other channels are
//! decoded first. Integers travel as the bits of a float.

use russet_layout::format::numbers::{half_to_float, max_unsigned, srgb_to_linear};
use russet_layout::{
    Border, Component, LayoutError, NumberType, PixelFormat, Swizzle, TextureDescriptor,
};
use russet_memory::AddressSpace;

use crate::Options;
use crate::image::Image;

/// The precision of an sRGB channel in a custom border colour.
const SRGB_BORDER_BITS: u32 = 12;

pub(crate) struct Texture<'space> {
    pub(super) image: Image<'space>,
    pub(super) format: PixelFormat,
    /// Names no channel that the format lacks.
    pub(super) swizzle: Swizzle,
    pub(super) first_level: u32,
    /// How many levels follow the first.
    pub(super) extra_levels: u32,
    pub(super) first_extent: [f32; 3],
    /// The value of one filter unit, for the channels that are scaled. The largest gives exactly 1.
    pub(super) units: [Option<f32>; 4],
    pub(super) may_have_solid_tiles: bool,
    pub(super) wide: Option<super::wide::WideTexture<'space>>,
}

/// The value of one filter unit, if the channel is scaled.
pub(super) fn unit(format: PixelFormat, channel: usize) -> Option<f32> {
    let bits = format.channels.bits()[channel];
    let plain_unorm = format.number == NumberType::Unorm && !format.channels.is_block();
    let scaled = plain_unorm && bits != 0 && !format.is_srgb_channel(channel);
    scaled.then(|| 1.0 / max_unsigned(bits) as f32)
}

impl<'space> Texture<'space> {
    pub fn new(
        space: &'space AddressSpace,
        descriptor: &TextureDescriptor,
        options: Options,
    ) -> Result<Self, LayoutError> {
        let image = Image::new(space, &descriptor.surface, options)?;
        let format = descriptor.surface.format;
        let bits = format.channels.bits();
        let stored = Swizzle(std::array::from_fn(|channel| {
            match (bits[channel], channel) {
                (0, 3) => Component::One,
                (0, _) => Component::Zero,
                _ => Swizzle::IDENTITY.0[channel],
            }
        }));
        let swizzle = stored.then(descriptor.swizzle);
        let first_level = descriptor.first_level.min(image.last_level());
        let may_have_solid_tiles = image.may_have_solid_tiles();
        Ok(Self {
            format,
            swizzle,
            first_level,
            extra_levels: descriptor.last_level.clamp(first_level, image.last_level())
                - first_level,
            first_extent: image.shape.extent_px(first_level).map(|size| size as f32),
            units: std::array::from_fn(|channel| unit(format, channel)),
            may_have_solid_tiles,
            wide: (!options.portable && !may_have_solid_tiles)
                .then(|| super::wide::WideTexture::new(&image, format, swizzle))
                .flatten(),
            image,
        })
    }

    /// A pixel of a format without blocks, in filter units.
    #[inline]
    pub(super) fn decode(&self, mut pixel: u128) -> [f32; 4] {
        if self.units[0].is_none() {
            let mut texel = self.format.decode(pixel).map(f32::from_bits);
            if self.units[3].is_some() {
                texel[3] = f32::from((pixel >> 24) as u8);
            }
            return texel;
        }
        self.format.channels.bits().map(|bits| {
            let field = pixel as u32 & ((1 << bits) - 1);
            pixel >>= bits;
            field as f32
        })
    }

    /// A border colour in filter units.
    pub(super) fn border(&self, border: Border, custom: &[u32; 4]) -> [f32; 4] {
        std::array::from_fn(|channel| match (border, channel) {
            (Border::Custom, _) => self.custom_border(channel, custom[channel]),
            (Border::OpaqueWhite, _) | (Border::OpaqueBlack, 3) => match self.units[channel] {
                Some(_) => max_unsigned(self.format.channels.bits()[channel]) as f32,
                None => f32::from_bits(self.format.number.one()),
            },
            _ => 0.0,
        })
    }

    /// Evidence: Mesa's `agx_border.c`. Each channel is encoded as in memory, but small floats
    /// are halves and sRGB has more bits.
    fn custom_border(&self, channel: usize, word: u32) -> f32 {
        let bits = self.format.channels.bits()[channel];
        match self.format.number {
            _ if bits == 0 => 0.0,
            _ if self.format.is_srgb_channel(channel) => {
                let largest = max_unsigned(SRGB_BORDER_BITS);
                srgb_to_linear((word & largest) as f32 / largest as f32)
            }
            NumberType::Float if bits < 32 => half_to_float(word),
            _ if self.units[channel].is_some() => (word & max_unsigned(bits)) as f32,
            _ => f32::from_bits(self.format.decode_channel(
                channel,
                word & max_unsigned(bits),
                bits,
            )),
        }
    }
}
