//! The tree of structures that a firmware instance is started with, as far as both chips share it.

use crate::channel::{CHANNELS, Channel};
use crate::uat::{self, Level};
use crate::{Chip, Wire};

structures! {
    Root[0xc8] Recorded {
        0x00 version: [u16; 4];
        0x08 scratch: u64;
        0x18 main_config: u64;
        0x20 tuning: u64;
        0x28 instance: u32;
        0x34 levels: [LevelDescriptor; 3];
        0xa8 status: u64;
        0xb0 primary_status: u64;
        /// A view of the power settings in the primary status.
        0xb8 power_settings: u64, inferred;
        0xc0 secondary_status: u64, inferred;
    }, constants {
        0x2c unknown_2c: u32 = 1;
        0x30 page_bytes: u16 = uat::PAGE_BYTES;
        0x32 page_bits_and_levels: u8 = uat::PAGE_BITS as u64, 3;
    }

    LevelDescriptor[0x20] Recorded {
        0x03 shift: u8;
        0x04 entries: u16;
        0x18 index_mask: u64;
    }, constants {
        0x00 unknown_00: u8 = 8, 14, 14;
        0x06 table_bytes: u16 = uat::PAGE_BYTES;
        0x08 unknown_08: u64 = 1;
        0x10 address_mask: u64 = uat::ADDRESS_MASK;
    }

    /// Memory that both the GPU's context 0 and the firmware see.
    TwoViews[0x10] Recorded {
        0x00 gpu: u64;
        0x08 firmware: u64;
    }

    /// How each chip's main configuration starts.
    ConfigHead[0x240] Recorded {
        0x000 hardware_data: u64;
        0x020 channels: [Channel; CHANNELS];
    }

    Status[0x80] Recorded {
        /// Set once the firmware has accepted its initdata.
        0x14 running: u32, firmware, sourced;
    }, constants {
        0x04 unknown_04: u32 = 1;
    }
}

impl LevelDescriptor {
    pub const ALL: [Self; 3] = [
        Self::new(uat::TOP),
        Self::new(uat::MIDDLE),
        Self::new(uat::LEAF),
    ];

    pub const fn new(level: Level) -> Self {
        Self {
            shift: level.shift as u8,
            entries: level.entries as u16,
            index_mask: level.entries.wrapping_sub(1) << level.shift,
        }
    }
}

impl Root {
    /// A root with no addresses in it.
    pub const fn new(chip: Chip) -> Self {
        Self {
            version: chip.facts().version,
            levels: LevelDescriptor::ALL,
            ..Self::ZERO
        }
    }
}
