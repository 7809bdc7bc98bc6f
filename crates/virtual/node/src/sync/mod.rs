//! Fences, and the three ways that clients hold them: syncobjs, sync files and dma-bufs.

mod changes;
mod fence;
mod ledger;
mod shared_fences;
pub mod sync_file;
mod syncobj;
mod timeline;

pub use changes::{now_ns, wait_until};
pub use fence::{Fence, Status};
pub use shared_fences::{SharedFences, Usage};
pub use syncobj::Syncobj;
pub use timeline::Timeline;

use changes::announce;

/// Runs `work` on a thread that takes none of the application's signals.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> crate::Result<()> {
    let (mut all, mut before) = (
        std::mem::MaybeUninit::uninit(),
        std::mem::MaybeUninit::uninit(),
    );
    // SAFETY: `sigfillset` fills the first set, and `pthread_sigmask` the second.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let spawned = std::thread::Builder::new().name(name.into()).spawn(work);
    // SAFETY: the set was filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    spawned.map(drop).map_err(|_| crate::Errno::AGAIN)
}
