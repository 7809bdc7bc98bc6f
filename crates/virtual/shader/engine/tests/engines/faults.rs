//! Programs that misbehave.

use russet_lanes::{Binary, Builder, Cause, Effect, Element, Lanes, Program, Space, Trap};
use russet_memory::{AccessError, GpuVa, PAGE_BYTES};

use crate::rig::{self, BUFFER, Inputs, backends};

const AT: GpuVa = GpuVa(0x1000);

/// Loads a word in each lane; those from 16 on lie past the end of the buffer.
fn load_across_the_end() -> Program {
    let mut b = Builder::new();
    b.instruction(AT, 4);
    let lane = b.lane_index();
    let address = rig::address(&mut b, Space::Device, lane, 2, PAGE_BYTES as i32 - 64);
    let word = b.effect(Effect::Load {
        address,
        element: Element::Word,
        count: 1,
    })[0];
    rig::output(&mut b, 0, word);
    b.finish()
}

#[test]
fn a_bad_address_faults_only_in_a_lane_that_runs() {
    let inputs = || Inputs::new(vec![7; PAGE_BYTES as usize / 4]);
    let half_loaded = Lanes::from_fn(|lane| if lane < 16 { 7 } else { 0 });
    for backend in backends() {
        let run = |inputs| rig::run(&load_across_the_end(), backend, &inputs);
        let cause = AccessError::UnmappedRead(BUFFER + PAGE_BYTES).into();
        assert_eq!(run(inputs()).end, Err(Trap { at: AT, cause }));
        for forgiven in [
            run(Inputs {
                threads: 0xffff,
                ..inputs()
            }),
            run(Inputs {
                lenient: true,
                ..inputs()
            }),
        ] {
            assert_eq!((forgiven.end, forgiven.outputs[0]), (Ok(()), half_loaded));
        }
    }
}

#[test]
fn negative_indices_reach_below_the_base() {
    let mut b = Builder::new();
    let (lane, eight) = (b.lane_index(), b.constant(8));
    let index = b.binary(Binary::Sub, eight, lane);
    let address = rig::address(&mut b, Space::Device, index, 2, 4 * 100);
    let word = b.effect(Effect::Load {
        address,
        element: Element::Word,
        count: 2,
    })[1];
    rig::output(&mut b, 0, word);
    let program = b.finish();
    for backend in backends() {
        let observed = rig::run(&program, backend, &Inputs::new((0..200).collect()));
        assert_eq!(
            observed.outputs[0],
            Lanes::from_fn(|lane| 109 - lane as u32)
        );
    }
}

#[test]
fn a_row_of_words_is_stored_in_active_lanes_only() {
    let mut b = Builder::new();
    let lane = b.lane_index();
    let address = rig::address(&mut b, Space::Device, lane, 2, 0);
    b.effect(Effect::Store {
        address,
        element: Element::Word,
        data: [Some(lane), None, None, None],
    });
    let program = b.finish();
    for threads in [u32::MAX, u32::MAX - 1, u32::MAX >> 1] {
        let word = |lane: u32| if threads >> lane & 1 != 0 { lane } else { 99 };
        let wanted: Vec<_> = (0..32).flat_map(|lane| word(lane).to_le_bytes()).collect();
        let observed = rig::run(
            &program,
            backends()[0],
            &Inputs {
                threads,
                ..Inputs::new(vec![99; 32])
            },
        );
        assert_eq!(observed.buffer[..128], wanted);
    }
}

#[test]
fn an_endless_loop_ends_in_a_fault() {
    let mut b = Builder::new();
    let top = b.label();
    b.bind(top);
    b.instruction(AT, 4);
    b.jump(top);
    let program = b.finish();
    for backend in backends() {
        assert_eq!(
            rig::run(&program, backend, &Inputs::new(vec![])).end,
            Err(Trap {
                at: AT,
                cause: Cause::Endless
            })
        );
    }
}

#[test]
fn a_hazard_only_warns_when_lenient() {
    let mut b = Builder::new();
    b.instruction(AT, 4);
    b.effect(Effect::Hazard(Cause::rule("reads too early")));
    let (program, trap) = (
        b.finish(),
        Trap {
            at: AT,
            cause: Cause::rule("reads too early"),
        },
    );
    for backend in backends() {
        assert_eq!(
            rig::run(&program, backend, &Inputs::new(vec![])).end,
            Err(trap.clone())
        );
        let lenient = rig::run(
            &program,
            backend,
            &Inputs {
                lenient: true,
                ..Inputs::new(vec![])
            },
        );
        assert_eq!(
            (lenient.end, lenient.warnings),
            (Ok(()), vec![trap.clone()])
        );
    }
}
