//! The calls on sync files and dma-bufs.

use std::os::fd::{IntoRawFd, RawFd};

use russet_uapi::{dma_buf, sync_file};

use super::{Argument, require};
use crate::buffer::Buffer;
use crate::sync::sync_file::{export, import};
use crate::sync::{Status, Usage};
use crate::{Errno, Result, descriptor};

pub fn sync_file(fd: RawFd, argument: Argument) -> Option<Result<()>> {
    let fence = match import(descriptor::borrow(fd).ok()?) {
        Err(Errno::INVAL) => return None,
        fence => fence,
    };
    Some(match argument.request {
        sync_file::MERGE => argument.serve(|merge: &mut sync_file::MergeData| {
            require(merge.flags == 0 && merge.pad == 0)?;
            let other = descriptor::borrow(merge.fd2)
                .and_then(import)
                .map_err(|_| Errno::NOENT)?;
            merge.fence = export(&fence?.and(other))?.into_raw_fd();
            Ok(())
        }),
        sync_file::FILE_INFO => argument.serve(|info: &mut sync_file::FileInfo| {
            require(info.flags == 0 && info.pad == 0)?;
            info.status = status_code(fence?.status());
            if std::mem::replace(&mut info.num_fences, 1) == 0 {
                return Ok(());
            }
            argument.user.write(
                info.sync_fence_info,
                &sync_file::FenceInfo {
                    status: info.status,
                    ..Default::default()
                },
            )
        }),
        _ => Err(Errno::NOTTY),
    })
}

fn status_code(status: Option<Status>) -> i32 {
    status.map_or(0, |status| {
        status.map_or_else(|error| -error.raw_os_error(), |()| 1)
    })
}

pub fn dma_buf(fd: RawFd, argument: Argument) -> Option<Result<()>> {
    let buffer = descriptor::borrow(fd).and_then(Buffer::import).ok()?;
    Some(match argument.request {
        dma_buf::SYNC => argument.serve(|access: &mut dma_buf::CpuAccess| {
            let flags = u32::try_from(access.flags).map_err(|_| Errno::INVAL)?;
            let usage = usage(flags & !dma_buf::SYNC_END)?;
            if flags & dma_buf::SYNC_END == 0 {
                buffer.fences()?.before(usage)?.wait();
            }
            Ok(())
        }),
        dma_buf::EXPORT_SYNC_FILE => argument.serve(|request: &mut dma_buf::SyncFile| {
            let fence = buffer.fences()?.before(usage(request.flags)?)?;
            request.fd = export(&fence)?.into_raw_fd();
            Ok(())
        }),
        dma_buf::IMPORT_SYNC_FILE => argument.serve(|request: &mut dma_buf::SyncFile| {
            let (usage, fence) = (
                usage(request.flags)?,
                import(descriptor::borrow(request.fd)?)?,
            );
            if fence.is_pending() {
                buffer.fences()?.publish(&fence, usage)?;
            }
            Ok(())
        }),
        _ => Err(Errno::NOTTY),
    })
}

fn usage(flags: u32) -> Result<Usage> {
    require(flags != 0 && flags & !(dma_buf::SYNC_READ | dma_buf::SYNC_WRITE) == 0)?;
    Ok(if flags & dma_buf::SYNC_WRITE != 0 {
        Usage::Write
    } else {
        Usage::Read
    })
}
