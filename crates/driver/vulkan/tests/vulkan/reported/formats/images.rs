//! Formats in images.

use ash::vk::{
    self, DescriptorType as Kind, FormatFeatureFlags2 as Features, ImageAspectFlags as Aspect,
};

use super::{Check, Class, Home, Subject};
use crate::harness::{
    Binding, FLOATS, GENERAL, Image, LAYER, LEVELS, Scene, always_write, blend, image_info,
    multisample,
};

pub(super) const CHECKS: &[Check] = &[
    (&[Features::SAMPLED_IMAGE, Features::TRANSFER_DST], sample),
    (&[Features::SAMPLED_IMAGE], sample_lines_and_volumes),
    (&[Features::TRANSFER_SRC], copy_out),
    (&[Features::SAMPLED_IMAGE_FILTER_LINEAR], filter),
    (&[Features::SAMPLED_IMAGE_DEPTH_COMPARISON], compare_depth),
    (
        &[
            Features::STORAGE_READ_WITHOUT_FORMAT,
            Features::STORAGE_IMAGE,
        ],
        load,
    ),
    (&[Features::STORAGE_WRITE_WITHOUT_FORMAT], store),
    (&[Features::STORAGE_IMAGE_ATOMIC], add_atomically),
    (&[Features::COLOR_ATTACHMENT], draw),
    (&[Features::COLOR_ATTACHMENT_BLEND], draw_blended),
    (&[Features::DEPTH_STENCIL_ATTACHMENT], draw),
    (&[Features::COLOR_ATTACHMENT], draw_samples),
    (&[Features::DEPTH_STENCIL_ATTACHMENT], draw_samples),
    (&[Features::BLIT_SRC], blit_out),
    (&[Features::BLIT_DST], blit_in),
];

impl Subject<'_> {
    fn empty(&self) -> Image {
        let [width, height] = self.picture.block_px;
        let info = image_info(self.format, 4 * width, 2 * height);
        match self.home {
            Home::Shared { modifier } => {
                let modifiers = [modifier];
                let mut list = vk::ImageDrmFormatModifierListCreateInfoEXT::default()
                    .drm_format_modifiers(&modifiers);
                self.gpu.image(
                    info.tiling(vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT)
                        .push_next(&mut list),
                )
            }
            Home::Image(tiling) => self.gpu.image(info.tiling(tiling)),
            Home::Buffer => unreachable!(),
        }
    }

    /// What an optimal image of this type can be, if the subject is optimal and it can be at all.
    fn limits(&self, kind: vk::ImageType) -> Option<vk::ImageFormatProperties> {
        let (instance, physical, tiling) = (
            &self.gpu.instance,
            self.gpu.physical,
            vk::ImageTiling::OPTIMAL,
        );
        let (usage, flags) = (vk::ImageUsageFlags::SAMPLED, Default::default());
        let limits = unsafe {
            instance.get_physical_device_image_format_properties(
                physical,
                self.format,
                kind,
                tiling,
                usage,
                flags,
            )
        };
        limits.ok().filter(|_| self.home == Home::Image(tiling))
    }

    fn filled(&self) -> Image {
        let image = self.empty();
        self.gpu
            .upload_level(&image, self.picture.aspect, 0, &self.picture.bytes);
        image
    }

    fn bytes_of(&self, image: &Image) -> Vec<u8> {
        self.gpu
            .download(image, self.picture.aspect, self.picture.bytes.len())
            .read()
    }

    fn expect_in(&self, image: &Image) -> Result<(), String> {
        self.expect(&self.picture.decode(&self.bytes_of(image)))
    }

    fn sampled(&self, sampler: vk::SamplerCreateInfo) -> Binding {
        let view = self.gpu.aspect_view(&self.filled(), self.picture.aspect);
        Binding::sampled(view, self.gpu.sampler(sampler))
    }

    /// The other side of a blit: 32 bits a channel, or for depth and stencil the same format.
    fn partner(&self) -> Image {
        let format = match self.picture.class {
            _ if self.picture.aspect != Aspect::COLOR => self.format,
            Class::Float => FLOATS,
            Class::Unsigned => vk::Format::R32G32B32A32_UINT,
            Class::Signed => vk::Format::R32G32B32A32_SINT,
        };
        self.gpu.image(image_info(format, 4, 2))
    }

    fn blit(&self, from: &Image, to: &Image) {
        let corners = |image: &Image| {
            let [x, y] = [image.extent.width, image.extent.height].map(u32::cast_signed);
            [vk::Offset3D::default(), vk::Offset3D { x, y, z: 1 }]
        };
        let layer = LAYER.aspect_mask(self.picture.aspect);
        let whole = [vk::ImageBlit {
            src_subresource: layer,
            src_offsets: corners(from),
            dst_subresource: layer,
            dst_offsets: corners(to),
        }];
        self.gpu.run(|commands| unsafe {
            self.gpu.cmd_blit_image(
                commands,
                from.handle,
                GENERAL,
                to.handle,
                GENERAL,
                &whole,
                vk::Filter::NEAREST,
            )
        });
    }

    /// Draws the picture's colours over `target`, taking each from the block `source`.
    fn draw_over(
        &self,
        target: Image,
        samples: u32,
        source: &str,
        blends: &[vk::PipelineColorBlendAttachmentState],
    ) {
        let (output, statement) = match self.picture.aspect {
            Aspect::DEPTH => ("", "gl_FragDepth = value.x"),
            Aspect::STENCIL => ("", "gl_FragStencilRefARB = int(value.x)"),
            _ => ("OUT(0) #vec4 color;", "color = value"),
        };
        let (formats, is_color) = ([self.format], self.picture.aspect == Aspect::COLOR);
        let scene = Scene {
            fragment: &self.typed(&format!(
                "RESULTS(#vec4) {output}
                void main() {{ int i = int(gl_FragCoord.y) * 4 + int(gl_FragCoord.x); #vec4 value = results[{source}]; {statement}; }}"
            )),
            inputs: [Binding::storage(&self.gpu.buffer(&self.picture.words()))].into(),
            multisample: multisample(samples),
            tests: always_write(),
            blends,
            colors: &formats[..usize::from(is_color)],
            depth_stencil: if is_color { vk::Format::UNDEFINED } else { self.format },
            size_px: [4, 2],
            ..Scene::default()
        };
        scene.draw_on(self.gpu, &[target], |commands| unsafe {
            self.gpu.cmd_draw(commands, 3, 1, 0, 0)
        });
    }

    /// Each colour must be the mean of a block's and that of its neighbour in a pair.
    fn expect_means(&self, found: &[[f64; 4]]) -> Result<(), String> {
        let colors = &self.picture.colors;
        let mean =
            |block: usize| [0, 1, 2, 3].map(|it| colors[block][it].midpoint(colors[block ^ 1][it]));
        self.compare(found, &Vec::from_iter((0..colors.len()).map(mean)), 1.0)
    }
}

fn sample(it: &Subject) -> Result<(), String> {
    // The last texel of each block, which a wrong block size would miss.
    let read = "results[i] = textureLod(picture, (block + 0.98) / vec2(4, 2), 0)";
    it.expect(&it.for_each_block(
        "uniform #sampler2D picture",
        it.sampled(Default::default()),
        read,
    ))
}

fn sample_lines_and_volumes(it: &Subject) -> Result<(), String> {
    let [width, height] = it.picture.block_px;
    #[rustfmt::skip]
    let shapes = [
        (vk::ImageType::TYPE_1D, vk::ImageViewType::TYPE_1D, [8 * width, 1, 1], "1D", "(i + 0.98) / 8"),
        (vk::ImageType::TYPE_3D, vk::ImageViewType::TYPE_3D, [4 * width, height, 2], "3D", "(vec3(block.x, 0, block.y) + 0.98) / vec3(4, 1, 2)"),
    ];
    let mut possible = shapes
        .into_iter()
        .filter(|shape| it.limits(shape.0).is_some());
    possible.try_for_each(|(kind, view_kind, [width, height, depth], name, place)| {
        let (gpu, aspect, info) = (
            it.gpu,
            it.picture.aspect,
            image_info(it.format, width, height),
        );
        let image = gpu.image(info.image_type(kind).extent(info.extent.depth(depth)));
        gpu.upload_level(&image, aspect, 0, &it.picture.bytes);
        let view = gpu.view_as(
            image
                .view_info(view_kind)
                .subresource_range(LEVELS.aspect_mask(aspect)),
        );
        it.expect(&it.for_each_block(
            &format!("uniform #sampler{name} picture"),
            Binding::sampled(view, gpu.sampler(Default::default())),
            &format!("results[i] = textureLod(picture, {place}, 0)"),
        ))
    })
}

fn copy_out(it: &Subject) -> Result<(), String> {
    let bytes = it.bytes_of(&it.filled());
    (bytes == it.picture.bytes)
        .then_some(())
        .ok_or(format!("the bytes became {bytes:?}"))
}

fn filter(it: &Subject) -> Result<(), String> {
    if it.picture.aspect == Aspect::STENCIL {
        return Ok(());
    }
    let sampler = vk::SamplerCreateInfo::default()
        .min_filter(vk::Filter::LINEAR)
        .mag_filter(vk::Filter::LINEAR);
    let read = "results[i] = textureLod(picture, vec2(block.x | 1, block.y + 0.5) / vec2(4, 2), 0)";
    it.expect_means(&it.for_each_block("uniform sampler2D picture", it.sampled(sampler), read))
}

fn compare_depth(it: &Subject) -> Result<(), String> {
    if it.picture.aspect == Aspect::STENCIL {
        return Ok(());
    }
    let sampler = vk::SamplerCreateInfo::default()
        .compare_enable(true)
        .compare_op(vk::CompareOp::LESS);
    let read = "for (int side = 0; side < 2; side++)
        results[i][side] = textureLod(picture, vec3((block + 0.5) / vec2(4, 2), given[i].x + (side - 0.5) / 1000), 0)";
    let found = it.for_each_block("uniform sampler2DShadow picture", it.sampled(sampler), read);
    it.compare(&found, &vec![[1.0, 0.0, 0.0, 0.0]; found.len()], 0.0)
}

fn load(it: &Subject) -> Result<(), String> {
    let canvas = Binding::image(Kind::STORAGE_IMAGE, it.filled().view);
    it.expect(&it.for_each_block(
        "readonly uniform #image2D canvas",
        canvas,
        "results[i] = imageLoad(canvas, block)",
    ))
}

fn store(it: &Subject) -> Result<(), String> {
    let image = it.empty();
    let canvas = Binding::image(Kind::STORAGE_IMAGE, image.view);
    it.for_each_block(
        "writeonly uniform #image2D canvas",
        canvas,
        "imageStore(canvas, block, given[i])",
    );
    it.expect_in(&image)
}

fn add_atomically(it: &Subject) -> Result<(), String> {
    let image = it.filled();
    it.expect(&it.for_each_block(
        &format!("{} uniform #image2D canvas", it.atomic_layout()),
        Binding::image(Kind::STORAGE_IMAGE, image.view),
        "results[i] = #vec4(imageAtomicAdd(canvas, block, given[i].x), 0, 0, 1)",
    ))?;
    it.expect_doubled(&it.bytes_of(&image))
}

fn draw(it: &Subject) -> Result<(), String> {
    let image = it.empty();
    it.draw_over(image, 1, "i", &[]);
    it.expect_in(&image)
}

fn draw_samples(it: &Subject) -> Result<(), String> {
    let counts = it
        .limits(vk::ImageType::TYPE_2D)
        .map_or(0, |limits| limits.sample_counts.as_raw());
    let mut counts = (1..7)
        .map(|bit| 1 << bit)
        .filter(|count| counts & count != 0);
    counts.try_for_each(|count| {
        let samples = vk::SampleCountFlags::from_raw(count);
        let image = it.gpu.image(image_info(it.format, 4, 2).samples(samples));
        it.draw_over(image, count, "i ^ gl_SampleID", &[]);
        it.expect(&it.for_each_block(
            "uniform #texture2DMS picture",
            Binding::image(Kind::SAMPLED_IMAGE, it.gpu.aspect_view(&image, it.picture.aspect)),
            "int last = textureSamples(picture) - 1; results[i ^ last] = texelFetch(picture, block, last)",
        ))
    })
}

fn draw_blended(it: &Subject) -> Result<(), String> {
    let (image, half) = (it.filled(), vk::BlendFactor::CONSTANT_COLOR);
    it.draw_over(image, 1, "i ^ 1", &[blend(half, half)]);
    it.expect_means(&it.picture.decode(&it.bytes_of(&image)))
}

fn blit_out(it: &Subject) -> Result<(), String> {
    let partner = it.partner();
    it.blit(&it.filled(), &partner);
    match it.picture.aspect {
        Aspect::COLOR => it.expect(
            &it.picture
                .colors_of(&it.gpu.pixels(&partner, Aspect::COLOR)),
        ),
        _ => it.expect_in(&partner),
    }
}

fn blit_in(it: &Subject) -> Result<(), String> {
    let (partner, image) = (it.partner(), it.empty());
    match it.picture.aspect {
        Aspect::COLOR => it.gpu.upload(&partner, &it.picture.words()),
        aspect => it.gpu.upload_level(&partner, aspect, 0, &it.picture.bytes),
    }
    it.blit(&partner, &image);
    it.expect_in(&image)
}
