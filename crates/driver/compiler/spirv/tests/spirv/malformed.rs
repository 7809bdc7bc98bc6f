//! Whatever the words, the reader gives an error or a shader that the optimiser accepts.

use russet_spirv::{Problem, limits};
use spirv::Op;

use crate::{module, optimized, read};

const MODULES: [&str; 7] = [
    "control.comp",
    "control.comp.ssa",
    "math.comp",
    "integers.comp",
    "memory.comp",
    "interface.vert",
    "texture.frag",
];

#[test]
fn mutated_modules_never_panic() {
    let mut state = 0x2545_f491_4f6c_dd1du64;
    let mut below = |bound: usize| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let (mut accepted, mut refused) = (0, 0);
    for original in MODULES.map(module) {
        for _ in 0..1500 {
            let mut words = original.clone();
            for _ in 0..=below(2) {
                let at = below(words.len());
                words[at] = match below(6) {
                    0 => words[at] ^ 1 << below(32),
                    1 => words[at].wrapping_add(below(9) as u32).wrapping_sub(4),
                    2 => words[at] & 0xffff_0000 | below(366) as u32,
                    3 => [0, u32::MAX, 1 << 31, 1 << 16][below(4)],
                    _ if words[at] < original[3] => below(original[3] as usize) as u32,
                    _ => words[at],
                };
            }
            match read(&words, &[]).map(optimized) {
                Ok(_) => accepted += 1,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(
        accepted > 1000 && refused > 1000,
        "{accepted} accepted, {refused} refused"
    );
}

#[test]
fn every_truncation_is_refused() {
    let words = module("texture.frag");
    for length in 0..words.len() {
        assert!(read(&words[..length], &[]).is_err(), "{length} words");
    }
}

/// A compute module whose function is ID 1, of type 3, which returns the void type 2.
fn assemble(declarations: &[(Op, Vec<u32>)], blocks: &[(Op, Vec<u32>)]) -> Vec<u32> {
    let main = u32::from_le_bytes(*b"main");
    let start = [
        (Op::EntryPoint, vec![5, 1, main, 0]),
        (Op::TypeVoid, vec![2]),
        (Op::TypeFunction, vec![3, 2]),
    ];
    let function = [(Op::Function, vec![2, 1, 0, 3]), (Op::Label, vec![4])];
    let mut words = vec![spirv::MAGIC_NUMBER, 0x0001_0300, 0, 1000, 0];
    for (op, operands) in [
        &start,
        declarations,
        &function,
        blocks,
        &[(Op::FunctionEnd, vec![])],
    ]
    .concat()
    {
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    }
    words
}

#[test]
fn endless_and_oversized_modules_hit_a_limit() {
    let end = (Op::Return, vec![]);
    let nested = (6..200).map(|id| (Op::TypeStruct, vec![id, id - 1]));
    let huge = [
        (Op::TypeInt, vec![5, 32, 0]),
        (Op::Constant, vec![5, 6, u32::MAX]),
        (Op::TypeArray, vec![7, 5, 6]),
        (Op::ConstantNull, vec![7, 8]),
    ];
    let deep: Vec<_> = [(Op::TypeBool, vec![5])]
        .into_iter()
        .chain(nested)
        .collect();
    for (words, expected) in [
        (
            assemble(&[], &[(Op::FunctionCall, vec![2, 5, 1]), end.clone()]),
            limits::CONTROL_DEPTH,
        ),
        (assemble(&[], &[(Op::Branch, vec![4])]), limits::WORK),
        (
            assemble(&deep, std::slice::from_ref(&end)),
            limits::TYPE_DEPTH as usize,
        ),
        (assemble(&huge, &[end]), limits::VALUE_WORDS as usize),
    ] {
        let error = read(&words, &[]).unwrap_err();
        assert!(
            matches!(error.problem(), Problem::TooLarge { limit, .. } if *limit == expected),
            "{error}"
        );
    }
}

#[test]
fn errors_name_the_instruction() {
    let words = assemble(&[], &[(Op::FNegate, vec![2, 5, 9]), (Op::Return, vec![])]);
    let error = read(&words, &[]).unwrap_err().to_string();
    assert_eq!(
        error,
        "malformed SPIR-V: %9 is not defined before its use (OpFNegate at word 22)"
    );
}
