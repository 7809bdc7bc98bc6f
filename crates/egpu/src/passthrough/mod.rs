//! One device as a guest sees it. All policy is here, and no transport.
//!
//! Invariants: the device masters the bus only while the guest asks for that and has bus addresses to
//! give it, from the module or a fixed window; and it stops before memory in use is unmapped.

mod config;
pub mod mailbox;
mod reset;

use std::ops::Range;
use std::os::fd::BorrowedFd;

use zerocopy::IntoBytes;

use crate::dma::{BusAddress, Limits, Mapper, Usage};
use crate::error::require;
use crate::host::{Device, InterruptKind, Notifier, Space};
use crate::memory::{MemoryTable, Span};
use crate::{Error, Result, pci};
use config::ConfigFilter;
use reset::HostState;

/// A guest must not be able to fill the log.
const MAX_NOTICES_WAITING: usize = 8;

/// Who gives the guest's drivers their bus addresses.
#[derive(Clone, Copy, PartialEq)]
enum Translation {
    Nobody,
    Module,
    Window {
        bus: BusAddress,
        length: u64,
    },
    /// They need none, since the device takes the guest's own addresses.
    Direct,
}

pub struct Passthrough {
    device: Box<dyn Device>,
    config: ConfigFilter,
    host_state: HostState,
    memory: MemoryTable,
    limits: Limits,
    mapper: Mapper,
    translation: Translation,
    interrupts: Option<(InterruptKind, Vec<Option<Notifier>>)>,
    is_gone: bool,
    /// The guest has asked for bus mastering in vain, and no module has come since.
    is_held_back: bool,
    refusals: u64,
    notices: Vec<String>,
}

impl Passthrough {
    pub fn new(mut device: Box<dyn Device>, limits: Limits, is_strict: bool) -> Result<Self> {
        reset::check_presence(&mut *device)?;
        set_bus_mastering(&mut *device, false)?;
        let config = ConfigFilter::new(&mut *device)?;
        Ok(Self {
            host_state: HostState::save(&mut *device, &config)?,
            device,
            config,
            memory: MemoryTable::default(),
            limits,
            mapper: Mapper::new(limits, is_strict),
            translation: Translation::Nobody,
            interrupts: None,
            is_gone: false,
            is_held_back: false,
            refusals: 0,
            notices: Vec::new(),
        })
    }

    /// For a simulated device that reaches all of the guest's RAM, and so needs no module.
    pub fn direct(device: Box<dyn Device>) -> Result<Self> {
        let mut passthrough = Self::new(device, Limits::DART, false)?;
        passthrough.translation = Translation::Direct;
        Ok(passthrough)
    }

    /// Maps one piece of the guest's RAM for good, for a guest without the module. Call it before the guest starts.
    pub fn open_window(&mut self, memory: Span) -> Result<BusAddress> {
        let length = memory.length();
        require!(
            self.translation == Translation::Nobody,
            "the device's DMA is already set up"
        );
        if self.limits.cost(length) > self.limits.bytes {
            return Err(Error::OverBudget {
                length,
                limit: self.limits.bytes,
                unit: "bytes",
            });
        }
        let bus = self.device.map(memory)?;
        self.translation = Translation::Window { bus, length };
        Ok(bus)
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    pub fn usage(&self) -> Usage {
        let Translation::Window { length, .. } = self.translation else {
            return self.mapper.usage();
        };
        let bytes = self.limits.cost(length);
        Usage {
            bytes,
            peak_bytes: bytes,
            mappings: 1,
            host_maps: 1,
            ..Usage::default()
        }
    }

    /// How many of the module's requests have failed.
    pub fn refusals(&self) -> u64 {
        self.refusals
    }

    /// What the user should be told.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    pub fn notify(&mut self, notice: String) {
        if self.notices.len() < MAX_NOTICES_WAITING {
            self.notices.push(notice);
        }
    }

    /// Zero for a BAR that is absent.
    pub fn size(&self, space: Space) -> u64 {
        match space {
            Space::Config => self.config.size() as u64,
            Space::Bar(index @ ..pci::BAR_COUNT) => {
                self.device.bar(index).map_or(0, |bar| bar.bytes)
            }
            Space::Bar(_) => 0,
        }
    }

    pub fn file(&self, space: Space) -> Option<(BorrowedFd<'_>, u64)> {
        match space {
            Space::Bar(index) if self.size(space) > 0 => self.device.bar_file(index),
            _ => None,
        }
    }

    pub fn vectors(&self, kind: InterruptKind) -> usize {
        self.config.vectors(kind)
    }

    /// Makes memory available to the module's requests. Behind an IOMMU, it maps nothing for the device.
    pub fn add_memory(&mut self, address: u64, memory: Span) -> Result<()> {
        self.memory.add_region(address, memory.clone())?;
        match self.translation {
            Translation::Direct => self.device.attach(address, &memory),
            _ => Ok(()),
        }
    }

    pub fn remove_memory(&mut self, range: Range<u64>) -> Result<()> {
        let Some(removed) = self.memory.remove(range) else {
            return Ok(());
        };
        if self.translation == Translation::Direct {
            self.device.detach(removed);
        } else if self.mapper.vacate(&mut *self.device, &removed)? {
            self.notify(
                "the guest removed memory that the device was using, so its DMA is stopped".into(),
            );
            self.stop_dma()?;
        }
        Ok(())
    }

    pub fn read(&mut self, space: Space, offset: u64, bytes: &mut [u8]) -> Result<()> {
        for (at, part) in self.accesses(space, offset, bytes.len())? {
            let outcome = match space {
                Space::Config => self
                    .config
                    .read(&mut *self.device, at as usize, &mut bytes[part]),
                Space::Bar(_) => self.device.read(space, at, &mut bytes[part]),
            };
            self.watch(outcome)?;
        }
        if bytes.len() >= 4 && bytes.iter().all(|&byte| byte == 0xff) {
            self.check_presence()?;
        }
        Ok(())
    }

    pub fn write(&mut self, space: Space, offset: u64, bytes: &[u8]) -> Result<()> {
        for (at, part) in self.accesses(space, offset, bytes.len())? {
            let outcome = match (space, &self.config.msix_table) {
                (Space::Config, _) => self.write_config(at as usize, &bytes[part]),
                (Space::Bar(index), Some((bar, table))) if index == *bar && table.contains(&at) => {
                    Ok(())
                }
                (Space::Bar(_), _) => self.device.write(space, at, &bytes[part]),
            };
            self.watch(outcome)?;
        }
        Ok(())
    }

    /// Routes the vectors from `first` on, and leaves the others as they are.
    pub fn route_interrupts(
        &mut self,
        kind: InterruptKind,
        first: usize,
        notifiers: Vec<Option<Notifier>>,
    ) -> Result<()> {
        let (count, end) = (self.vectors(kind), first + notifiers.len());
        require!(
            first < end && end <= count,
            "the device has {count} vectors of that kind"
        );
        if let Some((other, _)) = self.interrupts
            && other != kind
        {
            self.disable_interrupts(other)?;
        }
        let (_, vectors) = self
            .interrupts
            .get_or_insert_with(|| (kind, vec![None; count]));
        vectors.splice(first..end, notifiers);
        let outcome = self.device.route_interrupts(kind, vectors);
        self.watch(outcome)
    }

    pub fn disable_interrupts(&mut self, kind: InterruptKind) -> Result<()> {
        match self.interrupts.take_if(|(active, _)| *active == kind) {
            Some(_) => self.device.route_interrupts(kind, &[]),
            None => Ok(()),
        }
    }

    /// The machine's reset: the module and its mappings are gone too.
    pub fn reset(&mut self) -> Result<()> {
        let stopped = self.stop_dma();
        self.config.reset();
        stopped.and(self.reset_function())
    }

    /// Leaves the device as the next guest should find it.
    pub fn disconnect(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_held_back) {
            self.notices.push("DMA refused: the guest enabled bus mastering, but never loaded the russet_dma module".into());
        }
        let outcome = self.reset();
        outcome.and(self.remove_memory(0..u64::MAX))
    }

    /// Notices a device that has left the bus, and releases its mappings.
    pub fn check_presence(&mut self) -> Result<()> {
        let outcome = if self.is_gone {
            Err(Error::Gone)
        } else {
            reset::check_presence(&mut *self.device)
        };
        self.watch(outcome)
    }

    fn watch(&mut self, outcome: Result<()>) -> Result<()> {
        if let Err(error @ (Error::Gone | Error::StuckAfterReset)) = &outcome
            && !self.is_gone
        {
            self.is_gone = true;
            self.notices.push(error.to_string());
            _ = self.stop_dma();
        }
        outcome
    }

    fn accesses(
        &self,
        space: Space,
        offset: u64,
        length: usize,
    ) -> Result<impl Iterator<Item = (u64, Range<usize>)> + use<>> {
        if self.is_gone {
            return Err(Error::Gone);
        }
        let is_inside = offset
            .checked_add(length as u64)
            .is_some_and(|end| end <= self.size(space));
        require!(
            is_inside,
            "{length} bytes at {offset:#x} are outside {space:?}"
        );
        Ok(pci::accesses(
            offset,
            length,
            if space == Space::Config { 4 } else { 8 },
        ))
    }

    fn write_config(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.config.write(&mut *self.device, offset, bytes)?;
        if self.config.take_reset_request() {
            // The guest's driver keeps its buffers across a reset of its own.
            self.reset_function()?;
            return self.apply_bus_mastering();
        }
        let outcome = match offset.checked_sub(self.config.mailbox_at) {
            None if offset == pci::COMMAND => return self.apply_bus_mastering(),
            Some(mailbox::DOORBELL) => self.run_batch(),
            Some(mailbox::ANNOUNCE) => self.announce(),
            _ => return Ok(()),
        };
        let status = self.answer(outcome);
        self.config.set_mailbox_status(status);
        Ok(())
    }

    fn mailbox(&self, register: usize) -> u32 {
        self.config.get(self.config.mailbox_at + register, 4)
    }

    fn announce(&mut self) -> Result<()> {
        require!(
            matches!(self.translation, Translation::Nobody | Translation::Module),
            "the guest module cannot be used in window mode, or with no IOMMU"
        );
        // Whatever is mapped belongs to an earlier kernel or an earlier load of the module.
        self.stop_dma()?;
        if self.mailbox(mailbox::ANNOUNCE) != 0 {
            self.check_presence()?;
            (self.translation, self.is_held_back) = (Translation::Module, false);
            self.notify("the guest module is loaded".into());
            // A device that the firmware left running still holds guest addresses, so the driver must ask anew.
            let command = self.config.get(pci::COMMAND, 2) & !pci::COMMAND_BUS_MASTER;
            self.config.write(
                &mut *self.device,
                pci::COMMAND,
                &(command as u16).to_le_bytes(),
            )?;
        }
        Ok(())
    }

    fn run_batch(&mut self) -> Result<()> {
        let count = self.mailbox(mailbox::DOORBELL);
        require!(
            self.translation == Translation::Module,
            "a batch came before the module's announcement"
        );
        require!(
            count <= mailbox::MAX_ENTRIES,
            "a batch of {count} entries is over the limit of {}",
            mailbox::MAX_ENTRIES
        );
        let address = u64::from(self.mailbox(mailbox::BATCH_HIGH)) << 32
            | u64::from(self.mailbox(mailbox::BATCH_LOW));
        let entries =
            &mut [mailbox::Entry::default(); mailbox::MAX_ENTRIES as usize][..count as usize];
        let batch = self.memory.span(address, size_of_val(entries) as u64)?;
        batch.read(entries.as_mut_bytes());
        for entry in entries.iter_mut() {
            let (host, length) = (&mut *self.device, entry.length.into());
            let outcome = match entry.operation {
                _ if self.is_gone => Err(Error::Gone),
                mailbox::MAP => self
                    .mapper
                    .map(host, &self.memory, entry.address, length)
                    .map(|bus| entry.address = bus.0),
                mailbox::UNMAP => self.mapper.unmap(host, BusAddress(entry.address), length),
                other => Err(Error::Invalid(format!("there is no operation {other}"))),
            };
            entry.status = self.answer(outcome);
        }
        batch.write(entries.as_bytes());
        Ok(())
    }

    /// The status that tells the module of an outcome.
    fn answer(&mut self, outcome: Result<()>) -> u16 {
        let Err(error) = self.watch(outcome) else {
            return 0;
        };
        self.refusals += 1;
        self.notify(format!("DMA refused: {error}"));
        error.errno()
    }

    fn apply_bus_mastering(&mut self) -> Result<()> {
        let is_wanted = self.config.get(pci::COMMAND, 2) & pci::COMMAND_BUS_MASTER != 0;
        let is_allowed = self.translation != Translation::Nobody;
        if is_wanted && !is_allowed && !std::mem::replace(&mut self.is_held_back, true) {
            self.notify(
                "bus mastering stays off until the guest loads the russet_dma module".into(),
            );
        }
        set_bus_mastering(&mut *self.device, is_wanted && is_allowed)
    }

    fn stop_dma(&mut self) -> Result<()> {
        if self.translation == Translation::Module {
            self.translation = Translation::Nobody;
        }
        self.quiesce()?;
        self.mapper.clear(&mut *self.device)
    }

    /// Succeeds once the device can no longer reach memory. If it fails, the mappings must stay.
    fn quiesce(&mut self) -> Result<()> {
        match set_bus_mastering(&mut *self.device, false) {
            Err(Error::Gone) => Ok(()),
            Err(_) if self.is_gone => Ok(()),
            outcome => outcome,
        }
    }

    fn reset_function(&mut self) -> Result<()> {
        let silenced = self
            .interrupts
            .as_ref()
            .map(|active| active.0)
            .map_or(Ok(()), |kind| self.disable_interrupts(kind));
        self.check_presence()?;
        self.quiesce()?;
        let outcome = self.host_state.reset(&mut *self.device);
        self.watch(outcome).and(silenced)
    }
}

impl Drop for Passthrough {
    fn drop(&mut self) {
        if self.stop_dma().is_ok()
            && let Translation::Window { bus, length } = self.translation
        {
            _ = self.device.unmap(bus, length);
        }
    }
}

/// Memory decoding stays on whatever the guest does, so that a mapped BAR never faults in the host.
fn set_bus_mastering(device: &mut dyn Device, is_on: bool) -> Result<()> {
    let at = pci::COMMAND as u64;
    let others =
        device.register(Space::Config, at, 2)? & pci::COMMAND_WRITABLE & !pci::COMMAND_BUS_MASTER;
    let bus_master = if is_on { pci::COMMAND_BUS_MASTER } else { 0 };
    device.set_register(
        Space::Config,
        at,
        2,
        others | pci::COMMAND_MEMORY | bus_master,
    )?;
    // The answer to a read cannot overtake the device's earlier writes to memory.
    device.register(Space::Config, at, 2).map(drop)
}
