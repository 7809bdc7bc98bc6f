//! Lifts M1 machine code to the lane IR.
//!
//! Lifting never fails: whatever is wrong with an instruction becomes a fault that is raised if
//! execution reaches it. Loads complete at once, so `wait` and the fences have nothing to do.

#![forbid(unsafe_code)]

mod control;
mod float;
mod flow;
mod formats;
mod fragment;
mod group;
mod integer;
mod lifter;
mod memory;
mod special;
mod texture;

use russet_lanes::{Program, Stage};
use russet_memory::{AddressSpace, GpuVa};

/// Lifts all the code that can be reached from `entry`.
pub fn lift(memory: &AddressSpace, entry: GpuVa, stage: Stage) -> Program {
    lifter::lift(&flow::Flow::discover(memory, entry), stage)
}

/// The instruction at `at` as text, for a report.
pub fn describe(memory: &AddressSpace, at: GpuVa) -> String {
    flow::fetch(memory, at).map_or_else(|_| "unknown".into(), |instruction| instruction.to_string())
}
