// SPDX-License-Identifier: GPL-2.0 OR MIT
//! The render node. DRM's core serves the generic calls, and `russet_ioctl` the Asahi ones.

mod buffer;
mod caller;
mod fence;

use core::ptr::NonNull;

use kernel::bindings::{self, drm_device, drm_file, drm_ioctl_desc};
use kernel::error::{from_err_ptr, to_result};
use kernel::prelude::*;
use kernel::sync::{Arc, ArcBorrow};
use kernel::time::{Delta, delay::fsleep};
use russet_ioctl::{ClientId, Errno, REQUESTS};

pub(crate) use self::buffer::Buffer;
use self::caller::Call;
pub(crate) use self::fence::{Fence, Wait};
use crate::glue::{self, Table};
use crate::gpu::Gpu;

macro_rules! ioctls {
    ($($index:literal)*) => {
        [$(drm_ioctl_desc {
            cmd: REQUESTS[$index].0,
            flags: bindings::drm_ioctl_flags_DRM_RENDER_ALLOW,
            func: Some(ioctl::<$index>),
            name: c"ASAHI".as_ptr().cast(),
        }),*]
    };
}

static IOCTLS: Table<[drm_ioctl_desc; REQUESTS.len()]> = Table(ioctls!(0 1 2 3 4 5 6 7 8 9 10));

static DRIVER: Table<bindings::drm_driver> = Table(bindings::drm_driver {
    name: c"asahi".as_ptr().cast_mut().cast(),
    desc: c"Apple AGX Graphics".as_ptr().cast_mut().cast(),
    driver_features: bindings::drm_driver_feature_DRIVER_GEM
        | bindings::drm_driver_feature_DRIVER_RENDER
        | bindings::drm_driver_feature_DRIVER_SYNCOBJ
        | bindings::drm_driver_feature_DRIVER_SYNCOBJ_TIMELINE,
    open: Some(open),
    postclose: Some(close),
    release: Some(release),
    gem_prime_import_sg_table: Some(buffer::import),
    ioctls: IOCTLS.0.as_ptr(),
    num_ioctls: REQUESTS.len() as c_int,
    fops: &raw const glue::russet_file_operations,
    ..pin_init::zeroed()
});

/// A registered DRM device, whose private pointer is an `Arc<Gpu>`.
pub(crate) struct Node(NonNull<drm_device>);

// SAFETY: any thread may unplug a DRM device.
unsafe impl Send for Node {}

impl Node {
    pub(crate) fn register(gpu: Arc<Gpu>) -> Result<Self> {
        // SAFETY: the parent is live. The new device is ours alone until it is registered, and
        // putting it calls `release`.
        unsafe {
            let device = from_err_ptr(bindings::drm_dev_alloc(&DRIVER.0, glue::raw(&gpu.device)))?;
            (*device).dev_private = gpu.into_raw().cast_mut().cast();
            to_result(bindings::drm_dev_register(device, 0))
                .inspect_err(|_| bindings::drm_dev_put(device))?;
            Ok(Self(NonNull::new_unchecked(device)))
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // SAFETY: the device is registered, and we hold a reference.
        unsafe {
            bindings::drm_dev_unplug(self.0.as_ptr());
            bindings::drm_dev_put(self.0.as_ptr());
        }
    }
}

/// # Safety
/// `device` is a [`Node`]'s, and stays for `'a`.
unsafe fn gpu_of<'a>(device: *mut drm_device) -> ArcBorrow<'a, Gpu> {
    // SAFETY: the caller's promise, and the invariant of `Node`.
    unsafe { ArcBorrow::from_raw((*device).dev_private.cast()) }
}

/// # Safety
/// `open` has succeeded for `file`.
unsafe fn client_of(file: *mut drm_file) -> ClientId {
    // SAFETY: the caller's promise.
    ClientId(unsafe { (*file).driver_priv }.addr() as u32)
}

unsafe extern "C" fn open(device: *mut drm_device, file: *mut drm_file) -> c_int {
    // SAFETY: DRM's core passes our device, and a file that nobody else has yet.
    unsafe {
        match gpu_of(device).with_state(|state| state.driver.open()) {
            Ok(client) => {
                (*file).driver_priv = core::ptr::without_provenance_mut(client.0 as usize)
            }
            Err(Errno(errno)) => return -errno,
        }
    }
    0
}

unsafe extern "C" fn close(device: *mut drm_device, file: *mut drm_file) {
    // SAFETY: DRM's core passes our device and one of its files.
    let (gpu, client) = unsafe { (gpu_of(device), client_of(file)) };
    _ = gpu.with_state(|state| Ok(state.driver.close(client)));
}

unsafe extern "C" fn release(device: *mut drm_device) {
    // SAFETY: `register` put the reference there, and this is the device's end.
    drop(unsafe { Arc::<Gpu>::from_raw((*device).dev_private.cast()) });
}

unsafe extern "C" fn ioctl<const INDEX: usize>(
    device: *mut drm_device,
    argument: *mut c_void,
    file: *mut drm_file,
) -> c_int {
    let request = const { REQUESTS[INDEX] };
    // SAFETY: DRM's core passes our device, one of its files, and its own copy of the argument,
    // extended to the size of the request in our table.
    let (call, argument) = unsafe {
        let argument = core::slice::from_raw_parts_mut(argument.cast(), request.size_bytes());
        (Call::new(device, file), argument)
    };
    match russet_ioctl::ioctl(&call, request, argument) {
        Ok(()) => 0,
        Err(errno) => {
            // The client tries again at once.
            if errno == Errno::AGAIN {
                fsleep(Delta::from_millis(1));
            }
            -errno.0
        }
    }
}

fn errno(error: impl Into<Error>) -> Errno {
    Errno(-error.into().to_errno())
}
