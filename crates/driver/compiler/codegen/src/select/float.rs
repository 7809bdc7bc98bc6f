//! Selects float arithmetic, fusing multiplies, saturation and half-float conversions into it.

use russet_ir::{Alu, Op as IrOp, Value};
use smallvec::SmallVec;

use super::Selector;
use super::operands::Modifiers;
use crate::emit::Precision;
use crate::mir::{Function, NEGATIVE_ZERO, Op, Operand, Part};

/// The longest sum of products that is regrouped to start from its other term.
const MAX_PRODUCTS: usize = 4;

/// A term of a sum that can be fused into it.
#[derive(Clone, Copy)]
struct Product {
    factors: [Value; 2],
    negate: bool,
}

impl Selector<'_> {
    pub(super) fn float_add(&mut self, dest: Operand, sum: Value) {
        let args = &self.shader[sum].args;
        // Of two products, the later one is fused, so that a sum of products is one chain.
        let (early, late) = (args[0].min(args[1]), args[0].max(args[1]));
        let orders = [(late, early), (early, late)];
        let may_fuse = !self.shader[sum].exact;
        let single = |(term, addend)| Some((SmallVec::from_slice(&[self.product(term)?]), addend));
        let chain = |(term, addend)| Some((self.sum_of_products(term)?, addend));
        let fused =
            (orders.into_iter().find_map(single)).or_else(|| orders.into_iter().find_map(chain));
        let Some((products, addend)) = fused.filter(|_| may_fuse) else {
            return self.float_binary(Op::FAdd, dest, args[0], args[1]);
        };
        let mut total = self.fma_operand(addend, Precision::Wide);
        for (remaining, &product) in products.iter().enumerate().rev() {
            let next = if remaining == 0 {
                dest
            } else {
                self.program.fresh(1)
            };
            self.multiply_add(next, product, total);
            total = next;
        }
    }

    fn product(&self, term: Value) -> Option<Product> {
        let negated = self.only_for_this(Alu::FNeg, term).map(|args| args[0]);
        let product = negated.unwrap_or(term);
        let factors = self.only_for_this(Alu::FMul, product)?;
        (!self.shader[product].exact).then_some(Product {
            factors: [factors[0], factors[1]],
            negate: negated.is_some(),
        })
    }

    /// The terms of a sum that has nothing but products, the last first.
    fn sum_of_products(&self, mut sum: Value) -> Option<SmallVec<[Product; MAX_PRODUCTS]>> {
        let mut products = SmallVec::new();
        while products.len() < MAX_PRODUCTS {
            if let Some(first) = self.product(sum) {
                products.push(first);
                return Some(products);
            }
            let args = self
                .only_for_this(Alu::FAdd, sum)
                .filter(|_| !self.shader[sum].exact)?;
            let (early, late) = (args[0].min(args[1]), args[0].max(args[1]));
            let split = |(term, rest)| Some((self.product(term)?, rest));
            let (product, rest) = [(late, early), (early, late)].into_iter().find_map(split)?;
            products.push(product);
            sum = rest;
        }
        None
    }

    pub(super) fn fused_multiply_add(&mut self, dest: Operand, args: &[Value]) {
        let product = Product {
            factors: [args[0], args[1]],
            negate: false,
        };
        let addend = self.fma_operand(args[2], Precision::Wide);
        self.multiply_add(dest, product, addend);
    }

    /// The addend, which may be either half of a register, or the second factor, which may be the
    /// low one.
    fn fma_operand(&mut self, value: Value, precision: Precision) -> Operand {
        let parts: &[Part] = if precision == Precision::Wide {
            &[Part::Low, Part::High]
        } else {
            &[Part::Low]
        };
        let immediate = self.float_immediate(value, precision);
        immediate.unwrap_or_else(|| self.float_or_half(value, Modifiers::Both, parts))
    }

    fn multiply_add(&mut self, dest: Operand, product: Product, addend: Operand) {
        let (mut a, mut b) = self.constant_last(product.factors[0], product.factors[1]);
        if self.widened(a).is_some() && self.constant(b).is_none() {
            (a, b) = (b, a);
        }
        let mut first = self.float(a, Modifiers::Both);
        first.negate ^= product.negate;
        let second = self.fma_operand(b, Precision::Narrow);
        self.emit(Op::FFma, dest, &[first, second, addend]);
    }

    pub(super) fn float_binary(&mut self, op: Op, dest: Operand, a: Value, b: Value) {
        let (a, b) = self.constant_last(a, b);
        let halves = &[Part::Low, Part::High];
        let first = self.float_or_half(a, Modifiers::Both, halves);
        // An immediate is known to work only beside a register without an absolute value.
        let second = match self.float_immediate(b, Precision::Wide) {
            Some(immediate) if first.is_register() && !first.absolute => immediate,
            _ => self.float_or_half(b, Modifiers::Both, halves),
        };
        self.emit(op, dest, &[first, second]);
    }

    /// A register, with any modifiers.
    fn float_register(&mut self, value: Value, allowed: Modifiers) -> Operand {
        let operand = self.float(value, allowed);
        self.in_register(operand)
    }

    /// Selects `value` with its last instruction saturating, if nothing else needs it unclamped.
    pub(super) fn saturate(&mut self, dest: Operand, value: Value) -> Result<(), crate::Error> {
        use Alu::*;
        match self.shader[value].op {
            IrOp::Alu(
                alu @ (FAdd | FMul | FFma | FRcp | FRsqrt | FExp2 | FLog2 | FSqrt | FSinQuadrant),
            ) if self.is_foldable(value) => {
                self.alu(alu, dest, value)?;
            }
            _ => {
                let source = self.float_register(value, Modifiers::Negate);
                self.emit(Op::FAdd, dest, &[source, NEGATIVE_ZERO]);
            }
        }
        let last = self.program.insts.last_mut();
        last.expect("an instruction was just emitted").saturate = true;
        Ok(())
    }

    pub(super) fn function(&mut self, function: Function, dest: Operand, a: Value) {
        let source = self.float_register(a, Modifiers::Both);
        self.emit(Op::Function(function), dest, &[source]);
    }

    pub(super) fn times_factor(&mut self, function: Function, dest: Operand, a: Value) {
        let source = self.float_register(a, Modifiers::Both);
        let factor = self.compute(Op::Function(function), &[source]);
        self.emit(Op::FMul, dest, &[factor, source]);
    }

    pub(super) fn widen(&mut self, dest: Operand, half: Value) {
        let (word, part) = self.half_of(half);
        let source = Operand {
            part,
            ..self.register(word)
        };
        self.emit(Op::FAdd, dest, &[source, NEGATIVE_ZERO]);
    }

    /// An addition or a multiplication can round its own result to a half float.
    pub(super) fn narrow(&mut self, half: Value) {
        let (dest, float) = (self.low_result(half), self.shader[half].args[0]);
        let sum = self
            .only_for_this(Alu::FAdd, float)
            .map(|args| (Op::FAdd, args));
        match sum.or_else(|| Some((Op::FMul, self.only_for_this(Alu::FMul, float)?))) {
            Some((op, args)) => self.float_binary(op, dest, args[0], args[1]),
            None => {
                let source = self.register(float);
                self.emit(Op::FAdd, dest, &[source, NEGATIVE_ZERO]);
            }
        }
    }
}
