//! Launch programs as the driver builds them.

use russet_isa::apple9::Apple9;
use russet_isa::text::{assemble, disassemble};
use russet_lanes::{Trap, Uniforms};
use russet_lift_apple9::{LaunchRunner, LaunchState};
use russet_memory::{AddressSpace, GpuVa};
use russet_streams::apple9::UscOffset;
use russet_streams::apple9::launch::{Launch, Memory, RECORD_PROGRAM_OFFSET, Template};

const RECORD: UscOffset = UscOffset(0x8000);

fn run(
    runner: &mut LaunchRunner,
    bytes: &[u8],
    start: u32,
) -> Result<(LaunchState, Uniforms), Trap> {
    let (mut memory, uniforms) = (AddressSpace::default(), Uniforms::new(&[]));
    memory.map_bytes(GpuVa(RECORD.address()), bytes).unwrap();
    Ok((
        runner.run(&memory, GpuVa(RECORD.address()) + start.into(), &uniforms)?,
        uniforms,
    ))
}

#[test]
fn a_record_gives_back_what_it_was_built_from() {
    let mut runner = LaunchRunner::default();
    let cases = [
        (Memory::Threadgroup { bytes: 4096 }, (4096, 0, 1), None),
        (
            Memory::Tile {
                bytes_per_sample: 24,
                samples: 2,
            },
            (0, 24, 2),
            Some(UscOffset(0x1234)),
        ),
        (
            Memory::Tile {
                bytes_per_sample: 128,
                samples: 4,
            },
            (0, 128, 4),
            Some(UscOffset(0x9_0000)),
        ),
    ];
    for (seed, (memory, (threadgroup_bytes, tile_bytes, samples), preamble)) in (1..).zip(cases) {
        let launch = Launch {
            entry: UscOffset(0x3c0 * seed),
            preamble,
            export_words: 6 * seed,
            frame_bytes: 16 * seed,
        };
        let roots = std::array::from_fn(|word| 0x0101_0101 * seed + word as u32);
        let record = Template::new(&launch).record(RECORD, &roots, memory);
        let (state, uniforms) = run(&mut runner, &record, RECORD_PROGRAM_OFFSET).unwrap();
        let expected = LaunchState {
            entry_offset: launch.entry.0,
            end: state.end,
            preamble: preamble.map(|offset| GpuVa(offset.address())),
            threadgroup_bytes,
            tile_bytes,
            samples,
            export_words: launch.export_words,
            private_bytes: launch.frame_bytes,
            hazard: None,
        };
        assert_eq!(state, expected);
        assert_eq!(std::array::from_fn(|word| uniforms.word(word as u8)), roots);
        let listing = disassemble::<Apple9>(&record[RECORD_PROGRAM_OFFSET as usize..])
            .unwrap_or_else(|stopped| stopped.listing);
        assert!(
            listing.contains("launch_entry") && !listing.contains("unknown_"),
            "{listing}"
        );
    }
}

#[test]
fn mistakes_are_reported() {
    let outcome = |source: &str| {
        run(
            &mut LaunchRunner::default(),
            &assemble::<Apple9>(source).unwrap(),
            0,
        )
    };
    let cause = |source| outcome(source).err().unwrap().cause.to_string();
    assert_eq!(cause("stop"), "ends a launch program that names no entry");
    assert_eq!(
        cause("fadd r0, r0, r0"),
        "is not one that a launch program is known to run"
    );
    assert!(cause(&"wait\n".repeat(2000)).contains("limit"));
    let hasty = "mov r2, 0x8000\nmov r3, 0x100\ndevice_load r4, r2d, 0 element=i32 slot=2\nmov e0, r4\nlaunch_entry entry=0x2a\nstop";
    assert_eq!(
        outcome(hasty).unwrap().0.hazard.unwrap().cause.to_string(),
        "reads r4 without waiting for slot 2"
    );
}
