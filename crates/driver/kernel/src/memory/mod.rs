//! Page tables, and the kernel's own objects in them.

mod firmware;
mod object;
mod page_table;
mod space;

use alloc::vec::Vec;

pub use firmware::{FirmwareMemory, set_context};
pub use object::Object;
pub use page_table::{PageTable, Pages};
pub use space::{Holder, Space};

use crate::Result;

pub fn zeroed(size_bytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size_bytes)?;
    bytes.resize(size_bytes, 0);
    Ok(bytes)
}
