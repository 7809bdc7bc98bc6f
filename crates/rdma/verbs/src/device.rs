//! A device, its protection domain and its memory regions.

use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr::NonNull;
use std::sync::{Arc, RwLock};

use zerocopy::FromZeros;

use crate::abi::{self, Roomy};
use crate::{Error, Library};

pub(crate) const PORT: u8 = 1;

pub struct Device {
    pub(crate) library: Arc<Library>,
    pub(crate) context: NonNull<abi::Context>,
    name: String,
}

// SAFETY: verbs objects may be used from any thread.
unsafe impl Send for Device {}
// SAFETY: as above.
unsafe impl Sync for Device {}

/// A port that is up and has an address.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub is_thunderbolt: bool,
    pub address: Ipv4Addr,
    pub(crate) gid_index: u8,
    pub(crate) lid: u16,
    pub(crate) mtu: u32,
}

impl Device {
    /// # Safety
    /// `entry` must belong to a live device list of `library`.
    pub(crate) unsafe fn open(
        library: Arc<Library>,
        name: &str,
        entry: *mut c_void,
    ) -> Result<Self, Error> {
        // SAFETY: by the caller's promise.
        let context = NonNull::new(unsafe { (library.ibv_open_device)(entry) });
        let context = context.ok_or_else(|| failure(name, "ibv_open_device", -1))?;
        Ok(Self {
            library,
            context,
            name: name.into(),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn limits(&self) -> Result<abi::DeviceAttr, Error> {
        let mut limits = Roomy::<abi::DeviceAttr>::new_zeroed();
        // SAFETY: the context is open and the output is large enough.
        let status = unsafe {
            (self.library.ibv_query_device)(self.context.as_ptr(), (&raw mut limits).cast())
        };
        self.succeeded("ibv_query_device", status)
            .map(|()| limits.0)
    }

    /// Checks all that can be checked without allocating anything on the device.
    pub fn port(&self) -> Result<Port, Error> {
        let mut port = Roomy::<abi::PortAttr>::new_zeroed();
        // SAFETY: the context is open and the output is large enough.
        let status = unsafe {
            (self.library.ibv_query_port)(self.context.as_ptr(), PORT, (&raw mut port).cast())
        };
        self.succeeded("ibv_query_port", status)?;
        let port = port.0;
        if port.state != abi::PORT_ACTIVE {
            return Err(Error::PortDown {
                device: self.name.clone(),
            });
        }
        let mut addresses = (0..port.gid_tbl_len.min(256))
            .filter_map(|index| Some((index as u8, self.ipv4_at(index)?)));
        let first = addresses.next().ok_or_else(|| Error::NoAddress {
            device: self.name.clone(),
            interface: self.name.trim_start_matches("rdma_").into(),
        })?;
        let is_thunderbolt = port.link_layer == abi::LINK_LAYER_THUNDERBOLT;
        // A NIC lists an address for RoCE 1 and then again for RoCE 2, which is the one to use.
        let (gid_index, address) = addresses
            .next()
            .filter(|next| !is_thunderbolt && next.1 == first.1)
            .unwrap_or(first);
        Ok(Port {
            is_thunderbolt,
            address,
            gid_index,
            lid: port.lid,
            mtu: port.active_mtu,
        })
    }

    fn ipv4_at(&self, index: c_int) -> Option<Ipv4Addr> {
        let mut gid = abi::Gid::new_zeroed();
        // SAFETY: the context is open and the output is writable.
        let status =
            unsafe { (self.library.ibv_query_gid)(self.context.as_ptr(), PORT, index, &mut gid) };
        Ipv6Addr::from(gid.0)
            .to_ipv4_mapped()
            .filter(|_| status == 0)
    }

    /// Allocates the protection domain, which then stays for the life of the process.
    pub fn into_domain(self) -> Result<Arc<Domain>, Error> {
        self.port()?;
        // SAFETY: the context is open.
        let pd = self.created("ibv_alloc_pd", unsafe {
            (self.library.ibv_alloc_pd)(self.context.as_ptr())
        })?;
        Ok(Arc::new(Domain {
            device: ManuallyDrop::new(self),
            pd,
            posting: RwLock::new(()),
        }))
    }

    pub(crate) fn succeeded(&self, call: &'static str, status: c_int) -> Result<(), Error> {
        if status == 0 {
            Ok(())
        } else {
            Err(failure(&self.name, call, status))
        }
    }

    pub(crate) fn created<T>(
        &self,
        call: &'static str,
        object: *mut T,
    ) -> Result<NonNull<T>, Error> {
        NonNull::new(object).ok_or_else(|| failure(&self.name, call, -1))
    }
}

/// A status is an errno, the negative of one (Apple), or -1 for "see `errno`".
fn failure(device: &str, call: &'static str, status: c_int) -> Error {
    let errno = match status {
        -1 => std::io::Error::last_os_error().raw_os_error().unwrap_or(0),
        _ => status.saturating_abs(),
    };
    Error::Call {
        device: device.into(),
        call,
        errno,
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: a device with objects is inside a `Domain`, which never drops it.
        unsafe { (self.library.ibv_close_device)(self.context.as_ptr()) };
    }
}

/// A device with its protection domain. Neither is ever freed: on macOS, freeing a domain does not
/// give it back, and can hang in the kernel.
pub struct Domain {
    device: ManuallyDrop<Device>,
    pub(crate) pd: NonNull<abi::Pd>,
    /// Held for writing while a queue pair is destroyed, when a post on another would crash.
    pub(crate) posting: RwLock<()>,
}

// SAFETY: verbs objects may be used from any thread.
unsafe impl Send for Domain {}
// SAFETY: as above.
unsafe impl Sync for Domain {}

/// Apple documents the first; llama.cpp reports that only the second is accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Local,
    LocalAndRemote,
}

impl Access {
    fn flags(self) -> c_int {
        match self {
            Self::Local => abi::ACCESS_LOCAL_WRITE,
            Self::LocalAndRemote => {
                abi::ACCESS_LOCAL_WRITE | abi::ACCESS_REMOTE_WRITE | abi::ACCESS_REMOTE_READ
            }
        }
    }
}

impl Domain {
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// # Safety
    /// The addresses must stay mapped until the region is dropped.
    pub unsafe fn register(
        self: &Arc<Self>,
        addresses: Range<usize>,
        access: Access,
    ) -> Result<MemoryRegion, Error> {
        let register = self.device.library.ibv_reg_mr;
        // SAFETY: by the caller's promise.
        let mr = unsafe {
            register(
                self.pd.as_ptr(),
                addresses.start as *mut c_void,
                addresses.len(),
                access.flags(),
            )
        };
        Ok(MemoryRegion {
            mr: self.device.created("ibv_reg_mr", mr)?,
            domain: self.clone(),
            addresses,
        })
    }

    /// Registers part of a dma-buf, to be named by `addresses`. `None` if the library lacks the call.
    pub fn register_dma_buf(
        self: &Arc<Self>,
        dma_buf: BorrowedFd,
        offset: u64,
        addresses: Range<usize>,
    ) -> Option<Result<MemoryRegion, Error>> {
        let register = self.device.library.ibv_reg_dmabuf_mr?;
        // SAFETY: the kernel checks the range, and holds the dma-buf for as long as the region lives.
        let mr = unsafe {
            register(
                self.pd.as_ptr(),
                offset,
                addresses.len(),
                addresses.start as u64,
                dma_buf.as_raw_fd(),
                Access::Local.flags(),
            )
        };
        let mr = self.device.created("ibv_reg_dmabuf_mr", mr);
        Some(mr.map(|mr| MemoryRegion {
            mr,
            domain: self.clone(),
            addresses,
        }))
    }
}

pub struct MemoryRegion {
    mr: NonNull<abi::Mr>,
    domain: Arc<Domain>,
    addresses: Range<usize>,
}

// SAFETY: verbs objects may be used from any thread.
unsafe impl Send for MemoryRegion {}

impl MemoryRegion {
    /// The key by which `domain` reaches all of `addresses` through this region, if it does.
    pub fn key_for(&self, domain: &Arc<Domain>, addresses: &Range<usize>) -> Option<u32> {
        let covers = self.addresses.start <= addresses.start && addresses.end <= self.addresses.end;
        (covers && Arc::ptr_eq(domain, &self.domain)).then(|| self.key())
    }

    pub fn remote_key(&self) -> u32 {
        // SAFETY: the region is live.
        unsafe { self.mr.as_ref() }.rkey
    }

    pub fn key(&self) -> u32 {
        // SAFETY: the region is live.
        unsafe { self.mr.as_ref() }.lkey
    }
}

impl Drop for MemoryRegion {
    fn drop(&mut self) {
        // SAFETY: the region is live, and whoever posted work on it has seen that work end.
        unsafe { (self.domain.device.library.ibv_dereg_mr)(self.mr.as_ptr()) };
    }
}
