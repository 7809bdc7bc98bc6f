//! Buffers, images and samplers.

use ash::{Device, vk};

use crate::{Error, Gpu, Result};

/// A buffer that the host can read and write.
pub struct Buffer {
    pub(super) handle: vk::Buffer,
    mapping: *mut u8,
    size_bytes: usize,
}

#[derive(Clone, Copy)]
pub struct ImageDescription {
    pub format: vk::Format,
    pub size_px: [u32; 2],
    pub levels: u32,
    pub layers: u32,
    pub samples: vk::SampleCountFlags,
    pub usage: vk::ImageUsageFlags,
}

impl ImageDescription {
    /// One level, layer and sample.
    pub fn plain(format: vk::Format, size_px: [u32; 2], usage: vk::ImageUsageFlags) -> Self {
        Self {
            format,
            size_px,
            levels: 1,
            layers: 1,
            samples: vk::SampleCountFlags::TYPE_1,
            usage,
        }
    }

    pub(super) fn extent(&self, level: u32) -> vk::Extent3D {
        vk::Extent3D {
            width: self.size_px[0] >> level,
            height: self.size_px[1] >> level,
            depth: 1,
        }
    }

    pub(super) fn whole(&self) -> vk::ImageSubresourceRange {
        let is_depth = self
            .usage
            .contains(vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT);
        vk::ImageSubresourceRange::default()
            .aspect_mask(if is_depth {
                vk::ImageAspectFlags::DEPTH
            } else {
                vk::ImageAspectFlags::COLOR
            })
            .level_count(self.levels)
            .layer_count(self.layers)
    }

    pub(super) fn level(&self, level: u32) -> vk::ImageSubresourceLayers {
        vk::ImageSubresourceLayers::default()
            .aspect_mask(self.whole().aspect_mask)
            .mip_level(level)
            .layer_count(self.layers)
    }
}

/// An image and a view of all of it. It stays in the general layout.
pub struct Image {
    pub description: ImageDescription,
    pub(super) handle: vk::Image,
    pub(super) view: vk::ImageView,
}

impl Gpu {
    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let mut types = (0..).zip(self.memory.memory_types_as_slice());
        let (index, _) = types
            .find(|(index, ty)| {
                needs.memory_type_bits >> index & 1 != 0 && ty.property_flags.contains(flags)
            })
            .ok_or(Error::Missing("suitable memory"))?;
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index);
        // SAFETY: the memory type exists.
        Ok(self.own(
            unsafe { self.device.allocate_memory(&info, None) }?,
            Device::free_memory,
        ))
    }

    pub fn buffer(&self, usage: vk::BufferUsageFlags, contents: &[u8]) -> Result<Buffer> {
        use vk::MemoryPropertyFlags as Flags;
        let info = vk::BufferCreateInfo::default()
            .size(contents.len() as u64)
            .usage(usage);
        // SAFETY: the buffer is bound once, to new host-visible memory that is at least as large
        // as `contents` and is mapped whole.
        unsafe {
            let handle = self.own(
                self.device.create_buffer(&info, None)?,
                Device::destroy_buffer,
            );
            let memory = self.allocate(
                self.device.get_buffer_memory_requirements(handle),
                Flags::HOST_VISIBLE | Flags::HOST_COHERENT,
            )?;
            self.device.bind_buffer_memory(handle, memory, 0)?;
            let mapping = self
                .device
                .map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?
                .cast::<u8>();
            mapping.copy_from_nonoverlapping(contents.as_ptr(), contents.len());
            Ok(Buffer {
                handle,
                mapping,
                size_bytes: contents.len(),
            })
        }
    }

    pub fn read(&self, buffer: &Buffer) -> Vec<u8> {
        // SAFETY: the mapping lives as long as the `Gpu`, and submissions end before they return.
        unsafe { std::slice::from_raw_parts(buffer.mapping, buffer.size_bytes) }.to_vec()
    }

    pub fn image(&self, description: ImageDescription) -> Result<Image> {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(description.format)
            .extent(description.extent(0))
            .mip_levels(description.levels)
            .array_layers(description.layers)
            .samples(description.samples)
            .usage(description.usage);
        let view_type = if description.layers > 1 {
            vk::ImageViewType::TYPE_2D_ARRAY
        } else {
            vk::ImageViewType::TYPE_2D
        };
        let view = vk::ImageViewCreateInfo::default()
            .view_type(view_type)
            .format(description.format)
            .subresource_range(description.whole());
        // SAFETY: the image is bound once, to new memory that meets its needs, before it is viewed.
        unsafe {
            let handle = self.own(
                self.device.create_image(&info, None)?,
                Device::destroy_image,
            );
            let memory = self.allocate(
                self.device.get_image_memory_requirements(handle),
                vk::MemoryPropertyFlags::DEVICE_LOCAL,
            )?;
            self.device.bind_image_memory(handle, memory, 0)?;
            let view = self.own(
                self.device.create_image_view(&view.image(handle), None)?,
                Device::destroy_image_view,
            );
            Ok(Image {
                description,
                handle,
                view,
            })
        }
    }

    /// A sampler with linear filters, and the rest as given.
    pub fn sampler(&self, info: vk::SamplerCreateInfo) -> Result<vk::Sampler> {
        let info = info
            .mag_filter(vk::Filter::LINEAR)
            .min_filter(vk::Filter::LINEAR);
        // SAFETY: anisotropy, the only optional feature of our samplers, is enabled.
        Ok(self.own(
            unsafe { self.device.create_sampler(&info, None) }?,
            Device::destroy_sampler,
        ))
    }
}
