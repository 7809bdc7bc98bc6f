//! Child processes that do the risky part of a command, and report in lines of JSON.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

const TASK_VARIABLE: &str = "RUSSET_RDMA_WORKER";

/// What this process is to do, if it is a worker. It then ends when its parent does.
pub fn task<T: DeserializeOwned>() -> Option<T> {
    let task = serde_json::from_str(&std::env::var(TASK_VARIABLE).ok()?).ok()?;
    std::thread::spawn(|| {
        _ = std::io::stdin().read_line(&mut String::new());
        std::process::exit(1)
    });
    Some(task)
}

pub fn report(line: &impl Serialize) {
    _ = writeln!(std::io::stdout(), "{}", serde_json::json!(line));
}

pub enum Ending {
    Finished,
    Crashed(String),
    Silent,
}

pub struct Worker<Line> {
    child: Child,
    lines: Receiver<Line>,
}

impl<Line: DeserializeOwned + Send + 'static> Worker<Line> {
    pub fn start(task: &impl Serialize) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(std::env::args_os().skip(1))
            .env(TASK_VARIABLE, serde_json::to_string(task)?);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start a worker")?;
        let output = BufReader::new(child.stdout.take().context("the worker has no output")?);
        let (sender, lines) = channel();
        // Providers print on their own, so lines that are not ours are skipped.
        let parse = |line: String| serde_json::from_str(&line).ok();
        std::thread::spawn(move || {
            output
                .lines()
                .map_while(Result::ok)
                .filter_map(parse)
                .try_for_each(|line| sender.send(line).ok())
        });
        Ok(Self { child, lines })
    }

    pub fn next(&mut self, patience: Duration) -> Result<Line, Ending> {
        match self.lines.recv_timeout(patience) {
            Ok(line) => Ok(line),
            Err(RecvTimeoutError::Timeout) => Err(Ending::Silent),
            Err(RecvTimeoutError::Disconnected) => Err(self.ending()),
        }
    }

    fn ending(&mut self) -> Ending {
        // `wait` closes the worker's input, which would end it before it can end by itself.
        let _input = self.child.stdin.take();
        match self.child.wait() {
            Ok(status) if status.success() => Ending::Finished,
            Ok(status) if matches!(status.signal(), Some(libc::SIGSEGV | libc::SIGBUS)) => {
                Ending::Crashed(format!(
                    "crashed with {status}; Apple's library does that when a cable is pulled"
                ))
            }
            Ok(status) => Ending::Crashed(format!("ended with {status}")),
            Err(error) => Ending::Crashed(format!("was lost: {error}")),
        }
    }
}

impl<Line> Drop for Worker<Line> {
    /// Does not wait, since a process that hangs in the driver cannot die.
    fn drop(&mut self) {
        _ = self.child.kill();
    }
}

pub const HANG_ADVICE: &str = "the driver may be stuck; plug the cable in again, or restart";
