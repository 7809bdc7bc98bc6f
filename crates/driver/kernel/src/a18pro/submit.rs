//! Turns a command into kicks.
//!
//! Invariant: whatever can fail is done before the first write that the firmware may see.

use russet_firmware_abi::Wire;
use russet_firmware_abi::a18pro::compute::{self, ComputeItem};
use russet_firmware_abi::a18pro::hardware_data::{TIMESTAMP_APERTURE, TIMESTAMP_APERTURE_BYTES};
use russet_firmware_abi::a18pro::queue::{
    JobState, Kick, KickEntry, Placement, QueueConfig, QueueCursors, RING_ENTRIES,
};
use russet_firmware_abi::a18pro::registers::{ListPlace, binding};
use russet_firmware_abi::a18pro::render::{self, FragmentItem, Pass, Tiling, TilingItem};
use russet_firmware_abi::channel::{ChannelSlot, Engine};
use russet_firmware_abi::mailbox::Message;
use russet_firmware_abi::uat::PAGE_BYTES;
use russet_firmware_abi::vertex_buffer::{CONTEXT_BASE, Scene, Scenes};
use russet_uapi::asahi::{CmdCompute, CmdRender, HelperProgram};

use super::channels::Outgoing;
use super::device::Device;
use super::queue::{
    Job, QUEUE_DEPTH, Queue, QueueId, cached, gpu, kick, priority, scheduling, shared,
};
use super::vm::{CONTEXT_WINDOW, Vm};
use crate::error::require;
use crate::memory::{Holder, Object};
use crate::{Bus, Error, Result};

const MOST_PX: u16 = 16384;
const MOST_LAYERS: u16 = 2048;

/// The caller's name for a command, which comes back when the command has finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fence(pub u64);

/// Each pair is where a stage's start and end times go: zero, or an address in pages given to
/// [`Device::map_timestamps`]. The command's own timestamp handles are not looked at.
#[derive(Clone, Copy, Debug)]
pub enum Command<'a> {
    Compute(&'a CmdCompute, [u64; 2]),
    Render(&'a CmdRender, [[u64; 2]; 2]),
}

impl<B: Bus> Device<B> {
    /// Queues a command, which starts at the next [`Self::flush`] if not before.
    pub fn submit(&mut self, id: QueueId, command: Command, fence: Fence) -> Result<()> {
        self.require_running()?;
        let (bus, queue) = (&self.bus, self.queues.get(id.0)?);
        let vm = self.vms.get(queue.vm.0)?;
        if vm.faulted {
            return Err(Error::Faulted);
        }
        let (engines, times): (&[Engine], &[u64]) = match &command {
            Command::Compute(_, times) => (&[Engine::Compute], times),
            Command::Render(_, times) => {
                (&[Engine::Tiling, Engine::Fragment], times.as_flattened())
            }
        };
        let in_aperture = |va: &u64| {
            *va == 0
                || va.wrapping_sub(TIMESTAMP_APERTURE)
                    <= TIMESTAMP_APERTURE_BYTES - u64::SIZE as u64
        };
        require(
            times.iter().all(in_aperture),
            "a timestamp lies outside the aperture",
        )?;
        if queue.jobs.len() >= QUEUE_DEPTH {
            return Err(Error::Busy);
        }
        for engine in engines {
            self.initdata
                .work
                .get(channel(*engine))
                .ok_or(Error::Busy)?
                .require_room(bus)?;
        }
        if let Command::Render(render, _) = command {
            check_render(render, queue.usc_base)?;
            ensure_tiles(bus, queue, vm, &Tiling::new(render))?;
        }

        let mut writer = Writer {
            bus,
            queue,
            vm,
            item: &mut self.item,
            channels: &mut self.initdata.work,
        };
        let (engine, witness) = match command {
            Command::Compute(compute, times) => writer.compute(compute, times),
            Command::Render(render, times) => writer.render(render, times),
        };
        let end = queue.engine(engine).write;
        queue.jobs.push_back(Job {
            fence,
            engine,
            end,
            witness,
        });
        queue.next_slot = (queue.next_slot + 1) % QUEUE_DEPTH as u32;
        // The tiling engine's doorbell serves both halves of a render.
        engines
            .first()
            .inspect(|engine| self.doorbells |= 1 << channel(**engine));
        Ok(())
    }

    /// Rings once for all that has been submitted to each engine.
    pub fn flush(&mut self) -> Result<()> {
        let due = core::mem::take(&mut self.doorbells);
        for engine in Engine::ALL
            .into_iter()
            .filter(|engine| due >> channel(*engine) & 1 != 0)
        {
            self.ring(Message::Work {
                engine: engine as u8,
                priority: priority(engine),
            })?;
        }
        Ok(())
    }
}

const fn channel(engine: Engine) -> usize {
    engine.channel(priority(engine))
}

fn check_render(command: &CmdRender, usc_base: u64) -> Result<()> {
    let sized = [command.width_px, command.height_px]
        .iter()
        .all(|px| (1..=MOST_PX).contains(px));
    require(
        sized && (1..=MOST_LAYERS).contains(&command.layers),
        "a render has 1 to 2048 layers of 1 to 16384 pixels a side",
    )?;
    require(
        matches!(command.samples, 1 | 2 | 4),
        "a render has 1, 2 or 4 samples",
    )?;
    let utile = (command.utile_width_px, command.utile_height_px);
    require(
        matches!(utile, (32, 32) | (32, 16) | (16, 16)),
        "a utile is 32x32, 32x16 or 16x16",
    )?;
    require(
        Pass::new(command).tile_blocks <= render::MOST_TILE_BLOCKS,
        "a utile has at most 32 KiB",
    )?;
    require(
        command.vdm_ctrl_stream_base >= CONTEXT_BASE,
        "the vertex stream lies below the render context",
    )?;
    require(
        usc_base == render::USC_BASE,
        "a queue that renders needs its shaders at 1 TiB",
    )?;
    let helpers = [command.vertex_helper, command.fragment_helper];
    require(
        helpers == [HelperProgram::default(); 2],
        "no source shows how a render takes a helper program",
    )
}

/// The size of a render's tile map, and of that with the tail pointers after it.
fn tile_bytes(tiling: &Tiling) -> (u64, u64) {
    let map_bytes = tiling.tile_map_bytes().next_multiple_of(PAGE_BYTES);
    (
        map_bytes,
        map_bytes + tiling.tail_pointer_bytes().next_multiple_of(PAGE_BYTES),
    )
}

fn ensure_tiles(bus: &dyn Bus, queue: &mut Queue, vm: &mut Vm, tiling: &Tiling) -> Result<()> {
    let (size_bytes, holder) = (tile_bytes(tiling).1, Holder::Tiles(queue.id.0));
    if size_bytes <= queue.tiles.1 {
        return Ok(());
    }
    if queue.jobs.iter().any(|job| job.engine == Engine::Fragment) {
        return Err(Error::Busy);
    }
    vm.space.release(bus, holder);
    queue.tiles = (0, 0);
    let va = vm
        .space
        .allocate_scattered(bus, holder, &CONTEXT_WINDOW, size_bytes)
        .inspect_err(|_| vm.space.release(bus, holder))?;
    queue.tiles = (va, size_bytes);
    Ok(())
}

/// Writes one command into its queue's next slot.
struct Writer<'a> {
    bus: &'a dyn Bus,
    queue: &'a mut Queue,
    vm: &'a Vm,
    item: &'a mut [u8],
    channels: &'a mut [Outgoing],
}

/// One kick of the command.
struct Stage {
    engine: Engine,
    kick: Kick,
    item: Object,
    witness: Object,
    place: Placement,
}

impl Writer<'_> {
    fn compute(&mut self, command: &CmdCompute, times: [u64; 2]) -> (Engine, Object) {
        let stage = self.stage(Engine::Compute, self.job_state(1), times);
        let resources = compute::Resources {
            usc_base: self.queue.usc_base,
            preemption: self.queue.gpu.va + gpu::COMPUTE_PREEMPTION,
            scratch: self.queue.gpu.va + gpu::COMPUTE_SCRATCH,
        };
        let writes = compute::registers(command, &resources, &stage.place);
        self.write_item::<ComputeItem>(&stage, |out| {
            compute::build(out, command, &writes, &stage.place)
        });
        let after = self.queue.last_kick.replace(stage.kick);
        self.publish(&stage, &compute::LISTS, after);
        (stage.engine, stage.witness)
    }

    fn render(
        &mut self,
        command: &CmdRender,
        [tiling_times, fragment_times]: [[u64; 2]; 2],
    ) -> (Engine, Object) {
        let job_state = self.job_state(2);
        let (tiling, fragment) = (
            self.stage(Engine::Tiling, job_state, tiling_times),
            self.stage(Engine::Fragment, job_state, fragment_times),
        );
        let (queue, number) = (&*self.queue, self.queue.next_slot + 1);
        let scenes = Scenes {
            gpu_counters: queue.gpu.va + gpu::SCENE_COUNTERS,
            counters: queue.statuses.va + gpu::SCENE_COUNTERS,
            scratch: queue.gpu.va + gpu::SCENE_SCRATCH,
            block_control: queue.shared.va + shared::BLOCK_CONTROL,
        };
        let (scene, place) = (
            Scene {
                in_use: 1,
                ..scenes.scene(number.into())
            },
            queue.cached.at(cached::SCENES).element::<Scene>(number),
        );
        place.write(self.bus, scene);
        let resources = render::Resources {
            tile_map: queue.tiles.0,
            tail_pointers: queue.tiles.0 + tile_bytes(&Tiling::new(command)).0,
            heap_metadata: queue.gpu.va + gpu::HEAP_METADATA,
            preemption: queue.gpu.va + gpu::TILER_PREEMPTION,
            auxiliary_framebuffer: queue.gpu.va + gpu::AUXILIARY_FRAMEBUFFER,
            scene,
            firmware_manager: queue.cached.va + cached::MANAGER,
            firmware_scene: place.va,
            firmware_empty_scene: queue.cached.va + cached::EMPTY_SCENE,
        };
        let pass = Pass::new(command);
        self.write_item::<FragmentItem>(&fragment, |out| {
            render::build_fragment(out, &pass, &resources, &fragment.place)
        });
        self.write_item::<TilingItem>(&tiling, |out| {
            render::build_tiling(out, &pass, &resources, &tiling.place, &fragment.place)
        });
        let after = self.queue.last_kick.replace(fragment.kick);
        self.publish(&fragment, &render::FRAGMENT_LISTS, Some(tiling.kick));
        self.publish(&tiling, &render::TILING_LISTS, after);
        (fragment.engine, fragment.witness)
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
        let (times, status) = (
            queue.shared.at(shared::TIMES).element::<[u64; 2]>(index),
            gpu::STATUSES + index * gpu::STATUS_BYTES,
        );
        times.write(self.bus, [0u64; 2]);
        queue
            .statuses
            .at(status)
            .write(self.bus, [0u8; gpu::STATUS_BYTES as usize]);
        let witness = times.element::<u64>(1u8);
        let place = Placement {
            alias: queue.gpu_commands + index * kick::BYTES,
            context: self.vm.id.context(),
            queue_id: hardware.id,
            index: hardware.kicks as u32,
            job_state,
            pool: self.vm.pool,
            stamps: [
                queue.shared.at(shared::STAMPS),
                queue.cached.at(cached::STAMPS),
            ]
            .map(|stamps| stamps.element::<u32>(engine as u8).va),
            times: [times.va, witness.va],
            user_times,
            status: queue.statuses.va + status,
            gpu_status: queue.gpu.va + status,
        };
        let kick = Kick {
            queue_id: hardware.id,
            number: hardware.kicks + 1,
        };
        Stage {
            engine,
            kick,
            item: queue.commands.at(index * kick::BYTES),
            witness,
            place,
        }
    }

    fn write_item<T: Wire>(&mut self, stage: &Stage, build: impl FnOnce(&mut [u8])) {
        const { assert!(T::SIZE as u64 <= kick::CONFIG) };
        let bytes = self.item.get_mut(..T::SIZE).unwrap_or_default();
        bytes.fill(0);
        build(bytes);
        self.bus.write(stage.item.physical, bytes);
    }

    fn publish(&mut self, stage: &Stage, lists: &[ListPlace], after: Option<Kick>) {
        let (
            bus,
            &Stage {
                engine, kick, item, ..
            },
        ) = (self.bus, stage);
        let (priority, slot) = (priority(engine), self.queue.id.0);
        let (config, announce) = (item.at(kick::CONFIG), item.at(kick::ANNOUNCE));
        config.write(bus, self.config(stage));
        announce.write(bus, kick.announce(engine, priority));

        let hardware = self.queue.engine(engine);
        let after = after.filter(|other| other.queue_id != kick.queue_id);
        let mut entry = KickEntry {
            item: item.va,
            queue: hardware.record.va,
            qos_slot: slot,
            ..kick.entry(engine, priority, after)
        };
        for (word, list) in entry.register_lists.iter_mut().zip(lists) {
            *word = binding(stage.place.alias, *list);
        }
        hardware.kick_ring.at(kick.entry_offset()).write(bus, entry);
        for command in [item, config, announce] {
            hardware
                .ring
                .element::<u64>(hardware.write)
                .write(bus, command.va);
            hardware.write = (hardware.write + 1) % RING_ENTRIES;
        }
        hardware.kicks = kick.number;
        hardware
            .cursors
            .publish(bus, QueueCursors::write, hardware.write);
        if let Some(channel) = self.channels.get_mut(channel(engine)) {
            channel.push(
                bus,
                ChannelSlot {
                    queue: hardware.record.va,
                    engine: engine as u32,
                    head: hardware.write as u16,
                    queue_id: hardware.id,
                    first_use: (kick.number == 1).into(),
                },
            );
        }
    }

    fn config(&mut self, stage: &Stage) -> QueueConfig {
        let (hardware, context, slot) = (
            *self.queue.engine(stage.engine),
            stage.place.context,
            self.queue.id.0,
        );
        let config = QueueConfig {
            gpu_kick_ring: hardware.gpu_kick_ring,
            kick_ring: hardware.kick_ring.va,
            queue_id: hardware.id.into(),
            priority: priority(stage.engine).into(),
            context: context.into(),
            pool: self.vm.pool,
            pool_slot: context.into(),
            scheduler: self.queue.cached.va + cached::SCHEDULER,
            qos_slot: slot.into(),
            policy: scheduling(stage.engine).policy as u16,
            ..QueueConfig::new(stage.engine, stage.kick.number == 1)
        };
        match stage.engine {
            Engine::Tiling => QueueConfig {
                vertex_buffer: self.queue.cached.va + cached::MANAGER,
                vertex_buffer_token: 0,
                vertex_buffer_slot: slot.into(),
                fragment_queue_id: self.queue.engine(Engine::Fragment).id.into(),
                ..config
            },
            _ => config,
        }
    }
}
