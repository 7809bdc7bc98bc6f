//! Follows channels to queues and queues to kicks, and decides which kick is next.
//!
//! Invariant: a queue's kicks retire in order, each after all that it depends on.

use std::collections::BTreeMap;

use russet_firmware_abi::channel::{ChannelSlot, Engine, PRIORITIES};
use russet_firmware_abi::hardware_data::{HardwareData, TIMESTAMP_APERTURE_BYTES};
use russet_firmware_abi::queue::{Kick, QUEUE_IDS};

use crate::coprocessor::MAILBOX;
use crate::decode::{self, Work};
use crate::initdata::Initdata;
use crate::item::{Item, Outputs, Part, Tiling};
use crate::mistake::Symptom::{NeverRuns, Silence, WrongResults};
use crate::mistake::{Mistake, Result, place};
use crate::queue::{Arrival, Name, Pending, Queue, Wait, lead};
use crate::translation::{Pointer, View};
use crate::vertex_buffer::{VertexBuffer, check_descriptor};

#[derive(Default)]
pub struct Queues {
    by_id: BTreeMap<u8, Queue>,
    /// Counts kicks, so that the one that has waited longest goes first.
    arrivals: u64,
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
    /// Memory that the job needs for itself: its scratch memory, or its scene.
    own: Option<Pointer>,
}

impl Queues {
    /// Takes in all new work, and gives the mistakes that do not stop the firmware.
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
        initdata.status.check(view)?;
        // The host may be publishing more. Tiling's producer is read first and its slots are taken
        // after the fragment engine's, so that no tiling item comes without its other half.
        let mut busy = Vec::new();
        for engine in Engine::ALL {
            for channel in (0..PRIORITIES).map(|priority| engine.channel(priority)) {
                let end = initdata.work[channel].produced(view)?;
                busy.extend(
                    initdata.work[channel]
                        .has_before(end)
                        .then_some((engine, channel, end)),
                );
            }
        }
        busy.sort_by_key(|(engine, ..)| *engine != Engine::Fragment);
        let (earlier, mut mistakes) = (self.arrivals, Vec::new());
        for (engine, channel, end) in busy {
            initdata.work[channel].check_consumers(view)?;
            while let Some((slot, va)) = initdata.work[channel].take(view, end)? {
                self.open(view, initdata, engine, (&slot, va), &mut mistakes)?;
                while let Some(queue) = self.by_id.get_mut(&slot.queue_id)
                    && let Some((arrival, end)) =
                        queue.next_kick(view, initdata, slot.head.into())?
                {
                    mistakes.extend(self.admit(view, initdata, slot.queue_id, arrival, end)?);
                }
            }
        }
        let new = self.pending().filter(|pending| pending.arrival > earlier);
        new.flat_map(|pending| &pending.after)
            .try_for_each(|wait| self.check_barrier(wait))?;
        Ok(mistakes)
    }

    pub fn waiting(&self) -> impl Iterator<Item = &Job> {
        self.pending().filter_map(|pending| pending.job.as_ref())
    }

    /// The oldest kick that can go. Both halves of a render go at once, under the tiling kick.
    pub fn next_ready(&self) -> Option<(Kick, Option<Job>)> {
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
                        .all(|wait| wait.kick == tiling || self.retired_at(wait.kick).is_some())
            })
        };
        let fronts = self
            .by_id
            .values()
            .filter_map(|queue| queue.pending.front());
        let ready = fronts.filter(|front| {
            // A lone fragment item waits for its other half, whose number an older queue may have had.
            let is_over = |wait: &Wait| {
                let must_be_new =
                    front.unpaired.is_some() && wait.kick.queue_id != front.kick.queue_id;
                self.retired_at(wait.kick)
                    .is_some_and(|at| !must_be_new || at >= front.arrival)
            };
            let fragment = front.job.as_ref().and_then(|job| job.fragment);
            front.after.iter().all(is_over)
                && fragment.is_none_or(|fragment| fragment_is_ready(fragment, front.kick))
        });
        ready
            .min_by_key(|front| front.arrival)
            .map(|front| (front.kick, front.job.clone()))
    }

    pub fn retire(&mut self, view: &View, kick: Kick) -> Result<()> {
        let queue = self.by_id.get_mut(&kick.queue_id);
        queue.map_or(Ok(()), |queue| queue.retire(view, self.arrivals))
    }

    /// The vertex buffer that a tiling queue used last.
    pub fn vertex_buffer(&mut self, queue_id: u8) -> Option<&mut Option<VertexBuffer>> {
        self.by_id
            .get_mut(&queue_id)
            .map(|queue| &mut queue.vertex_buffer)
    }

    fn pending(&self) -> impl Iterator<Item = &Pending> {
        self.by_id.values().flat_map(|queue| &queue.pending)
    }

    /// If a kick has retired, the count of arrivals at its queue's latest retirement.
    fn retired_at(&self, kick: Kick) -> Option<u64> {
        let retired = self
            .by_id
            .get(&kick.queue_id)
            .and_then(|queue| queue.retired);
        let (number, arrivals) = retired.unwrap_or_default();
        (lead(number, kick.number) >= 0).then_some(arrivals)
    }

    fn check_barrier(&self, wait: &Wait) -> Result<()> {
        let Some(stamp) = wait.stamp.filter(|_| self.retired_at(wait.kick).is_none()) else {
            return Ok(());
        };
        let writes_it = |pending: &Pending| {
            pending.kick == wait.kick && pending.stamp.is_none_or(|va| va == stamp.va)
        };
        stamp.from.require(
            self.pending().any(writes_it),
            Silence,
            "names a word to which no item of that queue writes that value",
        )
    }

    fn open(
        &mut self,
        view: &View,
        initdata: &Initdata,
        engine: Engine,
        (slot, va): (&ChannelSlot, u64),
        mistakes: &mut Vec<Mistake>,
    ) -> Result<()> {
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
            let is_free = self
                .by_id
                .get(&slot.queue_id)
                .is_none_or(|old| old.pending.is_empty());
            id.require(is_free, Silence, "is taken by a queue that has work")?;
            let name = Name {
                id: slot.queue_id,
                engine,
                record: slot.queue,
            };
            let record = place(ChannelSlot::queue, va).to(slot.queue);
            self.by_id.insert(
                slot.queue_id,
                Queue::new(view, initdata.chip, name, record, mistakes)?,
            );
        }
        let queue = self
            .by_id
            .get(&slot.queue_id)
            .filter(|queue| queue.name.record == slot.queue && queue.name.engine == engine);
        let queue = queue.ok_or_else(|| {
            place(ChannelSlot::first_use, va)
                .mistake(Silence, "must be set for a queue that is new")
        })?;
        queue.check_head(view, slot.head.into(), place(ChannelSlot::head, va))
    }

    fn admit(
        &mut self,
        view: &View,
        initdata: &Initdata,
        queue_id: u8,
        arrival: Arrival,
        end: u32,
    ) -> Result<Option<Mistake>> {
        self.arrivals += 1;
        let Arrival {
            number,
            after,
            at,
            size_bytes,
            item,
        } = arrival;
        let mut pending = Pending {
            kick: Kick { queue_id, number },
            arrival: self.arrivals,
            after,
            end,
            extent: at.va..at.va.saturating_add(size_bytes as u64),
            stamp: item.as_ref().ok().map(|item| item.outputs.stamps[1].va),
            unpaired: None,
            job: None,
        };
        let outcome = self
            .check_apart(&pending, at)
            .and(item)
            .and_then(|item| self.prepare(view, initdata, &mut pending, item))
            .and_then(|()| self.check_own_memory(&pending));
        let mistake = match outcome {
            Err(fatal) if !matches!(fatal.symptom, NeverRuns | WrongResults) => return Err(fatal),
            outcome => outcome.err(),
        };
        self.by_id
            .entry(queue_id)
            .and_modify(|queue| queue.pending.push_back(pending));
        Ok(mistake)
    }

    fn check_apart(&self, Pending { extent: ours, .. }: &Pending, at: Pointer) -> Result<()> {
        let mut others = self.pending().map(|other| &other.extent);
        others.find(|other| other.start < ours.end && ours.start < other.end).map_or(Ok(()), |other| {
            let rule = format!("names an item that overlaps the one in flight at {:#x}: each needs its full size", other.start);
            Err(at.from.mistake(NeverRuns, rule))
        })
    }

    /// A scene is in use from its submission. Scratch memory is in use only while its job runs, and
    /// one queue's jobs take turns.
    fn check_own_memory(&self, pending: &Pending) -> Result<()> {
        let Some((job, own)) = pending.job.as_ref().and_then(|job| Some((job, job.own?))) else {
            return Ok(());
        };
        let is_render = job.fragment.is_some();
        let others = self
            .pending()
            .filter(|other| is_render || other.kick.queue_id != pending.kick.queue_id);
        let mut others = others
            .filter_map(|other| other.job.as_ref())
            .filter(|other| is_render || other.context == job.context);
        let is_shared = others.any(|other| other.own.is_some_and(|theirs| theirs.va == own.va));
        own.from.require(
            !is_shared,
            WrongResults,
            "names memory that another job in flight is using",
        )
    }

    fn prepare(
        &mut self,
        view: &View,
        initdata: &Initdata,
        pending: &mut Pending,
        item: Item,
    ) -> Result<()> {
        for time in item.outputs.user_times.iter().filter(|time| time.va != 0) {
            let aperture = view.get(initdata.hardware_data, HardwareData::timestamp_aperture)?;
            let is_inside = time.va.wrapping_sub(aperture) < TIMESTAMP_APERTURE_BYTES;
            time.from.require(
                is_inside,
                NeverRuns,
                format_args!("must lie in the aperture at {aperture:#x}"),
            )?;
        }
        match &item.part {
            Part::Fragment(_) => pending.unpaired = Some(item),
            Part::Tiling(tiling) => {
                let queue = &self.by_id[&pending.kick.queue_id];
                if queue.vertex_buffer.is_none() && queue.pending.is_empty() {
                    check_descriptor(view, initdata.vertex_buffer_descriptors, tiling.manager)?;
                }
                pending.job = self.pair(pending.kick, &item, tiling)?;
            }
            Part::Compute(compute) => {
                pending.job = Some(Job {
                    work: decode::compute(&item.list, compute)?,
                    context: item.context.0,
                    outputs: vec![item.outputs],
                    pointer: compute.terminator,
                    fragment: None,
                    own: compute.scratch,
                });
            }
        }
        Ok(())
    }

    /// Gives no job if the fragment item had a mistake of its own.
    fn pair(&mut self, kick: Kick, item: &Item, tiling: &Tiling) -> Result<Option<Job>> {
        let (wanted, named) = tiling.fragment;
        let queue = self
            .by_id
            .get_mut(&wanted.queue_id)
            .filter(|queue| queue.name.engine == Engine::Fragment);
        let other = queue.and_then(|queue| {
            queue
                .pending
                .iter_mut()
                .find(|other| lead(other.kick.number, wanted.number) == 0)
        });
        let other = other.ok_or_else(|| {
            named.mistake(
                NeverRuns,
                "names no waiting item: the fragment half must be published first",
            )
        })?;
        let waits = other.after.iter().any(|wait| wait.kick == kick);
        named.require(
            waits,
            NeverRuns,
            "names an item that does not wait for this one",
        )?;
        let Some(Item {
            context: (context, context_place),
            outputs,
            list,
            part: Part::Fragment(fragment),
        }) = other.unpaired.take()
        else {
            return Ok(None);
        };
        for (theirs, ours) in [
            (fragment.manager, tiling.manager),
            (fragment.scene, tiling.scene),
        ] {
            theirs
                .from
                .require_value(theirs.va, ours.va, NeverRuns, "the tiling item has")?;
        }
        context_place.require_value(context, item.context.0, NeverRuns, "the tiling item has")?;
        Ok(Some(Job {
            work: decode::render(&item.list, &list, &fragment)?,
            context,
            outputs: vec![item.outputs, outputs],
            pointer: tiling.manager,
            fragment: Some(other.kick),
            own: Some(tiling.scene),
        }))
    }
}
