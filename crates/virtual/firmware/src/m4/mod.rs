//! What only the M4's firmware does.

mod commands;
mod items;
mod microsequence;

use std::sync::Arc;

use russet_firmware_abi::m4::initdata::{CONSUMERS, GPU_REGISTERS, Handoff, PRODUCERS};
use russet_firmware_abi::m4::queue::QueueRecord;
use russet_firmware_abi::mailbox::Instance;
use russet_firmware_abi::mailbox::coprocessor::CONTROL;
use russet_firmware_abi::uat::{PAGE_BYTES, Physical};
use russet_firmware_abi::{Chip, Wire};
use russet_memory::HeapBacking;

pub use self::commands::Commands;
use crate::Memory;
use crate::mistake::Symptom::{Silence, WrongResults};
use crate::mistake::{Place, Result, place, require_constants};

const CURSORS: std::ops::Range<u32> = PRODUCERS..CONSUMERS + PAGE_BYTES as u32;

/// The firmware maps the cursor registers like memory, so that is what they are made of.
pub fn attach_cursors(memory: &Memory) {
    memory.attach_at(
        GPU_REGISTERS + CURSORS.start.into(),
        Arc::new(HeapBacking::new(CURSORS.len())),
    );
}

/// Where a register of the GPU's block lies, if it is one of those.
pub fn cursor_register(chip: Chip, offset: u32) -> Option<Physical> {
    (chip == Chip::M4 && CURSORS.contains(&offset)).then(|| GPU_REGISTERS + offset.into())
}

pub fn read_cursor(memory: &Memory, at: Physical) -> u64 {
    let mut bytes = [0; u32::SIZE];
    memory.read(at, &mut bytes);
    u32::from_le_bytes(bytes).into()
}

/// A coprocessor has been told to run.
pub fn check_start(memory: &Memory, instance: Instance) -> Result<()> {
    let control = Place {
        structure: "SecondaryCoprocessor",
        field: "control",
        address: CONTROL.into(),
    };
    control.require(
        instance == Instance::Primary,
        Silence,
        "does not exist on the M4",
    )?;
    let (mut bytes, at) = ([0; Handoff::SIZE], Memory::RESERVED.handoff);
    memory.read(at, &mut bytes);
    require_constants::<Handoff>(&bytes, at.0, Silence)
}

pub fn check_profile(record: &QueueRecord, va: u64) -> Result<()> {
    let safe = QueueRecord::CLIENT;
    [
        (QueueRecord::preemption, record.preemption, safe.preemption),
        (QueueRecord::policy, record.policy, safe.policy),
    ]
    .into_iter()
    .try_for_each(|(field, found, wanted)| {
        place(field, va).require_value(
            found,
            wanted,
            WrongResults,
            "a queue that cannot be preempted has",
        )
    })
}
