//! Builds the initdata tree.
//!
//! Nobody knows which of the recorded addresses the firmware depends on, so all are kept.

use russet_firmware_abi::a18pro::hardware_data::{self, HardwareData, Region};
use russet_firmware_abi::a18pro::initdata::*;
use russet_firmware_abi::channel::{self, Channel, Engine, PRIORITIES, ReportChannel, control};
use russet_firmware_abi::uat::{
    FIRMWARE_BASE, PAGE_BYTES, Physical, Protection, SECONDARY_ROOT_OFFSET, TOP,
};
use russet_firmware_abi::{Structure, Wire};

use super::Platform;
use super::channels::{Incoming, Outgoing};
use super::firmware_memory::FirmwareMemory;
use crate::memory::{Holder, Object};
use crate::{Bus, Result};

/// An object's offset from [`FIRMWARE_BASE`], its pages and their protection.
type Site = (u64, u64, Protection);

const STATE: Site = (0x2_0000, 0x5e, Protection::FIRMWARE_SHARED);
const TUNING: Site = (0x1a_0000, 1, Protection::FIRMWARE_READ_ONLY);
const ROOTS: [Site; 2] = [
    (0x1a_8000, 1, Protection::FIRMWARE_READ_ONLY),
    (0x1b_0000, 1, Protection::FIRMWARE_READ_ONLY),
];
const SCRATCH: Site = (0x1b_8000, 1, Protection::FIRMWARE_READ_ONLY);
const FIRMWARE_CONTROL: Site = (0x1c_0000, 1, Protection::FIRMWARE_SHARED);
const UNKNOWN_PAGE: Site = (0x15d_8000, 1, Protection::FIRMWARE_SHARED);
const BUNDLE: Site = (0xc078_8000, 10, Protection::FIRMWARE_CACHED);
const UNKNOWN_CACHED_PAGE: Site = (0xc07c_8000, 1, Protection::FIRMWARE_CACHED);
/// With their addresses in context 0: the two pages of descriptors, and hardware data's regions.
const TWO_VIEWS: [(Site, u64); 4] = [
    ((0x15e_0000, 1, Protection::FIRMWARE_SHARED), 0x70_0183_8000),
    ((0x15e_8000, 1, Protection::FIRMWARE_SHARED), 0x70_0184_0000),
    (
        (0xc07d_0000, 8, Protection::FIRMWARE_CACHED),
        0x70_0184_8000,
    ),
    (
        (0xc07f_8000, 8, Protection::FIRMWARE_CACHED),
        0x70_0187_0000,
    ),
];

/// Offsets in [`STATE`]. Pairs are the primary's, then the secondary's.
mod state {
    pub const ENGINE_STRIDE: u64 = 0x100;
    pub const PRIORITY_STRIDE: u64 = 0x40;
    pub const CONTROL_CURSORS: [u64; 2] = [0x300, 0x17_73c0];
    pub const PRIMARY_STATUS: u64 = 0x340;
    pub const POWER_SETTINGS: u64 = 0xe780;
    pub const STATUS: [u64; 2] = [0xee40, 0xc_3100];
    pub const SECONDARY_STATUS: u64 = 0x17_7400;
    /// From an instance's status: the cursors and rings of events, trace, and two of statistics.
    pub const REPORTS: [(u64, u64); 4] = [
        (0x40, 0x2c0),
        (0x80, 0x4ac0),
        (0x240, 0xa_6ac0),
        (0x280, 0xa_fac0),
    ];
    pub const UNKNOWN_CHANNEL: u64 = 0x2_d2c0;
}

/// Offsets in [`BUNDLE`], which starts with the hardware data.
mod bundle {
    pub const VIEWS: [u64; 5] = [0x2740, 0x3380, 0x4400, 0xbc80, 0xbd00];
    pub const SECONDARY_VIEW: u64 = 0x5240;
    pub const UNKNOWN: u64 = 0xc500;
    pub const WORK_RINGS: u64 = 0xc5c0;
    pub const ENGINE_STRIDE: u64 = 0x6000;
    pub const PRIORITY_STRIDE: u64 = 0x1800;
    pub const MAIN_CONFIGS: [u64; 2] = [0x1_e5c0, 0x2_2a80];
}

const FIRMWARE_CONTROL_RING: u64 = 0x40;
pub const WORK_CHANNELS: usize = channel::CONTROL;

/// What the running driver needs of the tree.
#[derive(Default)]
pub struct Initdata {
    pub roots: [u64; 2],
    pub work: [Outgoing; WORK_CHANNELS],
    pub control: Outgoing,
    pub events: [Incoming; 2],
    pub vertex_buffer_descriptors: Object,
    pub pool_descriptors: Object,
}

pub fn build(bus: &dyn Bus, memory: &mut FirmwareMemory, platform: &Platform) -> Result<Initdata> {
    map_registers(bus, memory)?;
    let mut views = [(Object::default(), TwoViews::ZERO); 4];
    for (view, (site, gpu)) in views.iter_mut().zip(TWO_VIEWS) {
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
    let [vertex_buffers, pools, first_region, second_region] = views;
    let mut allocate = |site| allocate(bus, memory, site);
    let (state, bundle, tuning) = (allocate(STATE)?, allocate(BUNDLE)?, allocate(TUNING)?);

    let (regions, unknown_page) = (
        Region::pair(first_region.1, second_region.1),
        allocate(UNKNOWN_PAGE)?.va,
    );
    bundle.build::<HardwareData>(bus, |out| {
        HardwareData::build(out, &platform.performance, regions, unknown_page)
    })?;
    tuning.build::<Tuning>(bus, |out| {
        Tuning {
            pool_gate: POOL_GATE,
        }
        .put_at(out, 0);
        TuningAtBoot::put_constants(out, 0);
    })?;
    let firmware_control = allocate(FIRMWARE_CONTROL)?.va;
    let status = PrimaryStatus {
        firmware_control_cursors: firmware_control,
        firmware_control_ring: firmware_control + FIRMWARE_CONTROL_RING,
    };
    state
        .at(state::PRIMARY_STATUS)
        .build::<PrimaryStatus>(bus, |out| status.put_at(out, 0))?;
    state
        .at(state::SECONDARY_STATUS)
        .write(bus, SecondaryStatus {});

    let work = work_channels(state, bundle);
    let common = MainConfig {
        hardware_data: bundle.va,
        unknown_008: [bundle.va + bundle::UNKNOWN; 2],
        ..MainConfig::ZERO
    };
    let mut primary = MainConfig {
        bundle_views: bundle::VIEWS.map(|offset| bundle.va + offset),
        unknown_2d0: allocate(UNKNOWN_CACHED_PAGE)?.va,
        vertex_buffer_descriptors: vertex_buffers.1,
        pool_descriptors: pools.1,
        engine_mask: PRIMARY_ENGINE_MASK,
        first_opcode: control::OPEN_PRIMARY,
        ..common
    };
    primary
        .channels
        .iter_mut()
        .zip(&work)
        .for_each(|(entry, channel)| *entry = channel.entry());
    let secondary = MainConfig {
        vertex_buffer_descriptors: TwoViews {
            firmware: 0,
            ..vertex_buffers.1
        },
        pool_descriptors: TwoViews {
            firmware: 0,
            ..pools.1
        },
        role: SECONDARY_ROLE,
        secondary_view: bundle.va + bundle::SECONDARY_VIEW,
        first_opcode: control::OPEN_SECONDARY,
        ..common
    };
    let root = Root {
        scratch: allocate(SCRATCH)?.va,
        tuning: tuning.va,
        ..Root::NEW
    };
    let primary_root = Root {
        primary_status: state.va + state::PRIMARY_STATUS,
        ..root
    };
    let secondary_root = Root {
        instance: 1,
        power_settings: state.va + state::POWER_SETTINGS,
        secondary_status: state.va + state::SECONDARY_STATUS,
        ..root
    };

    let mut instance =
        |which: fn([u64; 2]) -> u64, site, root: Root, mut config: MainConfig| -> Result<_> {
            let (status, main) = (
                state.at(which(state::STATUS)),
                bundle.at(which(bundle::MAIN_CONFIGS)),
            );
            let ring = main.at(MainConfig::first_opcode.at(0));
            let mut control = Outgoing {
                cursors: state.at(which(state::CONTROL_CURSORS)),
                ring,
                position: 0,
            };
            let (events, reports) = report_channels(status);
            let entries = [control.entry()].into_iter().chain(reports);
            config
                .channels
                .iter_mut()
                .skip(channel::CONTROL)
                .zip(entries)
                .for_each(|(slot, entry)| *slot = entry);
            main.build::<MainConfig>(bus, |out| {
                config.put_at(out, 0);
                if root.instance == 0 {
                    MainConfigAtBoot::put_constants(out, 0);
                }
            })?;
            control.push(bus, config.first_opcode);
            status.write(bus, Status::ZERO);
            let place = allocate(site)?;
            place.write(
                bus,
                Root {
                    main_config: main.va,
                    status: status.va,
                    ..root
                },
            );
            Ok((place.va, control, events))
        };
    let [primary_site, secondary_site] = ROOTS;
    let first = instance(|[primary, _]| primary, primary_site, primary_root, primary)?;
    let second = instance(
        |[_, secondary]| secondary,
        secondary_site,
        secondary_root,
        secondary,
    )?;

    mirror(bus, platform.reserved.firmware_root);
    Ok(Initdata {
        roots: [first.0, second.0],
        work,
        control: first.1,
        events: [first.2, second.2],
        vertex_buffer_descriptors: vertex_buffers.0,
        pool_descriptors: pools.0,
    })
}

/// Copies the one top entry that covers all of the host's objects to the secondary's table.
pub fn mirror(bus: &dyn Bus, primary: Physical) {
    let mut entry = [0; u64::SIZE];
    bus.read(TOP.entry(primary, FIRMWARE_BASE), &mut entry);
    bus.write(
        TOP.entry(primary + SECONDARY_ROOT_OFFSET, FIRMWARE_BASE),
        &entry,
    );
}

fn allocate(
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

fn map_registers(bus: &dyn Bus, memory: &mut FirmwareMemory) -> Result<()> {
    for (_, window) in hardware_data::register_windows().filter(|(_, window)| window.va != 0) {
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

fn work_channels(state: Object, bundle: Object) -> [Outgoing; WORK_CHANNELS] {
    core::array::from_fn(|channel| {
        let engine = (channel % Engine::ALL.len()) as u64;
        let rank = u64::from(PRIORITIES) - 1 - (channel / Engine::ALL.len()) as u64;
        Outgoing {
            cursors: state.at(engine * state::ENGINE_STRIDE + rank * state::PRIORITY_STRIDE),
            ring: bundle.at(bundle::WORK_RINGS
                + engine * bundle::ENGINE_STRIDE
                + rank * bundle::PRIORITY_STRIDE),
            position: 0,
        }
    })
}

/// The rings of an instance with this status, and the channel entries that follow control's.
fn report_channels(status: Object) -> (Incoming, [Channel; 3]) {
    let [events, trace, statistics, more] =
        state::REPORTS.map(|(cursors, ring)| (status.at(cursors), status.at(ring)));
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
        consumers: [status.va + state::UNKNOWN_CHANNEL, 0],
        ..Channel::ZERO
    };
    let incoming = Incoming {
        cursors: events.0,
        ring: events.1,
        ignored: [trace.0, statistics.0, more.0],
        position: 0,
    };
    (
        incoming,
        [entry(events, trace), entry(statistics, more), unknown],
    )
}
