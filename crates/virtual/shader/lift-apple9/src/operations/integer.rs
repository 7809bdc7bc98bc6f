//! Moves, logic, integer arithmetic and shifts.

use russet_isa::File;
use russet_isa::apple9::{Field, Instruction, Op, truth};
use russet_lanes::{Binary, Cause, Value};
use russet_lift::BitField;

use super::{Lifter, Outcome};

impl Lifter {
    pub(super) fn copy_or_logic(&mut self, i: &Instruction) -> Outcome {
        let (result, source) = (i.operand(0), i.operand(1));
        let mut value = match source.file {
            File::Frame => {
                let word = self.b.constant(source.word());
                self.load_frame_word(word)
            }
            _ => self.integer(source),
        };
        if i.op() == Op::Logic {
            let other = self.integer(i.operand(2));
            // The two tables that ignore the first source do not do what they say.
            let table = match i.get(Field::Truth) {
                0b1100 => truth::AND.into(),
                0b0011 => return Err(Cause::rule("has the truth table that hangs the hardware")),
                table => table,
            };
            value = self.truth_table(table, value, other);
        }
        if result.file == File::Frame {
            let word = self.b.constant(result.word());
            self.store_frame_word(word, value);
        } else {
            self.write(result, value);
        }
        Ok(())
    }

    pub(super) fn add(&mut self, i: &Instruction) {
        let subtracts = matches!(i.op(), Op::Isub | Op::Imsub);
        self.multiply_add(
            i.operands(),
            subtracts,
            i.get(Field::Shift) as u32,
            i.flag(Field::Saturate),
        );
    }

    /// A shift count has 16 bits and does not wrap at 32.
    fn count(&mut self, i: &Instruction, index: usize) -> Value {
        let count = self.bits(i.operand(index));
        self.extract(count, 0, 16)
    }

    pub(super) fn signed_shift(&mut self, i: &Instruction) {
        let (value, count) = (self.signed(i.operand(1)), self.count(i, 2));
        let result = match i.op() {
            Op::Asr => self.b.binary(Binary::ShrS, value, count),
            _ => self.signed_shift_high(value, count),
        };
        self.write(i.operand(0), result);
    }

    pub(super) fn bit_field(&mut self, i: &Instruction) {
        let kind = match i.op() {
            Op::BitInsert => BitField::Insert,
            Op::BitExtract => BitField::Extract,
            Op::Funnel => BitField::ExtractPair,
            Op::ShlHigh => BitField::ShiftLeftHigh,
            _ => BitField::ShiftRightHigh,
        };
        let sources = [
            self.bits(i.operand(1)),
            self.integer(i.operand(2)),
            self.count(i, 3),
        ];
        let result = self.move_bits(kind, sources, i.get(Field::Width) as u32);
        self.write(i.operand(0), result);
    }

    pub(super) fn bit_function(&mut self, i: &Instruction) {
        let value = self.bits(i.operand(1));
        let result = match i.op() {
            Op::Popcount => self.count_bits(value),
            Op::BitReverse => self.reverse_bits(value),
            _ => self.highest_bit(value),
        };
        self.write(i.operand(0), result);
    }
}
