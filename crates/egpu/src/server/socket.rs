//! A Unix socket that only its user can connect to.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::{Errno, FdFlags};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketType};

use super::TICK;
use crate::Result;
use crate::error::{During, require};

/// Removes its file when it is dropped.
pub struct Socket {
    listener: UnixListener,
    path: PathBuf,
}

impl Socket {
    /// Replaces a socket that a dead server left behind, and nothing else.
    pub fn bind(path: &Path) -> Result<Self> {
        let action = format!("listen on {}", path.display());
        if let Ok(existing) = path.symlink_metadata() {
            require!(
                existing.file_type().is_socket(),
                "{} exists and is no socket",
                path.display()
            );
            let is_stale = UnixStream::connect(path)
                .is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
            require!(is_stale, "{} is in use", path.display());
            fs::remove_file(path).during(&action)?;
        }
        let socket = net::socket(AddressFamily::UNIX, SocketType::STREAM, None).during(&action)?;
        rustix::io::fcntl_setfd(&socket, FdFlags::CLOEXEC).during(&action)?;
        net::bind(&socket, &SocketAddrUnix::new(path).during(&action)?).during(&action)?;
        let socket = Self {
            listener: socket.into(),
            path: path.into(),
        };
        // Nobody can connect before `listen`, so there is no moment at which the socket is open to others.
        fs::set_permissions(path, fs::Permissions::from_mode(0o600)).during(&action)?;
        net::listen(&socket.listener, 1).during(&action)?;
        Ok(socket)
    }

    /// Waits one tick for a client.
    pub fn accept(&self) -> Result<Option<UnixStream>> {
        let timeout = Timespec {
            tv_sec: 0,
            tv_nsec: TICK.subsec_nanos().into(),
        };
        match rustix::event::poll(
            &mut [PollFd::new(&self.listener, PollFlags::IN)],
            Some(&timeout),
        ) {
            Ok(0) | Err(Errno::INTR) => Ok(None),
            ready => {
                ready.during("wait for a client")?;
                Ok(Some(self.listener.accept().during("accept a client")?.0))
            }
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}
