//! The rules of the Asahi interface, as far as an argument alone can break them.
//!
//! Each function is named for its ioctl, and gives what the argument asks for.

mod commands;
mod objects;

pub use commands::{Work, commands, submit, sync_item, timestamp};
pub use objects::*;
use zerocopy::{FromBytes, IntoBytes};

use crate::errno::require;
use crate::{Errno, Result};

/// The most that a buffer may have.
pub const MAX_BUFFER_BYTES: u64 = 1 << 36;
const MAX_ARRAY_BYTES: usize = 16 << 20;

/// Refuses an array argument that is too large to copy.
pub fn array<T>(count: u32) -> Result<usize> {
    let count = count as usize;
    (size_of::<T>().saturating_mul(count) <= MAX_ARRAY_BYTES)
        .then_some(count)
        .ok_or(Errno::NOMEM)
}

/// Reads a structure from a client that may know a shorter or a longer version of it.
fn extend_with_zeros<T: FromBytes + IntoBytes>(bytes: &[u8]) -> Result<T> {
    require(bytes.iter().skip(size_of::<T>()).all(|&byte| byte == 0))?;
    let mut value = T::new_zeroed();
    for (to, from) in value.as_mut_bytes().iter_mut().zip(bytes) {
        *to = *from;
    }
    Ok(value)
}
