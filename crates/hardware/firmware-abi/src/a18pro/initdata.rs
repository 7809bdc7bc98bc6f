//! The A18 Pro's own parts of the initdata.

use crate::channel::{CHANNELS, Channel};
use crate::initdata::TwoViews;

/// The primary's root ends before the secondary's two addresses.
pub const PRIMARY_ROOT_BYTES: usize = 0xb8;
pub const PRIMARY_ENGINE_MASK: u32 = 0xff;
pub const SECONDARY_ROLE: u32 = 4;
/// The only value of [`Tuning::pool_gate`] that is known to work.
pub const POOL_GATE: u32 = 0x100;

structures! {
    MainConfig[0x600] Recorded {
        0x000 hardware_data: u64;
        0x008 unknown_008: [u64; 2];
        0x020 channels: [Channel; CHANNELS];
        /// Overlapping views of what follows the hardware data.
        0x254 bundle_views: [u64; 5];
        0x2d0 unknown_2d0: u64;
        0x2d8 vertex_buffer_descriptors: TwoViews, inferred;
        0x2e8 pool_descriptors: TwoViews, inferred;
        0x300 role: u32, inferred;
        0x3e0 engine_mask: u32, inferred;
        0x471 secondary_view: u64;
        /// The control ring starts here, with a record staged in it.
        0x4c0 first_opcode: u32;
    }

    PrimaryStatus[0xeb00] Recorded {
        0x48e0 firmware_control_cursors: u64;
        0x48e8 firmware_control_ring: u64;
    }, constants {
        0x0004 unknown_0004: u32 = 1;
        0xe434 power_enabled: u32 = 1;
        0xe450 power_e450: u32 = 0xf, 0x3f00_0000, 0x4088_0000, 40, 1;
        0xe508 power_e508: u32 = 11000, 8000, 0, 0, 0x41a2_b852, 0x4116_0419;
        0xe530 power_e530: u32 = 9900, 200, 0, 0, 0, 0, 0x42c8_0000, 0x43c8_0000, 200;
        0xe568 power_e568: u32 = 1, 9550, 0x3f00_0000, 0x40cc_cccd;
        0xe58c power_e58c: u32 = 1;
        0xe600 power_e600: u32 = 1, 1, 4, 1, 1, 1, 1;
        0xe924 power_e924: u32 = 1, 500, 6, 12500, 12500, 12500, 12500, 12500, 12500, 4000;
        0xe95c power_e95c: u32 = 12500, 12500, 12500, 12500, 12500, 1;
        0xe9cc power_e9cc: u32 = 6, 3500, 1000, 3000, 100;
        0xea0c power_ea0c: u32 = 1, 4, 0, 0, 8000, 200, 4000, 200, 2000, 200, 1000, 200;
        0xea44 power_ea44: u32 = 0x4170_0000, 0x40a0_0000, 32, 1000, 0, 0, 0, 900;
    }

    Tuning[0x1000] Recorded {
        /// Without it the firmware takes an SError when a page pool is registered.
        0xe50 pool_gate: u32;
    }, constants {
        0x024 unknown_024: u32 = 3000, 0, 0, 1, 1, 0, 120;
        0x054 unknown_054: u16 = 0xffff, 40, 0xffff, 0, 0, 1, 0, 1, 0, 3, 0, 1;
        0x078 unknown_078: u32 = 1;
        0x084 unknown_084: u32 = 9550, 1000, 1000, 0, 0, 1000;
        0x7c4 unknown_7c4: u32 = 2000;
        0x7c8 ratios_7c8: u32 = 0x3f80_0000, 0x3f4c_cccd, 0x3e4c_cccd, 0x3f66_6666;
        0x7d8 ratios_7d8: u32 = 0x3dcc_cccd, 0x3e80_0000, 0x3f19_999a, 0x3f66_6666;
        0x7e8 unknown_7e8: u32 = 6, 1, 1, 100, 100;
        0x998 unknown_998: u32 = 40, 10, 250, 1;
        0x9b8 unknown_9b8: u32 = 600_000, 600_000, 5, 0, 40, 50, 1;
        0xe1c unknown_e1c: u32 = 0x100;
        0xe38 unknown_e38: u32 = 0x300, 0x100;
    }
}

// What the recorded start adds to objects after it has built them.
structures! {
    MainConfigAtBoot[0x348] Recorded {}, constants {
        0x32c unknown_32c: u32 = 1;
        0x344 marker: u32 = 0xabcd_abcd;
    }

    TuningAtBoot[0xa4] Recorded {}, constants {
        0x7c unknown_7c: u32 = 1, 1;
        0x9c unknown_9c: u32 = 0x3000_001d, 0x3100_0002;
    }

    SecondaryStatus[0x80] Recorded {}, constants {
        0x14 unknown_14: u32 = 1;
        0x2c unknown_2c: u32 = 1, 1;
        0x40 unknown_40: u32 = 1, 0, 0, 1, 6250;
    }
}
