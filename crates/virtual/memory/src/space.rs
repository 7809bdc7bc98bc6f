//! The map from GPU addresses to host memory.
//!
//! Invariant: mappings are sorted, disjoint, page aligned and lie within their backing.

use std::sync::Arc;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{Backing, GpuVa, HeapBacking, PAGE_BYTES, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AccessError {
    #[error("reads unmapped address {0}")]
    UnmappedRead(GpuVa),
    #[error("writes unmapped address {0}")]
    UnmappedWrite(GpuVa),
    #[error("writes read-only address {0}")]
    ReadOnly(GpuVa),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MapError {
    #[error("the address, size and offset of a mapping must be multiples of 16 KiB")]
    Misaligned,
    #[error("the address range is empty or wraps around")]
    BadRange,
    #[error("the mapping reaches past the end of its buffer")]
    PastBacking,
}

/// What a range of addresses is bound to.
#[derive(Clone)]
pub struct Binding {
    pub backing: Arc<dyn Backing>,
    pub offset_bytes: u64,
    pub access: Access,
    /// Every page of the range shows the one page at the offset.
    pub single_page: bool,
}

#[derive(Clone)]
struct Mapping {
    start: u64,
    end: u64,
    binding: Binding,
}

/// Work in flight runs on a clone, which keeps its buffers alive and ignores later binds.
#[derive(Clone, Default)]
pub struct AddressSpace {
    mappings: Vec<Mapping>,
}

impl AddressSpace {
    /// Binds a range, replacing whatever it held.
    pub fn map(&mut self, start: GpuVa, size_bytes: u64, binding: Binding) -> Result<(), MapError> {
        if !binding.offset_bytes.is_multiple_of(PAGE_BYTES) {
            return Err(MapError::Misaligned);
        }
        let used_bytes = if binding.single_page {
            PAGE_BYTES
        } else {
            size_bytes
        };
        let used_end = binding.offset_bytes.checked_add(used_bytes);
        if used_end.is_none_or(|end| end > binding.backing.size_bytes() as u64) {
            return Err(MapError::PastBacking);
        }
        self.unmap(start, size_bytes)?;
        let index = self
            .mappings
            .partition_point(|mapping| mapping.end <= start.0);
        self.mappings.insert(
            index,
            Mapping {
                start: start.0,
                end: start.0 + size_bytes,
                binding,
            },
        );
        Ok(())
    }

    /// Binds fresh writable pages that hold `bytes`, padded with zeros to at least one whole page.
    pub fn map_bytes(&mut self, start: GpuVa, bytes: &[u8]) -> Result<(), MapError> {
        let size_bytes = (bytes.len().max(1) as u64).next_multiple_of(PAGE_BYTES);
        let backing = Arc::new(HeapBacking::new(size_bytes as usize));
        let binding = Binding {
            backing,
            offset_bytes: 0,
            access: Access::ReadWrite,
            single_page: false,
        };
        self.map(start, size_bytes, binding)?;
        self.write(start, bytes).map_err(|_| MapError::PastBacking)
    }

    /// Unbinds a range, which may hold holes and parts of mappings.
    pub fn unmap(&mut self, start: GpuVa, size_bytes: u64) -> Result<(), MapError> {
        if !(start.0 | size_bytes).is_multiple_of(PAGE_BYTES) {
            return Err(MapError::Misaligned);
        }
        let end = start
            .0
            .checked_add(size_bytes)
            .filter(|_| size_bytes > 0)
            .ok_or(MapError::BadRange)?;
        let first = self
            .mappings
            .partition_point(|mapping| mapping.end <= start.0);
        let last = self.mappings.partition_point(|mapping| mapping.start < end);
        let touched = &self.mappings[first..last];
        let head = touched.first().filter(|head| head.start < start.0);
        let head = head.map(|head| Mapping {
            end: start.0,
            ..head.clone()
        });
        let tail = touched
            .last()
            .filter(|tail| tail.end > end)
            .cloned()
            .map(|mut tail| {
                if !tail.binding.single_page {
                    tail.binding.offset_bytes += end - tail.start;
                }
                Mapping { start: end, ..tail }
            });
        self.mappings
            .splice(first..last, head.into_iter().chain(tail));
        Ok(())
    }

    /// Each bound range, in order.
    pub fn bindings(&self) -> impl Iterator<Item = (std::ops::Range<u64>, &Binding)> {
        let mappings = self.mappings.iter();
        mappings.map(|mapping| (mapping.start..mapping.end, &mapping.binding))
    }

    /// The whole contiguous span around `va`.
    #[inline]
    pub fn span_at(&self, va: GpuVa) -> Option<Span<'_>> {
        let index = self.mappings.partition_point(|mapping| mapping.end <= va.0);
        let Mapping {
            start,
            end,
            binding,
        } = self.mappings.get(index).filter(|m| m.start <= va.0)?;
        let (start, size_bytes) = match binding.single_page {
            true => (va.0 - va.0 % PAGE_BYTES, PAGE_BYTES),
            false => (*start, end - start),
        };
        // SAFETY: by the module's invariant the offset lies within the backing.
        let host = unsafe { binding.backing.base().add(binding.offset_bytes as usize) };
        // SAFETY: so does the size, and the borrow of `self` keeps the backing alive.
        Some(unsafe {
            Span::new(
                GpuVa(start),
                size_bytes,
                host,
                binding.access == Access::ReadWrite,
            )
        })
    }

    pub fn read<T: FromBytes + IntoBytes>(&self, va: GpuVa) -> Result<T, AccessError> {
        if let Some(value) = self.span_at(va).and_then(|span| span.read(va)) {
            return Ok(value);
        }
        let mut value = T::new_zeroed();
        self.read_bytes(va, value.as_mut_bytes())?;
        Ok(value)
    }

    /// Fills `into`, across as many mappings as it takes.
    pub fn read_bytes(&self, mut va: GpuVa, mut into: &mut [u8]) -> Result<(), AccessError> {
        while !into.is_empty() {
            let (span, length) = self
                .piece(va, into.len())
                .ok_or(AccessError::UnmappedRead(va))?;
            let (piece, rest) = into.split_at_mut(length);
            span.read_bytes(va, piece)
                .ok_or(AccessError::UnmappedRead(va))?;
            (va, into) = (va + length as u64, rest);
        }
        Ok(())
    }

    /// Copies bytes until `into` is full or the next one is unmapped, and returns their number.
    pub fn read_available(&self, va: GpuVa, into: &mut [u8]) -> usize {
        match self.read_bytes(va, into) {
            Err(AccessError::UnmappedRead(hole)) => hole.0.wrapping_sub(va.0) as usize,
            _ => into.len(),
        }
    }

    /// Writes a value or a slice, across as many mappings as it takes.
    pub fn write<T: IntoBytes + Immutable + ?Sized>(
        &self,
        mut va: GpuVa,
        value: &T,
    ) -> Result<(), AccessError> {
        let mut bytes = value.as_bytes();
        while !bytes.is_empty() {
            let (span, length) = self
                .piece(va, bytes.len())
                .ok_or(AccessError::UnmappedWrite(va))?;
            span.write(va, &bytes[..length])
                .ok_or(AccessError::ReadOnly(va))?;
            (va, bytes) = (va + length as u64, &bytes[length..]);
        }
        Ok(())
    }

    /// The span at `va`, and how many of the next `wanted` bytes it holds.
    fn piece(&self, va: GpuVa, wanted: usize) -> Option<(Span<'_>, usize)> {
        let span = self.span_at(va)?;
        let available = span.start().0 + span.size_bytes() - va.0;
        Some((span, available.min(wanted as u64) as usize))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PAGES: u64 = 16;

    /// A buffer whose page n starts with the word n.
    fn numbered_pages() -> Arc<dyn Backing> {
        let backing: Arc<dyn Backing> = Arc::new(HeapBacking::new((PAGES * PAGE_BYTES) as usize));
        let mut space = AddressSpace::default();
        space
            .map(GpuVa(0), PAGES * PAGE_BYTES, bind(&backing, 0, false))
            .unwrap();
        (0..PAGES).for_each(|page| space.write(GpuVa(page * PAGE_BYTES), &page).unwrap());
        backing
    }

    fn bind(backing: &Arc<dyn Backing>, page: u64, single_page: bool) -> Binding {
        Binding {
            backing: backing.clone(),
            offset_bytes: page * PAGE_BYTES,
            access: Access::ReadWrite,
            single_page,
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_a_page_table(steps in prop::collection::vec((0..3u8, 0..PAGES, 1..8u64, 0..8u64), 0..20)) {
            let backing = numbered_pages();
            let mut space = AddressSpace::default();
            let mut table = [None; 2 * PAGES as usize];
            for (kind, first, count, source) in steps {
                let (va, size) = (GpuVa(first * PAGE_BYTES), count * PAGE_BYTES);
                match kind {
                    0 => space.unmap(va, size).unwrap(),
                    _ => space.map(va, size, bind(&backing, source, kind == 1)).unwrap(),
                }
                for page in 0..count {
                    table[(first + page) as usize] = [None, Some(source), Some(source + page)][kind as usize];
                }
            }
            for (page, expected) in table.into_iter().enumerate() {
                prop_assert_eq!(space.read::<u64>(GpuVa(page as u64 * PAGE_BYTES)).ok(), expected);
            }
        }
    }

    #[test]
    fn accesses_cross_mappings_and_stop_at_holes() {
        let mut space = AddressSpace::default();
        space.map_bytes(GpuVa(0), &[]).unwrap();
        space.map_bytes(GpuVa(PAGE_BYTES), &[]).unwrap();
        space.write(GpuVa(PAGE_BYTES - 2), &0x0102_0304u32).unwrap();
        assert_eq!(space.read::<u16>(GpuVa(PAGE_BYTES)), Ok(0x0102));
        let hole = GpuVa(2 * PAGE_BYTES);
        assert_eq!(
            space.read::<u32>(GpuVa(hole.0 - 1)),
            Err(AccessError::UnmappedRead(hole))
        );
        assert_eq!(space.read_available(GpuVa(hole.0 - 3), &mut [0; 8]), 3);
    }

    #[test]
    fn refuses_bad_bindings_and_read_only_writes() {
        let backing = numbered_pages();
        let mut space = AddressSpace::default();
        let read_only = Binding {
            access: Access::ReadOnly,
            ..bind(&backing, 0, true)
        };
        assert_eq!(
            space.map(GpuVa(4096), PAGE_BYTES, read_only.clone()),
            Err(MapError::Misaligned)
        );
        assert_eq!(
            space.map(GpuVa(0), 2 * PAGE_BYTES, bind(&backing, PAGES - 1, false)),
            Err(MapError::PastBacking)
        );
        space.map(GpuVa(0), 1 << 38, read_only).unwrap();
        assert_eq!(
            space.write(GpuVa(1 << 37), &1u8),
            Err(AccessError::ReadOnly(GpuVa(1 << 37)))
        );
    }
}
