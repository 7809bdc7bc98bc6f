//! Samplers, views, and the largest images.

use ash::vk::{
    self, ComponentSwizzle as Swizzle, ImageAspectFlags as Aspect, ImageViewType as Shape,
};

use crate::harness::{
    Binding, FLOATS, GENERAL, Gpu, Image, LAYER, LEVELS, RGBA, Scene, always_write, image_info,
};

const FLOAT: vk::Format = vk::Format::R32_SFLOAT;

/// The value of an expression that reads `picture`, which has the type `sampler`.
fn read(gpu: &Gpu, sampler: &str, picture: Binding, expression: &str) -> [f32; 4] {
    let source = format!(
        "RESULTS(vec4) AT(1) uniform {sampler} picture; void main() {{ results[0] = vec4({expression}); }}"
    );
    gpu.evaluate(&source, [picture], 1)[0]
}

/// Each of its seven levels holds its own number.
fn numbered_levels(gpu: &Gpu) -> Image {
    let image = gpu.image(image_info(FLOAT, 64, 64).mip_levels(7));
    for level in 0..7 {
        gpu.upload_level(&image, Aspect::COLOR, level, &[level as f32; 64 * 64]);
    }
    image
}

pub fn anisotropy_keeps_a_sharper_level(gpu: &Gpu) {
    let (image, most) = (numbered_levels(gpu), gpu.limits.max_sampler_anisotropy);
    let levels = [1.0, 4.0, most].map(|probes| {
        let sampler = vk::SamplerCreateInfo::default()
            .min_filter(vk::Filter::LINEAR)
            .mag_filter(vk::Filter::LINEAR)
            .anisotropy_enable(true)
            .max_anisotropy(probes);
        let stretched = "textureGrad(picture, vec2(0.5), vec2(0.5, 0), vec2(0, 1.0 / 64))";
        read(
            gpu,
            "sampler2D",
            Binding::sampled(image.view, gpu.sampler(sampler)),
            stretched,
        )[0]
    });
    assert_eq!(levels, [5.0, 3.0, 5.0 - most.log2()]);
}

/// The model compiles the reads of a shader that has run for long enough, and must then still follow
/// each draw's own texture and sampler.
pub fn one_busy_shader_reads_textures_of_any_size_and_wrap(gpu: &Gpu) {
    use vk::SamplerAddressMode as Wrap;
    let cases = [
        ([100, 60], Wrap::REPEAT),
        ([37, 200], Wrap::REPEAT),
        ([37, 200], Wrap::CLAMP_TO_EDGE),
        ([64, 64], Wrap::MIRRORED_REPEAT),
    ];
    for ([width, height], wrap) in cases {
        let texture = gpu.image(image_info(vk::Format::R32_UINT, width, height));
        gpu.upload(&texture, &Vec::from_iter(0..width * height));
        let sampler = vk::SamplerCreateInfo::default()
            .address_mode_u(wrap)
            .address_mode_v(wrap);
        let scene = Scene {
            fragment: "layout(binding = 0) uniform usampler2D picture; OUT(0) uint texel;
                void main() { texel = texture(picture, gl_FragCoord.xy / textureSize(picture, 0)).x; }",
            inputs: [Binding::sampled(texture.view, gpu.sampler(sampler))].into(),
            colors: &[vk::Format::R32_UINT],
            size_px: [256, 256],
            ..Scene::default()
        };
        let wrapped = |at: u32, size: u32| match wrap {
            Wrap::CLAMP_TO_EDGE => at.min(size - 1),
            Wrap::MIRRORED_REPEAT if at / size % 2 == 1 => size - 1 - at % size,
            _ => at % size,
        };
        gpu.expect(&scene.draw(gpu, 3)[0], |x, y, _| {
            wrapped(y, height) * width + wrapped(x, width)
        });
    }
}

pub fn filters_have_their_precision_and_the_widest_bias(gpu: &Gpu) {
    let (limits, linear) = (&gpu.limits, vk::Filter::LINEAR);
    let bias = limits.max_sampler_lod_bias;
    let [texel_step, level_step] = [
        limits.sub_texel_precision_bits,
        limits.mipmap_precision_bits,
    ]
    .map(|bits| 0.5f32.powi(bits as i32));
    let sampler = vk::SamplerCreateInfo::default()
        .min_filter(linear)
        .mag_filter(linear);
    let ramp = gpu.image(image_info(FLOAT, 2, 1));
    gpu.upload(&ramp, &[0f32, 1.0]);
    let between = format!("textureLod(picture, vec2(0.25 + {texel_step} * 1.5, 0.5), 0)");
    let picture = Binding::sampled(ramp.view, gpu.sampler(sampler));
    assert_eq!(
        read(gpu, "sampler2D", picture, &between)[0],
        3.0 * texel_step
    );

    let sampler = sampler
        .mipmap_mode(vk::SamplerMipmapMode::LINEAR)
        .mip_lod_bias(-bias);
    let between = format!("textureLod(picture, vec2(0.5), {bias} + 2 + {level_step})");
    let picture = Binding::sampled(numbered_levels(gpu).view, gpu.sampler(sampler));
    assert_eq!(
        read(gpu, "sampler2D", picture, &between)[0],
        2.0 + level_step
    );
}

pub fn a_texture_mirrors_once_and_then_clamps(gpu: &Gpu) {
    let ramp = gpu.image(image_info(FLOAT, 4, 1));
    gpu.upload(&ramp, &[0f32, 1.0, 2.0, 3.0]);
    let sampler = vk::SamplerCreateInfo::default()
        .address_mode_u(vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE);
    let reads = [-1.9, -0.3, 0.6, 1.6].map(|u| format!("textureLod(picture, vec2({u}), 0).x"));
    let picture = Binding::sampled(ramp.view, gpu.sampler(sampler));
    assert_eq!(
        read(gpu, "sampler2D", picture, &reads.join(",")),
        [3.0, 1.0, 2.0, 3.0]
    );
}

pub fn the_last_of_the_most_custom_borders_is_swizzled(gpu: &Gpu) {
    let count = gpu.limits.max_sampler_allocation_count;
    assert_eq!(
        count,
        gpu.properties.borders.max_custom_border_color_samplers
    );
    let samplers = Vec::from_iter((1..=count).map(|number| {
        let float32 = [0.25, 0.5, number as f32 / count as f32, 0.75];
        let mut border = vk::SamplerCustomBorderColorCreateInfoEXT::default()
            .custom_border_color(vk::ClearColorValue { float32 });
        let sampler = vk::SamplerCreateInfo::default()
            .address_mode_u(vk::SamplerAddressMode::CLAMP_TO_BORDER)
            .border_color(vk::BorderColor::FLOAT_CUSTOM_EXT);
        gpu.sampler(sampler.push_next(&mut border))
    }));
    let swizzle = vk::ComponentMapping {
        r: Swizzle::B,
        g: Swizzle::ZERO,
        b: Swizzle::A,
        a: Swizzle::R,
    };
    let image = gpu.image(image_info(FLOATS, 1, 1));
    let view = gpu.view_as(image.view_info(Shape::TYPE_2D).components(swizzle));
    let picture = Binding::sampled(view, samplers[samplers.len() - 1]);
    let border = read(gpu, "sampler2D", picture, "textureLod(picture, vec2(2), 0)");
    assert_eq!(border, [1.0, 0.0, 0.75, 0.25]);
}

pub fn the_largest_images_reach_their_last_texel(gpu: &Gpu) {
    let limits = &gpu.limits;
    let (flat, deep) = (limits.max_image_dimension2_d, limits.max_image_dimension3_d);
    let (cube, layers) = (
        limits.max_image_dimension_cube,
        limits.max_image_array_layers,
    );
    #[rustfmt::skip]
    let images = [
        (Shape::TYPE_1D, [limits.max_image_dimension1_d, 1, 1], 1, "1D", "1.0"),
        (Shape::TYPE_2D, [flat, flat, 1], 1, "2D", "vec2(1)"),
        (Shape::TYPE_2D_ARRAY, [2, 2, 1], layers, "2DArray", "vec3(1, 1, 1e6)"),
        (Shape::TYPE_3D, [deep, deep, 2], 1, "3D", "vec3(1)"),
        (Shape::TYPE_3D, [2, 2, deep], 1, "3D", "vec3(1)"),
        (Shape::CUBE, [cube, cube, 1], 6, "Cube", "vec3(-0.99999, -0.99999, -1)"),
    ];
    let edge = vk::SamplerAddressMode::CLAMP_TO_EDGE;
    let sampler = vk::SamplerCreateInfo::default()
        .address_mode_u(edge)
        .address_mode_v(edge);
    let (sampler, white) = (
        gpu.sampler(sampler.address_mode_w(edge)),
        gpu.buffer(&[255u8; 4]),
    );
    for (shape, [width, height, depth], layers, name, corner) in images {
        let info = image_info(vk::Format::R8_UNORM, width, height).array_layers(layers);
        let image = gpu.image(match shape {
            Shape::TYPE_1D => info.image_type(vk::ImageType::TYPE_1D),
            Shape::TYPE_3D => info
                .image_type(vk::ImageType::TYPE_3D)
                .extent(info.extent.depth(depth)),
            Shape::CUBE => info.flags(vk::ImageCreateFlags::CUBE_COMPATIBLE),
            _ => info,
        });
        let [x, y, z] = [width, height, depth].map(|edge| edge as i32 - 1);
        let last = [vk::BufferImageCopy::default()
            .image_subresource(LAYER.base_array_layer(layers - 1).layer_count(1))
            .image_offset(vk::Offset3D { x, y, z })
            .image_extent(vk::Extent3D {
                width: 1,
                height: 1,
                depth: 1,
            })];
        gpu.run(|commands| unsafe {
            gpu.cmd_copy_buffer_to_image(commands, white.handle, image.handle, GENERAL, &last)
        });
        let picture = Binding::sampled(gpu.view_as(image.view_info(shape)), sampler);
        let corner = format!("textureLod(picture, {corner}, 0)");
        let texel = read(gpu, &format!("sampler{name}"), picture, &corner);
        assert_eq!(
            texel,
            [1.0, 0.0, 0.0, 1.0],
            "{name} of {width}, {height}, {depth}"
        );
    }
}

pub fn a_slice_of_a_volume_is_drawn_upside_down(gpu: &Gpu) {
    let info = image_info(FLOATS, 8, 8).flags(vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE);
    let volume = gpu.image(
        info.image_type(vk::ImageType::TYPE_3D)
            .extent(info.extent.depth(3)),
    );
    gpu.clear(&volume);
    let middle = LEVELS.base_array_layer(1).layer_count(1).level_count(1);
    let view = gpu.view_as(volume.view_info(Shape::TYPE_2D).subresource_range(middle));
    let scene = Scene {
        vertex: "void main() { gl_Position = COVER(0) + vec4(0, 1, 0, 0); }",
        viewports: &[vk::Viewport::default().y(8.0).width(8.0).height(-8.0)],
        ..Scene::default()
    };
    scene.draw_on(gpu, &[Image { view, ..volume }], |commands| unsafe {
        gpu.cmd_draw(commands, 3, 1, 0, 0)
    });
    gpu.expect(&volume, |_, y, z| [f32::from(z == 1 && y < 4); 4]);
}

pub fn views_reinterpret_texels_and_blocks(gpu: &Gpu) {
    type Flags = vk::ImageCreateFlags;
    let (bytes, sampler) = (Vec::from_iter(0..32u8), gpu.sampler(Default::default()));
    for (format, view_format, width, height, flags, last) in [
        (
            RGBA,
            vk::Format::R16G16_UINT,
            4,
            2,
            Flags::empty(),
            [0x1d1c, 0x1f1e],
        ),
        (
            vk::Format::BC1_RGB_UNORM_BLOCK,
            vk::Format::R16G16B16A16_UINT,
            8,
            8,
            Flags::BLOCK_TEXEL_VIEW_COMPATIBLE | Flags::EXTENDED_USAGE,
            [0x1918, 0x1b1a],
        ),
    ] {
        let formats = [format, view_format];
        let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
        let info = image_info(format, width, height).flags(flags | Flags::MUTABLE_FORMAT);
        let image = gpu.image(info.push_next(&mut list));
        gpu.upload(&image, &bytes);
        let view = gpu.view_as(image.view_info(Shape::TYPE_2D).format(view_format));
        let corner = "texelFetch(picture, textureSize(picture, 0) - 1, 0)";
        let texel = read(gpu, "usampler2D", Binding::sampled(view, sampler), corner);
        assert_eq!(
            texel[..2],
            last.map(|half: u16| f32::from(half)),
            "{format:?}"
        );
    }
}

pub fn exported_stencil_is_sampled_with_a_swizzle_of_one(gpu: &Gpu) {
    let format = vk::Format::D32_SFLOAT_S8_UINT;
    let usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT | vk::ImageUsageFlags::SAMPLED;
    let mut stencil = vk::ImageStencilUsageCreateInfo::default().stencil_usage(usage);
    let image = gpu.image(image_info(format, 8, 8).push_next(&mut stencil));
    let scene = Scene {
        fragment: "void main() { gl_FragStencilRefARB = int(gl_FragCoord.x) * 30; }",
        tests: always_write(),
        colors: &[],
        depth_stencil: format,
        ..Scene::default()
    };
    scene.draw_on(gpu, &[image], |commands| unsafe {
        gpu.cmd_draw(commands, 3, 1, 0, 0)
    });
    let swizzle = vk::ComponentMapping {
        r: Swizzle::ONE,
        g: Swizzle::R,
        b: Swizzle::ZERO,
        a: Swizzle::ONE,
    };
    let view = image.view_info(Shape::TYPE_2D).components(swizzle);
    let view = gpu.view_as(view.subresource_range(LEVELS.aspect_mask(Aspect::STENCIL)));
    let picture = Binding::sampled(view, gpu.sampler(Default::default()));
    let texel = read(
        gpu,
        "usampler2D",
        picture,
        "texelFetch(picture, ivec2(7), 0)",
    );
    assert_eq!(texel, [1.0, 210.0, 0.0, 1.0]);
}
