//! The physical device: everything that can be asked before a device exists.

pub mod extensions;
pub mod features;
pub mod formats;
pub mod limits;
pub mod properties;

use ash::vk;
use russet_drm::RenderNode;

use crate::abi::{Chain, Count, LoaderSlot, Out, OutList, Text, objects};
use crate::error::Result;
use crate::instance::{Enabled, enumerate_extensions};

pub const API_VERSION: u32 = vk::make_api_version(0, 1, 3, vk::HEADER_VERSION);
/// There is one memory type: the CPU and the GPU share coherent, cached memory.
pub const MEMORY_TYPE_BITS: u32 = 1;

#[repr(C)]
pub struct PhysicalDevice {
    loader: LoaderSlot,
    pub node: RenderNode,
    pub instance: Enabled,
}
objects!(PhysicalDevice = vk::PhysicalDevice);

impl PhysicalDevice {
    pub fn new(node: RenderNode, instance: Enabled) -> Self {
        Self {
            loader: LoaderSlot::default(),
            node,
            instance,
        }
    }
}

/// Half of the machine's memory: the CPU needs the rest.
fn heap_bytes() -> u64 {
    // SAFETY: `sysconf` touches no memory of ours.
    let [pages, page_bytes] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    (pages.max(0) as u64 * page_bytes.max(0) as u64 / 2).next_multiple_of(1 << 20)
}

fn memory_properties() -> vk::PhysicalDeviceMemoryProperties {
    type Flags = vk::MemoryPropertyFlags;
    let property_flags =
        Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    vk::PhysicalDeviceMemoryProperties::default()
        .memory_types(&[vk::MemoryType {
            property_flags,
            heap_index: 0,
        }])
        .memory_heaps(&[vk::MemoryHeap {
            size: heap_bytes(),
            flags: vk::MemoryHeapFlags::DEVICE_LOCAL,
        }])
}

fn queue_family() -> vk::QueueFamilyProperties {
    vk::QueueFamilyProperties {
        queue_flags: vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER,
        queue_count: 1,
        timestamp_valid_bits: u64::BITS,
        min_image_transfer_granularity: vk::Extent3D {
            width: 1,
            height: 1,
            depth: 1,
        },
    }
}

pub fn get_features(_: &PhysicalDevice, out: Out<vk::PhysicalDeviceFeatures>) {
    out.write(features::core());
}

pub fn get_features2(_: &PhysicalDevice, mut out: Chain<vk::PhysicalDeviceFeatures2>) {
    features::fill(&mut out);
}

pub fn get_properties(gpu: &PhysicalDevice, out: Out<vk::PhysicalDeviceProperties>) {
    out.write(properties::core(gpu));
}

pub fn get_properties2(gpu: &PhysicalDevice, mut out: Chain<vk::PhysicalDeviceProperties2>) {
    properties::fill(gpu, &mut out);
}

pub fn get_memory_properties(_: &PhysicalDevice, out: Out<vk::PhysicalDeviceMemoryProperties>) {
    out.write(memory_properties());
}

pub fn get_memory_properties2(
    _: &PhysicalDevice,
    mut out: Chain<vk::PhysicalDeviceMemoryProperties2>,
) {
    out.memory_properties = memory_properties();
}

pub fn get_queue_family_properties(
    _: &PhysicalDevice,
    count: Count,
    out: OutList<vk::QueueFamilyProperties>,
) -> Result<vk::Result> {
    out.enumerate(count, [queue_family()])
}

pub fn get_queue_family_properties2(
    _: &PhysicalDevice,
    count: Count,
    out: OutList<vk::QueueFamilyProperties2>,
) -> Result<vk::Result> {
    out.enumerate_with(count, [queue_family()], |out, family| {
        out.queue_family_properties = family
    })
}

pub fn enumerate_device_extension_properties(
    _: &PhysicalDevice,
    layer: Text,
    count: Count,
    out: OutList<vk::ExtensionProperties>,
) -> Result<vk::Result> {
    enumerate_extensions(extensions::DEVICE, layer, count, out)
}

/// Answers a query for things that the driver has none of: layers, tools and displays.
pub fn enumerate_none<T>(_: &PhysicalDevice, count: Count, out: OutList<T>) -> Result<vk::Result> {
    out.enumerate(count, [])
}

pub fn get_time_domains(
    _: &PhysicalDevice,
    count: Count,
    out: OutList<vk::TimeDomainKHR>,
) -> Result<vk::Result> {
    out.enumerate(
        count,
        [
            vk::TimeDomainKHR::DEVICE,
            vk::TimeDomainKHR::CLOCK_MONOTONIC,
        ],
    )
}
