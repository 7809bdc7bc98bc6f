//! A buffer as the GPU sees it while it is recorded.
//!
//! A client goes on writing its buffers while the GPU runs, and those writes must not pass for
//! results. So the GPU works on a shadow of each buffer that anyone else can write. The shadow is
//! brought up to date when a command first uses it, and the words that the command changed are
//! copied back when it ends.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use russet_memory::Backing;

use super::scan::scan;
use crate::page::{ZEROS, offset_of, read_if_changed};
use crate::snapshot::bindable_bytes;
use crate::{Buffer, BufferId, Page, PageBytes, PageWrite, Pages};

pub struct Watched {
    pub id: BufferId,
    source: Arc<dyn Backing>,
    shadow: Option<Arc<dyn Backing>>,
    threads: usize,
    /// Whether the running command has asked for its address.
    used: AtomicBool,
    /// What the GPU sees, as of the last look.
    pages: Mutex<Arc<Pages>>,
}

// SAFETY: the memory is that of a backing of the same size, which this keeps and never exchanges.
#[allow(unsafe_code)]
unsafe impl Backing for Watched {
    fn base(&self) -> NonNull<u8> {
        if !self.used.load(Ordering::Acquire) {
            self.first_use();
        }
        self.seen().base()
    }

    fn size_bytes(&self) -> usize {
        self.source.size_bytes().min(self.seen().size_bytes())
    }
}

impl Watched {
    pub fn new(
        id: BufferId,
        source: Arc<dyn Backing>,
        shadow: Option<Arc<dyn Backing>>,
        threads: usize,
    ) -> Self {
        let watched = Self {
            id,
            source,
            shadow,
            threads,
            used: false.into(),
            pages: Mutex::default(),
        };
        watched.read_source(&mut watched.pages());
        watched
    }

    /// Whether someone else can now write a buffer that has no shadow.
    pub fn needs_shadow(&self) -> bool {
        self.shadow.is_none() && self.source.has_other_writers()
    }

    /// Takes in what others have written, if the running command has not already done so.
    #[cold]
    pub fn first_use(&self) {
        let mut pages = self.pages();
        if !self.used.load(Ordering::Acquire) && self.shadow.is_some() {
            self.read_source(&mut pages);
        }
        self.used.store(true, Ordering::Release);
    }

    pub fn content(&self) -> Buffer {
        Buffer {
            size_bytes: bindable_bytes(self),
            pages: self.pages().clone(),
        }
    }

    /// Ends a command: finds what it wrote, and lets the client see that.
    pub fn finish(&self, writable: bool, results: &mut Vec<PageWrite>) {
        if !self.used.swap(false, Ordering::AcqRel) || !writable {
            return;
        }
        let mut pages = self.pages();
        let copy_back = |index, new: &_| self.copy_back(&pages, index, new);
        for (index, page) in scan(self.seen(), &pages, self.threads, copy_back) {
            Page::set(page.clone(), Arc::make_mut(&mut pages), index);
            results.push(PageWrite {
                buffer: self.id,
                index,
                page,
            });
        }
    }

    fn seen(&self) -> &dyn Backing {
        &**self.shadow.as_ref().unwrap_or(&self.source)
    }

    fn pages(&self) -> MutexGuard<'_, Arc<Pages>> {
        self.pages.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_source(&self, pages: &mut Arc<Pages>) {
        let to_shadow = |index, bytes: &PageBytes| {
            if let Some(shadow) = &self.shadow {
                shadow.span().write(offset_of(index), bytes);
            }
        };
        for (index, page) in scan(&*self.source, pages, self.threads, to_shadow) {
            Page::set(page, Arc::make_mut(pages), index);
        }
    }

    /// Writes only the words that the GPU changed: the client may be writing their neighbours.
    fn copy_back(&self, known: &Pages, index: u32, new: &PageBytes) {
        if self.shadow.is_none() {
            return;
        }
        // Unless the client has written it, the source still has what the GPU started from.
        let mut old = ZEROS;
        if read_if_changed(&*self.source, known, index, &mut old).is_some() {
            old = Page::bytes(known.get(&index)).unwrap_or(old);
        }
        let (span, mut at) = (self.source.span(), offset_of(index));
        for (old, new) in old.as_chunks::<64>().0.iter().zip(new.as_chunks::<64>().0) {
            let words = || old.as_chunks::<4>().0.iter().zip(new.as_chunks::<4>().0);
            match words().filter(|(old, new)| old != new).count() {
                0 => {}
                16 => _ = span.write(at, new),
                _ => {
                    for ((_, new), offset) in words()
                        .zip((0..).step_by(4))
                        .filter(|((old, new), _)| old != new)
                    {
                        span.write(at + offset, new);
                    }
                }
            }
            at = at + 64;
        }
    }
}
