//! Converts between the numbers that shaders compute and the bits that formats store.

use russet_ir::{Builder, Machine, Packing, Unpacking, Value, Values};
use russet_layout::{Channels, NumberType, Swizzle, VulkanFormat};

const HALF_EXPONENT_AND_MANTISSA_BITS: u32 = 15;

/// A format whose channels are bit fields, from the lowest bit up. No field crosses a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Encoding {
    /// Zero for an absent channel.
    pub bits: [u32; 4],
    pub number: NumberType,
    /// Integers that shaders read as floats.
    pub scaled: bool,
    pub srgb: bool,
    /// The channel behind each of red, green, blue and alpha.
    pub swizzle: Swizzle,
}

impl From<&VulkanFormat> for Encoding {
    fn from(format: &VulkanFormat) -> Self {
        let pixel = format.pixel;
        Self {
            bits: pixel.channels.bits(),
            number: pixel.number,
            scaled: false,
            srgb: pixel.srgb,
            swizzle: format.swizzle,
        }
    }
}

fn low_bits(count: u32) -> u32 {
    u32::MAX.checked_shr(32 - count).unwrap_or(0)
}

impl Encoding {
    pub fn size_bytes(&self) -> u32 {
        self.bits.iter().sum::<u32>() / 8
    }

    /// Each channel that is present, after its word and its first bit there.
    pub fn fields(&self) -> impl Iterator<Item = (usize, u32, usize)> {
        (0..4)
            .filter(|&channel| self.bits[channel] != 0)
            .map(|channel| {
                let first: u32 = self.bits[..channel].iter().sum();
                (first as usize / 32, first % 32, channel)
            })
    }

    /// For each word, the bits of the components that `selected` picks from red, green, blue and alpha.
    pub fn word_masks(&self, selected: impl Fn(usize) -> bool) -> [u32; 4] {
        let components = self.swizzle.inverse().0;
        let mut masks = [0; 4];
        for (word, first, channel) in self.fields() {
            if components[channel].channel().is_some_and(&selected) {
                masks[word] |= low_bits(self.bits[channel]) << first;
            }
        }
        masks
    }

    /// The number in the field of a channel, which starts at bit `first` of `word`.
    pub fn decode_channel(&self, b: &Builder, channel: usize, word: Value, first: u32) -> Value {
        let bits = self.bits[channel];
        let signed = matches!(self.number, NumberType::Snorm | NumberType::Sint);
        let field = || {
            if signed {
                b.signed_field(word, first, bits)
            } else {
                b.unsigned_field(word, first, bits)
            }
        };
        let float = || {
            if signed {
                b.i2f(field())
            } else {
                b.u2f(field())
            }
        };
        let unpack = |part| {
            b.machine(Machine::Unpack { part, signed }, &[word])[(first / bits % 2) as usize]
        };
        match (self.number, bits) {
            (NumberType::Uint | NumberType::Sint, _) if self.scaled => float(),
            (NumberType::Uint | NumberType::Sint, _) | (NumberType::Float, 32) => field(),
            (NumberType::Float, 16) => b.half2f(b.ushr(word, first)),
            // Small floats are halves without the sign and the mantissa's end.
            (NumberType::Float, _) => {
                b.half2f(b.ishl(field(), HALF_EXPONENT_AND_MANTISSA_BITS - bits))
            }
            (_, 8) => unpack(if first < 16 {
                Unpacking::LowBytes
            } else {
                Unpacking::HighBytes
            }),
            (_, 16) => unpack(Unpacking::Halves),
            (NumberType::Unorm, _) => b.fmul(float(), 1.0 / low_bits(bits) as f32),
            (NumberType::Snorm, _) => {
                b.fmax(b.fmul(float(), 1.0 / low_bits(bits - 1) as f32), -1.0)
            }
        }
    }

    /// Red, green, blue and alpha, given the decoded channels.
    pub fn arrange(&self, b: &Builder, channels: [Value; 4]) -> [Value; 4] {
        let one = if self.scaled {
            NumberType::Float.one()
        } else {
            self.number.one()
        };
        self.swizzle.apply(channels, b.constant(0), b.constant(one))
    }

    pub fn decode(&self, b: &Builder, words: &[Value]) -> [Value; 4] {
        let mut channels = [b.constant(0); 4];
        for (word, first, channel) in self.fields() {
            channels[channel] = self.decode_channel(b, channel, words[word], first);
        }
        self.convert_srgb(self.arrange(b, channels), |value| srgb_to_linear(b, value))
    }

    pub fn encode(&self, b: &Builder, color: [Value; 4]) -> Values {
        let color = self.convert_srgb(color, |value| linear_to_srgb(b, value));
        let zero = b.constant(0);
        let mut channels = self.swizzle.inverse().apply(color, zero, zero);
        channels[self.fields().count()..].fill(zero);
        let pack = |packing, values: &[Value]| b.machine(Machine::Pack(packing), values)[0];
        let word_count = self.size_bytes().div_ceil(4) as usize;
        match (self.number, self.bits) {
            (NumberType::Unorm, [8, ..]) => {
                Values::from_slice(&[pack(Packing::Unorm4x8, &channels)])
            }
            (NumberType::Unorm, [10, ..]) => {
                Values::from_slice(&[pack(Packing::Rgb10A2, &channels)])
            }
            (NumberType::Unorm, [16, ..]) => channels
                .chunks(2)
                .take(word_count)
                .map(|pair| pack(Packing::Unorm2x16, pair))
                .collect(),
            (NumberType::Float, bits) if bits == Channels::R11G11B10.bits() => {
                Values::from_slice(&[pack(Packing::Rg11B10Float, &channels[..3])])
            }
            _ => {
                let mut words = Values::from_elem(zero, word_count);
                for (word, first, channel) in self.fields() {
                    let field = encode_field(
                        b,
                        self.number,
                        b.constant(self.bits[channel]),
                        channels[channel],
                    );
                    words[word] = b.ior(words[word], b.ishl(field, first));
                }
                words
            }
        }
    }

    fn convert_srgb(
        &self,
        [r, g, b, a]: [Value; 4],
        convert: impl Fn(Value) -> Value,
    ) -> [Value; 4] {
        if self.srgb {
            [convert(r), convert(g), convert(b), a]
        } else {
            [r, g, b, a]
        }
    }
}

/// The field of 1 to 32 `bits` that is nearest to `value`. Constant sizes fold to the plain sequence.
pub(crate) fn encode_field(b: &Builder, number: NumberType, bits: Value, value: Value) -> Value {
    let mask = b.ushr(!0u32, b.isub(32, bits));
    let largest_signed = b.ushr(mask, 1);
    match number {
        NumberType::Unorm => b.f2u(b.fround_even(b.fmul(b.fsat(value), b.u2f(mask)))),
        NumberType::Snorm => {
            let clamped = b.select(b.fne(value, value), 0, b.fclamp(value, -1.0, 1.0));
            b.iand(
                b.f2i(b.fround_even(b.fmul(clamped, b.u2f(largest_signed)))),
                mask,
            )
        }
        NumberType::Uint => b.umin(value, mask),
        NumberType::Sint => b.iand(
            b.imax(b.imin(value, largest_signed), b.inot(largest_signed)),
            mask,
        ),
        NumberType::Float => {
            let unsigned = b.iand(
                b.f2half(b.select(b.flt(value, 0.0), 0, value)),
                low_bits(HALF_EXPONENT_AND_MANTISSA_BITS),
            );
            let small = b.ushr(unsigned, b.isub(HALF_EXPONENT_AND_MANTISSA_BITS, bits));
            b.select(
                b.ieq(bits, 32),
                value,
                b.select(b.ieq(bits, 16), b.f2half(value), small),
            )
        }
    }
}

fn srgb_to_linear(b: &Builder, encoded: Value) -> Value {
    let curve = b.fpow(b.ffma(encoded, 1.0 / 1.055, 0.055 / 1.055), 2.4);
    b.select(b.flt(0.04045, encoded), curve, b.fmul(encoded, 1.0 / 12.92))
}

fn linear_to_srgb(b: &Builder, linear: Value) -> Value {
    let curve = b.ffma(b.fpow(linear, 1.0 / 2.4), 1.055, -0.055);
    b.select(b.flt(0.003_130_8, linear), curve, b.fmul(linear, 12.92))
}
