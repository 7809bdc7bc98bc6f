//! The renderers that the suites run programs on, and the proof that the right one did the work.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

use crate::shell;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Contender {
    /// Our driver on the virtual M4.
    M4,
    /// Our driver on the virtual A18 Pro.
    #[value(name = "a18pro")]
    A18Pro,
    /// Stock Mesa on the virtual M1.
    M1,
    Llvmpipe,
}

/// How a program ended.
pub struct Outcome {
    pub succeeded: bool,
    pub output: String,
    /// Null for llvmpipe.
    pub stats: serde_json::Value,
}

/// Where `russet run` writes its statistics, which the program's root must see.
pub fn stats_folder() -> Result<PathBuf> {
    let folder = shell::target_folder().join("stats");
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Self::M4 => "m4",
            Self::A18Pro => "a18pro",
            Self::M1 => "m1",
            Self::Llvmpipe => "llvmpipe",
        }
    }

    /// What the renderer's name must contain.
    fn renderer(self) -> &'static str {
        match self {
            Self::M4 => "Apple M4 (Russet)",
            Self::A18Pro => "Apple A18 Pro (Russet)",
            Self::M1 => "Apple M1",
            Self::Llvmpipe => "llvmpipe",
        }
    }

    pub fn check_renderer(self, output: &str) -> Result<()> {
        ensure!(
            output.contains(self.renderer()),
            "the renderer is not {}:\n{output}",
            self.renderer()
        );
        Ok(())
    }

    /// Completes a command in the test root with `program` on this renderer, and runs it.
    /// `options` go to `russet run`.
    pub fn run(
        self,
        mut command: Command,
        russet: &Path,
        options: &[String],
        program: &[&str],
    ) -> Result<Outcome> {
        let stats = NamedTempFile::new_in(stats_folder()?)?;
        match self {
            Self::Llvmpipe => {
                command.args(["env", "LIBGL_ALWAYS_SOFTWARE=1", "GALLIUM_DRIVER=llvmpipe"])
            }
            _ => command
                .arg(russet)
                .args(["run", "--gpu", self.name(), "--stats"])
                .arg(stats.path())
                .args(options)
                .arg("--"),
        };
        let (succeeded, output) = shell::capture(command.args(program))?;
        let stats = serde_json::from_slice(&std::fs::read(stats.path())?).unwrap_or_default();
        Ok(Outcome {
            succeeded,
            output,
            stats,
        })
    }

    /// Checks that our GPU executed the work, with no fault and no warning.
    pub fn check_work(self, outcome: &Outcome) -> Result<()> {
        let count = |name: &str| outcome.stats[name].as_u64();
        let clean = count("instructions") > Some(0)
            && count("faults") == Some(0)
            && count("warnings") == Some(0);
        ensure!(
            self == Self::Llvmpipe || clean,
            "the GPU did no work, or complained: {}\n{}",
            outcome.stats,
            outcome.output
        );
        Ok(())
    }
}
