//! The `descriptor` and `layout` records of `apple9-vectors.jsonl`.

use russet_layout::image::compression::MetadataLayout;
use russet_layout::*;
use serde_json::Value;

const VECTORS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../../../shared/reference/apple9-vectors.jsonl"
);

/// Runs `check` on each record of a topic that has bytes (or, for layouts, none).
fn for_each(kind: &str, topic: &str, check: fn(&Value)) {
    let Ok(text) = std::fs::read_to_string(VECTORS) else {
        println!("{VECTORS} is absent");
        return;
    };
    let records = text
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let checked = records
        .filter(|record| record["kind"] == kind && record["topic"] == topic)
        .inspect(|record| println!("{}", record["id"]))
        .map(|record| check(&record))
        .count();
    assert!(checked > 0);
}

fn bytes<const N: usize>(record: &Value) -> [u8; N] {
    let hex = record["hex"].as_str().unwrap();
    std::array::from_fn(|i| {
        hex.get(2 * i..2 * i + 2)
            .map_or(0, |pair| u8::from_str_radix(pair, 16).unwrap())
    })
}

fn number(value: &Value) -> u64 {
    value
        .as_u64()
        .unwrap_or_else(|| u64::from_str_radix(&value.as_str().unwrap()[2..], 16).unwrap())
}

fn numbers(value: &Value) -> Vec<u64> {
    value.as_array().unwrap().iter().map(number).collect()
}

/// The surface that the inputs describe. Addresses that they omit come from `decoded`.
fn surface(inputs: &Value, decoded: &Surface) -> (Surface, Swizzle) {
    let name = match inputs["format"].as_str().unwrap() {
        "rgba8unorm" => "R8G8B8A8_UNORM",
        "bgra8unorm" => "B8G8R8A8_UNORM",
        "r32uint" => "R32_UINT",
        other => panic!("unknown format {other}"),
    };
    let format = VulkanFormat::ALL
        .iter()
        .find(|format| format.name == name)
        .unwrap();
    let mut shape = ImageShape::new_2d(
        format.pixel.channels,
        number(&inputs["width"]) as u32,
        number(&inputs["height"]) as u32,
    );
    if let Some(row_bytes) = inputs["bytes_per_row"].as_u64() {
        shape.tiling = Tiling::Linear {
            row_bytes: row_bytes as u32,
        };
    }
    let layout = ImageLayout::new(shape).unwrap();
    let address = inputs.get("address").map_or(decoded.address, number);
    let mut surface = Surface::view(&layout, address, Dimension::D2, format.pixel, 0..1);
    if decoded.metadata_address.is_some() {
        assert!(MetadataLayout::new(&shape).tiles(0).is_some());
        surface.metadata_address = Some(address + layout.size_bytes());
    }
    (surface, format.swizzle)
}

#[test]
fn texture_descriptors_match() {
    for_each("descriptor", "texture", |record| {
        let decoded = TextureDescriptor::unpack(Generation::Apple9, &bytes(record)).unwrap();
        let (surface, swizzle) = surface(&record["inputs"], &decoded.surface);
        let expected = TextureDescriptor {
            surface,
            swizzle,
            first_level: 0,
            last_level: 0,
        };
        assert_eq!(decoded, expected);
        assert_eq!(expected.pack(Generation::Apple9), Ok(bytes(record)));
    });
}

#[test]
fn pbe_descriptors_match() {
    for_each("descriptor", "pbe", |record| {
        let decoded = PbeDescriptor::unpack(Generation::Apple9, &bytes(record)).unwrap();
        let (surface, swizzle) = surface(&record["inputs"], &decoded.surface);
        let expected = PbeDescriptor {
            surface,
            swizzle: swizzle.inverse(),
            level: 0,
            last_level: 0,
        };
        assert_eq!(decoded, expected);
        assert_eq!(expected.pack(Generation::Apple9), Ok(bytes(record)));
    });
}

#[test]
fn sampler_descriptors_match() {
    for_each("descriptor", "sampler", |record| {
        let mut sampler = SamplerDescriptor::default();
        for (key, value) in record["inputs"].as_object().unwrap() {
            let wrap = || match value.as_str().unwrap() {
                "repeat" => Wrap::Repeat,
                "mirror_repeat" => Wrap::MirroredRepeat,
                "mirror_clamp_to_edge" => Wrap::MirrorClampToEdge,
                _ => Wrap::ClampToBorder,
            };
            let lod = || SamplerDescriptor::lod_to_64ths(number(value) as f32);
            match (key.as_str(), value.as_str()) {
                ("min", Some("linear")) => sampler.minify = Filter::Linear,
                ("mag", Some("linear")) => sampler.magnify = Filter::Linear,
                ("mip", Some("nearest")) => sampler.mip = MipFilter::Nearest,
                ("mip", Some("linear")) => sampler.mip = MipFilter::Linear,
                ("wrap_s", _) => sampler.wrap[0] = wrap(),
                ("wrap_t", _) => sampler.wrap[1] = wrap(),
                ("wrap_r", _) => sampler.wrap[2] = wrap(),
                ("max_anisotropy", _) => sampler.anisotropy_log2 = number(value).ilog2(),
                ("unnormalized", _) => sampler.unnormalized = true,
                ("min_lod", _) => sampler.min_lod_64ths = lod(),
                ("max_lod", _) => sampler.max_lod_64ths = lod(),
                ("border", Some("opaque_white")) => sampler.border = Border::OpaqueWhite,
                ("border", Some("opaque_black")) => sampler.border = Border::OpaqueBlack,
                other => panic!("unknown input {other:?}"),
            }
        }
        assert_eq!(sampler.pack(Generation::Apple9), Ok(bytes(record)));
        assert_eq!(
            SamplerDescriptor::unpack(Generation::Apple9, &bytes(record)),
            Ok(sampler)
        );
    });
}

fn layout(element_bytes: u64, width: u64, height: u64, mipmapped: bool) -> ImageLayout {
    let channels = PixelFormat::raw(element_bytes as u32).unwrap().channels;
    ImageLayout::new(ImageShape {
        mipmapped,
        ..ImageShape::new_2d(channels, width as u32, height as u32)
    })
    .unwrap()
}

/// The records count square tiles, of which a wide tile holds two.
fn square_columns(level: &Level) -> u64 {
    u64::from(level.tiles_per_row) << (level.tile_width_log2 - level.tile_height_log2)
}

fn check_image(inputs: &Value, outputs: &Value) {
    let [element_bytes, width, height] =
        ["bytes_per_texel", "width", "height"].map(|key| number(&inputs[key]));
    let layout = layout(
        element_bytes,
        width,
        height,
        outputs.get("allocation").is_some(),
    );
    let levels = layout.levels();
    for (key, expected) in outputs.as_object().unwrap() {
        match key.as_str() {
            "allocation" | "image_bytes" => assert_eq!(layout.size_bytes(), number(expected)),
            "level3_offset" => assert_eq!(levels[3].offset_bytes, number(expected)),
            "tile_edge" => assert_eq!(1 << levels[0].tile_height_log2, number(expected)),
            "tile_columns" => assert_eq!(square_columns(&levels[0]), number(expected)),
            "level_offsets" => {
                for (level, offset) in numbers(expected).into_iter().enumerate() {
                    assert_eq!(levels[level].offset_bytes, offset);
                }
            }
            "last_texel_offsets" => {
                for (level, offset) in (0..).zip(numbers(expected)) {
                    let [width, height] = layout.shape().extent_el(level);
                    assert_eq!(
                        layout.element_offset_bytes(level, 0, width - 1, height - 1),
                        offset
                    );
                }
            }
            "index_bits_low_to_high" => {
                for (position, name) in expected.as_array().unwrap().iter().enumerate() {
                    let (axis, bit) = name.as_str().unwrap().split_at(1);
                    let step = 1 << bit.parse::<u32>().unwrap();
                    let (x, y) = if axis == "x" { (step, 0) } else { (0, step) };
                    assert_eq!(levels[0].element_index(x, y), 1 << position);
                }
            }
            "index_of_top_left_8x8" => {
                for (y, row) in (0..).zip(expected.as_array().unwrap()) {
                    assert_eq!(
                        (0..8)
                            .map(|x| levels[0].element_index(x, y))
                            .collect::<Vec<_>>(),
                        numbers(row)
                    );
                }
            }
            other => panic!("unknown output {other}"),
        }
    }
}

#[test]
fn layouts_match() {
    for_each("layout", "tiling", |record| {
        let (inputs, outputs) = (&record["inputs"], &record["outputs"]);
        if let Some(rows) = inputs.get("bytes_per_row") {
            for (row_bytes, word) in numbers(rows).into_iter().zip(numbers(&outputs["word3"])) {
                let surface = Surface::linear_2d(
                    1 << 40,
                    PixelFormat::raw(4).unwrap(),
                    32,
                    8,
                    row_bytes as u32,
                );
                let texture = TextureDescriptor {
                    surface,
                    swizzle: Swizzle::IDENTITY,
                    first_level: 0,
                    last_level: 0,
                };
                assert_eq!(
                    texture.pack(Generation::Apple9).unwrap()[12..16],
                    (word as u32).to_le_bytes()
                );
            }
        } else if let Some(cases) = inputs["bytes_per_texel_and_width"].as_array() {
            for (case, columns) in cases
                .iter()
                .map(numbers)
                .zip(numbers(&outputs["tile_columns"]))
            {
                assert_eq!(
                    square_columns(&layout(case[0], case[1], case[1], false).levels()[0]),
                    columns
                );
            }
        } else if let Some(blocks) = inputs.get("blocks").map(numbers) {
            for (index, channels) in [Channels::Bc1, Channels::Bc7].into_iter().enumerate() {
                assert_eq!(
                    u64::from(channels.element_bytes()),
                    number(&inputs["bytes_per_block"][index])
                );
                let shape =
                    ImageShape::new_2d(channels, 4 * blocks[0] as u32, 4 * blocks[1] as u32);
                let layout = ImageLayout::new(shape).unwrap();
                let level = layout.levels()[0];
                let padded = u64::from(level.tiles_per_row << level.tile_width_log2);
                assert_eq!(padded, number(&outputs["padded_width_in_blocks"][index]));
                assert_eq!(layout.size_bytes(), number(&outputs["image_bytes"][index]));
            }
        } else {
            check_image(inputs, outputs);
        }
    });
}
