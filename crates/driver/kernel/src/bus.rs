//! All that the core asks of the machine.

use russet_firmware_abi::mailbox::Block;
use russet_firmware_abi::uat::Physical;

pub trait Bus {
    /// A register's offset decides whether it has 32 bits or 64.
    fn read_register(&self, block: Block, offset: u32) -> u64;
    /// The device sees every earlier write to memory first.
    fn write_register(&self, block: Block, offset: u32, value: u64);

    /// Zeroed, contiguous memory that the device can reach, in aligned pages of 16 KiB.
    /// The core asks for at most 2 MiB at a time.
    fn allocate(&self, size_bytes: u64) -> Option<Physical>;
    fn free(&self, start: Physical, size_bytes: u64);

    /// An aligned read or write of 4 or 8 bytes happens in one piece.
    fn read(&self, at: Physical, into: &mut [u8]);
    fn write(&self, at: Physical, bytes: &[u8]);
    /// Orders earlier reads and writes of memory before later ones, as the device sees them.
    fn barrier(&self);
    /// Makes the GPU forget its translations of a range, before it returns.
    fn invalidate(&self, context: u8, va: u64, size_bytes: u64);

    /// Sleeps for about a millisecond.
    fn pause(&self);
}
