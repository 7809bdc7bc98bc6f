//! 64-bit integers, as pairs of words.

use russet_ir::{Alu, Builder, Machine, SUBGROUP_SIZE, Value, Values, Wide};
use smallvec::{SmallVec, smallvec};
use spirv::{GlslStd450Op as Glsl, Op};

use super::{MAX_COMPONENTS, elementary};
use crate::error::{Result, malformed, unsupported};
use crate::module::{Id, Instruction};
use crate::reader::{Data, Reader};
use crate::types::Class;

const TWO_POW_32: f32 = 4_294_967_296.0;

impl Reader<'_> {
    /// The components of a value, extended to 64 bits; a float is widened into the low word.
    fn wides(&self, data: &Data, signed: bool) -> Result<SmallVec<[Wide; 4]>> {
        let b = self.b;
        if data.ty.scalar()?.bits == 64 && (2..=MAX_COMPONENTS).contains(&data.words.len()) {
            return Ok(data
                .words
                .chunks_exact(2)
                .map(|pair| b.wide(pair[0], pair[1]))
                .collect());
        }
        let extend = |low| {
            if signed {
                b.wide(low, b.ishr(low, 31))
            } else {
                b.wide(low, 0)
            }
        };
        Ok(self
            .numbers(data, signed)?
            .into_iter()
            .map(extend)
            .collect())
    }

    /// A signed integer of any width.
    pub(in crate::reader) fn wide_scalar(&self, data: &Data) -> Result<Wide> {
        Ok(self.wides(data, true)?[0])
    }

    pub(in crate::reader) fn wide_multiply(&self, x: Wide, y: Wide) -> Wide {
        let b = self.b;
        let Wide { low, high } = b.widening_mul(x.low, y.low);
        Wide {
            low,
            high: b.imad(x.low, y.high, b.imad(x.high, y.low, high)),
        }
    }

    /// Applies an operation to each component of up to three operands; the last fills the rest.
    fn map_wide(
        &self,
        operands: &[Id],
        signed: bool,
        operation: impl Fn([Wide; 3]) -> Result<Values>,
    ) -> Result<Values> {
        let lists: Vec<_> = operands
            .iter()
            .take(3)
            .map(|&id| self.wides(self.data(id)?, signed))
            .collect::<Result<_>>()?;
        let count = lists.first().map_or(0, |list| list.len());
        if lists.iter().any(|list| list.len() != count) {
            return malformed("operands differ in length");
        }
        let component =
            |i| operation([0, 1, 2].map(|operand: usize| lists[operand.min(lists.len() - 1)][i]));
        Ok((0..count)
            .map(component)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    pub(super) fn wide_arithmetic(
        &self,
        inst: &Instruction,
        op: Op,
        signed: bool,
    ) -> Result<Values> {
        use Op::*;
        let b = self.b;
        let result = self.result_type(inst)?.scalar()?;
        self.map_wide(inst.rest(2), signed, |[x, y, _]| {
            if result.class == Class::Bool {
                return Ok(smallvec![compare(b, op, signed, x, y)?]);
            }
            let halves = |operation: &dyn Fn(Value, Value) -> Value| {
                b.wide(operation(x.low, y.low), operation(x.high, y.high))
            };
            let wide = match op {
                IAdd => b.wide_add(x, y),
                ISub => subtract(b, x, y),
                SNegate => negate(b, x),
                IMul => self.wide_multiply(x, y),
                UDiv => divide(b, x, y).0,
                UMod => divide(b, x, y).1,
                SDiv | SRem | SMod => signed_division(b, op, x, y),
                BitwiseAnd => halves(&|x, y| b.iand(x, y)),
                BitwiseOr => halves(&|x, y| b.ior(x, y)),
                BitwiseXor => halves(&|x, y| b.ixor(x, y)),
                Not => halves(&|x, _| b.inot(x)),
                ShiftLeftLogical => shift_left(b, x, y.low),
                ShiftRightLogical | ShiftRightArithmetic => shift_right(b, x, y.low, signed),
                BitCount => b.wide(b.iadd(b.bit_count(x.low), b.bit_count(x.high)), 0),
                UConvert | SConvert | ConvertPtrToU | ConvertUToPtr => x,
                ConvertUToF => b.wide(to_float(b, x), 0),
                ConvertSToF => b.wide(b.ior(to_float(b, absolute(b, x)), b.iand(x.high, -0.0)), 0),
                ConvertFToU => from_float(b, x.low),
                ConvertFToS => negate_if(b, b.flt(x.low, 0.0), from_float(b, b.fabs(x.low))),
                _ => return unsupported("64-bit operands of", op),
            };
            Ok(if result.bits == 64 {
                smallvec![wide.low, wide.high]
            } else {
                smallvec![self.narrow(wide.low, result)]
            })
        })
    }

    /// Combines the values of the lanes in the mask `lanes`, one by one: the hardware's reductions
    /// take words only.
    pub(in crate::reader) fn wide_reduction(
        &self,
        operand: Id,
        alu: Alu,
        lanes: Value,
    ) -> Result<Values> {
        let b = self.b;
        let signed = matches!(alu, Alu::IMin | Alu::IMax);
        let identity = match alu {
            Alu::IAdd | Alu::Or | Alu::Xor | Alu::UMax => 0,
            Alu::IMul => 1,
            Alu::And | Alu::UMin => -1,
            Alu::IMin => i64::MAX,
            Alu::IMax => i64::MIN,
            _ => return unsupported("64-bit reductions with", alu),
        };
        let combine = |x: Wide, y: Wide| match alu {
            Alu::IAdd => b.wide_add(x, y),
            Alu::IMul => self.wide_multiply(x, y),
            Alu::IMin | Alu::UMin => select(b, less(b, x, y, signed), x, y),
            Alu::IMax | Alu::UMax => select(b, less(b, x, y, signed), y, x),
            _ => b.wide(b.alu(alu, &[x.low, y.low]), b.alu(alu, &[x.high, y.high])),
        };
        self.map_wide(&[operand], signed, |[own, ..]| {
            let (low, high) = (
                b.variable(identity as u32),
                b.variable((identity >> 32) as u32),
            );
            b.for_range(0, SUBGROUP_SIZE, |lane| {
                let theirs = |word| b.machine(Machine::Shuffle, &[word, lane])[0];
                let so_far = b.wide(b.get(low), b.get(high));
                let combined = combine(so_far, b.wide(theirs(own.low), theirs(own.high)));
                let next = select(
                    b,
                    b.ine(b.iand(b.ushr(lanes, lane), 1), 0),
                    combined,
                    so_far,
                );
                b.set(low, next.low);
                b.set(high, next.high);
            });
            Ok(smallvec![b.get(low), b.get(high)])
        })
    }

    pub(super) fn wide_glsl(&self, op: Glsl, operands: &[Id], signed: bool) -> Result<Values> {
        let b = self.b;
        let min = |x, y| select(b, less(b, x, y, signed), x, y);
        let max = |x, y| select(b, less(b, x, y, signed), y, x);
        self.map_wide(operands, signed, |[x, y, z]| {
            let Wide { low, high } = match op {
                Glsl::UMin | Glsl::SMin => min(x, y),
                Glsl::UMax | Glsl::SMax => max(x, y),
                Glsl::UClamp | Glsl::SClamp => min(max(x, y), z),
                Glsl::SAbs => absolute(b, x),
                Glsl::SSign => min(max(x, b.wide(-1, -1)), b.wide(1, 0)),
                _ => return unsupported("64-bit operands of", op),
            };
            Ok(smallvec![low, high])
        })
    }
}

fn compare(b: &Builder, op: Op, signed: bool, x: Wide, y: Wide) -> Result<Value> {
    use Op::*;
    Ok(match op {
        IEqual => b.and(b.ieq(x.low, y.low), b.ieq(x.high, y.high)),
        INotEqual => b.or(b.ine(x.low, y.low), b.ine(x.high, y.high)),
        ULessThan | SLessThan => less(b, x, y, signed),
        UGreaterThan | SGreaterThan => less(b, y, x, signed),
        ULessThanEqual | SLessThanEqual => b.not(less(b, y, x, signed)),
        UGreaterThanEqual | SGreaterThanEqual => b.not(less(b, x, y, signed)),
        _ => return unsupported("64-bit operands of", op),
    })
}

fn less(b: &Builder, x: Wide, y: Wide, signed: bool) -> Value {
    let by_high = if signed {
        b.ilt(x.high, y.high)
    } else {
        b.ult(x.high, y.high)
    };
    b.or(by_high, b.and(b.ieq(x.high, y.high), b.ult(x.low, y.low)))
}

fn select(b: &Builder, condition: Value, x: Wide, y: Wide) -> Wide {
    b.wide(
        b.select(condition, x.low, y.low),
        b.select(condition, x.high, y.high),
    )
}

fn subtract(b: &Builder, x: Wide, y: Wide) -> Wide {
    b.wide(
        b.isub(x.low, y.low),
        b.isub(b.isub(x.high, y.high), b.bool_to_word(b.ult(x.low, y.low))),
    )
}

fn negate(b: &Builder, x: Wide) -> Wide {
    subtract(b, b.wide(0, 0), x)
}

fn negate_if(b: &Builder, condition: Value, x: Wide) -> Wide {
    select(b, condition, negate(b, x), x)
}

fn absolute(b: &Builder, x: Wide) -> Wide {
    negate_if(b, b.ilt(x.high, 0), x)
}

// The bits that cross between the words move in two shifts, since a count of 32 would wrap to 0.

fn shift_left(b: &Builder, x: Wide, count: Value) -> Wide {
    let low = b.ishl(x.low, count);
    let high = b.ior(
        b.ishl(x.high, count),
        b.ushr(b.ushr(x.low, 1), b.inot(count)),
    );
    select(
        b,
        b.ine(b.iand(count, 32), 0),
        b.wide(0, low),
        b.wide(low, high),
    )
}

fn shift_right(b: &Builder, x: Wide, count: Value, signed: bool) -> Wide {
    let (high, fill) = if signed {
        (b.ishr(x.high, count), b.ishr(x.high, 31))
    } else {
        (b.ushr(x.high, count), b.constant(0))
    };
    let low = b.ior(
        b.ushr(x.low, count),
        b.ishl(b.ishl(x.high, 1), b.inot(count)),
    );
    select(
        b,
        b.ine(b.iand(count, 32), 0),
        b.wide(high, fill),
        b.wide(low, high),
    )
}

/// The quotient and remainder, a bit at a time. The dividend shifts out as the quotient shifts in.
fn divide(b: &Builder, dividend: Wide, divisor: Wide) -> (Wide, Wide) {
    let state =
        [dividend.low, dividend.high, b.constant(0), b.constant(0)].map(|word| b.variable(word));
    let read = || {
        (
            b.wide(b.get(state[0]), b.get(state[1])),
            b.wide(b.get(state[2]), b.get(state[3])),
        )
    };
    let shift_in = |x: Wide, bit| {
        b.wide(
            b.ior(b.ishl(x.low, 1), bit),
            b.ior(b.ishl(x.high, 1), b.ushr(x.low, 31)),
        )
    };
    b.for_range(0, 64, |_| {
        let (quotient, remainder) = read();
        let doubled = shift_in(remainder, b.ushr(quotient.high, 31));
        let fits = b.not(less(b, doubled, divisor, false));
        let quotient = shift_in(quotient, b.bool_to_word(fits));
        let remainder = select(b, fits, subtract(b, doubled, divisor), doubled);
        for (variable, word) in
            state
                .into_iter()
                .zip([quotient.low, quotient.high, remainder.low, remainder.high])
        {
            b.set(variable, word);
        }
    });
    read()
}

fn signed_division(b: &Builder, op: Op, x: Wide, y: Wide) -> Wide {
    let (quotient, remainder) = divide(b, absolute(b, x), absolute(b, y));
    let signs_differ = b.ilt(b.ixor(x.high, y.high), 0);
    let remainder = negate_if(b, b.ilt(x.high, 0), remainder);
    match op {
        Op::SDiv => negate_if(b, signs_differ, quotient),
        Op::SRem => remainder,
        _ => select(
            b,
            b.and(signs_differ, b.ine(b.ior(remainder.low, remainder.high), 0)),
            b.wide_add(remainder, y),
            remainder,
        ),
    }
}

/// Shifts the number into one word, keeping a sticky bit so that it is rounded only once.
fn to_float(b: &Builder, x: Wide) -> Value {
    let excess = b.iadd(b.find_msb(x.high), 1);
    let top = shift_right(b, x, excess, false);
    let sticky = b.bool_to_word(b.ine(shift_left(b, top, excess).low, x.low));
    elementary::ldexp(b, b.u2f(b.ior(top.low, sticky)), excess)
}

fn from_float(b: &Builder, x: Value) -> Wide {
    let high = b.ftrunc(b.fmul(x, 1.0 / TWO_POW_32));
    b.wide(b.f2u(b.ffma(high, -TWO_POW_32, x)), b.f2u(high))
}
