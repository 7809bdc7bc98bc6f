//! Compiles shaders together with the pipeline state that Apple GPUs leave to them.
//!
//! The hardware has no vertex fetch, blender, descriptor set or transform feedback. This crate
//! lowers a shader's API-level intrinsics to code that does that work, links the stages, and builds
//! the driver's own programs: those of [`tile`] and [`kernels`]. It touches no device.
#![forbid(unsafe_code)]

pub mod abi;
mod compile;
mod encoding;
mod error;
pub mod kernels;
pub mod limits;
mod linkage;
mod lower;
mod program;
mod standalone;
mod state;
pub mod tile;
mod vertex_format;

pub use compile::{compile_compute, compile_graphics};
pub use error::Error;
pub use linkage::Linkage;
pub use program::{ComputeProgram, FetchedAttribute, FragmentTraits, GraphicsProgram, Interface};
pub use standalone::compile_standalone;
pub use state::{
    Blend, BlendEquation, ColorTarget, GraphicsState, InputRate, Multisample, Robustness,
    VertexAttribute,
};
pub use vertex_format::is_vertex_format;
