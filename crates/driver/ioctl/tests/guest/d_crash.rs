//! The firmware's end.

use std::fs;
use std::os::fd::AsFd;

use russet_drm::FenceStatus::Failed;
use russet_drm::{Queue, Syncobj};
use russet_firmware_abi::pci::inject;

use crate::module::{self, eventually};
use crate::worker::{WORDS, Worker};

#[test]
#[ignore = "needs the module"]
fn a_crash_fails_every_open_fence_and_saves_a_log() {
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
