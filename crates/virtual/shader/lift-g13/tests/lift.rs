//! Assembles small kernels, runs them, and compares the results with plain Rust.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use russet_engine::{Context, Engine, Executable, Group};
use russet_isa::Arch;
use russet_isa::g13::G13;
use russet_isa::text::assemble;
use russet_lanes::{Cause, Host, LANES, Stage, Trap, Uniforms};
use russet_memory::{AddressSpace, GpuVa};

const CODE: GpuVa = GpuVa(0x10_0000);
const DATA: GpuVa = GpuVa(0x20_0000);

/// Each lane's `r4` to `r7`, before and after.
type Registers = [[u32; 4]; LANES];

type Oracle = fn([u32; 4]) -> u64;

struct NoHost;

impl Host for NoHost {
    fn warn(&mut self, warning: Trap) {
        panic!("{warning}");
    }
}

fn run_bytes(
    code: &[u8],
    stage: Stage,
    registers: Registers,
    time_limit: Duration,
) -> Result<Registers, Trap> {
    let mut memory = AddressSpace::default();
    memory.map_bytes(CODE, code).unwrap();
    memory.map_bytes(DATA, &[]).unwrap();
    memory.write(DATA, &registers).unwrap();
    let uniforms = Uniforms::new(&[DATA.0 as u32]);
    let program = russet_lift_g13::lift(&memory, CODE, stage);
    let (executable, mut group) = (
        Executable::new(program, Engine::default(), None),
        Group::default(),
    );
    group.start(&executable, u32::MAX, 0);
    executable.run(
        &mut group,
        &mut Context {
            time_limit,
            ..Context::new(&memory, &uniforms)
        },
        &mut NoHost,
    )?;
    Ok(memory.read(DATA).unwrap())
}

/// Runs `body` with the lane's number in `r3`.
fn run(body: &str, registers: Registers) -> Result<Registers, Trap> {
    let access = "r4, u0d, r3 format=i32 mask=15 shift=2";
    let source = format!(
        "read_special r3 special=lane\nload {access}\nwait\n{body}\nstore {access}\nstop\ntrap"
    );
    run_bytes(
        &assemble::<G13>(&source).unwrap(),
        Stage::Compute,
        registers,
        Context::DEFAULT_TIME_LIMIT,
    )
}

/// What each lane leaves in `r4`, when every register starts as zero.
fn run_for_r4(body: &str) -> [u32; LANES] {
    run(body, Registers::default())
        .unwrap()
        .map(|registers| registers[0])
}

fn word() -> impl Strategy<Value = u32> {
    prop_oneof![
        any::<u32>(),
        0..130u32,
        (0..4u32, -2..2i32).prop_map(|(top, near)| (top << 30).wrapping_add_signed(near))
    ]
}

fn pair(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn shifted(value: u64, count: u32) -> u128 {
    u128::from(value) << (count & 0x7f).min(64)
}

/// Instructions on `r4` to `r7`, and what they leave in `r4` and `r5`.
const INTEGER_CASES: &[(&str, Oracle)] = &[
    ("iadd r4d, r4d, r6d shift=3", |[a, b, c, d]| {
        pair(a, b).wrapping_add(pair(c, d) << 3)
    }),
    ("isub r4d, r4d, r6.sx", |[a, b, c, _]| {
        pair(a, b).wrapping_sub(c as i32 as u64)
    }),
    ("imadd r4d, r6.sx, r7.sx, r4d", |[a, b, c, d]| {
        pair(a, b).wrapping_add((c as i32 as i64 * d as i32 as i64) as u64)
    }),
    ("imsub r4d, r6, r7l.sx, r4", |[a, _, c, d]| {
        (i64::from(c) * i64::from(d as i16) - i64::from(a)) as u64
    }),
    (
        "iadd r4, r6, r7 saturate\nisub r5, r6, r7 saturate",
        |[.., c, d]| pair(c.saturating_add(d), c.saturating_sub(d)),
    ),
    (
        "iadd r4, r6.sx, r7.sx saturate\nisub r5, r6.sx, r7.sx saturate",
        |[.., c, d]| {
            pair(
                (c as i32).saturating_add(d as i32) as u32,
                (c as i32).saturating_sub(d as i32) as u32,
            )
        },
    ),
    ("iadd r4h, r6l.sx, r7l.sx saturate", |[a, b, c, d]| {
        pair(
            a & 0xffff | ((c as i16).saturating_add(d as i16) as u32) << 16,
            b,
        )
    }),
    ("insert_bits r4, r4, r6, r7 width=5", |[a, b, c, d]| {
        pair(
            a & !shifted(31, d) as u32 | shifted(u64::from(c & 31), d) as u32,
            b,
        )
    }),
    ("extract_pair r4, r4, r6, r7", |[a, b, c, d]| {
        pair(pair(a, c).unbounded_shr(d & 0x7f) as u32, b)
    }),
    (
        "shl_high r4, 0, r6, r7\nshr_high r5, 0, r6, r7",
        |[.., c, d]| {
            pair(
                (shifted(c.into(), d) >> 32) as u32,
                pair(0, c).unbounded_shr(d & 0x7f) as u32,
            )
        },
    ),
    ("asr r4, r6l, r7\nasr_high r5, r6, r7", |[.., c, d]| {
        pair(
            i32::from(c as i16).unbounded_shr(d & 0x7f) as u32,
            (pair(0, c) as i64).unbounded_shr(d & 0x7f) as u32,
        )
    }),
    (
        "logic r4, r6, r7 truth=0xb\nhighest_bit r5, r6",
        |[.., c, d]| pair(c | !d, 31u32.wrapping_sub(c.leading_zeros())),
    ),
    (
        "select r4, r6l, r7h, r4, r5 condition=slt",
        |[a, b, c, d]| pair(if (c as i16) < (d >> 16) as i16 { a } else { b }, b),
    ),
];

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() })]

    #[test]
    fn integer_instructions_match_wide_arithmetic(registers in prop::array::uniform32(prop::array::uniform4(word()))) {
        for (body, expected) in INTEGER_CASES {
            for (before, after) in registers.into_iter().zip(run(body, registers).unwrap()) {
                prop_assert_eq!(pair(after[0], after[1]), expected(before), "{} of {:x?}", body, before);
            }
        }
    }

    #[test]
    fn any_code_ends_without_a_panic(forms in prop::collection::vec(any::<(u16, [[u8; 12]; 3])>(), 400)) {
        let templates: Vec<_> = G13::table().templates().collect();
        for (program, stage) in forms.chunks(8).zip([Stage::Compute, Stage::Vertex, Stage::Fragment, Stage::Preamble].iter().cycle()) {
            let mut code = Vec::new();
            for (form, noise) in program {
                let (bytes, fixed) = &templates[usize::from(*form) % templates.len()];
                code.extend((0..bytes.len()).map(|at| bytes[at] ^ noise.iter().fold(!fixed[at], |flips, layer| flips & layer[at])));
            }
            if let Err(trap) = run_bytes(&code, *stage, Registers::default(), Duration::ZERO) {
                prop_assert!(trap.to_string().starts_with("the instruction at"));
            }
        }
    }
}

#[test]
fn lanes_leave_a_loop_from_inside_a_branch_at_different_times() {
    let body = "
        constant r0l, 0
        again:
        if r5, r3 condition=ueq levels=1
            constant r0l, 2
            pop levels=0
        else 0.0, 0.0 condition=feq levels=1
            iadd r5, r5, 1
            iadd r4, r4, r5
        pop levels=1
        jump_if_any target=again
        pop levels=1";
    assert_eq!(
        run_for_r4(body),
        std::array::from_fn(|lane| (0..=lane as u32).sum::<u32>())
    );
}

#[test]
fn a_stop_ends_only_the_active_lanes() {
    let body = "if r3, 5 condition=ult levels=1\nstop\npop levels=1\nconstant r4, 7";
    assert_eq!(
        run_for_r4(body),
        std::array::from_fn(|lane| if lane < 5 { 0 } else { 7 })
    );
}

#[test]
fn a_function_returns_to_each_of_its_callers() {
    let body = "
        jump_if_any target=main
        twice: iadd r4, r4, r4
        return r1
        main: iadd r4, r3, 0
        call target=twice
        iadd r4, r4, 1
        call target=twice";
    assert_eq!(
        run_for_r4(body),
        std::array::from_fn(|lane| 4 * lane as u32 + 2)
    );
}

#[test]
fn cross_lane_operations_see_only_active_lanes() {
    let in_odd_lanes = |body| {
        run_for_r4(&format!(
            "logic r5, r3, 1 truth=8\nif r5, 1 condition=ueq levels=1\n{body}\npop levels=1"
        ))
    };
    assert_eq!(
        in_odd_lanes("ballot r4, r3, 8 condition=ult")[9],
        0b1010_1010
    );
    assert_eq!(
        in_odd_lanes("ballot r4, r3, 0 condition=ugt quad")[9],
        0b1010
    );
    assert_eq!(in_odd_lanes("prefix r4, r3 reduction=iadd")[7], 1 + 3 + 5);
    assert_eq!(in_odd_lanes("reduce r4, r3 reduction=umax quad")[5], 7);
    assert_eq!(
        in_odd_lanes("shuffle r4, r3, 3 pattern=down")[27..],
        [30, 0, 29, 0, 31]
    );
}

#[test]
fn stores_and_loads_convert_formats() {
    let through = |format: &str, values: [f32; 4]| {
        let body = format!(
            "adjust_stack 4\nstore_stack r4, 0 format={format} mask=15\nload_stack r4, 0 format={format} mask=15"
        );
        run(&body, [values.map(f32::to_bits); LANES]).unwrap()[0].map(f32::from_bits)
    };
    assert_eq!(
        through("unorm8", [0.5, 2.0, f32::NAN, 0.2]),
        [128.0 / 255.0, 1.0, 0.0, 0.2]
    );
    assert_eq!(
        through("snorm16", [-2.0, 1.0, 0.0, 0.5]),
        [-1.0, 1.0, 0.0, 16384.0 / 32767.0]
    );
    assert_eq!(
        through("rgb10a2", [1.0, 0.0, 0.5, 0.4]),
        [1.0, 0.0, 512.0 / 1023.0, 1.0 / 3.0]
    );
    assert_eq!(
        through("rg11b10", [1.015, 3.0, 0.25, 9.0]),
        [1.015625, 3.0, 0.25, 1.0]
    );
    assert_eq!(
        through("rg11b10_truncated", [1.015, -3.0, 1.999, 9.0]),
        [1.0, 0.0, 1.96875, 1.0]
    );
    assert_eq!(
        through("rgb9e5_truncated", [1.999, 0.007, 0.5, 9.0]),
        [511.0 / 256.0, 1.0 / 256.0, 0.5, 1.0]
    );
}

#[test]
fn the_two_steps_of_a_sine_and_of_a_root_multiply_to_the_function() {
    let registers = std::array::from_fn(|lane| [(lane as f32 / 8.0).to_bits(); 4]);
    let body = "sine_fold r8, r4\nsine_factor r9, r8\nfmul r4, r8, r9\nsqrt_factor r8, r5\nfmul r5, r5, r8";
    for (lane, [sine, root, ..]) in run(body, registers).unwrap().into_iter().enumerate() {
        let x = lane as f64 / 8.0;
        assert!(
            (f64::from(f32::from_bits(sine)) - (x * std::f64::consts::FRAC_PI_2).sin()).abs()
                < 2e-7,
            "sine of {x}"
        );
        assert!(
            root.abs_diff((x as f32).sqrt().to_bits()) <= 1,
            "root of {x}"
        );
    }
}

#[test]
fn bad_instructions_fault_only_where_they_are_reached() {
    assert_eq!(
        run("jump_if_any target=past\ntrap\npast:", Registers::default()),
        Ok(Registers::default())
    );
    let trap = run_bytes(
        &[0xff; 12],
        Stage::Compute,
        Registers::default(),
        Duration::ZERO,
    )
    .unwrap_err();
    assert_eq!(
        trap,
        Trap {
            at: CODE,
            cause: Cause::UnknownInstruction
        }
    );
    assert_eq!(
        run("iterate r4, cf0, _", Registers::default())
            .unwrap_err()
            .cause,
        Cause::WrongStage("varyings")
    );
}
