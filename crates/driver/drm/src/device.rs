//! One GPU address space and the books of what is in it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use russet_uapi::asahi;

use crate::address::Layout;
use crate::node::{ioctl, user_address};
use crate::{MappedBuffers, RangeAllocator, RenderNode, Result, Window};

/// A render node with an address space of its own.
#[derive(Debug)]
pub struct Device {
    node: RenderNode,
    pub(crate) vm_id: u32,
    windows: [Mutex<RangeAllocator>; Window::ALL.len()],
    shared_handles: Mutex<BTreeMap<u32, usize>>,
    /// All that the driver itself has put in GPU memory, so that a model can be given the same.
    pub mapped: MappedBuffers,
}

impl Device {
    /// Makes an address space on `node`, which closes with it.
    pub fn new(node: RenderNode) -> Result<Arc<Self>> {
        let layout = Layout::new(node.chip(), node.params())?;
        let windows = Window::ALL.map(|window| layout.range(window));
        Self::with_ranges(node, layout.kernel, windows)
    }

    pub(crate) fn with_ranges(
        node: RenderNode,
        kernel: Range<u64>,
        windows: [Range<u64>; Window::ALL.len()],
    ) -> Result<Arc<Self>> {
        let create = asahi::VmCreate {
            kernel_start: kernel.start,
            kernel_end: kernel.end,
            ..Default::default()
        };
        Ok(Arc::new(Self {
            vm_id: node
                .call("creating an address space", asahi::VM_CREATE, create)?
                .vm_id,
            node,
            windows: windows.map(|range| Mutex::new(RangeAllocator::new(range))),
            shared_handles: Mutex::default(),
            mapped: MappedBuffers::default(),
        }))
    }

    /// The node: its chip, parameters and clock.
    pub fn node(&self) -> &RenderNode {
        &self.node
    }

    pub(crate) fn addresses(&self, window: Window) -> MutexGuard<'_, RangeAllocator> {
        self.windows[window as usize]
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// How many buffers use each shareable handle. Importing a buffer that the node already knows
    /// gives the old handle again, so imports and closes happen under this lock.
    pub(crate) fn shared_handles(&self) -> MutexGuard<'_, BTreeMap<u32, usize>> {
        self.shared_handles
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn bind(&self, operation: asahi::GemBindOp) -> Result<()> {
        let bind = asahi::VmBind {
            vm_id: self.vm_id,
            num_binds: 1,
            stride: size_of_val(&operation) as u32,
            pad: 0,
            userptr: user_address(&operation),
        };
        // SAFETY: `userptr` names one operation, which outlives the call.
        unsafe {
            ioctl(
                self.node.as_fd(),
                "binding GPU addresses",
                asahi::VM_BIND,
                bind,
            )
        }
        .map(drop)
    }
}
