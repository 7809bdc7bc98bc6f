//! What an ioctl or a fence reports.

use alloc::collections::TryReserveError;

use russet_kernel::Error;

pub type Result<T> = core::result::Result<T, Errno>;

/// One of Linux's error numbers, which are the same on x86-64 and arm64. It is positive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub i32);

impl Errno {
    pub const NOENT: Self = Self(2);
    pub const AGAIN: Self = Self(11);
    pub const NOMEM: Self = Self(12);
    pub const FAULT: Self = Self(14);
    pub const NODEV: Self = Self(19);
    pub const INVAL: Self = Self(22);
    pub const CANCELED: Self = Self(125);
}

impl From<Error> for Errno {
    fn from(error: Error) -> Self {
        match error {
            // Clients repeat a call that gives this.
            Error::Busy => Self::AGAIN,
            _ => Self(error.errno()),
        }
    }
}

impl From<TryReserveError> for Errno {
    fn from(_: TryReserveError) -> Self {
        Self::NOMEM
    }
}

/// Refuses an argument that breaks a rule of the interface.
pub fn require(condition: bool) -> Result<()> {
    condition.then_some(()).ok_or(Errno::INVAL)
}
