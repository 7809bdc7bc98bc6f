//! The data that a SIMD group works on.

use std::sync::atomic::{AtomicU32, Ordering};

/// Threads per SIMD group, on every generation. Lanes 4n to 4n + 3 form a quad: top left, top
/// right, bottom left, bottom right.
pub const LANES: usize = 32;

/// 32-bit uniform registers, on every generation.
pub const UNIFORM_WORDS: usize = 256;

/// Bit n stands for lane n.
pub type LaneMask = u32;

/// The numbers of the lanes in `mask`, in rising order.
#[inline]
pub fn active_lanes(mut mask: LaneMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// One word for each lane. Floats are held as their bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Lanes(pub [u32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self::splat(0);

    #[inline]
    pub const fn splat(word: u32) -> Self {
        Self([word; LANES])
    }

    #[inline(always)]
    pub fn from_fn(mut word: impl FnMut(usize) -> u32) -> Self {
        // Unlike `array::from_fn`, a loop is always inlined, and so gets the caller's vector instructions.
        let mut lanes = Self::ZERO;
        for lane in 0..LANES {
            lanes.0[lane] = word(lane);
        }
        lanes
    }

    /// The lanes whose top bit is set.
    #[inline(always)]
    pub fn to_mask(&self) -> LaneMask {
        (0..LANES).fold(0, |mask, lane| {
            mask | (self.0[lane].cast_signed() >> 31).cast_unsigned() & 1 << lane
        })
    }
}

/// The uniform registers. Only a preamble writes them, before the groups that share them start.
#[derive(Debug)]
#[repr(C)]
pub struct Uniforms([AtomicU32; UNIFORM_WORDS]);

impl Uniforms {
    /// Takes the first words from `words`; the rest are zero.
    pub fn new(words: &[u32]) -> Self {
        Self(std::array::from_fn(|index| {
            AtomicU32::new(words.get(index).copied().unwrap_or(0))
        }))
    }

    #[inline]
    pub fn word(&self, index: u8) -> u32 {
        self.0[usize::from(index)].load(Ordering::Relaxed)
    }

    /// The 64-bit value in words `index` and `index + 1`.
    #[inline]
    pub fn pair(&self, index: u8) -> u64 {
        u64::from(self.word(index)) | u64::from(self.word(index.wrapping_add(1))) << 32
    }

    #[inline]
    pub fn set_word(&self, index: u8, word: u32) {
        self.0[usize::from(index)].store(word, Ordering::Relaxed);
    }

    /// Sets a register counted in 16-bit halves. The index wraps at the end of the file.
    pub fn set_half(&self, half_index: u16, half: u16) {
        let (index, shift) = ((half_index / 2) as u8, 16 * (half_index % 2));
        self.set_word(
            index,
            self.word(index) & !(0xffff << shift) | u32::from(half) << shift,
        );
    }
}

impl Default for Uniforms {
    fn default() -> Self {
        Self([const { AtomicU32::new(0) }; UNIFORM_WORDS])
    }
}

impl Clone for Uniforms {
    fn clone(&self) -> Self {
        Self(std::array::from_fn(|index| {
            AtomicU32::new(self.word(index as u8))
        }))
    }
}
