//! Turns values into operands: registers, uniforms or immediates, with any modifiers folded in.

use russet_ir::{Alu, Machine, Op as IrOp, Type, Value};

use super::Selector;
use crate::emit::{Precision, is_float_immediate};
use crate::mir::{File, MAX_INTEGER, Op, Operand, Part};

pub const HALF_BITS: u32 = 16;

/// Which float modifiers a source position has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Modifiers {
    Negate,
    Absolute,
    Both,
}

impl<'a> Selector<'a> {
    /// The arguments of `value`, if this operation makes it.
    pub(super) fn made_by(&self, alu: Alu, value: Value) -> Option<&'a [Value]> {
        let inst = &self.shader[value];
        (inst.op == IrOp::Alu(alu)).then_some(&inst.args)
    }

    /// Whether doing the work of `value` inside its user removes an instruction.
    pub(super) fn is_foldable(&self, value: Value) -> bool {
        self.facts.of(value).uses == 1 && !self.is_hoisted(value)
    }

    /// [`Self::made_by`], for a value that is foldable.
    pub(super) fn only_for_this(&self, alu: Alu, value: Value) -> Option<&'a [Value]> {
        self.made_by(alu, value).filter(|_| self.is_foldable(value))
    }

    /// An undefined value is zero, since reading a register that nothing wrote is a hazard.
    pub(super) fn constant(&self, value: Value) -> Option<u32> {
        match self.shader[value].op {
            IrOp::Const(bits) => Some(bits),
            IrOp::Undefined => Some(0),
            _ => None,
        }
    }

    fn root_uniform(&self, value: Value) -> Option<u32> {
        match self.shader[value].op {
            IrOp::Machine(Machine::Uniform(word)) => Some(word.into()),
            _ => None,
        }
    }

    pub(super) fn is_hoisted(&self, value: Value) -> bool {
        self.uniforms.is_some() && self.facts.of(value).invariant
    }

    /// Orders the arguments of a commutative operation so that the second is the more constant.
    pub(super) fn constant_last(&self, a: Value, b: Value) -> (Value, Value) {
        let rank = |value| {
            (
                self.constant(value).is_some(),
                self.facts.of(value).invariant,
            )
        };
        if rank(a) > rank(b) { (b, a) } else { (a, b) }
    }

    /// The registers that an instruction of this program computes `value` into.
    pub(super) fn result(&mut self, value: Value) -> Operand {
        let value = self.computed_as(value);
        let inst = &self.shader[value];
        if let IrOp::Extract(component) = inst.op {
            let before = self.facts.components(inst.args[0]) & ((1 << component) - 1);
            return self.result(inst.args[0]).word(before.count_ones());
        }
        let words = match inst.ty {
            Type::Tuple(_) => self.facts.components(value).count_ones() as u8,
            _ => 1,
        };
        let first =
            self.registers[value.index()].get_or_insert_with(|| self.program.fresh(words).index);
        Operand::new(File::Register, *first).with_words(words)
    }

    /// A preamble has no scopes, so it computes equal values once.
    fn computed_as(&self, value: Value) -> Value {
        if self.is_preamble {
            self.facts.original(value)
        } else {
            value
        }
    }

    /// The destination for a value of 16 bits.
    pub(super) fn low_result(&mut self, value: Value) -> Operand {
        let facts = self.facts.of(value);
        let is_read_whole = facts.high_half_used || facts.invariant;
        Operand {
            part: if is_read_whole {
                Part::ZeroExtended
            } else {
                Part::Low
            },
            ..self.result(value)
        }
    }

    /// The word that holds a half float, and where.
    pub(super) fn half_of(&self, half: Value) -> (Value, Part) {
        match self.shifted(Alu::UShr, half) {
            Some((word, HALF_BITS)) => (word, Part::High),
            _ => (half, Part::Low),
        }
    }

    /// [`Self::half_of`] for the half float that `value` widens, if it is one that differs by lane.
    pub(super) fn widened(&self, value: Value) -> Option<(Value, Part)> {
        let args = self
            .made_by(Alu::HalfToFloat, value)
            .filter(|_| !self.is_hoisted(value))?;
        Some(self.half_of(args[0]))
    }

    /// Whatever a copy can read: a register, a uniform or any constant.
    pub(super) fn anywhere(&mut self, value: Value) -> Operand {
        if let Some(bits) = self.constant(value) {
            return Operand::immediate(bits);
        }
        let word = self.root_uniform(value).or_else(|| {
            let uniforms = self.uniforms.as_mut()?;
            self.facts
                .of(value)
                .invariant
                .then(|| uniforms.word(self.facts.original(value)))?
        });
        word.map_or_else(|| self.result(value), Operand::uniform)
    }

    /// A register or a uniform.
    pub(super) fn source(&mut self, value: Value) -> Operand {
        let operand = self.anywhere(value);
        if !operand.is_immediate() {
            return operand;
        }
        match self.uniforms.as_mut().and_then(|file| file.word(value)) {
            Some(word) => Operand::uniform(word),
            None => self.in_register(operand),
        }
    }

    pub(super) fn register(&mut self, value: Value) -> Operand {
        let operand = self.anywhere(value);
        self.in_register(operand)
    }

    /// Moves an operand to a register if it is elsewhere, keeping its modifiers. Other instructions
    /// may come to share that register.
    pub(super) fn in_register(&mut self, operand: Operand) -> Operand {
        if operand.is_register() {
            return operand;
        }
        let register = self.compute(Op::Copy, &[operand.word(0)]);
        self.shareable.push(register.index);
        Operand {
            negate: operand.negate,
            absolute: operand.absolute,
            ..register
        }
    }

    /// A register, a uniform or a small integer.
    pub(super) fn integer(&mut self, value: Value) -> Operand {
        match self.constant(value) {
            Some(bits @ ..=MAX_INTEGER) => Operand::immediate(bits),
            _ => self.source(value),
        }
    }

    /// The same for a constant that is not in the shader.
    pub(super) fn literal(&mut self, bits: u32) -> Operand {
        match bits {
            ..=MAX_INTEGER => Operand::immediate(bits),
            _ => self.in_register(Operand::immediate(bits)),
        }
    }

    /// A register or a uniform, with negation and absolute value folded in as far as `allowed`.
    pub(super) fn float(&mut self, value: Value, allowed: Modifiers) -> Operand {
        self.float_or_half(value, allowed, &[])
    }

    /// The same, or one of these `parts` of a register, read as a half float.
    pub(super) fn float_or_half(
        &mut self,
        mut value: Value,
        allowed: Modifiers,
        parts: &[Part],
    ) -> Operand {
        let (mut negate, mut absolute) = (false, false);
        loop {
            value = match (
                self.made_by(Alu::FNeg, value),
                self.made_by(Alu::FAbs, value),
            ) {
                (Some(args), _) if absolute || allowed != Modifiers::Absolute => {
                    negate ^= !absolute;
                    args[0]
                }
                (_, Some(args)) if allowed != Modifiers::Negate => {
                    absolute = true;
                    args[0]
                }
                _ => break,
            };
        }
        let operand = match self.widened(value).filter(|(_, part)| parts.contains(part)) {
            Some((word, part)) => Operand {
                part,
                ..self.register(word)
            },
            None => self.source(value),
        };
        Operand {
            negate,
            absolute,
            ..operand
        }
    }

    pub(super) fn float_immediate(&self, value: Value, precision: Precision) -> Option<Operand> {
        let bits = self.constant(value)?;
        is_float_immediate(bits, precision).then_some(Operand::immediate(bits))
    }

    /// Consecutive registers that nothing else reads. The allocator removes needless copies.
    pub(super) fn private_copy(&mut self, values: &[Value]) -> Operand {
        let tuple = self.program.fresh(values.len() as u8);
        for (word, &value) in (0..).zip(values) {
            let source = self.anywhere(value);
            self.emit(Op::Copy, tuple.word(word), &[source]);
        }
        tuple
    }

    /// Consecutive registers, which others may read too.
    pub(super) fn tuple(&mut self, values: &[Value]) -> Operand {
        if let &[value] = values {
            return self.register(value);
        }
        match self.whole_tuple(values) {
            Some(tuple) if !self.is_hoisted(tuple) => self.result(tuple),
            _ => self.private_copy(values),
        }
    }

    /// The tuple whose registers hold exactly these values, in order.
    fn whole_tuple(&self, values: &[Value]) -> Option<Value> {
        let &tuple = self.shader[values[0]].args.first()?;
        let components = self.facts.components(tuple);
        let held = (0..4).filter(|component| components >> component & 1 != 0);
        let parts = values.iter().map(|&value| &self.shader[value]);
        let found = parts.map(|inst| (inst.op, inst.args.first()));
        found
            .eq(held.map(|component| (IrOp::Extract(component), Some(&tuple))))
            .then_some(tuple)
    }

    /// An address that is, or that the preamble can make, a 64-bit uniform.
    pub(super) fn uniform_pair(&mut self, halves: [Value; 2]) -> Option<Operand> {
        let is_invariant = |half| self.facts.of(half).invariant || self.constant(half).is_some();
        let word = match halves.map(|half| self.root_uniform(half)) {
            [Some(low), Some(high)] if low % 2 == 0 && high == low + 1 => low,
            _ if halves.into_iter().all(is_invariant) => self
                .uniforms
                .as_mut()?
                .pair(halves.map(|half| self.facts.original(half)))?,
            _ => return None,
        };
        Some(Operand::uniform(word).with_words(2))
    }
}
