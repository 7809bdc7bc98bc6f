//! The guest's RAM, as this process sees it.
//!
//! The guest and the device write it at any time, so it is only ever copied, never borrowed.
//! Invariant: a [`Span`] keeps its mapping alive, so the host never holds a stale address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::fd::AsFd;
use std::sync::Arc;

use rustix::mm::{self, MapFlags, ProtFlags};

use crate::error::{During, require};
use crate::{Error, Result};

const MAX_REGIONS: usize = 1024;

struct Mapping {
    address: usize,
    length: usize,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `Span::map` made this mapping, and the last span into it is gone.
        _ = unsafe { mm::munmap(self.address as *mut _, self.length) };
    }
}

/// Bytes of a shared file that are mapped for reading and writing, never for execution.
#[derive(Clone)]
pub struct Span {
    mapping: Arc<Mapping>,
    offset: usize,
    length: usize,
}

impl Span {
    pub fn map(file: impl AsFd, offset: u64, length: u64) -> Result<Self> {
        let size = rustix::fs::fstat(&file)
            .during("examine the memory's file")?
            .st_size as u64;
        require!(
            offset.checked_add(length).is_some_and(|end| end <= size),
            "{length} bytes at offset {offset} do not fit in the memory's file of {size} bytes"
        );
        let skipped = offset as usize % rustix::param::page_size();
        let (total, start) = (skipped + length as usize, offset - skipped as u64);
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks the address, so nothing is replaced.
        let address = unsafe {
            mm::mmap(
                std::ptr::null_mut(),
                total,
                access,
                MapFlags::SHARED,
                file,
                start,
            )
        };
        let mapping = Mapping {
            address: address.during("map the guest's memory")? as usize,
            length: total,
        };
        Ok(Self {
            mapping: Arc::new(mapping),
            offset: skipped,
            length: length as usize,
        })
    }

    pub fn host_address(&self) -> u64 {
        (self.mapping.address + self.offset) as u64
    }

    pub fn length(&self) -> u64 {
        self.length as u64
    }

    pub fn part(&self, offset: u64, length: u64) -> Option<Self> {
        (offset.checked_add(length)? <= self.length()).then(|| Self {
            mapping: self.mapping.clone(),
            offset: self.offset + offset as usize,
            length: length as usize,
        })
    }

    /// # Panics
    /// If the buffer is longer than the span.
    pub fn read(&self, buffer: &mut [u8]) {
        assert!(buffer.len() <= self.length);
        // SAFETY: the span is mapped and long enough, and no reference points into it.
        unsafe {
            buffer
                .as_mut_ptr()
                .copy_from_nonoverlapping(self.host_address() as *const u8, buffer.len())
        };
    }

    /// # Panics
    /// If there are more bytes than the span holds.
    pub fn write(&self, bytes: &[u8]) {
        assert!(bytes.len() <= self.length);
        // SAFETY: as in `read`.
        unsafe {
            bytes
                .as_ptr()
                .copy_to_nonoverlapping(self.host_address() as *mut u8, bytes.len())
        };
    }
}

/// Spans at disjoint addresses: the guest's physical memory, or what an IOMMU maps.
#[derive(Default)]
pub struct MemoryTable {
    spans: BTreeMap<u64, Span>,
}

impl MemoryTable {
    /// Adds a region that the guest's machine describes.
    pub fn add_region(&mut self, address: u64, span: Span) -> Result<()> {
        require!(
            self.spans.len() < MAX_REGIONS,
            "the guest has more than {MAX_REGIONS} memory regions"
        );
        self.insert(address, span)
    }

    pub fn insert(&mut self, address: u64, span: Span) -> Result<()> {
        // The top half stays free, so that rounding an address up never wraps.
        let end = address
            .checked_add(span.length())
            .filter(|&end| end <= u64::MAX / 2);
        let is_free = |end| {
            self.spans
                .range(..end)
                .next_back()
                .is_none_or(|(start, last)| start + last.length() <= address)
        };
        require!(
            end.is_some_and(is_free),
            "the memory at {address:#x} overlaps other memory or lies too high"
        );
        self.spans.insert(address, span);
        Ok(())
    }

    /// Removes every span that overlaps the range, and gives the addresses that they covered.
    pub fn remove(&mut self, range: Range<u64>) -> Option<Range<u64>> {
        let mut covered: Option<Range<u64>> = None;
        while let Some((&start, span)) = self.spans.range(..range.end).next_back()
            && start + span.length() > range.start
        {
            covered = Some(start..covered.map_or(start + span.length(), |covered| covered.end));
            self.spans.remove(&start);
        }
        covered
    }

    /// The addresses of the one span that holds all of these bytes.
    pub fn bounds(&self, address: u64, length: u64) -> Result<Range<u64>> {
        let bounds = self
            .spans
            .range(..=address)
            .next_back()
            .map(|(&start, span)| start..start + span.length());
        let holds = |bounds: &Range<u64>| {
            length > 0
                && address
                    .checked_add(length)
                    .is_some_and(|end| end <= bounds.end)
        };
        bounds
            .filter(holds)
            .ok_or(Error::NotMemory { address, length })
    }

    pub fn span(&self, address: u64, length: u64) -> Result<Span> {
        let start = self.bounds(address, length)?.start;
        self.spans[&start]
            .part(address - start, length)
            .ok_or(Error::NotMemory { address, length })
    }
}
