//! The PCI function of [`russet_firmware_abi::pci`], as a back end of the passthrough server.
//!
//! Invariant: the chip has power only while the function masters the bus, so it touches no memory otherwise.

mod chip;
mod ram;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use russet_egpu::dma::{BusAddress, Iommu, Limits};
use russet_egpu::host::simulated::{Dart, Record};
use russet_egpu::host::{Bar, Device, InterruptKind, Notifier, Space};
use russet_egpu::memory::Span;
use russet_egpu::{Result, pci};
use russet_firmware_abi::pci::{self as layout, inject, register};
use russet_gpu::Config;

use chip::{Chip, Wires};
use ram::Ram;
pub use russet_firmware::Injection;

const MSI_AT: usize = 0x40;

/// Offset and value of each register that is not zero after a reset.
const RESET_CONFIG: [(usize, u32); 5] = [
    (
        pci::ID,
        (layout::DEVICE_ID as u32) << 16 | layout::VENDOR_ID as u32,
    ),
    (pci::COMMAND, pci::STATUS_CAPABILITIES << 16),
    (pci::CLASS, layout::CLASS << 8),
    (pci::CAPABILITIES, MSI_AT as u32),
    (MSI_AT, pci::MSI_64_BIT << 16 | pci::CAP_MSI as u32),
];

const INJECTIONS: [(u8, Injection); 3] = [
    (inject::CRASH, Injection::Crash),
    (inject::LOST_EVENT, Injection::LostEvent),
    (inject::STALL, Injection::Stall),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub renders: u64,
    pub dispatches: u64,
    pub partial_renders: u64,
    pub instructions: u64,
    pub faults: u64,
    pub warnings: u64,
    /// Of the kernel driver's, as the firmware model found them.
    pub mistakes: u64,
}

impl Totals {
    pub fn named(&self) -> [(&'static str, u64); 7] {
        [
            ("renders", self.renders),
            ("dispatches", self.dispatches),
            ("partial_renders", self.partial_renders),
            ("instructions", self.instructions),
            ("faults", self.faults),
            ("warnings", self.warnings),
            ("mistakes", self.mistakes),
        ]
    }
}

/// Clones are handles to one device, so that its owner can be watched.
#[derive(Clone)]
pub struct VirtualGpu(Arc<Mutex<State>>);

struct State {
    gpu: Config,
    config: [u8; pci::CONVENTIONAL_BYTES],
    dart: Dart,
    ram: Ram,
    wires: Arc<Wires>,
    /// With the address of its reserved memory.
    chip: Option<(Chip, u64)>,
    /// For when the chip gets power.
    injections: Vec<Injection>,
    invalidation: (u64, u64),
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl VirtualGpu {
    /// The limits are those of its DART, if it is passed through. `say` is told of faults and mistakes.
    pub fn new(gpu: Config, limits: Limits, say: fn(&str)) -> Self {
        let mut state = State {
            gpu,
            config: [0; _],
            dart: Dart::new(limits),
            ram: Ram::default(),
            wires: Arc::new(Wires {
                interrupt: Mutex::default(),
                totals: Mutex::default(),
                say,
            }),
            chip: None,
            injections: Vec::new(),
            invalidation: (0, 0),
        };
        state.reset();
        Self(Arc::new(Mutex::new(state)))
    }

    pub fn inject(&self, injection: Injection) {
        lock(&self.0).inject(injection);
    }

    pub fn totals(&self) -> Totals {
        *lock(&lock(&self.0).wires.totals)
    }

    pub fn record(&self) -> Record {
        lock(&self.0).dart.record
    }
}

impl State {
    fn reset(&mut self) {
        self.power_off();
        self.dart.is_mastering = false;
        self.config.fill(0);
        for (offset, value) in RESET_CONFIG {
            pci::put(&mut self.config, offset, 4, value);
        }
    }

    fn power_off(&mut self) {
        self.chip = None;
        self.ram.close_view();
    }

    fn power_on(&mut self, reserved: u64) {
        if !self.dart.is_mastering {
            self.dart.record.blocked_accesses += 1;
            return;
        }
        let Some(memory) = self.ram.open_view(reserved) else {
            self.dart.record.host_panics += 1;
            return (self.wires.say)(&format!(
                "the GPU cannot reach its reserved memory at {reserved:#x}"
            ));
        };
        let chip = Chip::power_on(self.gpu.clone(), memory, self.wires.clone());
        self.injections
            .drain(..)
            .for_each(|injection| chip.firmware.inject(injection));
        self.chip = Some((chip, reserved));
    }

    fn inject(&mut self, injection: Injection) {
        match &self.chip {
            Some((chip, _)) => chip.firmware.inject(injection),
            None if self.injections.contains(&injection) => {}
            None => self.injections.push(injection),
        }
    }

    fn write_config(&mut self, offset: u64, bytes: &[u8]) {
        if offset == pci::COMMAND as u64 {
            self.config[pci::COMMAND] = bytes[0];
            self.dart.is_mastering = u32::from(bytes[0]) & pci::COMMAND_BUS_MASTER != 0;
            if !self.dart.is_mastering {
                self.power_off();
            }
        } else if offset == inject::OFFSET
            && let Some(&(_, injection)) = INJECTIONS.iter().find(|(value, _)| *value == bytes[0])
        {
            self.inject(injection);
        }
    }

    fn read_register(&self, offset: u64) -> u64 {
        match (offset, &self.chip) {
            (register::VERSION, _) => layout::VERSION,
            (register::CHIP, _) => self.gpu.chip.params().chip_id.into(),
            (register::VERTEX_BUFFER_LIMIT_BYTES, _) => {
                self.gpu.vertex_buffer_bytes.unwrap_or(u64::MAX)
            }
            (register::CLOCK_NS, _) => chip::clock_ns(),
            (register::RESERVED_ADDRESS, Some((_, reserved))) => *reserved,
            (_, Some((chip, _))) => layout::block_at(offset).map_or(0, |(block, offset)| {
                chip.firmware.read_register(block, offset)
            }),
            (_, None) => 0,
        }
    }

    fn write_register(&mut self, offset: u64, value: u64) {
        match (offset, &self.chip) {
            (register::RESERVED_ADDRESS, _) => {
                self.power_off();
                if value != 0 {
                    self.power_on(value);
                }
            }
            (register::INVALIDATE_VA, _) => self.invalidation.0 = value,
            (register::INVALIDATE_BYTES, _) => self.invalidation.1 = value,
            (register::INVALIDATE_CONTEXT, Some((chip, _))) => {
                let (va, size_bytes) = self.invalidation;
                chip.firmware.invalidate(value as u8, va, size_bytes);
            }
            (_, Some((chip, _))) => {
                if let Some((block, offset)) = layout::block_at(offset) {
                    chip.write(block, offset, value);
                }
            }
            (_, None) => {}
        }
    }
}

impl Iommu for VirtualGpu {
    fn map(&mut self, memory: Span) -> Result<BusAddress> {
        let mut state = lock(&self.0);
        let bus = state.dart.map(memory.clone())?;
        state.ram.add(bus.0, &memory);
        Ok(bus)
    }

    fn unmap(&mut self, bus: BusAddress, length: u64) -> Result<()> {
        let mut state = lock(&self.0);
        state.dart.unmap(bus, length)?;
        state.ram.remove(bus.0..bus.0 + length);
        Ok(())
    }
}

impl Device for VirtualGpu {
    fn bar(&self, index: usize) -> Option<Bar> {
        (index == 0).then_some(Bar {
            bytes: layout::BAR_BYTES,
            is_64_bit: false,
            is_prefetchable: false,
        })
    }

    fn read(&mut self, space: Space, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let (state, length) = (lock(&self.0), bytes.len());
        match space {
            Space::Config => bytes.copy_from_slice(&state.config[offset as usize..][..length]),
            Space::Bar(_) => {
                bytes.copy_from_slice(&state.read_register(offset).to_le_bytes()[..length])
            }
        }
        Ok(())
    }

    fn write(&mut self, space: Space, offset: u64, bytes: &[u8]) -> Result<()> {
        let (mut state, mut value) = (lock(&self.0), [0; 8]);
        value[..bytes.len()].copy_from_slice(bytes);
        match space {
            Space::Config => state.write_config(offset, bytes),
            Space::Bar(_) => state.write_register(offset, u64::from_le_bytes(value)),
        }
        Ok(())
    }

    fn route_interrupts(&mut self, _: InterruptKind, vectors: &[Option<Notifier>]) -> Result<()> {
        *lock(&lock(&self.0).wires.interrupt) = vectors.first().cloned().flatten();
        Ok(())
    }

    fn reset(&mut self) -> Result<()> {
        lock(&self.0).reset();
        Ok(())
    }

    fn attach(&mut self, address: u64, memory: &Span) -> Result<()> {
        lock(&self.0).ram.add(address, memory);
        Ok(())
    }

    fn detach(&mut self, range: Range<u64>) {
        lock(&self.0).ram.remove(range);
    }
}
