//! Builds the command with its libraries beside it.

use std::path::PathBuf;

use anyhow::Result;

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
    /// The Cargo profile; `fast` is as optimised as `release`, and quicker to build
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
