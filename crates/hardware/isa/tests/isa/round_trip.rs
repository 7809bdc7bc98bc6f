//! Whatever decodes must print as text that assembles to the same bytes.

use proptest::prelude::*;
use proptest::test_runner::{Config, TestRng, TestRunner};
use russet_isa::apple9::Apple9;
use russet_isa::g13::G13;
use russet_isa::text::assemble;
use russet_isa::{Arch, Instruction, MAX_LENGTH_BYTES};

/// Varies the free bits of every form, densely and sparsely. Returns how many variants decoded.
fn check_every_form<A: Arch>() -> usize {
    let config = Config {
        cases: 120,
        failure_persistence: None,
        ..Config::default()
    };
    let noise = proptest::collection::vec(any::<[u8; MAX_LENGTH_BYTES]>(), 1..5);
    let decoded_count = std::cell::Cell::new(0);
    let rng = TestRng::deterministic_rng(config.rng_algorithm);
    let outcome = TestRunner::new_with_rng(config, rng).run(&noise, |noise| {
        for (mut bytes, fixed) in A::table().templates() {
            for (index, byte) in bytes.iter_mut().enumerate() {
                *byte ^= noise
                    .iter()
                    .fold(!fixed[index], |flips, layer| flips & layer[index]);
            }
            let Ok(decoded) = Instruction::<A>::decode(&bytes) else {
                continue;
            };
            let text = decoded.to_string();
            prop_assert_eq!(
                assemble::<A>(&text),
                Ok(bytes[..decoded.length_bytes()].to_vec()),
                "{}",
                text
            );
            decoded_count.set(decoded_count.get() + 1);
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| {
        panic!(
            "{}",
            failure.to_string().chars().take(600).collect::<String>()
        )
    });
    decoded_count.get()
}

#[test]
fn apple9_forms_round_trip() {
    assert!(check_every_form::<Apple9>() > 10_000);
}

#[test]
fn g13_forms_round_trip() {
    assert!(check_every_form::<G13>() > 5_000);
}
