//! Walks the page tables: afresh for each access of the firmware, and through a cache for the GPU.

use std::ops::Range;
use std::sync::Arc;

use russet_firmware_abi::uat::{
    self, HALF_BIT, LEAF, MIDDLE, PAGE_BYTES, Physical, Protection, TOP,
};
use russet_firmware_abi::{Field, Wire};
use russet_memory::{Access, AddressSpace, Binding, GpuVa};

use crate::Memory;
use crate::mistake::{Place, Result, Symptom};

/// Past this many invalidations, walking everything again is cheaper than remembering them.
const MOST_STALE_RANGES: usize = 4096;
const LOW_HALF: Range<u64> = 0..1 << HALF_BIT;

pub fn entry(memory: &Memory, at: Physical) -> u64 {
    let mut bytes = [0; u64::SIZE];
    memory.read(at, &mut bytes);
    u64::from_le_bytes(bytes)
}

/// The leaf table for `va`, or else the log of the size of the hole that it lies in.
pub fn leaf_table(memory: &Memory, context: u8, va: u64) -> std::result::Result<Physical, u32> {
    let follow = |at, hole_bits| uat::target(entry(memory, at)).ok_or(hole_bits);
    let top = follow(Memory::RESERVED.root_entry(context, va), HALF_BIT)?;
    let middle = follow(TOP.entry(top, va), TOP.shift)?;
    follow(MIDDLE.entry(middle, va), MIDDLE.shift)
}

/// Memory as the firmware sees it, which is through context 0.
#[derive(Clone)]
pub struct View(pub Arc<Memory>);

/// An address, and the field that it came from, which takes the blame if it is bad.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub va: u64,
    pub from: Place,
}

impl Place {
    pub fn to(self, va: u64) -> Pointer {
        Pointer { va, from: self }
    }
}

impl Pointer {
    pub fn at(self, offset: u64) -> Self {
        Self {
            va: self.va.wrapping_add(offset),
            ..self
        }
    }

    pub fn element<T: Wire>(self, index: u32) -> Self {
        self.at(u64::from(index) * T::SIZE as u64)
    }
}

impl View {
    pub fn bytes(&self, pointer: Pointer, size: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        self.pieces(pointer, size, false, |at, range| {
            self.0.read(at, &mut bytes[range])
        })?;
        Ok(bytes)
    }

    pub fn read<T: Wire>(&self, pointer: Pointer) -> Result<T> {
        Ok(T::get_at(&self.bytes(pointer, T::SIZE)?, 0))
    }

    pub fn write<T: Wire>(&self, pointer: Pointer, value: T) -> Result<()> {
        let mut bytes = vec![0; T::SIZE];
        value.put_at(&mut bytes, 0);
        self.pieces(pointer, T::SIZE, true, |at, range| {
            self.0.write(at, &bytes[range])
        })
    }

    pub fn get<T: Wire>(&self, structure: Pointer, field: Field<T>) -> Result<T> {
        self.read(structure.at(field.at(0)))
    }

    pub fn set<T: Wire>(&self, structure: Pointer, field: Field<T>, value: T) -> Result<()> {
        self.write(structure.at(field.at(0)), value)
    }

    fn pieces(
        &self,
        pointer: Pointer,
        size: usize,
        writes: bool,
        mut access: impl FnMut(Physical, Range<usize>) -> bool,
    ) -> Result<()> {
        let mut done = 0;
        while done < size {
            let va = pointer.at(done as u64).va;
            let end = size.min(done + (PAGE_BYTES - va % PAGE_BYTES) as usize);
            let leaf =
                leaf_table(&self.0, 0, va).map_or(0, |table| entry(&self.0, LEAF.entry(table, va)));
            let problem = match uat::target(leaf) {
                None => "is not mapped in context 0",
                Some(_) if writes && !Protection::of(leaf).is_writable() => "is read-only",
                Some(page) if !access(page + va % PAGE_BYTES, done..end) => {
                    "is mapped to no memory"
                }
                Some(_) => {
                    done = end;
                    continue;
                }
            };
            return Err(pointer.from.mistake(
                Symptom::Crash,
                format_args!("leads to {va:#x}, which {problem}"),
            ));
        }
        Ok(())
    }
}

/// The GPU's translations for one context. A change shows only once the host has invalidated it.
#[derive(Clone)]
pub struct Tlb {
    space: Arc<AddressSpace>,
    stale: Vec<Range<u64>>,
}

impl Default for Tlb {
    fn default() -> Self {
        Self {
            space: Arc::default(),
            stale: Vec::from([LOW_HALF]),
        }
    }
}

impl Tlb {
    pub fn invalidate(&mut self, va: u64, size_bytes: u64) {
        let end = va
            .saturating_add(size_bytes)
            .min(LOW_HALF.end)
            .next_multiple_of(PAGE_BYTES);
        let range = va - va % PAGE_BYTES..end;
        if range == LOW_HALF || self.stale.len() == MOST_STALE_RANGES {
            *self = Self::default();
        } else if !range.is_empty() && self.stale.first() != Some(&LOW_HALF) {
            self.stale.push(range);
        }
    }

    pub fn space(&mut self, memory: &Memory, context: u8) -> Arc<AddressSpace> {
        for range in self.stale.drain(..) {
            walk(memory, context, range, Arc::make_mut(&mut self.space));
        }
        self.space.clone()
    }
}

/// Pages that one mapping can stand for.
struct Run {
    va: u64,
    size_bytes: u64,
    first_leaf: u64,
    binding: Binding,
}

impl Run {
    fn start(memory: &Memory, va: u64, leaf: u64) -> Option<Self> {
        let protection = Protection::of(leaf);
        let (backing, offset_bytes) =
            memory.block_at(uat::target(leaf).filter(|_| protection.is_gpu())?)?;
        let access = if protection.is_writable() {
            Access::ReadWrite
        } else {
            Access::ReadOnly
        };
        Some(Self {
            va,
            size_bytes: PAGE_BYTES,
            first_leaf: leaf,
            binding: Binding {
                backing,
                offset_bytes,
                access,
                single_page: false,
            },
        })
    }

    fn extend(&mut self, va: u64, leaf: u64) -> bool {
        let Binding {
            backing,
            offset_bytes,
            single_page,
            ..
        } = &mut self.binding;
        let repeats = leaf == self.first_leaf && (*single_page || self.size_bytes == PAGE_BYTES);
        let follows = !*single_page
            && leaf == self.first_leaf.wrapping_add(self.size_bytes)
            && *offset_bytes + self.size_bytes < backing.size_bytes() as u64;
        let extends = va == self.va + self.size_bytes && (repeats || follows);
        if extends {
            (*single_page, self.size_bytes) = (repeats, self.size_bytes + PAGE_BYTES);
        }
        extends
    }
}

fn walk(memory: &Memory, context: u8, range: Range<u64>, space: &mut AddressSpace) {
    // Neither call can fail: ranges are whole pages, and a run stays inside its block.
    _ = space.unmap(GpuVa(range.start), range.end - range.start);
    let mut finish =
        |run: Option<Run>| _ = run.map(|run| space.map(GpuVa(run.va), run.size_bytes, run.binding));
    let (mut va, mut run, mut leaves) = (range.start, None::<Run>, Vec::new());
    while va < range.end {
        let table = leaf_table(memory, context, va);
        let end = range
            .end
            .min((va | ((1 << table.err().unwrap_or(MIDDLE.shift)) - 1)) + 1);
        if let Ok(table) = table {
            leaves.clear();
            leaves.resize(((end - va) / PAGE_BYTES) as usize, [0; u64::SIZE]);
            memory.read(LEAF.entry(table, va), leaves.as_flattened_mut());
            for (leaf, va) in leaves
                .iter()
                .copied()
                .map(u64::from_le_bytes)
                .zip((va..end).step_by(PAGE_BYTES as usize))
            {
                if !run.as_mut().is_some_and(|run| run.extend(va, leaf)) {
                    finish(std::mem::replace(&mut run, Run::start(memory, va, leaf)));
                }
            }
        }
        va = end;
    }
    finish(run);
}
