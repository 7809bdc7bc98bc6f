//! Feeds the GPU from one thread. A queue's jobs run in order; a queue that waits holds up no other.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::executor::{Executor, Job};
use crate::per_process::{PerProcess, lock};
use crate::sync::{self, Fence};
use crate::{Result, recording, settings};

#[derive(Default)]
struct Scheduler {
    jobs: VecDeque<Job>,
    started: bool,
}

static SCHEDULER: PerProcess<Mutex<Scheduler>> = PerProcess::new();

pub fn enqueue(job: Job) -> Result<()> {
    let mut scheduler = lock(SCHEDULER.get());
    if !scheduler.started {
        let settings = settings::current()?;
        sync::spawn("russet-gpu", move || serve(Executor::new(settings)))?;
        scheduler.started = true;
    }
    let done = job.done.clone();
    scheduler.jobs.push_back(job);
    // Work that is in the capture when its call returns cannot be lost in a crash.
    let is_blocked = |job: &Job| job.waits.iter().any(Fence::is_pending);
    let waits = recording::is_wanted() && !scheduler.jobs.iter().any(is_blocked);
    drop(scheduler);
    sync::announce();
    if waits {
        done.wait();
    }
    Ok(())
}

fn serve(mut executor: Executor) {
    while let Some(job) = sync::wait_until(i64::MAX, false, || lock(SCHEDULER.get()).take_ready()) {
        executor.run(job);
    }
}

impl Scheduler {
    fn take_ready(&mut self) -> Option<Job> {
        let mut blocked = Vec::new();
        let index = self.jobs.iter().position(|job| {
            let queue = Arc::as_ptr(&job.queue);
            let behind = blocked.contains(&queue);
            let waiting = !behind && job.waits.iter().any(Fence::is_pending);
            blocked.extend(waiting.then_some(queue));
            !behind && !waiting
        })?;
        self.jobs.remove(index)
    }
}
