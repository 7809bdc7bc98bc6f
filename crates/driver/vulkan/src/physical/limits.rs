//! The limits of Vulkan 1.0.

use ash::vk;
use russet_pipeline::limits as shader;

pub const SAMPLE_COUNTS: vk::SampleCountFlags = vk::SampleCountFlags::from_raw(1 | 2 | 4);
pub const MAX_IMAGE_EDGE_PX: u32 = 1 << 14;
pub const MAX_IMAGE_LAYERS: u32 = 1 << 11;
/// The largest buffer, image or allocation.
pub const MAX_RESOURCE_BYTES: u64 = 1 << 32;
/// Descriptors are bytes in memory, so this is simply as many as the tests use.
pub const MAX_DESCRIPTORS: u32 = 1 << 16;
/// Every colour attachment of an earlier subpass, its depth and its stencil.
pub const MAX_INPUT_ATTACHMENTS: u32 = shader::MAX_COLOR_ATTACHMENTS as u32 + 2;
/// Uniform and storage buffers share the dynamic offsets equally.
pub const MAX_DYNAMIC_BUFFERS_OF_A_KIND: u32 = shader::MAX_DYNAMIC_BUFFERS as u32 / 2;
pub const SUBGROUP_LANES: u32 = 32;
/// The widest load that a shader makes from a buffer.
pub const BUFFER_ALIGNMENT_BYTES: u64 = 16;

pub fn core(timestamp_frequency_hz: u64) -> vk::PhysicalDeviceLimits {
    let viewport_reach = 2.0 * MAX_IMAGE_EDGE_PX as f32;
    let workgroup = shader::MAX_WORKGROUP_INVOCATIONS;
    vk::PhysicalDeviceLimits {
        max_image_dimension1_d: MAX_IMAGE_EDGE_PX,
        max_image_dimension2_d: MAX_IMAGE_EDGE_PX,
        max_image_dimension3_d: MAX_IMAGE_LAYERS,
        max_image_dimension_cube: MAX_IMAGE_EDGE_PX,
        max_image_array_layers: MAX_IMAGE_LAYERS,
        max_texel_buffer_elements: shader::MAX_TEXEL_BUFFER_ELEMENTS,
        max_uniform_buffer_range: shader::MAX_UNIFORM_BUFFER_BYTES,
        max_storage_buffer_range: i32::MAX as u32,
        max_push_constants_size: shader::MAX_PUSH_CONSTANT_BYTES as u32,
        // Each takes some of the 65,530 mappings that Linux allows a process.
        max_memory_allocation_count: 1 << 12,
        max_sampler_allocation_count: MAX_DESCRIPTORS,
        buffer_image_granularity: 1,
        max_bound_descriptor_sets: shader::MAX_DESCRIPTOR_SETS as u32,
        max_per_stage_descriptor_samplers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_uniform_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_storage_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_sampled_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_storage_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_input_attachments: MAX_INPUT_ATTACHMENTS,
        max_per_stage_resources: MAX_DESCRIPTORS,
        max_descriptor_set_samplers: MAX_DESCRIPTORS,
        max_descriptor_set_uniform_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_uniform_buffers_dynamic: MAX_DYNAMIC_BUFFERS_OF_A_KIND,
        max_descriptor_set_storage_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_storage_buffers_dynamic: MAX_DYNAMIC_BUFFERS_OF_A_KIND,
        max_descriptor_set_sampled_images: MAX_DESCRIPTORS,
        max_descriptor_set_storage_images: MAX_DESCRIPTORS,
        max_descriptor_set_input_attachments: MAX_INPUT_ATTACHMENTS,
        max_vertex_input_attributes: shader::MAX_VERTEX_ATTRIBUTES as u32,
        max_vertex_input_bindings: shader::MAX_VERTEX_BUFFERS as u32,
        max_vertex_input_attribute_offset: u16::MAX.into(),
        max_vertex_input_binding_stride: u16::MAX.into(),
        // Only the outputs that the fragment shader reads take room in the hardware.
        max_vertex_output_components: 128,
        max_fragment_input_components: shader::MAX_VARYING_COMPONENTS as u32,
        max_fragment_output_attachments: shader::MAX_COLOR_ATTACHMENTS as u32,
        max_fragment_dual_src_attachments: 1,
        max_fragment_combined_output_resources: MAX_DESCRIPTORS,
        max_compute_shared_memory_size: shader::MAX_SHARED_BYTES,
        max_compute_work_group_count: [u16::MAX.into(); 3],
        max_compute_work_group_invocations: workgroup,
        max_compute_work_group_size: [workgroup, workgroup, workgroup],
        sub_pixel_precision_bits: 8,
        sub_texel_precision_bits: 8,
        mipmap_precision_bits: 6,
        max_draw_indexed_index_value: u32::MAX,
        max_draw_indirect_count: u16::MAX.into(),
        max_sampler_lod_bias: 16.0,
        max_sampler_anisotropy: 16.0,
        max_viewports: shader::MAX_VIEWPORTS as u32,
        max_viewport_dimensions: [MAX_IMAGE_EDGE_PX; 2],
        viewport_bounds_range: [-viewport_reach, viewport_reach - 1.0],
        viewport_sub_pixel_bits: 8,
        min_memory_map_alignment: 64,
        min_texel_buffer_offset_alignment: shader::TEXEL_BUFFER_ALIGNMENT_BYTES.into(),
        min_uniform_buffer_offset_alignment: shader::UNIFORM_BUFFER_ALIGNMENT_BYTES.into(),
        min_storage_buffer_offset_alignment: BUFFER_ALIGNMENT_BYTES,
        min_texel_offset: -8,
        max_texel_offset: 7,
        min_texel_gather_offset: -8,
        max_texel_gather_offset: 7,
        min_interpolation_offset: -0.5,
        max_interpolation_offset: 0.4375,
        sub_pixel_interpolation_offset_bits: 4,
        max_framebuffer_width: MAX_IMAGE_EDGE_PX,
        max_framebuffer_height: MAX_IMAGE_EDGE_PX,
        max_framebuffer_layers: MAX_IMAGE_LAYERS,
        framebuffer_color_sample_counts: SAMPLE_COUNTS,
        framebuffer_depth_sample_counts: SAMPLE_COUNTS,
        framebuffer_stencil_sample_counts: SAMPLE_COUNTS,
        framebuffer_no_attachments_sample_counts: SAMPLE_COUNTS,
        max_color_attachments: shader::MAX_COLOR_ATTACHMENTS as u32,
        sampled_image_color_sample_counts: SAMPLE_COUNTS,
        sampled_image_integer_sample_counts: SAMPLE_COUNTS,
        sampled_image_depth_sample_counts: SAMPLE_COUNTS,
        sampled_image_stencil_sample_counts: SAMPLE_COUNTS,
        storage_image_sample_counts: vk::SampleCountFlags::TYPE_1,
        max_sample_mask_words: 1,
        timestamp_compute_and_graphics: vk::TRUE,
        timestamp_period: 1e9 / timestamp_frequency_hz.max(1) as f32,
        max_clip_distances: shader::MAX_CLIP_DISTANCES as u32,
        max_cull_distances: shader::MAX_CLIP_DISTANCES as u32,
        max_combined_clip_and_cull_distances: shader::MAX_CLIP_DISTANCES as u32,
        discrete_queue_priorities: 2,
        point_size_range: shader::POINT_SIZE_RANGE_PX,
        line_width_range: [1.0, 16.0],
        point_size_granularity: 0.125,
        line_width_granularity: 0.0625,
        strict_lines: vk::FALSE,
        standard_sample_locations: vk::TRUE,
        optimal_buffer_copy_offset_alignment: BUFFER_ALIGNMENT_BYTES,
        optimal_buffer_copy_row_pitch_alignment: BUFFER_ALIGNMENT_BYTES,
        non_coherent_atom_size: 64,
        // Geometry and tessellation shaders and sparse memory are absent.
        ..Default::default()
    }
}
