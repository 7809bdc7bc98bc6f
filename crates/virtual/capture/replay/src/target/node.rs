//! Runs recorded commands on a render node, with every buffer at its recorded address.

use std::io;
use std::ptr::NonNull;
use std::sync::Arc;

use russet_capture::{Binding, Command, Snapshot, Work};
use russet_drm::{
    Deadline, Device, FenceStatus, FixedBinding, GpuVa, Queue, RenderNode, Syncobj, UnboundBuffer,
    WaitFor,
};
use russet_memory::{Access, Backing};
use russet_uapi::Chip;
use russet_uapi::asahi::{CmdCompute, CmdRender};

use crate::memory::Buffers;
use crate::{Error, Failure, Outcome, Result};

/// Longer than any kernel lets a command run.
const PATIENCE_NS: u64 = 300_000_000_000;

pub struct Node {
    pub chip: Chip,
    /// None after a failure, which an address space does not survive.
    space: Option<Space>,
}

struct Space {
    device: Arc<Device>,
    queue: Queue,
    usc_base: u64,
    buffers: Buffers<NodeMemory>,
    /// What was last loaded, for its layout.
    loaded: Snapshot,
}

struct NodeMemory(UnboundBuffer);

// SAFETY: the buffer's mapping is page aligned, and lasts until it drops.
unsafe impl Backing for NodeMemory {
    fn base(&self) -> NonNull<u8> {
        self.0.start()
    }

    fn size_bytes(&self) -> usize {
        self.0.size_bytes() as usize
    }
}

fn open_node() -> Result<RenderNode> {
    let mut refusal = Error::NoNode;
    for node in RenderNode::probe_for(|_| true) {
        match node {
            Ok(node) => return Ok(node),
            Err(error) if error.errno().is_some() => refusal = error.into(),
            Err(_) => {}
        }
    }
    Err(refusal)
}

impl Node {
    pub fn open() -> Result<Self> {
        Ok(Self {
            chip: open_node()?.chip(),
            space: None,
        })
    }

    pub fn run(&mut self, command: &Command) -> Result<Outcome> {
        let mut space = match self.space.take().filter(|space| space.suits(command)) {
            Some(space) => space,
            None => Space::new(command)?,
        };
        space.load(&command.memory)?;
        let fault = space.submit(&command.work)?;
        let results = space.buffers.take_changes();
        self.space = fault.is_none().then_some(space);
        Ok(Outcome {
            fault,
            results,
            ..Outcome::default()
        })
    }
}

impl Space {
    fn new(command: &Command) -> Result<Self> {
        let device = Device::with_kernel_range(open_node()?, command.memory.kernel_range.clone())?;
        Ok(Self {
            queue: Queue::with_usc_base(&device, GpuVa(command.usc_base.0))?,
            device,
            usc_base: command.usc_base.0,
            buffers: Buffers::default(),
            loaded: Snapshot::default(),
        })
    }

    fn suits(&self, command: &Command) -> bool {
        self.usc_base == command.usc_base.0
            && self.loaded.kernel_range == command.memory.kernel_range
    }

    fn load(&mut self, wanted: &Snapshot) -> Result<()> {
        let size_in =
            |snapshot: &Snapshot, id| snapshot.buffers.get(&id).map(|buffer| buffer.size_bytes);
        let stays = |va, binding: &Binding| {
            self.loaded.bindings.get(va) == wanted.bindings.get(va)
                && size_in(&self.loaded, binding.buffer) == size_in(wanted, binding.buffer)
        };
        for (va, binding) in self.loaded.bindings.iter() {
            if !stays(va, binding) {
                self.device.bind_at(GpuVa(va.0), binding.size_bytes, None)?;
            }
        }
        self.buffers.load(wanted, |size_bytes| {
            Ok(NodeMemory(UnboundBuffer::new(&self.device, size_bytes)?))
        })?;
        for (va, binding) in wanted.bindings.iter() {
            let buffer = self.buffers.get(binding.buffer)?;
            let access = match binding.access {
                Access::ReadOnly => russet_drm::Access::ReadOnly,
                Access::ReadWrite => {
                    buffer.mark_used();
                    russet_drm::Access::ReadWrite
                }
            };
            if !stays(va, binding) {
                let fixed = FixedBinding {
                    buffer: &buffer.memory.0,
                    offset_bytes: binding.offset_bytes,
                    access,
                    single_page: binding.single_page,
                };
                self.device
                    .bind_at(GpuVa(va.0), binding.size_bytes, Some(fixed))?;
            }
        }
        self.loaded = wanted.clone();
        Ok(())
    }

    fn submit(&mut self, work: &Work) -> Result<Option<Failure>> {
        // The timestamp objects were the application's, and what they received is among later inputs.
        let ts = Default::default();
        let command = match work {
            Work::Render(render) => russet_drm::Command::Render(CmdRender {
                ts_vtx: ts,
                ts_frag: ts,
                ..**render
            }),
            Work::Compute(compute) => russet_drm::Command::Compute(CmdCompute { ts, ..*compute }),
        };
        let done = Syncobj::new(&self.device, false)?;
        self.queue.submit(&[command], &[], &[done.point(0)])?;
        self.device.wait(
            &[done.point(0)],
            WaitFor::All,
            Deadline::after_ns(PATIENCE_NS),
        )?;
        Ok(match done.status()? {
            FenceStatus::Signalled => None,
            FenceStatus::Pending => Some(Failure::Node(io::ErrorKind::TimedOut.into())),
            FenceStatus::Failed(errno) => Some(Failure::Node(io::Error::from_raw_os_error(errno))),
        })
    }
}
