//! Why a capture cannot be read or written.

use crate::FORMAT;
use crate::limits::Limit;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it is not a Russet capture")]
    NotACapture,
    #[error("it is truncated after {0} bytes, before its first submission")]
    Truncated(u64),
    #[error("it has format {0}, and this Russet reads formats up to {FORMAT}; use a newer Russet")]
    Newer(u32),
    #[error("it is corrupt: the record at byte {at} {why}")]
    Corrupt { at: u64, why: &'static str },
    #[error("it is too large: the limit is {} {}", .0.most, .0.of)]
    Oversized(Limit),
    #[error("it has been finished, since its run has ended")]
    Finished,
    #[error("a command names a buffer or a page that its memory does not have")]
    Inconsistent,
}

pub type Result<T> = std::result::Result<T, Error>;
