//! Commands that bind pipelines, descriptors, constants and buffers.

use std::ffi::c_void;

use ash::vk;
use russet_commands::{BindPoint, BufferRange, IndexBuffer};
use russet_pipeline::limits::{MAX_DYNAMIC_BUFFERS, MAX_PUSH_CONSTANT_BYTES};
use smallvec::SmallVec;

use super::CommandBuffer;
use crate::abi::{List, Ref};
use crate::descriptor::DescriptorSet;
use crate::descriptor::layout::PipelineLayout;
use crate::error::{Error, Result};
use crate::pipeline::Pipeline;
use crate::pipeline::setting::Setting;
use crate::resource::buffer::Buffer;

pub fn bind_pipeline(commands: &CommandBuffer, _: vk::PipelineBindPoint, pipeline: Ref<Pipeline>) {
    let pipeline = pipeline.share();
    commands.record(move |recorder| match &*pipeline {
        Pipeline::Compute(programs) => recorder.bind_compute_pipeline(programs),
        Pipeline::Graphics(programs, settings) => {
            recorder.bind_graphics_pipeline(programs);
            settings.iter().for_each(|setting| setting.apply(recorder));
        }
    });
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn bind_descriptor_sets(
    commands: &CommandBuffer,
    point: vk::PipelineBindPoint,
    layout: Ref<PipelineLayout>,
    first: u32,
    count: u32,
    sets: List<vk::DescriptorSet>,
    offset_count: u32,
    offsets: List<u32>,
) -> Result {
    let point = if point == vk::PipelineBindPoint::COMPUTE {
        BindPoint::Compute
    } else {
        BindPoint::Graphics
    };
    let mut offsets = offsets.with(offset_count).values();
    for (number, set) in (first..).zip(sets.with(count).iter()) {
        let Some(set) = set.optional::<DescriptorSet>() else {
            continue;
        };
        let own = offsets.split_off(..set.layout.layout.dynamic_count() as usize);
        let own = SmallVec::<[u32; MAX_DYNAMIC_BUFFERS]>::from_slice(
            own.ok_or(Error::Invalid("too few dynamic offsets"))?,
        );
        let (layout, address) = (layout.share(), set.va());
        commands.record(move |recorder| {
            recorder.bind_descriptor_set(point, &layout.0, number, address, &own)
        });
    }
    Ok(())
}

pub fn push_constants(
    commands: &CommandBuffer,
    _: &PipelineLayout,
    stages: vk::ShaderStageFlags,
    offset_bytes: u32,
    size_bytes: u32,
    data: List<c_void>,
) {
    let bytes = SmallVec::<[u8; MAX_PUSH_CONSTANT_BYTES]>::from_slice(
        data.at(0, size_bytes as usize).values(),
    );
    commands.record(move |recorder| {
        let points = [
            (BindPoint::Graphics, vk::ShaderStageFlags::ALL_GRAPHICS),
            (BindPoint::Compute, vk::ShaderStageFlags::COMPUTE),
        ];
        for (point, _) in points
            .into_iter()
            .filter(|&(_, own)| stages.intersects(own))
        {
            recorder.push_constants(point, offset_bytes, &bytes);
        }
    });
}

pub fn bind_index_buffer(
    commands: &CommandBuffer,
    buffer: &Buffer,
    offset_bytes: u64,
    kind: vk::IndexType,
) -> Result {
    bind_index_buffer2(commands, buffer, offset_bytes, vk::WHOLE_SIZE, kind)
}

pub fn bind_index_buffer2(
    commands: &CommandBuffer,
    buffer: &Buffer,
    offset_bytes: u64,
    size_bytes: u64,
    kind: vk::IndexType,
) -> Result {
    let range = buffer.index_range(offset_bytes, size_bytes)?;
    commands.record(move |recorder| recorder.bind_index_buffer(IndexBuffer { range, kind }));
    Ok(())
}

/// The ranges that parallel arrays name. Null buffers give empty ranges; `sizes` may be empty.
fn ranges<'a>(
    count: u32,
    buffers: List<'a, vk::Buffer>,
    offsets: List<'a, u64>,
    sizes: &'a [u64],
) -> impl Iterator<Item = Result<BufferRange>> {
    let sizes = sizes
        .iter()
        .copied()
        .chain(std::iter::repeat(vk::WHOLE_SIZE));
    buffers
        .with(count)
        .iter()
        .zip(offsets.with(count).values())
        .zip(sizes)
        .map(|((buffer, &offset_bytes), size_bytes)| {
            buffer
                .optional::<Buffer>()
                .map_or(Ok(BufferRange::default()), |buffer| {
                    buffer.range(offset_bytes, size_bytes)
                })
        })
}

fn bind_vertex_ranges(
    commands: &CommandBuffer,
    first: u32,
    ranges: impl Iterator<Item = Result<BufferRange>>,
) -> Result {
    for (binding, range) in (first..).zip(ranges) {
        let range = range?;
        commands.record(move |recorder| recorder.bind_vertex_buffer(binding, range));
    }
    Ok(())
}

pub fn bind_vertex_buffers(
    commands: &CommandBuffer,
    first: u32,
    count: u32,
    buffers: List<vk::Buffer>,
    offsets: List<u64>,
) -> Result {
    bind_vertex_ranges(commands, first, ranges(count, buffers, offsets, &[]))
}

pub fn bind_vertex_buffers2(
    commands: &CommandBuffer,
    first: u32,
    count: u32,
    buffers: List<vk::Buffer>,
    offsets: List<u64>,
    sizes: List<u64>,
    strides: List<u64>,
) -> Result {
    for (binding, &stride_bytes) in (first..).zip(strides.with(count).values()) {
        commands.set(Setting::VertexStride {
            binding,
            stride_bytes: stride_bytes as u32,
        });
    }
    bind_vertex_ranges(
        commands,
        first,
        ranges(count, buffers, offsets, sizes.with(count).values()),
    )
}

pub fn bind_transform_feedback_buffers(
    commands: &CommandBuffer,
    first: u32,
    count: u32,
    buffers: List<vk::Buffer>,
    offsets: List<u64>,
    sizes: List<u64>,
) -> Result {
    for (binding, range) in
        (first..).zip(ranges(count, buffers, offsets, sizes.with(count).values()))
    {
        let range = range?;
        commands.record(move |recorder| recorder.bind_feedback_buffer(binding, range));
    }
    Ok(())
}
