//! Control flow on the mask stack.
//!
//! Every slot is drained before the mask changes or a jump is taken. Both arms of an `if` run, for
//! their own lanes; a jump only skips costly code that has no lanes.

use russet_isa::Operand as IsaOperand;
use russet_isa::apple9::{Field, Instruction, Op as IsaOp, PREDICATE_TRUE};

use super::arithmetic::{compared, condition};
use super::operands::released;
use super::{Carry, Emitted, Emitter, Hazards, encode};
use crate::Error;
use crate::mir::{Inst, Mobility, Number, Op, Operand, Relation, Test};

const IF_PREDICATE: IsaOperand = IsaOperand::predicate(0);
const BREAK_PREDICATE: IsaOperand = IsaOperand::predicate(1);
const ALWAYS: IsaOperand = IsaOperand::predicate(PREDICATE_TRUE);
/// Levels of the mask stack.
const IF_LEVELS: u32 = 1;
const LOOP_LEVELS: u32 = 2;
/// The deepest nesting that has been run on the hardware is 32 `if`s; this is what `break` can name.
const MAX_LEVELS: u32 = 255;
/// Code that costs more than this many arithmetic instructions is skipped when it has no lanes.
const SKIP_COST: u32 = 12;
const MEMORY_COST: u32 = 10;

/// An open `if` or loop.
pub struct Scope<'a> {
    /// Where a loop's body starts.
    header: Option<usize>,
    /// The jumps to the marker that ends the arm or the loop.
    skips: Vec<usize>,
    /// The break that a loop starts with. It is tested once before the loop and again at its end,
    /// where it needs no jump of its own.
    leading_break: Option<&'a Inst>,
}

/// Whether the code up to the end of this arm or loop is worth a jump.
fn is_costly(rest: &[Inst]) -> bool {
    let (mut cost, mut depth) = (0, 0);
    for inst in rest {
        match inst.op {
            Op::Else | Op::EndIf | Op::EndLoop if depth == 0 => break,
            Op::If(_) => depth += 1,
            Op::EndIf => depth -= 1,
            // These act on the whole group, and must not run for no lanes.
            Op::Loop
            | Op::WorkgroupBarrier
            | Op::WriteCoverage { .. }
            | Op::WriteDepthStencil { .. } => return true,
            _ => {}
        }
        let is_cheap = inst.op.mobility() == Mobility::Free || inst.op.is_control();
        cost += if is_cheap { 1 } else { MEMORY_COST };
        if cost > SKIP_COST {
            return true;
        }
    }
    false
}

fn jump(op: IsaOp, from: usize, to: usize) -> Instruction {
    Instruction::new(op, &[]).with(Field::Target, to as i64 - from as i64)
}

impl<'a> Emitter<'a> {
    /// Emits a marker; `rest` is what follows it.
    pub(super) fn control(&mut self, inst: &'a Inst, rest: &[Inst]) -> Emitted {
        match inst.op {
            Op::If(test) => {
                self.compare(
                    IF_PREDICATE,
                    Test {
                        inverted: false,
                        ..test
                    },
                    &inst.sources,
                )?;
                self.put(
                    Instruction::new(IsaOp::If, &[IF_PREDICATE]).with(Field::Invert, test.inverted),
                )?;
                self.open(None)?;
                self.skip_if_costly(rest)
            }
            Op::Else => {
                self.end_block()?;
                self.put(Instruction::new(IsaOp::Else, &[ALWAYS]))?;
                self.skip_if_costly(rest)
            }
            Op::EndIf => self.close(IF_LEVELS),
            Op::Loop => {
                self.wait(self.scoreboard.busy())?;
                // Outside all control flow the hardware supplies a loop's levels.
                if !self.scopes.is_empty() {
                    self.put(
                        Instruction::new(IsaOp::If, &[ALWAYS]).with(Field::Nest, LOOP_LEVELS),
                    )?;
                }
                self.statistics.loops += 1;
                self.open(Some(self.bytes.len()))
            }
            Op::Break(test) => self.leave_loop(test, inst, rest),
            _ => {
                let &Scope {
                    header,
                    leading_break,
                    ..
                } = self.scopes.last().expect("markers nest");
                if let Some(Inst {
                    op: Op::Break(Some(test)),
                    sources,
                    ..
                }) = leading_break
                {
                    self.continue_unless(*test, sources)?;
                }
                self.wait(self.scoreboard.busy())?;
                self.put(jump(
                    IsaOp::JumpAny,
                    self.bytes.len(),
                    header.expect("markers nest"),
                ))?;
                self.close(LOOP_LEVELS)
            }
        }
    }

    /// Writes a predicate, and drains the slots for the mask change that follows.
    fn compare(&mut self, predicate: IsaOperand, test: Test, sources: &[Operand]) -> Emitted {
        let [a, b] = compared(test, sources, released);
        let instruction = Instruction::new(IsaOp::Compare, &[predicate, a, b])
            .with(Field::Condition, condition(test))
            .with(Field::Invert, test.inverted);
        let hazards = Hazards {
            after: self.scoreboard.busy(),
            ..Hazards::new(None, sources, Carry::Always)
        };
        self.issue(instruction, hazards)
    }

    fn continue_unless(&mut self, test: Test, sources: &[Operand]) -> Emitted {
        self.compare(
            IF_PREDICATE,
            Test {
                inverted: false,
                ..test
            },
            sources,
        )?;
        self.put(
            Instruction::new(IsaOp::While, &[IF_PREDICATE]).with(Field::Invert, !test.inverted),
        )
    }

    fn leave_loop(&mut self, test: Option<Test>, inst: &'a Inst, rest: &[Inst]) -> Emitted {
        let ifs = self
            .scopes
            .iter()
            .rev()
            .take_while(|scope| scope.header.is_none())
            .count() as u32;
        match test {
            Some(test) if ifs == 0 => {
                let start = self.bytes.len();
                self.continue_unless(test, &inst.sources)?;
                self.skip_if_costly(rest)?;
                if let Some(scope) = self.scopes.last_mut()
                    && scope.header == Some(start)
                    && scope.leading_break.is_none()
                {
                    (scope.header, scope.leading_break) = (Some(self.bytes.len()), Some(inst));
                }
                return Ok(());
            }
            Some(test) => self.compare(BREAK_PREDICATE, test, &inst.sources)?,
            // `break` is not known to take the constant predicate, and no word is below zero.
            None => {
                let never_below = Test {
                    number: Number::Unsigned,
                    relation: Relation::Less,
                    inverted: true,
                };
                self.compare(
                    BREAK_PREDICATE,
                    never_below,
                    &[Operand::uniform(0), Operand::immediate(0)],
                )?;
            }
        }
        let levels = LOOP_LEVELS + IF_LEVELS * ifs;
        self.put(Instruction::new(IsaOp::Break, &[BREAK_PREDICATE]).with(Field::Nest, levels))
    }

    fn open(&mut self, header: Option<usize>) -> Emitted {
        self.scopes.push(Scope {
            header,
            skips: Vec::new(),
            leading_break: None,
        });
        let needed = LOOP_LEVELS + self.scopes.len() as u32;
        crate::within_limit("levels of nested control flow", needed, MAX_LEVELS)
    }

    fn close(&mut self, levels: u32) -> Emitted {
        self.end_block()?;
        self.scopes.pop();
        self.put(Instruction::new(IsaOp::Pop, &[]).with(Field::Nest, levels))
    }

    fn skip_if_costly(&mut self, rest: &[Inst]) -> Emitted {
        if !is_costly(rest) {
            return Ok(());
        }
        let position = self.bytes.len();
        self.scopes
            .last_mut()
            .expect("markers nest")
            .skips
            .push(position);
        self.put(jump(IsaOp::JumpNone, position, position))
    }

    /// Drains the slots, and points the innermost scope's skips here.
    fn end_block(&mut self) -> Result<(), Error> {
        self.wait(self.scoreboard.busy())?;
        let skips = &mut self.scopes.last_mut().expect("markers nest").skips;
        for position in std::mem::take(skips) {
            let encoded = encode(&jump(IsaOp::JumpNone, position, self.bytes.len()))?;
            self.bytes[position..][..encoded.bytes().len()].copy_from_slice(encoded.bytes());
        }
        Ok(())
    }
}
