//! Zeroed memory that costs nothing until it is written, and whose allocation can fail.

use std::ops::Range;
use std::ptr::{self, NonNull};

use russet_memory::Backing;
use rustix::mm::{MapFlags, ProtFlags};

use crate::{Error, Result};

pub struct HostMemory {
    base: NonNull<u8>,
    size_bytes: usize,
}

// SAFETY: the mapping is only ever copied to and from.
unsafe impl Send for HostMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    pub fn new(size_bytes: u64) -> Result<Self> {
        let (protection, flags) = (
            ProtFlags::READ | ProtFlags::WRITE,
            MapFlags::PRIVATE | MapFlags::NORESERVE,
        );
        // SAFETY: the kernel chooses the address, so nothing is overwritten.
        let base = unsafe {
            rustix::mm::mmap_anonymous(ptr::null_mut(), size_bytes as usize, protection, flags)
        };
        let base = base.and_then(|base| NonNull::new(base.cast()).ok_or(rustix::io::Errno::NOMEM));
        Ok(Self {
            base: base.map_err(|cause| Error::NoMemory {
                size_bytes,
                cause: cause.into(),
            })?,
            size_bytes: size_bytes as usize,
        })
    }
}

// SAFETY: the mapping is page aligned, and lasts until the drop.
unsafe impl Backing for HostMemory {
    fn base(&self) -> NonNull<u8> {
        self.base
    }

    fn size_bytes(&self) -> usize {
        self.size_bytes
    }

    /// The resident pages. Callers ask right after the GPU has run, so its pages are among them.
    fn used_ranges(&self) -> Vec<Range<usize>> {
        let page_bytes = rustix::param::page_size();
        let mut resident = vec![0u8; self.size_bytes.div_ceil(page_bytes)];
        // SAFETY: the vector has a byte for each page of the mapping.
        if unsafe {
            libc::mincore(
                self.base.as_ptr().cast(),
                self.size_bytes,
                resident.as_mut_ptr().cast(),
            )
        } != 0
        {
            resident.fill(1);
        }
        let (mut ranges, mut start) = (Vec::new(), 0);
        for run in resident.chunk_by(|one, next| one & 1 == next & 1) {
            let end = self.size_bytes.min(start + run.len() * page_bytes);
            ranges.extend((run[0] & 1 != 0).then_some(start..end));
            start = end;
        }
        ranges
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and whoever uses it holds a reference to this value.
        _ = unsafe { rustix::mm::munmap(self.base.as_ptr().cast(), self.size_bytes) };
    }
}
