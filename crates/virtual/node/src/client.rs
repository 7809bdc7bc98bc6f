//! What one open of the node owns.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use russet_memory::{AddressSpace, GpuVa};

use crate::buffer::Buffer;
use crate::handles::Handles;
use crate::sync::Syncobj;

#[derive(Default)]
pub struct Client {
    pub buffers: Handles<BufferHandle>,
    pub vms: Handles<Arc<Vm>>,
    pub queues: Handles<Arc<Queue>>,
    pub syncobjs: Handles<Arc<Syncobj>>,
    pub timestamp_objects: Handles<TimestampObject>,
}

pub struct BufferHandle {
    pub buffer: Arc<Buffer>,
    /// The only VM that the buffer may be bound in.
    pub private_to: Option<u32>,
}

pub struct Vm {
    /// Work in flight shares this; a bind then changes a copy.
    pub space: Mutex<Arc<AddressSpace>>,
    /// The addresses that the client gave up to the kernel.
    pub kernel_range: Range<u64>,
    /// Set by a fault. Later work completes with an error and does not run.
    pub lost: AtomicBool,
}

pub struct Queue {
    pub vm: Arc<Vm>,
    pub usc_base: GpuVa,
}

/// The part of a buffer that timestamps may be written to.
pub struct TimestampObject {
    pub buffer: Arc<Buffer>,
    pub range: Range<u64>,
}
