//! The Asahi ioctls on top of the kernel driver's core: all of the Linux module that is not Linux.
//!
//! [`check`] holds the interface's rules, which the in-process render node applies too. [`ioctl`]
//! serves a call, and [`Driver`] keeps clients' objects and schedules their jobs.
//!
//! Invariants: no argument makes it panic; every allocation may fail, and then nothing is leaked;
//! closing a client allocates nothing.
#![no_std]
#![forbid(unsafe_code)]
#![deny(
    clippy::indexing_slicing,
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic
)]

extern crate alloc;

mod calls;
pub mod check;
mod driver;
mod errno;
mod host;

pub use calls::{REQUESTS, ioctl};
pub use driver::{ClientId, Driver, VmKey};
pub use errno::{Errno, Result};
pub use host::{Buffer, Caller, Fence, Host, Wait};
