//! The array primitives, which x86-64 never runs otherwise, agree with those of AVX2.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{WIDTH, arrays, avx2};

/// The result of every primitive of a backend.
macro_rules! results {
    ($backend:ident, $a:ident, $b:ident, $floats:ident) => {{
        use $backend::{Floats, Ints};
        let (a, b) = (Ints::from_array(&$a), Ints::from_array(&$b));
        let [x, y] = $floats.map(|floats| Ints::from_array(&floats.map(f32::to_bits)).as_floats());
        let low = |value: Ints, bits: i32| value & Ints::splat((1 << bits) - 1);
        // SAFETY: the indices have three bits, and the array has eight words.
        let gathered = unsafe { low(b, 3).gather($a.as_ptr()) };
        let ints = [
            a + b,
            a - b,
            a * b,
            a & b,
            a | b,
            a ^ b,
            a << low(b, 5),
            a >> low(b, 5),
            a.min(b),
            a.max(b),
            a.min_unsigned(b),
            a.exceeds(b),
            a.shift_right_signed(low(b, 5)),
            a.clears(b),
            a.multiply_halves(b),
            a.dot_halves(b),
            a.with_high_halves(b),
            a.permute(b),
            low(a, 8).spread_byte(),
            a.select(b, a * b),
            Ints::splat(a.to_mask() as i32),
            gathered,
            Ints::splat(i32::from((a ^ a).is_zero()) - i32::from(a.is_zero())),
            x.is_below(y),
            x.is_at_most(y),
            x.floor().equals(y.floor()),
            x.to_ints(),
            x.to_halves(),
        ];
        let floats = [
            x + y,
            x - y,
            x * y,
            x / y,
            x.min(b.as_floats()),
            x.max(b.as_floats()),
            (x * x).sqrt(),
            a.to_floats(),
            low(a, 16).halves_to_floats(),
            x.quad_lane(2),
        ];
        let floats = floats
            .into_iter()
            .chain(Floats::transpose_quads([x, y, x + y, x - y]));
        ints.into_iter()
            .chain(floats.map(Floats::as_ints))
            .map(Ints::to_array)
            .collect::<Vec<_>>()
    }};
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn both_backends_agree(a: [u32; WIDTH], b: [u32; WIDTH], floats in prop::array::uniform2(prop::array::uniform8(-9.0..9.0f32))) {
        if avx2::is_supported() && arrays::is_supported() {
            prop_assert_eq!(results!(arrays, a, b, floats), results!(avx2, a, b, floats));
        }
    }
}
