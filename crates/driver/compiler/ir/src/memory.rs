//! What the loads, stores and atomics of both intrinsic levels have in common.

use crate::Value;

/// A 64-bit integer or address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wide {
    pub low: Value,
    pub high: Value,
}

/// The size of one element in memory. Narrow loads zero-extend; narrow stores take the low bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Bits8,
    Bits16,
    Bits32,
}

impl Width {
    pub fn bytes(self) -> u32 {
        1 << self as u32
    }
}

/// The shape of a load or store. The address is a multiple of the element's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub width: Width,
    /// Consecutive elements: 1 to 4 words, or one narrower element.
    pub count: u8,
    /// Nothing writes this memory while the shader runs, so equal loads may be shared.
    pub read_only: bool,
    /// The address is valid even where control flow skips the load, so a preamble may do it.
    pub always_valid: bool,
}

impl Access {
    pub const fn words(count: u8) -> Self {
        Self {
            width: Width::Bits32,
            count,
            read_only: false,
            always_valid: false,
        }
    }

    pub const fn one(width: Width) -> Self {
        Self {
            width,
            count: 1,
            read_only: false,
            always_valid: false,
        }
    }

    pub const fn read_only(self) -> Self {
        Self {
            read_only: true,
            ..self
        }
    }

    /// Read-only, and valid whether or not control flow reaches the load.
    pub const fn always_valid(self) -> Self {
        Self {
            always_valid: true,
            ..self.read_only()
        }
    }

    pub fn bytes(self) -> u32 {
        self.width.bytes() * u32::from(self.count)
    }
}

/// A read-modify-write of one word, which gives the old word. Its data is `[value]`, or
/// `[value, expected]` for `CompareExchange`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Add,
    Subtract,
    FloatAdd,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange,
}
