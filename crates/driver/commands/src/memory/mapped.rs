//! A buffer that the CPU writes. This is the crate's only unsafe code.

use std::ptr::NonNull;
use std::sync::Arc;

use russet_drm::{Buffer, BufferInfo, Device, GpuVa};

use crate::Result;

#[derive(Debug)]
pub(crate) struct Mapped {
    buffer: Buffer,
    bytes: NonNull<u8>,
}

// SAFETY: the mapping belongs to the buffer, not to a thread, and only `&mut self` reaches it.
unsafe impl Send for Mapped {}
// SAFETY: `&self` gives no access to the mapping.
unsafe impl Sync for Mapped {}

impl Mapped {
    pub fn new(device: &Arc<Device>, info: BufferInfo) -> Result<Self> {
        let buffer = Buffer::new(device, info)?;
        Ok(Self {
            bytes: buffer.map()?,
            buffer,
        })
    }

    #[inline]
    pub fn va(&self) -> GpuVa {
        self.buffer.va()
    }

    #[inline]
    pub fn size_bytes(&self) -> u64 {
        self.buffer.size_bytes()
    }

    /// # Panics
    /// If the bytes would not lie in the buffer.
    #[inline]
    pub fn write(&mut self, at: GpuVa, bytes: &[u8]) {
        let offset = at.0.wrapping_sub(self.va().0);
        assert!(offset <= self.size_bytes() && bytes.len() as u64 <= self.size_bytes() - offset);
        // SAFETY: the range lies in the mapping, which lives as long as `self.buffer`. No reference
        // into the mapping is ever made, so `bytes` does not overlap it.
        unsafe {
            std::ptr::copy_nonoverlapping(
                bytes.as_ptr(),
                self.bytes.as_ptr().add(offset as usize),
                bytes.len(),
            )
        };
    }
}
