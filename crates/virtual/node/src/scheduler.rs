//! Feeds the GPU from one thread. A queue's jobs run in order; a queue that waits holds up no other.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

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
/// The GPU's thread sleeps apart from the clients, whose syncobjs change many times for each job.
static JOB_MAY_BE_READY: PerProcess<Condvar> = PerProcess::new();

pub fn enqueue(job: Job) -> Result<()> {
    let mut scheduler = lock(SCHEDULER.get());
    if !scheduler.started {
        let settings = settings::current()?;
        sync::spawn("russet-gpu", move || serve(Executor::new(settings)))?;
        scheduler.started = true;
    }
    let (done, mut blockers) = (job.done.clone(), job.waits.clone());
    blockers.retain(Fence::is_pending);
    scheduler.jobs.push_back(job);
    // Work that is in the capture when its call returns cannot be lost in a crash.
    let is_blocked = |job: &Job| job.waits.iter().any(Fence::is_pending);
    let waits = recording::is_wanted() && !scheduler.jobs.iter().any(is_blocked);
    drop(scheduler);
    if blockers.is_empty() {
        JOB_MAY_BE_READY.get().notify_one();
    }
    for fence in blockers {
        fence.then(|_| {
            // The thread has either yet to look at the fence, or is asleep.
            drop(lock(SCHEDULER.get()));
            JOB_MAY_BE_READY.get().notify_one();
        });
    }
    if waits {
        done.wait();
    }
    Ok(())
}

fn serve(mut executor: Executor) {
    loop {
        executor.run(next_job());
    }
}

fn next_job() -> Job {
    let mut scheduler = lock(SCHEDULER.get());
    loop {
        if let Some(job) = scheduler.take_ready() {
            return job;
        }
        scheduler =
            (JOB_MAY_BE_READY.get().wait(scheduler)).unwrap_or_else(PoisonError::into_inner);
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
