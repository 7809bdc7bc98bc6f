//! The table of channel arrangements.
//!
//! Evidence: Mesa's `cmdbuf.xml` for G13. The hardware-tested M4 driver and captures of Metal on
//! the A18 Pro use the same codes.

macro_rules! channels {
    ($($(#[$doc:meta])* $name:ident = $code:literal, $bytes:literal, $block:expr, $bits:expr;)*) => {
        coded_enum! {
            /// How an element (a pixel, or a block of pixels) is stored. Names list channels from
            /// the lowest bit up.
            Channels { $($(#[$doc])* $name = $code,)* }
        }

        impl Channels {
            /// The size of one element.
            #[inline]
            pub const fn element_bytes(self) -> u32 {
                match self { $(Self::$name => $bytes,)* }
            }

            /// The width and height of one element.
            #[inline]
            pub const fn block_px(self) -> [u32; 2] {
                match self { $(Self::$name => $block,)* }
            }

            /// The width of each channel, zero if it is absent. For a block format, the precision
            /// of the decoded channel.
            #[inline]
            pub const fn bits(self) -> [u32; 4] {
                match self { $(Self::$name => $bits,)* }
            }
        }
    };
}

// Name = code, bytes in an element, pixels in an element, bits in each channel.
channels! {
    R8 = 0x00, 1, [1, 1], [8, 0, 0, 0];
    R16 = 0x09, 2, [1, 1], [16, 0, 0, 0];
    R8G8 = 0x0a, 2, [1, 1], [8, 8, 0, 0];
    R5G6B5 = 0x0b, 2, [1, 1], [5, 6, 5, 0];
    R4G4B4A4 = 0x0c, 2, [1, 1], [4, 4, 4, 4];
    A1R5G5B5 = 0x0d, 2, [1, 1], [1, 5, 5, 5];
    R5G5B5A1 = 0x0e, 2, [1, 1], [5, 5, 5, 1];
    R32 = 0x21, 4, [1, 1], [32, 0, 0, 0];
    R16G16 = 0x23, 4, [1, 1], [16, 16, 0, 0];
    R11G11B10 = 0x25, 4, [1, 1], [11, 11, 10, 0];
    R10G10B10A2 = 0x26, 4, [1, 1], [10, 10, 10, 2];
    R9G9B9E5 = 0x27, 4, [1, 1], [9, 9, 9, 0];
    R8G8B8A8 = 0x28, 4, [1, 1], [8, 8, 8, 8];
    R32G32 = 0x31, 8, [1, 1], [32, 32, 0, 0];
    R16G16B16A16 = 0x32, 8, [1, 1], [16, 16, 16, 16];
    /// Not a format: Mesa's mark on three-word texel buffers. Its shaders load those themselves, but
    /// still fetch through the descriptor when out of bounds, and expect zero.
    Rgb32Marker = 0x36, 4, [1, 1], [32, 0, 0, 0];
    R32G32B32A32 = 0x38, 16, [1, 1], [32, 32, 32, 32];
    /// Two pixels that share their chroma.
    Gbgr422 = 0x40, 4, [2, 1], [8, 8, 8, 0];
    Bgrg422 = 0x41, 4, [2, 1], [8, 8, 8, 0];
    Etc2Rgb8 = 0x58, 8, [4, 4], [8, 8, 8, 0];
    Etc2Rgba8 = 0x59, 16, [4, 4], [8, 8, 8, 8];
    Etc2Rgb8A1 = 0x5a, 8, [4, 4], [8, 8, 8, 8];
    EacR11 = 0x5b, 8, [4, 4], [11, 0, 0, 0];
    EacRg11 = 0x5c, 16, [4, 4], [11, 11, 0, 0];
    Astc4x4 = 0x60, 16, [4, 4], [8, 8, 8, 8];
    Astc5x4 = 0x61, 16, [5, 4], [8, 8, 8, 8];
    Astc5x5 = 0x62, 16, [5, 5], [8, 8, 8, 8];
    Astc6x5 = 0x63, 16, [6, 5], [8, 8, 8, 8];
    Astc6x6 = 0x64, 16, [6, 6], [8, 8, 8, 8];
    Astc8x5 = 0x65, 16, [8, 5], [8, 8, 8, 8];
    Astc8x6 = 0x66, 16, [8, 6], [8, 8, 8, 8];
    Astc8x8 = 0x67, 16, [8, 8], [8, 8, 8, 8];
    Astc10x5 = 0x68, 16, [10, 5], [8, 8, 8, 8];
    Astc10x6 = 0x69, 16, [10, 6], [8, 8, 8, 8];
    Astc10x8 = 0x6a, 16, [10, 8], [8, 8, 8, 8];
    Astc10x10 = 0x6b, 16, [10, 10], [8, 8, 8, 8];
    Astc12x10 = 0x6c, 16, [12, 10], [8, 8, 8, 8];
    Astc12x12 = 0x6d, 16, [12, 12], [8, 8, 8, 8];
    Bc1 = 0x74, 8, [4, 4], [8, 8, 8, 8];
    Bc2 = 0x75, 16, [4, 4], [8, 8, 8, 8];
    Bc3 = 0x76, 16, [4, 4], [8, 8, 8, 8];
    Bc4 = 0x77, 8, [4, 4], [14, 0, 0, 0];
    Bc5 = 0x78, 16, [4, 4], [14, 14, 0, 0];
    Bc6hSigned = 0x79, 16, [4, 4], [16, 16, 16, 0];
    Bc6hUnsigned = 0x7a, 16, [4, 4], [16, 16, 16, 0];
    Bc7 = 0x7b, 16, [4, 4], [8, 8, 8, 8];
}

impl Channels {
    /// Whether an element holds more than one pixel.
    #[inline]
    pub const fn is_block(self) -> bool {
        self.block_px()[0] > 1
    }

    /// How many channels there are.
    pub fn count(self) -> usize {
        self.bits().iter().filter(|&&bits| bits != 0).count()
    }
}
