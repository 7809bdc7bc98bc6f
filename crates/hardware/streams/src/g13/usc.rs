//! USC words: the list that binds a shader's code, uniforms, textures and samplers.
//!
//! Words have different lengths, are packed without padding, and begin with their [`Tag`].
//! Code and pipeline addresses are offsets into the queue's 4 GiB shader heap.

use bitfield_struct::bitfield;

use crate::field::field_enum;

field_enum! {
    Tag {
        Shader = 0x0d,
        Uniform = 0x1d,
        Preamble = 0x38,
        UniformHigh = 0x3d,
        Shared = 0x4d,
        FragmentProperties = 0x58,
        NoPreamble = 0x88,
        Registers = 0x8d,
        Sampler = 0x9d,
        Texture = 0xdd,
    }
}

impl Tag {
    /// The length of the word that this tag begins.
    pub const fn word_bytes(self) -> Option<usize> {
        Some(match self {
            Self::NoPreamble => 2,
            Self::Shared | Self::FragmentProperties | Self::Registers => 4,
            Self::Shader => 6,
            Self::Uniform | Self::UniformHigh | Self::Preamble | Self::Sampler | Self::Texture => 8,
            Self::Reserved(_) => return None,
        })
    }
}

field_enum! {
    /// How many sampler registers a shader has. Extended ones have a border colour after each sampler.
    SamplerRegisters {
        Zero = 0,
        Compact4 = 1,
        Compact8 = 2,
        Compact12 = 3,
        Compact16 = 4,
        Extended8 = 6,
        Extended16 = 7,
    }
}

field_enum! {
    /// The shape of local memory: plain bytes, or the pixels of a tile.
    SharedLayout {
        Bytes = 0x24,
        Tile32x32 = 0x2f,
        Tile16x16 = 0x36,
        Tile32x16 = 0x3f,
    }
}

/// How many registers of each kind a shader needs. A count of zero groups means the most there is.
#[bitfield(u16)]
pub struct RegisterCounts {
    pub unknown_0: bool,
    #[bits(3)]
    pub uniform_groups_of_64: u8,
    #[bits(5)]
    pub texture_groups_of_8: u8,
    #[bits(3)]
    pub samplers: SamplerRegisters,
    #[bits(4)]
    pub preamble_groups_of_16: u8,
}

/// The first word of a vertex or fragment shader's state.
#[bitfield(u32)]
pub struct ShaderCounts {
    #[bits(16)]
    pub registers: RegisterCounts,
    #[bits(7)]
    pub coefficient_bindings: u8,
    #[bits(9)]
    pub unknown_23: u16,
}

/// Points at a list of USC words.
#[bitfield(u32)]
pub struct PipelinePointer {
    #[bits(6)]
    pub unknown_0: u8,
    #[bits(26)]
    pub offset_div_64: u32,
}

impl PipelinePointer {
    pub const fn offset_bytes(self) -> u32 {
        self.offset_div_64() << 6
    }
}

/// Copies memory into 16-bit uniform registers: the first 256, or with [`Tag::UniformHigh`] the rest.
#[bitfield(u64)]
pub struct Uniform {
    #[bits(8)]
    pub tag: Tag,
    pub first_half: u8,
    #[bits(4)]
    pub unknown_16: u8,
    /// Zero means 64.
    #[bits(6)]
    pub half_count: u8,
    #[bits(38)]
    pub address_div_4: u64,
}

impl Uniform {
    pub const fn address(self) -> u64 {
        self.address_div_4() << 2
    }

    /// The 16-bit registers that the word fills.
    pub const fn halves(self) -> std::ops::Range<usize> {
        let bank = if matches!(self.tag(), Tag::UniformHigh) {
            256
        } else {
            0
        };
        let first = bank + self.first_half() as usize;
        let count = if self.half_count() == 0 {
            64
        } else {
            self.half_count() as usize
        };
        first..first + count
    }
}

/// Copies descriptors into texture or sampler registers.
#[bitfield(u64)]
pub struct Descriptors {
    #[bits(8)]
    pub tag: Tag,
    pub first: u8,
    #[bits(4)]
    pub unknown_16: u8,
    #[bits(7)]
    pub count: u8,
    #[bits(36)]
    pub address_div_8: u64,
    pub unknown_63: bool,
}

impl Descriptors {
    pub const fn address(self) -> u64 {
        self.address_div_8() << 3
    }
}

/// Allocates local memory.
#[bitfield(u32)]
pub struct Shared {
    #[bits(8)]
    pub tag: Tag,
    pub enable: bool,
    pub unknown_9: bool,
    #[bits(6)]
    pub layout: SharedLayout,
    #[bits(2)]
    pub samples_log2: u8,
    #[bits(2)]
    pub unknown_18: u8,
    #[bits(4)]
    pub sample_stride_div_8: u8,
    /// Zero means 64 KiB.
    pub size_div_256: u8,
}

impl Shared {
    pub const fn size_bytes(self) -> u32 {
        match (self.enable(), self.size_div_256()) {
            (false, _) => 0,
            (true, 0) => 1 << 16,
            (true, size) => size as u32 * 256,
        }
    }
}

/// Names the main program, in six bytes.
#[bitfield(u64)]
pub struct Shader {
    #[bits(8)]
    pub tag: Tag,
    pub loads_varyings: bool,
    #[bits(7)]
    pub unknown_9: u8,
    pub code_offset: u32,
    __: u16,
}

#[bitfield(u32)]
pub struct Registers {
    #[bits(8)]
    pub tag: Tag,
    /// In 16-bit registers; zero means all 256.
    #[bits(5)]
    pub groups_of_8: u8,
    #[bits(5)]
    pub unknown_13: u8,
    /// The size class of each thread's stack.
    #[bits(4)]
    pub stack_bucket: u8,
    #[bits(10)]
    pub unknown_22: u16,
}

/// Names a program that one thread runs first, to fill uniform, texture and sampler registers.
/// This word or [`Tag::NoPreamble`] ends the list.
#[bitfield(u64)]
pub struct Preamble {
    #[bits(8)]
    pub tag: Tag,
    #[bits(24)]
    pub unknown_8: u32,
    pub code_offset: u32,
}

#[bitfield(u32)]
pub struct FragmentProperties {
    #[bits(8)]
    pub tag: Tag,
    /// Depth and stencil are tested before the shader runs, not when it asks.
    pub early_tests: bool,
    #[bits(23)]
    pub unknown_9: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_high_uniform_word_with_no_count_fills_64_halves() {
        let word = Uniform::from_bits(0x1000_u64 << 26 | 8 << 8 | 0x3d);
        assert_eq!((word.halves(), word.address()), (264..328, 0x4000));
    }

    #[test]
    fn every_tag_survives_a_round_trip() {
        for bits in 0..=u8::MAX {
            assert_eq!(Tag::from_bits(bits).into_bits(), bits);
        }
    }
}
