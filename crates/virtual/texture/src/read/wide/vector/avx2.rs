//! The primitives in AVX2. Shifts by 32 or more, and conversions out of range, are not used.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::WIDTH;

pub(crate) fn is_supported() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c")
}

/// Runs intrinsics that touch no memory.
macro_rules! avx {
    ($body:expr) => {
        // SAFETY: by the parent module's invariant the CPU has these instructions.
        unsafe { $body }
    };
    ($intrinsic:expr, $a:ident, $b:ident) => {
        avx!($intrinsic($a.0, $b.0))
    };
}

macro_rules! compare {
    ($predicate:expr, $a:ident, $b:ident) => {
        avx!(_mm256_castps_si256(_mm256_cmp_ps::<{ $predicate }>(
            $a.0, $b.0
        )))
    };
}

macro_rules! unary_operations {
    ($($(#[$doc:meta])* $method:ident -> $result:ident = |$x:ident| $body:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $method(self) -> $result {
            let $x = self.0;
            $result(avx!($body))
        }
    )*};
}

#[derive(Clone, Copy)]
pub(crate) struct Floats(__m256);

/// Integers, or conditions in their top bits.
#[derive(Clone, Copy)]
pub(crate) struct Ints(__m256i);

binary_operations!(avx for Floats:
    Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps,
);
binary_operations!(avx for Ints:
    Add add _mm256_add_epi32, Sub sub _mm256_sub_epi32, Mul mul _mm256_mullo_epi32,
    BitAnd bitand _mm256_and_si256, BitOr bitor _mm256_or_si256, BitXor bitxor _mm256_xor_si256,
    Shl shl _mm256_sllv_epi32, Shr shr _mm256_srlv_epi32,
);

impl Ints {
    binary_operations!(avx -> Self:
        min _mm256_min_epi32,
        max _mm256_max_epi32,
        min_unsigned _mm256_min_epu32,
        exceeds _mm256_cmpgt_epi32,
        shift_right_signed _mm256_srav_epi32,
        /// The bits of `other` that are clear in `self`.
        clears _mm256_andnot_si256,
        /// Multiplies 16-bit halves, keeping the low bits.
        multiply_halves _mm256_mullo_epi16,
        /// The sum of the products of signed halves.
        dot_halves _mm256_madd_epi16,
        with_high_halves _mm256_blend_epi16::<0b1010_1010>,
        /// The lanes that the low three bits of `other` name.
        permute _mm256_permutevar8x32_epi32,
    );

    unary_operations! {
        as_floats -> Floats = |x| _mm256_castsi256_ps(x);
        to_floats -> Floats = |x| _mm256_cvtepi32_ps(x);
        /// Widens half floats, one in each lane.
        halves_to_floats -> Floats = |x| {
            _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256::<1>(x)))
        };
        /// Moves bit n of a byte to bit 2n.
        spread_byte -> Self = |x| {
            let spread_nibbles = _mm_setr_epi8(0, 1, 4, 5, 16, 17, 20, 21, 64, 65, 68, 69, 80, 81, 84, 85);
            let nibbles = _mm256_or_si256(x, _mm256_slli_epi32::<4>(x));
            let nibbles = _mm256_and_si256(nibbles, _mm256_set1_epi32(0x0f0f));
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(spread_nibbles), nibbles)
        };
    }

    #[inline(always)]
    pub fn splat(value: i32) -> Self {
        Self(avx!(_mm256_set1_epi32(value)))
    }

    #[inline(always)]
    pub fn from_array(words: &[u32; WIDTH]) -> Self {
        // SAFETY: both types are plain bits.
        Self(unsafe { transmute::<[u32; WIDTH], __m256i>(*words) })
    }

    #[inline(always)]
    pub fn to_array(self) -> [u32; WIDTH] {
        // SAFETY: both types are plain bits.
        unsafe { transmute::<__m256i, [u32; WIDTH]>(self.0) }
    }

    /// Chooses by the top bit.
    #[inline(always)]
    pub fn select(self, yes: Self, no: Self) -> Self {
        Floats(avx!(_mm256_blendv_ps(
            no.as_floats().0,
            yes.as_floats().0,
            self.as_floats().0
        )))
        .as_ints()
    }

    /// The top bit of each lane.
    #[inline(always)]
    pub fn to_mask(self) -> u32 {
        avx!(_mm256_movemask_ps(self.as_floats().0)) as u32
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        avx!(_mm256_testz_si256(self.0, self.0)) != 0
    }

    /// # Safety
    /// Each lane must be the index of a readable word from `words`.
    #[inline(always)]
    pub unsafe fn gather(self, words: *const u32) -> Self {
        // SAFETY: the caller vouches for each word.
        Self(unsafe { _mm256_i32gather_epi32::<4>(words.cast(), self.0) })
    }
}

impl Floats {
    binary_operations!(avx -> Self:
        /// `other` if either is NaN.
        min _mm256_min_ps,
        /// `other` if either is NaN.
        max _mm256_max_ps,
    );
    binary_operations!(compare -> Ints: is_below _CMP_LT_OQ, is_at_most _CMP_LE_OQ, equals _CMP_EQ_OQ,);

    unary_operations! {
        as_ints -> Ints = |x| _mm256_castps_si256(x);
        /// Truncates.
        to_ints -> Ints = |x| _mm256_cvttps_epi32(x);
        to_halves -> Ints = |x| _mm256_cvtepu16_epi32(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(x));
        floor -> Self = |x| _mm256_floor_ps(x);
        sqrt -> Self = |x| _mm256_sqrt_ps(x);
    }

    /// Each lane sees this lane of its quad.
    #[inline(always)]
    pub fn quad_lane(self, lane: usize) -> Self {
        Self(avx!(_mm256_permutevar_ps(
            self.0,
            Ints::splat(lane as i32).0
        )))
    }

    /// Swaps the number of a vector with the number of a lane within its quad.
    #[inline(always)]
    pub fn transpose_quads([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        avx!({
            let low = (_mm256_unpacklo_ps(a.0, b.0), _mm256_unpacklo_ps(c.0, d.0));
            let high = (_mm256_unpackhi_ps(a.0, b.0), _mm256_unpackhi_ps(c.0, d.0));
            [
                Self(_mm256_shuffle_ps::<0x44>(low.0, low.1)),
                Self(_mm256_shuffle_ps::<0xee>(low.0, low.1)),
                Self(_mm256_shuffle_ps::<0x44>(high.0, high.1)),
                Self(_mm256_shuffle_ps::<0xee>(high.0, high.1)),
            ]
        })
    }
}
