//! Calls that only need their path sent to the device tree.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;

use crate::path::Path;

macro_rules! lookups {
    ($($name:ident($($before:ident: $before_type:ty)?; $($after:ident: $after_type:ty),*) -> $result:ty, $missing:expr;)*) => {$(
        /// # Safety
        /// As for the C function.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($before: $before_type,)? path: *const c_char $(, $after: $after_type)*) -> $result {
            // SAFETY: the caller passes a C string.
            let path = unsafe { Path::new(path) };
            // SAFETY: the caller's arguments, with a valid path.
            unsafe {
                call_next!($name($($before => $before_type,)? path.as_ptr() => *const c_char $(, $after => $after_type)*) -> $result, $missing)
            }
        }
    )*};
}

lookups! {
    access(; mode: c_int) -> c_int, -1;
    faccessat(folder: c_int; mode: c_int, flags: c_int) -> c_int, -1;
    fopen(; mode: *const c_char) -> *mut c_void, null_mut();
    fopen64(; mode: *const c_char) -> *mut c_void, null_mut();
    opendir(;) -> *mut c_void, null_mut();
    readlink(; target: *mut c_char, size: usize) -> isize, -1;
    __readlink_chk(; target: *mut c_char, size: usize, room: usize) -> isize, -1;
    realpath(; resolved: *mut c_char) -> *mut c_char, null_mut();
    __realpath_chk(; resolved: *mut c_char, room: usize) -> *mut c_char, null_mut();
}
