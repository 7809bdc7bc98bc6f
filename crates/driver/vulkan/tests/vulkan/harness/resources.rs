//! Buffers and images, with their contents.

use ash::vk;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::Gpu;

pub const RGBA: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub const LAYER: vk::ImageSubresourceLayers = vk::ImageSubresourceLayers {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    mip_level: 0,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};
pub const LEVELS: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: vk::REMAINING_MIP_LEVELS,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

pub struct Buffer {
    pub handle: vk::Buffer,
    pub memory: vk::DeviceMemory,
    bytes: *mut [u8],
}

impl Buffer {
    pub fn read<T: FromBytes + Immutable + Clone>(&self) -> Vec<T> {
        <[T]>::ref_from_bytes(unsafe { &*self.bytes })
            .unwrap()
            .to_vec()
    }

    pub fn whole(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo {
            buffer: self.handle,
            offset: 0,
            range: vk::WHOLE_SIZE,
        }
    }
}

pub struct Image {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub extent: vk::Extent3D,
    pub layers: u32,
}

impl Image {
    fn region(&self) -> [vk::BufferImageCopy; 1] {
        [vk::BufferImageCopy::default()
            .image_subresource(LAYER)
            .image_extent(self.extent)]
    }
}

pub fn image_info(format: vk::Format, width: u32, height: u32) -> vk::ImageCreateInfo<'static> {
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(vk::Extent3D {
            width,
            height,
            depth: 1,
        })
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(
            vk::ImageUsageFlags::TRANSFER_SRC
                | vk::ImageUsageFlags::TRANSFER_DST
                | vk::ImageUsageFlags::SAMPLED,
        )
}

impl Gpu {
    pub fn memory(&self, info: vk::MemoryAllocateInfo) -> vk::DeviceMemory {
        self.own(
            unsafe { self.allocate_memory(&info, None) },
            ash::Device::free_memory,
        )
    }

    /// A buffer over the start of some memory.
    pub fn buffer_in(&self, memory: vk::DeviceMemory, size_bytes: usize) -> Buffer {
        unsafe {
            let info = vk::BufferCreateInfo::default()
                .size(size_bytes as u64)
                .usage(vk::BufferUsageFlags::from_raw(0x1ff));
            let handle = self.own(self.create_buffer(&info, None), ash::Device::destroy_buffer);
            self.bind_buffer_memory(handle, memory, 0).unwrap();
            let start = self
                .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())
                .unwrap();
            Buffer {
                handle,
                memory,
                bytes: std::ptr::slice_from_raw_parts_mut(start.cast(), size_bytes),
            }
        }
    }

    pub fn buffer<T: IntoBytes + Immutable>(&self, contents: &[T]) -> Buffer {
        let size_bytes = size_of_val(contents);
        let buffer = self.buffer_in(
            self.memory(vk::MemoryAllocateInfo::default().allocation_size(size_bytes as u64)),
            size_bytes,
        );
        unsafe { (*buffer.bytes).copy_from_slice(contents.as_bytes()) };
        buffer
    }

    pub fn image(&self, info: vk::ImageCreateInfo) -> Image {
        unsafe {
            let handle = self.own(self.create_image(&info, None), ash::Device::destroy_image);
            let size_bytes = self.get_image_memory_requirements(handle).size;
            self.bind_image_memory(
                handle,
                self.memory(vk::MemoryAllocateInfo::default().allocation_size(size_bytes)),
                0,
            )
            .unwrap();
            self.view(handle, &info)
        }
    }

    pub fn view(&self, handle: vk::Image, info: &vk::ImageCreateInfo) -> Image {
        let aspects = if info.format == vk::Format::D32_SFLOAT_S8_UINT {
            vk::ImageAspectFlags::DEPTH
        } else {
            LEVELS.aspect_mask
        };
        let view = vk::ImageViewCreateInfo::default()
            .image(handle)
            .view_type(if info.array_layers > 1 {
                vk::ImageViewType::TYPE_2D_ARRAY
            } else {
                vk::ImageViewType::TYPE_2D
            })
            .format(info.format)
            .subresource_range(LEVELS.aspect_mask(aspects));
        let view = self.own(
            unsafe { self.create_image_view(&view, None) },
            ash::Device::destroy_image_view,
        );
        Image {
            handle,
            view,
            extent: info.extent,
            layers: info.array_layers,
        }
    }

    pub fn upload(&self, image: &Image, pixels: &[[u8; 4]]) {
        let source = self.buffer(pixels).handle;
        self.run(|commands| unsafe {
            self.cmd_copy_buffer_to_image(
                commands,
                source,
                image.handle,
                vk::ImageLayout::GENERAL,
                &image.region(),
            )
        });
    }

    /// Level 0 of every layer, row by row.
    pub fn pixels(&self, image: &Image) -> Vec<[u8; 4]> {
        let buffer = self.buffer(&vec![
            0u32;
            (image.extent.width * image.extent.height * image.layers)
                as usize
        ]);
        self.run(|commands| unsafe {
            self.cmd_copy_image_to_buffer(
                commands,
                image.handle,
                vk::ImageLayout::GENERAL,
                buffer.handle,
                &image.region(),
            )
        });
        buffer.read()
    }

    /// Compares every pixel with `expected(x, y, layer)`.
    #[track_caller]
    pub fn expect(&self, image: &Image, expected: impl Fn(u32, u32, u32) -> [u8; 4]) {
        let vk::Extent3D { width, height, .. } = image.extent;
        for (index, pixel) in (0..).zip(self.pixels(image)) {
            let (x, y, layer) = (
                index % width,
                index / width % height,
                index / width / height,
            );
            assert_eq!(pixel, expected(x, y, layer), "at {x}, {y} in layer {layer}");
        }
    }
}
