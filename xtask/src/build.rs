//! Builds the command with its libraries beside it.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::shell;

/// The command, then its libraries.
pub const PACKAGES: [&str; 4] = [
    "russet",
    "russet-preload",
    "russet-simulated-apple",
    "russet-vulkan",
];

#[derive(clap::Args, Clone)]
#[group(id = "build")]
pub struct Args {
    /// The Cargo profile; `fast` is optimised too, and quicker to rebuild than `release`
    #[arg(long, default_value = "dev")]
    pub profile: String,
    /// Use what was built before
    #[arg(long)]
    pub no_build: bool,
}

impl Args {
    pub fn with_profile(profile: &str) -> Self {
        Self {
            profile: profile.into(),
            no_build: false,
        }
    }

    /// Gives the path of the `russet` binary.
    pub fn build(&self) -> Result<PathBuf> {
        if !self.no_build {
            // A release binary builds and embeds its own libraries.
            let packages = if self.profile == "release" {
                &PACKAGES[..1]
            } else {
                &PACKAGES
            };
            let packages = packages.iter().flat_map(|package| ["--package", package]);
            shell::run(
                shell::cargo()
                    .args(["build", "--profile", &self.profile])
                    .args(packages),
            )?;
        }
        Ok(shell::target_folder()
            .join(if self.profile == "dev" {
                "debug"
            } else {
                &self.profile
            })
            .join("russet"))
    }
}

/// Runs a Cargo command, and gives the program of this name that it built.
pub fn executable(cargo: &mut Command, name: &str) -> Result<PathBuf> {
    let output = cargo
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

/// Builds a `--test` or an `--example` with the features of the unit tests, so that their build serves.
pub fn beside_tests(kind: &str, name: &str) -> Result<PathBuf> {
    let arguments = ["build", "--workspace", "--exclude", "xtask", kind, name];
    executable(shell::cargo().args(arguments), name)
}
