//! Captures of real programs: that they replay, and that they can be cut down.

mod minimise;
mod replay;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::contender::{Contender, Outcome};
use crate::root::{self, Root};
use crate::{build, shell};

const SECONDS_EACH: u32 = 600;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Part {
    /// glmark2 from each driver replays on every engine
    Replay,
    /// A bad store among 256 draws shrinks to one draw
    Minimise,
    /// glmark2 from our driver replays on the kernel module's node
    Vm,
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_values = ["replay", "minimise", "vm"])]
    pub parts: Vec<Part>,
    #[command(flatten)]
    pub build: build::Args,
}

struct Rig {
    root: Root,
    russet: PathBuf,
    /// The root sees it too.
    folder: TempDir,
}

pub fn test() -> Result<()> {
    run(&Args {
        parts: vec![Part::Replay, Part::Minimise],
        build: build::Args::with_profile("release"),
    })
}

pub fn run(args: &Args) -> Result<()> {
    let rig = Rig {
        root: root::graphics()?,
        russet: args.build.build()?,
        folder: tempfile::tempdir_in(shell::target_folder())?,
    };
    args.parts.iter().try_for_each(|part| match part {
        Part::Replay => replay::on_every_engine(&rig),
        Part::Minimise => minimise::bad_store(&rig),
        Part::Vm => replay::in_vm(&rig),
    })
}

impl Rig {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs a program on a display of its own, and records it.
    fn record(
        &self,
        gpu: Contender,
        capture: &Path,
        options: &[&str],
        program: &[&str],
    ) -> Result<Outcome> {
        let mut command = self.root.limited(SECONDS_EACH);
        command.args(["xvfb-run", "--auto-servernum"]);
        let capture = ["--capture", &capture.to_string_lossy()];
        let options: Vec<_> = capture
            .iter()
            .chain(options)
            .map(ToString::to_string)
            .collect();
        gpu.run(command, &self.russet, &options, program)
    }

    /// Runs the command outside the root, where there is no application and no Mesa.
    fn russet(&self, arguments: &[&str], capture: &Path) -> Result<String> {
        let (succeeded, output) =
            shell::capture(Command::new(&self.russet).args(arguments).arg(capture))?;
        ensure!(
            succeeded,
            "russet {} failed:\n{output}",
            arguments.join(" ")
        );
        Ok(output)
    }
}
