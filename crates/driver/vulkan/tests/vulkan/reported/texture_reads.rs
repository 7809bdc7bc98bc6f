//! Every shape of texture with every way to choose a level, with and without an offset or a
//! comparison. Many of these have no instruction, and the code generator builds them from others.
//!
//! Each texel holds its own place: X, Y, slice and level. A depth texel packs them into one number,
//! which the shader finds again by bisection.

use ash::vk::{self, ImageViewType as Shape};

use crate::harness::{Binding, FLOATS, Gpu, Scene, aspects, image_info};

const EDGE: u32 = 32;
const LEVELS: u32 = 5;
const LAYER: u32 = 1;
const FACE: u32 = 3;
const DEPTH_COORDINATE: f32 = 0.4;
/// Every level of detail gets this fraction from the sampler.
const SAMPLER_BIAS: f32 = 0.25;
const PLACES: f32 = (1 << 18) as f32;

/// The shape, its name in GLSL, its coordinates for `uv`, and its gradients for a step of `g`.
#[rustfmt::skip]
const SHAPES: [(Shape, &str, &str, &str); 7] = [
    (Shape::TYPE_1D, "1D", "uv.x", "g, 0.0"),
    (Shape::TYPE_1D_ARRAY, "1DArray", "vec2(uv.x, 1)", "0.0, g"),
    (Shape::TYPE_2D, "2D", "uv", "vec2(g, 0), vec2(0, g / 2)"),
    (Shape::TYPE_2D_ARRAY, "2DArray", "vec3(uv, 1)", "vec2(g / 2, 0), vec2(0, g)"),
    (Shape::TYPE_3D, "3D", "vec3(uv, 0.4)", "vec3(0, 0, g), vec3(0, g / 2, 0)"),
    (Shape::CUBE, "Cube", "direction", "vec3(6 * g, 0, 0), vec3(0, 0, 6 * g)"),
    (Shape::CUBE_ARRAY, "CubeArray", "vec4(direction, 1)", "vec3(6 * g, 0, 0), vec3(0, 0, 6 * g)"),
];

/// The function, its arguments before the offset and after it, and the level that it reads.
/// A gather has no level of detail.
const MODES: [(&str, &str, &str, Option<u32>); 5] = [
    ("texture", "", "", Some(2)),
    ("texture", "", ", -1.0", Some(1)),
    ("textureLod", ", 0.0", "", Some(0)),
    ("textureGrad", ", GRADIENTS", "", Some(3)),
    ("textureGather", "", "", None),
];

#[derive(Clone, Copy)]
struct Texture {
    shape: Shape,
    shadow: bool,
}

struct Read {
    call: String,
    level: Option<u32>,
    offset: [i32; 3],
}

impl Texture {
    fn is_cube(self) -> bool {
        matches!(self.shape, Shape::CUBE | Shape::CUBE_ARRAY)
    }

    fn axes(self) -> usize {
        match self.shape {
            Shape::TYPE_1D | Shape::TYPE_1D_ARRAY => 1,
            Shape::TYPE_3D => 3,
            _ => 2,
        }
    }

    /// How many layers there are, and which is read.
    fn layers(self) -> (u32, u32) {
        match self.shape {
            Shape::TYPE_1D_ARRAY | Shape::TYPE_2D_ARRAY => (3, LAYER),
            Shape::CUBE => (6, FACE),
            Shape::CUBE_ARRAY => (12, 6 * LAYER + FACE),
            _ => (1, 0),
        }
    }

    fn create(self, gpu: &Gpu) -> vk::ImageView {
        let size =
            |level: u32| [0, 1, 2].map(|axis| if axis < self.axes() { EDGE >> level } else { 1 });
        let format = if self.shadow {
            vk::Format::D32_SFLOAT
        } else {
            FLOATS
        };
        let mut info = image_info(format, EDGE, size(0)[1])
            .image_type(vk::ImageType::from_raw(self.axes() as i32 - 1))
            .array_layers(self.layers().0)
            .mip_levels(LEVELS);
        info.extent.depth = size(0)[2];
        if self.is_cube() {
            info.flags = vk::ImageCreateFlags::CUBE_COMPATIBLE;
        }
        let image = gpu.image(info);
        for level in 0..LEVELS {
            let [width, height, depth] = size(level);
            let places = (0..width * height * depth * info.array_layers)
                .map(|i| [i % width, i / width % height, i / width / height, level]);
            let texels = Vec::from_iter(places.flat_map(|place| match self.shadow {
                true => {
                    vec![place.iter().rfold(0, |code, part| code * EDGE + part) as f32 / PLACES]
                }
                false => place.map(|part| part as f32).into(),
            }));
            gpu.upload_level(&image, aspects(format), level, &texels);
        }
        gpu.view_as(image.view_info(self.shape))
    }

    fn reads(self, coordinates: &str, [lowest, highest]: [i32; 2]) -> Vec<Read> {
        let offset = [lowest, highest, 3];
        let offset_type = ["int", "ivec2", "ivec3"][self.axes() - 1];
        let offset_text = format!(", {offset_type}(ivec3({lowest}, {highest}, 3))");
        let mut reads = Vec::new();
        for (function, before, after, level) in MODES {
            let gathers = level.is_none();
            let is_widest = self.shadow && self.shape == Shape::CUBE_ARRAY;
            // GLSL has no gradients for that sampler, and glslang drops its bias.
            let is_lost = is_widest && (function == "textureGrad" || !after.is_empty());
            if gathers && self.axes() != 2 || is_lost {
                continue;
            }
            let place = match self.shape {
                _ if !self.shadow => coordinates.into(),
                _ if gathers || is_widest => format!("{coordinates}, reference"),
                Shape::TYPE_1D => format!("vec3({coordinates}, 0, reference)"),
                Shape::TYPE_1D_ARRAY | Shape::TYPE_2D => format!("vec3({coordinates}, reference)"),
                _ => format!("vec4({coordinates}, reference)"),
            };
            let forms = [("", "", [0; 3]), ("Offset", &offset_text, offset)];
            for &(suffix, text, offset) in &forms[..if self.is_cube() { 1 } else { 2 }] {
                let start = format!("{function}{suffix}(picture, {place}{before}{text}{after}");
                // A gather's last texel is the one with the least coordinates.
                let call = match (gathers, self.shadow) {
                    (true, false) => {
                        format!("vec4({start}, 0).w, {start}, 1).w, {start}, 2).w, {start}, 3).w)")
                    }
                    (true, true) => format!("{start}).w"),
                    (false, _) => format!("{start})"),
                };
                reads.push(Read {
                    call,
                    level,
                    offset,
                });
            }
        }
        reads
    }

    /// The texel that a pixel reads on a level.
    fn texel(self, read: &Read, pixel: u32, level: u32) -> [f32; 4] {
        let [u, v] = [pixel % 8, pixel / 8].map(|place| (place as f32 + 0.6) / 8.0);
        let (edge, shift) = (
            (EDGE >> level) as f32,
            if read.level.is_none() { 0.5 } else { 0.0 },
        );
        let mut texel = [0.0, 0.0, self.layers().1 as f32, level as f32];
        for (axis, coordinate) in [u, v, DEPTH_COORDINATE]
            .into_iter()
            .enumerate()
            .take(self.axes())
        {
            let place = (coordinate * edge - shift).floor() + read.offset[axis] as f32;
            texel[axis] = place.rem_euclid(edge);
        }
        texel
    }
}

fn fragment_shader(sampler: &str, gradients: &str, shadow: bool, reads: &[Read]) -> String {
    let statements =
        String::from_iter(reads.iter().enumerate().map(|(index, Read { call, .. })| {
            let result = format!("results[{index} * 64 + pixel]");
            match shadow {
                false => format!("{result} = {call};\n"),
                true => format!(
                    "code = 0;
                for (int bit = int({PLACES}) / 2; bit != 0; bit /= 2) {{
                    float reference = (code + bit - 0.5) / {PLACES};
                    code += bit * int({call});
                }}
                {result} = vec4(ivec4(code) >> ivec4(0, 5, 10, 15) & 31);\n"
                ),
            }
        }));
    format!(
        "#define GRADIENTS {gradients}
        RESULTS(vec4) AT(1) uniform {sampler} picture;
        void main() {{
            int code, pixel = int(gl_FragCoord.y) * 8 + int(gl_FragCoord.x);
            vec2 uv = (gl_FragCoord.xy + 0.1) / 8;
            vec3 direction = 3 * vec3(2 * uv.x - 1, -1, 1 - 2 * uv.y);
            float g = 0.25;
            {statements}
        }}"
    )
}

fn check(gpu: &Gpu, shadow: bool, mipmap_mode: vk::SamplerMipmapMode) {
    let limits = &gpu.limits;
    let offsets = [limits.min_texel_offset, limits.max_texel_offset as i32];
    assert_eq!(
        offsets,
        [
            limits.min_texel_gather_offset,
            limits.max_texel_gather_offset as i32
        ]
    );
    let sampler = vk::SamplerCreateInfo::default()
        .mipmap_mode(mipmap_mode)
        .mip_lod_bias(SAMPLER_BIAS)
        .compare_enable(shadow)
        .compare_op(vk::CompareOp::LESS);
    let mut wrong = Vec::new();
    for (shape, name, coordinates, gradients) in SHAPES {
        if shadow && shape == Shape::TYPE_3D {
            continue;
        }
        let texture = Texture { shape, shadow };
        let name = format!("sampler{name}{}", if shadow { "Shadow" } else { "" });
        let reads = texture.reads(coordinates, offsets);
        let results = gpu.zeroed(reads.len() * 64 * 16);
        let picture = Binding::sampled(texture.create(gpu), gpu.sampler(sampler));
        let scene = Scene {
            fragment: &fragment_shader(&name, gradients, shadow, &reads),
            inputs: [Binding::storage(&results), picture].into(),
            colors: &[],
            ..Scene::default()
        };
        scene.draw(gpu, 3);
        for (read, results) in reads.iter().zip(results.read::<[f32; 4]>().chunks(64)) {
            let blends = mipmap_mode == vk::SamplerMipmapMode::LINEAR && read.level.is_some();
            let level = read.level.unwrap_or(0);
            wrong.extend((0..).zip(results).find_map(|(pixel, result)| {
                let [low, high] =
                    [level, level + u32::from(blends)].map(|it| texture.texel(read, pixel, it));
                let is_right = (0..4).all(|part| {
                    let step = high[part] - low[part];
                    // Levels of detail have six bits after the point.
                    (low[part] + SAMPLER_BIAS * step - result[part]).abs() <= step.abs() / 50.0
                });
                (!is_right).then(|| {
                    format!(
                        "{name}, {}, pixel {pixel}: {result:?} from {low:?} and {high:?}",
                        read.call
                    )
                })
            }));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

pub fn every_read_finds_its_texel(gpu: &Gpu) {
    check(gpu, false, vk::SamplerMipmapMode::NEAREST);
}

pub fn every_read_blends_two_levels(gpu: &Gpu) {
    check(gpu, false, vk::SamplerMipmapMode::LINEAR);
}

pub fn every_comparison_finds_its_texel(gpu: &Gpu) {
    check(gpu, true, vk::SamplerMipmapMode::NEAREST);
}

pub fn gathers_take_computed_and_separate_offsets(gpu: &Gpu) {
    let source = "RESULTS(vec4) AT(1) uniform sampler2D picture;
        void main() {
            const ivec2 apart[] = { ivec2(1, 0), ivec2(-8, 0), ivec2(7, 0), ivec2(2, 0) };
            results[0] = textureGatherOffset(picture, vec2(0.5), ivec2(gl_NumWorkGroups.xy) * -3, 0);
            results[1] = textureGatherOffset(picture, vec2(0.5), ivec2(gl_NumWorkGroups.xy) * 5, 1);
            results[2] = textureGatherOffsets(picture, vec2(0.5), apart, 0);
        }";
    let view = Texture {
        shape: Shape::TYPE_2D,
        shadow: false,
    }
    .create(gpu);
    let picture = Binding::sampled(view, gpu.sampler(Default::default()));
    assert_eq!(
        gpu.evaluate::<[f32; 4]>(source, [picture], 3),
        [
            [12.0, 13.0, 13.0, 12.0],
            [21.0, 21.0, 20.0, 20.0],
            [16.0, 7.0, 22.0, 17.0]
        ]
    );
}
