//! Device memory: one kernel buffer per allocation.

use std::ffi::c_void;
use std::os::fd::IntoRawFd;
use std::sync::{Arc, OnceLock};

use ash::vk;
use russet_drm::{BufferInfo, GpuVa, Window};

use crate::abi::{Allocator, Chain, In, List, Out, object, objects, publish};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::physical::MEMORY_TYPE_BITS;
use crate::physical::limits::MAX_RESOURCE_BYTES;
use crate::sync::take_descriptor;

type HandleType = vk::ExternalMemoryHandleTypeFlags;

/// Both are dma-bufs.
const HANDLE_TYPES: HandleType =
    HandleType::from_raw(HandleType::OPAQUE_FD.as_raw() | HandleType::DMA_BUF_EXT.as_raw());

pub struct Memory {
    pub buffer: russet_drm::Buffer,
    /// The whole allocation again, where index buffers must lie. Made when first needed.
    pub index_binding: OnceLock<russet_drm::Binding>,
}
objects!(Memory = vk::DeviceMemory);

impl Memory {
    pub fn allocate(device: &Device, size_bytes: u64, shareable: bool) -> Result<Self> {
        if size_bytes > MAX_RESOURCE_BYTES {
            return Err(Error::Refused(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
        }
        let info = BufferInfo {
            shareable,
            ..BufferInfo::new(size_bytes, Window::General)
        };
        Ok(Self::new(russet_drm::Buffer::new(&device.kernel, info)?))
    }

    fn new(buffer: russet_drm::Buffer) -> Self {
        Self {
            buffer,
            index_binding: OnceLock::new(),
        }
    }
}

/// Where a buffer or an image lies, once it is bound. It keeps the memory alive.
#[derive(Default)]
pub struct Placement(OnceLock<(Arc<Memory>, u64)>);

impl Placement {
    pub fn bind(&self, memory: Arc<Memory>, offset_bytes: u64, size_bytes: u64) -> Result {
        if offset_bytes.saturating_add(size_bytes) > memory.buffer.size_bytes() {
            return Err(Error::Invalid("the resource does not fit in its memory"));
        }
        self.0
            .set((memory, offset_bytes))
            .map_err(|_| Error::Invalid("the resource is bound already"))
    }

    /// The memory and the offset in it.
    pub fn get(&self) -> Result<(&Memory, u64)> {
        let (memory, offset_bytes) = self
            .0
            .get()
            .ok_or(Error::Invalid("the resource has no memory"))?;
        Ok((memory, *offset_bytes))
    }

    pub fn va(&self) -> Result<GpuVa> {
        self.get()
            .map(|(memory, offset_bytes)| memory.buffer.va() + offset_bytes)
    }
}

pub fn requirements(size_bytes: u64, alignment: u64) -> vk::MemoryRequirements {
    vk::MemoryRequirements {
        size: size_bytes,
        alignment,
        memory_type_bits: MEMORY_TYPE_BITS,
    }
}

pub fn write_requirements(
    requirements: vk::MemoryRequirements,
    mut out: Chain<vk::MemoryRequirements2>,
) {
    out.memory_requirements = requirements;
    if let Some(dedicated) = out.next::<vk::MemoryDedicatedRequirements>() {
        dedicated.prefers_dedicated_allocation = vk::FALSE;
        dedicated.requires_dedicated_allocation = vk::FALSE;
    }
}

/// What can be done with memory of one handle type, if anything.
pub fn external_properties(handle_type: HandleType) -> Option<vk::ExternalMemoryProperties> {
    type Features = vk::ExternalMemoryFeatureFlags;
    HANDLE_TYPES
        .intersects(handle_type)
        .then_some(vk::ExternalMemoryProperties {
            external_memory_features: Features::EXPORTABLE | Features::IMPORTABLE,
            export_from_imported_handle_types: HANDLE_TYPES,
            compatible_handle_types: HANDLE_TYPES,
        })
}

pub fn allocate_memory(
    device: &Device,
    info: In<vk::MemoryAllocateInfo>,
    _: Allocator,
    out: Out<vk::DeviceMemory>,
) -> Result {
    let memory = match info
        .next::<vk::ImportMemoryFdInfoKHR>()
        .filter(|import| !import.handle_type.is_empty())
    {
        Some(import) => Memory::new(take_descriptor(import.fd, |fd| {
            russet_drm::Buffer::import(&device.kernel, fd)
        })?),
        None => {
            let export = info.next::<vk::ExportMemoryAllocateInfo>();
            Memory::allocate(
                device,
                info.allocation_size,
                export.is_some_and(|export| !export.handle_types.is_empty()),
            )?
        }
    };
    out.write(publish(memory));
    Ok(())
}

pub fn map_memory(
    _: &Device,
    memory: &Memory,
    offset_bytes: u64,
    _size_bytes: u64,
    _: vk::MemoryMapFlags,
    out: Out<*mut c_void>,
) -> Result {
    if offset_bytes >= memory.buffer.size_bytes() {
        return Err(Error::Invalid("the mapping starts beyond the memory"));
    }
    out.write(
        memory
            .buffer
            .map()?
            .as_ptr()
            .wrapping_add(offset_bytes as usize)
            .cast(),
    );
    Ok(())
}

/// The mapping stays until the memory is freed, so mapping again costs nothing.
pub fn unmap_memory(_: &Device, _: &Memory) {}

/// Flushes or invalidates mapped ranges, which coherent memory never needs.
pub fn synchronize_mapped_ranges(_: &Device, _count: u32, _: List<vk::MappedMemoryRange>) {}

pub fn get_memory_commitment(_: &Device, memory: &Memory, out: Out<u64>) {
    out.write(memory.buffer.size_bytes());
}

pub fn get_peer_memory_features(
    _: &Device,
    _heap: u32,
    _local: u32,
    _remote: u32,
    out: Out<vk::PeerMemoryFeatureFlags>,
) {
    type Features = vk::PeerMemoryFeatureFlags;
    out.write(
        Features::COPY_SRC | Features::COPY_DST | Features::GENERIC_SRC | Features::GENERIC_DST,
    );
}

pub fn get_memory_fd(_: &Device, info: In<vk::MemoryGetFdInfoKHR>, out: Out<i32>) -> Result {
    out.write(
        object!(info, memory as Memory)?
            .buffer
            .export()?
            .into_raw_fd(),
    );
    Ok(())
}

pub fn get_memory_fd_properties(
    _: &Device,
    handle_type: HandleType,
    _fd: i32,
    mut out: Chain<vk::MemoryFdPropertiesKHR>,
) -> Result {
    if !HANDLE_TYPES.intersects(handle_type) {
        return Err(Error::Refused(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE));
    }
    out.memory_type_bits = MEMORY_TYPE_BITS;
    Ok(())
}

/// Capture and replay of addresses is not offered, so no object has an address to record.
pub fn get_capture_address<T>(_: &Device, _: In<T>) -> u64 {
    0
}
