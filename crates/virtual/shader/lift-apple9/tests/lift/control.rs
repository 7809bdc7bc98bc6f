//! The mask stack, and programs that are not programs.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use russet_isa::Arch;
use russet_isa::apple9::Apple9;
use russet_lanes::Stage;
use russet_memory::{AddressSpace, GpuVa};

use crate::harness::{fault, run};

#[test]
fn each_lane_leaves_a_loop_in_its_own_time() {
    let body = "
        if p6 nest=2
    top:
        iadd r1, r1, 1
        logic r4, r1, 1 truth=8
        compare p0, r4, 0 condition=ugt
        if p0
            iadd r2, r2, r1
        else p6
            compare p1, r1, 9 condition=ugt
            break p1 nest=3
            iadd r3, r3, 1
        pop
        compare p2, r1, r0 condition=ult
        while p2
        jump_any target=top
        pop nest=2
        iadd r3, r3, 100";
    for (lane, found) in run(body, |lane| [lane as u32, 0, 0, 0])
        .into_iter()
        .enumerate()
    {
        let trips = (lane as u32).clamp(1, 10);
        assert_eq!(
            found[1..],
            [trips, trips.div_ceil(2).pow(2), 100 + trips.min(9) / 2],
            "lane {lane}"
        );
    }
}

#[test]
fn what_cannot_run_says_why() {
    assert_eq!(
        fault("fadd r96, r0, r0"),
        "reaches past the last register with r96"
    );
    assert_eq!(
        fault("get_special r0 special=127"),
        "has special=0x7f, whose meaning no source gives"
    );
    assert_eq!(
        fault("iterate r0, cf0, _"),
        "uses varyings, which this stage does not have"
    );
    assert_eq!(
        fault("top: jump_any target=top"),
        "is still running at the time limit"
    );
    assert!(fault("jump_any target=0x40000").contains("0x14"));
    assert!(
        fault("top: compare p0, r0, 9 condition=ult\nif p0\njump_any target=top")
            .contains("255 deep")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_instructions_lift(choices in proptest::collection::vec((any::<prop::sample::Index>(), any::<[[u8; 24]; 3]>()), 1..24)) {
        let templates: Vec<_> = Apple9::table().templates().collect();
        let mut code = Vec::new();
        for (form, [a, b, c]) in choices {
            let (bytes, fixed) = form.get(&templates);
            code.extend((0..bytes.len()).map(|index| bytes[index] ^ a[index] & b[index] & c[index] & !fixed[index]));
        }
        code.extend([0x0e, 0, 0, 0]);
        let mut memory = AddressSpace::default();
        memory.map_bytes(GpuVa(0x4000), &code).unwrap();
        for stage in [Stage::Compute, Stage::Vertex, Stage::Fragment, Stage::Preamble] {
            prop_assert_eq!(russet_lift_apple9::lift(&memory, GpuVa(0x4000), stage).code()[0].start, GpuVa(0x4000));
        }
    }
}

#[test]
fn an_inverted_while_leaves_where_its_predicate_holds() {
    // The latch of a counted loop as recorded on hardware: equal means done.
    let body = "if p6 nest=2\ntop: iadd r1, r1, 1\ncompare p0, r1, r0 condition=ieq\nwhile p0 invert\njump_any target=top\npop nest=2";
    assert!(
        crate::harness::wrap(body)
            .windows(4)
            .any(|bytes| bytes == [0x8f, 0x04, 0x54, 0x22])
    );
    assert_eq!(run(body, |lane| [lane as u32 + 1, 0, 0, 0])[6][1], 7);
}
