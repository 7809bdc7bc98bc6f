//! The core of the GPU's kernel driver: it starts the firmware, keeps page tables, and turns
//! commands into work items and events into fences. Its home supplies a [`Bus`] and a lock.
//!
//! Invariants: nothing panics; every allocation may fail, and then nothing is leaked; no address
//! that the firmware supplies is followed without a check.
#![no_std]
#![forbid(unsafe_code)]
#![deny(
    clippy::indexing_slicing,
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic
)]

extern crate alloc;

mod a18pro;
mod backend;
mod bus;
mod channels;
mod device;
mod error;
mod initdata;
mod m4;
mod memory;
mod platform;
mod rtkit;

pub use bus::Bus;
pub use device::{Command, Device, Fence, QUEUE_DEPTH, QueueId, VmId};
pub use error::{Error, Result};
pub use memory::{PageTable, Pages};
pub use platform::{DeviceTree, Platform};
pub use russet_firmware_abi::Chip;
