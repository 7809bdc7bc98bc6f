//! As many descriptors as the device allows, and those that lead nowhere.

use ash::vk::{self, DescriptorType as Kind};
use zerocopy::IntoBytes;

use crate::harness::{Binding, Gpu, Inputs, Scene, image_descriptor, image_info};

/// A fragment shader with no attachments reads the last element of an array that is as long as the
/// limits allow. Its result goes through a pointer, which counts against none.
pub fn the_longest_arrays_are_indexed(gpu: &Gpu) {
    let limits = &gpu.limits;
    let count = limits.max_per_stage_resources;
    let others = [
        gpu.properties.v11.max_per_set_descriptors,
        limits.max_fragment_combined_output_resources,
        limits.max_per_stage_descriptor_samplers,
        limits.max_per_stage_descriptor_uniform_buffers,
        limits.max_per_stage_descriptor_storage_buffers,
        limits.max_per_stage_descriptor_sampled_images,
        limits.max_per_stage_descriptor_storage_images,
        limits.max_descriptor_set_samplers,
        limits.max_descriptor_set_uniform_buffers,
        limits.max_descriptor_set_storage_buffers,
        limits.max_descriptor_set_sampled_images,
        limits.max_descriptor_set_storage_images,
    ];
    assert_eq!(others, [count; 12]);

    fn ending_in<T: Clone>([filler, last]: [T; 2], count: u32) -> Vec<T> {
        [vec![filler; count as usize - 1], vec![last]].concat()
    }
    let sampler = gpu.sampler(Default::default());
    let buffers = [1u32, 42].map(|word| gpu.buffer(&[word]).whole());
    let images = [1u32, 42].map(|word| {
        let image = gpu.image(image_info(vk::Format::R32_UINT, 1, 1));
        gpu.upload(&image, &[word]);
        image_descriptor(image.view, sampler)
    });
    #[rustfmt::skip]
    let arrays = [
        (Kind::UNIFORM_BUFFER, "uniform Block { uint word; }", "all[last].word"),
        (Kind::STORAGE_BUFFER, "buffer Block { uint word; }", "all[last].word"),
        (Kind::COMBINED_IMAGE_SAMPLER, "uniform usampler2D", "texture(all[last], vec2(0)).x"),
        (Kind::STORAGE_IMAGE, "layout(r32ui) uniform uimage2D", "imageLoad(all[last], ivec2(0)).x"),
    ];
    for (kind, declaration, read) in arrays {
        let (array, result) = match kind {
            Kind::UNIFORM_BUFFER | Kind::STORAGE_BUFFER => (
                Binding::Buffers(kind, ending_in(buffers, count)),
                gpu.zeroed(4),
            ),
            _ => (
                Binding::Images(kind, ending_in(images, count)),
                gpu.zeroed(4),
            ),
        };
        let scene = Scene {
            fragment: &format!(
                "AT(0) {declaration} all[{count}];
                layout(buffer_reference) buffer Result {{ uint word; }};
                layout(push_constant) uniform Pushed {{ Result result; uint last; }};
                void main() {{ result.word = {read}; }}"
            ),
            inputs: Inputs {
                push_constants: [gpu.address(&result), u64::from(count) - 1]
                    .as_bytes()
                    .into(),
                ..[array].into()
            },
            colors: &[],
            ..Scene::default()
        };
        scene.draw(gpu, 3);
        assert_eq!(result.word(0), 42, "{kind:?}");
    }
}

pub fn every_set_has_dynamic_buffers_at_the_finest_alignment(gpu: &Gpu) {
    let limits = &gpu.limits;
    let words = gpu.buffer(&Vec::from_iter(0..1u32 << 13));
    let mut inputs = Inputs::from([]);
    inputs
        .sets
        .resize(limits.max_bound_descriptor_sets as usize, Vec::new());
    #[rustfmt::skip]
    let kinds = [
        (Kind::UNIFORM_BUFFER_DYNAMIC, "uniform", limits.max_descriptor_set_uniform_buffers_dynamic, limits.min_uniform_buffer_offset_alignment),
        (Kind::STORAGE_BUFFER_DYNAMIC, "buffer", limits.max_descriptor_set_storage_buffers_dynamic, limits.min_storage_buffer_offset_alignment),
    ];
    let (mut declarations, mut reads, mut expected) = (String::new(), String::new(), Vec::new());
    for (set, bindings) in inputs.sets.iter_mut().enumerate() {
        for (kind, storage, total, alignment) in kinds {
            let (count, name) = (
                total / limits.max_bound_descriptor_sets,
                format!("{storage}{set}"),
            );
            let binding = bindings.len() + usize::from(set == 0);
            declarations += &format!(
                "layout(set = {set}, binding = {binding}) {storage} B{name} {{ uvec4 words; }} {name}[{count}];"
            );
            let element = words.whole().offset(alignment).range(16);
            bindings.push(Binding::Buffers(kind, vec![element; count as usize]));
            for element in 0..count {
                let place = expected.len() as u32;
                reads += &format!("results[{place}] = {name}[{element}].words.w;");
                inputs.dynamic_offsets.push(place * alignment as u32);
                expected.push((place + 1) * alignment as u32 / 4 + 3);
            }
        }
    }
    assert_eq!(expected.len() as u32, kinds[0].2 + kinds[1].2);
    let source = format!("RESULTS(uint) {declarations} void main() {{ {reads} }}");
    assert_eq!(
        gpu.evaluate::<u32>(&source, inputs, expected.len()),
        expected
    );
}

pub fn the_most_inline_blocks_have_the_largest_size(gpu: &Gpu) {
    let v13 = &gpu.properties.v13;
    let (count, size) = (
        v13.max_descriptor_set_inline_uniform_blocks,
        v13.max_inline_uniform_block_size,
    );
    assert_eq!(v13.max_per_stage_descriptor_inline_uniform_blocks, count);
    assert_eq!(v13.max_inline_uniform_total_size, count * size);
    let (mut declarations, mut reads, mut blocks) = (String::new(), String::new(), Vec::new());
    let last = size / 4 - 1;
    for block in 1..=count {
        declarations += &format!(
            "layout(binding = {block}, std430) uniform B{block} {{ uint words{block}[{last} + 1]; }};"
        );
        reads += &format!("results[{block} - 1] = words{block}[{last}];");
        let mut words = vec![0; size as usize / 4];
        words[last as usize] = block;
        blocks.push(Binding::Inline(words.as_bytes().into()));
    }
    let source = format!("RESULTS(uint) {declarations} void main() {{ {reads} }}");
    let inputs = Inputs {
        sets: vec![blocks],
        ..Inputs::default()
    };
    let results = gpu.evaluate::<u32>(&source, inputs, count as usize);
    assert_eq!(results, Vec::from_iter(1..=count));
}

pub fn the_widest_ranges_reach_their_last_element(gpu: &Gpu) {
    let (limits, v13) = (&gpu.limits, &gpu.properties.v13);
    let alignment = limits.min_texel_buffer_offset_alignment;
    assert_eq!(v13.uniform_texel_buffer_offset_alignment_bytes, alignment);
    assert_eq!(v13.storage_texel_buffer_offset_alignment_bytes, alignment);
    let ending_in = |word: u32, offset: u64, range: u32| {
        let buffer = gpu.zeroed(offset as usize + range as usize);
        buffer.write(offset as usize + (range as usize & !3) - 4, &[word]);
        buffer.whole().offset(offset).range(range.into())
    };
    let texels = |kind, word| {
        let bytes = ending_in(word, alignment, 4 * limits.max_texel_buffer_elements);
        Binding::Texels(kind, gpu.texel_view(bytes, vk::Format::R32_UINT))
    };
    let bindings = [
        Binding::Buffers(
            Kind::UNIFORM_BUFFER,
            vec![ending_in(1, 0, limits.max_uniform_buffer_range)],
        ),
        Binding::Buffers(
            Kind::STORAGE_BUFFER,
            vec![ending_in(2, 0, limits.max_storage_buffer_range)],
        ),
        texels(Kind::UNIFORM_TEXEL_BUFFER, 3),
        texels(Kind::STORAGE_TEXEL_BUFFER, 4),
    ];
    let source = format!(
        "RESULTS(uvec4) layout(binding = 1, std430) uniform Constant {{ uint constant[{}]; }};
        AT(2) buffer Stored {{ uint stored[]; }};
        AT(3) uniform utextureBuffer fetched; layout(binding = 4, r32ui) uniform uimageBuffer loaded;
        void main() {{
            results[0] = uvec4(constant[constant.length() - 1], stored[stored.length() - 1],
                texelFetch(fetched, textureSize(fetched) - 1).x, imageLoad(loaded, imageSize(loaded) - 1).x);
        }}",
        limits.max_uniform_buffer_range / 4
    );
    assert_eq!(
        gpu.evaluate::<[u32; 4]>(&source, bindings, 1),
        [[1, 2, 3, 4]]
    );
}

/// Reads each kind of resource at the last element that it has, and at the first that it lacks.
const EDGES: &str = "RESULTS(uint[7]) layout(local_size_x = 2) in;
    layout(binding = 1, std430) uniform Constant { uint constant[1024]; };
    AT(2) buffer Stored { uint stored[]; };
    AT(3) uniform utextureBuffer fetched; layout(binding = 4, r32ui) uniform uimageBuffer loaded;
    AT(5) uniform utexture2D picture; layout(binding = 6, r32ui) uniform uimage2D canvas;
    void main() {
        int past = int(gl_LocalInvocationIndex), i = 63 + past;
        results[past] = uint[](constant[i], stored[i - 1], texelFetch(fetched, i).x, imageLoad(loaded, i).x,
            texelFetch(picture, ivec2(i, 0), 0).x, texelFetch(picture, ivec2(0), past).x, imageLoad(canvas, ivec2(0, past)).x);
        if (past == 1) {
            stored[i - 1] = 0; atomicAdd(stored[i], 1);
            imageStore(loaded, i, uvec4(0)); imageStore(canvas, ivec2(i, 0), uvec4(0));
        }
    }";

fn edges(
    gpu: &Gpu,
    [wide, narrow]: [vk::DescriptorBufferInfo; 2],
    texels: vk::BufferView,
    image: vk::ImageView,
) -> Vec<[u32; 7]> {
    let bindings = [
        Binding::Buffers(Kind::UNIFORM_BUFFER, vec![wide]),
        Binding::Buffers(Kind::STORAGE_BUFFER, vec![narrow]),
        Binding::Texels(Kind::UNIFORM_TEXEL_BUFFER, texels),
        Binding::Texels(Kind::STORAGE_TEXEL_BUFFER, texels),
        Binding::image(Kind::SAMPLED_IMAGE, image),
        Binding::image(Kind::STORAGE_IMAGE, image),
    ];
    gpu.evaluate(EDGES, bindings, 2)
}

pub fn beyond_a_resource_reads_give_zero_and_writes_vanish(gpu: &Gpu) {
    let grain = &gpu.properties.robustness2;
    let ranges = [256, 252];
    assert_eq!(
        ranges[0] % grain.robust_uniform_buffer_access_size_alignment,
        0
    );
    assert_eq!(
        ranges[1] % grain.robust_storage_buffer_access_size_alignment,
        0
    );
    let format = vk::Format::R32_UINT;
    let (sevens, image) = (
        gpu.buffer(&[7u32; 1024]),
        gpu.image(image_info(format, 64, 1)),
    );
    gpu.upload(&image, &[7u32; 64]);
    let ranges = ranges.map(|range| sevens.whole().range(range));
    let results = edges(gpu, ranges, gpu.texel_view(ranges[0], format), image.view);
    assert_eq!(results, [[7; 7], [0; 7]]);
    assert_eq!(sevens.read::<u32>(), [7; 1024]);
    gpu.expect(&image, |_, _, _| 7u32);
}

pub fn null_descriptors_read_as_zero(gpu: &Gpu) {
    let null = vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE);
    let results = edges(
        gpu,
        [null; 2],
        vk::BufferView::null(),
        vk::ImageView::null(),
    );
    assert_eq!(results, [[0; 7]; 2]);
}
