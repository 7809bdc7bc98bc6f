//! Registers of PCI configuration space, by the specification's names.

pub const CONVENTIONAL_BYTES: usize = 0x100;
pub const EXTENDED_BYTES: usize = 0x1000;
pub const HEADER_BYTES: usize = 0x40;

pub const ID: usize = 0x00;
pub const COMMAND: usize = 0x04;
pub const STATUS: usize = 0x06;
pub const CLASS: usize = 0x08;
pub const CACHE_LINE_SIZE: usize = 0x0c;
pub const HEADER_TYPE: usize = 0x0e;
pub const BAR0: usize = 0x10;
pub const ROM: usize = 0x30;
pub const CAPABILITIES: usize = 0x34;
pub const INTERRUPT_LINE: usize = 0x3c;
pub const INTERRUPT_PIN: usize = 0x3d;

pub const BAR_COUNT: usize = 6;
pub const BAR_64_BIT: u32 = 1 << 2;
pub const BAR_PREFETCHABLE: u32 = 1 << 3;

pub const COMMAND_MEMORY: u32 = 1 << 1;
pub const COMMAND_BUS_MASTER: u32 = 1 << 2;
pub const COMMAND_WRITABLE: u32 = 0x0547;
pub const STATUS_CAPABILITIES: u32 = 1 << 4;

/// What the id reads as when nothing answers, and while the device asks for a retry.
pub const ID_ABSENT: u32 = 0xffff_ffff;
pub const ID_NOT_READY: u32 = 0xffff_0001;

pub const CAP_POWER: u8 = 0x01;
pub const CAP_MSI: u8 = 0x05;
pub const CAP_VENDOR: u8 = 0x09;
pub const CAP_EXPRESS: u8 = 0x10;
pub const CAP_MSIX: u8 = 0x11;

pub const EXTENDED_VENDOR: u32 = 0x0b;
pub const EXTENDED_SRIOV: u32 = 0x10;
pub const EXTENDED_ATS: u32 = 0x0f;
pub const EXTENDED_PAGE_REQUEST: u32 = 0x13;
pub const EXTENDED_RESIZABLE_BAR: u32 = 0x15;
pub const EXTENDED_PASID: u32 = 0x1b;
pub const EXTENDED_VERSION_1: u32 = 1 << 16;
pub const EXTENDED_NEXT_SHIFT: u32 = 20;

pub const POWER_BYTES: usize = 8;
pub const POWER_CONTROL: usize = 4;
pub const POWER_STATE: u32 = 3;

/// Of MSI and MSI-X alike.
pub const MESSAGE_CONTROL: usize = 2;
pub const MSI_CONTROL_WRITABLE: u32 = 0x71;
pub const MSI_64_BIT: u32 = 1 << 7;
pub const MSI_MASKABLE: u32 = 1 << 8;
pub const MSIX_BYTES: usize = 12;
pub const MSIX_CONTROL_WRITABLE: u32 = 0xc000;
pub const MSIX_TABLE_SIZE: u32 = 0x7ff;
pub const MSIX_TABLE: usize = 4;
pub const MSIX_TABLE_BAR: u32 = 7;
pub const MSIX_ENTRY_BYTES: u64 = 16;

pub const EXPRESS_BYTES: usize = 0x3c;
pub const EXPRESS_DEVICE_CONTROL: usize = 0x08;
pub const EXPRESS_LINK_CONTROL: usize = 0x10;
pub const EXPRESS_DEVICE_CONTROL_2: usize = 0x28;
pub const EXPRESS_LINK_CONTROL_2: usize = 0x30;
pub const EXPRESS_FUNCTION_RESET: u32 = 1 << 15;

/// A little-endian register of up to four bytes.
pub fn get(space: &[u8], offset: usize, width: usize) -> u32 {
    space[offset..offset + width]
        .iter()
        .rev()
        .fold(0, |value, &byte| value << 8 | u32::from(byte))
}

pub fn put(space: &mut [u8], offset: usize, width: usize, value: u32) {
    space[offset..offset + width].copy_from_slice(&value.to_le_bytes()[..width]);
}

/// Cuts an access into naturally aligned ones of at most `widest` bytes: offset and place in the buffer.
pub fn accesses(
    offset: u64,
    length: usize,
    widest: usize,
) -> impl Iterator<Item = (u64, std::ops::Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let at = offset + done as u64;
        let fits =
            |&width: &usize| width <= widest.min(length - done) && at.is_multiple_of(width as u64);
        let width = [8, 4, 2, 1].into_iter().find(fits)?;
        done += width;
        Some((at, done - width..done))
    })
}
