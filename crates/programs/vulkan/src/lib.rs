//! The little of Vulkan that the demo and the benchmarks need. Its callers follow Vulkan's rules.
//!
//! Invariant: every object belongs to one [`Gpu`], which is used from one thread and destroys them
//! all when it is dropped, after its work is done. So a handle is valid wherever the `Gpu` is.

mod bindings;
mod commands;
mod pipeline;
mod resources;

use std::cell::{Cell, RefCell};

use ash::vk;
pub use bindings::{Bindings, Layout, Resource};
pub use commands::{Commands, Pass};
pub use pipeline::{PipelineDescription, Target};
pub use resources::{Buffer, Image, ImageDescription};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a Vulkan call failed: {0}")]
    Vulkan(#[from] vk::Result),
    #[error("the Vulkan driver has no {0}")]
    Missing(&'static str),
}

pub type Result<T> = std::result::Result<T, Error>;

type Destructor = Box<dyn FnOnce(&ash::Device)>;
type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>);

struct Instance(ash::Instance);

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device, its only child, is gone by now.
        unsafe { self.0.destroy_instance(None) };
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Features {
    /// What this crate needs.
    Few,
    /// All of Vulkan 1.3's that the device has, but for robust access: for others' shaders.
    All,
}

pub struct Gpu {
    pub name: String,
    device: ash::Device,
    queue_family: u32,
    memory: vk::PhysicalDeviceMemoryProperties,
    /// Made at the first run, and used for all.
    commands: Cell<Option<vk::CommandBuffer>>,
    destructors: RefCell<Vec<Destructor>>,
    _instance: Instance,
}

impl Gpu {
    /// # Safety
    /// `get_instance_proc_addr` must be a Vulkan implementation's.
    pub unsafe fn open(get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::open_with(get_instance_proc_addr, Features::Few) }
    }

    /// # Safety
    /// As for [`Self::open`].
    pub unsafe fn open_with(
        get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
        wanted: Features,
    ) -> Result<Self> {
        let application = vk::ApplicationInfo::default()
            .application_name(c"russet")
            .api_version(vk::API_VERSION_1_3);
        // SAFETY: the caller's promise.
        let entry = unsafe {
            ash::Entry::from_static_fn(ash::StaticFn {
                get_instance_proc_addr,
            })
        };
        // SAFETY: the description is complete.
        let instance = Instance(unsafe {
            entry.create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                None,
            )
        }?);
        // SAFETY: the instance is live.
        let physical = *unsafe { instance.0.enumerate_physical_devices() }?
            .first()
            .ok_or(Error::Missing("device"))?;
        // SAFETY: these only query the instance's own device.
        let (properties, families, memory) = unsafe {
            (
                instance.0.get_physical_device_properties(physical),
                instance
                    .0
                    .get_physical_device_queue_family_properties(physical),
                instance.0.get_physical_device_memory_properties(physical),
            )
        };
        let draws = |family: &vk::QueueFamilyProperties| {
            family.queue_flags.contains(vk::QueueFlags::GRAPHICS)
        };
        let queue_family = families
            .iter()
            .position(draws)
            .ok_or(Error::Missing("graphics queue"))? as u32;

        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(queue_family)
            .queue_priorities(&[1.0])];
        let mut features = vk::PhysicalDeviceFeatures::default().sampler_anisotropy(true);
        let mut features11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut features12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut features13 = vk::PhysicalDeviceVulkan13Features::default()
            .dynamic_rendering(true)
            .synchronization2(true);
        if wanted == Features::All {
            let mut all = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut features11)
                .push_next(&mut features12)
                .push_next(&mut features13);
            // SAFETY: this only queries the instance's own device.
            unsafe { instance.0.get_physical_device_features2(physical, &mut all) };
            features = all.features.robust_buffer_access(false);
            features13.robust_image_access = vk::FALSE;
            [features11.p_next, features12.p_next, features13.p_next] = [std::ptr::null_mut(); 3];
        }
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&features)
            .push_next(&mut features11)
            .push_next(&mut features12)
            .push_next(&mut features13);
        // SAFETY: the queue family exists; a missing feature is an error, not undefined.
        let device = unsafe { instance.0.create_device(physical, &info, None) }?;
        let name = properties
            .device_name_as_c_str()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Ok(Self {
            name,
            device,
            queue_family,
            memory,
            commands: Cell::default(),
            destructors: RefCell::default(),
            _instance: instance,
        })
    }

    /// Takes charge of a new object.
    fn own<T: Copy + 'static>(&self, object: T, destroy: Destroy<T>) -> T {
        // SAFETY: this runs once, on an idle device, after the objects that were made later.
        self.destructors
            .borrow_mut()
            .push(Box::new(move |device| unsafe {
                destroy(device, object, None)
            }));
        object
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: no other thread uses the queue. A lost device counts as idle.
        let _ = unsafe { self.device.device_wait_idle() };
        self.destructors
            .take()
            .into_iter()
            .rev()
            .for_each(|destroy| destroy(&self.device));
        // SAFETY: all its objects are gone.
        unsafe { self.device.destroy_device(None) };
    }
}
