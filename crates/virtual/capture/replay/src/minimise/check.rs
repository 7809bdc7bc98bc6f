//! Asks the user's command whether a capture still shows the problem.

use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use russet_capture::Info;

use super::case::Case;
use crate::{Error, Result};

/// An argument that stands for the capture. Without it, the capture is the last argument.
const PLACEHOLDER: &str = "{}";
const POLL: Duration = Duration::from_millis(2);

pub struct Check {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub info: Info,
    /// A command that is still running then is killed, and has not succeeded.
    pub deadline: Instant,
}

impl Check {
    pub fn succeeds(&self, case: &Case) -> Result<bool> {
        let folder = tempfile::tempdir().map_err(Error::Check)?;
        let path = folder.path().join("candidate.capture");
        case.write(&self.info, &path)?;
        let mut command = Command::new(&self.program);
        for argument in &self.arguments {
            command.arg(if argument == PLACEHOLDER {
                path.as_os_str()
            } else {
                argument
            });
        }
        if !self
            .arguments
            .iter()
            .any(|argument| argument == PLACEHOLDER)
        {
            command.arg(&path);
        }
        let quiet = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut child = quiet.spawn().map_err(Error::Check)?;
        loop {
            if let Some(status) = child.try_wait().map_err(Error::Check)? {
                return Ok(status.success());
            }
            if Instant::now() > self.deadline {
                child.kill().map_err(Error::Check)?;
            }
            std::thread::sleep(POLL);
        }
    }
}
