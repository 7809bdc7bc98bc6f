//! Sorts paths into the node, its device tree, and all others.

use std::ffi::{CStr, CString, c_char};

use russet_node::device_tree;

pub struct Path {
    given: *const c_char,
    redirected: Option<CString>,
    pub is_node: bool,
}

impl Path {
    /// # Safety
    /// `given` must be null or a C string that outlives the result.
    pub unsafe fn new(given: *const c_char) -> Self {
        // SAFETY: the caller's promise.
        let string = (!given.is_null()).then(|| unsafe { CStr::from_ptr(given) });
        let bytes = string.map_or(&[][..], CStr::to_bytes);
        Self {
            given,
            redirected: redirect(bytes),
            is_node: bytes == device_tree::NODE_PATH.as_bytes(),
        }
    }

    /// The path to hand to the C library.
    pub fn as_ptr(&self) -> *const c_char {
        self.redirected.as_deref().map_or(self.given, CStr::as_ptr)
    }
}

fn redirect(path: &[u8]) -> Option<CString> {
    let lies_in =
        |folder: &&str| matches!(path.strip_prefix(folder.as_bytes()), Some([] | [b'/', ..]));
    if !device_tree::REPLACED.iter().any(lies_in) {
        return None;
    }
    // SAFETY: the name is a C string.
    let root = unsafe { libc::getenv(device_tree::VARIABLE.as_ptr()) };
    // SAFETY: a result that is not null is a C string, and it is copied at once.
    let root = (!root.is_null()).then(|| unsafe { CStr::from_ptr(root) }.to_bytes())?;
    CString::new([root, path].concat()).ok()
}
