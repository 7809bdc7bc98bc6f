//! The host's ends of the rings.

use russet_firmware_abi::Wire;
use russet_firmware_abi::channel::{
    Channel, Consumer, Producer, RING_ENTRIES, ReportCursors, event,
};

use crate::memory::Object;
use crate::{Bus, Error, Result};

const CURSOR_STRIDE: u64 = 0x10;

/// A ring that the host fills.
#[derive(Clone, Copy, Default)]
pub struct Outgoing {
    /// Two consumers, then the producer.
    pub cursors: Object,
    pub ring: Object,
    pub position: u32,
}

impl Outgoing {
    pub fn entry(&self) -> Channel {
        let consumers = [self.cursors.va, self.cursors.va + CURSOR_STRIDE];
        Channel {
            consumers,
            producer: self.producer().va,
            ring: self.ring.va,
        }
    }

    pub fn require_room(&self, bus: &dyn Bus) -> Result<()> {
        let full = [0, CURSOR_STRIDE]
            .iter()
            .any(|at| self.cursors.at(*at).get(bus, Consumer::position) == self.next());
        if full { Err(Error::Busy) } else { Ok(()) }
    }

    /// There must be room.
    pub fn push<T: Wire>(&mut self, bus: &dyn Bus, record: T) {
        bus.barrier();
        self.ring.element::<T>(self.position).write(bus, record);
        self.position = self.next();
        self.producer()
            .publish(bus, Producer::position, self.position);
    }

    fn next(&self) -> u32 {
        (self.position + 1) % RING_ENTRIES
    }

    fn producer(&self) -> Object {
        self.cursors.at(2 * CURSOR_STRIDE)
    }
}

pub type EventRecord = [u8; event::RECORD_BYTES];

/// The rings that one firmware instance fills.
#[derive(Clone, Copy, Default)]
pub struct Incoming {
    pub cursors: Object,
    pub ring: Object,
    /// The cursors of the trace and statistics rings, which nobody reads and which must not fill.
    pub ignored: [Object; 3],
    pub position: u32,
}

impl Incoming {
    pub fn peek(&self, bus: &dyn Bus) -> Option<EventRecord> {
        (self.cursors.get(bus, ReportCursors::write) % RING_ENTRIES != self.position).then(|| {
            bus.barrier();
            self.ring.element::<EventRecord>(self.position).read(bus)
        })
    }

    pub fn advance(&mut self, bus: &dyn Bus) {
        self.position = (self.position + 1) % RING_ENTRIES;
        self.cursors
            .publish(bus, ReportCursors::read, self.position);
    }

    pub fn drop_ignored(&self, bus: &dyn Bus) {
        for cursors in self.ignored {
            cursors.publish(
                bus,
                ReportCursors::read,
                cursors.get(bus, ReportCursors::write),
            );
        }
    }
}
