// SPDX-License-Identifier: GPL-2.0 OR MIT
//! GEM objects. Their pages are allocated at once, and never move or leave.

use core::ptr::NonNull;

use kernel::bindings::{self, drm_device, drm_gem_object, sg_table};
use kernel::error::{from_result, to_result};
use kernel::prelude::*;
use kernel::scatterlist::SGTable;
use kernel::types::Opaque;
use russet_firmware_abi::uat::{PAGE_BYTES, Physical};
use russet_ioctl::VmKey;

use super::caller::Call;
use crate::glue::{self, Table};
use crate::memory::dma::Pages;
use crate::memory::heap::Heap;

static AREA_OPERATIONS: Table<bindings::vm_operations_struct> =
    Table(bindings::vm_operations_struct {
        open: Some(bindings::drm_gem_vm_open),
        close: Some(bindings::drm_gem_vm_close),
        ..pin_init::zeroed()
    });

static OPERATIONS: Table<bindings::drm_gem_object_funcs> = Table(bindings::drm_gem_object_funcs {
    free: Some(free),
    export: Some(export),
    get_sg_table: Some(describe),
    mmap: Some(map),
    vm_ops: &AREA_OPERATIONS.0,
    ..pin_init::zeroed()
});

/// Only `base` changes once it is made.
#[repr(C)]
struct Object {
    base: Opaque<drm_gem_object>,
    private_to: Option<VmKey>,
    /// Each contiguous piece: the offset of its end, and its bus address.
    extents: Vec<(u64, Physical), Heap>,
    /// Empty if the buffer is imported.
    pages: Vec<Pages, Heap>,
    imported: Option<NonNull<sg_table>>,
}

impl Object {
    fn empty(private_to: Option<VmKey>) -> Result<Box<Self, Heap>> {
        let object = Self {
            base: Opaque::zeroed(),
            private_to,
            extents: Vec::new(),
            pages: Vec::new(),
            imported: None,
        };
        Ok(Box::new(object, GFP_KERNEL)?)
    }

    /// # Safety
    /// `base` is of our device, and stays for `'a`.
    unsafe fn of<'a>(base: *mut drm_gem_object) -> &'a Self {
        // SAFETY: every object of our device starts an `Object`.
        unsafe { &*base.cast() }
    }

    fn size_bytes(&self) -> u64 {
        self.extents.last().map_or(0, |(end, _)| *end)
    }

    fn extent(&self, offset_bytes: u64) -> Option<(Physical, u64)> {
        let index = self
            .extents
            .partition_point(|(end, _)| *end <= offset_bytes);
        let (end, start) = *self.extents.get(index)?;
        let before = self.extents.get(index.wrapping_sub(1));
        let first = before.map_or(0, |(end, _)| *end);
        Some((start + (offset_bytes - first), end - offset_bytes))
    }

    fn append(&mut self, start: Physical, size_bytes: u64) -> Result {
        let offset_bytes = self.size_bytes();
        let last_byte = self.extent(offset_bytes.wrapping_sub(1));
        match (last_byte, self.extents.last_mut()) {
            (Some((last, _)), Some((end, _))) if last + 1 == start => *end += size_bytes,
            _ => (self.extents).push((offset_bytes + size_bytes, start), GFP_KERNEL)?,
        }
        Ok(())
    }
}

/// A counted reference to an [`Object`].
pub(crate) struct Buffer(NonNull<drm_gem_object>);

impl Buffer {
    /// Gives the handle of a new buffer.
    pub(super) fn create(
        call: &Call<'_>,
        size_bytes: u64,
        private_to: Option<VmKey>,
    ) -> Result<u32> {
        // SAFETY: it only reads a counter.
        if size_bytes > unsafe { glue::russet_ram_bytes() } / 2 {
            return Err(ENOMEM);
        }
        let mut object = Object::empty(private_to)?;
        while object.size_bytes() < size_bytes {
            let pages = Pages::up_to(&call.gpu.device, size_bytes - object.size_bytes())?;
            object.append(pages.start, pages.size_bytes)?;
            object.pages.push(pages, GFP_KERNEL)?;
        }
        let mut handle = 0;
        // SAFETY: the call's device and file are live.
        unsafe {
            let buffer = Self::publish(call.device, object);
            to_result(bindings::drm_gem_create_mmap_offset(buffer.0.as_ptr()))?;
            to_result(bindings::drm_gem_handle_create(
                call.file,
                buffer.0.as_ptr(),
                &mut handle,
            ))?;
        }
        Ok(handle)
    }

    pub(super) fn look_up(call: &Call<'_>, handle: u32) -> Result<Self> {
        // SAFETY: the call's file is live. We get a reference.
        let base = unsafe { bindings::drm_gem_object_lookup(call.file, handle) };
        NonNull::new(base).map(Self).ok_or(ENOENT)
    }

    /// An imported buffer is mapped through its dma-buf.
    pub(super) fn mmap_offset(&self) -> Result<u64> {
        if self.object().imported.is_some() {
            return Err(EINVAL);
        }
        // SAFETY: we hold a reference, and the offset was made with the buffer.
        Ok(unsafe { glue::russet_gem_offset(self.0.as_ptr()) })
    }

    /// # Safety
    /// `device` is ours and live.
    unsafe fn publish(device: *mut drm_device, object: Box<Object, Heap>) -> Self {
        let size_bytes = object.size_bytes() as usize;
        let base = Box::into_raw(object).cast::<drm_gem_object>();
        // SAFETY: the base is zeroed and ours alone, and `free` takes the box back.
        unsafe {
            (*base).funcs = &OPERATIONS.0;
            bindings::drm_gem_private_object_init(device, base, size_bytes);
            Self(NonNull::new_unchecked(base))
        }
    }

    fn object(&self) -> &Object {
        // SAFETY: we hold a reference.
        unsafe { Object::of(self.0.as_ptr()) }
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        // SAFETY: we hold a reference.
        unsafe { glue::russet_gem_get(self.0.as_ptr()) };
        Self(self.0)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: we hold a reference.
        unsafe { glue::russet_gem_put(self.0.as_ptr()) };
    }
}

impl russet_ioctl::Buffer for Buffer {
    fn size_bytes(&self) -> u64 {
        self.object().size_bytes()
    }

    fn private_to(&self) -> Option<VmKey> {
        self.object().private_to
    }

    fn extent(&self, offset_bytes: u64) -> Option<(Physical, u64)> {
        self.object().extent(offset_bytes)
    }
}

/// Takes another driver's buffer, if it comes in whole, aligned GPU pages.
pub(super) unsafe extern "C" fn import(
    device: *mut drm_device,
    _: *mut bindings::dma_buf_attachment,
    table: *mut sg_table,
) -> *mut drm_gem_object {
    let imported = Object::empty(None).and_then(|mut object| {
        // SAFETY: DRM's core has mapped the table for our device.
        for entry in unsafe { SGTable::from_raw(table) }.iter() {
            object.append(Physical(entry.dma_address()), entry.dma_len())?;
        }
        let mut extents = object.extents.iter();
        if object.size_bytes() == 0 || extents.any(|(end, start)| (end | start.0) % PAGE_BYTES != 0)
        {
            return Err(EINVAL);
        }
        object.imported = NonNull::new(table);
        // SAFETY: DRM's core passes our device.
        let buffer = unsafe { Buffer::publish(device, object) };
        Ok(core::mem::ManuallyDrop::new(buffer).0.as_ptr())
    });
    imported.unwrap_or_else(Error::to_ptr)
}

unsafe extern "C" fn free(base: *mut drm_gem_object) {
    // SAFETY: the last reference has gone, so the box of `publish` is ours again.
    unsafe {
        if let Some(table) = Object::of(base).imported {
            bindings::drm_prime_gem_destroy(base, table.as_ptr());
        }
        bindings::drm_gem_object_release(base);
        drop(Box::<Object, Heap>::from_raw(base.cast()));
    }
}

unsafe extern "C" fn export(base: *mut drm_gem_object, flags: c_int) -> *mut bindings::dma_buf {
    // SAFETY: DRM's core holds a reference.
    unsafe {
        match Object::of(base).private_to {
            Some(_) => EINVAL.to_ptr(),
            None => bindings::drm_gem_prime_export(base, flags),
        }
    }
}

/// Lists the pages for a driver that imports them.
unsafe extern "C" fn describe(base: *mut drm_gem_object) -> *mut sg_table {
    // SAFETY: DRM's core holds a reference.
    let pages = &unsafe { Object::of(base) }.pages;
    let described = || -> Result<_> {
        let mut table = KBox::new(sg_table::default(), GFP_KERNEL)?;
        // SAFETY: the table gets an entry for each piece. The importer frees it.
        unsafe {
            let count = pages.len() as c_uint;
            to_result(bindings::sg_alloc_table(
                &mut *table,
                count,
                bindings::GFP_KERNEL,
            ))?;
            let mut entry = table.sgl;
            for piece in pages {
                glue::russet_sg_set_page(entry, piece.first.as_ptr(), piece.size_bytes as c_uint);
                entry = bindings::sg_next(entry);
            }
        }
        Ok(KBox::into_raw(table))
    };
    described().unwrap_or_else(Error::to_ptr)
}

unsafe extern "C" fn map(base: *mut drm_gem_object, area: *mut bindings::vm_area_struct) -> c_int {
    from_result(|| {
        // SAFETY: DRM's core holds a reference, and the area is new and locked. It keeps the
        // buffer, and so the pages, for as long as it shows them.
        unsafe {
            let (object, mut offset_bytes) = (Object::of(base), 0);
            let flags = kernel::mm::virt::VmaRef::from_raw(area).flags();
            if object.imported.is_some() || flags & bindings::VM_MAYSHARE == 0 {
                return Err(EINVAL);
            }
            glue::russet_prepare_vma(area);
            for piece in &object.pages {
                let (first, size_bytes) = (piece.first.as_ptr(), piece.size_bytes);
                to_result(glue::russet_map_pages(
                    area,
                    base,
                    offset_bytes,
                    first,
                    size_bytes,
                ))?;
                offset_bytes += size_bytes;
            }
        }
        Ok(0)
    })
}
