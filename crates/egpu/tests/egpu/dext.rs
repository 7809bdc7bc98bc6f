//! The macOS back end against a fake of the extension's user client, with the simulated disk behind it.

use std::collections::HashMap;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use russet_egpu::Error;
use russet_egpu::dma::{BusAddress, Iommu, Limits};
use russet_egpu::host::dext::{Dext, IoError, Selector, UserClient};
use russet_egpu::host::simulated::Simulated;
use russet_egpu::host::{Device, InterruptKind, Notifier, Space};
use russet_egpu::memory::Span;
use russet_egpu::server::wire;
use rustix::event::{EventfdFlags, eventfd};

use crate::client::{Client, RAM_BYTES, fires};

const BAD_ARGUMENT: IoError = IoError(0xe000_02c2);
/// Differs from the BAR's number, as it may on a Mac.
const MEMORY_INDEX: u64 = 3;

/// Maps again the guest RAM that this process has at an address, as the kernel would for the extension.
fn shared_with(address: u64, length: u64) -> Option<Span> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let (offset, inode) = maps.lines().find_map(|line| {
        let fields: Vec<_> = line
            .split([' ', '-'])
            .filter(|field| !field.is_empty())
            .collect();
        let [start, end] = [0, 1].map(|index| u64::from_str_radix(fields[index], 16).unwrap());
        let inode = line.split_whitespace().nth(4)?.parse::<u64>().ok()?;
        (start..end)
            .contains(&address)
            .then(|| (address - start, inode))
    })?;
    let mut files = std::fs::read_dir("/proc/self/fd")
        .ok()?
        .flatten()
        .map(|entry| entry.path());
    let is_ram = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|file| (file.ino(), file.len()) == (inode, RAM_BYTES))
    };
    Span::map(
        File::options()
            .read(true)
            .write(true)
            .open(files.find(is_ram)?)
            .ok()?,
        offset,
        length,
    )
    .ok()
}

struct Extension {
    device: Simulated,
    regions: HashMap<u64, (BusAddress, u64)>,
    interrupt: OwnedFd,
    enabled: u64,
    pending: u64,
    is_armed: bool,
    is_claimed: bool,
    is_fragmented: bool,
    is_dead: bool,
    hangs_in_reset: bool,
    is_hung: bool,
}

impl Extension {
    fn call(&mut self, selector: Selector, inputs: &[u64]) -> Option<Vec<u64>> {
        let read = |device: &mut Simulated, space, offset, width: u64| {
            let mut bytes = [0; 8];
            device
                .read(space, offset, &mut bytes[..width as usize])
                .ok()
                .map(|()| vec![u64::from_le_bytes(bytes)])
        };
        let write = |device: &mut Simulated, space, offset, width: u64, value: u64| {
            device
                .write(space, offset, &value.to_le_bytes()[..width as usize])
                .ok()
                .map(|()| Vec::new())
        };
        let device = &mut self.device;
        match (selector as u32, inputs) {
            (1, []) => {
                self.is_claimed = true;
                write(device, Space::Config, 4, 2, 6)
            }
            _ if !self.is_claimed => None,
            (5, &[key, address, length]) if !self.regions.contains_key(&key) => {
                let bus = device.map(shared_with(address, length)?).ok()?;
                self.regions.insert(key, (bus, length));
                Some(vec![1 + u64::from(self.is_fragmented), bus.0, length])
            }
            (6, [key]) => {
                let (bus, length) = self.regions.remove(key)?;
                device.unmap(bus, length).ok().map(|()| Vec::new())
            }
            (8, [0, 4]) if self.is_hung => Some(vec![0xffff_0001]),
            (8, &[offset, width @ (1 | 2 | 4)]) => read(device, Space::Config, offset, width),
            (9, &[offset, width @ (1 | 2 | 4), value]) => {
                write(device, Space::Config, offset, width, value)
            }
            (10, &[bar]) => Some(vec![MEMORY_INDEX, device.bar(bar as usize)?.bytes, 4]),
            (11, &[MEMORY_INDEX, offset, width]) => read(device, Space::Bar(0), offset, width),
            (12, &[MEMORY_INDEX, offset, width, value]) => {
                write(device, Space::Bar(0), offset, width, value)
            }
            (13, []) => {
                let notifier = Notifier::new(self.interrupt.try_clone().ok()?);
                device
                    .route_interrupts(InterruptKind::MsiX, &[Some(notifier)])
                    .ok()
                    .map(|()| vec![1])
            }
            (14, []) => Some(vec![std::mem::take(&mut self.pending), 0, 0, 0]),
            (16, &[enabled, 0, 0, 0]) => {
                self.enabled = enabled;
                Some(Vec::new())
            }
            (17, []) => {
                self.is_hung = self.hangs_in_reset;
                device.reset().ok().map(|()| Vec::new())
            }
            _ => None,
        }
    }
}

#[derive(Clone)]
struct Fake(Arc<Mutex<Extension>>);

impl UserClient for Fake {
    fn call(&self, selector: Selector, inputs: &[u64], outputs: &mut [u64]) -> Result<(), IoError> {
        let mut extension = self.0.lock().unwrap();
        if extension.is_dead {
            return Err(IoError::INVALID_DESTINATION);
        }
        outputs.copy_from_slice(&extension.call(selector, inputs).ok_or(BAD_ARGUMENT)?);
        Ok(())
    }

    fn arm(&self) -> Result<(), IoError> {
        let was_armed = std::mem::replace(&mut self.0.lock().unwrap().is_armed, true);
        if was_armed { Err(BAD_ARGUMENT) } else { Ok(()) }
    }

    fn wait(&self, _: Duration) -> bool {
        std::thread::sleep(Duration::from_millis(1));
        let mut extension = self.0.lock().unwrap();
        // Interrupts come only to a client that has armed itself again.
        let has_come =
            extension.is_armed && rustix::io::read(&extension.interrupt, &mut [0; 8]).is_ok();
        if has_come {
            (extension.pending, extension.is_armed) = (extension.enabled & 1, false);
        }
        has_come
    }
}

fn connect() -> (Client, Fake, Simulated) {
    let device = Simulated::new(Limits::DART);
    let fake = Fake(Arc::new(Mutex::new(Extension {
        device: device.clone(),
        regions: HashMap::new(),
        interrupt: eventfd(0, EventfdFlags::NONBLOCK).unwrap(),
        enabled: 0,
        pending: 0,
        is_armed: false,
        is_claimed: false,
        is_fragmented: false,
        is_dead: false,
        hangs_in_reset: false,
        is_hung: false,
    })));
    (
        Client::connect(Box::new(Dext::claim(fake.clone()).unwrap()), Limits::DART),
        fake,
        device,
    )
}

#[test]
fn dma_interrupts_and_reset_work_through_the_selectors() {
    let (client, fake, device) = connect();
    assert!(
        !client.identify(|page| page),
        "the claim's bus mastering is off again"
    );
    for _ in 0..2 {
        client.start_driver();
        let interrupt = client.interrupt(wire::IRQ_MSIX);
        assert!(client.identify(|page| client.map(page, 4096).unwrap()) && fires(&interrupt));
        client.call(wire::DEVICE_RESET, &[], &[]).unwrap();
        assert!(fake.0.lock().unwrap().regions.is_empty());
    }
    assert_eq!(
        (
            device.record().host_panics,
            device.record().unmaps_while_mastering
        ),
        (0, 0)
    );
}

#[test]
fn a_mapping_in_pieces_is_undone() {
    let (client, fake, device) = connect();
    client.start_driver();
    fake.0.lock().unwrap().is_fragmented = true;
    assert_eq!(
        (client.map(0, 4096), device.record().mappings),
        (Err(libc::EIO), 0)
    );
}

#[test]
fn a_dead_extension_is_a_vanished_device() {
    let (client, fake, _) = connect();
    client.start_driver();
    client.map(0, 4096).unwrap();
    fake.0.lock().unwrap().is_dead = true;
    assert_eq!(client.read(0, 0), Err(libc::ENODEV));
    let (device, outcome) = client.die();
    assert!(matches!(outcome, Err(Error::Gone)) && device.usage().mappings == 0);
}

#[test]
fn a_card_that_hangs_in_reset_is_reported() {
    let (client, fake, _) = connect();
    fake.0.lock().unwrap().hangs_in_reset = true;
    assert!(matches!(client.die().1, Err(Error::StuckAfterReset)));
}
