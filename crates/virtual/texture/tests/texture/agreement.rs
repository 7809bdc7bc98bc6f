//! The vector path gives the bits of the general path, and no descriptor makes either misbehave.

use proptest::prelude::*;
use russet_lanes::*;
use russet_layout::*;
use russet_texture::Options;

use crate::bench::*;
use crate::random::*;

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn both_paths_give_the_same_bits(seed: u64) {
        let noise = &mut Noise(seed);
        let bench = any_image(noise);
        let mut units = [false, true].map(|portable| bench.unit(Options { portable, ..Options::default() }));
        for _ in 0..30 {
            let sampler = any_sampler(noise);
            bench.bind(&sampler);
            bench.space.write(SAMPLER + 8, &[(); 4].map(|_| noise.word())).unwrap();
            with_any_read(noise, bench.texture.surface.dimension, |mask, read| {
                let texels = units.each_mut().map(|unit| {
                    let mut texels = [Lanes::ZERO; 4];
                    unit.read(&Tables, mask, read, &mut texels).map(|()| texels).unwrap()
                });
                assert_same(&bench, &sampler, mask, read, &texels);
            });
        }
    }

    #[test]
    fn damaged_descriptors_fault_or_work_on_both_paths(seed: u64) {
        let noise = &mut Noise(seed);
        let bench = any_image(noise);
        for _ in 0..10 {
            bench.bind(&any_sampler(noise));
            let mut words = bench.space.read::<[u64; 3]>(DESCRIPTOR).unwrap();
            (0..3).for_each(|_| words[noise.below(3) as usize] ^= 1 << noise.below(64));
            bench.space.write(DESCRIPTOR, &words).unwrap();
            let dimension = noise.pick(Dimension::ALL);
            with_any_read(noise, dimension, |mask, read| {
                let [wide, general] = [false, true].map(|portable| {
                    bench.unit(Options { portable, ..Options::default() }).read(&Tables, mask, read, &mut [Lanes::ZERO; 4])
                });
                assert!(wide.is_ok() || general.is_err(), "{wide:?}");
            });
        }
    }
}
