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

use crate::page::{Place, ZEROS, offset_of};
use crate::snapshot::bindable_bytes;
use crate::{Buffer, BufferId, Page, PageWrite, Pages, changed_pages};

pub struct Watched {
    pub id: BufferId,
    source: Arc<dyn Backing>,
    shadow: Option<Arc<dyn Backing>>,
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
    pub fn new(id: BufferId, source: Arc<dyn Backing>, shadow: Option<Arc<dyn Backing>>) -> Self {
        let watched = Self {
            id,
            source,
            shadow,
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
        for (index, page) in changed_pages(self.seen(), &pages) {
            if self.shadow.is_some() {
                self.copy_back(index, held(pages.get(&index)), held(page.as_ref()));
            }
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
        for (index, page) in changed_pages(&*self.source, pages) {
            if let Some(shadow) = &self.shadow {
                shadow.span().write(offset_of(index), held(page.as_ref()));
            }
            Page::set(page, Arc::make_mut(pages), index);
        }
    }

    /// Writes only the words that changed: the client may be writing their neighbours.
    fn copy_back(&self, index: u32, old: &[u8], new: &[u8]) {
        let (span, start) = (self.source.span(), offset_of(index));
        let words = old.as_chunks::<4>().0.iter().zip(new.as_chunks::<4>().0);
        for ((old, new), offset) in words.zip((0..).step_by(4)) {
            if old != new {
                span.write(start + offset, new);
            }
        }
    }
}

/// The bytes of a page that was read from memory, as all of a recorder's are.
fn held(page: Option<&Page>) -> &[u8] {
    match page.map(|page| &page.place) {
        Some(Place::Held(bytes)) => bytes,
        _ => &ZEROS,
    }
}
