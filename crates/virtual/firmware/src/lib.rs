//! A model of the M4's and the A18 Pro's firmware, in front of the virtual GPU.
//!
//! It sees only registers, mailbox messages and memory. Given a mistake it does what real firmware
//! is reported to do, which is usually nothing, and also reports the structure, field and rule.
//!
//! Invariant: no content of memory makes it panic or loop without end.
#![forbid(unsafe_code)]

mod a18pro;
mod control;
mod coprocessor;
mod decode;
mod firmware;
mod initdata;
mod item;
mod m4;
mod memory;
mod mistake;
mod queue;
mod queues;
mod snapshot;
mod state;
mod translation;
mod vertex_buffer;
mod watch;

pub use decode::Work;
pub use firmware::{Firmware, Injection, Report};
pub use memory::Memory;
pub use mistake::{Mistake, Symptom};
pub use snapshot::{Listing, Snapshot};
