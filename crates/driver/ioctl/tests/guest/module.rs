//! What the module and the virtual device show a test through files.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use russet_firmware_abi::pci;

use crate::worker::Worker;

const DEBUG: &str = "/sys/kernel/debug/russet_gpu";
const DRIVER: &str = "/sys/bus/pci/drivers/russet_gpu";
const PATIENCE: Duration = Duration::from_secs(120);

/// The bytes of DMA memory and of the heap that the module holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    pub dma: u64,
    pub heap: u64,
}

impl Held {
    pub fn now() -> Self {
        Self {
            dma: read("dma_bytes"),
            heap: read("heap_bytes"),
        }
    }

    /// Once the firmware's own page tables have grown, and the last job has gone.
    pub fn when_idle() -> Self {
        let worker = Worker::new().unwrap();
        worker.timestamps().unwrap();
        let busy = Self::now();
        drop(worker);
        eventually("the worker's memory is freed", || {
            Self::now().dma < busy.dma / 2
        });
        Self::now()
    }

    /// Tables on the heap keep the capacity that they have grown to, so only pages are compared.
    pub fn await_pages(self) {
        eventually("every page comes back", || Self::now().dma == self.dma);
    }
}

/// Makes the allocation with this number from now on fail, and gives what was left of the last count.
pub fn fail_allocation(number: u64) -> u64 {
    let left = read("fail_allocation");
    fs::write(format!("{DEBUG}/fail_allocation"), number.to_string()).unwrap();
    left
}

/// One of [`pci::inject`], for the next job.
pub fn inject(failure: u8) {
    let config = "/sys/class/drm/renderD128/device/config";
    let config = fs::File::options().write(true).open(config).unwrap();
    config
        .write_all_at(&[failure], pci::inject::OFFSET)
        .unwrap();
}

/// Takes the device from the module until it is dropped, when the firmware starts afresh.
pub struct Unbound(OsString);

impl Unbound {
    pub fn new() -> Self {
        let device = fs::read_link("/sys/class/drm/renderD128/device").unwrap();
        let name = device.file_name().unwrap();
        fs::write(format!("{DRIVER}/unbind"), name.as_encoded_bytes()).unwrap();
        Self(name.into())
    }
}

impl Drop for Unbound {
    fn drop(&mut self) {
        fs::write(format!("{DRIVER}/bind"), self.0.as_encoded_bytes()).unwrap();
    }
}

pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(
            start.elapsed() < PATIENCE,
            "gave up until {what}: {:?}",
            Held::now()
        );
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn read(name: &str) -> u64 {
    let text = fs::read_to_string(format!("{DEBUG}/{name}")).expect("the module's debugfs files");
    text.trim().parse().unwrap()
}
