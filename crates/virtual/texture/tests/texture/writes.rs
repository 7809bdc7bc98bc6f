//! Image stores, block stores, and depth and stencil tiles.

use proptest::prelude::*;
use russet_lanes::*;
use russet_layout::image::compression::{plain_tile, solid_tile};
use russet_layout::image::spread_bits;
use russet_layout::*;
use russet_texture::*;

use crate::bench::*;

fn morton(x: u32, y: u32) -> usize {
    (spread_bits(x) | spread_bits(y) << 1) as usize
}

fn place(origin_px: [u32; 2], layer: u32) -> TilePlace {
    TilePlace {
        origin_px,
        extent_px: [TILE_EDGE_PX; 2],
        layer,
    }
}

fn store_block(bench: &Bench, format: TileFormat, offset_bytes: u32, tile: &Tile) {
    bench.bind_for_writing();
    let offset_bytes = Operand::Scalar(offset_bytes);
    let store = BlockStore {
        image: BOUND,
        offset_bytes,
        format,
        origin: None,
        layer: None,
        multisampled: tile.samples > 1,
    };
    bench
        .unit(Options::default())
        .store_block(&Tables, 1, &store, tile)
        .unwrap();
}

/// The first pixel that a tile of uniform planes gives.
fn stored(name: &str, format: TileFormat, offset_bytes: u32, samples: u32, words: &[u32]) -> u128 {
    let bench = Bench::new_2d(name, 32, 32, false);
    let planes: Vec<Plane> = words.iter().map(|&word| [word; TILE_PIXELS]).collect();
    store_block(
        &bench,
        format,
        offset_bytes,
        &Tile {
            planes: &planes,
            samples,
            place: place([0, 0], 0),
        },
    );
    bench.element([0, 0, 0], 0)
}

#[test]
fn block_stores_convert_and_swizzle() {
    assert_eq!(
        stored(
            "B8G8R8A8_UNORM",
            TileFormat::Unorm8,
            4,
            1,
            &[0, 0x4433_2211]
        ),
        0x4411_2233
    );
    assert_eq!(
        stored("R8G8B8A8_SRGB", TileFormat::Srgba8, 0, 1, &[0x4433_2211]),
        0x4433_2211
    );
    assert_eq!(
        stored("R8_UINT", TileFormat::Bits8, 2, 1, &[0x4433_2211]),
        0x33
    );
    assert_eq!(
        stored(
            "R5G6B5_UNORM_PACK16",
            TileFormat::Bits16,
            0,
            1,
            &[0x3800_3c00, 0]
        ),
        31 << 11 | 32 << 5
    );
    assert_eq!(
        stored(
            "A2B10G10R10_UINT_PACK32",
            TileFormat::Bits16,
            0,
            1,
            &[0x0002_0001, 0x0003_0004]
        ),
        3 << 30 | 4 << 20 | 2 << 10 | 1
    );
    assert_eq!(
        stored(
            "E5B9G9R9_UFLOAT_PACK32",
            TileFormat::Rgb9E5,
            0,
            1,
            &[0x8765_4321]
        ),
        0x8765_4321
    );
}

#[test]
fn block_stores_resolve_in_linear_light() {
    let samples = [0xff00_00ff, 0xff00_00ff, 0, 0];
    assert_eq!(
        stored("R8G8B8A8_UNORM", TileFormat::Unorm8, 0, 4, &samples),
        0x8000_0080
    );
    assert_eq!(
        stored("R8G8B8A8_SRGB", TileFormat::Srgba8, 0, 4, &samples),
        0x8000_00bc
    );
    assert_eq!(
        stored("R32_UINT", TileFormat::Bits32, 0, 4, &samples),
        0xff00_00ff
    );
}

#[test]
fn a_partial_store_keeps_the_rest_of_a_solid_tile() {
    let mut bench = Bench::new_2d("R32_UINT", 16, 16, false);
    bench.texture.surface.metadata_address = Some(METADATA.0);
    bench.space.write(METADATA, &solid_tile(4)).unwrap();
    bench.space.write(IMAGE, &[7u32; 8]).unwrap();
    let place = TilePlace {
        extent_px: [4, 4],
        ..place([0, 0], 0)
    };
    store_block(
        &bench,
        TileFormat::Bits32,
        0,
        &Tile {
            planes: &[[9; TILE_PIXELS]],
            samples: 1,
            place,
        },
    );
    assert_eq!(
        [[0, 0, 0], [15, 15, 0]].map(|at| bench.element(at, 0)),
        [9, 7]
    );
    assert_eq!(bench.space.read(METADATA), Ok(plain_tile(4)));
}

#[test]
fn image_stores_encode_and_drop_what_lies_outside() {
    let bench = Bench::new_2d("B8G8R8A8_UNORM", 3, 2, false);
    bench.bind_for_writing();
    let columns = Lanes::from_fn(|lane| lane as u32 + 2);
    let store = ImageStore {
        image: BOUND,
        kind: Coordinates::D2,
        coordinates: [
            Operand::Lanes(&columns),
            Operand::Scalar(0),
            Operand::Scalar(0),
        ],
        layer: None,
        sample: None,
        level: None,
        data: [1.0, 0.2, -3.0, 0.0].map(float),
        narrow: false,
    };
    bench
        .unit(Options::default())
        .store(&Tables, !0, &store)
        .unwrap();
    assert_eq!(
        [1, 2, 3].map(|x| bench.element([x, 0, 0], 0)),
        [0, 0x00ff_3300, 0]
    );
}

fn noisy_planes(noise: &mut Noise, count: u32) -> Vec<Plane> {
    (0..count)
        .map(|_| std::array::from_fn(|_| noise.word()))
        .collect()
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn a_block_store_writes_its_pixels_and_no_others(seed: u64) {
        let noise = &mut Noise(seed);
        let (name, tile_format) = noise.pick(&[
            ("R8_UINT", TileFormat::Bits8), ("R16_UINT", TileFormat::Bits16), ("R32_UINT", TileFormat::Bits32),
            ("R32G32_UINT", TileFormat::Bits32), ("R32G32B32A32_UINT", TileFormat::Bits32),
        ]);
        let channels = format(name).pixel.channels;
        let samples = noise.pick(&[1, 1, 2, 4]);
        let mut shape = ImageShape { layers: 2, samples, ..ImageShape::new_2d(channels, 1 + noise.below(140), 1 + noise.below(80)) };
        if samples == 1 && noise.one_in(3) {
            shape.tiling = Tiling::linear_for(channels, shape.width_px);
        }
        let bench = Bench::new(format(name), if samples > 1 { Dimension::D2MultisampleArray } else { Dimension::D2Array }, shape);
        let step = noise.pick(&[32, 32, 16, 3]);
        let [left, top] = [noise.below(4) * step, noise.below(3) * step];
        let planes = noisy_planes(noise, 4 * samples);
        store_block(&bench, tile_format, 0, &Tile { planes: &planes, samples, place: place([left, top], 1) });
        for (x, y) in (0..shape.height_px).flat_map(|y| (0..shape.width_px).map(move |x| (x, y))) {
            let (across, down, sample) = (x.wrapping_sub(left), y.wrapping_sub(top), noise.below(samples));
            let word = |word| if across < 32 && down < 32 { planes[(word * samples + sample) as usize][morton(across, down)] } else { 0 };
            let pixel = (0..4).rev().fold(0, |bits, index| bits << 32 | u128::from(word(index)));
            prop_assert_eq!(bench.element([x, y, 1], sample), pixel & u128::MAX >> (128 - 8 * channels.element_bytes()));
        }
    }

    #[test]
    fn depth_tiles_lie_where_textures_read_them(seed: u64) {
        let noise = &mut Noise(seed);
        let format = format(noise.pick(&["S8_UINT", "D16_UNORM", "D32_SFLOAT"]));
        let (samples, element_bytes) = (noise.pick(&[1, 2, 4]), format.pixel.element_bytes());
        let [width_px, height_px] = [33 + noise.below(120), 1 + noise.below(90)];
        let shape = ImageShape { layers: 2, samples, page_aligned_layers: true, ..ImageShape::new_2d(format.pixel.channels, width_px, height_px) };
        let bench = Bench::new(format, Dimension::D2MultisampleArray, shape);
        let layer_stride_bytes = bench.layout.layer_stride_bytes();
        let layout = DepthStencilLayout { address: IMAGE, layer_stride_bytes, metadata: None, width_px, height_px, samples, element_bytes, twiddled: false };
        let buffer = DepthStencilBuffer::new(&bench.space, &layout, Options::default())?;
        let (planes, mut loaded) = (noisy_planes(noise, samples), noisy_planes(noise, samples));
        buffer.store(place([32, 0], 1), &planes)?;
        buffer.load(place([32, 0], 1), &mut loaded)?;
        for (x, y) in (0..height_px.min(32)).flat_map(|y| (32..width_px.min(64)).map(move |x| (x, y))) {
            let (sample, pixel) = (noise.below(samples), morton(x - 32, y));
            let expected = planes[sample as usize][pixel] & u32::MAX >> (32 - 8 * element_bytes);
            prop_assert_eq!(bench.element([x, y, 1], sample), expected.into());
            prop_assert_eq!(loaded[sample as usize][pixel], expected);
        }
    }
}
