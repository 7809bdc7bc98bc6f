//! What came of one command, and how that differs from what was recorded.

use std::collections::BTreeSet;
use std::fmt;

use russet_capture::{BufferId, Command, Page, PageWrite, Snapshot};
use russet_firmware::Report;
use russet_gpu::Statistics;
use russet_lanes::Cause;
use russet_memory::{GpuVa, PAGE_BYTES};

use crate::Result;

#[derive(Debug, Default)]
pub struct Outcome {
    pub fault: Option<Failure>,
    /// The pages that changed, in order.
    pub results: Vec<PageWrite>,
    pub warnings: Vec<String>,
    /// A render node gives none.
    pub statistics: Statistics,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// At least one.
    #[error("{}", .0.iter().map(Report::to_string).collect::<Vec<_>>().join("; "))]
    Model(Vec<Report>),
    #[error("the render node ended the work with an error: {0}")]
    Node(std::io::Error),
}

/// One page that is not as recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference {
    pub buffer: BufferId,
    /// Of the first word that differs, in the buffer.
    pub offset_bytes: u64,
    /// The lowest address of that word.
    pub va: GpuVa,
    pub recorded: u32,
    pub replayed: u32,
    /// How many bytes of the page differ.
    pub bytes: usize,
}

impl Outcome {
    pub fn fault_text(&self) -> Option<String> {
        self.fault.as_ref().map(Failure::to_string)
    }

    /// Compares all pages that either run changed. After a fault there is nothing to compare.
    pub fn differences(&self, command: &Command) -> Result<Vec<Difference>> {
        if self.fault.is_some() || command.fault.is_some() || self.results == command.results {
            return Ok(Vec::new());
        }
        let (recorded, replayed) = (command.after(), command.memory.with(&self.results));
        let written = command.results.iter().chain(&self.results);
        let written: BTreeSet<_> = written.map(|write| (write.buffer, write.index)).collect();
        let compare = |(buffer, index)| compare(&recorded, &replayed, buffer, index).transpose();
        written.into_iter().filter_map(compare).collect()
    }
}

/// Whether two reports are of one fault. Where in its loop an endless shader is stopped is chance.
pub fn is_same_fault(one: &str, other: &str) -> bool {
    let same_stage = one.split(':').next() == other.split(':').next();
    one == other || same_stage && is_endless(one) && is_endless(other)
}

pub(crate) fn is_endless(report: &str) -> bool {
    report.ends_with(&Cause::Endless.to_string())
}

fn compare(
    recorded: &Snapshot,
    replayed: &Snapshot,
    buffer: BufferId,
    index: u32,
) -> Result<Option<Difference>> {
    let (old, new) = (recorded.page(buffer, index), replayed.page(buffer, index));
    if old == new {
        return Ok(None);
    }
    let (old, new) = (Page::bytes(old)?, Page::bytes(new)?);
    let words = old.as_chunks::<4>().0.iter().zip(new.as_chunks::<4>().0);
    let first = words
        .zip((0..).step_by(4))
        .find(|((old, new), _)| old != new);
    Ok(first.map(|((old_word, new_word), within)| {
        let offset_bytes = u64::from(index) * PAGE_BYTES + within;
        Difference {
            buffer,
            offset_bytes,
            va: recorded
                .address_of(buffer, offset_bytes)
                .unwrap_or_default(),
            recorded: u32::from_le_bytes(*old_word),
            replayed: u32::from_le_bytes(*new_word),
            bytes: old.iter().zip(&new).filter(|(old, new)| old != new).count(),
        }
    }))
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            va,
            recorded,
            replayed,
            ..
        } = self;
        write!(
            f,
            "the word at {va} is {replayed:#010x}, but was recorded as {recorded:#010x}"
        )
    }
}
