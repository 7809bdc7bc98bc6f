//! A device with every feature on, and short ways to make objects that it destroys afterwards.

mod descriptors;
mod drawing;
mod glsl;
mod report;
mod resources;
mod scene;
mod validation;

use std::cell::{Cell, RefCell};
use std::ffi::CStr;
use std::ops::Deref;
use std::process::Command;
use std::sync::Once;
use std::time::Duration;

use ash::prelude::VkResult;
use ash::vk;
use russet_preload as _;

pub use descriptors::{Binding, Inputs, image_descriptor};
pub use drawing::{Quad, SIZE, WHOLE, clear_color};
pub use report::{Features, Properties};
pub use resources::{
    Buffer, FLOATS, GENERAL, Image, LAYER, LEVELS, RGBA, aspects, buffer_info, image_info,
};
pub use scene::{Scene, always_write, blend, multisample, raster};
use validation::Validation;

const INSTANCE_EXTENSIONS: [&CStr; 2] = [ash::khr::surface::NAME, ash::ext::headless_surface::NAME];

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
    pub limits: vk::PhysicalDeviceLimits,
    pub properties: Properties,
    /// Every pipeline goes through it, so a key that leaves something out gives wrong results.
    pub cache: Cell<vk::PipelineCache>,
    pool: vk::CommandPool,
    validation: Option<Validation>,
    destructors: RefCell<Vec<Destructor>>,
}

impl Deref for Gpu {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.device
    }
}

/// Sets how long a command may run, unless the process has had a device already.
pub fn limit_gpu_time(limit: Duration) {
    static CONFIGURED: Once = Once::new();
    CONFIGURED.call_once(|| {
        let mut settings = russet_node::Settings::default();
        settings.gpu.time_limit = limit;
        russet_node::configure(settings);
    });
}

/// Runs the body of the current test in a process of its own.
pub fn alone(body: impl FnOnce()) {
    const IS_ALONE: &str = "RUSSET_TEST_ALONE";
    if std::env::var_os(IS_ALONE).is_some() {
        return body();
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]);
    let ended = command.env(IS_ALONE, "").output().unwrap();
    let output = String::from_utf8_lossy(&ended.stdout);
    assert!(output.contains("1 passed"), "{output}");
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
    /// If validation is on, dropping the device fails the test unless the layer is content.
    pub fn new() -> Self {
        Self::with_validation(validation::is_wanted())
    }

    /// For tests that break Vulkan's rules on purpose.
    pub fn lawless() -> Self {
        Self::with_validation(false)
    }

    pub fn with_validation(validated: bool) -> Self {
        limit_gpu_time(Duration::from_secs(300));
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let surfaces = INSTANCE_EXTENSIONS.map(CStr::as_ptr);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&surfaces);
        let (entry, instance, validation) = if validated {
            let (entry, instance, validation) = Validation::create_instance(info);
            (entry, instance, Some(validation))
        } else {
            let entry = russet_vulkan::entry();
            let instance = unsafe { entry.create_instance(&info, None) }.unwrap();
            (entry, instance, None)
        };
        unsafe {
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            let (mut features, mut properties) = (Features::default(), Properties::default());
            let (mut features, mut chain) = (features.chain(), properties.chain());
            instance.get_physical_device_features2(physical, &mut features);
            instance.get_physical_device_properties2(physical, &mut chain);
            let core = chain.properties;
            assert_eq!(core.device_name_as_c_str(), Ok(c"Apple M4 (Russet)"));
            let offered = instance
                .enumerate_device_extension_properties(physical)
                .unwrap();
            let names: Vec<_> = offered
                .iter()
                .map(|extension| extension.extension_name_as_c_str().unwrap())
                .collect();
            let device = create_device(&instance, physical, &names, &mut features).unwrap();
            let pool = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
            let gpu = Self {
                entry,
                instance,
                physical,
                queue: device.get_device_queue(0, 0),
                limits: core.limits,
                properties,
                cache: Cell::default(),
                pool: device.create_command_pool(&pool, None).unwrap(),
                device,
                validation,
                destructors: RefCell::default(),
            };
            gpu.use_cache(&[]);
            gpu
        }
    }

    /// Makes a cache from this data, for the pipelines to come.
    pub fn use_cache(&self, data: &[u8]) -> vk::PipelineCache {
        let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
        let cache = unsafe { self.create_pipeline_cache(&info, None) };
        self.cache
            .set(self.own(cache, ash::Device::destroy_pipeline_cache));
        self.cache.get()
    }

    /// Destroys the objects that `work` makes as soon as it is done.
    pub fn scoped(&self, work: impl FnOnce()) {
        let kept = self.destructors.borrow().len();
        work();
        self.destroy_all_but(kept);
    }

    fn destroy_all_but(&self, kept: usize) {
        for destroy in self.destructors.borrow_mut().drain(kept..).rev() {
            destroy(&self.device);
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

    fn record_level(
        &self,
        level: vk::CommandBufferLevel,
        begin: vk::CommandBufferBeginInfo,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        let (pool, info) = (self.pool, vk::CommandBufferAllocateInfo::default());
        let info = info.command_pool(pool).level(level).command_buffer_count(1);
        unsafe {
            let commands = self.allocate_command_buffers(&info).unwrap()[0];
            self.begin_command_buffer(commands, &begin).unwrap();
            record(commands);
            self.end_command_buffer(commands).unwrap();
            let free = move |device: &ash::Device| device.free_command_buffers(pool, &[commands]);
            self.destructors.borrow_mut().push(Box::new(free));
            commands
        }
    }

    pub fn record(&self, record: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        self.record_level(vk::CommandBufferLevel::PRIMARY, Default::default(), record)
    }

    /// A secondary buffer that continues a rendering.
    pub fn record_secondary(
        &self,
        inherited: vk::CommandBufferInheritanceInfo,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
            .inheritance_info(&inherited);
        self.record_level(vk::CommandBufferLevel::SECONDARY, begin, record)
    }

    /// A pool whose queries are ready to begin.
    pub fn queries(&self, kind: vk::QueryType, count: u32) -> vk::QueryPool {
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(kind)
            .query_count(count);
        let pool = unsafe { self.create_query_pool(&info, None) };
        let pool = self.own(pool, ash::Device::destroy_query_pool);
        unsafe { self.reset_query_pool(pool, 0, count) };
        pool
    }

    pub fn query_result<T: Default>(&self, pool: vk::QueryPool, query: u32) -> T {
        let (mut results, wait) = ([T::default()], vk::QueryResultFlags::WAIT);
        unsafe { self.get_query_pool_results(pool, query, &mut results, wait) }.unwrap();
        let [result] = results;
        result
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
            .flags(vk::PipelineCreateFlags::DISPATCH_BASE)
            .stage(stage)
            .layout(layout);
        let pipelines = unsafe { self.create_compute_pipelines(self.cache.get(), &[info], None) };
        Ok(self.own(
            Ok(pipelines.map_err(|(_, code)| code)?[0]),
            ash::Device::destroy_pipeline,
        ))
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let _ = unsafe { self.device_wait_idle() };
        self.destroy_all_but(0);
        unsafe { self.destroy_command_pool(self.pool, None) };
        unsafe { self.device.destroy_device(None) };
        let complaints = self.validation.take().map(Validation::finish);
        unsafe { self.instance.destroy_instance(None) };
        if let Some(complaints @ [_, ..]) = complaints.as_deref() {
            eprintln!("{}", complaints.join("\n"));
            assert!(std::thread::panicking(), "the validation layer complained");
        }
    }
}
