//! Command pools. They own their buffers; the memory of recordings is pooled by the device.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ash::vk::{self, Handle};

use super::CommandBuffer;
use crate::abi::{Allocator, In, List, Out, OutList, handle_of, object, objects, publish};
use crate::device::Device;
use crate::error::Result;
use crate::{lock, private_data};

#[derive(Default)]
pub struct CommandPool(Mutex<HashMap<vk::CommandBuffer, Arc<CommandBuffer>>>);
objects!(CommandPool = vk::CommandPool);

pub fn create_command_pool(
    _: &Device,
    _: In<vk::CommandPoolCreateInfo>,
    _: Allocator,
    out: Out<vk::CommandPool>,
) {
    out.write(publish(CommandPool::default()));
}

pub fn reset_command_pool(_: &Device, pool: &CommandPool, _: vk::CommandPoolResetFlags) {
    lock(&pool.0).values().for_each(|buffer| buffer.reset());
}

/// A pool holds no memory of its own to give back.
pub fn trim_command_pool(_: &Device, _: &CommandPool, _: vk::CommandPoolTrimFlags) {}

pub fn allocate_command_buffers(
    device: &Device,
    info: In<vk::CommandBufferAllocateInfo>,
    out: OutList<vk::CommandBuffer>,
) -> Result {
    let pool = object!(info, command_pool as CommandPool)?;
    for out in out.with(info.command_buffer_count) {
        let buffer = Arc::new(CommandBuffer::new(&device.programs, info.level));
        *out = handle_of(&buffer);
        private_data::forget_object(out.as_raw());
        lock(&pool.0).insert(*out, buffer);
    }
    Ok(())
}

pub fn free_command_buffers(
    _: &Device,
    pool: &CommandPool,
    count: u32,
    buffers: List<vk::CommandBuffer>,
) {
    for handle in buffers.with(count).values() {
        lock(&pool.0).remove(handle);
    }
}
