//! Starts both instances, and builds their initdata.
//!
//! Nobody knows which of the recorded addresses the firmware depends on, so all are kept.

use russet_firmware_abi::a18pro::hardware_data::{HardwareDetails, Region, register_windows};
use russet_firmware_abi::a18pro::initdata::*;
use russet_firmware_abi::channel::control;
use russet_firmware_abi::initdata::{Root, Status, TwoViews};
use russet_firmware_abi::mailbox::{Block, Instance, Message, gpu};
use russet_firmware_abi::uat::{FIRMWARE_BASE, Physical, Protection, SECONDARY_ROOT_OFFSET, TOP};
use russet_firmware_abi::{Chip, Structure, Wire};

use crate::channels::{Cursors, Outgoing};
use crate::initdata::{
    Initdata, Site, WORK_CHANNELS, allocate, allocate_two_views, by_engine, channel_table,
    map_registers, work_ring,
};
use crate::memory::{FirmwareMemory, Object, set_context};
use crate::rtkit::Mailbox;
use crate::{Bus, Platform, Result};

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
}

/// Offsets in [`BUNDLE`], which starts with the hardware data.
mod bundle {
    pub const VIEWS: [u64; 5] = [0x2740, 0x3380, 0x4400, 0xbc80, 0xbd00];
    pub const SECONDARY_VIEW: u64 = 0x5240;
    pub const UNKNOWN: u64 = 0xc500;
    pub const WORK_RINGS: u64 = 0xc5c0;
    pub const MAIN_CONFIGS: [u64; 2] = [0x1_e5c0, 0x2_2a80];
}

const FIRMWARE_CONTROL_RING: u64 = 0x40;

pub fn start(bus: &dyn Bus, memory: &mut FirmwareMemory, platform: &Platform) -> Result<Initdata> {
    let mailboxes = Instance::ALL.map(Mailbox);
    mailboxes
        .iter()
        .try_for_each(|mailbox| mailbox.greet(bus))?;
    let (initdata, roots) = build(bus, memory, platform)?;
    set_context(bus, &platform.reserved, 0, Some(memory.low.table.top()));
    bus.write_register(Block::Gpu, gpu::UNKNOWN_D06030, 0);
    for (mailbox, address) in mailboxes.iter().zip(roots) {
        mailbox.start_gpu_endpoints(bus)?;
        mailbox.send(bus, Message::Initdata { address })?;
    }
    for mailbox in mailboxes {
        mailbox.await_acceptance(bus, |message| message == Some(Message::InitdataAccepted {}))?;
    }
    for mailbox in mailboxes {
        mailbox.send(bus, Message::OpenControl {})?;
    }
    Ok(initdata)
}

/// Also gives the address of each instance's root.
fn build(
    bus: &dyn Bus,
    memory: &mut FirmwareMemory,
    platform: &Platform,
) -> Result<(Initdata, [u64; 2])> {
    map_registers(bus, memory, register_windows().map(|(_, window)| window))?;
    let views = allocate_two_views(bus, memory, TWO_VIEWS)?;
    let [vertex_buffers, pools, first_region, second_region] = views;
    let mut allocate = |site| allocate(bus, memory, site);
    let (state, bundle, tuning) = (allocate(STATE)?, allocate(BUNDLE)?, allocate(TUNING)?);

    let details = HardwareDetails {
        regions: Region::pair(first_region.1, second_region.1),
        unknown_page: allocate(UNKNOWN_PAGE)?.va,
    };
    bundle.build::<HardwareDetails>(bus, |out| details.build(out, &platform.performance))?;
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
    let primary = MainConfig {
        bundle_views: bundle::VIEWS.map(|offset| bundle.va + offset),
        unknown_2d0: allocate(UNKNOWN_CACHED_PAGE)?.va,
        vertex_buffer_descriptors: vertex_buffers.1,
        pool_descriptors: pools.1,
        engine_mask: PRIMARY_ENGINE_MASK,
        first_opcode: control::OPEN_PRIMARY,
        ..common
    };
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
        ..Root::new(Chip::A18Pro)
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
            let mut control = Outgoing::new(
                Cursors::Memory(state.at(which(state::CONTROL_CURSORS))),
                ring,
            );
            let events;
            (config.channels, events) =
                channel_table((root.instance == 0).then_some(&work), &control, status);
            main.build::<MainConfig>(bus, |out| {
                config.put_at(out, 0);
                if root.instance == 0 {
                    MainConfigAtBoot::put_constants(out, 0);
                }
            })?;
            control.push_opcode(bus, config.first_opcode);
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
    let initdata = Initdata {
        work,
        control: first.1,
        events: [first.2, second.2],
        vertex_buffer_descriptors: vertex_buffers.0,
        pool_descriptors: pools.0,
        ..Initdata::default()
    };
    Ok((initdata, [first.0, second.0]))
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

fn work_channels(state: Object, bundle: Object) -> [Outgoing; WORK_CHANNELS] {
    core::array::from_fn(|channel| {
        let cursors = state.at(by_engine(
            channel,
            state::ENGINE_STRIDE,
            state::PRIORITY_STRIDE,
        ));
        Outgoing::new(
            Cursors::Memory(cursors),
            work_ring(bundle.at(bundle::WORK_RINGS), channel),
        )
    })
}
