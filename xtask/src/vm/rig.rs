//! Runs `russet` in a working folder of a check's own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::contender::{Contender, Outcome};
use crate::{root, shell};

const STATS: &str = "stats.json";

pub struct Rig<'a> {
    pub program: &'a Path,
    pub gpu: Contender,
    folder: TempDir,
}

/// A running `russet egpu serve`.
pub struct Server {
    child: Child,
    pub socket: PathBuf,
    _folder: TempDir,
}

impl<'a> Rig<'a> {
    pub fn new(program: &'a Path, gpu: Contender) -> Result<Self> {
        let folder = tempfile::tempdir_in(shell::target_folder())?;
        Ok(Self {
            program,
            gpu,
            folder,
        })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn russet(&self, words: &str) -> Command {
        let mut command = Command::new(self.program);
        command.current_dir(&self.folder).args(words.split(' '));
        command
    }

    /// `russet vm` with a GPU of its own, whose statistics are kept.
    pub fn vm(&self) -> Command {
        self.russet(&format!("vm --gpu {} --stats {STATS}", self.gpu.name()))
    }

    /// Completes `russet vm` with a shell script on the graphics root, and runs it. `$1` is `russet`.
    pub fn script(&self, vm: &mut Command, script: &str, arguments: &[&Path]) -> Result<String> {
        vm.arg("--root").arg(root::graphics()?.path);
        vm.arg("--share").arg(shell::target_folder());
        vm.arg("--share")
            .arg(self.program.parent().unwrap_or(self.program));
        vm.args(["--", "sh", "-ec", script, "sh"])
            .arg(self.program)
            .args(arguments);
        let (succeeded, output) = shell::capture(vm)?;
        ensure!(succeeded, "the guest failed:\n{output}");
        Ok(output)
    }

    pub fn stats(&self) -> Result<Value> {
        Ok(serde_json::from_slice(
            &fs::read(self.file(STATS)).context("there are no statistics")?,
        )?)
    }

    /// Checks that the right GPU did the work, and that neither it, its firmware nor the kernel complained.
    pub fn check_work(&self, output: String) -> Result<()> {
        let stats = self.stats()?;
        ensure!(
            stats["mistakes"] == 0 && !output.contains("kernel says"),
            "{stats}\n{output}"
        );
        self.gpu.check_renderer(&output)?;
        self.gpu.check_work(&Outcome {
            succeeded: true,
            output,
            stats,
        })
    }

    pub fn serve(&self, budget_bytes: u64) -> Result<Server> {
        // A socket's path must be short.
        let folder = tempfile::tempdir()?;
        let socket = folder.path().join("socket");
        let words = format!(
            "egpu serve --gpu {} --stats {STATS} --dma-bytes {budget_bytes}",
            self.gpu.name()
        );
        let child = self
            .russet(&words)
            .arg("--socket")
            .arg(&socket)
            .stdin(Stdio::null())
            .spawn()?;
        let (server, started) = (
            Server {
                child,
                socket,
                _folder: folder,
            },
            Instant::now(),
        );
        while !server.socket.exists() {
            ensure!(
                started.elapsed() < Duration::from_secs(60),
                "the server did not start"
            );
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(server)
    }
}

/// Ends it in order, so that it writes its statistics.
impl Drop for Server {
    fn drop(&mut self) {
        _ = shell::run(Command::new("sh").args(["-c", "kill $0", &self.child.id().to_string()]));
        _ = self.child.wait();
    }
}
