//! Reads whose results are known.

use russet_lanes::*;
use russet_layout::image::compression::solid_tile;
use russet_layout::*;
use russet_memory::AccessError;
use russet_texture::Options;

use crate::bench::*;

/// 4x4 floats that hold 10 y + x.
fn numbered() -> Bench {
    let bench = Bench::new_2d("R32_SFLOAT", 4, 4, false);
    bench.paint(|_, [x, y, _]| ((10 * y + x) as f32).to_bits().into());
    bench
}

#[test]
fn bilinear_filtering_weighs_four_texels() {
    assert_eq!(
        numbered().read(&trilinear(), &sample_at([0.4375, 0.5, 0.0])),
        [16.25, 0.0, 0.0, 1.0]
    );
}

#[test]
fn a_rounding_error_at_an_edge_does_not_change_the_nearest_texel() {
    let sampler = SamplerDescriptor::default();
    let read = |x| numbered().read(&sampler, &sample_at([x, 0.125, 0.0]))[0];
    assert_eq!([0.499, 0.499_999, 0.5].map(read), [1.0, 2.0, 2.0]);
}

#[test]
fn wrap_modes_choose_the_texel() {
    use Wrap::*;
    for (wrap, expected) in [
        (ClampToEdge, 10.0),
        (Repeat, 12.0),
        (MirroredRepeat, 11.0),
        (MirrorClampToEdge, 11.0),
        (ClampToBorder, 1.0),
        (ClampToHalfBorder, 10.0),
    ] {
        let sampler = SamplerDescriptor {
            wrap: [wrap; 3],
            border: Border::OpaqueWhite,
            ..Default::default()
        };
        assert_eq!(
            numbered().read(&sampler, &sample_at([-0.375, 0.375, 0.0]))[0],
            expected,
            "{wrap:?}"
        );
    }
}

#[test]
fn gathers_go_anticlockwise_from_the_lower_left() {
    let offsets = Some(Operand::Scalar(0x1f));
    let read = TextureRead {
        action: TextureAction::Gather(0),
        offsets,
        ..sample_at([0.5, 0.5, 0.0])
    };
    assert_eq!(
        numbered().read(&trilinear(), &read),
        [30.0, 31.0, 21.0, 20.0]
    );
}

#[test]
fn comparisons_are_filtered() {
    let sampler = SamplerDescriptor {
        compare: CompareFunction::Less,
        ..trilinear()
    };
    let read = TextureRead {
        reference: Some(float(11.5)),
        ..sample_at([0.5, 0.5, 0.0])
    };
    assert_eq!(numbered().read(&sampler, &read)[0], 0.75);
}

#[test]
fn the_footprint_chooses_the_level() {
    let bench = Bench::new_2d("R32_SFLOAT", 64, 64, true);
    bench.paint(|level, _| (level as f32).to_bits().into());
    let across = Lanes::from_fn(|lane| (lane as f32 % 2.0 / 16.0).to_bits());
    let mut read = sample_at([0.0; 3]);
    read.coordinates[0] = Operand::Lanes(&across);
    assert_eq!(bench.read(&trilinear(), &read)[0], 2.0);
    read.lod = Lod::Bias(float(1.25));
    assert_eq!(bench.read(&trilinear(), &read)[0], 3.25);
    let limited = SamplerDescriptor {
        max_lod_64ths: 96,
        ..trilinear()
    };
    assert_eq!(
        bench.read(
            &limited,
            &TextureRead {
                action: TextureAction::QueryLod,
                ..read
            }
        )[..2],
        [1.5, 3.25]
    );
}

#[test]
fn cube_faces_meet_without_a_seam() {
    let shape = ImageShape {
        layers: 6,
        ..ImageShape::new_2d(Channels::R32, 4, 4)
    };
    let bench = Bench::new(format("R32_SFLOAT"), Dimension::Cube, shape);
    bench.paint(|_, [.., face]| (face as f32 * 3.0).to_bits().into());
    let towards = |direction| {
        bench.read(
            &trilinear(),
            &TextureRead {
                kind: Coordinates::CubeDirection,
                ..sample_at(direction)
            },
        )[0]
    };
    assert_eq!(towards([0.0, -2.0, 0.0]), 9.0);
    assert_eq!(towards([1.0, 0.0, -1.0]), 7.5);
    assert_eq!(towards([1.0, 1.0, 1.0]), 6.0);
}

#[test]
fn anisotropy_matches_the_m4() {
    const VECTORS: &str = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../../shared/reference/apple9-vectors.jsonl"
    );
    let Ok(text) = std::fs::read_to_string(VECTORS) else {
        return println!("{VECTORS} is absent");
    };
    let mut records = text
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let record = records.find(|record| record["id"] == "aniso-128").unwrap();
    let list = |key: &str| {
        record["inputs"][key]
            .as_array()
            .unwrap()
            .iter()
            .map(|value| value.as_u64().unwrap())
            .enumerate()
    };
    let bench = Bench::new_2d("R8_UNORM", 256, 256, true);
    bench.paint(|level, [_, y, _]| {
        if level > 0 {
            127
        } else {
            u128::from(y % 2 * 255)
        }
    });
    for (row, ratio) in list("gradient_ratios") {
        for (column, code) in list("codes") {
            let [dx, dy] = [[ratio as f32, 0.0, 0.0], [0.0, 1.0, 0.0]]
                .map(|step| step.map(|texels| float(texels / 256.0)));
            let read = TextureRead {
                lod: Lod::Gradient { dx, dy },
                ..sample_at([0.5, 1.5 / 256.0, 0.0])
            };
            let red = bench.read(
                &SamplerDescriptor {
                    anisotropy_log2: code as u32,
                    ..trilinear()
                },
                &read,
            )[0];
            let expected = record["outputs"]["red_by_ratio_then_code"][row][column]
                .as_f64()
                .unwrap();
            assert!(
                (f64::from(red) - expected).abs() < 0.0005,
                "ratio {ratio}, code {code}: {red}"
            );
        }
    }
}

#[test]
fn etc2_blocks_decode() {
    let pixel = |name, block: u64, x, y| {
        let bench = Bench::new_2d(name, 4, 4, false);
        bench.paint(|_, _| block.swap_bytes().into());
        bench
            .read(&SamplerDescriptor::default(), &fetch_at(x, y))
            .map(|value| (value * 255.0).round() as u8)
    };
    // Halves of (1, 2, 3) and (4, 5, 6); the second has table 1, and its last pixel selector 3.
    let individual = 0x1425_3604_8000_8000;
    assert_eq!(
        pixel("ETC2_R8G8B8_UNORM_BLOCK", individual, 0, 0),
        [0x11 + 2, 0x22 + 2, 0x33 + 2, 255]
    );
    assert_eq!(
        pixel("ETC2_R8G8B8_UNORM_BLOCK", individual, 3, 3),
        [0x44 - 17, 0x55 - 17, 0x66 - 17, 255]
    );
    assert_eq!(
        pixel("ETC2_R8G8B8A1_UNORM_BLOCK", 0x8080_8000_0001_0000, 0, 0),
        [0; 4]
    );
    assert_eq!(
        pixel("EAC_R11_UNORM_BLOCK", 0x8020_e000_0000_0000, 0, 0)[0],
        156
    );
}

#[test]
fn any_block_decodes_to_numbers() {
    let noise = &mut Noise(1);
    for format in VulkanFormat::ALL
        .iter()
        .filter(|format| format.pixel.channels.is_block())
    {
        let [width, height] = format.pixel.channels.block_px();
        let bench = Bench::new_2d(format.name, 32 * width, 32 * height, false);
        bench.paint(|_, _| (0..4).fold(0, |bits, _| bits << 32 | u128::from(noise.word())));
        bench.bind(&SamplerDescriptor::default());
        let (mut unit, mut texels) = (bench.unit(Options::default()), [Lanes::ZERO; 4]);
        let columns = Lanes::from_fn(|lane| lane as u32 * width);
        for row in 0..32 {
            let mut read = fetch_at(0, row * height);
            read.coordinates[0] = Operand::Lanes(&columns);
            unit.read(&Tables, !0, &read, &mut texels).unwrap();
            assert!(
                texels[0]
                    .0
                    .iter()
                    .all(|&word| !f32::from_bits(word).is_nan()),
                "{}",
                format.name
            );
        }
    }
}

#[test]
fn solid_tiles_show_their_first_element() {
    let mut bench = Bench::new_2d("R32_SFLOAT", 32, 32, false);
    bench.paint(|_, [x, y, _]| ((100 * y + x) as f32).to_bits().into());
    bench.texture.surface.metadata_address = Some(METADATA.0);
    bench.space.write(METADATA + 8, &solid_tile(4)).unwrap();
    assert_eq!(
        bench.read(&SamplerDescriptor::default(), &fetch_at(20, 5))[0],
        16.0
    );
    assert_eq!(
        bench.read(&SamplerDescriptor::default(), &fetch_at(5, 20))[0],
        2005.0
    );
}

#[test]
fn lanes_may_name_different_textures() {
    let bench = numbered();
    bench.bind(&SamplerDescriptor::default());
    let ones = TextureDescriptor {
        swizzle: Swizzle([Component::One; 4]),
        ..bench.texture
    };
    bench
        .space
        .write(DESCRIPTOR + 32, &ones.pack(Generation::G13).unwrap())
        .unwrap();
    let (indices, mut texels) = (Lanes::from_fn(|lane| lane as u32 % 2), [Lanes::ZERO; 4]);
    let read = TextureRead {
        texture: Descriptor::Bound(Operand::Lanes(&indices)),
        ..fetch_at(2, 3)
    };
    bench
        .unit(Options::default())
        .read(&Tables, !0, &read, &mut texels)
        .unwrap();
    assert_eq!(
        texels[0],
        Lanes::from_fn(|lane| [32f32, 1.0][lane % 2].to_bits())
    );
}

#[test]
fn texels_beyond_the_mapping_fault_unless_faults_are_soft() {
    let mut bench = numbered();
    bench.texture.surface =
        Surface::linear_2d(IMAGE.0, bench.texture.surface.format, 1024, 8, 4096);
    bench.bind(&SamplerDescriptor::default());
    let read = |y, soft_faults| {
        bench
            .unit(Options {
                soft_faults,
                ..Options::default()
            })
            .read(&Tables, 1, &fetch_at(0, y), &mut [Lanes::ZERO; 4])
    };
    assert_eq!(read(3, false), Ok(()));
    assert_eq!(
        read(4, false),
        Err(AccessError::UnmappedRead(IMAGE + 16384).into())
    );
    assert_eq!(read(4, true), Ok(()));
}

#[test]
fn full_channels_read_as_exactly_one() {
    for name in [
        "R8G8B8A8_UNORM",
        "R4G4B4A4_UNORM_PACK16",
        "R5G6B5_UNORM_PACK16",
        "A2B10G10R10_UNORM_PACK32",
        "R16G16B16A16_UNORM",
    ] {
        let bench = Bench::new_2d(name, 2, 2, false);
        bench.paint(|_, _| u128::MAX);
        assert_eq!(
            bench.read(&trilinear(), &sample_at([0.4, 0.6, 0.0])),
            [1.0; 4],
            "{name}"
        );
    }
}

#[test]
fn three_word_texel_buffers_read_zero_out_of_bounds() {
    let mut bench = numbered();
    let format = PixelFormat::new(Channels::Rgb32Marker, NumberType::Float);
    bench.texture.surface = Surface::linear_2d(IMAGE.0, format, 1024, 1, 12 * 1024);
    let texel = bench.read(&SamplerDescriptor::for_fetch(), &fetch_at(1023, 1 << 20));
    assert_eq!(texel, [0.0, 0.0, 0.0, 1.0]);
}
