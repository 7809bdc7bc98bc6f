//! Shared pages on Linux: a sealed memfd, which udmabuf turns into a dma-buf for the GPU.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::Arc;

use russet_verbs::{Domain, MemoryRegion};

/// `struct udmabuf_create`.
#[repr(C)]
struct UdmabufCreate {
    memfd: u32,
    flags: u32,
    offset: u64,
    size: u64,
}

const UDMABUF_CREATE: libc::Ioctl = libc::_IOW::<UdmabufCreate>(b'u' as u32, 0x42);
const UDMABUF_FLAGS_CLOEXEC: u32 = 1;

pub struct SharedPages {
    memfd: File,
    addresses: Range<usize>,
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}

impl SharedPages {
    pub fn new(bytes: usize) -> io::Result<Self> {
        // SAFETY: the name is terminated, and the new descriptor is ours.
        let memfd = unsafe {
            File::from_raw_fd(checked(libc::memfd_create(
                c"russet-arena".as_ptr(),
                libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING,
            ))?)
        };
        memfd.set_len(bytes as u64)?;
        // SAFETY: the descriptor is open. udmabuf takes only files that cannot shrink.
        checked(unsafe {
            libc::fcntl(
                memfd.as_raw_fd(),
                libc::F_ADD_SEALS,
                libc::F_SEAL_SHRINK | libc::F_SEAL_GROW,
            )
        })?;
        // SAFETY: a new mapping disturbs no other.
        let start = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                bytes,
                libc::PROT_READ | libc::PROT_WRITE,
                libc::MAP_SHARED,
                memfd.as_raw_fd(),
                0,
            )
        };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self {
            memfd,
            addresses: start as usize..start as usize + bytes,
        })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.addresses.clone()
    }

    pub fn memfd(&self) -> BorrowedFd<'_> {
        self.memfd.as_fd()
    }

    /// A dma-buf of whole pages at these offsets. The kernel's default limit is 64 MiB.
    pub fn export_dma_buf(&self, offsets: Range<usize>) -> io::Result<OwnedFd> {
        let device = File::options()
            .read(true)
            .write(true)
            .open("/dev/udmabuf")?;
        let request = UdmabufCreate {
            memfd: self.memfd.as_raw_fd() as u32,
            flags: UDMABUF_FLAGS_CLOEXEC,
            offset: offsets.start as u64,
            size: offsets.len() as u64,
        };
        // SAFETY: the request matches its number, and the new descriptor is ours.
        unsafe {
            Ok(OwnedFd::from_raw_fd(checked(libc::ioctl(
                device.as_raw_fd(),
                UDMABUF_CREATE,
                &request,
            ))?))
        }
    }

    /// Registers through the GPU's own handle, where the kernel and the device can.
    pub(super) fn register_for_gpu(
        &self,
        domain: &Arc<Domain>,
        span: Range<usize>,
    ) -> Option<MemoryRegion> {
        let offset = span.start - self.addresses.start;
        let dma_buf = self.export_dma_buf(offset..offset + span.len()).ok()?;
        domain.register_dma_buf(dma_buf.as_fd(), 0, span)?.ok()
    }
}

impl Drop for SharedPages {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and pages that were handed out are never dropped.
        unsafe { libc::munmap(self.addresses.start as *mut _, self.addresses.len()) };
    }
}
