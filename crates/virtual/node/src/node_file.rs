//! The node's descriptors.
//!
//! Each open makes an empty memfd of a telltale size. So one `fstat` recognises it, in any process
//! and under any number, and `dup`, `fcntl` and `close` need no interception.

use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::os::fd::{OwnedFd, RawFd};
use std::sync::{Arc, Mutex};

use russet_ioctl::check::MAX_BUFFER_BYTES;
use russet_memory::Backing;
use rustix::fs::{FlockOperation, MemfdFlags};

use crate::client::Client;
use crate::descriptor::{self, FileId};
use crate::per_process::{PerProcess, lock};
use crate::{Errno, Result};

const TELLTALE_SIZE: i64 = 0x7275_7373_6574;

/// Buffer n is mapped at this offset plus n times the largest buffer.
const FIRST_BUFFER_OFFSET: u64 = 1 << 48;

struct OpenNode {
    client: Arc<Mutex<Client>>,
    /// A second open of the file. It can take the file's lock once the client has closed it.
    witness: Option<OwnedFd>,
}

static OPEN: PerProcess<Mutex<HashMap<FileId, OpenNode>>> = PerProcess::new();

/// Opens the render node.
pub fn open(close_on_exec: bool) -> Result<RawFd> {
    let is_closed = |witness: &OwnedFd| {
        rustix::fs::flock(witness, FlockOperation::NonBlockingLockExclusive).is_ok()
    };
    lock(OPEN.get()).retain(|_, node| !node.witness.as_ref().is_some_and(is_closed));
    let file = rustix::fs::memfd_create("russet-render-node", MemfdFlags::CLOEXEC)?;
    rustix::fs::ftruncate(&file, TELLTALE_SIZE.cast_unsigned())?;
    rustix::fs::flock(&file, FlockOperation::NonBlockingLockExclusive)?;
    descriptor::hand_out(file, close_on_exec)
}

/// Whether a file with this status is an open render node.
pub fn is_node(size_bytes: i64, has_links: bool) -> bool {
    size_bytes == TELLTALE_SIZE && !has_links
}

/// The client behind a descriptor, or `None` if that is not the node.
pub fn client(fd: RawFd) -> Option<Arc<Mutex<Client>>> {
    let fd = descriptor::borrow(fd).ok()?;
    let status = rustix::fs::fstat(fd)
        .ok()
        .filter(|status| is_node(status.st_size, status.st_nlink != 0))?;
    let fresh = || OpenNode {
        client: Arc::default(),
        witness: descriptor::reopen(fd).ok(),
    };
    Some(
        lock(OPEN.get())
            .entry(FileId::from_status(&status))
            .or_insert_with(fresh)
            .client
            .clone(),
    )
}

pub fn buffer_offset(handle: u32) -> u64 {
    FIRST_BUFFER_OFFSET + u64::from(handle) * MAX_BUFFER_BYTES
}

/// A quick test, with no system call and no allocation, that rules out all ordinary mappings.
pub fn may_be_buffer_offset(offset: i64) -> bool {
    offset >= FIRST_BUFFER_OFFSET.cast_signed()
}

/// Maps a buffer, or gives `None` if `fd` is not the node.
///
/// # Safety
/// As for `mmap`: with `MAP_FIXED`, whatever lies at `address` is replaced.
pub unsafe fn map(
    address: *mut c_void,
    length: usize,
    protection: c_int,
    flags: c_int,
    fd: RawFd,
    offset: i64,
) -> Option<Result<*mut c_void>> {
    let client = client(fd)?;
    let map = || {
        let offset = offset
            .cast_unsigned()
            .checked_sub(FIRST_BUFFER_OFFSET)
            .ok_or(Errno::INVAL)?;
        let handle = u32::try_from(offset / MAX_BUFFER_BYTES).map_err(|_| Errno::INVAL)?;
        let buffer = lock(&client)
            .buffers
            .get(handle)
            .map_err(|_| Errno::INVAL)?
            .buffer
            .clone();
        if !offset.is_multiple_of(MAX_BUFFER_BYTES)
            || !buffer.holds(0, length as u64)
            || flags & libc::MAP_SHARED == 0
        {
            return Err(Errno::INVAL);
        }
        buffer.expose();
        let placement = libc::MREMAP_MAYMOVE
            | if flags & libc::MAP_FIXED != 0 {
                libc::MREMAP_FIXED
            } else {
                0
            };
        // SAFETY: an old size of zero asks for a second view of shared pages and leaves ours alone.
        let view =
            unsafe { libc::mremap(buffer.base().as_ptr().cast(), 0, length, placement, address) };
        if view == libc::MAP_FAILED {
            return Err(descriptor::last_error());
        }
        if protection != libc::PROT_READ | libc::PROT_WRITE {
            // SAFETY: the view was made just now, and nothing uses it yet.
            unsafe { libc::mprotect(view, length, protection) };
        }
        Ok(view)
    };
    Some(map())
}
