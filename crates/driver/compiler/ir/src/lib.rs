//! The shader compiler's SSA IR and its optimisation passes.
//!
//! A [`Shader`] is one flat list of scalar instructions. Every value is a 32-bit word or a
//! Boolean; a 64-bit number is a [`Wide`] pair. Control flow is a set of markers in the list
//! ([`Op::If`], [`Op::Loop`] and so on) that mirror Apple9's mask stack.
//!
//! Shaders are written with a [`Builder`] and lowered with [`Shader::rewrite`]. Intrinsics come at
//! two levels: [`Api`] speaks of locations and descriptors, [`Machine`] of what the GPU has.
#![forbid(unsafe_code)]

mod alu;
mod api;
mod builder;
mod evaluate;
mod fold;
mod info;
mod machine;
mod memory;
mod op;
mod passes;
mod random;
mod rewrite;
mod scopes;
mod shader;
mod structure;
mod text;
mod texture;
mod validate;

pub use alu::Alu;
pub use api::{Api, Binding, Builtin, Interpolation, Output, SamplePoint, Slot};
pub use builder::{Builder, Operand};
pub use evaluate::{StepLimit, evaluate};
pub use info::{Capture, DepthLayout, Info, Stage};
pub use machine::*;
pub use memory::{Access, Atomic, Wide, Width};
pub use op::{Effect, Op, Type};
pub use passes::{Pass, optimize};
pub use random::{RANDOM_OUTPUT_WORDS, evaluate_random, random_shader};
pub use shader::{Inst, Shader, Value, Values, Variable, VariableInfo};
pub use structure::{Edge, Structure};
pub use texture::{Dimension, ImageShape, ScalarKind, Texture, TextureMode, TextureOperands};
pub use validate::{Form, Invalid, validate};
