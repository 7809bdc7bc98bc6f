//! The device as its host sees it, and the loop that feeds the GPU.
//!
//! Invariant: the state is unlocked while the GPU runs and while the host is waited for, so the
//! host may use the registers at any time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use russet_firmware_abi::Chip;
use russet_firmware_abi::channel::{Completion, GrowthRequest, Restart, event};
use russet_firmware_abi::mailbox::{Block, Instance};
use russet_firmware_abi::queue::Kick;
use russet_firmware_abi::render::USC_BASE;
use russet_gpu::{Fault, Gpu, VertexMemory};
use russet_memory::{AddressSpace, GpuVa};
use russet_uapi::asahi::CmdRender;

use crate::control::Growth;
use crate::coprocessor::Coprocessor;
use crate::decode::check_terminator;
use crate::mistake::{Mistake, Result, Symptom};
use crate::queues::Job;
use crate::state::State;
use crate::translation::View;
use crate::vertex_buffer::VertexBuffer;
use crate::{Memory, Snapshot, Work, m4};

/// How often the tiler asks for an answer before it times out.
const PATIENCE: u32 = 1000;
const SUBPIPES: u32 = 64;

#[derive(Debug, thiserror::Error)]
pub enum Report {
    #[error(transparent)]
    Mistake(Mistake),
    #[error(transparent)]
    Fault(Fault),
    #[error("the model itself failed, which is a bug in Russet")]
    Panic,
}

/// A failure that the next job suffers through no mistake of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Injection {
    Crash,
    /// The job finishes, and the host is not told.
    LostEvent,
    /// Neither it nor anything after it ever finishes.
    Stall,
}

pub struct Firmware {
    gpu: Gpu,
    clock_ns: fn() -> u64,
    state: Mutex<State>,
    patience: OnceLock<Duration>,
    /// The host has answered a request for growth, or stopped the firmware.
    answered: Condvar,
}

/// Why a job did not run to its end.
enum Failure {
    Mistake(Mistake),
    /// The GPU needs a reset, for a reason that has been reported.
    Reset,
}

impl From<Mistake> for Failure {
    fn from(mistake: Mistake) -> Self {
        Self::Mistake(mistake)
    }
}

impl Firmware {
    /// The coprocessors start out stopped. An M4 adds its cursor registers to `memory`.
    ///
    /// # Panics
    /// If the GPU is of a chip whose firmware is not known.
    pub fn new(gpu: Gpu, memory: Arc<Memory>, clock_ns: fn() -> u64) -> Self {
        let chip =
            Chip::from_uapi(gpu.config().chip).expect("only Apple9 chips have a firmware model");
        if chip == Chip::M4 {
            m4::attach_cursors(&memory);
        }
        Self {
            gpu,
            clock_ns,
            state: Mutex::new(State::new(chip, View(memory))),
            patience: OnceLock::new(),
            answered: Condvar::new(),
        }
    }

    /// How long the tiler waits for a host that answers from another thread. The first call counts.
    pub fn set_patience(&self, patience: Duration) {
        self.patience.get_or_init(|| patience);
    }

    pub fn chip(&self) -> Chip {
        self.state().chip
    }

    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    pub fn read_register(&self, block: Block, offset: u32) -> u64 {
        let mut state = self.state();
        match block {
            Block::Gpu => match m4::cursor_register(state.chip, offset) {
                Some(at) => m4::read_cursor(&state.view.0, at),
                None => state.gpu_registers.get(&offset).copied().unwrap_or(0),
            },
            Block::Coprocessor(instance) => state.coprocessors[instance as usize].read(offset),
        }
    }

    /// A message is answered before this returns. Work waits for [`Self::run`].
    pub fn write_register(&self, block: Block, offset: u32, value: u64) {
        let mut state = self.state();
        match block {
            Block::Gpu => match m4::cursor_register(state.chip, offset) {
                Some(at) => _ = state.view.0.write(at, &(value as u32).to_le_bytes()),
                None => _ = state.gpu_registers.insert(offset, value),
            },
            Block::Coprocessor(instance) => {
                let was_asking = state.growth.is_asked();
                state.write_coprocessor(instance, offset, value);
                if was_asking {
                    self.answered.notify_all();
                }
            }
        }
    }

    /// What the processor's broadcast of a TLB invalidation does.
    pub fn invalidate(&self, context: u8, va: u64, size_bytes: u64) {
        self.state()
            .tlbs
            .entry(context)
            .and_modify(|tlb| tlb.invalidate(va, size_bytes));
    }

    /// Whether a mailbox has a message for the host.
    pub fn is_interrupting(&self) -> bool {
        self.state()
            .coprocessors
            .iter()
            .any(Coprocessor::has_message)
    }

    pub fn inject(&self, injection: Injection) {
        self.state().injected.push(injection);
    }

    /// What has gone wrong since the last call.
    pub fn take_reports(&self) -> Vec<Report> {
        std::mem::take(&mut self.state().reports)
    }

    /// The work that has been accepted and has not run.
    pub fn waiting(&self) -> Vec<Work> {
        self.state()
            .queues
            .waiting()
            .map(|job| job.work.clone())
            .collect()
    }

    /// A copy of the memory that the host has given the firmware.
    pub fn snapshot(&self) -> Snapshot {
        let state = self.state();
        let roots = state
            .instances
            .iter()
            .flatten()
            .map(|initdata| initdata.root);
        Snapshot::take(state.chip, roots.collect(), &state.view.0)
    }

    /// Runs all work that is ready, from one thread at a time. After each event it calls
    /// `interrupt`, which should let the host look at its mailbox.
    pub fn run(&self, interrupt: &(dyn Fn() + Sync)) {
        while let Some((life, (kick, job))) = self.next_job() {
            let outcome = job
                .as_ref()
                .map_or(Ok(()), |job| self.execute(kick, job, interrupt));
            let mut state = self.state();
            if state.life == life {
                let finished = finish(&mut state, kick, job.and_then(|job| job.fragment), outcome);
                state.suffer(finished);
            }
            drop(state);
            if self.is_interrupting() {
                interrupt();
            }
        }
        if self.is_interrupting() {
            interrupt();
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_job(&self) -> Option<(u64, (Kick, Option<Job>))> {
        let mut state = self.state();
        let next = state.queues.next_ready().filter(|_| !state.dead)?;
        if state.take_injected(Injection::Crash) {
            state.crash(Instance::Primary, "crash injected by the model");
        }
        state.dead |= state.take_injected(Injection::Stall);
        (!state.dead).then_some((state.life, next))
    }

    fn space(&self, context: u8) -> (View, Arc<AddressSpace>) {
        let mut state = self.state();
        let view = state.view.clone();
        let space = state
            .tlbs
            .entry(context)
            .or_default()
            .space(&view.0, context);
        (view, space)
    }

    fn execute(
        &self,
        kick: Kick,
        job: &Job,
        interrupt: &(dyn Fn() + Sync),
    ) -> std::result::Result<(), Failure> {
        let ((view, space), start_ns) = (self.space(job.context), (self.clock_ns)());
        match &job.work {
            Work::Compute { command, usc_base } => {
                check_terminator(&space, command, job.pointer.from)?;
                self.drive(|gpu| gpu.compute(&space, GpuVa(*usc_base), command))?;
            }
            Work::Render(command) => self.render(kick, job, command, interrupt)?,
        }
        let times_ns = [start_ns, (self.clock_ns)()];
        for outputs in &job.outputs {
            for (at, time_ns) in outputs
                .user_times
                .iter()
                .chain(&outputs.times)
                .zip(times_ns.iter().cycle())
            {
                if at.va != 0 {
                    view.write(*at, *time_ns)?;
                }
            }
            outputs
                .stamps
                .iter()
                .try_for_each(|at| view.write(*at, outputs.stamp))?;
        }
        Ok(())
    }

    fn drive(
        &self,
        work: impl FnOnce(&Gpu) -> std::result::Result<(), Fault>,
    ) -> std::result::Result<(), Failure> {
        let report = match catch_unwind(AssertUnwindSafe(|| work(&self.gpu))) {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(fault)) => Report::Fault(fault),
            Err(_) => Report::Panic,
        };
        self.state().report(report);
        Err(Failure::Reset)
    }

    fn render(
        &self,
        kick: Kick,
        job: &Job,
        command: &CmdRender,
        interrupt: &(dyn Fn() + Sync),
    ) -> std::result::Result<(), Failure> {
        let (view, space) = self.space(job.context);
        let known = self
            .state()
            .queues
            .vertex_buffer(kick.queue_id)
            .and_then(|known| *known);
        let buffer = VertexBuffer::open(&view, &space, job.pointer, known)?;
        let shared = Mutex::new((buffer, Ok(())));
        let grow = || {
            let (buffer, outcome) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
            *outcome = self.grow(buffer, kick, job, interrupt);
            buffer.size_bytes()
        };
        let memory = VertexMemory {
            size_bytes: buffer.size_bytes(),
            grow: &grow,
        };
        let rendered =
            self.drive(|gpu| gpu.render_in(&space, GpuVa(USC_BASE), command, Some(memory)));
        let (buffer, grown) = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = self.state().queues.vertex_buffer(kick.queue_id) {
            *known = Some(buffer);
        }
        grown.and(rendered)
    }

    fn grow(
        &self,
        buffer: &mut VertexBuffer,
        kick: Kick,
        job: &Job,
        interrupt: &dyn Fn(),
    ) -> std::result::Result<(), Failure> {
        let mut state = self.state();
        let request = GrowthRequest {
            kind: event::GROWTH_REQUEST,
            context: job.context.into(),
            slot: buffer.slot,
            counter: buffer.requests,
            subpipe: u32::from(kick.queue_id) % SUBPIPES,
            halt_count: state.restarts,
        };
        buffer.requests = buffer.requests.wrapping_add(1);
        state.growth = Growth::Asked(request);
        state.post(request)?;
        drop(state);
        let pause = self.patience.get().copied().unwrap_or_default() / PATIENCE;
        for _ in 0..PATIENCE {
            interrupt();
            let waited = self
                .answered
                .wait_timeout_while(self.state(), pause, |state| state.growth.is_asked());
            let growth = waited.unwrap_or_else(PoisonError::into_inner).0.growth;
            match growth {
                Growth::Asked(_) => {}
                Growth::Answered { grew: true } => {
                    let (view, space) = self.space(job.context);
                    return Ok(buffer.take_blocks(&view, &space)?);
                }
                Growth::Answered { grew: false } => return Ok(()),
                Growth::Idle | Growth::Confused => return Err(Failure::Reset),
            }
        }
        Err(job
            .pointer
            .from
            .mistake(
                Symptom::TilerTimeout,
                "names a buffer whose request for growth got no answer",
            )
            .into())
    }
}

/// Moves the cursors past a job, whether it has run or not, and tells the host.
fn finish(
    state: &mut State,
    kick: Kick,
    fragment: Option<Kick>,
    outcome: std::result::Result<(), Failure>,
) -> Result<()> {
    let resets = match outcome {
        Ok(()) => false,
        Err(Failure::Reset) => true,
        Err(Failure::Mistake(mistake)) => {
            let times_out = mistake.symptom == Symptom::TilerTimeout;
            state.suffer::<()>(Err(mistake));
            times_out
        }
    };
    if state.dead {
        return Ok(());
    }
    if resets {
        state.restarts += 1;
        state.post(Restart {
            kind: event::RESTART,
            generation: state.restarts,
            queue_id: kick.queue_id.into(),
        })?;
    }
    let mut queues = [0; 2];
    for kick in [kick].into_iter().chain(fragment) {
        state.queues.retire(&state.view, kick)?;
        queues[usize::from(kick.queue_id / 64)] |= 1 << (kick.queue_id % 64);
    }
    match state.take_injected(Injection::LostEvent) {
        true => Ok(()),
        false => state.post(Completion {
            kind: event::COMPLETION,
            queues,
        }),
    }
}
