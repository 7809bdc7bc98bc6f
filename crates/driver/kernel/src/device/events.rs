//! Answers the firmware and signals fences.
//!
//! Invariant: a fence is signalled once, in its queue's order, and from what memory says. Events
//! only prompt a look, so a lost one delays a fence and no more.

use russet_firmware_abi::Wire;
use russet_firmware_abi::channel::{self, GrowthReply, GrowthRequest, Restart, control, event};
use russet_firmware_abi::mailbox::{Instance, Message};
use russet_firmware_abi::queue::{QueueCursors, RING_ENTRIES};

use super::{Device, Fence, QueueId};
use crate::channels::EventRecord;
use crate::rtkit::{Mailbox, read_crash_log};
use crate::{Bus, Error, Result};

/// Firmware that never stops talking does not keep the caller.
const MOST_AT_ONCE: u32 = channel::RING_ENTRIES;

impl<B: Bus> Device<B> {
    /// Call on each interrupt of a mailbox.
    pub fn service(&mut self, signal: &mut dyn FnMut(Fence, Result<()>)) {
        // The firmware posts a fault, moves its cursor, and then sends a message. Looking in the
        // opposite order, we see a job's fault with its end, and get a message for what we miss.
        let instances = self.platform.chip.instances();
        instances
            .iter()
            .for_each(|instance| self.take_messages(*instance));
        for queue in self
            .queues
            .iter_mut()
            .filter(|queue| !queue.jobs.is_empty())
        {
            for hardware in &mut queue.engines {
                hardware.done = hardware.cursors.get(&self.bus, QueueCursors::done);
            }
        }
        self.bus.barrier();
        instances
            .iter()
            .for_each(|instance| self.take_events(*instance));
        self.retire(signal);
    }

    /// Call at the interval that a command may take. If one passes with work open and none
    /// finished, the device is lost.
    pub fn watchdog(&mut self, signal: &mut dyn FnMut(Fence, Result<()>)) {
        self.service(signal);
        let is_open = self.queues.iter_mut().any(|queue| !queue.jobs.is_empty());
        if core::mem::replace(&mut self.stuck, is_open) && is_open {
            self.lost = true;
            self.retire(&mut |fence, _| signal(fence, Err(Error::TimedOut("finish a command"))));
        }
    }

    fn take_messages(&mut self, instance: Instance) {
        for message in (0..MOST_AT_ONCE).map_while(|_| Mailbox(instance).receive(&self.bus)) {
            if let Message::CrashBuffer { address, units } = message {
                self.lost = true;
                self.crash_log = read_crash_log(&self.bus, &self.platform.reserved, address, units);
            }
        }
    }

    fn take_events(&mut self, instance: Instance) {
        let Some(mut events) = self.initdata.events.get(instance as usize).copied() else {
            return;
        };
        for _ in 0..MOST_AT_ONCE {
            match events.peek(&self.bus) {
                // One that cannot be answered yet stays in the ring.
                Some(record) if !self.lost && self.answer(&record).is_ok() => {
                    events.advance(&self.bus)
                }
                _ => break,
            }
        }
        events.drop_ignored(&self.bus);
        if let Some(kept) = self.initdata.events.get_mut(instance as usize) {
            *kept = events;
        }
    }

    fn answer(&mut self, record: &EventRecord) -> Result<()> {
        match u32::get_at(record, 0) {
            event::GROWTH_REQUEST => return self.answer_growth(GrowthRequest::get_at(record, 0)),
            event::RESTART => self.lost |= self.blame(Restart::get_at(record, 0)).is_none(),
            _ => {}
        }
        Ok(())
    }

    fn answer_growth(&mut self, request: GrowthRequest) -> Result<()> {
        self.initdata.control.require_room(&self.bus)?;
        let GrowthRequest {
            context,
            slot,
            counter,
            subpipe,
            halt_count,
            ..
        } = request;
        let grew = self.grow(slot, context).unwrap_or(false).into();
        let reply = GrowthReply {
            opcode: control::GROWTH_REPLY,
            grew,
            slot,
            context,
            counter,
            subpipe,
            halt_count,
        };
        self.initdata.control.push(&self.bus, reply);
        self.ring(Message::Control {})
    }

    fn grow(&mut self, slot: u32, context: u32) -> Option<bool> {
        let id = QueueId::of_vertex_buffer(self.platform.chip, slot)?;
        let queue = self.queues.get(id.0).ok()?;
        let vm = self.vms.get(queue.vm.0).ok()?;
        Some(u32::from(vm.id.context()) == context && queue.vertex_buffer.grow(&self.bus, vm))
    }

    /// Marks the address space that faulted, if the firmware names one and goes on.
    fn blame(&mut self, restart: Restart) -> Option<()> {
        let id = QueueId::of_hardware_queue(self.platform.chip, restart.queue_id)
            .filter(|_| restart.generation != 0)?;
        let vm = self.queues.get(id.0).ok()?.vm;
        self.vms.get(vm.0).ok()?.faulted = true;
        Some(())
    }

    fn retire(&mut self, signal: &mut dyn FnMut(Fence, Result<()>)) {
        for queue in self.queues.iter_mut() {
            let faulted = self.vms.get(queue.vm.0).is_ok_and(|vm| vm.faulted);
            while let Some(&job) = queue.jobs.first() {
                let hardware = queue.engine(job.engine);
                let behind_write = |cursor: u32| {
                    (hardware.write + RING_ENTRIES - cursor % RING_ENTRIES) % RING_ENTRIES
                };
                let passed = behind_write(hardware.done) <= behind_write(job.end);
                let result = match passed {
                    true if job.witness.is_written(&self.bus) => Ok(()),
                    true if faulted => Err(Error::Faulted),
                    true => Err(Error::NotRun),
                    false if self.lost => Err(Error::DeviceLost),
                    false => break,
                };
                queue.jobs.remove(0);
                self.stuck = false;
                signal(job.fence, result);
            }
        }
    }
}
