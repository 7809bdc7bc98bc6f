//! Comparisons, selects, minima and maxima. Selected values pass through without flushing.

use russet_isa::apple9::{Condition, Field, Instruction, Op};
use russet_isa::{File, Flags, Operand, Size};
use russet_lanes::{Binary, Unary, Value};

use super::{Lifter, Outcome, named};

impl Lifter {
    /// Compares operands 1 and 2.
    pub(super) fn holds(&mut self, i: &Instruction, condition: Condition) -> Value {
        use Condition::*;
        let [a, b] = [1, 2].map(|index| match condition {
            SignedGreater | SignedLess => self.signed(i.operand(index)),
            UnsignedGreater | UnsignedLess | Test | Equal => self.integer(i.operand(index)),
            _ => self.float(i.operand(index)),
        });
        let (op, left, right) = match condition {
            FloatGreater | FloatGreaterNumber => (Binary::FLt, b, a),
            FloatLess | FloatLessNumber => (Binary::FLt, a, b),
            FloatEqual => (Binary::FEq, a, b),
            FloatGreaterEqual => (Binary::FLe, b, a),
            FloatLessEqual => (Binary::FLe, a, b),
            UnsignedGreater => (Binary::LtU, b, a),
            UnsignedLess => (Binary::LtU, a, b),
            SignedGreater => (Binary::LtS, b, a),
            SignedLess => (Binary::LtS, a, b),
            Equal => (Binary::Eq, a, b),
            Test => (
                Binary::LtU,
                self.b.constant(0),
                self.b.binary(Binary::And, a, b),
            ),
        };
        let holds = self.b.binary(op, left, right);
        if !matches!(condition, FloatGreaterNumber | FloatLessNumber) {
            return holds;
        }
        let is_number = self.b.binary(Binary::FEq, b, b);
        let fails = self.b.binary(Binary::AndNot, is_number, holds);
        self.b.not(fails)
    }

    /// The bits that selecting `operand` gives. It is read at the result's size, and its constant
    /// and modifiers are of the type that the instruction selects, whatever it compares.
    fn choice(&mut self, i: &Instruction, operand: Operand) -> Value {
        let (size, is_integer) = (i.operand(0).size, i.flag(Field::Integer));
        let mut bits = match operand.file {
            File::Float | File::Immediate if !is_integer => {
                let value = self.b.float(operand.float_value());
                if size == Size::Half {
                    self.b.unary(Unary::F32ToF16, value)
                } else {
                    value
                }
            }
            File::Float | File::Immediate => self.b.constant(operand.number),
            _ => self.bits(Operand { size, ..operand }),
        };
        let sign_bit = 1 << (16 * size.halves() - 1);
        for (flag, op, on_word) in [
            (Flags::ABS, Binary::AndNot, Unary::FAbs),
            (Flags::NEGATE, Binary::Xor, Unary::FNeg),
        ] {
            if operand.has(flag) && !is_integer {
                bits = if size == Size::Half {
                    self.b.binary_constant(op, bits, sign_bit)
                } else {
                    self.b.unary(on_word, bits)
                };
            }
        }
        bits
    }

    fn choose(&mut self, i: &Instruction, condition: Condition, choices: [usize; 2]) {
        let holds = self.holds(i, condition);
        let [if_true, if_false] = choices.map(|index| self.choice(i, i.operand(index)));
        let chosen = self.b.select(holds, if_true, if_false);
        self.write(i.operand(0), chosen);
    }

    pub(super) fn select(&mut self, i: &Instruction) -> Outcome {
        self.choose(i, named(i, Field::Condition)?, [3, 4]);
        Ok(())
    }

    pub(super) fn extreme(&mut self, i: &Instruction) {
        let (condition, on_words) = match i.op() {
            Op::Fmax => (Condition::FloatGreaterNumber, None),
            Op::Fmin => (Condition::FloatLessNumber, None),
            Op::FmaxOrdered => (Condition::FloatGreater, None),
            Op::FminOrdered => (Condition::FloatLess, None),
            Op::Umax => (Condition::UnsignedGreater, Some(Binary::MaxU)),
            Op::Umin => (Condition::UnsignedLess, Some(Binary::MinU)),
            Op::Imax => (Condition::SignedGreater, Some(Binary::MaxS)),
            _ => (Condition::SignedLess, Some(Binary::MinS)),
        };
        let is_plain = i.flag(Field::Integer)
            && i.operands()
                .iter()
                .all(|operand| operand.size == Size::Word);
        let Some(op) = on_words.filter(|_| is_plain) else {
            return self.choose(i, condition, [1, 2]);
        };
        let [a, b] = [1, 2].map(|index| self.bits(i.operand(index)));
        let result = self.b.binary(op, a, b);
        self.write(i.operand(0), result);
    }

    pub(super) fn compare(&mut self, i: &Instruction) -> Outcome {
        let mut holds = self.holds(i, named(i, Field::Condition)?);
        if i.op() == Op::SelectPredicate {
            let [if_true, if_false] = [3, 4].map(|index| self.bits(i.operand(index)));
            let chosen = self.b.select(holds, if_true, if_false);
            let is_zero = self.b.binary_constant(Binary::Eq, chosen, 0);
            holds = self.b.not(is_zero);
        }
        let holds = if i.flag(Field::Invert) {
            self.b.not(holds)
        } else {
            holds
        };
        self.set_predicate(i.operand(0), holds);
        Ok(())
    }
}
