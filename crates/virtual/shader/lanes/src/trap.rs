//! Why a program stopped early, or deserves a warning.

use std::sync::Arc;

use russet_memory::{AccessError, GpuVa};

use crate::Space;

/// Reads as the end of a sentence whose subject is the instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Memory(#[from] AccessError),
    #[error("reaches byte {offset:#x} of {space:?} memory, which has {size_bytes:#x}")]
    OutOfRange {
        space: Space,
        offset: u64,
        size_bytes: u64,
    },
    #[error("is an atomic on the misaligned address {0}")]
    MisalignedAtomic(GpuVa),
    #[error("is not a known instruction")]
    UnknownInstruction,
    #[error("uses {0}, which this stage does not have")]
    WrongStage(&'static str),
    #[error("is still running at the time limit")]
    Endless,
    /// Any other broken rule, in words.
    #[error("{0}")]
    Rule(Arc<str>),
}

impl Cause {
    pub fn rule(words: impl Into<Arc<str>>) -> Self {
        Self::Rule(words.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the instruction at {at} {cause}")]
pub struct Trap {
    pub at: GpuVa,
    pub cause: Cause,
}
