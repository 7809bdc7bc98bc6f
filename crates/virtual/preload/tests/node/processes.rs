//! Buffers and fences that cross to another process. The test binary runs itself as the peer.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use russet_uapi::{dma_buf, drm};

use crate::client::*;

const PEER_DESCRIPTORS: &str = "RUSSET_TEST_DESCRIPTORS";

/// Starts the named test again, with these descriptors.
fn start_peer(test: &str, descriptors: &[&dyn AsRawFd]) -> Child {
    let numbers: Vec<_> = descriptors.iter().map(|fd| fd.as_raw_fd()).collect();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", &format!("processes::{test}"), "--nocapture"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    command.env(
        PEER_DESCRIPTORS,
        numbers
            .iter()
            .map(|fd| format!("{fd} "))
            .collect::<String>(),
    );
    let inherit = move || {
        for &fd in &numbers {
            // SAFETY: clearing a descriptor's flags touches no memory.
            unsafe { libc::fcntl(fd, libc::F_SETFD, 0) };
        }
        Ok(())
    };
    // SAFETY: the closure makes only system calls.
    let mut peer = unsafe { command.pre_exec(inherit) }.spawn().unwrap();
    let mut lines = BufReader::new(peer.stdout.as_mut().unwrap()).lines();
    assert!(
        lines.any(|line| line.unwrap().ends_with("ready")),
        "the peer failed"
    );
    peer
}

/// The descriptors, if this process is the peer.
fn as_peer<const N: usize>() -> Option<[OwnedFd; N]> {
    let numbers = std::env::var(PEER_DESCRIPTORS).ok()?;
    numbers
        .split_whitespace()
        .map(|fd| own(fd.parse().unwrap()))
        .collect::<Vec<_>>()
        .try_into()
        .ok()
}

/// Tells the parent that the peer is set up, and waits to be told to go on.
fn hand_over() {
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

fn import_syncobj(client: &Client, file: &OwnedFd) -> u32 {
    call(
        &client.node,
        drm::SYNCOBJ_FD_TO_HANDLE,
        drm::SyncobjHandle {
            fd: file.as_raw_fd(),
            ..Default::default()
        },
    )
    .unwrap()
    .handle
}

#[test]
fn buffers_and_their_fences_are_shared() {
    let client = Client::new();
    if let Some([dma_buf, timeline]) = as_peer() {
        let import = || {
            call(
                &client.node,
                drm::PRIME_FD_TO_HANDLE,
                drm::PrimeHandle {
                    fd: dma_buf.as_raw_fd(),
                    ..Default::default()
                },
            )
        };
        let (buffer, timeline, gate) = (
            import().unwrap().handle,
            import_syncobj(&client, &timeline),
            client.gate(),
        );
        assert_eq!(import().unwrap().handle, buffer);
        client
            .submit(
                client.queue_id,
                nothing(),
                &[(gate.handle, 0)],
                &[(timeline, 5)],
            )
            .unwrap();
        let fence = client.sync_file(timeline);
        call(
            &dma_buf,
            dma_buf::IMPORT_SYNC_FILE,
            dma_buf::SyncFile {
                flags: dma_buf::SYNC_WRITE,
                fd: fence.as_raw_fd(),
            },
        )
        .unwrap();
        hand_over();
        client.map(buffer)[0] += 1;
        gate.open();
        return client.wait(timeline, 5, 0, i64::MAX).unwrap();
    }
    let (buffer, timeline) = (client.buffer(), client.syncobj());
    client.map(buffer)[0] = 41;
    let export = drm::PrimeHandle {
        handle: buffer,
        flags: drm::PRIME_CLOEXEC,
        fd: -1,
    };
    let dma_buf = own(call(&client.node, drm::PRIME_HANDLE_TO_FD, export)
        .unwrap()
        .fd);
    let mut peer = start_peer(
        "buffers_and_their_fences_are_shared",
        &[&dma_buf, &client.export(timeline, 0)],
    );

    let written = dma_buf_fence(&dma_buf, dma_buf::SYNC_READ);
    assert_eq!(
        (status(&written), client.wait(timeline, 5, 0, 0)),
        (0, Err(libc::ETIME))
    );
    writeln!(peer.stdin.as_mut().unwrap()).unwrap();
    assert!(is_readable(&written, -1));
    assert_eq!((status(&written), client.map(buffer)[0]), (1, 42));
    assert_eq!(client.wait(timeline, 5, 0, i64::MAX), Ok(()));
    assert!(peer.wait().unwrap().success());
}

#[test]
fn a_dead_owners_fence_signals_with_an_error() {
    let client = Client::new();
    if let Some([shared]) = as_peer() {
        let gate = client.gate();
        client
            .submit(
                client.queue_id,
                nothing(),
                &[(gate.handle, 0)],
                &[(import_syncobj(&client, &shared), 0)],
            )
            .unwrap();
        return hand_over();
    }
    let shared = client.syncobj();
    let mut peer = start_peer(
        "a_dead_owners_fence_signals_with_an_error",
        &[&client.export(shared, 0)],
    );
    let fence = client.sync_file(shared);
    assert_eq!(status(&fence), 0);
    peer.kill().unwrap();
    peer.wait().unwrap();
    assert!(is_readable(&fence, -1));
    assert_eq!(status(&fence), -libc::EOWNERDEAD);
}
