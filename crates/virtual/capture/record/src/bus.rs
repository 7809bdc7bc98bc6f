//! The firmware level: all that a kernel does to the firmware and to its memory.
//!
//! The firmware keeps state of its own, so a picture of memory alone could not be run. These events
//! start at power-on, and give its memory at each doorbell byte for byte.

use russet_firmware_abi::mailbox::Block;
use russet_firmware_abi::uat::Physical;

use crate::BufferId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BusEvent {
    /// Zeroed memory appears.
    Allocate {
        at: Physical,
        size_bytes: u64,
    },
    /// A client's buffer gets a physical address.
    Attach {
        at: Physical,
        buffer: BufferId,
    },
    /// What appeared at this address goes.
    Detach {
        at: Physical,
    },
    Write {
        at: Physical,
        bytes: Vec<u8>,
    },
    WriteRegister {
        block: Block,
        offset: u32,
        value: u64,
    },
    /// Kept because a read can take a message from a mailbox.
    ReadRegister {
        block: Block,
        offset: u32,
        value: u64,
    },
    Invalidate {
        context: u8,
        va: u64,
        size_bytes: u64,
    },
    /// The firmware starts on the work that the doorbells have announced.
    Run,
    /// It interrupts the host, whose answer follows.
    Interrupt,
    /// It has done all that it can.
    Idle,
}
