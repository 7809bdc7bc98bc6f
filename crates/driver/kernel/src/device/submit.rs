//! Checks a command, has it written, and rings for it.
//!
//! Invariant: whatever can fail is done before the first write that the firmware may see.

use russet_firmware_abi::Wire;
use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::hardware_data::{TIMESTAMP_APERTURE, TIMESTAMP_APERTURE_BYTES};
use russet_firmware_abi::mailbox::Message;
use russet_firmware_abi::render::{self, Pass, Tiling};
use russet_firmware_abi::uat::PAGE_BYTES;
use russet_firmware_abi::vertex_buffer::CONTEXT_BASE;
use russet_uapi::asahi::{CmdCompute, CmdRender, HelperProgram};

use super::Device;
use super::queue::{Job, QUEUE_DEPTH, Queue, QueueId};
use super::vm::{CONTEXT_WINDOW, Vm};
use super::writer::Writer;
use crate::error::require;
use crate::memory::Holder;
use crate::{Bus, Chip, Error, Result};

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
        let (bus, backend, queue) = (&self.bus, self.backend, self.queues.get(id.0)?);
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
                .get_mut(backend.channel(*engine))
                .ok_or(Error::Busy)?
                .require_room(bus)?;
        }
        match command {
            Command::Compute(compute, _) => backend.check_compute(compute, queue.usc_base)?,
            Command::Render(render, _) => {
                check_render(self.platform.chip, render, queue.usc_base)?;
                ensure_tiles(bus, queue, vm, &Tiling::new(render))?;
            }
        }

        let mut writer = Writer {
            bus,
            backend,
            chip: self.platform.chip,
            queue,
            vm,
            item: &mut self.item,
            initdata: &mut self.initdata,
        };
        let (engine, witness) = match command {
            Command::Compute(compute, times) => (Engine::Compute, writer.compute(compute, times)),
            Command::Render(render, times) => (Engine::Fragment, writer.render(render, times)),
        };
        let hardware = *queue.engine(engine);
        queue.jobs.push(Job {
            fence,
            engine,
            end: hardware.write,
            kick: hardware.kicks,
            witness,
        });
        queue.next_slot = (queue.next_slot + 1) % QUEUE_DEPTH as u32;
        // The tiling engine's doorbell serves both halves of a render.
        engines
            .first()
            .inspect(|engine| self.doorbells |= 1 << backend.channel(**engine));
        Ok(())
    }

    /// Rings once for all that has been submitted to each engine.
    pub fn flush(&mut self) -> Result<()> {
        let (due, backend) = (core::mem::take(&mut self.doorbells), self.backend);
        for engine in Engine::ALL
            .into_iter()
            .filter(|engine| due >> backend.channel(*engine) & 1 != 0)
        {
            self.ring(Message::Work {
                engine: engine as u8,
                priority: backend.priority(engine),
            })?;
        }
        Ok(())
    }
}

fn check_render(chip: Chip, command: &CmdRender, usc_base: u64) -> Result<()> {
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
        Pass::new(command).tile_blocks <= chip.facts().most_tile_blocks,
        "a utile needs more tile memory than the chip has",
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
pub(super) fn tile_bytes(tiling: &Tiling) -> (u64, u64) {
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
