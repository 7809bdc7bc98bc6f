//! Why a request fails, and the one place where that becomes an errno.

use std::io;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{length} bytes at {address:#x} are not in the guest's shared memory")]
    NotMemory { address: u64, length: u64 },
    #[error("{length} bytes at bus address {bus:#x} are not mapped")]
    NotMapped { bus: u64, length: u64 },
    #[error("{length} more bytes would exceed the budget of {limit} {unit}")]
    OverBudget {
        length: u64,
        limit: u64,
        unit: &'static str,
    },
    #[error("the device has vanished")]
    Gone,
    #[error("the device still reads as 0xffff0001 after its reset; power-cycle it")]
    StuckAfterReset,
    #[error("{0}")]
    Invalid(String),
    /// The host's side of the device failed.
    #[error("{0}")]
    Host(String),
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
}

impl Error {
    /// Linux's number, which these errors have on macOS too.
    pub fn errno(&self) -> u16 {
        let errno = match self {
            Self::NotMemory { .. } => libc::EFAULT,
            Self::NotMapped { .. } => libc::ENOENT,
            Self::OverBudget { .. } => libc::ENOSPC,
            Self::Gone | Self::StuckAfterReset => libc::ENODEV,
            Self::Invalid(_) => libc::EINVAL,
            Self::Host(_) | Self::Io { .. } => libc::EIO,
        };
        errno as u16
    }
}

/// Says what was being done when a system call failed.
pub(crate) trait During<T> {
    fn during(self, action: &str) -> Result<T>;
}

impl<T, E: Into<io::Error>> During<T> for std::result::Result<T, E> {
    fn during(self, action: &str) -> Result<T> {
        self.map_err(|cause| Error::Io {
            action: action.into(),
            cause: cause.into(),
        })
    }
}

/// Returns [`Error::Invalid`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
