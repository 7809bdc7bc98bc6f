//! Seeded choices, rich in the values at which arithmetic changes its behaviour.

use russet_lanes::{Binary, Unary};

#[rustfmt::skip]
pub const UNARY: [Unary; 15] = {
    use Unary::*;
    [FNeg, FAbs, FSqrt, FFloor, FCeil, FTrunc, FRoundEven, FSaturate, F16ToF32, F32ToF16, RoundToF16,
     I32ToF32, U32ToF32, F32ToI32, F32ToU32]
};

#[rustfmt::skip]
pub const BINARY: [Binary; 29] = {
    use Binary::*;
    [Add, Sub, Mul, MulHighU, MulHighS, And, Or, Xor, AndNot, Shl, ShrU, ShrS, MinS, MaxS, MinU, MaxU,
     Eq, LtS, LtU, PackHalves, FAdd, FSub, FMul, FDiv, FAtLeast, FAtMost, FEq, FLt, FLe]
};

#[rustfmt::skip]
pub const EDGES: [u32; 32] = [
    0, 1, 16, 31, 32, 0xffff, 0x7c01, 0x03ff, 0xffff_0000, u32::MAX, 0x8000_0000, 0x7fff_ffff,
    0x007f_ffff, 0x8000_0001, 0x0080_0000, 0x0080_0001, 0x3f7f_ffff, 0x3f7f_fffe, 0x3f80_0000, 0xbf80_0000,
    0x3f00_0000, 0x4020_0000, 0x7f80_0000, 0xff80_0000, 0x7f80_0001, 0x7f7f_ffff, 0x4f00_0000, 0x4f80_0000,
    0x4f7f_ffff, 0xcf00_0001, 0x477f_f000, 0x3300_0001,
];

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as u32
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.bits() as usize % limit
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn word(&mut self) -> u32 {
        match self.below(4) {
            0 => self.pick(&EDGES),
            1 => self.bits(),
            _ => (self.bits().cast_signed() as f32 / 1e8).to_bits(),
        }
    }

    pub fn words(&mut self, count: usize) -> Vec<u32> {
        (0..count).map(|_| self.word()).collect()
    }
}

/// The seeds to try: `usual` of them, unless the environment asks for another number.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("RUSSET_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}
