//! Buffers that the driver itself reads and writes.
//!
//! The GPU may change the memory at any time, so no reference into it is ever made: bytes are copied.

use std::collections::BTreeMap;
use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Access, Buffer, BufferInfo, Device, GpuVa, Result};

/// A buffer with its CPU mapping. Users keep concurrent accesses to different bytes.
#[derive(Debug)]
pub struct MappedBuffer {
    buffer: Buffer,
    start: NonNull<u8>,
    device: Arc<Device>,
}

/// A device's mapped buffers, by their first address.
#[derive(Debug, Default)]
pub struct MappedBuffers(Mutex<BTreeMap<u64, Listed>>);

#[derive(Debug)]
struct Listed {
    host_address: usize,
    size_bytes: u64,
    access: Access,
}

impl MappedBuffers {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, Listed>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn ranges(&self) -> Vec<(Range<u64>, Access)> {
        let range =
            |(&start, listed): (&u64, &Listed)| (start..start + listed.size_bytes, listed.access);
        self.lock().iter().map(range).collect()
    }

    /// Copies bytes that lie within one buffer.
    pub fn read(&self, va: GpuVa, bytes: &mut [u8]) -> Option<()> {
        let buffers = self.lock();
        let (start, listed) = buffers.range(..=va.0).next_back()?;
        let offset_bytes = va.0 - start;
        (listed.size_bytes.checked_sub(offset_bytes)?).checked_sub(bytes.len() as u64)?;
        let from =
            std::ptr::with_exposed_provenance::<u8>(listed.host_address + offset_bytes as usize);
        // SAFETY: the range lies in a buffer, which leaves the locked list before it is unmapped.
        unsafe { from.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Some(())
    }
}

impl Drop for MappedBuffer {
    fn drop(&mut self) {
        self.device.mapped.lock().remove(&self.va().0);
    }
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
        let start = buffer.map()?;
        let listed = Listed {
            host_address: start.as_ptr().expose_provenance(),
            size_bytes: buffer.size_bytes(),
            access: info.access,
        };
        device.mapped.lock().insert(buffer.va().0, listed);
        Ok(Self {
            buffer,
            start,
            device: device.clone(),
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
