//! Counts instructions, and ends a group that runs for too long.

use std::time::{Duration, Instant};

use russet_lanes::Cause;

/// The clock is read only this often, so ordinary groups never read it.
const INSTRUCTIONS_PER_CHECK: i64 = 1 << 16;

#[derive(Debug)]
pub struct Watchdog {
    /// Instructions left until the next check. Engines subtract from it as they go.
    pub fuel: i64,
    /// Instructions executed before the last refill and not yet taken.
    spent: u64,
    first_check: Option<Instant>,
}

impl Default for Watchdog {
    fn default() -> Self {
        Self {
            fuel: INSTRUCTIONS_PER_CHECK,
            spent: 0,
            first_check: None,
        }
    }
}

impl Watchdog {
    #[inline]
    pub fn restart(&mut self) {
        self.refill();
        self.first_check = None;
    }

    /// Call this between blocks.
    #[inline]
    pub fn check(&mut self, time_limit: Duration) -> Result<(), Cause> {
        if self.fuel >= 0 {
            return Ok(());
        }
        self.refill();
        let started = *self.first_check.get_or_insert_with(Instant::now);
        if started.elapsed() > time_limit {
            Err(Cause::Endless)
        } else {
            Ok(())
        }
    }

    #[inline]
    pub fn take_instructions(&mut self) -> u64 {
        self.refill();
        std::mem::take(&mut self.spent)
    }

    #[inline]
    fn refill(&mut self) {
        self.spent += (INSTRUCTIONS_PER_CHECK - self.fuel).cast_unsigned();
        self.fuel = INSTRUCTIONS_PER_CHECK;
    }
}
