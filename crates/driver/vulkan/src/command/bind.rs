//! Commands that bind pipelines, descriptors, constants and buffers.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use russet_commands::{BindPoint, BufferRange, IndexBuffer, Recorder};
use russet_pipeline::limits::{
    MAX_DYNAMIC_BUFFERS, MAX_PUSH_CONSTANT_BYTES, MAX_VERTEX_ATTRIBUTES,
};
use russet_pipeline::{InputRate, VertexAttribute};
use smallvec::SmallVec;

use super::CommandBuffer;
use crate::abi::{List, Ref};
use crate::descriptor::DescriptorSet;
use crate::descriptor::layout::PipelineLayout;
use crate::error::{Error, Result};
use crate::pipeline::Pipeline;
use crate::pipeline::setting::Setting;
use crate::resource::buffer::Buffer;

/// What decides the programs of one bind point.
#[derive(Default)]
pub struct Bound {
    pipeline: Option<Arc<Pipeline>>,
    /// A bit for each descriptor set that has a sampler with a custom border.
    bordered_sets: u32,
    /// The dynamic vertex input.
    attributes: Attributes,
    /// The recorder's programs were chosen before the last change.
    stale: bool,
}

type Attributes = SmallVec<[VertexAttribute; MAX_VERTEX_ATTRIBUTES]>;

impl Bound {
    fn note_set(&mut self, number: u32, bordered: bool) {
        let bit = 1u32.checked_shl(number).unwrap_or(0);
        if bordered != (self.bordered_sets & bit != 0) {
            self.bordered_sets ^= bit;
            self.stale = true;
        }
    }
}

impl CommandBuffer {
    /// Records a draw or a dispatch, after binding the programs that suit it.
    pub(super) fn launch(
        &self,
        point: BindPoint,
        step: impl Fn(&mut Recorder) + Send + Sync + 'static,
    ) {
        self.encode(move |encoder| {
            let bound = &mut encoder.bound[point as usize];
            if std::mem::take(&mut bound.stale)
                && let Some(pipeline) = &bound.pipeline
            {
                pipeline.bind_programs(
                    &mut encoder.recorder,
                    bound.bordered_sets != 0,
                    &bound.attributes,
                )?;
            }
            step(&mut encoder.recorder);
            Ok(())
        });
    }
}

fn bind_point(point: vk::PipelineBindPoint) -> BindPoint {
    if point == vk::PipelineBindPoint::COMPUTE {
        BindPoint::Compute
    } else {
        BindPoint::Graphics
    }
}

pub fn bind_pipeline(
    commands: &CommandBuffer,
    point: vk::PipelineBindPoint,
    pipeline: Ref<Pipeline>,
) {
    commands.encode_with(pipeline.share(), move |encoder, pipeline| {
        pipeline
            .settings
            .iter()
            .for_each(|setting| setting.apply(&mut encoder.recorder));
        let bound = &mut encoder.bound[bind_point(point) as usize];
        bound.pipeline = Some(pipeline);
        bound.stale = true;
        Ok(())
    });
}

pub fn set_vertex_input(
    commands: &CommandBuffer,
    binding_count: u32,
    bindings: List<vk::VertexInputBindingDescription2EXT>,
    attribute_count: u32,
    attributes: List<vk::VertexInputAttributeDescription2EXT>,
) -> Result {
    let bindings = bindings.with(binding_count).values();
    for binding in bindings {
        commands.set(Setting::VertexStride {
            binding: binding.binding,
            stride_bytes: binding.stride,
        });
    }
    let describe = |attribute: &vk::VertexInputAttributeDescription2EXT| {
        let binding = bindings
            .iter()
            .find(|binding| binding.binding == attribute.binding);
        let binding = binding.ok_or(Error::Invalid("a vertex attribute has no binding"))?;
        Ok(VertexAttribute {
            location: attribute.location,
            binding: attribute.binding,
            format: attribute.format,
            offset_bytes: attribute.offset,
            rate: InputRate::new(binding.input_rate, binding.divisor),
        })
    };
    let attributes = attributes
        .with(attribute_count)
        .values()
        .iter()
        .map(describe)
        .collect::<Result<Attributes>>()?;
    commands.encode(move |encoder| {
        let bound = &mut encoder.bound[BindPoint::Graphics as usize];
        bound.attributes.clone_from(&attributes);
        bound.stale = true;
        Ok(())
    });
    Ok(())
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn bind_descriptor_sets(
    commands: &CommandBuffer,
    point: vk::PipelineBindPoint,
    layout: &PipelineLayout,
    first: u32,
    count: u32,
    sets: List<vk::DescriptorSet>,
    offset_count: u32,
    offsets: List<u32>,
) -> Result {
    let point = bind_point(point);
    let mut offsets = offsets.with(offset_count).values();
    for (number, set) in (first..).zip(sets.with(count).iter()) {
        let Some(set) = set.optional::<DescriptorSet>() else {
            continue;
        };
        let own = offsets.split_off(..set.layout.layout.dynamic_count() as usize);
        let own = SmallVec::<[u32; MAX_DYNAMIC_BUFFERS]>::from_slice(
            own.ok_or(Error::Invalid("too few dynamic offsets"))?,
        );
        let (address, bordered) = (set.va(), set.has_custom_borders());
        let first_dynamic = layout.0.first_dynamic(number);
        commands.encode(move |encoder| {
            encoder
                .recorder
                .bind_descriptor_set(point, number, address, first_dynamic, &own);
            encoder.bound[point as usize].note_set(number, bordered);
            Ok(())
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
