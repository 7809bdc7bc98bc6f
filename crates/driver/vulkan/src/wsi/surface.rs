//! Surfaces, and what a swapchain on one may be.

use ash::vk;

use super::{Headless, MIN_IMAGES, Window};
use crate::abi::{Allocator, Chain, Count, In, Out, OutList, Owned, object, objects, publish};
use crate::device::Device;
use crate::error::Result;
use crate::instance::Instance;
use crate::physical::PhysicalDevice;
use crate::physical::limits::MAX_IMAGE_EDGE_PX;

pub const FORMATS: [vk::Format; 2] = [vk::Format::B8G8R8A8_UNORM, vk::Format::B8G8R8A8_SRGB];

pub struct Surface(pub Box<dyn Window>);
objects!(Surface = vk::SurfaceKHR);

fn square(edge_px: u32) -> vk::Extent2D {
    vk::Extent2D {
        width: edge_px,
        height: edge_px,
    }
}

impl Surface {
    fn capabilities(&self) -> Result<vk::SurfaceCapabilitiesKHR> {
        type Usage = vk::ImageUsageFlags;
        type Alpha = vk::CompositeAlphaFlagsKHR;
        let size = self.0.size()?;
        Ok(vk::SurfaceCapabilitiesKHR {
            min_image_count: MIN_IMAGES,
            max_image_count: 0,
            current_extent: size.unwrap_or(square(u32::MAX)),
            min_image_extent: size.unwrap_or(square(1)),
            max_image_extent: size.unwrap_or(square(MAX_IMAGE_EDGE_PX)),
            max_image_array_layers: 1,
            supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
            current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
            supported_composite_alpha: Alpha::OPAQUE | Alpha::INHERIT | Alpha::PRE_MULTIPLIED,
            supported_usage_flags: Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST
                | Usage::SAMPLED
                | Usage::STORAGE
                | Usage::COLOR_ATTACHMENT
                | Usage::INPUT_ATTACHMENT,
        })
    }
}

fn formats() -> [vk::SurfaceFormatKHR; 2] {
    FORMATS.map(|format| vk::SurfaceFormatKHR {
        format,
        color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR,
    })
}

pub fn create_headless_surface(
    _: &Instance,
    _: In<vk::HeadlessSurfaceCreateInfoEXT>,
    _: Allocator,
    out: Out<vk::SurfaceKHR>,
) {
    out.write(publish(Surface(Box::new(Headless))));
}

pub fn destroy_surface(_: &Instance, Owned(surface): Owned<Surface>, _: Allocator) {
    drop(surface);
}

pub fn get_support(_: &PhysicalDevice, _family: u32, _: &Surface, out: Out<vk::Bool32>) {
    out.write(vk::TRUE);
}

pub fn get_capabilities(
    _: &PhysicalDevice,
    surface: &Surface,
    out: Out<vk::SurfaceCapabilitiesKHR>,
) -> Result {
    out.write(surface.capabilities()?);
    Ok(())
}

pub fn get_capabilities2(
    _: &PhysicalDevice,
    info: In<vk::PhysicalDeviceSurfaceInfo2KHR>,
    mut out: Chain<vk::SurfaceCapabilities2KHR>,
) -> Result {
    out.surface_capabilities = object!(info, surface as Surface)?.capabilities()?;
    Ok(())
}

pub fn get_formats(
    _: &PhysicalDevice,
    _: &Surface,
    count: Count,
    out: OutList<vk::SurfaceFormatKHR>,
) -> Result<vk::Result> {
    out.enumerate(count, formats())
}

pub fn get_formats2(
    _: &PhysicalDevice,
    _: In<vk::PhysicalDeviceSurfaceInfo2KHR>,
    count: Count,
    out: OutList<vk::SurfaceFormat2KHR>,
) -> Result<vk::Result> {
    out.enumerate_with(count, formats(), |out, format| out.surface_format = format)
}

pub fn get_present_modes(
    _: &PhysicalDevice,
    _: &Surface,
    count: Count,
    out: OutList<vk::PresentModeKHR>,
) -> Result<vk::Result> {
    out.enumerate(
        count,
        [
            vk::PresentModeKHR::IMMEDIATE,
            vk::PresentModeKHR::MAILBOX,
            vk::PresentModeKHR::FIFO,
        ],
    )
}

pub fn get_present_rectangles(
    _: &PhysicalDevice,
    surface: &Surface,
    count: Count,
    out: OutList<vk::Rect2D>,
) -> Result<vk::Result> {
    out.enumerate(count, [surface.capabilities()?.current_extent.into()])
}

pub fn get_group_present_capabilities(
    _: &Device,
    mut out: Chain<vk::DeviceGroupPresentCapabilitiesKHR>,
) {
    out.present_mask = std::array::from_fn(|device| (device == 0).into());
    out.modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
}

pub fn get_group_present_modes(
    _: &Device,
    _: &Surface,
    out: Out<vk::DeviceGroupPresentModeFlagsKHR>,
) {
    out.write(vk::DeviceGroupPresentModeFlagsKHR::LOCAL);
}
