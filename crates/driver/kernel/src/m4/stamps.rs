//! Stamps, which say that an item has run, and the barriers that wait for them.
//!
//! Invariant: a stamp word belongs to one slot and one engine, so it only ever rises, and a barrier
//! that is read after its slot has been used again is still satisfied.

use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::m4::microsequence::identity;
use russet_firmware_abi::m4::queue::Barrier;
use russet_firmware_abi::queue::{STAMP_SHIFT, tag};

use crate::Bus;
use crate::device::queue::{ENGINES, Witness, shared};
use crate::device::writer::{Stage, Writer};
use crate::memory::Object;

/// A word, and the value that an item of this queue writes to it.
#[derive(Clone, Copy)]
pub struct Stamp {
    word: Object,
    value: u32,
    queue_id: u8,
}

/// Gives a stage its pair of stamp words, at the value before its own.
pub fn assign(writer: &Writer, stage: &mut Stage) -> Stamp {
    let index = writer.queue.next_slot * ENGINES as u32 + stage.engine as u32;
    let pair = writer
        .queue
        .shared
        .at(shared::JOB_STAMPS)
        .element::<[u32; 2]>(index);
    let (word, value) = (pair.element::<u32>(1u8), stage.place.stamp());
    pair.write(writer.bus, [value.wrapping_sub(1 << STAMP_SHIFT); 2]);
    stage.place.stamps = [pair.va, word.va];
    Stamp {
        word,
        value,
        queue_id: stage.place.queue_id,
    }
}

/// That of the queue's latest command, if work on this engine could overtake it.
pub fn latest(writer: &mut Writer, engine: Engine) -> Option<Stamp> {
    let job = *writer
        .queue
        .jobs
        .last()
        .filter(|job| job.engine != engine)?;
    match job.witness {
        Witness::Stamp(word, value) => Some(Stamp {
            word,
            value,
            queue_id: writer.queue.engine(job.engine).id,
        }),
        Witness::EndTime(_) => None,
    }
}

impl Stamp {
    pub fn witness(self) -> Witness {
        Witness::Stamp(self.word, self.value)
    }

    /// Writes the command that has a stage wait for it.
    pub fn put_barrier(self, bus: &dyn Bus, stage: &Stage) -> Object {
        let [at, _] = stage.companions();
        let barrier = Barrier {
            tag: tag::BARRIER,
            stamps: [self.word.va; 2],
            value: self.value,
            queue_id: self.queue_id.into(),
            own_stamp: stage.place.stamp(),
            identity: identity(&stage.place),
        };
        at.write(bus, barrier);
        at
    }
}
