//! Buffers.

use std::ops::Range;
use std::sync::OnceLock;

use ash::vk;
use russet_commands::BufferRange;
use russet_drm::{Access, Binding, GpuVa, Window};
use russet_pipeline::limits::UNIFORM_BUFFER_ALIGNMENT_BYTES;

use super::memory::{self, Memory, Placement, write_requirements};
use crate::abi::{Allocator, Chain, In, List, Out, Ref, object, objects, pointee, publish};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::physical::PhysicalDevice;
use crate::physical::limits::{BUFFER_ALIGNMENT_BYTES, MAX_RESOURCE_BYTES};

/// Up to this size, one binding in the USC heap serves every index buffer in an allocation.
const SHARED_INDEX_BINDING_BYTES: u64 = 16 << 20;

pub struct Buffer {
    size_bytes: u64,
    index_binding: OnceLock<Binding>,
    placement: Placement,
}
objects!(Buffer = vk::Buffer);

impl Buffer {
    pub fn va(&self, offset_bytes: u64) -> Result<GpuVa> {
        Ok(self.placement.va()? + offset_bytes)
    }

    /// The bytes from an offset, cut off at the end of the buffer, as `VK_WHOLE_SIZE` asks.
    pub fn range(&self, offset_bytes: u64, size_bytes: u64) -> Result<BufferRange> {
        let size_bytes = size_bytes.min(self.size_bytes.saturating_sub(offset_bytes));
        Ok(BufferRange {
            address: self.va(offset_bytes)?,
            size_bytes,
        })
    }

    /// The same bytes in the USC heap, the only place that indices are read from.
    pub fn index_range(&self, offset_bytes: u64, size_bytes: u64) -> Result<BufferRange> {
        let (memory, start) = self.placement.get()?;
        let bind = |slot: &OnceLock<Binding>, bytes: Range<u64>| -> Result<GpuVa> {
            if let Some(binding) = slot.get() {
                return Ok(binding.va());
            }
            let binding = memory
                .buffer
                .bind_again(bytes, Window::Usc, Access::ReadOnly)?;
            Ok(slot.get_or_init(|| binding).va())
        };
        let first = match memory.buffer.size_bytes() {
            whole @ ..=SHARED_INDEX_BINDING_BYTES => bind(&memory.index_binding, 0..whole)? + start,
            _ => bind(&self.index_binding, start..start + self.size_bytes)?,
        };
        Ok(BufferRange {
            address: first + offset_bytes,
            ..self.range(offset_bytes, size_bytes)?
        })
    }
}

fn requirements(size_bytes: u64) -> vk::MemoryRequirements {
    let alignment = BUFFER_ALIGNMENT_BYTES.max(UNIFORM_BUFFER_ALIGNMENT_BYTES.into());
    let padded_bytes = size_bytes.checked_next_multiple_of(alignment);
    memory::requirements(padded_bytes.unwrap_or(u64::MAX), alignment)
}

pub fn create_buffer(
    _: &Device,
    info: In<vk::BufferCreateInfo>,
    _: Allocator,
    out: Out<vk::Buffer>,
) -> Result {
    if info.size > MAX_RESOURCE_BYTES {
        return Err(Error::Refused(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
    }
    out.write(publish(Buffer {
        size_bytes: info.size,
        index_binding: OnceLock::new(),
        placement: Placement::default(),
    }));
    Ok(())
}

pub fn bind_buffer_memory(
    _: &Device,
    buffer: &Buffer,
    memory: Ref<Memory>,
    offset_bytes: u64,
) -> Result {
    buffer
        .placement
        .bind(memory.share(), offset_bytes, buffer.size_bytes)
}

pub fn bind_buffer_memory2(
    device: &Device,
    count: u32,
    binds: List<vk::BindBufferMemoryInfo>,
) -> Result {
    binds.with(count).iter().try_for_each(|bind| {
        let (buffer, memory) = (
            object!(bind, buffer as Buffer)?,
            object!(bind, memory as Memory)?,
        );
        bind_buffer_memory(device, &buffer, memory, bind.memory_offset)
    })
}

pub fn get_buffer_memory_requirements(
    _: &Device,
    buffer: &Buffer,
    out: Out<vk::MemoryRequirements>,
) {
    out.write(requirements(buffer.size_bytes));
}

pub fn get_buffer_memory_requirements2(
    _: &Device,
    info: In<vk::BufferMemoryRequirementsInfo2>,
    out: Chain<vk::MemoryRequirements2>,
) -> Result {
    write_requirements(
        requirements(object!(info, buffer as Buffer)?.size_bytes),
        out,
    );
    Ok(())
}

pub fn get_device_buffer_memory_requirements(
    _: &Device,
    info: In<vk::DeviceBufferMemoryRequirements>,
    out: Chain<vk::MemoryRequirements2>,
) {
    write_requirements(
        requirements(pointee!(info, p_create_info).map_or(0, |buffer| buffer.size)),
        out,
    );
}

pub fn get_buffer_device_address(_: &Device, info: In<vk::BufferDeviceAddressInfo>) -> Result<u64> {
    Ok(object!(info, buffer as Buffer)?.va(0)?.0)
}

pub fn get_external_buffer_properties(
    _: &PhysicalDevice,
    info: In<vk::PhysicalDeviceExternalBufferInfo>,
    mut out: Chain<vk::ExternalBufferProperties>,
) {
    let none = vk::ExternalMemoryProperties {
        compatible_handle_types: info.handle_type,
        ..Default::default()
    };
    out.external_memory_properties = memory::external_properties(info.handle_type).unwrap_or(none);
}
