//! Formats as vertex attributes and as texel buffers.

use ash::vk::{self, DescriptorType as Kind, FormatFeatureFlags2 as Features};

use super::{BLOCKS, Check, Subject};
use crate::harness::{Binding, Buffer, Scene, buffer_info, raster};

pub(super) const CHECKS: &[Check] = &[
    (&[Features::VERTEX_BUFFER], attributes),
    (&[Features::UNIFORM_TEXEL_BUFFER], fetch),
    (
        &[
            Features::STORAGE_READ_WITHOUT_FORMAT,
            Features::STORAGE_TEXEL_BUFFER,
        ],
        load,
    ),
    (&[Features::STORAGE_WRITE_WITHOUT_FORMAT], store),
    (&[Features::STORAGE_TEXEL_BUFFER_ATOMIC], add_atomically),
];

fn attributes(it: &Subject) -> Result<(), String> {
    let (gpu, bytes) = (it.gpu, &it.picture.bytes);
    let bindings =
        [vk::VertexInputBindingDescription::default().stride(bytes.len() as u32 / BLOCKS)];
    let attributes = [vk::VertexInputAttributeDescription::default().format(it.format)];
    let results = gpu.zeroed(16 * BLOCKS as usize);
    let scene = Scene {
        vertex: &it.typed("RESULTS(#vec4) IN(0) #vec4 value; void main() { results[gl_VertexIndex] = value; gl_PointSize = 1; }"),
        inputs: [Binding::storage(&results)].into(),
        vertex_input: vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes),
        topology: vk::PrimitiveTopology::POINT_LIST,
        raster: raster().rasterizer_discard_enable(true),
        colors: &[],
        ..Scene::default()
    };
    scene.draw_with(gpu, |commands| unsafe {
        gpu.cmd_bind_vertex_buffers(commands, 0, &[gpu.buffer(bytes).handle], &[0]);
        gpu.cmd_draw(commands, BLOCKS, 1, 0, 0);
    });
    it.expect(&it.picture.colors_of(&results.read()))
}

fn texels(it: &Subject, kind: Kind, buffer: &Buffer) -> Binding {
    Binding::Texels(kind, it.gpu.texel_view(buffer.whole(), it.format))
}

fn fetch(it: &Subject) -> Result<(), String> {
    // A buffer for any use would need a format that can be stored too.
    let (bytes, usage) = (
        &it.picture.bytes,
        vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER,
    );
    let memory = it
        .gpu
        .memory(vk::MemoryAllocateInfo::default().allocation_size(4096));
    let buffer = it
        .gpu
        .buffer_in(memory, buffer_info(bytes.len()).usage(usage));
    buffer.write(0, bytes);
    let texels = texels(it, Kind::UNIFORM_TEXEL_BUFFER, &buffer);
    it.expect(&it.for_each_block(
        "uniform #textureBuffer texels",
        texels,
        "results[i] = texelFetch(texels, i)",
    ))
}

fn load(it: &Subject) -> Result<(), String> {
    let texels = texels(
        it,
        Kind::STORAGE_TEXEL_BUFFER,
        &it.gpu.buffer(&it.picture.bytes),
    );
    it.expect(&it.for_each_block(
        "readonly uniform #imageBuffer texels",
        texels,
        "results[i] = imageLoad(texels, i)",
    ))
}

fn store(it: &Subject) -> Result<(), String> {
    let buffer = it.gpu.zeroed(it.picture.bytes.len());
    let texels = texels(it, Kind::STORAGE_TEXEL_BUFFER, &buffer);
    it.for_each_block(
        "writeonly uniform #imageBuffer texels",
        texels,
        "imageStore(texels, i, given[i])",
    );
    it.expect(&it.picture.decode(&buffer.read()))
}

fn add_atomically(it: &Subject) -> Result<(), String> {
    let buffer = it.gpu.buffer(&it.picture.bytes);
    it.expect(&it.for_each_block(
        &format!("{} uniform #imageBuffer texels", it.atomic_layout()),
        texels(it, Kind::STORAGE_TEXEL_BUFFER, &buffer),
        "results[i] = #vec4(imageAtomicAdd(texels, i, given[i].x), 0, 0, 1)",
    ))?;
    it.expect_doubled(&buffer.read())
}
