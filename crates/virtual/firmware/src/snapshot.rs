//! A copy of the firmware's memory, and the structures that can be found in it.

use std::collections::{BTreeMap, BTreeSet};

use russet_firmware_abi::channel::{self, Channel, ChannelSlot, Engine};
use russet_firmware_abi::hardware_data::HardwareData;
use russet_firmware_abi::initdata::{ConfigHead, Root, Status};
use russet_firmware_abi::m4::microsequence::*;
use russet_firmware_abi::queue::{QueueCursors, QueueHead, RING_ENTRIES, tag};
use russet_firmware_abi::registers::{RegisterList, Write, listed};
use russet_firmware_abi::uat::{self, FIRMWARE_BASE, LEAF, MIDDLE, PAGE_BYTES, Protection, TOP};
use russet_firmware_abi::vertex_buffer::{Manager, Scene};
use russet_firmware_abi::{Chip, FieldInfo, Structure, Wire, a18pro, m4};

use crate::Memory;
use crate::translation::leaf_table;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub chip: Chip,
    /// The address of each instance's initdata.
    pub roots: Vec<u64>,
    /// By the firmware's address. Pages of zeros are left out.
    pub pages: BTreeMap<u64, Vec<u8>>,
}

/// One structure, field by field.
#[derive(Clone, Debug)]
pub struct Listing {
    pub name: &'static str,
    pub address: u64,
    pub fields: Vec<(FieldInfo, Vec<u8>)>,
    /// The writes of a register list.
    pub registers: Vec<Write>,
}

impl Snapshot {
    pub(crate) fn take(chip: Chip, roots: Vec<u64>, memory: &Memory) -> Self {
        let (mut pages, mut page) = (BTreeMap::new(), vec![0; PAGE_BYTES as usize]);
        let mut leaves = vec![[0; u64::SIZE]; LEAF.entries as usize];
        for start in (FIRMWARE_BASE..FIRMWARE_BASE + (1 << TOP.shift)).step_by(1 << MIDDLE.shift) {
            if !leaf_table(memory, 0, start)
                .is_ok_and(|table| memory.read(table, leaves.as_flattened_mut()))
            {
                continue;
            }
            for (leaf, va) in leaves
                .iter()
                .copied()
                .map(u64::from_le_bytes)
                .zip((start..).step_by(PAGE_BYTES as usize))
            {
                let at = uat::target(leaf)
                    .filter(|_| Protection::of(leaf) != Protection::FIRMWARE_REGISTERS);
                if at.is_some_and(|at| memory.read(at, &mut page))
                    && page.iter().fold(0, |all, byte| all | byte) != 0
                {
                    pages.insert(va, page.clone());
                }
            }
        }
        Self { chip, roots, pages }
    }

    /// The initdata, then each queue that has unfinished commands, with those.
    pub fn structures(&self) -> Vec<Listing> {
        let mut walk = Walk {
            snapshot: self,
            found: Vec::new(),
            seen: BTreeSet::new(),
        };
        self.roots.iter().for_each(|root| walk.instance(*root));
        walk.found
    }

    fn bytes(&self, va: u64, size: usize) -> Vec<u8> {
        let byte = |va: u64| {
            self.pages
                .get(&(va - va % PAGE_BYTES))?
                .get((va % PAGE_BYTES) as usize)
                .copied()
        };
        (0..size as u64)
            .map(|offset| byte(va.wrapping_add(offset)).unwrap_or(0))
            .collect()
    }

    fn read<T: Wire>(&self, va: u64) -> T {
        T::get_at(&self.bytes(va, T::SIZE), 0)
    }
}

struct Walk<'a> {
    snapshot: &'a Snapshot,
    found: Vec<Listing>,
    seen: BTreeSet<(&'static str, u64)>,
}

impl Walk<'_> {
    fn list<T: Structure>(&mut self, address: u64) -> T {
        let bytes = self.snapshot.bytes(address, T::SIZE);
        if self.seen.insert((T::NAME, address)) {
            let fields = T::FIELDS
                .iter()
                .map(|field| (*field, bytes[field.offset..][..field.size].to_vec()));
            let registers = if T::NAME == RegisterList::NAME {
                listed(&bytes).collect()
            } else {
                Vec::new()
            };
            self.found.push(Listing {
                name: T::NAME,
                address,
                fields: fields.collect(),
                registers,
            });
        }
        T::get_at(&bytes, 0)
    }

    fn instance(&mut self, va: u64) {
        let root: Root = self.list(va);
        match self.snapshot.chip {
            Chip::M4 => _ = self.list::<m4::initdata::MainConfig>(root.main_config),
            Chip::A18Pro => _ = self.list::<a18pro::initdata::MainConfig>(root.main_config),
        }
        let config: ConfigHead = self.snapshot.read(root.main_config);
        self.list::<HardwareData>(config.hardware_data);
        self.list::<Status>(root.status);
        config.channels[..channel::CONTROL]
            .iter()
            .for_each(|channel| self.channel(channel));
    }

    /// The firmware may have taken the slots already, so each queue's newest is looked for.
    fn channel(&mut self, channel: &Channel) {
        let (producer, mut queues) = (self.snapshot.read::<u32>(channel.producer), BTreeSet::new());
        for back in 1..=channel::RING_ENTRIES {
            let index = producer.wrapping_sub(back) % channel::RING_ENTRIES;
            let va = channel
                .ring
                .wrapping_add(u64::from(index) * ChannelSlot::SIZE as u64);
            let slot: ChannelSlot = self.snapshot.read(va);
            if slot.queue != 0 && queues.insert(slot.queue) {
                self.queue(&slot, va);
            }
        }
    }

    fn queue(&mut self, slot: &ChannelSlot, slot_va: u64) {
        let head: QueueHead = self.snapshot.read(slot.queue);
        let QueueCursors { done, write, .. } = self.snapshot.read(head.cursors);
        let command = |index: u32| {
            self.snapshot
                .read::<u64>(head.ring.wrapping_add(8 * u64::from(index)))
        };
        let indices = (0..RING_ENTRIES).map(|step| (done % RING_ENTRIES + step) % RING_ENTRIES);
        let commands: Vec<_> = indices
            .take_while(|index| *index != write)
            .map(command)
            .collect();
        // Barriers alone never finish.
        if commands
            .iter()
            .all(|va| self.snapshot.read::<u32>(*va) == tag::BARRIER)
        {
            return;
        }
        self.list::<ChannelSlot>(slot_va);
        match self.snapshot.chip {
            Chip::M4 => _ = self.list::<m4::queue::QueueRecord>(slot.queue),
            Chip::A18Pro => _ = self.list::<a18pro::queue::QueueRecord>(slot.queue),
        }
        self.list::<QueueCursors>(head.cursors);
        let mut kick_ring = 0;
        for va in commands {
            let tag = self.snapshot.read(va);
            let engine = Engine::ALL.into_iter().find(|engine| engine.tag() == tag);
            match (self.snapshot.chip, engine, tag) {
                (Chip::M4, Some(engine), _) => self.m4_item(engine, va),
                (Chip::A18Pro, Some(engine), _) => self.a18pro_item(engine, va),
                (.., tag::BARRIER) => _ = self.list::<m4::queue::Barrier>(va),
                (.., tag::OPEN_VERTEX_BUFFER) => _ = self.list::<m4::queue::OpenVertexBuffer>(va),
                (.., tag::QUEUE_CONFIG) => {
                    kick_ring = self.list::<a18pro::queue::QueueConfig>(va).kick_ring
                }
                (.., tag::KICK_ANNOUNCE) => {
                    let number = self.list::<a18pro::queue::KickAnnounce>(va).kick.into();
                    let kick = russet_firmware_abi::queue::Kick {
                        queue_id: slot.queue_id,
                        number,
                    };
                    self.list::<a18pro::queue::KickEntry>(
                        kick_ring.wrapping_add(kick.entry_offset()),
                    );
                }
                _ => {}
            }
        }
    }

    fn a18pro_item(&mut self, engine: Engine, va: u64) {
        use a18pro::{compute, render};
        let lists: &[_] = match engine {
            Engine::Tiling => {
                let item: render::TilingItem = self.list(va);
                self.vertex_buffer(item.vertex_buffer, item.scene);
                &render::TILING_LISTS
            }
            Engine::Fragment => {
                self.list::<render::FragmentItem>(va);
                &render::FRAGMENT_LISTS
            }
            Engine::Compute => {
                self.list::<compute::ComputeItem>(va);
                &compute::LISTS
            }
        };
        for list in lists {
            self.list::<RegisterList>(va.wrapping_add(list.offset as u64));
        }
    }

    fn m4_item(&mut self, engine: Engine, va: u64) {
        let registers = match engine {
            Engine::Tiling => {
                let item: m4::render::TilingItem = self.list(va);
                self.vertex_buffer(item.vertex_buffer, item.scene);
                self.microsequence::<StartTiling, FinishTiling>(item.microsequence)
                    .registers
            }
            Engine::Fragment => {
                let item: m4::render::FragmentItem = self.list(va);
                self.microsequence::<StartFragment, FinishFragment>(item.microsequence)
                    .registers
            }
            Engine::Compute => {
                let item: m4::compute::ComputeItem = self.list(va);
                self.microsequence::<StartCompute, FinishCompute>(item.microsequence)
                    .registers
            }
        };
        self.list::<RegisterList>(registers);
    }

    fn microsequence<S: Structure, F: Structure>(&mut self, va: u64) -> S {
        let (start, finish) = (self.list(va), finish_offset::<S>());
        for offset in [S::SIZE, finish - Timestamp::SIZE] {
            self.list::<Timestamp>(va.wrapping_add(offset as u64));
        }
        self.list::<F>(va.wrapping_add(finish as u64));
        start
    }

    fn vertex_buffer(&mut self, manager: u64, scene: u64) {
        self.list::<Manager>(manager);
        self.list::<Scene>(scene);
    }
}
