//! The virtual GPU: a tile-based deferred renderer that runs Apple's streams and machine code.
//!
//! A front end for each generation (`g13`, `apple9`) walks the control streams and hands neutral
//! dispatches and draws to `compute` and `render`, which run shaders through `shader`.
//!
//! Invariants: results do not depend on the number of threads, and any bytes in GPU memory lead to
//! a result or a [`Fault`] in bounded time.

#![forbid(unsafe_code)]

mod apple9;
mod compute;
mod config;
mod fault;
mod front_end;
mod g13;
mod gpu;
pub mod inspect;
mod job;
mod pool;
mod render;
mod report;
mod shader;
mod stream;

pub use compute::Grid;
pub use config::Config;
pub use fault::{Fault, Unit};
pub use gpu::{Gpu, Kernel};
pub use render::VertexMemory;
pub use report::Statistics;
pub use russet_engine::{Engine, HostIsa};
pub use russet_uapi::Chip;
