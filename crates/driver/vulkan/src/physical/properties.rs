//! Who the device is, and the limits that later versions and extensions add.

use ash::vk;
use russet_pipeline::limits as shader;

use super::limits::{self, MAX_DESCRIPTORS, MAX_RESOURCE_BYTES, SAMPLE_COUNTS, SUBGROUP_LANES};
use super::{API_VERSION, PhysicalDevice};
use crate::abi::{Chain, fixed_string};

/// Apple's PCI vendor number.
pub const VENDOR_ID: u32 = 0x106b;
const VERSION: &str = env!("CARGO_PKG_VERSION");
const COMPILER_BUILD: &str = env!("RUSSET_COMPILER_BUILD");
const MAX_VIEWS: u32 = 32;
const MAX_INLINE_BLOCKS: u32 = 32;

/// A UUID that is stable for a given text.
fn uuid(text: &str) -> [u8; vk::UUID_SIZE] {
    const FNV_BASIS: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const FNV_PRIME: u128 = 1 << 88 | 0x13b;
    text.bytes()
        .fold(FNV_BASIS, |hash, byte| {
            (hash ^ u128::from(byte)).wrapping_mul(FNV_PRIME)
        })
        .to_be_bytes()
}

pub fn core(gpu: &PhysicalDevice) -> vk::PhysicalDeviceProperties {
    let (name, params) = (gpu.node.chip().name(), gpu.node.params());
    let mut parts = VERSION.split('.').map(|part| part.parse().unwrap_or(0));
    let mut part = || parts.next().unwrap_or(0);
    vk::PhysicalDeviceProperties {
        api_version: API_VERSION,
        driver_version: vk::make_api_version(0, part(), part(), part()),
        vendor_id: VENDOR_ID,
        device_id: params.chip_id,
        device_type: vk::PhysicalDeviceType::INTEGRATED_GPU,
        device_name: fixed_string(format!("{name} (Russet)")),
        pipeline_cache_uuid: uuid(&format!("Russet {COMPILER_BUILD} on {name}")),
        limits: limits::core(params.command_timestamp_frequency_hz),
        sparse_properties: Default::default(),
    }
}

fn vulkan_1_1(gpu: &PhysicalDevice) -> vk::PhysicalDeviceVulkan11Properties<'static> {
    type Operations = vk::SubgroupFeatureFlags;
    vk::PhysicalDeviceVulkan11Properties {
        device_uuid: uuid(&format!(
            "{} at {}",
            gpu.node.chip().name(),
            gpu.node.index()
        )),
        driver_uuid: uuid(&format!("Russet {VERSION}")),
        subgroup_size: SUBGROUP_LANES,
        subgroup_supported_stages: vk::ShaderStageFlags::COMPUTE | vk::ShaderStageFlags::FRAGMENT,
        subgroup_supported_operations: Operations::BASIC
            | Operations::VOTE
            | Operations::ARITHMETIC
            | Operations::BALLOT
            | Operations::SHUFFLE
            | Operations::SHUFFLE_RELATIVE
            | Operations::CLUSTERED
            | Operations::QUAD,
        point_clipping_behavior: vk::PointClippingBehavior::USER_CLIP_PLANES_ONLY,
        max_multiview_view_count: MAX_VIEWS,
        max_multiview_instance_index: u32::MAX / MAX_VIEWS,
        max_per_set_descriptors: MAX_DESCRIPTORS,
        max_memory_allocation_size: MAX_RESOURCE_BYTES,
        ..Default::default()
    }
}

fn vulkan_1_2() -> vk::PhysicalDeviceVulkan12Properties<'static> {
    vk::PhysicalDeviceVulkan12Properties {
        // Khronos has given Russet no driver number and no conformance version.
        driver_id: vk::DriverId::from_raw(0),
        driver_name: fixed_string("Russet"),
        driver_info: fixed_string(format!("Russet {VERSION}")),
        denorm_behavior_independence: vk::ShaderFloatControlsIndependence::NONE,
        rounding_mode_independence: vk::ShaderFloatControlsIndependence::NONE,
        supported_depth_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
        supported_stencil_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
        independent_resolve_none: vk::TRUE,
        independent_resolve: vk::TRUE,
        max_timeline_semaphore_value_difference: u64::MAX,
        // These bound every layout, even though no descriptor can be updated after binding.
        max_per_stage_descriptor_update_after_bind_samplers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_uniform_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_sampled_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_input_attachments: limits::MAX_INPUT_ATTACHMENTS,
        max_per_stage_update_after_bind_resources: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_samplers: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic:
            limits::MAX_DYNAMIC_BUFFERS_OF_A_KIND,
        max_descriptor_set_update_after_bind_storage_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic:
            limits::MAX_DYNAMIC_BUFFERS_OF_A_KIND,
        max_descriptor_set_update_after_bind_sampled_images: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_images: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_input_attachments: limits::MAX_INPUT_ATTACHMENTS,
        framebuffer_integer_color_sample_counts: SAMPLE_COUNTS,
        ..Default::default()
    }
}

fn vulkan_1_3() -> vk::PhysicalDeviceVulkan13Properties<'static> {
    vk::PhysicalDeviceVulkan13Properties {
        min_subgroup_size: SUBGROUP_LANES,
        max_subgroup_size: SUBGROUP_LANES,
        max_compute_workgroup_subgroups: shader::MAX_WORKGROUP_INVOCATIONS / SUBGROUP_LANES,
        required_subgroup_size_stages: vk::ShaderStageFlags::COMPUTE,
        max_inline_uniform_block_size: shader::MAX_UNIFORM_BUFFER_BYTES,
        max_per_stage_descriptor_inline_uniform_blocks: MAX_INLINE_BLOCKS,
        max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: MAX_INLINE_BLOCKS,
        max_descriptor_set_inline_uniform_blocks: MAX_INLINE_BLOCKS,
        max_descriptor_set_update_after_bind_inline_uniform_blocks: MAX_INLINE_BLOCKS,
        max_inline_uniform_total_size: shader::MAX_UNIFORM_BUFFER_BYTES * MAX_INLINE_BLOCKS,
        storage_texel_buffer_offset_alignment_bytes: shader::TEXEL_BUFFER_ALIGNMENT_BYTES.into(),
        uniform_texel_buffer_offset_alignment_bytes: shader::TEXEL_BUFFER_ALIGNMENT_BYTES.into(),
        max_buffer_size: MAX_RESOURCE_BYTES,
        ..Default::default()
    }
}

pub fn fill(gpu: &PhysicalDevice, out: &mut Chain<vk::PhysicalDeviceProperties2>) {
    /// Replaces each structure that the chain has. A field takes the given value, or else the one
    /// of the same name in the source after `from`; the rest are zero.
    macro_rules! answer {
        ($($structure:ident $(from $source:ident [$($copied:ident),* $(,)?])? { $($field:ident: $value:expr),* $(,)? })*) => {$(
            if let Some(out) = out.next::<vk::$structure>() {
                let p_next = out.p_next;
                *out = vk::$structure { p_next, $($($copied: $source.$copied,)*)? $($field: $value,)* ..Default::default() };
            }
        )*};
    }

    out.properties = core(gpu);
    let (v11, v12, v13) = (vulkan_1_1(gpu), vulkan_1_2(), vulkan_1_3());
    if let Some(out) = out.next::<vk::PhysicalDeviceVulkan11Properties>() {
        *out = vk::PhysicalDeviceVulkan11Properties {
            p_next: out.p_next,
            ..v11
        };
    }
    if let Some(out) = out.next::<vk::PhysicalDeviceVulkan12Properties>() {
        *out = vk::PhysicalDeviceVulkan12Properties {
            p_next: out.p_next,
            ..v12
        };
    }
    if let Some(out) = out.next::<vk::PhysicalDeviceVulkan13Properties>() {
        *out = vk::PhysicalDeviceVulkan13Properties {
            p_next: out.p_next,
            ..v13
        };
    }
    let node = gpu.node.device_numbers().ok();
    answer! {
        PhysicalDeviceIDProperties from v11 [device_uuid, driver_uuid] {}
        PhysicalDeviceMaintenance3Properties from v11 [max_per_set_descriptors, max_memory_allocation_size] {}
        PhysicalDeviceMultiviewProperties from v11 [max_multiview_view_count, max_multiview_instance_index] {}
        PhysicalDevicePointClippingProperties from v11 [point_clipping_behavior] {}
        PhysicalDeviceProtectedMemoryProperties {}
        PhysicalDeviceSubgroupProperties from v11 [subgroup_size] {
            supported_stages: v11.subgroup_supported_stages,
            supported_operations: v11.subgroup_supported_operations,
        }

        PhysicalDeviceDepthStencilResolveProperties from v12 [
            supported_depth_resolve_modes, supported_stencil_resolve_modes, independent_resolve_none,
            independent_resolve,
        ] {}
        PhysicalDeviceDescriptorIndexingProperties from v12 [
            max_per_stage_descriptor_update_after_bind_samplers,
            max_per_stage_descriptor_update_after_bind_uniform_buffers,
            max_per_stage_descriptor_update_after_bind_storage_buffers,
            max_per_stage_descriptor_update_after_bind_sampled_images,
            max_per_stage_descriptor_update_after_bind_storage_images,
            max_per_stage_descriptor_update_after_bind_input_attachments,
            max_per_stage_update_after_bind_resources,
            max_descriptor_set_update_after_bind_samplers,
            max_descriptor_set_update_after_bind_uniform_buffers,
            max_descriptor_set_update_after_bind_uniform_buffers_dynamic,
            max_descriptor_set_update_after_bind_storage_buffers,
            max_descriptor_set_update_after_bind_storage_buffers_dynamic,
            max_descriptor_set_update_after_bind_sampled_images,
            max_descriptor_set_update_after_bind_storage_images,
            max_descriptor_set_update_after_bind_input_attachments,
        ] {}
        PhysicalDeviceDriverProperties from v12 [driver_id, driver_name, driver_info] {}
        PhysicalDeviceFloatControlsProperties from v12 [denorm_behavior_independence, rounding_mode_independence] {}
        PhysicalDeviceSamplerFilterMinmaxProperties {}
        PhysicalDeviceTimelineSemaphoreProperties from v12 [max_timeline_semaphore_value_difference] {}

        PhysicalDeviceInlineUniformBlockProperties from v13 [
            max_inline_uniform_block_size, max_per_stage_descriptor_inline_uniform_blocks,
            max_per_stage_descriptor_update_after_bind_inline_uniform_blocks,
            max_descriptor_set_inline_uniform_blocks,
            max_descriptor_set_update_after_bind_inline_uniform_blocks,
        ] {}
        PhysicalDeviceMaintenance4Properties from v13 [max_buffer_size] {}
        PhysicalDeviceShaderIntegerDotProductProperties {}
        PhysicalDeviceSubgroupSizeControlProperties from v13 [
            min_subgroup_size, max_subgroup_size, max_compute_workgroup_subgroups,
            required_subgroup_size_stages,
        ] {}
        PhysicalDeviceTexelBufferAlignmentProperties from v13 [
            storage_texel_buffer_offset_alignment_bytes, uniform_texel_buffer_offset_alignment_bytes,
        ] {}

        PhysicalDeviceCustomBorderColorPropertiesEXT { max_custom_border_color_samplers: MAX_DESCRIPTORS }
        PhysicalDeviceDrmPropertiesEXT {
            has_render: node.is_some().into(),
            render_major: node.map_or(0, |(major, _)| major.into()),
            render_minor: node.map_or(0, |(_, minor)| minor.into()),
        }
        PhysicalDeviceLineRasterizationPropertiesKHR { line_sub_pixel_precision_bits: 8 }
        PhysicalDeviceMaintenance5PropertiesKHR {
            depth_stencil_swizzle_one_support: vk::TRUE,
            non_strict_single_pixel_wide_lines_use_parallelogram: vk::FALSE,
        }
        PhysicalDeviceProvokingVertexPropertiesEXT { provoking_vertex_mode_per_pipeline: vk::TRUE }
        PhysicalDeviceRobustness2PropertiesEXT {
            robust_storage_buffer_access_size_alignment: 4,
            robust_uniform_buffer_access_size_alignment: shader::UNIFORM_BUFFER_ALIGNMENT_BYTES.into(),
        }
        PhysicalDeviceTransformFeedbackPropertiesEXT {
            max_transform_feedback_streams: 1,
            max_transform_feedback_buffers: shader::MAX_FEEDBACK_BUFFERS as u32,
            max_transform_feedback_buffer_size: i32::MAX as u64,
            max_transform_feedback_stream_data_size: 2048,
            max_transform_feedback_buffer_data_size: 512,
            max_transform_feedback_buffer_data_stride: 2048,
            transform_feedback_queries: vk::TRUE,
            transform_feedback_draw: vk::TRUE,
        }
        PhysicalDeviceVertexAttributeDivisorPropertiesEXT { max_vertex_attrib_divisor: u32::MAX }
        PhysicalDeviceVertexAttributeDivisorPropertiesKHR {
            max_vertex_attrib_divisor: u32::MAX,
            supports_non_zero_first_instance: vk::TRUE,
        }
    }
}
