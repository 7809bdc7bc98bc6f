//! Finds descriptors in memory and keeps their decoded forms.
//!
//! Caches are keyed by a descriptor's bytes, not its address, so rewriting one needs no flush.

use std::fmt::Display;
use std::hash::Hash;

use russet_lanes::{Cause, Descriptor, LaneMask, Lanes, Operand, active_lanes};
use russet_memory::{AddressSpace, GpuVa, Span};
use rustc_hash::FxHashMap;
use zerocopy::{FromBytes, IntoBytes};

/// The descriptor tables bound with a shader. Each method gives the address of an entry.
pub trait Bindings {
    /// A texture or PBE descriptor.
    fn image(&self, index: u32) -> Result<GpuVa, Cause>;
    fn sampler(&self, index: u32) -> Result<GpuVa, Cause>;
    fn heap_sampler(&self, index: u32) -> Result<GpuVa, Cause>;
}

#[derive(Clone, Copy)]
pub enum Table {
    Images,
    Samplers,
}

/// The descriptor of the lowest lane in `mask`. Lanes that name another leave the mask.
#[inline(always)]
pub fn locate(
    bindings: &dyn Bindings,
    table: Table,
    descriptor: &Descriptor<Operand>,
    mask: &mut LaneMask,
) -> Result<GpuVa, Cause> {
    match (descriptor, table) {
        (Descriptor::Bound(index), Table::Images) => bindings.image(agree(index, mask)),
        (Descriptor::Bound(index), Table::Samplers) => bindings.sampler(agree(index, mask)),
        (Descriptor::SamplerHeap(index), _) => bindings.heap_sampler(agree(index, mask)),
        (
            Descriptor::Memory {
                base: [low, high],
                offset_bytes,
            },
            _,
        ) => {
            let base = u64::from(agree(low, mask)) | u64::from(agree(high, mask)) << 32;
            Ok(GpuVa(base) + agree(offset_bytes, mask).into())
        }
    }
}

#[inline(always)]
fn agree(operand: &Operand, mask: &mut LaneMask) -> u32 {
    match *operand {
        Operand::Scalar(word) => word,
        // Inactive lanes nearly always agree as well, and comparing all of them is cheapest.
        Operand::Lanes(lanes) if is_uniform(lanes) => lanes.0[0],
        Operand::Lanes(_) => keep_first(*operand, mask),
    }
}

#[inline(always)]
fn is_uniform(lanes: &Lanes) -> bool {
    let mut differences = 0;
    for word in &lanes.0 {
        differences |= word ^ lanes.0[0];
    }
    differences == 0
}

#[inline(never)]
fn keep_first(operand: Operand, mask: &mut LaneMask) -> u32 {
    let word = operand.first(*mask);
    let same = active_lanes(*mask).filter(|&lane| operand.lane(lane) == word);
    *mask = same.fold(0, |mask, lane| mask | 1 << lane);
    word
}

pub(crate) fn invalid(kind: &str, at: GpuVa, error: impl Display) -> Cause {
    Cause::rule(format!("uses the {kind} descriptor at {at}, but {error}"))
}

/// Decoded descriptors of one kind.
pub(crate) struct Cache<'space, Key, Decoded> {
    /// Where the last descriptor was; the next is nearly always beside it.
    span: Span<'space>,
    entries: Vec<(Key, Decoded)>,
    indices: FxHashMap<Key, usize>,
    last_index: usize,
}

impl<Key, Decoded> Default for Cache<'_, Key, Decoded> {
    fn default() -> Self {
        Self {
            span: Span::default(),
            entries: Vec::new(),
            indices: FxHashMap::default(),
            last_index: 0,
        }
    }
}

impl<'space, Key: Copy + Eq + Hash, Decoded> Cache<'space, Key, Decoded> {
    /// A full cache starts afresh.
    const CAPACITY: usize = 1024;

    #[inline]
    pub fn read<T: FromBytes + IntoBytes>(
        &mut self,
        space: &'space AddressSpace,
        at: GpuVa,
    ) -> Result<T, Cause> {
        if let Some(value) = self.span.read(at) {
            return Ok(value);
        }
        self.span = space.span_at(at).unwrap_or_default();
        Ok(space.read(at)?)
    }

    #[inline(always)]
    pub fn get(
        &mut self,
        key: Key,
        decode: impl FnOnce() -> Result<Decoded, Cause>,
    ) -> Result<&mut Decoded, Cause> {
        if self
            .entries
            .get(self.last_index)
            .is_none_or(|(last_key, _)| *last_key != key)
        {
            self.last_index = self.find(key, decode)?;
        }
        Ok(&mut self.entries[self.last_index].1)
    }

    #[inline(never)]
    fn find(
        &mut self,
        key: Key,
        decode: impl FnOnce() -> Result<Decoded, Cause>,
    ) -> Result<usize, Cause> {
        if let Some(&index) = self.indices.get(&key) {
            return Ok(index);
        }
        if self.entries.len() >= Self::CAPACITY {
            self.clear();
        }
        self.entries.push((key, decode()?));
        self.indices.insert(key, self.entries.len() - 1);
        Ok(self.entries.len() - 1)
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.indices.clear();
    }
}
