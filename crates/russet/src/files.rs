//! Writing files so that a reader, or a crash, never leaves half of one.

use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        // A pipe, a device or an open descriptor cannot be replaced.
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
            .iter()
            .any(|place| path.starts_with(place));
        if is_descriptor || path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return Ok(File::options().append(true).open(path)?.write_all(bytes)?);
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().context("it has no folder")?;
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.persist(&target)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Fails before a long run, not after it, if a file has no folder to be written to.
pub fn check_folder(path: &Path) -> Result<()> {
    let has_folder = std::path::absolute(path)?
        .parent()
        .is_some_and(Path::is_dir);
    ensure!(
        has_folder,
        "the folder of {} does not exist",
        path.display()
    );
    Ok(())
}

/// Whether both exist and are one file, under whatever names.
#[cfg(target_os = "linux")]
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(one).is_some_and(|one| Some(one) == identity(other))
}
