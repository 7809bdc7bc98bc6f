//! Carries the messages of one queue pair. Nothing here blocks, and a dead peer is only silence.
//!
//! Each end connects to the other's listener. Messages go forward on that stream, each behind its
//! length, and credits come back on it, a byte for each posted receive.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

const LENGTH_BYTES: usize = size_of::<u32>();

pub struct Cable {
    pub number: u32,
    listener: UnixListener,
    outgoing: Option<UnixStream>,
    incoming: Option<UnixStream>,
    credits_held: usize,
    credits_owed: usize,
    /// Progress through the current message of each direction, its length included.
    sent_bytes: usize,
    arrived_bytes: usize,
    arriving_length: [u8; LENGTH_BYTES],
}

fn socket_address(number: u32) -> io::Result<SocketAddr> {
    let name = format!("russet-simulated-apple-{number}");
    #[cfg(target_os = "linux")]
    return <SocketAddr as std::os::linux::net::SocketAddrExt>::from_abstract_name(name);
    #[cfg(not(target_os = "linux"))]
    SocketAddr::from_pathname(std::env::temp_dir().join(name))
}

/// The bytes that a non-blocking call moved, if any.
fn moved(result: io::Result<usize>) -> Option<usize> {
    result.ok().filter(|&bytes| bytes > 0)
}

impl Cable {
    pub fn new() -> Option<Self> {
        let (number, listener) = (0..100).find_map(|attempt| {
            let number = RandomState::new().hash_one(attempt) as u32 >> 8;
            Some((
                number,
                UnixListener::bind_addr(&socket_address(number).ok()?).ok()?,
            ))
        })?;
        listener.set_nonblocking(true).ok()?;
        Some(Self {
            number,
            listener,
            outgoing: None,
            incoming: None,
            credits_held: 0,
            credits_owed: 0,
            sent_bytes: 0,
            arrived_bytes: 0,
            arriving_length: [0; LENGTH_BYTES],
        })
    }

    pub fn connect(&mut self, peer_number: u32) -> io::Result<()> {
        self.outgoing
            .insert(UnixStream::connect_addr(&socket_address(peer_number)?)?)
            .set_nonblocking(true)
    }

    pub fn grant_credit(&mut self) {
        self.credits_owed += 1;
    }

    pub fn pay_credits(&mut self) -> Option<()> {
        if self.incoming.is_none() {
            self.incoming
                .insert(self.listener.accept().ok()?.0)
                .set_nonblocking(true)
                .ok()?;
        }
        while self.credits_owed > 0 {
            self.credits_owed -= moved(
                self.incoming
                    .as_ref()?
                    .write(&[0; 256][..self.credits_owed.min(256)]),
            )?;
        }
        Some(())
    }

    /// Goes on sending `message`, and gives `Some` once all of it has left.
    pub fn send(&mut self, message: &[u8]) -> Option<()> {
        let mut stream = self.outgoing.as_ref()?;
        if self.credits_held == 0 {
            self.credits_held = moved(stream.read(&mut [0; 256]))?;
        }
        while self.sent_bytes < LENGTH_BYTES + message.len() {
            self.sent_bytes += moved(match self.sent_bytes.checked_sub(LENGTH_BYTES) {
                None => stream.write(&(message.len() as u32).to_le_bytes()[self.sent_bytes..]),
                Some(offset) => stream.write(&message[offset..]),
            })?;
        }
        self.sent_bytes = 0;
        self.credits_held -= 1;
        Some(())
    }

    /// The length of the next message, once it has begun to arrive.
    pub fn arriving_bytes(&mut self) -> Option<usize> {
        while self.arrived_bytes < LENGTH_BYTES {
            self.arrived_bytes += moved(
                self.incoming
                    .as_ref()?
                    .read(&mut self.arriving_length[self.arrived_bytes..]),
            )?;
        }
        Some(u32::from_le_bytes(self.arriving_length) as usize)
    }

    /// Goes on receiving that message, into nowhere for `None`, and gives `Some` once it is whole.
    pub fn receive(&mut self, mut destination: Option<&mut [u8]>) -> Option<()> {
        let length = self.arriving_bytes()?;
        while self.arrived_bytes < LENGTH_BYTES + length {
            let (offset, mut stream) = (self.arrived_bytes - LENGTH_BYTES, self.incoming.as_ref()?);
            self.arrived_bytes += moved(match &mut destination {
                Some(destination) => stream.read(&mut destination[offset..length]),
                None => stream.read(&mut [0; 4096][..(length - offset).min(4096)]),
            })?;
        }
        self.arrived_bytes = 0;
        Some(())
    }
}

impl Drop for Cable {
    fn drop(&mut self) {
        if let Some(path) = self
            .listener
            .local_addr()
            .ok()
            .as_ref()
            .and_then(SocketAddr::as_pathname)
        {
            _ = std::fs::remove_file(path);
        }
    }
}
