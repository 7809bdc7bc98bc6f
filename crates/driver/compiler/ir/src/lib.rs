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
mod info;
mod machine;
mod memory;
mod op;
mod rewrite;
mod shader;
mod text;
mod texture;

pub use alu::Alu;
pub use api::{Api, Binding, Builtin, Interpolation, Output, SamplePoint, Slot};
pub use builder::{Builder, Operand};
pub use info::{Capture, DepthLayout, Info, Stage};
pub use machine::*;
pub use memory::{Access, Atomic, Wide, Width};
pub use op::{Effect, Op, Type};
pub use shader::{Inst, Shader, Value, Values, Variable, VariableInfo};
pub use texture::{Dimension, ImageShape, ScalarKind, Texture, TextureMode, TextureOperands};
