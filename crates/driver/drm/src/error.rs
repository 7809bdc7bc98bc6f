//! What can go wrong between the driver and the kernel.

use std::io;

use crate::Window;

/// A failure of the kernel interface.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The kernel refused a call.
    #[error("{call} failed: {source}")]
    Call {
        /// What was asked.
        call: &'static str,
        /// The kernel's answer.
        source: io::Error,
    },
    /// The node belongs to another kernel driver.
    #[error("the render node's driver is {0:?}, not \"asahi\"")]
    ForeignDriver(String),
    /// The GPU is not one that this driver programs.
    #[error("GPU G{generation}{variant} is not an M4 or an A18 Pro")]
    UnsupportedGpu {
        /// The reported generation.
        generation: u32,
        /// The reported variant letter.
        variant: char,
    },
    /// The kernel's address limits leave no room for the hardware's fixed windows.
    #[error("the kernel's GPU address range cannot hold the shader heap and the render context")]
    AddressLayout,
    /// An address window has no gap that large.
    #[error("no room for {size_bytes} bytes in the {window:?} address window")]
    OutOfAddresses {
        /// The window.
        window: Window,
        /// The size asked for.
        size_bytes: u64,
    },
}

/// The result of a call into this crate.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn last(call: &'static str) -> Self {
        Self::Call {
            call,
            source: io::Error::last_os_error(),
        }
    }

    /// The kernel's error number, if it gave one.
    pub fn errno(&self) -> Option<i32> {
        match self {
            Self::Call { source, .. } => source.raw_os_error(),
            _ => None,
        }
    }

    /// Whether memory, addresses or descriptors ran out.
    pub fn is_exhaustion(&self) -> bool {
        matches!(self, Self::OutOfAddresses { .. })
            || matches!(
                self.errno(),
                Some(libc::ENOMEM | libc::ENOSPC | libc::EMFILE | libc::ENFILE)
            )
    }
}
