//! Branches and loops whose lanes go different ways.

use russet_ir::Values;

use super::Step;
use super::kernel::{Inputs, Kernel, kernel};

/// As deep as hardware is known to go.
const DEEPEST: u32 = 30;

fn nest(k: &Kernel, level: u32) -> Values {
    let here = Values::from_slice(&[k.imad(k.inputs[0], level, k.inputs[1])]);
    match level {
        DEEPEST => here,
        _ => {
            let deeper = || {
                if level.is_multiple_of(2) {
                    k.result(k.constant(level));
                }
                nest(k, level + 1)
            };
            k.if_values(k.ult(level, k.iand(k.thread, 63)), deeper, || here)
        }
    }
}

pub fn steps() -> Vec<Step> {
    vec![
        kernel("control/if and else", Inputs::Integers, |k| {
            let [a, b, ..] = k.inputs;
            k.if_else(k.ult(a, b), || k.result(a), || k.result(b));
        }),
        kernel("control/skip", Inputs::Integers, |k| {
            k.if_then(k.ult(k.thread, 40), || k.results(&k.inputs));
        }),
        kernel("control/loop", Inputs::Integers, |k| {
            let sum = k.variable(k.inputs[0]);
            k.for_range(0, k.iand(k.thread, 15), |index| {
                k.set(sum, k.imad(k.get(sum), 3, index))
            });
            k.result(k.get(sum));
        }),
        kernel("control/nested loops with breaks", Inputs::Integers, |k| {
            let sum = k.variable(k.inputs[0]);
            k.for_range(0, k.iand(k.thread, 7), |outer| {
                k.for_range(outer, k.iand(k.inputs[1], 15), |inner| {
                    k.if_then(k.ine(k.iand(k.get(sum), 2), 0), || {
                        k.set(sum, k.ixor(k.get(sum), k.inputs[2]));
                        k.break_if(k.ult(5, inner));
                        k.set(sum, k.iadd(k.get(sum), 1));
                    });
                    k.set(sum, k.imad(k.get(sum), 5, inner));
                });
            });
            k.result(k.get(sum));
        }),
        kernel("control/deep nesting", Inputs::Integers, |k| {
            k.results(&nest(k, 0))
        }),
    ]
}
