//! A function bound to Linux's `vfio-pci`, through the container interface, which every distribution has.
//!
//! Bus addresses come from [`BusSpace`], so a guest sees what it would on a Mac.

use std::collections::HashMap;
use std::ffi::{CString, c_int};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::path::Path;

use vfio_bindings::bindings::vfio::*;

use super::{Bar, Device, InterruptKind, Notifier, PciAddress, Space};
use crate::dma::{BusAddress, BusSpace, Iommu};
use crate::error::{During, require};
use crate::memory::Span;
use crate::{Error, Result, pci};

/// Counted from `VFIO_BASE`.
#[derive(Clone, Copy, Debug)]
enum Request {
    SetIommu = 2,
    GroupSetContainer = 4,
    GroupGetDeviceFd = 6,
    DeviceGetInfo = 7,
    DeviceGetRegionInfo = 8,
    DeviceSetIrqs = 10,
    DeviceReset = 11,
    MapDma = 13,
    UnmapDma = 14,
}

const BAR_IO_SPACE: u32 = 1;

/// # Safety
/// The argument must be what the request takes, and valid for as much as the kernel reads and writes.
unsafe fn ioctl(file: &File, request: Request, argument: usize) -> Result<c_int> {
    let number = u32::from(VFIO_TYPE) << 8 | (VFIO_BASE + request as u32);
    // SAFETY: the caller's obligation.
    match unsafe { libc::ioctl(file.as_raw_fd(), number as _, argument) } {
        ..0 => Err(failure(
            io::Error::last_os_error(),
            &format!("do VFIO's {request:?}"),
        )),
        result => Ok(result),
    }
}

fn failure(cause: io::Error, action: &str) -> Error {
    match cause.raw_os_error() {
        Some(libc::ENODEV) => Error::Gone,
        _ => Error::Io {
            action: action.into(),
            cause,
        },
    }
}

fn open(path: &Path) -> Result<File> {
    File::options()
        .read(true)
        .write(true)
        .open(path)
        .during(&format!("open {}", path.display()))
}

pub struct Vfio {
    device: File,
    _group: File,
    container: File,
    /// The BARs, the ROM and configuration space.
    regions: Vec<vfio_region_info>,
    bars: [Option<Bar>; pci::BAR_COUNT],
    can_reset: bool,
    space: BusSpace,
    mapped: HashMap<BusAddress, Span>,
}

impl Vfio {
    pub fn open(address: PciAddress) -> Result<Self> {
        let folder = Path::new("/sys/bus/pci/devices").join(address.to_string());
        require!(folder.exists(), "there is no PCI function {address}");
        let link = |name| {
            fs::read_link(folder.join(name))
                .ok()?
                .file_name()
                .map(ToOwned::to_owned)
        };
        require!(
            link("driver").is_some_and(|name| name == "vfio-pci"),
            "{address} is not bound to vfio-pci"
        );
        let group =
            link("iommu_group").ok_or(Error::Host(format!("{address} is behind no IOMMU")))?;
        let (container, group) = (
            open(Path::new("/dev/vfio/vfio"))?,
            open(&Path::new("/dev/vfio").join(group))?,
        );

        let container_fd = container.as_raw_fd();
        // SAFETY: it reads a descriptor's number.
        unsafe {
            ioctl(
                &group,
                Request::GroupSetContainer,
                &raw const container_fd as usize,
            )
        }
        .map_err(|error| {
            Error::Host(format!(
                "{error}; bind every function in the IOMMU group of {address} to vfio-pci"
            ))
        })?;
        // SAFETY: it takes a number.
        unsafe { ioctl(&container, Request::SetIommu, VFIO_TYPE1v2_IOMMU as usize) }?;
        let name = CString::new(address.to_string()).expect("an address has no NUL");
        // SAFETY: it reads a C string.
        let device = unsafe { ioctl(&group, Request::GroupGetDeviceFd, name.as_ptr() as usize) }?;
        // SAFETY: the descriptor is new, and ours alone.
        let device = unsafe { File::from_raw_fd(device) };

        let mut info = vfio_device_info {
            argsz: size_of::<vfio_device_info>() as u32,
            ..Default::default()
        };
        // SAFETY: it fills at most `argsz` bytes.
        unsafe { ioctl(&device, Request::DeviceGetInfo, &raw mut info as usize) }?;
        let region = |index| {
            let mut region = vfio_region_info {
                argsz: size_of::<vfio_region_info>() as u32,
                index,
                ..Default::default()
            };
            // SAFETY: it fills at most `argsz` bytes.
            unsafe {
                ioctl(
                    &device,
                    Request::DeviceGetRegionInfo,
                    &raw mut region as usize,
                )
            }
            .map(|_| region)
        };
        let mut vfio = Self {
            regions: (0..=VFIO_PCI_CONFIG_REGION_INDEX)
                .map(region)
                .collect::<Result<_>>()?,
            device,
            _group: group,
            container,
            bars: [None; pci::BAR_COUNT],
            can_reset: info.flags & VFIO_DEVICE_FLAGS_RESET != 0,
            space: BusSpace::default(),
            mapped: HashMap::new(),
        };
        for index in 0..pci::BAR_COUNT {
            let kind = <dyn Device>::register(
                &mut vfio,
                Space::Config,
                (pci::BAR0 + 4 * index) as u64,
                4,
            )?;
            let bytes = vfio.regions[index].size;
            vfio.bars[index] = (bytes > 0 && kind & BAR_IO_SPACE == 0).then_some(Bar {
                bytes,
                is_64_bit: kind & pci::BAR_64_BIT != 0,
                is_prefetchable: kind & pci::BAR_PREFETCHABLE != 0,
            });
        }
        Ok(vfio)
    }

    fn region(&self, space: Space) -> &vfio_region_info {
        match space {
            Space::Config => &self.regions[VFIO_PCI_CONFIG_REGION_INDEX as usize],
            Space::Bar(index) => &self.regions[index],
        }
    }
}

impl Iommu for Vfio {
    fn map(&mut self, memory: Span) -> Result<BusAddress> {
        let bus = self.space.allocate(memory.length())?;
        let request = vfio_iommu_type1_dma_map {
            argsz: size_of::<vfio_iommu_type1_dma_map>() as u32,
            flags: VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE,
            vaddr: memory.host_address(),
            iova: bus.0,
            size: memory.length(),
        };
        // SAFETY: it reads `argsz` bytes. The device may write the span, which nothing borrows.
        unsafe {
            ioctl(
                &self.container,
                Request::MapDma,
                &raw const request as usize,
            )
        }
        .inspect_err(|_| self.space.free(bus, memory.length()))?;
        self.mapped.insert(bus, memory);
        Ok(bus)
    }

    fn unmap(&mut self, bus: BusAddress, length: u64) -> Result<()> {
        let argsz = size_of::<vfio_iommu_type1_dma_unmap>() as u32;
        let mut request = vfio_iommu_type1_dma_unmap {
            argsz,
            iova: bus.0,
            size: length,
            ..Default::default()
        };
        // SAFETY: it reads and writes at most `argsz` bytes.
        unsafe {
            ioctl(
                &self.container,
                Request::UnmapDma,
                &raw mut request as usize,
            )
        }?;
        self.mapped
            .remove(&bus)
            .ok_or(Error::NotMapped { bus: bus.0, length })?;
        self.space.free(bus, length);
        Ok(())
    }
}

impl Device for Vfio {
    fn bar(&self, index: usize) -> Option<Bar> {
        self.bars[index]
    }

    fn bar_file(&self, index: usize) -> Option<(BorrowedFd<'_>, u64)> {
        let region = &self.regions[index];
        (region.flags & VFIO_REGION_INFO_FLAG_MMAP != 0)
            .then(|| (self.device.as_fd(), region.offset))
    }

    fn read(&mut self, space: Space, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let at = self.region(space).offset + offset;
        self.device
            .read_exact_at(bytes, at)
            .map_err(|cause| failure(cause, "read the device"))
    }

    fn write(&mut self, space: Space, offset: u64, bytes: &[u8]) -> Result<()> {
        let at = self.region(space).offset + offset;
        self.device
            .write_all_at(bytes, at)
            .map_err(|cause| failure(cause, "write the device"))
    }

    fn route_interrupts(
        &mut self,
        kind: InterruptKind,
        vectors: &[Option<Notifier>],
    ) -> Result<()> {
        let index = match kind {
            InterruptKind::Msi => VFIO_PCI_MSI_IRQ_INDEX,
            InterruptKind::MsiX => VFIO_PCI_MSIX_IRQ_INDEX,
        };
        let data = if vectors.is_empty() {
            VFIO_IRQ_SET_DATA_NONE
        } else {
            VFIO_IRQ_SET_DATA_EVENTFD
        };
        let argsz = size_of::<vfio_irq_set>() + size_of::<c_int>() * vectors.len();
        // A `vfio_irq_set`, which ends in the descriptors.
        let mut request = vec![
            argsz as u32,
            data | VFIO_IRQ_SET_ACTION_TRIGGER,
            index,
            0,
            vectors.len() as u32,
        ];
        request.extend(
            vectors
                .iter()
                .map(|vector| vector.as_ref().map_or(-1, |vector| vector.0.as_raw_fd()) as u32),
        );
        // SAFETY: it reads `argsz` bytes.
        match unsafe {
            ioctl(
                &self.device,
                Request::DeviceSetIrqs,
                request.as_ptr() as usize,
            )
        }? {
            0 => Ok(()),
            granted => Err(Error::Host(format!(
                "the host grants only {granted} of {} vectors",
                vectors.len()
            ))),
        }
    }

    fn reset(&mut self) -> Result<()> {
        if self.can_reset {
            // SAFETY: it takes no argument.
            unsafe { ioctl(&self.device, Request::DeviceReset, 0) }?;
        }
        Ok(())
    }
}
