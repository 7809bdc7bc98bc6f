//! Work across lanes, and special functions, against values worked out here.

use russet_codegen::{Options, compile};
use russet_ir::{Alu, Builder, Machine, Scan, Shader, Stage, SystemValue, Value};

use crate::machine::{DATA_WORD, THREADS, assert_stores, run};

/// Lanes that are left out, as bits.
const IDLE: u32 = 0x8010_0426;

/// A shader in which each lane outside `idle` stores a function of its number.
fn storing(idle: u32, function: impl FnOnce(&Builder, Value) -> Value) -> Shader {
    let mut shader = Shader::new(Stage::Compute);
    let b = shader.builder();
    let lane = b.system(SystemValue::LaneInSubgroup);
    b.if_then(b.ieq(b.iand(b.ushr(idle, lane), 1), 0), || {
        b.store_global(
            b.uniform_wide(DATA_WORD),
            b.imul(lane, 4),
            &[function(&b, lane)],
        );
    });
    shader
}

fn assert_lanes(idle: u32, shader: &Shader, expected: impl Fn(u32) -> u32) {
    let stored = |lane: u32| {
        if idle >> lane & 1 == 0 {
            expected(lane)
        } else {
            0
        }
    };
    let words: Vec<u32> = (0..THREADS).map(stored).collect();
    assert_stores(shader, &Options::default(), [5, 0], &words);
}

#[test]
fn reductions_and_scans_leave_out_idle_lanes() {
    type Combine = fn(i32, i32) -> i32;
    let operations: [(Alu, i32, Combine); 6] = [
        (Alu::IAdd, 0, i32::wrapping_add),
        (Alu::IMul, 1, i32::wrapping_mul),
        (Alu::IMin, i32::MAX, i32::min),
        (Alu::IMax, i32::MIN, i32::max),
        (Alu::UMin, -1, |a, b| {
            a.cast_unsigned().min(b.cast_unsigned()).cast_signed()
        }),
        (Alu::Xor, 0, |a, b| a ^ b),
    ];
    for (alu, identity, combine) in operations {
        for scan in [
            Scan::Reduce(32),
            Scan::Reduce(8),
            Scan::Reduce(4),
            Scan::Inclusive,
            Scan::Exclusive,
        ] {
            let shader = storing(IDLE, |b, lane| {
                b.machine(Machine::Subgroup(alu, scan), &[b.imad(lane, 6, -51)])[0]
            });
            assert_lanes(IDLE, &shader, |lane| {
                let counts = |&other: &u32| match scan {
                    Scan::Reduce(cluster) => other ^ lane < cluster.into(),
                    Scan::Inclusive => other <= lane,
                    Scan::Exclusive => other < lane,
                };
                let lanes = (0..THREADS)
                    .filter(|other| IDLE >> other & 1 == 0)
                    .filter(counts);
                lanes
                    .map(|other| other as i32 * 6 - 51)
                    .fold(identity, combine)
                    .cast_unsigned()
            });
        }
    }
}

#[test]
fn shuffles_read_any_lane() {
    type Source = (fn(&Builder, Value) -> Value, fn(u32) -> u32);
    let sources: [Source; 4] = [
        (|b, _| b.constant(19), |_| 19),
        (|b, _| b.uniform(6), |_| 5),
        (|b, lane| b.ixor(lane, 21), |lane| lane ^ 21),
        (
            |b, lane| b.iand(b.imul(lane, 13), 31),
            |lane| lane * 13 % 32,
        ),
    ];
    for (build, source) in sources {
        let shader = storing(0, |b, lane| {
            b.machine(Machine::Shuffle, &[b.imul(lane, 1000), build(b, lane)])[0]
        });
        assert_lanes(0, &shader, |lane| source(lane) * 1000);
    }
}

#[test]
fn a_ballot_keeps_its_condition() {
    let shader = storing(IDLE, |b, lane| {
        let is_low = b.ult(lane, 12);
        b.ixor(
            b.machine(Machine::Ballot, &[is_low])[0],
            b.select(is_low, 1 << 30, 0),
        )
    });
    assert_lanes(IDLE, &shader, |lane| {
        0xfff & !IDLE | u32::from(lane < 12) << 30
    });
}

#[test]
fn special_functions_are_within_a_few_units() {
    type Function = (fn(&Builder, Value) -> Value, fn(f32) -> f32);
    let functions: [Function; 7] = [
        (|b, x| b.fsqrt(b.fabs(x)), |x| x.abs().sqrt()),
        (
            |b, x| b.frsqrt(b.fadd(x, 9.0)),
            |x| (x + 9.0).sqrt().recip(),
        ),
        (
            |b, x| b.fsat(b.frcp(b.fneg(x))),
            |x| (-x).recip().clamp(0.0, 1.0),
        ),
        (|b, x| b.fexp2(x), f32::exp2),
        (|b, x| b.flog2(b.fadd(x, 9.0)), |x| (x + 9.0).log2()),
        (|b, x| b.fsin(x), f32::sin),
        (|b, x| b.fcos(x), f32::cos),
    ];
    for (number, (build, function)) in functions.into_iter().enumerate() {
        let shader = storing(0, |b, lane| build(b, b.ffma(b.u2f(lane), 0.5, -8.0)));
        let words = run(&compile(shader, &Options::default()).unwrap(), 0, [0; 2]).unwrap();
        for lane in 0..THREADS {
            let (found, wanted) = (
                f32::from_bits(words[lane as usize]),
                function(lane as f32 * 0.5 - 8.0),
            );
            assert!(
                (found - wanted).abs() <= 1e-6 * wanted.abs().max(1.0),
                "function {number}: {found}, not {wanted}"
            );
        }
    }
}
