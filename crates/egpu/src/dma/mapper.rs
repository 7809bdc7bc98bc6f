//! Serves the guest's many small *leases* from few host mappings, the *windows*.
//!
//! Invariants: the limits are checked before every host call; a window with a lease is unmapped only
//! by `clear`; a window without one is idle, and stays until its space is needed.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::sizing::{BLOCK_BYTES, Sizing};
use super::{BusAddress, Iommu, Limits, PAGE_BYTES};
use crate::memory::MemoryTable;
use crate::{Error, Result};

/// Bounds what a guest can make the server remember.
const MAX_LEASES: u64 = 1 << 21;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Taken from the budget now, idle windows included.
    pub bytes: u64,
    pub mappings: u64,
    pub idle_bytes: u64,
    pub leases: u64,
    pub peak_bytes: u64,
    /// The sum of all the leases so far.
    pub served_bytes: u64,
    pub host_maps: u64,
}

/// Guest addresses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Extent {
    start: u64,
    length: u64,
}

impl Extent {
    fn around(bytes: &Range<u64>, alignment: u64, bounds: &Range<u64>) -> Self {
        let start = (bytes.start - bytes.start % alignment).max(bounds.start);
        Self {
            start,
            length: bytes.end.next_multiple_of(alignment).min(bounds.end) - start,
        }
    }

    fn block(self) -> u64 {
        self.start / BLOCK_BYTES
    }
}

struct Window {
    bus: BusAddress,
    leases: u64,
    /// Its key in `Mapper::idle` while it has no lease.
    idle_since: u64,
}

pub struct Mapper {
    limits: Limits,
    is_strict: bool,
    sizing: Sizing,
    windows: HashMap<Extent, Window>,
    /// By bus address and length: the window, and how often that same lease is held.
    leases: HashMap<(BusAddress, u64), (Extent, u64)>,
    windows_in_block: HashMap<u64, u32>,
    idle: BTreeMap<u64, Extent>,
    clock: u64,
    usage: Usage,
}

impl Mapper {
    /// A strict mapper shows the device only the pages that are leased, and only while they are.
    pub fn new(limits: Limits, is_strict: bool) -> Self {
        Self {
            limits,
            is_strict,
            sizing: Sizing::default(),
            windows: HashMap::new(),
            leases: HashMap::new(),
            windows_in_block: HashMap::new(),
            idle: BTreeMap::new(),
            clock: 0,
            usage: Usage::default(),
        }
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    pub fn map(
        &mut self,
        host: &mut dyn Iommu,
        memory: &MemoryTable,
        address: u64,
        length: u64,
    ) -> Result<BusAddress> {
        let bounds = memory.bounds(address, length)?;
        if self.usage.leases == MAX_LEASES {
            return Err(Error::OverBudget {
                length,
                limit: MAX_LEASES,
                unit: "buffers",
            });
        }
        let extent = self.choose(&(address..address + length), &bounds);
        if !self.windows.contains_key(&extent) {
            self.open(host, memory, extent)?;
        }
        let window = self.windows.get_mut(&extent).expect("the window is open");
        if window.leases == 0 && self.idle.remove(&window.idle_since).is_some() {
            self.usage.idle_bytes -= self.limits.cost(extent.length);
        }
        window.leases += 1;
        let bus = BusAddress(window.bus.0 + (address - extent.start));
        self.leases.entry((bus, length)).or_insert((extent, 0)).1 += 1;
        self.usage.leases += 1;
        self.usage.served_bytes += length;
        Ok(bus)
    }

    /// Ends a lease. Only the exact address and length match, so a stray call cannot end another's.
    pub fn unmap(&mut self, host: &mut dyn Iommu, bus: BusAddress, length: u64) -> Result<()> {
        let Entry::Occupied(mut lease) = self.leases.entry((bus, length)) else {
            return Err(Error::NotMapped { bus: bus.0, length });
        };
        let extent = lease.get().0;
        lease.get_mut().1 -= 1;
        if lease.get().1 == 0 {
            lease.remove();
        }
        self.usage.leases -= 1;
        let window = self
            .windows
            .get_mut(&extent)
            .expect("a lease keeps its window");
        window.leases -= 1;
        if window.leases == 0 {
            self.clock += 1;
            window.idle_since = self.clock;
            self.idle.insert(self.clock, extent);
            self.usage.idle_bytes += self.limits.cost(extent.length);
            if self.is_strict {
                self.close(host, extent)?;
            }
        }
        Ok(())
    }

    /// Unmaps the idle windows that overlap the range, and says whether a leased one does.
    pub fn vacate(&mut self, host: &mut dyn Iommu, range: &Range<u64>) -> Result<bool> {
        let overlaps = |extent: &Extent| {
            extent.start < range.end && range.start < extent.start + extent.length
        };
        for extent in self
            .idle
            .values()
            .copied()
            .filter(overlaps)
            .collect::<Vec<_>>()
        {
            self.close(host, extent)?;
        }
        Ok(self.windows.keys().any(overlaps))
    }

    /// Unmaps everything, whatever fails. The device must no longer master the bus.
    pub fn clear(&mut self, host: &mut dyn Iommu) -> Result<()> {
        let mut outcome = Ok(());
        self.leases.clear();
        self.usage.leases = 0;
        for (extent, window) in &mut self.windows {
            if std::mem::take(&mut window.leases) > 0 {
                self.clock += 1;
                window.idle_since = self.clock;
                self.idle.insert(self.clock, *extent);
            }
        }
        self.usage.idle_bytes = self.usage.bytes;
        for extent in self.idle.values().copied().collect::<Vec<_>>() {
            outcome = outcome.and(self.close(host, extent));
        }
        outcome
    }

    fn choose(&mut self, bytes: &Range<u64>, bounds: &Range<u64>) -> Extent {
        let pages = Extent::around(bytes, PAGE_BYTES, bounds);
        let block = Extent::around(bytes, BLOCK_BYTES, bounds);
        if self.is_strict || block.length > BLOCK_BYTES {
            return pages;
        }
        self.sizing.observe(block.block(), |block| {
            self.windows_in_block.contains_key(&block)
        });
        if self
            .windows
            .get(&block)
            .is_some_and(|window| window.leases > 0)
        {
            return block;
        }
        // An idle block is judged like a new one: a lease would pin all of it.
        let held = self.usage.bytes - self.usage.idle_bytes;
        let cover = self.windows_in_block.len() as u64 * self.limits.cost(BLOCK_BYTES);
        let share = |bytes| bytes as f64 / self.limits.bytes as f64;
        let is_worth_it = self.sizing.wants_block(share(held), share(cover));
        let fits = held + self.limits.cost(block.length) <= self.limits.bytes;
        if is_worth_it && fits && !self.windows.contains_key(&pages) {
            block
        } else {
            pages
        }
    }

    fn open(&mut self, host: &mut dyn Iommu, memory: &MemoryTable, extent: Extent) -> Result<()> {
        let (limits, length) = (self.limits, extent.length);
        let cost = limits.cost(length);
        if self.usage.bytes - self.usage.idle_bytes + cost > limits.bytes {
            return Err(Error::OverBudget {
                length,
                limit: limits.bytes,
                unit: "bytes",
            });
        }
        if self.usage.mappings - self.idle.len() as u64 >= limits.mappings {
            return Err(Error::OverBudget {
                length,
                limit: limits.mappings,
                unit: "mappings",
            });
        }
        while self.usage.bytes + cost > limits.bytes || self.usage.mappings >= limits.mappings {
            let (_, &oldest) = self
                .idle
                .first_key_value()
                .expect("idle windows hold the difference");
            self.close(host, oldest)?;
        }
        let bus = host.map(memory.span(extent.start, length)?)?;
        self.windows.insert(
            extent,
            Window {
                bus,
                leases: 0,
                idle_since: 0,
            },
        );
        *self.windows_in_block.entry(extent.block()).or_default() += 1;
        self.usage.bytes += cost;
        self.usage.mappings += 1;
        self.usage.host_maps += 1;
        self.usage.peak_bytes = self.usage.peak_bytes.max(self.usage.bytes);
        Ok(())
    }

    /// Unmaps an idle window. If the host refuses, the window still counts against the budget.
    fn close(&mut self, host: &mut dyn Iommu, extent: Extent) -> Result<()> {
        let window = &self.windows[&extent];
        host.unmap(window.bus, extent.length)?;
        self.idle.remove(&window.idle_since);
        self.windows.remove(&extent);
        if let Entry::Occupied(mut count) = self.windows_in_block.entry(extent.block()) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
        let cost = self.limits.cost(extent.length);
        self.usage.bytes -= cost;
        self.usage.idle_bytes -= cost;
        self.usage.mappings -= 1;
        Ok(())
    }
}
