//! The syncobj calls.

use std::os::fd::IntoRawFd;
use std::sync::Arc;

use russet_uapi::drm;

use super::{Call, require};
use crate::sync::{self, Fence, Syncobj, Timeline, sync_file};
use crate::{Errno, Result, descriptor};

/// How long a transfer waits for its source to be submitted, as in the kernel.
const TRANSFER_PATIENCE_NS: i64 = 5_000_000_000;

fn find(call: &Call, handle: u32) -> Result<Arc<Syncobj>> {
    call.client().syncobjs.get(handle).cloned()
}

fn find_all(call: &Call, address: u64, count: u32) -> Result<Vec<Arc<Syncobj>>> {
    require(count > 0)?;
    call.user
        .read_array(address, count)?
        .into_iter()
        .map(|handle| find(call, handle))
        .collect()
}

/// A null array stands for zeros.
fn read_points(call: &Call, address: u64, count: usize) -> Result<Vec<u64>> {
    if address == 0 {
        Ok(vec![0; count])
    } else {
        call.user.read_array(address, count as u32)
    }
}

pub fn create(call: &Call, create: &mut drm::SyncobjCreate) -> Result<()> {
    require(create.flags & !drm::SYNCOBJ_CREATE_SIGNALED == 0)?;
    let syncobj = Syncobj::default();
    if create.flags != 0 {
        syncobj.attach(0, Fence::signalled(Ok(())))?;
    }
    create.handle = call.client().syncobjs.insert(Arc::new(syncobj));
    Ok(())
}

pub fn destroy(call: &Call, destroy: &mut drm::SyncobjDestroy) -> Result<()> {
    require(destroy.pad == 0)?;
    call.client()
        .syncobjs
        .remove(destroy.handle)
        .map(drop)
        .map_err(|_| Errno::INVAL)
}

/// The point, if the call is about a sync file and not the syncobj itself.
fn sync_file_point(request: &drm::SyncobjHandle) -> Result<Option<u64>> {
    require(
        request.pad == 0
            && request.flags & !(drm::SYNCOBJ_HANDLE_SYNC_FILE | drm::SYNCOBJ_HANDLE_TIMELINE) == 0,
    )?;
    let point = if request.flags & drm::SYNCOBJ_HANDLE_TIMELINE != 0 {
        request.point
    } else {
        0
    };
    Ok((request.flags & drm::SYNCOBJ_HANDLE_SYNC_FILE != 0).then_some(point))
}

pub fn handle_to_fd(call: &Call, request: &mut drm::SyncobjHandle) -> Result<()> {
    let syncobj = find(call, request.handle)?;
    request.fd = match sync_file_point(request)? {
        Some(point) => {
            sync_file::export(&syncobj.fence(point)?.ok_or(Errno::INVAL)?)?.into_raw_fd()
        }
        None => descriptor::hand_out(syncobj.export()?, true)?,
    };
    Ok(())
}

pub fn fd_to_handle(call: &Call, request: &mut drm::SyncobjHandle) -> Result<()> {
    let file = descriptor::borrow(request.fd).map_err(|_| Errno::INVAL)?;
    match sync_file_point(request)? {
        Some(point) => find(call, request.handle)?.attach(point, sync_file::import(file)?),
        None => {
            request.handle = call
                .client()
                .syncobjs
                .insert(Arc::new(Syncobj::import(file)?));
            Ok(())
        }
    }
}

pub fn wait(call: &Call, wait: &mut drm::SyncobjWait) -> Result<()> {
    require(wait.flags & drm::SYNCOBJ_WAIT_AVAILABLE == 0)?;
    let drm::SyncobjWait {
        handles,
        timeout_nsec,
        count_handles,
        flags,
        first_signaled,
        ..
    } = *wait;
    let mut timeline = drm::SyncobjTimelineWait {
        handles,
        timeout_nsec,
        count_handles,
        flags,
        first_signaled,
        ..Default::default()
    };
    timeline_wait(call, &mut timeline)?;
    wait.first_signaled = timeline.first_signaled;
    Ok(())
}

pub fn timeline_wait(call: &Call, wait: &mut drm::SyncobjTimelineWait) -> Result<()> {
    const KNOWN: u32 = drm::SYNCOBJ_WAIT_ALL
        | drm::SYNCOBJ_WAIT_FOR_SUBMIT
        | drm::SYNCOBJ_WAIT_AVAILABLE
        | drm::SYNCOBJ_WAIT_DEADLINE;
    require(wait.flags & !KNOWN == 0)?;
    if wait.count_handles == 0 {
        return Ok(());
    }
    let syncobjs = find_all(call, wait.handles, wait.count_handles)?;
    let points = read_points(call, wait.points, syncobjs.len())?;
    wait.first_signaled = wait_for(&syncobjs, &points, wait.flags, wait.timeout_nsec)? as u32;
    Ok(())
}

/// Gives the index of the first point that is ready.
fn wait_for(
    syncobjs: &[Arc<Syncobj>],
    points: &[u64],
    flags: u32,
    deadline_ns: i64,
) -> Result<usize> {
    // Once a point has a fence, the wait is for that fence, whatever happens to the syncobj.
    let mut fences = vec![None; syncobjs.len()];
    let mut look = || {
        for ((fence, syncobj), &point) in fences.iter_mut().zip(syncobjs).zip(points) {
            if fence.is_none() {
                *fence = syncobj.fence(point)?;
            }
            require(
                fence.is_some()
                    || flags & (drm::SYNCOBJ_WAIT_FOR_SUBMIT | drm::SYNCOBJ_WAIT_AVAILABLE) != 0,
            )?;
        }
        let is_ready = |fence: &Option<Fence>| {
            fence.as_ref().is_some_and(|fence| {
                flags & drm::SYNCOBJ_WAIT_AVAILABLE != 0 || !fence.is_pending()
            })
        };
        let enough = flags & drm::SYNCOBJ_WAIT_ALL == 0 || fences.iter().all(is_ready);
        Ok(fences.iter().position(is_ready).filter(|_| enough))
    };
    let shared = syncobjs.iter().any(|syncobj| syncobj.is_shared());
    sync::wait_until(deadline_ns, shared, || look().transpose()).unwrap_or(Err(Errno::TIME))
}

pub fn reset(call: &Call, array: &mut drm::SyncobjArray) -> Result<()> {
    require(array.pad == 0)?;
    find_all(call, array.handles, array.count_handles)?
        .iter()
        .try_for_each(|syncobj| syncobj.change(Timeline::reset))
}

pub fn signal(call: &Call, array: &mut drm::SyncobjArray) -> Result<()> {
    let drm::SyncobjArray {
        handles,
        count_handles,
        pad,
    } = *array;
    timeline_signal(
        call,
        &mut drm::SyncobjTimelineArray {
            handles,
            points: 0,
            count_handles,
            flags: pad,
        },
    )
}

pub fn timeline_signal(call: &Call, array: &mut drm::SyncobjTimelineArray) -> Result<()> {
    require(array.flags == 0)?;
    let syncobjs = find_all(call, array.handles, array.count_handles)?;
    let points = read_points(call, array.points, syncobjs.len())?;
    syncobjs
        .iter()
        .zip(points)
        .try_for_each(|(syncobj, point)| syncobj.attach(point, Fence::signalled(Ok(()))))
}

pub fn query(call: &Call, array: &mut drm::SyncobjTimelineArray) -> Result<()> {
    require(array.flags & !drm::SYNCOBJ_QUERY_LAST_SUBMITTED == 0)?;
    let value = if array.flags == 0 {
        Timeline::last_signalled
    } else {
        Timeline::last_submitted
    };
    let syncobjs = find_all(call, array.handles, array.count_handles)?;
    let points = syncobjs
        .iter()
        .map(|syncobj| syncobj.read(value))
        .collect::<Result<Vec<_>>>()?;
    call.user.write(array.points, &points[..])
}

pub fn transfer(call: &Call, transfer: &mut drm::SyncobjTransfer) -> Result<()> {
    require(transfer.pad == 0 && transfer.flags & !drm::SYNCOBJ_WAIT_FOR_SUBMIT == 0)?;
    let (source, target) = (
        find(call, transfer.src_handle)?,
        find(call, transfer.dst_handle)?,
    );
    if transfer.flags != 0 {
        let deadline_ns = sync::now_ns() + TRANSFER_PATIENCE_NS;
        wait_for(
            std::slice::from_ref(&source),
            &[transfer.src_point],
            drm::SYNCOBJ_WAIT_AVAILABLE,
            deadline_ns,
        )?;
    }
    target.attach(
        transfer.dst_point,
        source.fence(transfer.src_point)?.ok_or(Errno::INVAL)?,
    )
}

pub fn eventfd(call: &Call, request: &mut drm::SyncobjEventfd) -> Result<()> {
    require(request.pad == 0 && request.flags & !drm::SYNCOBJ_WAIT_AVAILABLE == 0)?;
    let syncobj = Arc::downgrade(&find(call, request.handle)?);
    let event = descriptor::keep(descriptor::borrow(request.fd)?)?;
    let (point, flags) = (request.point, request.flags | drm::SYNCOBJ_WAIT_FOR_SUBMIT);
    sync::spawn("russet-fence", move || {
        // Waits in spells, so that the thread ends once the syncobj is destroyed.
        while let Some(syncobj) = syncobj.upgrade() {
            match wait_for(
                &[syncobj],
                &[point],
                flags,
                sync::now_ns() + TRANSFER_PATIENCE_NS,
            ) {
                Err(Errno::TIME) => continue,
                _ => break,
            }
        }
        _ = rustix::io::write(&event, &1u64.to_ne_bytes());
    })
}
