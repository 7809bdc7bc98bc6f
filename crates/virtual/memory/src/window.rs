//! Memory that any index may be read from, for code that has no way to fault.

use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::{GpuVa, Span};

/// Words in a row. An index past the end reads the last word.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Window<'space> {
    first: NonNull<u32>,
    /// Below 2^29, so it is also a signed index, and a signed offset in bytes.
    last_index: u32,
    space: PhantomData<Span<'space>>,
}

// SAFETY: as for `Span`, the memory is shared by design and only copied from.
unsafe impl Send for Window<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Window<'_> {}

impl<'space> Window<'space> {
    /// Where generated code finds the fields.
    pub const FIRST_OFFSET: usize = std::mem::offset_of!(Self, first);
    pub const LAST_INDEX_OFFSET: usize = std::mem::offset_of!(Self, last_index);

    /// The words from `start` to the end of its span, up to 2 GiB of them.
    pub fn new(span: &Span<'space>, start: GpuVa) -> Option<Self> {
        let size_bytes = (span.start().0 + span.size_bytes())
            .checked_sub(start.0)?
            .min(1 << 31);
        Some(Self {
            first: span.host_for_read(start, size_bytes)?.cast(),
            last_index: (size_bytes / 4).checked_sub(1)? as u32,
            space: PhantomData,
        })
    }

    /// The bits of a table that a byte indexes.
    pub fn of_table(table: &'space [f32; 256]) -> Self {
        Self {
            first: NonNull::from(table).cast(),
            last_index: u8::MAX.into(),
            space: PhantomData,
        }
    }

    /// The words from here to [`Self::last_index`] are readable, though perhaps not aligned.
    #[inline(always)]
    pub fn first(&self) -> *const u32 {
        self.first.as_ptr()
    }

    #[inline(always)]
    pub fn last_index(&self) -> u32 {
        self.last_index
    }

    #[inline(always)]
    pub fn size_bytes(&self) -> u64 {
        (u64::from(self.last_index) + 1) * 4
    }

    #[inline(always)]
    pub fn word(&self, index: u32) -> u32 {
        let index = index.min(self.last_index) as usize;
        // SAFETY: both constructors checked the words up to the last index.
        unsafe { self.first.add(index).read_unaligned() }
    }
}
