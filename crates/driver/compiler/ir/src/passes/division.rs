//! Lowers integer division, which Apple9 lacks, to multiplication by a reciprocal.

use smallvec::smallvec;

use crate::{Alu, Builder, Op, Shader, Value};

pub fn run(shader: &mut Shader) -> bool {
    if !shader.iter().any(|(_, inst)| inst.op == Op::Alu(Alu::UDiv)) {
        return false;
    }
    shader.rewrite(|b, inst| {
        let (Op::Alu(Alu::UDiv), &[dividend, divisor]) = (inst.op, &inst.args[..]) else {
            return None;
        };
        Some(smallvec![match b.as_constant(divisor) {
            Some(divisor @ 2..) => by_constant(b, dividend, divisor),
            _ => by_value(b, dividend, divisor),
        }])
    });
    true
}

/// Granlund and Montgomery's method: the multiplier has 33 bits, and its top bit becomes an add.
fn by_constant(b: &Builder, dividend: Value, divisor: u32) -> Value {
    let bits = (divisor - 1).ilog2() + 1;
    let excess = (1u64 << bits) - u64::from(divisor);
    let product = b.umul_high(dividend, ((excess << 32) / u64::from(divisor) + 1) as u32);
    b.ushr(
        b.iadd(b.ushr(b.isub(dividend, product), 1), product),
        bits - 1,
    )
}

/// Rodeheffer's method: a float reciprocal that errs low and one Newton step in fixed point leave
/// a quotient that is short by at most two.
fn by_value(b: &Builder, dividend: Value, divisor: Value) -> Value {
    const JUST_UNDER_2_POW_32: f32 = (u32::MAX - 1023) as f32;
    b.set_exact(true);
    let estimate = b.f2u(b.fmul(b.frcp(b.u2f(divisor)), JUST_UNDER_2_POW_32));
    let reciprocal = b.iadd(
        estimate,
        b.umul_high(estimate, b.imul(estimate, b.ineg(divisor))),
    );
    let mut quotient = b.umul_high(dividend, reciprocal);
    let mut remainder = b.isub(dividend, b.imul(quotient, divisor));
    for _ in 0..2 {
        let short = b.uge(remainder, divisor);
        quotient = b.select(short, b.iadd(quotient, 1), quotient);
        remainder = b.select(short, b.isub(remainder, divisor), remainder);
    }
    b.select(b.ieq(divisor, 0), u32::MAX, quotient)
}
