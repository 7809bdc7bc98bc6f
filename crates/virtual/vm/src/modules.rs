//! Builds our kernel modules from the sources that this binary carries, once for each kernel.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use russet_machine::{Kernel, Root, cache, host};

type Sources = &'static [(&'static str, &'static [u8])];

const GPU_SOURCES: Sources = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// The DRM driver of `linux/gpu`.
pub fn gpu(root: &Root, kernel: &Kernel) -> Result<PathBuf> {
    build("russet_gpu.ko", GPU_SOURCES, kernel, |work| {
        let trees = cache::folder()?;
        let mut script = kernel.command(root, &[&trees]);
        script
            .arg("sh")
            .arg(work.join("linux/gpu/build.sh"))
            .arg(kernel.system());
        let out = work.join("out");
        fs::create_dir(&out)?;
        host::run_quietly(script.arg(&kernel.release).args([&trees, &out]))?;
        Ok(out)
    })
}

/// The DMA hooks of `linux/egpu`.
pub fn dma(root: &Root, kernel: &Kernel) -> Result<PathBuf> {
    build("russet_dma.ko", russet_egpu::GUEST_MODULE, kernel, |work| {
        kernel.build_module(root, work).map(|()| work.into())
    })
}

/// `make` gets a folder with the sources, and gives the folder where it left the module.
fn build(
    name: &str,
    sources: Sources,
    kernel: &Kernel,
    make: impl FnOnce(&Path) -> Result<PathBuf>,
) -> Result<PathBuf> {
    let folder = cache::once("module", (sources, &kernel.release), |folder| {
        eprintln!(
            "Building {name} for Linux {}; this may take a few minutes, once.",
            kernel.release
        );
        let work = tempfile::tempdir_in(folder)?;
        for (name, bytes) in sources {
            let path = work.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(work.path()))?;
            fs::write(path, bytes)?;
        }
        Ok(fs::rename(
            make(work.path())?.join(name),
            folder.join(name),
        )?)
    });
    Ok(folder
        .with_context(|| format!("cannot build {name}"))?
        .join(name))
}
