//! The M4's own parts of the hardware data.

use super::initdata::GPU_REGISTERS;
use super::power::{self, TICKS_PER_MS};
use crate::hardware_data::{HardwareData, Performance, RegisterWindow, WINDOW_WRITABLE};
use crate::uat::PAGE_BYTES;
use crate::{Chip, Wire};

structures! {
    /// Lies over the [`HardwareData`].
    HardwareDetails[HardwareData::SIZE] Sourced {
        0x0e94 revision: [u32; 2];
        0x0ea0 has_gpc: u32;
        0x0ed8 period_ms: u32;
    }, constants {
        0x0eb8 unknown_0eb8: u32 = 1, 0, 0, 0, 1, 0, TICKS_PER_MS as u64;
        0x0ee0 unknown_0ee0: u32 = 1, 1, 1;
        0x258e work_channels: u16 = 22;
        0x2604 unknown_2604: u32 = 1;
    }
}

/// What the device tree says of an M4, besides its performance states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Board {
    pub revision: u32,
    pub has_gpc: bool,
    /// The register with which the firmware interrupts the processor. A virtual chip has none.
    pub interrupt: Option<u64>,
    /// A bit for each memory controller.
    pub memory_controllers: u32,
    pub power: power::Settings,
}

const WINDOWS_BASE: u64 = 0xffff_fc21_8020_0000;
const INTERRUPT_SLOT: usize = 0;
const CONTROLLERS_SLOT: usize = 3;
const CONTROLLERS: u64 = 0x2_201c_4000;
const CONTROLLER_STRIDE: u64 = 1 << 25;
const CONTROLLER_BYTES: u32 = 0x1_8000;

const fn gpu(offset: u64) -> u64 {
    GPU_REGISTERS.0 + offset
}

/// Slot, physical address, size, offset in the GPU's block, flags. No derivation of them is known.
#[rustfmt::skip]
const WINDOWS: [(usize, u64, u32, u64, u32); 16] = [
    ( 9, 0x3_803d_0000,   0x0_1000, 0,         WINDOW_WRITABLE),
    (10, 0x3_803c_0000,   0x0_2000, 0,         0),
    (12, 0x5_0165_c000,   0x0_4000, 0,         WINDOW_WRITABLE),
    (14, 0x3_8028_0000,   0x0_8000, 0,         0),
    (15, 0x3_8c84_0000,   0x2_4000, 0,         0),
    (17, gpu(0),          0x2_0000, 0,         WINDOW_WRITABLE),
    (22, gpu(0x100_0000), 0x0_8000, 0,         WINDOW_WRITABLE),
    (26, gpu(0xd0_4000),  0x0_8000, 0xd0_4000, WINDOW_WRITABLE),
    (27, gpu(0xd0_d000),  0x0_1000, 0xd0_d000, WINDOW_WRITABLE),
    (28, gpu(0xd5_8000),  0x0_8000, 0xd5_8000, WINDOW_WRITABLE),
    (29, gpu(0xd1_0000),  0x0_4000, 0xd1_0000, WINDOW_WRITABLE),
    (31, gpu(0xd4_0000),  0x0_4000, 0xd4_0000, WINDOW_WRITABLE),
    (32, gpu(0xd6_0000),  0x0_8000, 0xd6_0000, WINDOW_WRITABLE),
    (39, gpu(0xe0_8000),  0x0_8000, 0,         WINDOW_WRITABLE),
    (40, gpu(0xe1_c000),  0x0_4000, 0xe1_c000, WINDOW_WRITABLE),
    (41, gpu(0xe1_f800),  0x0_4000, 0,         WINDOW_WRITABLE),
];

impl Board {
    /// What a virtual chip reports.
    pub const NOMINAL: Self = Self {
        revision: 0,
        has_gpc: true,
        interrupt: None,
        memory_controllers: 0b11,
        power: power::Settings::DEFAULT,
    };

    /// The windows with their slots, one after another with a page between them.
    pub fn register_windows(&self) -> impl Iterator<Item = (usize, RegisterWindow)> + use<> {
        let window = |physical, size_bytes, gpu_offset, flags| RegisterWindow {
            physical,
            va: 0,
            size_bytes,
            gpu_offset,
            flags,
        };
        let interrupt = self.interrupt.map(|at| {
            let page = window(
                at - at % PAGE_BYTES,
                [PAGE_BYTES as u32; 2],
                0,
                WINDOW_WRITABLE,
            );
            (INTERRUPT_SLOT, page)
        });
        let controllers = self.controllers().next().map(|first| {
            let all_bytes = self.memory_controllers.count_ones() * CONTROLLER_BYTES;
            (
                CONTROLLERS_SLOT,
                window(first, [all_bytes, CONTROLLER_BYTES], 0, WINDOW_WRITABLE),
            )
        });
        let fixed = WINDOWS
            .iter()
            .map(move |&(slot, physical, size, gpu_offset, flags)| {
                (slot, window(physical, [size; 2], gpu_offset, flags))
            });
        let windows = interrupt.into_iter().chain(controllers).chain(fixed);
        windows.scan(WINDOWS_BASE, |next, (slot, window)| {
            let (va, [size_bytes, _]) = (*next + window.physical % PAGE_BYTES, window.size_bytes);
            *next = (va + u64::from(size_bytes)).next_multiple_of(PAGE_BYTES) + PAGE_BYTES;
            Some((slot, RegisterWindow { va, ..window }))
        })
    }

    /// What to map: the same, with the memory controllers' window split into one for each.
    pub fn register_ranges(&self) -> impl Iterator<Item = RegisterWindow> + use<> {
        let controllers = self.controllers();
        self.register_windows().flat_map(move |(slot, window)| {
            let is_split = slot == CONTROLLERS_SLOT;
            let parts = controllers.clone().zip(0..).filter(move |_| is_split);
            let parts = parts.map(move |(physical, index)| RegisterWindow {
                physical,
                va: window.va + index * u64::from(CONTROLLER_BYTES),
                size_bytes: [CONTROLLER_BYTES; 2],
                ..window
            });
            parts.chain((!is_split).then_some(window))
        })
    }

    /// Fills zeroed bytes with all of the hardware data.
    pub fn build(&self, out: &mut [u8], performance: &Performance) {
        HardwareData::build(out, Chip::M4, performance, self.register_windows());
        let details = HardwareDetails {
            revision: [self.revision >> 4, self.revision & 7],
            has_gpc: self.has_gpc.into(),
            period_ms: self.power.period_ms(),
        };
        details.put_at(out, 0);
    }

    fn controllers(&self) -> impl Iterator<Item = u64> + Clone + use<> {
        let present = self.memory_controllers;
        (0..u32::BITS)
            .filter(move |index| present >> index & 1 != 0)
            .map(|index| CONTROLLERS + u64::from(index) * CONTROLLER_STRIDE)
    }
}
