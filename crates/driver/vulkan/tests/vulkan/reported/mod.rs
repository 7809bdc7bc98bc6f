//! Each feature, limit and extension that the device reports, with the test that uses it.
//!
//! A test reads its limits from the device, so raising one tests the new value.

mod coverage;
mod descriptors;
mod formats;
mod fragments;
mod images;
mod kernels;
mod memory;
mod passes;
mod raster;
mod texture_reads;
mod vertices;

use crate::{api, caches, compute, present, queries, render, sync, transfer};

/// Makes a test of each function, and lists what they use.
macro_rules! tests {
    ($($module:ident::$test:ident $names:literal)*) => {
        const HERE: &[&str] = &[$($names),*];
        $(
            #[test]
            #[ignore = "needs glslang; `cargo xtask test vulkan` runs it"]
            fn $test() {
                $module::$test(&crate::harness::Gpu::new());
            }
        )*
    };
}

tests! {
    descriptors::the_longest_arrays_are_indexed
        "shader_uniform_buffer_array_dynamic_indexing shader_storage_buffer_array_dynamic_indexing
        shader_sampled_image_array_dynamic_indexing shader_storage_image_array_dynamic_indexing
        max_per_stage_resources max_per_set_descriptors max_fragment_combined_output_resources
        max_per_stage_descriptor_samplers max_descriptor_set_samplers KHR_maintenance3
        max_per_stage_descriptor_uniform_buffers max_descriptor_set_uniform_buffers
        max_per_stage_descriptor_storage_buffers max_descriptor_set_storage_buffers
        max_per_stage_descriptor_sampled_images max_descriptor_set_sampled_images
        max_per_stage_descriptor_storage_images max_descriptor_set_storage_images"
    descriptors::every_set_has_dynamic_buffers_at_the_finest_alignment
        "max_bound_descriptor_sets max_descriptor_set_uniform_buffers_dynamic min_uniform_buffer_offset_alignment
        max_descriptor_set_storage_buffers_dynamic min_storage_buffer_offset_alignment"
    descriptors::the_most_inline_blocks_have_the_largest_size
        "EXT_inline_uniform_block inline_uniform_block max_inline_uniform_block_size max_inline_uniform_total_size
        max_per_stage_descriptor_inline_uniform_blocks max_descriptor_set_inline_uniform_blocks"
    descriptors::the_widest_ranges_reach_their_last_element
        "max_uniform_buffer_range max_storage_buffer_range max_texel_buffer_elements
        EXT_texel_buffer_alignment texel_buffer_alignment min_texel_buffer_offset_alignment
        uniform_texel_buffer_offset_alignment_bytes storage_texel_buffer_offset_alignment_bytes"
    descriptors::beyond_a_resource_reads_give_zero_and_writes_vanish
        "robust_buffer_access EXT_image_robustness robust_image_access EXT_robustness2 robust_buffer_access2
        robust_image_access2 robust_uniform_buffer_access_size_alignment robust_storage_buffer_access_size_alignment"
    descriptors::null_descriptors_read_as_zero "null_descriptor"

    formats::every_buffer_format_has_its_features "KHR_format_feature_flags2"
    formats::every_optimal_format_has_its_features
        "texture_compression_bc texture_compression_etc2 texture_compression_astc_ldr EXT_4444_formats
        format_a4r4g4b4 format_a4b4g4r4 shader_storage_image_extended_formats storage_image_sample_counts"
    formats::every_linear_format_has_its_features
        "shader_storage_image_read_without_format shader_storage_image_write_without_format"
    formats::every_shared_format_has_its_features "EXT_image_drm_format_modifier"

    fragments::every_attachment_blends_in_its_own_way
        "independent_blend max_color_attachments max_fragment_output_attachments"
    fragments::a_second_colour_is_a_blend_factor "dual_src_blend max_fragment_dual_src_attachments"
    fragments::every_logic_operation_follows_its_truth_table "logic_op"
    fragments::alpha_becomes_one "alpha_to_one"
    fragments::the_most_components_pass_between_the_stages
        "max_vertex_output_components max_fragment_input_components"
    fragments::inputs_are_interpolated_at_any_offset
        "min_interpolation_offset max_interpolation_offset sub_pixel_interpolation_offset_bits"
    fragments::demoted_and_terminated_fragments_leave_no_trace
        "EXT_shader_demote_to_helper_invocation shader_demote_to_helper_invocation
        KHR_shader_terminate_invocation shader_terminate_invocation fragment_stores_and_atomics"
    fragments::every_sample_is_shaded_at_its_place_and_read_back
        "sample_rate_shading standard_sample_locations framebuffer_color_sample_counts
        framebuffer_integer_color_sample_counts framebuffer_depth_sample_counts framebuffer_stencil_sample_counts
        sampled_image_color_sample_counts sampled_image_integer_sample_counts
        sampled_image_depth_sample_counts sampled_image_stencil_sample_counts"
    fragments::masked_samples_are_covered_with_no_attachment
        "framebuffer_no_attachments_sample_counts max_sample_mask_words"
    fragments::depth_and_stencil_resolve_apart_to_sample_zero
        "KHR_depth_stencil_resolve supported_depth_resolve_modes supported_stencil_resolve_modes
        independent_resolve independent_resolve_none"

    images::anisotropy_keeps_a_sharper_level "sampler_anisotropy max_sampler_anisotropy"
    images::filters_have_their_precision_and_the_widest_bias
        "sub_texel_precision_bits mipmap_precision_bits max_sampler_lod_bias"
    images::a_texture_mirrors_once_and_then_clamps "KHR_sampler_mirror_clamp_to_edge sampler_mirror_clamp_to_edge"
    images::the_last_of_the_most_custom_borders_is_swizzled
        "max_sampler_allocation_count max_custom_border_color_samplers
        EXT_border_color_swizzle border_color_swizzle border_color_swizzle_from_image"
    images::the_largest_images_reach_their_last_texel
        "max_image_dimension1_d max_image_dimension2_d max_image_dimension3_d max_image_dimension_cube
        max_image_array_layers"
    images::a_slice_of_a_volume_is_drawn_upside_down "KHR_maintenance1"
    images::one_busy_shader_reads_textures_of_any_size_and_wrap ""
    images::views_reinterpret_texels_and_blocks "KHR_image_format_list KHR_maintenance2"
    images::exported_stencil_is_sampled_with_a_swizzle_of_one
        "EXT_shader_stencil_export EXT_separate_stencil_usage depth_stencil_swizzle_one_support"

    kernels::narrow_values_load_from_every_kind_of_block
        "KHR_8bit_storage storage_buffer8_bit_access uniform_and_storage_buffer8_bit_access storage_push_constant8
        KHR_16bit_storage storage_buffer16_bit_access uniform_and_storage_buffer16_bit_access storage_push_constant16
        KHR_storage_buffer_storage_class KHR_spirv_1_4"
    kernels::blocks_pack_tightly
        "EXT_scalar_block_layout scalar_block_layout KHR_relaxed_block_layout
        KHR_uniform_buffer_standard_layout uniform_buffer_standard_layout"
    kernels::unsigned_fields_pack_and_unpack ""
    kernels::all_push_constants_arrive "max_push_constants_size"
    kernels::pointers_lead_through_a_list
        "KHR_buffer_device_address buffer_device_address KHR_shader_non_semantic_info"
    kernels::dot_products_widen_and_saturate "KHR_shader_integer_dot_product shader_integer_dot_product"
    kernels::released_writes_are_acquired
        "KHR_vulkan_memory_model vulkan_memory_model vulkan_memory_model_device_scope"
    kernels::all_shared_memory_starts_at_zero
        "KHR_zero_initialize_workgroup_memory shader_zero_initialize_workgroup_memory max_compute_shared_memory_size"
    kernels::each_axis_takes_the_largest_workgroup_and_the_most_of_them
        "max_compute_work_group_size max_compute_work_group_invocations max_compute_work_group_count
        KHR_device_group KHR_maintenance4 maintenance4"
    kernels::full_subgroups_do_every_operation
        "subgroup_size subgroup_supported_operations subgroup_broadcast_dynamic_id EXT_subgroup_size_control
        subgroup_size_control compute_full_subgroups min_subgroup_size max_subgroup_size
        max_compute_workgroup_subgroups required_subgroup_size_stages"
    kernels::fragments_form_subgroups_of_quads "subgroup_supported_stages"

    memory::the_largest_buffer_is_written_at_its_end "max_buffer_size max_memory_allocation_size"
    memory::the_most_allocations_are_mapped_at_once
        "max_memory_allocation_count min_memory_map_alignment non_coherent_atom_size"
    memory::a_buffer_lies_right_after_an_image
        "KHR_bind_memory2 KHR_get_memory_requirements2 buffer_image_granularity"
    memory::pixels_pass_through_every_second_copy_command "KHR_copy_commands2"
    memory::an_image_and_its_fence_pass_to_another_device
        "KHR_dedicated_allocation KHR_external_fence KHR_external_fence_fd EXT_queue_family_foreign"
    memory::the_device_names_its_render_node "EXT_physical_device_drm has_render render_major render_minor"
    memory::a_timeline_leaps_as_far_as_it_may "max_timeline_semaphore_value_difference"

    passes::an_imageless_pass_reads_the_most_input_attachments
        "KHR_create_renderpass2 KHR_imageless_framebuffer imageless_framebuffer
        max_per_stage_descriptor_input_attachments max_descriptor_set_input_attachments"
    passes::depth_is_written_while_stencil_is_left_alone
        "KHR_separate_depth_stencil_layouts separate_depth_stencil_layouts KHR_load_store_op_none EXT_load_store_op_none"
    passes::a_draw_samples_its_own_attachment "EXT_attachment_feedback_loop_layout attachment_feedback_loop_layout"
    passes::a_secondary_buffer_inherits_a_query_and_a_condition "inherited_queries inherited_conditional_rendering"

    raster::points_have_every_size_and_outlive_their_centres
        "large_points point_size_range point_size_granularity point_clipping_behavior"
    raster::lines_have_every_width
        "wide_lines line_width_range line_width_granularity
        EXT_line_rasterization bresenham_lines line_sub_pixel_precision_bits"
    raster::polygons_become_lines_and_points "fill_mode_non_solid"
    raster::every_distance_clips_or_culls
        "shader_clip_distance shader_cull_distance max_clip_distances max_cull_distances
        max_combined_clip_and_cull_distances"
    raster::a_vertex_picks_any_viewport
        "multi_viewport max_viewports EXT_shader_viewport_index_layer shader_output_viewport_index"
    raster::the_largest_framebuffers_are_drawn_to_their_ends
        "max_framebuffer_width max_framebuffer_height max_framebuffer_layers max_viewport_dimensions shader_output_layer"
    raster::viewports_and_vertices_lie_on_a_fine_grid_of_wide_reach
        "viewport_bounds_range viewport_sub_pixel_bits sub_pixel_precision_bits"
    raster::depth_is_clipped_or_clamped_in_either_range
        "depth_clamp EXT_depth_clip_enable depth_clip_enable EXT_depth_clip_control depth_clip_control"
    raster::depth_bias_is_clamped "depth_bias_clamp"
    raster::pipelines_of_one_rendering_differ_in_their_provoking_vertex
        "EXT_provoking_vertex provoking_vertex_last provoking_vertex_mode_per_pipeline"
    raster::dynamic_state_changes_between_draws
        "EXT_extended_dynamic_state extended_dynamic_state EXT_extended_dynamic_state2 extended_dynamic_state2"

    texture_reads::every_read_finds_its_texel
        "image_cube_array min_texel_offset max_texel_offset min_texel_gather_offset max_texel_gather_offset"
    texture_reads::every_read_blends_two_levels "image_cube_array"
    texture_reads::every_comparison_finds_its_texel "image_cube_array"
    texture_reads::gathers_take_computed_and_separate_offsets "shader_image_gather_extended"

    vertices::every_binding_has_the_widest_stride_and_offset
        "max_vertex_input_attributes max_vertex_input_bindings max_vertex_input_binding_stride
        max_vertex_input_attribute_offset vertex_pipeline_stores_and_atomics"
    vertices::divisors_count_from_the_first_instance
        "KHR_vertex_attribute_divisor EXT_vertex_attribute_divisor vertex_attribute_instance_rate_divisor
        vertex_attribute_instance_rate_zero_divisor max_vertex_attrib_divisor supports_non_zero_first_instance"
    vertices::indirect_draws_stop_at_their_count
        "multi_draw_indirect draw_indirect_first_instance max_draw_indirect_count KHR_draw_indirect_count
        draw_indirect_count KHR_shader_draw_parameters shader_draw_parameters"
    vertices::indices_of_every_width_reach_their_largest_value
        "full_draw_index_uint32 max_draw_indexed_index_value EXT_index_type_uint8 index_type_uint8
        KHR_maintenance5 maintenance5"
    vertices::a_restart_drops_half_a_triangle_from_a_list
        "EXT_primitive_topology_list_restart primitive_topology_list_restart"
    vertices::the_most_views_see_the_highest_instance
        "KHR_multiview multiview max_multiview_view_count max_multiview_instance_index"
    vertices::primitives_are_counted_even_if_discarded
        "EXT_primitives_generated_query primitives_generated_query primitives_generated_query_with_rasterizer_discard"
    vertices::the_widest_captures_resume_at_the_end_of_the_largest_buffers
        "max_transform_feedback_streams max_transform_feedback_buffers max_transform_feedback_buffer_size
        max_transform_feedback_stream_data_size max_transform_feedback_buffer_data_size
        max_transform_feedback_buffer_data_stride transform_feedback_draw"
}

/// What the tests outside this folder use.
#[rustfmt::skip]
const ELSEWHERE: &[(fn(), &str)] = &[
    (api::private_data_does_not_outlive_its_object, "EXT_private_data private_data"),
    (api::the_driver_is_no_tool, "EXT_tooling_info"),
    (caches::saved_and_merged_caches_spare_another_device_the_compiler,
        "EXT_pipeline_creation_cache_control pipeline_creation_cache_control EXT_pipeline_creation_feedback"),
    (compute::a_dispatch_sees_every_kind_of_constant_and_stays_in_bounds, "KHR_descriptor_update_template"),
    (compute::narrow_and_wide_integers_and_subgroups_work,
        "KHR_shader_float16_int8 shader_int8 shader_int16 shader_int64
        KHR_shader_subgroup_extended_types shader_subgroup_extended_types"),
    (present::images_go_round_a_swapchain, "KHR_swapchain KHR_swapchain_mutable_format KHR_incremental_present"),
    (queries::occlusion_queries_count_samples_each_time_they_run,
        "occlusion_query_precise EXT_host_query_reset host_query_reset"),
    (queries::timestamps_lie_in_order_between_readings_of_the_clock,
        "timestamp_compute_and_graphics timestamp_period EXT_calibrated_timestamps"),
    (queries::transform_feedback_captures_what_fits_and_counts_the_rest,
        "EXT_transform_feedback transform_feedback transform_feedback_queries"),
    (render::a_border_takes_any_colour,
        "EXT_custom_border_color custom_border_colors custom_border_color_without_format"),
    (render::a_condition_is_read_when_the_draw_runs, "EXT_conditional_rendering conditional_rendering"),
    (render::depth_survives_a_suspended_rendering_and_its_test_is_dynamic, "KHR_dynamic_rendering dynamic_rendering"),
    (render::one_pipeline_follows_its_dynamic_vertex_formats,
        "EXT_vertex_input_dynamic_state vertex_input_dynamic_state"),
    (sync::submissions_wait_in_order_for_a_value_that_the_host_signals_later,
        "KHR_timeline_semaphore timeline_semaphore KHR_synchronization2 synchronization2"),
    (sync::two_devices_share_memory_and_semaphores,
        "KHR_external_memory KHR_external_memory_fd EXT_external_memory_dma_buf
        KHR_external_semaphore KHR_external_semaphore_fd"),
    (transfer::a_foreign_linear_image_keeps_its_offset_and_stride, "EXT_image_drm_format_modifier"),
];

/// Names, hints, and answers of "none". They promise nothing that a test could use.
const DESCRIPTIVE: &str = "KHR_driver_properties driver_name driver_info device_uuid driver_uuid device_luid
    optimal_buffer_copy_offset_alignment optimal_buffer_copy_row_pitch_alignment discrete_queue_priorities
    KHR_shader_float_controls denorm_behavior_independence rounding_mode_independence";
