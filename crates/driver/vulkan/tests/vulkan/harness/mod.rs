//! A device with every feature on, and short ways to make objects that it destroys afterwards.

mod drawing;
mod resources;

use std::cell::RefCell;
use std::ffi::CStr;
use std::ops::Deref;
use std::sync::Once;
use std::time::Duration;

use ash::prelude::VkResult;
use ash::vk;
use russet_preload as _;

pub use drawing::{Quad, SIZE, WHOLE, clear_color};
pub use resources::{Image, LAYER, LEVELS, RGBA, image_info};

pub const RED: [u8; 4] = [255, 0, 0, 255];
pub const GREEN: [u8; 4] = [0, 255, 0, 255];
pub const BLUE: [u8; 4] = [0, 0, 255, 255];
pub const BLACK: [u8; 4] = [0, 0, 0, 255];

/// The SPIR-V of a file in `shaders/`.
#[macro_export]
macro_rules! shader {
    ($name:literal) => {
        &ash::util::read_spv(&mut std::io::Cursor::new(include_bytes!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/vulkan/shaders/",
            $name,
            ".spv"
        ))))
        .unwrap()
    };
}

type Destructor = Box<dyn FnOnce(&ash::Device)>;

pub struct Gpu {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    device: ash::Device,
    pub queue: vk::Queue,
    pool: vk::CommandPool,
    destructors: RefCell<Vec<Destructor>>,
}

impl Deref for Gpu {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.device
    }
}

/// Makes a device with the given extensions and features.
pub fn create_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    extensions: &[&CStr],
    features: &mut vk::PhysicalDeviceFeatures2,
) -> VkResult<ash::Device> {
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&names)
        .push_next(features);
    unsafe { instance.create_device(physical, &info, None) }
}

impl Gpu {
    pub fn new() -> Self {
        static CONFIGURED: Once = Once::new();
        CONFIGURED.call_once(|| {
            let mut settings = russet_node::Settings::default();
            settings.gpu.time_limit = Duration::from_secs(5);
            russet_node::configure(settings);
        });
        let entry = russet_vulkan::entry();
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let surfaces = [
            ash::khr::surface::NAME.as_ptr(),
            ash::ext::headless_surface::NAME.as_ptr(),
        ];
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&surfaces);
        unsafe {
            let instance = entry.create_instance(&info, None).unwrap();
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            assert_eq!(
                instance
                    .get_physical_device_properties(physical)
                    .device_name_as_c_str(),
                Ok(c"Apple M4 (Russet)")
            );
            let (mut v11, mut v12, mut v13) = (
                vk::PhysicalDeviceVulkan11Features::default(),
                vk::PhysicalDeviceVulkan12Features::default(),
                vk::PhysicalDeviceVulkan13Features::default(),
            );
            let mut features = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut v11)
                .push_next(&mut v12)
                .push_next(&mut v13);
            instance.get_physical_device_features2(physical, &mut features);
            let offered = instance
                .enumerate_device_extension_properties(physical)
                .unwrap();
            let names: Vec<_> = offered
                .iter()
                .map(|extension| extension.extension_name_as_c_str().unwrap())
                .collect();
            let device = create_device(&instance, physical, &names, &mut features).unwrap();
            let (queue, pool) = (
                device.get_device_queue(0, 0),
                device
                    .create_command_pool(&Default::default(), None)
                    .unwrap(),
            );
            Self {
                entry,
                instance,
                physical,
                device,
                queue,
                pool,
                destructors: RefCell::default(),
            }
        }
    }

    /// Unwraps a new object, and destroys it with the device.
    pub fn own<T: Copy + 'static>(
        &self,
        object: VkResult<T>,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>),
    ) -> T {
        let object = object.unwrap();
        self.destructors
            .borrow_mut()
            .push(Box::new(move |device| unsafe {
                destroy(device, object, None)
            }));
        object
    }

    pub fn record_level(
        &self,
        level: vk::CommandBufferLevel,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .level(level)
            .command_buffer_count(1);
        unsafe {
            let commands = self.allocate_command_buffers(&info).unwrap()[0];
            self.begin_command_buffer(commands, &Default::default())
                .unwrap();
            record(commands);
            self.end_command_buffer(commands).unwrap();
            commands
        }
    }

    pub fn record(&self, record: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        self.record_level(vk::CommandBufferLevel::PRIMARY, record)
    }

    pub fn fence(&self) -> vk::Fence {
        self.own(
            unsafe { self.create_fence(&Default::default(), None) },
            ash::Device::destroy_fence,
        )
    }

    /// Submits a recording and waits for it.
    pub fn submit(&self, commands: vk::CommandBuffer) -> VkResult<()> {
        let fence = self.fence();
        unsafe {
            self.queue_submit(
                self.queue,
                &[vk::SubmitInfo::default().command_buffers(&[commands])],
                fence,
            )?;
            self.wait_for_fences(&[fence], true, u64::MAX)
        }
    }

    /// Records and runs commands, and checks that the virtual GPU executed something.
    pub fn run(&self, record: impl FnOnce(vk::CommandBuffer)) {
        let work = || russet_node::totals().renders + russet_node::totals().dispatches;
        let before = work();
        self.submit(self.record(record)).unwrap();
        assert!(work() > before);
        assert_eq!(russet_node::totals().warnings, 0);
    }

    pub fn stage(
        &self,
        stage: vk::ShaderStageFlags,
        code: &[u32],
    ) -> vk::PipelineShaderStageCreateInfo<'static> {
        let module = unsafe {
            self.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)
        };
        vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(self.own(module, ash::Device::destroy_shader_module))
            .name(c"main")
    }

    pub fn compute_pipeline(
        &self,
        stage: vk::PipelineShaderStageCreateInfo,
        layout: vk::PipelineLayout,
    ) -> VkResult<vk::Pipeline> {
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage)
            .layout(layout);
        let pipelines =
            unsafe { self.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        Ok(self.own(
            Ok(pipelines.map_err(|(_, code)| code)?[0]),
            ash::Device::destroy_pipeline,
        ))
    }

    /// A layout with push constants and one set that has a binding of each kind, and such a set.
    pub fn bindings(
        &self,
        kinds: &[vk::DescriptorType],
    ) -> (vk::PipelineLayout, vk::DescriptorSet) {
        let all = vk::ShaderStageFlags::ALL;
        let count = |kind| {
            if kind == vk::DescriptorType::INLINE_UNIFORM_BLOCK {
                16
            } else {
                1
            }
        };
        let binding = vk::DescriptorSetLayoutBinding::default().stage_flags(all);
        let bindings: Vec<_> = (0..)
            .zip(kinds)
            .map(|(number, &kind)| {
                binding
                    .binding(number)
                    .descriptor_type(kind)
                    .descriptor_count(count(kind))
            })
            .collect();
        let sizes: Vec<_> = kinds
            .iter()
            .map(|&ty| vk::DescriptorPoolSize {
                ty,
                descriptor_count: count(ty),
            })
            .collect();
        unsafe {
            let set = self.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                None,
            );
            let sets = [self.own(set, ash::Device::destroy_descriptor_set_layout)];
            let constants = [vk::PushConstantRange {
                stage_flags: all,
                offset: 0,
                size: 64,
            }];
            let layout = self.create_pipeline_layout(
                &vk::PipelineLayoutCreateInfo::default()
                    .set_layouts(&sets)
                    .push_constant_ranges(&constants),
                None,
            );
            let pool = self.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default()
                    .max_sets(1)
                    .pool_sizes(&sizes),
                None,
            );
            let pool = self.own(pool, ash::Device::destroy_descriptor_pool);
            let set = self.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default()
                    .descriptor_pool(pool)
                    .set_layouts(&sets),
            );
            (
                self.own(layout, ash::Device::destroy_pipeline_layout),
                set.unwrap()[0],
            )
        }
    }

    pub fn write_image(
        &self,
        set: vk::DescriptorSet,
        kind: vk::DescriptorType,
        image: &Image,
        sampler: vk::Sampler,
    ) {
        let images = [vk::DescriptorImageInfo {
            sampler,
            image_view: image.view,
            image_layout: vk::ImageLayout::GENERAL,
        }];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .descriptor_type(kind)
            .image_info(&images);
        unsafe { self.update_descriptor_sets(&[write], &[]) };
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        unsafe {
            let _ = self.device_wait_idle();
            self.destroy_command_pool(self.pool, None);
            self.destructors
                .take()
                .into_iter()
                .rev()
                .for_each(|destroy| destroy(&self.device));
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
