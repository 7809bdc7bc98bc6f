//! Selects comparisons, which the hardware does only inside a select or into a predicate.
//!
//! A Boolean that needs a register is 0 or 1.

use russet_ir::{Alu, Op as IrOp, Value};

use super::Selector;
use super::operands::Modifiers;
use crate::emit::Precision;
use crate::mir::{Number, Op, Operand, Relation, Test};

/// What takes a comparison, which decides the operands that it may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consumer {
    Select,
    Predicate,
}

pub struct Condition {
    pub test: Test,
    pub operands: [Operand; 2],
}

fn test_of(alu: Alu) -> Option<Test> {
    use {Number::*, Relation::*};
    let (number, relation) = match alu {
        Alu::FEq | Alu::FNe => (Float, Equal),
        Alu::FLt => (Float, Less),
        Alu::FGe => (Float, GreaterOrEqual),
        Alu::IEq | Alu::INe => (Signed, Equal),
        Alu::ILt | Alu::IGe => (Signed, Less),
        Alu::ULt | Alu::UGe => (Unsigned, Less),
        _ => return None,
    };
    Some(Test {
        number,
        relation,
        inverted: matches!(alu, Alu::FNe | Alu::INe | Alu::IGe | Alu::UGe),
    })
}

impl Selector<'_> {
    /// The comparison that decides a Boolean.
    pub(super) fn condition(&mut self, mut value: Value, consumer: Consumer) -> Condition {
        let mut inverted = false;
        while let Some(args) = self.made_by(Alu::BoolNot, value) {
            (value, inverted) = (args[0], !inverted);
        }
        let mut condition = match self.folded_test(value) {
            Some(test) => self.comparison(test, &self.shader[value].args, consumer),
            None => Condition {
                test: Test {
                    number: Number::Unsigned,
                    relation: Relation::Greater,
                    inverted: false,
                },
                operands: [self.source(value), Operand::immediate(0)],
            },
        };
        condition.test.inverted ^= inverted;
        condition
    }

    fn folded_test(&self, value: Value) -> Option<Test> {
        match self.shader[value].op {
            IrOp::Alu(alu) if !self.is_hoisted(value) => test_of(alu),
            _ => None,
        }
    }

    fn comparison(&mut self, mut test: Test, args: &[Value], consumer: Consumer) -> Condition {
        let (mut a, mut b) = (args[0], args[1]);
        // Only the second operand can be an immediate or be negated.
        let wants_second =
            |value| self.constant(value).is_some() || self.made_by(Alu::FNeg, value).is_some();
        if wants_second(a) && !wants_second(b) && test.relation != Relation::GreaterOrEqual {
            (a, b) = (b, a);
            if test.relation == Relation::Less {
                test.relation = Relation::Greater;
            }
        }
        let immediate = self.float_immediate(b, Precision::Wide);
        let operands = match (test.number, consumer) {
            (Number::Float, Consumer::Select) => {
                let first = self.float(a, Modifiers::Absolute);
                let immediate = immediate.filter(|_| !first.absolute);
                [
                    first,
                    immediate.unwrap_or_else(|| self.float(b, Modifiers::Both)),
                ]
            }
            (Number::Float, _) => [self.source(a), immediate.unwrap_or_else(|| self.source(b))],
            _ => [self.source(a), self.integer(b)],
        };
        Condition { test, operands }
    }

    /// Selects an operation that takes or gives Booleans.
    pub(super) fn boolean(&mut self, alu: Alu, dest: Operand, args: &[Value]) {
        let (one, zero) = (Operand::immediate(1), Operand::immediate(0));
        let (condition, choices) = match (alu, test_of(alu)) {
            (_, Some(test)) => (self.comparison(test, args, Consumer::Select), [one, zero]),
            (Alu::BoolNot, _) => (self.condition(args[0], Consumer::Select), [zero, one]),
            (Alu::Select, _) => (
                self.condition(args[0], Consumer::Select),
                [self.integer(args[1]), self.integer(args[2])],
            ),
            _ => {
                let is_and = alu == Alu::BoolAnd;
                let is_test = |value| {
                    self.folded_test(value).is_some() || self.made_by(Alu::BoolNot, value).is_some()
                };
                let rank = |value| (is_test(value), self.is_foldable(value));
                let (tested, other) = match rank(args[0]) > rank(args[1]) {
                    true => (args[0], args[1]),
                    false => (args[1], args[0]),
                };
                if !is_test(tested) {
                    return self.logic(if is_and { Op::And } else { Op::Or }, dest, tested, other);
                }
                let other = self.integer(other);
                let choices = if is_and { [other, zero] } else { [one, other] };
                (self.condition(tested, Consumer::Select), choices)
            }
        };
        self.choose(dest, condition, choices);
    }

    fn choose(&mut self, dest: Operand, condition: Condition, mut choices: [Operand; 2]) {
        let Condition { mut test, operands } = condition;
        if test.inverted {
            test = test.inverse();
            choices.reverse();
        }
        // The long form, which has the absolute values, is not known to take immediates.
        if operands.iter().any(|operand| operand.absolute) {
            choices = choices.map(|choice| match choice.is_immediate() {
                true => self.in_register(choice),
                false => choice,
            });
        }
        let ([a, b], [c, d]) = (operands, choices);
        self.emit(Op::Select(test), dest, &[a, b, c, d]);
    }
}
