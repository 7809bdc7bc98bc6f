//! Every entry point: its name, its function, and the version or extensions that bring it.

use ash::vk::{
    self, API_VERSION_1_0 as V1_0, API_VERSION_1_1 as V1_1, API_VERSION_1_2 as V1_2,
    API_VERSION_1_3 as V1_3,
};

use super::{Group, Level, device_proc_addr, instance_proc_addr, loader_group};
use crate::abi::In;
use crate::abi::shim::wrap;
use crate::command::{self, bind, draw, dynamic, order, pass, rendering, transfer};
use crate::descriptor::{self, layout, update};
use crate::device::{self, destroy};
use crate::physical::{self, formats};
use crate::pipeline::{self, cache, shader};
use crate::resource::{buffer, image, memory, sampler, view};
use crate::sync::{event, fence, semaphore};
use crate::wsi::{surface, swapchain, wayland, x11};
use crate::{instance, private_data, query, queue, render_pass};

macro_rules! groups {
    ($($level:ident $($version:ident)? [$($vendor:ident::$extension:ident),*] { $($pointer:ident: $function:expr,)* })*) => {
        vec![loader_group(), $(Group {
            level: Level::$level,
            version: None$(.or(Some($version)))?,
            extensions: &[$(ash::$vendor::$extension::NAME),*],
            functions: vec![$((stringify!($pointer), wrap($function, None::<vk::$pointer>)),)*],
        }),*]
    };
}

pub fn groups() -> Vec<Group> {
    groups! {
        Global V1_0 [] {
            PFN_vkCreateInstance: instance::create_instance,
            PFN_vkEnumerateInstanceExtensionProperties: instance::enumerate_instance_extension_properties,
            PFN_vkEnumerateInstanceLayerProperties: instance::enumerate_instance_layer_properties,
            PFN_vkEnumerateInstanceVersion: instance::enumerate_instance_version,
            PFN_vkGetInstanceProcAddr: instance_proc_addr,
        }

        Instance V1_0 [] {
            PFN_vkDestroyInstance: instance::destroy_instance,
            PFN_vkEnumeratePhysicalDevices: instance::enumerate_physical_devices,
        }
        Instance V1_1 [khr::device_group_creation] {
            PFN_vkEnumeratePhysicalDeviceGroups: instance::enumerate_physical_device_groups,
        }
        Instance [khr::surface] { PFN_vkDestroySurfaceKHR: surface::destroy_surface, }
        Instance [ext::headless_surface] { PFN_vkCreateHeadlessSurfaceEXT: surface::create_headless_surface, }
        Instance [khr::wayland_surface] { PFN_vkCreateWaylandSurfaceKHR: wayland::create_wayland_surface, }
        Instance [khr::xcb_surface] { PFN_vkCreateXcbSurfaceKHR: x11::create_xcb_surface, }
        Instance [khr::xlib_surface] { PFN_vkCreateXlibSurfaceKHR: x11::create_xlib_surface, }

        PhysicalDevice V1_0 [] {
            PFN_vkCreateDevice: device::create_device,
            PFN_vkEnumerateDeviceExtensionProperties: physical::enumerate_device_extension_properties,
            PFN_vkEnumerateDeviceLayerProperties: physical::enumerate_none::<vk::LayerProperties>,
            PFN_vkGetPhysicalDeviceFeatures: physical::get_features,
            PFN_vkGetPhysicalDeviceFormatProperties: formats::get_format_properties,
            PFN_vkGetPhysicalDeviceImageFormatProperties: formats::get_image_format_properties,
            PFN_vkGetPhysicalDeviceMemoryProperties: physical::get_memory_properties,
            PFN_vkGetPhysicalDeviceProperties: physical::get_properties,
            PFN_vkGetPhysicalDeviceQueueFamilyProperties: physical::get_queue_family_properties,
            PFN_vkGetPhysicalDeviceSparseImageFormatProperties: formats::get_sparse_format_properties,
        }
        PhysicalDevice V1_1 [khr::get_physical_device_properties2] {
            PFN_vkGetPhysicalDeviceFeatures2: physical::get_features2,
            PFN_vkGetPhysicalDeviceFormatProperties2: formats::get_format_properties2,
            PFN_vkGetPhysicalDeviceImageFormatProperties2: formats::get_image_format_properties2,
            PFN_vkGetPhysicalDeviceMemoryProperties2: physical::get_memory_properties2,
            PFN_vkGetPhysicalDeviceProperties2: physical::get_properties2,
            PFN_vkGetPhysicalDeviceQueueFamilyProperties2: physical::get_queue_family_properties2,
            PFN_vkGetPhysicalDeviceSparseImageFormatProperties2: formats::get_sparse_format_properties2,
        }
        PhysicalDevice V1_1 [khr::external_memory_capabilities] {
            PFN_vkGetPhysicalDeviceExternalBufferProperties: buffer::get_external_buffer_properties,
        }
        PhysicalDevice V1_1 [khr::external_fence_capabilities] {
            PFN_vkGetPhysicalDeviceExternalFenceProperties: fence::get_external_fence_properties,
        }
        PhysicalDevice V1_1 [khr::external_semaphore_capabilities] {
            PFN_vkGetPhysicalDeviceExternalSemaphoreProperties: semaphore::get_external_semaphore_properties,
        }
        PhysicalDevice V1_3 [ext::tooling_info] {
            PFN_vkGetPhysicalDeviceToolProperties: physical::enumerate_none::<vk::PhysicalDeviceToolProperties>,
        }
        PhysicalDevice [ext::calibrated_timestamps] {
            PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR: physical::get_time_domains,
        }
        // A render node has no displays or planes, and the other calls of this extension need one.
        PhysicalDevice [khr::display] {
            PFN_vkGetPhysicalDeviceDisplayPlanePropertiesKHR: physical::enumerate_none::<vk::DisplayPlanePropertiesKHR>,
            PFN_vkGetPhysicalDeviceDisplayPropertiesKHR: physical::enumerate_none::<vk::DisplayPropertiesKHR>,
        }
        PhysicalDevice [khr::surface] {
            PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR: surface::get_capabilities,
            PFN_vkGetPhysicalDeviceSurfaceFormatsKHR: surface::get_formats,
            PFN_vkGetPhysicalDeviceSurfacePresentModesKHR: surface::get_present_modes,
            PFN_vkGetPhysicalDeviceSurfaceSupportKHR: surface::get_support,
        }
        PhysicalDevice [khr::get_surface_capabilities2] {
            PFN_vkGetPhysicalDeviceSurfaceCapabilities2KHR: surface::get_capabilities2,
            PFN_vkGetPhysicalDeviceSurfaceFormats2KHR: surface::get_formats2,
        }
        PhysicalDevice [khr::swapchain] {
            PFN_vkGetPhysicalDevicePresentRectanglesKHR: surface::get_present_rectangles,
        }
        PhysicalDevice [khr::wayland_surface] {
            PFN_vkGetPhysicalDeviceWaylandPresentationSupportKHR: wayland::get_wayland_presentation_support,
        }
        PhysicalDevice [khr::xcb_surface] {
            PFN_vkGetPhysicalDeviceXcbPresentationSupportKHR: x11::get_xcb_presentation_support,
        }
        PhysicalDevice [khr::xlib_surface] {
            PFN_vkGetPhysicalDeviceXlibPresentationSupportKHR: x11::get_xlib_presentation_support,
        }

        Device V1_0 [] {
            PFN_vkGetDeviceProcAddr: device_proc_addr,
            PFN_vkDestroyDevice: device::destroy_device,
            PFN_vkDeviceWaitIdle: device::device_wait_idle,
            PFN_vkGetDeviceQueue: device::get_device_queue,
            PFN_vkQueueBindSparse: queue::queue_bind_sparse,
            PFN_vkQueueSubmit: queue::queue_submit,
            PFN_vkQueueWaitIdle: queue::queue_wait_idle,

            PFN_vkAllocateMemory: memory::allocate_memory,
            PFN_vkFreeMemory: destroy::<memory::Memory>,
            PFN_vkMapMemory: memory::map_memory,
            PFN_vkUnmapMemory: memory::unmap_memory,
            PFN_vkFlushMappedMemoryRanges: memory::synchronize_mapped_ranges,
            PFN_vkInvalidateMappedMemoryRanges: memory::synchronize_mapped_ranges,
            PFN_vkGetDeviceMemoryCommitment: memory::get_memory_commitment,
            PFN_vkCreateBuffer: buffer::create_buffer,
            PFN_vkDestroyBuffer: destroy::<buffer::Buffer>,
            PFN_vkBindBufferMemory: buffer::bind_buffer_memory,
            PFN_vkGetBufferMemoryRequirements: buffer::get_buffer_memory_requirements,
            PFN_vkCreateBufferView: view::create_buffer_view,
            PFN_vkDestroyBufferView: destroy::<view::BufferView>,
            PFN_vkCreateImage: image::create_image,
            PFN_vkDestroyImage: destroy::<image::Image>,
            PFN_vkBindImageMemory: image::bind_image_memory,
            PFN_vkGetImageMemoryRequirements: image::get_image_memory_requirements,
            PFN_vkGetImageSparseMemoryRequirements: image::get_sparse_requirements,
            PFN_vkGetImageSubresourceLayout: image::get_image_subresource_layout,
            PFN_vkCreateImageView: view::create_image_view,
            PFN_vkDestroyImageView: destroy::<view::ImageView>,
            PFN_vkCreateSampler: sampler::create_sampler,
            PFN_vkDestroySampler: destroy::<sampler::Sampler>,

            PFN_vkCreateFence: fence::create_fence,
            PFN_vkDestroyFence: destroy::<fence::Fence>,
            PFN_vkGetFenceStatus: fence::get_fence_status,
            PFN_vkResetFences: fence::reset_fences,
            PFN_vkWaitForFences: fence::wait_for_fences,
            PFN_vkCreateSemaphore: semaphore::create_semaphore,
            PFN_vkDestroySemaphore: destroy::<semaphore::Semaphore>,
            PFN_vkCreateEvent: event::create_event,
            PFN_vkDestroyEvent: destroy::<event::Event>,
            PFN_vkGetEventStatus: event::get_event_status,
            PFN_vkResetEvent: event::reset_event,
            PFN_vkSetEvent: event::set_event,
            PFN_vkCreateQueryPool: query::create_query_pool,
            PFN_vkDestroyQueryPool: destroy::<query::QueryPool>,
            PFN_vkGetQueryPoolResults: query::get_query_pool_results,

            PFN_vkCreateShaderModule: shader::create_shader_module,
            PFN_vkDestroyShaderModule: destroy::<shader::ShaderModule>,
            PFN_vkCreatePipelineCache: cache::create_pipeline_cache,
            PFN_vkDestroyPipelineCache: destroy::<cache::PipelineCache>,
            PFN_vkGetPipelineCacheData: cache::get_pipeline_cache_data,
            PFN_vkMergePipelineCaches: cache::merge_pipeline_caches,
            PFN_vkCreateComputePipelines: pipeline::create_compute_pipelines,
            PFN_vkCreateGraphicsPipelines: pipeline::create_graphics_pipelines,
            PFN_vkDestroyPipeline: destroy::<pipeline::Pipeline>,

            PFN_vkCreateDescriptorSetLayout: layout::create_descriptor_set_layout,
            PFN_vkDestroyDescriptorSetLayout: destroy::<layout::DescriptorSetLayout>,
            PFN_vkCreatePipelineLayout: layout::create_pipeline_layout,
            PFN_vkDestroyPipelineLayout: destroy::<layout::PipelineLayout>,
            PFN_vkCreateDescriptorPool: descriptor::create_descriptor_pool,
            PFN_vkDestroyDescriptorPool: destroy::<descriptor::DescriptorPool>,
            PFN_vkResetDescriptorPool: descriptor::reset_descriptor_pool,
            PFN_vkAllocateDescriptorSets: descriptor::allocate_descriptor_sets,
            PFN_vkFreeDescriptorSets: descriptor::free_descriptor_sets,
            PFN_vkUpdateDescriptorSets: update::update_descriptor_sets,

            PFN_vkCreateRenderPass: render_pass::create_render_pass,
            PFN_vkDestroyRenderPass: destroy::<render_pass::RenderPass>,
            PFN_vkGetRenderAreaGranularity: render_pass::get_render_area_granularity,
            PFN_vkCreateFramebuffer: render_pass::create_framebuffer,
            PFN_vkDestroyFramebuffer: destroy::<render_pass::Framebuffer>,

            PFN_vkCreateCommandPool: command::pool::create_command_pool,
            PFN_vkDestroyCommandPool: destroy::<command::pool::CommandPool>,
            PFN_vkResetCommandPool: command::pool::reset_command_pool,
            PFN_vkAllocateCommandBuffers: command::pool::allocate_command_buffers,
            PFN_vkFreeCommandBuffers: command::pool::free_command_buffers,
            PFN_vkBeginCommandBuffer: command::begin_command_buffer,
            PFN_vkEndCommandBuffer: command::end_command_buffer,
            PFN_vkResetCommandBuffer: command::reset_command_buffer,
            PFN_vkCmdExecuteCommands: command::execute_commands,

            PFN_vkCmdBindDescriptorSets: bind::bind_descriptor_sets,
            PFN_vkCmdBindIndexBuffer: bind::bind_index_buffer,
            PFN_vkCmdBindPipeline: bind::bind_pipeline,
            PFN_vkCmdBindVertexBuffers: bind::bind_vertex_buffers,
            PFN_vkCmdPushConstants: bind::push_constants,
            PFN_vkCmdSetBlendConstants: dynamic::set_blend_constants,
            PFN_vkCmdSetDepthBias: dynamic::set_depth_bias,
            PFN_vkCmdSetDepthBounds: dynamic::set_unused_pair::<f32, f32>,
            PFN_vkCmdSetLineWidth: dynamic::set_line_width,
            PFN_vkCmdSetScissor: dynamic::set_scissor,
            PFN_vkCmdSetStencilCompareMask: dynamic::set_stencil_compare_mask,
            PFN_vkCmdSetStencilReference: dynamic::set_stencil_reference,
            PFN_vkCmdSetStencilWriteMask: dynamic::set_stencil_write_mask,
            PFN_vkCmdSetViewport: dynamic::set_viewport,
            PFN_vkCmdDispatch: draw::dispatch,
            PFN_vkCmdDispatchIndirect: draw::dispatch_indirect,
            PFN_vkCmdDraw: draw::draw,
            PFN_vkCmdDrawIndexed: draw::draw_indexed,
            PFN_vkCmdDrawIndexedIndirect: draw::draw_indirect::<true>,
            PFN_vkCmdDrawIndirect: draw::draw_indirect::<false>,
            PFN_vkCmdBeginRenderPass: pass::begin_render_pass::<vk::SubpassContents>,
            PFN_vkCmdNextSubpass: pass::next_subpass::<vk::SubpassContents>,
            PFN_vkCmdEndRenderPass: pass::end_render_pass,
            PFN_vkCmdClearAttachments: rendering::clear_attachments,
            PFN_vkCmdBlitImage: transfer::blit_image,
            PFN_vkCmdClearColorImage: transfer::clear_color_image,
            PFN_vkCmdClearDepthStencilImage: transfer::clear_depth_stencil_image,
            PFN_vkCmdCopyBuffer: transfer::copy_buffer,
            PFN_vkCmdCopyBufferToImage: transfer::copy_buffer_to_image,
            PFN_vkCmdCopyImage: transfer::copy_image,
            PFN_vkCmdCopyImageToBuffer: transfer::copy_image_to_buffer,
            PFN_vkCmdFillBuffer: transfer::fill_buffer,
            PFN_vkCmdResolveImage: transfer::resolve_image,
            PFN_vkCmdUpdateBuffer: transfer::update_buffer,
            PFN_vkCmdPipelineBarrier: order::pipeline_barrier,
            PFN_vkCmdResetEvent: order::reset_event::<vk::PipelineStageFlags>,
            PFN_vkCmdSetEvent: order::set_event::<vk::PipelineStageFlags>,
            PFN_vkCmdWaitEvents: order::wait_events,
            PFN_vkCmdBeginQuery: command::query::begin_query,
            PFN_vkCmdEndQuery: command::query::end_query,
            PFN_vkCmdCopyQueryPoolResults: command::query::copy_query_pool_results,
            PFN_vkCmdResetQueryPool: command::query::reset_query_pool,
            PFN_vkCmdWriteTimestamp: command::query::write_timestamp::<vk::PipelineStageFlags>,
        }

        Device V1_1 [] {
            PFN_vkGetDeviceQueue2: device::get_device_queue2,
            PFN_vkCreateSamplerYcbcrConversion: sampler::create_ycbcr_conversion,
            PFN_vkDestroySamplerYcbcrConversion: destroy::<sampler::YcbcrConversion>,
        }
        Device V1_1 [khr::bind_memory2] {
            PFN_vkBindBufferMemory2: buffer::bind_buffer_memory2,
            PFN_vkBindImageMemory2: image::bind_image_memory2,
        }
        Device V1_1 [khr::descriptor_update_template] {
            PFN_vkCreateDescriptorUpdateTemplate: update::create_descriptor_update_template,
            PFN_vkDestroyDescriptorUpdateTemplate: destroy::<update::UpdateTemplate>,
            PFN_vkUpdateDescriptorSetWithTemplate: update::update_descriptor_set_with_template,
        }
        Device V1_1 [khr::device_group] {
            PFN_vkCmdDispatchBase: draw::dispatch_base,
            PFN_vkCmdSetDeviceMask: command::set_device_mask,
            PFN_vkGetDeviceGroupPeerMemoryFeatures: memory::get_peer_memory_features,
        }
        Device V1_1 [khr::get_memory_requirements2] {
            PFN_vkGetBufferMemoryRequirements2: buffer::get_buffer_memory_requirements2,
            PFN_vkGetImageMemoryRequirements2: image::get_image_memory_requirements2,
            PFN_vkGetImageSparseMemoryRequirements2: image::get_sparse_requirements2::<vk::ImageSparseMemoryRequirementsInfo2>,
        }
        Device V1_1 [khr::maintenance1] { PFN_vkTrimCommandPool: command::pool::trim_command_pool, }
        Device V1_1 [khr::maintenance3] {
            PFN_vkGetDescriptorSetLayoutSupport: layout::get_descriptor_set_layout_support,
        }

        Device V1_2 [khr::draw_indirect_count] {
            PFN_vkCmdDrawIndexedIndirectCount: draw::draw_indirect_count::<true>,
            PFN_vkCmdDrawIndirectCount: draw::draw_indirect_count::<false>,
        }
        Device V1_2 [khr::buffer_device_address] {
            PFN_vkGetBufferDeviceAddress: buffer::get_buffer_device_address,
            PFN_vkGetBufferOpaqueCaptureAddress: memory::get_capture_address::<vk::BufferDeviceAddressInfo>,
            PFN_vkGetDeviceMemoryOpaqueCaptureAddress: memory::get_capture_address::<vk::DeviceMemoryOpaqueCaptureAddressInfo>,
        }
        Device V1_2 [khr::create_renderpass2] {
            PFN_vkCreateRenderPass2: render_pass::create_render_pass2,
            PFN_vkCmdBeginRenderPass2: pass::begin_render_pass::<In<vk::SubpassBeginInfo>>,
            PFN_vkCmdNextSubpass2: pass::next_subpass2,
            PFN_vkCmdEndRenderPass2: pass::end_render_pass2,
        }
        Device V1_2 [ext::host_query_reset] { PFN_vkResetQueryPool: query::reset_query_pool, }
        Device V1_2 [khr::timeline_semaphore] {
            PFN_vkGetSemaphoreCounterValue: semaphore::get_semaphore_counter_value,
            PFN_vkSignalSemaphore: semaphore::signal_semaphore,
            PFN_vkWaitSemaphores: semaphore::wait_semaphores,
        }

        Device V1_3 [khr::copy_commands2] {
            PFN_vkCmdBlitImage2: transfer::blit_image2,
            PFN_vkCmdCopyBuffer2: transfer::copy_buffer2,
            PFN_vkCmdCopyBufferToImage2: transfer::copy_buffer_to_image2,
            PFN_vkCmdCopyImage2: transfer::copy_image2,
            PFN_vkCmdCopyImageToBuffer2: transfer::copy_image_to_buffer2,
            PFN_vkCmdResolveImage2: transfer::resolve_image2,
        }
        Device V1_3 [khr::dynamic_rendering] {
            PFN_vkCmdBeginRendering: rendering::begin_rendering,
            PFN_vkCmdEndRendering: rendering::end_rendering,
        }
        Device V1_3 [ext::extended_dynamic_state] {
            PFN_vkCmdBindVertexBuffers2: bind::bind_vertex_buffers2,
            PFN_vkCmdSetCullMode: dynamic::set_cull_mode,
            PFN_vkCmdSetDepthBoundsTestEnable: dynamic::set_unused::<vk::Bool32>,
            PFN_vkCmdSetDepthCompareOp: dynamic::set_depth_compare_op,
            PFN_vkCmdSetDepthTestEnable: dynamic::set_depth_test_enable,
            PFN_vkCmdSetDepthWriteEnable: dynamic::set_depth_write_enable,
            PFN_vkCmdSetFrontFace: dynamic::set_front_face,
            PFN_vkCmdSetPrimitiveTopology: dynamic::set_primitive_topology,
            PFN_vkCmdSetScissorWithCount: dynamic::set_scissor_with_count,
            PFN_vkCmdSetStencilOp: dynamic::set_stencil_op,
            PFN_vkCmdSetStencilTestEnable: dynamic::set_stencil_test_enable,
            PFN_vkCmdSetViewportWithCount: dynamic::set_viewport_with_count,
        }
        Device V1_3 [ext::extended_dynamic_state2] {
            PFN_vkCmdSetDepthBiasEnable: dynamic::set_depth_bias_enable,
            PFN_vkCmdSetPrimitiveRestartEnable: dynamic::set_primitive_restart_enable,
            PFN_vkCmdSetRasterizerDiscardEnable: dynamic::set_rasterizer_discard_enable,
        }
        Device V1_3 [khr::maintenance4] {
            PFN_vkGetDeviceBufferMemoryRequirements: buffer::get_device_buffer_memory_requirements,
            PFN_vkGetDeviceImageMemoryRequirements: image::get_device_image_memory_requirements,
            PFN_vkGetDeviceImageSparseMemoryRequirements: image::get_sparse_requirements2::<vk::DeviceImageMemoryRequirements>,
        }
        Device V1_3 [ext::private_data] {
            PFN_vkCreatePrivateDataSlot: private_data::create_private_data_slot,
            PFN_vkDestroyPrivateDataSlot: destroy::<private_data::PrivateDataSlot>,
            PFN_vkGetPrivateData: private_data::get_private_data,
            PFN_vkSetPrivateData: private_data::set_private_data,
        }
        Device V1_3 [khr::synchronization2] {
            PFN_vkCmdPipelineBarrier2: order::pipeline_barrier2,
            PFN_vkCmdResetEvent2: order::reset_event::<vk::PipelineStageFlags2>,
            PFN_vkCmdSetEvent2: order::set_event::<In<vk::DependencyInfo>>,
            PFN_vkCmdWaitEvents2: order::wait_events2,
            PFN_vkCmdWriteTimestamp2: command::query::write_timestamp::<vk::PipelineStageFlags2>,
            PFN_vkQueueSubmit2: queue::queue_submit2,
        }

        Device [ext::calibrated_timestamps] { PFN_vkGetCalibratedTimestampsKHR: device::get_calibrated_timestamps, }
        Device [ext::conditional_rendering] {
            PFN_vkCmdBeginConditionalRenderingEXT: draw::begin_conditional_rendering,
            PFN_vkCmdEndConditionalRenderingEXT: draw::end_conditional_rendering,
        }
        Device [ext::extended_dynamic_state2] {
            PFN_vkCmdSetLogicOpEXT: dynamic::set_unused::<vk::LogicOp>,
            PFN_vkCmdSetPatchControlPointsEXT: dynamic::set_unused::<u32>,
        }
        Device [ext::image_drm_format_modifier] { PFN_vkGetImageDrmFormatModifierPropertiesEXT: image::get_image_modifier, }
        Device [ext::line_rasterization] { PFN_vkCmdSetLineStippleKHR: dynamic::set_unused_pair::<u32, u16>, }
        Device [ext::transform_feedback] {
            PFN_vkCmdBeginQueryIndexedEXT: command::query::begin_query_indexed,
            PFN_vkCmdEndQueryIndexedEXT: command::query::end_query_indexed,
            PFN_vkCmdBindTransformFeedbackBuffersEXT: bind::bind_transform_feedback_buffers,
            PFN_vkCmdBeginTransformFeedbackEXT: draw::begin_transform_feedback,
            PFN_vkCmdEndTransformFeedbackEXT: draw::end_transform_feedback,
            PFN_vkCmdDrawIndirectByteCountEXT: draw::draw_indirect_byte_count,
        }
        Device [ext::vertex_input_dynamic_state] { PFN_vkCmdSetVertexInputEXT: bind::set_vertex_input, }
        Device [khr::external_fence_fd] {
            PFN_vkGetFenceFdKHR: fence::get_fence_fd,
            PFN_vkImportFenceFdKHR: fence::import_fence_fd,
        }
        Device [khr::external_memory_fd] {
            PFN_vkGetMemoryFdKHR: memory::get_memory_fd,
            PFN_vkGetMemoryFdPropertiesKHR: memory::get_memory_fd_properties,
        }
        Device [khr::external_semaphore_fd] {
            PFN_vkGetSemaphoreFdKHR: semaphore::get_semaphore_fd,
            PFN_vkImportSemaphoreFdKHR: semaphore::import_semaphore_fd,
        }
        Device [khr::maintenance5] {
            PFN_vkCmdBindIndexBuffer2KHR: bind::bind_index_buffer2,
            PFN_vkGetDeviceImageSubresourceLayoutKHR: image::get_device_image_subresource_layout,
            PFN_vkGetImageSubresourceLayout2KHR: image::get_image_subresource_layout2,
            PFN_vkGetRenderingAreaGranularityKHR: render_pass::get_rendering_area_granularity,
        }
        Device [khr::swapchain] {
            PFN_vkAcquireNextImage2KHR: swapchain::acquire_next_image2,
            PFN_vkAcquireNextImageKHR: swapchain::acquire_next_image,
            PFN_vkCreateSwapchainKHR: swapchain::create_swapchain,
            PFN_vkDestroySwapchainKHR: destroy::<swapchain::Swapchain>,
            PFN_vkGetDeviceGroupPresentCapabilitiesKHR: surface::get_group_present_capabilities,
            PFN_vkGetDeviceGroupSurfacePresentModesKHR: surface::get_group_present_modes,
            PFN_vkGetSwapchainImagesKHR: swapchain::get_swapchain_images,
            PFN_vkQueuePresentKHR: swapchain::queue_present,
        }
    }
}
