// SPDX-License-Identifier: GPL-2.0 OR MIT
//! The heap, for the kernel's collections and for those of `alloc`, which the shared crates use.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr::{self, NonNull};

use kernel::alloc::allocator::KVmalloc;
use kernel::alloc::{AllocError, Allocator, Flags, NumaNode};
use kernel::prelude::*;
use kernel::sync::atomic::Relaxed;

use super::ledger::{self, HEAP_BYTES};

/// `kvmalloc`, through the ledger. It may sleep.
pub(crate) struct Heap;

// SAFETY: `KVmalloc` does the work, and keeps the promises.
unsafe impl Allocator for Heap {
    const MIN_ALIGN: usize = KVmalloc::MIN_ALIGN;

    unsafe fn realloc(
        old: Option<NonNull<u8>>,
        layout: Layout,
        old_layout: Layout,
        flags: Flags,
        node: NumaNode,
    ) -> Result<NonNull<[u8]>, AllocError> {
        if layout.size() > 0 {
            ledger::permit().map_err(|_| AllocError)?;
        }
        // SAFETY: the caller's promises are the same.
        let new =
            unsafe { KVmalloc::realloc(old, layout, old_layout, flags | __GFP_NOWARN, node) }?;
        HEAP_BYTES.add(layout.size() as i64 - old_layout.size() as i64, Relaxed);
        Ok(new)
    }
}

// SAFETY: as for `Allocator`.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        <Self as Allocator>::alloc(layout, GFP_KERNEL, NumaNode::NO_NODE)
            .map_or(ptr::null_mut(), |new| new.as_ptr().cast())
    }

    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        // SAFETY: `alloc` gave it, with this layout.
        unsafe { Self::free(NonNull::new_unchecked(old), layout) };
    }
}

#[global_allocator]
static HEAP: Heap = Heap;

// rustc would add the next three if it linked the module itself.
#[no_mangle]
static __rust_no_alloc_shim_is_unstable: u8 = 0;
#[no_mangle]
static __rust_alloc_error_handler_should_panic: u8 = 1;
#[no_mangle]
extern "Rust" fn __rust_alloc_error_handler(size_bytes: usize, _align: usize) -> ! {
    panic!("a collection grew by {size_bytes} bytes that were not reserved");
}
