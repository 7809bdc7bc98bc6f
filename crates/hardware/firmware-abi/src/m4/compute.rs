//! The compute work item. It has no register for a helper program or for the base of shaders.

use russet_uapi::asahi::CmdCompute;

use super::microsequence::{self, Clock, FinishCompute, StartCompute, identity, opcode};
use crate::Wire;
use crate::compute::{self, Resources};
use crate::queue::{Placement, tag};
use crate::registers::{Samplers, Write, join, put_list};

pub const LIST_OFFSET: usize = 0x20;

const NO_SAMPLERS: u64 = 0xffff_ffff;
/// Offsets in [`Resources::scratch`].
const SCRATCH_PARTS: [u64; 4] = [0, 0xf400, 0x1_e800, 0x1_f000];
const RESUME_MARKER: u64 = 0x2_0000;
/// Offsets in the item.
const PARAMETERS: u64 = 0x76c;
const STATE: [u64; 2] = [0x8ac, 0x88c];
const CLOCK: Clock = Clock {
    times: ComputeItem::times.0.offset,
    user_times: ComputeItem::user_times.0.offset,
    item_state: [0x89c, 0x7dc],
};

structures! {
    /// Holds a register list too. The firmware's item ends at `user_times`, which we keep after it.
    ComputeItem[0x8d0] Sourced {
        0x000 tag: u32;
        0x004 sequence: u64;
        0x00c context: u32;
        0x010 job_state: u64;
        0x760 microsequence: u64;
        0x768 microsequence_bytes: u32;
        0x798 preemption: u64;
        /// The address of the stream's last word, not of the one after it.
        0x7a0 terminator: u64;
        0x7e0 identity_high: u32;
        /// Unlike a render's [`Samplers`], the heap takes the place of the word of all ones.
        0x7e8 sampler_heap: u64;
        0x7f0 sampler_count: u32;
        0x7f4 sampler_limit: u32;
        0x800 stamps: [u64; 2];
        0x810 stamp: u32;
        0x814 queue_id: u32;
        0x820 identity: u32;
        0x828 index: u32;
        0x834 times: [u64; 2];
        0x86a pool: u64;
        0x8c0 user_times: [u64; 2];
    }, constants {
        0x7c8 control: u64 = compute::CONTROL;
        0x872 unknown_872: u8 = 1;
        0x874 unknown_874: u32 = 0x2_1b00, 0, 0x1_1700;
        0x88b unknown_88b: u8 = 1;
    }
}

fn registers(command: &CmdCompute, resources: &Resources, place: &Placement) -> [Write; 24] {
    let identity = u64::from(place.context) << 32 | 1;
    join(&[
        &compute::stream(command, resources),
        &compute::engine(0x10c0_8ae0, 0x200_0040_0020, identity),
    ])
}

/// Fills zeroed bytes with an item and its microsequence.
pub fn build(out: &mut [u8], command: &CmdCompute, resources: &Resources, place: &Placement) {
    let samplers = Samplers::new(command.sampler_heap, command.sampler_count);
    let (context, queue_id) = (place.context.into(), place.queue_id.into());
    let item = ComputeItem {
        tag: tag::COMPUTE,
        sequence: place.kick().into(),
        context,
        job_state: place.job_state,
        microsequence: microsequence::address(place),
        microsequence_bytes: microsequence::SHORT_BYTES,
        preemption: resources.preemption,
        terminator: compute::terminator(command),
        identity_high: context,
        sampler_heap: if samplers.count == 0 {
            NO_SAMPLERS
        } else {
            samplers.heap
        },
        sampler_count: samplers.count,
        sampler_limit: samplers.limit,
        stamps: place.stamps,
        stamp: place.stamp(),
        queue_id,
        identity: identity(place),
        index: place.index,
        times: place.times,
        pool: place.pool,
        user_times: place.user_times,
    };
    item.put_at(out, 0);
    let writes = registers(command, resources, place);
    put_list(out, LIST_OFFSET, place.alias, &writes, writes.len());

    let at = |offset: u64| place.item.wrapping_add(offset);
    let ([state, _], [_, stamp]) = (STATE, place.stamps);
    let start = StartCompute {
        opcode: opcode::START_COMPUTE,
        registers: at(LIST_OFFSET as u64),
        statistics: place.statistics,
        queue: place.queue,
        context,
        generation: place.kick(),
        parameters: at(PARAMETERS),
        identity: item.identity,
        pool: place.pool,
        resume_marker: resources.scratch.wrapping_add(RESUME_MARKER),
        scratch: SCRATCH_PARTS.map(|part| resources.scratch.wrapping_add(part)),
        item_state: at(state),
        sequence: place.kick(),
        queue_id,
    };
    let finish = FinishCompute {
        opcode: opcode::FINISH_COMPUTE,
        statistics: place.statistics,
        queue: place.queue,
        context,
        parameters: start.parameters,
        identity: item.identity,
        stamp,
        stamp_value: item.stamp,
        pool_field: StartCompute::pool.at(item.microsequence),
        restart: microsequence::restart::<StartCompute>(),
        item_state: STATE.map(at),
    };
    microsequence::put(out, place, &CLOCK, start, finish);
}
