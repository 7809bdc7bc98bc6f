//! The messages of vfio-user 0.0 (QEMU's `docs/interop/vfio-user.rst`), and their passage over a socket.

use std::io::{IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::Errno;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::Result;
use crate::error::{During, require};

pub const VERSION: u16 = 1;
pub const DMA_MAP: u16 = 2;
pub const DMA_UNMAP: u16 = 3;
pub const DEVICE_GET_INFO: u16 = 4;
pub const DEVICE_GET_REGION_INFO: u16 = 5;
pub const DEVICE_GET_IRQ_INFO: u16 = 7;
pub const DEVICE_SET_IRQS: u16 = 8;
pub const REGION_READ: u16 = 9;
pub const REGION_WRITE: u16 = 10;
pub const DEVICE_RESET: u16 = 13;

pub const FLAG_REPLY: u32 = 1;
pub const FLAG_NO_REPLY: u32 = 1 << 4;
pub const FLAG_ERROR: u32 = 1 << 5;

pub const DMA_READ_WRITE: u32 = 3;
pub const DMA_UNMAP_ALL: u32 = 1 << 1;
pub const DEVICE_CAN_RESET: u32 = 1;
pub const DEVICE_IS_PCI: u32 = 1 << 1;
pub const REGION_READ_WRITE: u32 = 3;
pub const REGION_MMAP: u32 = 1 << 2;
pub const REGION_CONFIG: u32 = 7;
pub const REGION_COUNT: u32 = 9;
pub const IRQ_MSI: u32 = 1;
pub const IRQ_MSIX: u32 = 2;
pub const IRQ_KINDS: u32 = 5;
pub const IRQ_INFO_EVENTFD: u32 = 1;
pub const IRQ_DATA_NONE: u32 = 1;
pub const IRQ_DATA_EVENTFD: u32 = 1 << 2;
pub const IRQ_ACTION_TRIGGER: u32 = 1 << 5;

pub const MAX_FILES: usize = 16;
pub const MAX_TRANSFER_BYTES: usize = 1 << 20;
const MAX_MESSAGE_BYTES: usize = size_of::<Header>() + size_of::<Access>() + MAX_TRANSFER_BYTES;

macro_rules! messages {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
        #[repr(C)]
        pub struct $name { $(pub $field: $type),* }
    )*};
}

messages! {
    Header { id: u16, command: u16, size: u32, flags: u32, errno: u32 }
    Version { major: u16, minor: u16 }
    DmaMap { argsz: u32, flags: u32, offset: u64, address: u64, size: u64 }
    DmaUnmap { argsz: u32, flags: u32, address: u64, size: u64 }
    DeviceInfo { argsz: u32, flags: u32, regions: u32, irqs: u32 }
    RegionInfo { argsz: u32, flags: u32, index: u32, cap_offset: u32, size: u64, offset: u64 }
    IrqInfo { argsz: u32, flags: u32, index: u32, count: u32 }
    IrqSet { argsz: u32, flags: u32, index: u32, start: u32, count: u32 }
    Access { offset: u64, region: u32, count: u32 }
}

#[derive(Default)]
pub struct Message {
    pub header: Header,
    pub body: Vec<u8>,
    pub files: Vec<OwnedFd>,
}

/// Gives `None` when the peer has left, or when `keep_waiting`, asked at each timeout, says no.
pub fn receive(
    stream: &UnixStream,
    keep_waiting: &mut dyn FnMut() -> bool,
) -> Result<Option<Message>> {
    let mut message = Message::default();
    if !fill(
        stream,
        message.header.as_mut_bytes(),
        &mut message.files,
        keep_waiting,
    )? {
        return Ok(None);
    }
    let size = message.header.size as usize;
    require!(
        (size_of::<Header>()..=MAX_MESSAGE_BYTES).contains(&size),
        "the client sent a message of {size} bytes"
    );
    message.body.resize(size - size_of::<Header>(), 0);
    Ok(fill(stream, &mut message.body, &mut message.files, keep_waiting)?.then_some(message))
}

fn fill(
    stream: &UnixStream,
    mut buffer: &mut [u8],
    files: &mut Vec<OwnedFd>,
    keep_waiting: &mut dyn FnMut() -> bool,
) -> Result<bool> {
    while !buffer.is_empty() {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        match net::recvmsg(
            stream,
            &mut [IoSliceMut::new(buffer)],
            &mut control,
            RecvFlags::empty(),
        )
        .map(|got| got.bytes)
        {
            Err(Errno::AGAIN | Errno::INTR) if keep_waiting() => {}
            Ok(0) | Err(Errno::AGAIN | Errno::INTR | Errno::CONNRESET) => return Ok(false),
            received => buffer = &mut buffer[received.during("read from the client")?..],
        }
        for item in control.drain() {
            if let RecvAncillaryMessage::ScmRights(rights) = item {
                files.extend(rights);
            }
        }
        require!(
            files.len() <= MAX_FILES,
            "the client sent more than {MAX_FILES} descriptors at once"
        );
    }
    Ok(true)
}

/// Sends a message, with the size in its header filled in.
pub fn send(
    mut stream: &UnixStream,
    header: Header,
    body: &[u8],
    files: &[BorrowedFd],
) -> std::io::Result<()> {
    let header = Header {
        size: (size_of::<Header>() + body.len()) as u32,
        ..header
    };
    let bytes = [header.as_bytes(), body].concat();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !files.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(files));
    }
    let sent = rustix::io::retry_on_intr(|| {
        net::sendmsg(
            stream,
            &[IoSlice::new(&bytes)],
            &mut control,
            SendFlags::empty(),
        )
    })?;
    stream.write_all(&bytes[sent..])
}
