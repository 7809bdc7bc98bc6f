//! What can go wrong.

use alloc::collections::TryReserveError;
use core::fmt;

pub type Result<T> = core::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    NoMemory,
    /// A request breaks this rule.
    Invalid(&'static str),
    /// The hardware has no more of these.
    Exhausted(&'static str),
    /// The request can succeed once work in flight has finished.
    Busy,
    /// The GPU faulted in this address space, which takes no more work.
    Faulted,
    /// The firmware retired the work and did not run it.
    NotRun,
    /// The firmware did not do this in time.
    TimedOut(&'static str),
    /// The firmware has crashed or hung. Only a new start helps.
    DeviceLost,
}

impl Error {
    /// Linux's number for it.
    pub const fn errno(self) -> i32 {
        const EIO: i32 = 5;
        const ENOMEM: i32 = 12;
        const EBUSY: i32 = 16;
        const ENODEV: i32 = 19;
        const EINVAL: i32 = 22;
        const ENOSPC: i32 = 28;
        const ETIMEDOUT: i32 = 110;
        match self {
            Self::NoMemory => ENOMEM,
            Self::Invalid(_) => EINVAL,
            Self::Exhausted(_) => ENOSPC,
            Self::Busy => EBUSY,
            Self::Faulted | Self::NotRun => EIO,
            Self::TimedOut(_) => ETIMEDOUT,
            Self::DeviceLost => ENODEV,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoMemory => f.write_str("out of memory"),
            Self::Invalid(rule) => f.write_str(rule),
            Self::Exhausted(what) => write!(f, "out of {what}"),
            Self::Busy => f.write_str("work is still in flight"),
            Self::Faulted => f.write_str("the GPU faulted in this address space"),
            Self::NotRun => f.write_str("the firmware retired the work and did not run it"),
            Self::TimedOut(what) => write!(f, "the firmware did not {what} in time"),
            Self::DeviceLost => f.write_str("the firmware has stopped"),
        }
    }
}

impl core::error::Error for Error {}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::NoMemory
    }
}

pub fn require(condition: bool, rule: &'static str) -> Result<()> {
    condition.then_some(()).ok_or(Error::Invalid(rule))
}
