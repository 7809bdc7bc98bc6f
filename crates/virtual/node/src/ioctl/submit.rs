//! Checks a submission and queues it.

use russet_ioctl::check;
use russet_uapi::asahi::{self, SyncItem, Timestamp, Timestamps};

use super::Call;
use crate::client::Client;
use crate::executor::{Command, Job, Stamp, Work};
use crate::sync::Fence;
use crate::{Errno, Result, checked, scheduler};

pub fn submit(call: &Call, request: &mut asahi::Submit) -> Result<()> {
    let sync_count = checked(check::submit(request))?;
    let syncs: Vec<SyncItem> = call.user.read_array(request.syncs, sync_count)?;
    let bytes: Vec<u8> = call.user.read_array(request.cmdbuf, request.cmdbuf_size)?;

    let client = call.client();
    let queue = client.queues.get(request.queue_id)?.clone();
    let commands = parse(&client, &bytes)?;
    let resolve = |item: &SyncItem| {
        checked(check::sync_item(item))?;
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

fn parse(client: &Client, bytes: &[u8]) -> Result<Vec<Command>> {
    let all = checked(check::commands(bytes, &super::asahi::params()?))?;
    let resolve = |work| match work {
        check::Work::Render(render) => command(
            client,
            &[render.ts_vtx, render.ts_frag],
            Work::Render(Box::new(render)),
        ),
        check::Work::Compute(compute) => command(client, &[compute.ts], Work::Compute(compute)),
    };
    all.into_iter().map(resolve).collect()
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
    let range = &object.range;
    let offset_bytes = range.start + checked(check::timestamp(at, range.end - range.start))?;
    Ok(Stamp {
        buffer: object.buffer.clone(),
        offset_bytes,
    })
}
