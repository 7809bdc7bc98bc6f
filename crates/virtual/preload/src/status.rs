//! `stat` and its variants, which must show the node as a character device.

use std::ffi::{c_char, c_int, c_uint};

use russet_node::device_tree::{MAJOR, MINOR};

use crate::path::Path;

const NODE_MODE: libc::mode_t = libc::S_IFCHR | 0o666;

/// A structure that describes a file.
trait Status {
    fn is_open_node(&self) -> bool;
    fn become_node(&mut self);
}

impl Status for libc::stat {
    fn is_open_node(&self) -> bool {
        russet_node::is_node(self.st_size, self.st_nlink != 0)
    }

    fn become_node(&mut self) {
        (self.st_mode, self.st_rdev, self.st_size, self.st_nlink) =
            (NODE_MODE, libc::makedev(MAJOR, MINOR), 0, 1);
    }
}

impl Status for libc::statx {
    fn is_open_node(&self) -> bool {
        russet_node::is_node(self.stx_size.cast_signed(), self.stx_nlink != 0)
    }

    fn become_node(&mut self) {
        (self.stx_mode, self.stx_size, self.stx_nlink) = (NODE_MODE as u16, 0, 1);
        (self.stx_rdev_major, self.stx_rdev_minor) = (MAJOR, MINOR);
    }
}

/// # Safety
/// If `result` is zero, `status` must have been filled.
unsafe fn disguise(result: c_int, status: *mut impl Status, named_node: bool) -> c_int {
    if result == 0 {
        // SAFETY: the caller's promise.
        let status = unsafe { &mut *status };
        if named_node || status.is_open_node() {
            status.become_node();
        }
    }
    result
}

macro_rules! statuses {
    ($($name:ident($($before:ident),* $(; $path:ident $(, $middle:ident: $middle_type:ty)*)? => $status:ty $(, $after:ident)?);)*) => {$(
        /// # Safety
        /// As for the C function.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(
            $($before: c_int,)* $($path: *const c_char, $($middle: $middle_type,)*)? status: *mut $status $(, $after: c_int)?
        ) -> c_int {
            // SAFETY: the caller passes a C string, and room for a status that success fills.
            unsafe {
                $(let $path = Path::new($path);)?
                let result = call_next!($name(
                    $($before => c_int,)* $($path.as_ptr() => *const c_char, $($middle => $middle_type,)*)?
                    status => *mut $status $(, $after => c_int)?
                ) -> c_int, -1);
                disguise(result, status, [$($path.is_node)?].contains(&true))
            }
        }
    )*};
}

// On 64-bit Linux `stat64` is `stat`. Programs built before glibc 2.33 call the `__x` names.
statuses! {
    stat(; path => libc::stat);
    stat64(; path => libc::stat);
    lstat(; path => libc::stat);
    lstat64(; path => libc::stat);
    fstat(fd => libc::stat);
    fstat64(fd => libc::stat);
    fstatat(folder; path => libc::stat, flags);
    fstatat64(folder; path => libc::stat, flags);
    __xstat(version; path => libc::stat);
    __xstat64(version; path => libc::stat);
    __fxstat(version, fd => libc::stat);
    __fxstat64(version, fd => libc::stat);
    statx(folder; path, flags: c_int, mask: c_uint => libc::statx);
}
