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

use russet_lanes::{Builder, Program, Stage};
use russet_memory::{AddressSpace, GpuVa};

/// Lifts all the code that can be reached from `entry`.
pub fn lift(memory: &AddressSpace, entry: GpuVa, stage: Stage) -> Program {
    lift_with(Builder::new(), memory, entry, stage)
}

/// As [`lift`], with a fresh builder of the caller's choice.
pub fn lift_with(b: Builder, memory: &AddressSpace, entry: GpuVa, stage: Stage) -> Program {
    lifter::lift(b, &flow::Flow::discover(memory, entry), stage)
}

/// The instruction at `at` as text, with its length in bytes if it has one.
pub fn describe(memory: &AddressSpace, at: GpuVa) -> (String, Option<usize>) {
    flow::fetch(memory, at).map_or_else(
        |_| ("unknown".into(), None),
        |instruction| (instruction.to_string(), Some(instruction.length_bytes())),
    )
}
