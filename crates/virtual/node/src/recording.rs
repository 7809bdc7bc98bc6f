//! Records this process's submissions into the capture of its run.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use russet_capture::{Context, Frames, Recorder, Submission, Tap, Work, Writer};
use russet_memory::AddressSpace;

use crate::buffer::Buffer;
use crate::client::Queue;
use crate::per_process::{PerProcess, lock};
use crate::{Counters, Settings, Totals, descriptor, report, settings};

#[derive(Clone, Debug)]
pub struct CaptureSettings {
    /// A capture that has been created and not finished.
    pub path: PathBuf,
    pub frames: Frames,
    /// Also records what the kernel core does to the firmware.
    pub firmware: bool,
}

#[derive(Default)]
struct Shared {
    /// Held while a command is recorded.
    running: Mutex<()>,
    is_over: AtomicBool,
}

static SHARED: PerProcess<Shared> = PerProcess::new();

/// Whether submissions are being recorded, or will be.
pub fn is_wanted() -> bool {
    settings::current().is_ok_and(|settings| settings.capture.is_some())
        && !SHARED.get().is_over.load(Ordering::Relaxed)
}

/// Waits until no command is being recorded, and lets none start.
pub fn pause() -> MutexGuard<'static, ()> {
    lock(&SHARED.get().running)
}

pub struct Recording {
    settings: &'static Settings,
    frame: u64,
    /// There from the first chosen frame to the last.
    open: Option<Open>,
}

struct Open {
    recorder: Recorder,
    writer: Writer,
    submission: Submission,
}

impl Recording {
    pub fn new(settings: &'static Settings) -> Self {
        Self {
            settings,
            frame: 1,
            open: None,
        }
    }

    /// Gives a tap if the firmware must now start afresh, and tell it everything.
    pub fn begin_submission(&mut self, number: u64, renders: bool) -> Option<Weak<Tap>> {
        let capture = self.settings.capture.as_ref().filter(|_| is_wanted())?;
        let frame = self.frame;
        self.frame += u64::from(renders);
        let starts = self.open.is_none() && capture.frames.contains(frame);
        if starts {
            self.open = Open::new(&capture.path, self.settings.gpu.threads)
                .map_err(|error| self.fail(error))
                .ok();
        }
        let open = self.open.as_mut()?;
        (open.submission.number, open.submission.frame) = (number, frame);
        (starts && capture.firmware).then(|| Arc::downgrade(&open.recorder.tap()))
    }

    /// Has `run` execute the work in the space that it is given, and say what went wrong.
    pub fn execute(
        &mut self,
        queue: &Queue,
        work: &Work,
        run: impl FnOnce(&Arc<AddressSpace>) -> Option<String>,
    ) -> Option<String> {
        let space = lock(&queue.vm.space).clone();
        let Some(open) = &mut self.open else {
            return run(&space);
        };
        let _running = pause();
        let context = Context {
            owner: Arc::downgrade(&queue.vm) as _,
            space: &space,
            kernel_range: queue.vm.kernel_range.clone(),
            usc_base: queue.usc_base,
            is_dry_run: self.settings.gpu.engine.is_none(),
        };
        match open.recorder.prepare(context) {
            Ok(prepared) => {
                let fault = run(prepared.space());
                open.submission
                    .commands
                    .push(prepared.finish(work.clone(), fault.clone()));
                fault
            }
            Err(error) => {
                self.fail(error);
                run(&space)
            }
        }
    }

    /// Writes what has run of the submission.
    pub fn end_submission(&mut self) {
        if let Some(Open {
            writer, submission, ..
        }) = &mut self.open
            && !submission.commands.is_empty()
        {
            let written = writer.append(submission);
            submission.commands.clear();
            written.unwrap_or_else(|error| self.fail(error));
        }
        if self
            .settings
            .capture
            .as_ref()
            .is_some_and(|capture| capture.frames.ends_before(self.frame))
        {
            self.stop();
        }
    }

    fn fail(&mut self, error: russet_capture::Error) {
        report(format_args!(
            "this process can add no more to the capture: {error}"
        ));
        Counters::current().add(Totals {
            capture_failures: 1,
            ..Totals::default()
        });
        self.stop();
    }

    fn stop(&mut self) {
        self.open = None;
        SHARED.get().is_over.store(true, Ordering::Relaxed);
    }
}

impl Open {
    fn new(path: &Path, threads: usize) -> russet_capture::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let file = descriptor::keep(file).map_err(std::io::Error::from)?;
        let name = std::fs::read_to_string("/proc/self/comm").unwrap_or_default();
        Ok(Self {
            recorder: Recorder::new(
                |size_bytes| Ok(Buffer::new(size_bytes as u64, false)?),
                threads,
            ),
            writer: Writer::join(file.into()),
            submission: Submission {
                process_name: name.trim_end().into(),
                ..Submission::default()
            },
        })
    }
}
