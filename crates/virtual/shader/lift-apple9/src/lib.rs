//! Lifts M4 and A18 Pro machine code to the lane IR, and runs their launch programs.
//!
//! Lifting never fails: whatever is wrong with an instruction becomes a fault that is raised if
//! execution reaches it.

#![forbid(unsafe_code)]

mod flow;
mod hazards;
mod launch;
mod operations;
mod program;
mod words;

use russet_memory::{AddressSpace, GpuVa};

pub use launch::{LaunchRunner, LaunchState};
pub use program::{lift, lift_with};

/// The instruction at `at` as text, with its length in bytes if it has one.
pub fn describe(memory: &AddressSpace, at: GpuVa) -> (String, Option<usize>) {
    flow::fetch(memory, at).map_or_else(
        |_| ("unknown".into(), None),
        |instruction| (instruction.to_string(), Some(instruction.length_bytes())),
    )
}
