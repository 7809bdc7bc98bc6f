//! Buffers, images and samplers, with their contents.

use std::fmt::Debug;

use ash::vk::{self, FormatFeatureFlags as Can, ImageAspectFlags as Aspect, ImageUsageFlags};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::Gpu;

pub const RGBA: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub const FLOATS: vk::Format = vk::Format::R32G32B32A32_SFLOAT;
pub const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
pub const LAYER: vk::ImageSubresourceLayers = vk::ImageSubresourceLayers {
    aspect_mask: Aspect::COLOR,
    mip_level: 0,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};
pub const LEVELS: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: Aspect::COLOR,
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

    pub fn word(&self, offset_bytes: usize) -> u32 {
        u32::read_from_bytes(&unsafe { &*self.bytes }[offset_bytes..][..4]).unwrap()
    }

    pub fn write<T: IntoBytes + Immutable>(&self, offset_bytes: usize, contents: &[T]) {
        let room = &mut unsafe { &mut *self.bytes }[offset_bytes..];
        contents.write_to_prefix(room).unwrap();
    }

    pub fn whole(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo {
            buffer: self.handle,
            offset: 0,
            range: vk::WHOLE_SIZE,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Image {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub format: vk::Format,
    pub extent: vk::Extent3D,
    pub layers: u32,
}

impl Image {
    fn region(&self, aspect: Aspect, level: u32) -> [vk::BufferImageCopy; 1] {
        let shrunk = |edge: u32| (edge >> level).max(1);
        [vk::BufferImageCopy::default()
            .image_subresource(
                LAYER
                    .aspect_mask(aspect)
                    .mip_level(level)
                    .layer_count(self.layers),
            )
            .image_extent(vk::Extent3D {
                width: shrunk(self.extent.width),
                height: shrunk(self.extent.height),
                depth: shrunk(self.extent.depth),
            })]
    }

    fn texels(&self) -> usize {
        (self.extent.width * self.extent.height * self.extent.depth * self.layers) as usize
    }

    pub fn view_info(&self, kind: vk::ImageViewType) -> vk::ImageViewCreateInfo<'static> {
        vk::ImageViewCreateInfo::default()
            .image(self.handle)
            .view_type(kind)
            .format(self.format)
            .subresource_range(LEVELS.aspect_mask(aspects(self.format)))
    }

    /// Moves the whole image between layouts.
    pub fn barrier(
        &self,
        from: vk::ImageLayout,
        to: vk::ImageLayout,
    ) -> vk::ImageMemoryBarrier2<'static> {
        vk::ImageMemoryBarrier2::default()
            .image(self.handle)
            .subresource_range(LEVELS.aspect_mask(aspects(self.format)))
            .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .old_layout(from)
            .new_layout(to)
    }
}

pub fn aspects(format: vk::Format) -> Aspect {
    match format {
        vk::Format::D16_UNORM | vk::Format::D32_SFLOAT => Aspect::DEPTH,
        vk::Format::S8_UINT => Aspect::STENCIL,
        vk::Format::D16_UNORM_S8_UINT | vk::Format::D32_SFLOAT_S8_UINT => {
            Aspect::DEPTH | Aspect::STENCIL
        }
        _ => Aspect::COLOR,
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
            ImageUsageFlags::TRANSFER_SRC
                | ImageUsageFlags::TRANSFER_DST
                | ImageUsageFlags::SAMPLED,
        )
}

/// A buffer for any use.
pub fn buffer_info(size_bytes: usize) -> vk::BufferCreateInfo<'static> {
    type Usage = vk::BufferUsageFlags;
    let of_vulkan_1_0 = Usage::from_raw(0x1ff);
    vk::BufferCreateInfo::default()
        .size(size_bytes as u64)
        .usage(
            of_vulkan_1_0
                | Usage::SHADER_DEVICE_ADDRESS
                | Usage::CONDITIONAL_RENDERING_EXT
                | Usage::TRANSFORM_FEEDBACK_BUFFER_EXT
                | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT,
        )
}

impl Gpu {
    pub fn memory(&self, info: vk::MemoryAllocateInfo) -> vk::DeviceMemory {
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        self.own(
            unsafe { self.allocate_memory(&info.push_next(&mut flags), None) },
            ash::Device::free_memory,
        )
    }

    /// A buffer over the start of some memory.
    pub fn buffer_in(&self, memory: vk::DeviceMemory, info: vk::BufferCreateInfo) -> Buffer {
        unsafe {
            let handle = self.own(self.create_buffer(&info, None), ash::Device::destroy_buffer);
            self.bind_buffer_memory(handle, memory, 0).unwrap();
            let start = self
                .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())
                .unwrap();
            Buffer {
                handle,
                memory,
                bytes: std::ptr::slice_from_raw_parts_mut(start.cast(), info.size as usize),
            }
        }
    }

    /// Its pages cost nothing until they are touched.
    pub fn zeroed(&self, size_bytes: usize) -> Buffer {
        let (info, mut needs) = (buffer_info(size_bytes), vk::MemoryRequirements2::default());
        let question = vk::DeviceBufferMemoryRequirements::default().create_info(&info);
        unsafe { self.get_device_buffer_memory_requirements(&question, &mut needs) };
        let memory = vk::MemoryAllocateInfo::default();
        let memory = self.memory(memory.allocation_size(needs.memory_requirements.size));
        self.buffer_in(memory, info)
    }

    pub fn buffer<T: IntoBytes + Immutable>(&self, contents: &[T]) -> Buffer {
        let buffer = self.zeroed(size_of_val(contents));
        buffer.write(0, contents);
        buffer
    }

    pub fn address(&self, buffer: &Buffer) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
        unsafe { self.get_buffer_device_address(&info) }
    }

    pub fn texel_view(
        &self,
        bytes: vk::DescriptorBufferInfo,
        format: vk::Format,
    ) -> vk::BufferView {
        let info = vk::BufferViewCreateInfo::default()
            .buffer(bytes.buffer)
            .format(format)
            .offset(bytes.offset)
            .range(bytes.range);
        self.own(
            unsafe { self.create_buffer_view(&info, None) },
            ash::Device::destroy_buffer_view,
        )
    }

    pub fn sampler(&self, info: vk::SamplerCreateInfo) -> vk::Sampler {
        let info = info.max_lod(vk::LOD_CLAMP_NONE);
        self.own(
            unsafe { self.create_sampler(&info, None) },
            ash::Device::destroy_sampler,
        )
    }

    /// An image for every use that its format allows, in the general layout.
    pub fn image(&self, mut info: vk::ImageCreateInfo) -> Image {
        let format = unsafe {
            self.instance
                .get_physical_device_format_properties(self.physical, info.format)
        };
        let input = ImageUsageFlags::INPUT_ATTACHMENT;
        for (feature, usage) in [
            (
                Can::COLOR_ATTACHMENT,
                ImageUsageFlags::COLOR_ATTACHMENT | input,
            ),
            (
                Can::DEPTH_STENCIL_ATTACHMENT,
                ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT | input,
            ),
            (Can::STORAGE_IMAGE, ImageUsageFlags::STORAGE),
        ] {
            if format.optimal_tiling_features.contains(feature) {
                info.usage |= usage;
            }
        }
        if info.samples != vk::SampleCountFlags::TYPE_1 {
            info.usage &= !ImageUsageFlags::STORAGE;
        }
        unsafe {
            let handle = self.own(self.create_image(&info, None), ash::Device::destroy_image);
            let size_bytes = self.get_image_memory_requirements(handle).size;
            let memory = self.memory(vk::MemoryAllocateInfo::default().allocation_size(size_bytes));
            self.bind_image_memory(handle, memory, 0).unwrap();
            self.view(handle, &info)
        }
    }

    /// Gives an image a view, and the general layout.
    pub fn view(&self, handle: vk::Image, info: &vk::ImageCreateInfo) -> Image {
        let mut image = Image {
            handle,
            view: vk::ImageView::null(),
            format: info.format,
            extent: info.extent,
            layers: info.array_layers,
        };
        image.view = self.view_as(image.view_info(match (info.image_type, image.layers) {
            (vk::ImageType::TYPE_1D, 1) => vk::ImageViewType::TYPE_1D,
            (vk::ImageType::TYPE_1D, _) => vk::ImageViewType::TYPE_1D_ARRAY,
            (vk::ImageType::TYPE_2D, 1) => vk::ImageViewType::TYPE_2D,
            (vk::ImageType::TYPE_2D, _) => vk::ImageViewType::TYPE_2D_ARRAY,
            _ => vk::ImageViewType::TYPE_3D,
        }));
        self.transition(image.barrier(vk::ImageLayout::UNDEFINED, GENERAL));
        image
    }

    pub fn view_as(&self, info: vk::ImageViewCreateInfo) -> vk::ImageView {
        self.own(
            unsafe { self.create_image_view(&info, None) },
            ash::Device::destroy_image_view,
        )
    }

    /// A 2D view of one aspect, as shaders need.
    pub fn aspect_view(&self, image: &Image, aspect: Aspect) -> vk::ImageView {
        let info = image.view_info(vk::ImageViewType::TYPE_2D);
        self.view_as(info.subresource_range(LEVELS.aspect_mask(aspect)))
    }

    pub fn transition(&self, barrier: vk::ImageMemoryBarrier2) {
        let barriers = [barrier];
        let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
        let commands =
            self.record(|commands| unsafe { self.cmd_pipeline_barrier2(commands, &dependency) });
        self.submit(commands).unwrap();
    }

    /// Clears every aspect to zero.
    pub fn clear(&self, image: &Image) {
        let (handle, aspects) = (image.handle, aspects(image.format));
        let all = [LEVELS.aspect_mask(aspects)];
        self.run(|commands| match aspects {
            Aspect::COLOR => unsafe {
                self.cmd_clear_color_image(commands, handle, GENERAL, &Default::default(), &all)
            },
            _ => unsafe {
                let zero = Default::default();
                self.cmd_clear_depth_stencil_image(commands, handle, GENERAL, &zero, &all)
            },
        });
    }

    pub fn upload<T: IntoBytes + Immutable>(&self, image: &Image, pixels: &[T]) {
        self.upload_level(image, aspects(image.format), 0, pixels);
    }

    pub fn upload_level<T: IntoBytes + Immutable>(
        &self,
        image: &Image,
        aspect: Aspect,
        level: u32,
        pixels: &[T],
    ) {
        let (source, region) = (self.buffer(pixels).handle, image.region(aspect, level));
        self.run(|commands| unsafe {
            self.cmd_copy_buffer_to_image(commands, source, image.handle, GENERAL, &region)
        });
    }

    /// Level 0 of every layer, row by row.
    pub fn download(&self, image: &Image, aspect: Aspect, size_bytes: usize) -> Buffer {
        let (buffer, region) = (self.zeroed(size_bytes), image.region(aspect, 0));
        self.run(|commands| unsafe {
            self.cmd_copy_image_to_buffer(commands, image.handle, GENERAL, buffer.handle, &region)
        });
        buffer
    }

    pub fn pixels<T: FromBytes + Immutable + Clone>(
        &self,
        image: &Image,
        aspect: Aspect,
    ) -> Vec<T> {
        self.download(image, aspect, image.texels() * size_of::<T>())
            .read()
    }

    /// Compares every pixel of an image that has one aspect with `expected(x, y, layer)`.
    #[track_caller]
    pub fn expect<T>(&self, image: &Image, expected: impl Fn(u32, u32, u32) -> T)
    where
        T: FromBytes + Immutable + Clone + PartialEq + Debug,
    {
        let vk::Extent3D { width, height, .. } = image.extent;
        for (index, pixel) in (0..).zip(self.pixels::<T>(image, aspects(image.format))) {
            let (x, y, layer) = (
                index % width,
                index / width % height,
                index / width / height,
            );
            assert_eq!(pixel, expected(x, y, layer), "at {x}, {y} in layer {layer}");
        }
    }

    /// For an image of [`FLOATS`] whose four channels are alike.
    #[track_caller]
    pub fn expect_grey(&self, image: &Image, expected: impl Fn(u32, u32) -> u32) {
        self.expect(image, |x, y, _| [expected(x, y) as f32; 4]);
    }
}
