//! Work across the lanes of a SIMD group and of a quad.

use russet_ir::{Alu, Machine, SUBGROUP_SIZE, Scan, SystemValue};

use super::Step;
use super::kernel::{Inputs, Kernel, kernel};

fn reduce(k: &Kernel, operations: &[Alu]) {
    for &alu in operations {
        for scan in [
            Scan::Reduce(SUBGROUP_SIZE as u8),
            Scan::Reduce(4),
            Scan::Exclusive,
        ] {
            k.results(&k.machine(Machine::Subgroup(alu, scan), &k.inputs[2..3]));
        }
    }
}

pub fn steps() -> Vec<Step> {
    use Alu::*;
    vec![
        kernel("lanes/ballot", Inputs::Integers, |k| {
            let ballot =
                || k.results(&k.machine(Machine::Ballot, &[k.ult(k.inputs[0], k.inputs[1])]));
            ballot();
            k.if_then(k.ult(k.inputs[2], k.inputs[3]), ballot);
        }),
        kernel("lanes/shuffle", Inputs::Integers, |k| {
            let lane = k.system(SystemValue::LaneInSubgroup);
            let in_quad = k.ior(k.iand(lane, !3), 2);
            for source in [
                k.constant(5),
                k.iand(k.inputs[1], 31),
                k.ixor(lane, 9),
                in_quad,
            ] {
                k.results(&k.machine(Machine::Shuffle, &[k.inputs[0], source]));
            }
        }),
        kernel("lanes/integer reductions", Inputs::Integers, |k| {
            reduce(k, &[IAdd, And, Or, Xor, IMin, IMax, UMin, UMax]);
        }),
        kernel("lanes/float reductions", Inputs::Quarters, |k| {
            reduce(k, &[FAdd, FMin, FMax])
        }),
    ]
}
