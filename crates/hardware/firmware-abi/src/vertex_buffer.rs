//! The tiled vertex buffer: blocks of memory that the tiler fills, and the lists that name them.

use crate::Wire;

/// The tiler names memory by offsets from here.
pub const CONTEXT_BASE: u64 = 0x10_0000_0000;
pub const PAGE_BYTES: u64 = 0x8000;
pub const PAGES_PER_BLOCK: u32 = 4;
pub const BLOCK_BYTES: u64 = PAGE_BYTES * PAGES_PER_BLOCK as u64;
/// Scenes take this many pieces of scratch memory in turn.
pub const SCENE_SCRATCHES: u64 = 36;

/// How a chip's buffers are made.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub most_blocks: u32,
    /// The size of the page list, and of the block list.
    pub list_bytes: u32,
    pub scene_scratch_bytes: u64,
    /// Lower slots are left alone.
    pub first_slot: u8,
    unknown_84: u32,
}

impl Shape {
    pub const A18_PRO: Self = Self {
        most_blocks: 0xc18,
        list_bytes: 0x1_0000,
        scene_scratch_bytes: 0x20,
        first_slot: 0,
        unknown_84: 0x18_0000,
    };
    pub const M4: Self = Self {
        most_blocks: 0x19b3,
        list_bytes: 0x1_c000,
        scene_scratch_bytes: 0x30,
        first_slot: 7,
        unknown_84: 0x24_8000,
    };

    /// A manager with no addresses and no blocks in it.
    pub const fn manager(&self) -> Manager {
        let most_pages = self.most_blocks * PAGES_PER_BLOCK;
        Manager {
            list_bytes: self.list_bytes,
            block_limit: self.most_blocks,
            page_limits: [most_pages, most_pages / 3],
            unknown_84: self.unknown_84,
            ..Manager::ZERO
        }
    }
}

pub const fn context_offset(va: u64) -> u64 {
    va.wrapping_sub(CONTEXT_BASE)
}

structures! {
    Manager[0x88] Recorded {
        0x0c slot: u32, sourced;
        0x20 page_list: u64;
        /// The page list as the GPU sees it.
        0x28 gpu_page_list: u64, inferred;
        0x30 list_bytes: u32;
        0x34 page_count: u32, firmware;
        0x38 block_limit: u32;
        0x3c block_count: u32, firmware;
        0x44 block_list: u64;
        0x4c block_control: u64;
        0x54 last_page: u32, firmware, inferred;
        0x64 counter: u64;
        0x7c page_limits: [u32; 2], inferred;
        0x84 unknown_84: u32;
    }, constants {
        0x58 block_bytes: u32 = BLOCK_BYTES;
    }

    /// An entry of the block list.
    Block[8] Recorded {
        0x00 first_page: u32;
    }

    /// The host raises both counts after it has appended to the block list.
    BlockControl[0x80] Recorded {
        0x00 total: u32;
        0x04 written: u32;
        /// Every scene points here.
        0x40 statistics: u32, firmware, inferred;
    }, constants {
        0x60 unknown_60: u32 = 1;
    }

    /// The state of one render's use of the buffer.
    Scene[0x80] Recorded {
        0x00 gpu_counter: u64, inferred;
        0x08 counter: u64;
        0x28 scratch_offset: u64, inferred;
        0x40 statistics: u64;
        0x4c in_use: u32, inferred;
    }

    /// The GPU's own record of a buffer, by slot, in what the shim calls the scheduler page.
    Descriptor[0x10] Inferred {
        /// In units of 16 bytes from [`CONTEXT_BASE`].
        0x00 page_list: u32;
        0x04 page_count: u32;
    }
}

impl Manager {
    /// Sets the counts, which are the firmware's once it has seen them.
    pub const fn with_blocks(mut self, blocks: u32) -> Self {
        self.block_count = blocks;
        self.page_count = blocks.wrapping_mul(PAGES_PER_BLOCK);
        self.last_page = self.page_count.wrapping_sub(1);
        self
    }
}

impl Descriptor {
    pub const fn of(manager: &Manager) -> Self {
        Self {
            page_list: (context_offset(manager.gpu_page_list) >> 4) as u32,
            page_count: manager.page_count,
        }
    }
}

impl Block {
    pub const fn at(va: u64) -> Self {
        Self {
            first_page: (context_offset(va) / PAGE_BYTES) as u32,
        }
    }

    pub const fn va(self) -> u64 {
        CONTEXT_BASE + self.first_page as u64 * PAGE_BYTES
    }

    /// Its entries in the page list.
    pub fn pages(self) -> [u32; PAGES_PER_BLOCK as usize] {
        core::array::from_fn(|page| self.first_page.wrapping_add(page as u32))
    }
}

/// Where the scenes of one buffer keep their state.
#[derive(Clone, Copy, Debug)]
pub struct Scenes {
    /// An array of words, as the GPU sees it and as the firmware does.
    pub gpu_counters: u64,
    pub counters: u64,
    pub scratch: u64,
    pub scratch_bytes: u64,
    pub block_control: u64,
}

impl Scenes {
    /// Scene 0 is set aside.
    pub fn scene(&self, number: u64) -> Scene {
        let counter_offset = number.wrapping_mul(u32::SIZE as u64);
        Scene {
            gpu_counter: self.gpu_counters.wrapping_add(counter_offset),
            counter: self.counters.wrapping_add(counter_offset),
            scratch_offset: context_offset(self.scratch)
                .wrapping_add(number % SCENE_SCRATCHES * self.scratch_bytes),
            statistics: BlockControl::statistics.at(self.block_control),
            in_use: 0,
        }
    }
}
