//! Credits for a NIC, which unlike Thunderbolt does not hold a send until its receive is posted.
//!
//! An early send would be refused, and repeated with all that follows it after a delay. So each end
//! writes the number of receives that it has posted into the other's memory, where sends wait for it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use russet_verbs::{Access, Domain, Error, MemoryRegion, QueuePair};

use super::Direction;

/// The work request that carries a count.
pub const WORK_ID: u64 = 2;

/// An address, and the key that lets the peer write to it.
pub type RemoteWord = (u64, u32);

#[derive(Default)]
struct Words {
    granted: AtomicU64,
    announced: AtomicU64,
}

pub struct Credits {
    /// Before the words, to be dropped while they exist.
    region: MemoryRegion,
    words: Box<Words>,
    /// The messages posted so far in each direction.
    posted: [u64; 2],
    pub peer: Option<RemoteWord>,
    pub is_announcing: bool,
}

fn addresses<T>(value: &T) -> Range<usize> {
    let start = std::ptr::from_ref(value) as usize;
    start..start + size_of::<T>()
}

impl Credits {
    pub fn new(domain: &Arc<Domain>) -> Result<Self, Error> {
        let words = Box::<Words>::default();
        // SAFETY: the region is dropped before the words.
        let region = unsafe { domain.register(addresses(&*words), Access::LocalAndRemote) }?;
        Ok(Self {
            region,
            words,
            posted: [0; 2],
            peer: None,
            is_announcing: false,
        })
    }

    pub fn own_word(&self) -> RemoteWord {
        (
            addresses(&self.words.granted).start as u64,
            self.region.remote_key(),
        )
    }

    pub fn allows(&self, direction: Direction) -> bool {
        direction == Direction::Receive
            || self.posted[direction as usize]
                < u64::from_le(self.words.granted.load(Ordering::Acquire))
    }

    pub fn count(&mut self, direction: Direction) {
        self.posted[direction as usize] += 1;
    }

    /// Tells the peer of new receives, unless the last count is still on its way.
    ///
    /// # Safety
    /// `pair` must be dropped before `self`.
    pub unsafe fn announce(&mut self, pair: &QueuePair) -> Result<(), Error> {
        let count = self.posted[Direction::Receive as usize].to_le();
        let Some(peer) = self.peer.filter(|_| !self.is_announcing) else {
            return Ok(());
        };
        if self.words.announced.swap(count, Ordering::AcqRel) == count {
            return Ok(());
        }
        self.is_announcing = true;
        // SAFETY: the word is registered, and does not change until this write has completed.
        unsafe {
            pair.post_write(
                WORK_ID,
                addresses(&self.words.announced),
                self.region.key(),
                peer,
            )
        }
    }
}
