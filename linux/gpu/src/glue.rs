// SPDX-License-Identifier: GPL-2.0 OR MIT
//! What `kernel::bindings` lacks: functions of headers that it leaves out, and those of glue.c.

use kernel::bindings::*;
use kernel::device::Device;
use kernel::prelude::*;

/// `struct drm_syncobj`.
#[repr(C)]
pub(crate) struct Syncobj([u8; 0]);

/// `struct dma_fence_chain`.
#[repr(C)]
pub(crate) struct FenceChain([u8; 0]);

// The kernel's structures hold empty ones, as they do in C.
#[allow(improper_ctypes)]
extern "C" {
    pub(crate) fn drm_syncobj_find(file: *mut drm_file, handle: u32) -> *mut Syncobj;
    pub(crate) fn drm_syncobj_find_fence(
        file: *mut drm_file,
        handle: u32,
        point: u64,
        flags: u64,
        fence: *mut *mut dma_fence,
    ) -> c_int;
    pub(crate) fn drm_syncobj_add_point(
        syncobj: *mut Syncobj,
        chain: *mut FenceChain,
        fence: *mut dma_fence,
        point: u64,
    );
    pub(crate) fn drm_syncobj_replace_fence(syncobj: *mut Syncobj, fence: *mut dma_fence);
    pub(crate) fn dev_coredumpv(dev: *mut device, data: *mut c_void, size: usize, gfp: gfp_t);

    pub(crate) static russet_file_operations: file_operations;
    pub(crate) static russet_gfp_insist: gfp_t;
    pub(crate) static russet_gfp_try: gfp_t;
    pub(crate) fn russet_ram_bytes() -> u64;
    pub(crate) fn russet_init_delayed_work(work: *mut delayed_work, function: work_func_t);
    pub(crate) fn russet_gem_get(buffer: *mut drm_gem_object);
    pub(crate) fn russet_gem_put(buffer: *mut drm_gem_object);
    pub(crate) fn russet_gem_offset(buffer: *mut drm_gem_object) -> u64;
    pub(crate) fn russet_fence_get(fence: *mut dma_fence);
    pub(crate) fn russet_fence_put(fence: *mut dma_fence);
    pub(crate) fn russet_fence_is_signaled(fence: *mut dma_fence) -> bool;
    pub(crate) fn russet_fence_chain_alloc() -> *mut FenceChain;
    pub(crate) fn russet_syncobj_put(syncobj: *mut Syncobj);
    pub(crate) fn russet_sg_set_page(entry: *mut scatterlist, page: *mut page, size: c_uint);
    pub(crate) fn russet_prepare_vma(vma: *mut vm_area_struct);
    pub(crate) fn russet_map_pages(
        vma: *mut vm_area_struct,
        buffer: *mut drm_gem_object,
        offset: u64,
        page: *mut page,
        size: u64,
    ) -> c_int;
}

#[cfg(CONFIG_ARM64)]
#[allow(improper_ctypes)]
extern "C" {
    pub(crate) fn of_irq_get_byname(node: *mut device_node, name: *const c_char) -> c_int;
    pub(crate) fn of_reserved_mem_region_to_resource_byname(
        node: *const device_node,
        name: *const c_char,
        resource: *mut resource,
    ) -> c_int;
    pub(crate) fn russet_power_domains(dev: *mut device) -> c_int;
}

/// [`Device`] is transparent, and keeps its own accessor to its crate.
pub(crate) fn raw(device: &Device) -> *mut device {
    core::ptr::from_ref(device).cast_mut().cast()
}

/// A table of callbacks for C.
#[repr(transparent)]
pub(crate) struct Table<T>(pub(crate) T);

// SAFETY: nobody writes to a table, or to what it points at.
unsafe impl<T> Sync for Table<T> {}
