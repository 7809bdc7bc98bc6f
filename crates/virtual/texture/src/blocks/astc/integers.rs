//! ASTC's integer sequences: each value is some plain bits under an optional digit of base 3 or 5.

use super::field;

/// The number of values in each range.
const LEVELS: [u32; 21] = [
    2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256,
];
/// Colours have at least six levels.
const FIRST_COLOR_RANGE: usize = 4;

#[derive(Clone, Copy)]
pub struct Sequence {
    pub count: u32,
    /// 1, 3 or 5.
    base: u32,
    plain_bits: u32,
}

impl Sequence {
    pub fn new(range: usize, count: u32) -> Self {
        let plain_bits = LEVELS[range].trailing_zeros();
        Self {
            count,
            base: LEVELS[range] >> plain_bits,
            plain_bits,
        }
    }

    pub fn finest_colors(count: u32, room_bits: u32) -> Option<Self> {
        (FIRST_COLOR_RANGE..LEVELS.len())
            .map(|range| Self::new(range, count))
            .rfind(|colors| colors.size_bits() <= room_bits)
    }

    /// The digits of a run of values are coded together; this many of those bits follow each value.
    fn shares(self) -> &'static [u32] {
        match self.base {
            3 => &[2, 2, 1, 2, 1],
            5 => &[3, 2, 2],
            _ => &[0],
        }
    }

    pub fn size_bits(self) -> u32 {
        let shares = self.shares();
        self.count * self.plain_bits
            + (self.count * shares.iter().sum::<u32>()).div_ceil(shares.len() as u32)
    }

    /// Reads the sequence from the low end of `bits`, and scales each digit and its plain bits.
    pub fn read(self, bits: u128, into: &mut [u8], scale: fn(Self, u32, u32) -> u32) {
        let mut bits = bits & ((1 << self.size_bits()) - 1);
        let mut take = |width| {
            let value = field(bits, 0, width);
            bits >>= width;
            value
        };
        for run in into[..self.count as usize].chunks_mut(self.shares().len()) {
            let (mut plain, mut coded, mut coded_bits) = ([0; 5], 0, 0);
            for (plain, &share) in plain.iter_mut().zip(self.shares()) {
                *plain = take(self.plain_bits);
                coded |= take(share) << coded_bits;
                coded_bits += share;
            }
            let digits = if self.base == 3 {
                trits(coded)
            } else {
                quints(coded)
            };
            for (index, value) in run.iter_mut().enumerate() {
                *value = scale(self, digits[index], plain[index]) as u8;
            }
        }
    }

    /// Scales to `width` bits. With a digit, the lowest plain bit mirrors the value, and `pattern`
    /// spreads the others, which are lettered from `b`, over one more bit than the result has.
    fn scale(self, digit: u32, plain: u32, width: u32, (step, pattern): (u32, &str)) -> u32 {
        if self.base == 1 {
            let repeated =
                (0..width).fold(0u64, |sum, _| sum << self.plain_bits | u64::from(plain));
            return (repeated >> (width * (self.plain_bits - 1))) as u32;
        }
        let bit = |letter: u8| {
            letter
                .checked_sub(b'a')
                .map_or(0, |index| plain >> index & 1)
        };
        let spread = pattern
            .bytes()
            .fold(0, |sum, letter| sum << 1 | bit(letter));
        let value = (digit * step + spread) >> 2;
        if plain & 1 == 0 {
            value
        } else {
            (1 << width) - 1 - value
        }
    }
}

/// A colour value, 0 to 255.
pub fn color(sequence: Sequence, digit: u32, plain: u32) -> u32 {
    let rule = match (sequence.base, sequence.plain_bits) {
        (3, 1) => (204, ""),
        (3, 2) => (93, "b000b0bb0"),
        (3, 3) => (44, "cb000cbcb"),
        (3, 4) => (22, "dcb000dcb"),
        (3, 5) => (11, "edcb000ed"),
        (3, _) => (5, "fedcb000f"),
        (_, 1) => (113, ""),
        (_, 2) => (54, "b0000bb00"),
        (_, 3) => (26, "cb0000cbc"),
        (_, 4) => (13, "dcb0000dc"),
        _ => (6, "edcb0000e"),
    };
    sequence.scale(digit, plain, 8, rule)
}

/// A weight, 0 to 64.
pub fn weight(sequence: Sequence, digit: u32, plain: u32) -> u32 {
    let rule = match (sequence.base, sequence.plain_bits) {
        (base, 0) => return 64 * digit / (base - 1),
        (3, 1) => (50, ""),
        (3, 2) => (23, "b000b0b"),
        (3, _) => (11, "cb000cb"),
        (_, 1) => (28, ""),
        _ => (13, "b0000b0"),
    };
    let value = sequence.scale(digit, plain, 6, rule);
    value + u32::from(value > 32)
}

/// Five digits of base 3 from eight bits.
fn trits(coded: u32) -> [u32; 5] {
    let (rest, fourth, fifth) = match (field(coded, 2, 3), field(coded, 5, 2)) {
        (7, _) => (field(coded, 5, 3) << 2 | field(coded, 0, 2), 2, 2),
        (_, 3) => (field(coded, 0, 5), coded >> 7, 2),
        (_, fourth) => (field(coded, 0, 5), fourth, coded >> 7),
    };
    let [first, second, third] = match (field(rest, 0, 2), field(rest, 2, 2), rest >> 4) {
        (3, middle, top) => [middle.min(2), top, 2],
        (low, 3, _) => [low, 2, 2],
        (low, middle, top) => [low, middle, top],
    };
    [first, second, third, fourth, fifth]
}

/// Three digits of base 5 from seven bits.
fn quints(coded: u32) -> [u32; 5] {
    let (lowest, middle, top) = (coded & 1, field(coded, 3, 2), coded >> 5);
    let (low, third) = match (field(coded, 1, 2), top) {
        (3, 0) => return [4, 4, if lowest == 1 { 4 } else { middle }, 0, 0],
        (3, _) => ((3 - top) << 1 | lowest, 4),
        _ => (field(coded, 0, 3), top),
    };
    if low == 5 {
        [middle, 4, third, 0, 0]
    } else {
        [low, middle, third, 0, 0]
    }
}
