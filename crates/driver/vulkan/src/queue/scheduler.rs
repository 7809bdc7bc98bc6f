//! Hands jobs to the kernel in order, and notices when the GPU abandons one.
//!
//! Vulkan lets a submission wait for a timeline value that nothing signals yet; the kernel does
//! not. Such a job, and all after it, wait in a list that a thread drains.
//!
//! Invariants: jobs launch in the order of their serial numbers, each signals its number on the
//! progress timeline, and a lost device stays lost.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::JoinHandle;

use russet_commands::Recorder;
use russet_drm::{Command, Deadline, FenceStatus, SyncPoint, Syncobj, WaitFor};

use crate::error::{Error, Result};
use crate::lock;
use crate::sync::Dependency;

/// How long a wait goes without looking for a lost device, whose fences may never signal.
const LOSS_CHECK_NS: u64 = 100_000_000;

#[derive(Default)]
struct Job {
    waits: Vec<Dependency>,
    commands: Vec<Command>,
    signals: Vec<Dependency>,
}

impl Job {
    /// The waits that may have no fence yet.
    fn timeline_waits(&self) -> Vec<Dependency> {
        self.waits
            .iter()
            .filter(|wait| wait.value > 0)
            .cloned()
            .collect()
    }
}

struct State {
    kernel: russet_drm::Queue,
    last_serial: u64,
    deferred: VecDeque<Job>,
    drainer: Option<JoinHandle<()>>,
    /// The fence of each submission whose outcome has not been read, oldest first.
    unchecked: VecDeque<(u64, Syncobj)>,
    spare: Vec<Syncobj>,
}

pub struct Scheduler {
    device: Arc<russet_drm::Device>,
    progress: Arc<Syncobj>,
    /// Stands in for the commands of a job that only synchronises.
    nothing: Recorder,
    state: Mutex<State>,
    loss: OnceLock<String>,
}

/// Gathers waits, commands and signals into as few jobs as their order allows.
pub struct Submission<'a> {
    scheduler: &'a Arc<Scheduler>,
    state: MutexGuard<'a, State>,
    job: Job,
}

impl Submission<'_> {
    /// Holds back what follows, but not what came before.
    pub fn wait(&mut self, dependency: Dependency) -> Result {
        if !self.job.commands.is_empty() || !self.job.signals.is_empty() {
            self.flush()?;
        }
        self.job.waits.push(dependency);
        Ok(())
    }

    pub fn commands(&mut self) -> &mut Vec<Command> {
        &mut self.job.commands
    }

    /// Signals what `dependency` gives for the serial number of the current job.
    pub fn signal(&mut self, dependency: impl FnOnce(u64) -> Dependency) {
        self.job
            .signals
            .push(dependency(self.state.last_serial + 1));
    }

    fn flush(&mut self) -> Result {
        self.scheduler
            .enqueue(&mut self.state, std::mem::take(&mut self.job))
    }

    /// Gives the serial number after which everything so far has run.
    pub fn finish(mut self) -> Result<u64> {
        let Job {
            waits,
            commands,
            signals,
        } = &self.job;
        if !(waits.is_empty() && commands.is_empty() && signals.is_empty()) {
            self.flush()?;
        }
        Ok(self.state.last_serial)
    }
}

fn points(dependencies: &[Dependency]) -> Vec<SyncPoint> {
    dependencies.iter().map(Dependency::point).collect()
}

impl Scheduler {
    pub fn new(device: &Arc<russet_drm::Device>, mut nothing: Recorder) -> Result<Arc<Self>> {
        nothing.nothing();
        nothing.finish()?;
        let state = State {
            kernel: russet_drm::Queue::new(device)?,
            last_serial: 0,
            deferred: VecDeque::new(),
            drainer: None,
            unchecked: VecDeque::new(),
            spare: Vec::new(),
        };
        Ok(Arc::new(Self {
            device: device.clone(),
            progress: Arc::new(Syncobj::new(device, false)?),
            nothing,
            state: Mutex::new(state),
            loss: OnceLock::new(),
        }))
    }

    /// Starts a submission, unless the device is lost.
    pub fn begin(self: &Arc<Self>) -> Result<Submission<'_>> {
        let mut state = lock(&self.state);
        self.read_outcomes(&mut state)?;
        Ok(Submission {
            scheduler: self,
            state,
            job: Job::default(),
        })
    }

    fn enqueue(self: &Arc<Self>, state: &mut State, mut job: Job) -> Result {
        job.signals.push(self.progress_at(state.last_serial + 1));
        if !state.deferred.is_empty() {
            state.deferred.push_back(job);
        } else if self.device.wait(
            &points(&job.timeline_waits()),
            WaitFor::AllSubmitted,
            Deadline::NOW,
        )? {
            self.launch(state, &job)?;
        } else {
            let scheduler = self.clone();
            let thread = std::thread::Builder::new().name("russet-queue".into());
            let drainer = thread
                .spawn(move || scheduler.drain())
                .map_err(Error::Thread)?;
            // The last thread saw an empty list, so it has ended or is about to.
            state.drainer.replace(drainer).map(JoinHandle::join);
            state.deferred.push_back(job);
        }
        state.last_serial += 1;
        Ok(())
    }

    fn progress_at(&self, serial: u64) -> Dependency {
        Dependency {
            syncobj: self.progress.clone(),
            value: serial,
        }
    }

    /// A long job takes several submissions, each with a fence of its own that tells its outcome.
    fn launch(&self, state: &mut State, job: &Job) -> Result {
        let serial = job.signals.last().map_or(0, |progress| progress.value);
        let commands = if job.commands.is_empty() {
            self.nothing.commands()
        } else {
            &job.commands
        };
        let mut waits = points(&job.waits);
        let mut parts = commands.chunks(state.kernel.max_commands()).peekable();
        while let Some(part) = parts.next() {
            let outcome = match state.spare.pop() {
                Some(syncobj) => syncobj,
                None => Syncobj::new(&self.device, false)?,
            };
            let mut signals = if parts.peek().is_none() {
                points(&job.signals)
            } else {
                Vec::new()
            };
            signals.push(outcome.point(0));
            let launched = state
                .kernel
                .submit(part, &std::mem::take(&mut waits), &signals);
            launched.map_err(|error| self.lose(error.to_string()))?;
            state.unchecked.push_back((serial, outcome));
        }
        Ok(())
    }

    /// Launches deferred jobs until none is left or the device is lost.
    fn drain(&self) {
        let mut state = lock(&self.state);
        while let Some(waits) = state.deferred.front().map(Job::timeline_waits) {
            drop(state);
            let ready = self.wait_in_slices(
                &waits,
                WaitFor::AllSubmitted,
                Deadline::NEVER,
                Self::refuse_if_lost,
            );
            state = lock(&self.state);
            let job = state.deferred.pop_front().unwrap_or_default();
            if let Err(error) = ready.and_then(|_| self.launch(&mut state, &job)) {
                self.lose(error.to_string());
                state.deferred.clear();
            }
        }
    }

    /// Waits for `dependencies`, and gives false at the deadline. Fails if the device is lost.
    pub fn wait(
        &self,
        dependencies: &[Dependency],
        until: WaitFor,
        deadline: Deadline,
    ) -> Result<bool> {
        self.wait_in_slices(dependencies, until, deadline, Self::check)
    }

    fn wait_in_slices(
        &self,
        dependencies: &[Dependency],
        until: WaitFor,
        deadline: Deadline,
        check: fn(&Self) -> Result,
    ) -> Result<bool> {
        let points = points(dependencies);
        loop {
            let slice = deadline.min(Deadline::after_ns(LOSS_CHECK_NS));
            let reached = self.device.wait(&points, until, slice)?;
            check(self)?;
            if reached || slice == deadline {
                return Ok(reached);
            }
        }
    }

    fn wait_for_serial(&self, serial: u64, until: WaitFor, deadline: Deadline) -> Result<bool> {
        let waits = (serial > 0).then(|| self.progress_at(serial));
        self.wait(waits.as_slice(), until, deadline)
    }

    /// Waits until the job numbered `serial` has run.
    pub fn wait_until_done(&self, serial: u64) -> Result {
        self.wait_for_serial(serial, WaitFor::All, Deadline::NEVER)
            .map(drop)
    }

    /// Waits until the kernel has the job numbered `serial`.
    pub fn wait_until_launched(&self, serial: u64) -> Result {
        self.wait_for_serial(serial, WaitFor::AllSubmitted, Deadline::NEVER)
            .map(drop)
    }

    pub fn wait_idle(&self) -> Result {
        self.wait_idle_until(Deadline::NEVER).map(drop)
    }

    /// Waits for all that has been submitted, and gives false at the deadline.
    pub fn wait_idle_until(&self, deadline: Deadline) -> Result<bool> {
        let serial = lock(&self.state).last_serial;
        self.wait_for_serial(serial, WaitFor::All, deadline)
    }

    /// Fails if the device is lost.
    pub fn check(&self) -> Result {
        self.read_outcomes(&mut lock(&self.state))
    }

    fn read_outcomes(&self, state: &mut State) -> Result {
        self.refuse_if_lost()?;
        let finished = if state.unchecked.is_empty() {
            0
        } else {
            self.progress.value()?
        };
        while let Some((serial, outcome)) = state
            .unchecked
            .pop_front_if(|(serial, _)| *serial <= finished)
        {
            if let FenceStatus::Failed(errno) = outcome.status()? {
                let cause = std::io::Error::from_raw_os_error(errno);
                return Err(self.lose(format!("the GPU abandoned submission {serial}: {cause}")));
            }
            state.spare.push(outcome);
        }
        Ok(())
    }

    fn refuse_if_lost(&self) -> Result {
        match self.loss.get() {
            Some(_) => Err(Error::Refused(ash::vk::Result::ERROR_DEVICE_LOST)),
            None => Ok(()),
        }
    }

    fn lose(&self, cause: String) -> Error {
        Error::DeviceLost(self.loss.get_or_init(|| cause).clone())
    }

    /// Abandons deferred jobs and ends their thread.
    pub fn shut_down(&self) {
        self.lose("the device was destroyed".into());
        let drainer = lock(&self.state).drainer.take();
        drainer.map(JoinHandle::join);
    }
}
