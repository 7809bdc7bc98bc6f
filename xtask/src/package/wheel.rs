//! The wheel: the Python package, and the `russet` command as its script.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::prefix;
use crate::{python, shell};

pub fn build(russet: &Path, folder: &Path) -> Result<PathBuf> {
    let work = tempfile::tempdir_in(folder)?;
    let wheel = python::build_wheel("release", work.path())?;
    let name = concat!("russet-", env!("CARGO_PKG_VERSION"));
    let repack = |action: &str, source: &Path, destination: &str| {
        shell::run_quietly(
            python::tool("wheel")?
                .args([action, destination])
                .args([work.path(), source]),
        )
    };
    repack("unpack", &wheel, "--dest")?;
    let tree = work.path().join(name);
    prefix::copy(russet, &tree.join(format!("{name}.data/scripts/russet")))?;
    repack("pack", &tree, "--dest-dir")?;
    let target = folder.join(wheel.file_name().context("the wheel has no name")?);
    fs::rename(wheel, &target)?;
    Ok(target)
}
