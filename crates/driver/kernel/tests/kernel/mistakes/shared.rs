//! Mistakes that can be made on either chip.

use russet_firmware::Report;
use russet_firmware::Symptom::{Crash, NeverRuns, Silence, TilerTimeout};
use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::hardware_data::HardwareData;
use russet_firmware_abi::initdata::{ConfigHead, LevelDescriptor, Root, Status, TwoViews};
use russet_firmware_abi::queue::{JobList, QueueCursors};
use russet_firmware_abi::uat::FIRMWARE_BASE;
use russet_firmware_abi::vertex_buffer::{BlockControl, Descriptor, Manager};
use russet_firmware_abi::{self as abi, Wire};
use russet_kernel::Chip;

use super::{at_doorbell, at_start, check, exercise};
use crate::rig::{Driver, Machine, on_both_chips};

on_both_chips!(
    in_the_initdata,
    in_queues,
    writes_to_the_firmwares_fields,
    in_the_vertex_buffer,
    spoilt_bytes_never_panic_the_model_or_lose_a_fence
);

type Find = fn(&Machine) -> u64;

fn hardware_data(m: &Machine) -> u64 {
    m.peek(ConfigHead::hardware_data.at(m.main_config()))
}

fn manager(m: &Machine) -> Manager {
    m.peek(manager_address(m))
}

fn manager_address(m: &Machine) -> u64 {
    let field = match m.firmware.chip() {
        Chip::M4 => abi::m4::render::TilingItem::vertex_buffer,
        Chip::A18Pro => abi::a18pro::render::TilingItem::vertex_buffer,
    };
    m.peek(field.at(m.item(Engine::Tiling)))
}

fn descriptor(m: &Machine) -> u64 {
    let field = match m.firmware.chip() {
        Chip::M4 => abi::m4::initdata::MainConfig::vertex_buffer_descriptors,
        Chip::A18Pro => abi::a18pro::initdata::MainConfig::vertex_buffer_descriptors,
    };
    m.peek::<TwoViews>(field.at(m.main_config())).firmware
        + u64::from(manager(m).slot) * Descriptor::SIZE as u64
}

fn in_the_initdata(chip: Chip) {
    check(
        chip,
        at_start,
        Crash,
        &[
            ("Root.version", |m| m.poke(m.root(), 0u16)),
            ("Root.levels", |m| {
                m.poke(LevelDescriptor::entries.at(Root::levels.at(m.root())), 8u16)
            }),
            ("Root.main_config", |m| {
                m.poke(Root::main_config.at(m.root()), FIRMWARE_BASE)
            }),
        ],
    );
    check(
        chip,
        at_start,
        Silence,
        &[
            ("HardwareDetails.unknown_0eb8", |m| {
                m.poke(hardware_data(m) + 0xed0, 0u32)
            }),
            ("HardwareData.chip_id", |m| {
                m.poke(HardwareData::chip_id.at(hardware_data(m)), 0x8103u32)
            }),
        ],
    );
}

fn in_queues(chip: Chip) {
    check(
        chip,
        at_doorbell,
        Silence,
        &[
            ("QueueCursors.done", |m| {
                m.poke(QueueCursors::done.at(m.queue(Engine::Tiling).cursors), 3u32)
            }),
            ("Consumer.position", |m| {
                m.poke(m.channel(Engine::Compute).consumers[1], 1u32)
            }),
            ("ChannelSlot.head", |m| {
                m.poke(
                    QueueCursors::write.at(m.queue(Engine::Tiling).cursors),
                    0u32,
                )
            }),
            ("ComputeItem.tag", |m| {
                m.poke(m.item(Engine::Compute), Engine::Fragment.tag())
            }),
        ],
    );
}

/// Each is made between two renders, when the firmware has seen the structure.
fn writes_to_the_firmwares_fields(chip: Chip) {
    let cases: [(&str, Find); 6] = [
        ("Status.running", |m| {
            Status::running.at(m.peek(Root::status.at(m.root())))
        }),
        ("JobList.last", |m| {
            JobList::last.at(m.queue(Engine::Tiling).job_list)
        }),
        ("QueueCursors.read", |m| {
            QueueCursors::read.at(m.queue(Engine::Fragment).cursors)
        }),
        ("Manager.block_count", |m| {
            Manager::block_count.at(manager_address(m))
        }),
        ("Manager.last_page", |m| {
            Manager::last_page.at(manager_address(m))
        }),
        ("BlockControl.statistics", |m| {
            BlockControl::statistics.at(manager(m).block_control)
        }),
    ];
    for (named, field) in cases {
        let machine = Machine::new(chip);
        let driver = Driver::boot(&machine).unwrap();
        let queue = driver.client().unwrap().1;
        driver.render(queue, 1).unwrap();
        assert_eq!(driver.finish(), [(1, Ok(()))]);
        machine.poke(field(&machine), 0x77u8);
        driver.render(queue, 2).unwrap();
        assert_eq!(driver.finish(), []);
        let mistake = &machine.mistakes()[0];
        assert_eq!(format!("{}.{}", mistake.structure, mistake.field), named);
    }
}

fn in_the_vertex_buffer(chip: Chip) {
    check(
        chip,
        at_doorbell,
        TilerTimeout,
        &[("BlockControl.written", |m| {
            m.poke(BlockControl::written.at(manager(m).block_control), 1u32)
        })],
    );
    check(
        chip,
        at_doorbell,
        NeverRuns,
        &[
            ("Descriptor.page_list", |m| {
                m.poke(descriptor(m), Descriptor::ZERO)
            }),
            // The shim's stale page: a larger buffer's count in the slot, and ours in a second record.
            ("Descriptor.page_count", |m| {
                let ours: Descriptor = m.peek(descriptor(m));
                m.poke(
                    descriptor(m),
                    [
                        Descriptor {
                            page_count: 0x80,
                            ..ours
                        },
                        Descriptor::ZERO,
                        ours,
                    ],
                );
            }),
        ],
    );
}

fn spoilt_bytes_never_panic_the_model_or_lose_a_fence(chip: Chip) {
    let mut failures = 0;
    for seed in 1..=60u64 {
        let machine = Machine::with_hook(chip, move |m, instance, message| {
            if !at_doorbell(instance, message) {
                return;
            }
            let engine = Engine::ALL[seed as usize % 3];
            let sequencing = match chip {
                Chip::M4 => (
                    m.item(engine) + abi::m4::microsequence::OFFSET as u64,
                    0x300,
                ),
                Chip::A18Pro => (super::a18pro::kick_entry(m, engine, 1), 0x180),
            };
            let targets = [
                (m.item(engine), 0x500),
                sequencing,
                (m.record(engine), 0x20),
                (m.channel(engine).ring, 0x18),
            ];
            let (start, size_bytes) = targets[seed as usize % 4];
            for turn in 0..1 + size_bytes / 0x40 {
                let random = (seed << 8 | turn).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                m.poke(start + (random >> 40) % size_bytes, (random >> 32) as u8);
            }
        });
        failures += usize::from(exercise(&machine).is_err());
        let reports = machine.firmware.take_reports();
        assert!(
            !reports.iter().any(|report| matches!(report, Report::Panic)),
            "seed {seed}"
        );
    }
    assert!(failures > 20, "only {failures} were noticed");
}
