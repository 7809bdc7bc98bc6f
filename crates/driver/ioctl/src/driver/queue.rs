//! A queue's jobs, from their submission to their fences.
//!
//! Invariant: fences signal in order, each after all that its job waits for, whatever the outcome.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use russet_kernel::{Command, Device, Error, QueueId, VmId};

use super::objects::Ticket;
use crate::check::Work;
use crate::{Errno, Fence, Host, Result, Wait};

/// A client that is this far ahead of the GPU has to wait.
const MOST_JOBS: usize = 1024;

/// A command, and the firmware's addresses for the start and end times of each of its stages.
pub type Timed = (Work, [[u64; 2]; 2]);

pub struct Queue<H: Host> {
    pub id: QueueId,
    pub vm: VmId,
    timeline: u64,
    jobs: VecDeque<Job<H>>,
}

struct Job<H: Host> {
    ticket: Ticket,
    waits: Vec<H::Wait>,
    commands: Vec<Timed>,
    /// How many commands the core has been given, and how many it has given back.
    started: usize,
    finished: usize,
    /// After the first error, no more commands start.
    outcome: Result<()>,
    fence: H::Fence,
}

impl<H: Host> Queue<H> {
    pub fn new(device: &mut Device<H::Bus>, vm: VmId, usc_base: u64) -> Result<Self> {
        Ok(Self {
            id: device.create_queue(vm, usc_base)?,
            vm,
            timeline: H::Fence::new_timeline(),
            jobs: VecDeque::new(),
        })
    }

    pub fn push(
        &mut self,
        ticket: Ticket,
        commands: Vec<Timed>,
        waits: Vec<H::Wait>,
    ) -> Result<H::Fence> {
        if self.jobs.len() >= MOST_JOBS {
            return Err(Errno::AGAIN);
        }
        self.jobs.try_reserve(1)?;
        let fence = H::Fence::new(self.timeline, ticket)?;
        self.jobs.push_back(Job {
            ticket,
            waits,
            commands,
            started: 0,
            finished: 0,
            outcome: Ok(()),
            fence: fence.clone(),
        });
        Ok(fence)
    }

    pub fn oldest_job(&self) -> Option<Ticket> {
        self.jobs.front().map(|job| job.ticket)
    }

    /// Gives the core the commands that are ready, each under `name`, until it is full.
    /// `failure` takes the reason for a refusal.
    pub fn start_commands(
        &mut self,
        device: &mut Device<H::Bus>,
        name: russet_kernel::Fence,
        failure: &mut Option<Error>,
    ) {
        for job in &mut self.jobs {
            job.waits.retain(|wait| !wait.is_over());
            if !job.waits.is_empty() {
                return;
            }
            while let Some(command) = job.next_command() {
                match device.submit(self.id, command, name) {
                    Ok(()) => job.started += 1,
                    Err(Error::Busy) => return,
                    Err(Error::Faulted) => job.outcome = Err(Errno::CANCELED),
                    Err(error) => (job.outcome, *failure) = (Err(error.into()), Some(error)),
                }
            }
        }
    }

    /// Notes the end of the oldest command in flight.
    pub fn finish_command(&mut self, outcome: Result<()>) {
        if let Some(job) = self.jobs.iter_mut().find(|job| job.finished < job.started) {
            job.finished += 1;
            job.outcome = job.outcome.and(outcome);
        }
    }

    pub fn signal_finished_jobs(&mut self) {
        while let Some(job) = self.jobs.front().filter(|job| job.is_finished()) {
            job.fence.signal(job.outcome);
            self.jobs.pop_front();
        }
    }

    /// Gives up the commands that the firmware has not got yet.
    pub fn cancel(&mut self) {
        for job in &mut self.jobs {
            if job.next_command().is_some() {
                job.outcome = Err(Errno::CANCELED);
            }
        }
    }
}

/// A queue still has jobs at its end only if the device is going away.
impl<H: Host> Drop for Queue<H> {
    fn drop(&mut self) {
        for job in &self.jobs {
            job.fence.signal(Err(Errno::NODEV));
        }
    }
}

impl<H: Host> Job<H> {
    fn next_command(&self) -> Option<Command<'_>> {
        self.outcome.ok()?;
        Some(match self.commands.get(self.started)? {
            (Work::Render(render), times) => Command::Render(render, *times),
            (Work::Compute(compute), [times, _]) => Command::Compute(compute, *times),
        })
    }

    fn is_finished(&self) -> bool {
        self.waits.is_empty() && self.finished == self.started && self.next_command().is_none()
    }
}
