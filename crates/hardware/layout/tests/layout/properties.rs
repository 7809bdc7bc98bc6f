//! Properties of formats, layouts and descriptors.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use russet_layout::format::numbers;
use russet_layout::image::compression::MetadataLayout;
use russet_layout::*;

const GENERATIONS: &[Generation] = &[Generation::G13, Generation::Apple9];

prop_compose! {
    fn any_shape()(
        channels in select(Channels::ALL),
        tiling in select(&[Tiling::Tiled, Tiling::Tiled, Tiling::Twiddled][..]),
        size in [1..600u32, 1..600u32],
        layers in 1..4u32,
        samples in select(&[1, 2, 4][..]),
        [mipmapped, page_aligned_layers] in any::<[bool; 2]>(),
    ) -> ImageShape {
        let samples = if mipmapped || channels.is_block() { 1 } else { samples };
        ImageShape {
            tiling, layers, samples, mipmapped, page_aligned_layers,
            ..ImageShape::new_2d(channels, size[0], size[1])
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn elements_are_distinct_and_inside_their_level(shape in any_shape()) {
        let layout = ImageLayout::new(shape).unwrap();
        for (index, level) in (0..).zip(layout.levels()) {
            let mut taken = vec![false; (level.size_bytes / u64::from(shape.pixel_bytes())) as usize];
            let [width, height] = shape.extent_el(index);
            for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
                assert!(!std::mem::replace(&mut taken[level.element_index(x, y) as usize], true));
            }
            prop_assert!(level.offset_bytes + level.size_bytes <= layout.layer_stride_bytes());
        }
    }

    #[test]
    fn metadata_levels_do_not_overlap(shape in any_shape()) {
        let metadata = MetadataLayout::new(&shape);
        let mut end_bytes = 0;
        for level in (0..shape.level_count()).filter_map(|level| metadata.level(level)) {
            prop_assert!(level.offset_bytes >= end_bytes);
            end_bytes = level.offset_bytes + level.size_bytes;
        }
        prop_assert!(end_bytes <= metadata.layer_stride_bytes());
    }

    #[test]
    fn image_descriptors_round_trip(
        shape in any_shape(),
        format in select(VulkanFormat::ALL),
        generation in select(GENERATIONS),
        address in 0..1u64 << 35,
    ) {
        let layout = ImageLayout::new(shape).unwrap();
        let dimension = if shape.samples > 1 { Dimension::D2MultisampleArray } else { Dimension::D2Array };
        let mut surface = Surface::view(&layout, address << 4, dimension, format.pixel, 0..shape.layers);
        let last_level = shape.level_count() - 1;
        let texture = TextureDescriptor { surface, swizzle: format.swizzle, first_level: last_level / 2, last_level };
        prop_assert_eq!(TextureDescriptor::unpack(generation, &texture.pack(generation)?)?, texture);
        surface.format = surface.format.linear();
        let pbe = PbeDescriptor { surface, swizzle: format.swizzle.inverse(), level: last_level / 2, last_level };
        prop_assert_eq!(PbeDescriptor::unpack(generation, &pbe.pack(generation)?)?, pbe);
    }

    #[test]
    fn any_sampler_that_unpacks_round_trips(bytes: [u8; 8], generation in select(GENERATIONS)) {
        if let Ok(sampler) = SamplerDescriptor::unpack(generation, &bytes) {
            prop_assert_eq!(SamplerDescriptor::unpack(generation, &sampler.pack(generation)?)?, sampler);
        }
    }

    #[test]
    fn decoded_values_survive_encoding(format in select(VulkanFormat::ALL), pixel: u128) {
        if !format.pixel.channels.is_block() {
            let values = format.pixel.decode(pixel);
            for (before, after) in values.into_iter().zip(format.pixel.decode(format.pixel.encode(values))) {
                let both_nan = f32::from_bits(before).is_nan() && f32::from_bits(after).is_nan();
                prop_assert!(before == after || both_nan && !format.pixel.number.is_integer());
            }
        }
    }
}

#[test]
fn every_vulkan_format_is_found_and_valid() {
    for format in VulkanFormat::ALL {
        assert_eq!(VulkanFormat::from_number(format.number), Some(format));
        assert!(format.pixel.is_valid(), "{}", format.name);
    }
}

#[test]
fn known_values_encode() {
    assert_eq!(numbers::linear_to_srgb(0.5), 188);
    assert_eq!(numbers::float_to_unorm(f32::NAN, 8), 0);
    assert_eq!(numbers::float_to_snorm(-2.0, 8), 0x81);
    assert_eq!(numbers::float_to_small_float(1.0, 11), 0x3c0);
    assert_eq!(numbers::float_to_small_float(1e9, 10), 0x3df);
    assert_eq!(
        numbers::floats_to_shared_exponent([1.0, 0.5, 0.0]),
        16 << 27 | 128 << 9 | 256
    );
}

#[test]
fn impossible_images_are_refused() {
    let shape = ImageShape::new_2d(Channels::R8, 0, 1);
    assert_eq!(ImageLayout::new(shape), Err(LayoutError::Extent([0, 1, 1])));
    let surface = Surface::linear_2d(8, PixelFormat::STENCIL, 1, 1, 16);
    let pbe = PbeDescriptor {
        surface,
        swizzle: Swizzle::IDENTITY,
        level: 0,
        last_level: 0,
    };
    assert_eq!(
        pbe.pack(Generation::Apple9),
        Err(DescriptorError::DoesNotFit {
            field: "address",
            value: 8
        })
    );
}
