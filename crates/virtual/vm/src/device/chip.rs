//! The chip while it has power: the firmware model, and the thread on which it feeds the GPU.

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use russet_egpu::host::Notifier;
use russet_firmware::{Firmware, Memory, Report};
use russet_firmware_abi::mailbox::{Block, Instance, coprocessor};
use russet_gpu::{Config, Gpu};

use super::{Totals, lock};

/// How long the tiler waits for its driver, whose processor is emulated and may get little time.
const PATIENCE: Duration = Duration::from_secs(60);

/// What leads out of the chip, and outlasts it.
pub struct Wires {
    pub interrupt: Mutex<Option<Notifier>>,
    pub totals: Mutex<Totals>,
    pub say: fn(&str),
}

pub fn clock_ns() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

/// Dropping it returns once the GPU has stopped.
pub struct Chip {
    pub firmware: Arc<Firmware>,
    wires: Arc<Wires>,
    worker: Option<(SyncSender<()>, JoinHandle<()>)>,
}

impl Chip {
    pub fn power_on(config: Config, memory: Arc<Memory>, wires: Arc<Wires>) -> Self {
        let firmware = Arc::new(Firmware::new(Gpu::new(config), memory, clock_ns));
        firmware.set_patience(PATIENCE);
        let (wake, wakes) = mpsc::sync_channel(1);
        let thread = std::thread::spawn({
            let (firmware, wires) = (firmware.clone(), wires.clone());
            move || {
                for () in wakes {
                    firmware.run(&|| {
                        wires.account(&firmware);
                        wires.raise();
                    });
                    wires.account(&firmware);
                }
            }
        });
        Self {
            firmware,
            wires,
            worker: Some((wake, thread)),
        }
    }

    pub fn write(&self, block: Block, offset: u32, value: u64) {
        self.firmware.write_register(block, offset, value);
        if block == Block::Gpu || offset == coprocessor::SEND {
            return;
        }
        // An answer must not wait for the job that is running.
        if self.firmware.is_interrupting() {
            self.wires.raise();
        }
        if let Some((wake, _)) = &self.worker {
            _ = wake.try_send(());
        }
    }
}

impl Drop for Chip {
    fn drop(&mut self) {
        for instance in Instance::ALL {
            self.firmware
                .write_register(Block::Coprocessor(instance), coprocessor::CONTROL, 0);
        }
        if let Some((wake, thread)) = self.worker.take() {
            drop(wake);
            _ = thread.join();
        }
    }
}

impl Wires {
    fn raise(&self) {
        lock(&self.interrupt).iter().for_each(Notifier::raise);
    }

    fn account(&self, firmware: &Firmware) {
        let (done, reports) = (firmware.gpu().take_statistics(), firmware.take_reports());
        let mut totals = lock(&self.totals);
        totals.renders += done.renders;
        totals.dispatches += done.dispatches;
        totals.partial_renders += done.partial_renders;
        totals.instructions += done.instructions;
        totals.warnings += done.warnings;
        for warning in firmware.gpu().take_warnings() {
            (self.say)(&format!("GPU warning: {warning}"));
        }
        for report in reports {
            let (count, kind) = match report {
                Report::Mistake(_) => (&mut totals.mistakes, "the firmware found a mistake"),
                _ => (&mut totals.faults, "GPU fault"),
            };
            *count += 1;
            (self.say)(&format!("{kind}: {report}"));
        }
    }
}
