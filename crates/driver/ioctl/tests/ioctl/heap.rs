//! Fails one allocation of the code under test, on the heap or on the bus.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// The allocation that brings this to zero fails.
    pub static COUNTDOWN: Cell<u64> = const { Cell::new(0) };
    static UNDER_TEST: Cell<bool> = const { Cell::new(false) };
}

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: `System` does the work.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match UNDER_TEST.get() && !permit() {
            true => std::ptr::null_mut(),
            // SAFETY: the caller's promises are the same.
            false => unsafe { System.alloc(layout) },
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        match UNDER_TEST.get() && !permit() {
            true => std::ptr::null_mut(),
            // SAFETY: as above.
            false => unsafe { System.alloc_zeroed(layout) },
        }
    }

    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(old, layout) }
    }
}

pub fn permit() -> bool {
    COUNTDOWN.replace(COUNTDOWN.get().saturating_sub(1)) != 1
}

pub fn under_test<T>(work: impl FnOnce() -> T) -> T {
    with(true, work)
}

/// For the model and the rig, which take their allocations for granted.
pub fn exempt<T>(work: impl FnOnce() -> T) -> T {
    with(false, work)
}

fn with<T>(under_test: bool, work: impl FnOnce() -> T) -> T {
    let before = UNDER_TEST.replace(under_test);
    let result = work();
    UNDER_TEST.set(before);
    result
}
