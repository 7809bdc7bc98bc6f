//! The parts of the initdata tree that both chips build alike.

use russet_firmware_abi::Wire;
use russet_firmware_abi::channel::{
    self, CHANNELS, Channel, ChannelSlot, Engine, PRIORITIES, RING_ENTRIES, ReportChannel,
    ReportCursors,
};
use russet_firmware_abi::hardware_data::RegisterWindow;
use russet_firmware_abi::initdata::TwoViews;
use russet_firmware_abi::uat::{FIRMWARE_BASE, PAGE_BYTES, Physical, Protection};

use crate::channels::{Incoming, Outgoing};
use crate::device::queue::ENGINES;
use crate::memory::{FirmwareMemory, Holder, Object};
use crate::{Bus, Result};

pub const WORK_CHANNELS: usize = channel::CONTROL;

/// From an instance's status: the cursors and rings of events, trace, and two of statistics.
const REPORTS: [(u64, u64); 4] = [
    (0x40, 0x2c0),
    (0x80, 0x4ac0),
    (0x240, 0xa_6ac0),
    (0x280, 0xa_fac0),
];
const UNKNOWN_CHANNEL: u64 = 0x2_d2c0;

/// An object's offset from [`FIRMWARE_BASE`], its pages and their protection.
pub type Site = (u64, u64, Protection);

/// What the running driver needs of the tree.
#[derive(Default)]
pub struct Initdata {
    pub work: [Outgoing; WORK_CHANNELS],
    pub control: Outgoing,
    /// For each instance.
    pub events: [Incoming; 2],
    pub vertex_buffer_descriptors: Object,
    pub pool_descriptors: Object,
    /// Where the M4's firmware keeps statistics, for each engine.
    pub statistics: [u64; ENGINES],
    /// The memory of the queue that ends the M4's start, until that has run.
    pub opening: Option<Object>,
}

pub fn allocate(
    bus: &dyn Bus,
    memory: &mut FirmwareMemory,
    (offset, pages, protection): Site,
) -> Result<Object> {
    memory.high.allocate_at(
        bus,
        Holder::Device,
        FIRMWARE_BASE + offset,
        pages * PAGE_BYTES,
        protection,
    )
}

/// Each site comes with its address in context 0.
pub fn allocate_two_views<const N: usize>(
    bus: &dyn Bus,
    memory: &mut FirmwareMemory,
    sites: [(Site, u64); N],
) -> Result<[(Object, TwoViews); N]> {
    let mut views = [(Object::default(), TwoViews::ZERO); N];
    for (view, (site, gpu)) in views.iter_mut().zip(sites) {
        let object = allocate(bus, memory, site)?;
        memory.low.alias_at(
            bus,
            Holder::Device,
            gpu,
            object.physical,
            site.1 * PAGE_BYTES,
            Protection::GPU_READ_WRITE,
        )?;
        *view = (
            object,
            TwoViews {
                gpu,
                firmware: object.va,
            },
        );
    }
    Ok(views)
}

pub fn map_registers(
    bus: &dyn Bus,
    memory: &mut FirmwareMemory,
    windows: impl Iterator<Item = RegisterWindow>,
) -> Result<()> {
    for window in windows.filter(|window| window.va != 0) {
        let (lead, [size_bytes, _]) = (window.va % PAGE_BYTES, window.size_bytes);
        let (va, start) = (window.va - lead, Physical(window.physical - lead));
        memory.high.alias_at(
            bus,
            Holder::Device,
            va,
            start,
            lead + u64::from(size_bytes),
            Protection::FIRMWARE_REGISTERS,
        )?;
    }
    Ok(())
}

/// A work channel's offset in a table by engine, in which the highest priority number comes first.
pub fn by_engine(channel: usize, engine_stride: u64, priority_stride: u64) -> u64 {
    let (engine, priority) = (channel % Engine::ALL.len(), channel / Engine::ALL.len());
    engine as u64 * engine_stride + (u64::from(PRIORITIES) - 1 - priority as u64) * priority_stride
}

pub fn work_ring(rings: Object, channel: usize) -> Object {
    let ring_bytes = u64::from(RING_ENTRIES) * ChannelSlot::SIZE as u64;
    rings.at(by_engine(
        channel,
        u64::from(PRIORITIES) * ring_bytes,
        ring_bytes,
    ))
}

/// The channels of an instance with this status, and the host's end of the rings that it fills.
pub fn channel_table(
    work: Option<&[Outgoing; WORK_CHANNELS]>,
    control: &Outgoing,
    status: Object,
) -> ([Channel; CHANNELS], Incoming) {
    let [events, trace, statistics, more] =
        REPORTS.map(|(cursors, ring)| (status.at(cursors), status.at(ring)));
    let entry = |first: (Object, Object), second: (Object, Object)| {
        let mut bytes = [0; Channel::SIZE];
        ReportChannel {
            cursors: first.0.va,
            ring: first.1.va,
            second_cursors: second.0.va,
            second_ring: second.1.va,
        }
        .put_at(&mut bytes, 0);
        Channel::get_at(&bytes, 0)
    };
    let unknown = Channel {
        consumers: [status.va + UNKNOWN_CHANNEL, 0],
        ..Channel::ZERO
    };
    let others = [
        control.entry(),
        entry(events, trace),
        entry(statistics, more),
        unknown,
    ];
    let table = core::array::from_fn(|index| match index.checked_sub(WORK_CHANNELS) {
        None => work
            .and_then(|work| work.get(index))
            .map_or(Channel::ZERO, Outgoing::entry),
        Some(index) => others.get(index).copied().unwrap_or(Channel::ZERO),
    });
    // The trace has six rings.
    let ignored = core::array::from_fn(|index| match index {
        0 => statistics.0,
        1 => more.0,
        _ => trace.0.element::<ReportCursors>(index as u64 - 2),
    });
    (
        table,
        Incoming {
            cursors: events.0,
            ring: events.1,
            ignored,
            position: 0,
        },
    )
}
