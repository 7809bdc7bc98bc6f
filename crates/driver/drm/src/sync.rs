//! Syncobjs: containers of fences, binary or on a timeline, and their descriptors.
//!
//! The arrays of frequent calls lie on the stack, where the virtual node reads them fastest.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::Arc;

use russet_uapi::{Request, asahi, drm, sync_file};
use smallvec::SmallVec;

use crate::node::{ioctl, user_address};
use crate::{Device, Result};

/// The monotonic clock, which deadlines are measured on.
pub fn monotonic_ns() -> u64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `now` has room for the answer.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// When a wait gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(i64);

impl Deadline {
    /// Look, and do not wait.
    pub const NOW: Self = Self(0);
    /// Wait for as long as it takes.
    pub const NEVER: Self = Self(i64::MAX);

    /// That long from now.
    pub fn after_ns(timeout_ns: u64) -> Self {
        match timeout_ns {
            0 => Self::NOW,
            _ => i64::try_from(monotonic_ns().saturating_add(timeout_ns)).map_or(Self::NEVER, Self),
        }
    }
}

/// What ends a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitFor {
    /// One point has signalled.
    Any,
    /// Every point has signalled.
    All,
    /// Every point has a fence, so that a submission may name it.
    AllSubmitted,
}

/// How the work behind a fence stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FenceStatus {
    /// It has not finished.
    Pending,
    /// It has finished.
    Signalled,
    /// It was abandoned, for the reason in this error number.
    Failed(i32),
}

/// A syncobj and a value on its timeline; value 0 is its binary state. It borrows nothing, and
/// the kernel refuses it once the syncobj is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyncPoint {
    handle: u32,
    value: u64,
}

impl SyncPoint {
    pub(crate) fn item(self) -> asahi::SyncItem {
        let sync_type = if self.value == 0 {
            asahi::SYNC_SYNCOBJ
        } else {
            asahi::SYNC_TIMELINE_SYNCOBJ
        };
        asahi::SyncItem {
            sync_type,
            handle: self.handle,
            timeline_value: self.value,
        }
    }
}

impl Device {
    /// Waits for `points`, including those with no fence yet. Gives false at the deadline.
    pub fn wait(&self, points: &[SyncPoint], until: WaitFor, deadline: Deadline) -> Result<bool> {
        if points.is_empty() {
            return Ok(true);
        }
        let (handles, values): (SmallVec<[u32; 4]>, SmallVec<[u64; 4]>) = points
            .iter()
            .map(|point| (point.handle, point.value))
            .unzip();
        let flags = match until {
            WaitFor::Any => 0,
            WaitFor::All => drm::SYNCOBJ_WAIT_ALL,
            WaitFor::AllSubmitted => drm::SYNCOBJ_WAIT_ALL | drm::SYNCOBJ_WAIT_AVAILABLE,
        };
        let wait = drm::SyncobjTimelineWait {
            handles: user_address(handles.as_slice()),
            points: user_address(values.as_slice()),
            timeout_nsec: deadline.0,
            count_handles: points.len() as u32,
            flags: flags | drm::SYNCOBJ_WAIT_FOR_SUBMIT,
            ..Default::default()
        };
        let fd = self.node().as_fd();
        // SAFETY: both arrays have the stated length and outlive the call.
        match unsafe {
            ioctl(
                fd,
                "waiting for a syncobj",
                drm::SYNCOBJ_TIMELINE_WAIT,
                wait,
            )
        } {
            Ok(_) => Ok(true),
            Err(error) if error.errno() == Some(libc::ETIME) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Puts the fence of `from`, which must have one, at `to`.
    pub fn transfer(&self, from: SyncPoint, to: SyncPoint) -> Result<()> {
        let transfer = drm::SyncobjTransfer {
            src_handle: from.handle,
            dst_handle: to.handle,
            src_point: from.value,
            dst_point: to.value,
            ..Default::default()
        };
        self.node()
            .call("copying a fence", drm::SYNCOBJ_TRANSFER, transfer)
            .map(drop)
    }
}

/// A kernel synchronisation object.
#[derive(Debug)]
pub struct Syncobj {
    device: Arc<Device>,
    handle: u32,
}

impl Syncobj {
    /// A syncobj that holds a signalled fence, or none.
    pub fn new(device: &Arc<Device>, signalled: bool) -> Result<Self> {
        let flags = if signalled {
            drm::SYNCOBJ_CREATE_SIGNALED
        } else {
            0
        };
        let create = drm::SyncobjCreate { handle: 0, flags };
        let handle = device
            .node()
            .call("creating a syncobj", drm::SYNCOBJ_CREATE, create)?
            .handle;
        Ok(Self {
            device: device.clone(),
            handle,
        })
    }

    /// The syncobj behind a descriptor from [`export`](Self::export), which stays the caller's.
    pub fn import(device: &Arc<Device>, fd: BorrowedFd<'_>) -> Result<Self> {
        let import = drm::SyncobjHandle {
            fd: fd.as_raw_fd(),
            ..Default::default()
        };
        let imported =
            device
                .node()
                .call("importing a syncobj", drm::SYNCOBJ_FD_TO_HANDLE, import)?;
        Ok(Self {
            device: device.clone(),
            handle: imported.handle,
        })
    }

    /// A new syncobj with the fence of a sync file, which stays the caller's.
    pub fn from_sync_file(device: &Arc<Device>, fd: BorrowedFd<'_>) -> Result<Self> {
        let syncobj = Self::new(device, false)?;
        let import = drm::SyncobjHandle {
            handle: syncobj.handle,
            flags: drm::SYNCOBJ_HANDLE_SYNC_FILE,
            fd: fd.as_raw_fd(),
            ..Default::default()
        };
        device
            .node()
            .call("importing a sync file", drm::SYNCOBJ_FD_TO_HANDLE, import)?;
        Ok(syncobj)
    }

    /// A point on its timeline, or with 0 its binary state.
    pub fn point(&self, value: u64) -> SyncPoint {
        SyncPoint {
            handle: self.handle,
            value,
        }
    }

    /// Takes its fence away.
    pub fn reset(&self) -> Result<()> {
        let handles = user_address(&self.handle);
        let reset = drm::SyncobjArray {
            handles,
            count_handles: 1,
            pad: 0,
        };
        let fd = self.device.node().as_fd();
        // SAFETY: `handles` names one handle, which outlives the call.
        unsafe { ioctl(fd, "resetting a syncobj", drm::SYNCOBJ_RESET, reset) }.map(drop)
    }

    /// Signals a point on its timeline.
    pub fn signal(&self, value: u64) -> Result<()> {
        self.timeline_call("signalling a syncobj", drm::SYNCOBJ_TIMELINE_SIGNAL, value)
            .map(drop)
    }

    /// The last point on its timeline that has signalled.
    pub fn value(&self) -> Result<u64> {
        self.timeline_call("reading a timeline", drm::SYNCOBJ_QUERY, 0)
    }

    fn timeline_call(&self, call: &'static str, request: Request, mut value: u64) -> Result<u64> {
        let handles = [self.handle];
        let array = drm::SyncobjTimelineArray {
            handles: user_address(&handles),
            points: user_address(&raw mut value),
            count_handles: 1,
            flags: 0,
        };
        // SAFETY: each address names one element, which outlives the call.
        unsafe { ioctl(self.device.node().as_fd(), call, request, array) }?;
        Ok(value)
    }

    /// A descriptor for the syncobj itself.
    pub fn export(&self) -> Result<OwnedFd> {
        self.descriptor(0)
    }

    /// A sync file for the fence that it holds now.
    pub fn export_sync_file(&self) -> Result<OwnedFd> {
        self.descriptor(drm::SYNCOBJ_HANDLE_SYNC_FILE)
    }

    fn descriptor(&self, flags: u32) -> Result<OwnedFd> {
        let export = drm::SyncobjHandle {
            handle: self.handle,
            flags,
            fd: -1,
            ..Default::default()
        };
        let fd = self
            .device
            .node()
            .call("exporting a syncobj", drm::SYNCOBJ_HANDLE_TO_FD, export)?
            .fd;
        // SAFETY: the kernel made the descriptor for us.
        Ok(unsafe { OwnedFd::from_raw_fd(fd) })
    }

    /// How the fence that it holds stands. Only this tells failed work from finished work.
    pub fn status(&self) -> Result<FenceStatus> {
        let file = self.export_sync_file()?;
        let query = sync_file::FileInfo::default();
        // SAFETY: with no room for fences, the call writes only its argument.
        let info = unsafe { ioctl(file.as_fd(), "reading a fence", sync_file::FILE_INFO, query) }?;
        Ok(match info.status {
            0 => FenceStatus::Pending,
            1.. => FenceStatus::Signalled,
            error => FenceStatus::Failed(error.saturating_neg()),
        })
    }
}

impl Drop for Syncobj {
    fn drop(&mut self) {
        let destroy = drm::SyncobjDestroy {
            handle: self.handle,
            pad: 0,
        };
        let _ = self
            .device
            .node()
            .call("destroying a syncobj", drm::SYNCOBJ_DESTROY, destroy);
    }
}
