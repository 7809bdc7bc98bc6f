//! A submission and its commands.

use alloc::vec::Vec;

use russet_uapi::asahi::{
    self, Attachment, CmdCompute, CmdHeader, CmdRender, ParamsGlobal, SyncItem, Timestamp,
};
use zerocopy::FromBytes;

use super::extend_with_zeros;
use crate::errno::require;
use crate::{Errno, Result};

const RENDER_FLAGS: u32 = asahi::RENDER_VERTEX_SCRATCH
    | asahi::RENDER_PROCESS_EMPTY_TILES
    | asahi::RENDER_NO_VERTEX_CLUSTERING
    | asahi::RENDER_DBIAS_IS_INT;
const MAX_FRAMEBUFFER_PX: u16 = 16384;
const MAX_LAYERS: u16 = 2048;
const TIMESTAMP_BYTES: u64 = size_of::<u64>() as u64;

#[derive(Clone, Copy, Debug)]
pub enum Work {
    Render(CmdRender),
    Compute(CmdCompute),
}

/// How many [`SyncItem`]s there are.
pub fn submit(request: &asahi::Submit) -> Result<u32> {
    require(request.flags == 0 && request.pad == 0)?;
    let count = request.in_sync_count.checked_add(request.out_sync_count);
    count.ok_or(Errno::INVAL)
}

pub fn sync_item(item: &SyncItem) -> Result<()> {
    let is_binary = item.sync_type == asahi::SYNC_SYNCOBJ && item.timeline_value == 0;
    require(is_binary || item.sync_type == asahi::SYNC_TIMELINE_SYNCOBJ)
}

/// The offset of a timestamp in an object of this size.
pub fn timestamp(at: Timestamp, object_bytes: u64) -> Result<u64> {
    let offset_bytes = u64::from(at.offset);
    require(offset_bytes % TIMESTAMP_BYTES == 0 && offset_bytes < object_bytes)?;
    Ok(offset_bytes)
}

/// The work in a command buffer. Running it in order satisfies its barriers.
pub fn commands(mut bytes: &[u8], params: &ParamsGlobal) -> Result<Vec<Work>> {
    let mut all = Vec::new();
    let (mut renders, mut computes) = (0, 0);
    while !bytes.is_empty() {
        let (header, rest) = CmdHeader::read_from_prefix(bytes).map_err(|_| Errno::INVAL)?;
        let (payload, rest) = rest
            .split_at_checked(header.size.into())
            .ok_or(Errno::INVAL)?;
        bytes = rest;
        let within =
            |barrier: u16, earlier: u16| barrier == asahi::BARRIER_NONE || barrier <= earlier;
        require(within(header.vdm_barrier, renders) && within(header.cdm_barrier, computes))?;
        let work = match header.cmd_type {
            asahi::CMD_RENDER => {
                renders += 1;
                Work::Render(render(payload)?)
            }
            asahi::CMD_COMPUTE => {
                computes += 1;
                let compute: CmdCompute = extend_with_zeros(payload)?;
                require(compute.flags == 0)?;
                Work::Compute(compute)
            }
            // These are hints, which nothing here uses.
            asahi::SET_VERTEX_ATTACHMENTS
            | asahi::SET_FRAGMENT_ATTACHMENTS
            | asahi::SET_COMPUTE_ATTACHMENTS => {
                attachments(&header, params)?;
                continue;
            }
            _ => return Err(Errno::INVAL),
        };
        require(all.len() < params.max_commands_per_submission as usize)?;
        all.try_reserve(1)?;
        all.push(work);
    }
    require(!all.is_empty())?;
    Ok(all)
}

fn render(payload: &[u8]) -> Result<CmdRender> {
    let render: CmdRender = extend_with_zeros(payload)?;
    require(render.flags & !RENDER_FLAGS == 0)?;
    require(
        [render.width_px, render.height_px]
            .iter()
            .all(|size| (1..=MAX_FRAMEBUFFER_PX).contains(size)),
    )?;
    require((1..=MAX_LAYERS).contains(&render.layers) && matches!(render.samples, 1 | 2 | 4))?;
    require(matches!(
        (render.utile_width_px, render.utile_height_px),
        (32, 32) | (32, 16) | (16, 16)
    ))?;
    Ok(render)
}

fn attachments(header: &CmdHeader, params: &ParamsGlobal) -> Result<()> {
    let size_bytes = usize::from(header.size);
    require([header.vdm_barrier, header.cdm_barrier] == [asahi::BARRIER_NONE; 2])?;
    require(size_bytes % size_of::<Attachment>() == 0)?;
    require(size_bytes / size_of::<Attachment>() <= params.max_attachments as usize)
}
