//! The device from its start to its end.

mod events;
pub mod queue;
mod slots;
mod submit;
mod vertex_buffer;
mod vm;
pub mod writer;

use alloc::vec::Vec;

use russet_firmware_abi::hardware_data::{TIMESTAMP_APERTURE, TIMESTAMP_APERTURE_BYTES};
use russet_firmware_abi::mailbox::{Block, gpu};
use russet_firmware_abi::uat::{PAGE_BYTES, Physical, Protection};

pub use self::queue::{QUEUE_DEPTH, QueueId};
use self::queue::{Queue, kick};
use self::slots::Slots;
pub use self::submit::{Command, Fence};
use self::vm::Vm;
pub use self::vm::VmId;
use crate::backend::{self, Backend};
use crate::error::require;
use crate::initdata::Initdata;
use crate::memory::{FirmwareMemory, Holder, Space, set_context, zeroed};
use crate::rtkit::Mailbox;
use crate::{Bus, Error, Platform, Result};

/// Dropping it stops the firmware and gives back all memory. Open fences are never signalled.
pub struct Device<B: Bus> {
    bus: B,
    platform: Platform,
    backend: &'static dyn Backend,
    memory: FirmwareMemory,
    initdata: Initdata,
    vms: Slots<Vm>,
    queues: Slots<Queue>,
    /// Work items are built here, so that a submission allocates nothing.
    item: Vec<u8>,
    /// A bit for each work channel whose doorbell is due.
    doorbells: u16,
    /// Work was open at the watchdog's last visit, and none has retired since.
    stuck: bool,
    lost: bool,
    crash_log: Option<Vec<u8>>,
}

impl<B: Bus> Device<B> {
    /// Starts firmware that the loader has placed and not yet run.
    pub fn boot(bus: B, platform: Platform) -> Result<Self> {
        let mut device = Self::new(bus, platform)?;
        device.start()?;
        Ok(device)
    }

    /// The first half of [`Self::boot`], for a home that moves the device off its small stack.
    /// The device counts as lost until [`Self::start`] has succeeded.
    pub fn new(bus: B, platform: Platform) -> Result<Self> {
        let stopped = platform
            .chip
            .instances()
            .iter()
            .all(|instance| Mailbox(*instance).is_stopped(&bus));
        require(stopped, "the firmware is running already")?;
        let item = zeroed(kick::ITEM_BYTES as usize)?;
        let low = bus.allocate(PAGE_BYTES).ok_or(Error::NoMemory)?;
        Ok(Self {
            bus,
            platform,
            backend: backend::of(platform.chip),
            memory: FirmwareMemory {
                high: Space::new(platform.reserved.firmware_root, 0),
                low: Space::new(low, 0),
            },
            initdata: Initdata::default(),
            vms: Slots::EMPTY,
            queues: Slots::EMPTY,
            item,
            doorbells: 0,
            stuck: false,
            lost: true,
            crash_log: None,
        })
    }

    /// What the firmware wrote when it crashed. [`russet_firmware_abi::crash_log::texts`] reads it.
    pub fn crash_log(&self) -> Option<&[u8]> {
        self.crash_log.as_deref()
    }

    /// Lets the firmware write timestamps to these pages, and gives their address for commands.
    pub fn map_timestamps(&mut self, start: Physical, size_bytes: u64) -> Result<u64> {
        require(
            size_bytes > 0 && (start.0 | size_bytes) % PAGE_BYTES == 0,
            "timestamps need whole pages",
        )?;
        let aperture = TIMESTAMP_APERTURE..TIMESTAMP_APERTURE + TIMESTAMP_APERTURE_BYTES;
        let va = self.memory.high.place(&aperture, size_bytes)?;
        self.memory.high.alias_at(
            &self.bus,
            Holder::Timestamps(va),
            va,
            start,
            size_bytes,
            Protection::FIRMWARE_SHARED,
        )?;
        Ok(va)
    }

    /// No command in flight may name them.
    pub fn unmap_timestamps(&mut self, va: u64) {
        self.memory.high.release(&self.bus, Holder::Timestamps(va));
    }

    fn require_running(&self) -> Result<()> {
        if self.lost {
            Err(Error::DeviceLost)
        } else {
            Ok(())
        }
    }

    /// Call once, after [`Self::new`].
    pub fn start(&mut self) -> Result<()> {
        let bus = &self.bus;
        for offset in gpu::FABRIC_ENABLES {
            bus.write_register(
                Block::Gpu,
                offset,
                bus.read_register(Block::Gpu, offset) | 1,
            );
        }
        self.initdata = self.backend.start(bus, &mut self.memory, &self.platform)?;
        self.lost = false;
        Ok(())
    }
}

impl<B: Bus> Drop for Device<B> {
    fn drop(&mut self) {
        let (bus, reserved) = (&self.bus, &self.platform.reserved);
        for instance in self.platform.chip.instances() {
            Mailbox(*instance).set_running(bus, false);
        }
        set_context(bus, reserved, 0, None);
        self.memory.low.clear(bus);
        self.memory.high.clear(bus);
        self.backend.forget_tables(bus, reserved);
        bus.free(self.memory.low.table.top(), PAGE_BYTES);
        self.vms.iter_mut().for_each(|vm| vm.free(bus, reserved));
    }
}
