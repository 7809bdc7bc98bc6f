//! Each operation of the compiler's IR, on all pairs of edge values and with each kind of operand.

use russet_ir::{Alu, Axis, Machine, Packing, Type, Unpacking, Value};

use super::Step;
use super::kernel::{Inputs, Kernel, kernel};
use crate::compare::Tolerance;

/// The model's special functions are within 2 ULP of the truth, and the hardware's tables are not public.
const SPECIAL: Tolerance = Tolerance::Floats(1e-6);

fn takes_floats(alu: Alu) -> bool {
    alu.name().starts_with('f') && alu != Alu::FindMsb
}

fn is_special(alu: Alu) -> bool {
    use Alu::*;
    matches!(alu, FRcp | FRsqrt | FSqrt | FExp2 | FLog2 | FSinQuadrant)
}

fn exercise(k: &Kernel, alu: Alu) {
    let (types, last) = (alu.argument_types(), alu.argument_types().len() - 1);
    let apply = |word: &dyn Fn(usize) -> Value| {
        let argument = |(index, kind): (usize, &Type)| match kind {
            Type::Bool => k.ult(word(index), k.inputs[3]),
            _ if alu == Alu::FSinQuadrant => k.fclamp(word(index), -1.0, 1.0),
            _ => word(index),
        };
        k.alu(alu, &Vec::from_iter(types.iter().enumerate().map(argument)))
    };
    let keep = |value: Value| match alu.result_type() {
        Type::Bool => {
            k.result(k.select(value, k.inputs[2], k.inputs[3]));
            k.if_then(value, || k.result(k.thread));
        }
        _ => k.result(value),
    };
    let with_last = |other: Value| {
        apply(&|index| {
            if index == last {
                other
            } else {
                k.inputs[index]
            }
        })
    };
    keep(apply(&|index| k.inputs[index]));
    keep(with_last(k.uniforms[0]));
    if last > 0 {
        keep(with_last(if takes_floats(alu) {
            k.constant(1.5)
        } else {
            k.constant(5)
        }));
    }
    if takes_floats(alu) {
        keep(apply(&|index| k.fneg(k.inputs[index + 1])));
        keep(apply(&|index| k.fabs(k.inputs[index])));
    }
    if matches!(alu, Alu::FAdd | Alu::FMul | Alu::FFma) || is_special(alu) {
        keep(k.fsat(apply(&|index| k.inputs[3 - index])));
    }
}

fn operation(alu: Alu) -> Step {
    let (group, inputs) = match takes_floats(alu) {
        _ if is_special(alu) => ("special", Inputs::Floats),
        true => ("float", Inputs::Floats),
        false => ("integer", Inputs::Integers),
    };
    let step = kernel(format!("{group}/{}", alu.name()), inputs, move |k| {
        exercise(k, alu)
    });
    if is_special(alu) {
        step.within(SPECIAL)
    } else {
        step
    }
}

pub fn steps() -> Vec<Step> {
    let mut operations = Alu::ALL.to_vec();
    operations.sort_by_key(|&alu| (takes_floats(alu), is_special(alu)));
    let mut steps: Vec<_> = operations.into_iter().map(operation).collect();
    steps.extend([
        kernel("fused/integers", Inputs::Integers, |k| {
            let [a, b, c, _] = k.inputs;
            let product = k.widening_mul(a, b);
            k.results(&[
                k.imad(a, b, c),
                k.iadd(k.ishl(a, 3), b),
                product.low,
                product.high,
            ]);
            k.results(&[k.unsigned_field(a, 5, 9), k.signed_field(b, 7, 12)]);
        }),
        kernel("fused/sum of products", Inputs::Quarters, |k| {
            let [a, b, c, d] = k.inputs;
            k.result(k.ffma(a, d, k.ffma(b, c, k.ffma(c, d, k.fmul(a, b)))));
        }),
        kernel("fused/half floats", Inputs::Quarters, |k| {
            let [a, b, c, _] = k.inputs.map(|input| k.half2f(k.f2half(input)));
            k.results(&[
                k.f2half(k.fadd(a, b)),
                k.f2half(k.fmul(a, c)),
                k.ffma(a, b, c),
            ]);
        }),
        kernel("formats/pack", Inputs::Floats, |k| {
            use Packing::*;
            for (packing, channels) in [
                (Unorm4x8, 4),
                (Unorm2x16, 2),
                (Rgb10A2, 4),
                (Rg11B10Float, 3),
            ] {
                k.results(&k.machine(Machine::Pack(packing), &k.inputs[..channels]));
            }
        }),
        kernel("formats/unpack", Inputs::Integers, |k| {
            for part in [Unpacking::LowBytes, Unpacking::HighBytes, Unpacking::Halves] {
                for signed in [false, true] {
                    k.results(&k.machine(Machine::Unpack { part, signed }, &k.inputs[..1]));
                }
            }
        }),
        kernel("formats/cube", Inputs::Quarters, |k| {
            let axes = [Axis::X, Axis::Y].map(Machine::CubeCoordinate);
            for part in axes.into_iter().chain([Machine::CubeFace]) {
                k.results(&k.machine(part, &k.inputs[..3]));
            }
        }),
    ]);
    steps
}
