//! Runs compute shaders in the IR's evaluator, and compares them with the same function in Rust.

use russet_ir::{Api, Op, Shader};

use crate::{module, optimized, read};

/// A compute shader with one storage buffer, before and after optimisation.
struct Kernel([Shader; 2]);

impl Kernel {
    fn new(name: &str, specialization: &[(u32, u64)]) -> Self {
        let shader = read(&module(name), specialization).unwrap();
        Self([shader.clone(), optimized(shader)])
    }

    /// The buffer after each form has run on it.
    fn run(&self, initial: &[u32]) -> [Vec<u32>; 2] {
        self.0.each_ref().map(|shader| {
            let mut buffer = initial.to_vec();
            let access = |op, args: &[u32]| {
                let mut result = [4 * initial.len() as u32; 4];
                match op {
                    Op::Api(Api::LoadBuffer(_, access)) => {
                        let count = usize::from(access.count);
                        result[..count].copy_from_slice(&buffer[args[1] as usize / 4..][..count]);
                    }
                    Op::Api(Api::StoreBuffer(..)) => {
                        buffer[args[1] as usize / 4..][..args.len() - 2].copy_from_slice(&args[2..])
                    }
                    other => assert!(matches!(other, Op::Api(Api::BufferSize(_))), "{other}"),
                }
                result
            };
            russet_ir::evaluate(shader, 1 << 20, access).unwrap();
            buffer
        })
    }
}

fn search(a: u32, b: u32) -> u32 {
    for i in (0..5).filter(|&i| i != a) {
        let mut j = 0;
        loop {
            if i * j == b + 1 {
                return 100 + i;
            }
            if j > i {
                break;
            }
            j += 1;
            if j >= a {
                break;
            }
        }
        if i + j == 6 {
            return j;
        }
    }
    7
}

fn classify(a: u32, sum: u32) -> u32 {
    let tripled = |sum: u32| {
        if sum * 3 > 20 {
            sum * 3
        } else {
            (sum * 3 + 2) ^ 5
        }
    };
    match a {
        0 => tripled(sum + 1) + 1000,
        1 | 5 => tripled(sum) + 1000,
        4 if sum >= 9 => sum - 9 + 1000,
        3 | 4 => sum,
        _ => (sum ^ 5) + 1000,
    }
}

#[test]
fn early_exits_skip_exactly_what_they_should() {
    for kernel in ["control.comp", "control.comp.ssa"].map(|name| Kernel::new(name, &[])) {
        for (x, y) in (0..14).flat_map(|x| (0..14).map(move |y| (x, y))) {
            let trips = (0..x).take_while(|&n| search(n, y) != 103);
            let sum = trips.fold(y, |sum, n| match n % 3 {
                0 => sum,
                1 => classify(x % 7, sum) + search(y, n + 1),
                _ => sum + search(y, n + 1),
            });
            let expected = vec![x, y, if sum % 5 == 0 { 0 } else { sum }];
            assert_eq!(kernel.run(&[x, y, 0]), [expected.clone(), expected]);
        }
    }
}

#[test]
fn float_functions_are_within_their_precision() {
    let kernel = Kernel::new("math.comp", &[]);
    for step in -127..128 {
        let inputs = [step as f32 / 16.0, (step * 37 % 101) as f32 / 20.0 + 0.01];
        let [x, y] = inputs.map(f64::from);
        let (unit, t) = (x / 8.0, ((x + 2.0) / 5.0).clamp(0.0, 1.0));
        #[rustfmt::skip]
        let expected = [
            unit.asin(), unit.acos(), x.atan(), y.atan2(x), x.sinh(), x.cosh(), x.tanh(), x.asinh(),
            (1.5 + x.abs()).acosh(), unit.atanh(), x.exp(), (0.5 + x.abs()).ln(), (0.5 + y.abs()).powf(x),
            f64::from(i32::signum(step)), x.rem_euclid(3.0), x, x.fract(), x.trunc(), t * t * (3.0 - 2.0 * t),
            (x * x + y * y + 4.0).sqrt(), 4.0 - x * y, x - 1.2 * (0.6 * x + 0.8 * y), y,
            (x * y + y + 2.0) * x, (unit * 32767.0).round_ties_even() / 32767.0, x.floor(),
        ];
        let mut buffer = inputs.map(f32::to_bits).to_vec();
        buffer.resize(2 + expected.len(), 0);
        for results in kernel.run(&buffer) {
            for (index, (&bits, expected)) in results[2..].iter().zip(expected).enumerate() {
                let actual = f64::from(f32::from_bits(bits));
                let bound = 4e-6 * expected.abs().max(if index < 19 { 0.01 } else { 1.0 });
                assert!(
                    (actual - expected).abs() <= bound,
                    "result {index} of {inputs:?}: {actual}, not {expected}"
                );
            }
        }
    }
}

#[test]
fn a_modulus_is_zero_for_multiples_and_a_number_when_its_quotient_overflows() {
    let kernel = Kernel::new("modulo.comp", &[]);
    let modulus = |x: f32, y: f32| {
        let results = kernel.run(&[x.to_bits(), y.to_bits(), 0]);
        results.map(|words| f32::from_bits(words[2]))
    };
    for divisor in (1..200u8).map(f32::from) {
        assert_eq!(modulus(3.0 * divisor, divisor), [0.0; 2], "{divisor}");
    }
    for divisor in [0.5, -0.5, f32::MIN_POSITIVE] {
        assert!(!modulus(f32::MAX, divisor).iter().any(|x| x.is_nan()));
    }
}

#[test]
fn integers_of_every_width_are_exact() {
    let kernel = Kernel::new("integers.comp", &[]);
    let seeds = (1..40u64)
        .map(|i| (i.wrapping_mul(0x9e37_79b9_7f4a_7c15) as i64) >> (i * 5 % 64))
        .filter(|&x| x != 0);
    let numbers: Vec<i64> = seeds.chain([1, -1, 1 << 32, i64::MAX]).collect();
    for (x, y) in numbers
        .iter()
        .flat_map(|&x| numbers.iter().map(move |&y| (x, y)))
    {
        let (a, b) = (x as i32, y as i32);
        let (count, first, bits) = (b & 63, b & 15, b >> 4 & 15);
        let mask = ((1 << bits) - 1) << first;
        let remainder = i64::from(a) % i64::from(b | 1);
        let modulus = remainder
            + if remainder != 0 && (a ^ b) < 0 {
                i64::from(b | 1)
            } else {
                0
            };
        #[rustfmt::skip]
        let expected = [
            x.wrapping_add(y), x.wrapping_sub(y), x.wrapping_mul(y), x / y, (x as u64 % y as u64) as i64,
            x << count, x >> count, (x as u64 >> count) as i64, x.min(y), x.abs(), (x >> 1) as f32 as i64,
            a.wrapping_div(b | 1).into(), modulus,
            if bits == 0 { 0 } else { (a << (32 - first - bits) >> (32 - bits)).into() },
            (a & !mask | b << first & mask).into(), (a ^ a >> 31).checked_ilog2().map_or(-1, i64::from),
            if a == 0 { -1 } else { a.trailing_zeros().into() }, i64::from(a as u32) + i64::from(b as u32),
            (a as i16).wrapping_div(b as i16 | 1).into(), (a as i8 >> 1).into(), (a >> 16 & 255).into(),
        ];
        let words = |numbers: &[i64]| -> Vec<u32> {
            numbers
                .iter()
                .flat_map(|&n| [n as u32, (n >> 32) as u32])
                .collect()
        };
        let mut buffer = words(&[x, y]);
        buffer.resize(4 + 2 * expected.len(), 0);
        for results in kernel.run(&buffer) {
            assert_eq!(results[4..], words(&expected), "{x}, {y}");
        }
    }
}

#[test]
fn layouts_dynamic_indices_and_specialisation_agree() {
    let kernel = Kernel::new("memory.comp", &[(3, 6)]);
    for (i, j) in (0..2).flat_map(|i| (0..3).map(move |j| (i, j))) {
        let mut buffer: Vec<u32> = (0..44).map(|word| (word as f32).to_bits()).collect();
        buffer[..2].copy_from_slice(&[i as u32, j as u32]);
        let expected = [
            4 + 2 * j + i,
            12 + 4 * i + j,
            if (i, j) == (1, 1) { 107 } else { 7 },
            24 + 8 * i + j + 1 - i,
            10 * (j + 9) + if i + j == 2 { -1 } else { 20 },
            8,
            57,
        ];
        for results in kernel.run(&buffer) {
            assert_eq!(
                results[36..43],
                expected.map(|n: i32| (n as f32).to_bits()),
                "{i}, {j}"
            );
        }
    }
}
