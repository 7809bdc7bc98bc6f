//! Addresses as the GPU sees them.

use std::fmt;

/// The size of a GPU page, whatever the host's is.
pub const PAGE_BYTES: u64 = 16 * 1024;

/// A virtual address of the GPU.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GpuVa(pub u64);

/// Wraps like the hardware's adders; a wrapped address is simply unmapped.
impl std::ops::Add<u64> for GpuVa {
    type Output = Self;

    #[inline]
    fn add(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

impl fmt::Display for GpuVa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

impl fmt::Debug for GpuVa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
