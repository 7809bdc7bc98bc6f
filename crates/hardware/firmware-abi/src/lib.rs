//! What a kernel and the GPU's firmware say to each other: mailbox messages, page tables and
//! shared structures. Everything is little-endian, and nothing here allocates or panics.
//!
//! What both chips share is at the top; [`a18pro`] and [`m4`] hold the rest.
//! `docs/kernel-driver.md` lists the sources that the comments call by short names.
#![no_std]
#![forbid(unsafe_code)]

#[macro_use]
mod structure;

pub mod a18pro;
pub mod channel;
mod chip;
pub mod compute;
pub mod crash_log;
pub mod hardware_data;
pub mod initdata;
pub mod m4;
pub mod mailbox;
pub mod pci;
pub mod pool;
pub mod queue;
pub mod registers;
pub mod render;
pub mod render_registers;
pub mod uat;
pub mod vertex_buffer;

pub use chip::{Chip, Facts};
pub use structure::{Constant, Evidence, Field, FieldInfo, Owner, Structure, Wire};
