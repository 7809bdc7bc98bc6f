//! The wires between the kernel core and the firmware model.

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};
use std::time::Duration;

use russet_firmware::{Firmware, Memory};
use russet_firmware_abi::mailbox::Block;
use russet_firmware_abi::uat::Physical;
use russet_kernel::Bus;

#[derive(Clone)]
pub struct Board {
    pub firmware: Arc<Firmware>,
    pub memory: Arc<Memory>,
}

impl Bus for Board {
    fn read_register(&self, block: Block, offset: u32) -> u64 {
        self.firmware.read_register(block, offset)
    }

    fn write_register(&self, block: Block, offset: u32, value: u64) {
        self.firmware.write_register(block, offset, value);
    }

    fn allocate(&self, size_bytes: u64) -> Option<Physical> {
        self.memory.allocate(size_bytes)
    }

    fn free(&self, start: Physical, _: u64) {
        self.memory.detach(start);
    }

    fn read(&self, at: Physical, into: &mut [u8]) {
        self.memory.read(at, into);
    }

    fn write(&self, at: Physical, bytes: &[u8]) {
        self.memory.write(at, bytes);
    }

    fn barrier(&self) {
        fence(Ordering::SeqCst);
    }

    fn invalidate(&self, context: u8, va: u64, size_bytes: u64) {
        self.firmware.invalidate(context, va, size_bytes);
    }

    fn pause(&self) {
        std::thread::sleep(Duration::from_millis(1));
    }
}
