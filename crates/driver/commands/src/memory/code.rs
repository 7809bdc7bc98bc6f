//! The part of the USC heap that outlives recordings: shader code, and the entries that lead to it.
//!
//! Invariant: code and its entry are freed together, when their [`Shader`] drops.

use std::sync::{Arc, Mutex};

use russet_codegen::Binary;
use russet_drm::{BufferInfo, Device, GpuVa, MappedBuffer, RangeAllocator, USC_BASE, Window};
use russet_layout::SamplerDescriptor;
use russet_pipeline::abi::{FETCH_SAMPLER, descriptor};
use russet_streams::apple9::launch::{Launch, Template};
use russet_streams::apple9::{UscOffset, entry};

use super::{lock, usc_offset, write};
use crate::{Error, Result};

const SLAB_BYTES: u64 = 1 << 20;
const CODE_ALIGNMENT_BYTES: u64 = 128;
/// The entries that fit below the constants at the arena's end.
const ENTRY_CAPACITY: u32 = (FETCH_SAMPLER.0 - entry::DIRECTORY_BYTES) / entry::BLOCK_BYTES;

/// Hands out the numbers below a limit, reusing freed ones first.
#[derive(Debug)]
struct Slots {
    limit: u32,
    never_used_from: u32,
    freed: Vec<u32>,
}

impl Slots {
    fn new(limit: u32) -> Self {
        Self {
            limit,
            never_used_from: 0,
            freed: Vec::new(),
        }
    }

    fn take(&mut self) -> Option<u32> {
        self.freed.pop().or_else(|| {
            let slot = self.never_used_from;
            (slot < self.limit).then(|| {
                self.never_used_from += 1;
                slot
            })
        })
    }
}

#[derive(Debug)]
struct Contents {
    entry_arena: MappedBuffer,
    entries: Slots,
    slabs: Vec<(MappedBuffer, RangeAllocator)>,
}

#[derive(Debug)]
pub(crate) struct CodeHeap {
    device: Arc<Device>,
    contents: Mutex<Contents>,
}

impl CodeHeap {
    pub fn new(device: &Arc<Device>) -> Result<Arc<Self>> {
        let entry_arena = MappedBuffer::new(
            device,
            BufferInfo::new(entry::ARENA_BYTES.into(), Window::Entries).read_only(),
        )?;
        write(&entry_arena, USC_BASE, &entry::directory());
        let sampler = descriptor::Sampler::new(&SamplerDescriptor::for_fetch(), 0.0)?;
        write(
            &entry_arena,
            GpuVa(FETCH_SAMPLER.address()),
            sampler.entry(),
        );
        let contents = Contents {
            entry_arena,
            entries: Slots::new(ENTRY_CAPACITY),
            slabs: Vec::new(),
        };
        Ok(Arc::new(Self {
            device: device.clone(),
            contents: Mutex::new(contents),
        }))
    }

    /// Places bytes that the GPU only reads.
    pub fn upload(self: &Arc<Self>, bytes: &[u8]) -> Result<CodeAllocation> {
        let size_bytes = (bytes.len() as u64)
            .max(1)
            .next_multiple_of(CODE_ALIGNMENT_BYTES);
        let slabs = &mut lock(&self.contents).slabs;
        for slab in 0.. {
            if slab == slabs.len() {
                let info = BufferInfo::new(size_bytes.max(SLAB_BYTES), Window::Usc).read_only();
                let memory = MappedBuffer::new(&self.device, info)?;
                let room = RangeAllocator::new(memory.va().0..memory.va().0 + memory.size_bytes());
                slabs.push((memory, room));
            }
            let (memory, room) = &mut slabs[slab];
            if let Some(start) = room.allocate(size_bytes, CODE_ALIGNMENT_BYTES) {
                write(memory, GpuVa(start), bytes);
                return Ok(CodeAllocation {
                    heap: self.clone(),
                    slab,
                    start: GpuVa(start),
                    size_bytes,
                });
            }
        }
        unreachable!("a new slab has room")
    }

    pub fn upload_shader(self: &Arc<Self>, binary: &Binary, compute: bool) -> Result<Shader> {
        let code = self.upload(&binary.code)?;
        let mut contents = lock(&self.contents);
        let slot = contents
            .entries
            .take()
            .ok_or(Error::TooManyShaders(ENTRY_CAPACITY))?;
        let block = entry::block_offset(slot);
        write(
            &contents.entry_arena,
            GpuVa(block.address()),
            &entry::block(block, code.offset(), compute),
        );
        let launch = Template::new(&Launch {
            entry: UscOffset(block.0 + entry::CODE_OFFSET),
            preamble: binary
                .preamble_offset
                .map(|offset| UscOffset(code.offset().0 + offset)),
            export_words: binary.export_words,
            frame_bytes: binary.frame_bytes,
        });
        Ok(Shader { code, slot, launch })
    }
}

#[derive(Debug)]
pub(crate) struct CodeAllocation {
    heap: Arc<CodeHeap>,
    slab: usize,
    start: GpuVa,
    size_bytes: u64,
}

impl CodeAllocation {
    pub fn offset(&self) -> UscOffset {
        usc_offset(self.start)
    }
}

impl Drop for CodeAllocation {
    fn drop(&mut self) {
        lock(&self.heap.contents).slabs[self.slab]
            .1
            .free(self.start.0, self.size_bytes);
    }
}

/// Code that can be launched.
#[derive(Debug)]
pub(crate) struct Shader {
    code: CodeAllocation,
    slot: u32,
    pub launch: Template,
}

impl Drop for Shader {
    fn drop(&mut self) {
        lock(&self.code.heap.contents).entries.freed.push(self.slot);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_arena_holds_about_43_000_entries() {
        assert_eq!(ENTRY_CAPACITY, 43_343);
        assert!(entry::block_offset(ENTRY_CAPACITY).0 <= FETCH_SAMPLER.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn slots_are_unique_and_run_out_only_when_all_are_live(
            steps in prop::collection::vec(prop::option::weighted(0.3, any::<prop::sample::Index>()), 1..200),
        ) {
            let mut slots = Slots::new(20);
            let mut live = Vec::new();
            for step in steps {
                match step {
                    Some(victim) if !live.is_empty() => slots.freed.push(live.swap_remove(victim.index(live.len()))),
                    _ => match slots.take() {
                        Some(slot) => {
                            prop_assert!(slot < 20 && !live.contains(&slot));
                            live.push(slot);
                        }
                        None => prop_assert_eq!(live.len(), 20),
                    },
                }
            }
        }
    }
}
