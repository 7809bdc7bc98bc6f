//! A program laid out for the fast engines: operations in running order, and values in places.
//!
//! A block is a list of phases. Each is a run of pure steps, in which no lane depends on another
//! quad, followed by effects. So the JIT can take the steps a few lanes at a time, in registers.
//!
//! Invariant: no step or effect overwrites a place whose value is still needed, except that a step
//! may reuse the place of an operand that it reads for the last time.

mod allocate;
mod schedule;

use fearless_simd::Level;
use russet_lanes::{Effect, Exit, Op, Program, Value};
use russet_memory::GpuVa;

/// Where a value is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Constant(u32),
    Uniform(u8),
    Parameter(u16),
    /// An index into the group's frame, which starts with the program's slots.
    Frame(u32),
}

/// Where an effect finds an operand.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    Constant(u32),
    Uniform(u8),
    Parameter(u16),
    Frame(u32),
    /// In the frame, and known to be the same for every thread. That spares effects comparing lanes.
    Common(u32),
}

#[derive(Clone, Copy, Debug)]
pub enum Work {
    Compute(Op),
    Copy(Value),
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub work: Work,
    /// The value made. Copies make values that the program does not have.
    pub value: Value,
    /// The index in the frame of the value's place.
    pub home: u32,
    /// Whether anything after this phase's steps needs the value.
    pub escapes: bool,
}

pub struct PlannedEffect {
    pub effect: Effect<Source>,
    pub mask: Source,
    /// The index in the frame of the first of its results.
    pub results: u32,
    pub at: GpuVa,
}

#[derive(Default)]
pub struct Phase {
    pub steps: Vec<Step>,
    pub effects: Vec<PlannedEffect>,
}

pub struct PlannedBlock {
    /// The last has no effects, and leaves the slots and the branch's condition ready.
    pub phases: Vec<Phase>,
    /// For each value.
    pub places: Vec<Place>,
    pub exit: Exit,
    pub instructions: u32,
    pub interface_instructions: u32,
    pub at: GpuVa,
}

pub struct Plan {
    pub blocks: Vec<PlannedBlock>,
    pub frame_size: usize,
    /// The vectors that effects use.
    pub level: Level,
}

impl Plan {
    pub fn new(program: &Program, level: Level) -> Self {
        let mut frame_size = program.slot_count();
        let plan = |block| {
            allocate::allocate(
                block,
                schedule::schedule(block),
                program.slot_count(),
                &mut frame_size,
            )
        };
        Self {
            blocks: program.blocks().iter().map(plan).collect(),
            frame_size,
            level,
        }
    }
}

impl Work {
    #[inline]
    pub fn for_each_operand(self, mut f: impl FnMut(Value)) {
        match self {
            Self::Compute(op) => op.for_each_operand(f),
            Self::Copy(value) => f(value),
        }
    }
}
