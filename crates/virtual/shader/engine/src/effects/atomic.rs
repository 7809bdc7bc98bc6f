//! Atomics. Lanes take their turns in rising order.

use std::sync::atomic::Ordering::SeqCst;

use fearless_simd::Simd;
use russet_lanes::{
    Address, AtomicOp, Binary, Cause, Element, LaneMask, Lanes, Operand, Space, Unary,
    active_lanes, semantics,
};
use russet_memory::{AccessError, GpuVa};

use super::Effects;
use super::access::lane_address;

impl<S: Simd> Effects<'_, '_, S> {
    pub(super) fn atomic(
        &mut self,
        mask: LaneMask,
        address: &Address<Operand>,
        op: AtomicOp,
        [data, comparand]: [Operand; 2],
        old: &mut Lanes,
    ) -> Result<(), Cause> {
        *old = Lanes::ZERO;
        for lane in active_lanes(mask) {
            let update = |old| combine(op, old, data.lane(lane), comparand.lane(lane));
            let result = self.update(address.space, lane, lane_address(address, lane), update);
            old.0[lane] = self.forgive(result)?;
        }
        Ok(())
    }

    fn update(
        &mut self,
        space: Space,
        lane: usize,
        at: u64,
        update: impl Fn(u32) -> u32,
    ) -> Result<u32, Cause> {
        let va = GpuVa(at);
        if !at.is_multiple_of(4) {
            return Err(Cause::MisalignedAtomic(va));
        }
        if space == Space::Device {
            let span = self
                .context
                .memory
                .span_at(va)
                .ok_or(AccessError::UnmappedWrite(va))?;
            let word = span.atomic(va).ok_or(AccessError::ReadOnly(va))?;
            let (Ok(old) | Err(old)) = word.fetch_update(SeqCst, SeqCst, |old| Some(update(old)));
            return Ok(old);
        }
        // A workgroup runs on one host thread.
        let old = self.read_element(space, lane, at, Element::Word)?;
        self.write_element(space, lane, at, Element::Word, update(old))?;
        Ok(old)
    }
}

fn combine(op: AtomicOp, old: u32, data: u32, comparand: u32) -> u32 {
    let binary = |op| semantics::binary(op, old, data);
    match op {
        AtomicOp::Add => binary(Binary::Add),
        AtomicOp::Sub => binary(Binary::Sub),
        AtomicOp::And => binary(Binary::And),
        AtomicOp::Or => binary(Binary::Or),
        AtomicOp::Xor => binary(Binary::Xor),
        AtomicOp::MinS => binary(Binary::MinS),
        AtomicOp::MaxS => binary(Binary::MaxS),
        AtomicOp::MinU => binary(Binary::MinU),
        AtomicOp::MaxU => binary(Binary::MaxU),
        AtomicOp::FAdd => semantics::unary(Unary::CanonicalNan, binary(Binary::FAdd)),
        AtomicOp::Exchange => data,
        AtomicOp::CompareExchange => {
            if old == comparand {
                data
            } else {
                old
            }
        }
    }
}
