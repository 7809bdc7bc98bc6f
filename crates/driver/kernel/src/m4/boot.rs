//! Starts the firmware, and builds its initdata.
//!
//! Nobody knows which of the source's addresses the firmware depends on, so all are kept.

use russet_firmware_abi::channel::{self, ChannelSlot, Engine, control};
use russet_firmware_abi::initdata::{Root, Status};
use russet_firmware_abi::m4::initdata::*;
use russet_firmware_abi::m4::power::{MOST_MILLIWATTS, Power};
use russet_firmware_abi::m4::queue::{Barrier, QueueRecord};
use russet_firmware_abi::mailbox::{Block, Message, gpu};
use russet_firmware_abi::queue::{JobList, QueueCursors, Scheduler, tag};
use russet_firmware_abi::uat::{FIRMWARE_BASE, PAGE_BYTES, Protection};
use russet_firmware_abi::{Chip, Constant, Structure, Wire};

use super::put_queue;
use crate::channels::{Cursors, Outgoing};
use crate::device::queue::HardwareQueue;
use crate::initdata::{
    Initdata, Site, allocate, allocate_two_views, channel_table, map_registers, work_ring,
};
use crate::memory::{FirmwareMemory, Holder, Object, set_context};
use crate::rtkit::{PRIMARY, patiently};
use crate::{Bus, Error, Platform, Result};

const STATE: Site = (0x3_0000, 0x31, Protection::FIRMWARE_SHARED);
const TUNING: Site = (0xf_8000, 1, Protection::FIRMWARE_READ_ONLY);
const ROOT: Site = (0x10_0000, 1, Protection::FIRMWARE_READ_ONLY);
const SCRATCH: Site = (0x10_8000, 1, Protection::FIRMWARE_READ_ONLY);
const BUNDLE: Site = (0xc04d_8000, 9, Protection::FIRMWARE_CACHED);
const POWER_PAGE: Site = (0xc050_0000, 1, Protection::FIRMWARE_CACHED);
const UNKNOWN_PAGE: Site = (0xc051_8000, 1, Protection::FIRMWARE_CACHED);
const FIRMWARE_CONTROL: [Site; 2] = [
    (0x1_8100_0000, 1, Protection::FIRMWARE_SHARED),
    (0x1_8100_8000, 1, Protection::FIRMWARE_SHARED),
];
/// With their addresses in context 0: the descriptors of vertex buffers, and of pools.
const TWO_VIEWS: [(Site, u64); 2] = [
    ((0x12_8000, 1, Protection::FIRMWARE_SHARED), 0x70_0027_8000),
    ((0x13_0000, 1, Protection::FIRMWARE_SHARED), 0x70_0028_0000),
];
/// The pages of producers and of consumers: where the firmware sees them, and where they are.
const CURSOR_PAGES: [(u64, u32, Protection); 2] = [
    (
        FIRMWARE_BASE + 0x2_0000,
        PRODUCERS,
        Protection::FIRMWARE_READ_ONLY,
    ),
    (
        FIRMWARE_BASE + 0x2_8000,
        CONSUMERS,
        Protection::FIRMWARE_SHARED,
    ),
];

/// Offsets in [`STATE`], which starts with the primary status.
mod state {
    pub const POWER_SETTINGS: u64 = 0xeb00;
    pub const STATUS: u64 = 0xf180;
    pub const LAST_STATUS: u64 = 0xc_3440;
    pub const POWER_STATUS: u64 = LAST_STATUS + 0x80;
}

/// Offsets in [`BUNDLE`], which starts with the hardware data.
mod bundle {
    pub const TILING_VIEW: u64 = 0x2680;
    pub const FRAGMENT_VIEW: u64 = 0x32c0;
    pub const OTHER_VIEWS: [u64; 2] = [0x4540, 0xb900];
    pub const POWER: u64 = 0x5380;
    pub const UNKNOWN: u64 = 0xb980;
    pub const WORK_RINGS: u64 = 0xba40;
    pub const MAIN_CONFIG: u64 = 0x1_da40;
}

/// The queue that ends the start, and offsets in its memory.
mod opening {
    pub const QUEUE_ID: u8 = 1;
    pub const BARRIERS: u32 = 2;
    pub const CURSORS: u64 = 0;
    pub const JOB_LIST: u64 = 0x80;
    pub const SCHEDULER: u64 = 0xc0;
    pub const STAMP: u64 = 0x100;
    pub const BARRIER: u64 = 0x140;
    pub const RING: u64 = 0x200;
    pub const RECORD: u64 = 0x4000;
    pub const BYTES: u64 = RECORD + russet_firmware_abi::m4::queue::RECORD_AND_PRIVATE_BYTES;
}

pub fn start(bus: &dyn Bus, memory: &mut FirmwareMemory, platform: &Platform) -> Result<Initdata> {
    bus.write_register(Block::Gpu, gpu::UNKNOWN_D06030, UNKNOWN_D06030);
    for (offset, byte) in Handoff::CONSTANTS.iter().flat_map(Constant::bytes) {
        bus.write(platform.reserved.handoff + offset as u64, &[byte]);
    }
    PRIMARY.greet(bus)?;
    PRIMARY.start_gpu_endpoints(bus)?;
    let (mut initdata, root, state) = build(bus, memory, platform)?;
    let [cursors, ring] = FIRMWARE_CONTROL;
    let (cursors, ring) = (
        allocate(bus, memory, cursors)?,
        allocate(bus, memory, ring)?,
    );
    set_context(bus, &platform.reserved, 0, Some(memory.low.table.top()));
    PRIMARY.send(bus, Message::Initdata { address: root.va })?;
    let status = state.at(state::STATUS);
    PRIMARY.await_acceptance(bus, |_| status.get(bus, Status::running) == 1)?;

    state.publish(bus, PrimaryStatus::firmware_control_cursors, cursors.va);
    state.publish(bus, PrimaryStatus::firmware_control_ring, ring.va);
    state.publish(bus, PrimaryStatus::firmware_control_ready, 1);
    // The firmware has taken the staged record by itself. This one waits for the first pool.
    initdata.control.push_opcode(bus, control::OPEN_PRIMARY);
    Ok(initdata)
}

/// Also gives the root and [`STATE`].
fn build(
    bus: &dyn Bus,
    memory: &mut FirmwareMemory,
    platform: &Platform,
) -> Result<(Initdata, Object, Object)> {
    map_registers(bus, memory, platform.board.register_ranges())?;
    for (va, offset, protection) in CURSOR_PAGES {
        memory.high.alias_at(
            bus,
            Holder::Device,
            va,
            GPU_REGISTERS + offset.into(),
            PAGE_BYTES,
            protection,
        )?;
    }
    let [vertex_buffers, pools] = allocate_two_views(bus, memory, TWO_VIEWS)?;
    let compute_statistics = memory.cached(bus, Holder::Device, PAGE_BYTES)?;
    let opening = memory.shared(bus, Holder::Device, opening::BYTES)?;
    let mut allocate = |site| allocate(bus, memory, site);
    let (state, bundle, tuning) = (allocate(STATE)?, allocate(BUNDLE)?, allocate(TUNING)?);

    let power_page = allocate(POWER_PAGE)?;
    bundle.build::<Power>(bus, |out| {
        platform.board.build(out, &platform.performance);
        platform.board.power.build(out, &platform.performance);
        Power::unknown_status.put(out, state.va + state::POWER_STATUS);
        Power::unknown_page.put(out, power_page.va);
    })?;
    tuning.build::<Tuning>(bus, |out| {
        Tuning {
            most_milliwatts: MOST_MILLIWATTS,
        }
        .put_at(out, 0)
    })?;
    state.build::<PrimaryStatus>(bus, |out| PrimaryStatus::ZERO.put_at(out, 0))?;
    let (status, main) = (state.at(state::STATUS), bundle.at(bundle::MAIN_CONFIG));
    status.write(bus, Status::ZERO);

    let pages @ [producers, _] = CURSOR_PAGES.map(|(va, ..)| va);
    let outgoing = |channel, ring| {
        let outgoing = Outgoing::new(Cursors::Registers(CursorOffsets::of(channel), pages), ring);
        outgoing.clear_registers(bus);
        outgoing
    };
    let work = core::array::from_fn(|channel| {
        outgoing(channel, work_ring(bundle.at(bundle::WORK_RINGS), channel))
    });
    let mut control = outgoing(channel::CONTROL, main.at(MainConfig::first_opcode.at(0)));
    let (channels, events) = channel_table(Some(&work), &control, status);
    let [tiling, fragment] =
        [bundle::TILING_VIEW, bundle::FRAGMENT_VIEW].map(|offset| bundle.va + offset);
    let [third, fourth] = bundle::OTHER_VIEWS.map(|offset| bundle.va + offset);
    let config = MainConfig {
        hardware_data: bundle.va,
        unknown_008: [bundle.va + bundle::UNKNOWN; 2],
        spare_producer: producers + u64::from(CursorOffsets::of(channel::CONTROL + 1).producer),
        channels,
        bundle_views: [0, tiling, fragment, third, fourth],
        unknown_2c8: allocate(UNKNOWN_PAGE)?.va,
        vertex_buffer_descriptors: vertex_buffers.1,
        pool_descriptors: pools.1,
        power: bundle.va + bundle::POWER,
        first_opcode: control::OPEN_PRIMARY,
    };
    main.build::<MainConfig>(bus, |out| config.put_at(out, 0))?;
    control.push_opcode(bus, config.first_opcode);

    let (root, scratch) = (allocate(ROOT)?, allocate(SCRATCH)?);
    root.write(
        bus,
        Root {
            scratch: scratch.va,
            main_config: main.va,
            tuning: tuning.va,
            status: status.va,
            primary_status: state.va,
            power_settings: state.va + state::POWER_SETTINGS,
            secondary_status: state.va + state::LAST_STATUS,
            ..Root::new(Chip::M4)
        },
    );
    let initdata = Initdata {
        work,
        control,
        events: [events, Default::default()],
        vertex_buffer_descriptors: vertex_buffers.0,
        pool_descriptors: pools.0,
        // Each view starts with a header.
        statistics: [tiling + 4, fragment + 8, compute_statistics.va],
        opening: Some(opening),
    };
    Ok((initdata, root, state))
}

/// Once it has its first pool, the firmware gets two barriers that are satisfied already.
/// It keeps references to their queue, whose memory therefore stays.
pub fn run_opening_queue(bus: &dyn Bus, initdata: &mut Initdata, memory: Object) -> Result<()> {
    patiently(bus, "register its first pool", || {
        Ok(initdata.control.unread(bus) == 0)
    })?;
    let queue = HardwareQueue {
        id: opening::QUEUE_ID,
        record: memory.at(opening::RECORD),
        cursors: memory.at(opening::CURSORS),
        ring: memory.at(opening::RING),
        ..HardwareQueue::default()
    };
    let [job_list, scheduler, stamp, barrier] = [
        opening::JOB_LIST,
        opening::SCHEDULER,
        opening::STAMP,
        opening::BARRIER,
    ]
    .map(|offset| memory.at(offset));
    job_list.write(
        bus,
        JobList {
            first: 0,
            last: job_list.va,
        },
    );
    scheduler.write(bus, Scheduler {});
    put_queue(
        bus,
        &queue,
        [job_list.va, scheduler.va],
        QueueRecord::OPENING,
    );
    barrier.write(
        bus,
        Barrier {
            tag: tag::BARRIER,
            stamps: [stamp.va; 2],
            ..Barrier::ZERO
        },
    );
    queue
        .ring
        .write(bus, [barrier.va; opening::BARRIERS as usize]);
    queue
        .cursors
        .publish(bus, QueueCursors::write, opening::BARRIERS);

    let (engine, priority) = (Engine::Fragment, QueueRecord::OPENING.priority as u8);
    let slot = ChannelSlot {
        sequence: 1,
        queue: queue.record.va,
        engine: engine as u32,
        head: opening::BARRIERS as u16,
        queue_id: queue.id,
        first_use: 1,
    };
    initdata
        .work
        .get_mut(engine.channel(priority))
        .ok_or(Error::Busy)?
        .push(bus, slot);
    PRIMARY.send(
        bus,
        Message::Work {
            engine: engine as u8,
            priority,
        },
    )?;
    // Barriers move only this cursor.
    patiently(bus, "read its first queue", || {
        Ok(queue.cursors.get(bus, QueueCursors::read) == opening::BARRIERS)
    })
}
