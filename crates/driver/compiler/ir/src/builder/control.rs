//! Builds structured control flow.

use crate::{Builder, Op, Operand, Type, Value, Values};

impl Builder<'_> {
    pub fn begin_if(&self, condition: Value) {
        self.push(Op::If, Type::Void, &[condition]);
    }

    /// Every `if` needs one, even when that arm is empty.
    pub fn begin_else(&self) {
        self.push(Op::Else, Type::Void, &[]);
    }

    pub fn end_if(&self) {
        self.push(Op::EndIf, Type::Void, &[]);
    }

    pub fn begin_loop(&self) {
        self.push(Op::Loop, Type::Void, &[]);
    }

    /// Leaves the innermost loop, which the caller must have begun itself.
    pub fn break_if(&self, condition: impl Operand) {
        self.push(Op::BreakIf, Type::Void, &[condition.into_value(self)]);
    }

    pub fn end_loop(&self) {
        self.push(Op::EndLoop, Type::Void, &[]);
    }

    pub fn if_then(&self, condition: Value, then: impl FnOnce()) {
        self.if_else(condition, then, || {});
    }

    pub fn if_else(&self, condition: Value, then: impl FnOnce(), otherwise: impl FnOnce()) {
        self.begin_if(condition);
        then();
        self.begin_else();
        otherwise();
        self.end_if();
    }

    /// An `if` whose arms each give a list of values, of the same length and types.
    pub fn if_values(
        &self,
        condition: Value,
        then: impl FnOnce() -> Values,
        otherwise: impl FnOnce() -> Values,
    ) -> Values {
        self.begin_if(condition);
        let if_true = then();
        self.begin_else();
        let if_false = otherwise();
        self.end_if();
        let join = |(a, b)| self.push(Op::Phi, self.type_of(a), &[a, b]);
        if_true.into_iter().zip(if_false).map(join).collect()
    }

    /// Runs `body` until it breaks.
    pub fn repeat(&self, body: impl FnOnce()) {
        self.begin_loop();
        body();
        self.end_loop();
    }

    /// Runs `body` for each unsigned index from `start` up to, but not including, `end`.
    pub fn for_range(&self, start: impl Operand, end: impl Operand, body: impl FnOnce(Value)) {
        let counter = self.variable(start);
        self.repeat(|| {
            let index = self.get(counter);
            self.break_if(self.uge(index, end));
            body(index);
            self.set(counter, self.iadd(index, 1));
        });
    }
}
