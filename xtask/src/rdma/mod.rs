//! The RDMA checks that `cargo test` cannot make: Python, macOS, real rdma-core, and speed.

mod compare;
mod macos;
mod soft_roce;

use std::path::PathBuf;

use anyhow::Result;

use crate::{python, shell};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Lints the Python package, builds its wheel and tests that
    Python,
    /// Lints and links the macOS code for aarch64-apple-darwin
    Macos,
    /// Tests the collectives and the probe on soft-RoCE in a virtual machine
    SoftRoce,
    /// Measures against Gloo and ib_send_bw
    Compare(compare::Args),
}

pub fn run(task: &Task) -> Result<()> {
    match task {
        Task::Python => python::test(),
        Task::Macos => macos::run(),
        Task::SoftRoce => soft_roce::collectives().and_then(|()| soft_roce::commands()),
        Task::Compare(args) => compare::run(args),
    }
}

pub fn test() -> Result<()> {
    python::test()?;
    macos::run()?;
    soft_roce::collectives()
}

/// Runs a Cargo build, and gives the executable of the target with this name.
fn executable(arguments: &[&str], name: &str) -> Result<PathBuf> {
    crate::build::executable(shell::cargo().args(arguments), name)
}

fn tools(profile: &str) -> Result<PathBuf> {
    executable(
        &[
            "build",
            "--profile",
            profile,
            "--package",
            "russet-rdma-tools",
        ],
        "russet-rdma",
    )
}
