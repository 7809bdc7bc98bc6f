//! Submissions and their fences, within one process.

use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use russet_uapi::{asahi, drm, sync_file};

use crate::client::*;

#[test]
fn the_node_is_a_character_device_under_any_descriptor() {
    let client = Client::new();
    let copy = client.node.try_clone().unwrap();
    let status = copy.metadata().unwrap();
    assert!(status.file_type().is_char_device());
    assert_eq!(status.rdev(), libc::makedev(226, 128));
    let handle = client.buffer();
    drop(client);
    drop(Client::new());
    assert!(call(&copy, drm::GEM_CLOSE, drm::GemClose { handle, pad: 0 }).is_ok());
}

#[test]
fn a_waiting_queue_holds_up_only_itself() {
    let client = Client::new();
    let (gate, timeline, other) = (client.gate(), client.syncobj(), client.syncobj());
    client
        .submit(
            client.queue_id,
            nothing(),
            &[(gate.handle, 0)],
            &[(timeline, 1)],
        )
        .unwrap();
    client
        .submit(client.queue_id, nothing(), &[], &[(timeline, 2)])
        .unwrap();
    client
        .submit(client.queue(), nothing(), &[], &[(other, 0)])
        .unwrap();
    assert_eq!(client.wait(other, 0, 0, i64::MAX), Ok(()));
    assert_eq!(client.wait(timeline, 1, 0, 0), Err(libc::ETIME));
    assert_eq!(
        client.wait(timeline, 2, drm::SYNCOBJ_WAIT_AVAILABLE, 0),
        Ok(())
    );
    assert_eq!(client.wait(timeline, 3, 0, 0), Err(libc::EINVAL));
    assert_eq!(
        client.wait(timeline, 3, drm::SYNCOBJ_WAIT_FOR_SUBMIT, 0),
        Err(libc::ETIME)
    );

    let (pending, done) = (client.sync_file(timeline), client.sync_file(other));
    let merge = sync_file::MergeData {
        fd2: pending.as_raw_fd(),
        ..Default::default()
    };
    let merged = own(call(&done, sync_file::MERGE, merge).unwrap().fence);
    assert_eq!(
        (status(&done), status(&merged), is_readable(&merged, 0)),
        (1, 0, false)
    );
    gate.open();
    assert!(is_readable(&merged, -1));
    let mut point = 0u64;
    let query = drm::SyncobjTimelineArray {
        handles: address_of(&timeline),
        points: &raw mut point as u64,
        count_handles: 1,
        flags: 0,
    };
    call(&client.node, drm::SYNCOBJ_QUERY, query).unwrap();
    assert_eq!((status(&merged), point), (1, 2));
}

#[test]
fn a_finished_fence_is_a_sync_file_and_lookalikes_are_not() {
    let client = Client::new();
    let (done, copy) = (client.syncobj(), client.syncobj());
    client
        .submit(client.queue_id, nothing(), &[], &[(done, 0)])
        .unwrap();
    client.wait(done, 0, 0, i64::MAX).unwrap();
    let import = |fd| {
        let request = drm::SyncobjHandle {
            handle: copy,
            flags: drm::SYNCOBJ_HANDLE_SYNC_FILE,
            fd,
            ..Default::default()
        };
        call(&client.node, drm::SYNCOBJ_FD_TO_HANDLE, request).map(drop)
    };
    // SAFETY: the call takes no pointer.
    let event = own(unsafe { libc::eventfd(1, libc::EFD_CLOEXEC) });
    let log = std::fs::File::options()
        .append(true)
        .open("/dev/null")
        .unwrap();
    assert_eq!(import(event.as_raw_fd()), Err(libc::EINVAL));
    assert_eq!(import(log.as_raw_fd()), Err(libc::EINVAL));

    let file = client.sync_file(done).try_clone().unwrap();
    assert_eq!((status(&file), is_readable(&file, 0)), (1, true));
    assert_eq!(import(file.as_raw_fd()), Ok(()));
    assert_eq!(client.wait(copy, 0, 0, 0), Ok(()));
}

#[test]
fn timestamps_lie_between_two_readings_of_the_clock() {
    let client = Client::new();
    let (buffer, done) = (client.buffer(), client.syncobj());
    let bind = asahi::GemBindObject {
        flags: asahi::BIND_OBJECT_USAGE_TIMESTAMPS,
        handle: buffer,
        range: asahi::PAGE_BYTES,
        ..Default::default()
    };
    let handle = call(&client.node, asahi::GEM_BIND_OBJECT, bind)
        .unwrap()
        .object_handle;
    let [start, end] = [0, 8].map(|offset| asahi::Timestamp { handle, offset });
    let now = || {
        call(&client.node, asahi::GET_TIME, asahi::GetTime::default())
            .unwrap()
            .gpu_timestamp
    };
    let before = now();
    client
        .submit(
            client.queue_id,
            asahi::CmdCompute {
                ts: asahi::Timestamps { start, end },
                ..nothing()
            },
            &[],
            &[(done, 0)],
        )
        .unwrap();
    client.wait(done, 0, 0, i64::MAX).unwrap();
    let [start, end, ..] = *client.map(buffer);
    assert!([before, start, end, now()].is_sorted());
}

#[test]
fn a_fault_loses_its_own_vm_and_no_other() {
    let (faulty, healthy) = (Client::new(), Client::new());
    let outcome = |client: &Client, command| {
        let done = client.syncobj();
        client
            .submit(client.queue_id, command, &[], &[(done, 0)])
            .unwrap();
        client.wait(done, 0, 0, i64::MAX).unwrap();
        status(&client.sync_file(done))
    };
    assert_eq!(
        outcome(
            &faulty,
            asahi::CmdCompute {
                cdm_ctrl_stream_base: 0xdead_0000,
                ..nothing()
            }
        ),
        -libc::EIO
    );
    assert_eq!(outcome(&faulty, nothing()), -libc::ECANCELED);
    assert_eq!(outcome(&healthy, nothing()), 1);
}

#[test]
fn a_fault_aborts_the_process_if_asked() {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "work::a_fault_loses_its_own_vm_and_no_other"])
        .arg("--nocapture")
        .env("RUSSET_ABORT_ON_FAULT", "1")
        .output()
        .unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGABRT));
    assert!(String::from_utf8_lossy(&output.stderr).contains("0xdead0000"));
}
