//! Random shaders against the evaluator. Set `RUSSET_SEEDS` to try more of them.

use russet_codegen::Options;

use crate::generator::wide_shader;
use crate::machine::assert_keeps_meaning;

/// Each seed with its options and its two uniform words.
fn cases() -> impl Iterator<Item = (u32, Options, [u32; 2])> {
    let count = std::env::var("RUSSET_SEEDS").map_or(150, |count| count.parse().unwrap());
    (0..count).map(|seed: u32| {
        let options = Options {
            register_budget: [96, 16, 28][seed as usize % 3],
            // With 220 the uniform file is nearly full.
            first_free_uniform: [Some(12), None, Some(12), Some(220)][seed as usize % 4],
            check: true,
            ..Options::default()
        };
        (seed, options, [seed, seed.wrapping_mul(0x85eb_ca6b)])
    })
}

#[test]
fn arithmetic_and_control_flow_keep_their_meaning() {
    for (seed, options, words) in cases() {
        let shader = russet_ir::random_shader(seed.into(), 20 + seed * 7 % 300);
        assert_keeps_meaning(&shader, &options, words);
    }
}

#[test]
fn memory_and_register_pressure_keep_their_meaning() {
    let mut spills = 0;
    for (seed, options, words) in cases() {
        let width = [3, 12, 40, 80, 130][seed as usize % 5];
        let shader = wide_shader(seed.into(), width, 10 + seed * 7 % 120);
        spills += assert_keeps_meaning(&shader, &options, words)
            .statistics
            .spills;
    }
    assert!(spills > 0);
}
