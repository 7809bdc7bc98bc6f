//! Expressions give what their operations mean, however the builder rewrites them.

use russet_lanes::{Binary, Builder, LANES, Lanes, Unary, Value, semantics};

use crate::random::{BINARY, EDGES, Random, UNARY, seeds};
use crate::rig::{self, Inputs, backends};

/// A value, with what each lane must hold.
#[derive(Clone, Copy)]
struct Known {
    value: Value,
    lanes: Lanes,
    /// Came from float arithmetic, so that a NaN is the canonical one.
    computed: bool,
}

impl Known {
    fn new(value: Value, computed: bool, word: impl Fn(usize) -> u32) -> Self {
        let canonical = |word| {
            if computed {
                semantics::unary(Unary::CanonicalNan, word)
            } else {
                word
            }
        };
        Self {
            value,
            lanes: Lanes::from_fn(|lane| canonical(word(lane))),
            computed,
        }
    }
}

fn unary(b: &mut Builder, op: Unary, a: Known) -> Known {
    use Unary::*;
    let computed = matches!(
        op,
        FSqrt | FFloor | FCeil | FTrunc | FRoundEven | F16ToF32 | RoundToF16
    );
    // The sign of a computed NaN is left open, so such a value is made a number first.
    let a = if matches!(op, FNeg | FAbs) && a.computed {
        unary(b, FSaturate, a)
    } else {
        a
    };
    Known::new(b.unary(op, a.value), computed, |lane| {
        semantics::unary(op, a.lanes.0[lane])
    })
}

fn binary(b: &mut Builder, op: Binary, x: Known, y: Known) -> Known {
    let computed = matches!(
        op,
        Binary::FAdd
            | Binary::FSub
            | Binary::FMul
            | Binary::FDiv
            | Binary::FAtLeast
            | Binary::FAtMost
    );
    Known::new(b.binary(op, x.value, y.value), computed, |lane| {
        semantics::binary(op, x.lanes.0[lane], y.lanes.0[lane])
    })
}

fn fma(b: &mut Builder, [x, y, z]: [Known; 3]) -> Known {
    Known::new(b.fma(x.value, y.value, z.value), true, |lane| {
        semantics::fma(x.lanes.0[lane], y.lanes.0[lane], z.lanes.0[lane])
    })
}

fn rows(b: &mut Builder, words: &[u32]) -> Vec<Known> {
    (0..words.len() / LANES)
        .map(|row| {
            Known::new(rig::load_row(b, row), false, |lane| {
                words[row * LANES + lane]
            })
        })
        .collect()
}

fn check(mut b: Builder, words: Vec<u32>, results: &[Known], case: &str) {
    results
        .iter()
        .enumerate()
        .for_each(|(index, known)| rig::output(&mut b, index, known.value));
    let (program, inputs) = (b.finish(), Inputs::new(words));
    for backend in backends() {
        for (index, (got, known)) in rig::run(&program, backend, &inputs)
            .outputs
            .iter()
            .zip(results)
            .enumerate()
        {
            assert!(
                *got == known.lanes,
                "{case}, result {index}, {backend:?}:\n{got:x?}\n{:x?}",
                known.lanes
            );
        }
    }
}

#[test]
fn every_operation_is_right_on_every_pair_of_edge_values() {
    for edge in EDGES {
        let words = [EDGES, [edge; LANES]].concat();
        let mut b = Builder::new();
        let [x, y] = rows(&mut b, &words)[..] else {
            unreachable!()
        };
        let mut results = Vec::from(UNARY.map(|op| unary(&mut b, op, x)));
        results.extend(BINARY.map(|op| binary(&mut b, op, x, y)));
        results.extend([[x, y, y], [x, x, y], [x, y, x]].map(|operands| fma(&mut b, operands)));
        check(b, words, &results, &format!("edge {edge:#x}"));
    }
}

#[test]
fn random_expressions_keep_their_meaning() {
    use Binary::{And, Eq, PackHalves, ShrU, Xor};
    for seed in seeds(600) {
        let mut random = Random(seed);
        let (mut b, words) = (Builder::new(), random.words(3 * LANES));
        let mut known = rows(&mut b, &words);
        while known.len() < 64 {
            let operands = [(); 3].map(|()| match random.below(4) {
                0 => {
                    let word =
                        random.pick(&[0, 1, 16, 0xffff, u32::MAX, 1 << 31, 1f32.to_bits(), 0x1234]);
                    Known::new(b.constant(word), false, |_| word)
                }
                1 => random.pick(&known),
                _ => random.pick(&known[known.len() - 3..]),
            });
            let [x, y, z] = operands;
            known.push(match random.below(8) {
                0 | 1 => unary(&mut b, random.pick(&UNARY), x),
                2 | 3 => binary(&mut b, random.pick(&BINARY), x, y),
                4 | 5 => binary(&mut b, random.pick(&[And, Eq, PackHalves, ShrU, Xor]), x, y),
                6 => fma(&mut b, operands),
                _ => Known::new(b.select(x.value, y.value, z.value), false, |lane| {
                    semantics::select(x.lanes.0[lane], y.lanes.0[lane], z.lanes.0[lane])
                }),
            });
        }
        check(b, words, &known, &format!("seed {seed}"));
    }
}
