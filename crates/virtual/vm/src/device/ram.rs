//! The guest's memory that the device can reach, by bus address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use russet_egpu::memory::Span;
use russet_firmware::Memory;
use russet_firmware_abi::uat::{PAGE_BYTES, Physical, Reserved};
use russet_memory::Backing;

/// Whole pages of the GPU's.
struct Pages(Span);

// SAFETY: a span keeps its mapping, which is readable and writable, and `new` checks the alignment.
unsafe impl Backing for Pages {
    fn base(&self) -> NonNull<u8> {
        NonNull::new(self.0.host_address() as *mut u8).expect("no mapping lies at address zero")
    }

    fn size_bytes(&self) -> usize {
        self.0.length() as usize
    }
}

impl Pages {
    fn new(span: &Span, offset: u64, length: u64) -> Option<Arc<Self>> {
        let part = span.part(offset, length)?;
        (length > 0 && part.host_address().is_multiple_of(8)).then(|| Arc::new(Self(part)))
    }
}

#[derive(Default)]
pub struct Ram {
    blocks: BTreeMap<u64, Arc<Pages>>,
    /// The running chip's view, which follows every change.
    view: Option<Arc<Memory>>,
}

impl Ram {
    /// Leaves out broken pages, and what the reserved memory hides.
    pub fn add(&mut self, address: u64, span: &Span) {
        let start = address.max(Reserved::BYTES).next_multiple_of(PAGE_BYTES);
        let length = (address + span.length()).saturating_sub(start) / PAGE_BYTES * PAGE_BYTES;
        if let Some(pages) = Pages::new(span, start - address, length) {
            if let Some(view) = &self.view {
                view.attach_at(Physical(start), pages.clone());
            }
            self.blocks.insert(start, pages);
        }
    }

    pub fn remove(&mut self, range: Range<u64>) {
        for (start, _) in self.blocks.extract_if(range, |_, _| true) {
            if let Some(view) = &self.view {
                view.detach(Physical(start));
            }
        }
    }

    /// A new view, with the memory at `reserved` also at address 0. None if that is out of reach.
    pub fn open_view(&mut self, reserved: u64) -> Option<Arc<Memory>> {
        let (start, block) = self.blocks.range(..=reserved).next_back()?;
        let view = Arc::new(Memory::empty());
        view.attach_at(
            Physical(0),
            Pages::new(&block.0, reserved - start, Reserved::BYTES)?,
        );
        for (&start, pages) in &self.blocks {
            view.attach_at(Physical(start), pages.clone());
        }
        Some(self.view.insert(view).clone())
    }

    pub fn close_view(&mut self) {
        self.view = None;
    }
}
