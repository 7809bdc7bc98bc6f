//! The features that work. One table answers queries and checks what a device asks for.

use std::mem::offset_of;

use ash::vk::{self, TaggedStructure};

use crate::abi::{Chain, In, pointee};
use crate::error::{Error, Result};

/// The features that are set in one structure, which is a header and then booleans only.
struct Row {
    structure: vk::StructureType,
    last_offset: usize,
    set_offsets: &'static [usize],
    /// The same features in the structure of the Vulkan version that adopted them.
    adopted: Option<(vk::StructureType, &'static [usize])>,
}

/// Each row is `Structure[its last field] in Version { the features that are set }`.
macro_rules! rows {
    ($($structure:ident[$($last:ident).+] $(in $version:ident)? { $($fields:tt)* })*) => {
        &[$(Row {
            structure: <vk::$structure as TaggedStructure>::STRUCTURE_TYPE,
            last_offset: offset_of!(vk::$structure, $($last).+),
            set_offsets: rows!(@offsets $structure { $($fields)* }),
            adopted: rows!(@adopted [$($version)?] { $($fields)* }),
        },)*]
    };
    (@offsets $structure:ident { $($($field:ident).+),* $(,)? }) => {
        &[$(offset_of!(vk::$structure, $($field).+)),*]
    };
    (@adopted [$version:ident] $fields:tt) => {
        Some((<$version as TaggedStructure>::STRUCTURE_TYPE, {
            rows!(@version_offsets $version $fields)
        }))
    };
    (@adopted [] $fields:tt) => { None };
    (@version_offsets $version:ident { $($field:ident),* $(,)? }) => {
        &[$(offset_of!($version, $field)),*]
    };
}

type V11 = vk::PhysicalDeviceVulkan11Features<'static>;
type V12 = vk::PhysicalDeviceVulkan12Features<'static>;
type V13 = vk::PhysicalDeviceVulkan13Features<'static>;

const TABLE: &[Row] = rows! {
    PhysicalDeviceFeatures2[features.inherited_queries] {
        features.alpha_to_one,
        features.depth_bias_clamp,
        features.depth_clamp,
        features.draw_indirect_first_instance,
        features.dual_src_blend,
        features.fill_mode_non_solid,
        features.fragment_stores_and_atomics,
        features.full_draw_index_uint32,
        features.image_cube_array,
        features.independent_blend,
        features.inherited_queries,
        features.large_points,
        features.logic_op,
        features.multi_draw_indirect,
        features.multi_viewport,
        features.occlusion_query_precise,
        features.robust_buffer_access,
        features.sample_rate_shading,
        features.sampler_anisotropy,
        features.shader_clip_distance,
        features.shader_cull_distance,
        features.shader_image_gather_extended,
        features.shader_int16,
        features.shader_int64,
        features.shader_sampled_image_array_dynamic_indexing,
        features.shader_storage_buffer_array_dynamic_indexing,
        features.shader_storage_image_array_dynamic_indexing,
        features.shader_storage_image_extended_formats,
        features.shader_storage_image_read_without_format,
        features.shader_storage_image_write_without_format,
        features.shader_uniform_buffer_array_dynamic_indexing,
        features.texture_compression_bc,
        features.texture_compression_etc2,
        features.texture_compression_astc_ldr,
        features.vertex_pipeline_stores_and_atomics,
        features.wide_lines,
    }

    PhysicalDeviceVulkan11Features[shader_draw_parameters] {}
    PhysicalDevice16BitStorageFeatures[storage_input_output16] in V11 {
        storage_buffer16_bit_access,
        uniform_and_storage_buffer16_bit_access,
        storage_push_constant16,
    }
    PhysicalDeviceMultiviewFeatures[multiview_tessellation_shader] in V11 { multiview }
    PhysicalDeviceProtectedMemoryFeatures[protected_memory] in V11 {}
    PhysicalDeviceSamplerYcbcrConversionFeatures[sampler_ycbcr_conversion] in V11 {}
    PhysicalDeviceShaderDrawParametersFeatures[shader_draw_parameters] in V11 { shader_draw_parameters }
    PhysicalDeviceVariablePointersFeatures[variable_pointers] in V11 {}

    PhysicalDeviceVulkan12Features[subgroup_broadcast_dynamic_id] {
        draw_indirect_count,
        sampler_mirror_clamp_to_edge,
        shader_output_layer,
        shader_output_viewport_index,
        subgroup_broadcast_dynamic_id,
    }
    PhysicalDevice8BitStorageFeatures[storage_push_constant8] in V12 {
        storage_buffer8_bit_access,
        uniform_and_storage_buffer8_bit_access,
        storage_push_constant8,
    }
    PhysicalDeviceBufferDeviceAddressFeatures[buffer_device_address_multi_device] in V12 { buffer_device_address }
    PhysicalDeviceDescriptorIndexingFeatures[runtime_descriptor_array] in V12 {}
    PhysicalDeviceHostQueryResetFeatures[host_query_reset] in V12 { host_query_reset }
    PhysicalDeviceImagelessFramebufferFeatures[imageless_framebuffer] in V12 { imageless_framebuffer }
    PhysicalDeviceScalarBlockLayoutFeatures[scalar_block_layout] in V12 { scalar_block_layout }
    PhysicalDeviceSeparateDepthStencilLayoutsFeatures[separate_depth_stencil_layouts] in V12 { separate_depth_stencil_layouts }
    PhysicalDeviceShaderAtomicInt64Features[shader_shared_int64_atomics] in V12 {}
    PhysicalDeviceShaderFloat16Int8Features[shader_int8] in V12 { shader_int8 }
    PhysicalDeviceShaderSubgroupExtendedTypesFeatures[shader_subgroup_extended_types] in V12 { shader_subgroup_extended_types }
    PhysicalDeviceTimelineSemaphoreFeatures[timeline_semaphore] in V12 { timeline_semaphore }
    PhysicalDeviceUniformBufferStandardLayoutFeatures[uniform_buffer_standard_layout] in V12 { uniform_buffer_standard_layout }
    PhysicalDeviceVulkanMemoryModelFeatures[vulkan_memory_model_availability_visibility_chains] in V12 {
        vulkan_memory_model,
        vulkan_memory_model_device_scope,
    }

    PhysicalDeviceVulkan13Features[maintenance4] {}
    PhysicalDeviceDynamicRenderingFeatures[dynamic_rendering] in V13 { dynamic_rendering }
    PhysicalDeviceImageRobustnessFeatures[robust_image_access] in V13 { robust_image_access }
    PhysicalDeviceInlineUniformBlockFeatures[descriptor_binding_inline_uniform_block_update_after_bind] in V13 { inline_uniform_block }
    PhysicalDeviceMaintenance4Features[maintenance4] in V13 { maintenance4 }
    PhysicalDevicePipelineCreationCacheControlFeatures[pipeline_creation_cache_control] in V13 { pipeline_creation_cache_control }
    PhysicalDevicePrivateDataFeatures[private_data] in V13 { private_data }
    PhysicalDeviceShaderDemoteToHelperInvocationFeatures[shader_demote_to_helper_invocation] in V13 { shader_demote_to_helper_invocation }
    PhysicalDeviceShaderIntegerDotProductFeatures[shader_integer_dot_product] in V13 { shader_integer_dot_product }
    PhysicalDeviceShaderTerminateInvocationFeatures[shader_terminate_invocation] in V13 { shader_terminate_invocation }
    PhysicalDeviceSubgroupSizeControlFeatures[compute_full_subgroups] in V13 { subgroup_size_control, compute_full_subgroups }
    PhysicalDeviceSynchronization2Features[synchronization2] in V13 { synchronization2 }
    PhysicalDeviceTextureCompressionASTCHDRFeatures[texture_compression_astc_hdr] in V13 {}
    PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures[shader_zero_initialize_workgroup_memory] in V13 { shader_zero_initialize_workgroup_memory }

    PhysicalDevice4444FormatsFeaturesEXT[format_a4b4g4r4] { format_a4r4g4b4, format_a4b4g4r4 }
    PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT[attachment_feedback_loop_layout] { attachment_feedback_loop_layout }
    PhysicalDeviceBorderColorSwizzleFeaturesEXT[border_color_swizzle_from_image] { border_color_swizzle, border_color_swizzle_from_image }
    PhysicalDeviceConditionalRenderingFeaturesEXT[inherited_conditional_rendering] { conditional_rendering, inherited_conditional_rendering }
    PhysicalDeviceCustomBorderColorFeaturesEXT[custom_border_color_without_format] { custom_border_colors, custom_border_color_without_format }
    PhysicalDeviceDepthClipControlFeaturesEXT[depth_clip_control] { depth_clip_control }
    PhysicalDeviceDepthClipEnableFeaturesEXT[depth_clip_enable] { depth_clip_enable }
    PhysicalDeviceExtendedDynamicStateFeaturesEXT[extended_dynamic_state] { extended_dynamic_state }
    PhysicalDeviceExtendedDynamicState2FeaturesEXT[extended_dynamic_state2_patch_control_points] { extended_dynamic_state2 }
    PhysicalDeviceIndexTypeUint8FeaturesKHR[index_type_uint8] { index_type_uint8 }
    // Lines are rectangles only when they are multisampled.
    PhysicalDeviceLineRasterizationFeaturesKHR[stippled_smooth_lines] { bresenham_lines }
    PhysicalDeviceMaintenance5FeaturesKHR[maintenance5] { maintenance5 }
    PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT[primitive_topology_patch_list_restart] { primitive_topology_list_restart }
    PhysicalDevicePrimitivesGeneratedQueryFeaturesEXT[primitives_generated_query_with_non_zero_streams] {
        primitives_generated_query,
        primitives_generated_query_with_rasterizer_discard,
    }
    PhysicalDeviceProvokingVertexFeaturesEXT[transform_feedback_preserves_provoking_vertex] { provoking_vertex_last }
    PhysicalDeviceRobustness2FeaturesEXT[null_descriptor] { robust_buffer_access2, robust_image_access2, null_descriptor }
    PhysicalDeviceTexelBufferAlignmentFeaturesEXT[texel_buffer_alignment] { texel_buffer_alignment }
    PhysicalDeviceTransformFeedbackFeaturesEXT[geometry_streams] { transform_feedback }
    PhysicalDeviceVertexAttributeDivisorFeaturesKHR[vertex_attribute_instance_rate_zero_divisor] {
        vertex_attribute_instance_rate_divisor,
        vertex_attribute_instance_rate_zero_divisor,
    }
    PhysicalDeviceVertexInputDynamicStateFeaturesEXT[vertex_input_dynamic_state] { vertex_input_dynamic_state }
};

const HEADER_BYTES: usize = size_of::<vk::BaseOutStructure>();

/// The booleans of a structure, in order; none if the structure is not one of features.
fn supported(structure: vk::StructureType) -> Vec<vk::Bool32> {
    let index = |offset: usize| (offset - HEADER_BYTES) / size_of::<vk::Bool32>();
    let Some(row) = TABLE.iter().find(|row| row.structure == structure) else {
        return Vec::new();
    };
    let adopted = TABLE
        .iter()
        .filter_map(|row| row.adopted)
        .filter(|(version, _)| *version == structure);
    let mut booleans = vec![vk::FALSE; index(row.last_offset) + 1];
    for &offset in row
        .set_offsets
        .iter()
        .chain(adopted.flat_map(|(_, offsets)| offsets))
    {
        booleans[index(offset)] = vk::TRUE;
    }
    booleans
}

/// The features of Vulkan 1.0.
pub fn core() -> vk::PhysicalDeviceFeatures {
    let booleans = supported(vk::StructureType::PHYSICAL_DEVICE_FEATURES_2);
    assert_eq!(
        size_of_val(booleans.as_slice()),
        size_of::<vk::PhysicalDeviceFeatures>()
    );
    // SAFETY: the structure is exactly that many booleans.
    unsafe {
        booleans
            .as_ptr()
            .cast::<vk::PhysicalDeviceFeatures>()
            .read()
    }
}

pub fn fill(out: &mut Chain<vk::PhysicalDeviceFeatures2>) {
    out.features = core();
    for link in out.extensions() {
        let booleans = supported(link.kind());
        let start = link.as_ptr().as_ptr().wrapping_add(HEADER_BYTES).cast();
        // SAFETY: a structure of this type has that many booleans after its header.
        unsafe {
            booleans
                .as_ptr()
                .copy_to_nonoverlapping(start, booleans.len())
        };
    }
}

/// Refuses a device that asks for a feature which is not in the table.
pub fn check(info: In<vk::DeviceCreateInfo>) -> Result {
    let core = pointee!(info, p_enabled_features).map(|features| {
        (
            vk::StructureType::PHYSICAL_DEVICE_FEATURES_2,
            std::ptr::from_ref(&*features).cast(),
        )
    });
    let chained = info.chain().map(|link| {
        (
            link.s_type,
            std::ptr::from_ref(&*link).wrapping_add(1).cast(),
        )
    });
    for (structure, start) in core.into_iter().chain(chained) {
        let offered = supported(structure);
        // SAFETY: a structure of this type has that many booleans from `start`.
        let asked: &[vk::Bool32] = unsafe { std::slice::from_raw_parts(start, offered.len()) };
        if let Some(index) = asked
            .iter()
            .zip(offered)
            .position(|(&asked, offered)| asked != vk::FALSE && offered == vk::FALSE)
        {
            return Err(Error::MissingFeature { structure, index });
        }
    }
    Ok(())
}
