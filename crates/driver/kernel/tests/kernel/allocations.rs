//! Fails each allocation of the core in turn, be it of pages or on its heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use russet_firmware_abi::mailbox::Block;
use russet_firmware_abi::render::USC_BASE;
use russet_firmware_abi::uat::{PAGE_BYTES, Physical};
use russet_kernel::{Bus, Chip, Command, Device, Error, Fence, Result};

use crate::rig::{self, KERNEL_RANGE, Machine, STREAMS, on_both_chips};

on_both_chips!(failing_each_in_turn_leaks_nothing);

thread_local! {
    /// Whether the core is running, and not the test or the model.
    static IN_CORE: Cell<bool> = const { Cell::new(false) };
    /// The allocation that brings this to zero fails.
    static COUNTDOWN: Cell<i64> = const { Cell::new(0) };
    static HEAP_BYTES: Cell<usize> = const { Cell::new(0) };
}

fn with_core<T>(in_core: bool, call: impl FnOnce() -> T) -> T {
    let before = IN_CORE.replace(in_core);
    let result = call();
    IN_CORE.set(before);
    result
}

fn fails() -> bool {
    COUNTDOWN.replace(COUNTDOWN.get() - 1) == 1
}

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: it passes every call on to the system's allocator, or reports a failure.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if IN_CORE.get() {
            if fails() {
                return std::ptr::null_mut();
            }
            HEAP_BYTES.set(HEAP_BYTES.get() + layout.size());
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above. The core never asks for zeroed memory, since that cannot fail.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        if IN_CORE.get() {
            HEAP_BYTES.set(HEAP_BYTES.get() - layout.size());
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(start, layout) }
    }
}

/// Keeps the machine's own use of the heap out of the count.
struct Border<'a>(&'a Machine);

impl Bus for Border<'_> {
    fn read_register(&self, block: Block, offset: u32) -> u64 {
        with_core(false, || self.0.read_register(block, offset))
    }

    fn write_register(&self, block: Block, offset: u32, value: u64) {
        with_core(false, || self.0.write_register(block, offset, value));
    }

    fn allocate(&self, size_bytes: u64) -> Option<Physical> {
        (!fails()).then(|| with_core(false, || self.0.allocate(size_bytes)))?
    }

    fn free(&self, start: Physical, size_bytes: u64) {
        with_core(false, || self.0.free(start, size_bytes));
    }

    fn read(&self, at: Physical, into: &mut [u8]) {
        with_core(false, || self.0.read(at, into));
    }

    fn write(&self, at: Physical, bytes: &[u8]) {
        with_core(false, || self.0.write(at, bytes));
    }

    fn barrier(&self) {}

    fn invalidate(&self, context: u8, va: u64, size_bytes: u64) {
        with_core(false, || self.0.invalidate(context, va, size_bytes));
    }

    fn pause(&self) {}
}

/// A call that has run out of memory must work when it is tried again.
fn twice<T>(mut call: impl FnMut() -> Result<T>) -> T {
    let outcome = match call() {
        Err(Error::NoMemory) => call(),
        other => other,
    };
    with_core(false, || outcome.unwrap())
}

fn live(machine: &Machine) {
    let (streams, page) = with_core(false, || {
        (
            machine.streams(),
            machine.memory.allocate(PAGE_BYTES).unwrap(),
        )
    });
    let mut device = twice(|| Device::boot(Border(machine), machine.platform()));
    let vm = twice(|| device.create_vm(KERNEL_RANGE));
    twice(|| device.map(vm, STREAMS, PAGE_BYTES, streams));
    let queue = twice(|| device.create_queue(vm, USC_BASE));
    let time = twice(|| device.map_timestamps(page, PAGE_BYTES));
    twice(|| {
        device.submit(
            queue,
            Command::Compute(&rig::compute(), [0, time]),
            Fence(1),
        )
    });
    twice(|| {
        device.submit(
            queue,
            Command::Render(&rig::render(), [[0; 2]; 2]),
            Fence(2),
        )
    });
    twice(|| device.flush());
    with_core(false, || machine.firmware.run(&|| {}));
    let mut succeeded = 0;
    device.service(&mut |_, result| succeeded += u32::from(result.is_ok()));
    with_core(false, || assert_eq!(succeeded, 2));
}

fn failing_each_in_turn_leaks_nothing(chip: Chip) {
    let machine = Machine::new(chip);
    for failing in 1.. {
        COUNTDOWN.set(failing);
        with_core(true, || live(&machine));
        let left = (
            machine.allocations.lock().unwrap().len(),
            HEAP_BYTES.get(),
            machine.mistakes(),
        );
        assert_eq!(left, (0, 0, vec![]), "allocation {failing}");
        if COUNTDOWN.get() > 0 {
            println!("{} allocations", failing - 1);
            assert!(failing > 50);
            break;
        }
    }
}
