//! Results that the recorded kernels do not cover.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::harness::run;

/// Checks r0 in every lane against a function of its four words.
fn check(body: &str, words: &[[u32; 4]], expected: impl Fn([u32; 4]) -> u32) {
    for (result, &input) in run(body, |lane| words[lane]).iter().zip(words) {
        assert_eq!(result[0], expected(input), "{body} on {input:x?}");
    }
}

fn word() -> impl Strategy<Value = u32> {
    prop_oneof![any::<u32>(), 0..70u32, Just(u32::MAX), Just(1 << 31)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn integer_operations_match_their_definitions(words in proptest::collection::vec([word(), word(), word(), word()], 32)) {
        let long = |low, high| u64::from(high) << 32 | u64::from(low);
        check("iadd r0d, r0d, r2d\nmov r0, r1", &words, |[a, b, c, d]| (long(a, b).wrapping_add(long(c, d)) >> 32) as u32);
        check("isub r0, r1, r2 shift=3", &words, |[_, b, c, _]| b.wrapping_sub(c << 3));
        check("iadd r0, r1, r2 saturate", &words, |[_, b, c, _]| b.saturating_add(c));
        check("isub r0, r1.sx, r2.sx saturate", &words, |[_, b, c, _]| (b as i32).saturating_sub(c as i32) as u32);
        check("imad r2d, r0.sx, r1.sx, 0\nmov r0, r3", &words, |[a, b, ..]| ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32);
        check("bit_insert r0, 0, r1, r2", &words, |[_, b, c, _]| b.unbounded_shl(c & 0xffff));
        check("funnel r0, r0, r1, r2", &words, |[a, b, c, _]| long(a, b).unbounded_shr(c & 0xffff) as u32);
        check("asr r0, r1l, r2", &words, |[_, b, c, _]| i32::from(b as i16).unbounded_shr(c & 0xffff) as u32);
        check("popcount r0, r1", &words, |[_, b, ..]| b.count_ones());
        check("bit_reverse r0, r1", &words, |[_, b, ..]| b.reverse_bits());
        check("find_msb r0, r1", &words, |[_, b, ..]| b.checked_ilog2().unwrap_or(u32::MAX));
        check("imin r0l, r1h, r2l", &words, |[a, b, c, _]| a & !0xffff | u32::from(((b >> 16) as i16).min(c as i16) as u16));
        check("int_to_float r0, r1l.sx byte", &words, |[_, b, ..]| f32::from(b as i8).to_bits());
    }
}

#[test]
fn special_functions_are_within_two_ulps() {
    let sine_factor = |x: f64| (x * std::f64::consts::FRAC_PI_2).sin() / x;
    type Exact = fn(f64) -> f64;
    let functions: [(&str, Exact, f32, f32, u32); 8] = [
        ("rcp", f64::recip, 1e-30, 1e30, 0),
        ("rsqrt", |x| x.sqrt().recip(), 1e-37, 1e38, 0),
        ("sqrt_factor", |x| x.sqrt().recip(), 0.9, 4.1, 0),
        ("exp2", f64::exp2, 1e-3, 127.0, 1),
        ("exp2", f64::exp2, -1e-3, -125.0, 1),
        ("log2", f64::log2, 0.5, 2.0, 1),
        ("log2", f64::log2, 1e-37, 1e38, 1),
        ("sin_factor", sine_factor, 1e-3, 1.0, 1),
    ];
    for (name, exact, lowest, highest, allowed_ulps) in functions {
        let body = (0..4)
            .map(|register| format!("{name} r{register}, r{register}\n"))
            .collect::<String>();
        let step = (highest.to_bits() - lowest.to_bits()) / 12_800;
        for batch in 0..100 {
            let input = |lane: usize| {
                [0, 1, 2, 3]
                    .map(|word| lowest.to_bits() + step * (128 * batch + 4 * lane as u32 + word))
            };
            for (lane, results) in run(&body, input).into_iter().enumerate() {
                for (x, found) in input(lane).map(f32::from_bits).into_iter().zip(results) {
                    let error_ulps = (exact(x.into()) as f32).to_bits().abs_diff(found);
                    assert!(
                        error_ulps <= allowed_ulps,
                        "{name}({x}) is {error_ulps} ULPs off"
                    );
                }
            }
        }
    }
}

#[test]
fn the_short_move_loads_seven_bits() {
    let mut code = crate::harness::wrap("mov.4 r3, 0");
    let at = code
        .windows(4)
        .position(|bytes| bytes == [0x3b, 0x80, 0x01, 0x08])
        .unwrap();
    code[at + 1] = 0x80 + 99;
    assert_eq!(
        crate::harness::run_code(&code, &[[7; 4]; 32], false)
            .unwrap()
            .0[5],
        [7, 7, 7, 99]
    );
}

#[test]
fn the_matrix_unit_adds_or_subtracts_by_rows() {
    // A[i][j] = i + 1, B[i][j] = j + 1 and C = 500, as in the recorded experiment.
    let place = |lane: usize| {
        (
            (lane >> 4) * 4 + (lane >> 1 & 3),
            (lane >> 3 & 1) * 4 + (lane & 1) * 2,
        )
    };
    let input = |lane| {
        let (row, column) = place(lane);
        [row + 1, row + 1, column + 1, column + 2].map(|value| (value as f32).to_bits())
    };
    for (mode, signs) in [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]]
        .into_iter()
        .enumerate()
    {
        let body = format!(
            "mov r6, {:#x}\nmov r7, r6\nmatrix_mad r0, r0, r2, r6 mode={mode}",
            500f32.to_bits()
        );
        for (lane, words) in run(&body, input).into_iter().enumerate() {
            let (row, column) = place(lane);
            let expected = [1, 2]
                .map(|next| (8 * (row + 1) * (column + next)) as f32 + signs[row / 4] * 500.0);
            assert_eq!(
                [words[0], words[1]].map(f32::from_bits),
                expected,
                "mode {mode}, lane {lane}"
            );
        }
    }
}

#[test]
fn a_cube_direction_gives_its_face_and_coordinates() {
    let cases = [
        ([4.0, 1.0, 2.0], 0, [-1.0, -0.5]),
        ([1.0, -4.0, 2.0], 3, [0.5, -1.0]),
        ([1.0, 2.0, -4.0], 5, [-0.5, -1.0]),
    ];
    let body = "cube r4, r0, r1, r2 mode=0\ncube r6, r0, r1, r2 mode=1\ncube r3, r0, r1, r2 mode=2\nmov r0, r4\nmov r1, r5\nmov r2, r6";
    let results = run(body, |lane| {
        [0, 1, 2, 0].map(|axis| f32::to_bits(cases[lane % 3].0[axis]))
    });
    for ((_, face, [u, v]), found) in cases.into_iter().zip(results) {
        assert_eq!(
            found,
            [4f32.to_bits(), face, f32::to_bits(u), f32::to_bits(v)]
        );
    }
}

#[test]
fn normalised_bytes_survive_unpacking_and_packing() {
    for norm in ["unorm8", "srgb8", "srgb_linear8", "snorm8"] {
        let body = format!("unpack_norm r4, r1h norm={norm}\npack_norm r0l, r4, r5 norm={norm}");
        let pairs = |lane: usize| ((lane as u32 * 8 + 1) << 8) | (lane as u32 * 3);
        let results = run(&body, |lane| [0, pairs(lane) << 16, 0, 0]);
        assert_eq!(
            results.map(|words| words[0]),
            std::array::from_fn(pairs),
            "{norm}"
        );
    }
}
