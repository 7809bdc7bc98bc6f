//! Sync files. Each is one end of a socket pair; the fence's owner sends the status through the
//! other. So it can be polled, and if the owner dies first it reads as an error.

use std::collections::HashMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Mutex;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

use super::fence::{decode_status, encode_status};
use super::{Fence, Status};
use crate::descriptor::{self, FileId};
use crate::per_process::{PerProcess, lock};
use crate::{Errno, Result};

/// The pending sync files that this process made or is watching.
static PENDING: PerProcess<Mutex<HashMap<FileId, Fence>>> = PerProcess::new();

pub fn export(fence: &Fence) -> Result<OwnedFd> {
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

pub fn import(file: BorrowedFd) -> Result<Fence> {
    if !is_sync_file(file) {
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

pub fn is_sync_file(file: BorrowedFd) -> bool {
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
