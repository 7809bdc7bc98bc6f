//! The compute work item.

use russet_uapi::asahi::CmdCompute;

use super::queue::ListPlace;
use crate::Wire;
use crate::compute::{self, Resources};
use crate::queue::{Placement, tag};
use crate::registers::*;

pub const LISTS: [ListPlace; 2] = [
    ListPlace {
        offset: 0x40,
        checkpoint: 0x22,
    },
    ListPlace {
        offset: 0x760,
        checkpoint: 4,
    },
];

structures! {
    /// Holds the [`LISTS`] too.
    ComputeItem[0x1040] Recorded {
        0x000 tag: u32;
        0x004 sequence: u64;
        0x00c context: u32;
        0x010 job_state: u64;
        0xed8 preemption: u64;
        /// The address of the stream's last word, not of the one after it.
        0xee0 terminator: u64;
        0xf08 control: u64;
        0xf20 identity_high: u32;
        0xf28 samplers: Samplers;
        0xf40 stamps: [u64; 2];
        0xf50 stamp: u32;
        0xf54 queue_id: u32;
        0xf58 queue_index: u32;
        0xf60 kick: u32;
        0xf68 identity_low: u32;
        0xf70 index: u32;
        0xf7c times: [u64; 2];
        0xf8c user_times: [u64; 2];
        0xfb2 pool: u64;
        0xfba pool_control: [u32; 2];
        0xfcb status: u64;
    }, constants {
        0x018 checkpoints: u16 = 0x22, 0x23, 0x23, 0x24;
        0xfb0 unknown_fb0: u16 = 0x1a;
        0xfc5 unknown_fc5: u8 = 0x9f;
        0xfd3 unknown_fd3: u8 = 1;
    }
}

/// The [`ComputeItem::pool_control`] of the recorded start.
pub const POOL_CONTROL: [u32; 2] = [0xe0a0_0001, 0];

#[rustfmt::skip]
pub fn registers(command: &CmdCompute, resources: &Resources, place: &Placement) -> [Write; 40] {
    let scratch = |offset: u64| resources.scratch.wrapping_add(offset);
    let identity = 2 << 32 | u64::from(place.kick());
    let work = u64::from(place.context) << 8 | u64::from(place.index as u8);
    let [scratch_a, scratch_b, scratch_c, scratch_d] = CDM_SCRATCH;
    join(&[
        &compute::stream(command, resources),
        &[
            (CDM_USC_BASE, resources.usc_base), (CDM_HELPER_BINARY, command.helper.binary.into()),
            (CDM_HELPER_DATA, command.helper.data), (CDM_HELPER_CONFIG, command.helper.cfg.into()),
        ],
        &compute::engine(0x10c0_8860, 0x132_0040_0020, identity),
        &[
            (0x10201, work), (0x10428, work), (0x14028, 1), (CDM_STATUS, place.gpu_status | 1),
            (0x10229, scratch(0x1_2800)), (0x140a8, scratch(0x1_3000)),
            (scratch_a, scratch(0x9405)), (scratch_b, scratch(0x1_2400)),
            (scratch_c, scratch(5)), (scratch_d, scratch(0x9000)),
            (CDM_CONTROL, 0x1_5402_4209), (0x0a599, 0x60_0040_0020),
        ],
    ])
}

/// Fills zeroed bytes with an item that makes these writes.
pub fn build(out: &mut [u8], command: &CmdCompute, writes: &[Write], place: &Placement) {
    let value = |register| first_value(writes, register).unwrap_or(0);
    let item = ComputeItem {
        tag: tag::COMPUTE,
        sequence: place.index.into(),
        context: place.context.into(),
        job_state: place.job_state,
        preemption: value(CDM_PREEMPTION),
        terminator: compute::terminator(command),
        control: value(CDM_CONTROL),
        identity_high: (value(CDM_IDENTITY) >> 32) as u32,
        samplers: Samplers::new(command.sampler_heap, command.sampler_count),
        stamps: place.stamps,
        stamp: place.stamp(),
        queue_id: place.queue_id.into(),
        queue_index: place.index,
        kick: place.kick(),
        identity_low: value(CDM_IDENTITY) as u32,
        index: place.index,
        times: place.times,
        user_times: place.user_times,
        pool: place.pool,
        pool_control: POOL_CONTROL,
        status: place.status,
    };
    item.put_at(out, 0);
    let ([main, exchange], [a, b, c, d]) = (LISTS, CDM_SCRATCH);
    main.put(out, place.alias, writes);
    exchange.put(
        out,
        place.alias,
        &[(a, value(c)), (b, value(d)), (c, value(a)), (d, value(b))],
    );
}
