//! The host's side of a PCI function. Back ends hold no policy: they do as they are told.

pub mod dext;
pub mod simulated;
#[cfg(target_os = "linux")]
pub mod vfio;

use std::fmt;
use std::ops::Range;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::str::FromStr;
use std::sync::Arc;

use crate::dma::Iommu;
use crate::memory::Span;
use crate::{Error, Result};

/// A memory BAR. I/O BARs are not offered, since Apple's hosts have no I/O space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bar {
    pub bytes: u64,
    pub is_64_bit: bool,
    pub is_prefetchable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Config,
    Bar(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterruptKind {
    Msi,
    MsiX,
}

/// An eventfd, or the write end of a pipe, that raises an interrupt in the guest.
#[derive(Clone)]
pub struct Notifier(Arc<OwnedFd>);

impl Notifier {
    pub fn new(file: OwnedFd) -> Self {
        // A full pipe already holds an interrupt, and must not stop the server.
        _ = rustix::io::ioctl_fionbio(&file, true);
        Self(Arc::new(file))
    }

    pub fn raise(&self) {
        _ = rustix::io::write(&self.0, &1u64.to_ne_bytes());
    }
}

/// Accesses are aligned, of 1, 2 or 4 bytes (or 8, in a BAR), and inside their space.
pub trait Device: Iommu + Send {
    fn bar(&self, index: usize) -> Option<Bar>;

    /// The file and offset at which another process can map a BAR, where the host has one.
    fn bar_file(&self, _index: usize) -> Option<(BorrowedFd<'_>, u64)> {
        None
    }

    fn read(&mut self, space: Space, offset: u64, bytes: &mut [u8]) -> Result<()>;
    fn write(&mut self, space: Space, offset: u64, bytes: &[u8]) -> Result<()>;

    /// Sends each vector to its notifier. An empty table turns that kind off.
    fn route_interrupts(&mut self, kind: InterruptKind, vectors: &[Option<Notifier>])
    -> Result<()>;

    /// Starts a reset, which may wipe configuration space.
    fn reset(&mut self) -> Result<()>;

    /// Lets a simulated device reach memory at the guest's own address, with no IOMMU between.
    fn attach(&mut self, _address: u64, _memory: &Span) -> Result<()> {
        Err(Error::Host(
            "the host chooses this device's addresses".into(),
        ))
    }

    /// Takes back all that was attached in a range.
    fn detach(&mut self, _range: Range<u64>) {}
}

impl dyn Device + '_ {
    pub(crate) fn register(&mut self, space: Space, offset: u64, width: usize) -> Result<u32> {
        let mut bytes = [0; 4];
        self.read(space, offset, &mut bytes[..width])?;
        Ok(u32::from_le_bytes(bytes))
    }

    pub(crate) fn set_register(
        &mut self,
        space: Space,
        offset: u64,
        width: usize,
        value: u32,
    ) -> Result<()> {
        self.write(space, offset, &value.to_le_bytes()[..width])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u8,
    pub device: u8,
    pub function: u8,
}

impl FromStr for PciAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let fields: Option<Vec<_>> = text
            .split([':', '.'])
            .map(|field| u32::from_str_radix(field, 16).ok())
            .collect();
        let mut fields = fields.unwrap_or_default();
        if fields.len() == 3 {
            fields.insert(0, 0);
        }
        match fields[..] {
            [domain, bus @ ..256, device @ ..32, function @ ..8] => Ok(Self {
                domain,
                bus: bus as u8,
                device: device as u8,
                function: function as u8,
            }),
            _ => Err(Error::Invalid(format!(
                "\"{text}\" is no PCI address, such as 0000:05:00.0"
            ))),
        }
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{:04x}:{:02x}:{:02x}.{}",
            self.domain, self.bus, self.device, self.function
        )
    }
}

/// Opens a real function with this system's back end.
pub fn open(address: PciAddress) -> Result<Box<dyn Device>> {
    #[cfg(target_os = "linux")]
    let device = vfio::Vfio::open(address)?;
    #[cfg(target_os = "macos")]
    let device = dext::Dext::claim(dext::iokit::Connection::find(address)?)?;
    Ok(Box::new(device))
}
