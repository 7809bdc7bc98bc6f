//! The short program that the firmware runs for each work item.
//!
//! Every one has the same steps: start the engine, note the time, wait, note the time, finish, end.
//! Many fields point at places in the item where the firmware keeps its own state.

use crate::Wire;
use crate::queue::Placement;

/// Where we put an item's microsequence, from the start of the item.
pub const OFFSET: usize = 0x1000;
/// The size that a fragment item declares for its own, which is the longest.
pub const MOST_BYTES: usize = 0x380;
/// That of the others.
pub(super) const SHORT_BYTES: u32 = 0x300;

/// The first word of a step.
pub mod opcode {
    pub const WAIT_IDLE: u32 = 1;
    pub const END: u32 = 0x4000_0002;
    pub const START_TIME: u32 = 0x8000_0003;
    pub const END_TIME: u32 = 3;
    pub const START_TILING: u32 = 5;
    pub const FINISH_TILING: u32 = 6;
    pub const START_FRAGMENT: u32 = 7;
    pub const FINISH_FRAGMENT: u32 = 8;
    pub const START_COMPUTE: u32 = 0xb;
    pub const FINISH_COMPUTE: u32 = 0xc;
}

structures! {
    Timestamp[0x4c] Sourced {
        0x00 opcode: u32;
        0x04 item_time: u64, inferred;
        /// The item's pair of addresses for its own times, and the one of them to write through.
        0x0c times: u64;
        0x14 chosen: u64;
        0x1c queue: u64;
        /// The pair of addresses for the client's times, or zero.
        0x24 user_times: u64;
        0x2c item_state: [u64; 2];
        0x44 identity: u32;
    }

    StartCompute[0x1bc] Sourced {
        0x000 opcode: u32;
        0x014 registers: u64;
        0x01c statistics: u64;
        0x024 queue: u64;
        0x02c context: u32;
        0x034 generation: u32;
        0x044 parameters: u64;
        0x050 identity: u32;
        0x160 pool: u64;
        0x178 resume_marker: u64;
        0x188 scratch: [u64; 4];
        0x1a8 item_state: u64;
        0x1b0 sequence: u32;
        0x1b8 queue_id: u32;
    }, constants {
        0x030 unknown_030: u32 = 1;
    }

    FinishCompute[0x7c] Sourced {
        0x00 opcode: u32;
        0x04 statistics: u64;
        0x0c queue: u64;
        0x14 context: u32;
        0x18 parameters: u64;
        0x24 identity: u32;
        0x2c stamp: u64;
        0x34 stamp_value: u32;
        /// The address of the start step's `pool`.
        0x5c pool_field: u64;
        /// The offset from this step to the start step.
        0x64 restart: u32;
        0x69 item_state: [u64; 2];
    }

    StartTiling[0x1cc] Sourced {
        0x000 opcode: u32;
        0x014 registers: u64;
        0x01c vertex_buffer: u64;
        0x024 scene: u64;
        0x02c statistics: u64;
        0x034 queue: u64;
        0x03c item_state: u64;
        0x044 context: u32;
        0x048 sequence: u32;
        0x050 slot: u32;
        0x064 parameters: u64;
        0x06c second_item_state: u64;
        0x07c identity: u32;
        0x190 pool: u64;
        0x1a8 status_page: u64;
        0x1c0 queue_id: u32;
    }, constants {
        0x1b8 unknown_1b8: u32 = 1;
    }

    FinishTiling[0x94] Sourced {
        0x00 opcode: u32;
        0x04 scene: u64;
        0x0c vertex_buffer: u64;
        0x14 statistics: u64;
        0x1c queue: u64;
        0x24 item_state: u64;
        0x2c context: u32;
        0x34 parameters: u64;
        0x40 identity: u32;
        0x48 stamp: u64;
        0x50 stamp_value: u32;
        0x78 pool_field: u64;
        0x80 restart: u32;
        0x85 second_item_state: u64;
    }, constants {
        0x8d unknown_8d: u8 = 1;
    }

    StartFragment[0x1ec] Sourced {
        0x000 opcode: u32;
        0x014 registers: u64;
        0x01c scene: u64;
        0x024 statistics: u64;
        0x02c item_state: u64;
        0x034 scene_state: u64;
        0x03c overflow_state: [u64; 2], inferred;
        0x04c queue: u64;
        0x054 item: u64;
        0x05c context: u32;
        0x060 tiling_sequence: u32;
        0x068 slot: u32;
        0x07c parameters: u64;
        0x084 second_item_state: u64;
        0x0a0 identity: u32;
        0x1b0 pool: u64;
        0x1c8 status_page: u64;
        0x1e0 queue_id: u32;
    }, constants {
        0x1e4 unknown_1e4: u32 = 1;
    }

    FinishFragment[0xbc] Sourced {
        0x00 opcode: u32;
        0x04 identity: u32;
        0x0c stamp: u64;
        0x14 stamp_value: u32;
        0x1c scene: u64;
        0x24 vertex_buffer: u64;
        0x30 statistics: u64;
        0x38 overflow_state: [u64; 2], inferred;
        0x48 item_state: u64;
        0x50 queue: u64;
        0x58 item: u64;
        0x60 context: u32;
        0x64 parameters: u64;
        0x98 pool_field: u64;
        0xa0 restart: u32;
        0xa5 second_item_state: u64;
    }, constants {
        0x2c unknown_2c: u32 = 1;
        0xad unknown_ad: u64 = 0x1101_0000_0001;
    }
}

/// Offsets in an item of what its timestamp steps name.
pub(super) struct Clock {
    pub times: usize,
    pub user_times: usize,
    pub item_state: [u64; 2],
}

/// The offset of the finishing step after a start step of type `S`.
pub const fn finish_offset<S: Wire>() -> usize {
    S::SIZE + 2 * Timestamp::SIZE + u32::SIZE
}

/// The `restart` of that step.
pub const fn restart<S: Wire>() -> u32 {
    (finish_offset::<S>() as u32).wrapping_neg()
}

/// The number by which the firmware's traces would name an item.
pub fn identity(place: &Placement) -> u32 {
    u32::from(place.queue_id) << 24 | place.kick() & 0xff_ffff
}

pub(super) fn address(place: &Placement) -> u64 {
    place.item.wrapping_add(OFFSET as u64)
}

/// Puts the steps after the item that `out` starts with.
pub(super) fn put<S: Wire, F: Wire>(
    out: &mut [u8],
    place: &Placement,
    clock: &Clock,
    start: S,
    finish: F,
) {
    let at = |offset: u64| place.item.wrapping_add(offset);
    let times = clock.times as u64;
    let first = Timestamp {
        opcode: opcode::START_TIME,
        item_time: at(times - 8),
        times: at(times),
        chosen: at(times),
        queue: place.queue,
        user_times: if place.user_times == [0; 2] {
            0
        } else {
            at(clock.user_times as u64)
        },
        item_state: clock.item_state.map(at),
        identity: identity(place),
    };
    let second = Timestamp {
        opcode: opcode::END_TIME,
        chosen: at(times + 8),
        ..first
    };
    let (wait, last) = (
        OFFSET + S::SIZE + Timestamp::SIZE,
        OFFSET + finish_offset::<S>(),
    );
    start.put_at(out, OFFSET);
    first.put_at(out, OFFSET + S::SIZE);
    opcode::WAIT_IDLE.put_at(out, wait);
    second.put_at(out, wait + u32::SIZE);
    finish.put_at(out, last);
    opcode::END.put_at(out, last + F::SIZE);
}
