//! Copies, fills and clears of whole subresources.

use ash::vk;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use russet_drm::MappedBuffer;

use crate::gpu::*;

fn numbered(count: usize) -> Vec<u8> {
    (0..count).map(|index| (index % 251 + 1) as u8).collect()
}

fn contents(buffer: &MappedBuffer, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    buffer.read(0, &mut bytes);
    bytes
}

const FORMATS: &[vk::Format] = &[
    vk::Format::R8_UNORM,
    vk::Format::R5G6B5_UNORM_PACK16,
    vk::Format::B8G8R8A8_SRGB,
    vk::Format::R16G16B16A16_SFLOAT,
    vk::Format::R32G32B32A32_UINT,
    vk::Format::ETC2_R8G8B8_UNORM_BLOCK,
    vk::Format::ASTC_6X5_UNORM_BLOCK,
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 20, ..Default::default() })]

    #[test]
    fn buffers_copy_at_any_alignment(from in 0..9usize, to in 0..9usize, size in 1..5000usize) {
        let (gpu, bytes, mut expected) = (Gpu::open(), numbered(5100), vec![0; 5100]);
        let (source, destination) = (gpu.buffer(&bytes), gpu.buffer(&expected));
        gpu.run(|meta, recorder| meta.copy_buffer(recorder, source.va() + from as u64, destination.va() + to as u64, size as u64));
        expected[to..to + size].copy_from_slice(&bytes[from..from + size]);
        prop_assert!(contents(&destination, 5100) == expected);
    }

    #[test]
    fn a_box_goes_into_an_image_and_back(format in select(FORMATS), width in 60..300u32, height in 60..200u32, level in 0..2u32) {
        let gpu = Gpu::open();
        let picture = gpu.picture(&image_info(format, [width, height, 3]).mip_levels(2));
        let channels = picture.image.format.pixel.channels;
        let ([block_width, block_height], element_bytes) = (channels.block_px(), channels.element_bytes() as usize);
        let [columns, rows] = picture.image.plane(COLOR).layout.shape().extent_el(level).map(|count| count - 3);
        let region = vk::BufferImageCopy2::default()
            .buffer_row_length((columns + 1) * block_width)
            .image_subresource(subresource(COLOR, level, 1..3))
            .image_offset(offset([2 * block_width, block_height, 0]))
            .image_extent(vk::Extent3D { width: columns * block_width, height: rows * block_height, depth: 1 });
        let bytes = numbered((2 * rows * (columns + 1)) as usize * element_bytes);
        let (source, destination) = (gpu.buffer(&bytes), gpu.buffer(&vec![0; bytes.len()]));
        gpu.run(|meta, recorder| {
            meta.copy_buffer_to_image(recorder, source.va(), &picture.image, &region);
            meta.copy_image_to_buffer(recorder, &picture.image, destination.va(), &region);
        });
        let returned = contents(&destination, bytes.len());
        for at in picture.positions(level) {
            let [x, y, layer] = [at[0].wrapping_sub(2), at[1].wrapping_sub(1), at[2].wrapping_sub(1)];
            let mut expected = [0; 16];
            if x < columns && y < rows && layer < 2 {
                let start = ((layer * rows + y) * (columns + 1) + x) as usize * element_bytes;
                expected[..element_bytes].copy_from_slice(&bytes[start..][..element_bytes]);
                prop_assert_eq!(&returned[start..][..element_bytes], &expected[..element_bytes]);
            }
            prop_assert_eq!(picture.get(COLOR, level, at), u128::from_le_bytes(expected), "at {:?}", at);
        }
    }
}

#[test]
fn fills_and_updates_stay_within_their_range() {
    let gpu = Gpu::open();
    let buffer = gpu.buffer(&[0; 40]);
    gpu.run(|meta, recorder| {
        meta.fill_buffer(recorder, buffer.va() + 4, 30, 0x0707_0707);
        meta.update_buffer(recorder, buffer.va() + 8, &[9; 4]);
    });
    assert_eq!(
        contents(&buffer, 40),
        [&[0; 4][..], &[7; 4], &[9; 4], &[7; 20], &[0; 8]].concat()
    );
}

#[test]
fn blocks_copy_to_the_slices_of_a_volume() {
    let gpu = Gpu::open();
    let source = gpu.picture(&image_info(vk::Format::BC1_RGB_UNORM_BLOCK, [18, 16, 2]));
    let volume = image_info(vk::Format::R32G32_UINT, [1; 3]).image_type(vk::ImageType::TYPE_3D);
    let destination = gpu.picture(&volume.extent(vk::Extent3D {
        width: 8,
        height: 8,
        depth: 4,
    }));
    source.paint(COLOR, |[x, y, layer]| {
        (1000 + 100 * layer + 10 * y + x).into()
    });
    let region = vk::ImageCopy2::default()
        .src_subresource(subresource(COLOR, 0, 0..2))
        .src_offset(offset([8, 4, 0]))
        .dst_subresource(subresource(COLOR, 0, 0..1))
        .dst_offset(offset([1, 0, 1]))
        .extent(vk::Extent3D {
            width: 10,
            height: 4,
            depth: 2,
        });
    gpu.run(|meta, recorder| meta.copy_image(recorder, &source.image, &destination.image, &region));
    let written: Vec<_> = destination
        .positions(0)
        .map(|at| destination.get(COLOR, 0, at))
        .filter(|&bits| bits != 0)
        .collect();
    assert_eq!(written, [1012, 1013, 1014, 1112, 1113, 1114]);
    assert_eq!(destination.get(COLOR, 0, [3, 0, 2]), 1114);
}

#[test]
fn clears_fill_the_chosen_levels_layers_and_aspects() {
    use vk::ImageAspectFlags as Aspect;
    let gpu = Gpu::open();
    let color = gpu.picture(&image_info(vk::Format::R5G6B5_UNORM_PACK16, [70, 9, 2]).mip_levels(3));
    let depth = gpu.picture(&image_info(vk::Format::D16_UNORM_S8_UINT, [70, 9, 2]).mip_levels(3));
    let range = vk::ImageSubresourceRange::default()
        .base_mip_level(1)
        .level_count(!0)
        .base_array_layer(1)
        .layer_count(!0);
    gpu.run(|meta, recorder| {
        meta.clear_image(
            recorder,
            &color.image,
            &range.aspect_mask(COLOR),
            [1.0, 0.0, 0.0, 1.0].map(f32::to_bits),
        );
        meta.clear_image(
            recorder,
            &depth.image,
            &range.aspect_mask(Aspect::DEPTH | Aspect::STENCIL),
            [0.2f32.to_bits(), 0x142, 0, 0],
        );
    });
    for (level, at) in (0..3).flat_map(|level| color.positions(level).map(move |at| (level, at))) {
        let found = [
            color.get(COLOR, level, at),
            depth.get(Aspect::DEPTH, level, at),
            depth.get(Aspect::STENCIL, level, at),
        ];
        assert_eq!(
            found,
            if level > 0 && at[2] == 1 {
                [0xf800, 0x3333, 0x42]
            } else {
                [0; 3]
            }
        );
    }
}
