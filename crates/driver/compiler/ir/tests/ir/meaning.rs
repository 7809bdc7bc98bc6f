//! The optimiser against the evaluator.

use russet_ir::*;

#[test]
fn random_shaders_keep_their_meaning() {
    for seed in 0..1500 {
        let original = random_shader(seed, 20 + seed as u32 % 150);
        let mut optimized = original.clone();
        optimize(&mut optimized);
        let is_lowered = |op| {
            !matches!(
                op,
                Op::LoadVariable(_) | Op::StoreVariable(_) | Op::Alu(Alu::UDiv)
            )
        };
        assert!(
            optimized.iter().all(|(_, inst)| is_lowered(inst.op)),
            "seed {seed}\n{optimized}"
        );
        for thread in [0, 1, 5, 30] {
            let uniforms = [seed as u32 % 7, (seed as u32).wrapping_mul(0x85eb_ca6b)];
            assert_eq!(
                evaluate_random(&optimized, thread, uniforms),
                evaluate_random(&original, thread, uniforms),
                "seed {seed}, thread {thread}\n{original}\n{optimized}"
            );
        }
    }
}

/// Optimises a function of uniform words 6 and 7, and gives a way to call it.
fn function(build: impl FnOnce(&Builder, Value, Value) -> Value) -> impl Fn(u32, u32) -> u32 {
    let mut shader = Shader::new(Stage::Compute);
    let b = shader.builder();
    b.store_global(
        b.uniform_wide(4),
        0,
        &[build(&b, b.uniform(6), b.uniform(7))],
    );
    optimize(&mut shader);
    move |x, y| evaluate_random(&shader, 0, [x, y])[0]
}

#[test]
fn division_is_exact_at_the_edges() {
    let near = |power: u32| {
        [
            (1u32 << power) - 1,
            1 << power,
            (1 << power) + 1,
            (3u32 << power).wrapping_sub(1),
        ]
    };
    let edges: Vec<u32> = (0..32)
        .flat_map(near)
        .chain([7, 641, u32::MAX - 1, u32::MAX])
        .collect();
    let by_value = function(|b, x, y| b.udiv(x, y));
    for &divisor in &edges {
        let by_constant = function(|b, x, _| b.udiv(x, divisor));
        for &dividend in &edges {
            let expected = dividend.checked_div(divisor).unwrap_or(u32::MAX);
            assert_eq!(
                by_value(dividend, divisor),
                expected,
                "{dividend} / {divisor}"
            );
            assert_eq!(
                by_constant(dividend, 0),
                expected,
                "{dividend} / constant {divisor}"
            );
        }
    }
}

#[test]
fn sine_and_cosine_hold_over_many_turns() {
    let sine = function(|b, x, _| b.fsin(x));
    let cosine = function(|b, x, _| b.fcos(x));
    for angle in (-2000..2000).map(|step| step as f32 * 0.0137) {
        assert!(
            (f32::from_bits(sine(angle.to_bits(), 0)) - angle.sin()).abs() < 4e-6,
            "sin {angle}"
        );
        assert!(
            (f32::from_bits(cosine(angle.to_bits(), 0)) - angle.cos()).abs() < 4e-6,
            "cos {angle}"
        );
    }
}

#[test]
fn the_validator_names_a_value_that_leaves_its_scope() {
    let mut shader = Shader::new(Stage::Compute);
    let b = shader.builder();
    let mut inner = b.undefined();
    b.if_then(b.ieq(b.uniform(6), 0), || inner = b.uniform(7));
    b.store_global(b.uniform_wide(4), 0, &[inner]);
    assert!(validate(&shader, Form::Relaxed).is_ok());
    assert_eq!(
        validate(&shader, Form::Strict).unwrap_err().problem,
        "reads a value whose scope has ended"
    );
}
