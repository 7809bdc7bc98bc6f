//! The logical device: an address space, a queue, and what its objects share.

use std::sync::Arc;

use ash::vk;
use russet_commands::{Heaps, Recorder};
use russet_drm::{RenderNode, monotonic_ns};
use russet_meta::Meta;
use russet_pipeline::Robustness;

use crate::abi::{
    Allocator, In, List, LoaderSlot, Object, Out, OutList, Owned, array, handle_of, objects,
    pointee, publish,
};
use crate::error::{Error, Result};
use crate::instance::Enabled;
use crate::physical::{PhysicalDevice, extensions, features, properties};
use crate::query::CopyKernel;
use crate::queue::{Queue, Scheduler};
use crate::sync::event::EventWords;

/// What command buffers record with.
pub struct Programs {
    pub heaps: Arc<Heaps>,
    pub meta: Meta,
    pub query_copy: CopyKernel,
}

#[repr(C)]
pub struct Device {
    loader: LoaderSlot,
    pub enabled: Enabled,
    pub properties: vk::PhysicalDeviceProperties,
    pub robustness: Robustness,
    pub kernel: Arc<russet_drm::Device>,
    pub programs: Arc<Programs>,
    pub queue: Arc<Scheduler>,
    queue_handle: Arc<Queue>,
    pub event_words: Arc<EventWords>,
}
objects!(Device = vk::Device);

impl Drop for Device {
    fn drop(&mut self) {
        self.queue.shut_down();
    }
}

fn robustness(info: In<vk::DeviceCreateInfo>) -> Robustness {
    let chained = info
        .next::<vk::PhysicalDeviceFeatures2>()
        .map(|chained| chained.part(|chained| &chained.features));
    let asked = [
        chained
            .or(pointee!(info, p_enabled_features))
            .map(|core| core.robust_buffer_access),
        info.next::<vk::PhysicalDeviceVulkan13Features>()
            .map(|features| features.robust_image_access),
        info.next::<vk::PhysicalDeviceImageRobustnessFeatures>()
            .map(|features| features.robust_image_access),
        info.next::<vk::PhysicalDeviceRobustness2FeaturesEXT>()
            .map(|features| features.null_descriptor | features.robust_image_access2),
    ];
    if asked.contains(&Some(vk::TRUE)) {
        Robustness::Checked
    } else {
        Robustness::Trusted
    }
}

pub fn create_device(
    gpu: &PhysicalDevice,
    info: In<vk::DeviceCreateInfo>,
    _: Allocator,
    out: Out<vk::Device>,
) -> Result {
    let mut enabled = gpu.instance.clone();
    enabled.enable(
        extensions::DEVICE,
        array!(info, pp_enabled_extension_names, enabled_extension_count),
    )?;
    features::check(info)?;

    let kernel = russet_drm::Device::new(RenderNode::open(gpu.node.index())?)?;
    let heaps = Heaps::new(&kernel)?;
    let queue = Scheduler::new(&kernel, Recorder::new(&heaps))?;
    out.write(publish(Device {
        loader: LoaderSlot::default(),
        enabled,
        properties: properties::core(gpu),
        robustness: robustness(info),
        programs: Arc::new(Programs {
            heaps,
            meta: Meta::default(),
            query_copy: CopyKernel::default(),
        }),
        queue_handle: Arc::new(Queue::new(queue.clone())),
        queue,
        event_words: Arc::default(),
        kernel,
    }));
    Ok(())
}

pub fn destroy_device(Owned(device): Owned<Device>, _: Allocator) {
    drop(device);
}

/// Destroys any object that a device made.
pub fn destroy<T: Object>(_: &Device, Owned(object): Owned<T>, _: Allocator) {
    drop(object);
}

pub fn device_wait_idle(device: &Device) -> Result {
    device.queue.wait_idle()
}

pub fn get_device_queue(device: &Device, family: u32, index: u32, out: Out<vk::Queue>) {
    out.write(if (family, index) == (0, 0) {
        handle_of(&device.queue_handle)
    } else {
        vk::Queue::null()
    });
}

pub fn get_device_queue2(device: &Device, info: In<vk::DeviceQueueInfo2>, out: Out<vk::Queue>) {
    match info.flags.is_empty() {
        true => get_device_queue(device, info.queue_family_index, info.queue_index, out),
        false => out.write(vk::Queue::null()),
    }
}

pub fn get_calibrated_timestamps(
    device: &Device,
    count: u32,
    domains: List<vk::CalibratedTimestampInfoKHR>,
    out: OutList<u64>,
    deviation_ns: Out<u64>,
) -> Result {
    let (node, start_ns) = (device.kernel.node(), monotonic_ns());
    let tick_ns = f64::from(device.properties.limits.timestamp_period);
    for (domain, out) in domains.with(count).iter().zip(out.with(count)) {
        *out = match domain.time_domain {
            vk::TimeDomainKHR::DEVICE => {
                let frequency_hz = u128::from(node.params().command_timestamp_frequency_hz);
                (u128::from(node.gpu_time_ns()?) * frequency_hz / 1_000_000_000) as u64
            }
            vk::TimeDomainKHR::CLOCK_MONOTONIC => monotonic_ns(),
            other => return Err(Error::Unsupported(format!("the time domain {other:?}"))),
        };
    }
    deviation_ns.write(monotonic_ns() - start_ns + tick_ns.ceil() as u64);
    Ok(())
}
