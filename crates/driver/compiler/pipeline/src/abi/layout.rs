//! Where each descriptor lies in a set, and each set in a pipeline.
//!
//! Invariant: a set's layout depends only on its own bindings, so compatible layouts agree.

use std::sync::Arc;

use ash::vk;

use super::descriptor::descriptor_bytes;
use crate::Error;
use crate::limits::{MAX_DESCRIPTOR_SET_BYTES, MAX_DESCRIPTOR_SETS, MAX_DYNAMIC_BUFFERS};

/// Sets, and the bindings in them, start on a texture table entry.
pub const SET_ALIGNMENT_BYTES: u32 = super::TABLE_ENTRY_BYTES;

/// One binding as the API declares it. An inline uniform block's `count` is its size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub number: u32,
    pub kind: vk::DescriptorType,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BindingLayout {
    pub number: u32,
    pub kind: vk::DescriptorType,
    pub count: u32,
    pub offset_bytes: u32,
    /// 1 for an inline uniform block.
    pub stride_bytes: u32,
    /// For dynamic buffers, the place of the first element among the set's dynamic offsets.
    pub first_dynamic: Option<u32>,
}

impl BindingLayout {
    /// Where an element starts in its set.
    pub fn element_offset_bytes(&self, element: u32) -> u32 {
        self.offset_bytes + element * self.stride_bytes
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SetLayout {
    bindings: Vec<BindingLayout>,
    size_bytes: u32,
    dynamic_count: u32,
}

impl SetLayout {
    /// Lays the bindings out in the order of their numbers, so that a variable-sized one comes last.
    pub fn new(bindings: &[Binding]) -> Result<Self, Error> {
        let mut sorted = bindings.to_vec();
        sorted.sort_by_key(|binding| binding.number);
        let mut layout = Self::default();
        for Binding {
            number,
            kind,
            count,
        } in sorted
        {
            let stride_bytes = descriptor_bytes(kind)
                .ok_or_else(|| Error::Unsupported(format!("descriptors of type {kind:?}")))?;
            let end = u64::from(layout.size_bytes) + u64::from(stride_bytes) * u64::from(count);
            Error::check_limit(
                "bytes in a descriptor set",
                end,
                MAX_DESCRIPTOR_SET_BYTES.into(),
            )?;
            let dynamic = matches!(
                kind,
                vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC
                    | vk::DescriptorType::STORAGE_BUFFER_DYNAMIC
            );
            layout.bindings.push(BindingLayout {
                number,
                kind,
                count,
                offset_bytes: layout.size_bytes,
                stride_bytes,
                first_dynamic: dynamic.then_some(layout.dynamic_count),
            });
            layout.size_bytes = (end as u32).next_multiple_of(SET_ALIGNMENT_BYTES);
            layout.dynamic_count += if dynamic { count } else { 0 };
        }
        Ok(layout)
    }

    /// The bindings, in the order of their numbers.
    pub fn bindings(&self) -> &[BindingLayout] {
        &self.bindings
    }

    pub fn binding(&self, number: u32) -> Option<&BindingLayout> {
        let index = self
            .bindings
            .binary_search_by_key(&number, |binding| binding.number)
            .ok()?;
        Some(&self.bindings[index])
    }

    /// A multiple of [`SET_ALIGNMENT_BYTES`].
    pub fn size_bytes(&self) -> u32 {
        self.size_bytes
    }

    /// How many dynamic offsets binding the set takes.
    pub fn dynamic_count(&self) -> u32 {
        self.dynamic_count
    }
}

/// The sets of a pipeline. Push constants need no layout: they have a fixed place in the root table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PipelineLayout {
    sets: Vec<Arc<SetLayout>>,
    pub(crate) custom_borders: bool,
}

impl PipelineLayout {
    pub fn new(sets: Vec<Arc<SetLayout>>) -> Result<Self, Error> {
        Error::check_limit(
            "descriptor sets",
            sets.len() as u64,
            MAX_DESCRIPTOR_SETS as u64,
        )?;
        let dynamic = sets.iter().map(|set| u64::from(set.dynamic_count)).sum();
        Error::check_limit("dynamic buffers", dynamic, MAX_DYNAMIC_BUFFERS as u64)?;
        Ok(Self {
            sets,
            custom_borders: false,
        })
    }

    /// The same layout for sets whose samplers may have custom borders, which slows every read.
    pub fn with_custom_borders(&self) -> Self {
        Self {
            custom_borders: true,
            ..self.clone()
        }
    }

    pub fn sets(&self) -> &[Arc<SetLayout>] {
        &self.sets
    }

    /// The place of a set's first dynamic offset in the root table.
    pub fn first_dynamic(&self, set: u32) -> u32 {
        self.sets
            .iter()
            .take(set as usize)
            .map(|set| set.dynamic_count)
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn bindings_are_aligned_and_disjoint(declared in prop::collection::btree_map(0..50u32, (0..=10, 0..9u32), 0..12)) {
            let bindings: Vec<_> = declared
                .iter()
                .rev()
                .map(|(&number, &(kind, count))| Binding { number, kind: vk::DescriptorType::from_raw(kind), count })
                .collect();
            let layout = SetLayout::new(&bindings).unwrap();
            let (mut end, mut dynamic) = (0, 0);
            for &number in declared.keys() {
                let binding = layout.binding(number).unwrap();
                prop_assert!(binding.offset_bytes >= end && binding.offset_bytes.is_multiple_of(SET_ALIGNMENT_BYTES));
                end = binding.element_offset_bytes(binding.count);
                if let Some(first) = binding.first_dynamic {
                    prop_assert_eq!(first, dynamic);
                    dynamic += binding.count;
                }
            }
            prop_assert!(end <= layout.size_bytes() && dynamic == layout.dynamic_count());
        }
    }

    #[test]
    fn a_huge_set_is_refused() {
        let binding = Binding {
            number: 0,
            kind: vk::DescriptorType::STORAGE_IMAGE,
            count: u32::MAX,
        };
        assert!(matches!(
            SetLayout::new(&[binding]),
            Err(Error::Limit { .. })
        ));
    }
}
