//! An address space, and the buffers that it keeps alive.
//!
//! Invariant: a page table names only pages of buffers that `bindings` holds.

use alloc::vec::Vec;
use core::ops::Range;

use russet_firmware_abi::uat::{Physical, Protection};
use russet_kernel::{Device, Pages, VmId};

use super::objects::Ticket;
use crate::check::{Bind, MAX_BUFFER_BYTES, Source};
use crate::errno::require;
use crate::{Buffer, Errno, Host, Result};

/// Names an address space. Unlike a handle, it is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VmKey(pub(super) u64);

pub struct Vm<H: Host> {
    pub id: VmId,
    pub key: VmKey,
    kernel_range: Range<u64>,
    /// Sorted and disjoint.
    bindings: Vec<(Range<u64>, H::Buffer)>,
    /// Jobs before the ticket may have begun with the old translations.
    unbound: Vec<(Ticket, H::Buffer)>,
}

impl<H: Host> Vm<H> {
    pub fn new(device: &mut Device<H::Bus>, key: VmKey, kernel_range: Range<u64>) -> Result<Self> {
        Ok(Self {
            id: device.create_vm(kernel_range.clone())?,
            key,
            kernel_range,
            bindings: Vec::new(),
            unbound: Vec::new(),
        })
    }

    /// A bind that fails part of the way leaves that part unbound.
    pub fn bind(
        &mut self,
        device: &mut Device<H::Bus>,
        bind: &Bind,
        buffer: Option<H::Buffer>,
        next_job: Ticket,
    ) -> Result<()> {
        bind.require_outside(&self.kernel_range)?;
        let Range { start, end } = bind.addresses;
        // Splitting a binding round a new one adds two.
        self.bindings.try_reserve(2)?;
        let replaced = self.overlapping(start, end).len();
        self.unbound.try_reserve(replaced + 1)?;
        let Some((source, buffer)) = bind.source.as_ref().zip(buffer) else {
            device.unmap(self.id, start, end - start)?;
            self.cut_out(start, end, next_job);
            return Ok(());
        };
        source.part.require_inside(buffer.size_bytes())?;
        require(buffer.private_to().is_none_or(|owner| owner == self.key))?;
        // One page, shown often enough, would fill memory with page tables.
        if end - start > MAX_BUFFER_BYTES {
            return Err(Errno::NOMEM);
        }

        let mut reached = start;
        let outcome = self.map(device, &mut reached, end, source, &buffer);
        if reached > start {
            let index = self.cut_out(start, reached, next_job);
            match outcome.is_err() && device.unmap(self.id, start, reached - start).is_ok() {
                true => self.unbound.push((next_job, buffer)),
                false => self.bindings.insert(index, (start..reached, buffer)),
            }
        }
        outcome
    }

    /// Lets go of the buffers that no job from `oldest_job` on has seen.
    pub fn release_unbound(&mut self, oldest_job: Ticket) {
        self.unbound.retain(|(ticket, _)| *ticket > oldest_job);
    }

    fn map(
        &self,
        device: &mut Device<H::Bus>,
        va: &mut u64,
        end: u64,
        source: &Source,
        buffer: &H::Buffer,
    ) -> Result<()> {
        for (start, piece_bytes) in pieces(buffer, source.part.bytes.clone()) {
            let pages = Pages {
                start,
                protection: match source.writable {
                    true => Protection::GPU_READ_WRITE,
                    false => Protection::GPU_READ_ONLY,
                },
                repeat: source.single_page,
            };
            let size_bytes = if pages.repeat { end - *va } else { piece_bytes };
            device.map(self.id, *va, size_bytes, pages)?;
            *va += size_bytes;
        }
        Ok(())
    }

    fn overlapping(&self, start: u64, end: u64) -> Range<usize> {
        let all = &self.bindings;
        all.partition_point(|(range, _)| range.end <= start)
            ..all.partition_point(|(range, _)| range.start < end)
    }

    /// Forgets what a range showed, and gives the index of the gap. Room has been reserved.
    fn cut_out(&mut self, start: u64, end: u64, next_job: Ticket) -> usize {
        let indices = self.overlapping(start, end);
        let (mut before, mut after) = (None, None);
        for (range, buffer) in self.bindings.drain(indices.clone()) {
            if range.start < start {
                before = Some((range.start..start, buffer.clone()));
            }
            if range.end > end {
                after = Some((end..range.end, buffer.clone()));
            }
            self.unbound.push((next_job, buffer));
        }
        let gap = indices.start + usize::from(before.is_some());
        for rest in [after, before].into_iter().flatten() {
            self.bindings.insert(indices.start, rest);
        }
        gap
    }
}

/// The contiguous pieces of a part of a buffer, each with its size.
pub fn pieces(
    buffer: &impl Buffer,
    mut bytes: Range<u64>,
) -> impl Iterator<Item = (Physical, u64)> {
    core::iter::from_fn(move || {
        let (start, contiguous_bytes) = buffer.extent(bytes.start)?;
        let size_bytes = contiguous_bytes.min(bytes.end - bytes.start);
        bytes.start += size_bytes;
        (size_bytes > 0).then_some((start, size_bytes))
    })
}
