//! Builds the Python package, and checks it as its users get it: from the wheel.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{conda, shell};

/// Debian's PyTorch has no working `torchrun`. The linters are pinned, since new ones find new faults.
const PACKAGES: &[&str] = &[
    "python=3.12",
    "pytorch-cpu=2.13",
    "numpy=2.5",
    "ruff=0.16",
    "mypy=1.20",
    "pytest",
    "maturin",
    "pip",
    "wheel",
];

fn package_folder() -> PathBuf {
    shell::workspace().join("crates/rdma/python")
}

pub fn tool(name: &str) -> Result<Command> {
    let mut command = Command::new(
        conda::environment("python-torch-1", PACKAGES)?
            .join("bin")
            .join(name),
    );
    command
        .current_dir(package_folder())
        .env("PYTHONDONTWRITEBYTECODE", "1");
    Ok(command)
}

/// Builds the package alone, without the command, into an empty folder.
pub fn build_wheel(profile: &str, folder: &Path) -> Result<PathBuf> {
    shell::run(
        tool("maturin")?
            .args(["build", "--quiet", "--profile", profile, "--out"])
            .arg(folder),
    )?;
    let wheel = folder
        .read_dir()?
        .next()
        .context("maturin made no wheel")??
        .path();
    ensure!(
        wheel.to_string_lossy().contains("-abi3-"),
        "{} is not an abi3 wheel",
        wheel.display()
    );
    Ok(wheel)
}

pub fn install(wheel: &Path, folder: &Path) -> Result<()> {
    shell::run(
        tool("pip")?
            .args([
                "install",
                "--quiet",
                "--no-index",
                "--no-deps",
                "--root-user-action=ignore",
                "--target",
            ])
            .args([folder, wheel]),
    )
}

pub fn test() -> Result<()> {
    shell::run(tool("ruff")?.args(["format", "--check", "--no-cache"]))?;
    shell::run(tool("ruff")?.args(["check", "--no-cache"]))?;
    shell::run(
        tool("mypy")?
            .arg("--cache-dir")
            .arg(shell::target_folder().join("mypy")),
    )?;

    let (wheels, site) = (tempfile::tempdir()?, tempfile::tempdir()?);
    install(&build_wheel("dev", wheels.path())?, site.path())?;
    shell::run(
        tool("pytest")?
            .args(["--quiet", "-p", "no:cacheprovider", "tests"])
            .env("PYTHONPATH", site.path()),
    )
}
