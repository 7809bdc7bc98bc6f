//! Eight lanes in a vector. [`avx2`] and [`arrays`] give the same primitives; the rest is built here.
//!
//! Invariant: vectors are used only below [`super::serve`], after [`is_supported`], and on x86-64
//! everything is inlined into functions compiled for AVX2.

/// Implements an operator trait or defines a method for each row, from the backend's `$wrap!`.
macro_rules! binary_operations {
    ($wrap:ident for $type:ident: $($trait:ident $method:ident $operation:expr,)*) => {$(
        impl std::ops::$trait for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self($wrap!($operation, self, other))
            }
        }
    )*};
    ($wrap:ident -> $result:ident: $($(#[$doc:meta])* $method:ident $operation:expr,)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $method(self, other: Self) -> $result {
            $result($wrap!($operation, self, other))
        }
    )*};
}

#[cfg(any(test, not(target_arch = "x86_64")))]
mod arrays;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;

use russet_lanes::{LANES, Lanes, Operand};
use russet_memory::Window;

use crate::read::real::{EXPONENT_BIAS, Real, SIGNIFICAND_BITS};
#[cfg(not(target_arch = "x86_64"))]
pub(super) use arrays::{Floats, Ints, is_supported};
#[cfg(target_arch = "x86_64")]
pub(super) use avx2::{Floats, Ints, is_supported};

pub(super) const WIDTH: usize = 8;

impl Ints {
    #[inline(always)]
    pub fn load(operand: Operand, lane: usize) -> Self {
        match operand {
            Operand::Scalar(word) => Self::splat(word as i32),
            Operand::Lanes(lanes) => Self::from_array(&lanes.0.as_chunks().0[lane % LANES / WIDTH]),
        }
    }

    #[inline(always)]
    pub fn store(self, lanes: &mut Lanes, lane: usize) {
        lanes.0.as_chunks_mut().0[lane % LANES / WIDTH] = self.to_array();
    }

    /// Looks each lane up in a table of sixteen.
    #[inline(always)]
    pub fn look_up(self, [low, high]: &[[u32; WIDTH]; 2]) -> Self {
        (self << Self::splat(28)).select(
            Self::from_array(high).permute(self),
            Self::from_array(low).permute(self),
        )
    }

    /// Looks the low byte of each lane up.
    #[inline(always)]
    pub fn look_up_floats(self, table: &[f32; 256]) -> Floats {
        // SAFETY: a byte is a valid index.
        unsafe { (self & Self::splat(0xff)).gather(table.as_ptr().cast()) }.as_floats()
    }

    /// Looks each lane up in a window.
    #[inline(always)]
    pub fn look_up_words(self, window: &Window) -> Self {
        let indices = self.min_unsigned(Self::splat(window.last_index() as i32));
        // SAFETY: a window's words are readable up to its last index.
        unsafe { indices.gather(window.first()) }
    }

    /// The value that all lanes hold, if they agree.
    #[inline(always)]
    pub fn common(self) -> Option<i32> {
        let first = self.to_array()[0] as i32;
        (self ^ Self::splat(first)).is_zero().then_some(first)
    }

    /// Chooses by the top bit.
    #[inline(always)]
    pub fn select_floats(self, yes: Floats, no: Floats) -> Floats {
        self.select(yes.as_ints(), no.as_ints()).as_floats()
    }

    #[inline(always)]
    pub fn not(self) -> Self {
        self ^ Self::splat(-1)
    }
}

impl Floats {
    /// The first three lanes of each of a group's quads, one quad to a lane.
    #[inline(always)]
    pub fn quad_corners(operand: Operand) -> [Self; 3] {
        let mut vectors = [Self::splat(0.0); LANES / WIDTH];
        for (index, vector) in vectors.iter_mut().enumerate() {
            *vector = Self::load(operand, index * WIDTH);
        }
        let [first, second, third, _] = Self::transpose_quads(vectors);
        [first, second, third]
    }

    /// From the order of [`Self::quad_corners`] to all the lanes of each quad.
    #[inline(always)]
    pub fn spread_over_quads(self) -> [Self; LANES / WIDTH] {
        [
            self.quad_lane(0),
            self.quad_lane(1),
            self.quad_lane(2),
            self.quad_lane(3),
        ]
    }
}

impl Real for Floats {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Ints::splat(value.to_bits() as i32).as_floats()
    }

    #[inline(always)]
    fn load(operand: Operand, lane: usize) -> Self {
        Ints::load(operand, lane).as_floats()
    }

    #[inline(always)]
    fn load_corner<const CORNER: usize>(operand: Operand, lane: usize) -> Self {
        Self::load(operand, lane).quad_lane(CORNER)
    }

    #[inline(always)]
    fn integer_bits_to_float(self) -> Self {
        self.as_ints().to_floats()
    }

    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        self.max(other)
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        self.min(other)
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        (self.as_ints() & Ints::splat(i32::MAX)).as_floats()
    }

    #[inline(always)]
    fn round_down(self) -> Self {
        self.floor()
    }

    #[inline(always)]
    fn square_root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn if_not_below(self, other: Self, yes: Self, no: Self) -> Self {
        other.is_at_most(self).select_floats(yes, no)
    }

    #[inline(always)]
    fn exponent_and_significand(self) -> (Self, Self) {
        let bits = self.magnitude().as_ints();
        let exponent = (bits >> Ints::splat(SIGNIFICAND_BITS as i32)) - Ints::splat(EXPONENT_BIAS);
        let significand =
            bits & Ints::splat((1 << SIGNIFICAND_BITS) - 1) | Self::splat(1.0).as_ints();
        (exponent.to_floats(), significand.as_floats())
    }
}
