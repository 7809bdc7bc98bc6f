//! Gives a command its place in its queue's next slot, and publishes what a back end writes there.

use russet_firmware_abi::channel::{ChannelSlot, Engine};
use russet_firmware_abi::queue::{JobState, Placement, QueueCursors, RING_ENTRIES};
use russet_firmware_abi::render::{self, Tiling};
use russet_firmware_abi::vertex_buffer::{Scene, Scenes};
use russet_firmware_abi::{Chip, compute};
use russet_uapi::asahi::{CmdCompute, CmdRender};

use super::queue::{Queue, Witness, cached, gpu, kick, shared};
use super::submit::tile_bytes;
use super::vm::Vm;
use crate::Bus;
use crate::backend::Backend;
use crate::initdata::Initdata;
use crate::memory::Object;

pub struct Writer<'a> {
    pub bus: &'a dyn Bus,
    pub backend: &'a dyn Backend,
    pub chip: Chip,
    pub queue: &'a mut Queue,
    pub vm: &'a Vm,
    pub item: &'a mut [u8],
    pub initdata: &'a mut Initdata,
}

/// One kick of a command.
#[derive(Clone, Copy)]
pub struct Stage {
    pub engine: Engine,
    /// Counts the kicks of the hardware queue, from 1.
    pub number: u64,
    pub item: Object,
    pub end_time: Object,
    pub place: Placement,
}

impl Stage {
    /// Room for two short commands.
    pub fn companions(&self) -> [Object; 2] {
        kick::COMPANIONS.map(|offset| self.item.at(offset))
    }
}

impl Writer<'_> {
    pub(super) fn compute(&mut self, command: &CmdCompute, times: [u64; 2]) -> Witness {
        let stage = self.stage(Engine::Compute, self.job_state(1), times);
        let resources = compute::Resources {
            usc_base: self.queue.usc_base,
            preemption: self.queue.gpu.va + gpu::COMPUTE_PREEMPTION,
            scratch: self.queue.gpu.va + gpu::COMPUTE_SCRATCH,
        };
        self.backend.compute(self, stage, command, &resources)
    }

    pub(super) fn render(
        &mut self,
        command: &CmdRender,
        [tiling_times, fragment_times]: [[u64; 2]; 2],
    ) -> Witness {
        let job_state = self.job_state(2);
        let stages = [
            self.stage(Engine::Tiling, job_state, tiling_times),
            self.stage(Engine::Fragment, job_state, fragment_times),
        ];
        let (queue, number) = (&*self.queue, self.queue.next_slot + 1);
        let scenes = Scenes {
            gpu_counters: queue.gpu.va + gpu::SCENE_COUNTERS,
            counters: queue.statuses.va + gpu::SCENE_COUNTERS,
            scratch: queue.gpu.va + gpu::SCENE_SCRATCH,
            scratch_bytes: self.chip.facts().vertex_buffer.scene_scratch_bytes,
            block_control: queue.shared.va + shared::BLOCK_CONTROL,
        };
        let scene = Scene {
            in_use: 1,
            ..scenes.scene(number.into())
        };
        let place = queue.cached.at(cached::SCENES).element::<Scene>(number);
        place.write(self.bus, scene);
        let resources = render::Resources {
            tile_map: queue.tiles.0,
            tail_pointers: queue.tiles.0 + tile_bytes(&Tiling::new(command)).0,
            heap_metadata: queue.gpu.va + gpu::HEAP_METADATA,
            preemption: queue.gpu.va + gpu::TILER_PREEMPTION,
            auxiliary_framebuffer: queue.gpu.va + gpu::AUXILIARY_FRAMEBUFFER,
            scene,
            slot: queue.slot.into(),
            firmware_manager: queue.cached.va + cached::MANAGER,
            firmware_scene: place.va,
            firmware_empty_scene: queue.cached.va + cached::EMPTY_SCENE,
        };
        self.backend.render(self, stages, command, &resources)
    }

    /// `build` makes the item from zeroed bytes.
    pub fn write_item(&mut self, stage: &Stage, size_bytes: usize, build: impl FnOnce(&mut [u8])) {
        let bytes = self.item.get_mut(..size_bytes).unwrap_or_default();
        bytes.fill(0);
        build(bytes);
        self.bus.write(stage.item.physical, bytes);
    }

    /// Appends a stage's commands to its queue, and names the queue in its channel.
    pub fn publish(
        &mut self,
        stage: &Stage,
        commands: impl IntoIterator<Item = Object>,
        sequence: u64,
    ) {
        let (bus, hardware) = (self.bus, self.queue.engine(stage.engine));
        for command in commands {
            hardware
                .ring
                .element::<u64>(hardware.write)
                .write(bus, command.va);
            hardware.write = (hardware.write + 1) % RING_ENTRIES;
        }
        hardware.kicks = stage.number;
        hardware
            .cursors
            .publish(bus, QueueCursors::write, hardware.write);
        if let Some(channel) = self
            .initdata
            .work
            .get_mut(self.backend.channel(stage.engine))
        {
            let slot = ChannelSlot {
                sequence,
                queue: hardware.record.va,
                engine: stage.engine as u32,
                head: hardware.write as u16,
                queue_id: hardware.id,
                first_use: (stage.number == 1).into(),
            };
            channel.push(bus, slot);
        }
    }

    fn job_state(&self, kicks: u32) -> u64 {
        let (queue, slot) = (&self.queue, self.queue.next_slot);
        let counter = queue.shared.at(shared::JOB_COUNTERS).element::<u32>(slot);
        let state = queue
            .cached
            .at(cached::JOB_STATES)
            .element::<JobState>(slot);
        counter.write(self.bus, kicks);
        state.write(self.bus, JobState::new(counter.va, slot));
        state.va
    }

    fn stage(&mut self, engine: Engine, job_state: u64, user_times: [u64; 2]) -> Stage {
        let hardware = *self.queue.engine(engine);
        let queue = &*self.queue;
        let index = 2 * u64::from(queue.next_slot) + u64::from(engine == Engine::Fragment);
        let times = queue.shared.at(shared::TIMES).element::<[u64; 2]>(index);
        let status = gpu::STATUSES + index * gpu::STATUS_BYTES;
        times.write(self.bus, [0u64; 2]);
        queue
            .statuses
            .at(status)
            .write(self.bus, [0u8; gpu::STATUS_BYTES as usize]);
        let (item, end_time) = (
            queue.commands.at(index * kick::BYTES),
            times.element::<u64>(1u8),
        );
        let place = Placement {
            item: item.va,
            alias: queue.gpu_commands + index * kick::BYTES,
            context: self.vm.id.context(),
            queue_id: hardware.id,
            index: hardware.kicks as u32,
            queue: hardware.record.va,
            statistics: self
                .initdata
                .statistics
                .get(engine as usize)
                .copied()
                .unwrap_or(0),
            job_state,
            pool: self.vm.pool,
            stamps: [
                queue.shared.at(shared::STAMPS),
                queue.cached.at(cached::STAMPS),
            ]
            .map(|stamps| stamps.element::<u32>(engine as u8).va),
            times: [times.va, end_time.va],
            user_times,
            status: queue.statuses.va + status,
            gpu_status: queue.gpu.va + status,
        };
        Stage {
            engine,
            number: hardware.kicks + 1,
            item,
            end_time,
            place,
        }
    }
}
