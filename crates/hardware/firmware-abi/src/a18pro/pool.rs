//! The page pool: memory that the GPU hands to shaders for their private data.

use crate::Wire;

pub const BUFFER_BYTES: u64 = 1 << 20;
pub const PAGE_BYTES: u64 = 0x1000;
pub const PAGES_PER_BUFFER: u32 = (BUFFER_BYTES / PAGE_BYTES) as u32;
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
        0x48 cursor: u32;
        0x4c counter: u64;
        0x54 unknown_54: u32;
        0x5c unknown_5c: u32;
    }, constants {
        0x1c page_list_entries: u32 = PAGE_LIST_ENTRIES;
        0x40 unknown_40: u32 = 4;
        0x60 unknown_60: u32 = 2;
    }

    /// An entry of a pool's table.
    PoolBuffer[0x40] Recorded {
        0x00 address_and_pages: u64;
    }

    /// The shim's "compute dispatch record", without which compute work retires and does not run.
    /// Every recorded one lies at its pool's slot and counts that pool's pages.
    PoolDescriptor[0x20] Recorded {
        0x0c twice_pages: u32, inferred;
        0x10 pages: u32, inferred;
    }, constants {
        0x00 unknown_00: u32 = 0xe000_0000, 0x0800_0000;
    }
}

impl Pool {
    /// A pool of this many buffers, with no addresses in it.
    pub const fn new(buffers: u32) -> Self {
        let pages = buffers.wrapping_mul(PAGES_PER_BUFFER);
        Self {
            page_counts: [pages, 0, pages],
            cursor: buffers.wrapping_mul(CURSOR_STEP),
            ..Self::ZERO
        }
    }
}

impl PoolBuffer {
    pub const fn at(va: u64) -> Self {
        Self {
            address_and_pages: va | (PAGES_PER_BUFFER as u64) << BUFFER_PAGES_SHIFT,
        }
    }
}

impl PoolDescriptor {
    pub const fn new(buffers: u32) -> Self {
        let pages = buffers.wrapping_mul(PAGES_PER_BUFFER);
        Self {
            twice_pages: pages.wrapping_mul(2),
            pages,
        }
    }
}
