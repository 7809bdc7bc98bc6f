//! `ioctl` and `mmap`. Others' calls go straight to the kernel: an allocator may call `mmap`
//! before anything, even `dlsym`, is safe to use.

use std::ffi::{c_int, c_long, c_ulong, c_void};

use crate::next::fail;

/// # Safety
/// As for the C function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    // SAFETY: the caller offers the memory that the request names. The kernel, too, reads only 32 bits.
    match unsafe { russet_node::ioctl(fd, request as u32, argument as u64) } {
        Some(result) => result.map_or_else(fail, |()| 0),
        // SAFETY: the caller's arguments.
        None => unsafe {
            libc::syscall(libc::SYS_ioctl, c_long::from(fd), request, argument) as c_int
        },
    }
}

/// # Safety
/// As for the C function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mmap(
    address: *mut c_void,
    length: usize,
    protection: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    if russet_node::may_be_buffer_offset(offset)
        // SAFETY: the caller's arguments.
        && let Some(result) = unsafe { russet_node::map(address, length, protection, flags, fd, offset) }
    {
        return result.unwrap_or_else(|error| {
            fail(error);
            libc::MAP_FAILED
        });
    }
    let [protection, flags, fd] = [protection, flags, fd].map(c_long::from);
    // SAFETY: the caller's arguments.
    unsafe {
        libc::syscall(
            libc::SYS_mmap,
            address,
            length,
            protection,
            flags,
            fd,
            offset,
        ) as *mut c_void
    }
}

/// # Safety
/// As for the C function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mmap64(
    address: *mut c_void,
    length: usize,
    protection: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    // SAFETY: the two are one function on 64-bit Linux.
    unsafe { mmap(address, length, protection, flags, fd, offset) }
}
