//! A client's queue: a hardware queue for each engine, and memory for the commands in flight.
//!
//! Invariant: each command waits for the one before it. That satisfies every barrier, and lets
//! them share scratch memory.

use alloc::vec::Vec;

use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::queue::{self, JobList, QueueCursors, Scheduler};
use russet_firmware_abi::uat::{PAGE_BYTES, Protection};
use russet_firmware_abi::vertex_buffer::{Descriptor, Manager};
use russet_firmware_abi::{Wire, compute};

use super::vertex_buffer::VertexBuffer;
use super::vm::{CONTEXT_WINDOW, VmId};
use super::{Device, Fence};
use crate::backend::Links;
use crate::memory::{Holder, Object};
use crate::{Bus, Chip, Error, Result};

/// How many commands a queue can have in flight.
pub const QUEUE_DEPTH: usize = 32;

pub const ENGINES: usize = Engine::ALL.len();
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
    /// The M4 has a pair of stamps for each command and engine.
    pub const JOB_STAMPS: u64 = 0x1000;
}

/// Offsets in [`Queue::cached`].
pub mod cached {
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

/// What [`Queue::commands`] has for each kick: an item of any kind, and two short commands.
pub mod kick {
    pub const ITEM_BYTES: u64 = 0x2240;
    pub const COMPANIONS: [u64; 2] = [ITEM_BYTES, 0x2300];
    pub const BYTES: u64 = 0x2400;
    /// A render has two kicks.
    pub const ALL_BYTES: u64 = 2 * BYTES * super::QUEUE_DEPTH as u64;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueId(pub(super) u8);

impl QueueId {
    pub(super) fn of_hardware_queue(chip: Chip, queue_id: u32) -> Option<Self> {
        let index = queue_id.checked_sub(chip.facts().first_queue_id.into())?;
        u8::try_from(index / ENGINES as u32).ok().map(Self)
    }

    pub(super) fn of_vertex_buffer(chip: Chip, slot: u32) -> Option<Self> {
        let index = slot.checked_sub(chip.facts().vertex_buffer.first_slot.into())?;
        u8::try_from(index).ok().map(Self)
    }
}

/// One engine's queue.
#[derive(Clone, Copy, Default)]
pub struct HardwareQueue {
    pub id: u8,
    pub record: Object,
    pub cursors: Object,
    pub ring: Object,
    /// Only the A18 Pro has one.
    pub kick_ring: Object,
    pub gpu_kick_ring: u64,
    pub write: u32,
    /// What the firmware's cursor was before the latest look at its events.
    pub done: u32,
    pub kicks: u64,
}

/// A command in flight.
#[derive(Clone, Copy)]
pub struct Job {
    pub fence: Fence,
    /// The engine of its last kick, and that engine's write cursor after it.
    pub engine: Engine,
    pub end: u32,
    pub kick: u64,
    pub witness: Witness,
}

/// A word that the firmware writes only if the work has run.
#[derive(Clone, Copy)]
pub enum Witness {
    EndTime(Object),
    Stamp(Object, u32),
}

impl Witness {
    pub fn is_written(self, bus: &dyn Bus) -> bool {
        match self {
            Self::EndTime(at) => at.read::<u64>(bus) != 0,
            Self::Stamp(at, value) => at.read::<u32>(bus) == value,
        }
    }
}

pub struct Queue {
    pub id: QueueId,
    pub vm: VmId,
    pub usc_base: u64,
    /// Of its vertex buffer.
    pub slot: u8,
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
    /// Oldest first.
    pub jobs: Vec<Job>,
    pub next_slot: u32,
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

impl<B: Bus> Device<B> {
    pub fn create_queue(&mut self, vm: VmId, usc_base: u64) -> Result<QueueId> {
        self.require_running()?;
        let ids = queue::QUEUE_IDS - usize::from(self.platform.chip.facts().first_queue_id);
        let id = QueueId(self.queues.vacancy(ids / ENGINES, "queues")?);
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
        let (vm, facts) = (self.vms.get(vm_id.0)?, self.platform.chip.facts());
        let slot = facts.vertex_buffer.first_slot + id.0;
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
        self.backend
            .put_auxiliary_framebuffer(bus, gpu.at(gpu::AUXILIARY_FRAMEBUFFER))?;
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
            let index = engine as u8;
            *queue = HardwareQueue {
                id: facts.first_queue_id + id.0 * ENGINES as u8 + index,
                cursors: shared.at(shared::CURSORS).element::<QueueCursors>(index),
                ring: cached.at(cached::RINGS + u64::from(index) * RING_BYTES),
                ..HardwareQueue::default()
            };
            let links = Links {
                holder,
                engine,
                job_list: job_list.va,
                scheduler: scheduler.va,
            };
            self.backend.open_queue(bus, memory, queue, links)?;
        }

        let (control, counter) = (
            shared.at(shared::BLOCK_CONTROL),
            shared.at(shared::BUFFER_COUNTER),
        );
        let (vertex_buffer, manager) =
            VertexBuffer::new(bus, memory, vm, holder, control, &self.platform)?;
        counter.write(bus, 1u32);
        cached.at(cached::MANAGER).write(
            bus,
            Manager {
                slot: slot.into(),
                counter: counter.va,
                ..manager
            },
        );
        self.initdata
            .vertex_buffer_descriptors
            .element::<Descriptor>(slot)
            .write(bus, Descriptor::of(&manager));

        let commands = memory.cached(bus, holder, kick::ALL_BYTES)?;
        let mut jobs = Vec::new();
        jobs.try_reserve_exact(QUEUE_DEPTH)?;
        Ok(Queue {
            id,
            vm: vm_id,
            usc_base,
            slot,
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
        })
    }
}
