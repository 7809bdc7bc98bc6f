//! What the optimiser makes of small shaders, including what it must leave alone.

use expect_test::{Expect, expect};
use russet_ir::*;

/// Optimises a shader that stores a function of two inputs.
fn check(build: impl FnOnce(&Builder, Value, Value) -> Value, expected: Expect) {
    let mut shader = Shader::new(Stage::Vertex);
    let b = shader.builder();
    b.store_output(Output::PointSize, build(&b, b.uniform(0), b.uniform(1)));
    optimize(&mut shader);
    expected.assert_eq(&shader.to_string());
}

#[test]
fn folds_simplifies_and_shares() {
    check(
        |b, x, y| {
            b.fadd(
                b.fmul(b.fadd(x, y), b.fadd(0.25, 0.75)),
                b.fclamp(b.fadd(y, x), 0.0, 1.0),
            )
        },
        expect![[r#"
            %0 = Uniform(0)
            %1 = Uniform(1)
            %2 = fadd %0, %1
            %3 = fsat %2
            %4 = fadd %2, %3
            StoreOutput(PointSize) %4
        "#]],
    );
    check(
        |b, x, _| b.iadd(b.isub(b.urem(x, 8), 1), 5),
        expect![[r#"
        %0 = Uniform(0)
        %1 = iand %0, 7
        %2 = iadd %1, 4
        StoreOutput(PointSize) %2
    "#]],
    );
}

#[test]
fn leaves_exact_floats_and_ordered_comparisons_alone() {
    let build = |b: &Builder, x, y| {
        b.set_exact(true);
        b.select(b.not(b.flt(x, y)), b.fmul(x, 0.0), b.frcp(b.fsqrt(y)))
    };
    check(
        build,
        expect![[r#"
        %0 = Uniform(0)
        %1 = Uniform(1)
        %2 = exact flt %0, %1
        %3 = exact fmul %0, 0
        %4 = exact fsqrt %1
        %5 = exact frcp %4
        %6 = exact select %2, %5, %3
        StoreOutput(PointSize) %6
    "#]],
    );
}

#[test]
fn small_ifs_become_selects_and_constant_ones_go() {
    let build = |b: &Builder, x, y| {
        let result = b.variable(x);
        b.if_then(b.flt(x, y), || b.set(result, b.fmul(x, y)));
        b.if_then(b.ult(3, 2), || b.set(result, 0));
        b.get(result)
    };
    check(
        build,
        expect![[r#"
        %0 = Uniform(0)
        %1 = Uniform(1)
        %2 = flt %0, %1
        %3 = fmul %0, %1
        %4 = select %2, %3, %0
        StoreOutput(PointSize) %4
    "#]],
    );
}

#[test]
fn loads_are_not_speculated() {
    let build = |b: &Builder, x, y| {
        let result = b.variable(y);
        b.if_then(b.ult(x, y), || b.set(result, b.push_constants(x, 1)[0]));
        b.get(result)
    };
    check(
        build,
        expect![[r#"
        %0 = Uniform(0)
        %1 = Uniform(1)
        %2 = ult %0, %1
        if %2
          %3 = LoadPushConstant(Access { width: Bits32, count: 1, read_only: true, always_valid: false }) %0
        else
        end_if
        %4 = phi %3, %1
        StoreOutput(PointSize) %4
    "#]],
    );
}

#[test]
fn counted_loops_unroll_and_free_their_arrays() {
    let build = |b: &Builder, x, y| {
        let array = b.array(8);
        b.for_range(0, 8, |i| b.set_element(array, i, b.iadd(x, i)));
        let sum = b.variable(y);
        b.for_range(0, 2, |i| {
            b.for_range(0, i, |j| {
                b.set(sum, b.imul(b.get(sum), b.get_element(array, b.iadd(j, 5))))
            })
        });
        b.get(sum)
    };
    check(
        build,
        expect![[r#"
        %0 = Uniform(0)
        %1 = Uniform(1)
        %2 = iadd %0, 5
        %3 = imul %1, %2
        StoreOutput(PointSize) %3
    "#]],
    );
}

#[test]
fn other_loops_get_phis() {
    let build = |b: &Builder, x, y| {
        let product = b.variable(1.0);
        b.for_range(0, y, |_| {
            b.if_then(b.flt(100.0, b.get(product)), || b.break_if(true));
            b.set(product, b.fmul(b.get(product), x));
        });
        b.get(product)
    };
    check(
        build,
        expect![[r#"
        %0 = Uniform(0)
        %1 = Uniform(1)
        loop
          %2 = phi 1.0, %6
          %3 = phi 0, %7
          %4 = uge %3, %1
          break_if %4
          %5 = flt 100.0, %2
          break_if %5
          %6 = fmul %0, %2
          %7 = iadd %3, 1
        end_loop
        %8 = phi %2, %2
        StoreOutput(PointSize) %8
    "#]],
    );
}

#[test]
fn long_arrays_go_to_private_memory() {
    let build = |b: &Builder, x, y| {
        let array = b.array(100);
        b.set_element(array, x, 7);
        b.get_element(array, y)
    };
    check(
        build,
        expect![[r#"
        %0 = Uniform(0)
        %1 = Uniform(1)
        %2 = umin %0, 99
        %3 = ishl %2, 2
        Store(Private, Access { width: Bits32, count: 1, read_only: false, always_valid: false }) %3, 7
        %4 = umin %1, 99
        %5 = ishl %4, 2
        %6 = Load(Private, Access { width: Bits32, count: 1, read_only: false, always_valid: false }) %5
        StoreOutput(PointSize) %6
    "#]],
    );
}
