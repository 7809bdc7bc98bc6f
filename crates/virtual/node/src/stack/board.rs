//! The wires between the kernel core and the firmware model.

use std::sync::atomic::{Ordering, fence};
use std::sync::{Arc, Weak};
use std::time::Duration;

use russet_capture::{BusEvent, Tap};
use russet_firmware::{Firmware, Memory};
use russet_firmware_abi::mailbox::Block;
use russet_firmware_abi::uat::Physical;
use russet_kernel::Bus;
use russet_memory::Backing;

#[derive(Clone)]
pub struct Board {
    pub firmware: Arc<Firmware>,
    pub memory: Arc<Memory>,
    /// Alive while a firmware-level capture is being made.
    pub tap: Weak<Tap>,
}

impl Board {
    /// Gives a client's buffer a physical address.
    pub fn attach(&self, buffer: &Arc<dyn Backing>) -> Option<Physical> {
        let at = self.memory.attach(buffer.clone())?;
        if let Some(tap) = self.tap.upgrade() {
            tap.attached(at, buffer);
        }
        Some(at)
    }

    pub fn detach(&self, at: Physical) {
        self.note(|| BusEvent::Detach { at });
        self.memory.detach(at);
    }

    /// Lets the firmware do all the work that is ready.
    pub fn run(&self, interrupt: &(dyn Fn() + Sync)) {
        self.note(|| BusEvent::Run);
        self.firmware.run(&|| {
            self.note(|| BusEvent::Interrupt);
            interrupt();
        });
        self.note(|| BusEvent::Idle);
    }

    fn note(&self, event: impl FnOnce() -> BusEvent) {
        if let Some(tap) = self.tap.upgrade() {
            tap.note(event());
        }
    }
}

impl Bus for Board {
    fn read_register(&self, block: Block, offset: u32) -> u64 {
        let value = self.firmware.read_register(block, offset);
        self.note(|| BusEvent::ReadRegister {
            block,
            offset,
            value,
        });
        value
    }

    fn write_register(&self, block: Block, offset: u32, value: u64) {
        self.note(|| BusEvent::WriteRegister {
            block,
            offset,
            value,
        });
        self.firmware.write_register(block, offset, value);
    }

    fn allocate(&self, size_bytes: u64) -> Option<Physical> {
        let at = self.memory.allocate(size_bytes)?;
        self.note(|| BusEvent::Allocate { at, size_bytes });
        Some(at)
    }

    fn free(&self, start: Physical, _: u64) {
        self.detach(start);
    }

    fn read(&self, at: Physical, into: &mut [u8]) {
        self.memory.read(at, into);
    }

    fn write(&self, at: Physical, bytes: &[u8]) {
        self.note(|| BusEvent::Write {
            at,
            bytes: bytes.to_vec(),
        });
        self.memory.write(at, bytes);
    }

    fn barrier(&self) {
        fence(Ordering::SeqCst);
    }

    fn invalidate(&self, context: u8, va: u64, size_bytes: u64) {
        self.note(|| BusEvent::Invalidate {
            context,
            va,
            size_bytes,
        });
        self.firmware.invalidate(context, va, size_bytes);
    }

    fn pause(&self) {
        std::thread::sleep(Duration::from_millis(1));
    }
}
