//! Integer arithmetic, logic and shifts.

use russet_isa::g13::{Field, Instruction, Op};
use russet_lanes::Binary;
use russet_lift::BitField;

use crate::lifter::Lifter;

/// A shift count has seven bits.
const COUNT_MASK: u32 = 0x7f;

impl Lifter<'_> {
    pub fn add(&mut self, i: &Instruction) {
        let subtracts = matches!(i.op(), Op::Isub | Op::Imsub);
        self.multiply_add(
            i.operands(),
            subtracts,
            i.get(Field::Shift) as u32,
            i.flag(Field::Saturate),
        );
    }

    /// The operations whose sources and result are plain bits.
    pub fn bitwise(&mut self, i: &Instruction) {
        let [a, b, c] = [1, 2, 3].map(|index| self.bits(i.operand(index)));
        let [b_as_count, c_as_count] =
            [b, c].map(|count| self.b.binary_constant(Binary::And, count, COUNT_MASK));
        let sources = [a, b, c_as_count];
        let width = i.get(Field::Width) as u32;
        let result = match i.op() {
            Op::Logic => self.truth_table(i.get(Field::Truth), a, b),
            Op::InsertBits => self.move_bits(BitField::Insert, sources, width),
            Op::ExtractBits => self.move_bits(BitField::Extract, sources, width),
            Op::ExtractPair => self.move_bits(BitField::ExtractPair, sources, width),
            Op::ShiftLeftHigh => self.move_bits(BitField::ShiftLeftHigh, sources, width),
            Op::ShiftRightHigh => self.move_bits(BitField::ShiftRightHigh, sources, width),
            Op::ShiftRightSigned => {
                let value = self.signed(i.operand(1));
                self.b.binary(Binary::ShrS, value, b_as_count)
            }
            Op::ShiftRightSignedHigh => {
                let value = self.signed(i.operand(1));
                self.signed_shift_high(value, b_as_count)
            }
            Op::ReverseBits => self.reverse_bits(a),
            Op::CountBits => self.count_bits(a),
            Op::HighestBit => self.highest_bit(a),
            Op::Interleave => self.b.map(interleave, &[a, b]),
            _ => a,
        };
        self.write(i.operand(0), result);
    }
}

fn interleave([even, odd, _]: [u32; 3]) -> u32 {
    (0..16)
        .map(|bit| (even >> bit & 1 | (odd >> bit & 1) << 1) << (2 * bit))
        .sum()
}
