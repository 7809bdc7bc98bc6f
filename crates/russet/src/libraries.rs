//! Finds the shared libraries: unpacked from this binary, or beside it in a development build.

use std::env;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::files::write_atomically;

include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

#[derive(Clone, Copy)]
pub enum Library {
    #[cfg(target_os = "linux")]
    Preload,
    SimulatedApple,
    #[cfg(target_os = "linux")]
    Vulkan,
}

impl Library {
    pub fn file_name(self) -> String {
        let name = match self {
            #[cfg(target_os = "linux")]
            Self::Preload => "preload",
            Self::SimulatedApple => "simulated_apple",
            #[cfg(target_os = "linux")]
            Self::Vulkan => "vulkan",
        };
        format!("librusset_{name}{}", env::consts::DLL_SUFFIX)
    }

    pub fn path(self) -> Result<PathBuf> {
        let Some((name, bytes)) = EMBEDDED.iter().find(|(name, _)| *name == self.file_name())
        else {
            let path = env::current_exe()?.with_file_name(self.file_name());
            ensure!(
                path.exists(),
                "{} is missing; run `cargo xtask build`, or build with --release",
                path.display()
            );
            return Ok(path);
        };
        let path = cache()?.join(name);
        if !path
            .metadata()
            .is_ok_and(|file| file.len() == bytes.len() as u64)
        {
            write_atomically(&path, bytes)?;
        }
        Ok(path)
    }
}

/// A folder for this build's libraries that only this user can write.
fn cache() -> Result<PathBuf> {
    // SAFETY: the call has no preconditions.
    let user = unsafe { libc::geteuid() };
    let variable = |name| {
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let home = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let candidates = home
        .map(|home| home.join("russet"))
        .into_iter()
        .chain([env::temp_dir().join(format!("russet-{user}"))]);
    let usable = |root: PathBuf| {
        let folder = root.join(format!("libraries-{EMBEDDED_HASH}"));
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .ok()?;
        [&root, &folder]
            .iter()
            .all(|path| {
                path.symlink_metadata()
                    .is_ok_and(|status| status.uid() == user)
            })
            .then_some(folder)
    };
    candidates
        .into_iter()
        .find_map(usable)
        .context("cannot make a cache folder; set XDG_CACHE_HOME to one of your own")
}
