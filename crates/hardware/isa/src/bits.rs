//! The bits of an instruction, and values scattered over them.
//!
//! Bit n is bit n mod 8 of byte n div 8.

use crate::MAX_LENGTH_BYTES;

const LIMBS: usize = MAX_LENGTH_BYTES / 8;

pub(crate) const fn low_mask(width: u32) -> u64 {
    if width >= 64 {
        u64::MAX
    } else {
        (1 << width) - 1
    }
}

/// The bits of one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Word(pub [u64; LIMBS]);

impl Word {
    /// Reads as many bytes as fit; missing ones are zero.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut padded = [0; MAX_LENGTH_BYTES];
        let length = bytes.len().min(MAX_LENGTH_BYTES);
        padded[..length].copy_from_slice(&bytes[..length]);
        let (limbs, _) = padded.as_chunks::<8>();
        Self(std::array::from_fn(|limb| u64::from_le_bytes(limbs[limb])))
    }

    pub fn to_bytes(self) -> [u8; MAX_LENGTH_BYTES] {
        let mut bytes = [0; MAX_LENGTH_BYTES];
        for (chunk, limb) in bytes.chunks_exact_mut(8).zip(self.0) {
            chunk.copy_from_slice(&limb.to_le_bytes());
        }
        bytes
    }

    pub fn from_low(value: u64) -> Self {
        let mut word = Self::default();
        word.0[0] = value;
        word
    }

    pub fn bit(&self, position: u32) -> bool {
        self.0[position as usize / 64] >> (position % 64) & 1 != 0
    }
}

/// Instruction bits under construction: values, and which of them are settled.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pattern {
    pub bits: Word,
    pub settled: Word,
}

impl Pattern {
    /// Whether `word` agrees with every settled bit.
    pub fn matches(&self, word: &Word) -> bool {
        (0..LIMBS).all(|limb| (self.bits.0[limb] ^ word.0[limb]) & self.settled.0[limb] == 0)
    }
}

/// Consecutive bits of a value that lie consecutively within one limb of the instruction.
#[derive(Clone, Copy, Debug)]
struct Run {
    mask: u64,
    limb: u8,
    word_shift: u8,
    value_shift: u8,
}

/// Where each bit of a value lies. A value bit with no place is a constant.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scatter {
    runs: Vec<Run>,
    placed: u64,
    constant: u64,
    pub width: u32,
}

impl Scatter {
    /// Places bit `value_bit` of the value at `position`.
    pub fn place(&mut self, value_bit: u32, position: u32) {
        let (limb, word_shift) = ((position / 64) as u8, (position % 64) as u8);
        self.placed |= 1 << value_bit;
        self.width = self.width.max(value_bit + 1);
        if let Some(run) = self.runs.last_mut() {
            let length = run.mask.count_ones() as u8;
            if (run.limb, run.word_shift + length, run.value_shift + length)
                == (limb, word_shift, value_bit as u8)
            {
                run.mask = run.mask << 1 | 1;
                return;
            }
        }
        self.runs.push(Run {
            mask: 1,
            limb,
            word_shift,
            value_shift: value_bit as u8,
        });
    }

    /// Makes bit `value_bit` of the value a constant.
    pub fn pin(&mut self, value_bit: u32, set: bool) {
        self.constant |= u64::from(set) << value_bit;
        self.width = self.width.max(value_bit + 1);
    }

    pub fn get(&self, word: &Word) -> u64 {
        self.runs.iter().fold(self.constant, |value, run| {
            value | (word.0[run.limb as usize] >> run.word_shift & run.mask) << run.value_shift
        })
    }

    /// Whether the bits of `value` in `care` agree with the constant bits.
    pub fn holds(&self, value: u64, care: u64) -> bool {
        (value ^ self.constant) & care & !self.placed == 0
    }

    /// Settles the bits of `value` in `care`. False, leaving `pattern` undefined, if one of them
    /// contradicts a constant or a bit that is settled already.
    #[must_use]
    pub fn settle(&self, pattern: &mut Pattern, value: u64, care: u64) -> bool {
        let mut conflicts = 0;
        for run in &self.runs {
            let limb = run.limb as usize;
            let mask = (care >> run.value_shift & run.mask) << run.word_shift;
            let changed =
                (pattern.bits.0[limb] ^ (value >> run.value_shift << run.word_shift)) & mask;
            conflicts |= changed & pattern.settled.0[limb];
            pattern.bits.0[limb] ^= changed;
            pattern.settled.0[limb] |= mask;
        }
        conflicts == 0 && self.holds(value, care)
    }

    /// Writes the bits of `value` in `care` wherever nothing is settled, and settles nothing.
    pub fn suggest(&self, pattern: &mut Pattern, value: u64, care: u64) {
        for run in &self.runs {
            let limb = run.limb as usize;
            let mask =
                (care >> run.value_shift & run.mask) << run.word_shift & !pattern.settled.0[limb];
            pattern.bits.0[limb] ^=
                (pattern.bits.0[limb] ^ (value >> run.value_shift << run.word_shift)) & mask;
        }
    }

    /// Marks every placed bit in `word`.
    pub fn mark(&self, word: &mut Word) {
        for run in &self.runs {
            word.0[run.limb as usize] |= run.mask << run.word_shift;
        }
    }
}

pub(crate) fn sign_extend(value: u64, width: u32) -> i64 {
    let unused = 64 - width.clamp(1, 64);
    (value << unused) as i64 >> unused
}
