//! Plays the kernel's part towards the firmware model, from recorded events.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use russet_capture::limits::FIRMWARE_BYTES;
use russet_capture::{BusEvent, Command};
use russet_firmware::{Firmware, Memory};
use russet_gpu::{Config, Gpu};

use super::{Watcher, model_outcome};
use crate::memory::{Buffers, HostMemory};
use crate::{Error, Outcome, Result};

pub struct Board {
    firmware: Firmware,
    memory: Arc<Memory>,
    buffers: Buffers<HostMemory>,
    /// The size of each block that the kernel has allocated, by its address.
    allocated: HashMap<u64, u64>,
}

/// The kernel's side of one command.
struct Kernel<'a> {
    firmware: &'a Firmware,
    memory: &'a Memory,
    buffers: &'a Buffers<HostMemory>,
    allocated: &'a mut HashMap<u64, u64>,
    /// Those that have not happened yet.
    events: &'a [BusEvent],
    /// The first sign that the firmware has not answered as it did in the recording.
    surprise: Option<String>,
    failure: Result<()>,
}

impl Board {
    pub fn new(config: &Config) -> Self {
        let memory = Arc::new(Memory::new());
        // A clock that stands still keeps replays alike. Zero would mean that work never ran.
        let firmware = Firmware::new(Gpu::new(config.clone()), memory.clone(), || 1);
        Self {
            firmware,
            memory,
            buffers: Buffers::default(),
            allocated: HashMap::new(),
        }
    }

    pub fn run(&mut self, command: &Command, watcher: Watcher) -> Result<Outcome> {
        self.buffers.load(&command.memory, HostMemory::new)?;
        let kernel = Mutex::new(Kernel {
            firmware: &self.firmware,
            memory: &self.memory,
            buffers: &self.buffers,
            allocated: &mut self.allocated,
            events: &command.bus,
            surprise: None,
            failure: Ok(()),
        });
        loop {
            let mark = lock(&kernel).pass_next_mark();
            match mark {
                Some(BusEvent::Run) => {
                    watcher(&self.firmware, &self.memory);
                    self.firmware.run(&|| lock(&kernel).answer_interrupt());
                }
                Some(_) => {}
                None => break,
            }
        }
        let Kernel {
            surprise, failure, ..
        } = kernel.into_inner().unwrap_or_else(PoisonError::into_inner);
        failure?;
        let mut outcome = model_outcome(
            self.firmware.gpu(),
            self.firmware.take_reports(),
            self.buffers.take_changes(),
        );
        outcome
            .warnings
            .extend(surprise.filter(|_| outcome.fault.is_none()));
        Ok(outcome)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_mark(event: &BusEvent) -> bool {
    matches!(event, BusEvent::Run | BusEvent::Interrupt | BusEvent::Idle)
}

impl<'a> Kernel<'a> {
    fn pass_next_mark(&mut self) -> Option<&'a BusEvent> {
        self.act();
        self.events.split_off_first()
    }

    fn answer_interrupt(&mut self) {
        if let [BusEvent::Interrupt, rest @ ..] = self.events {
            self.events = rest;
            self.act();
        }
    }

    /// Does all that comes before the next mark.
    fn act(&mut self) {
        while let Some((event, rest)) = self
            .events
            .split_first()
            .filter(|(event, _)| !is_mark(event))
        {
            self.events = rest;
            if let Err(error) = self.apply(event) {
                (self.failure, self.events) = (Err(error), &[]);
            }
        }
    }

    fn apply(&mut self, event: &BusEvent) -> Result<()> {
        match *event {
            BusEvent::Allocate { at, size_bytes } => {
                FIRMWARE_BYTES.check(
                    self.allocated
                        .values()
                        .sum::<u64>()
                        .saturating_add(size_bytes),
                )?;
                self.memory
                    .attach_at(at, Arc::new(HostMemory::new(size_bytes)?))
                    .ok_or(Error::BadBus)?;
                self.allocated.insert(at.0, size_bytes);
            }
            BusEvent::Attach { at, buffer } => self
                .memory
                .attach_at(at, self.buffers.get(buffer)?.clone())
                .ok_or(Error::BadBus)?,
            BusEvent::Detach { at } => {
                self.memory.detach(at);
                self.allocated.remove(&at.0);
            }
            BusEvent::Write { at, ref bytes } => self
                .memory
                .write(at, bytes)
                .then_some(())
                .ok_or(Error::BadBus)?,
            BusEvent::WriteRegister {
                block,
                offset,
                value,
            } => self.firmware.write_register(block, offset, value),
            BusEvent::ReadRegister {
                block,
                offset,
                value,
            } => {
                let found = self.firmware.read_register(block, offset);
                if found != value && self.surprise.is_none() {
                    self.surprise = Some(format!(
                        "register {offset:#x} of {block:?} reads {found:#x}, but was recorded as {value:#x}"
                    ));
                }
            }
            BusEvent::Invalidate {
                context,
                va,
                size_bytes,
            } => self.firmware.invalidate(context, va, size_bytes),
            BusEvent::Run | BusEvent::Interrupt | BusEvent::Idle => {}
        }
        Ok(())
    }
}
