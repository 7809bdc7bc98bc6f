//! The outcomes so far, in a file that outlasts a hung machine.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use russet_isa::FormName;
use serde::{Deserialize, Serialize};

use crate::{Error, Report, Result};

const SIGNATURE: &str = concat!(
    "russet selftest progress 1, version ",
    env!("CARGO_PKG_VERSION"),
    "\n"
);
const MOST_BYTES: u64 = 16 << 20;
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// The GPU has it, or had it when the machine stopped.
    Begun,
    Ran,
    Faulted(String),
    Hung,
    /// The model complained, so the GPU never saw it.
    Refused(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub step: String,
    pub ending: Ending,
    pub different_words: usize,
    /// Those that differ by no more than the step allows.
    pub close_words: usize,
    /// The first of both kinds, in words.
    pub listed: Vec<String>,
    pub forms: BTreeSet<String>,
}

impl Outcome {
    pub(crate) fn begun(step: &str, forms: &BTreeSet<FormName>) -> Self {
        Self {
            step: step.into(),
            ending: Ending::Begun,
            different_words: 0,
            close_words: 0,
            listed: Vec::new(),
            forms: forms.iter().map(ToString::to_string).collect(),
        }
    }

    pub fn passes(&self) -> bool {
        self.ending == Ending::Ran && self.different_words == 0
    }
}

#[derive(Serialize, Deserialize)]
struct Saved {
    gpu: String,
    /// Tells a restart of the machine from one of the program. It never reaches a report.
    boot: String,
    outcomes: Vec<Outcome>,
}

pub struct Progress {
    path: PathBuf,
    saved: Saved,
}

impl Progress {
    /// A step that was begun since the last boot was only interrupted, and will run again.
    pub fn load(path: &Path, gpu: String) -> Result<Self> {
        let mut progress = Self {
            path: path.into(),
            saved: Saved {
                gpu,
                boot: std::fs::read_to_string(BOOT_ID).unwrap_or_default(),
                outcomes: Vec::new(),
            },
        };
        if let Some(earlier) = progress.read()? {
            let has_rebooted = earlier.boot != progress.saved.boot;
            progress.saved.outcomes = earlier.outcomes;
            (progress.saved.outcomes).pop_if(|last| last.ending == Ending::Begun && !has_rebooted);
        }
        Ok(progress)
    }

    fn read(&self) -> Result<Option<Saved>> {
        let (mut bytes, foreign) = (Vec::new(), || Error::ForeignProgress(self.path.clone()));
        match self.path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Ok(found) if !found.is_file() || found.len() > MOST_BYTES => return Err(foreign()),
            _ => self
                .blame(File::open(&self.path).and_then(|mut file| file.read_to_end(&mut bytes)))?,
        };
        let json = bytes.strip_prefix(SIGNATURE.as_bytes());
        let saved = json.and_then(|json| serde_json::from_slice::<Saved>(json).ok());
        saved
            .filter(|saved| saved.gpu == self.saved.gpu)
            .map(Some)
            .ok_or_else(foreign)
    }

    fn blame<T>(&self, result: io::Result<T>) -> Result<T> {
        result.map_err(|cause| Error::Progress {
            path: self.path.clone(),
            cause,
        })
    }

    pub fn outcomes(&self) -> &[Outcome] {
        &self.saved.outcomes
    }

    pub fn has(&self, step: &str) -> bool {
        self.outcomes().iter().any(|outcome| outcome.step == step)
    }

    /// Returns once the disk has it.
    pub fn save(&mut self, outcome: Outcome) -> Result<()> {
        self.saved.outcomes.pop_if(|last| last.step == outcome.step);
        self.saved.outcomes.push(outcome);
        let write = || {
            let path = std::path::absolute(&self.path)?;
            let folder = path.parent().unwrap_or(&path);
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(SIGNATURE.as_bytes())?;
            file.write_all(&serde_json::to_vec(&self.saved)?)?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            // Some shared file systems cannot sync a folder.
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
            Ok(())
        };
        self.blame(write())
    }

    pub fn forget(&self) -> Result<()> {
        self.blame(std::fs::remove_file(&self.path))
    }

    pub fn report(self, is_complete: bool) -> Report {
        Report {
            gpu: self.saved.gpu,
            outcomes: self.saved.outcomes,
            is_complete,
        }
    }
}
