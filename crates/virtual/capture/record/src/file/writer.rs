//! Appends to a capture, in turn with the other processes of the run.
//!
//! Invariant: under the file's lock, a writer first learns what the others have added, and removes
//! a record that one of them left half written when it was killed.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::fs::{FlockOperation, fcntl_lock};

use super::encode::{self, PageNumbers};
use super::record::{self, PAGES_PER_RECORD, Record};
use super::wire::Output;
use super::{FIRST_RECORD, FORMAT, SIGNATURE};
use crate::limits::{PROCESSES, STORED_PAGES};
use crate::{Error, Info, Page, Result, Snapshot, Submission};

/// After an error, a writer is of no more use.
pub struct Writer {
    log: Log,
    numbers: PageNumbers,
    /// Kept, since fresh memory of this size costs more than the copy into it.
    payload: Vec<u8>,
    process_count: u32,
    submission_count: u64,
    /// For each process of the caller's, its number in the file and what the file says it holds.
    processes: HashMap<u32, (u32, Snapshot)>,
}

struct Log {
    file: File,
    /// The end of the last record that this writer knows.
    end: u64,
}

impl Writer {
    /// Starts a capture in place of whatever file is there.
    pub fn create(path: &Path, info: &Info) -> Result<Self> {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return Err(Error::NotAFile);
        }
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .open(path)?;
        let info = encode::info(info);
        let header = record::header(record::INFO, &info)?;
        file.write_all_at(
            &[&SIGNATURE[..], &FORMAT.to_le_bytes(), &header, &info].concat(),
            0,
        )?;
        Ok(Self::join(file))
    }

    /// Adds to a capture that has been created, and is open for reading and writing.
    pub fn join(file: File) -> Self {
        Self {
            log: Log {
                file,
                end: FIRST_RECORD,
            },
            numbers: PageNumbers::default(),
            payload: Vec::new(),
            process_count: 0,
            submission_count: 0,
            processes: HashMap::new(),
        }
    }

    /// The submissions of a process must have rising numbers, from 1 up.
    pub fn append(&mut self, submission: &Submission) -> Result<()> {
        self.in_turn(|writer| {
            let (process, memory) = match writer.processes.entry(submission.process) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    writer.process_count += 1;
                    PROCESSES.check(writer.process_count)?;
                    writer.log.append(
                        record::PROCESS,
                        &Output::default().text(&submission.process_name).0,
                    )?;
                    new.insert((writer.process_count, Snapshot::default()))
                }
            };
            let payload = encode::submission(*process, submission, memory, &mut writer.numbers)?;
            STORED_PAGES.check(writer.numbers.count)?;
            for pages in std::mem::take(&mut writer.numbers.unwritten).chunks(PAGES_PER_RECORD) {
                pack(pages, &mut writer.payload)?;
                writer.log.append(record::PAGES, &writer.payload)?;
            }
            writer.submission_count += 1;
            writer.log.append(record::SUBMISSION, &payload)
        })
    }

    /// Marks the capture as whole, and gives the number of its submissions.
    pub fn finish(mut self) -> Result<u64> {
        self.in_turn(|writer| writer.log.append(record::END, &[]))?;
        Ok(self.submission_count)
    }

    /// The lock belongs to the process, so it goes with it, even if a child has the descriptor.
    fn in_turn(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        rustix::io::retry_on_intr(|| fcntl_lock(&self.log.file, FlockOperation::LockExclusive))
            .map_err(std::io::Error::from)?;
        let outcome = self.catch_up().and_then(|()| write(self));
        _ = fcntl_lock(&self.log.file, FlockOperation::Unlock);
        outcome
    }

    fn catch_up(&mut self) -> Result<()> {
        let Log { file, end } = &mut self.log;
        let file_bytes = file.metadata()?.len();
        while let Some(record) = Record::read(file, *end, file_bytes)? {
            match record.kind {
                record::PROCESS => self.process_count += 1,
                record::SUBMISSION => self.submission_count += 1,
                record::PAGES => record
                    .pages(file)?
                    .iter()
                    .for_each(|page| _ = self.numbers.add(page.hash)),
                record::END => return Err(Error::Finished),
                _ => {}
            }
            *end = record.end();
        }
        match file_bytes.cmp(end) {
            std::cmp::Ordering::Less => Err(Error::Corrupt {
                at: file_bytes,
                why: "was cut off while the capture was being written",
            }),
            std::cmp::Ordering::Equal => Ok(()),
            std::cmp::Ordering::Greater => Ok(file.set_len(*end)?),
        }
    }
}

impl Log {
    fn append(&mut self, kind: u32, payload: &[u8]) -> Result<()> {
        for part in [&record::header(kind, payload)?, payload] {
            self.file.write_all_at(part, self.end)?;
            self.end += part.len() as u64;
        }
        Ok(())
    }
}

fn pack(pages: &[Page], payload: &mut Vec<u8>) -> Result<()> {
    let mut table = Output::default();
    table.u32(pages.len() as u32);
    payload.resize(record::table_bytes(pages.len()), 0);
    for page in pages {
        let start = payload.len();
        page.pack(payload)?;
        table.u128(page.hash).u32((payload.len() - start) as u32);
    }
    payload[..table.0.len()].copy_from_slice(&table.0);
    Ok(())
}
