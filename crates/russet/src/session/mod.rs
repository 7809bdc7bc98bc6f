//! The surroundings that point an unmodified program, and its children, at a GPU and a driver.

mod driver;
pub mod needs;
mod recording;
mod supervise;

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use russet_node::{Counters, Settings, Totals, device_tree};
use tempfile::TempDir;

use crate::libraries::Library;

pub use driver::Driver;
pub use recording::{CaptureOptions, Recording};
pub use supervise::{NOT_EXECUTABLE, NOT_FOUND};

pub struct Session {
    /// Holds the device tree, the counters and the driver's manifest.
    folder: TempDir,
    /// `None` removes a variable.
    variables: Vec<(String, Option<OsString>)>,
    counters: Option<&'static Counters>,
}

impl Session {
    /// A session with a virtual GPU, or with the machine's own if there are no settings.
    pub fn new(settings: Option<Settings>) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("russet-")
            .tempdir()
            .context("cannot make a temporary folder")?;
        let mut session = Self {
            folder,
            variables: Vec::new(),
            counters: None,
        };
        if let Some(settings) = settings {
            session.add_virtual_gpu(settings)?;
        }
        Ok(session)
    }

    fn add_virtual_gpu(&mut self, mut settings: Settings) -> Result<()> {
        let folder = self.folder.path().to_owned();
        device_tree::write(&folder).context("cannot write the device tree")?;
        self.set(&device_tree::VARIABLE.to_string_lossy(), &folder);

        let counters = folder.join("counters");
        self.counters =
            Some(Counters::create(&counters).context("cannot make the counters' file")?);
        settings.counters = Some(counters);
        self.variables.extend(
            settings
                .variables()
                .map(|(name, value)| (name.to_owned(), value)),
        );

        // LD_PRELOAD cannot hold a path with a space or a colon, and a home folder may have one.
        let link = folder.join(Library::Preload.file_name());
        symlink(Library::Preload.path()?, &link).context("cannot link the preload library")?;
        let mut preload = link.into_os_string();
        if let Some(others) = std::env::var_os("LD_PRELOAD") {
            preload.extend([":".as_ref(), others.as_os_str()]);
        }
        self.set("LD_PRELOAD", preload);
        Ok(())
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.push((name.to_owned(), Some(value.into())));
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn variables(&self) -> &[(String, Option<OsString>)] {
        &self.variables
    }

    /// Runs a program to its end, and gives its status as a shell would.
    pub fn run(&self, command: &mut Command) -> Result<ExitCode> {
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        supervise::run(command)
    }

    /// What the virtual GPU has done, in all processes.
    pub fn totals(&self) -> Totals {
        self.counters.map(Counters::totals).unwrap_or_default()
    }
}
