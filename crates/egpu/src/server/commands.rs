//! Answers each vfio-user command with calls to the device.

use std::os::fd::OwnedFd;

use rustix::fs::FileType;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::wire::{self, Message};
use crate::error::{During, require};
use crate::host::{InterruptKind, Notifier, Space};
use crate::memory::Span;
use crate::passthrough::Passthrough;
use crate::{Error, Result};

#[derive(Default)]
pub struct Reply {
    pub body: Vec<u8>,
    /// The space whose file goes with the reply.
    pub file_of: Option<Space>,
}

impl Reply {
    fn new(head: impl IntoBytes + Immutable, tail: &[u8]) -> Self {
        Self {
            body: [head.as_bytes(), tail].concat(),
            file_of: None,
        }
    }
}

fn parse<T: FromBytes>(body: &[u8]) -> Result<(T, &[u8])> {
    T::read_from_prefix(body).map_err(|_| Error::Invalid("the message is too short".into()))
}

/// The ROM and the VGA region are BARs that do not exist.
fn space(region: u32) -> Space {
    if region == wire::REGION_CONFIG {
        Space::Config
    } else {
        Space::Bar(region as usize)
    }
}

fn interrupt_kind(index: u32) -> Option<InterruptKind> {
    match index {
        wire::IRQ_MSI => Some(InterruptKind::Msi),
        wire::IRQ_MSIX => Some(InterruptKind::MsiX),
        _ => None,
    }
}

pub fn answer(
    device: &mut Passthrough,
    Message {
        header,
        body,
        files,
    }: Message,
) -> Result<Reply> {
    match header.command {
        wire::VERSION => version(&body),
        wire::DMA_MAP => add_memory(device, parse(&body)?.0, &files).map(|()| Reply::default()),
        wire::DMA_UNMAP => {
            let (request, _) = parse::<wire::DmaUnmap>(&body)?;
            device.remove_memory(match request.flags {
                0 => request.address..request.address.saturating_add(request.size),
                wire::DMA_UNMAP_ALL => 0..u64::MAX,
                _ => return Err(Error::Invalid("dirty pages are not tracked".into())),
            })?;
            Ok(Reply::new(request, &[]))
        }
        wire::DEVICE_GET_INFO => {
            let (argsz, flags) = (
                size_of::<wire::DeviceInfo>() as u32,
                wire::DEVICE_CAN_RESET | wire::DEVICE_IS_PCI,
            );
            Ok(Reply::new(
                wire::DeviceInfo {
                    argsz,
                    flags,
                    regions: wire::REGION_COUNT,
                    irqs: wire::IRQ_KINDS,
                },
                &[],
            ))
        }
        wire::DEVICE_GET_REGION_INFO => {
            region_info(device, parse::<wire::RegionInfo>(&body)?.0.index)
        }
        wire::DEVICE_GET_IRQ_INFO => {
            let (request, _) = parse::<wire::IrqInfo>(&body)?;
            let count = interrupt_kind(request.index).map_or(0, |kind| device.vectors(kind) as u32);
            Ok(Reply::new(
                wire::IrqInfo {
                    flags: wire::IRQ_INFO_EVENTFD,
                    count,
                    ..request
                },
                &[],
            ))
        }
        wire::DEVICE_SET_IRQS => {
            set_interrupts(device, parse(&body)?.0, files).map(|()| Reply::default())
        }
        wire::REGION_READ => {
            let (access, _) = parse::<wire::Access>(&body)?;
            require!(
                access.count as usize <= wire::MAX_TRANSFER_BYTES,
                "a read of {} bytes is too long",
                access.count
            );
            let mut bytes = vec![0; access.count as usize];
            device.read(space(access.region), access.offset, &mut bytes)?;
            Ok(Reply::new(access, &bytes))
        }
        wire::REGION_WRITE => {
            let (access, bytes) = parse::<wire::Access>(&body)?;
            require!(
                access.count as usize == bytes.len(),
                "a write's count differs from its data"
            );
            device.write(space(access.region), access.offset, bytes)?;
            Ok(Reply::new(access, &[]))
        }
        wire::DEVICE_RESET => device.reset().map(|()| Reply::default()),
        other => Err(Error::Invalid(format!(
            "the command {other} is not supported"
        ))),
    }
}

fn version(body: &[u8]) -> Result<Reply> {
    let (wire::Version { major, minor }, _) = parse(body)?;
    require!(
        major == 0,
        "version {major}.{minor} of vfio-user is not supported"
    );
    let limits = serde_json::json!({"max_msg_fds": wire::MAX_FILES, "max_data_xfer_size": wire::MAX_TRANSFER_BYTES});
    Ok(Reply::new(
        wire::Version::default(),
        format!("{{\"capabilities\":{limits}}}\0").as_bytes(),
    ))
}

/// QEMU describes all of its address space. Only RAM that comes as a file can be given to the device.
fn add_memory(device: &mut Passthrough, request: wire::DmaMap, files: &[OwnedFd]) -> Result<()> {
    let Some(file) = files
        .first()
        .filter(|_| request.flags & wire::DMA_READ_WRITE == wire::DMA_READ_WRITE)
    else {
        return Ok(());
    };
    let status = rustix::fs::fstat(file).during("examine the memory's file")?;
    // A mapped BAR comes back with the device's own descriptor.
    if status.st_size == 0 && FileType::from_raw_mode(status.st_mode) != FileType::RegularFile {
        return Ok(());
    }
    device.add_memory(
        request.address,
        Span::map(file, request.offset, request.size)?,
    )
}

fn region_info(device: &Passthrough, index: u32) -> Result<Reply> {
    require!(index < wire::REGION_COUNT, "there is no region {index}");
    let (size, offset) = (
        device.size(space(index)),
        device.file(space(index)).map(|(_, offset)| offset),
    );
    let flags = match (size, offset) {
        (0, _) => 0,
        (_, None) => wire::REGION_READ_WRITE,
        (_, Some(_)) => wire::REGION_READ_WRITE | wire::REGION_MMAP,
    };
    let argsz = size_of::<wire::RegionInfo>() as u32;
    let info = wire::RegionInfo {
        argsz,
        flags,
        index,
        cap_offset: 0,
        size,
        offset: offset.unwrap_or(0),
    };
    Ok(Reply {
        file_of: Some(space(index)),
        ..Reply::new(info, &[])
    })
}

fn set_interrupts(
    device: &mut Passthrough,
    request: wire::IrqSet,
    files: Vec<OwnedFd>,
) -> Result<()> {
    let (count, data) = (
        request.count as usize,
        request.flags ^ wire::IRQ_ACTION_TRIGGER,
    );
    match (interrupt_kind(request.index), data, count) {
        (None, _, 0) => Ok(()),
        (Some(kind), wire::IRQ_DATA_NONE, 0) => device.disable_interrupts(kind),
        (Some(kind), wire::IRQ_DATA_EVENTFD, _) if count <= device.vectors(kind) => {
            require!(
                files.is_empty() || files.len() == count,
                "{} descriptors came for {count} vectors",
                files.len()
            );
            let mut notifiers: Vec<_> = files
                .into_iter()
                .map(|file| Some(Notifier::new(file)))
                .collect();
            notifiers.resize(count, None);
            device.route_interrupts(kind, request.start as usize, notifiers)
        }
        _ => Err(Error::Invalid(
            "only the device's MSI and MSI-X vectors can be routed, to descriptors".into(),
        )),
    }
}
