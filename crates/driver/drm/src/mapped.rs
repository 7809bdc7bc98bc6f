//! Buffers that the driver itself reads and writes.
//!
//! The GPU may change the memory at any time, so no reference into it is ever made: bytes are copied.

use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::{Buffer, BufferInfo, Device, Result};

/// A buffer with its CPU mapping. Users keep concurrent accesses to different bytes.
#[derive(Debug)]
pub struct MappedBuffer {
    buffer: Buffer,
    start: NonNull<u8>,
}

// SAFETY: the mapping belongs to the buffer, not to a thread.
unsafe impl Send for MappedBuffer {}
// SAFETY: the mapping is foreign memory that is only ever copied to and from.
unsafe impl Sync for MappedBuffer {}

impl Deref for MappedBuffer {
    type Target = Buffer;

    fn deref(&self) -> &Buffer {
        &self.buffer
    }
}

impl MappedBuffer {
    /// Allocates, binds and maps a buffer.
    pub fn new(device: &Arc<Device>, info: BufferInfo) -> Result<Self> {
        let buffer = Buffer::new(device, info)?;
        Ok(Self {
            start: buffer.map()?,
            buffer,
        })
    }

    #[inline]
    fn at(&self, offset_bytes: u64, length: usize) -> *mut u8 {
        let room = self.size_bytes().checked_sub(offset_bytes);
        assert!(
            room.is_some_and(|room| length as u64 <= room),
            "access beyond a buffer"
        );
        self.start.as_ptr().wrapping_add(offset_bytes as usize)
    }

    /// # Panics
    /// If the bytes would not lie in the buffer.
    #[inline]
    pub fn write(&self, offset_bytes: u64, bytes: &[u8]) {
        // SAFETY: `at` checked the range, and no slice ever points into the mapping.
        unsafe {
            self.at(offset_bytes, bytes.len())
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        }
    }

    /// # Panics
    /// If the bytes do not lie in the buffer.
    pub fn read(&self, offset_bytes: u64, bytes: &mut [u8]) {
        // SAFETY: as for `write`.
        unsafe {
            self.at(offset_bytes, bytes.len())
                .copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len())
        }
    }

    /// Reads a word that the GPU writes. Later reads see what it wrote before that.
    ///
    /// # Panics
    /// If the word does not lie in the buffer.
    pub fn read_u64(&self, offset_bytes: u64) -> u64 {
        let mut bytes = [0; 8];
        self.read(offset_bytes, &mut bytes);
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        u64::from_le_bytes(bytes)
    }
}
