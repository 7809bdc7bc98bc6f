//! The description of the chip that the firmware is given, as far as both chips share it.

use crate::{Chip, Structure, Wire};

pub const STEPS: usize = 11;
pub const TIMESTAMP_APERTURE: u64 = 0xffff_fc21_8140_0000;
/// How much of the aperture the driver uses. No source that we read gives its size.
pub const TIMESTAMP_APERTURE_BYTES: u64 = 16 << 20;

/// A value for each voltage step.
pub type Ladder = [u32; STEPS];

const NONE: u64 = 0xffff_ffff;

/// The [`RegisterWindow::flags`] of registers that the firmware may write.
pub const WINDOW_WRITABLE: u32 = 2;
pub(crate) const SCALE: u32 = 1.02f32.to_bits();
/// The stride of a table of ladders or voltages.
const ROW_BYTES: usize = 0x40;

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
    }, constants {
        0x0fc4 last_step: u32 = STEPS as u64 - 1;
        0x1cd8 second_last_step: u32 = STEPS as u64 - 1;
        0x2590 unknown_2590: u32 = 0, 1, 1, 1, 0, 1, 1, 1;
        0x25b4 unassigned_channels: u32 = NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE;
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
    /// Those of the A18 Pro that the records were made for, which both virtual chips report.
    pub const NOMINAL: Self = Self {
        highest_mhz: [0, 338, 492, 618, 796, 928, 1056, 1170, 1278, 1338, 1470],
        lowest_mhz: [0, 338, 492, 618, 796, 928, 952, 1053, 1152, 1204, 1326],
        highest_state: [0, 1, 2, 3, 4, 5, 7, 9, 11, 13, 15],
        lowest_state: [0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 14],
        core_millivolts: [125, 595, 615, 635, 685, 730, 780, 815, 865, 885, 955],
        memory_millivolts: [765, 765, 765, 765, 765, 765, 780, 815, 865, 885, 955],
    };
}

impl HardwareData {
    /// Fills zeroed bytes field by field, since the whole is too large for a kernel's stack.
    pub fn build(
        out: &mut [u8],
        chip: Chip,
        performance: &Performance,
        windows: impl Iterator<Item = (usize, RegisterWindow)>,
    ) {
        Self::put_constants(out, 0);
        Self::timestamp_aperture.put(out, TIMESTAMP_APERTURE);
        Self::chip_id.put(out, chip.id());
        for (slot, window) in windows {
            window.put_at(
                out,
                Self::register_windows.0.offset + slot * RegisterWindow::SIZE,
            );
        }
        Self::highest_mhz.put(out, performance.highest_mhz);
        Self::lowest_mhz.put(out, performance.lowest_mhz);
        Self::second_lowest_mhz.put(out, performance.lowest_mhz);
        Self::scales.put(out, [SCALE; STEPS]);
        let states = [performance.highest_state, performance.lowest_state];
        for (table, ladders) in [
            (Self::relative_power, chip.facts().relative_power),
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
