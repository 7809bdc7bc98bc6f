//! The virtual GPU as a PCI function. No Mac has this: it stands in for the platform device and
//! its device tree, so that the driver can run in any guest.
//!
//! It has one MSI vector, raised when a mailbox gets a message, and reaches memory by bus address.

use crate::mailbox::{Block, Instance};

/// From the range that QEMU leaves free for experiments.
pub const VENDOR_ID: u16 = 0x1af4;
pub const DEVICE_ID: u16 = 0x10f0;
/// A 3D controller.
pub const CLASS: u32 = 0x03_0200;
/// What [`register::VERSION`] reads as.
pub const VERSION: u64 = 1;

/// BAR 0 is the only one. Writes to it are posted, and any read waits for them.
pub const BAR_BYTES: u64 = 64 << 20;

/// Where each block of the chip's registers starts in the BAR, in rising order.
pub const BLOCKS: [(Block, u64); 3] = [
    (Block::Coprocessor(Instance::Primary), 1 << 20),
    (Block::Coprocessor(Instance::Secondary), 2 << 20),
    (Block::Gpu, 32 << 20),
];

/// Offsets in the BAR, of 64 bits each. Those up to `CLOCK_NS` can only be read.
pub mod register {
    pub const VERSION: u64 = 0x00;
    /// The chip's id.
    pub const CHIP: u64 = 0x08;
    /// Past this size, the driver refuses to grow a vertex buffer.
    pub const VERTEX_BUFFER_LIMIT_BYTES: u64 = 0x10;
    /// The clock of the firmware's timestamps.
    pub const CLOCK_NS: u64 = 0x18;

    /// The driver plays the loader: it writes the bus address of zeroed memory, which the chip
    /// sees at address 0 as what a loader reserves. That powers the chip on afresh, and zero powers
    /// it off. It reads as zero unless the chip is on.
    pub const RESERVED_ADDRESS: u64 = 0x80;
    /// In place of the processor's broadcast. Writing the context invalidates the range.
    /// A job that is running keeps the translations that it began with.
    pub const INVALIDATE_VA: u64 = 0x88;
    pub const INVALIDATE_BYTES: u64 = 0x90;
    pub const INVALIDATE_CONTEXT: u64 = 0x98;
}

/// A byte of configuration space, so that a test can reach it past the driver, and its values.
pub mod inject {
    pub const OFFSET: u64 = 0xb0;
    /// Each of these befalls the next job.
    pub const CRASH: u8 = 1;
    pub const LOST_EVENT: u8 = 2;
    pub const STALL: u8 = 3;
}

/// Where a block's register lies in the BAR.
pub fn offset_of(block: Block, offset: u32) -> u64 {
    let start = BLOCKS.iter().find(|(known, _)| *known == block);
    start.map_or(0, |(_, start)| *start) + u64::from(offset)
}

/// The block's register at an offset in the BAR.
pub fn block_at(offset: u64) -> Option<(Block, u32)> {
    let (block, start) = BLOCKS.iter().rfind(|(_, start)| *start <= offset)?;
    Some((*block, u32::try_from(offset - start).ok()?))
}
