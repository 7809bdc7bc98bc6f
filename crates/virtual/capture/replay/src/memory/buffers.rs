//! The buffers of a snapshot, in memory of any kind.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use russet_capture::{BufferId, Page, PageWrite, Pages, Snapshot, changed_pages, differing_pages};
use russet_memory::Backing;

use crate::Result;

/// Each with what it held at the last look.
pub struct Buffers<M>(BTreeMap<BufferId, (Arc<Loaded<M>>, Arc<Pages>)>);

/// Memory that knows whether anyone has asked for its address.
pub struct Loaded<M> {
    pub memory: M,
    used: AtomicBool,
}

impl<M> Loaded<M> {
    pub fn mark_used(&self) {
        // Most calls only read the flag, so the GPU's threads do not fight over its cache line.
        if !self.used.load(Ordering::Relaxed) {
            self.used.store(true, Ordering::Relaxed);
        }
    }
}

// SAFETY: the memory is that of the backing within.
unsafe impl<M: Backing> Backing for Loaded<M> {
    fn base(&self) -> NonNull<u8> {
        self.mark_used();
        self.memory.base()
    }

    fn size_bytes(&self) -> usize {
        self.memory.size_bytes()
    }
}

impl<M> Default for Buffers<M> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<M: Backing> Buffers<M> {
    /// A buffer keeps its memory for as long as its name and size stay.
    pub fn load(&mut self, snapshot: &Snapshot, allocate: impl Fn(u64) -> Result<M>) -> Result<()> {
        self.0.retain(|id, (loaded, _)| {
            let wanted = snapshot.buffers.get(id);
            wanted.is_some_and(|wanted| wanted.size_bytes == loaded.size_bytes() as u64)
        });
        self.take_changes();
        for (&id, wanted) in snapshot.buffers.iter() {
            let (loaded, pages) = match self.0.entry(id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let loaded = Loaded {
                        memory: allocate(wanted.size_bytes)?,
                        used: false.into(),
                    };
                    new.insert((Arc::new(loaded), Arc::default()))
                }
            };
            for (index, page) in differing_pages(pages, &wanted.pages) {
                Page::copy_to(page, &loaded.memory, index).inspect_err(|_| loaded.mark_used())?;
            }
            *pages = wanted.pages.clone();
        }
        Ok(())
    }

    pub fn get(&self, id: BufferId) -> Result<&Arc<Loaded<M>>> {
        let (loaded, _) = self.0.get(&id).ok_or(russet_capture::Error::Inconsistent)?;
        Ok(loaded)
    }

    /// The pages that have changed since the last look, in order.
    pub fn take_changes(&mut self) -> Vec<PageWrite> {
        let mut writes = Vec::new();
        for (&buffer, (loaded, pages)) in &mut self.0 {
            if loaded.used.swap(false, Ordering::Relaxed) {
                for (index, page) in changed_pages(&loaded.memory, pages) {
                    Page::set(page.clone(), Arc::make_mut(pages), index);
                    writes.push(PageWrite {
                        buffer,
                        index,
                        page,
                    });
                }
            }
        }
        writes
    }
}
