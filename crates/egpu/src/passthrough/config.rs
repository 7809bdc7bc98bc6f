//! The guest's view of configuration space.
//!
//! Each byte is live, or emulated in a shadow copy. Whatever decides address decoding, interrupt
//! routing, power or the link belongs to the host, and no write of the guest reaches it.

use std::ops::Range;

use super::mailbox;
use crate::error::require;
use crate::host::{Device, InterruptKind, Space};
use crate::pci::{self, get, put};
use crate::{Error, Result};

/// Bigger BARs do not fit the host's window, and the others would let the device choose addresses.
const HIDDEN: [u32; 5] = [
    pci::EXTENDED_RESIZABLE_BAR,
    pci::EXTENDED_SRIOV,
    pci::EXTENDED_ATS,
    pci::EXTENDED_PAGE_REQUEST,
    pci::EXTENDED_PASID,
];

/// No capability may start this close before the mailbox.
const MAILBOX_CLEARANCE: usize = pci::EXPRESS_BYTES;

#[derive(Clone, Copy, PartialEq)]
enum Byte {
    Forwarded,
    /// Read from the device; writes are dropped.
    Protected,
    /// Read from the shadow, where the guest may change these bits.
    Emulated(u8),
}

pub struct ConfigFilter {
    bytes: Vec<Byte>,
    shadow: Vec<u8>,
    initial: Vec<u8>,
    pub mailbox_at: usize,
    express_at: Option<usize>,
    msi_vectors: usize,
    /// The BAR and the place in it of the MSI-X table, which is the host's.
    pub msix_table: Option<(usize, Range<u64>)>,
    /// Offset and width of the registers that the host set up and a reset may wipe, in the order to restore them.
    pub host_registers: Vec<(usize, usize)>,
}

impl ConfigFilter {
    pub fn new(device: &mut dyn Device) -> Result<Self> {
        let mut filter = Self {
            bytes: Vec::new(),
            shadow: Vec::new(),
            initial: Vec::new(),
            mailbox_at: 0,
            express_at: None,
            msi_vectors: 0,
            msix_table: None,
            host_registers: Vec::new(),
        };
        filter.load(device, pci::CONVENTIONAL_BYTES)?;
        require!(
            filter.shadow[pci::HEADER_TYPE] & 0x7f == 0,
            "a bridge cannot be passed through"
        );
        filter.filter_header(device);
        let capabilities = filter.filter_capabilities()?;
        if filter.express_at.is_some() {
            filter.load(device, pci::EXTENDED_BYTES)?;
            filter.add_extended_mailbox()?;
        } else {
            filter.add_conventional_mailbox(&capabilities)?;
        }
        filter.initial = filter.shadow.clone();
        Ok(filter)
    }

    pub fn size(&self) -> usize {
        self.shadow.len()
    }

    pub fn vectors(&self, kind: InterruptKind) -> usize {
        match (kind, &self.msix_table) {
            (InterruptKind::Msi, _) => self.msi_vectors,
            (InterruptKind::MsiX, Some((_, table))) => {
                ((table.end - table.start) / pci::MSIX_ENTRY_BYTES) as usize
            }
            (InterruptKind::MsiX, None) => 0,
        }
    }

    /// An emulated register.
    pub fn get(&self, offset: usize, width: usize) -> u32 {
        get(&self.shadow, offset, width)
    }

    pub fn set_mailbox_status(&mut self, status: u16) {
        put(
            &mut self.shadow,
            self.mailbox_at + mailbox::STATUS,
            4,
            status.into(),
        );
    }

    pub fn reset(&mut self) {
        self.shadow.copy_from_slice(&self.initial);
    }

    /// Whether the guest has asked for a function-level reset since the last call.
    pub fn take_reset_request(&mut self) -> bool {
        self.express_at.is_some_and(|express| {
            let at = express + pci::EXPRESS_DEVICE_CONTROL;
            let control = self.get(at, 2);
            put(
                &mut self.shadow,
                at,
                2,
                control & !pci::EXPRESS_FUNCTION_RESET,
            );
            control & pci::EXPRESS_FUNCTION_RESET != 0
        })
    }

    pub fn read(&self, device: &mut dyn Device, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let is_emulated = |at: usize| matches!(self.bytes[at], Byte::Emulated(_));
        if !(offset..offset + bytes.len()).all(is_emulated) {
            device.read(Space::Config, offset as u64, bytes)?;
        }
        for (at, byte) in (offset..).zip(bytes).filter(|(at, _)| is_emulated(*at)) {
            *byte = self.shadow[at];
        }
        Ok(())
    }

    pub fn write(&mut self, device: &mut dyn Device, offset: usize, bytes: &[u8]) -> Result<()> {
        if self.bytes[offset..][..bytes.len()]
            .iter()
            .all(|&byte| byte == Byte::Forwarded)
        {
            return device.write(Space::Config, offset as u64, bytes);
        }
        for (at, byte) in (offset..).zip(bytes) {
            if let Byte::Emulated(writable) = self.bytes[at] {
                self.shadow[at] = self.shadow[at] & !writable | byte & writable;
            }
        }
        Ok(())
    }

    fn load(&mut self, device: &mut dyn Device, size: usize) -> Result<()> {
        for offset in (self.shadow.len()..size).step_by(4) {
            self.shadow.extend(
                device
                    .register(Space::Config, offset as u64, 4)?
                    .to_le_bytes(),
            );
        }
        self.bytes.resize(size, Byte::Forwarded);
        Ok(())
    }

    fn emulate(&mut self, offset: usize, width: usize, value: u32, writable: u32) {
        put(&mut self.shadow, offset, width, value);
        self.bytes[offset..][..width]
            .copy_from_slice(&writable.to_le_bytes().map(Byte::Emulated)[..width]);
    }

    fn filter_header(&mut self, device: &dyn Device) {
        self.bytes[..pci::HEADER_BYTES].fill(Byte::Protected);
        self.emulate(pci::COMMAND, 2, 0, pci::COMMAND_WRITABLE);
        self.emulate(pci::CACHE_LINE_SIZE, 1, 0, 0xff);
        self.emulate(pci::HEADER_TYPE, 1, 0, 0);
        self.emulate(pci::ROM, 4, 0, 0);
        self.emulate(pci::INTERRUPT_LINE, 1, 0, 0xff);
        self.emulate(pci::INTERRUPT_PIN, 1, 0, 0);
        let mut upper_half = 0;
        for index in 0..pci::BAR_COUNT {
            let (mut kind, mut writable) = (0, std::mem::take(&mut upper_half));
            if let Some(bar) = device.bar(index) {
                let mask = bar.bytes.next_power_of_two().max(16).wrapping_neg();
                writable = mask as u32;
                kind = if bar.is_prefetchable {
                    pci::BAR_PREFETCHABLE
                } else {
                    0
                };
                if bar.is_64_bit {
                    (kind, upper_half) = (kind | pci::BAR_64_BIT, (mask >> 32) as u32);
                }
            }
            self.emulate(pci::BAR0 + 4 * index, 4, kind, writable);
            self.host_registers.push((pci::BAR0 + 4 * index, 4));
        }
    }

    /// Gives their offsets, in the list's order.
    fn filter_capabilities(&mut self) -> Result<Vec<usize>> {
        let mut link = pci::CAPABILITIES;
        let mut seen = Vec::new();
        while self.get(pci::STATUS, 2) & pci::STATUS_CAPABILITIES != 0 && self.shadow[link] != 0 {
            let at = usize::from(self.shadow[link] & !3);
            let control = self.get(at + pci::MESSAGE_CONTROL, 2);
            let has = |flag| usize::from(control & flag != 0);
            let length = match self.shadow[at] {
                pci::CAP_POWER => pci::POWER_BYTES,
                pci::CAP_MSI => 12 + 4 * has(pci::MSI_64_BIT) + 8 * has(pci::MSI_MASKABLE),
                pci::CAP_MSIX => pci::MSIX_BYTES,
                pci::CAP_EXPRESS => pci::EXPRESS_BYTES.min(pci::CONVENTIONAL_BYTES - at),
                _ => 2,
            };
            if at < pci::HEADER_BYTES || at + length > pci::CONVENTIONAL_BYTES || seen.contains(&at)
            {
                return Err(Error::Host(
                    "the device's list of capabilities is damaged".into(),
                ));
            }
            seen.push(at);
            for byte in self.bytes[at..at + length]
                .iter_mut()
                .filter(|byte| **byte == Byte::Forwarded)
            {
                *byte = Byte::Protected;
            }
            self.filter_capability(at..at + length, control);
            link = at + 1;
        }
        Ok(seen)
    }

    fn filter_capability(&mut self, place: Range<usize>, control: u32) {
        let at = place.start;
        let message_control = |filter: &mut Self, writable: u32| {
            filter.emulate(at + pci::MESSAGE_CONTROL, 2, control & !writable, writable);
            filter.host_registers.push((at + pci::MESSAGE_CONTROL, 2));
        };
        match self.shadow[at] {
            pci::CAP_POWER => {
                let status = self.get(at + pci::POWER_CONTROL, 2);
                self.emulate(
                    at + pci::POWER_CONTROL,
                    2,
                    status & !pci::POWER_STATE,
                    pci::POWER_STATE,
                );
            }
            pci::CAP_MSI => {
                self.msi_vectors = 1 << (control >> 1 & 7).min(5);
                for offset in place.step_by(4).skip(1) {
                    self.emulate(offset, 4, 0, u32::MAX);
                    self.host_registers.push((offset, 4));
                }
                message_control(self, pci::MSI_CONTROL_WRITABLE);
            }
            pci::CAP_MSIX => {
                let table = self.get(at + pci::MSIX_TABLE, 4);
                let (start, entries) = (
                    u64::from(table & !pci::MSIX_TABLE_BAR),
                    u64::from(control & pci::MSIX_TABLE_SIZE) + 1,
                );
                self.msix_table = Some((
                    (table & pci::MSIX_TABLE_BAR) as usize,
                    start..start + entries * pci::MSIX_ENTRY_BYTES,
                ));
                message_control(self, pci::MSIX_CONTROL_WRITABLE);
            }
            pci::CAP_EXPRESS if place.len() > pci::EXPRESS_LINK_CONTROL => {
                self.express_at = Some(at);
                let controls = [
                    pci::EXPRESS_DEVICE_CONTROL,
                    pci::EXPRESS_LINK_CONTROL,
                    pci::EXPRESS_DEVICE_CONTROL_2,
                    pci::EXPRESS_LINK_CONTROL_2,
                ];
                // Version 1 of the capability has only the first two.
                let count = if control & 0xf < 2 { 2 } else { controls.len() };
                for offset in controls
                    .into_iter()
                    .take(count)
                    .map(|offset| at + offset)
                    .filter(|offset| place.contains(offset))
                {
                    self.emulate(offset, 2, self.get(offset, 2), 0xffff);
                    self.host_registers.push((offset, 2));
                }
            }
            _ => {}
        }
    }

    fn add_conventional_mailbox(&mut self, capabilities: &[usize]) -> Result<()> {
        let last_link = capabilities.last().map_or(pci::CAPABILITIES, |at| at + 1);
        self.place_mailbox(
            capabilities,
            u32::from(pci::CAP_VENDOR) | (mailbox::BYTES as u32) << 16,
        )?;
        self.emulate(
            pci::STATUS,
            1,
            self.get(pci::STATUS, 1) | pci::STATUS_CAPABILITIES,
            0,
        );
        self.emulate(last_link, 1, self.mailbox_at as u32, 0);
        Ok(())
    }

    /// Also hides capabilities, as null ones that keep their place in the list.
    fn add_extended_mailbox(&mut self) -> Result<()> {
        let mut seen = Vec::new();
        let mut at = pci::CONVENTIONAL_BYTES;
        while at != 0 {
            seen.push(at);
            let header = Some(self.get(at, 4))
                .filter(|&header| header != u32::MAX)
                .unwrap_or(0);
            let next = (header >> pci::EXTENDED_NEXT_SHIFT) as usize & !3;
            let is_last = next < pci::CONVENTIONAL_BYTES || seen.contains(&next);
            let mut identity = header & ((1 << pci::EXTENDED_NEXT_SHIFT) - 1);
            if HIDDEN.contains(&(header & 0xffff)) {
                identity = 0;
                let end = if next > at {
                    next
                } else {
                    self.size().min(at + MAILBOX_CLEARANCE)
                };
                self.bytes[at..end].fill(Byte::Protected);
            }
            let link = if is_last {
                self.size() - mailbox::BYTES
            } else {
                next
            };
            self.emulate(
                at,
                4,
                identity | (link as u32) << pci::EXTENDED_NEXT_SHIFT,
                0,
            );
            at = if is_last { 0 } else { next };
        }
        self.place_mailbox(&seen, pci::EXTENDED_VENDOR | pci::EXTENDED_VERSION_1)
    }

    fn place_mailbox(&mut self, capabilities: &[usize], header: u32) -> Result<()> {
        let at = self.size() - mailbox::BYTES;
        require!(
            capabilities
                .iter()
                .all(|other| other + MAILBOX_CLEARANCE <= at),
            "the device's configuration space has no room for the mailbox"
        );
        self.mailbox_at = at;
        for (offset, value) in [
            (0, header),
            (mailbox::HEADER, mailbox::HEADER_VALUE),
            (mailbox::MAGIC, mailbox::MAGIC_VALUE),
            (mailbox::STATUS, 0),
        ] {
            self.emulate(at + offset, 4, value, 0);
        }
        for offset in [
            mailbox::BATCH_LOW,
            mailbox::BATCH_HIGH,
            mailbox::DOORBELL,
            mailbox::ANNOUNCE,
        ] {
            self.emulate(at + offset, 4, 0, u32::MAX);
        }
        Ok(())
    }
}
