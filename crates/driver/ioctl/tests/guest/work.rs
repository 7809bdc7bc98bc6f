//! What a well-behaved client sees.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};

use russet_drm::FenceStatus::Signalled;
use russet_drm::{Buffer, BufferInfo, Deadline, Queue, Syncobj, WaitFor, Window};
use russet_firmware_abi::pci::inject;

use crate::module;
use crate::worker::{WORDS, Worker, expected, words};

const JOB_BYTES: u64 = 4 * WORDS as u64;

#[test]
#[ignore = "needs the module"]
fn the_gpu_and_the_processor_agree_across_the_pieces_of_a_large_buffer() {
    let worker = Worker::new().unwrap();
    let buffer = worker.buffer((3 << 20) + (16 << 10), 7).unwrap();
    for seam in [2 << 20, 3 << 20] {
        let offset_bytes = seam - JOB_BYTES / 2;
        assert_eq!(
            worker.run(buffer.va() + offset_bytes, 3).unwrap(),
            Signalled
        );
        assert_eq!(
            words(&buffer, offset_bytes),
            expected(7 + offset_bytes as u32 / 4, &[3])
        );
    }
}

#[test]
#[ignore = "needs the module"]
fn timestamps_lie_between_two_readings_of_the_clock() {
    let times = Worker::new().unwrap().timestamps().unwrap();
    assert!(times.is_sorted(), "{times:?}");
}

#[test]
#[ignore = "needs the module"]
fn two_clients_take_turns_on_a_shared_buffer() {
    let workers = [(); 2].map(|()| Worker::new().unwrap());
    let own = workers[0].buffer(JOB_BYTES, 1).unwrap();
    let imported = Buffer::import(&workers[1].device, own.export().unwrap().as_fd()).unwrap();
    let mut queues = workers.each_ref().map(|it| Queue::new(&it.device).unwrap());
    let (rounds, mut jobs) = ([3000, 1, 500, 2, 3, 4], Vec::<crate::worker::Job>::new());
    for (turn, rounds) in rounds.into_iter().enumerate() {
        let (worker, at) = (&workers[turn % 2], [own.va(), imported.va()][turn % 2]);
        // The other's fence comes as a sync file, and is waited for as a point of a timeline.
        let timeline = Syncobj::new(&worker.device, false).unwrap();
        let wait = jobs.last().map(|job| {
            let file = job.done.export_sync_file().unwrap();
            let binary = Syncobj::from_sync_file(&worker.device, file.as_fd()).unwrap();
            worker
                .device
                .transfer(binary.point(0), timeline.point(5))
                .unwrap();
            timeline.point(5)
        });
        jobs.push(
            worker
                .submit(&mut queues[turn % 2], at, rounds, wait.as_slice())
                .unwrap(),
        );
    }
    assert_eq!(jobs.last().unwrap().finish().unwrap(), Signalled);
    assert_eq!(words(&imported, 0), expected(1, &rounds));
    let ready = workers[0]
        .device
        .wait(&[jobs[0].done.point(0)], WaitFor::All, Deadline::NOW);
    assert!(ready.unwrap());
}

#[test]
#[ignore = "needs the module"]
fn a_dma_buf_is_mapped_at_an_offset_and_outlasts_its_client() {
    let worker = Worker::new().unwrap();
    let private = Buffer::new(&worker.device, BufferInfo::new(1, Window::General)).unwrap();
    assert_eq!(private.export().unwrap_err().errno(), Some(libc::EINVAL));
    let shared = worker.buffer(48 << 10, 0).unwrap().export().unwrap();
    drop((private, worker));
    let (protection, fd) = (libc::PROT_READ, shared.as_raw_fd());
    // SAFETY: the kernel chooses the address, and only the mapping is read.
    let ends = unsafe {
        let start = libc::mmap(
            std::ptr::null_mut(),
            32 << 10,
            protection,
            libc::MAP_SHARED,
            fd,
            16 << 10,
        );
        assert_ne!(start, libc::MAP_FAILED);
        let ends = [0, 8191].map(|index| start.cast::<u32>().add(index).read());
        libc::munmap(start, 32 << 10);
        ends
    };
    assert_eq!(ends, [4096, 12287]);
}

#[test]
#[ignore = "needs the module"]
fn another_drivers_buffer_is_taken_only_in_whole_gpu_pages() {
    let worker = Worker::new().unwrap();
    // Huge pages are aligned and contiguous.
    std::fs::write("/proc/sys/vm/nr_hugepages", "1").unwrap();
    let (memory, whole) = udmabuf(libc::MFD_HUGETLB, 32 << 20, 64 << 10);
    let buffer = Buffer::import(&worker.device, whole.as_fd()).unwrap();
    assert_eq!(worker.run(buffer.va() + (32 << 10), 5).unwrap(), Signalled);
    let mut word = [0; 4];
    std::os::unix::fs::FileExt::read_exact_at(&memory, &mut word, 32 << 10).unwrap();
    assert_eq!(u32::from_ne_bytes(word), expected(0, &[5])[0]);

    // SAFETY: it only reads a setting.
    if unsafe { libc::sysconf(libc::_SC_PAGESIZE) } == 4096 {
        let refusal = Buffer::import(&worker.device, udmabuf(0, 4096, 4096).1.as_fd());
        assert_eq!(refusal.unwrap_err().errno(), Some(libc::EINVAL));
    }
}

#[test]
#[ignore = "needs the module"]
fn a_lost_event_only_delays_a_fence() {
    let worker = Worker::new().unwrap();
    let buffer = worker.buffer(JOB_BYTES, 0).unwrap();
    module::inject(inject::LOST_EVENT);
    assert_eq!(worker.run(buffer.va(), 2).unwrap(), Signalled);
    assert_eq!(words(&buffer, 0), expected(0, &[2]));
}

/// A memfd, and a dma-buf of its start.
fn udmabuf(flags: u32, file_bytes: u64, size_bytes: u64) -> (File, OwnedFd) {
    const UDMABUF_CREATE: u32 = 0x4018_7542;
    let device = File::open("/dev/udmabuf").unwrap();
    // SAFETY: the arguments are what each call takes, and the descriptors are new.
    unsafe {
        let fd = libc::memfd_create(c"foreign".as_ptr(), libc::MFD_ALLOW_SEALING | flags);
        let memory = File::from_raw_fd(fd);
        memory.set_len(file_bytes).unwrap();
        assert_eq!(libc::fcntl(fd, libc::F_ADD_SEALS, libc::F_SEAL_SHRINK), 0);
        let create = [fd as u64, 0, size_bytes];
        let dma_buf = libc::ioctl(device.as_raw_fd(), UDMABUF_CREATE as _, &create);
        assert!(dma_buf >= 0, "{}", std::io::Error::last_os_error());
        (memory, OwnedFd::from_raw_fd(dma_buf))
    }
}
