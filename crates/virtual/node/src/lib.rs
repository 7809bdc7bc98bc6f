//! A DRM render node in front of the virtual GPU, with the unmodified Asahi interface.
//!
//! The node lives in the client's process. Buffers, sync files and exported syncobjs are real
//! descriptors, so they cross processes; handles belong to one process and do not survive `fork`.
//! No signal handler is installed, and no thread starts before the first submission.

mod buffer;
mod client;
mod counters;
mod descriptor;
pub mod device_tree;
mod executor;
mod handles;
mod ioctl;
mod node_file;
mod per_process;
mod recording;
mod scheduler;
mod settings;
mod stack;
mod sync;
mod user;

pub use counters::{Counters, Totals, totals};
pub use executor::has_firmware;
pub use ioctl::ioctl;
pub use node_file::{is_node, map, may_be_buffer_offset, open};
pub use recording::CaptureSettings;
pub use rustix::io::Errno;
pub use settings::{SettingError, Settings, configure};

type Result<T> = std::result::Result<T, Errno>;

/// The verdict of one of the interface's rules, which the Linux module applies too.
fn checked<T>(verdict: russet_ioctl::Result<T>) -> Result<T> {
    verdict.map_err(|errno| Errno::from_raw_os_error(errno.0))
}

/// Writes one line to standard error, in one piece, and survives its being closed.
fn report(message: impl std::fmt::Display) {
    _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("russet: {message}\n").as_bytes(),
    );
}
