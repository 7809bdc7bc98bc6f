//! The interface to the guest module, `linux/egpu/mailbox.h`.
//!
//! Its registers are a vendor-specific capability of the passed-through device. A configuration write
//! is synchronous, works with interrupts off, and stays in order with earlier writes to the BARs.

use zerocopy::{FromBytes, Immutable, IntoBytes};

pub const BYTES: usize = 0x20;

/// The vendor-specific header: an id, the protocol's version, and the length.
pub const HEADER: usize = 0x04;
pub const HEADER_VALUE: u32 = 0x5255 | 1 << 16 | (BYTES as u32) << 20;
pub const MAGIC: usize = 0x08;
pub const MAGIC_VALUE: u32 = u32::from_le_bytes(*b"RDM1");
/// The guest address of the batch.
pub const BATCH_LOW: usize = 0x0c;
pub const BATCH_HIGH: usize = 0x10;
/// Writing a count runs that many entries.
pub const DOORBELL: usize = 0x14;
/// The module writes 1 when it takes over the device's DMA, and 0 when it leaves.
pub const ANNOUNCE: usize = 0x18;
/// Zero, or the errno of the last write to the doorbell or the announcement.
pub const STATUS: usize = 0x1c;

pub const MAX_ENTRIES: u32 = 256;

pub const MAP: u16 = 1;
pub const UNMAP: u16 = 2;

#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Entry {
    /// To map: a guest address, which the answer replaces with the bus address. To unmap: that bus address.
    pub address: u64,
    pub length: u32,
    pub operation: u16,
    /// Answered with zero or an errno.
    pub status: u16,
}

const _: () = assert!(size_of::<Entry>() == 16 && cfg!(target_endian = "little"));
