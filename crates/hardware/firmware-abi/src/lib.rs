//! What a kernel and the GPU's firmware say to each other: mailbox messages, page tables and
//! shared structures. Everything is little-endian, and nothing here allocates or panics.
//!
//! `docs/kernel-driver.md` lists the sources that the comments call by short names.
#![no_std]
#![forbid(unsafe_code)]

#[macro_use]
mod structure;

pub mod a18pro;
pub mod channel;
pub mod crash_log;
pub mod mailbox;
pub mod pci;
pub mod uat;
pub mod vertex_buffer;

pub use structure::{Constant, Evidence, Field, FieldInfo, Owner, Structure, Wire};
