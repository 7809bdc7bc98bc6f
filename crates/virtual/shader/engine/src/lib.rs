//! Engines that run the lane IR: reference, SIMD interpreter and JIT.
//!
//! Invariant: all engines give the same bits for the same program and inputs.
//!
//! To run a group: [`Group::start`], fill [`Group::input_mut`] for each of the program's inputs,
//! and call [`Executable::run`] until it gives [`Outcome::Stopped`].

mod context;
mod effects;
mod executable;
mod group;
mod host_isa;
#[cfg(target_arch = "x86_64")]
mod jit;
#[cfg_attr(
    not(target_arch = "x86_64"),
    allow(dead_code, reason = "only the JIT needs all of a plan")
)]
mod plan;
mod reference;
mod simd;
mod vectorised;
mod watchdog;

pub use context::{Coefficients, Context, QUADS};
pub use executable::{Engine, Executable, Outcome};
pub use group::Group;
pub use host_isa::HostIsa;
