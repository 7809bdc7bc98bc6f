//! Descriptors, through compute shaders.

use std::sync::Arc;

use ash::vk::{self, DescriptorType as Kind};
use russet_commands::{BindPoint, Recorder};
use russet_ir::{
    Access, Api, Builtin, Dimension, ImageShape, ScalarKind, Stage, TextureMode, TextureOperands,
};
use russet_layout::TextureDescriptor;
use russet_pipeline::abi::descriptor::{Buffer, StorageImage};
use russet_pipeline::abi::{Binding, PipelineLayout, SetLayout};
use zerocopy::IntoBytes;

use crate::rig::*;

/// One set, with a descriptor of each kind.
fn layout(kinds: &[Kind]) -> PipelineLayout {
    let bindings: Vec<_> = (0..)
        .zip(kinds)
        .map(|(number, &kind)| Binding {
            number,
            kind,
            count: 1,
        })
        .collect();
    PipelineLayout::new(vec![Arc::new(SetLayout::new(&bindings).unwrap())]).unwrap()
}

fn bind(
    rig: &Rig,
    recorder: &mut Recorder,
    layout: &PipelineLayout,
    descriptors: &[&[u8]],
    dynamic_offsets: &[u32],
) -> Memory {
    let set = &layout.sets()[0];
    let mut bytes = vec![0; set.size_bytes() as usize];
    for (binding, descriptor) in set.bindings().iter().zip(descriptors) {
        bytes[binding.offset_bytes as usize..][..descriptor.len()].copy_from_slice(descriptor);
    }
    let memory = rig.memory(&bytes[..]);
    recorder.bind_descriptor_set(BindPoint::Compute, 0, memory.va(), 0, dynamic_offsets);
    memory
}

fn binding(binding: u16) -> russet_ir::Binding {
    russet_ir::Binding { set: 0, binding }
}

#[test]
fn buffers_are_offset_and_bounded_and_may_be_null() {
    let rig = Rig::new();
    let layout = layout(&[
        Kind::UNIFORM_BUFFER_DYNAMIC,
        Kind::STORAGE_BUFFER,
        Kind::STORAGE_BUFFER,
    ]);
    let mut sum = shader(Stage::Compute, |b| {
        let (zero, offset) = (
            b.constant(0),
            b.imul(b.builtin(Builtin::GlobalInvocationId(0)), 4),
        );
        let [uniform, null] = [0, 1].map(|index| {
            b.api(
                Api::LoadBuffer(binding(index), Access::words(1)),
                &[zero, b.iadd(offset, 240)],
            )[0]
        });
        let sum = b.imad(
            b.builtin(Builtin::WorkgroupCount(0)),
            100,
            b.iadd(uniform, null),
        );
        for index in [1, 2] {
            b.api(
                Api::StoreBuffer(binding(index), Access::words(1)),
                &[zero, offset, sum],
            );
        }
    });
    sum.info.workgroup_size = [2, 1, 1];
    let pipeline = rig.compute(sum, &layout);
    let (input, output) = (
        rig.memory(&(0..200u32).collect::<Vec<_>>()[..]),
        rig.memory(&[0u32; 8]),
    );
    let descriptors = [
        Buffer::new(input.va().0, 256),
        Buffer::NULL,
        Buffer::new(output.va().0, 28),
    ];
    let mut set = None;
    rig.run(|recorder| {
        set = Some(bind(
            &rig,
            recorder,
            &layout,
            &descriptors.each_ref().map(IntoBytes::as_bytes),
            &[256],
        ));
        recorder.bind_compute_pipeline(&pipeline);
        recorder.dispatch([1, 0, 0], [3, 1, 1]);
    });
    assert_eq!(output.words(8), [0, 0, 426, 427, 300, 300, 300, 0]);
}

#[test]
fn storage_images_of_any_format_are_written_and_read() {
    let rig = Rig::new();
    let layout = layout(&[Kind::STORAGE_IMAGE]);
    let shape = ImageShape {
        arrayed: true,
        ..ImageShape::plain(Dimension::D2, ScalarKind::Float)
    };
    let color = [0.75f32, -0.25, 0.375, 1.0];
    let store = shader(Stage::Compute, |b| {
        let args = [
            [0, 133, 70, 1].map(|word| b.constant(word)),
            color.map(|value| b.constant(value)),
        ]
        .concat();
        b.api(Api::StoreImage(binding(0), shape), &args);
    });
    let copy = shader(Stage::Compute, |b| {
        let zero = b.constant(0);
        let mut from = TextureOperands::new(zero, zero, &[b.constant(133), b.constant(70)]);
        (from.layer, from.lod) = (Some(b.constant(1)), Some(zero));
        let fetch = Api::Texture {
            image: binding(0),
            sampler: binding(0),
            texture: from.describe(shape, TextureMode::Fetch),
        };
        b.api(
            Api::StoreImage(binding(0), shape),
            &[&[zero; 4][..], &b.api(fetch, &from.pack())].concat(),
        );
    });
    let pipelines = [store, copy].map(|shader| rig.compute(shader, &layout));
    for format in [
        vk::Format::R8_UNORM,
        vk::Format::R8G8_SNORM,
        vk::Format::B8G8R8A8_UNORM,
        vk::Format::A2B10G10R10_UNORM_PACK32,
        vk::Format::B10G11R11_UFLOAT_PACK32,
        vk::Format::R16G16B16A16_SFLOAT,
        vk::Format::R32G32B32A32_SFLOAT,
    ] {
        let image = rig.image(format, [150, 90, 2], 1);
        let (surface, swizzle) = (
            image.surface(russet_layout::Dimension::D2Array),
            image.format.swizzle,
        );
        let descriptor = StorageImage::new(&TextureDescriptor {
            surface,
            swizzle,
            first_level: 0,
            last_level: 0,
        })
        .unwrap();
        let mut set = None;
        rig.run(|recorder| {
            set = Some(bind(&rig, recorder, &layout, &[descriptor.as_bytes()], &[]));
            for pipeline in &pipelines {
                recorder.bind_compute_pipeline(pipeline);
                recorder.dispatch([0; 3], [1; 3]);
            }
        });
        let expected =
            image
                .format
                .pixel
                .encode(swizzle.inverse().apply(color.map(f32::to_bits), 0, 0));
        assert_eq!(
            [
                image.sample([133, 70, 1], 0),
                image.pixel(0, 0),
                image.pixel(1, 0)
            ],
            [expected, expected, 0],
            "{format:?}"
        );
    }
}
