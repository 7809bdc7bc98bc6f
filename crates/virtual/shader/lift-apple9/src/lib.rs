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
pub use program::lift;

/// The instruction at `at` as text, for a report.
pub fn describe(memory: &AddressSpace, at: GpuVa) -> String {
    flow::fetch(memory, at).map_or_else(|_| "unknown".into(), |instruction| instruction.to_string())
}
