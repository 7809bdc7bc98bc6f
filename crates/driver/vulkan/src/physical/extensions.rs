//! The extensions that the driver offers.

use std::ffi::CStr;

pub struct Extension {
    pub name: &'static CStr,
    pub revision: u32,
}

macro_rules! extensions {
    ($($vendor:ident: [$($name:ident),* $(,)?]),* $(,)?) => {
        &[$($(Extension { name: ash::$vendor::$name::NAME, revision: ash::$vendor::$name::SPEC_VERSION },)*)*]
    };
}

pub const INSTANCE: &[Extension] = extensions! {
    khr: [
        device_group_creation, display, external_fence_capabilities, external_memory_capabilities,
        external_semaphore_capabilities, get_physical_device_properties2,
        get_surface_capabilities2, surface, wayland_surface, xcb_surface, xlib_surface,
    ],
    ext: [headless_surface],
};

pub const DEVICE: &[Extension] = extensions! {
    // Part of Vulkan 1.1.
    khr: [
        _16bit_storage, bind_memory2, dedicated_allocation, descriptor_update_template, device_group,
        external_fence, external_memory, external_semaphore, get_memory_requirements2,
        maintenance1, maintenance2, maintenance3, multiview, relaxed_block_layout,
        shader_draw_parameters, storage_buffer_storage_class,
    ],
    // Part of Vulkan 1.2.
    khr: [
        _8bit_storage, buffer_device_address, create_renderpass2, depth_stencil_resolve, draw_indirect_count,
        driver_properties,
        image_format_list, imageless_framebuffer, sampler_mirror_clamp_to_edge,
        separate_depth_stencil_layouts, shader_float16_int8, shader_float_controls,
        shader_subgroup_extended_types,
        spirv_1_4, timeline_semaphore, uniform_buffer_standard_layout, vulkan_memory_model,
    ],
    ext: [host_query_reset, scalar_block_layout, separate_stencil_usage, shader_viewport_index_layer],
    // Part of Vulkan 1.3.
    khr: [
        copy_commands2, dynamic_rendering, format_feature_flags2, maintenance4,
        shader_integer_dot_product, shader_non_semantic_info, shader_terminate_invocation,
        synchronization2, zero_initialize_workgroup_memory,
    ],
    ext: [
        _4444_formats, extended_dynamic_state, extended_dynamic_state2, image_robustness, inline_uniform_block,
        pipeline_creation_cache_control, pipeline_creation_feedback, private_data,
        shader_demote_to_helper_invocation, subgroup_size_control, texel_buffer_alignment,
        tooling_info,
    ],
    // The rest.
    khr: [
        external_fence_fd, external_memory_fd, external_semaphore_fd, incremental_present,
        load_store_op_none, maintenance5, swapchain, swapchain_mutable_format,
        vertex_attribute_divisor,
    ],
    ext: [
        attachment_feedback_loop_layout,
        border_color_swizzle, calibrated_timestamps, conditional_rendering, custom_border_color,

        depth_clip_control, depth_clip_enable, external_memory_dma_buf, image_drm_format_modifier,
        index_type_uint8,
        line_rasterization, load_store_op_none, physical_device_drm, primitive_topology_list_restart,
        primitives_generated_query, provoking_vertex,
        queue_family_foreign, robustness2, shader_stencil_export,
        transform_feedback, vertex_attribute_divisor, vertex_input_dynamic_state,
    ],
};
