//! Every client's objects, and the scheduling of their jobs. The host keeps it under one lock.
//!
//! Destroying an object only closes its handle. It is freed when no job can be using it.

mod client;
mod objects;
mod queue;
mod timestamps;
mod vm;

use alloc::vec::Vec;
use core::ops::Range;

use russet_kernel::{Device, Error, Fence};

use self::client::Client;
use self::objects::Objects;
use self::queue::Queue;
use self::timestamps::TimestampObject;
use self::vm::Vm;
pub use self::vm::VmKey;
use crate::calls::collect;
use crate::check::{Bind, Part, Work};
use crate::{Errno, Host, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientId(pub u32);

/// Dropping it stops the firmware, then fails the open fences and lets go of all buffers.
pub struct Driver<H: Host> {
    device: Device<H::Bus>,
    clients: Objects<Client<H>>,
    vms_made: u64,
    failure: Option<Error>,
    /// The watchdog gave up on work that may still be running, so its memory has to stay.
    hung: bool,
}

/// What the host calls.
impl<H: Host> Driver<H> {
    pub fn new(device: Device<H::Bus>) -> Self {
        Self {
            device,
            clients: Objects::EMPTY,
            vms_made: 0,
            failure: None,
            hung: false,
        }
    }

    /// Starts a core that [`Device::new`] made.
    pub fn start(&mut self) -> russet_kernel::Result<()> {
        self.device.start()
    }

    pub fn open(&mut self) -> Result<ClientId> {
        self.clients.insert_with(|| Ok(Client::NEW)).map(ClientId)
    }

    /// Commands that the firmware has got run to their end. The others are cancelled.
    pub fn close(&mut self, client: ClientId) {
        if let Ok(client) = self.clients.get(client.0) {
            client.close_all();
        }
        _ = self.clients.close(client.0, 0);
        self.advance();
    }

    /// Call on each interrupt of a mailbox, and now and then in case one is lost.
    pub fn service(&mut self) {
        self.take_outcomes(Device::service);
    }

    /// Call at the interval that a command may take.
    pub fn watchdog(&mut self) {
        self.take_outcomes(Device::watchdog);
    }

    /// Starts what is ready, signals what has finished, and frees what is out of use.
    pub fn advance(&mut self) {
        for (client_handle, client) in self.clients.iter_mut() {
            for (queue_handle, queue) in client.queues.iter_mut() {
                let name = Fence(u64::from(client_handle) << u32::BITS | u64::from(queue_handle));
                queue.start_commands(&mut self.device, name, &mut self.failure);
                queue.signal_finished_jobs();
            }
        }
        self.failure = self.device.flush().err().or(self.failure);
        if !self.hung {
            for (_, client) in self.clients.iter_mut() {
                client.reap(&mut self.device);
            }
            self.clients.reap(|client, _| client.is_empty());
        }
    }

    /// Why a command last failed, if one has since the last call.
    pub fn take_failure(&mut self) -> Option<Error> {
        self.failure.take()
    }

    pub fn crash_log(&self) -> Option<&[u8]> {
        self.device.crash_log()
    }

    fn take_outcomes(
        &mut self,
        look: impl FnOnce(&mut Device<H::Bus>, &mut dyn FnMut(Fence, russet_kernel::Result<()>)),
    ) {
        look(&mut self.device, &mut |Fence(name), outcome| {
            self.failure = outcome.err().or(self.failure);
            self.hung |= matches!(outcome, Err(Error::TimedOut(_)));
            let client = self.clients.get_even_closed((name >> u32::BITS) as u32);
            if let Some(queue) = client.and_then(|it| it.queues.get_even_closed(name as u32)) {
                queue.finish_command(outcome.map_err(Errno::from));
            }
        });
        self.advance();
    }
}

/// What the ioctls call.
impl<H: Host> Driver<H> {
    pub(crate) fn create_vm(&mut self, client: ClientId, kernel_range: Range<u64>) -> Result<u32> {
        self.vms_made += 1;
        let make = || Vm::new(&mut self.device, VmKey(self.vms_made), kernel_range);
        self.clients.get(client.0)?.vms.insert_with(make)
    }

    pub(crate) fn vm_key(&mut self, client: ClientId, vm_id: u32) -> Result<VmKey> {
        Ok(self.clients.get(client.0)?.vms.get(vm_id)?.key)
    }

    pub(crate) fn destroy_vm(&mut self, client: ClientId, vm_id: u32) -> Result<()> {
        self.change(client, |client, _| client.vms.close(vm_id, client.next_job))
    }

    pub(crate) fn bind(
        &mut self,
        client: ClientId,
        vm_id: u32,
        bind: &Bind,
        buffer: Option<H::Buffer>,
    ) -> Result<()> {
        self.change(client, |client, device| {
            let vm = client.vms.get(vm_id)?;
            vm.bind(device, bind, buffer, client.next_job)
        })
    }

    pub(crate) fn bind_timestamps(
        &mut self,
        client: ClientId,
        buffer: H::Buffer,
        part: &Part,
    ) -> Result<u32> {
        let objects = &mut self.clients.get(client.0)?.timestamp_objects;
        objects.insert_with(|| TimestampObject::new(&mut self.device, buffer, part))
    }

    pub(crate) fn unbind_timestamps(&mut self, client: ClientId, handle: u32) -> Result<()> {
        self.change(client, |client, _| {
            client.timestamp_objects.close(handle, client.next_job)
        })
    }

    pub(crate) fn create_queue(
        &mut self,
        client: ClientId,
        vm_id: u32,
        usc_base: u64,
    ) -> Result<u32> {
        let client = self.clients.get(client.0)?;
        let vm = client.vms.get(vm_id)?.id;
        let make = || Queue::new(&mut self.device, vm, usc_base);
        client.queues.insert_with(make)
    }

    /// Its jobs still run.
    pub(crate) fn destroy_queue(&mut self, client: ClientId, queue_id: u32) -> Result<()> {
        self.change(client, |client, _| {
            client.queues.close(queue_id, client.next_job)
        })
    }

    pub(crate) fn submit(
        &mut self,
        client: ClientId,
        queue_id: u32,
        work: &[Work],
        waits: Vec<H::Wait>,
    ) -> Result<H::Fence> {
        self.change(client, |client, _| {
            let commands = collect(work.iter().map(|work| client.place_timestamps(work)))?;
            let queue = client.queues.get(queue_id)?;
            let fence = queue.push(client.next_job, commands, waits)?;
            client.next_job += 1;
            Ok(fence)
        })
    }

    /// Does something that may leave work to start or objects to free.
    fn change<T>(
        &mut self,
        client: ClientId,
        change: impl FnOnce(&mut Client<H>, &mut Device<H::Bus>) -> Result<T>,
    ) -> Result<T> {
        let result = change(self.clients.get(client.0)?, &mut self.device);
        self.advance();
        result
    }
}
