//! The rings between host and firmware: work, device control and events.

use crate::queue::tag;

/// The entries of a work, control or event ring.
pub const RING_ENTRIES: u32 = 256;
pub const PRIORITIES: u8 = 4;
pub const CHANNELS: usize = 17;
pub const CONTROL: usize = 12;
pub const EVENTS: usize = 13;
pub const STATISTICS: usize = 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Tiling,
    Fragment,
    Compute,
}

impl Engine {
    pub const ALL: [Self; 3] = [Self::Tiling, Self::Fragment, Self::Compute];

    /// The first word of its work items.
    pub const fn tag(self) -> u32 {
        match self {
            Self::Tiling => tag::TILING,
            Self::Fragment => tag::FRAGMENT,
            Self::Compute => tag::COMPUTE,
        }
    }

    /// The index of its work channel.
    pub const fn channel(self, priority: u8) -> usize {
        priority as usize * Self::ALL.len() + self as usize
    }
}

/// The first word of a control record.
pub mod control {
    pub const GROWTH_REPLY: u32 = 0x08;
    pub const OPEN_PRIMARY: u32 = 0x16;
    pub const REGISTER_POOL: u32 = 0x20;
    pub const OPEN_SECONDARY: u32 = 0x2a;
    pub const RECORD_BYTES: usize = 0x40;
}

/// The first word of an event.
pub mod event {
    pub const COMPLETION: u32 = 1;
    pub const RESTART: u32 = 4;
    pub const GROWTH_REQUEST: u32 = 6;
    pub const RECORD_BYTES: usize = 0x48;
}

structures! {
    /// A ring that the host fills. The addresses are those of 32-bit cursors.
    Channel[0x20] Recorded {
        0x00 consumers: [u64; 2];
        0x10 producer: u64;
        0x18 ring: u64;
    }

    /// How a [`Channel`] entry reads when the firmware fills it: two rings with their cursors.
    ReportChannel[0x20] Recorded {
        0x00 cursors: u64;
        0x08 ring: u64;
        0x10 second_cursors: u64, inferred;
        0x18 second_ring: u64, inferred;
    }

    /// What a [`Channel`]'s consumer address points at.
    Consumer[4] Recorded {
        0x00 position: u32, firmware;
    }

    /// What a [`Channel`]'s producer address points at.
    Producer[4] Recorded {
        0x00 position: u32;
    }

    ReportCursors[0x30] Sourced {
        0x00 read: u32;
        0x20 write: u32, firmware;
    }

    /// Tells the firmware that a queue has new commands.
    ChannelSlot[0x18] Recorded {
        /// On the M4, a number that rises with each publication.
        0x00 sequence: u64, sourced;
        0x08 queue: u64;
        0x10 engine: u32;
        /// The queue's write cursor after them.
        0x14 head: u16;
        0x16 queue_id: u8;
        0x17 first_use: u8;
    }

    /// Gives the firmware the buffers of a page pool that lie past those it starts with.
    RegisterPool[control::RECORD_BYTES] Recorded {
        0x00 opcode: u32;
        0x04 context: u32, inferred;
        0x14 pool: u64;
        0x1c table: u64;
        0x24 new_entries: u64, inferred;
        /// Eight for each new buffer.
        0x2c new_cursor: u32, inferred;
    }, constants {
        0x08 unknown_08: u32 = 0x3f;
        0x34 unknown_34: u32 = 1;
    }

    /// The slot and the context lie the other way round from the request's.
    GrowthReply[control::RECORD_BYTES] Sourced {
        0x00 opcode: u32;
        0x04 grew: u32;
        0x08 slot: u32;
        0x0c context: u32;
        0x10 counter: u32;
        0x14 subpipe: u32;
        0x18 halt_count: u64;
    }

    /// The tiler has filled a vertex buffer, and waits for a [`GrowthReply`].
    GrowthRequest[event::RECORD_BYTES] Sourced {
        0x00 kind: u32, firmware;
        0x04 context: u32, firmware;
        0x08 slot: u32, firmware;
        0x0c counter: u32, firmware;
        0x10 subpipe: u32, firmware;
        0x14 halt_count: u64, firmware;
    }

    Completion[event::RECORD_BYTES] Sourced {
        0x00 kind: u32, firmware;
        /// A bit for each queue that has finished something.
        0x04 queues: [u64; 2], firmware;
    }

    /// The GPU has faulted and was reset. With a generation of zero the firmware has given up.
    Restart[event::RECORD_BYTES] Sourced {
        0x00 kind: u32, firmware;
        0x04 generation: u64, firmware;
        /// All ones if the firmware cannot tell.
        0x0c queue_id: u32, firmware;
    }
}
