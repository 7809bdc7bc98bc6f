//! Comparisons, the execution mask, and jumps.

use russet_isa::Operand;
use russet_isa::g13::{Condition, Field, Instruction, Op};
use russet_lanes::{Binary, Cause, Half, Value, Word};
use russet_memory::GpuVa;

use crate::flow::{Nesting, jump_target};
use crate::lifter::{Lifter, Outcome, named};

/// Its low half counts the levels for which a lane is off.
const NESTING: Word = Word::State(0);
const LINK: Operand = Operand::register(1);
const CALL_BYTES: u64 = 6;
/// The count of a lane that has stopped: far from zero, and from overflow.
const STOPPED_DEPTH: u32 = 0x8000;

impl Lifter<'_> {
    /// Compares operand `first` with the next, as the `condition` and `invert` fields say.
    pub fn compare(&mut self, i: &Instruction, first: usize) -> Outcome<Value> {
        use Condition::*;
        let condition = named(i, Field::Condition)?;
        let [a, b] = [first, first + 1].map(|index| match condition {
            UnsignedEqual | UnsignedLess | UnsignedGreater => self.bits(i.operand(index)),
            SignedEqual | SignedLess | SignedGreater => self.signed(i.operand(index)),
            _ => self.float(i.operand(index)),
        });
        let (op, left, right) = match condition {
            UnsignedEqual | SignedEqual => (Binary::Eq, a, b),
            UnsignedLess => (Binary::LtU, a, b),
            UnsignedGreater => (Binary::LtU, b, a),
            SignedLess => (Binary::LtS, a, b),
            SignedGreater => (Binary::LtS, b, a),
            FloatEqual => (Binary::FEq, a, b),
            FloatLess => (Binary::FLt, a, b),
            FloatGreater => (Binary::FLt, b, a),
            FloatLessEqual | FloatGreaterNumber => (Binary::FLe, a, b),
            FloatGreaterEqual | FloatLessNumber => (Binary::FLe, b, a),
        };
        let mut holds = self.b.binary(op, left, right);
        if matches!(condition, FloatLessNumber | FloatGreaterNumber) {
            // The first source is a number, and the opposite comparison fails.
            let is_number = self.b.binary(Binary::FEq, a, a);
            holds = self.b.binary(Binary::AndNot, is_number, holds);
        }
        Ok(if i.flag(Field::Invert) {
            self.b.not(holds)
        } else {
            holds
        })
    }

    pub fn select(&mut self, i: &Instruction) -> Outcome {
        let holds = self.compare(i, 1)?;
        let [if_true, if_false] = [3, 4].map(|index| self.bits(i.operand(index)));
        let chosen = self.b.select(holds, if_true, if_false);
        self.write(i.operand(0), chosen);
        Ok(())
    }

    pub fn nest(&mut self, i: &Instruction, before: Nesting) -> Outcome {
        let (zero, one) = (self.b.constant(0), self.b.constant(1));
        if before.after(i).all_active {
            self.set_depth(zero);
            return Ok(());
        }
        let levels = self.b.constant(i.get(Field::Levels) as u32);
        let depth = if before.deepest == 0 {
            zero
        } else {
            self.depth()
        };
        let is_on = self.b.binary(Binary::Eq, depth, zero);
        if matches!(i.op(), Op::Else | Op::While) {
            // Lanes that are off take part in the comparison.
            self.bits_in_all_lanes(i.operand(0));
            self.bits_in_all_lanes(i.operand(1));
        }
        let depth = match i.op() {
            Op::Pop => {
                let floor = self.b.binary(Binary::MaxU, depth, levels);
                self.b.binary(Binary::Sub, floor, levels)
            }
            Op::If => {
                let (passes, deeper) = (
                    self.compare(i, 0)?,
                    self.b.binary(Binary::Add, depth, levels),
                );
                let tested = self.b.select(passes, zero, one);
                self.b.select(is_on, tested, deeper)
            }
            Op::Else => {
                let passes = self.compare(i, 0)?;
                let is_waiting = self.b.binary(Binary::Eq, depth, one);
                let resumes = self.b.binary(Binary::And, is_waiting, passes);
                let if_off = self.b.select(resumes, zero, depth);
                self.b.select(is_on, levels, if_off)
            }
            _ => {
                let passes = self.compare(i, 0)?;
                let is_in_loop = self.b.binary(Binary::LtU, depth, levels);
                let tested = self.b.select(passes, zero, levels);
                self.b.select(is_in_loop, tested, depth)
            }
        };
        self.set_depth(depth);
        Ok(())
    }

    fn depth(&mut self) -> Value {
        let whole = self.b.read_all(NESTING);
        self.b.half(whole, Half::Low)
    }

    /// Sets `r0l` in every lane, and the mask from it.
    fn set_depth(&mut self, depth: Value) {
        let whole = self.b.read_all(NESTING);
        let whole = self.b.with_half(whole, Half::Low, depth);
        self.b.write_all(NESTING, whole);
        let is_on = self.b.binary_constant(Binary::Eq, depth, 0);
        self.b.set_exec(is_on);
    }

    pub fn jump(&mut self, at: GpuVa, i: &Instruction) {
        let (target, exec) = (self.labels[&jump_target(at, i)], self.b.exec());
        match i.op() {
            Op::JumpIfAny => self.b.jump_if_any(exec, target),
            Op::JumpIfNone => self.b.jump_if_none(exec, target),
            _ => {
                // Lanes that are off get the address too, or a call with none active could not return.
                let link = self.b.constant((at + CALL_BYTES).0 as u32);
                self.b.write_all(Word::State(LINK.word() as u16), link);
                self.b.jump(target);
            }
        }
    }

    pub fn return_from_call(&mut self, i: &Instruction) -> Outcome {
        for site in &self.flow.returns {
            let (address, exec) = (self.bits_in_all_lanes(i.operand(0)), self.b.exec());
            let is_elsewhere = self.b.binary_constant(Binary::Eq, address, site.0 as u32);
            let is_elsewhere = self.b.not(is_elsewhere);
            let objects = self.b.binary(Binary::And, exec, is_elsewhere);
            let (next, target) = (self.b.label(), self.labels[site]);
            self.b.jump_if_any(objects, next);
            let address = self.bits_in_all_lanes(i.operand(0));
            let matches = self.b.binary_constant(Binary::Eq, address, site.0 as u32);
            self.b.jump_if_any(matches, target);
            self.b.bind(next);
        }
        Err(Cause::rule("returns to an address that follows no call"))
    }

    /// Ends the active lanes. If `others_remain`, the program goes on for lanes that are only off.
    pub fn stop(&mut self, others_remain: bool) {
        if !others_remain {
            return self.b.stop();
        }
        let (exec, depth, stopped) = (self.b.exec(), self.depth(), self.b.constant(STOPPED_DEPTH));
        let depth = self.b.select(exec, stopped, depth);
        self.set_depth(depth);
        let remains = self
            .b
            .binary_constant(Binary::LtU, depth, STOPPED_DEPTH / 2);
        let rest = self.b.label();
        self.b.jump_if_any(remains, rest);
        self.b.stop();
        self.b.bind(rest);
    }
}
