//! A control stream that grows by linking segments of an arena.
//!
//! Invariant: the current segment always has room for a link or a terminator.

use russet_drm::GpuVa;
use russet_streams::apple9::{Words, cdm, vdm};
use zerocopy::IntoBytes;

use super::arena::Place;
use super::{Arena, context_offset};
use crate::Result;

const FIRST_SEGMENT_BYTES: u64 = 1 << 10;
const MAX_SEGMENT_BYTES: u64 = 32 << 10;
const SEGMENT_ALIGNMENT_BYTES: u64 = 256;
const LINK_BYTES: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StreamKind {
    Compute,
    /// Its arena must lie in the render context.
    Vertex,
}

#[derive(Debug)]
pub(crate) struct Stream {
    kind: StreamKind,
    start: GpuVa,
    next: Place,
    room_bytes: u64,
    segment_bytes: u64,
}

impl Stream {
    pub fn new(kind: StreamKind, arena: &mut Arena) -> Result<Self> {
        let next = arena.allocate(FIRST_SEGMENT_BYTES, SEGMENT_ALIGNMENT_BYTES)?;
        let room_bytes = FIRST_SEGMENT_BYTES - LINK_BYTES;
        Ok(Self {
            kind,
            start: next.va,
            next,
            room_bytes,
            segment_bytes: FIRST_SEGMENT_BYTES,
        })
    }

    /// Appends whole blocks, far fewer than fill a segment.
    #[inline]
    pub fn push(&mut self, arena: &mut Arena, words: &[u32]) -> Result<()> {
        let bytes = words.as_bytes();
        if bytes.len() as u64 > self.room_bytes {
            self.link(arena)?;
        }
        arena.write(self.next, bytes);
        self.next.va = self.next.va + bytes.len() as u64;
        self.room_bytes -= bytes.len() as u64;
        Ok(())
    }

    #[cold]
    fn link(&mut self, arena: &mut Arena) -> Result<()> {
        self.segment_bytes = MAX_SEGMENT_BYTES.min(4 * self.segment_bytes);
        let segment = arena.allocate(self.segment_bytes, SEGMENT_ALIGNMENT_BYTES)?;
        let link = match self.kind {
            StreamKind::Compute => cdm::Block::Link {
                target: segment.va.0,
            }
            .encode(),
            StreamKind::Vertex => vdm::Block::Link {
                target: context_offset(segment.va),
            }
            .encode(),
        };
        arena.write(self.next, link.as_bytes());
        (self.next, self.room_bytes) = (segment, self.segment_bytes - LINK_BYTES);
        Ok(())
    }

    /// Ends the stream, and gives the addresses of its first segment.
    pub fn finish(self, arena: &mut Arena) -> std::ops::Range<GpuVa> {
        let terminator: Words = match self.kind {
            StreamKind::Compute => cdm::Block::Terminate.encode(),
            StreamKind::Vertex => vdm::Block::Terminate.encode(),
        };
        arena.write(self.next, terminator.as_bytes());
        let linked = self.segment_bytes > FIRST_SEGMENT_BYTES;
        self.start..if linked {
            self.start + FIRST_SEGMENT_BYTES
        } else {
            self.next.va + size_of_val(&*terminator) as u64
        }
    }
}
