//! Sync files. Each is one end of a socket pair; the fence's owner sends the status through the
//! other. So it can be polled, and if the owner dies first it reads as an error.
//!
//! A fence that has succeeded has nothing to send, and drivers export one for each submission to
//! learn its outcome. Its file is a ready eventfd, which is cheaper to make and close.

use std::collections::HashMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{LazyLock, Mutex};

use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::fs::{FileType, OFlags};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

use super::fence::{decode_status, encode_status};
use super::{Fence, Status};
use crate::descriptor::{self, FileId};
use crate::per_process::{PerProcess, lock};
use crate::{Errno, Result};

/// The pending sync files that this process made or is watching.
static PENDING: PerProcess<Mutex<HashMap<FileId, Fence>>> = PerProcess::new();

/// Tells our eventfds from a program's own. It means nothing to an eventfd.
const TELLTALE_FLAG: OFlags = OFlags::APPEND;

/// False on a kernel that drops the flag, or that gives eventfds a file type.
static KNOWS_OUR_EVENTFDS: LazyLock<bool> =
    LazyLock::new(|| succeeded_file().is_ok_and(|file| has_succeeded(file.as_fd())));

/// The file closes on `exec`.
pub fn export(fence: &Fence) -> Result<OwnedFd> {
    if fence.status() == Some(Ok(())) && *KNOWS_OUR_EVENTFDS {
        return succeeded_file();
    }
    let (file, sender) = rustix::net::socketpair(
        AddressFamily::UNIX,
        SocketType::SEQPACKET,
        SocketFlags::CLOEXEC,
        None,
    )?;
    let sender = if fence.is_pending() {
        descriptor::keep(sender)?
    } else {
        sender
    };
    fence.then(move |status| {
        let code = encode_status(status);
        // This fails only if nobody holds the sync file any more.
        _ = rustix::net::send(sender, &code.to_ne_bytes(), SendFlags::NOSIGNAL);
    });
    if fence.is_pending() {
        remember(FileId::of(&file)?, fence);
    }
    Ok(file)
}

/// Fails with `EINVAL` if the file is no sync file.
pub fn import(file: BorrowedFd) -> Result<Fence> {
    if has_succeeded(file) {
        return Ok(Fence::signalled(Ok(())));
    }
    if !is_socket(file) {
        return Err(Errno::INVAL);
    }
    let id = FileId::of(file)?;
    if let Some(fence) = lock(PENDING.get()).get(&id) {
        return Ok(fence.clone());
    }
    if let Some(status) = status(file) {
        return Ok(Fence::signalled(status));
    }
    let (file, fence) = (descriptor::keep(file)?, Fence::default());
    let watched = fence.clone();
    super::spawn("russet-fence", move || {
        _ = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&file, PollFlags::IN)], None));
        watched.signal(status(file.as_fd()).unwrap_or(Err(Errno::IO)));
    })?;
    remember(id, &fence);
    Ok(fence)
}

fn succeeded_file() -> Result<OwnedFd> {
    let file = eventfd(1, EventfdFlags::CLOEXEC)?;
    rustix::fs::fcntl_setfl(&file, TELLTALE_FLAG)?;
    Ok(file)
}

fn has_succeeded(file: BorrowedFd) -> bool {
    rustix::fs::fcntl_getfl(file).is_ok_and(|flags| flags.contains(TELLTALE_FLAG))
        && rustix::fs::fstat(file)
            .is_ok_and(|status| FileType::from_raw_mode(status.st_mode) == FileType::Unknown)
}

fn is_socket(file: BorrowedFd) -> bool {
    rustix::net::sockopt::socket_type(file) == Ok(SocketType::SEQPACKET)
}

fn remember(id: FileId, fence: &Fence) {
    lock(PENDING.get()).insert(id, fence.clone());
    fence.then(move |_| drop(lock(PENDING.get()).remove(&id)));
}

fn status(file: BorrowedFd) -> Option<Status> {
    let mut code = [0; 4];
    match rustix::net::recv(file, &mut code, RecvFlags::PEEK | RecvFlags::DONTWAIT) {
        Err(Errno::AGAIN) => None,
        Ok((4, _)) => Some(decode_status(i32::from_ne_bytes(code))),
        _ => Some(Err(Errno::OWNERDEAD)),
    }
}
