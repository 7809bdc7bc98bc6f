//! The server against well-behaved, hostile and dying guests, with the simulated device.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use libc::{EFAULT, EINVAL, ENODEV, ENOENT, ENOSPC};
use proptest::prelude::*;
use russet_egpu::Error;
use russet_egpu::dma::Limits;
use russet_egpu::host::simulated::Simulated;
use russet_egpu::host::{Device, Space};
use russet_egpu::passthrough::mailbox;
use russet_egpu::server::{Socket, wire};
use zerocopy::IntoBytes;

use crate::client::{BUS_MASTER, COMMAND, CONFIG, Client, RAM_BYTES, fires, ram};

const LIMITS: Limits = Limits {
    bytes: 1 << 20,
    mappings: 8,
    ..Limits::DART
};
const DEVICE_CONTROL: u64 = 0x48;

fn connect() -> (Client, Simulated) {
    let device = Simulated::new(LIMITS);
    (Client::connect(Box::new(device.clone()), LIMITS), device)
}

/// A client whose driver is running, with three pages mapped.
fn start() -> (Client, Simulated) {
    let (client, device) = connect();
    client.start_driver();
    assert!(client.identify(|page| client.map(page, 4096).unwrap()));
    assert_eq!(device.record().mappings, 3);
    (client, device)
}

#[track_caller]
fn assert_released(device: &Simulated) {
    let record = device.record();
    assert_eq!(
        (
            record.mappings,
            record.host_panics,
            record.unmaps_while_mastering
        ),
        (0, 0, 0)
    );
}

#[test]
fn bus_mastering_waits_for_the_module() {
    let (client, device) = connect();
    client.write(CONFIG, COMMAND, BUS_MASTER).unwrap();
    assert!(!client.identify(|page| page));
    assert_eq!(client.map(0, 1), Err(EINVAL));
    let notices = client.die().0.take_notices();
    assert!(
        notices
            .last()
            .unwrap()
            .contains("never loaded the russet_dma module"),
        "{notices:?}"
    );
    assert!(device.record().blocked_accesses > 0);
    assert_released(&device);
}

#[test]
fn both_kinds_of_interrupt_arrive() {
    let (client, _) = start();
    for kind in [wire::IRQ_MSIX, wire::IRQ_MSI] {
        let interrupt = client.interrupt(kind);
        assert!(client.identify(|page| client.map(page, 4096).unwrap()) && fires(&interrupt));
    }
}

#[test]
fn the_hosts_registers_are_out_of_reach() {
    let (client, mut device) = connect();
    let mut snapshot = || {
        let mut bytes = [0; 0x110];
        device.read(Space::Config, 0, &mut bytes).unwrap();
        bytes
    };
    let before = snapshot();
    for offset in (0..0x7c)
        .chain(0x80..0x8c)
        .chain(0x90..0xa0)
        .chain(0x100..0x110)
        .step_by(4)
    {
        // All but the bit that resets the function.
        client
            .write(
                CONFIG,
                offset,
                if offset == DEVICE_CONTROL { 0x7fff } else { !0 },
            )
            .unwrap();
    }
    assert_eq!(snapshot(), before);
    assert_eq!(
        [0x10, 0x14, 0x18].map(|bar| client.read(CONFIG, bar).unwrap()),
        [0xffff_c004, !0, 0]
    );
    // Resizable BAR has become a null capability that leads to the mailbox.
    assert_eq!(client.read(CONFIG, 0x100), Ok(0xfe00_0000));
}

#[test]
fn a_function_reset_keeps_mappings_and_a_machine_reset_drops_them() {
    let (client, device) = start();
    client.write(CONFIG, DEVICE_CONTROL, 1 << 15).unwrap();
    assert_eq!((client.read(0, 0x1c), device.record().mappings), (Ok(0), 3));
    assert!(client.identify(|page| client.map(page, 4096).unwrap()));

    client.call(wire::DEVICE_RESET, &[], &[]).unwrap();
    assert_released(&device);
    assert_eq!(client.read(0, 8), Ok(0x0001_0300), "the BAR decodes again");
    assert_eq!(client.map(0, 1), Err(EINVAL));
}

#[test]
fn bad_requests_get_errors() {
    let (client, device) = start();
    for (address, length) in [
        (RAM_BYTES, 1),
        (RAM_BYTES - 1, 2),
        (u64::MAX, 2),
        (0, 0),
        (0, u32::MAX),
    ] {
        assert_eq!(client.map(address, length), Err(EFAULT));
    }
    assert_eq!(client.map(0, 1 << 20), Err(ENOSPC));
    let outcomes: Vec<_> = (0..6)
        .map(|index| client.map(index << 16, 1).err())
        .collect();
    assert_eq!(outcomes, [None, None, None, None, None, Some(ENOSPC)]);
    let bus = client.map(0x10_0000, 4096).unwrap();
    assert_eq!(client.request(mailbox::UNMAP, bus, 8), Err(ENOENT));
    assert_eq!(client.request(7, 0, 1), Err(EINVAL));
    assert_eq!(
        client.post(mailbox::DOORBELL, mailbox::MAX_ENTRIES + 1),
        Err(EINVAL)
    );
    _ = client.post(mailbox::BATCH_HIGH, 1);
    assert_eq!(client.post(mailbox::DOORBELL, 1), Err(EFAULT));
    for (region, offset) in [(0, 0x4000), (0, u64::MAX), (1, 0), (99, 0), (CONFIG, 0xffe)] {
        assert_eq!(
            (client.read(region, offset), client.write(region, offset, 0)),
            (Err(EINVAL), Err(EINVAL))
        );
    }
    for (address, size) in [(1 << 32, 8192), (0x1000, 4096), (u64::MAX - 4095, 4096)] {
        assert_eq!(client.add_memory(&ram(4096), address, size), Err(EINVAL));
    }
    assert!(client.die().1.is_ok());
    assert_released(&device);
}

#[test]
fn a_client_that_dies_or_raves_leaves_nothing() {
    let oversized = wire::Header {
        size: u32::MAX,
        ..Default::default()
    };
    let unfinished = wire::Header {
        size: 100,
        ..Default::default()
    };
    for last_words in [&[][..], b"abc", oversized.as_bytes(), unfinished.as_bytes()] {
        let (mut client, device) = start();
        client.stream.write_all(last_words).unwrap();
        let (_still_open, outcome) = client.die();
        assert!(outcome.is_ok());
        assert_released(&device);
    }
}

#[test]
fn removing_memory_in_use_stops_the_device_first() {
    let (client, device) = start();
    client
        .call(
            wire::DMA_UNMAP,
            wire::DmaUnmap {
                size: RAM_BYTES,
                ..Default::default()
            }
            .as_bytes(),
            &[],
        )
        .unwrap();
    assert_released(&device);
}

#[test]
fn a_vanished_device_gives_errors_and_leaves_nothing() {
    let (client, device) = start();
    device.unplug();
    assert_eq!(client.read(0, 0), Err(ENODEV));
    assert_released(&device);
    assert_eq!(client.map(0, 1), Err(ENODEV));
    assert!(matches!(client.die().1, Err(Error::Gone)));
}

#[test]
fn the_socket_is_private_and_replaces_only_a_dead_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    drop(std::os::unix::net::UnixListener::bind(&path).unwrap());
    let socket = Socket::bind(&path).unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(Socket::bind(&path).is_err());
    drop(socket);
    std::fs::write(&path, "precious").unwrap();
    assert!(Socket::bind(&path).is_err() && path.is_file());
}

fn any_word() -> impl Strategy<Value = u32> {
    prop_oneof![Just(0), 0..10u32, 0xfe0..0x1030u32, any::<u32>()]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn any_messages_get_answers_and_leak_nothing(
        messages in prop::collection::vec((0..16u16, prop::collection::vec(any_word(), 0..9)), 0..40),
        writes in prop::collection::vec((prop_oneof![Just(0), Just(CONFIG)], prop_oneof![0..0x40u64, 0xfe0..0x1030u64], any_word()), 0..80),
    ) {
        let (client, device) = start();
        for (region, offset, value) in writes {
            _ = client.write(region, offset, value);
        }
        for (command, words) in messages {
            _ = client.call(command, words.as_bytes(), &[]);
        }
        prop_assert!(client.die().1.is_ok());
        prop_assert_eq!(device.record().mappings, 0);
    }
}
