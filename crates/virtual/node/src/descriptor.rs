//! Descriptors that the node keeps for itself, and those that it hands out.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, OwnedFd, RawFd};

use rustix::fs::{Mode, OFlags};
use rustix::io::fcntl_dupfd_cloexec;

use crate::{Errno, Result};

/// Programs overwrite low descriptors that they did not open, so ours start here.
const FIRST_PRIVATE: RawFd = 256;

/// Names an open file across `dup` and descriptor passing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(fd: impl AsFd) -> Result<Self> {
        rustix::fs::fstat(fd).map(|status| Self::from_status(&status))
    }

    pub fn from_status(status: &rustix::fs::Stat) -> Self {
        Self {
            device: status.st_dev,
            inode: status.st_ino,
        }
    }
}

/// A duplicate that is out of the client's way.
pub fn keep(fd: impl AsFd) -> Result<OwnedFd> {
    fcntl_dupfd_cloexec(&fd, FIRST_PRIVATE).or_else(|_| fcntl_dupfd_cloexec(&fd, 0))
}

/// The same file, opened again, so that its locks and position are our own.
pub fn reopen(fd: impl AsFd) -> Result<OwnedFd> {
    let path = format!("/proc/self/fd/{}", fd.as_fd().as_raw_fd());
    keep(rustix::fs::open(
        path,
        OFlags::RDWR | OFlags::CLOEXEC,
        Mode::empty(),
    )?)
}

/// A duplicate for the client to own.
pub fn hand_out(fd: impl AsFd, close_on_exec: bool) -> Result<RawFd> {
    let copy = if close_on_exec {
        fcntl_dupfd_cloexec(fd, 0)
    } else {
        rustix::io::dup(fd)
    };
    copy.map(IntoRawFd::into_raw_fd)
}

/// A descriptor that the client named in a call.
pub fn borrow<'call>(fd: RawFd) -> Result<BorrowedFd<'call>> {
    if fd < 0 {
        Err(Errno::BADF)
    } else {
        // SAFETY: the number only goes to system calls, which refuse it if it is not open.
        Ok(unsafe { BorrowedFd::borrow_raw(fd) })
    }
}

pub fn last_error() -> Errno {
    Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)
}
