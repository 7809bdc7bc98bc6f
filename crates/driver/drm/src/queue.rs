//! Queues, and the packing of commands into submissions.
//!
//! Invariant: a queue runs its commands one after another. Each command waits for every earlier
//! one of both kinds, so a command boundary is a full barrier.

use std::os::fd::AsFd;
use std::sync::Arc;

use russet_uapi::asahi::{self, CmdCompute, CmdHeader, CmdRender, SyncItem};
use smallvec::SmallVec;
use zerocopy::IntoBytes;

use crate::node::{ioctl, user_address};
use crate::{Device, GpuVa, Result, SyncPoint, USC_BASE};

/// A unit of work for the firmware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// A render pass.
    Render(CmdRender),
    /// A stream of dispatches.
    Compute(CmdCompute),
}

/// A kernel queue. It keeps its packing buffer from one submission to the next.
#[derive(Debug)]
pub struct Queue {
    device: Arc<Device>,
    id: u32,
    packed: Vec<u8>,
}

impl Queue {
    /// A queue of ordinary priority.
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        Self::with_usc_base(device, USC_BASE)
    }

    /// A queue whose shaders lie where another driver put them.
    pub fn with_usc_base(device: &Arc<Device>, usc_base: GpuVa) -> Result<Self> {
        let create = asahi::QueueCreate {
            vm_id: device.vm_id,
            priority: asahi::PRIORITY_MEDIUM,
            usc_exec_base: usc_base.0,
            ..Default::default()
        };
        let id = device
            .node()
            .call("creating a queue", asahi::QUEUE_CREATE, create)?
            .queue_id;
        Ok(Self {
            device: device.clone(),
            id,
            packed: Vec::new(),
        })
    }

    /// The most commands that one submission may have.
    pub fn max_commands(&self) -> usize {
        self.device
            .node()
            .params()
            .max_commands_per_submission
            .max(1) as usize
    }

    /// Runs `commands` after `waits`, which must all have fences, and then signals `signals`.
    /// The kernel refuses an empty list, and one longer than [`max_commands`](Self::max_commands).
    pub fn submit(
        &mut self,
        commands: &[Command],
        waits: &[SyncPoint],
        signals: &[SyncPoint],
    ) -> Result<()> {
        pack(commands, &mut self.packed);
        let syncs: SmallVec<[SyncItem; 8]> = waits
            .iter()
            .chain(signals)
            .map(|point| point.item())
            .collect();
        let submit = asahi::Submit {
            syncs: user_address(syncs.as_slice()),
            cmdbuf: user_address(self.packed.as_slice()),
            queue_id: self.id,
            in_sync_count: waits.len() as u32,
            out_sync_count: signals.len() as u32,
            cmdbuf_size: self.packed.len() as u32,
            ..Default::default()
        };
        // SAFETY: both arrays have the stated lengths and outlive the call.
        unsafe {
            ioctl(
                self.device.node().as_fd(),
                "submitting work",
                asahi::SUBMIT,
                submit,
            )
        }
        .map(drop)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let destroy = asahi::QueueDestroy {
            queue_id: self.id,
            pad: 0,
        };
        let _ = self
            .device
            .node()
            .call("destroying a queue", asahi::QUEUE_DESTROY, destroy);
    }
}

fn pack(commands: &[Command], packed: &mut Vec<u8>) {
    packed.clear();
    let (mut renders, mut computes) = (0, 0);
    for command in commands {
        let (vdm_barrier, cdm_barrier) = (renders, computes);
        let (cmd_type, payload, count) = match command {
            Command::Render(render) => (asahi::CMD_RENDER, render.as_bytes(), &mut renders),
            Command::Compute(compute) => (asahi::CMD_COMPUTE, compute.as_bytes(), &mut computes),
        };
        *count += 1;
        let header = CmdHeader {
            cmd_type,
            size: payload.len() as u16,
            vdm_barrier,
            cdm_barrier,
        };
        packed.extend_from_slice(header.as_bytes());
        packed.extend_from_slice(payload);
    }
}

#[cfg(test)]
mod tests {
    use zerocopy::FromBytes;

    use super::*;

    #[test]
    fn each_command_waits_for_all_before_it() {
        let (render, compute) = (
            Command::Render(CmdRender::default()),
            Command::Compute(CmdCompute::default()),
        );
        let mut packed = Vec::new();
        pack(&[compute, render, render, compute], &mut packed);
        let (mut rest, mut seen) = (packed.as_slice(), Vec::new());
        while let Ok((header, after)) = CmdHeader::read_from_prefix(rest) {
            seen.push((header.cmd_type, header.vdm_barrier, header.cdm_barrier));
            rest = &after[header.size.into()..];
        }
        assert_eq!(seen, [(1, 0, 0), (0, 0, 1), (0, 1, 1), (1, 2, 1)]);
    }
}
