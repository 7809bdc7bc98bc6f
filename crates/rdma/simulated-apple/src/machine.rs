//! The objects of this Mac and the limits on them. An object's key is the address of its C struct.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use russet_verbs::{ADDRESS_WINDOW_BYTES, abi};

use crate::errno::{EBUSY, EINVAL, ENOMEM, EOPNOTSUPP};
use crate::queue_pair::{MAX_DEPTH_FRAMES, QueuePair, Work};
use crate::settings::SETTINGS;

pub const IPV4_GID_INDEX: u8 = 1;
pub const MAX_REGIONS: usize = 100;
pub const MAX_COMPLETIONS: c_int = 4096;
const PAGE_BYTES: usize = 4096;

/// For each device, whether one of its queue pairs is being destroyed.
pub static DESTROYING: [AtomicBool; 256] = [const { AtomicBool::new(false) }; 256];

static MACHINE: Mutex<Machine> = Mutex::new(Machine {
    domains_taken: [0; 256],
    last_key: 0,
    regions: BTreeMap::new(),
    completion_queues: BTreeMap::new(),
    queue_pairs: BTreeMap::new(),
});

pub fn machine() -> MutexGuard<'static, Machine> {
    MACHINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the process as Apple's provider would.
pub fn crash(reason: &str) -> ! {
    eprintln!("simulated-apple: {reason}; a Mac crashes here");
    // SAFETY: the calls have no preconditions.
    unsafe {
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        libc::raise(libc::SIGSEGV);
    }
    std::process::abort()
}

struct Region {
    device: u8,
    domain: usize,
    addresses: Range<usize>,
}

struct CompletionQueue {
    device: u8,
    capacity: usize,
    entries: Vec<(Instant, abi::Wc)>,
}

pub struct Machine {
    /// Never goes down, since freeing a domain does not give it back.
    domains_taken: [usize; 256],
    last_key: u32,
    regions: BTreeMap<u32, Region>,
    completion_queues: BTreeMap<usize, CompletionQueue>,
    pub queue_pairs: BTreeMap<usize, QueuePair>,
}

fn require(condition: bool, errno: c_int) -> Result<(), c_int> {
    if condition { Ok(()) } else { Err(errno) }
}

impl Machine {
    pub fn take_domain(&mut self, device: u8) -> Result<(), c_int> {
        let taken = &mut self.domains_taken[usize::from(device)];
        require(
            !SETTINGS.port_down && *taken + SETTINGS.leaked_domains < SETTINGS.domain_limit(),
            ENOMEM,
        )?;
        *taken += 1;
        SETTINGS.trace("domain", device, 0, 0);
        Ok(())
    }

    pub fn register(
        &mut self,
        device: u8,
        domain: usize,
        addresses: Range<usize>,
        access: c_int,
    ) -> Result<u32, c_int> {
        let needed = abi::ACCESS_LOCAL_WRITE
            | if SETTINGS.needs_remote_access {
                abi::ACCESS_REMOTE_WRITE
            } else {
                0
            };
        require(access & needed == needed && !addresses.is_empty(), EINVAL)?;
        require(
            !SETTINGS.needs_alignment || addresses.start.is_multiple_of(PAGE_BYTES),
            EINVAL,
        )?;
        require(
            self.regions
                .values()
                .filter(|region| region.device == device)
                .count()
                < MAX_REGIONS,
            ENOMEM,
        )?;
        SETTINGS.trace(
            "region",
            device,
            addresses.start as u64,
            addresses.len() as u64,
        );
        self.last_key += 1;
        self.regions.insert(
            self.last_key,
            Region {
                device,
                domain,
                addresses,
            },
        );
        Ok(self.last_key)
    }

    pub fn deregister(&mut self, key: u32) {
        if self.queue_pairs.values().any(|pair| pair.uses_key(key)) {
            crash("a region was freed before the queue pair that uses it");
        }
        self.regions.remove(&key);
    }

    pub fn add_completion_queue(
        &mut self,
        handle: usize,
        device: u8,
        capacity: c_int,
    ) -> Result<(), c_int> {
        require((1..=MAX_COMPLETIONS).contains(&capacity), EINVAL)?;
        require(
            self.completion_queues
                .values()
                .filter(|queue| queue.device == device)
                .count()
                < SETTINGS.domain_limit(),
            EBUSY,
        )?;
        self.completion_queues.insert(
            handle,
            CompletionQueue {
                device,
                capacity: capacity as usize,
                entries: Vec::new(),
            },
        );
        Ok(())
    }

    pub fn remove_completion_queue(&mut self, handle: usize) -> Result<(), c_int> {
        require(
            self.queue_pairs
                .values()
                .all(|pair| pair.send_queue != handle && pair.receive_queue != handle),
            EBUSY,
        )?;
        self.completion_queues.remove(&handle);
        Ok(())
    }

    /// Gives the pair's number.
    pub fn add_queue_pair(
        &mut self,
        handle: usize,
        device: u8,
        domain: usize,
        wanted: &abi::QpInitAttr,
    ) -> Result<u32, c_int> {
        require(
            wanted.qp_type == abi::QPT_UC && wanted.srq.is_null(),
            EOPNOTSUPP,
        )?;
        let cap = wanted.cap;
        require(
            cap.max_send_sge.max(cap.max_recv_sge) <= 1
                && cap.max_send_wr.max(cap.max_recv_wr) <= MAX_DEPTH_FRAMES,
            EINVAL,
        )?;
        require(
            self.queue_pairs
                .values()
                .filter(|pair| pair.device == device)
                .count()
                + 1
                < SETTINGS.queue_pair_limit(),
            EBUSY,
        )?;
        let pair = QueuePair::new(device, domain, wanted).ok_or(ENOMEM)?;
        SETTINGS.trace("queue-pair", device, 0, 0);
        Ok(self.queue_pairs.entry(handle).or_insert(pair).cable.number)
    }

    /// Finds the pair to post on, and the memory that the device would use for `entry`.
    pub fn prepare(
        &mut self,
        handle: usize,
        event: &str,
        id: u64,
        entry: abi::Sge,
    ) -> Result<(&mut QueuePair, Work), c_int> {
        let pair = self.queue_pairs.get_mut(&handle).ok_or(EINVAL)?;
        if DESTROYING[usize::from(pair.device)].load(Ordering::SeqCst) {
            crash("work was posted while another queue pair of the device was being destroyed");
        }
        SETTINGS.trace(event, pair.device, entry.addr, entry.length.into());
        let (start, bytes) = (entry.addr as usize, entry.length as usize);
        let region = self.regions.get(&entry.lkey).filter(|region| {
            region.domain == pair.domain
                && region.addresses.start <= start
                && start.saturating_add(bytes) <= region.addresses.end
        });
        // The provider takes the upper half of every address from the start of the region.
        let address = region.map(|region| {
            region.addresses.start / ADDRESS_WINDOW_BYTES * ADDRESS_WINDOW_BYTES
                + start % ADDRESS_WINDOW_BYTES
        });
        Ok((
            pair,
            Work {
                id,
                key: entry.lkey,
                address,
                bytes,
                signalled: true,
            },
        ))
    }

    pub fn poll(&mut self, handle: usize, limit: usize) -> Result<Vec<abi::Wc>, c_int> {
        for pair in self
            .queue_pairs
            .values_mut()
            .filter(|pair| pair.send_queue == handle || pair.receive_queue == handle)
        {
            pair.advance(|queue, due, entry| {
                if let Some(queue) = self.completion_queues.get_mut(&queue) {
                    queue.entries.push((due, entry));
                }
            });
        }
        let queue = self.completion_queues.get_mut(&handle).ok_or(EINVAL)?;
        require(queue.entries.len() <= queue.capacity, ENOMEM)?;
        let now = Instant::now();
        Ok(queue
            .entries
            .extract_if(.., |(due, _)| *due <= now)
            .take(limit)
            .map(|(_, entry)| entry)
            .collect())
    }
}
