//! The arena: a few large segments that stay for the life of the process, cut into buffers.
//!
//! Segments double in size, so the number of regions on a device does not grow with that of buffers.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use russet_verbs::ADDRESS_WINDOW_BYTES;
use zerocopy::FromBytes;

use super::free_list::FreeList;
use super::{SharedPages, registry};
use crate::error::require;
use crate::{Element, Error, Result, lock};

/// Buffers start and end on multiples of Apple's page size, as Metal and dma-bufs need.
pub const ALIGNMENT_BYTES: usize = 16 << 10;

const FIRST_SEGMENT_BYTES: usize = 32 << 20;
const LAST_DOUBLING_BYTES: usize = 2 << 30;
const PLACEMENT_ATTEMPTS: usize = 3;

static SEGMENTS: Mutex<Vec<&'static Segment>> = Mutex::new(Vec::new());

struct Segment {
    pages: SharedPages,
    free: Mutex<FreeList>,
    /// After `fork` the pages are shared but the free list is not, so the child leaves them alone.
    process: u32,
}

impl Segment {
    fn create(bytes: usize) -> Result<&'static Self> {
        let map = || {
            SharedPages::new(bytes)
                .map_err(Error::system(format!("map {bytes} bytes of shared memory")))
        };
        let crosses = |pages: &SharedPages| {
            pages.addresses().start % ADDRESS_WINDOW_BYTES + bytes > ADDRESS_WINDOW_BYTES
        };
        // A message across a 4 GiB boundary must be copied. Holding a misplaced mapping moves the next.
        let (mut pages, mut misplaced) = (map()?, Vec::new());
        while crosses(&pages)
            && bytes <= ADDRESS_WINDOW_BYTES / 2
            && misplaced.len() < PLACEMENT_ATTEMPTS
        {
            misplaced.push(std::mem::replace(&mut pages, map()?));
        }
        let segment = Box::leak(Box::new(Self {
            pages,
            free: Mutex::new(FreeList::new(bytes)),
            process: std::process::id(),
        }));
        registry::add_segment(&segment.pages);
        Ok(segment)
    }
}

/// A slice of the arena: network memory and GPU memory at once.
pub struct Buffer {
    segment: &'static Segment,
    offset: usize,
    bytes: usize,
}

fn reserved_bytes(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of(ALIGNMENT_BYTES)
}

fn machine_memory_bytes() -> usize {
    // SAFETY: the calls have no preconditions.
    let (pages, page_bytes) = unsafe {
        (
            libc::sysconf(libc::_SC_PHYS_PAGES),
            libc::sysconf(libc::_SC_PAGESIZE),
        )
    };
    (pages as usize).saturating_mul(page_bytes as usize)
}

impl Buffer {
    /// A buffer of zeros.
    pub fn new(bytes: usize) -> Result<Self> {
        // Shared memory is not accounted for until it is touched, when refusal means being killed.
        require!(
            bytes <= machine_memory_bytes(),
            "a buffer of {bytes} bytes is larger than this machine's memory"
        );
        let process = std::process::id();
        lock(&SEGMENTS).retain(|segment| segment.process == process);
        let mut buffer = Self::scratch(bytes)?;
        buffer.fill(0);
        Ok(buffer)
    }

    /// A buffer that holds whatever was there before.
    pub(crate) fn scratch(bytes: usize) -> Result<Self> {
        let reserved = reserved_bytes(bytes);
        let mut segments = lock(&SEGMENTS);
        loop {
            let found = segments
                .iter()
                .find_map(|&segment| Some((segment, lock(&segment.free).take(reserved)?)));
            if let Some((segment, offset)) = found {
                return Ok(Self {
                    segment,
                    offset,
                    bytes,
                });
            }
            let next_bytes = segments
                .last()
                .map_or(FIRST_SEGMENT_BYTES, |last| 2 * last.pages.addresses().len());
            segments.push(Segment::create(
                next_bytes.min(LAST_DOUBLING_BYTES).max(reserved),
            )?);
        }
    }

    /// The pages that hold the buffer, with their GPU objects, and its offset in them.
    pub fn location(&self) -> (&'static SharedPages, usize) {
        (&self.segment.pages, self.offset)
    }

    pub fn address(&self) -> usize {
        self.segment.pages.addresses().start + self.offset
    }

    /// As many whole elements as fit.
    pub fn elements<T: Element>(&self) -> &[T] {
        <[T]>::ref_from_prefix(self).map_or(&[], |(elements, _)| elements)
    }

    pub fn elements_mut<T: Element>(&mut self) -> &mut [T] {
        <[T]>::mut_from_prefix(self).map_or(&mut [], |(elements, _)| elements)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the segment stays mapped, and the free list gave this range to us alone.
        unsafe { std::slice::from_raw_parts(self.address() as *const u8, self.bytes) }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.address() as *mut u8, self.bytes) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        lock(&self.segment.free).give_back(self.offset..self.offset + reserved_bytes(self.bytes));
    }
}
