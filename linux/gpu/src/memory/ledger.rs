// SPDX-License-Identifier: GPL-2.0 OR MIT
//! Counts the memory that the module holds, and fails an allocation on request, through debugfs.

use core::convert::Infallible;

use kernel::debugfs::Scope;
use kernel::prelude::*;
use kernel::sync::atomic::{Atomic, Relaxed};

pub(super) static DMA_BYTES: Atomic<i64> = Atomic::new(0);
pub(super) static HEAP_BYTES: Atomic<i64> = Atomic::new(0);
/// The allocation that brings this to zero fails.
static COUNTDOWN: Atomic<u64> = Atomic::new(0);

pub(crate) type Files = Scope<()>;

pub(crate) fn files(folder: &'static CStr) -> impl PinInit<Files, Infallible> {
    Scope::dir((), folder, |(), folder| {
        folder.read_only_file(c"dma_bytes", &DMA_BYTES);
        folder.read_only_file(c"heap_bytes", &HEAP_BYTES);
        folder.read_write_file(c"fail_allocation", &COUNTDOWN);
    })
}

/// Call before each allocation.
pub(crate) fn permit() -> Result {
    let mut left = COUNTDOWN.load(Relaxed);
    while left > 0 {
        match COUNTDOWN.cmpxchg(left, left - 1, Relaxed) {
            Ok(1) => return Err(ENOMEM),
            Ok(_) => break,
            Err(now) => left = now,
        }
    }
    Ok(())
}

pub(crate) fn report_leaks() {
    let (dma, heap) = (DMA_BYTES.load(Relaxed), HEAP_BYTES.load(Relaxed));
    if (dma, heap) != (0, 0) {
        pr_err!(
            "leaked {} bytes of DMA memory and {} of the heap\n",
            dma,
            heap
        );
    }
}
