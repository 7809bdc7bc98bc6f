//! Finds and compresses the changed pages of a buffer, on several threads if it is large.
//!
//! The threads last for one scan. A pool would not do: the GPU's own workers start scans, and a
//! worker that waits for a pool takes other work, which may need the buffer that it has locked.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use russet_memory::Backing;

use crate::page::{ZEROS, read_if_changed, used_pages};
use crate::{Page, PageBytes, Pages};

/// With less to do, a thread does not repay its start.
const PAGES_PER_THREAD: usize = 48;
const PAGES_PER_TURN: usize = 4;

/// The pages in which `memory` differs from `known`, in order. `found` gets the bytes of each.
pub fn scan(
    memory: &dyn Backing,
    known: &Pages,
    most_threads: usize,
    found: impl Fn(u32, &PageBytes) + Sync,
) -> Vec<(u32, Option<Page>)> {
    let (indices, turn) = (used_pages(memory, known), AtomicUsize::new(0));
    let work = || {
        let (mut changes, mut bytes) = (Vec::new(), ZEROS);
        while let Some(indices) = indices
            .chunks(PAGES_PER_TURN)
            .nth(turn.fetch_add(1, Ordering::Relaxed))
        {
            for &index in indices {
                if let Some(hash) = read_if_changed(memory, known, index, &mut bytes) {
                    found(index, &bytes);
                    changes.push((index, Page::packed(&bytes, hash)));
                }
            }
        }
        changes
    };
    let mut changes = thread::scope(|scope| {
        let helpers = 1..most_threads.min(indices.len() / PAGES_PER_THREAD);
        let helpers: Vec<_> = helpers
            .flat_map(|_| thread::Builder::new().spawn_scoped(scope, work))
            .collect();
        let mut changes = work();
        for helper in helpers {
            changes.extend(
                helper
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        changes
    });
    changes.sort_by_key(|(index, _)| *index);
    changes
}
