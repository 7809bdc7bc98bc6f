//! The frame: upload, the shadow map, the picture, and its way back to the host.

use std::mem::offset_of;

use ash::vk;
use russet_vulkan_client::{
    Commands, Gpu, Image, ImageDescription, Pass, PipelineDescription, Resource, Result,
};
use vk::{BufferUsageFlags as BufferUsage, ImageUsageFlags as Usage};
use zerocopy::IntoBytes;

use crate::scene::{self, Material, Placement, Scene, TEXTURE_SIZE_PX, Vertex};

const COLOR: vk::Format = vk::Format::R8G8B8A8_SRGB;
const DEPTH: vk::Format = vk::Format::D32_SFLOAT;
const SHADOW_MAP_SIZE_PX: u32 = 512;

/// The push constants of `shaders/scene.glsl`.
#[derive(zerocopy::Immutable, IntoBytes)]
#[repr(C)]
struct Constants {
    placement: Placement,
    spheres: [[f32; 4]; 4],
    aspect: f32,
    material: f32,
}

struct Images {
    materials: Image,
    shadow_map: Image,
    color: Image,
    depth: Image,
    picture: Image,
}

impl Images {
    fn new(gpu: &Gpu, size_px: [u32; 2]) -> Result<Self> {
        let plain = ImageDescription::plain;
        let multisampled = |format, usage| ImageDescription {
            samples: vk::SampleCountFlags::TYPE_4,
            ..plain(format, size_px, usage)
        };
        Ok(Self {
            materials: gpu.image(ImageDescription {
                levels: TEXTURE_SIZE_PX.ilog2() + 1,
                layers: Material::ALL.len() as u32,
                ..plain(
                    COLOR,
                    [TEXTURE_SIZE_PX; 2],
                    Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
                )
            })?,
            shadow_map: gpu.image(plain(
                DEPTH,
                [SHADOW_MAP_SIZE_PX; 2],
                Usage::DEPTH_STENCIL_ATTACHMENT | Usage::SAMPLED,
            ))?,
            color: gpu.image(multisampled(COLOR, Usage::COLOR_ATTACHMENT))?,
            depth: gpu.image(multisampled(DEPTH, Usage::DEPTH_STENCIL_ATTACHMENT))?,
            picture: gpu.image(plain(
                COLOR,
                size_px,
                Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC,
            ))?,
        })
    }
}

fn samplers(gpu: &Gpu) -> Result<(vk::Sampler, vk::Sampler)> {
    let material = vk::SamplerCreateInfo::default()
        .mipmap_mode(vk::SamplerMipmapMode::LINEAR)
        .max_lod(vk::LOD_CLAMP_NONE)
        .anisotropy_enable(true)
        .max_anisotropy(8.0);
    let shadow = vk::SamplerCreateInfo::default()
        .address_mode_u(vk::SamplerAddressMode::CLAMP_TO_BORDER)
        .address_mode_v(vk::SamplerAddressMode::CLAMP_TO_BORDER)
        .border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE)
        .compare_enable(true)
        .compare_op(vk::CompareOp::LESS_OR_EQUAL);
    Ok((gpu.sampler(material)?, gpu.sampler(shadow)?))
}

pub fn draw(gpu: &Gpu, scene: &Scene, size_px: [u32; 2]) -> Result<Vec<[u8; 4]>> {
    let Images {
        materials,
        shadow_map,
        color,
        depth,
        picture,
    } = &Images::new(gpu, size_px)?;
    let vertices = gpu.buffer(BufferUsage::VERTEX_BUFFER, scene.mesh.vertices.as_bytes())?;
    let indices = gpu.buffer(BufferUsage::INDEX_BUFFER, scene.mesh.indices.as_bytes())?;
    let texels = gpu.buffer(BufferUsage::TRANSFER_SRC, scene::texels().as_bytes())?;
    let pixels = gpu.buffer(
        BufferUsage::TRANSFER_DST,
        &vec![0; 4 * (size_px[0] * size_px[1]) as usize],
    )?;

    let (material_sampler, shadow_sampler) = samplers(gpu)?;
    let bindings = &gpu.bindings(
        &[
            Resource::Texture(materials, material_sampler),
            Resource::Texture(shadow_map, shadow_sampler),
        ],
        size_of::<Constants>(),
    )?;
    let description = PipelineDescription {
        layout: bindings.layout,
        vertex_shader: include_bytes!("../shaders/scene.vert.spv"),
        fragment_shader: include_bytes!("../shaders/scene.frag.spv"),
        attributes: &[
            (vk::Format::R32G32B32_SFLOAT, offset_of!(Vertex, position)),
            (vk::Format::R32G32B32_SFLOAT, offset_of!(Vertex, normal)),
            (vk::Format::R32G32_SFLOAT, offset_of!(Vertex, uv)),
        ],
        stride_bytes: size_of::<Vertex>(),
    };
    let shadow_pass = Pass {
        depth: shadow_map,
        color_and_resolve: None,
    };
    let main_pass = Pass {
        depth,
        color_and_resolve: Some((color, picture)),
    };
    let (shadow_pipeline, main_pipeline) = (
        gpu.pipeline(&description, &shadow_pass.target())?,
        gpu.pipeline(&description, &main_pass.target())?,
    );

    let draw_objects = |commands: &Commands, aspect| {
        for object in &scene.objects {
            let material = f32::from(object.material as u8);
            let constants = Constants {
                placement: object.placement,
                spheres: scene.spheres,
                aspect,
                material,
            };
            commands.draw(bindings, constants.as_bytes(), object.indices.clone());
        }
    };
    gpu.run(
        &[materials, shadow_map, color, depth, picture],
        |commands| {
            commands.upload_with_mipmaps(&texels, materials);
            commands.bind(bindings, &vertices, &indices);
            commands.render(&shadow_pass, shadow_pipeline, || {
                draw_objects(commands, 0.0)
            });
            commands.render(&main_pass, main_pipeline, || {
                draw_objects(commands, size_px[0] as f32 / size_px[1] as f32)
            });
            commands.download(picture, &pixels);
        },
    )?;
    Ok(gpu.read(&pixels).as_chunks().0.to_vec())
}
