//! Workloads for the mapper and for its rival, fixed windows of 256 KiB. Shared with the tests.

use std::collections::HashMap;

use russet_egpu::Result;
use russet_egpu::dma::{BusAddress, Iommu, Limits, Mapper};
use russet_egpu::memory::{MemoryTable, Span};

pub const PAGE_BYTES: u64 = 4096;
const WINDOW_BYTES: u64 = 256 << 10;
/// Of the guest, and never touched.
const RAM_BYTES: u64 = 64 << 30;

/// Something that maps single pages.
pub trait Contender {
    fn map(&mut self, page: u64) -> Option<BusAddress>;
    fn unmap(&mut self, page: u64, bus: BusAddress);
    fn host_maps(&self) -> u64;
}

/// A host that costs nothing, so that only the mapper is measured.
struct FreeHost(u64);

impl Iommu for FreeHost {
    fn map(&mut self, memory: Span) -> Result<BusAddress> {
        self.0 += memory.length();
        Ok(BusAddress(self.0 - memory.length()))
    }

    fn unmap(&mut self, _: BusAddress, _: u64) -> Result<()> {
        Ok(())
    }
}

pub struct Ours(Mapper, FreeHost, MemoryTable);

impl Ours {
    pub fn new(limits: Limits) -> Self {
        let file = tempfile::tempfile().unwrap();
        file.set_len(RAM_BYTES).unwrap();
        let mut memory = MemoryTable::default();
        memory
            .add_region(0, Span::map(file, 0, RAM_BYTES).unwrap())
            .unwrap();
        Self(Mapper::new(limits, false), FreeHost(0), memory)
    }
}

impl Contender for Ours {
    fn map(&mut self, page: u64) -> Option<BusAddress> {
        self.0.map(&mut self.1, &self.2, page, PAGE_BYTES).ok()
    }

    fn unmap(&mut self, _: u64, bus: BusAddress) {
        self.0.unmap(&mut self.1, bus, PAGE_BYTES).unwrap();
    }

    fn host_maps(&self) -> u64 {
        self.0.usage().host_maps
    }
}

/// Counts references to aligned windows, and unmaps one as soon as it is idle.
pub struct FixedWindows {
    capacity: u64,
    references: HashMap<u64, u32>,
    host_maps: u64,
}

impl FixedWindows {
    pub fn new(limits: Limits) -> Self {
        let capacity = limits
            .mappings
            .min(limits.bytes / limits.cost(WINDOW_BYTES));
        Self {
            capacity,
            references: HashMap::new(),
            host_maps: 0,
        }
    }
}

impl Contender for FixedWindows {
    fn map(&mut self, page: u64) -> Option<BusAddress> {
        if !self.references.contains_key(&(page / WINDOW_BYTES)) {
            if self.references.len() as u64 == self.capacity {
                return None;
            }
            self.host_maps += 1;
        }
        *self.references.entry(page / WINDOW_BYTES).or_default() += 1;
        Some(BusAddress(page))
    }

    fn unmap(&mut self, page: u64, _: BusAddress) {
        let count = self.references.remove(&(page / WINDOW_BYTES)).unwrap() - 1;
        if count > 0 {
            self.references.insert(page / WINDOW_BYTES, count);
        }
    }

    fn host_maps(&self) -> u64 {
        self.host_maps
    }
}

/// Pages at random in the first `bytes` of RAM, the same on every run.
pub fn scattered(bytes: u64) -> impl Iterator<Item = u64> {
    let step = |state: &u64| {
        Some(
            state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1),
        )
    };
    std::iter::successors(Some(1), step)
        .skip(1)
        .map(move |state| (state >> 32) % (bytes / PAGE_BYTES) * PAGE_BYTES)
}

/// Groups of 16 pages, each group within 256 KiB that start at any page. `interleaved` groups take turns.
pub fn clustered(groups: usize, interleaved: usize) -> Vec<u64> {
    let starts: Vec<_> = scattered(RAM_BYTES - WINDOW_BYTES).take(groups).collect();
    let order = starts
        .chunks(interleaved)
        .flat_map(|starts| starts.repeat(16));
    order
        .zip(scattered(WINDOW_BYTES).skip(groups))
        .map(|(start, offset)| start + offset)
        .collect()
}

/// The payload that is held when the first request is refused.
pub fn payload_held(mut contender: impl Contender, ram_bytes: u64) -> u64 {
    let held: std::collections::HashSet<_> = scattered(ram_bytes)
        .take_while(|&page| contender.map(page).is_some())
        .collect();
    held.len() as u64 * PAGE_BYTES
}

/// Maps the pages in turn, and keeps the last `live` of them.
pub fn host_maps(mut contender: impl Contender, pages: &[u64], live: usize) -> u64 {
    let mut buses = Vec::new();
    for (index, &page) in pages.iter().enumerate() {
        buses.push(contender.map(page).expect("the workload fits"));
        if let Some(oldest) = index.checked_sub(live) {
            contender.unmap(pages[oldest], buses[oldest]);
        }
    }
    contender.host_maps()
}
