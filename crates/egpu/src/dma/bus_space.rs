//! Hands out bus addresses as DART does: from 2 GiB up, aligned to a page and no more.

use std::collections::{BTreeMap, BTreeSet};

use super::{BusAddress, Limits, PAGE_BYTES};
use crate::{Error, Result};

/// Start and end. The gap holds x86's window for interrupt messages; 39 bits is the least an IOMMU has.
const RANGES: [(u64, u64); 2] = [(0x8000_0000 + PAGE_BYTES, 0xfe00_0000), (1 << 32, 1 << 39)];

/// A best-fit allocator. Invariant: both indexes hold the same free ranges, and no two of them touch.
pub struct BusSpace {
    length_at: BTreeMap<u64, u64>,
    by_length: BTreeSet<(u64, u64)>,
}

impl Default for BusSpace {
    fn default() -> Self {
        let mut space = Self {
            length_at: BTreeMap::new(),
            by_length: BTreeSet::new(),
        };
        for (start, end) in RANGES {
            space.insert(start, end - start);
        }
        space
    }
}

impl BusSpace {
    pub fn allocate(&mut self, length: u64) -> Result<BusAddress> {
        let needed = Limits::DART.cost(length);
        let fit = self.by_length.range((needed, 0)..).next();
        let &(free, start) =
            fit.ok_or_else(|| Error::Host(format!("no {length} bytes of bus addresses are free")))?;
        self.remove(start);
        if free > needed {
            self.insert(start + needed, free - needed);
        }
        Ok(BusAddress(start))
    }

    pub fn free(&mut self, BusAddress(mut start): BusAddress, length: u64) {
        let mut end = start + Limits::DART.cost(length);
        end += self.remove(end);
        if let Some((&before, &length)) = self.length_at.range(..start).next_back()
            && before + length == start
        {
            start -= self.remove(before);
        }
        self.insert(start, end - start);
    }

    fn insert(&mut self, start: u64, length: u64) {
        self.length_at.insert(start, length);
        self.by_length.insert((length, start));
    }

    /// Gives the length of the free range that started there, or zero.
    fn remove(&mut self, start: u64) -> u64 {
        let length = self.length_at.remove(&start).unwrap_or(0);
        self.by_length.remove(&(length, start));
        length
    }
}
