//! The Linux back end with QEMU's `edu` device. `cargo xtask egpu vfio` runs this in a guest with an IOMMU.

use std::time::{Duration, Instant};

use russet_egpu::dma::Limits;
use russet_egpu::host;
use russet_egpu::passthrough::mailbox;
use russet_egpu::server::wire;
use rustix::mm::{self, MapFlags, ProtFlags};

use crate::client::{Client, fires};

const IDENTIFICATION: u64 = 0x00;
/// Reads as the inverse of what was written.
const LIVENESS: u64 = 0x04;
const ACKNOWLEDGE: u64 = 0x64;
const DMA_SOURCE: u64 = 0x80;
const DMA_DESTINATION: u64 = 0x88;
const DMA_COUNT: u64 = 0x90;
const DMA_COMMAND: u64 = 0x98;
const DMA_RUN: u32 = 1;
const DMA_TO_RAM: u32 = 2;
const DMA_INTERRUPT: u32 = 4;
const DEVICE_BUFFER: u64 = 0x4_0000;
const LENGTH: u32 = 1024;

fn transfer(client: &Client, source: u64, destination: u64, flags: u32) {
    let registers = [
        (DMA_SOURCE, source as u32),
        (DMA_DESTINATION, destination as u32),
        (DMA_COUNT, LENGTH),
        (DMA_COMMAND, DMA_RUN | flags),
    ];
    for (register, value) in registers {
        client.write(0, register, value).unwrap();
    }
    let started = Instant::now();
    while client.read(0, DMA_COMMAND).unwrap() & DMA_RUN != 0 {
        assert!(started.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
#[ignore = "needs an edu device that is bound to vfio-pci, named by RUSSET_EDU_DEVICE"]
fn bars_dma_and_interrupts_work() {
    let address = std::env::var("RUSSET_EDU_DEVICE").unwrap().parse().unwrap();
    let client = Client::connect(
        host::open(address).unwrap(),
        Limits {
            mappings: 2,
            ..Limits::DART
        },
    );
    assert_eq!(client.read(0, IDENTIFICATION).unwrap() & 0xff, 0xed);

    let (bar, files) = client.region(0);
    assert_ne!(bar.flags & wire::REGION_MMAP, 0);
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: the kernel picks the address.
    let mapped = unsafe {
        mm::mmap(
            std::ptr::null_mut(),
            bar.size as usize,
            access,
            MapFlags::SHARED,
            &files[0],
            bar.offset,
        )
    };
    // SAFETY: the register is aligned, and inside the BAR.
    unsafe {
        mapped
            .unwrap()
            .byte_add(LIVENESS as usize)
            .cast::<u32>()
            .write_volatile(0x1234)
    };
    assert_eq!(client.read(0, LIVENESS), Ok(!0x1234));

    client.start_driver();
    let interrupt = client.interrupt(wire::IRQ_MSI);
    let (from, to) = (0x10_0400, 0x200_0800);
    let [source, destination] = [from, to].map(|address| client.map(address, LENGTH).unwrap());
    assert_eq!(client.map(0x30_0000, 1), Err(libc::ENOSPC));
    let sent: Vec<_> = (0..LENGTH).map(|index| (index % 251) as u8).collect();
    let mut received = vec![0; sent.len()];
    client.memory(from).write(&sent);
    transfer(&client, source, DEVICE_BUFFER, 0);
    transfer(
        &client,
        DEVICE_BUFFER,
        destination,
        DMA_TO_RAM | DMA_INTERRUPT,
    );
    assert!(fires(&interrupt));
    client.write(0, ACKNOWLEDGE, !0).unwrap();
    client.memory(to).read(&mut received);
    assert_eq!(received, sent);

    // Once it is unmapped, the IOMMU keeps the device out.
    client.request(mailbox::UNMAP, destination, LENGTH).unwrap();
    client.memory(to).write(&[0; LENGTH as usize]);
    transfer(&client, DEVICE_BUFFER, destination, DMA_TO_RAM);
    client.memory(to).read(&mut received);
    assert_eq!(received, [0; LENGTH as usize]);

    let (device, outcome) = client.die();
    assert!(outcome.is_ok() && device.usage().mappings == 0);
}
