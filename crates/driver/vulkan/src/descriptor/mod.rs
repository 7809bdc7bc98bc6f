//! Descriptor pools and sets. A pool is one buffer in the USC heap, and a set is a range of it.

pub mod layout;
pub mod update;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use ash::vk;
use russet_drm::{BufferInfo, GpuVa, MappedBuffer, RangeAllocator, Window};
use russet_pipeline::abi::SET_ALIGNMENT_BYTES;
use russet_pipeline::abi::descriptor::{Sampler, descriptor_bytes};
use zerocopy::IntoBytes;

use self::layout::DescriptorSetLayout;
use crate::abi::{Allocator, In, List, Out, OutList, array, handle_of, object, objects, publish};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::lock;

const ALIGNMENT_BYTES: u64 = SET_ALIGNMENT_BYTES as u64;

pub struct DescriptorSet {
    pub layout: Arc<DescriptorSetLayout>,
    memory: Arc<MappedBuffer>,
    offset_bytes: u64,
    /// Whether any sampler ever written to it had a custom border.
    custom_borders: AtomicBool,
}
objects!(DescriptorSet = vk::DescriptorSet);

impl DescriptorSet {
    pub fn va(&self) -> GpuVa {
        self.memory.va() + self.offset_bytes
    }

    fn write(&self, offset_bytes: u32, bytes: &[u8]) {
        self.memory
            .write(self.offset_bytes + u64::from(offset_bytes), bytes);
    }

    pub fn has_custom_borders(&self) -> bool {
        self.custom_borders.load(Ordering::Relaxed)
    }

    fn note_custom_borders(&self, present: bool) {
        if present {
            self.custom_borders.store(true, Ordering::Relaxed);
        }
    }

    fn write_sampler(&self, offset_bytes: u32, sampler: &Sampler) {
        self.write(offset_bytes, sampler.as_bytes());
        self.note_custom_borders(sampler.has_custom_border());
    }

    fn write_immutable_samplers(&self) {
        for immutable in &self.layout.immutable_samplers {
            self.write_sampler(immutable.offset_bytes, &immutable.sampler);
        }
    }
}

/// Even an empty set has an address of its own.
fn room_bytes(layout: &DescriptorSetLayout) -> u64 {
    u64::from(layout.layout.size_bytes()).max(ALIGNMENT_BYTES)
}

struct Contents {
    free: RangeAllocator,
    sets: HashMap<vk::DescriptorSet, Arc<DescriptorSet>>,
}

impl Contents {
    fn free(&mut self, handle: vk::DescriptorSet) {
        if let Some(set) = self.sets.remove(&handle) {
            self.free.free(set.offset_bytes, room_bytes(&set.layout));
        }
    }
}

pub struct DescriptorPool {
    memory: Arc<MappedBuffer>,
    contents: Mutex<Contents>,
}
objects!(DescriptorPool = vk::DescriptorPool);

impl DescriptorPool {
    fn empty(memory: &MappedBuffer) -> Contents {
        Contents {
            free: RangeAllocator::new(0..memory.size_bytes()),
            sets: HashMap::new(),
        }
    }

    fn allocate(
        &self,
        contents: &mut Contents,
        layout: Arc<DescriptorSetLayout>,
    ) -> Result<vk::DescriptorSet> {
        let offset_bytes = contents.free.allocate(room_bytes(&layout), ALIGNMENT_BYTES);
        let offset_bytes =
            offset_bytes.ok_or(Error::Refused(vk::Result::ERROR_OUT_OF_POOL_MEMORY))?;
        let set = Arc::new(DescriptorSet {
            layout,
            memory: self.memory.clone(),
            custom_borders: AtomicBool::new(false),
            offset_bytes,
        });
        set.write_immutable_samplers();
        let handle = handle_of(&set);
        crate::private_data::forget_object(vk::Handle::as_raw(handle));
        contents.sets.insert(handle, set);
        Ok(handle)
    }
}

pub fn create_descriptor_pool(
    device: &Device,
    info: In<vk::DescriptorPoolCreateInfo>,
    _: Allocator,
    out: Out<vk::DescriptorPool>,
) -> Result {
    // At worst each descriptor and each inline block is a binding of its own, and so padded.
    let blocks = info.next::<vk::DescriptorPoolInlineUniformBlockCreateInfo>();
    let blocks = blocks.map_or(0, |blocks| blocks.max_inline_uniform_block_bindings);
    let padding_bytes = (u64::from(info.max_sets) + u64::from(blocks)) * ALIGNMENT_BYTES;
    let size_bytes =
        array!(info, p_pool_sizes, pool_size_count)
            .iter()
            .fold(padding_bytes, |sum, size| {
                let each_bytes = match size.ty {
                    vk::DescriptorType::INLINE_UNIFORM_BLOCK => 1,
                    kind => descriptor_bytes(kind)
                        .unwrap_or(0)
                        .next_multiple_of(SET_ALIGNMENT_BYTES),
                };
                sum.saturating_add(u64::from(each_bytes) * u64::from(size.descriptor_count))
            });
    let memory = MappedBuffer::new(
        &device.kernel,
        BufferInfo::new(size_bytes, Window::Usc).read_only(),
    )?;
    let contents = Mutex::new(DescriptorPool::empty(&memory));
    out.write(publish(DescriptorPool {
        memory: Arc::new(memory),
        contents,
    }));
    Ok(())
}

pub fn reset_descriptor_pool(_: &Device, pool: &DescriptorPool, _: vk::DescriptorPoolResetFlags) {
    *lock(&pool.contents) = DescriptorPool::empty(&pool.memory);
}

pub fn allocate_descriptor_sets(
    _: &Device,
    info: In<vk::DescriptorSetAllocateInfo>,
    out: OutList<vk::DescriptorSet>,
) -> Result {
    let (pool, out) = (
        object!(info, descriptor_pool as DescriptorPool)?,
        out.with(info.descriptor_set_count),
    );
    let mut contents = lock(&pool.contents);
    out.fill(vk::DescriptorSet::null());
    let layouts = array!(info, p_set_layouts, descriptor_set_count).iter();
    let allocated = layouts.zip(&mut *out).try_for_each(|(layout, out)| {
        *out = pool.allocate(
            &mut contents,
            layout.object::<DescriptorSetLayout>()?.share(),
        )?;
        Ok(())
    });
    if allocated.is_err() {
        out.iter_mut()
            .for_each(|handle| contents.free(std::mem::take(handle)));
    }
    allocated
}

pub fn free_descriptor_sets(
    _: &Device,
    pool: &DescriptorPool,
    count: u32,
    sets: List<vk::DescriptorSet>,
) {
    let mut contents = lock(&pool.contents);
    sets.with(count)
        .iter()
        .for_each(|handle| contents.free(*handle));
}
