//! The virtual GPU and its firmware as a PCI [`device`], and a Linux [`Guest`] in which our kernel
//! module drives it.

pub mod device;
mod guest;
mod kernel_log;
mod modules;

pub use guest::{Attachment, Guest};
pub use kernel_log::KernelLog;
