//! The Debian package. It registers no driver with the Vulkan loader.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::prefix;
use crate::shell;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn build(russet: &Path, folder: &Path) -> Result<PathBuf> {
    let architecture = last_word("dpkg", "--print-architecture")?;
    let libc = last_word("getconf", "GNU_LIBC_VERSION")?;
    let work = tempfile::tempdir_in(folder)?;
    let tree = work.path().join("tree");
    prefix::install(russet, &tree.join("usr"))?;
    fs::create_dir(tree.join("DEBIAN"))?;
    fs::write(
        tree.join("DEBIAN/control"),
        format!(
            "\
Package: russet
Version: {VERSION}
Architecture: {architecture}
Maintainer: The Russet developers
Section: graphics
Priority: optional
Depends: libc6 (>= {libc}), libgcc-s1
Recommends: libegl1, libgl1, libgl1-mesa-dri, libgles2, libvulkan1
Suggests: bubblewrap, mmdebstrap, xvfb
Description: open GPU stack for Apple Silicon, with a virtual Apple GPU
 Runs Vulkan and OpenGL programs on a model of Apple's GPUs, passes external
 GPUs to virtual machines, and checks RDMA links.
"
        ),
    )?;
    shell::run(Command::new("chmod").args(["-R", "go=rX"]).arg(&tree))?;
    let name = format!("russet_{VERSION}_{architecture}.deb");
    shell::run_quietly(
        Command::new("dpkg-deb")
            .args(["--root-owner-group", "-Zzstd", "--build"])
            .args([tree, work.path().join(&name)]),
    )?;
    fs::rename(work.path().join(&name), folder.join(&name))?;
    Ok(folder.join(name))
}

fn last_word(program: &str, argument: &str) -> Result<String> {
    let (succeeded, output) = shell::capture(Command::new(program).arg(argument))?;
    ensure!(succeeded, "{program} failed: {output}");
    let word = output.split_whitespace().next_back();
    Ok(word
        .with_context(|| format!("{program} said nothing"))?
        .into())
}
