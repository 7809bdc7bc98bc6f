//! Opens a capture. Pages and submissions stay in the file until they are asked for.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::decode::{self, Decoder};
use super::record::{self, Record, StoredPage};
use super::wire::Input;
use super::{FIRST_RECORD, FORMAT, SIGNATURE};
use crate::limits::{PROCESSES, RECORDS, STORED_PAGES};
use crate::page::Place;
use crate::{Error, Info, Page, Result, Submission};

pub struct Capture {
    pub info: Info,
    /// Set if the file has no end. Its whole submissions are good all the same.
    pub cut: Option<Cut>,
    pub submission_count: usize,
    file: Arc<File>,
    index: Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub file_bytes: u64,
}

#[derive(Default)]
struct Index {
    pages: Vec<StoredPage>,
    submissions: Vec<Record>,
    processes: Vec<Process>,
}

struct Process {
    name: String,
    last_number: u64,
}

impl Capture {
    /// Checks every record, so that a bad file is refused before any of it is used.
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a pipe would wait for its other end.
        if !path.metadata()?.is_file() {
            return Err(Error::NotAFile);
        }
        let file = File::open(path)?;
        let file_bytes = file.metadata()?.len();
        check_start(&file)?;
        let first =
            Record::read(&file, FIRST_RECORD, file_bytes)?.ok_or(Error::Truncated(file_bytes))?;
        let mut input = Input {
            rest: &first.payload(&file)?,
            at: first.at,
        };
        input.require(first.kind == record::INFO, "does not describe the run")?;
        let info = decode::info(&mut input)?;

        let mut index = Index::default();
        let is_whole = index.read(&file, first.end(), file_bytes)?;
        if !is_whole && index.submissions.is_empty() {
            return Err(Error::Truncated(file_bytes));
        }
        let capture = Self {
            info,
            cut: (!is_whole).then_some(Cut { file_bytes }),
            submission_count: index.submissions.len(),
            file: Arc::new(file),
            index,
        };
        capture
            .decode(Decoder::only_checking())
            .try_for_each(|submission| submission.map(drop))?;
        Ok(capture)
    }

    /// In the order in which they ran.
    pub fn submissions(&self) -> impl Iterator<Item = Result<Submission>> {
        self.decode(Decoder::default())
    }

    /// Whether its process submits no more.
    pub fn is_last_of_process(&self, submission: &Submission) -> bool {
        let process = self
            .index
            .processes
            .get((submission.process as usize).wrapping_sub(1));
        process.is_none_or(|process| process.last_number == submission.number)
    }

    pub fn process_count(&self) -> usize {
        self.index.processes.len()
    }

    fn decode(&self, mut decoder: Decoder) -> impl Iterator<Item = Result<Submission>> {
        let mut decode = move |record: &Record| -> Result<Submission> {
            let page = |number: u32| {
                let stored = self
                    .index
                    .pages
                    .get(number as usize - 1)
                    .filter(|page| page.at < record.at)?;
                let place = Place::Stored {
                    file: self.file.clone(),
                    at: stored.at,
                    size_bytes: stored.size_bytes,
                };
                Some(Page {
                    hash: stored.hash,
                    place,
                })
            };
            let mut input = Input {
                rest: &record.payload(&self.file)?,
                at: record.at,
            };
            let mut submission = decoder.submission(&mut input, &page)?;
            let process = &self.index.processes[self.index.process(submission.process, &input)?];
            submission.process_name.clone_from(&process.name);
            if self.is_last_of_process(&submission) {
                decoder.end(submission.process);
            }
            Ok(submission)
        };
        // After an error the decoder no longer knows what memory holds.
        self.index
            .submissions
            .iter()
            .scan(false, move |failed, record| {
                (!*failed).then(|| decode(record).inspect_err(|_| *failed = true))
            })
    }
}

fn check_start(file: &File) -> Result<()> {
    let mut start = Vec::new();
    file.take(FIRST_RECORD).read_to_end(&mut start)?;
    let (signature, format) = start.split_at(start.len().min(SIGNATURE.len()));
    if start.is_empty() || !SIGNATURE.starts_with(signature) {
        return Err(Error::NotACapture);
    }
    match format.try_into().map(u32::from_le_bytes) {
        Err(_) => Err(Error::Truncated(start.len() as u64)),
        Ok(0) => Err(Error::NotACapture),
        Ok(1..=FORMAT) => Ok(()),
        Ok(newer) => Err(Error::Newer(newer)),
    }
}

impl Index {
    /// Says whether the records lead to an end.
    fn read(&mut self, file: &File, mut at: u64, file_bytes: u64) -> Result<bool> {
        let mut count = 0u64;
        while let Some(record) = Record::read(file, at, file_bytes)? {
            count += 1;
            RECORDS.check(count)?;
            let mut input = Input {
                rest: &record.payload(file)?,
                at,
            };
            match record.kind {
                record::PROCESS => {
                    self.processes.push(Process {
                        name: input.text()?,
                        last_number: 0,
                    });
                    PROCESSES.check(self.processes.len())?;
                }
                record::PAGES => {
                    let pages = record.pages(file)?;
                    STORED_PAGES.check(self.pages.len() + pages.len())?;
                    self.pages.extend(pages);
                }
                record::SUBMISSION => {
                    let process = self.process(input.u32()?, &input)?;
                    let (last, number) = (&mut self.processes[process].last_number, input.u64()?);
                    input.require(number > *last, "is numbered out of order")?;
                    *last = number;
                    self.submissions.push(record);
                }
                record::END => {
                    input.require(
                        record.end() == file_bytes,
                        "ends the capture, but more bytes follow",
                    )?;
                    return Ok(true);
                }
                kind => input.require(kind & record::OPTIONAL != 0, "is of an unknown kind")?,
            }
            at = record.end();
        }
        Ok(false)
    }

    /// The place in the list of the process with this number.
    fn process(&self, number: u32, input: &Input) -> Result<usize> {
        let place = (number as usize).wrapping_sub(1);
        input.require(place < self.processes.len(), "names an unknown process")?;
        Ok(place)
    }
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "it is truncated after {} bytes, and only the whole submissions before the cut are used",
            self.file_bytes
        )
    }
}
