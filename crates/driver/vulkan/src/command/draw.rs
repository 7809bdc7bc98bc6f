//! Draws and dispatches, with the conditions and the capture that surround them.

use ash::vk;
use russet_commands::{BindPoint, Condition, Draw, IndirectDraws};
use russet_drm::GpuVa;
use russet_pipeline::limits::MAX_FEEDBACK_BUFFERS;

use super::CommandBuffer;
use crate::abi::{In, List, object};
use crate::error::Result;
use crate::resource::buffer::Buffer;

pub fn draw(commands: &CommandBuffer, count: u32, instances: u32, first: u32, first_instance: u32) {
    let draw = Draw {
        indexed: false,
        count,
        instances,
        first,
        vertex_offset: 0,
        first_instance,
    };
    commands.launch(BindPoint::Graphics, move |recorder| recorder.draw(draw));
}

pub fn draw_indexed(
    commands: &CommandBuffer,
    count: u32,
    instances: u32,
    first: u32,
    vertex_offset: i32,
    first_instance: u32,
) {
    let draw = Draw {
        indexed: true,
        count,
        instances,
        first,
        vertex_offset,
        first_instance,
    };
    commands.launch(BindPoint::Graphics, move |recorder| recorder.draw(draw));
}

pub fn draw_indirect<const INDEXED: bool>(
    commands: &CommandBuffer,
    buffer: &Buffer,
    offset_bytes: u64,
    count: u32,
    stride_bytes: u32,
) -> Result {
    draw_indirect_count::<INDEXED>(commands, buffer, offset_bytes, None, 0, count, stride_bytes)
}

pub fn draw_indirect_count<const INDEXED: bool>(
    commands: &CommandBuffer,
    buffer: &Buffer,
    offset_bytes: u64,
    counter: Option<&Buffer>,
    counter_offset_bytes: u64,
    count: u32,
    stride_bytes: u32,
) -> Result {
    let count_address = counter
        .map(|counter| counter.va(counter_offset_bytes))
        .transpose()?;
    let draws = IndirectDraws {
        indexed: INDEXED,
        arguments: buffer.va(offset_bytes)?,
        stride_bytes,
        count,
        count_address,
    };
    commands.launch(BindPoint::Graphics, move |recorder| {
        recorder.draw_indirect(draws)
    });
    Ok(())
}

pub fn dispatch(commands: &CommandBuffer, x: u32, y: u32, z: u32) {
    dispatch_base(commands, 0, 0, 0, x, y, z);
}

pub fn dispatch_base(
    commands: &CommandBuffer,
    base_x: u32,
    base_y: u32,
    base_z: u32,
    x: u32,
    y: u32,
    z: u32,
) {
    commands.launch(BindPoint::Compute, move |recorder| {
        recorder.dispatch([base_x, base_y, base_z], [x, y, z])
    });
}

pub fn dispatch_indirect(commands: &CommandBuffer, buffer: &Buffer, offset_bytes: u64) -> Result {
    let groups = buffer.va(offset_bytes)?;
    commands.launch(BindPoint::Compute, move |recorder| {
        recorder.dispatch_indirect(groups)
    });
    Ok(())
}

pub fn begin_conditional_rendering(
    commands: &CommandBuffer,
    info: In<vk::ConditionalRenderingBeginInfoEXT>,
) -> Result {
    let condition = Condition {
        address: object!(info, buffer as Buffer)?.va(info.offset)?,
        inverted: info
            .flags
            .contains(vk::ConditionalRenderingFlagsEXT::INVERTED),
    };
    commands.record(move |recorder| recorder.set_condition(Some(condition)));
    Ok(())
}

pub fn end_conditional_rendering(commands: &CommandBuffer) {
    commands.record(|recorder| recorder.set_condition(None));
}

/// The address of each feedback buffer's counter, where it has one.
fn counters(
    first: u32,
    count: u32,
    buffers: List<vk::Buffer>,
    offsets: List<u64>,
) -> Result<[Option<GpuVa>; MAX_FEEDBACK_BUFFERS]> {
    let mut counters = [None; MAX_FEEDBACK_BUFFERS];
    let offsets = offsets
        .with(count)
        .values()
        .iter()
        .copied()
        .chain(std::iter::repeat(0));
    for (counter, (buffer, offset_bytes)) in counters
        .iter_mut()
        .skip(first as usize)
        .zip(buffers.with(count).iter().zip(offsets))
    {
        *counter = buffer
            .optional::<Buffer>()
            .map(|buffer| buffer.va(offset_bytes))
            .transpose()?;
    }
    Ok(counters)
}

pub fn begin_transform_feedback(
    commands: &CommandBuffer,
    first: u32,
    count: u32,
    buffers: List<vk::Buffer>,
    offsets: List<u64>,
) -> Result {
    let counters = counters(first, count, buffers, offsets)?;
    commands.record(move |recorder| recorder.begin_feedback(counters));
    Ok(())
}

pub fn end_transform_feedback(
    commands: &CommandBuffer,
    first: u32,
    count: u32,
    buffers: List<vk::Buffer>,
    offsets: List<u64>,
) -> Result {
    let counters = counters(first, count, buffers, offsets)?;
    commands.record(move |recorder| recorder.end_feedback(counters));
    Ok(())
}

pub fn draw_indirect_byte_count(
    commands: &CommandBuffer,
    instances: u32,
    first_instance: u32,
    counter: &Buffer,
    counter_offset_bytes: u64,
    skipped_bytes: u32,
    stride_bytes: u32,
) -> Result {
    let counter = counter.va(counter_offset_bytes)?;
    commands.launch(BindPoint::Graphics, move |recorder| {
        recorder.draw_captured(
            counter,
            skipped_bytes,
            stride_bytes,
            instances,
            first_instance,
        )
    });
    Ok(())
}
