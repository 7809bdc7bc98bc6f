//! A machine with the firmware model, and the objects that Linux would supply.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use russet_firmware::{Firmware, Memory};
use russet_firmware_abi::mailbox::Block;
use russet_firmware_abi::uat::{PAGE_BYTES, Physical};
use russet_gpu::{Chip, Config, Gpu};
use russet_ioctl::{Driver, Errno, Host, Result, VmKey};
use russet_kernel::{Bus, Device, Platform};
use russet_uapi::asahi::ParamsGlobal;

use crate::heap::{exempt, permit, under_test};

pub const CHIPS: [Chip; 2] = [Chip::A18Pro, Chip::M4];
/// Buffers come in pieces of this size, which are not contiguous.
pub const PIECE_BYTES: u64 = 2 * PAGE_BYTES;

pub struct System {
    pub machine: Machine,
    pub params: ParamsGlobal,
    pub driver: Mutex<Driver<Machine>>,
}

#[derive(Clone)]
pub struct Machine {
    pub firmware: Arc<Firmware>,
    pub memory: Arc<Memory>,
    held_bytes: Arc<AtomicU64>,
}

pub fn now_ns() -> u64 {
    static TICKS: AtomicU64 = AtomicU64::new(1);
    TICKS.fetch_add(1, Relaxed)
}

impl System {
    pub fn new(chip: Chip) -> Self {
        let (params, memory) = (chip.params(), Arc::new(Memory::new()));
        let gpu = Gpu::new(Config {
            threads: 1,
            ..Config::new(chip)
        });
        let machine = Machine {
            firmware: Arc::new(Firmware::new(gpu, memory.clone(), now_ns)),
            memory,
            held_bytes: Arc::default(),
        };
        let chip = russet_kernel::Chip::from_uapi(chip).unwrap();
        let platform = Platform::nominal(chip, Memory::RESERVED);
        let driver = Driver::new(Device::boot(machine.clone(), platform).unwrap());
        Self {
            machine,
            params,
            driver: Mutex::new(driver),
        }
    }

    /// Lets the firmware and the driver run until neither has anything left to do.
    pub fn settle(&self) {
        let service = || under_test(|| self.driver.lock().unwrap().service());
        loop {
            let before = SIGNALS.get();
            service();
            self.machine.firmware.run(&service);
            if SIGNALS.get() == before {
                break;
            }
        }
    }
}

impl Machine {
    /// By the core and by buffers.
    pub fn held_bytes(&self) -> u64 {
        self.held_bytes.load(Relaxed)
    }
}

impl Host for Machine {
    type Bus = Self;
    type Buffer = Buffer;
    type Fence = Fence;
    type Wait = Fence;
}

impl Bus for Machine {
    fn read_register(&self, block: Block, offset: u32) -> u64 {
        exempt(|| self.firmware.read_register(block, offset))
    }

    fn write_register(&self, block: Block, offset: u32, value: u64) {
        exempt(|| self.firmware.write_register(block, offset, value));
    }

    fn allocate(&self, size_bytes: u64) -> Option<Physical> {
        let start = permit().then(|| exempt(|| self.memory.allocate(size_bytes)))??;
        self.held_bytes.fetch_add(size_bytes, Relaxed);
        Some(start)
    }

    fn free(&self, start: Physical, size_bytes: u64) {
        exempt(|| assert!(self.memory.detach(start), "{start:x?} is freed twice"));
        self.held_bytes.fetch_sub(size_bytes, Relaxed);
    }

    fn read(&self, at: Physical, into: &mut [u8]) {
        exempt(|| assert!(self.memory.read(at, into), "{at:x?} is no memory"));
    }

    fn write(&self, at: Physical, bytes: &[u8]) {
        exempt(|| assert!(self.memory.write(at, bytes), "{at:x?} is no memory"));
    }

    fn barrier(&self) {}

    fn invalidate(&self, context: u8, va: u64, size_bytes: u64) {
        exempt(|| self.firmware.invalidate(context, va, size_bytes));
    }

    fn pause(&self) {}
}

#[derive(Clone)]
pub struct Buffer(Arc<Pieces>);

struct Pieces {
    machine: Machine,
    starts: Vec<Physical>,
    size_bytes: u64,
    private_to: Option<VmKey>,
}

impl Buffer {
    pub fn new(machine: &Machine, size_bytes: u64, private_to: Option<VmKey>) -> Result<Self> {
        if size_bytes > 1 << 20 {
            return Err(Errno::NOMEM);
        }
        let mut pieces = Pieces {
            machine: machine.clone(),
            starts: Vec::new(),
            size_bytes,
            private_to,
        };
        for _ in 0..size_bytes.div_ceil(PIECE_BYTES) {
            let start = machine.allocate(PIECE_BYTES).ok_or(Errno::NOMEM)?;
            pieces.starts.insert(0, start);
        }
        Ok(Self(Arc::new(pieces)))
    }
}

impl Drop for Pieces {
    fn drop(&mut self) {
        for start in &self.starts {
            self.machine.free(*start, PIECE_BYTES);
        }
    }
}

impl russet_ioctl::Buffer for Buffer {
    fn size_bytes(&self) -> u64 {
        self.0.size_bytes
    }

    fn private_to(&self) -> Option<VmKey> {
        self.0.private_to
    }

    fn extent(&self, offset_bytes: u64) -> Option<(Physical, u64)> {
        let start = *self.0.starts.get((offset_bytes / PIECE_BYTES) as usize)?;
        let lead = offset_bytes % PIECE_BYTES;
        Some((start + lead, PIECE_BYTES - lead))
    }
}

thread_local! {
    static SIGNALS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

#[derive(Clone, Default)]
pub struct Fence(Arc<OnceLock<Result<()>>>);

impl Fence {
    pub fn outcome(&self) -> Option<Result<()>> {
        self.0.get().copied()
    }
}

impl russet_ioctl::Fence for Fence {
    fn new_timeline() -> u64 {
        0
    }

    fn new(_: u64, _: u64) -> Result<Self> {
        permit().then(|| exempt(Self::default)).ok_or(Errno::NOMEM)
    }

    fn signal(&self, outcome: Result<()>) {
        SIGNALS.set(SIGNALS.get() + 1);
        exempt(|| self.0.set(outcome).expect("a fence signals once"));
    }
}

impl russet_ioctl::Wait for Fence {
    fn is_over(&self) -> bool {
        self.outcome().is_some()
    }
}
