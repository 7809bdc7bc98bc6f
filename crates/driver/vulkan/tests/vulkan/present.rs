//! Swapchains, on a headless surface.

use ash::vk;

use crate::harness::{GENERAL, Gpu, SIZE, WHOLE, image_info};

/// An application that holds several images may not wait for ever.
const PATIENCE_NS: u64 = u64::MAX - 1;

#[test]
pub fn images_go_round_a_swapchain() {
    let gpu = Gpu::new();
    let (swapchains, format) = (
        ash::khr::swapchain::Device::new(&gpu.instance, &gpu),
        vk::Format::B8G8R8A8_UNORM,
    );
    unsafe {
        let surface = ash::ext::headless_surface::Instance::new(&gpu.entry, &gpu.instance)
            .create_headless_surface(&Default::default(), None)
            .unwrap();
        let formats = [format, vk::Format::B8G8R8A8_SRGB];
        let mut formats = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
        let info = vk::SwapchainCreateInfoKHR::default()
            .flags(vk::SwapchainCreateFlagsKHR::MUTABLE_FORMAT)
            .push_next(&mut formats)
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC)
            .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
            .surface(surface)
            .min_image_count(3)
            .image_format(vk::Format::B8G8R8A8_SRGB)
            .image_extent(WHOLE.extent);
        let swapchain = swapchains.create_swapchain(&info, None).unwrap();
        let images = swapchains.get_swapchain_images(swapchain).unwrap();
        let acquire = |timeout_ns| {
            let fence = gpu.fence();
            let (index, _) = swapchains.acquire_next_image(
                swapchain,
                timeout_ns,
                vk::Semaphore::null(),
                fence,
            )?;
            gpu.wait_for_fences(&[fence], true, u64::MAX)
                .map(|()| index)
        };
        for frame in 0..5 {
            let index = acquire(PATIENCE_NS).unwrap();
            let image = gpu.view(images[index as usize], &image_info(format, SIZE, SIZE));
            gpu.run(|commands| {
                gpu.rendering(
                    commands,
                    image.cleared_to([frame, 0, 9, 255]),
                    Default::default(),
                    || {},
                )
            });
            gpu.expect(&image, |_, _, _| [9, 0, frame, 255]);
            gpu.transition(image.barrier(GENERAL, vk::ImageLayout::PRESENT_SRC_KHR));
            let changed = [vk::RectLayerKHR::default().extent(WHOLE.extent)];
            let changed = [vk::PresentRegionKHR::default().rectangles(&changed)];
            assert_eq!(
                swapchains.queue_present(
                    gpu.queue,
                    &vk::PresentInfoKHR::default()
                        .swapchains(&[swapchain])
                        .image_indices(&[index])
                        .push_next(&mut vk::PresentRegionsKHR::default().regions(&changed))
                ),
                Ok(false)
            );
        }
        let mut all = [(); 3].map(|()| acquire(PATIENCE_NS).unwrap());
        all.sort_unstable();
        assert_eq!(all, [0, 1, 2]);
        assert_eq!(
            [acquire(0), acquire(1000)],
            [Err(vk::Result::NOT_READY), Err(vk::Result::TIMEOUT)]
        );
        swapchains.destroy_swapchain(swapchain, None);
        ash::khr::surface::Instance::new(&gpu.entry, &gpu.instance).destroy_surface(surface, None);
    }
}
