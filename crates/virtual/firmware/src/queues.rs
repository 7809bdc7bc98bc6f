//! Follows channels to queues and queues to kicks, and decides which kick is next.
//!
//! Invariant: a queue's kicks retire in order, each after all that it depends on.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use russet_firmware_abi::Wire;
use russet_firmware_abi::a18pro::compute::ComputeItem;
use russet_firmware_abi::a18pro::hardware_data::{HardwareData, TIMESTAMP_APERTURE_BYTES};
use russet_firmware_abi::a18pro::pool::PoolDescriptor;
use russet_firmware_abi::a18pro::queue::*;
use russet_firmware_abi::a18pro::render::TilingItem;
use russet_firmware_abi::channel::{ChannelSlot, Engine, PRIORITIES};

use crate::coprocessor::MAILBOX;
use crate::decode::{self, Item, Outputs, Work, item_name, item_tag_and_size};
use crate::initdata::Initdata;
use crate::mistake::Symptom::{NeverRuns, Silence};
use crate::mistake::{Mistake, Place, Result, place, require_constants};
use crate::translation::{Pointer, View};
use crate::vertex_buffer::VertexBuffer;

#[derive(Default)]
pub struct Queues {
    by_id: BTreeMap<u8, Queue>,
    /// Counts kicks, so that the one that has waited longest goes first.
    arrivals: u64,
}

struct Queue {
    engine: Engine,
    record: u64,
    cursors: Pointer,
    ring: Pointer,
    entries: u32,
    read: u32,
    done: u32,
    config: Option<(QueueConfig, u64)>,
    /// The item that the next announcement is for.
    unannounced: Option<u64>,
    announced: u64,
    retired: u64,
    pending: VecDeque<Pending>,
    vertex_buffer: Option<VertexBuffer>,
}

struct Pending {
    kick: Kick,
    arrival: u64,
    after: Vec<Kick>,
    /// The queue's cursor after its commands.
    end: u32,
    extent: Range<u64>,
    /// A fragment item, until its tiling item takes it.
    unpaired: Option<Item>,
    /// With none, the kick retires and does nothing.
    job: Option<Job>,
}

/// Work that has passed every check that needs no look at the client's memory.
#[derive(Clone)]
pub struct Job {
    pub work: Work,
    pub context: u8,
    pub outputs: Vec<Outputs>,
    /// For compute, the end pointer. For a render, the field that names the vertex buffer.
    pub pointer: Pointer,
    pub fragment: Option<Kick>,
}

impl Queues {
    /// Takes in all new work, and gives the mistakes of that which will never run.
    pub fn read_channels(
        &mut self,
        view: &View,
        initdata: &mut Initdata,
        engine: u8,
        priority: u8,
    ) -> Result<Vec<Mistake>> {
        let is_channel = usize::from(engine) < Engine::ALL.len() && !initdata.work.is_empty();
        MAILBOX.require(
            is_channel,
            Silence,
            format_args!("rings engine {engine} at priority {priority}, which has no channel"),
        )?;
        let mut mistakes = Vec::new();
        for engine in [Engine::Fragment, Engine::Tiling, Engine::Compute] {
            for channel in (0..PRIORITIES).map(|priority| engine.channel(priority)) {
                initdata.work[channel].check_consumers(view)?;
                while let Some((slot, va)) = initdata.work[channel].take(view)? {
                    self.open(view, engine, &slot, va)?;
                    while let Some((pending, entry, entry_va)) = self.next_kick(view, &slot)? {
                        mistakes.extend(self.admit(view, initdata, pending, &entry, entry_va)?);
                    }
                }
            }
        }
        Ok(mistakes)
    }

    pub fn waiting(&self) -> impl Iterator<Item = &Job> {
        self.by_id
            .values()
            .flat_map(|queue| &queue.pending)
            .filter_map(|pending| pending.job.as_ref())
    }

    /// The oldest kick that can go. Both halves of a render go at once, under the tiling kick.
    pub fn next_ready(&self) -> Option<(Kick, Option<Job>)> {
        let is_retired = |kick: &Kick| {
            self.by_id
                .get(&kick.queue_id)
                .map_or(0, |queue| queue.retired)
                >= kick.number
        };
        let fragment_is_ready = |fragment: Kick, tiling: Kick| {
            let front = self
                .by_id
                .get(&fragment.queue_id)
                .and_then(|queue| queue.pending.front());
            front.is_some_and(|front| {
                front.kick == fragment
                    && front
                        .after
                        .iter()
                        .all(|kick| *kick == tiling || is_retired(kick))
            })
        };
        let fronts = self
            .by_id
            .values()
            .filter_map(|queue| queue.pending.front());
        let ready = fronts.filter(|front| {
            let fragment = front.job.as_ref().and_then(|job| job.fragment);
            front.after.iter().all(is_retired)
                && fragment.is_none_or(|fragment| fragment_is_ready(fragment, front.kick))
        });
        ready
            .min_by_key(|front| front.arrival)
            .map(|front| (front.kick, front.job.clone()))
    }

    pub fn retire(&mut self, view: &View, kick: Kick) -> Result<()> {
        let Some(queue) = self.by_id.get_mut(&kick.queue_id) else {
            return Ok(());
        };
        let Some(pending) = queue.pending.pop_front() else {
            return Ok(());
        };
        queue.check_cursors(view)?;
        (queue.retired, queue.done) = (pending.kick.number, pending.end);
        view.set(queue.cursors, QueueCursors::done, queue.done)
    }

    /// The vertex buffer that a tiling queue used last.
    pub fn vertex_buffer(&mut self, queue_id: u8) -> Option<&mut Option<VertexBuffer>> {
        self.by_id
            .get_mut(&queue_id)
            .map(|queue| &mut queue.vertex_buffer)
    }

    fn open(&mut self, view: &View, engine: Engine, slot: &ChannelSlot, va: u64) -> Result<()> {
        place(ChannelSlot::engine, va).require_value(
            slot.engine,
            engine as u32,
            Silence,
            "the channel is for engine",
        )?;
        let id = place(ChannelSlot::queue_id, va);
        id.require(
            usize::from(slot.queue_id) < QUEUE_IDS,
            Silence,
            "must be below 128",
        )?;
        if slot.first_use != 0 {
            id.require(
                self.by_id
                    .get(&slot.queue_id)
                    .is_none_or(|old| old.pending.is_empty()),
                Silence,
                "is taken by a queue that has work",
            )?;
            self.by_id.insert(
                slot.queue_id,
                Queue::new(view, engine, place(ChannelSlot::queue, va).to(slot.queue))?,
            );
        }
        let queue = self
            .by_id
            .get(&slot.queue_id)
            .filter(|queue| queue.record == slot.queue && queue.engine == engine);
        let queue = queue.ok_or_else(|| {
            place(ChannelSlot::first_use, va)
                .mistake(Silence, "must be set for a queue that is new")
        })?;
        let write = queue.check_cursors(view)?.write;
        let ahead = |cursor: u32| {
            (u64::from(cursor) + u64::from(queue.entries - queue.read)) % u64::from(queue.entries)
        };
        let published =
            u32::from(slot.head) < queue.entries && ahead(slot.head.into()) <= ahead(write);
        place(ChannelSlot::head, va).require(
            published,
            Silence,
            format_args!("lies past the queue's write cursor, {write}"),
        )
    }

    /// Reads a queue's commands up to its next announcement.
    fn next_kick(
        &mut self,
        view: &View,
        slot: &ChannelSlot,
    ) -> Result<Option<(Pending, KickEntry, u64)>> {
        let Some(queue) = self.by_id.get_mut(&slot.queue_id) else {
            return Ok(None);
        };
        while queue.read != u32::from(slot.head) {
            let entry = queue.ring.element::<u64>(queue.read);
            let command = Place {
                structure: "QueueRing",
                field: "command",
                address: entry.va,
            }
            .to(view.read(entry)?);
            queue.read = (queue.read + 1) % queue.entries;
            view.set(queue.cursors, QueueCursors::read, queue.read)?;
            match view.read::<u32>(command)? {
                tag::QUEUE_CONFIG => queue.config = Some((view.read(command)?, command.va)),
                tag::KICK_ANNOUNCE => {
                    self.arrivals += 1;
                    return queue
                        .announce(view, slot.queue_id, command, self.arrivals)
                        .map(Some);
                }
                found => {
                    let tag = Place {
                        structure: item_name(queue.engine),
                        field: "tag",
                        address: command.va,
                    };
                    tag.require_value(
                        found,
                        item_tag_and_size(queue.engine).0,
                        Silence,
                        "this queue's items have",
                    )?;
                    queue.unannounced = Some(command.va);
                }
            }
        }
        Ok(None)
    }

    fn admit(
        &mut self,
        view: &View,
        initdata: &Initdata,
        mut pending: Pending,
        entry: &KickEntry,
        entry_va: u64,
    ) -> Result<Option<Mistake>> {
        let mistake = match self.prepare(view, initdata, &mut pending, entry, entry_va) {
            Err(fatal) if fatal.symptom != NeverRuns => return Err(fatal),
            outcome => outcome.err(),
        };
        self.by_id
            .entry(pending.kick.queue_id)
            .and_modify(|queue| queue.pending.push_back(pending));
        Ok(mistake)
    }

    fn prepare(
        &mut self,
        view: &View,
        initdata: &Initdata,
        pending: &mut Pending,
        entry: &KickEntry,
        entry_va: u64,
    ) -> Result<()> {
        let (queue, ours) = (&self.by_id[&pending.kick.queue_id], &pending.extent);
        let mut others = self
            .by_id
            .values()
            .flat_map(|queue| &queue.pending)
            .map(|other| &other.extent);
        if let Some(other) = others.find(|other| other.start < ours.end && ours.start < other.end) {
            let rule = format!(
                "names an item that overlaps the one in flight at {:#x}: each needs its full size",
                other.start
            );
            return Err(place(KickEntry::item, entry_va).mistake(NeverRuns, rule));
        }
        let item = Item::read(view, queue.engine, pending.kick, entry, entry_va)?;
        let aperture = view.get(initdata.hardware_data, HardwareData::timestamp_aperture)?;
        for time in item.outputs.user_times {
            let inside = time.va == 0 || time.va.wrapping_sub(aperture) < TIMESTAMP_APERTURE_BYTES;
            time.from.require(
                inside,
                NeverRuns,
                format_args!("must lie in the aperture at {aperture:#x}"),
            )?;
        }
        match queue.engine {
            Engine::Fragment => pending.unpaired = Some(item),
            Engine::Tiling => pending.job = self.pair(pending.kick, &item)?,
            Engine::Compute => {
                let descriptor = initdata
                    .pool_descriptors
                    .element::<PoolDescriptor>(queue.config.map_or(0, |config| config.0.pool_slot));
                require_constants::<PoolDescriptor>(
                    &view.bytes(descriptor, PoolDescriptor::SIZE)?,
                    descriptor.va,
                    NeverRuns,
                )?;
                let pointer = item
                    .place(ComputeItem::terminator)
                    .to(item.get(ComputeItem::terminator));
                pending.job = Some(Job {
                    work: decode::compute(&item)?,
                    context: item.context,
                    outputs: vec![item.outputs],
                    pointer,
                    fragment: None,
                });
            }
        }
        Ok(())
    }

    /// Gives no job if the fragment item had a mistake of its own.
    fn pair(&mut self, kick: Kick, tiling: &Item) -> Result<Option<Job>> {
        let (queue_id, number) = (
            tiling.get(TilingItem::fragment_queue_id) as u8,
            tiling.get(TilingItem::fragment_kick),
        );
        let queue = self
            .by_id
            .get_mut(&queue_id)
            .filter(|queue| queue.engine == Engine::Fragment);
        let other = queue.and_then(|queue| {
            queue
                .pending
                .iter_mut()
                .find(|other| other.kick.number as u32 == number)
        });
        let named = tiling.place(TilingItem::fragment_kick);
        let other = other.ok_or_else(|| {
            named.mistake(
                NeverRuns,
                "names no waiting kick: the fragment half must be published first",
            )
        })?;
        named.require(
            other.after.contains(&kick),
            NeverRuns,
            "names a kick that does not depend on this one",
        )?;
        let Some(fragment) = other.unpaired.take() else {
            return Ok(None);
        };
        Ok(Some(Job {
            work: decode::render(tiling, &fragment)?,
            context: tiling.context,
            outputs: vec![tiling.outputs, fragment.outputs],
            pointer: tiling
                .place(TilingItem::vertex_buffer)
                .to(tiling.get(TilingItem::vertex_buffer)),
            fragment: Some(other.kick),
        }))
    }
}

impl Queue {
    fn new(view: &View, engine: Engine, at: Pointer) -> Result<Self> {
        let record: QueueRecord = view.read(at)?;
        let cursors = place(QueueRecord::cursors, at.va).to(record.cursors);
        let entries = view.get(cursors, QueueCursors::entries)?;
        place(QueueCursors::entries, cursors.va).require(
            entries <= u16::MAX.into(),
            Silence,
            "must fit a channel slot's 16 bits",
        )?;
        Ok(Self {
            engine,
            record: at.va,
            cursors,
            ring: place(QueueRecord::ring, at.va).to(record.ring),
            entries: if entries == 0 { RING_ENTRIES } else { entries },
            read: 0,
            done: 0,
            config: None,
            unannounced: None,
            announced: 0,
            retired: 0,
            pending: VecDeque::new(),
            vertex_buffer: None,
        })
    }

    fn check_cursors(&self, view: &View) -> Result<QueueCursors> {
        let cursors: QueueCursors = view.read(self.cursors)?;
        place(QueueCursors::done, self.cursors.va).require_untouched(cursors.done, self.done)?;
        place(QueueCursors::read, self.cursors.va).require_untouched(cursors.read, self.read)?;
        Ok(cursors)
    }

    fn announce(
        &mut self,
        view: &View,
        queue_id: u8,
        at: Pointer,
        arrival: u64,
    ) -> Result<(Pending, KickEntry, u64)> {
        let (announce, kick): (KickAnnounce, _) = (
            view.read(at)?,
            Kick {
                queue_id,
                number: self.announced + 1,
            },
        );
        let ((config, config_va), item) =
            self.config.zip(self.unannounced.take()).ok_or_else(|| {
                place(KickAnnounce::tag, at.va).mistake(
                    Silence,
                    "must follow a work item, on a queue that has had its configuration",
                )
            })?;
        place(QueueConfig::queue_id, config_va).require_value(
            config.queue_id,
            queue_id,
            Silence,
            "the channel slot has",
        )?;
        place(KickAnnounce::queue_id, at.va).require_value(
            announce.queue_id,
            queue_id,
            Silence,
            "the channel slot has",
        )?;
        place(KickAnnounce::kick, at.va).require_value(
            announce.kick,
            kick.number as u32,
            Silence,
            "the queue's next kick is",
        )?;
        let entry_at = place(QueueConfig::kick_ring, config_va)
            .to(config.kick_ring)
            .at(kick.entry_offset());
        let entry: KickEntry = view.read(entry_at)?;
        place(KickEntry::header, entry_at.va).require(
            Kick::from_header(entry.header) == kick,
            Silence,
            format_args!("must name {kick:?}"),
        )?;
        place(KickEntry::item, entry_at.va).require_value(
            entry.item,
            item,
            Silence,
            "the queue's ring has",
        )?;
        self.announced = kick.number;
        let valid = entry
            .dependencies
            .iter()
            .enumerate()
            .filter(|(index, _)| entry.dependency_mask >> index & 1 != 0);
        let pending = Pending {
            kick,
            arrival,
            after: valid
                .map(|(_, word)| Kick::from_dependency(*word))
                .collect(),
            end: self.read,
            extent: item..item.saturating_add(item_tag_and_size(self.engine).1 as u64),
            unpaired: None,
            job: None,
        };
        Ok((pending, entry, entry_at.va))
    }
}
