//! The ways of getting memory that the probe tries everywhere.

use std::any::Any;
use std::ffi::c_int;
use std::os::fd::RawFd;
use std::{io, ptr};

use russet_rdma::memory::{ALIGNMENT_BYTES, SharedPages};

pub struct Source {
    pub name: &'static str,
    pub allocate: fn(usize) -> io::Result<Memory>,
}

pub struct Memory {
    pub start: usize,
    _owner: Box<dyn Any>,
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

impl Memory {
    pub fn new(start: usize, owner: impl Any) -> Self {
        Self {
            start,
            _owner: Box::new(owner),
        }
    }

    /// Takes over a block from the C allocator.
    fn from_heap(block: *mut libc::c_void, offset: usize) -> io::Result<Self> {
        if block.is_null() {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        // SAFETY: the block is ours, and is freed once.
        Ok(Self::new(
            block as usize + offset,
            OnDrop(move || unsafe { libc::free(block) }),
        ))
    }

    fn aligned(bytes: usize, alignment: usize, offset: usize) -> io::Result<Self> {
        let mut block = ptr::null_mut();
        // SAFETY: the output is writable, and stays null on failure.
        unsafe { libc::posix_memalign(&mut block, alignment, bytes + offset) };
        Self::from_heap(block, offset)
    }

    pub fn mapped(bytes: usize, flags: c_int, descriptor: RawFd) -> io::Result<Self> {
        // SAFETY: a new mapping disturbs no other.
        let start = unsafe {
            libc::mmap(
                ptr::null_mut(),
                bytes,
                libc::PROT_READ | libc::PROT_WRITE,
                flags,
                descriptor,
                0,
            )
        };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self::new(
            start as usize,
            // SAFETY: the mapping is ours, and is removed once.
            OnDrop(move || _ = unsafe { libc::munmap(start, bytes) }),
        ))
    }

    /// What the arena is made of.
    pub fn shared(bytes: usize) -> io::Result<Self> {
        let pages = SharedPages::new(bytes.next_multiple_of(ALIGNMENT_BYTES))?;
        Ok(Self::new(pages.addresses().start, pages))
    }
}

pub const PORTABLE: &[Source] = &[
    Source {
        name: "malloc",
        // SAFETY: the call has no preconditions.
        allocate: |bytes| Memory::from_heap(unsafe { libc::malloc(bytes) }, 0),
    },
    Source {
        name: "posix_memalign 64 B past a page",
        allocate: |bytes| Memory::aligned(bytes, 16 << 10, 64),
    },
    Source {
        name: "posix_memalign 4 KiB past a page",
        allocate: |bytes| Memory::aligned(bytes, 16 << 10, 4096),
    },
    Source {
        name: "posix_memalign on a 16 KiB page",
        allocate: |bytes| Memory::aligned(bytes, 16 << 10, 0),
    },
    Source {
        name: "mmap private",
        allocate: |bytes| Memory::mapped(bytes, libc::MAP_ANON | libc::MAP_PRIVATE, -1),
    },
    Source {
        name: "mmap shared",
        allocate: |bytes| Memory::mapped(bytes, libc::MAP_ANON | libc::MAP_SHARED, -1),
    },
];
