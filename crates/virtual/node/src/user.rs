//! The client's memory. The kernel does the copying, so a bad pointer is an error, not a crash.

use russet_ioctl::check;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{Errno, Result, checked};

/// The right to follow the pointers of one call.
#[derive(Clone, Copy)]
pub struct User(());

impl User {
    /// # Safety
    /// Whatever writable memory the call's pointers name must be the call's to overwrite.
    pub unsafe fn new() -> Self {
        Self(())
    }

    pub fn read(self, address: u64, into: &mut [u8]) -> Result<()> {
        copy(into.as_mut_ptr(), address as *const u8, into.len())
    }

    pub fn read_array<T: FromBytes + IntoBytes>(self, address: u64, count: u32) -> Result<Vec<T>> {
        let count = checked(check::array::<T>(count))?;
        let mut array: Vec<T> = (0..count).map(|_| T::new_zeroed()).collect();
        self.read(address, array.as_mut_bytes())?;
        Ok(array)
    }

    pub fn write<T: IntoBytes + Immutable + ?Sized>(self, address: u64, value: &T) -> Result<()> {
        copy(
            address as *mut u8,
            value.as_bytes().as_ptr(),
            size_of_val(value),
        )
    }
}

fn copy(to: *mut u8, from: *const u8, length: usize) -> Result<()> {
    if length == 0 {
        return Ok(());
    }
    let local = libc::iovec {
        iov_base: to.cast(),
        iov_len: length,
    };
    let remote = libc::iovec {
        iov_base: from.cast_mut().cast(),
        iov_len: length,
    };
    // SAFETY: the kernel checks both ranges, and the target is ours or covered by `User::new`.
    let copied = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    if usize::try_from(copied) == Ok(length) {
        return Ok(());
    }
    let forbidden =
        copied < 0 && matches!(crate::descriptor::last_error(), Errno::NOSYS | Errno::PERM);
    if !forbidden || to.is_null() || from.is_null() {
        return Err(Errno::FAULT);
    }
    // SAFETY: where a sandbox forbids the checked copy, the client's pointers are taken on trust,
    // as any library takes them.
    unsafe { to.copy_from(from, length) };
    Ok(())
}
