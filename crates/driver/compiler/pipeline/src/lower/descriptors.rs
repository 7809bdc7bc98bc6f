//! Finds descriptors in their sets.

use std::mem::offset_of;

use ash::vk::DescriptorType as Kind;
use russet_ir::{Access, Binding, Builder, Value, Values};

use super::roots;
use crate::abi::descriptor::COMBINED_SAMPLER_OFFSET_BYTES;
use crate::abi::{BindingLayout, PipelineLayout, RootTable, TABLE_ENTRY_BYTES};
use crate::{Error, Robustness};

#[derive(Clone, Copy)]
pub(super) struct Descriptors<'a> {
    pub layout: &'a PipelineLayout,
    pub robustness: Robustness,
}

/// Where a shader finds a descriptor.
#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    /// Offsets in the USC heap.
    pub offset_bytes: Value,
    pub element: Value,
    /// Whether it can be read even where the shader would branch around it.
    pub always_valid: bool,
}

impl Descriptor {
    pub fn words(&self, b: &Builder, field_offset_bytes: usize, count: u8) -> Values {
        let access = Access {
            always_valid: self.always_valid,
            ..Access::words(count).read_only()
        };
        b.load_global(
            access,
            roots::heap(b),
            b.iadd(self.offset_bytes, field_offset_bytes as u32),
        )
    }

    pub fn word(&self, b: &Builder, field_offset_bytes: usize) -> Value {
        self.words(b, field_offset_bytes, 1)[0]
    }

    /// Its place in the texture or sampler table.
    pub fn table_index(&self, b: &Builder) -> Value {
        b.ushr(self.offset_bytes, TABLE_ENTRY_BYTES.ilog2())
    }
}

impl<'a> Descriptors<'a> {
    /// Finds an element of a binding, which must have one of the `kinds`.
    pub fn find(
        &self,
        b: &Builder,
        binding: Binding,
        element: Value,
        kinds: &[Kind],
    ) -> Result<(Descriptor, &'a BindingLayout), Error> {
        let set = self.layout.sets().get(usize::from(binding.set));
        let layout = set
            .and_then(|set| set.binding(binding.binding.into()))
            .filter(|layout| layout.count > 0 && kinds.contains(&layout.kind))
            .ok_or(Error::Binding {
                set: binding.set,
                binding: binding.binding,
            })?;
        let always_valid = layout.count == 1 || b.as_constant(element).is_some();
        let element = if layout.count == 1 {
            b.constant(0)
        } else {
            b.umin(element, layout.count - 1)
        };
        let set = roots::table_word(b, offset_of!(RootTable, sets), binding.set.into());
        let offset_bytes = b.iadd(
            set,
            b.imad(element, layout.stride_bytes, layout.offset_bytes),
        );
        Ok((
            Descriptor {
                offset_bytes,
                element,
                always_valid,
            },
            layout,
        ))
    }

    /// A descriptor that starts with a sampled image.
    pub fn image(
        &self,
        b: &Builder,
        binding: Binding,
        element: Value,
    ) -> Result<Descriptor, Error> {
        const KINDS: [Kind; 6] = [
            Kind::COMBINED_IMAGE_SAMPLER,
            Kind::SAMPLED_IMAGE,
            Kind::STORAGE_IMAGE,
            Kind::UNIFORM_TEXEL_BUFFER,
            Kind::STORAGE_TEXEL_BUFFER,
            Kind::INPUT_ATTACHMENT,
        ];
        Ok(self.find(b, binding, element, &KINDS)?.0)
    }

    pub fn storage_image(
        &self,
        b: &Builder,
        binding: Binding,
        element: Value,
    ) -> Result<Descriptor, Error> {
        Ok(self
            .find(
                b,
                binding,
                element,
                &[Kind::STORAGE_IMAGE, Kind::STORAGE_TEXEL_BUFFER],
            )?
            .0)
    }

    pub fn sampler(
        &self,
        b: &Builder,
        binding: Binding,
        element: Value,
    ) -> Result<Descriptor, Error> {
        let (mut descriptor, layout) = self.find(
            b,
            binding,
            element,
            &[Kind::COMBINED_IMAGE_SAMPLER, Kind::SAMPLER],
        )?;
        if layout.kind == Kind::COMBINED_IMAGE_SAMPLER {
            descriptor.offset_bytes =
                b.iadd(descriptor.offset_bytes, COMBINED_SAMPLER_OFFSET_BYTES);
        }
        Ok(descriptor)
    }
}
