//! Arithmetic on scalars, vectors and matrices.
//!
//! Narrow numbers are widened to 32 bits, operated on, and narrowed again. 64-bit integers have
//! their own module.

mod elementary;
mod glsl;
mod linear;
mod packing;
mod wide;

use russet_ir::{Builder, Shader, Value, Values};
use smallvec::smallvec;
use spirv::Op;

use super::{Data, Reader};
use crate::error::{Result, malformed, unsupported};
use crate::module::{Id, Instruction};
use crate::types::{Class, Scalar};

/// An operation on one component of each operand.
#[derive(Clone, Copy)]
enum Rule {
    Unary(fn(&Builder, Value) -> Value),
    Binary(fn(&Builder, Value, Value) -> Value),
    Ternary(fn(&Builder, Value, Value, Value) -> Value),
    Quaternary(fn(&Builder, [Value; 4]) -> Value),
}

/// Operands are at most a 4x4 matrix, or a gather's offsets.
const MAX_COMPONENTS: usize = 16;

impl Reader<'_> {
    pub(super) fn widen(&self, word: Value, scalar: Scalar, signed: bool) -> Value {
        match (scalar.class, scalar.bits) {
            (Class::Float, 16) => self
                .unrounded
                .borrow()
                .get(&word)
                .copied()
                .unwrap_or_else(|| self.b.half2f(word)),
            (_, bits @ ..32) if signed => self.b.signed_field(word, 0, bits),
            _ => word,
        }
    }

    pub(super) fn narrow(&self, value: Value, scalar: Scalar) -> Value {
        match (scalar.class, scalar.bits) {
            (Class::Float, 16) => self.b.f2half(value),
            (_, bits @ ..32) => self.b.unsigned_field(value, 0, bits),
            _ => value,
        }
    }

    /// The components of a value as 32-bit numbers: at least one.
    pub(super) fn numbers(&self, data: &Data, signed: bool) -> Result<Values> {
        match data.ty.scalar()? {
            _ if !(1..=MAX_COMPONENTS).contains(&data.words.len()) => {
                malformed("an operand is not a scalar, vector or matrix")
            }
            Scalar { bits: 64, .. } => unsupported("operand width for this instruction:", 64),
            scalar => Ok(data
                .words
                .iter()
                .map(|&word| self.widen(word, scalar, signed))
                .collect()),
        }
    }

    pub(super) fn narrow_result(&self, inst: &Instruction, mut values: Values) -> Result<Values> {
        let scalar = self.result_type(inst)?.scalar()?;
        let may_keep_precision = scalar.class == Class::Float
            && inst.op != Op::FConvert
            && !self.no_contraction
            && !self.all_exact;
        for value in &mut values {
            let wide = std::mem::replace(value, self.narrow(*value, scalar));
            if may_keep_precision && wide != *value && self.b.as_constant(*value).is_none() {
                self.unrounded.borrow_mut().insert(*value, wide);
            }
        }
        Ok(values)
    }

    /// Applies a rule to each component; a scalar operand serves for all.
    fn apply(&self, rule: Rule, operands: &[Id], signed: bool) -> Result<Values> {
        let b = self.b;
        let mut lists = smallvec::SmallVec::<[Values; 4]>::new();
        for &id in operands.iter().take(4) {
            lists.push(self.numbers(self.data(id)?, signed)?);
        }
        let count = lists.iter().map(|list| list.len()).max().unwrap_or(1);
        let component = |i: usize| {
            let args: Values = lists
                .iter()
                .map(|list| list[i.min(list.len() - 1)])
                .collect();
            Ok(match (rule, &args[..]) {
                (Rule::Unary(rule), &[x]) => rule(b, x),
                (Rule::Binary(rule), &[x, y]) => rule(b, x, y),
                (Rule::Ternary(rule), &[x, y, z]) => rule(b, x, y, z),
                (Rule::Quaternary(rule), &[x, y, z, w]) => rule(b, [x, y, z, w]),
                _ => return malformed("an instruction has the wrong number of operands"),
            })
        };
        (0..count).map(component).collect()
    }

    /// Whether an instruction's result or one of these operands is a 64-bit integer.
    fn is_wide(&self, inst: &Instruction, operands: &[Id]) -> Result<bool> {
        let is_wide = |scalar: Option<Scalar>| scalar.is_some_and(|scalar| scalar.bits == 64);
        let has_wide_operand = operands
            .iter()
            .any(|&id| self.data(id).is_ok_and(|data| is_wide(data.ty.scalar)));
        Ok(has_wide_operand || is_wide(self.result_type(inst)?.scalar))
    }

    /// Translates core arithmetic; `None` for any other instruction.
    pub(super) fn arithmetic(&self, inst: &Instruction) -> Result<Option<Values>> {
        use Op::*;
        let b = self.b;
        let operands = inst.rest(2);
        let values = match (inst.op, rule(inst.op)) {
            (op, Some(_)) if self.is_wide(inst, operands)? => {
                return self.wide_arithmetic(inst, op, is_signed(op)).map(Some);
            }
            (op, Some(rule)) => self.apply(rule, operands, is_signed(op))?,
            (Any, _) => smallvec![
                self.numbers(self.operand(inst, 2)?, false)?
                    .into_iter()
                    .fold(Shader::FALSE, |x, y| b.or(x, y))
            ],
            (All, _) => smallvec![
                self.numbers(self.operand(inst, 2)?, false)?
                    .into_iter()
                    .fold(Shader::TRUE, |x, y| b.and(x, y))
            ],
            (IAddCarry | ISubBorrow | UMulExtended | SMulExtended, _) => {
                return self.extended(inst).map(Some);
            }
            _ => match self.linear_algebra(inst)? {
                Some(values) => values,
                None => return Ok(None),
            },
        };
        self.narrow_result(inst, values).map(Some)
    }

    /// The operations that give a low and a high part.
    fn extended(&self, inst: &Instruction) -> Result<Values> {
        use Rule::Binary;
        let scalar = self.operand(inst, 2)?.ty.scalar()?;
        let rules = match inst.op {
            Op::IAddCarry => [
                Binary(|b, x, y| b.iadd(x, y)),
                Binary(|b, x, y| b.bool_to_word(b.ult(b.iadd(x, y), x))),
            ],
            Op::ISubBorrow => [
                Binary(|b, x, y| b.isub(x, y)),
                Binary(|b, x, y| b.bool_to_word(b.ult(x, y))),
            ],
            Op::UMulExtended => [
                Binary(|b, x, y| b.imul(x, y)),
                Binary(|b, x, y| b.umul_high(x, y)),
            ],
            _ => [
                Binary(|b, x, y| b.imul(x, y)),
                Binary(|b, x, y| b.imul_high(x, y)),
            ],
        };
        let [low, high] =
            rules.map(|rule| self.apply(rule, inst.rest(2), inst.op == Op::SMulExtended));
        let (low, mut high) = (low?, high?);
        // A narrow operation's whole result fits in the low word.
        if scalar.bits < 32 && inst.op != Op::ISubBorrow {
            high = low
                .iter()
                .map(|&whole| self.b.ushr(whole, scalar.bits))
                .collect();
        }
        Ok(low
            .into_iter()
            .chain(high)
            .map(|value| self.narrow(value, scalar))
            .collect())
    }
}

/// Whether an operation sign-extends narrow operands.
fn is_signed(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        SConvert
            | ConvertSToF
            | SDiv
            | SRem
            | SMod
            | ShiftRightArithmetic
            | SLessThan
            | SLessThanEqual
            | SGreaterThan
            | SGreaterThanEqual
    )
}

fn rule(op: Op) -> Option<Rule> {
    use Op::*;
    use Rule::*;
    Some(match op {
        FAdd => Binary(|b, x, y| b.fadd(x, y)),
        FSub => Binary(|b, x, y| b.fsub(x, y)),
        FMul | VectorTimesScalar | MatrixTimesScalar => Binary(|b, x, y| b.fmul(x, y)),
        FDiv => Binary(|b, x, y| b.fdiv(x, y)),
        FMod => Binary(|b, x, y| b.fsub(x, b.fmul(y, b.ffloor(elementary::divide_any(b, x, y))))),
        FRem => Binary(|b, x, y| b.fsub(x, b.fmul(y, b.ftrunc(elementary::divide_any(b, x, y))))),
        FNegate => Unary(|b, x| b.fneg(x)),
        IAdd => Binary(|b, x, y| b.iadd(x, y)),
        ISub => Binary(|b, x, y| b.isub(x, y)),
        IMul => Binary(|b, x, y| b.imul(x, y)),
        UDiv => Binary(|b, x, y| b.udiv(x, y)),
        SDiv => Binary(|b, x, y| b.idiv(x, y)),
        UMod => Binary(|b, x, y| b.urem(x, y)),
        SRem => Binary(signed_remainder),
        SMod => Binary(|b, x, y| {
            let remainder = signed_remainder(b, x, y);
            let wrong_sign = b.and(b.ine(remainder, 0), b.ilt(b.ixor(x, y), 0));
            b.select(wrong_sign, b.iadd(remainder, y), remainder)
        }),
        SNegate => Unary(|b, x| b.ineg(x)),

        ShiftLeftLogical => Binary(|b, x, y| b.ishl(x, y)),
        ShiftRightLogical => Binary(|b, x, y| b.ushr(x, y)),
        ShiftRightArithmetic => Binary(|b, x, y| b.ishr(x, y)),
        BitwiseAnd => Binary(|b, x, y| b.iand(x, y)),
        BitwiseOr => Binary(|b, x, y| b.ior(x, y)),
        BitwiseXor => Binary(|b, x, y| b.ixor(x, y)),
        Not => Unary(|b, x| b.inot(x)),
        BitReverse => Unary(|b, x| b.bit_reverse(x)),
        BitCount => Unary(|b, x| b.bit_count(x)),
        BitFieldUExtract => {
            Ternary(|b, x, first, bits| b.iand(b.ushr(x, first), low_mask(b, bits)))
        }
        BitFieldSExtract => Ternary(|b, x, first, bits| {
            let field = b.ishr(b.ishl(x, b.isub(b.ineg(first), bits)), b.ineg(bits));
            b.select(b.ieq(bits, 0), 0, field)
        }),
        BitFieldInsert => Quaternary(|b, [x, field, first, bits]| {
            let mask = b.ishl(low_mask(b, bits), first);
            b.ior(b.iand(x, b.inot(mask)), b.iand(b.ishl(field, first), mask))
        }),

        ConvertFToS => Unary(|b, x| b.f2i(x)),
        ConvertFToU => Unary(|b, x| b.f2u(x)),
        ConvertSToF => Unary(|b, x| b.i2f(x)),
        ConvertUToF => Unary(|b, x| b.u2f(x)),
        UConvert | SConvert | FConvert | ConvertPtrToU | ConvertUToPtr => Unary(|_, x| x),
        QuantizeToF16 => Unary(packing::quantize_to_half),

        LogicalAnd => Binary(|b, x, y| b.and(x, y)),
        LogicalOr => Binary(|b, x, y| b.or(x, y)),
        LogicalNot => Unary(|b, x| b.not(x)),
        LogicalEqual => Binary(|b, x, y| b.not(b.xor(x, y))),
        LogicalNotEqual => Binary(|b, x, y| b.xor(x, y)),
        _ => return comparison(op),
    })
}

fn comparison(op: Op) -> Option<Rule> {
    use Op::*;
    use Rule::*;
    Some(match op {
        IEqual => Binary(|b, x, y| b.ieq(x, y)),
        INotEqual => Binary(|b, x, y| b.ine(x, y)),
        ULessThan => Binary(|b, x, y| b.ult(x, y)),
        UGreaterThan => Binary(|b, x, y| b.ult(y, x)),
        UGreaterThanEqual => Binary(|b, x, y| b.uge(x, y)),
        ULessThanEqual => Binary(|b, x, y| b.uge(y, x)),
        SLessThan => Binary(|b, x, y| b.ilt(x, y)),
        SGreaterThan => Binary(|b, x, y| b.ilt(y, x)),
        SGreaterThanEqual => Binary(|b, x, y| b.ige(x, y)),
        SLessThanEqual => Binary(|b, x, y| b.ige(y, x)),
        FOrdEqual => Binary(|b, x, y| b.feq(x, y)),
        FUnordNotEqual => Binary(|b, x, y| b.fne(x, y)),
        FOrdNotEqual => Binary(|b, x, y| b.or(b.flt(x, y), b.flt(y, x))),
        FUnordEqual => Binary(|b, x, y| b.not(b.or(b.flt(x, y), b.flt(y, x)))),
        FOrdLessThan => Binary(|b, x, y| b.flt(x, y)),
        FOrdGreaterThan => Binary(|b, x, y| b.flt(y, x)),
        FOrdGreaterThanEqual => Binary(|b, x, y| b.fge(x, y)),
        FOrdLessThanEqual => Binary(|b, x, y| b.fge(y, x)),
        FUnordLessThan => Binary(|b, x, y| b.not(b.fge(x, y))),
        FUnordGreaterThan => Binary(|b, x, y| b.not(b.fge(y, x))),
        FUnordGreaterThanEqual => Binary(|b, x, y| b.not(b.flt(x, y))),
        FUnordLessThanEqual => Binary(|b, x, y| b.not(b.flt(y, x))),
        IsNan => Unary(|b, x| b.fne(x, x)),
        IsInf => Unary(|b, x| b.feq(b.fabs(x), f32::INFINITY)),
        _ => return None,
    })
}

fn signed_remainder(b: &Builder, x: Value, y: Value) -> Value {
    b.isub(x, b.imul(b.idiv(x, y), y))
}

/// A mask of the low 0 to 32 bits.
fn low_mask(b: &Builder, bits: Value) -> Value {
    b.select(b.uge(bits, 32), u32::MAX, b.isub(b.ishl(1, bits), 1))
}
