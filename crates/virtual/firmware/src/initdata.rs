//! Reads and checks the tree that an instance is started with.

use std::collections::HashMap;

use russet_firmware_abi::channel::{
    self, Channel, Consumer, Producer, RING_ENTRIES, ReportChannel, ReportCursors, event,
};
use russet_firmware_abi::hardware_data::HardwareData;
use russet_firmware_abi::initdata::{ConfigHead, LevelDescriptor, Root, Status};
use russet_firmware_abi::mailbox::{ADDRESS_BITS, Instance};
use russet_firmware_abi::uat::{self, FIRMWARE_BASE, SECONDARY_ROOT_OFFSET, TOP};
use russet_firmware_abi::{Chip, Wire, a18pro, m4};

use crate::Memory;
use crate::coprocessor::MAILBOX;
use crate::mistake::Symptom::{Crash, Silence};
use crate::mistake::{Place, Result, place, require_constants};
use crate::translation::{Pointer, View, entry};
use crate::watch::Watch;

pub struct Initdata {
    pub chip: Chip,
    pub root: u64,
    pub hardware_data: Pointer,
    pub tuning: Pointer,
    pub pool_descriptors: Pointer,
    pub vertex_buffer_descriptors: Pointer,
    /// The manager that the M4 has been told of for each slot.
    pub vertex_buffers: HashMap<u32, u64>,
    /// Empty for the secondary.
    pub work: Vec<Incoming>,
    pub control: Incoming,
    pub events: Events,
    pub status: Watch<Status>,
}

impl Initdata {
    pub fn read(view: &View, chip: Chip, instance: Instance, address: u64) -> Result<Self> {
        check_top_tables(&view.0, instance)?;
        let va = address | !0 << ADDRESS_BITS;
        let bytes = view.bytes(MAILBOX.to(va), Root::SIZE)?;
        let (root, version) = (Root::get_at(&bytes, 0), chip.facts().version);
        place(Root::version, va).require(
            root.version == version,
            Crash,
            format_args!("must be {version:04x?} for this build"),
        )?;
        place(Root::levels, va).require(
            root.levels == LevelDescriptor::ALL,
            Crash,
            "must split 42 bits at 36, 25 and 14",
        )?;
        place(Root::instance, va).require_value(
            root.instance,
            instance as u32,
            Crash,
            "the root went to instance",
        )?;
        require_constants::<Root>(&bytes, va, Crash)?;

        let main = place(Root::main_config, va).to(root.main_config);
        let config: ConfigHead = view.read(main)?;
        let descriptors = match chip {
            Chip::M4 => {
                use m4::initdata::MainConfig;
                [
                    MainConfig::vertex_buffer_descriptors,
                    MainConfig::pool_descriptors,
                ]
            }
            Chip::A18Pro => {
                use a18pro::initdata::MainConfig;
                [
                    MainConfig::vertex_buffer_descriptors,
                    MainConfig::pool_descriptors,
                ]
            }
        };
        let [vertex_buffer_descriptors, pool_descriptors] = descriptors.map(|field| {
            view.get(main, field)
                .map(|views| place(field, main.va).to(views.firmware))
        });
        let entry_va =
            |index: usize| ConfigHead::channels.at(main.va) + (index * Channel::SIZE) as u64;
        let incoming = |index: usize| Incoming::new(view, config.channels[index], entry_va(index));
        let work_channels = if instance == Instance::Primary {
            channel::CONTROL
        } else {
            0
        };
        let events_va = entry_va(channel::EVENTS);
        let events: ReportChannel = view.read(main.from.to(events_va))?;
        let status = place(Root::status, va).to(root.status);
        view.set(status, Status::running, 1)?;
        Ok(Self {
            chip,
            status: Watch::new(view, status)?,
            root: va,
            hardware_data: place(ConfigHead::hardware_data, main.va).to(config.hardware_data),
            tuning: place(Root::tuning, va).to(root.tuning),
            pool_descriptors: pool_descriptors?,
            vertex_buffer_descriptors: vertex_buffer_descriptors?,
            vertex_buffers: HashMap::new(),
            work: (0..work_channels).map(incoming).collect::<Result<_>>()?,
            control: incoming(channel::CONTROL)?,
            events: Events {
                cursors: place(ReportChannel::cursors, events_va).to(events.cursors),
                ring: place(ReportChannel::ring, events_va).to(events.ring),
                position: 0,
            },
        })
    }

    /// The firmware accepts a tree without these, and then does nothing.
    pub fn check_hardware_data(&self, view: &View) -> Result<()> {
        let (bytes, va) = (
            view.bytes(self.hardware_data, HardwareData::SIZE)?,
            self.hardware_data.va,
        );
        require_constants::<HardwareData>(&bytes, va, Silence)?;
        let chip_id = HardwareData::chip_id;
        place(chip_id, va).require_value(
            chip_id.get(&bytes),
            self.chip.id(),
            Silence,
            "this chip is",
        )?;
        match self.chip {
            Chip::M4 => {
                require_constants::<m4::hardware_data::HardwareDetails>(&bytes, va, Silence)
            }
            Chip::A18Pro => {
                require_constants::<a18pro::hardware_data::HardwareDetails>(&bytes, va, Silence)
            }
        }
    }
}

fn check_top_tables(memory: &Memory, instance: Instance) -> Result<()> {
    let (primary, installed) = (
        Memory::RESERVED.firmware_root,
        Memory::RESERVED.root_entry(0, FIRMWARE_BASE),
    );
    let context = Place {
        structure: "ContextTable",
        field: "high_root",
        address: installed.0,
    };
    context.require_value(
        entry(memory, installed),
        uat::root(primary, 0),
        Crash,
        "context 0 needs the firmware's top table,",
    )?;
    if instance == Instance::Secondary {
        let (ours, theirs) = (
            TOP.entry(primary + SECONDARY_ROOT_OFFSET, FIRMWARE_BASE),
            TOP.entry(primary, FIRMWARE_BASE),
        );
        let mirror = Place {
            structure: "SecondaryTopTable",
            field: "entry",
            address: ours.0,
        };
        mirror.require_value(
            entry(memory, ours),
            entry(memory, theirs),
            Crash,
            "it must mirror the primary's",
        )?;
    }
    Ok(())
}

/// A ring that the host fills.
pub struct Incoming {
    consumers: [Pointer; 2],
    producer: Pointer,
    ring: Pointer,
    position: u32,
}

impl Incoming {
    fn new(view: &View, channel: Channel, va: u64) -> Result<Self> {
        let mut incoming = Self {
            consumers: channel
                .consumers
                .map(|cursor| place(Channel::consumers, va).to(cursor)),
            producer: place(Channel::producer, va).to(channel.producer),
            ring: place(Channel::ring, va).to(channel.ring),
            position: 0,
        };
        incoming.skip_presented(view)?;
        Ok(incoming)
    }

    /// Drivers in bring-up present control records as consumed already, and the firmware goes along.
    pub fn skip_presented(&mut self, view: &View) -> Result<()> {
        self.position = view.get(self.consumers[0], Consumer::position)? % RING_ENTRIES;
        Ok(())
    }

    pub fn check_consumers(&self, view: &View) -> Result<()> {
        self.consumers.iter().try_for_each(|&cursor| {
            place(Consumer::position, cursor.va)
                .require_untouched(view.get(cursor, Consumer::position)?, self.position)
        })
    }

    pub fn produced(&self, view: &View) -> Result<u32> {
        let produced = view.get(self.producer, Producer::position)?;
        place(Producer::position, self.producer.va).require(
            produced < RING_ENTRIES,
            Silence,
            "lies outside its ring of 256",
        )?;
        Ok(produced)
    }

    pub fn has_before(&self, end: u32) -> bool {
        end != self.position
    }

    /// The next record before `end`, with its address.
    pub fn take<T: Wire>(&mut self, view: &View, end: u32) -> Result<Option<(T, u64)>> {
        if !self.has_before(end) {
            return Ok(None);
        }
        let at = self.ring.element::<T>(self.position);
        let record = view.read(at)?;
        self.position = (self.position + 1) % RING_ENTRIES;
        self.consumers
            .iter()
            .try_for_each(|&cursor| view.set(cursor, Consumer::position, self.position))?;
        Ok(Some((record, at.va)))
    }
}

pub struct Events {
    cursors: Pointer,
    ring: Pointer,
    position: u32,
}

impl Events {
    pub fn post<T: Wire>(&mut self, view: &View, event: T) -> Result<()> {
        const { assert!(T::SIZE == event::RECORD_BYTES) };
        let (cursors, next) = (
            view.read::<ReportCursors>(self.cursors)?,
            (self.position + 1) % RING_ENTRIES,
        );
        place(ReportCursors::write, self.cursors.va)
            .require_untouched(cursors.write, self.position)?;
        place(ReportCursors::read, self.cursors.va).require(
            cursors.read != next,
            Silence,
            "is a whole ring behind: the host must drain events",
        )?;
        view.write(self.ring.element::<T>(self.position), event)?;
        self.position = next;
        view.set(self.cursors, ReportCursors::write, next)
    }
}
