//! Runs submissions on the virtual GPU and reports what goes wrong.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use russet_gpu::{Chip, Gpu};
use russet_uapi::asahi::{CmdCompute, CmdRender};

use crate::buffer::Buffer;
use crate::client::Queue;
use crate::per_process::lock;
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

pub enum Work {
    Render(Box<CmdRender>),
    Compute(CmdCompute),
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
    route: Route,
    submissions: u64,
    abort_on_fault: bool,
}

impl Executor {
    pub fn new(settings: &Settings) -> Self {
        let gpu = Gpu::new(settings.gpu.clone());
        Self {
            route: match settings.gpu.chip {
                Chip::A18Pro if !settings.direct => Route::Stack(Box::new(Stack::new(gpu))),
                _ => Route::Direct(Box::new(gpu)),
            },
            submissions: 0,
            abort_on_fault: settings.abort_on_fault,
        }
    }

    pub fn run(&mut self, job: Job) {
        self.submissions += 1;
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
        job.done.signal(status);
    }

    fn execute(&mut self, queue: &Arc<Queue>, command: &Command, number: usize) -> Status {
        let (fault, gpu) = match &mut self.route {
            Route::Direct(gpu) => (execute_directly(gpu, queue, command), &**gpu),
            Route::Stack(stack) => (stack.execute(queue, command), stack.gpu()),
        };
        let place = format_args!("submission {}, command {number}", self.submissions);
        for warning in gpu.take_warnings() {
            report(format_args!("GPU warning in {place}: {warning}"));
        }
        let done = gpu.take_statistics();
        Counters::current().add(Totals {
            submissions: 0,
            renders: done.renders,
            dispatches: done.dispatches,
            partial_renders: done.partial_renders,
            instructions: done.instructions,
            faults: fault.is_some().into(),
            warnings: done.warnings,
        });
        if let Some(fault) = &fault {
            report(format_args!(
                "GPU fault in {place}: {fault}. The device is lost."
            ));
            queue.vm.lost.store(true, Ordering::Relaxed);
        }
        if self.abort_on_fault && (fault.is_some() || done.warnings > 0) {
            std::process::abort();
        }
        fault.map_or(Ok(()), |_| Err(Errno::IO))
    }
}

/// Says what went wrong.
fn execute_directly(gpu: &Gpu, queue: &Queue, command: &Command) -> Option<String> {
    let space = lock(&queue.vm.space).clone();
    write_stamps(&command.start);
    let outcome = catch_unwind(AssertUnwindSafe(|| match &command.work {
        Work::Render(render) => gpu.render(&space, queue.usc_base, render),
        Work::Compute(compute) => gpu.compute(&space, queue.usc_base, compute),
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
