//! The back end for the A18 Pro: two firmware instances, and kick rings.

mod boot;
mod channels;
mod device;
mod events;
mod firmware_memory;
mod queue;
mod slots;
mod submit;
mod vertex_buffer;
mod vm;

pub use device::{Device, Platform};
pub use queue::{QUEUE_DEPTH, QueueId};
pub use submit::{Command, Fence};
pub use vm::VmId;
