//! Selects control flow, and turns phis into copies on the edges that lead to them.

use russet_ir::{Op as IrOp, Shader, Value};

use super::Selector;
use super::compare::Consumer;
use crate::mir::{Domain, Op, Operand};

/// An `if` or a loop whose end has been passed, and whose start has not.
pub struct Region<'a> {
    /// The phis after it.
    results: &'a [Value],
    /// For a loop, the register that carries each header phi's next value.
    carried: Option<Vec<Operand>>,
    /// For a loop, how many of its breaks have been passed.
    breaks_passed: usize,
    /// How long the program was at the end of the arm or body that is being selected.
    block_end: usize,
}

impl<'a> Selector<'a> {
    pub(super) fn control(&mut self, position: usize) {
        let inst = &self.shader[self.shader.body[position]];
        match inst.op {
            IrOp::EndIf => {
                self.emit_effect(Op::EndIf, &[]);
                self.open(position, None);
                self.leave_arm(1);
            }
            IrOp::Else => {
                self.emit_effect(Op::Else, &[]);
                self.leave_arm(0);
            }
            IrOp::If => {
                self.regions.pop();
                self.branch(Op::If, inst.args[0]);
            }
            IrOp::EndLoop => self.end_loop(position),
            IrOp::BreakIf => self.break_if(inst.args[0]),
            _ => self.begin_loop(position),
        }
    }

    pub(super) fn is_in_loop(&self) -> bool {
        self.regions.iter().any(|region| region.carried.is_some())
    }

    fn phis_after(&self, position: usize) -> &'a [Value] {
        let rest = &self.shader.body[position + 1..];
        let is_phi = |&&value: &&Value| self.shader[value].op == IrOp::Phi;
        &rest[..rest.iter().take_while(is_phi).count()]
    }

    fn open(&mut self, end: usize, carried: Option<Vec<Operand>>) {
        self.regions.push(Region {
            results: self.phis_after(end),
            carried,
            breaks_passed: 0,
            block_end: self.program.insts.len(),
        });
    }

    fn innermost(&mut self) -> &mut Region<'a> {
        self.regions.last_mut().expect("markers nest")
    }

    fn branch(&mut self, op: impl Fn(crate::mir::Test) -> Op, condition: Value) {
        self.in_order(|selector| {
            let condition = selector.condition(condition, Consumer::Predicate);
            selector.emit_effect(op(condition.test), &condition.operands);
        });
    }

    fn copy_argument(&mut self, dest: Operand, phi: Value, edge: usize) {
        let source = self.anywhere(self.shader[phi].args[edge]);
        self.emit(Op::Copy, dest, &[source]);
    }

    /// No result of a region is live inside it, so these copies may come in any order.
    fn copy_results(&mut self, results: &[Value], edge: impl Fn(usize) -> usize) {
        for &phi in results {
            if self.is_wanted(phi) {
                let dest = self.result(phi);
                self.copy_argument(dest, phi, edge(self.shader[phi].args.len()));
            }
        }
    }

    fn leave_arm(&mut self, edge: usize) {
        self.innermost().block_end = self.program.insts.len();
        let results = self.innermost().results;
        self.copy_results(results, |_| edge);
    }

    /// A header phi gets its value through a register of its own, so that phis which name each
    /// other need no ordering. The allocator merges the two where it can.
    fn end_loop(&mut self, position: usize) {
        let loops = &self.facts.loops;
        let (start, _) = loops[loops.partition_point(|&(_, end)| end < position)];
        if self.facts.testing_loops.contains(&start) {
            self.emit_effect(Op::Release(Domain::DepthStencil), &[]);
        }
        self.emit_effect(Op::EndLoop, &[]);
        let phis = self.phis_after(start);
        let carried: Vec<_> = phis.iter().map(|_| self.program.fresh(1)).collect();
        self.open(position, Some(carried.clone()));
        for (&phi, dest) in phis.iter().zip(carried) {
            self.copy_argument(dest, phi, 1);
        }
    }

    fn begin_loop(&mut self, position: usize) {
        let carried = self.regions.pop().and_then(|region| region.carried);
        let mut phis: Vec<_> = (self.phis_after(position).iter())
            .zip(carried.unwrap_or_default())
            .collect();
        phis.retain(|&(&phi, _)| self.is_wanted(phi));
        for &(&phi, carried) in &phis {
            let dest = self.result(phi);
            self.emit(Op::Copy, dest, &[carried]);
        }
        self.emit_effect(Op::Loop, &[]);
        for (&phi, carried) in phis {
            self.copy_argument(carried, phi, 0);
        }
    }

    /// A break that carries values out is an `if` around their copies and an untested break. When
    /// the allocator removes the copies, the `if` goes too.
    fn break_if(&mut self, condition: Value) {
        let mut loops = self.regions.iter_mut().filter(|r| r.carried.is_some());
        let region = loops.next_back().expect("a break is in a loop");
        region.breaks_passed += 1;
        let (results, passed) = (region.results, region.breaks_passed);
        let always = condition == Shader::TRUE;
        if always {
            let unreachable_end = self.innermost().block_end;
            self.program.insts.truncate(unreachable_end);
        } else if results.iter().any(|&phi| self.is_wanted(phi)) {
            self.emit_effect(Op::EndIf, &[]);
            self.emit_effect(Op::Else, &[]);
        } else {
            return self.branch(|test| Op::Break(Some(test)), condition);
        }
        self.emit_effect(Op::Break(None), &[]);
        self.copy_results(results, |breaks| breaks - passed);
        if !always {
            self.branch(Op::If, condition);
        }
    }
}
