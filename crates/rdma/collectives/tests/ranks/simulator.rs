//! The simulated Mac keeps Apple's rules; otherwise passing on it would mean nothing.

use std::ops::Range;
use std::sync::Arc;

use russet_rdma::Link;
use russet_verbs::{
    ADDRESS_WINDOW_BYTES, Access, Domain, Error, Library, MemoryRegion, QueuePair, Transport,
};

use crate::job::{Job, Rank, wait_for};

fn library(rank: &Rank) -> Arc<Library> {
    Library::load(&rank.config.library().unwrap()).unwrap()
}

fn domain(rank: &Rank) -> Result<Arc<Domain>, Error> {
    library(rank).open("rdma_en2")?.into_domain()
}

fn errno<T>(result: Result<T, Error>) -> i32 {
    match result {
        Err(Error::Call { errno, .. }) => errno,
        _ => 0,
    }
}

/// `bytes` on each side of a 4 GiB boundary, after the `bytes` that lie 4 GiB below it.
pub fn map_across_4_gib(bytes: usize) -> (&'static mut [u8], &'static mut [u8]) {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
    // SAFETY: the mapping is new and stays, and the two slices lie apart inside it.
    unsafe {
        let start = libc::mmap(
            std::ptr::null_mut(),
            2 * ADDRESS_WINDOW_BYTES + bytes,
            libc::PROT_READ | libc::PROT_WRITE,
            flags,
            -1,
            0,
        );
        assert_ne!(start, libc::MAP_FAILED);
        let low = (start as usize).next_multiple_of(ADDRESS_WINDOW_BYTES) as *mut u8;
        (
            std::slice::from_raw_parts_mut(low, bytes),
            std::slice::from_raw_parts_mut(low.add(ADDRESS_WINDOW_BYTES - bytes), 2 * bytes),
        )
    }
}

/// Two connected queue pairs and a region. The pairs come first, to be dropped first.
struct Loop {
    pairs: [QueuePair; 2],
    region: MemoryRegion,
    start: usize,
}

impl Loop {
    fn new(rank: &Rank, memory: &'static mut [u8]) -> Self {
        let (domain, start) = (domain(rank).unwrap(), memory.as_mut_ptr() as usize);
        let pairs = [(); 2].map(|()| QueuePair::new(&domain, Transport::Unreliable, 256).unwrap());
        pairs[0].connect(&pairs[1].address()).unwrap();
        pairs[1].connect(&pairs[0].address()).unwrap();
        Self {
            pairs,
            // SAFETY: the memory is never freed.
            region: unsafe { domain.register(start..start + memory.len(), Access::Local) }.unwrap(),
            start,
        }
    }

    fn send(&self, offsets: Range<usize>) {
        // SAFETY: only the device uses the memory.
        unsafe {
            self.pairs[0].post_send(
                0,
                self.start + offsets.start..self.start + offsets.end,
                self.region.key(),
            )
        }
        .unwrap();
    }

    fn receive(&self, offsets: Range<usize>) -> Result<(), Error> {
        // SAFETY: only the device uses the memory.
        unsafe {
            self.pairs[1].post_receive(
                0,
                self.start + offsets.start..self.start + offsets.end,
                self.region.key(),
            )
        }
    }

    fn receive_status(&self) -> u32 {
        wait_for(|| {
            self.pairs[0]
                .poll()
                .and_then(|_| self.pairs[1].poll())
                .unwrap()
                .next()
        })
        .status
    }
}

#[test]
fn the_caps_are_apples() {
    Job::new(1, Link::SimulatedApple).run(|rank| {
        let first = domain(&rank).unwrap();
        assert_eq!(errno(QueuePair::new(&first, Transport::Reliable, 16)), 102);
        let pairs: Vec<_> = (0..11)
            .map(|_| QueuePair::new(&first, Transport::Unreliable, 256))
            .collect();
        assert_eq!(pairs[9].as_ref().unwrap().depth().unwrap(), 1023);
        assert_eq!(
            pairs.into_iter().map(errno).collect::<Vec<_>>()[9..],
            [0, 16]
        );
        let start = vec![0u8; 4096].leak().as_mut_ptr() as usize;
        // SAFETY: the memory is never freed.
        let regions: Vec<_> = (0..101)
            .map(|_| unsafe { first.register(start..start + 4096, Access::Local) })
            .collect();
        assert_eq!(regions.iter().filter(|region| region.is_ok()).count(), 100);
        assert_eq!((0..20).filter(|_| domain(&rank).is_ok()).count(), 10);
    });
}

#[test]
fn sends_wait_for_receives_of_the_same_frames_and_depth_counts_frames() {
    Job::new(1, Link::SimulatedApple).run(|rank| {
        let cable = Loop::new(&rank, vec![0; 1 << 20].leak());
        for (sent, room, status) in [(5000, 8192, 0), (4096, 8192, 1), (8192, 4096, 1)] {
            cable.send(0..sent);
            assert_eq!(cable.pairs[0].poll().unwrap().count(), 0);
            cable.receive(16384..16384 + room).unwrap();
            assert_eq!(cable.receive_status(), status);
        }
        let outcomes: Vec<_> = (0..64).map(|_| errno(cable.receive(0..64 << 10))).collect();
        assert_eq!(outcomes[62..], [0, 12]);
    });
}

#[test]
fn a_region_across_4_gib_writes_too_low_and_reports_success() {
    Job::new(1, Link::SimulatedApple).run(|rank| {
        let (below, across) = map_across_4_gib(16384);
        across[..4].copy_from_slice(b"lost");
        let cable = Loop::new(&rank, across);
        cable.receive(16384..16388).unwrap();
        cable.send(0..4);
        assert_eq!((cable.receive_status(), &below[..4]), (0, &b"lost"[..]));
    });
}
