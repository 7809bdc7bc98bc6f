//! Pipeline caches: compiled programs, under the key of all that they were compiled from.

mod format;
mod key;

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use ash::vk;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::key::Key;
use crate::abi::{Allocator, Count, In, List, Out, OutList, array, objects, publish};
use crate::device::Device;
use crate::error::Result;
use crate::lock;

/// A cache of this size takes nothing more.
const MAX_BYTES: usize = 256 << 20;

#[derive(Clone, Default)]
struct Entries {
    /// In order, so that equal caches give equal data.
    by_key: BTreeMap<Key, Arc<[u8]>>,
    size_bytes: usize,
}

impl Entries {
    fn add(&mut self, key: Key, entry: Arc<[u8]>) {
        if self.size_bytes + entry.len() <= MAX_BYTES && !self.by_key.contains_key(&key) {
            self.size_bytes += entry.len();
            self.by_key.insert(key, entry);
        }
    }
}

pub struct PipelineCache(Mutex<Entries>);
objects!(PipelineCache = vk::PipelineCache);

impl PipelineCache {
    pub fn find<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let entry = lock(&self.0).by_key.get(key)?.clone();
        postcard::from_bytes(format::program(&entry)).ok()
    }

    pub fn store(&self, key: Key, program: &impl Serialize) {
        if let Ok(bytes) = postcard::to_allocvec(program) {
            let entry = format::entry(&key, &bytes);
            lock(&self.0).add(key, entry.into());
        }
    }
}

pub fn create_pipeline_cache(
    device: &Device,
    info: In<vk::PipelineCacheCreateInfo>,
    _: Allocator,
    out: Out<vk::PipelineCache>,
) {
    let header = format::header(&device.properties);
    let data = array!(info, p_initial_data as u8, initial_data_size).values();
    let mut entries = Entries::default();
    for (key, entry) in format::entries(&header, data) {
        entries.add(key, entry.into());
    }
    out.write(publish(PipelineCache(Mutex::new(entries))));
}

/// Writes as many whole entries as fit.
pub fn get_pipeline_cache_data(
    device: &Device,
    cache: &PipelineCache,
    mut size_bytes: Count<usize>,
    out: OutList<c_void>,
) -> Result<vk::Result> {
    let (header, entries) = (format::header(&device.properties), lock(&cache.0));
    let Some(mut room) = out.bytes(*size_bytes) else {
        *size_bytes = header.len() + entries.size_bytes;
        return Ok(vk::Result::SUCCESS);
    };
    *size_bytes = 0;
    for part in std::iter::once(&header[..]).chain(entries.by_key.values().map(Arc::as_ref)) {
        let Some(place) = room.split_off_mut(..part.len()) else {
            return Ok(vk::Result::INCOMPLETE);
        };
        place.copy_from_slice(part);
        *size_bytes += part.len();
    }
    Ok(vk::Result::SUCCESS)
}

pub fn merge_pipeline_caches(
    _: &Device,
    destination: &PipelineCache,
    count: u32,
    sources: List<vk::PipelineCache>,
) -> Result {
    for source in sources.with(count).iter() {
        // A copy, so that two locks are never held at once.
        let source = lock(&source.object::<PipelineCache>()?.0).clone();
        let mut entries = lock(&destination.0);
        for (key, entry) in source.by_key {
            entries.add(key, entry);
        }
    }
    Ok(())
}
