//! Captures of GPU work: their data, their file and their recorder. `docs/captures.md` has the format.
//!
//! In memory each [`Command`] stands alone, with all the memory that it starts from, and shares
//! with its neighbours whatever is the same. The file holds only the changes.
//!
//! Invariant: no file makes the reader panic, hang, or use more memory than [`limits`] allow.

#![deny(unsafe_code)]

mod bus;
mod error;
mod file;
mod frames;
pub mod limits;
mod page;
mod recorder;
mod snapshot;
mod submission;

pub use bus::BusEvent;
pub use error::{Error, Result};
pub use file::{Capture, Cut, FORMAT, Writer};
pub use frames::Frames;
pub use page::{Page, PageBytes, Pages, changed_pages, differing_pages};
pub use recorder::{Context, Prepared, Recorder, Tap};
pub use snapshot::{Binding, Buffer, BufferId, PageWrite, Snapshot};
pub use submission::{Command, Info, Submission, Work};
