//! Push constants, and uniform and storage buffers.
//!
//! Uniform buffers are always bounds-checked. That costs nothing where the preamble does the load,
//! and it is what lets the preamble do loads that the shader would branch around.

use std::collections::BTreeMap;
use std::mem::offset_of;

use ash::vk::DescriptorType as Kind;
use russet_ir::{Access, Api, Binding, Builder, Machine, Op, Shader, Value, Values, Wide};

use super::descriptors::Descriptors;
use super::{roots, write_if};
use crate::abi::{RootTable, descriptor};
use crate::limits::{
    MAX_PUSH_CONSTANT_BYTES, MAX_UNIFORM_BUFFER_BYTES, UNIFORM_BUFFER_ALIGNMENT_BYTES,
};
use crate::{Error, Robustness};

const KINDS: [Kind; 5] = [
    Kind::UNIFORM_BUFFER,
    Kind::UNIFORM_BUFFER_DYNAMIC,
    Kind::INLINE_UNIFORM_BLOCK,
    Kind::STORAGE_BUFFER,
    Kind::STORAGE_BUFFER_DYNAMIC,
];

pub(super) fn load_push_constant(b: &Builder, access: Access, offset_bytes: Value) -> Values {
    const { assert!(offset_of!(RootTable, push_constants) == 0) };
    let offset_bytes = b.umin(
        offset_bytes,
        MAX_PUSH_CONSTANT_BYTES as u32 - access.bytes(),
    );
    b.load_global(access.always_valid(), roots::root_table(b), offset_bytes)
}

/// A buffer descriptor, loaded.
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    base: Wide,
    pub size_bytes: Value,
    uniform: bool,
    checked: bool,
}

impl Buffer {
    fn new(
        b: &Builder,
        descriptors: Descriptors,
        binding: Binding,
        element: Value,
    ) -> Result<Self, Error> {
        let (descriptor, layout) = descriptors.find(b, binding, element, &KINDS)?;
        let uniform = !matches!(
            layout.kind,
            Kind::STORAGE_BUFFER | Kind::STORAGE_BUFFER_DYNAMIC
        );
        let (mut base, size_bytes) = if layout.kind == Kind::INLINE_UNIFORM_BLOCK {
            (
                b.wide_offset(roots::heap(b), descriptor.offset_bytes),
                b.constant(layout.count),
            )
        } else {
            const {
                assert!(
                    offset_of!(descriptor::Buffer, address) == 0
                        && offset_of!(descriptor::Buffer, size_bytes) == 8
                )
            };
            let words = descriptor.words(b, 0, 3);
            (b.wide(words[0], words[1]), words[2])
        };
        if let Some(first) = layout.first_dynamic {
            let index = b.iadd(
                descriptor.element,
                descriptors.layout.first_dynamic(binding.set.into()) + first,
            );
            let field = b.imad(index, 4, offset_of!(RootTable, dynamic_offsets) as u32);
            base = b.wide_offset(base, roots::constants(b, roots::root_table(b), field, 1)[0]);
        }
        Ok(Self {
            base,
            size_bytes,
            uniform,
            checked: descriptors.robustness == Robustness::Checked,
        })
    }

    fn contains(&self, b: &Builder, offset_bytes: Value, access_bytes: u32) -> Value {
        let first_outside = b.isub(self.size_bytes, b.umin(self.size_bytes, access_bytes - 1));
        b.ult(offset_bytes, first_outside)
    }

    pub fn load(&self, b: &Builder, access: Access, offset_bytes: Value) -> Values {
        if self.uniform {
            // Loads with constant offsets share one check for each aligned granule.
            // No uniform buffer is larger than the zeros, so an offset past them is out of bounds.
            let offset_bytes = b.umin(offset_bytes, MAX_UNIFORM_BUFFER_BYTES);
            let granule = b.iand(
                b.iadd(offset_bytes, access.bytes() - 1),
                !(UNIFORM_BUFFER_ALIGNMENT_BYTES - 1),
            );
            let base = roots::or_zeros(b, b.ult(granule, self.size_bytes), self.base);
            return b.load_global(access.always_valid(), base, offset_bytes);
        }
        if !self.checked {
            return b.load_global(access, self.base, offset_bytes);
        }
        let inside = self.contains(b, offset_bytes, access.bytes());
        // All lanes keep the same base, which the hardware then reads from a uniform.
        let base = roots::or_zeros(b, b.uge(self.size_bytes, access.bytes()), self.base);
        let words = b.load_global(access, base, b.select(inside, offset_bytes, 0));
        words
            .into_iter()
            .map(|word| b.select(inside, word, 0))
            .collect()
    }

    /// A store or an atomic; `args` are the offset and the data.
    pub fn write(
        &self,
        b: &Builder,
        machine: Machine,
        access_bytes: u32,
        args: &[Value],
    ) -> Values {
        let args = [&[self.base.low, self.base.high], args].concat();
        if self.checked {
            write_if(b, self.contains(b, args[2], access_bytes), machine, &args)
        } else {
            b.machine(machine, &args)
        }
    }
}

/// The buffers of a shader. Those with a constant element are loaded once, at its start.
pub(super) struct Buffers<'a> {
    descriptors: Descriptors<'a>,
    preloaded: BTreeMap<(Binding, Value), Buffer>,
}

impl<'a> Buffers<'a> {
    pub fn preload(shader: &mut Shader, descriptors: Descriptors<'a>) -> Result<Self, Error> {
        let mut used: Vec<(Binding, Value)> = shader
            .iter()
            .filter_map(|(_, inst)| match inst.op {
                Op::Api(Api::LoadBuffer(binding, _) | Api::StoreBuffer(binding, _)) => {
                    Some((binding, inst.args[0]))
                }
                _ => None,
            })
            .filter(|&(_, element)| shader.as_constant(element).is_some())
            .collect();
        used.sort_unstable();
        used.dedup();
        let preloaded = shader.prepend(|b| {
            used.into_iter()
                .map(|key| Ok((key, Buffer::new(b, descriptors, key.0, key.1)?)))
                .collect::<Result<_, Error>>()
        })?;
        Ok(Self {
            descriptors,
            preloaded,
        })
    }

    pub fn get(&self, b: &Builder, binding: Binding, element: Value) -> Result<Buffer, Error> {
        match self.preloaded.get(&(binding, element)) {
            Some(&buffer) => Ok(buffer),
            None => Buffer::new(b, self.descriptors, binding, element),
        }
    }
}
