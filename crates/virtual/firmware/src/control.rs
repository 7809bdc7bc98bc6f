//! The control ring: page pools, and the host's answers to requests for growth.

use russet_firmware_abi::channel::{GrowthReply, GrowthRequest, RegisterPool, control};
use russet_firmware_abi::mailbox::Instance;
use russet_firmware_abi::pool::Pool;
use russet_firmware_abi::{Chip, Wire};

use crate::a18pro;
use crate::mistake::Symptom::{Crash, TilerTimeout};
use crate::mistake::{Result, place};
use crate::state::{State, started};

#[derive(Clone, Copy, Debug, Default)]
pub enum Growth {
    #[default]
    Idle,
    Asked(GrowthRequest),
    Answered {
        grew: bool,
    },
    /// The answer was to some other question.
    Confused,
}

impl Growth {
    pub fn is_asked(self) -> bool {
        matches!(self, Self::Asked(_))
    }
}

impl State {
    /// Records that the model has no use for are consumed and ignored.
    pub fn read_control(&mut self, instance: Instance) -> Result<()> {
        started(&mut self.instances, instance)?
            .control
            .skip_presented(&self.view)?;
        loop {
            let initdata = started(&mut self.instances, instance)?;
            let end = initdata.control.produced(&self.view)?;
            let Some((record, va)) = initdata
                .control
                .take::<[u8; control::RECORD_BYTES]>(&self.view, end)?
            else {
                return Ok(());
            };
            match u32::get_at(&record, 0) {
                control::REGISTER_POOL => {
                    if self.chip == Chip::A18Pro {
                        a18pro::check_pool_gate(&self.view, initdata.tuning)?;
                    }
                    let RegisterPool { pool, table, .. } = Wire::get_at(&record, 0);
                    let pools_table = self
                        .view
                        .get(place(RegisterPool::pool, va).to(pool), Pool::table)?;
                    place(RegisterPool::table, va).require_value(
                        table,
                        pools_table,
                        Crash,
                        "the pool's table is",
                    )?;
                }
                control::GROWTH_REPLY => {
                    let grew = check_reply(self.growth, Wire::get_at(&record, 0), va);
                    self.growth = self
                        .suffer(grew)
                        .map_or(Growth::Confused, |grew| Growth::Answered { grew });
                }
                _ => {}
            }
        }
    }
}

fn check_reply(growth: Growth, reply: GrowthReply, va: u64) -> Result<bool> {
    let Growth::Asked(request) = growth else {
        return Err(place(GrowthReply::opcode, va).mistake(TilerTimeout, "answers no request"));
    };
    place(GrowthReply::grew, va).require(reply.grew <= 1, TilerTimeout, "must be 0 or 1")?;
    for (field, found, asked) in [
        (GrowthReply::slot, reply.slot, request.slot),
        (GrowthReply::context, reply.context, request.context),
        (GrowthReply::counter, reply.counter, request.counter),
        (GrowthReply::subpipe, reply.subpipe, request.subpipe),
    ] {
        place(field, va).require_value(
            found,
            asked,
            TilerTimeout,
            "slot and context change places in a reply, and the request had",
        )?;
    }
    place(GrowthReply::halt_count, va).require_value(
        reply.halt_count,
        request.halt_count,
        TilerTimeout,
        "the request had",
    )?;
    Ok(reply.grew == 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_in_the_requests_order_is_named() {
        let asked = Growth::Asked(GrowthRequest {
            context: 2,
            slot: 5,
            ..Wire::ZERO
        });
        let reply = GrowthReply {
            grew: 1,
            slot: 5,
            context: 2,
            ..Wire::ZERO
        };
        assert_eq!(check_reply(asked, reply, 0), Ok(true));
        assert_eq!(
            check_reply(asked, GrowthReply { grew: 0, ..reply }, 0),
            Ok(false)
        );
        for (state, reply, field) in [
            (
                asked,
                GrowthReply {
                    slot: 2,
                    context: 5,
                    ..reply
                },
                "slot",
            ),
            (
                asked,
                GrowthReply {
                    grew: 5,
                    slot: 1,
                    ..reply
                },
                "grew",
            ),
            (Growth::Idle, reply, "opcode"),
        ] {
            let mistake = check_reply(state, reply, 0).unwrap_err();
            assert_eq!(
                (mistake.structure, mistake.field, mistake.symptom),
                ("GrowthReply", field, TilerTimeout)
            );
        }
    }
}
