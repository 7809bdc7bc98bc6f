//! The description of the chip that both firmware instances share.

use super::initdata::TwoViews;
use crate::{Structure, Wire};

pub const CHIP_ID: u32 = 0x8140;
pub const STEPS: usize = 11;
pub const TIMESTAMP_APERTURE: u64 = 0xffff_fc21_8140_0000;
/// How much of the aperture the driver uses. No source that we read gives its size.
pub const TIMESTAMP_APERTURE_BYTES: u64 = 16 << 20;

/// A value for each voltage step.
pub type Ladder = [u32; STEPS];

const NONE: u64 = 0xffff_ffff;

structures! {
    HardwareData[0x3db4] Recorded {
        0x0028 timestamp_aperture: u64;
        0x0640 register_windows: [RegisterWindow; 53];
        0x0e90 chip_id: u32;
        0x0fc8 highest_mhz: Ladder;
        0x1008 core_millivolts: [[u32; 16]; STEPS];
        0x1408 memory_millivolts: [[u32; 16]; STEPS];
        0x1808 lowest_mhz: Ladder;
        0x1848 scales: Ladder;
        0x18c8 relative_power: [[u32; 16]; 2];
        0x19c8 state_indices: [[u32; 16]; 2];
        0x1cdc second_lowest_mhz: Ladder;
        0x1d1c second_core_millivolts: [[u32; 16]; STEPS];
        0x211c second_memory_millivolts: [[u32; 16]; STEPS];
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
        0x0fc4 last_step: u32 = STEPS as u64 - 1;
        0x1cd8 second_last_step: u32 = STEPS as u64 - 1;
        0x2544 unknown_2544: u32 = 4, 6, 3, 7, 7, 0, 0, 0, 0, 5, 0, 1;
        0x258e work_channels: u16 = 12;
        0x2590 unknown_2590: u32 = 0, 1, 1, 1, 0, 1, 1, 1;
        0x25b4 unassigned_channels: u32 = NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE;
        0x25f4 unknown_25f4: u32 = 1, 0, 0, 1, 0, 1;
        0x26b4 unknown_26b4: u32 = 1, 1;
        0x26e8 unknown_26e8: u32 = 1;
        0x3d98 unknown_3d98: u32 = NONE;
        0x3db0 unknown_3db0: u32 = NONE;
    }

    /// Registers that the host maps for the firmware.
    RegisterWindow[0x28] Recorded {
        0x00 physical: u64;
        0x08 va: u64;
        0x10 size_bytes: [u32; 2];
        /// The offset in the GPU's own block, for some that lie in it.
        0x18 gpu_offset: u64, inferred;
        0x20 flags: u32;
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
const WINDOW_FLAGS: u32 = 2;

/// Slot, physical address, offset from [`WINDOWS_BASE`], size, offset in the GPU's block, flags.
#[rustfmt::skip]
const WINDOWS: [(usize, u64, u64, u32, u64, u32); 18] = [
    ( 0, 0x3_0101_4000, 0x0_0000, 0x0_4000, 0,         WINDOW_FLAGS),
    ( 3, 0x2_2010_4000, 0x0_8000, 0x1_8000, 0,         WINDOW_FLAGS),
    ( 9, 0x3_003d_0000, 0x2_8000, 0x0_1000, 0,         WINDOW_FLAGS),
    (10, 0x3_003c_0000, 0x3_0000, 0x0_2000, 0,         0),
    (12, 0x4_0165_c000, 0x3_8000, 0x0_4000, 0,         WINDOW_FLAGS),
    (14, 0x3_0028_0000, 0x4_0000, 0x0_8000, 0,         0),
    (17, 0x4_8000_0000, 0x5_0000, 0x2_1400, 0,         WINDOW_FLAGS),
    (22, 0x4_8100_0000, 0x7_8000, 0x0_8000, 0,         WINDOW_FLAGS),
    (26, 0x4_80d0_4000, 0x8_8000, 0x0_8000, 0xd0_4000, WINDOW_FLAGS),
    (27, 0x4_80d0_d000, 0x9_9000, 0x0_1000, 0xd0_d000, WINDOW_FLAGS),
    (28, 0x4_80d5_8000, 0xa_0000, 0x0_8000, 0xd5_8000, WINDOW_FLAGS),
    (29, 0x4_80d1_0000, 0xb_0000, 0x0_4000, 0xd1_0000, WINDOW_FLAGS),
    (31, 0x4_80d4_0000, 0xb_8000, 0x0_4000, 0xd4_0000, WINDOW_FLAGS),
    (32, 0x4_80d6_0000, 0xc_0000, 0x0_4000, 0xd6_0000, WINDOW_FLAGS),
    (35, 0x4_80e0_0000, 0xc_8000, 0x0_4000, 0xe0_0000, WINDOW_FLAGS),
    (39, 0x4_80e0_8000, 0xd_0000, 0x0_8000, 0,         WINDOW_FLAGS),
    (40, 0x4_80e1_c000, 0xe_0000, 0x0_4000, 0xe1_c000, WINDOW_FLAGS),
    (41, 0x4_80e1_f800, 0xe_b800, 0x0_4000, 0,         WINDOW_FLAGS),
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
                flags: WINDOW_FLAGS,
                ..RegisterWindow::ZERO
            },
        )
    }))
}

/// The device tree's performance states, collapsed into voltage steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Performance {
    /// Of the states at each voltage, the fastest and the slowest.
    pub highest_mhz: Ladder,
    pub lowest_mhz: Ladder,
    pub highest_state: Ladder,
    pub lowest_state: Ladder,
    pub core_millivolts: Ladder,
    pub memory_millivolts: Ladder,
}

impl Performance {
    /// Those of the machine that the records were made for. Voltages differ between parts.
    pub const NOMINAL: Self = Self {
        highest_mhz: [0, 338, 492, 618, 796, 928, 1056, 1170, 1278, 1338, 1470],
        lowest_mhz: [0, 338, 492, 618, 796, 928, 952, 1053, 1152, 1204, 1326],
        highest_state: [0, 1, 2, 3, 4, 5, 7, 9, 11, 13, 15],
        lowest_state: [0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 14],
        core_millivolts: [125, 595, 615, 635, 685, 730, 780, 815, 865, 885, 955],
        memory_millivolts: [765, 765, 765, 765, 765, 765, 780, 815, 865, 885, 955],
    };
}

/// In hundredths. No derivation of them is known.
const RELATIVE_POWER: [Ladder; 2] = [
    [0, 16, 23, 30, 43, 57, 74, 85, 90, 92, 100],
    [0, 0, 13, 24, 40, 52, 63, 73, 83, 88, 100],
];
const SCALE: f32 = 1.02;
/// The stride of a table of ladders or voltages.
const ROW_BYTES: usize = 0x40;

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

impl HardwareData {
    /// Fills zeroed bytes field by field, since the whole is too large for a kernel's stack.
    pub fn build(
        out: &mut [u8],
        performance: &Performance,
        regions: [Region; 2],
        unknown_page: u64,
    ) {
        Self::put_constants(out, 0);
        Self::timestamp_aperture.put(out, TIMESTAMP_APERTURE);
        Self::chip_id.put(out, CHIP_ID);
        Self::regions.put(out, regions);
        Self::unknown_page.put(out, unknown_page);
        for (slot, window) in register_windows() {
            window.put_at(
                out,
                Self::register_windows.0.offset + slot * RegisterWindow::SIZE,
            );
        }
        Self::highest_mhz.put(out, performance.highest_mhz);
        Self::lowest_mhz.put(out, performance.lowest_mhz);
        Self::second_lowest_mhz.put(out, performance.lowest_mhz);
        Self::scales.put(out, [SCALE.to_bits(); STEPS]);
        let states = [performance.highest_state, performance.lowest_state];
        for (table, ladders) in [
            (Self::relative_power, RELATIVE_POWER),
            (Self::state_indices, states),
        ] {
            for (row, ladder) in ladders.iter().enumerate() {
                ladder.put_at(out, table.0.offset + row * ROW_BYTES);
            }
        }
        for (repeated, single, ladder) in [
            (
                Self::core_millivolts,
                Self::second_core_millivolts,
                performance.core_millivolts,
            ),
            (
                Self::memory_millivolts,
                Self::second_memory_millivolts,
                performance.memory_millivolts,
            ),
        ] {
            for (row, millivolts) in ladder.into_iter().enumerate() {
                [millivolts; 16].put_at(out, repeated.0.offset + row * ROW_BYTES);
                millivolts.put_at(out, single.0.offset + row * ROW_BYTES);
            }
        }
    }
}
