//! Programs from conda-forge, where Debian's are missing or do not work.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell;

/// A Rust toolchain with the library of another target, which must match its compiler.
pub fn rust(version: &str, target: &str) -> Result<PathBuf> {
    environment(
        &format!("rust-{version}-{target}"),
        &[
            &format!("rust={version}"),
            &format!("rust-std-{target}={version}"),
        ],
    )
}

/// The folder of a conda-forge environment with these packages, made on first use.
pub fn environment(name: &str, packages: &[&str]) -> Result<PathBuf> {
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
