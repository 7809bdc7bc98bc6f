//! A process's GPU memory at one moment. A copy is cheap, and shares all that it does not change.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use russet_memory::{Access, AddressSpace, Backing, GpuVa, PAGE_BYTES};

use crate::{Error, Page, Pages, Result, changed_pages};

/// Names a buffer within one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BufferId(pub u32);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Buffer {
    pub size_bytes: u64,
    pub pages: Arc<Pages>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub size_bytes: u64,
    pub buffer: BufferId,
    pub offset_bytes: u64,
    pub access: Access,
    /// Every page of the range shows the one page at the offset.
    pub single_page: bool,
}

/// New content for one page of a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PageWrite {
    pub buffer: BufferId,
    pub index: u32,
    /// None stands for zeros.
    pub page: Option<Page>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// The addresses that the client gave up to the kernel.
    pub kernel_range: Range<u64>,
    /// The command's address space, by first address.
    pub bindings: Arc<BTreeMap<GpuVa, Binding>>,
    /// Those of the process's other address spaces too.
    pub buffers: Arc<BTreeMap<BufferId, Buffer>>,
}

impl Binding {
    pub(crate) fn of(
        range: &Range<u64>,
        binding: &russet_memory::Binding,
        buffer: BufferId,
    ) -> Self {
        Self {
            size_bytes: range.end - range.start,
            buffer,
            offset_bytes: binding.offset_bytes,
            access: binding.access,
            single_page: binding.single_page,
        }
    }

    /// The same binding, of the memory that stands for its buffer.
    pub fn to(&self, backing: Arc<dyn Backing>) -> russet_memory::Binding {
        russet_memory::Binding {
            backing,
            offset_bytes: self.offset_bytes,
            access: self.access,
            single_page: self.single_page,
        }
    }

    /// How much of the buffer it shows.
    pub fn shown_bytes(&self) -> u64 {
        if self.single_page {
            PAGE_BYTES
        } else {
            self.size_bytes
        }
    }
}

impl Snapshot {
    /// Copies all that is bound in `space`.
    pub fn of(space: &AddressSpace, kernel_range: Range<u64>) -> Self {
        let (mut ids, mut buffers, mut bindings) =
            (HashMap::new(), BTreeMap::new(), BTreeMap::new());
        for (range, binding) in space.bindings() {
            let next = BufferId(ids.len() as u32 + 1);
            let id = *ids.entry(identity(&binding.backing)).or_insert(next);
            buffers.entry(id).or_insert_with(|| {
                let pages = changed_pages(&*binding.backing, &Pages::new()).into_iter();
                Buffer {
                    size_bytes: bindable_bytes(&*binding.backing),
                    pages: Arc::new(
                        pages
                            .filter_map(|(index, page)| Some((index, page?)))
                            .collect(),
                    ),
                }
            });
            bindings.insert(GpuVa(range.start), Binding::of(&range, binding, id));
        }
        Self {
            kernel_range,
            bindings: Arc::new(bindings),
            buffers: Arc::new(buffers),
        }
    }

    pub fn page(&self, buffer: BufferId, index: u32) -> Option<&Page> {
        self.buffers.get(&buffer)?.pages.get(&index)
    }

    /// A write to a buffer that is not there does nothing.
    pub fn apply(&mut self, write: &PageWrite) {
        if let Some(buffer) = Arc::make_mut(&mut self.buffers).get_mut(&write.buffer) {
            Page::set(
                write.page.clone(),
                Arc::make_mut(&mut buffer.pages),
                write.index,
            );
        }
    }

    pub fn with(&self, writes: &[PageWrite]) -> Self {
        let mut after = self.clone();
        writes.iter().for_each(|write| after.apply(write));
        after
    }

    /// The buffer that an address shows, and the offset in it.
    pub fn locate(&self, va: GpuVa) -> Option<(BufferId, u64)> {
        let (start, binding) = self.bindings.range(..=va).next_back()?;
        let distance = va.0 - start.0;
        (distance < binding.size_bytes).then(|| {
            (
                binding.buffer,
                binding.offset_bytes + distance % binding.shown_bytes(),
            )
        })
    }

    /// The lowest address that shows a byte of a buffer.
    pub fn address_of(&self, buffer: BufferId, offset_bytes: u64) -> Option<GpuVa> {
        self.bindings.iter().find_map(|(start, binding)| {
            let distance = offset_bytes.checked_sub(binding.offset_bytes)?;
            (binding.buffer == buffer && distance < binding.shown_bytes())
                .then(|| *start + distance)
        })
    }

    /// Changes bytes as the CPU could, so also where the GPU may only read.
    pub fn write(&mut self, mut va: GpuVa, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let (buffer, offset) = self.locate(va).ok_or(Error::Inconsistent)?;
            let (index, within) = ((offset / PAGE_BYTES) as u32, (offset % PAGE_BYTES) as usize);
            let mut page = Page::bytes(self.page(buffer, index))?;
            let (piece, rest) = bytes.split_at(bytes.len().min(page.len() - within));
            page[within..][..piece.len()].copy_from_slice(piece);
            self.apply(&PageWrite {
                buffer,
                index,
                page: Page::new(&page),
            });
            (va, bytes) = (va + piece.len() as u64, rest);
        }
        Ok(())
    }
}

/// An imported buffer may end in part of a page, which no binding can show.
pub(crate) fn bindable_bytes(backing: &dyn Backing) -> u64 {
    backing.size_bytes() as u64 / PAGE_BYTES * PAGE_BYTES
}

/// Tells backings apart for as long as they live.
pub(crate) fn identity<T: ?Sized>(backing: &Arc<T>) -> usize {
    Arc::as_ptr(backing).addr()
}
