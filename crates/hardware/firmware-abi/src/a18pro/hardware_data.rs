//! The A18 Pro's own parts of the hardware data, which both of its firmware instances share.

use crate::hardware_data::{HardwareData, Performance, RegisterWindow, WINDOW_WRITABLE};
use crate::initdata::TwoViews;
use crate::{Chip, Wire};

const NONE: u64 = 0xffff_ffff;

structures! {
    /// Lies over the [`HardwareData`].
    HardwareDetails[HardwareData::SIZE] Recorded {
        0x2610 regions: [Region; 2];
        0x26ac unknown_page: u64, inferred;
    }, constants {
        0x0004 unknown_0004: u32 = 0x6f, 0xffc0_0000, 0, 0, 0x10, 0, 0x10, 0xffff_8000, 0x2ff;
        0x00e0 colour_matrix_0e0: u16 = 0x2008, 0, 0, 0, 0, 0x2008, 0, 0, 0, 0, 0x2008, 0;
        0x00f8 colour_matrix_0f8: u32 = 0x24cb, 0xc98a_2cfa, 0xf4f6_24cb, 0x1877_e917, 0x38d9_24cb, 0xbdab_0000;
        0x02d8 colour_matrix_2d8: u32 = 0xfff8_2000, 0xd32d_2cdb, 0xf500_2000, 0x21da_e926, 0x38b6_2000, 0xc742_0008;
        0x03e0 colour_matrix_3e0: u16 = 0x7fe0, 0, 0, 0, 0, 0x7fe0, 0, 0, 0, 0, 0x7fe0, 0;
        0x03f8 colour_matrix_3f8: u16 = 0x8000, 0, 0, 0, 0, 0x8000, 0, 0, 0, 0, 0x8000, 0;
        0x05d8 colour_matrix_5d8: u32 = 0x4b23_2645, 0xe98, 0xd5a2_ea5f, 0x4000_3fff, 0xca5e_4000, 0x4000_f5a2;
        0x0e94 unknown_0e94: u32 = 1, 1, 0, 1, 1;
        0x0eb8 unknown_0eb8: u32 = 1, 0, 1, 0, 1, 0, 24000, 1, 16, 0, 1, 1, 1;
        0x0f04 unknown_0f04: u32 = 0x1f;
        0x0f24 unknown_0f24: u32 = 4, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0x31;
        0x0f6c unknown_0f6c: u32 = 1;
        0x0f88 unknown_0f88: u32 = 6, 1;
        0x0fac unknown_0fac: u32 = 1, 0, 0, 30, 4, 6;
        0x2544 unknown_2544: u32 = 4, 6, 3, 7, 7, 0, 0, 0, 0, 5, 0, 1;
        0x258e work_channels: u16 = 12;
        0x25f4 unknown_25f4: u32 = 1, 0, 0, 1, 0, 1;
        0x26b4 unknown_26b4: u32 = 1, 1;
        0x26e8 unknown_26e8: u32 = 1;
        0x3d98 unknown_3d98: u32 = NONE;
        0x3db0 unknown_3db0: u32 = NONE;
    }

    Region[0x40] Recorded {
        0x00 unknown_00: u32;
        0x04 views: TwoViews;
        0x1c unknown_1c: u32;
    }, constants {
        0x14 entries_and_entry_bytes: u32 = 0x800, 0x40;
    }
}

const WINDOWS_BASE: u64 = 0xffff_fc21_8000_0000;

/// Slot, physical address, offset from [`WINDOWS_BASE`], size, offset in the GPU's block, flags.
#[rustfmt::skip]
const WINDOWS: [(usize, u64, u64, u32, u64, u32); 18] = [
    ( 0, 0x3_0101_4000, 0x0_0000, 0x0_4000, 0,         WINDOW_WRITABLE),
    ( 3, 0x2_2010_4000, 0x0_8000, 0x1_8000, 0,         WINDOW_WRITABLE),
    ( 9, 0x3_003d_0000, 0x2_8000, 0x0_1000, 0,         WINDOW_WRITABLE),
    (10, 0x3_003c_0000, 0x3_0000, 0x0_2000, 0,         0),
    (12, 0x4_0165_c000, 0x3_8000, 0x0_4000, 0,         WINDOW_WRITABLE),
    (14, 0x3_0028_0000, 0x4_0000, 0x0_8000, 0,         0),
    (17, 0x4_8000_0000, 0x5_0000, 0x2_1400, 0,         WINDOW_WRITABLE),
    (22, 0x4_8100_0000, 0x7_8000, 0x0_8000, 0,         WINDOW_WRITABLE),
    (26, 0x4_80d0_4000, 0x8_8000, 0x0_8000, 0xd0_4000, WINDOW_WRITABLE),
    (27, 0x4_80d0_d000, 0x9_9000, 0x0_1000, 0xd0_d000, WINDOW_WRITABLE),
    (28, 0x4_80d5_8000, 0xa_0000, 0x0_8000, 0xd5_8000, WINDOW_WRITABLE),
    (29, 0x4_80d1_0000, 0xb_0000, 0x0_4000, 0xd1_0000, WINDOW_WRITABLE),
    (31, 0x4_80d4_0000, 0xb_8000, 0x0_4000, 0xd4_0000, WINDOW_WRITABLE),
    (32, 0x4_80d6_0000, 0xc_0000, 0x0_4000, 0xd6_0000, WINDOW_WRITABLE),
    (35, 0x4_80e0_0000, 0xc_8000, 0x0_4000, 0xe0_0000, WINDOW_WRITABLE),
    (39, 0x4_80e0_8000, 0xd_0000, 0x0_8000, 0,         WINDOW_WRITABLE),
    (40, 0x4_80e1_c000, 0xe_0000, 0x0_4000, 0xe1_c000, WINDOW_WRITABLE),
    (41, 0x4_80e1_f800, 0xe_b800, 0x0_4000, 0,         WINDOW_WRITABLE),
];

/// Slots that have flags and no registers.
const EMPTY_WINDOWS: [usize; 17] = [
    2, 5, 6, 7, 8, 30, 33, 34, 37, 38, 42, 43, 46, 47, 48, 49, 52,
];

/// The chip's register windows with their slots. No derivation of them is known.
pub fn register_windows() -> impl Iterator<Item = (usize, RegisterWindow)> {
    let mapped = WINDOWS
        .into_iter()
        .map(|(slot, physical, offset, size, gpu_offset, flags)| {
            (
                slot,
                RegisterWindow {
                    physical,
                    va: WINDOWS_BASE + offset,
                    size_bytes: [size; 2],
                    gpu_offset,
                    flags,
                },
            )
        });
    mapped.chain(EMPTY_WINDOWS.map(|slot| {
        (
            slot,
            RegisterWindow {
                flags: WINDOW_WRITABLE,
                ..RegisterWindow::ZERO
            },
        )
    }))
}

impl Region {
    pub const fn pair(first: TwoViews, second: TwoViews) -> [Self; 2] {
        [
            Self {
                unknown_00: 0x100,
                views: first,
                unknown_1c: 0,
            },
            Self {
                unknown_00: 0,
                views: second,
                unknown_1c: 2,
            },
        ]
    }
}

impl HardwareDetails {
    /// Fills zeroed bytes with all of the hardware data.
    pub fn build(&self, out: &mut [u8], performance: &Performance) {
        HardwareData::build(out, Chip::A18Pro, performance, register_windows());
        self.put_at(out, 0);
    }
}
