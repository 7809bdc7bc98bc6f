// SPDX-License-Identifier: GPL-2.0 OR MIT
//! Jobs' fences, the fences that they wait for, and the syncobjs that they signal.

use core::ptr::{self, NonNull};

use kernel::bindings::{self, dma_fence, dma_fence_cb};
use kernel::error::to_result;
use kernel::prelude::*;
use kernel::sync::Arc;
use kernel::types::Opaque;
use russet_ioctl::Errno;
use russet_uapi::asahi::SyncItem;

use super::caller::Call;
use super::errno;
use crate::glue::{self, Table};
use crate::gpu::Gpu;
use crate::memory::heap::Heap;
use crate::memory::ledger;

/// With no more than these, a signalled fence forgets them, and so may outlast the module.
static OPERATIONS: Table<bindings::dma_fence_ops> = Table(bindings::dma_fence_ops {
    get_driver_name: Some(name),
    get_timeline_name: Some(name),
    ..pin_init::zeroed()
});

extern "C" fn name(_: *mut dma_fence) -> *const c_char {
    c"russet_gpu".as_char_ptr()
}

/// A counted reference to a `dma_fence`.
pub(crate) struct Fence(NonNull<dma_fence>);

impl Clone for Fence {
    fn clone(&self) -> Self {
        // SAFETY: we hold a reference.
        unsafe { glue::russet_fence_get(self.0.as_ptr()) };
        Self(self.0)
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        // SAFETY: we hold a reference.
        unsafe { glue::russet_fence_put(self.0.as_ptr()) };
    }
}

impl russet_ioctl::Fence for Fence {
    fn new_timeline() -> u64 {
        // SAFETY: it only counts.
        unsafe { bindings::dma_fence_context_alloc(1) }
    }

    fn new(timeline: u64, number: u64) -> russet_ioctl::Result<Self> {
        ledger::permit().map_err(errno)?;
        let fence = KBox::new(dma_fence::default(), GFP_KERNEL).map_err(errno)?;
        let (fence, own_lock) = (KBox::into_raw(fence), ptr::null_mut());
        // SAFETY: the memory is from `kmalloc`, which suits the kernel's own release.
        unsafe {
            bindings::dma_fence_init64(fence, &OPERATIONS.0, own_lock, timeline, number);
            Ok(Self(NonNull::new_unchecked(fence)))
        }
    }

    fn signal(&self, outcome: russet_ioctl::Result<()>) {
        // SAFETY: we hold a reference, and nobody reads the error until the one signal.
        unsafe {
            (*self.0.as_ptr()).error = outcome.map_or_else(|Errno(errno)| -errno, |()| 0);
            bindings::dma_fence_signal(self.0.as_ptr());
        }
    }
}

/// Wakes the GPU's worker when a fence signals.
pub(crate) struct Wait(Option<Pin<Box<Callback, Heap>>>);

#[repr(C)]
struct Callback {
    link: Opaque<dma_fence_cb>,
    fence: Fence,
    gpu: Arc<Gpu>,
}

impl Wait {
    pub(super) fn new(call: &Call<'_>, point: &SyncItem) -> Result<Self> {
        let (mut found, value) = (ptr::null_mut(), point.timeline_value);
        // SAFETY: the call's file is live. On success we get a reference.
        let fence = unsafe {
            to_result(glue::drm_syncobj_find_fence(
                call.file,
                point.handle,
                value,
                0,
                &mut found,
            ))?;
            Fence(NonNull::new_unchecked(found))
        };
        let callback = Callback {
            link: Opaque::zeroed(),
            fence,
            gpu: call.gpu.into(),
        };
        let callback = Box::pin(callback, GFP_KERNEL)?;
        // SAFETY: the link is pinned, and our drop takes it off the fence. If the fence has
        // signalled, the link is left empty.
        let status =
            unsafe { bindings::dma_fence_add_callback(found, callback.link.get(), Some(wake)) };
        Ok(Self((status == 0).then_some(callback)))
    }
}

impl russet_ioctl::Wait for Wait {
    fn is_over(&self) -> bool {
        self.0.as_ref().is_none_or(|callback| {
            // SAFETY: we hold a reference.
            unsafe { glue::russet_fence_is_signaled(callback.fence.0.as_ptr()) }
        })
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        if let Some(callback) = &self.0 {
            // SAFETY: the link was added to this fence. A callback that is running is waited for.
            unsafe {
                bindings::dma_fence_remove_callback(callback.fence.0.as_ptr(), callback.link.get())
            };
        }
    }
}

unsafe extern "C" fn wake(_: *mut dma_fence, link: *mut dma_fence_cb) {
    // SAFETY: a `Callback` starts with its link, and stays while that is on a fence.
    unsafe { &*link.cast::<Callback>() }.gpu.wake();
}

/// A reference to a syncobj, with the memory that a point of its timeline needs.
pub(crate) struct Signal {
    syncobj: NonNull<glue::Syncobj>,
    point: u64,
    /// Null for a binary syncobj.
    chain: *mut glue::FenceChain,
}

impl Signal {
    pub(super) fn new(call: &Call<'_>, point: &SyncItem) -> Result<Self> {
        // SAFETY: the call's file is live. We get a reference.
        let syncobj = unsafe { glue::drm_syncobj_find(call.file, point.handle) };
        let mut signal = Self {
            syncobj: NonNull::new(syncobj).ok_or(ENOENT)?,
            point: point.timeline_value,
            chain: ptr::null_mut(),
        };
        if signal.point != 0 {
            ledger::permit()?;
            // SAFETY: we may sleep.
            let chain = unsafe { glue::russet_fence_chain_alloc() };
            signal.chain = NonNull::new(chain).ok_or(ENOMEM)?.as_ptr();
        }
        Ok(signal)
    }

    pub(super) fn attach(mut self, fence: &Fence) {
        let (syncobj, fence) = (self.syncobj.as_ptr(), fence.0.as_ptr());
        let chain = core::mem::replace(&mut self.chain, ptr::null_mut());
        // SAFETY: we hold references to both, and the syncobj takes the chain over.
        unsafe {
            match chain.is_null() {
                true => glue::drm_syncobj_replace_fence(syncobj, fence),
                false => glue::drm_syncobj_add_point(syncobj, chain, fence, self.point),
            }
        }
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        // SAFETY: the chain is null or unused, and we hold a reference to the syncobj.
        unsafe {
            bindings::kfree(self.chain.cast());
            glue::russet_syncobj_put(self.syncobj.as_ptr());
        }
    }
}
