//! What the device reports, and what it refuses.

use std::ffi::CStr;

use ash::vk::{self, Handle};

use crate::harness::{Gpu, create_device};

#[test]
fn a_feature_has_one_value_in_both_of_its_structures() {
    let gpu = Gpu::new();
    let (mut all, mut timeline) = (
        vk::PhysicalDeviceVulkan12Features::default(),
        vk::PhysicalDeviceTimelineSemaphoreFeatures::default(),
    );
    let mut atomics =
        vk::PhysicalDeviceShaderAtomicInt64Features::default().shader_shared_int64_atomics(true);
    let mut features = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut all)
        .push_next(&mut timeline)
        .push_next(&mut atomics);
    unsafe {
        gpu.instance
            .get_physical_device_features2(gpu.physical, &mut features)
    };
    assert_eq!(
        [all.timeline_semaphore, timeline.timeline_semaphore],
        [vk::TRUE; 2]
    );
    assert_eq!(
        [
            all.shader_shared_int64_atomics,
            atomics.shader_shared_int64_atomics
        ],
        [vk::FALSE; 2]
    );
}

#[test]
fn absent_features_and_extensions_are_refused() {
    let gpu = Gpu::lawless();
    let create = |extensions: &[&CStr], mut features| {
        create_device(&gpu.instance, gpu.physical, extensions, &mut features).err()
    };
    let none = vk::PhysicalDeviceFeatures2::default();
    let mut protected = vk::PhysicalDeviceVulkan11Features::default().protected_memory(true);
    assert_eq!(
        create(&[ash::khr::ray_query::NAME], none),
        Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT)
    );
    assert_eq!(
        create(&[], none.features(none.features.sparse_binding(true))),
        Some(vk::Result::ERROR_FEATURE_NOT_PRESENT)
    );
    assert_eq!(
        create(&[], none.push_next(&mut protected)),
        Some(vk::Result::ERROR_FEATURE_NOT_PRESENT)
    );
}

#[test]
fn entry_points_come_with_their_extensions() {
    let gpu = Gpu::lawless();
    let bare = create_device(&gpu.instance, gpu.physical, &[], &mut Default::default()).unwrap();
    let has = |device: &ash::Device, name: &CStr| {
        unsafe {
            gpu.instance
                .get_device_proc_addr(device.handle(), name.as_ptr())
        }
        .is_some()
    };
    for name in [
        c"vkCmdBeginRenderingKHR",
        c"vkCmdSetCullModeEXT",
        c"vkCreateSwapchainKHR",
        c"vkGetCalibratedTimestampsEXT",
    ] {
        assert!(has(&gpu, name) && !has(&bare, name), "{name:?}");
    }
    assert!(has(&bare, c"vkCmdBeginRendering"));
    assert!(!has(&gpu, c"vkCmdDrawKHR") && !has(&gpu, c"vkDestroyInstance"));
    unsafe { bare.destroy_device(None) };
}

#[test]
fn impossible_images_are_refused() {
    let gpu = Gpu::lawless();
    let query = |format, tiling, usage| unsafe {
        gpu.instance.get_physical_device_image_format_properties(
            gpu.physical,
            format,
            vk::ImageType::TYPE_2D,
            tiling,
            usage,
            Default::default(),
        )
    };
    let (optimal, drawn) = (
        vk::ImageTiling::OPTIMAL,
        vk::ImageUsageFlags::COLOR_ATTACHMENT,
    );
    assert_eq!(
        query(vk::Format::R8G8B8A8_SRGB, optimal, drawn)
            .unwrap()
            .max_mip_levels,
        15
    );
    assert_eq!(
        query(vk::Format::R8G8B8A8_SRGB, vk::ImageTiling::LINEAR, drawn)
            .unwrap()
            .max_mip_levels,
        1
    );
    for format in [
        vk::Format::ETC2_R8G8B8_UNORM_BLOCK,
        vk::Format::D16_UNORM,
        vk::Format::R8G8B8_UNORM,
        vk::Format::from_raw(-5),
    ] {
        assert_eq!(
            query(format, optimal, drawn).err(),
            Some(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)
        );
    }
}

#[test]
pub fn private_data_does_not_outlive_its_object() {
    let gpu = Gpu::new();
    unsafe {
        let slot = gpu.own(
            gpu.create_private_data_slot(&Default::default(), None),
            ash::Device::destroy_private_data_slot,
        );
        for _ in 0..3 {
            let event = gpu.create_event(&Default::default(), None).unwrap();
            assert_eq!(gpu.get_private_data(event, slot), 0);
            gpu.set_private_data(event, slot, event.as_raw()).unwrap();
            assert_eq!(gpu.get_private_data(event, slot), event.as_raw());
            gpu.destroy_event(event, None);
        }
    }
}

#[test]
fn a_descriptor_pool_runs_out_and_recovers() {
    let gpu = Gpu::lawless();
    let kind = vk::DescriptorType::SAMPLED_IMAGE;
    let sizes = [vk::DescriptorPoolSize {
        ty: kind,
        descriptor_count: 2000,
    }];
    unsafe {
        let layouts = [gpu.set_layout(&[(kind, 1000)]); 3];
        let pool = gpu.create_descriptor_pool(
            &vk::DescriptorPoolCreateInfo::default()
                .flags(vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET)
                .max_sets(3)
                .pool_sizes(&sizes),
            None,
        );
        let pool = gpu.own(pool, ash::Device::destroy_descriptor_pool);
        let allocate = |count| {
            gpu.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default()
                    .descriptor_pool(pool)
                    .set_layouts(&layouts[..count]),
            )
        };
        assert_eq!(allocate(3), Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY));
        gpu.free_descriptor_sets(pool, &allocate(2).unwrap()[..1])
            .unwrap();
        assert!(allocate(1).is_ok() && allocate(1).is_err());
        gpu.reset_descriptor_pool(pool, Default::default()).unwrap();
        assert!(allocate(2).is_ok());
    }
}

#[test]
pub fn the_driver_is_no_tool() {
    let gpu = Gpu::with_validation(false);
    let tools = unsafe {
        gpu.instance
            .get_physical_device_tool_properties_len(gpu.physical)
    };
    assert_eq!(tools, Ok(0));
}
