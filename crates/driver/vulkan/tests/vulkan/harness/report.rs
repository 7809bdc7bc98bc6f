//! The structures in which the device reports its features and limits.

use ash::vk::{self, TaggedStructure};

/// Declares `$name`, which holds the structures that extend `$head`.
macro_rules! structures {
    ($name:ident extend $head:ident { $($field:ident: $structure:ident,)* }) => {
        #[derive(Debug, Default)]
        pub struct $name {
            $(pub $field: vk::$structure<'static>,)*
        }

        impl $name {
            pub const TYPES: &[vk::StructureType] = &[$(vk::$structure::STRUCTURE_TYPE),*];

            pub fn chain(&mut self) -> vk::$head<'_> {
                vk::$head::default()$(.push_next(&mut self.$field))*
            }
        }
    };
}

structures!(Features extend PhysicalDeviceFeatures2 {
    v11: PhysicalDeviceVulkan11Features,
    v12: PhysicalDeviceVulkan12Features,
    v13: PhysicalDeviceVulkan13Features,
    formats_4444: PhysicalDevice4444FormatsFeaturesEXT,
    feedback_loop: PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT,
    border_swizzle: PhysicalDeviceBorderColorSwizzleFeaturesEXT,
    conditions: PhysicalDeviceConditionalRenderingFeaturesEXT,
    borders: PhysicalDeviceCustomBorderColorFeaturesEXT,
    clip_control: PhysicalDeviceDepthClipControlFeaturesEXT,
    clip_enable: PhysicalDeviceDepthClipEnableFeaturesEXT,
    dynamic_state: PhysicalDeviceExtendedDynamicStateFeaturesEXT,
    dynamic_state2: PhysicalDeviceExtendedDynamicState2FeaturesEXT,
    byte_indices: PhysicalDeviceIndexTypeUint8FeaturesKHR,
    lines: PhysicalDeviceLineRasterizationFeaturesKHR,
    maintenance5: PhysicalDeviceMaintenance5FeaturesKHR,
    list_restart: PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT,
    primitives_generated: PhysicalDevicePrimitivesGeneratedQueryFeaturesEXT,
    provoking_vertex: PhysicalDeviceProvokingVertexFeaturesEXT,
    robustness2: PhysicalDeviceRobustness2FeaturesEXT,
    texel_alignment: PhysicalDeviceTexelBufferAlignmentFeaturesEXT,
    transform_feedback: PhysicalDeviceTransformFeedbackFeaturesEXT,
    divisors: PhysicalDeviceVertexAttributeDivisorFeaturesKHR,
    dynamic_input: PhysicalDeviceVertexInputDynamicStateFeaturesEXT,
});

structures!(Properties extend PhysicalDeviceProperties2 {
    v11: PhysicalDeviceVulkan11Properties,
    v12: PhysicalDeviceVulkan12Properties,
    v13: PhysicalDeviceVulkan13Properties,
    borders: PhysicalDeviceCustomBorderColorPropertiesEXT,
    drm: PhysicalDeviceDrmPropertiesEXT,
    lines: PhysicalDeviceLineRasterizationPropertiesKHR,
    maintenance5: PhysicalDeviceMaintenance5PropertiesKHR,
    provoking_vertex: PhysicalDeviceProvokingVertexPropertiesEXT,
    robustness2: PhysicalDeviceRobustness2PropertiesEXT,
    transform_feedback: PhysicalDeviceTransformFeedbackPropertiesEXT,
    older_divisors: PhysicalDeviceVertexAttributeDivisorPropertiesEXT,
    divisors: PhysicalDeviceVertexAttributeDivisorPropertiesKHR,
});
