//! The kernel's own mappings in one tree.
//!
//! Invariant: each mapping has a holder, so one call undoes whatever a holder has made, however
//! far its construction got. An alias is released before the memory that it shows.

use alloc::vec::Vec;
use core::ops::Range;

use russet_firmware_abi::uat::{PAGE_BYTES, Physical, Protection};

use super::{Object, PageTable, Pages};
use crate::{Bus, Error, Result};

/// Suits the vertex buffer's blocks, which need the most.
const ALIGNMENT_BYTES: u64 = 2 * PAGE_BYTES;
const SCATTER_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Device,
    Vm(u8),
    Queue(u8),
    /// The tile maps of a queue, which are replaced when a larger render comes.
    Tiles(u8),
    Timestamps(u64),
}

struct Mapping {
    va: u64,
    size_bytes: u64,
    holder: Holder,
    /// Memory to free with the mapping.
    owned: Option<Physical>,
}

pub struct Space {
    pub table: PageTable,
    context: u8,
    /// Sorted and disjoint.
    mappings: Vec<Mapping>,
}

impl Space {
    pub const fn new(top: Physical, context: u8) -> Self {
        Self {
            table: PageTable::new(top),
            context,
            mappings: Vec::new(),
        }
    }

    /// The lowest free address in a window, with an unmapped page on each side.
    pub fn place(&self, window: &Range<u64>, size_bytes: u64) -> Result<u64> {
        let end = |va: u64| va.saturating_add(size_bytes).saturating_add(PAGE_BYTES);
        let align = |va: u64| {
            va.checked_next_multiple_of(ALIGNMENT_BYTES)
                .unwrap_or(u64::MAX)
        };
        let mut va = align(window.start);
        for mapping in &self.mappings {
            if mapping.va >= end(va) {
                break;
            }
            va = va.max(align(mapping.va + mapping.size_bytes + PAGE_BYTES));
        }
        (end(va) <= window.end).then_some(va).ok_or(Error::NoMemory)
    }

    pub fn allocate(
        &mut self,
        bus: &dyn Bus,
        holder: Holder,
        window: &Range<u64>,
        size_bytes: u64,
        protection: Protection,
    ) -> Result<Object> {
        self.allocate_at(
            bus,
            holder,
            self.place(window, size_bytes)?,
            size_bytes,
            protection,
        )
    }

    pub fn allocate_at(
        &mut self,
        bus: &dyn Bus,
        holder: Holder,
        va: u64,
        size_bytes: u64,
        protection: Protection,
    ) -> Result<Object> {
        let size_bytes = size_bytes.next_multiple_of(PAGE_BYTES);
        let physical = bus.allocate(size_bytes).ok_or(Error::NoMemory)?;
        self.insert(
            bus,
            Mapping {
                va,
                size_bytes,
                holder,
                owned: Some(physical),
            },
            physical,
            protection,
        )
        .inspect_err(|_| bus.free(physical, size_bytes))
    }

    /// Memory that only the GPU touches, and that therefore need not be contiguous.
    pub fn allocate_scattered(
        &mut self,
        bus: &dyn Bus,
        holder: Holder,
        window: &Range<u64>,
        size_bytes: u64,
    ) -> Result<u64> {
        let va = self.place(window, size_bytes)?;
        for offset in (0..size_bytes).step_by(SCATTER_BYTES as usize) {
            self.allocate_at(
                bus,
                holder,
                va + offset,
                SCATTER_BYTES.min(size_bytes - offset),
                Protection::GPU_READ_WRITE,
            )?;
        }
        Ok(va)
    }

    /// Maps memory that is someone else's.
    pub fn alias(
        &mut self,
        bus: &dyn Bus,
        holder: Holder,
        window: &Range<u64>,
        memory: Physical,
        size_bytes: u64,
        protection: Protection,
    ) -> Result<Object> {
        self.alias_at(
            bus,
            holder,
            self.place(window, size_bytes)?,
            memory,
            size_bytes,
            protection,
        )
    }

    pub fn alias_at(
        &mut self,
        bus: &dyn Bus,
        holder: Holder,
        va: u64,
        memory: Physical,
        size_bytes: u64,
        protection: Protection,
    ) -> Result<Object> {
        let size_bytes = size_bytes.next_multiple_of(PAGE_BYTES);
        self.insert(
            bus,
            Mapping {
                va,
                size_bytes,
                holder,
                owned: None,
            },
            memory,
            protection,
        )
    }

    pub fn release(&mut self, bus: &dyn Bus, holder: Holder) {
        self.release_if(bus, |other| other == holder);
    }

    /// Releases every mapping, and the tables under the top one.
    pub fn clear(&mut self, bus: &dyn Bus) {
        self.release_if(bus, |_| true);
        self.table.clear(bus);
    }

    fn insert(
        &mut self,
        bus: &dyn Bus,
        mapping: Mapping,
        start: Physical,
        protection: Protection,
    ) -> Result<Object> {
        let Mapping { va, size_bytes, .. } = mapping;
        self.mappings.try_reserve(1)?;
        self.table.map(
            bus,
            va,
            size_bytes,
            Pages {
                start,
                protection,
                repeat: false,
            },
        )?;
        bus.invalidate(self.context, va, size_bytes);
        self.mappings.insert(
            self.mappings.partition_point(|other| other.va < va),
            mapping,
        );
        Ok(Object {
            va,
            physical: start,
        })
    }

    fn release_if(&mut self, bus: &dyn Bus, chosen: impl Fn(Holder) -> bool) {
        self.mappings.retain(|mapping| {
            if chosen(mapping.holder) {
                self.table.unmap(bus, mapping.va, mapping.size_bytes);
                bus.invalidate(self.context, mapping.va, mapping.size_bytes);
                mapping
                    .owned
                    .inspect(|memory| bus.free(*memory, mapping.size_bytes));
            }
            !chosen(mapping.holder)
        });
    }
}
