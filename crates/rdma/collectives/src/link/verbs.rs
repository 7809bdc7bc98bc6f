//! A lane over one queue pair.
//!
//! A transfer becomes a header of one frame, which carries the payload if that fits, and otherwise
//! chunks that follow. Both ends cut at the same places, so a send and its receive span the same frames.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use russet_verbs::{Completion, Domain, FRAME_BYTES, Library, QueuePair, Transport, frames};
use zerocopy::IntoBytes;

use super::credits::{self, Credits};
use super::{Direction, Fault, Header, Lane, Transfer};
use crate::memory::{self, Buffer};
use crate::{Error, Result, lock};

const INLINE_BYTES: usize = FRAME_BYTES - Header::BYTES;
const REQUESTED_DEPTH: u32 = 256;
/// Thunderbolt is reported to stall with many messages of several frames queued.
const THUNDERBOLT_LONG_MESSAGES: usize = 2;
/// Bounds the staging memory of a lane whose depth counts messages.
const NIC_FRAMES: usize = 4096;

/// The protection domain of a device: one for the life of the process, shared by all groups.
pub fn domain(library: &Path, device: &str) -> Result<Arc<Domain>> {
    static DOMAINS: Mutex<BTreeMap<(PathBuf, String), Arc<Domain>>> = Mutex::new(BTreeMap::new());
    let (mut domains, key) = (lock(&DOMAINS), (library.to_owned(), device.to_owned()));
    if let Some(domain) = domains.get(&key) {
        return Ok(domain.clone());
    }
    let domain = Library::load(library)?.open(device)?.into_domain()?;
    Ok(domains.entry(key).or_insert(domain).clone())
}

/// What may be posted at once in one direction. It is counted here, since a Mac may accept more
/// and corrupt it.
#[derive(Clone, Copy, Default)]
struct Load {
    messages: usize,
    long_messages: usize,
    frames: usize,
}

struct Piece {
    /// `None` for a chunk.
    header: Option<Header>,
    payload: Range<usize>,
}

impl Piece {
    fn wire_bytes(&self) -> usize {
        self.header.map_or(0, |_| Header::BYTES) + self.payload.len()
    }
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Piece>,
    posted: VecDeque<(Piece, Option<Buffer>)>,
    long_messages: usize,
    frames: usize,
}

pub struct VerbsLane {
    /// First, so that the device lets go of the staging buffers before they are reused.
    pub pair: QueuePair,
    pub credits: Option<Credits>,
    queues: [Queue; 2],
    limit: Load,
    pub chunk_bytes: usize,
    session: [u8; 8],
    staged_bytes: u64,
}

impl VerbsLane {
    pub fn new(domain: &Arc<Domain>, chunk_bytes: usize) -> Result<Self> {
        let is_thunderbolt = domain.device().port()?.is_thunderbolt;
        let pair = QueuePair::new(
            domain,
            if is_thunderbolt {
                Transport::Unreliable
            } else {
                Transport::Reliable
            },
            REQUESTED_DEPTH,
        )?;
        let depth = pair.depth()?;
        // One entry is kept for credits.
        let messages = depth.clamp(2, REQUESTED_DEPTH as usize) - 1;
        let limit = match is_thunderbolt {
            true => Load {
                messages,
                long_messages: THUNDERBOLT_LONG_MESSAGES,
                frames: depth,
            },
            false => Load {
                messages,
                long_messages: messages,
                frames: NIC_FRAMES,
            },
        };
        let chunk_bytes = chunk_bytes.min((limit.frames / 2).max(1) * FRAME_BYTES);
        Ok(Self {
            pair,
            credits: (!is_thunderbolt)
                .then(|| Credits::new(domain))
                .transpose()?,
            queues: Default::default(),
            limit,
            chunk_bytes,
            session: [0; 8],
            staged_bytes: 0,
        })
    }

    fn post_next(&mut self, direction: Direction) -> Result<bool, Fault> {
        if self
            .credits
            .as_ref()
            .is_some_and(|credits| !credits.allows(direction))
        {
            return Ok(false);
        }
        let (queue, limit) = (&mut self.queues[direction as usize], self.limit);
        let fits = |piece: &mut Piece| {
            let frames = frames(piece.wire_bytes());
            queue.posted.len() < limit.messages
                && queue.frames + frames <= limit.frames
                && (frames == 1 || queue.long_messages < limit.long_messages)
        };
        let Some(piece) = queue.waiting.pop_front_if(fits) else {
            return Ok(false);
        };
        let domain = self.pair.domain();
        let in_place = if piece.header.is_none() {
            memory::key_for(domain, &piece.payload)?
        } else {
            None
        };
        let (addresses, key, staging) = match in_place {
            Some(key) => (piece.payload.clone(), key, None),
            None => {
                let staging = staging_for(&piece, direction)?;
                let addresses = staging.address()..staging.address() + staging.len();
                let key = memory::key_for(domain, &addresses)?;
                self.staged_bytes += piece.header.map_or(piece.payload.len() as u64, |_| 0);
                (
                    addresses,
                    key.ok_or_else(|| {
                        Error::system("stage a message")("its buffer crosses a 4 GiB boundary")
                    })?,
                    Some(staging),
                )
            }
        };
        queue.frames += frames(piece.wire_bytes());
        queue.long_messages += usize::from(frames(piece.wire_bytes()) > 1);
        queue.posted.push_back((piece, staging));
        self.credits
            .iter_mut()
            .for_each(|credits| credits.count(direction));
        // SAFETY: the payload is ours while it is queued, and the staging buffer is kept as long.
        unsafe {
            match direction {
                Direction::Send => self.pair.post_send(direction as u64, addresses, key)?,
                Direction::Receive => self.pair.post_receive(direction as u64, addresses, key)?,
            }
        }
        Ok(true)
    }

    /// Each queue completes in order, so the completion is that of its oldest piece.
    fn complete(&mut self, completion: Completion) -> Result<(), Fault> {
        let is_send = completion.id != Direction::Receive as u64;
        if completion.status != 0 {
            let work = if is_send { "send" } else { "receive" };
            return Err(Fault::Broken(format!(
                "a {work} completed with status {}",
                completion.status
            )));
        }
        if let (Some(credits), credits::WORK_ID) = (&mut self.credits, completion.id) {
            credits.is_announcing = false;
            return Ok(());
        }
        let queue = &mut self.queues[if is_send {
            Direction::Send
        } else {
            Direction::Receive
        } as usize];
        let (piece, staging) = queue.posted.pop_front().ok_or_else(|| {
            Fault::Broken("the device completed work that was never posted".into())
        })?;
        queue.frames -= frames(piece.wire_bytes());
        queue.long_messages -= usize::from(frames(piece.wire_bytes()) > 1);
        if is_send {
            return Ok(());
        }
        // SAFETY: the payload is ours, and the device has finished with it.
        let payload = unsafe {
            std::slice::from_raw_parts_mut(piece.payload.start as *mut u8, piece.payload.len())
        };
        if let Some(staging) = &staging {
            piece.header.map_or(Ok(()), |header| {
                header.check(&staging[..completion.received_bytes.min(staging.len())])
            })?;
            payload
                .copy_from_slice(&staging[piece.wire_bytes() - payload.len()..piece.wire_bytes()]);
        }
        // After a loss each message lands one receive early, until a header lands in a chunk.
        if completion.received_bytes != piece.wire_bytes() || payload.starts_with(&self.session) {
            return Err(Header::lost());
        }
        Ok(())
    }
}

fn staging_for(piece: &Piece, direction: Direction) -> Result<Buffer> {
    if direction == Direction::Receive {
        // A whole frame takes any header, so that a disagreement can be described.
        return Buffer::scratch(piece.header.map_or(piece.payload.len(), |_| FRAME_BYTES));
    }
    let mut staging = Buffer::scratch(piece.wire_bytes())?;
    let header = piece.header.as_ref().map_or(&[][..], IntoBytes::as_bytes);
    staging[..header.len()].copy_from_slice(header);
    // SAFETY: the payload is the lane's while it is queued.
    staging[header.len()..].copy_from_slice(unsafe {
        std::slice::from_raw_parts(piece.payload.start as *const u8, piece.payload.len())
    });
    Ok(staging)
}

impl Lane for VerbsLane {
    fn name(&self) -> &str {
        self.pair.domain().device().name()
    }

    unsafe fn enqueue(&mut self, direction: Direction, Transfer { header, payload }: Transfer) {
        self.session = header.session;
        let inline_end = if payload.len() <= INLINE_BYTES {
            payload.end
        } else {
            payload.start
        };
        let chunk = |start: usize| Piece {
            header: None,
            payload: start..payload.end.min(start + self.chunk_bytes),
        };
        let waiting = &mut self.queues[direction as usize].waiting;
        waiting.push_back(Piece {
            header: Some(header),
            payload: payload.start..inline_end,
        });
        waiting.extend(
            (inline_end..payload.end)
                .step_by(self.chunk_bytes)
                .map(chunk),
        );
    }

    fn advance(&mut self) -> Result<bool, Fault> {
        let mut advanced = false;
        while self.post_next(Direction::Receive)? {
            advanced = true;
        }
        if let Some(credits) = &mut self.credits {
            // SAFETY: the pair is the first field, and so is dropped first.
            unsafe { credits.announce(&self.pair) }?;
        }
        while self.post_next(Direction::Send)? {
            advanced = true;
        }
        for completion in self.pair.poll()? {
            self.complete(completion)?;
            advanced = true;
        }
        Ok(advanced)
    }

    fn is_idle(&self) -> bool {
        self.queues
            .iter()
            .all(|queue| queue.waiting.is_empty() && queue.posted.is_empty())
    }

    fn take_staged_bytes(&mut self) -> u64 {
        std::mem::take(&mut self.staged_bytes)
    }
}
