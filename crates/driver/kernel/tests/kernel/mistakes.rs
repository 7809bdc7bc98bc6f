//! Spoils one thing that the core wrote, and expects the model to name it and show its symptom.

use russet_firmware::{Memory, Report, Symptom};
use russet_firmware_abi::a18pro::compute::ComputeItem;
use russet_firmware_abi::a18pro::initdata::{LevelDescriptor, MainConfig, Root, Tuning};
use russet_firmware_abi::a18pro::queue::{KickEntry, QueueConfig, QueueCursors, QueueRecord};
use russet_firmware_abi::a18pro::render::TilingItem;
use russet_firmware_abi::channel::{Channel, ChannelSlot, Engine};
use russet_firmware_abi::mailbox::{Block, Instance, Message, coprocessor};
use russet_firmware_abi::uat::{FIRMWARE_BASE, SECONDARY_ROOT_OFFSET};
use russet_firmware_abi::vertex_buffer::{BlockControl, Manager};
use russet_firmware_abi::{Wire, crash_log};
use russet_kernel::{Error, Result};

use crate::rig::{Driver, Machine};

const ROOT: u64 = FIRMWARE_BASE + 0x1a_8000;
const SECONDARY_ROOT: u64 = FIRMWARE_BASE + 0x1b_0000;

type Spoil = fn(&Machine);
const SILENT: Error = Error::TimedOut("finish a command");

fn config(machine: &Machine, root: u64) -> MainConfig {
    machine.peek(machine.peek(Root::main_config.at(root)))
}

fn channel(machine: &Machine, engine: Engine) -> Channel {
    config(machine, ROOT).channels[engine.channel(if engine == Engine::Compute { 2 } else { 0 })]
}

fn queue(machine: &Machine, engine: Engine) -> QueueRecord {
    machine.peek(
        machine
            .peek::<ChannelSlot>(channel(machine, engine).ring)
            .queue,
    )
}

fn item(machine: &Machine, engine: Engine) -> u64 {
    machine.peek(queue(machine, engine).ring)
}

fn kick_entry(machine: &Machine, engine: Engine, number: u64) -> u64 {
    machine
        .peek::<QueueConfig>(machine.peek(queue(machine, engine).ring + 8))
        .kick_ring
        + number * KickEntry::SIZE as u64
}

/// Boots, and runs two computes and a render. Gives the first error.
fn exercise(machine: &Machine) -> Result<()> {
    let driver = Driver::boot(machine)?;
    let queue = driver.client()?.1;
    driver
        .compute(queue, 1)
        .and(driver.compute(queue, 2))
        .and(driver.render(queue, 3))?;
    let signals = [driver.finish(), driver.watchdog(), driver.watchdog()].concat();
    assert_eq!(signals.len(), 3);
    if let Some(log) = driver.device().crash_log() {
        assert!(
            crash_log::texts(log)
                .next()
                .unwrap()
                .ends_with(b"The firmware crashes")
        );
    }
    signals.into_iter().try_for_each(|(_, result)| result)
}

#[track_caller]
fn check(
    when: fn(Instance, Message) -> bool,
    spoil: Spoil,
    named: &str,
    symptom: Symptom,
    error: Error,
) {
    let machine = Machine::with_hook(move |machine, instance, message| {
        if when(instance, message) {
            spoil(machine);
        }
    });
    let (outcome, mistakes) = (exercise(&machine), machine.mistakes());
    let first = mistakes.first().map(|mistake| {
        (
            format!("{}.{}", mistake.structure, mistake.field),
            mistake.symptom,
        )
    });
    assert_eq!(
        (first, outcome),
        (Some((named.to_owned(), symptom)), Err(error)),
        "{mistakes:?}"
    );
    assert!(machine.allocations.into_inner().unwrap().is_empty());
}

#[test]
fn mistakes_in_the_initdata() {
    let at_start = |instance, message| {
        instance == Instance::Primary && matches!(message, Message::Initdata { .. })
    };
    let crashes: [(&str, Spoil); 5] = [
        ("SecondaryTopTable.entry", |m| {
            m.store(
                Memory::RESERVED.firmware_root + SECONDARY_ROOT_OFFSET,
                [0u64; 64],
            )
        }),
        ("MainConfig.hardware_data", |m| {
            m.poke(m.peek(Root::main_config.at(SECONDARY_ROOT)), ROOT)
        }),
        ("Root.levels", |m| {
            m.poke(LevelDescriptor::entries.at(Root::levels.at(ROOT)), 8u16)
        }),
        ("Root.main_config", |m| {
            m.poke(Root::main_config.at(ROOT), FIRMWARE_BASE)
        }),
        ("Tuning.pool_gate", |m| {
            m.poke(Tuning::pool_gate.at(m.peek(Root::tuning.at(ROOT))), 0u32)
        }),
    ];
    for (named, spoil) in crashes {
        check(at_start, spoil, named, Symptom::Crash, Error::DeviceLost);
    }
    check(
        at_start,
        |m| m.poke(config(m, ROOT).hardware_data + 0xed0, 0u32),
        "HardwareData.unknown_0eb8",
        Symptom::Silence,
        SILENT,
    );
}

#[test]
fn the_secondary_must_run() {
    let machine = Machine::new();
    let writes = Driver::boot(&machine)
        .map(|driver| (machine.writes.lock().unwrap().clone(), driver))
        .unwrap();
    for instance in Instance::ALL {
        machine
            .firmware
            .write_register(Block::Coprocessor(instance), coprocessor::CONTROL, 0);
    }
    for &(block, offset, value) in writes
        .0
        .iter()
        .filter(|write| write.0 != Block::Coprocessor(Instance::Secondary))
    {
        machine.firmware.write_register(block, offset, value);
    }
    let mistakes = machine.mistakes();
    assert_eq!(
        (mistakes.len(), mistakes[0].structure, mistakes[0].symptom),
        (1, "SecondaryCoprocessor", Symptom::Silence)
    );
}

fn at_doorbell(_: Instance, message: Message) -> bool {
    matches!(message, Message::Work { engine: 0, .. })
}

#[test]
fn work_that_retires_and_never_runs() {
    let cases: [(&str, Spoil); 6] = [
        ("PoolDescriptor.unknown_00", |m| {
            m.poke(config(m, ROOT).pool_descriptors.firmware, [0u8; 0x40])
        }),
        ("ComputeItem.terminator", |m| {
            m.poke(
                ComputeItem::terminator.at(item(m, Engine::Compute)),
                crate::rig::STREAMS + 4,
            )
        }),
        ("TilingItem.checkpoints", |m| {
            m.poke(item(m, Engine::Tiling) + 0x38, 0u16)
        }),
        ("FragmentItem.unknown_0050", |m| {
            m.poke(item(m, Engine::Fragment) + 0x50, 0u32)
        }),
        ("ComputeItem.user_times", |m| {
            m.poke(ComputeItem::user_times.at(item(m, Engine::Compute)), ROOT)
        }),
        ("KickEntry.item", |m| {
            let packed = item(m, Engine::Compute) + 0x400;
            m.poke(packed, 3u32);
            m.poke(queue(m, Engine::Compute).ring + 3 * 8, packed);
            m.poke(
                KickEntry::item.at(kick_entry(m, Engine::Compute, 2)),
                packed,
            );
        }),
    ];
    for (named, spoil) in cases {
        check(at_doorbell, spoil, named, Symptom::NeverRuns, Error::NotRun);
    }
}

#[test]
fn mistakes_in_queues() {
    let cases: [(&str, Spoil); 4] = [
        ("QueueCursors.done", |m| {
            m.poke(
                QueueCursors::done.at(queue(m, Engine::Tiling).cursors),
                3u32,
            )
        }),
        ("Consumer.position", |m| {
            m.poke(channel(m, Engine::Compute).consumers[1], 1u32)
        }),
        ("ChannelSlot.head", |m| {
            m.poke(
                QueueCursors::write.at(queue(m, Engine::Tiling).cursors),
                0u32,
            )
        }),
        ("KickEntry.header", |m| {
            m.poke(kick_entry(m, Engine::Fragment, 1), 0u64)
        }),
    ];
    for (named, spoil) in cases {
        check(at_doorbell, spoil, named, Symptom::Silence, SILENT);
    }
    let no_alias: Spoil = |m| {
        m.poke(
            KickEntry::register_lists.at(kick_entry(m, Engine::Compute, 1)),
            0u64,
        )
    };
    check(
        at_doorbell,
        no_alias,
        "KickEntry.register_lists",
        Symptom::Crash,
        Error::DeviceLost,
    );
    let uneven: Spoil = |m| {
        let manager: Manager =
            m.peek(m.peek(TilingItem::vertex_buffer.at(item(m, Engine::Tiling))));
        m.poke(BlockControl::written.at(manager.block_control), 1u32);
    };
    check(
        at_doorbell,
        uneven,
        "BlockControl.written",
        Symptom::TilerTimeout,
        Error::Faulted,
    );
}

#[test]
fn spoilt_bytes_never_panic_the_model_or_lose_a_fence() {
    let mut failures = 0;
    for seed in 1..=60u64 {
        let machine = Machine::with_hook(move |m, instance, message| {
            if !at_doorbell(instance, message) {
                return;
            }
            let engine = Engine::ALL[seed as usize % 3];
            let (item, slot) = (item(m, engine), channel(m, engine).ring);
            let targets = [
                (item, 0x500),
                (kick_entry(m, engine, 1), 0x180),
                (m.peek(ChannelSlot::queue.at(slot)), 0x20),
                (slot, 0x18),
            ];
            let (start, size_bytes) = targets[seed as usize % 4];
            for turn in 0..1 + size_bytes / 0x40 {
                let random = (seed << 8 | turn).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                m.poke(start + (random >> 40) % size_bytes, (random >> 32) as u8);
            }
        });
        failures += usize::from(exercise(&machine).is_err());
        assert!(
            !machine
                .firmware
                .take_reports()
                .iter()
                .any(|report| matches!(report, Report::Panic)),
            "seed {seed}"
        );
    }
    assert!(failures > 20, "only {failures} were noticed");
}
