//! The primitives of `avx2.rs` as loops over arrays, which the compiler vectorises for other hosts.

use std::array::from_fn;

use russet_layout::format::numbers::{float_to_half, half_to_float};
use russet_layout::image::spread_bits;

use super::WIDTH;
use crate::read::real::Real;

pub(crate) fn is_supported() -> bool {
    true
}

#[inline(always)]
fn zip<T: Copy, U>(a: [T; WIDTH], b: [T; WIDTH], operation: impl Fn(T, T) -> U) -> [U; WIDTH] {
    from_fn(|lane| operation(a[lane], b[lane]))
}

macro_rules! lanewise {
    ($operation:expr, $a:ident, $b:ident) => {
        zip($a.0, $b.0, $operation)
    };
}

#[derive(Clone, Copy)]
pub(crate) struct Floats([f32; WIDTH]);

#[derive(Clone, Copy)]
pub(crate) struct Ints([i32; WIDTH]);

binary_operations!(lanewise for Floats:
    Add add |a, b| a + b, Sub sub |a, b| a - b, Mul mul |a, b| a * b, Div div |a, b| a / b,
);
binary_operations!(lanewise for Ints:
    Add add i32::wrapping_add, Sub sub i32::wrapping_sub, Mul mul i32::wrapping_mul,
    BitAnd bitand |a, b| a & b, BitOr bitor |a, b| a | b, BitXor bitxor |a, b| a ^ b,
    Shl shl |a, b| a.wrapping_shl(b as u32), Shr shr |a, b| (a as u32).wrapping_shr(b as u32) as i32,
);

impl Ints {
    binary_operations!(lanewise -> Self:
        min i32::min,
        max i32::max,
        min_unsigned |a, b| (a as u32).min(b as u32) as i32,
        exceeds |a, b| -i32::from(a > b),
        shift_right_signed |a, b| a.wrapping_shr(b as u32),
        clears |a, b| !a & b,
        multiply_halves |a, b| a.wrapping_mul(b) & 0xffff | ((a >> 16) * (b >> 16)) << 16,
        dot_halves |a, b| (i32::from(a as i16) * i32::from(b as i16)).wrapping_add((a >> 16) * (b >> 16)),
        with_high_halves |a, b| a & 0xffff | b & !0xffff,
    );

    #[inline(always)]
    pub fn permute(self, lanes: Self) -> Self {
        Self(lanes.0.map(|lane| self.0[lane as usize % WIDTH]))
    }

    #[inline(always)]
    pub fn as_floats(self) -> Floats {
        Floats(self.to_array().map(f32::from_bits))
    }

    #[inline(always)]
    pub fn to_floats(self) -> Floats {
        Floats(self.0.map(|value| value as f32))
    }

    #[inline(always)]
    pub fn halves_to_floats(self) -> Floats {
        Floats(self.to_array().map(half_to_float))
    }

    #[inline(always)]
    pub fn spread_byte(self) -> Self {
        Self::from_array(&self.to_array().map(spread_bits))
    }

    #[inline(always)]
    pub fn splat(value: i32) -> Self {
        Self([value; WIDTH])
    }

    #[inline(always)]
    pub fn from_array(words: &[u32; WIDTH]) -> Self {
        Self(words.map(u32::cast_signed))
    }

    #[inline(always)]
    pub fn to_array(self) -> [u32; WIDTH] {
        self.0.map(i32::cast_unsigned)
    }

    #[inline(always)]
    pub fn select(self, yes: Self, no: Self) -> Self {
        Self(from_fn(|lane| {
            if self.0[lane] < 0 {
                yes.0[lane]
            } else {
                no.0[lane]
            }
        }))
    }

    #[inline(always)]
    pub fn to_mask(self) -> u32 {
        (0..WIDTH).fold(0, |mask, lane| mask | u32::from(self.0[lane] < 0) << lane)
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.0 == [0; WIDTH]
    }

    /// # Safety
    /// Each lane must be the index of a readable word from `words`.
    #[inline(always)]
    pub unsafe fn gather(self, words: *const u32) -> Self {
        // SAFETY: the caller vouches for each word.
        Self::from_array(
            &self
                .to_array()
                .map(|index| unsafe { words.add(index as usize).read_unaligned() }),
        )
    }
}

impl Floats {
    binary_operations!(lanewise -> Self: min f32::at_most, max f32::at_least,);
    binary_operations!(lanewise -> Ints:
        is_below |a, b| -i32::from(a < b),
        is_at_most |a, b| -i32::from(a <= b),
        equals |a, b| -i32::from(a == b),
    );

    #[inline(always)]
    pub fn as_ints(self) -> Ints {
        Ints::from_array(&self.0.map(f32::to_bits))
    }

    #[inline(always)]
    pub fn to_ints(self) -> Ints {
        Ints(self.0.map(|value| value as i32))
    }

    #[inline(always)]
    pub fn to_halves(self) -> Ints {
        Ints::from_array(&self.0.map(float_to_half))
    }

    #[inline(always)]
    pub fn floor(self) -> Self {
        Self(self.0.map(f32::floor))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0.map(f32::sqrt))
    }

    #[inline(always)]
    pub fn quad_lane(self, within: usize) -> Self {
        Self(from_fn(|lane| self.0[lane / 4 * 4 + within]))
    }

    #[inline(always)]
    pub fn transpose_quads(vectors: [Self; 4]) -> [Self; 4] {
        from_fn(|vector| Self(from_fn(|lane| vectors[lane % 4].0[lane / 4 * 4 + vector])))
    }
}
