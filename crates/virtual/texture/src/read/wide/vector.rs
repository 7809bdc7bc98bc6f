//! Eight lanes in an AVX2 register.
//!
//! Invariant: these types are used only below [`super::serve`], which has checked the CPU's
//! features, and everything is inlined into functions compiled with them.

use std::arch::x86_64::*;
use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Shl, Shr, Sub};
use std::ptr::NonNull;

use russet_lanes::{LANES, Lanes, Operand};
use russet_memory::{GpuVa, Span};

use crate::read::real::{EXPONENT_BIAS, Real, SIGNIFICAND_BITS};

pub(super) const WIDTH: usize = 8;

pub(super) fn is_supported() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c")
}

/// Runs intrinsics that touch no memory.
macro_rules! avx {
    ($body:expr) => {
        // SAFETY: by the module's invariant the CPU has these instructions.
        unsafe { $body }
    };
}

#[derive(Clone, Copy)]
pub(super) struct Floats(__m256);

/// Integers, or conditions as all ones and all zeros.
#[derive(Clone, Copy)]
pub(super) struct Ints(__m256i);

macro_rules! operators {
    ($type:ident: $($trait:ident $method:ident $intrinsic:ident,)*) => {$(
        impl $trait for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(avx!($intrinsic(self.0, other.0)))
            }
        }
    )*};
}

macro_rules! methods {
    ($($(#[$doc:meta])* $method:ident $intrinsic:ident,)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $method(self, other: Self) -> Self {
            Self(avx!($intrinsic(self.0, other.0)))
        }
    )*};
}

operators!(Floats: Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps,);
operators!(Ints:
    Add add _mm256_add_epi32, Sub sub _mm256_sub_epi32, Mul mul _mm256_mullo_epi32,
    BitAnd bitand _mm256_and_si256, BitOr bitor _mm256_or_si256, BitXor bitxor _mm256_xor_si256,
    Shl shl _mm256_sllv_epi32, Shr shr _mm256_srlv_epi32,
);

impl Ints {
    methods! {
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
    }

    #[inline(always)]
    pub fn splat(value: i32) -> Self {
        Self(avx!(_mm256_set1_epi32(value)))
    }

    #[inline(always)]
    pub fn from_array(words: &[u32; WIDTH]) -> Self {
        // SAFETY: the array holds one vector, and the load needs no alignment.
        Self(unsafe { _mm256_loadu_si256(words.as_ptr().cast()) })
    }

    #[inline(always)]
    pub fn to_array(self) -> [u32; WIDTH] {
        // SAFETY: both types are plain bits.
        unsafe { std::mem::transmute::<__m256i, [u32; WIDTH]>(self.0) }
    }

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
    pub fn look_up(self, table: &[[u32; WIDTH]; 2]) -> Self {
        let low = Self(avx!(_mm256_permutevar8x32_epi32(
            Self::from_array(&table[0]).0,
            self.0
        )));
        let high = Self(avx!(_mm256_permutevar8x32_epi32(
            Self::from_array(&table[1]).0,
            self.0
        )));
        (self << Self::splat(28)).select(high, low)
    }

    /// Looks the low byte of each lane up.
    #[inline(always)]
    pub fn look_up_floats(self, table: &[f32; 256]) -> Floats {
        // SAFETY: a byte is a valid index.
        Floats(unsafe { _mm256_i32gather_ps::<4>(table.as_ptr(), (self & Self::splat(0xff)).0) })
    }

    #[inline(always)]
    fn first(self) -> i32 {
        avx!(_mm256_cvtsi256_si32(self.0))
    }

    /// The value that all lanes hold, if they agree.
    #[inline(always)]
    pub fn common(self) -> Option<i32> {
        let differences = (self ^ Self::splat(self.first())).0;
        (avx!(_mm256_testz_si256(differences, differences)) != 0).then_some(self.first())
    }

    #[inline(always)]
    pub fn with_high_halves(self, other: Self) -> Self {
        Self(avx!(_mm256_blend_epi16::<0b1010_1010>(self.0, other.0)))
    }

    /// Chooses by the top bit.
    #[inline(always)]
    pub fn select(self, yes: Self, no: Self) -> Self {
        self.select_floats(yes.as_floats(), no.as_floats())
            .as_ints()
    }

    #[inline(always)]
    pub fn select_floats(self, yes: Floats, no: Floats) -> Floats {
        Floats(avx!(_mm256_blendv_ps(no.0, yes.0, self.as_floats().0)))
    }

    /// The top bit of each lane.
    #[inline(always)]
    pub fn to_mask(self) -> u32 {
        avx!(_mm256_movemask_ps(self.as_floats().0)) as u32
    }

    #[inline(always)]
    pub fn not(self) -> Self {
        self ^ Self::splat(-1)
    }

    #[inline(always)]
    pub fn as_floats(self) -> Floats {
        Floats(avx!(_mm256_castsi256_ps(self.0)))
    }

    #[inline(always)]
    pub fn to_floats(self) -> Floats {
        Floats(avx!(_mm256_cvtepi32_ps(self.0)))
    }

    /// Widens half floats, one in each lane.
    #[inline(always)]
    pub fn halves_to_floats(self) -> Floats {
        Floats(avx!(_mm256_cvtph_ps(_mm_packus_epi32(
            _mm256_castsi256_si128(self.0),
            _mm256_extracti128_si256::<1>(self.0)
        ))))
    }

    /// Moves bit n of a byte to bit 2n.
    #[inline(always)]
    pub fn spread_byte(self) -> Self {
        const SPREAD_NIBBLES: [u32; WIDTH] = [
            0x0504_0100,
            0x1514_1110,
            0x4544_4140,
            0x5554_5150,
            0x0504_0100,
            0x1514_1110,
            0x4544_4140,
            0x5554_5150,
        ];
        let nibbles = (self | self << Self::splat(4)) & Self::splat(0x0f0f);
        Self(avx!(_mm256_shuffle_epi8(
            Self::from_array(&SPREAD_NIBBLES).0,
            nibbles.0
        )))
    }
}

impl Floats {
    #[inline(always)]
    pub fn as_ints(self) -> Ints {
        Ints(avx!(_mm256_castps_si256(self.0)))
    }

    #[inline(always)]
    pub fn to_halves(self) -> Ints {
        Ints(avx!(_mm256_cvtepu16_epi32(_mm256_cvtps_ph::<
            _MM_FROUND_TO_NEAREST_INT,
        >(self.0))))
    }

    /// The first three lanes of each of a group's quads, one quad to a lane.
    #[inline(always)]
    pub fn quad_corners(operand: Operand) -> [Self; 3] {
        let (a, b) = (Self::load(operand, 0).0, Self::load(operand, WIDTH).0);
        let (c, d) = (
            Self::load(operand, 2 * WIDTH).0,
            Self::load(operand, 3 * WIDTH).0,
        );
        avx!({
            let (first, second) = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
            [
                Self(_mm256_shuffle_ps::<0x44>(first, second)),
                Self(_mm256_shuffle_ps::<0xee>(first, second)),
                Self(_mm256_shuffle_ps::<0x44>(
                    _mm256_unpackhi_ps(a, b),
                    _mm256_unpackhi_ps(c, d),
                )),
            ]
        })
    }

    /// From the order of [`Self::quad_corners`] to all the lanes of each quad.
    #[inline(always)]
    pub fn spread_over_quads(self) -> [Self; LANES / WIDTH] {
        let mut vectors = [self; LANES / WIDTH];
        for (index, vector) in (0..).zip(&mut vectors) {
            *vector = Self(avx!(_mm256_permutevar_ps(self.0, Ints::splat(index).0)));
        }
        vectors
    }

    /// Truncates.
    #[inline(always)]
    pub fn to_ints(self) -> Ints {
        Ints(avx!(_mm256_cvttps_epi32(self.0)))
    }

    #[inline(always)]
    pub fn is_below(self, other: Self) -> Ints {
        Self(avx!(_mm256_cmp_ps::<_CMP_LT_OQ>(self.0, other.0))).as_ints()
    }

    #[inline(always)]
    pub fn is_at_most(self, other: Self) -> Ints {
        Self(avx!(_mm256_cmp_ps::<_CMP_LE_OQ>(self.0, other.0))).as_ints()
    }

    #[inline(always)]
    pub fn equals(self, other: Self) -> Ints {
        Self(avx!(_mm256_cmp_ps::<_CMP_EQ_OQ>(self.0, other.0))).as_ints()
    }
}

impl Real for Floats {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(avx!(_mm256_set1_ps(value)))
    }

    #[inline(always)]
    fn load(operand: Operand, lane: usize) -> Self {
        Ints::load(operand, lane).as_floats()
    }

    #[inline(always)]
    fn load_corner<const CORNER: usize>(operand: Operand, lane: usize) -> Self {
        Self(avx!(_mm256_permutevar_ps(
            Self::load(operand, lane).0,
            Ints::splat(CORNER as i32).0
        )))
    }

    #[inline(always)]
    fn integer_bits_to_float(self) -> Self {
        self.as_ints().to_floats()
    }

    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        Self(avx!(_mm256_max_ps(self.0, other.0)))
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        Self(avx!(_mm256_min_ps(self.0, other.0)))
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        (self.as_ints() & Ints::splat(i32::MAX)).as_floats()
    }

    #[inline(always)]
    fn round_down(self) -> Self {
        Self(avx!(_mm256_floor_ps(self.0)))
    }

    #[inline(always)]
    fn square_root(self) -> Self {
        Self(avx!(_mm256_sqrt_ps(self.0)))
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

/// GPU memory that any indices may be gathered from.
#[derive(Clone, Copy)]
pub(super) struct Words<'space> {
    first: NonNull<u8>,
    last_index: i32,
    space: PhantomData<Span<'space>>,
}

// SAFETY: as for `Span`, the memory is shared by design and only copied from.
unsafe impl Send for Words<'_> {}

impl<'space> Words<'space> {
    /// The words from `start` to the end of its span, up to 2 GiB of them.
    pub fn new(span: &Span<'space>, start: GpuVa) -> Option<Self> {
        let size_bytes = (span.start().0 + span.size_bytes())
            .checked_sub(start.0)?
            .min(1 << 31);
        let last_index = (size_bytes / 4).checked_sub(1)? as i32;
        Some(Self {
            first: span.host_for_read(start, size_bytes)?,
            last_index,
            space: PhantomData,
        })
    }

    #[inline(always)]
    pub fn size_bytes(&self) -> u64 {
        (self.last_index as u64 + 1) * 4
    }

    /// Replaces indices by their words. An index past the end reads the last word.
    ///
    /// Single loads beat the gather instruction on AMD's cores, and on Intel's with recent microcode.
    #[inline(always)]
    pub fn gather<const COUNT: usize>(&self, vectors: &mut [Ints; COUNT]) {
        let mut indices = [[0; WIDTH]; COUNT];
        for (indices, vector) in indices.iter_mut().zip(&*vectors) {
            *indices = vector.min_unsigned(Ints::splat(self.last_index)).to_array();
        }
        // Reading the indices back from memory is cheaper than extracting them from registers.
        for (vector, indices) in vectors.iter_mut().zip(std::hint::black_box(&indices)) {
            let mut words = [Ints::splat(0).0; WIDTH];
            for (word, &index) in words.iter_mut().zip(indices) {
                // SAFETY: `new` checked that the words up to the last index lie in the span.
                *word = Ints::splat(unsafe {
                    self.first
                        .cast::<i32>()
                        .add(index as usize)
                        .read_unaligned()
                })
                .0;
            }
            let [a, b, c, d, e, f, g, h] = words;
            *vector = Ints(avx!(_mm256_blend_epi32::<0xf0>(
                _mm256_blend_epi32::<0x0c>(
                    _mm256_blend_epi32::<0x02>(a, b),
                    _mm256_blend_epi32::<0x08>(c, d)
                ),
                _mm256_blend_epi32::<0xc0>(
                    _mm256_blend_epi32::<0x20>(e, f),
                    _mm256_blend_epi32::<0x80>(g, h)
                ),
            )));
        }
    }
}
