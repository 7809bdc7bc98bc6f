//! The back end for the M4: one firmware instance, microsequences, barriers and stamps.

mod boot;
mod stamps;

use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::m4::queue::{
    OpenVertexBuffer, QueueRecord, RECORD_AND_PRIVATE_BYTES, RingSize,
};
use russet_firmware_abi::m4::render::{self, AuxiliaryFramebuffer};
use russet_firmware_abi::m4::{compute, microsequence};
use russet_firmware_abi::queue::{RING_ENTRIES, tag};
use russet_firmware_abi::{self as abi, Wire};
use russet_uapi::asahi::{CmdCompute, CmdRender, HelperProgram};

use crate::backend::{Backend, Links};
use crate::device::queue::{HardwareQueue, Witness, kick};
use crate::device::writer::{Stage, Writer};
use crate::error::require;
use crate::initdata::Initdata;
use crate::memory::{FirmwareMemory, Object};
use crate::{Bus, Platform, Result};

/// An item of any kind with its microsequence.
const ITEM_BYTES: usize = microsequence::OFFSET + microsequence::MOST_BYTES;
const _: () = assert!(ITEM_BYTES as u64 <= kick::ITEM_BYTES);

pub struct M4;

/// Writes a queue's record, from a `profile` without addresses, and the size of its ring.
fn put_queue(
    bus: &dyn Bus,
    queue: &HardwareQueue,
    [job_list, scheduler]: [u64; 2],
    profile: QueueRecord,
) {
    queue.cursors.write(
        bus,
        RingSize {
            entries: RING_ENTRIES,
        },
    );
    let record = QueueRecord {
        cursors: queue.cursors.va,
        ring: queue.ring.va,
        job_list,
        private: queue.record.va + QueueRecord::SIZE as u64,
        identity: queue.id.into(),
        scheduler,
        ..profile
    };
    queue.record.write(bus, record);
}

impl Backend for M4 {
    fn start(
        &self,
        bus: &dyn Bus,
        memory: &mut FirmwareMemory,
        platform: &Platform,
    ) -> Result<Initdata> {
        boot::start(bus, memory, platform)
    }

    fn pool_registered(&self, bus: &dyn Bus, initdata: &mut Initdata) -> Result<()> {
        initdata.opening.take().map_or(Ok(()), |memory| {
            boot::run_opening_queue(bus, initdata, memory)
        })
    }

    fn priority(&self, _: Engine) -> u8 {
        QueueRecord::CLIENT.priority as u8
    }

    fn open_queue(
        &self,
        bus: &dyn Bus,
        memory: &mut FirmwareMemory,
        queue: &mut HardwareQueue,
        links: Links,
    ) -> Result<()> {
        queue.record = memory.cached(bus, links.holder, RECORD_AND_PRIVATE_BYTES)?;
        put_queue(
            bus,
            queue,
            [links.job_list, links.scheduler],
            QueueRecord::CLIENT,
        );
        Ok(())
    }

    fn put_auxiliary_framebuffer(&self, bus: &dyn Bus, at: Object) -> Result<()> {
        at.build::<AuxiliaryFramebuffer>(bus, |out| AuxiliaryFramebuffer {}.put_at(out, 0))
    }

    fn check_compute(&self, command: &CmdCompute, usc_base: u64) -> Result<()> {
        require(
            usc_base == abi::render::USC_BASE,
            "on the M4, a queue needs its shaders at 1 TiB",
        )?;
        require(
            command.helper == HelperProgram::default(),
            "no source shows how the M4 takes a helper program",
        )
    }

    fn compute(
        &self,
        writer: &mut Writer,
        mut stage: Stage,
        command: &CmdCompute,
        resources: &abi::compute::Resources,
    ) -> Witness {
        let stamp = stamps::assign(writer, &mut stage);
        writer.write_item(&stage, ITEM_BYTES, |out| {
            compute::build(out, command, resources, &stage.place)
        });
        let barrier = stamps::latest(writer, Engine::Compute)
            .map(|latest| latest.put_barrier(writer.bus, &stage));
        publish(writer, &stage, [barrier, None]);
        stamp.witness()
    }

    fn render(
        &self,
        writer: &mut Writer,
        [mut tiling, mut fragment]: [Stage; 2],
        command: &CmdRender,
        resources: &abi::render::Resources,
    ) -> Witness {
        let (bus, pass) = (writer.bus, render::pass(command));
        let (tiled, stamp) = (
            stamps::assign(writer, &mut tiling),
            stamps::assign(writer, &mut fragment),
        );
        writer.write_item(&fragment, ITEM_BYTES, |out| {
            render::build_fragment(out, &pass, resources, &fragment.place)
        });
        writer.write_item(&tiling, ITEM_BYTES, |out| {
            render::build_tiling(out, &pass, resources, &tiling.place, &fragment.place)
        });
        let barrier =
            stamps::latest(writer, Engine::Tiling).map(|latest| latest.put_barrier(bus, &tiling));
        let open = (tiling.number == 1).then(|| {
            let [_, at] = tiling.companions();
            let open = OpenVertexBuffer {
                tag: tag::OPEN_VERTEX_BUFFER,
                context: tiling.place.context.into(),
                slot: resources.slot,
                blocks: writer.queue.vertex_buffer.blocks(),
                manager: resources.firmware_manager,
                own_stamp: tiling.place.stamp(),
            };
            at.write(bus, open);
            at
        });
        publish(
            writer,
            &fragment,
            [Some(tiled.put_barrier(bus, &fragment)), None],
        );
        publish(writer, &tiling, [barrier, open]);
        stamp.witness()
    }
}

/// Publishes an item after the commands that it needs, and counts it in its pool.
fn publish(writer: &mut Writer, stage: &Stage, before: [Option<Object>; 2]) {
    let counter = writer.vm.pool_counter;
    let items = counter.read::<u32>(writer.bus).wrapping_add(1);
    counter.write(writer.bus, items);
    writer.publish(
        stage,
        before.into_iter().flatten().chain([stage.item]),
        items.into(),
    );
}
