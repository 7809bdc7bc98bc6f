//! What good code looks like for a few small shaders, and the errors for those past a limit.

use expect_test::{Expect, expect};
use russet_codegen::{Error, Options, compile};
use russet_ir::*;

use crate::machine::disassemble;

fn shader(stage: Stage, build: impl FnOnce(&Builder)) -> Shader {
    let mut shader = Shader::new(stage);
    build(&shader.builder());
    shader
}

fn check(stage: Stage, build: impl FnOnce(&Builder), expected: Expect) {
    let listing = disassemble(&compile(shader(stage, build), &Options::default()).unwrap());
    let without_bytes =
        |line: &str| format!("{}\n", line.split(';').next().unwrap_or(line).trim_end());
    expected.assert_eq(&listing.lines().map(without_bytes).collect::<String>());
}

/// Words of the buffer that the root table points to.
fn uniform_buffer(b: &Builder, count: u8) -> Values {
    let address = b.load_global(Access::words(2).always_valid(), b.uniform_wide(4), 16);
    b.load_global(
        Access::words(count).read_only(),
        b.wide(address[0], address[1]),
        0,
    )
}

#[test]
fn a_loop_keeps_its_values_in_place() {
    let build = |b: &Builder| {
        let sum = b.variable(0.0);
        let thread = b.system(SystemValue::ThreadInGrid(0));
        b.for_range(0, thread, |index| {
            let [x, y] = [0, 2].map(|word| {
                b.load_global(Access::words(1), b.uniform_wide(word), b.imul(index, 4))[0]
            });
            b.set(sum, b.fadd(b.get(sum), b.fmul(x, y)));
        });
        b.store_global(
            b.uniform_wide(4),
            b.imad(thread, 4, 64),
            &[b.fsat(b.get(sum))],
        );
    };
    check(
        Stage::Compute,
        build,
        expect![[r#"
            get_special r0 special=global_id_x
            mov r1, 0
            mov r2, 0
            wait wait=1
            compare p0, r1, r0 condition=ult
            while p0
            jump_none target=78
            device_load r3, u0d, r1 element=i32 shift=2 slot=2
            device_load r4, u2d, r1 element=i32 shift=2 slot=3
            iadd r1, r1.release, 1
            ffma r2.keep, r3.release, r4.release, r2 wait=2+3
            compare p0, r1, r0 condition=ult
            while p0
            jump_any target=-58
            pop nest=2
            fadd r1.keep, -0.0, r2.release saturate=1
            device_store r1, u4d, r0.release element=i32 shift=2 offset=64
            stop
        "#]],
    );
}

#[test]
fn a_vertex_shader_reads_its_uniforms_from_the_preamble() {
    let build = |b: &Builder| {
        let factors = uniform_buffer(b, 2);
        let offset = b.imul(b.system(SystemValue::VertexId), 8);
        let position = b.load_global(Access::words(2).read_only(), b.uniform_wide(6), offset);
        for (slot, coordinate) in (0..).zip(position) {
            let scaled = b.fsub(b.fmul(coordinate, b.frcp(factors[0])), factors[1]);
            b.machine(Machine::StoreVertexOutput(slot), &[scaled]);
        }
    };
    check(
        Stage::Vertex,
        build,
        expect![[r#"
            get_special r0 special=vertex_id
            device_load r0, u6d, r0.release wait=1 mask=0x3 element=i32 shift=3 slot=2
            ffma e0.keep, r0.release, u13, u12.neg wait=2
            ffma e1.keep, r1.release, u13, u12.neg
            store_varying e0 wait=1
            store_varying e1 output=1
            stop
            mov r0, 0
            device_load r0, u4d, r0.release mask=0x3 element=i32 offset=16 slot=2
            device_load r0, r0d.release, 0 wait=2 mask=0x3 element=i32 slot=2
            iadd e12, r1.release, 0.wide wait=2
            rcp r0.keep, r0.release
            iadd e13, r0.release, 0.wide
            stop
        "#]],
    );
}

#[test]
fn a_fragment_shader_has_both_samples_in_flight() {
    let build = |b: &Builder| {
        let place =
            [1, 2].map(|coefficient| b.interpolate(coefficient, true, SamplePoint::Center, &[]));
        let shape = ImageShape::plain(Dimension::D2, ScalarKind::Float);
        let [first, second] = [0, 1].map(|texture| {
            let operands = TextureOperands::new(b.constant(texture), b.constant(0), &place);
            b.fmul(b.texture(shape, TextureMode::Implicit, &operands)[1], 0.5)
        });
        let word = b.machine(Machine::Pack(Packing::Unorm2x16), &[first, second])[0];
        let store = Machine::StoreTile {
            offset_words: 0,
            count: 1,
        };
        b.machine(store, &[b.constant(1), word]);
    };
    check(
        Stage::Fragment,
        build,
        expect![[r#"
        begin_tile control=0x600
        begin_tile control=0x80c
        iterate r0.keep, cf0, _
        rcp r0.keep, r0.release
        iterate r1.keep, cf1, _
        fmul_coefficient r1.keep, r1.release, r0.keep, cf1
        iterate r2.keep, cf2, _
        fmul_coefficient r0.keep, r2.release, r0.release, cf2
        logic e0.keep, r1.keep, r1.keep truth=0xe
        logic e1.keep, r0.keep, r0.keep truth=0xe
        texture r2, e0, 0, 0 mask=0x2 slot=2 slot_again=2
        logic e2.keep, r1.release, r1.release truth=0xe
        logic e3.keep, r0.release, r0.release truth=0xe
        texture r0, e2, 1, 0 mask=0x2 slot=3 slot_again=3
        fmul r1.keep, 0.5, r2.release wait=2
        fmul r0.keep, 0.5, r0.release wait=3
        pack_norm r0l, r1, r0 norm=unorm16
        tile_store r0, 1
        end_tile control=0x20c
        stop
    "#]],
    );
}

#[test]
fn every_texture_read_has_code() {
    use {Dimension::*, TextureMode::*};
    let shapes = [
        (D2, false),
        (D2, true),
        (D3, false),
        (Cube, false),
        (Cube, true),
    ];
    let modes = [Implicit, Bias, Lod, Gradient, Gather(2), QueryLod];
    for ((dimension, arrayed), mode) in shapes
        .into_iter()
        .flat_map(|shape| modes.map(|mode| (shape, mode)))
    {
        for extras in 0..if mode == QueryLod { 1 } else { 16 } {
            let build = |b: &Builder| {
                let value = b.interpolate(1, false, SamplePoint::Center, &[]);
                let vector = |present: bool, value| {
                    Values::from_elem(value, dimension.coordinates() * usize::from(present))
                };
                let offset = if extras & 8 == 0 {
                    b.constant(-3)
                } else {
                    value
                };
                let operands = TextureOperands {
                    layer: arrayed.then_some(value),
                    lod: matches!(mode, Bias | Lod).then_some(value),
                    ddx: vector(mode == Gradient, value),
                    ddy: vector(mode == Gradient, value),
                    compare: (extras & 1 != 0 && dimension != D3).then_some(value),
                    min_lod: (extras & 2 != 0).then_some(value),
                    offset: vector(extras & 4 != 0 && dimension != Cube, offset),
                    ..TextureOperands::new(b.uniform(6), b.uniform(7), &vector(true, value))
                };
                let shape = ImageShape {
                    arrayed,
                    ..ImageShape::plain(dimension, ScalarKind::Float)
                };
                b.store_global(
                    b.uniform_wide(4),
                    0,
                    &b.texture(shape, mode, &operands)[..2],
                );
            };
            let binary = compile(shader(Stage::Fragment, build), &Options::default());
            let listing = disassemble(
                &binary.unwrap_or_else(|error| panic!("{dimension:?} {mode:?} {extras}: {error}")),
            );
            assert!(listing.contains("texture "), "{listing}");
        }
    }
}

#[test]
fn shaders_past_a_limit_are_refused() {
    let error = |shader| compile(shader, &Options::default()).unwrap_err();
    let mut large = Shader::new(Stage::Compute);
    large.info.private_bytes = 1 << 20;
    assert!(matches!(
        error(large),
        Error::Limit {
            what: "bytes of private memory",
            ..
        }
    ));

    let deep = shader(Stage::Compute, |b| {
        let thread = b.system(SystemValue::ThreadInGrid(0));
        for depth in 0..300 {
            b.begin_if(b.ine(thread, depth));
            b.store_global(b.uniform_wide(4), 0, &[thread]);
        }
        for _ in 0..300 {
            b.begin_else();
            b.end_if();
        }
    });
    assert!(matches!(error(deep), Error::Limit { limit: 255, .. }));

    let unlowered = shader(Stage::Fragment, |b| {
        drop(b.machine(Machine::Demote, &[Shader::TRUE]))
    });
    assert_eq!(
        error(unlowered).to_string(),
        "Apple9 code cannot express the operation `Demote`"
    );
}
