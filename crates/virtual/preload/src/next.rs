//! Reaches the functions that this library hides.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

use russet_node::Errno;

/// Calls the next definition of a C function, or gives `$missing` if there is none.
macro_rules! call_next {
    ($name:ident($($argument:expr => $type:ty),*) -> $result:ty, $missing:expr) => {{
        static NEXT: crate::next::Symbol = crate::next::Symbol::new(concat!(stringify!($name), "\0"));
        match NEXT.address() {
            Some(address) => std::mem::transmute::<*mut std::ffi::c_void, unsafe extern "C" fn($($type),*) -> $result>(address)($($argument),*),
            None => {
                crate::next::fail(russet_node::Errno::NOSYS);
                $missing
            }
        }
    }};
}

pub struct Symbol {
    /// Ends in a zero byte.
    name: &'static str,
    address: AtomicPtr<c_void>,
}

impl Symbol {
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            address: AtomicPtr::new(std::ptr::null_mut()),
        }
    }

    pub fn address(&self) -> Option<*mut c_void> {
        let mut address = self.address.load(Ordering::Relaxed);
        if address.is_null() {
            // SAFETY: the name is a C string.
            address = unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr().cast()) };
            self.address.store(address, Ordering::Relaxed);
        }
        (!address.is_null()).then_some(address)
    }
}

/// Sets `errno` and gives -1.
pub fn fail(error: Errno) -> c_int {
    // SAFETY: the C library gives each thread a valid place for `errno`.
    unsafe { libc::__errno_location().write(error.raw_os_error()) };
    -1
}
