//! The host's ends of the rings.

use russet_firmware_abi::Wire;
use russet_firmware_abi::channel::{
    Channel, Consumer, Producer, RING_ENTRIES, ReportCursors, control, event,
};
use russet_firmware_abi::m4::initdata::{CONSUMERS, CursorOffsets, PRODUCERS};
use russet_firmware_abi::mailbox::Block;

use crate::memory::Object;
use crate::{Bus, Error, Result};

const CURSOR_STRIDE: u64 = 0x10;
const PRODUCER_OFFSET: u64 = 2 * CURSOR_STRIDE;

/// Where a ring's producer and its two consumers are.
#[derive(Clone, Copy)]
pub enum Cursors {
    /// The consumers come first.
    Memory(Object),
    /// With the addresses at which the firmware sees the pages of producers and of consumers.
    Registers(CursorOffsets, [u64; 2]),
}

/// A ring that the host fills.
#[derive(Clone, Copy)]
pub struct Outgoing {
    cursors: Cursors,
    ring: Object,
    position: u32,
    /// How many records are known to fit, which saves a look at the consumers for each.
    room: u32,
}

impl Default for Outgoing {
    fn default() -> Self {
        Self::new(Cursors::Memory(Object::default()), Object::default())
    }
}

impl Outgoing {
    pub const fn new(cursors: Cursors, ring: Object) -> Self {
        Self {
            cursors,
            ring,
            position: 0,
            room: 0,
        }
    }

    pub fn entry(&self) -> Channel {
        let (consumers, producer) = match self.cursors {
            Cursors::Memory(at) => ([at.va, at.va + CURSOR_STRIDE], at.va + PRODUCER_OFFSET),
            Cursors::Registers(offsets, [producers, consumers]) => (
                offsets
                    .consumers
                    .map(|offset| consumers + u64::from(offset)),
                producers + u64::from(offsets.producer),
            ),
        };
        Channel {
            consumers,
            producer,
            ring: self.ring.va,
        }
    }

    /// Registers keep what an earlier start left in them.
    pub fn clear_registers(&self, bus: &dyn Bus) {
        if let Cursors::Registers(
            CursorOffsets {
                producer,
                consumers: [first, second],
            },
            _,
        ) = self.cursors
        {
            for register in [CONSUMERS + first, CONSUMERS + second, PRODUCERS + producer] {
                bus.write_register(Block::Gpu, register, 0);
            }
        }
    }

    pub fn require_room(&mut self, bus: &dyn Bus) -> Result<()> {
        if self.room == 0 {
            self.room = RING_ENTRIES - 1 - self.unread(bus);
        }
        if self.room == 0 {
            Err(Error::Busy)
        } else {
            Ok(())
        }
    }

    /// How many records the slower consumer has yet to pass.
    pub fn unread(&self, bus: &dyn Bus) -> u32 {
        let consumers = match self.cursors {
            Cursors::Memory(at) => {
                [0, CURSOR_STRIDE].map(|offset| at.at(offset).get(bus, Consumer::position))
            }
            Cursors::Registers(offsets, _) => offsets
                .consumers
                .map(|offset| bus.read_register(Block::Gpu, CONSUMERS + offset) as u32),
        };
        let [first, second] =
            consumers.map(|consumer| self.position.wrapping_sub(consumer) % RING_ENTRIES);
        first.max(second)
    }

    /// There must be room.
    pub fn push<T: Wire>(&mut self, bus: &dyn Bus, record: T) {
        bus.barrier();
        self.ring.element::<T>(self.position).write(bus, record);
        self.position = (self.position + 1) % RING_ENTRIES;
        self.room = self.room.saturating_sub(1);
        match self.cursors {
            Cursors::Memory(at) => {
                at.at(PRODUCER_OFFSET)
                    .publish(bus, Producer::position, self.position)
            }
            Cursors::Registers(offsets, _) => bus.write_register(
                Block::Gpu,
                PRODUCERS + offsets.producer,
                self.position.into(),
            ),
        }
    }

    /// Pushes a control record that is nothing but its opcode.
    pub fn push_opcode(&mut self, bus: &dyn Bus, opcode: u32) {
        let mut record = [0; control::RECORD_BYTES];
        opcode.put_at(&mut record, 0);
        self.push(bus, record);
    }
}

pub type EventRecord = [u8; event::RECORD_BYTES];

/// The rings that one firmware instance fills.
#[derive(Clone, Copy, Default)]
pub struct Incoming {
    pub cursors: Object,
    pub ring: Object,
    /// The cursors of the trace and statistics rings, which nobody reads and which must not fill.
    pub ignored: [Object; 8],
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
            let ReportCursors { read, write } = cursors.read(bus);
            if read != write {
                cursors.publish(bus, ReportCursors::read, write);
            }
        }
    }
}
