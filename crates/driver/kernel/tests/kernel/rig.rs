//! A machine that watches what the core does to it, and can run out of memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use russet_firmware::{Firmware, Memory, Mistake, Report};
use russet_firmware_abi::Wire;
use russet_firmware_abi::mailbox::{Block, Instance, Message, coprocessor};
use russet_firmware_abi::render::USC_BASE;
use russet_firmware_abi::uat::{self, LEAF, MIDDLE, PAGE_BYTES, Physical, Protection, TOP};
use russet_firmware_abi::vertex_buffer::CONTEXT_BASE;
use russet_gpu::{Config, Gpu};
use russet_kernel::{Bus, Chip, Command, Device, Fence, Pages, Platform, QueueId, Result, VmId};
use russet_streams::apple9::{cdm, vdm};
use russet_uapi::asahi::{CmdCompute, CmdRender};

pub const KERNEL_RANGE: Range<u64> = 3 << 40..(3 << 40) + (1 << 29);
pub const STREAMS: u64 = CONTEXT_BASE + (64 << 20);
const VERTEX_STREAM_OFFSET: u64 = 0x100;

type Hook = Box<dyn Fn(&Machine, Instance, Message) + Send + Sync>;

/// Declares a test of each chip for each function that takes one.
macro_rules! on_both_chips {
    ($($name:ident),* $(,)?) => {
        mod on_m4 {
            $(#[test] fn $name() { super::$name(russet_kernel::Chip::M4) })*
        }
        mod on_a18pro {
            $(#[test] fn $name() { super::$name(russet_kernel::Chip::A18Pro) })*
        }
    };
}
pub(crate) use on_both_chips;

pub struct Machine {
    pub firmware: Firmware,
    pub memory: Arc<Memory>,
    pub writes: Mutex<Vec<(Block, u32, u64)>>,
    pub allocations: Mutex<BTreeMap<Physical, u64>>,
    /// The allocation that brings this to zero fails.
    pub countdown: AtomicU64,
    /// Sees each message before the firmware does.
    hook: Hook,
}

impl Machine {
    pub fn new(chip: Chip) -> Self {
        Self::with_hook(chip, |_, _, _| {})
    }

    pub fn with_hook(
        chip: Chip,
        hook: impl Fn(&Self, Instance, Message) + Send + Sync + 'static,
    ) -> Self {
        static TICKS: AtomicU64 = AtomicU64::new(1);
        let (gpu, memory) = (
            Gpu::new(Config {
                threads: 1,
                ..Config::new(chip.uapi())
            }),
            Arc::new(Memory::new()),
        );
        Self {
            firmware: Firmware::new(gpu, memory.clone(), || {
                TICKS.fetch_add(1, Ordering::Relaxed)
            }),
            memory,
            writes: Mutex::default(),
            allocations: Mutex::default(),
            countdown: u64::MAX.into(),
            hook: Box::new(hook),
        }
    }

    pub fn platform(&self) -> Platform {
        Platform {
            vertex_buffer_limit_bytes: 1 << 19,
            ..Platform::nominal(self.firmware.chip(), Memory::RESERVED)
        }
    }

    /// A page with an empty stream of each kind, to map at [`STREAMS`].
    pub fn streams(&self) -> Pages {
        let start = self.memory.allocate(PAGE_BYTES).unwrap();
        self.store(start, cdm::Block::Terminate.encode()[0]);
        self.store(
            start + VERTEX_STREAM_OFFSET,
            vdm::Block::Terminate.encode()[0],
        );
        Pages {
            start,
            protection: Protection::GPU_READ_ONLY,
            repeat: false,
        }
    }

    pub fn load<T: Wire>(&self, at: Physical) -> T {
        let mut bytes = vec![0; T::SIZE];
        assert!(self.memory.read(at, &mut bytes));
        T::get_at(&bytes, 0)
    }

    pub fn store<T: Wire>(&self, at: Physical, value: T) {
        let mut bytes = vec![0; T::SIZE];
        value.put_at(&mut bytes, 0);
        assert!(self.memory.write(at, &bytes));
    }

    /// The root and the three entries under it, as far as they are valid.
    pub fn walk(&self, context: u8, va: u64) -> Vec<u64> {
        let mut entries = vec![self.load(Memory::RESERVED.root_entry(context, va))];
        for level in [TOP, MIDDLE, LEAF] {
            entries.extend(
                uat::target(entries[entries.len() - 1])
                    .map(|table| self.load::<u64>(level.entry(table, va))),
            );
        }
        entries
    }

    /// Where an address of the firmware is.
    pub fn find(&self, va: u64) -> Physical {
        uat::target(self.walk(0, va)[3]).unwrap() + va % PAGE_BYTES
    }

    pub fn peek<T: Wire>(&self, va: u64) -> T {
        self.load(self.find(va))
    }

    pub fn poke<T: Wire>(&self, va: u64, value: T) {
        self.store(self.find(va), value);
    }

    pub fn mistakes(&self) -> Vec<Mistake> {
        let mistake = |report| {
            if let Report::Mistake(mistake) = report {
                mistake
            } else {
                panic!("{report}")
            }
        };
        self.firmware
            .take_reports()
            .into_iter()
            .map(mistake)
            .collect()
    }
}

impl Bus for &Machine {
    fn read_register(&self, block: Block, offset: u32) -> u64 {
        self.firmware.read_register(block, offset)
    }

    fn write_register(&self, block: Block, offset: u32, value: u64) {
        let mut writes = self.writes.lock().unwrap();
        if let (Block::Coprocessor(instance), coprocessor::SEND_ENDPOINT) = (block, offset) {
            (self.hook)(
                self,
                instance,
                Message::decode(value as u8, writes[writes.len() - 1].2).unwrap(),
            );
        }
        writes.push((block, offset, value));
        self.firmware.write_register(block, offset, value);
    }

    fn allocate(&self, size_bytes: u64) -> Option<Physical> {
        assert!(size_bytes <= 2 << 20);
        let start = (self.countdown.fetch_sub(1, Ordering::Relaxed) != 1)
            .then(|| self.memory.allocate(size_bytes))??;
        self.allocations.lock().unwrap().insert(start, size_bytes);
        Some(start)
    }

    fn free(&self, start: Physical, size_bytes: u64) {
        assert_eq!(
            self.allocations.lock().unwrap().remove(&start),
            Some(size_bytes)
        );
        self.memory.detach(start);
    }

    fn read(&self, at: Physical, into: &mut [u8]) {
        assert!(self.memory.read(at, into), "{at:x?} is no memory");
    }

    fn write(&self, at: Physical, bytes: &[u8]) {
        assert!(self.memory.write(at, bytes), "{at:x?} is no memory");
    }

    fn barrier(&self) {}

    fn invalidate(&self, context: u8, va: u64, size_bytes: u64) {
        self.firmware.invalidate(context, va, size_bytes);
    }

    fn pause(&self) {}
}

pub struct Driver<'a> {
    machine: &'a Machine,
    device: Mutex<Device<&'a Machine>>,
}

pub type Signals = Vec<(u64, Result<()>)>;

impl<'a> Driver<'a> {
    pub fn boot(machine: &'a Machine) -> Result<Self> {
        Ok(Self {
            machine,
            device: Mutex::new(Device::boot(machine, machine.platform())?),
        })
    }

    pub fn device(&self) -> MutexGuard<'_, Device<&'a Machine>> {
        self.device.lock().unwrap()
    }

    /// An address space with [`STREAMS`], and a queue in it.
    pub fn client(&self) -> Result<(VmId, QueueId)> {
        let mut device = self.device();
        let vm = device.create_vm(KERNEL_RANGE)?;
        device.map(vm, STREAMS, PAGE_BYTES, self.machine.streams())?;
        Ok((vm, device.create_queue(vm, USC_BASE)?))
    }

    pub fn compute(&self, queue: QueueId, fence: u64) -> Result<()> {
        self.device()
            .submit(queue, Command::Compute(&compute(), [0; 2]), Fence(fence))
    }

    pub fn render(&self, queue: QueueId, fence: u64) -> Result<()> {
        self.device()
            .submit(queue, Command::Render(&render(), [[0; 2]; 2]), Fence(fence))
    }

    /// Rings the doorbells, lets the firmware run, and gives the fences that its interrupts signal.
    pub fn finish(&self) -> Signals {
        self.device().flush().unwrap();
        let signals = Mutex::new(Vec::new());
        self.machine.firmware.run(&|| {
            self.device()
                .service(&mut |fence, result| signals.lock().unwrap().push((fence.0, result)))
        });
        signals.into_inner().unwrap()
    }

    pub fn watchdog(&self) -> Signals {
        let mut signals = Vec::new();
        self.device()
            .watchdog(&mut |fence, result| signals.push((fence.0, result)));
        signals
    }
}

pub fn compute() -> CmdCompute {
    CmdCompute {
        cdm_ctrl_stream_base: STREAMS,
        cdm_ctrl_stream_end: STREAMS + 4,
        ..Default::default()
    }
}

pub fn render() -> CmdRender {
    CmdRender {
        vdm_ctrl_stream_base: STREAMS + VERTEX_STREAM_OFFSET,
        width_px: 64,
        height_px: 64,
        layers: 1,
        utile_width_px: 32,
        utile_height_px: 32,
        samples: 1,
        sample_size_bytes: 8,
        ..Default::default()
    }
}
