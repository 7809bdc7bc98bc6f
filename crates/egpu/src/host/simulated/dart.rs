//! A model of DART that counts what would panic a Mac, and then fails the call instead.

use crate::dma::{BusAddress, BusSpace, Iommu, Limits};
use crate::memory::{MemoryTable, Span};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub bytes: u64,
    pub mappings: u64,
    pub transferred_bytes: u64,
    /// Accesses that the device could not make, because bus mastering was off.
    pub blocked_accesses: u64,
    /// Requests past the limits, and accesses to unmapped addresses.
    pub host_panics: u64,
    pub unmaps_while_mastering: u64,
}

pub struct Dart {
    limits: Limits,
    space: BusSpace,
    table: MemoryTable,
    pub is_mastering: bool,
    pub record: Record,
}

impl Dart {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            space: BusSpace::default(),
            table: MemoryTable::default(),
            is_mastering: false,
            record: Record::default(),
        }
    }

    /// The memory that the device reaches at a bus address.
    pub fn access(&mut self, bus: u64, length: usize) -> Option<Span> {
        if !self.is_mastering {
            self.record.blocked_accesses += 1;
            return None;
        }
        let span = self.table.span(bus, length as u64).ok();
        match span {
            Some(_) => self.record.transferred_bytes += length as u64,
            None => self.record.host_panics += 1,
        }
        span
    }
}

impl Iommu for Dart {
    fn map(&mut self, memory: Span) -> Result<BusAddress> {
        let bytes = self.record.bytes + self.limits.cost(memory.length());
        if bytes > self.limits.bytes || self.record.mappings >= self.limits.mappings {
            self.record.host_panics += 1;
            return Err(Error::Host(
                "DART is full; a Mac would have panicked".into(),
            ));
        }
        let bus = self.space.allocate(memory.length())?;
        self.table.insert(bus.0, memory)?;
        self.record.bytes = bytes;
        self.record.mappings += 1;
        Ok(bus)
    }

    fn unmap(&mut self, bus: BusAddress, length: u64) -> Result<()> {
        match self.table.bounds(bus.0, length) {
            Ok(bounds) if bounds == (bus.0..bus.0 + length) => self.table.remove(bounds),
            _ => return Err(Error::NotMapped { bus: bus.0, length }),
        };
        self.space.free(bus, length);
        self.record.bytes -= self.limits.cost(length);
        self.record.mappings -= 1;
        self.record.unmaps_while_mastering += u64::from(self.is_mastering);
        Ok(())
    }
}
