//! Faults, crashes, allocations that fail, and calls that make no sense.

use std::collections::HashMap;

use russet_firmware::Injection;
use russet_firmware_abi::crash_log;
use russet_ioctl::{Errno, Fence as _, REQUESTS, Result};
use russet_uapi::asahi::PAGE_BYTES;
use russet_uapi::drm;
use zerocopy::FromBytes;

use crate::client::{Client, USER_ADDRESS};
use crate::heap::COUNTDOWN;
use crate::memory::idle_bytes;
use crate::random::{Calls, STREAM, SYNCOBJS, compute};
use crate::system::{CHIPS, Fence, PIECE_BYTES, System};

#[test]
fn a_fault_loses_its_own_address_space_and_no_other() {
    for system in CHIPS.map(System::new) {
        let [faulty, healthy] = [(); 2].map(|()| Client::ready(&system).unwrap());
        let elsewhere = STREAM + PAGE_BYTES;
        healthy.bind(1, 0, elsewhere, PAGE_BYTES).unwrap();
        assert_eq!(faulty.run(elsewhere), Err(Errno(libc::EIO)));
        assert_eq!(faulty.run(STREAM), Err(Errno::CANCELED));
        assert_eq!(healthy.run(elsewhere), Ok(()));
    }
}

#[test]
fn a_crash_fails_every_open_fence_and_leaves_a_log() {
    for system in CHIPS.map(System::new) {
        let [one, other] = [(); 2].map(|()| Client::ready(&system).unwrap());
        system.machine.firmware.inject(Injection::Crash);
        let first = one.submit(1, &[compute(STREAM); 64], &[]).unwrap();
        let dependent = other.submit(1, &[compute(STREAM)], &[&first]).unwrap();
        system.settle();
        assert_eq!(
            [first.outcome(), dependent.outcome()],
            [Some(Err(Errno::NODEV)); 2]
        );
        let driver = system.driver.lock().unwrap();
        assert!(crash_log::texts(driver.crash_log().unwrap()).any(|text| !text.is_empty()));
    }
}

#[test]
fn the_watchdog_fails_a_stalled_job_and_keeps_its_memory() {
    for system in CHIPS.map(System::new) {
        let client = Client::ready(&system).unwrap();
        system.machine.firmware.inject(Injection::Stall);
        let fence = client.submit(1, &[compute(STREAM)], &[]).unwrap();
        client.bind(0, 0, STREAM, PAGE_BYTES).unwrap();
        let held_bytes = system.machine.held_bytes();
        drop(client);
        for outcome in [None, Some(Err(Errno(libc::ETIMEDOUT)))] {
            system.settle();
            system.driver.lock().unwrap().watchdog();
            assert_eq!(fence.outcome(), outcome);
        }
        assert_eq!(system.machine.held_bytes(), held_bytes);
    }
}

#[test]
fn a_device_that_goes_away_fails_its_fences_and_keeps_no_memory() {
    for system in CHIPS.map(System::new) {
        let (client, machine) = (Client::ready(&system).unwrap(), system.machine.clone());
        let fence = client.submit(1, &[compute(STREAM)], &[]).unwrap();
        drop(client);
        drop(system);
        assert_eq!(
            (fence.outcome(), machine.held_bytes()),
            (Some(Err(Errno::NODEV)), 0)
        );
    }
}

#[test]
fn failing_each_allocation_in_turn_leaks_nothing() {
    let scenario = |system: &System| -> Result<()> {
        let client = Client::ready(system)?;
        // It crosses from one leaf table to the next.
        let (size_bytes, addr) = (2 * PIECE_BYTES, STREAM + (32 << 20) - PIECE_BYTES);
        let buffer = client.new_buffer(size_bytes)?;
        client.bind(buffer, 0, addr, size_bytes)?;
        client.bind(0, 0, addr + PAGE_BYTES, PAGE_BYTES)?;
        client.timestamp_object(buffer, size_bytes)?;
        let first = client.submit(1, &[compute(STREAM); 2], &[])?;
        client.submit(1, &[compute(STREAM)], &[&first])?;
        client.run(STREAM)
    };
    for system in CHIPS.map(System::new) {
        let idle_bytes = idle_bytes(&system);
        for failing in 1.. {
            COUNTDOWN.set(failing);
            let outcome = scenario(&system);
            system.settle();
            let was_reached = COUNTDOWN.replace(0) == 0;
            assert_eq!(
                system.machine.held_bytes(),
                idle_bytes,
                "allocation {failing}"
            );
            if !was_reached {
                assert!(outcome.is_ok() && failing > 50);
                break;
            }
            assert_eq!(outcome, Err(Errno::NOMEM), "allocation {failing}");
        }
    }
}

#[test]
fn random_calls_harm_nobody_else() {
    for system in CHIPS.map(System::new) {
        let (idle_bytes, mut tally) = (idle_bytes(&system), HashMap::<_, u32>::new());
        for seed in 0..50 {
            let [client, bystander] = [(); 2].map(|()| Client::ready(&system).unwrap());
            let (mut calls, gate) = (Calls::new(seed), Fence::default());
            for _ in 0..SYNCOBJS {
                client.syncobj(Some(gate.clone()));
            }
            for step in 0..200 {
                let (request, mut argument) = calls.next(USER_ADDRESS);
                client.user_memory.replace(calls.memory.to_vec());
                if request == drm::GEM_CLOSE {
                    client.close_buffer(drm::GemClose::read_from_bytes(&argument).unwrap().handle);
                }
                let outcome = client.call_with_bytes(request, &mut argument);
                *tally.entry((request, outcome.is_ok())).or_default() += 1;
                if step == 50 {
                    gate.signal(Ok(()));
                }
                if calls.below(8) == 0 {
                    system.settle();
                }
            }
            drop(client);
            assert_eq!(bystander.run(STREAM), Ok(()), "seed {seed}");
            drop(bystander);
            system.settle();
            assert_eq!(system.machine.held_bytes(), idle_bytes, "seed {seed}");
        }
        for key in REQUESTS
            .iter()
            .flat_map(|&request| [(request, true), (request, false)])
        {
            assert!(tally.get(&key) >= Some(&10), "{key:x?} is too rare");
        }
    }
}
