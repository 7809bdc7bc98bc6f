//! The driver's client of the Asahi DRM interface.
//!
//! A [`RenderNode`] is an open kernel device; a [`Device`] adds one GPU address space. Buffers,
//! bindings, queues and syncobjs keep their device alive and free themselves when dropped. Nothing
//! here waits for the GPU before freeing: that is the owner's duty.
//!
//! Every system call goes through the C library, so a preloaded library can stand in for the kernel.

mod address;
mod buffer;
mod device;
mod error;
mod fixed;
mod mapped;
mod node;
mod queue;
mod range_allocator;
mod sync;

pub use address::{ENTRY_ARENA_BYTES, GpuVa, RENDER_CONTEXT_BASE, USC_BASE, Window};
pub use buffer::{Access, Binding, Buffer, BufferInfo, TimestampObject};
pub use device::Device;
pub use error::{Error, Result};
pub use fixed::{FixedBinding, UnboundBuffer};
pub use mapped::{MappedBuffer, MappedBuffers};
pub use node::RenderNode;
pub use queue::{Command, Queue};
pub use range_allocator::RangeAllocator;
pub use russet_uapi::asahi::PAGE_BYTES;
pub use sync::{Deadline, FenceStatus, SyncPoint, Syncobj, WaitFor, monotonic_ns};
