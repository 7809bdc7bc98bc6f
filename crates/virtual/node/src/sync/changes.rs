//! The one place where clients sleep until a fence or a syncobj of this process changes.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::per_process::{PerProcess, lock};

/// How often to look at state that another process changes, since it cannot wake us.
const FOREIGN_POLL: Duration = Duration::from_micros(500);
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

#[derive(Default)]
struct Changes {
    state: Mutex<State>,
    wake: Condvar,
}

#[derive(Default)]
struct State {
    count: u64,
    sleepers: usize,
}

static CHANGES: PerProcess<Changes> = PerProcess::new();

/// The monotonic clock, which is also the GPU's.
pub fn now_ns() -> i64 {
    let now = clock_gettime(ClockId::Monotonic);
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

pub fn announce() {
    let changes = CHANGES.get();
    let mut state = lock(&changes.state);
    state.count += 1;
    // Notifying is a system call, even if nobody waits.
    if state.sleepers > 0 {
        drop(state);
        changes.wake.notify_all();
    }
}

/// Calls `ready` after each change until it gives a value or the deadline passes.
pub fn wait_until<T>(
    deadline_ns: i64,
    involves_other_processes: bool,
    mut ready: impl FnMut() -> Option<T>,
) -> Option<T> {
    let changes = CHANGES.get();
    loop {
        let seen = lock(&changes.state).count;
        if let Some(value) = ready() {
            return Some(value);
        }
        let left = Duration::from_nanos(u64::try_from(deadline_ns.saturating_sub(now_ns())).ok()?);
        let sleep = left.min(if involves_other_processes {
            FOREIGN_POLL
        } else {
            LONGEST_SLEEP
        });
        let mut state = lock(&changes.state);
        state.sleepers += 1;
        let woken = changes
            .wake
            .wait_timeout_while(state, sleep, |state| state.count == seen);
        woken.unwrap_or_else(PoisonError::into_inner).0.sleepers -= 1;
    }
}
