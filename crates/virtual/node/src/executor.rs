//! Runs submissions on the virtual GPU and reports what goes wrong.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use russet_capture::Tap;
pub use russet_capture::Work;
use russet_gpu::{Chip, Gpu};
use russet_memory::AddressSpace;

use crate::buffer::Buffer;
use crate::client::Queue;
use crate::recording::Recording;
use crate::stack::Stack;
use crate::sync::{self, Fence, Status};
use crate::{Counters, Errno, Settings, Totals, report};

pub struct Job {
    pub queue: Arc<Queue>,
    pub commands: Vec<Command>,
    pub waits: Vec<Fence>,
    pub done: Fence,
}

pub struct Command {
    pub work: Work,
    pub start: Vec<Stamp>,
    pub end: Vec<Stamp>,
}

/// Where a timestamp goes.
pub struct Stamp {
    pub buffer: Arc<Buffer>,
    pub offset_bytes: u64,
}

/// How commands reach the GPU.
enum Route {
    Direct(Box<Gpu>),
    Stack(Box<Stack>),
}

pub struct Executor {
    settings: &'static Settings,
    route: Route,
    recording: Recording,
    submissions: u64,
}

/// Whether the chip has a kernel core and a firmware model.
pub fn has_firmware(chip: Chip) -> bool {
    russet_kernel::Chip::from_uapi(chip).is_some()
}

impl Route {
    fn new(settings: &Settings, tap: Weak<Tap>) -> Self {
        let gpu = Gpu::new(settings.gpu.clone());
        match has_firmware(settings.gpu.chip) && !settings.direct {
            true => Self::Stack(Box::new(Stack::new(gpu, tap))),
            false => Self::Direct(Box::new(gpu)),
        }
    }
}

impl Executor {
    pub fn new(settings: &'static Settings) -> Self {
        Self {
            settings,
            route: Route::new(settings, Weak::new()),
            recording: Recording::new(settings),
            submissions: 0,
        }
    }

    pub fn run(&mut self, job: Job) {
        self.submissions += 1;
        let renders = |command: &Command| matches!(command.work, Work::Render(_));
        if let Some(tap) = self
            .recording
            .begin_submission(self.submissions, job.commands.iter().any(renders))
        {
            self.route = Route::new(self.settings, tap);
        }
        Counters::current().add(Totals {
            submissions: 1,
            ..Totals::default()
        });
        let status = match job.queue.vm.lost.load(Ordering::Relaxed) {
            true => Err(Errno::CANCELED),
            false => job
                .commands
                .iter()
                .zip(1..)
                .try_for_each(|(command, number)| self.execute(&job.queue, command, number)),
        };
        self.recording.end_submission();
        job.done.signal(status);
    }

    fn execute(&mut self, queue: &Arc<Queue>, command: &Command, number: usize) -> Status {
        let fault = self
            .recording
            .execute(queue, &command.work, |space| match &mut self.route {
                Route::Direct(gpu) => execute_directly(gpu, queue, space, command),
                Route::Stack(stack) => stack.execute(queue, space, command),
            });
        let gpu = match &self.route {
            Route::Direct(gpu) => gpu,
            Route::Stack(stack) => stack.gpu(),
        };
        let place = format_args!("submission {}, command {number}", self.submissions);
        for warning in gpu.take_warnings() {
            report(format_args!("GPU warning in {place}: {warning}"));
        }
        let done = gpu.take_statistics();
        Counters::current().add(Totals {
            renders: done.renders,
            dispatches: done.dispatches,
            partial_renders: done.partial_renders,
            instructions: done.instructions,
            draw_instructions: done.draw_instructions,
            interface_instructions: done.interface_instructions,
            faults: fault.is_some().into(),
            warnings: done.warnings,
            ..Totals::default()
        });
        if let Some(fault) = &fault {
            report(format_args!(
                "GPU fault in {place}: {fault}. The device is lost."
            ));
            queue.vm.lost.store(true, Ordering::Relaxed);
        }
        if self.settings.abort_on_fault && (fault.is_some() || done.warnings > 0) {
            self.recording.end_submission();
            std::process::abort();
        }
        fault.map_or(Ok(()), |_| Err(Errno::IO))
    }
}

/// Says what went wrong.
fn execute_directly(
    gpu: &Gpu,
    queue: &Queue,
    space: &AddressSpace,
    command: &Command,
) -> Option<String> {
    write_stamps(&command.start);
    let outcome = catch_unwind(AssertUnwindSafe(|| match &command.work {
        Work::Render(render) => gpu.render(space, queue.usc_base, render),
        Work::Compute(compute) => gpu.compute(space, queue.usc_base, compute),
    }));
    write_stamps(&command.end);
    match outcome {
        Ok(result) => result.err().map(|fault| fault.to_string()),
        Err(_) => Some("the model itself failed, which is a bug in Russet".into()),
    }
}

fn write_stamps(stamps: &[Stamp]) {
    stamps.iter().for_each(|stamp| {
        stamp
            .buffer
            .write_u64(stamp.offset_bytes, sync::now_ns().cast_unsigned())
    });
}
