//! Work across lanes that takes several instructions: interpolation away from the pixel's centre,
//! and the reductions that the hardware lacks.

use russet_ir::{Alu, Axis, Builder, Machine, SamplePoint, Scan, SystemValue, Value, Values};

use crate::Error;
use crate::emit::is_native_reduction;

fn one(value: Value) -> Option<Values> {
    Some(Values::from_slice(&[value]))
}

fn derivative(b: &Builder, axis: Axis, value: Value) -> Value {
    b.machine(
        Machine::Derivative {
            axis,
            coarse: false,
        },
        &[value],
    )[0]
}

pub fn iterate(b: &Builder, coefficient: u8, point: SamplePoint, args: &[Value]) -> Option<Values> {
    let at = |centroid, source| {
        let position = b.machine(Machine::InterpolationPosition { centroid }, &[source]);
        Some(b.machine(Machine::IterateAt { coefficient }, &position))
    };
    match point {
        SamplePoint::Center => None,
        SamplePoint::Centroid => at(true, b.system(SystemValue::Coverage)),
        SamplePoint::Sample => at(false, args[0]),
        // What is iterated is linear on the screen, so its derivatives are its slopes.
        SamplePoint::Offset => {
            let centre = b.interpolate(coefficient, false, SamplePoint::Center, &[]);
            let across = b.ffma(derivative(b, Axis::X, centre), args[0], centre);
            one(b.ffma(derivative(b, Axis::Y, centre), args[1], across))
        }
    }
}

fn identity(alu: Alu) -> Option<u32> {
    Some(match alu {
        Alu::IAdd | Alu::UMax | Alu::Or | Alu::Xor | Alu::FAdd => 0,
        Alu::IMul => 1,
        Alu::UMin | Alu::And => u32::MAX,
        Alu::IMin => i32::MAX.cast_unsigned(),
        Alu::IMax => i32::MIN.cast_unsigned(),
        Alu::FMul => 1f32.to_bits(),
        Alu::FMin => f32::INFINITY.to_bits(),
        Alu::FMax => f32::NEG_INFINITY.to_bits(),
        _ => return None,
    })
}

/// Visits the active lanes one by one, since a shuffle cannot read the others.
pub fn reduce(b: &Builder, alu: Alu, scan: Scan, value: Value) -> Result<Option<Values>, Error> {
    if is_native_reduction(alu, scan) {
        return Ok(None);
    }
    if scan == Scan::Inclusive && is_native_reduction(alu, Scan::Exclusive) {
        let below = b.machine(Machine::Subgroup(alu, Scan::Exclusive), &[value])[0];
        return Ok(one(b.alu(alu, &[below, value])));
    }
    let unsupported = || Error::Unsupported(format!("a reduction by `{}`", alu.name()));
    let total = b.variable(identity(alu).ok_or_else(unsupported)?);
    let own = b.system(SystemValue::LaneInSubgroup);
    let remaining = b.variable(b.machine(Machine::Ballot, &[b.constant(true)])[0]);
    b.repeat(|| {
        let lane = b.find_lsb(b.get(remaining));
        let theirs = b.machine(Machine::Shuffle, &[value, lane])[0];
        let counts = match scan {
            Scan::Reduce(cluster) => b.ult(b.ixor(lane, own), u32::from(cluster)),
            Scan::Inclusive => b.uge(own, lane),
            Scan::Exclusive => b.ult(lane, own),
        };
        let so_far = b.get(total);
        b.set(
            total,
            b.select(counts, b.alu(alu, &[so_far, theirs]), so_far),
        );
        b.set(remaining, b.ixor(b.get(remaining), b.ishl(1, lane)));
        b.break_if(b.ieq(b.get(remaining), 0));
    });
    Ok(one(b.get(total)))
}
