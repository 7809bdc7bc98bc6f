//! An NVMe disk behind a simulated DART, for trying passthrough without hardware.

mod dart;
mod nvme;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use dart::{Dart, Record};

use super::{Bar, Device, InterruptKind, Notifier, Space};
use crate::dma::{BusAddress, Iommu, Limits};
use crate::memory::Span;
use crate::{Result, pci};

const EXPRESS_AT: usize = 0x40;
const MSIX_AT: usize = 0x80;
const MSI_AT: usize = 0x90;
const RESIZABLE_BAR_AT: usize = 0x100;

/// Offset and value of each register that is not zero after a reset.
const RESET_CONFIG: [(usize, u32); 11] = [
    // The id that QEMU's own NVMe device has, for which Linux needs no quirk.
    (pci::ID, 0x0010_1b36),
    (pci::COMMAND, pci::STATUS_CAPABILITIES << 16),
    (pci::CLASS, 0x0108_0200),
    (pci::CAPABILITIES, EXPRESS_AT as u32),
    // An endpoint of version 2, which can reset its function.
    (
        EXPRESS_AT,
        2 << 16 | (MSIX_AT as u32) << 8 | pci::CAP_EXPRESS as u32,
    ),
    (EXPRESS_AT + 4, 1 << 28),
    (
        MSIX_AT,
        (nvme::QUEUES as u32 - 1) << 16 | (MSI_AT as u32) << 8 | pci::CAP_MSIX as u32,
    ),
    (MSIX_AT + 4, nvme::MSIX_TABLE_AT),
    (MSIX_AT + 8, nvme::MSIX_PENDING_AT),
    (MSI_AT, pci::MSI_64_BIT << 16 | pci::CAP_MSI as u32),
    (
        RESIZABLE_BAR_AT,
        pci::EXTENDED_VERSION_1 | pci::EXTENDED_RESIZABLE_BAR,
    ),
];

/// Where the host's firmware put the BAR.
const HOST_BAR_ADDRESS: u32 = 0xc000_0000;

struct State {
    config: [u8; pci::EXTENDED_BYTES],
    dart: Dart,
    controller: nvme::Controller,
    is_unplugged: bool,
}

impl State {
    fn reset(&mut self) {
        self.config.fill(0);
        for (offset, value) in RESET_CONFIG {
            pci::put(&mut self.config, offset, 4, value);
        }
        self.dart.is_mastering = false;
        self.controller.reset();
    }

    fn decodes_memory(&self) -> bool {
        let is_enabled = pci::get(&self.config, pci::COMMAND, 2) & pci::COMMAND_MEMORY != 0;
        is_enabled && pci::get(&self.config, pci::BAR0, 4) == HOST_BAR_ADDRESS
    }
}

/// Clones are handles to one device, so that its owner can be watched.
#[derive(Clone)]
pub struct Simulated(Arc<Mutex<State>>);

impl Simulated {
    pub fn new(limits: Limits) -> Self {
        let (config, controller) = ([0; pci::EXTENDED_BYTES], nvme::Controller::default());
        let mut state = State {
            config,
            dart: Dart::new(limits),
            controller,
            is_unplugged: false,
        };
        state.reset();
        pci::put(&mut state.config, pci::BAR0, 4, HOST_BAR_ADDRESS);
        Self(Arc::new(Mutex::new(state)))
    }

    pub fn record(&self) -> Record {
        self.state().dart.record
    }

    /// Pulls the cable: from now on reads give all ones and writes vanish.
    pub fn unplug(&self) {
        let mut state = self.state();
        state.is_unplugged = true;
        state.dart.is_mastering = false;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Iommu for Simulated {
    fn map(&mut self, memory: Span) -> Result<BusAddress> {
        self.state().dart.map(memory)
    }

    fn unmap(&mut self, bus: BusAddress, length: u64) -> Result<()> {
        self.state().dart.unmap(bus, length)
    }
}

impl Device for Simulated {
    fn bar(&self, index: usize) -> Option<Bar> {
        (index == 0).then_some(Bar {
            bytes: nvme::BAR_BYTES,
            is_64_bit: true,
            is_prefetchable: false,
        })
    }

    fn read(&mut self, space: Space, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let state = self.state();
        match space {
            _ if state.is_unplugged => bytes.fill(0xff),
            Space::Config => bytes.copy_from_slice(&state.config[offset as usize..][..bytes.len()]),
            Space::Bar(_) if state.decodes_memory() => {
                state.controller.read(offset as usize, bytes)
            }
            Space::Bar(_) => bytes.fill(0xff),
        }
        Ok(())
    }

    fn write(&mut self, space: Space, offset: u64, bytes: &[u8]) -> Result<()> {
        let state = &mut *self.state();
        match space {
            _ if state.is_unplugged => {}
            Space::Config => {
                state.config[offset as usize..][..bytes.len()].copy_from_slice(bytes);
                state.dart.is_mastering =
                    pci::get(&state.config, pci::COMMAND, 2) & pci::COMMAND_BUS_MASTER != 0;
            }
            Space::Bar(_) if state.decodes_memory() => {
                state
                    .controller
                    .write(&mut state.dart, offset as usize, bytes)
            }
            Space::Bar(_) => {}
        }
        Ok(())
    }

    fn route_interrupts(&mut self, _: InterruptKind, vectors: &[Option<Notifier>]) -> Result<()> {
        self.state().controller.vectors = vectors.into();
        Ok(())
    }

    fn reset(&mut self) -> Result<()> {
        self.state().reset();
        Ok(())
    }
}
