// SPDX-License-Identifier: GPL-2.0 OR MIT
//! The process that is inside an ioctl.

use kernel::bindings::{drm_device, drm_file};
use kernel::prelude::UserPtr;
use kernel::sync::ArcBorrow;
use kernel::uaccess::UserSlice;
use russet_ioctl::{Caller, ClientId, Driver, Result, VmKey};
use russet_uapi::asahi::{ParamsGlobal, SyncItem};

use super::fence::Signal;
use super::{Buffer, Fence, Wait, client_of, errno, gpu_of};
use crate::gpu::{Gpu, Linux};

/// Invariant: the file is one of our device's, and both last as long as the call.
pub(super) struct Call<'a> {
    pub(super) gpu: ArcBorrow<'a, Gpu>,
    pub(super) device: *mut drm_device,
    pub(super) file: *mut drm_file,
}

impl Call<'_> {
    /// # Safety
    /// The invariant must hold.
    pub(super) unsafe fn new(device: *mut drm_device, file: *mut drm_file) -> Self {
        // SAFETY: the caller's promise.
        let gpu = unsafe { gpu_of(device) };
        Self { gpu, device, file }
    }
}

impl Caller for Call<'_> {
    type Host = Linux;
    type Signal = Signal;

    fn client(&self) -> ClientId {
        // SAFETY: the invariant.
        unsafe { client_of(self.file) }
    }

    fn params(&self) -> &ParamsGlobal {
        &self.gpu.params
    }

    fn with_driver<T>(&self, work: impl FnOnce(&mut Driver<Linux>) -> Result<T>) -> Result<T> {
        self.gpu.with_state(|state| work(&mut state.driver))
    }

    fn now_ns(&self) -> Result<u64> {
        (self.gpu).with_state(|state| state.front.now_ns().map_err(errno))
    }

    fn read(&self, address: u64, into: &mut [u8]) -> Result<()> {
        let mut reader = user(address, into.len()).reader();
        reader.read_slice(into).map_err(errno)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let mut writer = user(address, bytes.len()).writer();
        writer.write_slice(bytes).map_err(errno)
    }

    fn create_buffer(&self, size_bytes: u64, private_to: Option<VmKey>) -> Result<u32> {
        Buffer::create(self, size_bytes, private_to).map_err(errno)
    }

    fn buffer(&self, handle: u32) -> Result<Buffer> {
        Buffer::look_up(self, handle).map_err(errno)
    }

    fn mmap_offset(&self, handle: u32) -> Result<u64> {
        self.buffer(handle)?.mmap_offset().map_err(errno)
    }

    fn wait_for(&self, point: &SyncItem) -> Result<Wait> {
        Wait::new(self, point).map_err(errno)
    }

    fn prepare_signal(&self, point: &SyncItem) -> Result<Signal> {
        Signal::new(self, point).map_err(errno)
    }

    fn attach(&self, signal: Signal, fence: &Fence) {
        signal.attach(fence);
    }
}

fn user(address: u64, size_bytes: usize) -> UserSlice {
    UserSlice::new(UserPtr::from_addr(address as usize), size_bytes)
}
