//! Memory that lives as long as one recording.
//!
//! Invariant: once the pool has grown to a program's needs, recording makes no system call and no
//! host allocation. Recycled memory is not zeroed.

use std::sync::{Arc, Mutex};

use russet_drm::{BufferInfo, Device, GpuVa, MappedBuffer, Window};
use russet_streams::apple9::vdm::OVERREAD_BYTES;

use super::{lock, write};
use crate::Result;

const CHUNK_BYTES: u64 = 128 << 10;
/// The most idle memory that a window's pool takes.
const MAX_IDLE_BYTES: u64 = 16 << 20;

/// The chunks of one window that no recording holds.
#[derive(Debug)]
pub(crate) struct ChunkPool {
    device: Arc<Device>,
    window: Window,
    idle: Mutex<Vec<MappedBuffer>>,
}

impl ChunkPool {
    pub fn new(device: &Arc<Device>, window: Window) -> Arc<Self> {
        Arc::new(Self {
            device: device.clone(),
            window,
            idle: Mutex::default(),
        })
    }

    fn take(&self, least_bytes: u64) -> Result<MappedBuffer> {
        if least_bytes <= CHUNK_BYTES
            && let Some(chunk) = lock(&self.idle).pop()
        {
            return Ok(chunk);
        }
        let info = BufferInfo::new(least_bytes.max(CHUNK_BYTES), self.window);
        Ok(MappedBuffer::new(&self.device, info)?)
    }

    /// Takes as many of `chunks` as it has room for.
    fn give_back(&self, chunks: &mut Vec<MappedBuffer>) {
        let mut idle = lock(&self.idle);
        let room = (MAX_IDLE_BYTES / CHUNK_BYTES) as usize - idle.len();
        idle.extend(chunks.drain(chunks.len().saturating_sub(room)..));
    }
}

/// The unused end of a chunk.
#[derive(Clone, Copy, Debug, Default)]
struct Room {
    start: u64,
    end: u64,
}

impl Room {
    #[inline]
    fn take(&mut self, size_bytes: u64, alignment: u64) -> Option<u64> {
        debug_assert!(alignment.is_power_of_two());
        let start = (self.start + alignment - 1) & !(alignment - 1);
        // An empty allocation needs a valid address too.
        let end = start
            .checked_add(size_bytes.max(1))
            .filter(|&end| end <= self.end)?;
        self.start = end;
        Some(start)
    }
}

/// A place in an [`Arena`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    chunk: usize,
    pub va: GpuVa,
}

/// A bump allocator over chunks of a pool.
#[derive(Debug)]
pub(crate) struct Arena {
    pool: Arc<ChunkPool>,
    chunks: Vec<MappedBuffer>,
    /// Chunks of the last recording that the pool had no room for. The next is likely as large.
    surplus: Vec<MappedBuffer>,
    room: Room,
}

impl Arena {
    pub fn new(pool: &Arc<ChunkPool>) -> Self {
        Self {
            pool: pool.clone(),
            chunks: Vec::new(),
            surplus: Vec::new(),
            room: Room::default(),
        }
    }

    /// `alignment` is a power of two, and at most a page.
    #[inline]
    pub fn allocate(&mut self, size_bytes: u64, alignment: u64) -> Result<Place> {
        let start = match self.room.take(size_bytes, alignment) {
            Some(start) => start,
            None => self.grow(size_bytes)?,
        };
        Ok(Place {
            chunk: self.chunks.len() - 1,
            va: GpuVa(start),
        })
    }

    #[cold]
    fn grow(&mut self, size_bytes: u64) -> Result<u64> {
        let least_bytes = size_bytes.saturating_add(OVERREAD_BYTES as u64);
        let chunk = match self.surplus.pop_if(|_| least_bytes <= CHUNK_BYTES) {
            Some(chunk) => chunk,
            None => self.pool.take(least_bytes)?,
        };
        let start = chunk.va().0;
        self.room = Room {
            start: start + size_bytes,
            end: start + chunk.size_bytes() - OVERREAD_BYTES as u64,
        };
        self.chunks.push(chunk);
        Ok(start)
    }

    #[inline]
    pub fn write(&mut self, place: Place, bytes: &[u8]) {
        write(&self.chunks[place.chunk], place.va, bytes);
    }

    #[inline]
    pub fn upload(&mut self, bytes: &[u8], alignment: u64) -> Result<GpuVa> {
        let place = self.allocate(bytes.len() as u64, alignment)?;
        self.write(place, bytes);
        Ok(place.va)
    }

    pub fn reset(&mut self) {
        // Programs reset a buffer and then begin it, which must not cost it the surplus.
        if self.chunks.is_empty() {
            return;
        }
        self.room = Room::default();
        self.chunks
            .retain(|chunk| chunk.size_bytes() == CHUNK_BYTES);
        self.pool.give_back(&mut self.chunks);
        self.surplus.clear();
        self.surplus.append(&mut self.chunks);
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        self.reset();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Room;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn allocations_are_aligned_disjoint_and_inside(
            requests in prop::collection::vec((prop_oneof![0..600u64, Just(u64::MAX)], 0..9u32), 1..60),
        ) {
            let mut room = Room { start: 0x4000, end: 0x6000 };
            let mut used_up_to = room.start;
            for (size, alignment_log2) in requests {
                match room.take(size, 1 << alignment_log2) {
                    Some(start) => {
                        prop_assert!(start % (1 << alignment_log2) == 0 && start >= used_up_to);
                        used_up_to = start + size.max(1);
                        prop_assert!(used_up_to <= 0x6000);
                    }
                    None => prop_assert!(size.saturating_add(1 << alignment_log2) > 0x6000 - used_up_to),
                }
            }
        }
    }
}
