//! Steps through a microsequence.

use russet_firmware_abi::m4::microsequence::{Timestamp, finish_offset, opcode};
use russet_firmware_abi::{Structure, Wire};

use crate::item::Copied;
use crate::mistake::{Place, Result, Symptom};
use crate::translation::{Pointer, View};

pub struct Steps {
    pub start: Copied,
    pub finish: Copied,
    /// Where the timestamp steps write.
    pub times: [Pointer; 2],
    pub user_times: [Pointer; 2],
}

/// `size` is the size that the item declares, and `opcodes` are those of `S` and `F`.
pub fn read<S: Structure, F: Structure>(
    view: &View,
    at: Pointer,
    size: (u32, Place),
    opcodes: [u32; 2],
) -> Result<Steps> {
    let (wait, finish) = (S::SIZE + Timestamp::SIZE, finish_offset::<S>());
    let steps = [
        (0, opcodes[0]),
        (S::SIZE, opcode::START_TIME),
        (wait, opcode::WAIT_IDLE),
        (wait + u32::SIZE, opcode::END_TIME),
        (finish, opcodes[1]),
        (finish + F::SIZE, opcode::END),
    ];
    let needed = finish + F::SIZE + u32::SIZE;
    size.1.require(
        size.0 as usize >= needed,
        Symptom::Crash,
        format_args!("must cover the steps' {needed:#x} bytes"),
    )?;
    let bytes = view.bytes(at, needed)?;
    for (offset, wanted) in steps {
        let step = Place {
            structure: "Microsequence",
            field: "opcode",
            address: at.at(offset as u64).va,
        };
        step.require_value(
            u32::get_at(&bytes, offset),
            wanted,
            Symptom::Crash,
            "the step that belongs here is",
        )?;
    }
    let [start, first, _, second, finish, _] = steps.map(|(offset, _)| at.at(offset as u64));
    let (first, second) = (targets(view, first, 0)?, targets(view, second, 1)?);
    Ok(Steps {
        start: Copied::read::<S>(view, start)?,
        finish: Copied::read::<F>(view, finish)?,
        times: [first.0, second.0],
        user_times: [first.1, second.1],
    })
}

/// Where a timestamp step puts the time for the firmware, and for the client.
fn targets(view: &View, at: Pointer, which: u32) -> Result<(Pointer, Pointer)> {
    let step = Copied::read::<Timestamp>(view, at)?;
    let follow = |slot: Pointer| view.read(slot).map(|va| slot.from.to(va));
    let user_times = step.pointer(Timestamp::user_times);
    let user_time = match user_times.va {
        0 => user_times,
        _ => follow(user_times.element::<u64>(which))?,
    };
    Ok((follow(step.pointer(Timestamp::chosen))?, user_time))
}
