//! Selects arithmetic: the choice among all operations, and the integer ones.

use russet_ir::{Alu, Op as IrOp, Value};

use super::operands::{HALF_BITS, Modifiers};
use super::{Selector, unsupported};
use crate::Error;
use crate::emit::Precision;
use crate::mir::{Function, MAX_INTEGER, Number, Op, Operand, SIGN_BIT};

const SHIFT_MASK: u32 = 31;

impl Selector<'_> {
    pub(super) fn alu(&mut self, alu: Alu, dest: Operand, value: Value) -> Result<(), Error> {
        use Alu::*;
        let args = &self.shader[value].args[..];
        let a = args[0];
        match alu {
            FAdd => self.float_add(dest, value),
            FMul => self.float_binary(Op::FMul, dest, a, args[1]),
            FFma => self.fused_multiply_add(dest, args),
            FNeg => self.with_mask(Op::Xor, dest, a, SIGN_BIT),
            FAbs => self.with_mask(Op::And, dest, a, !SIGN_BIT),
            FSat => self.saturate(dest, a)?,
            FMin => self.extremum(Op::Min(Number::Float), dest, args),
            FMax => self.extremum(Op::Max(Number::Float), dest, args),
            IMin => self.extremum(Op::Min(Number::Signed), dest, args),
            IMax => self.extremum(Op::Max(Number::Signed), dest, args),
            UMin => self.extremum(Op::Min(Number::Unsigned), dest, args),
            UMax => self.extremum(Op::Max(Number::Unsigned), dest, args),
            FFloor => self.function(Function::Floor, dest, a),
            FCeil => self.function(Function::Ceiling, dest, a),
            FTrunc => self.function(Function::Truncate, dest, a),
            FRoundEven => self.function(Function::RoundEven, dest, a),
            FRcp => self.function(Function::Reciprocal, dest, a),
            FRsqrt => self.function(Function::ReciprocalRoot, dest, a),
            FExp2 => self.function(Function::Exp2, dest, a),
            FLog2 => self.function(Function::Log2, dest, a),
            FSqrt => self.times_factor(Function::RootFactor, dest, a),
            FSinQuadrant => self.times_factor(Function::SineFactor, dest, a),

            FloatToSigned => self.unary(Op::ToInteger { signed: true }, dest, a),
            FloatToUnsigned => self.unary(Op::ToInteger { signed: false }, dest, a),
            SignedToFloat => self.unary(Op::ToFloat { signed: true }, dest, a),
            UnsignedToFloat => self.unary(Op::ToFloat { signed: false }, dest, a),
            FloatToHalf => self.narrow(value),
            HalfToFloat => self.widen(dest, a),
            BitCount => self.unary(Op::BitCount, dest, a),
            BitReverse => self.unary(Op::BitReverse, dest, a),
            FindMsb => self.unary(Op::FindMsb, dest, a),

            IAdd => self.add(dest, a, args[1]),
            ISub => {
                let sources = [self.integer(a), self.integer(args[1])];
                self.emit(Op::ISub, dest, &sources);
            }
            IMul => {
                let [a, b] = self.commuted(a, args[1]);
                self.emit(Op::IMad, dest, &[a, b, Operand::immediate(0)]);
            }
            IMulHigh | UMulHigh => {
                let signed = alu == IMulHigh;
                let sources = [self.register(a), self.register(args[1])];
                let product = self.program.fresh(2);
                self.emit(Op::MultiplyWide { signed }, product, &sources);
                self.emit(Op::Copy, dest, &[product.word(1)]);
            }
            And => self.and(dest, a, args[1]),
            Or => self.or(dest, a, args[1]),
            Xor | BoolXor => self.logic(Op::Xor, dest, a, args[1]),
            Not => self.with_mask(Op::Xor, dest, a, u32::MAX),
            Shl => self.shift(Op::ShiftLeft, dest, args),
            UShr => self.shift(Op::ShiftRight { bits: 0 }, dest, args),
            IShr => self.shift(Op::ShiftRightSigned, dest, args),

            FEq | FNe | FLt | FGe | IEq | INe | ILt | IGe | ULt | UGe | BoolAnd | BoolOr
            | BoolNot | Select => self.boolean(alu, dest, args),
            UDiv => return Err(unsupported(IrOp::Alu(alu))),
        }
        Ok(())
    }

    fn unary(&mut self, op: Op, dest: Operand, a: Value) {
        let source = self.register(a);
        self.emit(op, dest, &[source]);
    }

    fn extremum(&mut self, op: Op, dest: Operand, args: &[Value]) {
        let (mut a, mut b) = self.constant_last(args[0], args[1]);
        let is_float = matches!(op, Op::Min(Number::Float) | Op::Max(Number::Float));
        if is_float
            && self.made_by(Alu::FNeg, a).is_some()
            && !self.facts.of(b).invariant
            && self.constant(b).is_none()
        {
            (a, b) = (b, a);
        }
        let first = self.register(a);
        let second = match self.float_immediate(b, Precision::Wide) {
            _ if !is_float => self.integer(b),
            Some(immediate) => immediate,
            None => self.float(b, Modifiers::Negate),
        };
        self.emit(op, dest, &[first, second]);
    }

    /// The operands of a commutative integer operation; only the second can be an immediate.
    fn commuted(&mut self, a: Value, b: Value) -> [Operand; 2] {
        let (a, b) = self.constant_last(a, b);
        [self.source(a), self.integer(b)]
    }

    pub(super) fn logic(&mut self, op: Op, dest: Operand, a: Value, b: Value) {
        let sources = self.commuted(a, b);
        self.emit(op, dest, &sources);
    }

    fn with_mask(&mut self, op: Op, dest: Operand, a: Value, mask: u32) {
        let sources = [self.source(a), self.literal(mask)];
        self.emit(op, dest, &sources);
    }

    /// What is shifted and how far, if `value` is this shift by a constant.
    pub(super) fn shifted(&self, shift: Alu, value: Value) -> Option<(Value, u32)> {
        let args = self.made_by(shift, value)?;
        Some((args[0], self.constant(args[1])? & SHIFT_MASK))
    }

    fn add(&mut self, dest: Operand, a: Value, b: Value) {
        let (a, b) = self.constant_last(a, b);
        for (product, addend) in [(a, b), (b, a)] {
            if let Some([x, y]) = self.factors(product) {
                let addend = self.integer(addend);
                return self.emit(Op::IMad, dest, &[x, y, addend]);
            }
        }
        match self.constant(b).map(u32::wrapping_neg) {
            Some(less @ 1..=MAX_INTEGER) => {
                let source = self.source(a);
                self.emit(Op::ISub, dest, &[source, Operand::immediate(less)]);
            }
            _ => self.logic(Op::IAdd, dest, a, b),
        }
    }

    /// The factors of a product that only one addition uses.
    fn factors(&mut self, product: Value) -> Option<[Operand; 2]> {
        if let Some(args) = self.only_for_this(Alu::IMul, product) {
            return Some(self.commuted(args[0], args[1]));
        }
        let (value, count) = self.shifted(Alu::Shl, product)?;
        (self.is_foldable(product) && 1 << count <= MAX_INTEGER)
            .then(|| [self.source(value), Operand::immediate(1 << count)])
    }

    /// A mask of low bits is a field extraction, which can also shift.
    fn and(&mut self, dest: Operand, a: Value, b: Value) {
        let (a, b) = self.constant_last(a, b);
        let low_bits = |mask: &u32| (1..u32::MAX).contains(mask) && mask & (mask + 1) == 0;
        let Some(mask) = self.constant(b).filter(low_bits) else {
            return self.logic(Op::And, dest, a, b);
        };
        let (value, count) = match self.shifted(Alu::UShr, a) {
            Some(shift) if !self.is_hoisted(a) => shift,
            _ if mask > MAX_INTEGER => (a, 0),
            _ => return self.logic(Op::And, dest, a, b),
        };
        let bits = mask.count_ones() as u8;
        let sources = [self.source(value), Operand::immediate(count)];
        self.emit(Op::ShiftRight { bits }, dest, &sources);
    }

    fn or(&mut self, dest: Operand, a: Value, b: Value) {
        let halves = |low, high| {
            let (high, count) = self.shifted(Alu::Shl, high)?;
            let half = |value| Some(self.only_for_this(Alu::FloatToHalf, value)?[0]);
            (count == HALF_BITS).then_some([half(low)?, half(high)?])
        };
        match halves(a, b).or_else(|| halves(b, a)) {
            Some(floats) => {
                let sources = floats.map(|float| self.register(float));
                self.emit(Op::PackHalves, dest, &sources);
            }
            None => self.logic(Op::Or, dest, a, b),
        }
    }

    /// The hardware's counts saturate, where the IR's wrap.
    fn shift(&mut self, op: Op, dest: Operand, args: &[Value]) {
        let is_mask = |&arg: &Value| self.constant(arg).is_some_and(|mask| mask <= SHIFT_MASK);
        let masked = self.made_by(Alu::And, args[1]);
        let count = match self.constant(args[1]) {
            Some(count) => Operand::immediate(count & SHIFT_MASK),
            None if masked.is_some_and(|args| args.iter().any(is_mask)) => self.source(args[1]),
            None => {
                let sources = [self.source(args[1]), Operand::immediate(SHIFT_MASK)];
                self.compute(Op::And, &sources)
            }
        };
        let value = self.source(args[0]);
        self.emit(op, dest, &[value, count]);
    }
}
