//! The Asahi DRM interface and the generic calls beside it, as plain data.
//!
//! Every structure has the kernel's layout, pinned at compile time, and no padding of its own, so
//! it converts to and from bytes with `zerocopy`. Pointers are `u64`: only 64-bit Linux is served.
//! Field names are the kernel's. Facts come from Linux's `asahi_drm.h`, `drm.h`, `sync_file.h` and
//! `dma-buf.h`, and from GravityLinux's `asahi_drm.h` for the M4.
#![no_std]
#![forbid(unsafe_code)]

#[macro_use]
mod request;

pub mod asahi;
mod chip;
pub mod dma_buf;
pub mod drm;
pub mod sync_file;

pub use chip::Chip;
pub use request::{Direction, Request};
