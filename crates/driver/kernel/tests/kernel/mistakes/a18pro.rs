//! Mistakes with the two instances and with kicks.

use russet_firmware::Memory;
use russet_firmware::Symptom::{Crash, NeverRuns, Silence};
use russet_firmware_abi::Wire;
use russet_firmware_abi::a18pro::compute::ComputeItem;
use russet_firmware_abi::a18pro::initdata::{MainConfig, Tuning};
use russet_firmware_abi::a18pro::queue::{KickEntry, QueueConfig};
use russet_firmware_abi::channel::Engine::{self, Compute, Fragment, Tiling};
use russet_firmware_abi::initdata::Root;
use russet_firmware_abi::mailbox::{Block, Instance, coprocessor};
use russet_firmware_abi::queue::tag;
use russet_firmware_abi::uat::{FIRMWARE_BASE, SECONDARY_ROOT_OFFSET};
use russet_kernel::Chip::A18Pro;

use super::{at_doorbell, at_start, check};
use crate::rig::{Driver, Machine, STREAMS};

const SECONDARY_ROOT: u64 = FIRMWARE_BASE + 0x1b_0000;

pub fn kick_entry(m: &Machine, engine: Engine, number: u64) -> u64 {
    let config: QueueConfig = m.peek(m.commands(engine, tag::QUEUE_CONFIG)[0]);
    config.kick_ring + number * KickEntry::SIZE as u64
}

#[test]
fn in_the_initdata() {
    check(
        A18Pro,
        at_start,
        Crash,
        &[
            ("SecondaryTopTable.entry", |m| {
                m.store(
                    Memory::RESERVED.firmware_root + SECONDARY_ROOT_OFFSET,
                    [0u64; 64],
                )
            }),
            ("ConfigHead.hardware_data", |m| {
                m.poke(m.peek(Root::main_config.at(SECONDARY_ROOT)), m.root())
            }),
            ("Tuning.pool_gate", |m| {
                m.poke(
                    Tuning::pool_gate.at(m.peek(Root::tuning.at(m.root()))),
                    0u32,
                )
            }),
        ],
    );
}

#[test]
fn the_secondary_must_run() {
    let machine = Machine::new(A18Pro);
    let _driver = Driver::boot(&machine).unwrap();
    let writes = machine.writes.lock().unwrap().clone();
    for instance in Instance::ALL {
        machine
            .firmware
            .write_register(Block::Coprocessor(instance), coprocessor::CONTROL, 0);
    }
    for (block, offset, value) in writes {
        if block != Block::Coprocessor(Instance::Secondary) {
            machine.firmware.write_register(block, offset, value);
        }
    }
    let mistakes = machine.mistakes();
    assert_eq!(
        (mistakes.len(), mistakes[0].structure, mistakes[0].symptom),
        (1, "SecondaryCoprocessor", Silence)
    );
}

#[test]
fn work_that_retires_and_never_runs() {
    check(
        A18Pro,
        at_doorbell,
        NeverRuns,
        &[
            ("PoolDescriptor.unknown_00", |m| {
                m.poke(
                    m.peek::<MainConfig>(m.main_config())
                        .pool_descriptors
                        .firmware,
                    [0u8; 0x40],
                )
            }),
            ("ComputeItem.terminator", |m| {
                m.poke(ComputeItem::terminator.at(m.item(Compute)), STREAMS + 4)
            }),
            ("TilingItem.checkpoints", |m| {
                m.poke(m.item(Tiling) + 0x38, 0u16)
            }),
            ("FragmentItem.unknown_0050", |m| {
                m.poke(m.item(Fragment) + 0x50, 0u32)
            }),
            ("ComputeItem.user_times", |m| {
                m.poke(ComputeItem::user_times.at(m.item(Compute)), m.root())
            }),
            ("KickEntry.item", |m| {
                let packed = m.item(Compute) + 0x400;
                m.poke(packed, tag::COMPUTE);
                m.poke(m.queue(Compute).ring + 3 * 8, packed);
                m.poke(KickEntry::item.at(kick_entry(m, Compute, 2)), packed);
            }),
        ],
    );
}

#[test]
fn in_kick_entries() {
    check(
        A18Pro,
        at_doorbell,
        Silence,
        &[("KickEntry.header", |m| {
            m.poke(kick_entry(m, Fragment, 1), 0u64)
        })],
    );
    check(
        A18Pro,
        at_doorbell,
        Crash,
        &[("KickEntry.register_lists", |m| {
            m.poke(
                KickEntry::register_lists.at(kick_entry(m, Compute, 1)),
                0u64,
            )
        })],
    );
}
