//! A client's queue: a hardware queue for each engine, and memory for the commands in flight.
//!
//! Invariant: each command waits for the one before it. That satisfies every barrier, and lets
//! them share scratch memory.

use alloc::collections::VecDeque;

use russet_firmware_abi::Wire;
use russet_firmware_abi::a18pro::compute;
use russet_firmware_abi::a18pro::queue::{
    self, JobList, Kick, KickEntry, QueueCursors, QueueRecord, Scheduler,
};
use russet_firmware_abi::a18pro::render::AuxiliaryFramebuffer;
use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::uat::{PAGE_BYTES, Protection};
use russet_firmware_abi::vertex_buffer::{Descriptor, Manager, context_offset};

use super::Fence;
use super::device::Device;
use super::vertex_buffer::VertexBuffer;
use super::vm::{CONTEXT_WINDOW, VmId};
use crate::memory::{Holder, Object};
use crate::{Bus, Error, Result};

/// How many commands a queue can have in flight.
pub const QUEUE_DEPTH: usize = 32;

const ENGINES: usize = Engine::ALL.len();
const KICK_RING_BYTES: u64 = queue::KICK_ENTRIES * KickEntry::SIZE as u64;
const RING_BYTES: u64 = queue::RING_ENTRIES as u64 * u64::SIZE as u64;

/// Offsets in [`Queue::shared`].
pub mod shared {
    pub const CURSORS: u64 = 0;
    pub const JOB_LIST: u64 = 0x200;
    pub const STAMPS: u64 = 0x240;
    pub const BLOCK_CONTROL: u64 = 0x280;
    pub const BUFFER_COUNTER: u64 = 0x300;
    pub const JOB_COUNTERS: u64 = 0x400;
    pub const TIMES: u64 = 0x800;
}

/// Offsets in [`Queue::cached`].
pub mod cached {
    pub const RECORDS: u64 = 0;
    pub const SCHEDULER: u64 = 0x280;
    pub const STAMPS: u64 = 0x2c0;
    pub const MANAGER: u64 = 0x300;
    pub const EMPTY_SCENE: u64 = 0x400;
    pub const SCENES: u64 = 0x1000;
    pub const JOB_STATES: u64 = 0x2400;
    pub const RINGS: u64 = 0x4800;
    pub const BYTES: u64 = RINGS + super::ENGINES as u64 * super::RING_BYTES;
}

/// Offsets in [`Queue::gpu`]. The firmware sees the first page too.
pub mod gpu {
    use super::compute;

    pub const SCENE_COUNTERS: u64 = 0;
    pub const STATUSES: u64 = 0x1000;
    pub const STATUS_BYTES: u64 = 0x40;
    pub const SCENE_SCRATCH: u64 = 0x4000;
    pub const TILER_PREEMPTION: u64 = 0x8000;
    pub const HEAP_METADATA: u64 = 0xc000;
    pub const AUXILIARY_FRAMEBUFFER: u64 = 0x1_0000;
    pub const COMPUTE_PREEMPTION: u64 = 0x1_8000;
    pub const COMPUTE_SCRATCH: u64 = COMPUTE_PREEMPTION + compute::PREEMPTION_BYTES;
    pub const BYTES: u64 = COMPUTE_SCRATCH + compute::SCRATCH_BYTES;
}

/// What [`Queue::commands`] has for each kick: an item of any kind, and its two companions.
pub mod kick {
    pub const CONFIG: u64 = 0x2240;
    pub const ANNOUNCE: u64 = 0x2300;
    pub const BYTES: u64 = 0x2400;
    /// A render has two kicks.
    pub const ALL_BYTES: u64 = 2 * BYTES * super::QUEUE_DEPTH as u64;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueId(pub(super) u8);

impl QueueId {
    pub(super) fn of_hardware_queue(queue_id: u32) -> Option<Self> {
        u8::try_from(queue_id / ENGINES as u32).ok().map(Self)
    }
}

/// One engine's queue.
#[derive(Clone, Copy, Default)]
pub struct HardwareQueue {
    pub id: u8,
    pub record: Object,
    pub cursors: Object,
    pub ring: Object,
    pub kick_ring: Object,
    pub gpu_kick_ring: u64,
    pub write: u32,
    pub kicks: u64,
}

/// A command in flight.
#[derive(Clone, Copy)]
pub struct Job {
    pub fence: Fence,
    /// The engine of its last kick, and that engine's write cursor after it.
    pub engine: Engine,
    pub end: u32,
    /// The firmware writes the end time here only if the work has run.
    pub witness: Object,
}

pub struct Queue {
    pub id: QueueId,
    pub vm: VmId,
    pub usc_base: u64,
    pub shared: Object,
    pub cached: Object,
    pub gpu: Object,
    /// The first page of `gpu`, for the firmware.
    pub statuses: Object,
    pub commands: Object,
    pub gpu_commands: u64,
    pub engines: [HardwareQueue; ENGINES],
    pub vertex_buffer: VertexBuffer,
    /// The address and size of the memory for tile maps.
    pub tiles: (u64, u64),
    pub jobs: VecDeque<Job>,
    pub next_slot: u32,
    pub last_kick: Option<Kick>,
}

impl Queue {
    pub fn engine(&mut self, engine: Engine) -> &mut HardwareQueue {
        let [tiling, fragment, compute] = &mut self.engines;
        match engine {
            Engine::Tiling => tiling,
            Engine::Fragment => fragment,
            Engine::Compute => compute,
        }
    }
}

/// Each engine is scheduled as in the recorded start.
pub const fn scheduling(engine: Engine) -> QueueRecord {
    match engine {
        Engine::Tiling | Engine::Fragment => QueueRecord::RENDER,
        Engine::Compute => QueueRecord::COMPUTE,
    }
}

pub const fn priority(engine: Engine) -> u8 {
    let [priority, _] = scheduling(engine).priority;
    priority as u8
}

impl<B: Bus> Device<B> {
    pub fn create_queue(&mut self, vm: VmId, usc_base: u64) -> Result<QueueId> {
        self.require_running()?;
        let id = QueueId(self.queues.vacancy(queue::QUEUE_IDS / ENGINES, "queues")?);
        let queue = self
            .make_queue(id, vm, usc_base)
            .inspect_err(|_| self.release_queue(id, vm))?;
        self.queues.put(id.0, Some(queue));
        Ok(id)
    }

    /// Its commands must have finished.
    pub fn destroy_queue(&mut self, id: QueueId) -> Result<()> {
        self.require_running()?;
        let queue = self.queues.get(id.0)?;
        if !queue.jobs.is_empty() {
            return Err(Error::Busy);
        }
        let vm = queue.vm;
        self.queues.put(id.0, None);
        self.release_queue(id, vm);
        Ok(())
    }

    fn release_queue(&mut self, id: QueueId, vm: VmId) {
        self.memory.release(&self.bus, Holder::Queue(id.0));
        if let Ok(vm) = self.vms.get(vm.0) {
            vm.space.release(&self.bus, Holder::Queue(id.0));
            vm.space.release(&self.bus, Holder::Tiles(id.0));
        }
    }

    fn make_queue(&mut self, id: QueueId, vm_id: VmId, usc_base: u64) -> Result<Queue> {
        let (bus, memory, holder) = (&self.bus, &mut self.memory, Holder::Queue(id.0));
        let vm = self.vms.get(vm_id.0)?;
        let (shared, cached) = (
            memory.shared(bus, holder, PAGE_BYTES)?,
            memory.cached(bus, holder, cached::BYTES)?,
        );
        let gpu = vm.space.allocate(
            bus,
            holder,
            &CONTEXT_WINDOW,
            gpu::BYTES,
            Protection::GPU_READ_WRITE,
        )?;
        gpu.at(gpu::AUXILIARY_FRAMEBUFFER)
            .build::<AuxiliaryFramebuffer>(bus, |out| AuxiliaryFramebuffer {}.put_at(out, 0))?;
        let (job_list, scheduler) = (shared.at(shared::JOB_LIST), cached.at(cached::SCHEDULER));
        job_list.write(
            bus,
            JobList {
                first: 0,
                last: job_list.va,
            },
        );
        scheduler.write(bus, Scheduler {});

        let mut engines = [HardwareQueue::default(); ENGINES];
        for (queue, engine) in engines.iter_mut().zip(Engine::ALL) {
            let (index, kick_ring) = (engine as u8, memory.shared(bus, holder, KICK_RING_BYTES)?);
            *queue = HardwareQueue {
                id: id.0 * ENGINES as u8 + index,
                record: cached.at(cached::RECORDS).element::<QueueRecord>(index),
                cursors: shared.at(shared::CURSORS).element::<QueueCursors>(index),
                ring: cached.at(cached::RINGS + u64::from(index) * RING_BYTES),
                kick_ring,
                gpu_kick_ring: memory.show_gpu(bus, holder, kick_ring, KICK_RING_BYTES)?,
                write: 0,
                kicks: 0,
            };
            queue.cursors.write(
                bus,
                QueueCursors {
                    entries: queue::RING_ENTRIES,
                    ..QueueCursors::ZERO
                },
            );
            queue.record.write(
                bus,
                QueueRecord {
                    cursors: queue.cursors.va,
                    ring: queue.ring.va,
                    job_list: job_list.va,
                    scheduler: scheduler.va,
                    ..scheduling(engine)
                },
            );
        }

        let (control, counter) = (
            shared.at(shared::BLOCK_CONTROL),
            shared.at(shared::BUFFER_COUNTER),
        );
        let (vertex_buffer, manager) = VertexBuffer::new(
            bus,
            memory,
            vm,
            holder,
            control,
            self.platform.vertex_buffer_limit_bytes,
        )?;
        counter.write(bus, 1u32);
        cached.at(cached::MANAGER).write(
            bus,
            Manager {
                slot: id.0.into(),
                counter: counter.va,
                ..manager
            },
        );
        let descriptor = Descriptor {
            page_list: (context_offset(manager.gpu_page_list) >> 4) as u32,
            page_count: manager.page_count,
        };
        self.initdata
            .vertex_buffer_descriptors
            .element::<Descriptor>(id.0)
            .write(bus, descriptor);

        let commands = memory.cached(bus, holder, kick::ALL_BYTES)?;
        let mut jobs = VecDeque::new();
        jobs.try_reserve_exact(QUEUE_DEPTH)?;
        Ok(Queue {
            id,
            vm: vm_id,
            usc_base,
            shared,
            cached,
            gpu,
            statuses: memory.show_firmware(bus, holder, gpu, PAGE_BYTES)?,
            commands,
            gpu_commands: memory.show_gpu(bus, holder, commands, kick::ALL_BYTES)?,
            engines,
            vertex_buffer,
            tiles: (0, 0),
            jobs,
            next_slot: 0,
            last_kick: None,
        })
    }
}
