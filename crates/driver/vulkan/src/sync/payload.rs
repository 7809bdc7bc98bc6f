//! The syncobj behind a fence or semaphore, which an import can replace for a while or for good.

use std::os::fd::{BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::sync::{Arc, Mutex};

use russet_drm::{SyncPoint, Syncobj};

use crate::device::Device;
use crate::error::{Error, Result};
use crate::lock;

/// A point that a submission waits for or signals. It keeps its syncobj alive.
#[derive(Clone)]
pub struct Dependency {
    pub syncobj: Arc<Syncobj>,
    /// 0 for a binary syncobj.
    pub value: u64,
}

impl Dependency {
    pub fn point(&self) -> SyncPoint {
        self.syncobj.point(self.value)
    }
}

/// Imports from an application's descriptor. Success closes it; failure leaves it open.
pub fn take_descriptor<T>(
    fd: RawFd,
    import: impl FnOnce(BorrowedFd) -> russet_drm::Result<T>,
) -> Result<T> {
    if fd < 0 {
        return Err(Error::Refused(
            ash::vk::Result::ERROR_INVALID_EXTERNAL_HANDLE,
        ));
    }
    // SAFETY: the application keeps the descriptor open during the call.
    let imported = import(unsafe { BorrowedFd::borrow_raw(fd) }).map_err(Error::BadImport)?;
    // SAFETY: a successful import makes the descriptor the driver's.
    drop(unsafe { OwnedFd::from_raw_fd(fd) });
    Ok(imported)
}

/// What a descriptor stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transference {
    /// The syncobj itself.
    Reference,
    /// The fence that it holds at the moment, as a sync file.
    Copy,
}

struct Slots {
    permanent: Arc<Syncobj>,
    temporary: Option<Arc<Syncobj>>,
    /// The queue's serial number for the last submission that signals it.
    signal_serial: u64,
    /// Whether anything but this device may ever have signalled it.
    shared: bool,
}

pub struct Payload(Mutex<Slots>);

impl Payload {
    pub fn new(syncobj: Syncobj) -> Self {
        Self(Mutex::new(Slots {
            permanent: Arc::new(syncobj),
            temporary: None,
            signal_serial: 0,
            shared: false,
        }))
    }

    pub fn current(&self) -> Arc<Syncobj> {
        let slots = lock(&self.0);
        slots.temporary.as_ref().unwrap_or(&slots.permanent).clone()
    }

    pub fn is_shared(&self) -> bool {
        lock(&self.0).shared
    }

    /// The syncobj for a wait, which uses up a temporary import.
    pub fn consume(&self) -> Arc<Syncobj> {
        let mut slots = lock(&self.0);
        slots
            .temporary
            .take()
            .unwrap_or_else(|| slots.permanent.clone())
    }

    /// The syncobj for the submission numbered `serial` to signal.
    pub fn signalled_by(&self, serial: u64) -> Arc<Syncobj> {
        lock(&self.0).signal_serial = serial;
        self.current()
    }

    /// Drops a temporary import and leaves the permanent syncobj unsignalled.
    pub fn reset(&self) -> Result {
        let mut slots = lock(&self.0);
        slots.temporary = None;
        Ok(slots.permanent.reset()?)
    }

    /// Makes it signalled until the next wait or reset.
    pub fn signal_temporarily(&self, device: &Device) -> Result {
        lock(&self.0).temporary = Some(Arc::new(Syncobj::new(&device.kernel, true)?));
        Ok(())
    }

    pub fn import(
        &self,
        device: &Device,
        fd: RawFd,
        kind: Transference,
        temporary: bool,
    ) -> Result {
        let syncobj = Arc::new(match kind {
            // Vulkan lets -1 stand for a sync file that has signalled.
            Transference::Copy if fd == -1 => return self.signal_temporarily(device),
            Transference::Copy => {
                take_descriptor(fd, |fd| Syncobj::from_sync_file(&device.kernel, fd))?
            }
            Transference::Reference => {
                take_descriptor(fd, |fd| Syncobj::import(&device.kernel, fd))?
            }
        });
        let mut slots = lock(&self.0);
        slots.shared = true;
        if temporary {
            slots.temporary = Some(syncobj);
        } else {
            slots.permanent = syncobj;
        }
        Ok(())
    }

    pub fn export(&self, device: &Device, kind: Transference) -> Result<RawFd> {
        let fd = match kind {
            Transference::Reference => {
                lock(&self.0).shared = true;
                self.current().export()?
            }
            Transference::Copy => {
                // A sync file needs a fence that the kernel already has.
                let serial = lock(&self.0).signal_serial;
                device.queue.wait_until_launched(serial)?;
                let syncobj = self.consume();
                let file = syncobj.export_sync_file()?;
                syncobj.reset()?;
                file
            }
        };
        Ok(fd.into_raw_fd())
    }
}
