//! Images.

use std::sync::{Arc, OnceLock};

use ash::vk;
use russet_drm::PAGE_BYTES;
use russet_layout::image::CACHE_LINE_BYTES;
use russet_layout::{Tiling, VulkanFormat};

use super::memory::{self, Memory, Placement, write_requirements};
use super::modifier::Modifier;
use crate::abi::{
    Allocator, Chain, Count, In, List, Out, OutList, Ref, array, object, objects, pointee, publish,
};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::physical::limits::MAX_RESOURCE_BYTES;
use crate::wsi::swapchain::Swapchain;

pub struct Image {
    /// Its planes, at address zero.
    shape: russet_meta::Image,
    /// Padding before the first plane, which only a foreign layout has.
    start_bytes: u64,
    bound: OnceLock<russet_meta::Image>,
    placement: Placement,
}
objects!(Image = vk::Image);

pub fn image_format(format: vk::Format) -> Result<&'static VulkanFormat> {
    VulkanFormat::from_number(format.as_raw())
        .ok_or_else(|| Error::Unsupported(format!("images of format {format:?}")))
}

impl Image {
    /// An image of linear or optimal tiling. `plane` says where a foreign one lies in its memory.
    pub fn new(info: &vk::ImageCreateInfo, plane: Option<&vk::SubresourceLayout>) -> Result<Self> {
        let row_bytes = plane
            .filter(|_| info.tiling == vk::ImageTiling::LINEAR)
            .map(|plane| plane.row_pitch.try_into().unwrap_or(0));
        let shape = russet_meta::Image::new(image_format(info.format)?, info, row_bytes)?;
        Ok(Self {
            shape,
            start_bytes: plane.map_or(0, |plane| plane.offset),
            bound: OnceLock::new(),
            placement: Placement::default(),
        })
    }

    fn with_modifier(info: In<vk::ImageCreateInfo>) -> Result<Self> {
        const BAD_LAYOUT: Error =
            Error::Refused(vk::Result::ERROR_INVALID_DRM_FORMAT_MODIFIER_PLANE_LAYOUT_EXT);
        if let Some(explicit) = info.next::<vk::ImageDrmFormatModifierExplicitCreateInfoEXT>() {
            let modifier = Modifier::from_code(explicit.drm_format_modifier).ok_or(BAD_LAYOUT)?;
            return match array!(explicit, p_plane_layouts, drm_format_modifier_plane_count).values()
            {
                [plane]
                    if plane.offset < MAX_RESOURCE_BYTES
                        && plane.offset.is_multiple_of(CACHE_LINE_BYTES) =>
                {
                    Self::new(&info.tiling(modifier.tiling()), Some(plane)).map_err(|_| BAD_LAYOUT)
                }
                _ => Err(BAD_LAYOUT),
            };
        }
        let list = info.next::<vk::ImageDrmFormatModifierListCreateInfoEXT>();
        let codes = list.map_or(&[][..], |list| {
            array!(list, p_drm_format_modifiers, drm_format_modifier_count).values()
        });
        let best = Modifier::ALL
            .into_iter()
            .find(|&modifier| codes.contains(&(modifier as u64)));
        Self::new(
            &info.tiling(
                best.ok_or(Error::Invalid("none of the image's modifiers is supported"))?
                    .tiling(),
            ),
            None,
        )
    }

    /// The image that an application describes. One that aliases a swapchain's is linear like it.
    fn described(info: Option<In<vk::ImageCreateInfo>>) -> Result<Self> {
        let info = info.ok_or(Error::Invalid("an image has no description"))?;
        match info.next::<vk::ImageSwapchainCreateInfoKHR>() {
            Some(alias) if alias.swapchain != vk::SwapchainKHR::null() => {
                Self::new(&info.tiling(vk::ImageTiling::LINEAR), None)
            }
            _ if info.tiling == vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT => {
                Self::with_modifier(info)
            }
            _ => Self::new(&info, None),
        }
    }

    pub fn bind(&self, memory: Arc<Memory>, offset_bytes: u64) -> Result {
        self.placement
            .bind(memory, offset_bytes, self.size_bytes())?;
        let address = self.placement.va()? + self.start_bytes;
        self.bound.get_or_init(|| {
            let mut bound = self.shape.clone();
            bound.address = address;
            bound
        });
        Ok(())
    }

    pub fn bound(&self) -> Result<&russet_meta::Image> {
        self.bound
            .get()
            .ok_or(Error::Invalid("the image has no memory"))
    }

    pub fn size_bytes(&self) -> u64 {
        self.start_bytes + self.shape.size_bytes()
    }

    /// Tiles are laid out to match the GPU's pages, so an image with a whole tile starts on one.
    fn requirements(&self) -> vk::MemoryRequirements {
        let size_bytes = self.size_bytes();
        memory::requirements(
            size_bytes,
            if size_bytes < PAGE_BYTES {
                CACHE_LINE_BYTES
            } else {
                PAGE_BYTES
            },
        )
    }

    pub fn subresource_layout(
        &self,
        subresource: &vk::ImageSubresource,
    ) -> Result<vk::SubresourceLayout> {
        let plane = self.shape.plane(subresource.aspect_mask);
        let level = plane.layout.levels().get(subresource.mip_level as usize);
        let level = level.ok_or(Error::Invalid("the image has no such level"))?;
        let layer_stride_bytes = plane.layout.layer_stride_bytes();
        Ok(vk::SubresourceLayout {
            offset: self.start_bytes
                + plane.offset_bytes
                + u64::from(subresource.array_layer) * layer_stride_bytes
                + level.offset_bytes,
            size: level.size_bytes,
            row_pitch: match plane.layout.shape().tiling {
                Tiling::Linear { row_bytes } => row_bytes.into(),
                // What the tiled modifier calls its stride.
                _ => u64::from(
                    plane.layout.shape().extent_el(subresource.mip_level)[0]
                        * plane.format.element_bytes(),
                ),
            },
            array_pitch: layer_stride_bytes,
            depth_pitch: layer_stride_bytes,
        })
    }
}

pub fn create_image(
    _: &Device,
    info: In<vk::ImageCreateInfo>,
    _: Allocator,
    out: Out<vk::Image>,
) -> Result {
    let image = Image::described(Some(info))?;
    if image.size_bytes() > MAX_RESOURCE_BYTES {
        return Err(Error::Refused(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
    }
    out.write(publish(image));
    Ok(())
}

pub fn bind_image_memory(
    _: &Device,
    image: &Image,
    memory: Ref<Memory>,
    offset_bytes: u64,
) -> Result {
    image.bind(memory.share(), offset_bytes)
}

pub fn bind_image_memory2(_: &Device, count: u32, binds: List<vk::BindImageMemoryInfo>) -> Result {
    binds.with(count).iter().try_for_each(|bind| {
        let image = object!(bind, image as Image)?;
        match bind.next::<vk::BindImageMemorySwapchainInfoKHR>() {
            Some(alias) => image.bind(
                object!(alias, swapchain as Swapchain)?.memory(alias.image_index)?,
                0,
            ),
            None => image.bind(object!(bind, memory as Memory)?.share(), bind.memory_offset),
        }
    })
}

pub fn get_image_memory_requirements(_: &Device, image: &Image, out: Out<vk::MemoryRequirements>) {
    out.write(image.requirements());
}

pub fn get_image_memory_requirements2(
    _: &Device,
    info: In<vk::ImageMemoryRequirementsInfo2>,
    out: Chain<vk::MemoryRequirements2>,
) -> Result {
    write_requirements(object!(info, image as Image)?.requirements(), out);
    Ok(())
}

pub fn get_device_image_memory_requirements(
    _: &Device,
    info: In<vk::DeviceImageMemoryRequirements>,
    out: Chain<vk::MemoryRequirements2>,
) -> Result {
    write_requirements(
        Image::described(pointee!(info, p_create_info))?.requirements(),
        out,
    );
    Ok(())
}

pub fn get_image_modifier(
    _: &Device,
    image: &Image,
    mut out: Chain<vk::ImageDrmFormatModifierPropertiesEXT>,
) {
    out.drm_format_modifier = match image
        .shape
        .plane(vk::ImageAspectFlags::COLOR)
        .layout
        .shape()
        .tiling
    {
        Tiling::Linear { .. } => Modifier::Linear,
        _ => Modifier::Tiled,
    } as u64;
}

pub fn get_sparse_requirements(
    _: &Device,
    _: &Image,
    mut count: Count,
    _: OutList<vk::SparseImageMemoryRequirements>,
) {
    *count = 0;
}

pub fn get_sparse_requirements2<Info>(
    _: &Device,
    _: In<Info>,
    mut count: Count,
    _: OutList<vk::SparseImageMemoryRequirements2>,
) {
    *count = 0;
}

pub fn get_image_subresource_layout(
    _: &Device,
    image: &Image,
    subresource: In<vk::ImageSubresource>,
    out: Out<vk::SubresourceLayout>,
) -> Result {
    out.write(image.subresource_layout(&subresource)?);
    Ok(())
}

pub fn get_image_subresource_layout2(
    _: &Device,
    image: &Image,
    subresource: In<vk::ImageSubresource2KHR>,
    mut out: Chain<vk::SubresourceLayout2KHR>,
) -> Result {
    out.subresource_layout = image.subresource_layout(&subresource.image_subresource)?;
    Ok(())
}

pub fn get_device_image_subresource_layout(
    device: &Device,
    info: In<vk::DeviceImageSubresourceInfoKHR>,
    out: Chain<vk::SubresourceLayout2KHR>,
) -> Result {
    let subresource =
        pointee!(info, p_subresource).ok_or(Error::Invalid("no subresource is named"))?;
    get_image_subresource_layout2(
        device,
        &Image::described(pointee!(info, p_create_info))?,
        subresource,
        out,
    )
}
