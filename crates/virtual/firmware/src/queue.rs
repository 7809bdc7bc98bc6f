//! One hardware queue: its cursors, and the kicks that it has been given.

use std::collections::VecDeque;
use std::ops::Range;

use russet_firmware_abi::Chip;
use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::queue::{
    JobList, Kick, QueueCursors, QueueHead, RING_ENTRIES, STAMP_SHIFT,
};

use crate::initdata::Initdata;
use crate::item::Item;
use crate::mistake::Symptom::Silence;
use crate::mistake::{Mistake, Place, Result, place};
use crate::queues::Job;
use crate::translation::{Pointer, View};
use crate::vertex_buffer::VertexBuffer;
use crate::watch::Watch;
use crate::{a18pro, m4};

/// Makes kicks of one chip's commands.
pub trait Reader: Send {
    /// Takes the queue's next command, and gives the kick that it completes.
    fn take(
        &mut self,
        view: &View,
        initdata: &mut Initdata,
        command: Pointer,
        tag: u32,
    ) -> Result<Option<Arrival>>;
}

/// Which queue a [`Reader`] reads.
#[derive(Clone, Copy)]
pub struct Name {
    pub id: u8,
    pub engine: Engine,
    pub record: u64,
}

pub struct Arrival {
    pub number: u64,
    pub after: Vec<Wait>,
    pub at: Pointer,
    pub size_bytes: usize,
    pub item: Result<Item>,
}

#[derive(Clone, Copy)]
pub struct Wait {
    pub kick: Kick,
    /// The word that a barrier watches.
    pub stamp: Option<Pointer>,
}

pub struct Pending {
    pub kick: Kick,
    pub arrival: u64,
    pub after: Vec<Wait>,
    /// The queue's cursor after its commands.
    pub end: u32,
    pub extent: Range<u64>,
    /// The word that the firmware's stamp goes to, if the item could be read.
    pub stamp: Option<u64>,
    /// A fragment item, until its tiling item takes it.
    pub unpaired: Option<Item>,
    /// With none, the kick retires and does nothing.
    pub job: Option<Job>,
}

pub struct Queue {
    pub name: Name,
    reader: Box<dyn Reader>,
    cursors: Pointer,
    ring: Pointer,
    job_list: Watch<JobList>,
    entries: u32,
    read: u32,
    done: u32,
    /// The number of the latest kick to retire, and how many had arrived on all queues by then.
    pub retired: Option<(u64, u64)>,
    pub pending: VecDeque<Pending>,
    pub vertex_buffer: Option<VertexBuffer>,
}

/// How far `number` lies past `other`. A stamp has room for only the low bits of a kick's number.
pub fn lead(number: u64, other: u64) -> i32 {
    ((number.wrapping_sub(other) as u32) << STAMP_SHIFT).cast_signed() >> STAMP_SHIFT
}

impl Queue {
    /// Adds to `mistakes` what does not keep the queue from running.
    pub fn new(
        view: &View,
        chip: Chip,
        name: Name,
        at: Pointer,
        mistakes: &mut Vec<Mistake>,
    ) -> Result<Self> {
        let head: QueueHead = view.read(at)?;
        let cursors = place(QueueHead::cursors, at.va).to(head.cursors);
        let (reader, size): (Box<dyn Reader>, _) = match chip {
            Chip::M4 => {
                mistakes.extend(m4::check_profile(&view.read(at)?, at.va).err());
                (
                    Box::new(m4::Commands::new(name)),
                    russet_firmware_abi::m4::queue::RingSize::entries,
                )
            }
            Chip::A18Pro => (
                Box::new(a18pro::Kicks::new(name)),
                russet_firmware_abi::a18pro::queue::RingSize::entries,
            ),
        };
        let entries = match view.get(cursors, size)? {
            0 if chip == Chip::A18Pro => RING_ENTRIES,
            entries => entries,
        };
        let fits = (1..=u16::MAX.into()).contains(&entries);
        place(size, cursors.va).require(
            fits,
            Silence,
            "must be above zero, and fit a channel slot's 16 bits",
        )?;
        Ok(Self {
            name,
            reader,
            cursors,
            ring: place(QueueHead::ring, at.va).to(head.ring),
            job_list: Watch::new(view, place(QueueHead::job_list, at.va).to(head.job_list))?,
            entries,
            read: 0,
            done: 0,
            retired: None,
            pending: VecDeque::new(),
            vertex_buffer: None,
        })
    }

    /// Checks the head that a channel slot names at `named`.
    pub fn check_head(&self, view: &View, head: u32, named: Place) -> Result<()> {
        self.job_list.check(view)?;
        let write = self.check_cursors(view)?.write;
        let ahead = |cursor: u32| {
            (u64::from(cursor) + u64::from(self.entries - self.read)) % u64::from(self.entries)
        };
        let is_published = head < self.entries && ahead(head) <= ahead(write);
        named.require(
            is_published,
            Silence,
            format_args!("lies past the queue's write cursor, {write}"),
        )
    }

    /// Reads commands up to the end of the next kick, and gives that with the cursor after it.
    pub fn next_kick(
        &mut self,
        view: &View,
        initdata: &mut Initdata,
        head: u32,
    ) -> Result<Option<(Arrival, u32)>> {
        while self.read != head {
            let entry = self.ring.element::<u64>(self.read);
            let named = Place {
                structure: "QueueRing",
                field: "command",
                address: entry.va,
            };
            let command = named.to(view.read(entry)?);
            self.read = (self.read + 1) % self.entries;
            let arrival = self
                .reader
                .take(view, initdata, command, view.read(command)?)?;
            if arrival.is_some() || self.read == head {
                view.set(self.cursors, QueueCursors::read, self.read)?;
                return Ok(arrival.map(|arrival| (arrival, self.read)));
            }
        }
        Ok(None)
    }

    pub fn retire(&mut self, view: &View, arrivals: u64) -> Result<()> {
        let Some(pending) = self.pending.pop_front() else {
            return Ok(());
        };
        self.check_cursors(view)?;
        (self.retired, self.done) = (Some((pending.kick.number, arrivals)), pending.end);
        view.set(self.cursors, QueueCursors::done, self.done)
    }

    fn check_cursors(&self, view: &View) -> Result<QueueCursors> {
        let cursors: QueueCursors = view.read(self.cursors)?;
        place(QueueCursors::done, self.cursors.va).require_untouched(cursors.done, self.done)?;
        place(QueueCursors::read, self.cursors.va).require_untouched(cursors.read, self.read)?;
        Ok(cursors)
    }
}

impl Name {
    /// Requires a command to be the kind of item that the queue's engine runs.
    pub fn require_item(self, command: Pointer, found: u32) -> Result<()> {
        let structure = ["TilingItem", "FragmentItem", "ComputeItem"][self.engine as usize];
        let tag = Place {
            structure,
            field: "tag",
            address: command.va,
        };
        tag.require_value(found, self.engine.tag(), Silence, "this queue's items have")
    }
}
