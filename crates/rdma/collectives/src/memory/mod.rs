//! Memory that the network and the GPU can both reach.
//!
//! Collectives take plain slices. Bytes in a [`Buffer`] or under a [`Registration`] are recognised
//! by their address and used in place; any others pass through a staging buffer.

mod arena;
mod free_list;
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "linux.rs")]
mod platform;
mod registry;

pub use arena::{ALIGNMENT_BYTES, Buffer};
pub use platform::*;
pub use registry::Registration;
pub(crate) use registry::key_for;
