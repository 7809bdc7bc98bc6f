//! The client's memory. The kernel does the copying, so a bad pointer is an error, not a crash.
//! Most arguments lie on the caller's stack, which is known to be good and is copied directly.

use std::mem::MaybeUninit;
use std::ops::Range;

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
        copy(into.as_mut_ptr(), address as *const u8, into.len(), address)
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
            address,
        )
    }
}

thread_local! {
    static STACK: Range<u64> = thread_stack().unwrap_or_default();
}

fn thread_stack() -> Option<Range<u64>> {
    let mut attributes = MaybeUninit::uninit();
    let (mut start, mut size_bytes) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once the first call has filled them in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size_bytes);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some(start as u64..start as u64 + size_bytes as u64)
}

/// Whether the bytes lie in the frames of our callers. A coroutine's own stack does not count.
fn is_in_live_frames(address: u64, length: usize) -> bool {
    let here = &raw const length as u64;
    let end = address.saturating_add(length as u64);
    STACK.with(|stack| stack.contains(&here) && here <= address && end <= stack.end)
}

/// `client` is whichever of the two addresses the client gave.
fn copy(to: *mut u8, from: *const u8, length: usize, client: u64) -> Result<()> {
    if length == 0 {
        return Ok(());
    }
    if is_in_live_frames(client, length) {
        // SAFETY: both ranges are mapped, and the target is ours or covered by `User::new`.
        unsafe { to.copy_from(from, length) };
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
