// SPDX-License-Identifier: GPL-2.0 OR MIT
//! Memory that the GPU can reach, from the DMA API, which chooses its bus address.
//!
//! Invariant: a block is zeroed, and is whole GPU pages at an aligned bus address, whatever the
//! processor's page size.

use core::ptr::NonNull;

use kernel::bindings;
use kernel::device::Device;
use kernel::dma::DataDirection::Bidirectional;
use kernel::prelude::*;
use kernel::sync::aref::ARef;
use kernel::sync::atomic::Relaxed;
use russet_firmware_abi::uat::{PAGE_BYTES, Physical};

use super::ledger::{self, DMA_BYTES};
use crate::glue;

/// The largest block that is worth asking for.
pub(crate) const MOST_BYTES: u64 = 2 << 20;

/// Memory as both the device and the kernel address it.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub(crate) start: Physical,
    pub(crate) size_bytes: u64,
    pub(crate) kernel: NonNull<u8>,
}

// SAFETY: it is only an address, which any thread may use.
unsafe impl Send for Window {}
// SAFETY: as for `Send`.
unsafe impl Sync for Window {}

impl Window {
    /// The kernel's address for a range, if all of it is inside.
    pub(crate) fn find(&self, at: Physical, size_bytes: usize) -> Option<*mut u8> {
        let offset = at.0.checked_sub(self.start.0)?;
        (offset.checked_add(size_bytes as u64)? <= self.size_bytes)
            .then(|| self.kernel.as_ptr().wrapping_add(offset as usize))
    }
}

/// For what the kernel shares with the firmware.
pub(crate) struct Coherent {
    device: ARef<Device>,
    pub(crate) window: Window,
}

impl Coherent {
    pub(crate) fn new(device: &Device, size_bytes: u64) -> Result<Self> {
        ledger::permit()?;
        let mut start = 0;
        // SAFETY: the device is live, and has a DMA mask.
        let kernel = unsafe {
            let (device, flags) = (glue::raw(device), glue::russet_gfp_insist);
            bindings::dma_alloc_attrs(device, size_bytes as usize, &mut start, flags, 0)
        };
        let block = Self {
            window: Window {
                start: Physical(start),
                size_bytes,
                kernel: NonNull::new(kernel.cast()).ok_or(ENOMEM)?,
            },
            device: device.into(),
        };
        admit(start, size_bytes).map(|()| block)
    }
}

impl Drop for Coherent {
    fn drop(&mut self) {
        let (device, window) = (glue::raw(&self.device), self.window);
        let (kernel, size_bytes) = (window.kernel.as_ptr().cast(), window.size_bytes as usize);
        // SAFETY: these are the values of the allocation.
        unsafe { bindings::dma_free_attrs(device, size_bytes, kernel, window.start.0, 0) };
        DMA_BYTES.add(-(size_bytes as i64), Relaxed);
    }
}

/// For clients' buffers: ordinary cached pages, which the GPU keeps coherent.
pub(crate) struct Pages {
    device: ARef<Device>,
    pub(crate) first: NonNull<bindings::page>,
    pub(crate) start: Physical,
    pub(crate) size_bytes: u64,
}

impl Pages {
    /// As much of `wanted_bytes`, which is whole pages, as can be had in one piece.
    pub(crate) fn up_to(device: &Device, wanted_bytes: u64) -> Result<Self> {
        ledger::permit()?;
        let mut size_bytes = 1 << wanted_bytes.clamp(PAGE_BYTES, MOST_BYTES).ilog2();
        while size_bytes >= PAGE_BYTES {
            let mut start = 0;
            // SAFETY: the device is live, and has a DMA mask.
            let first = unsafe {
                let flags = match size_bytes {
                    PAGE_BYTES => glue::russet_gfp_insist,
                    _ => glue::russet_gfp_try,
                };
                let (device, size) = (glue::raw(device), size_bytes as usize);
                bindings::dma_alloc_pages(device, size, &mut start, Bidirectional.into(), flags)
            };
            if let Some(first) = NonNull::new(first) {
                let pages = Self {
                    device: device.into(),
                    first,
                    start: Physical(start),
                    size_bytes,
                };
                return admit(start, size_bytes).map(|()| pages);
            }
            size_bytes /= 2;
        }
        Err(ENOMEM)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let (device, size_bytes) = (glue::raw(&self.device), self.size_bytes as usize);
        let (first, start) = (self.first.as_ptr(), self.start.0);
        // SAFETY: these are the values of the allocation.
        unsafe { bindings::dma_free_pages(device, size_bytes, first, start, Bidirectional.into()) };
        DMA_BYTES.add(-(size_bytes as i64), Relaxed);
    }
}

/// Counts a new block, and refuses one that a page table could not name.
fn admit(start: u64, size_bytes: u64) -> Result {
    DMA_BYTES.add(size_bytes as i64, Relaxed);
    (start % PAGE_BYTES == 0).then_some(()).ok_or(ENOMEM)
}
