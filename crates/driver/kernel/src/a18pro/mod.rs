//! The back end for the A18 Pro: two firmware instances, and kick rings.

mod boot;
mod kicks;

use russet_firmware_abi::a18pro::compute::{self, ComputeItem};
use russet_firmware_abi::a18pro::queue::{KICK_ENTRIES, KickEntry, QueueRecord, RingSize};
use russet_firmware_abi::a18pro::render::{self, AuxiliaryFramebuffer, FragmentItem, TilingItem};
use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::pool::{Pool, PoolDescriptor, Shape};
use russet_firmware_abi::queue::RING_ENTRIES;
use russet_firmware_abi::uat::Reserved;
use russet_firmware_abi::{self as abi, Wire};
use russet_uapi::asahi::{CmdCompute, CmdRender};

use crate::backend::{Backend, Links};
use crate::device::queue::{HardwareQueue, Witness, kick};
use crate::device::writer::{Stage, Writer};
use crate::initdata::Initdata;
use crate::memory::{FirmwareMemory, Object};
use crate::{Bus, Platform, Result};

const KICK_RING_BYTES: u64 = KICK_ENTRIES * KickEntry::SIZE as u64;
const _: () = assert!(FragmentItem::SIZE as u64 <= kick::ITEM_BYTES);

pub struct A18Pro;

/// Each engine is scheduled as in the recorded start.
const fn scheduling(engine: Engine) -> QueueRecord {
    match engine {
        Engine::Tiling | Engine::Fragment => QueueRecord::RENDER,
        Engine::Compute => QueueRecord::COMPUTE,
    }
}

impl Backend for A18Pro {
    fn start(
        &self,
        bus: &dyn Bus,
        memory: &mut FirmwareMemory,
        platform: &Platform,
    ) -> Result<Initdata> {
        boot::start(bus, memory, platform)
    }

    fn forget_tables(&self, bus: &dyn Bus, reserved: &Reserved) {
        boot::mirror(bus, reserved.firmware_root);
    }

    fn complete_pool(
        &self,
        bus: &dyn Bus,
        initdata: &Initdata,
        context: u32,
        pool: Pool,
        counter: Object,
    ) -> Pool {
        let buffers = Shape::A18_PRO.first_buffers + Shape::A18_PRO.added_buffers;
        counter.write(bus, 1u32);
        initdata
            .pool_descriptors
            .element::<PoolDescriptor>(context)
            .write(bus, PoolDescriptor::new(buffers));
        Pool {
            slot: context,
            ..pool
        }
    }

    fn priority(&self, engine: Engine) -> u8 {
        let [priority, _] = scheduling(engine).priority;
        priority as u8
    }

    fn open_queue(
        &self,
        bus: &dyn Bus,
        memory: &mut FirmwareMemory,
        queue: &mut HardwareQueue,
        links: Links,
    ) -> Result<()> {
        queue.record = memory.cached(bus, links.holder, QueueRecord::SIZE as u64)?;
        queue.kick_ring = memory.shared(bus, links.holder, KICK_RING_BYTES)?;
        queue.gpu_kick_ring =
            memory.show_gpu(bus, links.holder, queue.kick_ring, KICK_RING_BYTES)?;
        queue.cursors.write(
            bus,
            RingSize {
                entries: RING_ENTRIES,
            },
        );
        let record = QueueRecord {
            cursors: queue.cursors.va,
            ring: queue.ring.va,
            job_list: links.job_list,
            scheduler: links.scheduler,
            ..scheduling(links.engine)
        };
        queue.record.write(bus, record);
        Ok(())
    }

    fn put_auxiliary_framebuffer(&self, bus: &dyn Bus, at: Object) -> Result<()> {
        at.build::<AuxiliaryFramebuffer>(bus, |out| AuxiliaryFramebuffer {}.put_at(out, 0))
    }

    fn compute(
        &self,
        writer: &mut Writer,
        stage: Stage,
        command: &CmdCompute,
        resources: &abi::compute::Resources,
    ) -> Witness {
        let writes = compute::registers(command, resources, &stage.place);
        writer.write_item(&stage, ComputeItem::SIZE, |out| {
            compute::build(out, command, &writes, &stage.place)
        });
        let after = kicks::latest(writer);
        kicks::publish(writer, &stage, &compute::LISTS, after);
        Witness::EndTime(stage.end_time)
    }

    fn render(
        &self,
        writer: &mut Writer,
        [tiling, fragment]: [Stage; 2],
        command: &CmdRender,
        resources: &abi::render::Resources,
    ) -> Witness {
        let pass = render::pass(command);
        writer.write_item(&fragment, FragmentItem::SIZE, |out| {
            render::build_fragment(out, &pass, resources, &fragment.place)
        });
        writer.write_item(&tiling, TilingItem::SIZE, |out| {
            render::build_tiling(out, &pass, resources, &tiling.place, &fragment.place)
        });
        let after = kicks::latest(writer);
        kicks::publish(
            writer,
            &fragment,
            &render::FRAGMENT_LISTS,
            Some(kicks::of(&tiling)),
        );
        kicks::publish(writer, &tiling, &render::TILING_LISTS, after);
        Witness::EndTime(fragment.end_time)
    }
}
