//! The lane-parallel IR that both instruction sets are lifted to.
//!
//! A [`Program`] describes one SIMD group: every value is 32 lanes of 32 bits, branches are taken
//! by the whole group, and divergence is a mask. Lifters write programs with a [`Builder`], engines
//! run them, and whatever lies outside the shader core is reached through a [`Host`].

#![forbid(unsafe_code)]

mod builder;
mod effect;
mod expansion;
mod host;
mod lanes;
mod op;
mod program;
mod resources;
pub mod semantics;
mod texture;
mod trap;

pub use builder::{Builder, Half, Label, Word};
pub use effect::*;
pub use expansion::{EffectId, Expansion};
pub use host::{Host, Operand};
pub use lanes::{LANES, LaneMask, Lanes, UNIFORM_WORDS, Uniforms, active_lanes};
pub use op::{Binary, Op, Slot, Unary, Value};
pub use program::{Block, BlockId, EffectSite, Exit, OUTPUT_WORDS, Program, Stage, SystemValue};
pub use resources::{LOOK_UP_WORDS, ResourceCounts, Resources};
pub use texture::*;
pub use trap::{Cause, Trap};
