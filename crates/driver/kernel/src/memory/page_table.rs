//! One tree of the UAT.
//!
//! Invariant: tables are found through our own list of them, never by reading memory that the
//! device can write. They stay until the tree is freed.

use alloc::vec::Vec;

use russet_firmware_abi::uat::{
    self, ENTRY_BYTES, LEAF, Level, MIDDLE, PAGE_BYTES, Physical, Protection, TOP,
};

use crate::{Bus, Error, Result};

/// How many leaves go to the bus at once.
const BATCH: usize = 64;

/// What a range of addresses shows.
#[derive(Clone, Copy, Debug)]
pub struct Pages {
    pub start: Physical,
    pub protection: Protection,
    /// Every page of the range shows the first.
    pub repeat: bool,
}

pub struct PageTable {
    top: Physical,
    /// Sorted by the shift of the level that points at a table, and the address above that shift.
    tables: Vec<((u32, u64), Physical)>,
}

impl PageTable {
    /// The top table stays the caller's.
    pub const fn new(top: Physical) -> Self {
        Self {
            top,
            tables: Vec::new(),
        }
    }

    pub fn top(&self) -> Physical {
        self.top
    }

    /// Maps whole pages. If it fails, no translation has changed.
    pub fn map(&mut self, bus: &dyn Bus, va: u64, size_bytes: u64, pages: Pages) -> Result<()> {
        for (start, _) in pieces(va, size_bytes) {
            let middle = self.ensure(bus, TOP, self.top, start)?;
            self.ensure(bus, MIDDLE, middle, start)?;
        }
        self.fill(bus, va, size_bytes, |offset| {
            pages
                .protection
                .leaf(pages.start + if pages.repeat { 0 } else { offset })
        });
        Ok(())
    }

    pub fn unmap(&mut self, bus: &dyn Bus, va: u64, size_bytes: u64) {
        self.fill(bus, va, size_bytes, |_| 0);
    }

    /// Empties the top table and frees the others.
    pub fn clear(&mut self, bus: &dyn Bus) {
        for ((shift, prefix), table) in self.tables.drain(..).rev() {
            if shift == TOP.shift {
                bus.write(TOP.entry(self.top, prefix << shift), &0u64.to_le_bytes());
            }
            bus.free(table, PAGE_BYTES);
        }
    }

    fn find(&self, level: Level, va: u64) -> core::result::Result<Physical, usize> {
        let index = self
            .tables
            .binary_search_by_key(&(level.shift, va >> level.shift), |entry| entry.0)?;
        self.tables.get(index).map(|entry| entry.1).ok_or(index)
    }

    /// The table that `parent`, a table of this level, points at for `va`.
    fn ensure(
        &mut self,
        bus: &dyn Bus,
        level: Level,
        parent: Physical,
        va: u64,
    ) -> Result<Physical> {
        self.find(level, va).or_else(|index| {
            self.tables.try_reserve(1)?;
            let table = bus.allocate(PAGE_BYTES).ok_or(Error::NoMemory)?;
            self.tables
                .insert(index, ((level.shift, va >> level.shift), table));
            bus.barrier();
            bus.write(level.entry(parent, va), &uat::table(table).to_le_bytes());
            Ok(table)
        })
    }

    fn fill(&self, bus: &dyn Bus, va: u64, size_bytes: u64, leaf: impl Fn(u64) -> u64) {
        for (start, piece_bytes) in pieces(va, size_bytes) {
            let Ok(table) = self.find(MIDDLE, start) else {
                continue;
            };
            let pages = piece_bytes / PAGE_BYTES;
            for first in (0..pages).step_by(BATCH) {
                let mut batch = [[0; ENTRY_BYTES as usize]; BATCH];
                let batch = batch
                    .get_mut(..BATCH.min((pages - first) as usize))
                    .unwrap_or_default();
                for (entry, page) in batch.iter_mut().zip(first..) {
                    *entry = leaf(start - va + page * PAGE_BYTES).to_le_bytes();
                }
                bus.write(
                    LEAF.entry(table, start + first * PAGE_BYTES),
                    batch.as_flattened(),
                );
            }
        }
    }
}

/// Splits a range where it passes from one leaf table to the next.
fn pieces(mut va: u64, size_bytes: u64) -> impl Iterator<Item = (u64, u64)> {
    let end = va.saturating_add(size_bytes);
    core::iter::from_fn(move || {
        let start = va;
        va = end.min((start | ((1 << MIDDLE.shift) - 1)).saturating_add(1));
        (start < end).then(|| (start, va - start))
    })
}
