//! Debian 13 roots that hold outside programs, and Linux guests of the QEMU in one of them.
//!
//! Nothing here needs root's rights, but installing the two tools that make and enter a root.
//! Neither a root nor a guest has a network.
#![forbid(unsafe_code)]

pub mod cache;
mod guest;
pub mod host;
mod kernel;
mod root;

pub use guest::{Ending, Job, Machine, Outcome, Streams};
pub use kernel::{Flavour, Kernel};
pub use root::{Recipe, Root};
