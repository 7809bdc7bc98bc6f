//! Builds the command, the driver and the model for arm64 Linux.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::{build, conda, shell};

const TARGET: &str = "aarch64-unknown-linux-gnu";
const LINKER: &str = "aarch64-linux-gnu-gcc";

/// The newest Rust for which conda-forge has the target's library, and the oldest that we support.
const CONDA_RUST: &str = "1.94.0";

pub fn run() -> Result<()> {
    let packages = build::PACKAGES
        .iter()
        .flat_map(|package| ["--package", package]);
    shell::run(cargo()?.args(packages))
}

/// A `cargo build` for arm64, whose next arguments say what to build.
pub fn cargo() -> Result<Command> {
    if !shell::is_installed(LINKER) {
        shell::install_packages(&["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"])?;
    }
    let mut cargo = shell::cargo();
    if !has_target() {
        cargo.env("RUSTC", rustc_with_target()?);
    }
    // A folder of its own, since the compiler may differ. Optimising would only cost time.
    cargo
        .args([
            "build",
            "--target",
            TARGET,
            "--config",
            "profile.dev.opt-level=0",
            "--target-dir",
        ])
        .arg(shell::target_folder().join("cross"));
    cargo
        .env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", LINKER)
        .env("CARGO_INCREMENTAL", "0");
    Ok(cargo)
}

fn has_target() -> bool {
    let folder = shell::capture(Command::new("rustc").args([
        "--print",
        "target-libdir",
        "--target",
        TARGET,
    ]));
    folder.is_ok_and(|(succeeded, folder)| succeeded && Path::new(folder.trim()).exists())
}

/// A compiler with the target, from conda-forge where micromamba is installed and otherwise from rustup.
fn rustc_with_target() -> Result<std::path::PathBuf> {
    if shell::is_installed("micromamba") {
        return Ok(conda::rust(CONDA_RUST, TARGET)?.join("bin/rustc"));
    }
    ensure!(
        shell::run(Command::new("rustup").args(["target", "add", TARGET])).is_ok(),
        "please install Rust's library for {TARGET}"
    );
    Ok("rustc".into())
}
