//! Memory that a display server maps too.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr::NonNull;

/// A mapping of an anonymous file.
pub struct SharedMemory(NonNull<[u8]>);

// SAFETY: the mapping is owned, like a box.
unsafe impl Send for SharedMemory {}

impl SharedMemory {
    /// The memory, and the descriptor to send to the server.
    pub fn new(size_bytes: usize) -> io::Result<(Self, OwnedFd)> {
        // SAFETY: the name is a C string.
        let fd = unsafe { libc::memfd_create(c"russet-frame".as_ptr(), libc::MFD_CLOEXEC) };
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new.
        let file = unsafe { std::fs::File::from_raw_fd(fd) };
        file.set_len(size_bytes as u64)?;
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a mapping at an address of the kernel's choice disturbs no memory.
        let start = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                size_bytes,
                protection,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0,
            )
        };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        let start = start.ok_or_else(io::Error::last_os_error)?;
        Ok((
            Self(NonNull::slice_from_raw_parts(start, size_bytes)),
            file.into(),
        ))
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping lives as long as `self`, and the server only reads it.
        unsafe { self.0.as_mut() }
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours and no borrow of it is left.
        unsafe { libc::munmap(self.0.as_ptr().cast(), self.0.len()) };
    }
}
