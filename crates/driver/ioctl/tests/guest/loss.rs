//! Firmware that crashes, and a device that goes away.

use std::fs;
use std::os::fd::AsFd;

use russet_drm::FenceStatus::Failed;
use russet_drm::{Queue, Syncobj};
use russet_firmware_abi::pci::inject;

use crate::module::{self, Held, Unbound, eventually};
use crate::worker::{WORDS, Worker};

#[test]
#[ignore = "needs the module"]
fn a_crash_fails_every_open_fence_and_saves_a_log() {
    crash();
    drop(Unbound::new());
    Worker::new().unwrap().timestamps().unwrap();
}

#[test]
#[ignore = "needs the module"]
fn a_device_that_goes_away_in_mid_job_fails_its_fences_and_keeps_nothing() {
    let worker = Worker::new().unwrap();
    let buffer = worker.buffer(4 * WORDS as u64, 0).unwrap();
    let mut queue = Queue::new(&worker.device).unwrap();
    module::inject(inject::STALL);
    let job = worker.submit(&mut queue, buffer.va(), 1, &[]).unwrap();
    let fence = job.done.export_sync_file().unwrap();

    let unbound = Unbound::new();
    assert_eq!(
        Queue::new(&worker.device).unwrap_err().errno(),
        Some(libc::ENODEV)
    );
    drop((job, queue, buffer, worker));
    assert_eq!(Held::now(), Held { dma: 0, heap: 0 });
    drop(unbound);

    let worker = Worker::new().unwrap();
    let fence = Syncobj::from_sync_file(&worker.device, fence.as_fd()).unwrap();
    assert_eq!(fence.status().unwrap(), Failed(libc::ENODEV));
    worker.timestamps().unwrap();
}

fn crash() {
    let workers = [(); 2].map(|()| Worker::new().unwrap());
    let buffers = workers
        .each_ref()
        .map(|it| it.buffer(4 * WORDS as u64, 0).unwrap());
    let [mut queue, mut other_queue] = workers.each_ref().map(|it| Queue::new(&it.device).unwrap());
    module::inject(inject::CRASH);
    let first = workers[0]
        .submit(&mut queue, buffers[0].va(), 1, &[])
        .unwrap();
    let file = first.done.export_sync_file().unwrap();
    let wait = Syncobj::from_sync_file(&workers[1].device, file.as_fd()).unwrap();
    let behind = workers[0]
        .submit(&mut queue, buffers[0].va(), 1, &[])
        .unwrap();
    let dependent = workers[1].submit(&mut other_queue, buffers[1].va(), 1, &[wait.point(0)]);
    for job in [first, behind, dependent.unwrap()] {
        assert_eq!(job.finish().unwrap(), Failed(libc::ENODEV));
    }
    assert_eq!(Worker::new().err().unwrap().errno(), Some(libc::ENODEV));

    let path = "/sys/class/drm/renderD128/device/devcoredump/data";
    eventually("the log is saved", || fs::exists(path).unwrap());
    let log = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
    let lines: Vec<_> = log.lines().take_while(|line| !line.is_empty()).collect();
    assert!(
        matches!(lines[..], ["russet-gpu-crash 1", text, ..] if text.contains("crash injected")),
        "{lines:?}"
    );
}
