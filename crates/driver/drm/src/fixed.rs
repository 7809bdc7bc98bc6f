//! Address spaces whose layout the caller dictates, as the replay of a capture must.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use russet_uapi::asahi;

use crate::buffer::Object;
use crate::{Access, Device, Error, GpuVa, RenderNode, Result};

/// A mapped buffer with no address of its own. A new one holds zeros.
#[derive(Debug)]
pub struct UnboundBuffer {
    object: Object,
    start: NonNull<u8>,
}

// SAFETY: the mapping belongs to the buffer, not to a thread.
unsafe impl Send for UnboundBuffer {}
// SAFETY: the mapping is foreign memory, of which only the address is given out.
unsafe impl Sync for UnboundBuffer {}

/// What a range of addresses is to show.
#[derive(Clone, Copy, Debug)]
pub struct FixedBinding<'a> {
    /// The memory.
    pub buffer: &'a UnboundBuffer,
    /// Where in it the range starts.
    pub offset_bytes: u64,
    /// What the GPU may do.
    pub access: Access,
    /// Every page of the range shows the one page at the offset.
    pub single_page: bool,
}

impl Device {
    /// Makes an address space with empty windows, so that only [`Self::bind_at`] fills it.
    pub fn with_kernel_range(node: RenderNode, kernel: Range<u64>) -> Result<Arc<Self>> {
        Self::with_ranges(node, kernel, Default::default())
    }

    /// Binds a range of whole pages, or unbinds it if there is nothing for it to show.
    pub fn bind_at(
        &self,
        start: GpuVa,
        size_bytes: u64,
        binding: Option<FixedBinding>,
    ) -> Result<()> {
        let mut operation = asahi::GemBindOp {
            flags: asahi::BIND_UNBIND,
            range: size_bytes,
            addr: start.0,
            ..Default::default()
        };
        if let Some(binding) = binding {
            let flag = |set, flag| if set { flag } else { 0 };
            operation.flags = asahi::BIND_READ
                | flag(binding.access == Access::ReadWrite, asahi::BIND_WRITE)
                | flag(binding.single_page, asahi::BIND_SINGLE_PAGE);
            (operation.handle, operation.offset) =
                (binding.buffer.object.handle, binding.offset_bytes);
        }
        self.bind(operation)
    }
}

impl UnboundBuffer {
    /// Allocates and maps whole pages.
    pub fn new(device: &Arc<Device>, size_bytes: u64) -> Result<Self> {
        let object = Object::new(device, size_bytes, false)?;
        let start =
            NonNull::new(object.new_mapping()?).ok_or_else(|| Error::last("mapping a buffer"))?;
        Ok(Self { object, start })
    }

    /// The CPU's view, valid until the buffer drops.
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    /// Its size.
    pub fn size_bytes(&self) -> u64 {
        self.object.size_bytes
    }
}

impl Drop for UnboundBuffer {
    fn drop(&mut self) {
        // SAFETY: the mapping is this buffer's, and `start` promises it only until now.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.size_bytes() as usize) };
    }
}
