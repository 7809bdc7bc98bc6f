//! Checks a submission and queues it.

use russet_uapi::asahi::{
    self, Attachment, CmdCompute, CmdHeader, CmdRender, SyncItem, Timestamp, Timestamps,
};
use zerocopy::FromBytes;

use super::{Call, require};
use crate::client::Client;
use crate::executor::{Command, Job, Stamp, Work};
use crate::sync::Fence;
use crate::user::extend_with_zeros;
use crate::{Errno, Result, scheduler};

const RENDER_FLAGS: u32 = asahi::RENDER_VERTEX_SCRATCH
    | asahi::RENDER_PROCESS_EMPTY_TILES
    | asahi::RENDER_NO_VERTEX_CLUSTERING
    | asahi::RENDER_DBIAS_IS_INT;
const MAX_FRAMEBUFFER_PX: u16 = 16384;
const MAX_LAYERS: u16 = 2048;

pub fn submit(call: &Call, request: &mut asahi::Submit) -> Result<()> {
    require(request.flags == 0 && request.pad == 0)?;
    let sync_count = request
        .in_sync_count
        .checked_add(request.out_sync_count)
        .ok_or(Errno::INVAL)?;
    let syncs: Vec<SyncItem> = call.user.read_array(request.syncs, sync_count)?;
    let bytes: Vec<u8> = call.user.read_array(request.cmdbuf, request.cmdbuf_size)?;

    let client = call.client();
    let queue = client.queues.get(request.queue_id)?.clone();
    let commands = parse(&client, &bytes)?;
    let resolve = |item: &SyncItem| {
        let is_binary = item.sync_type == asahi::SYNC_SYNCOBJ && item.timeline_value == 0;
        require(is_binary || item.sync_type == asahi::SYNC_TIMELINE_SYNCOBJ)?;
        Ok((
            client.syncobjs.get(item.handle)?.clone(),
            item.timeline_value,
        ))
    };
    let syncs = syncs.iter().map(resolve).collect::<Result<Vec<_>>>()?;
    drop(client);

    let (waits, signals) = syncs.split_at(request.in_sync_count as usize);
    let waits = waits
        .iter()
        .map(|(syncobj, point)| syncobj.fence(*point)?.ok_or(Errno::INVAL))
        .collect::<Result<_>>()?;
    let done = Fence::default();
    scheduler::enqueue(Job {
        queue,
        commands,
        waits,
        done: done.clone(),
    })?;
    signals
        .iter()
        .try_for_each(|(syncobj, point)| syncobj.attach(*point, done.clone()))
}

fn parse(client: &Client, mut bytes: &[u8]) -> Result<Vec<Command>> {
    let params = super::asahi::params()?;
    let mut commands = Vec::new();
    let (mut renders, mut computes) = (0, 0);
    while !bytes.is_empty() {
        let (header, rest) = CmdHeader::read_from_prefix(bytes).map_err(|_| Errno::INVAL)?;
        let (payload, rest) = rest
            .split_at_checked(header.size.into())
            .ok_or(Errno::INVAL)?;
        bytes = rest;
        // Commands run in order, which satisfies any barrier that names an earlier command.
        let within =
            |barrier: u16, earlier: u16| barrier == asahi::BARRIER_NONE || barrier <= earlier;
        require(within(header.vdm_barrier, renders) && within(header.cdm_barrier, computes))?;
        match header.cmd_type {
            asahi::CMD_RENDER => {
                let render: CmdRender = extend_with_zeros(payload)?;
                check_render(&render)?;
                commands.push(command(
                    client,
                    &[render.ts_vtx, render.ts_frag],
                    Work::Render(Box::new(render)),
                )?);
                renders += 1;
            }
            asahi::CMD_COMPUTE => {
                let compute: CmdCompute = extend_with_zeros(payload)?;
                require(compute.flags == 0)?;
                commands.push(command(client, &[compute.ts], Work::Compute(compute))?);
                computes += 1;
            }
            // Attachments are hints for a cache that the model does not have.
            asahi::SET_VERTEX_ATTACHMENTS
            | asahi::SET_FRAGMENT_ATTACHMENTS
            | asahi::SET_COMPUTE_ATTACHMENTS => {
                require(
                    header.vdm_barrier == asahi::BARRIER_NONE
                        && header.cdm_barrier == asahi::BARRIER_NONE,
                )?;
                require(payload.len().is_multiple_of(size_of::<Attachment>()))?;
                require(
                    payload.len() / size_of::<Attachment>() <= params.max_attachments as usize,
                )?;
            }
            _ => return Err(Errno::INVAL),
        }
        require(commands.len() <= params.max_commands_per_submission as usize)?;
    }
    require(!commands.is_empty())?;
    Ok(commands)
}

fn check_render(render: &CmdRender) -> Result<()> {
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
    ))
}

fn command(client: &Client, timestamps: &[Timestamps], work: Work) -> Result<Command> {
    let stamps = |pick: fn(&Timestamps) -> Timestamp| -> Result<Vec<Stamp>> {
        timestamps
            .iter()
            .map(pick)
            .filter(|at| at.handle != 0)
            .map(|at| stamp(client, at))
            .collect()
    };
    Ok(Command {
        work,
        start: stamps(|pair| pair.start)?,
        end: stamps(|pair| pair.end)?,
    })
}

fn stamp(client: &Client, at: Timestamp) -> Result<Stamp> {
    let object = client.timestamp_objects.get(at.handle)?;
    let offset_bytes = object.range.start + u64::from(at.offset);
    require(offset_bytes + size_of::<u64>() as u64 <= object.range.end)?;
    Ok(Stamp {
        buffer: object.buffer.clone(),
        offset_bytes,
    })
}
