//! The page pool: memory that the GPU hands to shaders for their private data.

use crate::Wire;

pub const PAGE_BYTES: u64 = 0x1000;
pub const PAGE_LIST_ENTRIES: u64 = 0x4_0000;
/// What a buffer adds to [`Pool::cursor`].
pub const CURSOR_STEP: u32 = 8;

const BUFFER_PAGES_SHIFT: u32 = 52;

structures! {
    Pool[0x70] Recorded {
        0x00 identity: u64, inferred;
        0x08 slot: u32, inferred;
        /// 1 for renders, 2 for compute.
        0x10 class: u32;
        0x14 page_list: u64;
        0x20 unknown_20: u32;
        0x24 page_counts: [u32; 3], inferred;
        0x30 table: u64;
        0x40 unknown_40: u32;
        0x48 cursor: u32;
        /// On the M4, the number of work items that have named the pool.
        0x4c counter: u64;
        0x54 unknown_54: u32;
        0x5c unknown_5c: u32;
        0x60 unknown_60: u32;
    }, constants {
        0x1c page_list_entries: u32 = PAGE_LIST_ENTRIES;
    }

    /// An entry of a pool's table.
    PoolBuffer[0x40] Recorded {
        0x00 address_and_pages: u64;
    }

    /// The shim's "compute dispatch record", without which the A18 Pro's compute work retires
    /// and does not run. Every recorded one lies at its pool's slot and counts that pool's pages.
    PoolDescriptor[0x20] Recorded {
        0x0c twice_pages: u32, inferred;
        0x10 pages: u32, inferred;
    }, constants {
        0x00 unknown_00: u32 = 0xe000_0000, 0x0800_0000;
    }
}

/// How a chip's pools are made.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub pages_per_buffer: u32,
    /// A pool starts with these, and its registration adds the others.
    pub first_buffers: u32,
    pub added_buffers: u32,
    /// What every pool holds besides addresses and counts.
    pub blank: Pool,
}

impl Shape {
    pub const A18_PRO: Self = Self {
        pages_per_buffer: 0x100,
        first_buffers: 16,
        added_buffers: 5,
        blank: Pool {
            class: 2,
            unknown_40: 4,
            unknown_60: 2,
            ..Pool::ZERO
        },
    };
    pub const M4: Self = Self {
        pages_per_buffer: 0x200,
        first_buffers: 0,
        added_buffers: 16,
        blank: Pool::ZERO,
    };

    /// A pool of this many buffers, with no addresses in it.
    pub const fn pool(&self, buffers: u32) -> Pool {
        let pages = buffers.wrapping_mul(self.pages_per_buffer);
        Pool {
            page_counts: [pages, 0, pages],
            cursor: buffers.wrapping_mul(CURSOR_STEP),
            ..self.blank
        }
    }

    pub const fn buffer(&self, va: u64) -> PoolBuffer {
        PoolBuffer {
            address_and_pages: va | (self.pages_per_buffer as u64) << BUFFER_PAGES_SHIFT,
        }
    }
}

impl PoolDescriptor {
    pub const fn new(buffers: u32) -> Self {
        let pages = buffers.wrapping_mul(Shape::A18_PRO.pages_per_buffer);
        Self {
            twice_pages: pages.wrapping_mul(2),
            pages,
        }
    }
}
