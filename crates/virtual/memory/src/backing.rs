//! Host memory that GPU addresses can be bound to.

use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

/// A block of host memory.
///
/// # Safety
/// `base` must be aligned to 8 bytes and valid for reads and writes of `size_bytes` bytes, and
/// neither may change, for as long as the value lives.
pub unsafe trait Backing: Send + Sync {
    fn base(&self) -> NonNull<u8>;
    fn size_bytes(&self) -> usize;
}

/// Zeroed memory private to this process.
pub struct HeapBacking(Box<[AtomicU64]>);

impl HeapBacking {
    pub fn new(size_bytes: usize) -> Self {
        let words = Box::<[AtomicU64]>::new_zeroed_slice(size_bytes.div_ceil(8));
        // SAFETY: zero is a valid `AtomicU64`.
        Self(unsafe { words.assume_init() })
    }
}

// SAFETY: the box never moves its contents, and atomics may be written through shared references.
unsafe impl Backing for HeapBacking {
    fn base(&self) -> NonNull<u8> {
        NonNull::from(&*self.0).cast()
    }

    fn size_bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}
