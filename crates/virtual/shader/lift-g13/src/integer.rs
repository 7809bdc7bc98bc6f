//! Integer arithmetic, logic and shifts.

use russet_isa::g13::{Field, Instruction, Op};
use russet_isa::{Flags, Size};
use russet_lanes::{Binary, Value};

use crate::lifter::Lifter;

/// A shift count has seven bits.
const COUNT_MASK: u32 = 0x7f;
const MAX_ADDEND_SHIFT: u32 = 4;

/// 64 bits, low word first.
type Long = [Value; 2];

impl Lifter<'_> {
    pub fn constant(&mut self, i: &Instruction) {
        let value = self.bits(i.operand(1));
        self.write(i.operand(0), value);
    }

    /// Works in 64 bits; the high word is dropped as dead code wherever nothing needs it.
    pub fn add(&mut self, i: &Instruction) {
        let (result, sources) = (i.operand(0), &i.operands()[1..]);
        let subtracts = matches!(i.op(), Op::Isub | Op::Imsub);
        let shift = i.get(Field::Shift) as u32;
        let mut first = self.long(sources[0]);
        if let [_, factor, _] = *sources {
            let factor = self.long(factor);
            first = self.multiply(first, factor);
        }
        let addend = self.long(sources[sources.len() - 1]);
        let addend = self.shift_long(addend, shift);
        let mut sum = self.add_long(first, addend, subtracts);
        if i.flag(Field::Saturate)
            && shift == 0
            && i.operands()
                .iter()
                .all(|operand| operand.size != Size::Double)
        {
            let is_signed = sources.iter().any(|source| source.has(Flags::SIGN_EXTEND));
            let spare_bits = if result.size == Size::Half { 16 } else { 0 };
            sum[0] = match is_signed {
                true => self.saturate_signed(sum, i32::MAX >> spare_bits),
                false => self.saturate_unsigned(sum, u32::MAX >> spare_bits, subtracts),
            };
        }
        self.write_long(result, sum);
    }

    fn multiply(&mut self, a: Long, b: Long) -> Long {
        let mut high = self.b.binary(Binary::MulHighU, a[0], b[0]);
        for (low, other_high) in [(a[0], b[1]), (b[0], a[1])] {
            let cross = self.b.binary(Binary::Mul, low, other_high);
            high = self.b.binary(Binary::Add, high, cross);
        }
        [self.b.binary(Binary::Mul, a[0], b[0]), high]
    }

    fn shift_long(&mut self, [low, high]: Long, shift: u32) -> Long {
        if shift > MAX_ADDEND_SHIFT {
            return [self.b.constant(0); 2];
        }
        let carried = self.b.binary_constant(Binary::ShrU, low, 32 - shift);
        let high = self.b.binary_constant(Binary::Shl, high, shift);
        [
            self.b.binary_constant(Binary::Shl, low, shift),
            self.b.binary(Binary::Or, high, carried),
        ]
    }

    pub fn add_long(&mut self, a: Long, b: Long, subtracts: bool) -> Long {
        // A carry is all ones, so the opposite operation applies it.
        let (op, opposite) = if subtracts {
            (Binary::Sub, Binary::Add)
        } else {
            (Binary::Add, Binary::Sub)
        };
        let [low, high] = [0, 1].map(|word| self.b.binary(op, a[word], b[word]));
        let (less, greater) = if subtracts { (a[0], b[0]) } else { (low, a[0]) };
        let carry = self.b.binary(Binary::LtU, less, greater);
        [low, self.b.binary(opposite, high, carry)]
    }

    fn saturate_signed(&mut self, [low, high]: Long, max: i32) -> Value {
        let [low_sign, high_sign] =
            [low, high].map(|word| self.b.binary_constant(Binary::ShrS, word, 31));
        let fits = self.b.binary(Binary::Eq, high, low_sign);
        let limit = self
            .b
            .binary_constant(Binary::Xor, high_sign, i32::MAX.cast_unsigned());
        let word = self.b.select(fits, low, limit);
        self.clamp_signed(word, !max, max)
    }

    pub fn clamp_signed(&mut self, value: Value, min: i32, max: i32) -> Value {
        let raised = self
            .b
            .binary_constant(Binary::MaxS, value, min.cast_unsigned());
        self.b
            .binary_constant(Binary::MinS, raised, max.cast_unsigned())
    }

    fn saturate_unsigned(&mut self, [low, high]: Long, max: u32, subtracts: bool) -> Value {
        let fits = self.b.binary_constant(Binary::Eq, high, 0);
        let is_negative = if subtracts {
            self.b.binary_constant(Binary::Eq, high, u32::MAX)
        } else {
            self.b.constant(0)
        };
        let limit = self.b.not(is_negative);
        let word = self.b.select(fits, low, limit);
        self.b.binary_constant(Binary::MinU, word, max)
    }

    pub fn logic(&mut self, i: &Instruction) {
        let [a, b] = [1, 2].map(|index| self.bits(i.operand(index)));
        let truth = i.get(Field::Truth);
        // A table that is true of two zeros is the inverse of one that is not.
        let inverts = truth & 1 != 0;
        let result = match if inverts { !truth & 0b1111 } else { truth } {
            0b0010 => self.b.binary(Binary::AndNot, a, b),
            0b0100 => self.b.binary(Binary::AndNot, b, a),
            0b0110 => self.b.binary(Binary::Xor, a, b),
            0b1000 => self.b.binary(Binary::And, a, b),
            0b1010 => a,
            0b1100 => b,
            0b1110 => self.b.binary(Binary::Or, a, b),
            _ => self.b.constant(0),
        };
        let result = if inverts { self.b.not(result) } else { result };
        self.write(i.operand(0), result);
    }

    /// A shift count, 32 less the count, and the count less 32. Those that are negative are huge, and
    /// so shift everything out.
    fn counts(&mut self, i: &Instruction, index: usize) -> [Value; 3] {
        let (count, word) = (self.bits(i.operand(index)), self.b.constant(32));
        let count = self.b.binary_constant(Binary::And, count, COUNT_MASK);
        [
            count,
            self.b.binary(Binary::Sub, word, count),
            self.b.binary(Binary::Sub, count, word),
        ]
    }

    /// `value << left | value >> right`.
    fn shift_both_ways(&mut self, value: Value, left: Value, right: Value) -> Value {
        let (raised, lowered) = (
            self.b.binary(Binary::Shl, value, left),
            self.b.binary(Binary::ShrU, value, right),
        );
        self.b.binary(Binary::Or, raised, lowered)
    }

    pub fn bit_field(&mut self, i: &Instruction) {
        let [mut background, source] = [1, 2].map(|index| self.bits(i.operand(index)));
        let [count, short_of_word, past_word] = self.counts(i, 3);
        let width = i.get(Field::Width) as u32;
        let (zero, ones) = (
            self.b.constant(0),
            self.b.constant(u32::MAX >> ((32 - width) % 32)),
        );
        let (moved, mask_shift) = match i.op() {
            Op::InsertBits => (self.b.binary(Binary::Shl, source, count), count),
            Op::ExtractBits => (self.b.binary(Binary::ShrU, source, count), zero),
            Op::ExtractPair => {
                let low = self.b.binary(
                    Binary::ShrU,
                    std::mem::replace(&mut background, zero),
                    count,
                );
                let high = self.shift_both_ways(source, short_of_word, past_word);
                (self.b.binary(Binary::Or, low, high), zero)
            }
            Op::ShiftLeftHigh => (
                self.shift_both_ways(source, past_word, short_of_word),
                self.b.binary(Binary::MaxS, past_word, zero),
            ),
            _ => (
                self.shift_both_ways(source, short_of_word, past_word),
                self.b.binary(Binary::MaxS, short_of_word, zero),
            ),
        };
        let mask = self.b.binary(Binary::Shl, ones, mask_shift);
        let is_plain_shift = width == 0 && i.op() == Op::InsertBits;
        let inserted = if is_plain_shift {
            moved
        } else {
            self.b.binary(Binary::And, moved, mask)
        };
        let kept = self.b.binary(Binary::AndNot, background, mask);
        let result = self.b.binary(Binary::Or, inserted, kept);
        self.write(i.operand(0), result);
    }

    pub fn signed_shift(&mut self, i: &Instruction) {
        let value = self.signed(i.operand(1));
        let [count, short_of_word, past_word] = self.counts(i, 2);
        let result = if i.op() == Op::ShiftRightSigned {
            self.b.binary(Binary::ShrS, value, count)
        } else {
            let raised = self.b.binary(Binary::Shl, value, short_of_word);
            let lowered = self.b.binary(Binary::ShrS, value, past_word);
            self.b.select(past_word, raised, lowered)
        };
        self.write(i.operand(0), result);
    }

    pub fn bit_function(&mut self, i: &Instruction) {
        let function: fn([u32; 3]) -> u32 = match i.op() {
            Op::ReverseBits => |[a, ..]| a.reverse_bits(),
            Op::CountBits => |[a, ..]| a.count_ones(),
            Op::HighestBit => |[a, ..]| a.checked_ilog2().unwrap_or(u32::MAX),
            _ => |[a, b, _]| {
                (0..16)
                    .map(|bit| (a >> bit & 1 | (b >> bit & 1) << 1) << (2 * bit))
                    .sum()
            },
        };
        let arguments = [1, 2].map(|index| self.bits(i.operand(index)));
        let result = self.b.map(function, &arguments);
        self.write(i.operand(0), result);
    }
}
