//! The device from its start to its end.

use alloc::vec::Vec;

use russet_firmware_abi::Wire;
use russet_firmware_abi::a18pro::hardware_data::{
    Performance, TIMESTAMP_APERTURE, TIMESTAMP_APERTURE_BYTES,
};
use russet_firmware_abi::a18pro::render::FragmentItem;
use russet_firmware_abi::mailbox::{Block, Instance, Message, endpoint, gpu};
use russet_firmware_abi::uat::{PAGE_BYTES, Physical, Protection, Reserved};

use super::boot::{self, Initdata};
use super::firmware_memory::{FirmwareMemory, set_context};
use super::queue::Queue;
use super::slots::Slots;
use super::vm::Vm;
use crate::error::require;
use crate::memory::{Holder, Space, zeroed};
use crate::rtkit::{Mailbox, patiently};
use crate::{Bus, Error, Result};

pub(super) const PRIMARY: Mailbox = Mailbox(Instance::Primary);

/// What the device tree and the module's parameters say.
#[derive(Clone, Copy, Debug)]
pub struct Platform {
    pub reserved: Reserved,
    pub performance: Performance,
    /// Growth of a queue's vertex buffer past this is refused, and partial renders run.
    pub vertex_buffer_limit_bytes: u64,
}

/// Dropping it stops the firmware and gives back all memory. Open fences are never signalled.
pub struct Device<B: Bus> {
    pub(super) bus: B,
    pub(super) platform: Platform,
    pub(super) memory: FirmwareMemory,
    pub(super) initdata: Initdata,
    pub(super) vms: Slots<Vm>,
    pub(super) queues: Slots<Queue>,
    /// Work items are built here, so that a submission allocates nothing.
    pub(super) item: Vec<u8>,
    /// A bit for each work channel whose doorbell is due.
    pub(super) doorbells: u16,
    /// Work was open at the watchdog's last visit, and none has retired since.
    pub(super) stuck: bool,
    pub(super) lost: bool,
    pub(super) crash_log: Option<Vec<u8>>,
}

impl<B: Bus> Device<B> {
    /// Starts firmware that the loader has placed and not yet run.
    pub fn boot(bus: B, platform: Platform) -> Result<Self> {
        let stopped = Instance::ALL
            .into_iter()
            .all(|instance| Mailbox(instance).is_stopped(&bus));
        require(stopped, "the firmware is running already")?;
        let item = zeroed(FragmentItem::SIZE)?;
        let low = bus.allocate(PAGE_BYTES).ok_or(Error::NoMemory)?;
        let mut device = Self {
            bus,
            platform,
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
            lost: false,
            crash_log: None,
        };
        device.start()?;
        Ok(device)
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

    pub(super) fn require_running(&self) -> Result<()> {
        if self.lost {
            Err(Error::DeviceLost)
        } else {
            Ok(())
        }
    }

    fn start(&mut self) -> Result<()> {
        let (bus, mailboxes) = (&self.bus, Instance::ALL.map(Mailbox));
        for offset in gpu::FABRIC_ENABLES {
            bus.write_register(
                Block::Gpu,
                offset,
                bus.read_register(Block::Gpu, offset) | 1,
            );
        }
        mailboxes
            .iter()
            .try_for_each(|mailbox| mailbox.greet(bus))?;
        self.initdata = boot::build(bus, &mut self.memory, &self.platform)?;
        set_context(
            bus,
            &self.platform.reserved,
            0,
            Some(self.memory.low.table.top()),
        );
        bus.write_register(Block::Gpu, gpu::UNKNOWN_D06030, 0);
        for (mailbox, address) in mailboxes.iter().zip(self.initdata.roots) {
            for endpoint in [endpoint::FIRMWARE, endpoint::DOORBELL] {
                mailbox.send(bus, Message::StartEndpoint { endpoint })?;
            }
            mailbox.send(bus, Message::Initdata { address })?;
        }
        for mailbox in mailboxes {
            patiently(bus, "accept its initdata", || match mailbox.receive(bus) {
                Some(Message::CrashBuffer { .. }) => Err(Error::DeviceLost),
                message => Ok(message == Some(Message::InitdataAccepted {})),
            })?;
        }
        mailboxes
            .iter()
            .try_for_each(|mailbox| mailbox.send(bus, Message::OpenControl {}))
    }
}

impl<B: Bus> Drop for Device<B> {
    fn drop(&mut self) {
        let (bus, reserved) = (&self.bus, &self.platform.reserved);
        Instance::ALL
            .into_iter()
            .for_each(|instance| Mailbox(instance).set_running(bus, false));
        set_context(bus, reserved, 0, None);
        self.memory.low.clear(bus);
        self.memory.high.clear(bus);
        boot::mirror(bus, reserved.firmware_root);
        bus.free(self.memory.low.table.top(), PAGE_BYTES);
        self.vms.iter_mut().for_each(|vm| vm.free(bus, reserved));
    }
}
