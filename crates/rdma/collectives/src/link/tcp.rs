//! A lane over TCP. A header and its payload take one system call, straight from and to their places.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::net::TcpStream;
use std::os::fd::AsRawFd;

use zerocopy::IntoBytes;

use super::{Direction, Fault, Header, Lane, Transfer};

#[derive(Default)]
struct Queue {
    transfers: VecDeque<Transfer>,
    /// Of the first transfer, with its header.
    done_bytes: usize,
}

impl Queue {
    /// How far the first transfer has come in its header and in its payload.
    fn offsets(&self) -> (usize, usize) {
        (
            self.done_bytes.min(Header::BYTES),
            self.done_bytes.saturating_sub(Header::BYTES),
        )
    }

    fn account(&mut self, bytes: usize) {
        self.done_bytes += bytes;
        if self
            .transfers
            .pop_front_if(|first| self.done_bytes == Header::BYTES + first.payload.len())
            .is_some()
        {
            self.done_bytes = 0;
        }
    }
}

pub struct TcpLane {
    stream: TcpStream,
    sends: Queue,
    receives: Queue,
    arriving_header: [u8; Header::BYTES],
}

fn moved(result: io::Result<usize>) -> Result<usize, Fault> {
    match result {
        Ok(bytes @ 1..) => Ok(bytes),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            Ok(0)
        }
        Ok(0) | Err(_) => Err(Fault::Closed),
    }
}

impl TcpLane {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self {
            stream,
            sends: Queue::default(),
            receives: Queue::default(),
            arriving_header: [0; Header::BYTES],
        })
    }

    fn send(&mut self) -> Result<bool, Fault> {
        let Some(Transfer { header, payload }) = self.sends.transfers.front() else {
            return Ok(false);
        };
        let (in_header, in_payload) = self.sends.offsets();
        // SAFETY: the payload is ours while it is queued.
        let payload =
            unsafe { std::slice::from_raw_parts(payload.start as *const u8, payload.len()) };
        let bytes = moved(
            self.stream.write_vectored(
                &[
                    &header.as_bytes()[in_header..],
                    within_one_call(payload, in_payload),
                ]
                .map(IoSlice::new),
            ),
        )?;
        self.sends.account(bytes);
        Ok(bytes > 0)
    }

    fn receive(&mut self) -> Result<bool, Fault> {
        let Some(Transfer { header, payload }) = self.receives.transfers.front() else {
            return Ok(false);
        };
        let (in_header, in_payload) = self.receives.offsets();
        let rest = (payload.len() - in_payload).min(MAX_CALL_BYTES);
        // SAFETY: the payload is ours while it is queued.
        let rest = unsafe {
            std::slice::from_raw_parts_mut((payload.start + in_payload) as *mut u8, rest)
        };
        let bytes = moved(self.stream.read_vectored(
            &mut [&mut self.arriving_header[in_header..], rest].map(IoSliceMut::new),
        ))?;
        if in_header < Header::BYTES && in_header + bytes >= Header::BYTES {
            header.check(&self.arriving_header)?;
        }
        self.receives.account(bytes);
        Ok(bytes > 0)
    }
}

/// Short calls let the two directions take turns, and macOS refuses one of 2 GiB.
const MAX_CALL_BYTES: usize = 1 << 20;

fn within_one_call(payload: &[u8], offset: usize) -> &[u8] {
    &payload[offset..payload.len().min(offset + MAX_CALL_BYTES)]
}

impl Lane for TcpLane {
    fn name(&self) -> &str {
        "TCP"
    }

    unsafe fn enqueue(&mut self, direction: Direction, transfer: Transfer) {
        match direction {
            Direction::Send => self.sends.transfers.push_back(transfer),
            Direction::Receive => self.receives.transfers.push_back(transfer),
        }
    }

    fn advance(&mut self) -> Result<bool, Fault> {
        Ok(self.send()? | self.receive()?)
    }

    fn is_idle(&self) -> bool {
        self.sends.transfers.is_empty() && self.receives.transfers.is_empty()
    }

    fn wakeup(&self) -> Option<libc::pollfd> {
        let wanted = |queue: &Queue, event| if queue.transfers.is_empty() { 0 } else { event };
        let events = wanted(&self.sends, libc::POLLOUT) | wanted(&self.receives, libc::POLLIN);
        Some(libc::pollfd {
            fd: self.stream.as_raw_fd(),
            events,
            revents: 0,
        })
    }
}
