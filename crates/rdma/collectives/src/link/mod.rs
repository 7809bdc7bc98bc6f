//! Lanes. A lane is one cable to one peer, and carries transfers in order in both directions.
//!
//! Both ends work out the same transfers. Each starts with a header, which the receiver compares with
//! the one it would have written, so ranks that disagree get an error and never a result.

pub mod connect;
mod credits;
mod header;
mod tcp;
pub mod verbs;

use std::ops::Range;

pub use header::{Call, Header, Operation};

use crate::Error;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Send,
    Receive,
}

pub struct Transfer {
    pub header: Header,
    pub payload: Range<usize>,
}

pub enum Fault {
    Mismatch(String),
    Closed,
    Broken(String),
    Local(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Local(error)
    }
}

impl From<russet_verbs::Error> for Fault {
    fn from(error: russet_verbs::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

pub trait Lane: Send {
    fn name(&self) -> &str;

    /// # Safety
    /// The payload belongs to the lane until the lane is idle or dropped.
    unsafe fn enqueue(&mut self, direction: Direction, transfer: Transfer);

    /// Does what can be done without waiting, and tells whether that was anything.
    fn advance(&mut self) -> Result<bool, Fault>;

    fn is_idle(&self) -> bool;

    /// What to sleep on until there is more to do, if the lane has such a thing.
    fn wakeup(&self) -> Option<libc::pollfd> {
        None
    }

    /// The payload bytes that went through a staging buffer since the last call.
    fn take_staged_bytes(&mut self) -> u64 {
        0
    }
}
