//! The kernel core and the firmware model, in this process.
//!
//! Only the GPU's thread comes here. The core learns of an address space, of its binds and of a
//! queue when a command first needs them, and can be made to forget them between commands.

mod board;
mod pins;

use std::sync::{Arc, Mutex, Weak};

use russet_capture::Tap;
use russet_firmware::{Firmware, Memory};
use russet_firmware_abi::uat::Protection;
use russet_kernel::{Device, Error, Fence, Pages, Platform, QueueId, Result, VmId};
use russet_memory::{Access, AddressSpace, Backing, Binding, PAGE_BYTES};
use russet_uapi::asahi::{Timestamp, Timestamps};

use self::board::Board;
use self::pins::{Pins, identity};
use crate::client::{Queue, Vm};
use crate::executor::{Command, Stamp, Work};
use crate::per_process::lock;
use crate::sync;

/// As many queues as the M4 has, and fewer than either chip has of address spaces.
const MOST_QUEUES: usize = 32;

pub struct Stack {
    board: Board,
    device: Result<Mutex<Device<Board>>>,
    known: Known,
}

/// What the core has been told.
#[derive(Default)]
struct Known {
    pins: Pins,
    vms: Vec<KnownVm>,
    queues: Vec<(Weak<Queue>, VmId, QueueId)>,
    /// The timestamp pages of the latest command, each with its buffer.
    timestamps: Vec<(u64, usize)>,
}

struct KnownVm {
    vm: Weak<Vm>,
    id: VmId,
    /// What `mappings` was last made to match.
    space: Weak<AddressSpace>,
    /// Sorted.
    mappings: Vec<Mapping>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mapping {
    va: u64,
    size_bytes: u64,
    buffer: usize,
    offset_bytes: u64,
    writable: bool,
    single_page: bool,
}

impl Stack {
    pub fn new(gpu: russet_gpu::Gpu, tap: Weak<Tap>) -> Self {
        let vertex_buffer_limit_bytes = gpu.config().vertex_buffer_bytes.unwrap_or(u64::MAX);
        let memory = Arc::new(Memory::new());
        let firmware = Arc::new(Firmware::new(gpu, memory.clone(), || {
            sync::now_ns().cast_unsigned()
        }));
        let board = Board {
            firmware,
            memory,
            tap,
        };
        let platform = Platform {
            vertex_buffer_limit_bytes,
            ..Platform::nominal(board.firmware.chip(), Memory::RESERVED)
        };
        Self {
            device: Device::boot(board.clone(), platform).map(Mutex::new),
            board,
            known: Known::default(),
        }
    }

    pub fn gpu(&self) -> &russet_gpu::Gpu {
        self.board.firmware.gpu()
    }

    /// Runs a command to its end, and says what went wrong.
    pub fn execute(
        &mut self,
        queue: &Arc<Queue>,
        space: &Arc<AddressSpace>,
        command: &Command,
    ) -> Option<String> {
        let outcome = self.run(queue, space, command);
        let reports: Vec<_> = self
            .board
            .firmware
            .take_reports()
            .iter()
            .map(ToString::to_string)
            .collect();
        match reports.is_empty() {
            true => outcome
                .err()
                .map(|error| format!("the kernel driver says: {error}")),
            false => Some(reports.join("; ")),
        }
    }

    fn run(
        &mut self,
        queue: &Arc<Queue>,
        space: &Arc<AddressSpace>,
        command: &Command,
    ) -> Result<()> {
        let device = self.device.as_ref().map_err(|error| *error)?;
        self.known
            .submit(&mut lock(device), &self.board, queue, space, command)?;
        let result = Mutex::new(None);
        let signal = |_, outcome| *lock(&result) = Some(outcome);
        self.board.run(&|| lock(device).service(&mut { signal }));
        // The model has done all that it ever will, so there is no time to wait out.
        while lock(&result).is_none() {
            lock(device).watchdog(&mut { signal });
        }
        lock(&result).unwrap_or(Err(Error::DeviceLost))
    }
}

impl Known {
    fn submit(
        &mut self,
        device: &mut Device<Board>,
        board: &Board,
        queue: &Arc<Queue>,
        space: &Arc<AddressSpace>,
        command: &Command,
    ) -> Result<()> {
        self.forget(device, board, queue)?;
        let vm = self.vm(device, board, &queue.vm, space)?;
        let id = match self
            .queues
            .iter()
            .find(|(known, ..)| known.as_ptr() == Arc::as_ptr(queue))
        {
            Some(&(.., id)) => id,
            None => {
                let id = device.create_queue(vm, queue.usc_base.0)?;
                self.queues.push((Arc::downgrade(queue), vm, id));
                id
            }
        };
        let (mut starts, mut ends) = (command.start.iter(), command.end.iter());
        let mut times = |pair: Timestamps| -> Result<[u64; 2]> {
            let mut place = |at: Timestamp, stamps: &mut std::slice::Iter<Stamp>| match (at.handle
                != 0)
                .then(|| stamps.next())
                .flatten()
            {
                Some(stamp) => self.timestamp(device, board, stamp),
                None => Ok(0),
            };
            Ok([place(pair.start, &mut starts)?, place(pair.end, &mut ends)?])
        };
        let command = match &command.work {
            Work::Compute(compute) => russet_kernel::Command::Compute(compute, times(compute.ts)?),
            Work::Render(render) => russet_kernel::Command::Render(
                render,
                [times(render.ts_vtx)?, times(render.ts_frag)?],
            ),
        };
        device.submit(id, command, Fence(0))?;
        device.flush()
    }

    /// Frees what is gone, and makes room for one more queue.
    fn forget(
        &mut self,
        device: &mut Device<Board>,
        board: &Board,
        current: &Arc<Queue>,
    ) -> Result<()> {
        for (va, buffer) in self.timestamps.drain(..) {
            device.unmap_timestamps(va);
            self.pins.unpin(board, buffer);
        }
        let crowded = self.queues.len() >= MOST_QUEUES
            && self
                .queues
                .iter()
                .all(|(known, ..)| known.as_ptr() != Arc::as_ptr(current));
        for (.., id) in self
            .queues
            .extract_if(.., |(queue, ..)| crowded || queue.strong_count() == 0)
        {
            device.destroy_queue(id)?;
        }
        for unused in self
            .vms
            .extract_if(.., |vm| self.queues.iter().all(|(_, id, _)| *id != vm.id))
        {
            device.destroy_vm(unused.id)?;
            unused
                .mappings
                .iter()
                .for_each(|mapping| self.pins.unpin(board, mapping.buffer));
        }
        Ok(())
    }

    /// Brings the core's page tables up to date with the client's binds.
    fn vm(
        &mut self,
        device: &mut Device<Board>,
        board: &Board,
        vm: &Arc<Vm>,
        space: &Arc<AddressSpace>,
    ) -> Result<VmId> {
        let index = self
            .vms
            .iter()
            .position(|known| known.vm.as_ptr() == Arc::as_ptr(vm))
            .unwrap_or(self.vms.len());
        if index == self.vms.len() {
            let id = device.create_vm(vm.kernel_range.clone())?;
            self.vms.push(KnownVm {
                vm: Arc::downgrade(vm),
                id,
                space: Weak::new(),
                mappings: Vec::new(),
            });
        }
        // A bind moves the space to a new allocation, since we hold a weak reference to this one.
        let known = &mut self.vms[index];
        if known.space.as_ptr() == Arc::as_ptr(space) {
            return Ok(known.id);
        }
        let wanted: Vec<_> = space
            .bindings()
            .map(|(range, binding)| (Mapping::new(range, binding), &binding.backing))
            .collect();
        for gone in known.mappings.extract_if(.., |mapping| {
            wanted
                .binary_search_by_key(mapping, |(wanted, _)| *wanted)
                .is_err()
        }) {
            device.unmap(known.id, gone.va, gone.size_bytes)?;
            self.pins.unpin(board, gone.buffer);
        }
        for (mapping, buffer) in wanted {
            let Err(index) = known.mappings.binary_search(&mapping) else {
                continue;
            };
            let pages = Pages {
                start: self.pins.pin(board, buffer)? + mapping.offset_bytes,
                protection: if mapping.writable {
                    Protection::GPU_READ_WRITE
                } else {
                    Protection::GPU_READ_ONLY
                },
                repeat: mapping.single_page,
            };
            device
                .map(known.id, mapping.va, mapping.size_bytes, pages)
                .inspect_err(|_| self.pins.unpin(board, mapping.buffer))?;
            known.mappings.insert(index, mapping);
        }
        known.space = Arc::downgrade(space);
        Ok(known.id)
    }

    fn timestamp(
        &mut self,
        device: &mut Device<Board>,
        board: &Board,
        stamp: &Stamp,
    ) -> Result<u64> {
        let (buffer, lead): (Arc<dyn Backing>, _) =
            (stamp.buffer.clone(), stamp.offset_bytes % PAGE_BYTES);
        let page = self.pins.pin(board, &buffer)? + (stamp.offset_bytes - lead);
        let size_bytes = (lead + size_of::<u64>() as u64).next_multiple_of(PAGE_BYTES);
        let va = device
            .map_timestamps(page, size_bytes)
            .inspect_err(|_| self.pins.unpin(board, identity(&buffer)))?;
        self.timestamps.push((va, identity(&buffer)));
        Ok(va + lead)
    }
}

impl Mapping {
    fn new(range: std::ops::Range<u64>, binding: &Binding) -> Self {
        Self {
            va: range.start,
            size_bytes: range.end - range.start,
            buffer: identity(&binding.backing),
            offset_bytes: binding.offset_bytes,
            writable: binding.access == Access::ReadWrite,
            single_page: binding.single_page,
        }
    }
}
