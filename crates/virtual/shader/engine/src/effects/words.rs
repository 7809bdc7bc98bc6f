//! A group's 32 words as host vectors. The compiler does not vectorise loops that work on masks.

use fearless_simd::{mask32x16, prelude::*, u32x16};
use russet_lanes::{LANES, LaneMask, Lanes, Operand};

const HALF: usize = LANES / 2;

#[derive(Clone, Copy)]
pub struct Words<S: Simd>([u32x16<S>; 2]);

impl<S: Simd> Words<S> {
    #[inline(always)]
    pub fn new(simd: S, operand: Operand) -> Self {
        Self(match operand {
            Operand::Scalar(word) => [u32x16::splat(simd, word); 2],
            Operand::Lanes(Lanes(words)) => [
                u32x16::from_slice(simd, &words[..HALF]),
                u32x16::from_slice(simd, &words[HALF..]),
            ],
        })
    }

    #[inline(always)]
    pub fn store(self, Lanes(words): &mut Lanes) {
        self.0[0].store_slice(&mut words[..HALF]);
        self.0[1].store_slice(&mut words[HALF..]);
    }

    #[inline(always)]
    fn lanes_where(low: mask32x16<S>, high: mask32x16<S>) -> LaneMask {
        (low.to_bitmask() | high.to_bitmask() << HALF) as LaneMask
    }

    /// The lanes whose top bit is set.
    #[inline(always)]
    pub fn to_mask(self) -> LaneMask {
        let [low, high] = self.0;
        Self::lanes_where(low.cast_signed().simd_lt(0), high.cast_signed().simd_lt(0))
    }

    #[inline(always)]
    pub fn equal_lanes(self, Self([low, high]): Self) -> LaneMask {
        Self::lanes_where(self.0[0].simd_eq(low), self.0[1].simd_eq(high))
    }

    /// These words in the lanes of `mask`, and `others` in the rest.
    #[inline(always)]
    pub fn select(self, mask: LaneMask, others: Self) -> Self {
        if mask == LaneMask::MAX {
            return self;
        }
        let simd = self.0[0].simd;
        let low = mask32x16::from_bitmask(simd, mask.into());
        let high = mask32x16::from_bitmask(simd, (mask >> HALF).into());
        Self([
            low.select(self.0[0], others.0[0]),
            high.select(self.0[1], others.0[1]),
        ])
    }

    /// The least and the greatest word.
    #[inline(always)]
    pub fn range(self) -> (u32, u32) {
        let [low, high] = self.0;
        (low.min(high).reduce_min(), low.max(high).reduce_max())
    }

    /// `(word + addend) << shift`, wrapping.
    #[inline(always)]
    pub fn add_and_shift(self, addend: u32, shift: u32) -> Self {
        Self([(self.0[0] + addend) << shift, (self.0[1] + addend) << shift])
    }
}

/// The word that all lanes of `mask` hold, if they agree.
#[inline(always)]
pub fn common<S: Simd>(simd: S, operand: Operand, mask: LaneMask) -> Option<u32> {
    let first = operand.first(mask);
    let agree = matches!(operand, Operand::Scalar(_))
        || Words::new(simd, operand).equal_lanes(Words::new(simd, Operand::Scalar(first))) & mask
            == mask;
    agree.then_some(first)
}

/// Copies the lanes of `mask`.
#[inline(always)]
pub fn merge<S: Simd>(simd: S, mask: LaneMask, from: Operand, into: &mut Lanes) {
    let before = Words::new(simd, Operand::Lanes(into));
    Words::new(simd, from).select(mask, before).store(into);
}
