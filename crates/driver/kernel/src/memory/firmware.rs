//! The firmware's address space, and context 0's, through which the GPU reads work items.

use core::ops::Range;

use russet_firmware_abi::uat::{self, FIRMWARE_BASE, Physical, Protection, Reserved};

use super::{Holder, Object, Space};
use crate::{Bus, Result};

/// These lie above the objects of the initdata, which keep the addresses of the sources.
const SHARED: Range<u64> = FIRMWARE_BASE + 0x0200_0000..FIRMWARE_BASE + 0x4000_0000;
const CACHED: Range<u64> = FIRMWARE_BASE + 0xc100_0000..FIRMWARE_BASE + 0x1_0000_0000;
const ALIASES: Range<u64> = 0x70_0200_0000..0x71_0000_0000;

pub struct FirmwareMemory {
    pub high: Space,
    pub low: Space,
}

impl FirmwareMemory {
    /// For what both sides write while the firmware runs.
    pub fn shared(&mut self, bus: &dyn Bus, holder: Holder, size_bytes: u64) -> Result<Object> {
        self.high.allocate(
            bus,
            holder,
            &SHARED,
            size_bytes,
            Protection::FIRMWARE_SHARED,
        )
    }

    pub fn cached(&mut self, bus: &dyn Bus, holder: Holder, size_bytes: u64) -> Result<Object> {
        self.high.allocate(
            bus,
            holder,
            &CACHED,
            size_bytes,
            Protection::FIRMWARE_CACHED,
        )
    }

    /// Shows the firmware memory of a client's address space.
    pub fn show_firmware(
        &mut self,
        bus: &dyn Bus,
        holder: Holder,
        object: Object,
        size_bytes: u64,
    ) -> Result<Object> {
        self.high.alias(
            bus,
            holder,
            &SHARED,
            object.physical,
            size_bytes,
            Protection::FIRMWARE_SHARED,
        )
    }

    /// Shows the GPU memory of the firmware, and gives its address in context 0.
    pub fn show_gpu(
        &mut self,
        bus: &dyn Bus,
        holder: Holder,
        object: Object,
        size_bytes: u64,
    ) -> Result<u64> {
        Ok(self
            .low
            .alias(
                bus,
                holder,
                &ALIASES,
                object.physical,
                size_bytes,
                Protection::GPU_READ_ONLY,
            )?
            .va)
    }

    pub fn release(&mut self, bus: &dyn Bus, holder: Holder) {
        self.low.release(bus, holder);
        self.high.release(bus, holder);
    }
}

/// Gives a context a low tree and the firmware's high one, or takes both away.
pub fn set_context(bus: &dyn Bus, reserved: &Reserved, context: u8, low: Option<Physical>) {
    bus.barrier();
    for (va, top) in [
        (0, low),
        (FIRMWARE_BASE, low.and(Some(reserved.firmware_root))),
    ] {
        let entry = top.map_or(0, |top| uat::root(top, context));
        bus.write(reserved.root_entry(context, va), &entry.to_le_bytes());
    }
    bus.invalidate(context, 0, 1 << uat::HALF_BIT);
}
