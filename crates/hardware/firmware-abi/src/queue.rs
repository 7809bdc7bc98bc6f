//! What hardware queues and their work items have in common on both chips.

pub const QUEUE_IDS: usize = 128;
pub const RING_ENTRIES: u32 = 0x500;
/// A queue's stamp rises by one in this place with each work item.
pub const STAMP_SHIFT: u32 = 8;

/// The first word of a command.
pub mod tag {
    pub const TILING: u32 = 0;
    pub const FRAGMENT: u32 = 1;
    pub const COMPUTE: u32 = 3;
    /// The M4's.
    pub const BARRIER: u32 = 4;
    pub const OPEN_VERTEX_BUFFER: u32 = 6;
    /// The A18 Pro's.
    pub const KICK_ANNOUNCE: u32 = 0x0e;
    pub const QUEUE_CONFIG: u32 = 0x0f;
}

structures! {
    /// How each chip's queue record starts.
    QueueHead[0x18] Recorded {
        0x00 cursors: u64;
        0x08 ring: u64;
        0x10 job_list: u64;
    }

    QueueCursors[0x80] Recorded {
        0x00 done: u32, firmware;
        0x30 read: u32, firmware;
        0x40 write: u32;
    }

    /// An empty list's `last` is its own address.
    JobList[0x18] Recorded {
        0x00 first: u64, firmware;
        0x08 last: u64, firmware;
    }

    /// What the firmware keeps for the three queues of one client queue.
    Scheduler[0x40] Recorded {}, constants {
        0x00 unknown_00: u32 = 0xffff, 0x100;
        0x26 unknown_26: u8 = 2;
        0x33 unknown_33: u8 = 0xff;
    }

    JobState[0x100] Recorded {
        /// Points at the number of the job's kicks.
        0x00 counter: u64;
        0x08 work_id: u32;
        0x10 marker: u32;
    }
}

impl JobState {
    pub const fn new(counter: u64, work_id: u32) -> Self {
        Self {
            counter,
            work_id,
            marker: 0x50,
        }
    }
}

/// Names one work item of one queue. They are numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kick {
    pub queue_id: u8,
    pub number: u64,
}

/// What every work item says of its place and its bookkeeping. Addresses are the firmware's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement {
    /// The item's own address, and the same in context 0.
    pub item: u64,
    pub alias: u64,
    pub context: u8,
    pub queue_id: u8,
    /// How many items the queue has had before this one.
    pub index: u32,
    pub queue: u64,
    pub statistics: u64,
    pub job_state: u64,
    pub pool: u64,
    /// The stamp word, and the firmware's private copy of it.
    pub stamps: [u64; 2],
    /// Where the firmware puts the start and end times, for itself and for the client.
    pub times: [u64; 2],
    pub user_times: [u64; 2],
    /// The item's status record, and the same as the GPU sees it.
    pub status: u64,
    pub gpu_status: u64,
}

impl Placement {
    pub const fn kick(&self) -> u32 {
        self.index.wrapping_add(1)
    }

    pub const fn stamp(&self) -> u32 {
        self.kick() << STAMP_SHIFT
    }
}
