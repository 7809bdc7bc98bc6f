//! A grid of cells: one draw for each, with another pipeline and descriptor set, or one for all.

use anyhow::Result;
use ash::vk;
use russet_vulkan_client::{ImageDescription, Pass, PipelineDescription, Resource};
use vk::{BufferUsageFlags as BufferUsage, ImageUsageFlags as Usage};
use zerocopy::IntoBytes;

use crate::Rig;

const COLOR: vk::Format = vk::Format::R8G8B8A8_UNORM;
const CORNERS: [[f32; 2]; 4] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]];
const INDICES: [u16; 6] = [0, 1, 2, 2, 1, 3];
const MATERIALS: [[u8; 4]; 3] = [[255, 0, 0, 255], [255, 255, 0, 255], [0, 51, 255, 255]];
/// The second swaps red and blue.
const SHADERS: [&str; 2] = ["plain.frag", "swapped.frag"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Draws {
    OneForEach,
    OneForAll,
}

/// Each cell is two triangles that cover one pixel of a square.
pub fn grid(rig: &Rig, side: u32, draws: Draws) -> Result<()> {
    let gpu = &rig.gpu;
    let image = |format, samples, usage| {
        gpu.image(ImageDescription {
            samples,
            ..ImageDescription::plain(format, [side; 2], usage)
        })
    };
    let [one, four] = [vk::SampleCountFlags::TYPE_1, vk::SampleCountFlags::TYPE_4];
    let color = &image(COLOR, four, Usage::COLOR_ATTACHMENT)?;
    let depth = &image(
        vk::Format::D32_SFLOAT,
        four,
        Usage::DEPTH_STENCIL_ATTACHMENT,
    )?;
    let picture = &image(COLOR, one, Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC)?;
    let pass = Pass {
        depth,
        color_and_resolve: Some((color, picture)),
    };
    let vertices = gpu.buffer(BufferUsage::VERTEX_BUFFER, CORNERS.as_bytes())?;
    let indices = gpu.buffer(BufferUsage::INDEX_BUFFER, INDICES.as_bytes())?;

    let mut materials = Vec::new();
    for material in MATERIALS {
        let channels = material.map(|byte| f32::from(byte) / 255.0);
        let uniforms = gpu.buffer(BufferUsage::UNIFORM_BUFFER, channels.as_bytes())?;
        materials.push(gpu.bindings(&[Resource::Uniforms(&uniforms)], size_of::<[u32; 2]>())?);
    }
    let mut pipelines = Vec::new();
    for shader in SHADERS {
        let description = PipelineDescription {
            layout: materials[0].layout,
            vertex_shader: &rig.shader("cell.vert")?,
            fragment_shader: &rig.shader(shader)?,
            attributes: &[(vk::Format::R32G32_SFLOAT, 0)],
            stride_bytes: size_of_val(&CORNERS[0]),
        };
        pipelines.push(gpu.pipeline(&description, &pass.target())?);
    }

    rig.time(&[color, depth, picture], |commands| {
        commands.bind(&materials[0], &vertices, &indices);
        commands.render(&pass, pipelines[0], || {
            if draws == Draws::OneForAll {
                let indices = 0..INDICES.len() as u32;
                return commands.draw_instances(
                    &materials[0],
                    [0, side].as_bytes(),
                    indices,
                    side * side,
                );
            }
            for cell in 0..side * side {
                let material = &materials[cell as usize % MATERIALS.len()];
                commands.switch(pipelines[cell as usize % SHADERS.len()], material);
                commands.draw(material, [cell, side].as_bytes(), 0..INDICES.len() as u32);
            }
        });
    })?;

    let expected = (0..(side * side) as usize).flat_map(|cell| {
        let cell = if draws == Draws::OneForAll { 0 } else { cell };
        let [r, g, b, a] = MATERIALS[cell % MATERIALS.len()];
        [[r, g, b, a], [b, g, r, a]][cell % SHADERS.len()]
    });
    let expected = Vec::from_iter(expected);
    let pixels = gpu.buffer(BufferUsage::TRANSFER_DST, &vec![0; expected.len()])?;
    gpu.run(&[], |commands| commands.download(picture, &pixels))?;
    rig.check(gpu.read(&pixels) == expected, "the picture")
}
