//! Executable memory. It is writable first and executable after, never both.

use std::ffi::c_void;
use std::ptr;

use russet_lanes::Lanes;
use rustix::mm::{MapFlags, MprotectFlags, ProtFlags};

use super::abi::{Entry, Environment};

pub struct Code {
    base: *mut c_void,
    size_bytes: usize,
}

// SAFETY: the memory never changes once it is made.
unsafe impl Send for Code {}
// SAFETY: as for `Send`.
unsafe impl Sync for Code {}

impl Code {
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let (size_bytes, protection) = (bytes.len(), ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: the kernel chooses the address, so nothing is overwritten.
        let base = unsafe {
            rustix::mm::mmap_anonymous(ptr::null_mut(), size_bytes, protection, MapFlags::PRIVATE)
        }
        .ok()?;
        let code = Self { base, size_bytes };
        // SAFETY: the mapping is fresh, writable and this large.
        unsafe {
            base.cast::<u8>()
                .copy_from_nonoverlapping(bytes.as_ptr(), size_bytes)
        };
        // SAFETY: the mapping is ours alone.
        unsafe {
            rustix::mm::mprotect(base, size_bytes, MprotectFlags::READ | MprotectFlags::EXEC)
        }
        .ok()?;
        Some(code)
    }

    /// # Safety
    /// The code must begin with an [`Entry`], `entry` must be the offset of a place that it can
    /// jump to, and the frame and environment must hold all that the code reaches.
    #[inline]
    pub unsafe fn call(&self, frame: *mut Lanes, environment: &mut Environment, entry: u32) -> u32 {
        // SAFETY: the caller's promise.
        unsafe {
            std::mem::transmute::<*mut c_void, Entry>(self.base)(
                frame,
                environment,
                self.base.cast::<u8>().add(entry as usize),
            )
        }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and a call borrows `self`, so none is running.
        _ = unsafe { rustix::mm::munmap(self.base, self.size_bytes) };
    }
}
