//! Pipeline caches. They hold nothing: their data is the header alone.

use std::ffi::c_void;

use ash::vk;

use crate::abi::{Allocator, Count, In, List, Out, OutList, objects, publish};
use crate::device::Device;
use crate::error::Result;

pub struct PipelineCache {
    header: Vec<u8>,
}
objects!(PipelineCache = vk::PipelineCache);

pub fn create_pipeline_cache(
    device: &Device,
    _: In<vk::PipelineCacheCreateInfo>,
    _: Allocator,
    out: Out<vk::PipelineCache>,
) {
    let properties = &device.properties;
    let size_bytes = size_of::<vk::PipelineCacheHeaderVersionOne>() as u32;
    let version = vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32;
    let mut header = [
        size_bytes,
        version,
        properties.vendor_id,
        properties.device_id,
    ]
    .map(u32::to_le_bytes)
    .concat();
    header.extend(properties.pipeline_cache_uuid);
    out.write(publish(PipelineCache { header }));
}

pub fn get_pipeline_cache_data(
    _: &Device,
    cache: &PipelineCache,
    mut size_bytes: Count<usize>,
    out: OutList<c_void>,
) -> Result<vk::Result> {
    match out
        .bytes(*size_bytes)
        .map(|room| room.get_mut(..cache.header.len()))
    {
        Some(None) => {
            *size_bytes = 0;
            return Ok(vk::Result::INCOMPLETE);
        }
        Some(Some(room)) => room.copy_from_slice(&cache.header),
        None => {}
    }
    *size_bytes = cache.header.len();
    Ok(vk::Result::SUCCESS)
}

pub fn merge_pipeline_caches(
    _: &Device,
    _: &PipelineCache,
    _count: u32,
    _: List<vk::PipelineCache>,
) {
}
