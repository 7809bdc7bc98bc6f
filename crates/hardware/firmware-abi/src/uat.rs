//! The UAT, the GPU's page tables. Each context has a low and a high tree of three levels.
//!
//! Evidence: recorded walks.

pub const PAGE_BITS: u32 = 14;
pub const PAGE_BYTES: u64 = 1 << PAGE_BITS;
pub const CONTEXTS: usize = 64;
/// The bit of an address that picks the high tree.
pub const HALF_BIT: u32 = 42;
/// The bits of an entry that hold a physical address.
pub const ADDRESS_MASK: u64 = (1 << HALF_BIT) - PAGE_BYTES;
pub const ENTRY_BYTES: u64 = 8;
/// Where the host's objects start in the high half. What lies below is the firmware's own.
pub const FIRMWARE_BASE: u64 = 0xffff_fc20_0000_0000;
/// How far the secondary's top table lies above the primary's.
pub const SECONDARY_ROOT_OFFSET: u64 = 0x4_0000;

const VALID: u64 = 1;
const TABLE: u64 = 3;
const CONTEXT_SHIFT: u32 = 48;

/// An address as devices see memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Physical(pub u64);

impl core::ops::Add<u64> for Physical {
    type Output = Self;

    fn add(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

/// Memory that the loader sets aside, as the device tree names it.
#[derive(Clone, Copy, Debug)]
pub struct Reserved {
    /// `gpu-region`: the two roots of every context.
    pub context_table: Physical,
    /// `gfx-shared-region`: the top table of the high half.
    pub firmware_root: Physical,
    /// `gfx-data`, which holds the crash log.
    pub firmware_data: Physical,
    pub firmware_data_bytes: u64,
    /// `gfx-handoff`, which only the M4's host writes.
    pub handoff: Physical,
}

impl Reserved {
    /// The size of what [`Self::at`] lays out.
    pub const BYTES: u64 = 3 * PAGE_BYTES + SECONDARY_ROOT_OFFSET;

    /// A layout in one block, for a machine that has no loader.
    pub const fn at(base: Physical) -> Self {
        Self {
            firmware_data: base,
            firmware_data_bytes: PAGE_BYTES,
            context_table: Physical(base.0 + PAGE_BYTES),
            firmware_root: Physical(base.0 + 2 * PAGE_BYTES),
            handoff: Physical(base.0 + 3 * PAGE_BYTES),
        }
    }

    /// The entry of the context table that translates `va`.
    pub fn root_entry(&self, context: u8, va: u64) -> Physical {
        self.context_table + (u64::from(context) * 2 + (va >> HALF_BIT & 1)) * ENTRY_BYTES
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub shift: u32,
    pub entries: u64,
}

pub const TOP: Level = Level {
    shift: 36,
    entries: 64,
};
pub const MIDDLE: Level = Level {
    shift: 25,
    entries: 2048,
};
pub const LEAF: Level = Level {
    shift: PAGE_BITS,
    entries: 2048,
};

impl Level {
    pub const fn index(self, va: u64) -> u64 {
        va >> self.shift & (self.entries - 1)
    }

    /// The entry for `va` in a table of this level.
    pub fn entry(self, table: Physical, va: u64) -> Physical {
        table + self.index(va) * ENTRY_BYTES
    }
}

/// The bits of a leaf around its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Protection(pub u64);

impl Protection {
    pub const FIRMWARE_CACHED: Self = Self(0x00c0_0000_0000_0443);
    pub const FIRMWARE_SHARED: Self = Self(0x00c0_0000_0000_044b);
    pub const FIRMWARE_REGISTERS: Self = Self(0x00c0_0000_0000_0447);
    pub const FIRMWARE_READ_ONLY: Self = Self(0x0080_0000_0000_044b);
    pub const GPU_READ_WRITE: Self = Self(0x00c0_0000_0000_0c8b);
    pub const GPU_READ_ONLY: Self = Self(0x0080_0000_0000_0c8b);

    const WRITABLE: u64 = 1 << 54;

    pub const fn of(leaf: u64) -> Self {
        Self(leaf & !ADDRESS_MASK)
    }

    pub const fn leaf(self, page: Physical) -> u64 {
        self.0 | page.0 & ADDRESS_MASK
    }

    pub const fn is_writable(self) -> bool {
        self.0 & Self::WRITABLE != 0
    }

    /// Whether shaders and the GPU's other units may use the page.
    pub const fn is_gpu(self) -> bool {
        self.0 & !Self::WRITABLE == Self::GPU_READ_ONLY.0
    }
}

pub const fn root(table: Physical, context: u8) -> u64 {
    table.0 | (context as u64) << CONTEXT_SHIFT | VALID
}

pub const fn table(table: Physical) -> u64 {
    table.0 | TABLE
}

/// What a root, a table entry or a leaf points at, if it is valid.
pub fn target(entry: u64) -> Option<Physical> {
    (entry & VALID != 0).then_some(Physical(entry & ADDRESS_MASK))
}
