//! The special functions against the host's double-precision ones.

use russet_lanes::{Builder, LANES, Value};

use crate::random::{Random, seeds};
use crate::rig::{self, Inputs, backends};

const ROWS: usize = 64;
const MOST_ULPS: u32 = 2;

fn check(
    function: fn(&mut Builder, Value) -> Value,
    exact: fn(f64) -> f64,
    argument: fn(&mut Random) -> f32,
) {
    let mut b = Builder::new();
    for row in 0..ROWS {
        let x = rig::load_row(&mut b, row);
        let y = function(&mut b, x);
        rig::output(&mut b, row, y);
    }
    let (program, fastest) = (b.finish(), *backends().last().unwrap());
    let flush = |x: f32| {
        if x.is_subnormal() {
            0f32.copysign(x)
        } else {
            x
        }
    };
    for seed in seeds(50) {
        let mut random = Random(seed);
        let inputs = Inputs::new(
            (0..ROWS * LANES)
                .map(|_| argument(&mut random).to_bits())
                .collect(),
        );
        for (&x, got) in inputs.words.iter().zip(
            rig::run(&program, fastest, &inputs)
                .outputs
                .iter()
                .flat_map(|row| row.0),
        ) {
            let (x, got) = (f32::from_bits(x), f32::from_bits(got));
            let wanted = flush(exact(flush(x).into()) as f32);
            let close = wanted.to_bits().abs_diff(got.to_bits()) <= MOST_ULPS;
            assert!(
                close || (wanted.is_nan() && got.is_nan()),
                "f({x:e}) is {wanted:e}, not {got:e}"
            );
        }
    }
}

fn any(random: &mut Random) -> f32 {
    f32::from_bits(random.word())
}

#[test]
fn exp2() {
    check(Builder::exp2, f64::exp2, any);
}

#[test]
fn log2() {
    check(Builder::log2, f64::log2, any);
    check(Builder::log2, f64::log2, |random| {
        0.5 + random.bits() as f32 / 3e9
    });
}

#[test]
fn reciprocal_sqrt() {
    check(Builder::reciprocal_sqrt, |x| x.sqrt().recip(), any);
}

#[test]
fn sine_factor() {
    let exact = |x: f64| (x * std::f64::consts::FRAC_PI_2).sin() / x;
    check(Builder::sine_factor, exact, |random| {
        (random.bits() | 1).cast_signed() as f32 / 2f32.powi(31)
    });
}
