//! Integer arithmetic, logic and shifts.

use russet_isa::{Flags, Operand, Size};
use russet_lanes::{Binary, Value};

use crate::Core;

const MAX_ADDEND_SHIFT: u32 = 4;

/// 64 bits, low word first.
pub type Long = [Value; 2];

/// How a bit-field instruction moves its source before merging it into a background.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitField {
    Insert,
    Extract,
    /// Shifts source and background right as one 64-bit number.
    ExtractPair,
    ShiftLeftHigh,
    ShiftRightHigh,
}

impl Core {
    /// Writes `a +- (b << shift)` or `a * b +- (c << shift)` to the first operand. Works in 64 bits;
    /// the high word is dropped as dead code wherever nothing needs it.
    pub fn multiply_add(
        &mut self,
        operands: &[Operand],
        subtracts: bool,
        shift: u32,
        saturates: bool,
    ) {
        let (result, sources) = (operands[0], &operands[1..]);
        let mut first = self.long(sources[0]);
        if let [_, factor, _] = *sources {
            let factor = self.long(factor);
            first = self.multiply(first, factor);
        }
        let addend = self.long(sources[sources.len() - 1]);
        let addend = self.shift_long(addend, shift);
        let mut sum = self.add_long(first, addend, subtracts);
        if saturates && shift == 0 && operands.iter().all(|operand| operand.size != Size::Double) {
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

    pub fn shift_long(&mut self, [low, high]: Long, shift: u32) -> Long {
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

    /// Applies a truth table, whose bit `a + 2 b` is the result.
    pub fn truth_table(&mut self, truth: i64, a: Value, b: Value) -> Value {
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
        if inverts { self.b.not(result) } else { result }
    }

    /// 32 less a shift count, and the count less 32. The one that is negative is huge, and so
    /// shifts everything out.
    fn complements(&mut self, count: Value) -> [Value; 2] {
        let word = self.b.constant(32);
        [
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

    /// A `width` of zero is the whole word.
    pub fn move_bits(
        &mut self,
        kind: BitField,
        [mut background, source, count]: [Value; 3],
        width: u32,
    ) -> Value {
        let [short_of_word, past_word] = self.complements(count);
        let (zero, ones) = (
            self.b.constant(0),
            self.b.constant(u32::MAX >> ((32 - width) % 32)),
        );
        let (moved, mask_shift) = match kind {
            BitField::Insert => (self.b.binary(Binary::Shl, source, count), count),
            BitField::Extract => (self.b.binary(Binary::ShrU, source, count), zero),
            BitField::ExtractPair => {
                let low = self.b.binary(
                    Binary::ShrU,
                    std::mem::replace(&mut background, zero),
                    count,
                );
                let high = self.shift_both_ways(source, short_of_word, past_word);
                (self.b.binary(Binary::Or, low, high), zero)
            }
            BitField::ShiftLeftHigh => (
                self.shift_both_ways(source, past_word, short_of_word),
                self.b.binary(Binary::MaxS, past_word, zero),
            ),
            BitField::ShiftRightHigh => (
                self.shift_both_ways(source, short_of_word, past_word),
                self.b.binary(Binary::MaxS, short_of_word, zero),
            ),
        };
        let mask = self.b.binary(Binary::Shl, ones, mask_shift);
        let is_plain_shift = width == 0 && kind == BitField::Insert;
        let inserted = if is_plain_shift {
            moved
        } else {
            self.b.binary(Binary::And, moved, mask)
        };
        let kept = self.b.binary(Binary::AndNot, background, mask);
        self.b.binary(Binary::Or, inserted, kept)
    }

    /// The low word of `(value << 32) >> count`, shifting in the sign.
    pub fn signed_shift_high(&mut self, value: Value, count: Value) -> Value {
        let [short_of_word, past_word] = self.complements(count);
        let raised = self.b.binary(Binary::Shl, value, short_of_word);
        let lowered = self.b.binary(Binary::ShrS, value, past_word);
        self.b.select(past_word, raised, lowered)
    }

    /// The even and the odd runs of `width` bits, both at the even places.
    fn split_runs(&mut self, value: Value, width: u32) -> [Value; 2] {
        let even_runs = u32::MAX / ((1 << width) + 1);
        [value, self.b.binary_constant(Binary::ShrU, value, width)]
            .map(|runs| self.b.binary_constant(Binary::And, runs, even_runs))
    }

    pub fn count_bits(&mut self, value: Value) -> Value {
        let in_bytes = [1, 2, 4].into_iter().fold(value, |counts, width| {
            let [even, odd] = self.split_runs(counts, width);
            self.b.binary(Binary::Add, even, odd)
        });
        let summed = self.b.binary_constant(Binary::Mul, in_bytes, 0x0101_0101);
        self.b.binary_constant(Binary::ShrU, summed, 24)
    }

    pub fn reverse_bits(&mut self, value: Value) -> Value {
        [1, 2, 4, 8, 16].into_iter().fold(value, |value, width| {
            let [even, odd] = self.split_runs(value, width);
            let raised = self.b.binary_constant(Binary::Shl, even, width);
            self.b.binary(Binary::Or, raised, odd)
        })
    }

    /// The index of the highest set bit, or -1.
    pub fn highest_bit(&mut self, value: Value) -> Value {
        let smeared = [1, 2, 4, 8, 16].into_iter().fold(value, |value, count| {
            let lowered = self.b.binary_constant(Binary::ShrU, value, count);
            self.b.binary(Binary::Or, value, lowered)
        });
        let length = self.count_bits(smeared);
        self.b.binary_constant(Binary::Sub, length, 1)
    }
}
