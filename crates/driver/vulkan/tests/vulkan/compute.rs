//! Dispatches, and the descriptors that feed them.

use ash::vk::{
    self, DescriptorType as Kind, PipelineBindPoint as Point, ShaderStageFlags as Stage,
};
use zerocopy::IntoBytes;

use crate::harness::{BLUE, GREEN, Gpu, RED, RGBA, image_info};
use crate::shader;

#[test]
pub fn a_dispatch_sees_every_kind_of_constant_and_stays_in_bounds() {
    let gpu = Gpu::new();
    let kinds = [Kind::UNIFORM_BUFFER_DYNAMIC, Kind::STORAGE_BUFFER];
    let (layout, set) = gpu.bindings(&kinds);
    let (factor, entries) = (
        3u32,
        [vk::SpecializationMapEntry {
            constant_id: 7,
            offset: 0,
            size: 4,
        }],
    );
    let specialization = vk::SpecializationInfo::default()
        .map_entries(&entries)
        .data(factor.as_bytes());
    let pipeline = gpu
        .compute_pipeline(
            gpu.stage(Stage::COMPUTE, shader!("scale.comp"))
                .specialization_info(&specialization),
            layout,
        )
        .unwrap();
    let (words, masks) = (
        gpu.buffer(&Vec::from_iter(0..128u32)),
        gpu.buffer(&[[0u32; 64], [0xff00; 64]]),
    );
    let groups = gpu.buffer::<u32>(&[1, 1, 1]);

    let entries =
        [(0, Kind::UNIFORM_BUFFER_DYNAMIC), (1, Kind::STORAGE_BUFFER)].map(|(binding, kind)| {
            let offset = binding as usize * size_of::<vk::DescriptorBufferInfo>();
            vk::DescriptorUpdateTemplateEntry::default()
                .dst_binding(binding)
                .descriptor_type(kind)
                .descriptor_count(1)
                .offset(offset)
        });
    gpu.run(|commands| unsafe {
        let template = gpu.create_descriptor_update_template(
            &vk::DescriptorUpdateTemplateCreateInfo::default()
                .descriptor_update_entries(&entries)
                .descriptor_set_layout(gpu.set_layout(&kinds.map(|kind| (kind, 1)))),
            None,
        );
        let data = [masks.whole().range(16), words.whole().range(4 * 100)];
        gpu.update_descriptor_set_with_template(
            set,
            gpu.own(template, ash::Device::destroy_descriptor_update_template),
            data.as_ptr().cast(),
        );
        gpu.cmd_bind_pipeline(commands, Point::COMPUTE, pipeline);
        gpu.cmd_push_constants(commands, layout, Stage::ALL, 0, 5u32.as_bytes());
        gpu.cmd_bind_descriptor_sets(commands, Point::COMPUTE, layout, 0, &[set], &[256]);
        gpu.cmd_dispatch(commands, 4, 1, 1);
        gpu.cmd_pipeline_barrier2(commands, &Default::default());
        gpu.cmd_bind_descriptor_sets(commands, Point::COMPUTE, layout, 0, &[set], &[0]);
        gpu.cmd_dispatch_indirect(commands, groups.handle, 0);
    });
    let expected = (0..128).map(|word| match word {
        ..32 => ((word * 3 + 5) ^ 0xff00) * 3 + 5,
        32..100 => (word * 3 + 5) ^ 0xff00,
        _ => word,
    });
    assert_eq!(words.read::<u32>(), Vec::from_iter(expected));
}

#[test]
fn a_dispatch_paints_an_image_from_a_texel_buffer_through_copied_descriptors() {
    let gpu = Gpu::new();
    let kinds = [Kind::STORAGE_IMAGE, Kind::UNIFORM_TEXEL_BUFFER];
    let ((layout, written), (_, copied)) = (gpu.bindings(&kinds), gpu.bindings(&kinds));
    let pipeline = gpu
        .compute_pipeline(gpu.stage(Stage::COMPUTE, shader!("paint.comp")), layout)
        .unwrap();
    let (colors, canvas) = ([RED, GREEN, BLUE], gpu.image(image_info(RGBA, 3, 5)));
    gpu.write_image(written, kinds[0], &canvas, vk::Sampler::null());
    gpu.run(|commands| unsafe {
        let palette = [gpu.texel_view(gpu.buffer(&colors).whole(), RGBA)];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(written)
            .dst_binding(1)
            .descriptor_type(kinds[1])
            .texel_buffer_view(&palette);
        let copy = vk::CopyDescriptorSet::default()
            .src_set(written)
            .dst_set(copied)
            .descriptor_count(1);
        gpu.update_descriptor_sets(&[write], &[copy, copy.src_binding(1).dst_binding(1)]);
        gpu.cmd_bind_pipeline(commands, Point::COMPUTE, pipeline);
        gpu.cmd_bind_descriptor_sets(commands, Point::COMPUTE, layout, 0, &[copied], &[]);
        gpu.cmd_dispatch(commands, 3, 5, 1);
    });
    gpu.expect(&canvas, |x, _, _| colors[x as usize]);
}

#[test]
pub fn narrow_and_wide_integers_and_subgroups_work() {
    let gpu = Gpu::new();
    let (layout, set) = gpu.bindings(&[Kind::INLINE_UNIFORM_BLOCK, Kind::STORAGE_BUFFER]);
    let pipeline = gpu
        .compute_pipeline(gpu.stage(Stage::COMPUTE, shader!("widths.comp")), layout)
        .unwrap();
    let (base, step, factor) = (0x1_ffff_fff0u64, 19u8, -3000i16);
    let mut expected = Vec::from_iter((0..32u8).map(|lane| lane.wrapping_mul(step)));
    expected.extend((0..32i16).flat_map(|lane| lane.wrapping_mul(factor).to_le_bytes()));
    expected.extend((0..32).flat_map(|lane| (base..=base + lane).sum::<u64>().to_le_bytes()));
    expected.extend(
        (0..32u32)
            .flat_map(|lane| [0xaaaa_aaaa, lane | 7, lane ^ 1, lane + 1])
            .flat_map(u32::to_le_bytes),
    );
    let results = gpu.buffer(&vec![0u8; expected.len()]);
    gpu.run(|commands| unsafe {
        let (mut block, buffers) = (
            vk::WriteDescriptorSetInlineUniformBlock::default().data(base.as_bytes()),
            [results.whole()],
        );
        let write = vk::WriteDescriptorSet::default().dst_set(set);
        let inline = write
            .descriptor_type(Kind::INLINE_UNIFORM_BLOCK)
            .descriptor_count(8)
            .push_next(&mut block);
        gpu.update_descriptor_sets(
            &[
                inline,
                write
                    .dst_binding(1)
                    .descriptor_type(Kind::STORAGE_BUFFER)
                    .buffer_info(&buffers),
            ],
            &[],
        );
        gpu.cmd_bind_pipeline(commands, Point::COMPUTE, pipeline);
        gpu.cmd_bind_descriptor_sets(commands, Point::COMPUTE, layout, 0, &[set], &[]);
        gpu.cmd_push_constants(
            commands,
            layout,
            Stage::ALL,
            0,
            [step.into(), factor].as_bytes(),
        );
        gpu.cmd_dispatch(commands, 1, 1, 1);
    });
    assert_eq!(results.read::<u8>(), expected);
}
