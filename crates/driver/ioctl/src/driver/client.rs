//! What one open of the node owns.

use russet_kernel::Device;
use russet_uapi::asahi::{Timestamp, Timestamps};

use super::objects::{Objects, Ticket};
use super::queue::{Queue, Timed};
use super::timestamps::TimestampObject;
use super::vm::Vm;
use crate::check::Work;
use crate::{Host, Result};

pub struct Client<H: Host> {
    pub queues: Objects<Queue<H>>,
    pub vms: Objects<Vm<H>>,
    pub timestamp_objects: Objects<TimestampObject<H>>,
    pub next_job: Ticket,
}

impl<H: Host> Client<H> {
    pub const NEW: Self = Self {
        queues: Objects::EMPTY,
        vms: Objects::EMPTY,
        timestamp_objects: Objects::EMPTY,
        next_job: 1,
    };

    pub fn place_timestamps(&mut self, work: &Work) -> Result<Timed> {
        let mut address = |at: Timestamp| match at.handle {
            0 => Ok(0),
            handle => self.timestamp_objects.get(handle)?.address(at),
        };
        let mut pair =
            |times: Timestamps| -> Result<_> { Ok([address(times.start)?, address(times.end)?]) };
        let times = match work {
            Work::Render(render) => [pair(render.ts_vtx)?, pair(render.ts_frag)?],
            Work::Compute(compute) => [pair(compute.ts)?, [0; 2]],
        };
        Ok((*work, times))
    }

    pub fn close_all(&mut self) {
        self.queues.iter_mut().for_each(|(_, queue)| queue.cancel());
        self.queues.close_all(self.next_job);
        self.vms.close_all(self.next_job);
        self.timestamp_objects.close_all(self.next_job);
    }

    /// Frees what is closed and out of use. What the core cannot free yet stays for the next call.
    pub fn reap(&mut self, device: &mut Device<H::Bus>) {
        let queues = &mut self.queues;
        let oldest_jobs = queues
            .iter_mut()
            .filter_map(|(_, queue)| queue.oldest_job());
        let oldest_job = oldest_jobs.min().unwrap_or(self.next_job);
        queues.reap(|queue, _| {
            queue.oldest_job().is_none() && device.destroy_queue(queue.id).is_ok()
        });
        self.timestamp_objects.reap(|object, closed_at| {
            (closed_at <= oldest_job)
                .then(|| object.unmap(device))
                .is_some()
        });
        for (_, vm) in self.vms.iter_mut() {
            vm.release_unbound(oldest_job);
        }
        self.vms.reap(|vm, _| {
            queues.iter_mut().all(|(_, queue)| queue.vm != vm.id)
                && device.destroy_vm(vm.id).is_ok()
        });
    }

    pub fn is_empty(&self) -> bool {
        self.queues.is_empty() && self.vms.is_empty() && self.timestamp_objects.is_empty()
    }
}
