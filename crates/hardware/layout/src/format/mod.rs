//! Hardware pixel formats. A format is a channel arrangement and a number type; the order of
//! components is not part of it, but of the swizzle in a descriptor.

mod channels;
pub mod numbers;
mod texel;
mod vulkan;

pub use channels::Channels;
pub use vulkan::{Aspects, Capabilities, VulkanFormat};

coded_enum! {
    /// What the bits of a channel mean.
    NumberType {
        Unorm = 0,
        Snorm = 1,
        Uint = 2,
        Sint = 3,
        Float = 4,
    }
}

impl NumberType {
    /// Whether shaders see integers, which cannot be filtered or blended.
    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }

    /// The 32-bit value that shaders read as one.
    #[inline]
    pub const fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }
}

/// A format as the texture unit and the pixel back end know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PixelFormat {
    pub channels: Channels,
    pub number: NumberType,
    /// Whether the colour channels are sRGB-encoded.
    pub srgb: bool,
}

impl PixelFormat {
    /// The format of every stencil plane.
    pub const STENCIL: Self = Self::new(Channels::R8, NumberType::Uint);

    pub const fn new(channels: Channels, number: NumberType) -> Self {
        Self {
            channels,
            number,
            srgb: false,
        }
    }

    /// The integer format that moves elements of this size unchanged.
    pub const fn raw(element_bytes: u32) -> Option<Self> {
        let channels = match element_bytes {
            1 => Channels::R8,
            2 => Channels::R16,
            4 => Channels::R32,
            8 => Channels::R32G32,
            16 => Channels::R32G32B32A32,
            _ => return None,
        };
        Some(Self::new(channels, NumberType::Uint))
    }

    /// The same bits without the sRGB transfer function.
    pub const fn linear(self) -> Self {
        Self::new(self.channels, self.number)
    }

    /// The size of one pixel, or of one block of a block format.
    #[inline]
    pub const fn element_bytes(self) -> u32 {
        self.channels.element_bytes()
    }

    /// Whether the number type has a meaning for these channels.
    pub fn is_valid(self) -> bool {
        use Channels::*;
        use NumberType::*;
        let numbers: &[NumberType] = match self.channels {
            R16 | R16G16 | R16G16B16A16 => NumberType::ALL,
            R32 | R32G32 | Rgb32Marker | R32G32B32A32 => &[Uint, Sint, Float],
            R8 | R8G8 | R8G8B8A8 | R10G10B10A2 => &[Unorm, Snorm, Uint, Sint],
            R11G11B10 | R9G9B9E5 | Bc6hSigned | Bc6hUnsigned => &[Float],
            EacR11 | EacRg11 | Bc4 | Bc5 => &[Unorm, Snorm],
            astc if (Astc4x4 as u8..=Astc12x12 as u8).contains(&(astc as u8)) => &[Unorm, Float],
            _ => &[Unorm],
        };
        let srgb_fits = self.number == Unorm && self.channels.bits()[0] == 8;
        numbers.contains(&self.number) && (!self.srgb || srgb_fits)
    }
}

coded_enum! {
    /// One entry of a swizzle: a channel or a constant.
    Component {
        R = 0,
        G = 1,
        B = 2,
        A = 3,
        One = 4,
        Zero = 5,
    }
}

impl Component {
    /// The index of the channel, or `None` for a constant.
    #[inline]
    pub const fn channel(self) -> Option<usize> {
        match self {
            Self::One | Self::Zero => None,
            channel => Some(channel as usize),
        }
    }
}

/// For each of four outputs, the input that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Swizzle(pub [Component; 4]);

impl Swizzle {
    pub const IDENTITY: Self = Self::from_letters(b"RGBA");

    /// A swizzle written as in `b"BGR1"`; meant for constants.
    ///
    /// # Panics
    /// On a letter other than `R`, `G`, `B`, `A`, `0` and `1`.
    pub const fn from_letters(letters: &[u8; 4]) -> Self {
        const fn component(letter: u8) -> Component {
            match letter {
                b'R' => Component::R,
                b'G' => Component::G,
                b'B' => Component::B,
                b'A' => Component::A,
                b'1' => Component::One,
                b'0' => Component::Zero,
                _ => panic!("a swizzle is spelt with R, G, B, A, 0 and 1"),
            }
        }
        let [r, g, b, a] = *letters;
        Self([component(r), component(g), component(b), component(a)])
    }

    /// Rearranges `inputs`, given the two constants.
    #[inline]
    pub fn apply<T: Copy>(self, inputs: [T; 4], zero: T, one: T) -> [T; 4] {
        self.0.map(|component| match component {
            Component::Zero => zero,
            Component::One => one,
            channel => inputs[channel as usize],
        })
    }

    /// This swizzle followed by `view`.
    pub fn then(self, view: Self) -> Self {
        Self(view.apply(self.0, Component::Zero, Component::One))
    }

    /// The swizzle that writes what this one reads. A channel that nothing reads takes red.
    pub fn inverse(self) -> Self {
        Self(std::array::from_fn(|channel| {
            let reader = self
                .0
                .iter()
                .position(|input| input.channel() == Some(channel));
            Self::IDENTITY.0[reader.unwrap_or(0)]
        }))
    }
}
