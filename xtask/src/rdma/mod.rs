//! The RDMA checks that `cargo test` cannot make: Python, macOS, real rdma-core, and speed.

mod compare;
mod macos;
mod python;
mod soft_roce;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::shell;

#[derive(clap::Subcommand)]
pub enum Task {
    /// Lints the Python package, builds its wheel and tests that
    Python,
    /// Builds the Python wheel into target/package
    Wheel,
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
        Task::Wheel => python::build_wheel("release", &shell::target_folder().join("package")),
        Task::Macos => macos::run(),
        Task::SoftRoce => soft_roce::test(),
        Task::Compare(args) => compare::run(args),
    }
}

pub fn test() -> Result<()> {
    python::test()?;
    macos::run()
}

/// Runs a Cargo build, and gives the executable of the target with this name.
fn executable(arguments: &[&str], name: &str) -> Result<PathBuf> {
    let output = shell::cargo()
        .args(arguments)
        .arg("--message-format=json-render-diagnostics")
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "building {name} failed");
    let messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let mut wanted = messages
        .flatten()
        .filter(|message| message["target"]["name"] == name);
    wanted
        .find_map(|message| Some(message["executable"].as_str()?.into()))
        .with_context(|| format!("Cargo built no {name}"))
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

/// The folder of a conda-forge environment with these packages, made on first use.
fn conda_environment(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let prefix = shell::cache_folder()?.join(name);
    let (record, recipe) = (prefix.join("russet-packages"), packages.join("\n"));
    if std::fs::read_to_string(&record).ok().as_ref() != Some(&recipe) {
        ensure!(
            shell::is_installed("micromamba"),
            "please install micromamba, which provides {}",
            packages.join(", ")
        );
        let action = if prefix.join("conda-meta").exists() {
            "install"
        } else {
            "create"
        };
        shell::run(
            Command::new("micromamba")
                .args([
                    action,
                    "--quiet",
                    "--yes",
                    "--channel",
                    "conda-forge",
                    "--prefix",
                ])
                .arg(&prefix)
                .args(packages),
        )?;
        std::fs::write(record, recipe)?;
    }
    Ok(prefix)
}
