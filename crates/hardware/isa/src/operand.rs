//! Typed operands, shared by all instruction sets.

use std::ops::BitOr;

/// What an operand names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum File {
    /// An optional operand that is left out: `_`.
    #[default]
    None,
    /// A lane's own register: `r5`, `r5l`, `r5h`, `r4d`.
    Register,
    /// A register that all lanes share: `u5`.
    Uniform,
    /// An export word: `e5`. The exports of a launch program are its shader's uniforms.
    Export,
    /// A word of the lane's private frame: `f5`.
    Frame,
    /// An integer constant.
    Immediate,
    /// An 8-bit float constant: sign, three bits of exponent, four of fraction.
    Float,
    /// A predicate: `p0`.
    Predicate,
    /// A bound texture: `ts0`.
    Texture,
    /// A bound sampler: `ss0`.
    Sampler,
    /// An interpolation coefficient: `cf0`.
    Coefficient,
}

impl File {
    /// Whether operands of this file are numbered in 16-bit halves and have a size.
    pub const fn is_storage(self) -> bool {
        matches!(
            self,
            Self::Register | Self::Uniform | Self::Export | Self::Frame
        )
    }
}

/// The width of one element of an operand. Files that are not storage use [`Size::Word`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Size {
    Half,
    #[default]
    Word,
    Double,
}

impl Size {
    /// The number of 16-bit halves.
    pub const fn halves(self) -> u32 {
        1 << self as u32
    }
}

/// Modifiers and hints of an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub(crate) u8);

impl Flags {
    pub const NONE: Self = Self(0);
    /// A hint that the value is needed again soon ("cache").
    pub const KEEP: Self = Self(1);
    /// The last use ("discard"). On Apple9 the register then reads as zero.
    pub const RELEASE: Self = Self(1 << 1);
    pub const ABS: Self = Self(1 << 2);
    /// Applied after [`Self::ABS`].
    pub const NEGATE: Self = Self(1 << 3);
    pub const SIGN_EXTEND: Self = Self(1 << 4);
    /// A 16-bit operand is a bfloat, not an IEEE half.
    pub const BFLOAT: Self = Self(1 << 5);
    /// The width bit of an integer constant is set. The value is the same.
    pub const WIDE: Self = Self(1 << 6);

    /// Names in tables and assembly text, in bit order.
    pub(crate) const NAMES: [&str; 7] = ["keep", "release", "abs", "neg", "sx", "bfloat", "wide"];

    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Flags {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// One operand. A tuple is named by its first element; the instruction's fields give its length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operand {
    pub file: File,
    pub size: Size,
    pub flags: Flags,
    /// Storage files count 16-bit halves, so `r5` is 10. A constant holds its bits.
    pub number: u32,
}

impl Operand {
    pub const NONE: Self = Self::new(File::None, Size::Word, 0);

    /// `number` counts halves in storage files.
    pub const fn new(file: File, size: Size, number: u32) -> Self {
        Self {
            file,
            size,
            flags: Flags::NONE,
            number,
        }
    }

    /// 32-bit register `word`.
    pub const fn register(word: u32) -> Self {
        Self::new(File::Register, Size::Word, word * 2)
    }

    /// 32-bit uniform `word`.
    pub const fn uniform(word: u32) -> Self {
        Self::new(File::Uniform, Size::Word, word * 2)
    }

    /// 32-bit export `word`.
    pub const fn export(word: u32) -> Self {
        Self::new(File::Export, Size::Word, word * 2)
    }

    /// 32-bit `word` of the private frame.
    pub const fn frame(word: u32) -> Self {
        Self::new(File::Frame, Size::Word, word * 2)
    }

    pub const fn immediate(bits: u32) -> Self {
        Self::new(File::Immediate, Size::Word, bits)
    }

    pub const fn predicate(number: u32) -> Self {
        Self::new(File::Predicate, Size::Word, number)
    }

    pub const fn coefficient(number: u32) -> Self {
        Self::new(File::Coefficient, Size::Word, number)
    }

    /// The 8-bit float constant with exactly this value, if there is one.
    pub fn float(value: f32) -> Option<Self> {
        let magnitude = value.abs();
        let code = if magnitude < 0.25 {
            (magnitude * 64.0) as u32
        } else {
            (magnitude.to_bits() >> 19).wrapping_sub(124 << 4) & 0x7f
        };
        let operand = Self::new(File::Float, Size::Word, code | (value.to_bits() >> 31) << 7);
        (operand.float_value().to_bits() == value.to_bits()).then_some(operand)
    }

    /// The value of a [`File::Float`] constant, before modifiers.
    pub fn float_value(self) -> f32 {
        let code = self.number & 0x7f;
        let magnitude = if code < 16 {
            code as f32 / 64.0
        } else {
            f32::from_bits((code + (124 << 4)) << 19)
        };
        if self.number & 0x80 == 0 {
            magnitude
        } else {
            -magnitude
        }
    }

    /// The 32-bit word that the operand starts in.
    pub const fn word(self) -> u32 {
        self.number / 2
    }

    /// The low 16 bits.
    pub const fn low(self) -> Self {
        Self {
            size: Size::Half,
            ..self
        }
    }

    /// The high 16 bits of a word.
    pub const fn high(self) -> Self {
        Self {
            size: Size::Half,
            number: self.number + 1,
            ..self
        }
    }

    /// This word and the next, as 64 bits.
    pub const fn pair(self) -> Self {
        Self {
            size: Size::Double,
            ..self
        }
    }

    /// Adds flags.
    pub const fn with(self, flags: Flags) -> Self {
        Self {
            flags: Flags(self.flags.0 | flags.0),
            ..self
        }
    }

    pub const fn has(self, flags: Flags) -> bool {
        self.flags.contains(flags)
    }
}
