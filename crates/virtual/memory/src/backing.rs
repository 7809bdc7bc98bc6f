//! Host memory that GPU addresses can be bound to.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

use crate::{GpuVa, Span};

/// A block of host memory.
///
/// # Safety
/// `base` must be aligned to 8 bytes and valid for reads and writes of `size_bytes` bytes, and
/// neither may change, for as long as the value lives.
pub unsafe trait Backing: Send + Sync {
    fn base(&self) -> NonNull<u8>;
    fn size_bytes(&self) -> usize;

    /// The bytes that may be other than zero. Reading the rest could make the host allocate them.
    fn used_ranges(&self) -> Vec<Range<usize>> {
        std::iter::once(0..self.size_bytes()).collect()
    }

    /// Whether anything but the GPU can write it.
    fn has_other_writers(&self) -> bool {
        true
    }
}

impl dyn Backing + '_ {
    /// All of it, with offsets for addresses.
    pub fn span(&self) -> Span<'_> {
        // SAFETY: the trait promises this memory for as long as `self` is borrowed.
        unsafe { Span::new(GpuVa(0), self.size_bytes() as u64, self.base(), true) }
    }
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
