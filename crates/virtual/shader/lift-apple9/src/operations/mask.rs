//! Predicates and the mask stack.
//!
//! The stack is kept as a count in each lane of the levels that must be popped before it runs again.
//! [`crate::flow`] moves its lane states by the same rules.

use russet_isa::Operand;
use russet_isa::apple9::{Field, Instruction, Op, PREDICATE_FALSE, PREDICATE_TRUE};
use russet_lanes::{Binary, Value, Word};

use super::Lifter;
use crate::words::{DEPTH, predicate};

impl Lifter {
    pub(super) fn set_predicate(&mut self, operand: Operand, holds: Value) {
        if operand.number < PREDICATE_TRUE {
            self.b.write(predicate(operand.number), holds);
            let name = russet_lanes::Register {
                file: 'p',
                number: operand.number as u16,
            };
            self.b.trace_write(name, predicate(operand.number));
        }
    }

    fn condition(
        &mut self,
        i: &Instruction,
        read: fn(&mut russet_lanes::Builder, Word) -> Value,
    ) -> Value {
        let holds = match i.operand(0).number {
            PREDICATE_TRUE => self.b.constant(u32::MAX),
            PREDICATE_FALSE => self.b.constant(0),
            number => read(&mut self.b, predicate(number)),
        };
        if i.flag(Field::Invert) {
            self.b.not(holds)
        } else {
            holds
        }
    }

    /// Tells the builder that no lane is masked off, which saves it every merge.
    pub fn all_lanes_are_active(&mut self) {
        let [all, zero] = [u32::MAX, 0].map(|word| self.b.constant(word));
        self.b.set_exec(all);
        self.b.write_all(DEPTH, zero);
    }

    pub(super) fn change_mask(&mut self, i: &Instruction) {
        use russet_lanes::Builder;
        let nest = i.get(Field::Nest) as u32;
        let reads_only_active_lanes = matches!(i.op(), Op::If | Op::Break);
        let holds = self.condition(
            i,
            if reads_only_active_lanes {
                Builder::read
            } else {
                Builder::read_all
            },
        );
        let b = &mut self.b;
        let (exec, depth) = (b.exec(), b.read_all(DEPTH));
        let [zero, one, levels] = [0, 1, nest].map(|word| b.constant(word));
        let (exec, depth) = match i.op() {
            Op::Pop => {
                let popped = b.binary(Binary::Sub, depth, levels);
                (
                    b.binary(Binary::LtS, popped, one),
                    b.binary(Binary::MaxS, popped, zero),
                )
            }
            _ if nest == 0 => return,
            Op::If => {
                let (entering, pushed) = (
                    b.binary(Binary::And, exec, holds),
                    b.binary(Binary::Add, depth, levels),
                );
                let waiting = if nest == 1 {
                    pushed
                } else {
                    b.select(exec, one, pushed)
                };
                (entering, b.binary(Binary::AndNot, waiting, entering))
            }
            Op::Else => {
                let was_waiting = b.binary(Binary::Eq, depth, one);
                let (entering, waiting) = (
                    b.binary(Binary::And, was_waiting, holds),
                    b.select(exec, levels, depth),
                );
                (entering, b.binary(Binary::AndNot, waiting, entering))
            }
            Op::While => {
                let is_in_loop = b.binary(Binary::LtS, depth, levels);
                let (staying, waiting) = (
                    b.binary(Binary::And, is_in_loop, holds),
                    b.binary(Binary::MaxS, depth, levels),
                );
                (staying, b.binary(Binary::AndNot, waiting, staying))
            }
            _ => {
                let leaving = b.binary(Binary::And, exec, holds);
                (
                    b.binary(Binary::AndNot, exec, holds),
                    b.select(leaving, levels, depth),
                )
            }
        };
        b.set_exec(exec);
        b.write_all(DEPTH, depth);
    }
}
