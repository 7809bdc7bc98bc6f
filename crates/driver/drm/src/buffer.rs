//! GPU memory: buffer objects, their GPU addresses and their CPU mappings.

use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use russet_uapi::{asahi, dma_buf, drm};

use crate::node::ioctl;
use crate::{Deadline, Device, Error, GpuVa, PAGE_BYTES, Result, Syncobj, WaitFor, Window};

/// What the GPU may do through a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A write faults.
    ReadOnly,
    /// Anything.
    ReadWrite,
}

/// Describes a new buffer.
#[derive(Clone, Copy, Debug)]
pub struct BufferInfo {
    /// The least size; it is rounded up to whole pages, and to one at least.
    pub size_bytes: u64,
    /// Where its address lies.
    pub window: Window,
    /// What the GPU may do there.
    pub access: Access,
    /// Whether it can be exported.
    pub shareable: bool,
}

impl BufferInfo {
    /// A private buffer that the GPU reads and writes.
    pub const fn new(size_bytes: u64, window: Window) -> Self {
        Self {
            size_bytes,
            window,
            access: Access::ReadWrite,
            shareable: false,
        }
    }

    /// The same buffer, which the GPU only reads.
    pub const fn read_only(self) -> Self {
        Self {
            access: Access::ReadOnly,
            ..self
        }
    }
}

/// A kernel buffer object.
#[derive(Debug)]
pub(crate) struct Object {
    device: Arc<Device>,
    pub handle: u32,
    pub size_bytes: u64,
}

impl Object {
    pub fn new(device: &Arc<Device>, size_bytes: u64, shareable: bool) -> Result<Self> {
        let mut create = asahi::GemCreate {
            size: size_bytes,
            flags: asahi::GEM_WRITEBACK,
            ..Default::default()
        };
        if !shareable {
            create.flags |= asahi::GEM_VM_PRIVATE;
            create.vm_id = device.vm_id;
        }
        let handle = device
            .node()
            .call("allocating a buffer", asahi::GEM_CREATE, create)?
            .handle;
        if shareable {
            device.shared_handles().insert(handle, 1);
        }
        Ok(Self {
            device: device.clone(),
            handle,
            size_bytes,
        })
    }

    pub fn new_mapping(&self) -> Result<*mut u8> {
        let node = self.device.node();
        let query = asahi::GemMmapOffset {
            handle: self.handle,
            ..Default::default()
        };
        let offset = node
            .call("locating a buffer", asahi::GEM_MMAP_OFFSET, query)?
            .offset;
        // SAFETY: a mapping at an address of the kernel's choice disturbs no memory.
        let mapping = unsafe {
            libc::mmap(
                ptr::null_mut(),
                self.size_bytes as usize,
                libc::PROT_READ | libc::PROT_WRITE,
                libc::MAP_SHARED,
                node.as_fd().as_raw_fd(),
                offset as libc::off_t,
            )
        };
        if mapping == libc::MAP_FAILED {
            return Err(Error::last("mapping a buffer"));
        }
        Ok(mapping.cast())
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        let mut users_by_handle = self.device.shared_handles();
        if let Some(users) = users_by_handle.get_mut(&self.handle) {
            *users -= 1;
            if *users > 0 {
                return;
            }
            users_by_handle.remove(&self.handle);
        }
        let close = drm::GemClose {
            handle: self.handle,
            pad: 0,
        };
        // Closing the node frees whatever a failure here leaves.
        let _ = self
            .device
            .node()
            .call("closing a buffer", drm::GEM_CLOSE, close);
    }
}

/// A range of GPU addresses that maps part of a buffer. The kernel keeps that memory alive.
#[derive(Debug)]
pub struct Binding {
    device: Arc<Device>,
    window: Window,
    start: GpuVa,
    size_bytes: u64,
    /// How far into the first page the bytes that were asked for begin.
    skip_bytes: u64,
}

impl Binding {
    fn new(object: &Object, bytes: Range<u64>, window: Window, access: Access) -> Result<Self> {
        let device = &object.device;
        let skip_bytes = bytes.start % PAGE_BYTES;
        let offset = bytes.start - skip_bytes;
        let size_bytes = whole_pages(bytes.end.saturating_sub(offset), window)?;
        let reserved_bytes = size_bytes.saturating_add(guard_bytes(window));
        let start = device
            .addresses(window)
            .allocate(reserved_bytes, PAGE_BYTES);
        let start = start.ok_or(Error::OutOfAddresses { window, size_bytes })?;
        let flags = match access {
            Access::ReadOnly => asahi::BIND_READ,
            Access::ReadWrite => asahi::BIND_READ | asahi::BIND_WRITE,
        };
        let handle = object.handle;
        device
            .bind(asahi::GemBindOp {
                flags,
                handle,
                offset,
                range: size_bytes,
                addr: start,
            })
            .inspect_err(|_| device.addresses(window).free(start, reserved_bytes))?;
        Ok(Self {
            device: device.clone(),
            window,
            start: GpuVa(start),
            size_bytes,
            skip_bytes,
        })
    }

    /// The address of the first byte that was asked for.
    pub fn va(&self) -> GpuVa {
        self.start + self.skip_bytes
    }
}

impl Drop for Binding {
    fn drop(&mut self) {
        let unbind = asahi::GemBindOp {
            flags: asahi::BIND_UNBIND,
            range: self.size_bytes,
            addr: self.start.0,
            ..Default::default()
        };
        // Addresses that may still map something are never handed out again.
        if self.device.bind(unbind).is_ok() {
            let reserved_bytes = self.size_bytes + guard_bytes(self.window);
            self.device
                .addresses(self.window)
                .free(self.start.0, reserved_bytes);
        }
    }
}

/// The hole left after a binding, so that an overrun faults instead of reaching a neighbour.
fn guard_bytes(window: Window) -> u64 {
    if window == Window::Entries {
        0
    } else {
        PAGE_BYTES
    }
}

fn whole_pages(size_bytes: u64, window: Window) -> Result<u64> {
    let rounded = size_bytes.max(1).checked_next_multiple_of(PAGE_BYTES);
    rounded.ok_or(Error::OutOfAddresses { window, size_bytes })
}

/// Memory with a GPU address. A new buffer holds zeros. The CPU's view is cached and coherent.
#[derive(Debug)]
pub struct Buffer {
    binding: Binding,
    mapping: AtomicPtr<u8>,
    object: Object,
}

impl Buffer {
    /// Allocates and binds a buffer.
    pub fn new(device: &Arc<Device>, info: BufferInfo) -> Result<Self> {
        let size_bytes = whole_pages(info.size_bytes, info.window)?;
        let object = Object::new(device, size_bytes, info.shareable)?;
        Self::bind(object, info.window, info.access)
    }

    /// Binds a dma-buf in the general window. The descriptor stays the caller's.
    pub fn import(device: &Arc<Device>, dma_buf: BorrowedFd<'_>) -> Result<Self> {
        let fd = dma_buf.as_raw_fd();
        // SAFETY: seeking touches no memory.
        let size_bytes = u64::try_from(unsafe { libc::lseek(fd, 0, libc::SEEK_END) })
            .map_err(|_| Error::last("measuring a dma-buf"))?;
        let handle = {
            let mut users_by_handle = device.shared_handles();
            let prime = drm::PrimeHandle {
                fd,
                ..Default::default()
            };
            let prime =
                device
                    .node()
                    .call("importing a dma-buf", drm::PRIME_FD_TO_HANDLE, prime)?;
            *users_by_handle.entry(prime.handle).or_default() += 1;
            prime.handle
        };
        let object = Object {
            device: device.clone(),
            handle,
            size_bytes,
        };
        Self::bind(object, Window::General, Access::ReadWrite)
    }

    fn bind(object: Object, window: Window, access: Access) -> Result<Self> {
        let binding = Binding::new(&object, 0..object.size_bytes, window, access)?;
        Ok(Self {
            binding,
            mapping: AtomicPtr::default(),
            object,
        })
    }

    /// The address of its first byte, which is page-aligned.
    pub fn va(&self) -> GpuVa {
        self.binding.va()
    }

    /// Its size.
    pub fn size_bytes(&self) -> u64 {
        self.object.size_bytes
    }

    /// Gives `bytes` of the buffer a second address, as indices need in [`Window::Usc`].
    pub fn bind_again(&self, bytes: Range<u64>, window: Window, access: Access) -> Result<Binding> {
        Binding::new(&self.object, bytes, window, access)
    }

    /// The CPU's view of the whole buffer, made on first use and valid until the buffer drops.
    pub fn map(&self) -> Result<NonNull<u8>> {
        loop {
            if let Some(mapping) = NonNull::new(self.mapping.load(Ordering::Acquire)) {
                return Ok(mapping);
            }
            let new = self.object.new_mapping()?;
            let order = (Ordering::AcqRel, Ordering::Acquire);
            if self
                .mapping
                .compare_exchange(ptr::null_mut(), new, order.0, order.1)
                .is_err()
            {
                // SAFETY: another thread's mapping won, and nobody has seen this one.
                unsafe { libc::munmap(new.cast(), self.size_bytes() as usize) };
            }
        }
    }

    /// A dma-buf for a shareable or imported buffer.
    pub fn export(&self) -> Result<OwnedFd> {
        let flags = drm::PRIME_CLOEXEC | drm::PRIME_RDWR;
        let prime = drm::PrimeHandle {
            handle: self.object.handle,
            flags,
            fd: -1,
        };
        let node = self.object.device.node();
        let fd = node
            .call("exporting a buffer", drm::PRIME_HANDLE_TO_FD, prime)?
            .fd;
        // SAFETY: the kernel made the descriptor for us.
        Ok(unsafe { OwnedFd::from_raw_fd(fd) })
    }

    /// Waits for the work that others have attached to the buffer's dma-buf.
    pub fn wait_for_other_users(&self) -> Result<()> {
        let (device, shared) = (&self.object.device, self.export()?);
        let export = dma_buf::SyncFile {
            flags: dma_buf::SYNC_WRITE,
            fd: -1,
        };
        // SAFETY: the argument holds no address.
        let export = unsafe {
            ioctl(
                shared.as_fd(),
                "reading a dma-buf's fences",
                dma_buf::EXPORT_SYNC_FILE,
                export,
            )
        }?;
        // SAFETY: the kernel made the descriptor for us.
        let fences = unsafe { OwnedFd::from_raw_fd(export.fd) };
        let fences = Syncobj::from_sync_file(device, fences.as_fd())?;
        device
            .wait(&[fences.point(0)], WaitFor::All, Deadline::NEVER)
            .map(drop)
    }

    /// Lets the firmware write timestamps anywhere in the buffer, which must be shareable.
    pub fn bind_timestamps(&self) -> Result<TimestampObject> {
        let device = self.object.device.clone();
        let bind = asahi::GemBindObject {
            op: asahi::BIND_OBJECT_OP_BIND,
            flags: asahi::BIND_OBJECT_USAGE_TIMESTAMPS,
            handle: self.object.handle,
            range: self.size_bytes(),
            ..Default::default()
        };
        let bound =
            device
                .node()
                .call("binding a timestamp buffer", asahi::GEM_BIND_OBJECT, bind)?;
        Ok(TimestampObject {
            device,
            handle: bound.object_handle,
        })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mapping = *self.mapping.get_mut();
        if !mapping.is_null() {
            // SAFETY: the mapping is this buffer's, and `map` promises it only until now.
            unsafe { libc::munmap(mapping.cast(), self.size_bytes() as usize) };
        }
    }
}

/// A buffer as the firmware knows it when it writes timestamps.
#[derive(Debug)]
pub struct TimestampObject {
    device: Arc<Device>,
    handle: u32,
}

impl TimestampObject {
    /// The place `offset_bytes` into the buffer, for a command's timestamp fields.
    pub fn at(&self, offset_bytes: u32) -> asahi::Timestamp {
        asahi::Timestamp {
            handle: self.handle,
            offset: offset_bytes,
        }
    }
}

impl Drop for TimestampObject {
    fn drop(&mut self) {
        let unbind = asahi::GemBindObject {
            op: asahi::BIND_OBJECT_OP_UNBIND,
            object_handle: self.handle,
            ..Default::default()
        };
        let _ = self
            .device
            .node()
            .call("unbinding timestamps", asahi::GEM_BIND_OBJECT, unbind);
    }
}
