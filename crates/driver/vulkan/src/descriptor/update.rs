//! Writes descriptors into sets, from structures or through a template.

use std::ffi::c_void;

use ash::vk::{self, DescriptorType as Kind};
use russet_pipeline::abi::BindingLayout;
use russet_pipeline::abi::descriptor::{
    self, COMBINED_SAMPLER_OFFSET_BYTES, SampledImage, StorageImage,
};
use zerocopy::IntoBytes;

use super::DescriptorSet;
use crate::abi::{Allocator, In, List, Out, array, object, objects, publish};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::resource::buffer::Buffer;
use crate::resource::sampler::Sampler;
use crate::resource::view::{BufferView, ImageView};

const MISSING: Error = Error::Invalid("a descriptor update lacks its data");
const OVERRUN: Error = Error::Invalid("a descriptor update reaches past the set's bindings");

/// Where the application keeps the descriptors of one update.
#[derive(Clone, Copy)]
enum Source<'a> {
    Write(In<'a, vk::WriteDescriptorSet<'a>>),
    Template(&'a vk::DescriptorUpdateTemplateEntry, &'a List<'a, c_void>),
}

/// Element `$index` of a source, where a `VkWriteDescriptorSet` has it in `$field`.
macro_rules! element {
    ($source:expr, $field:ident, $index:expr) => {
        match $source {
            Source::Write(write) => array!(write, $field, descriptor_count).get($index),
            Source::Template(entry, data) => {
                data.at(entry.offset + $index * entry.stride, 1).get(0)
            }
        }
        .ok_or(MISSING)
    };
}

impl Source<'_> {
    fn inline_bytes(&self) -> &[u8] {
        match *self {
            Self::Write(write) => write
                .next::<vk::WriteDescriptorSetInlineUniformBlock>()
                .map_or(&[], |block| array!(block, p_data as u8, data_size).values()),
            Self::Template(entry, data) => data
                .at(entry.offset, entry.descriptor_count as usize)
                .values(),
        }
    }
}

impl DescriptorSet {
    /// The binding and offset of each element from a given one on. They run into later bindings.
    fn elements(&self, number: u32, first: u32) -> impl Iterator<Item = (&BindingLayout, u32)> {
        let bindings = self.layout.layout.bindings();
        let from = &bindings[bindings.partition_point(|binding| binding.number < number)..];
        let all = from.iter().flat_map(|binding| {
            (0..binding.count).map(move |element| (binding, binding.element_offset_bytes(element)))
        });
        all.skip(first as usize)
    }

    fn update(&self, number: u32, first: u32, count: u32, source: Source) -> Result {
        let mut elements = self.elements(number, first);
        for index in 0..count as usize {
            let (binding, offset_bytes) = elements.next().ok_or(OVERRUN)?;
            self.write_element(binding, offset_bytes, source, index)?;
        }
        Ok(())
    }

    fn write_element(
        &self,
        binding: &BindingLayout,
        at: u32,
        source: Source,
        index: usize,
    ) -> Result {
        let image_info = || element!(source, p_image_info, index);
        let view = || Ok::<_, Error>(object!(image_info()?, image_view as Option<ImageView>));
        let texels = || {
            Ok::<_, Error>(element!(source, p_texel_buffer_view, index)?.optional::<BufferView>())
        };
        let write_sampler = |at| {
            if !self
                .layout
                .immutable_samplers
                .iter()
                .any(|immutable| immutable.binding == binding.number)
                && let Some(sampler) = object!(image_info()?, sampler as Option<Sampler>)
            {
                self.write_sampler(at, &sampler.0);
            }
            Ok::<_, Error>(())
        };
        match binding.kind {
            Kind::SAMPLER => write_sampler(at)?,
            Kind::SAMPLED_IMAGE | Kind::COMBINED_IMAGE_SAMPLER => {
                self.write(
                    at,
                    view()?
                        .map_or_else(SampledImage::null, |view| view.sampled)
                        .as_bytes(),
                );
                if binding.kind == Kind::COMBINED_IMAGE_SAMPLER {
                    write_sampler(at + COMBINED_SAMPLER_OFFSET_BYTES)?;
                }
            }
            Kind::INPUT_ATTACHMENT => {
                let image = view()?
                    .map(|view| SampledImage::input_attachment(&view.texture))
                    .transpose()?;
                self.write(at, image.unwrap_or_else(SampledImage::null).as_bytes());
            }
            Kind::STORAGE_IMAGE => {
                let image = view()?
                    .map(|view| StorageImage::new(&view.texture))
                    .transpose()?;
                self.write(at, image.unwrap_or_else(StorageImage::null).as_bytes());
            }
            Kind::UNIFORM_TEXEL_BUFFER => {
                self.write(
                    at,
                    texels()?
                        .map_or_else(SampledImage::null, |view| view.sampled)
                        .as_bytes(),
                );
            }
            Kind::STORAGE_TEXEL_BUFFER => {
                self.write(
                    at,
                    texels()?
                        .map_or_else(StorageImage::null, |view| view.storage)
                        .as_bytes(),
                );
            }
            Kind::INLINE_UNIFORM_BLOCK => {
                self.write(at, source.inline_bytes().get(index..=index).ok_or(MISSING)?)
            }
            _ => self.write(
                at,
                buffer_descriptor(element!(source, p_buffer_info, index)?)?.as_bytes(),
            ),
        }
        Ok(())
    }
}

fn buffer_descriptor(info: In<vk::DescriptorBufferInfo>) -> Result<descriptor::Buffer> {
    let Some(buffer) = object!(info, buffer as Option<Buffer>) else {
        return Ok(descriptor::Buffer::NULL);
    };
    let range = buffer.range(info.offset, info.range)?;
    Ok(descriptor::Buffer::new(
        range.address.0,
        range.size_bytes.try_into().unwrap_or(u32::MAX),
    ))
}

fn copy(copy: In<vk::CopyDescriptorSet>) -> Result {
    let (from, to) = (
        object!(copy, src_set as DescriptorSet)?,
        object!(copy, dst_set as DescriptorSet)?,
    );
    let sources = from.elements(copy.src_binding, copy.src_array_element);
    let mut pairs = sources.zip(to.elements(copy.dst_binding, copy.dst_array_element));
    let mut bytes = Vec::new();
    for _ in 0..copy.descriptor_count {
        let ((_, source_bytes), (binding, destination_bytes)) = pairs.next().ok_or(OVERRUN)?;
        bytes.resize(binding.stride_bytes as usize, 0);
        from.memory
            .read(from.offset_bytes + u64::from(source_bytes), &mut bytes);
        to.write(destination_bytes, &bytes);
    }
    to.write_immutable_samplers();
    to.note_custom_borders(from.has_custom_borders());
    Ok(())
}

pub fn update_descriptor_sets(
    _: &Device,
    write_count: u32,
    writes: List<vk::WriteDescriptorSet>,
    copy_count: u32,
    copies: List<vk::CopyDescriptorSet>,
) -> Result {
    for write in writes.with(write_count).iter() {
        let set = object!(write, dst_set as DescriptorSet)?;
        set.update(
            write.dst_binding,
            write.dst_array_element,
            write.descriptor_count,
            Source::Write(write),
        )?;
    }
    copies.with(copy_count).iter().try_for_each(copy)
}

pub struct UpdateTemplate(Vec<vk::DescriptorUpdateTemplateEntry>);
objects!(UpdateTemplate = vk::DescriptorUpdateTemplate);

pub fn create_descriptor_update_template(
    _: &Device,
    info: In<vk::DescriptorUpdateTemplateCreateInfo>,
    _: Allocator,
    out: Out<vk::DescriptorUpdateTemplate>,
) {
    out.write(publish(UpdateTemplate(
        array!(
            info,
            p_descriptor_update_entries,
            descriptor_update_entry_count
        )
        .values()
        .to_vec(),
    )));
}

pub fn update_descriptor_set_with_template(
    _: &Device,
    set: &DescriptorSet,
    template: &UpdateTemplate,
    data: List<c_void>,
) -> Result {
    template.0.iter().try_for_each(|entry| {
        set.update(
            entry.dst_binding,
            entry.dst_array_element,
            entry.descriptor_count,
            Source::Template(entry, &data),
        )
    })
}
