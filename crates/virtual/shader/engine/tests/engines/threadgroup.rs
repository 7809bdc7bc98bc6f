//! The JIT loads threadgroup memory by itself, and must agree with the effect at every edge.

use russet_lanes::{Binary, Builder, Effect, Element, LANES, Space};

use crate::random::{Random, seeds};
use crate::rig::{self, Inputs, backends};

/// The size of the rig's threadgroup memory.
const ROWS: usize = 8;
const SIZE_BYTES: usize = ROWS * LANES * 4;

#[test]
fn loads_agree_near_and_far_from_each_other_and_from_the_end() {
    let mut faults = 0;
    for seed in seeds(1000) {
        let mut random = Random(seed);
        let (mut b, shift) = (Builder::new(), random.pick(&[0, 2, 2, 4]));
        let mut words = random.words(ROWS * LANES);
        let (first, step) = (
            random.below(SIZE_BYTES >> shift),
            random.pick(&[0, 0, 1, 4, 5]),
        );
        let (period, stray) = (random.pick(&[2, 8, 16, 32]), random.below(4 * LANES));
        let index = |lane| {
            if lane == stray {
                u32::MAX
            } else {
                (first + lane % period * step) as u32
            }
        };
        words.extend((0..LANES).map(index));

        for row in 0..ROWS {
            let (lane, data) = (b.lane_index(), rig::load_row(&mut b, row));
            let address = rig::address(
                &mut b,
                Space::Threadgroup,
                lane,
                2,
                (row * LANES * 4) as i32,
            );
            let data = [Some(data), None, None, None];
            b.effect(Effect::Store {
                address,
                element: Element::Word,
                data,
            });
        }
        let index = rig::load_row(&mut b, ROWS);
        if random.below(2) == 0 {
            let word = rig::load_row(&mut b, 0);
            let mask = b.binary_constant(Binary::ShrS, word, 31);
            b.set_exec(mask);
        }
        let displacement_bytes = random.pick(&[0, 0, 4, 64, -4, SIZE_BYTES as i32]);
        let mut address =
            rig::address(&mut b, Space::Threadgroup, index, shift, displacement_bytes);
        if random.below(2) == 0 {
            words[1] = random.pick(&[0, 4, 256, 1022, u32::MAX]);
            let base = b.uniform(1);
            address.base[0] = b.binary_constant(Binary::AndNot, base, random.pick(&[0, 3]));
        }
        let count = random.pick(&[1, 1, 2, 4]);
        let loaded = b.effect(Effect::Load {
            address,
            element: Element::Word,
            count,
        });
        for (index, word) in loaded.into_iter().enumerate() {
            rig::output(&mut b, index, word);
        }

        let threads = u32::MAX >> random.pick(&[0, 0, 5, 16]);
        let inputs = Inputs {
            threads,
            lenient: random.below(3) == 0,
            words,
        };
        let (program, backends) = (b.finish(), backends());
        let expected = rig::run(&program, backends[0], &inputs);
        faults += usize::from(expected.end.is_err());
        for &backend in &backends[1..] {
            assert!(
                rig::run(&program, backend, &inputs) == expected,
                "seed {seed}, {backend:?}"
            );
        }
    }
    assert!(faults > 0, "no load was out of range");
}
