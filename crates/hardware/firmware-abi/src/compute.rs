//! A compute command as both chips' work items describe it.

use russet_uapi::asahi::CmdCompute;

use crate::Wire;
use crate::registers::*;

pub const PREEMPTION_BYTES: u64 = 0xc000;
/// Enough for either chip.
pub const SCRATCH_BYTES: u64 = 0x2_4000;
pub(crate) const CONTROL: u64 = 0x1_5402_4201;

/// What the kernel supplies in the client's address space.
#[derive(Clone, Copy, Debug)]
pub struct Resources {
    pub usc_base: u64,
    pub preemption: u64,
    pub scratch: u64,
}

/// The address of the stream's last word, which is what an item names.
pub fn terminator(command: &CmdCompute) -> u64 {
    command.cdm_ctrl_stream_end.wrapping_sub(u32::SIZE as u64)
}

#[rustfmt::skip]
pub(crate) fn stream(command: &CmdCompute, resources: &Resources) -> [Write; 6] {
    let preemption = |offset: u64| resources.preemption.wrapping_add(offset);
    [
        (CDM_PREEMPTION, preemption(0)), (CDM_STREAM, command.cdm_ctrl_stream_base),
        (0x1a4d0, preemption(0x1480)), (0x1a4d8, preemption(0x1488)),
        (0x1a4e0, preemption(0x1490)), (0x1a4e8, preemption(0x1498)),
    ]
}

#[rustfmt::skip]
pub(crate) fn engine(unknown_1a458: u64, gate: u64, identity: u64) -> [Write; 18] {
    [
        (CDM_CONTROL, CONTROL), (0x1a458, unknown_1a458), (0x101d9, 0x1c),
        (0x1a089, 0), (0x1a091, 0), (0x1a059, 0), (0x1a061, 0), (0x1a0b9, 0), (0x1a0c1, 0),
        (0x101d1, 0), (0x0d479, 0), (0x1a0e9, 8), (0x107a1, 0xff_0000),
        (0x0a599, gate), (0x0d411, 0x2_0000_0001),
        (CDM_IDENTITY, identity), (0x014a9, identity), (0x0a351, identity),
    ]
}
