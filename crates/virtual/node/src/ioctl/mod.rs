//! Routes ioctls. Arguments are copied once, checked as copies, and copied back.

mod asahi;
mod fence_files;
mod generic;
mod submit;
mod syncobj;

use std::os::fd::RawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard};

use russet_uapi::{self as uapi, Request, dma_buf, drm, sync_file};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::client::Client;
use crate::per_process::lock;
use crate::user::User;
use crate::{Errno, Result, node_file};

/// Serves an ioctl, or gives `None` if it is not for the node or one of its descriptors.
///
/// # Safety
/// Memory that the request names for its results must be free to overwrite.
pub unsafe fn ioctl(fd: RawFd, request: u32, argument: u64) -> Option<Result<()>> {
    let argument = Argument {
        // SAFETY: the caller's promise.
        user: unsafe { User::new() },
        request: Request(request),
        address: argument,
    };
    let serve = || match argument.request.kind() {
        drm::KIND => node_file::client(fd).map(|client| {
            route(
                &Call {
                    client: &client,
                    user: argument.user,
                },
                argument,
            )
        }),
        sync_file::KIND => fence_files::sync_file(fd, argument),
        dma_buf::KIND => fence_files::dma_buf(fd, argument),
        _ => None,
    };
    catch_unwind(AssertUnwindSafe(serve)).unwrap_or(Some(Err(Errno::IO)))
}

/// One call on the node.
struct Call<'a> {
    client: &'a Mutex<Client>,
    user: User,
}

impl Call<'_> {
    /// Never hold this while waiting.
    fn client(&self) -> MutexGuard<'_, Client> {
        lock(self.client)
    }
}

#[derive(Clone, Copy)]
struct Argument {
    user: User,
    request: Request,
    address: u64,
}

impl Argument {
    /// As in the kernel, a client's structure may be shorter or longer than ours.
    fn serve<T: FromBytes + IntoBytes + Immutable + Copy + PartialEq>(
        self,
        handler: impl FnOnce(&mut T) -> Result<()>,
    ) -> Result<()> {
        let size_bytes = self.request.size_bytes().min(size_of::<T>());
        let mut value = T::new_zeroed();
        if self.request.copies_in() {
            self.user
                .read(self.address, &mut value.as_mut_bytes()[..size_bytes])?;
        }
        let before = value;
        handler(&mut value)?;
        match self.request.copies_out() && value != before {
            true => self
                .user
                .write(self.address, &value.as_bytes()[..size_bytes]),
            false => Ok(()),
        }
    }
}

fn route(call: &Call, argument: Argument) -> Result<()> {
    macro_rules! routes {
        ($($request:expr => $handler:path,)*) => {
            $(if argument.request.number() == $request.number() {
                return argument.serve(|value| $handler(call, value));
            })*
        };
    }
    routes! {
        drm::VERSION => generic::version,
        drm::GET_CAP => generic::get_cap,
        drm::GEM_CLOSE => generic::gem_close,
        drm::PRIME_HANDLE_TO_FD => generic::prime_handle_to_fd,
        drm::PRIME_FD_TO_HANDLE => generic::prime_fd_to_handle,
        drm::SYNCOBJ_CREATE => syncobj::create,
        drm::SYNCOBJ_DESTROY => syncobj::destroy,
        drm::SYNCOBJ_HANDLE_TO_FD => syncobj::handle_to_fd,
        drm::SYNCOBJ_FD_TO_HANDLE => syncobj::fd_to_handle,
        drm::SYNCOBJ_WAIT => syncobj::wait,
        drm::SYNCOBJ_RESET => syncobj::reset,
        drm::SYNCOBJ_SIGNAL => syncobj::signal,
        drm::SYNCOBJ_TIMELINE_WAIT => syncobj::timeline_wait,
        drm::SYNCOBJ_QUERY => syncobj::query,
        drm::SYNCOBJ_TRANSFER => syncobj::transfer,
        drm::SYNCOBJ_TIMELINE_SIGNAL => syncobj::timeline_signal,
        drm::SYNCOBJ_EVENTFD => syncobj::eventfd,
        uapi::asahi::GET_PARAMS => asahi::get_params,
        uapi::asahi::GET_TIME => asahi::get_time,
        uapi::asahi::VM_CREATE => asahi::vm_create,
        uapi::asahi::VM_DESTROY => asahi::vm_destroy,
        uapi::asahi::VM_BIND => asahi::vm_bind,
        uapi::asahi::GEM_CREATE => asahi::gem_create,
        uapi::asahi::GEM_MMAP_OFFSET => asahi::gem_mmap_offset,
        uapi::asahi::GEM_BIND_OBJECT => asahi::gem_bind_object,
        uapi::asahi::QUEUE_CREATE => asahi::queue_create,
        uapi::asahi::QUEUE_DESTROY => asahi::queue_destroy,
        uapi::asahi::SUBMIT => submit::submit,
    }
    // What a render node answers to the calls of a primary node.
    Err(Errno::ACCESS)
}

/// Refuses an argument that breaks a rule of the interface.
fn require(condition: bool) -> Result<()> {
    if condition { Ok(()) } else { Err(Errno::INVAL) }
}
