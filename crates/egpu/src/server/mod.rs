//! The vfio-user server: one client at a time, on one thread, so requests keep their order.
//!
//! Invariant: however a session ends, the device is stopped and its mappings are released.

mod commands;
mod socket;
pub mod wire;

use std::io::ErrorKind;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

pub use socket::Socket;

use crate::Result;
use crate::error::{During, require};
use crate::passthrough::Passthrough;

const TICK: Duration = Duration::from_millis(200);
/// A client that reads no reply for this long has died.
const SEND_TIMEOUT: Duration = Duration::from_secs(30);

/// Called several times a second, busy or not. The server goes on while it returns true.
pub type Watcher<'a> = &'a mut dyn FnMut(&mut Passthrough) -> bool;

/// Serves clients one after another. It fails if the device does.
pub fn serve(socket: &Socket, device: &mut Passthrough, watcher: Watcher) -> Result<()> {
    while watcher(device) {
        match socket.accept()? {
            Some(client) => serve_client(&client, device, watcher)?,
            None => device.check_presence()?,
        }
    }
    Ok(())
}

/// Serves one client to its end. The client's faults are notices; only the device's are errors.
pub fn serve_client(client: &UnixStream, device: &mut Passthrough, watcher: Watcher) -> Result<()> {
    if let Err(error) = converse(client, device, watcher) {
        device.notify(format!("the client is dropped: {error}"));
    }
    device.disconnect()
}

fn converse(client: &UnixStream, device: &mut Passthrough, watcher: Watcher) -> Result<()> {
    client
        .set_read_timeout(Some(TICK))
        .during("set up the socket")?;
    client
        .set_write_timeout(Some(SEND_TIMEOUT))
        .during("set up the socket")?;
    let mut last_tick = Instant::now();
    let mut tick = |device: &mut Passthrough| {
        if last_tick.elapsed() < TICK / 2 {
            return true;
        }
        last_tick = Instant::now();
        // The guest learns of a vanished device from the errors that it gets.
        _ = device.check_presence();
        watcher(device)
    };
    let mut is_greeted = false;
    while tick(device)
        && let Some(message) = wire::receive(client, &mut || tick(device))?
    {
        let request = message.header;
        require!(
            is_greeted || request.command == wire::VERSION,
            "it did not start with its version"
        );
        let mut header = wire::Header {
            flags: wire::FLAG_REPLY,
            errno: 0,
            ..request
        };
        let reply = commands::answer(device, message)
            .inspect(|_| is_greeted = true)
            .unwrap_or_else(|error| {
                (header.flags, header.errno) =
                    (wire::FLAG_REPLY | wire::FLAG_ERROR, error.errno().into());
                if !matches!(error, crate::Error::Gone) {
                    device.notify(format!("a request failed: {error}"));
                }
                commands::Reply::default()
            });
        if request.flags & wire::FLAG_NO_REPLY == 0 {
            let file = reply
                .file_of
                .and_then(|space| device.file(space))
                .map(|(file, _)| file);
            match wire::send(client, header, &reply.body, file.as_slice()) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
                sent => sent.during("answer the client")?,
            }
        }
    }
    Ok(())
}
