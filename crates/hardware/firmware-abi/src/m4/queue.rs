//! Hardware queues, and the commands that come before a work item.
//!
//! An engine runs a queue's commands in order. Barriers order them against other queues.

use crate::Wire;

/// A record is followed by memory that only the firmware uses.
pub const RECORD_AND_PRIVATE_BYTES: u64 = 0x4000;

structures! {
    QueueRecord[0xb0] Sourced {
        0x00 cursors: u64;
        0x08 ring: u64;
        0x10 job_list: u64;
        0x18 private: u64;
        /// Anything but zero lets other queues preempt this one, which has lost results.
        0x30 preemption: u32, inferred;
        0x34 priority: u32;
        0x38 unknown_38: u64;
        0x40 unknown_40: u32;
        /// Anything but one does the same.
        0x48 policy: u32, inferred;
        0x50 identity: u32;
        0xa4 scheduler: u64;
    }, constants {
        0x2c unknown_2c: u32 = 0xffff_ffff;
        0x4c unknown_4c: u32 = 0xffff_ffff;
    }

    /// Lies over the queue's [`crate::queue::QueueCursors`].
    RingSize[0x80] Sourced {
        0x50 entries: u32;
    }

    /// Holds up its queue until a stamp has reached a value.
    Barrier[0x40] Sourced {
        0x00 tag: u32;
        /// Both name the same word.
        0x04 stamps: [u64; 2];
        0x14 value: u32;
        /// The queue that writes it.
        0x20 queue_id: u32;
        /// Those of the item that follows.
        0x24 own_stamp: u32;
        0x28 identity: u32;
    }

    /// Comes before the first tiling item that names a vertex buffer.
    OpenVertexBuffer[0x40] Sourced {
        0x00 tag: u32;
        0x04 context: u32;
        0x08 slot: u32;
        0x10 blocks: u32;
        0x14 manager: u64;
        0x1c own_stamp: u32;
    }
}

impl QueueRecord {
    /// A record with no addresses in it, for the queue that the firmware's start needs.
    pub const OPENING: Self = Self {
        unknown_38: !0 << 16,
        unknown_40: 1,
        policy: 1,
        ..Self::ZERO
    };
    /// The same for a client's queue, whose items run to their end once they have started.
    pub const CLIENT: Self = Self {
        priority: 2,
        unknown_38: !0 << 48,
        policy: 1,
        ..Self::ZERO
    };
}
