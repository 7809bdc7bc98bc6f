//! `open` and its variants.

use std::ffi::{c_char, c_int, c_uint};

use crate::next::fail;
use crate::path::Path;

macro_rules! opens {
    ($($name:ident($($before:ident: $before_type:ty)?; $($after:ident: $after_type:ty)?);)*) => {$(
        /// # Safety
        /// As for the C function.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($before: $before_type,)? path: *const c_char, flags: c_int $(, $after: $after_type)?) -> c_int {
            // SAFETY: the caller passes a C string.
            let path = unsafe { Path::new(path) };
            if path.is_node {
                return russet_node::open(flags & libc::O_CLOEXEC != 0).unwrap_or_else(fail);
            }
            // SAFETY: the caller's arguments, with a valid path.
            unsafe {
                call_next!($name($($before => $before_type,)? path.as_ptr() => *const c_char, flags => c_int $(, $after => $after_type)?) -> c_int, -1)
            }
        }
    )*};
}

opens! {
    open(; mode: c_uint);
    open64(; mode: c_uint);
    __open_2(;);
    __open64_2(;);
    openat(folder: c_int; mode: c_uint);
    openat64(folder: c_int; mode: c_uint);
    __openat_2(folder: c_int;);
    __openat64_2(folder: c_int;);
}
