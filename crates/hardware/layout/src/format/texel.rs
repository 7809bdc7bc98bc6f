//! Decodes and encodes single pixels of formats that have no blocks.
//!
//! Values are in stored channel order: `f32` bits, or integers for an integer format.

use super::numbers::*;
use super::{Channels, NumberType, PixelFormat};

impl PixelFormat {
    /// Whether a channel is sRGB-encoded. Alpha never is.
    #[inline]
    pub const fn is_srgb_channel(self, channel: usize) -> bool {
        self.srgb && channel < 3
    }

    /// The channels of a pixel. Absent ones read as zero, and an absent fourth as one.
    #[inline]
    pub fn decode(self, mut pixel: u128) -> [u32; 4] {
        let mut values = [0, 0, 0, self.number.one()];
        if self.channels == Channels::R9G9B9E5 {
            values[..3].copy_from_slice(&shared_exponent_to_floats(pixel as u32).map(f32::to_bits));
            return values;
        }
        for (channel, bits) in self.channels.bits().into_iter().enumerate() {
            if bits != 0 {
                values[channel] =
                    self.decode_channel(channel, pixel as u32 & max_unsigned(bits), bits);
                pixel >>= bits;
            }
        }
        values
    }

    /// The value of one channel that holds `field` in `bits` bits.
    #[inline]
    pub fn decode_channel(self, channel: usize, field: u32, bits: u32) -> u32 {
        match (self.number, bits) {
            (NumberType::Unorm, 8) if self.is_srgb_channel(channel) => {
                SRGB_TO_LINEAR[field as usize & 0xff].to_bits()
            }
            (NumberType::Unorm, _) => unorm_to_float(field, bits).to_bits(),
            (NumberType::Snorm, _) => snorm_to_float(field, bits).to_bits(),
            (NumberType::Uint, _) | (NumberType::Float, 32) => field,
            (NumberType::Sint, _) => sign_extend(field, bits) as u32,
            (NumberType::Float, 16) => half_to_float(field).to_bits(),
            (NumberType::Float, _) => small_float_to_float(field, bits).to_bits(),
        }
    }

    /// The pixel nearest to `values`. Integers that do not fit are clamped.
    #[inline]
    pub fn encode(self, values: [u32; 4]) -> u128 {
        if self.channels == Channels::R9G9B9E5 {
            let [r, g, b, _] = values.map(f32::from_bits);
            return floats_to_shared_exponent([r, g, b]).into();
        }
        let mut pixel = 0;
        for (channel, bits) in self.channels.bits().into_iter().enumerate().rev() {
            if bits != 0 {
                pixel =
                    pixel << bits | u128::from(self.encode_channel(channel, values[channel], bits));
            }
        }
        pixel
    }

    #[inline]
    fn encode_channel(self, channel: usize, value: u32, bits: u32) -> u32 {
        let float = f32::from_bits(value);
        match (self.number, bits) {
            (NumberType::Unorm, 8) if self.is_srgb_channel(channel) => linear_to_srgb(float),
            (NumberType::Unorm, _) => float_to_unorm(float, bits),
            (NumberType::Snorm, _) => float_to_snorm(float, bits),
            (NumberType::Uint, _) => value.min(max_unsigned(bits)),
            (NumberType::Sint, _) => {
                let largest = (max_unsigned(bits) >> 1) as i32;
                (value as i32).clamp(!largest, largest) as u32 & max_unsigned(bits)
            }
            (NumberType::Float, 32) => value,
            (NumberType::Float, 16) => float_to_half(float),
            (NumberType::Float, _) => float_to_small_float(float, bits),
        }
    }
}
