//! The user's cache of things that are slow to make.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Where downloads are kept between runs and checkouts.
pub fn folder() -> Result<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(".cache")));
    Ok(cache.context("HOME is not set")?.join("russet"))
}

/// Names what was made from a recipe, so that a changed recipe makes it again.
pub fn fingerprint(recipe: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    recipe.hash(&mut hasher);
    hasher.finish()
}

/// The folder that `make` fills for a recipe. It appears whole or not at all, and of several
/// processes that want it, one makes it.
pub fn once(
    kind: &str,
    recipe: impl Hash,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    once_in(&folder()?, kind, recipe, make)
}

fn once_in(
    cache: &Path,
    kind: &str,
    recipe: impl Hash,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let path = cache.join(format!("{kind}-{:016x}", fingerprint(recipe)));
    if path.exists() {
        return Ok(path);
    }
    let partial = path.with_extension("partial");
    let lock = fs::create_dir_all(cache)
        .and_then(|()| File::create(cache.join(format!("{kind}.lock"))))
        .with_context(|| format!("cannot write to {}; set XDG_CACHE_HOME", cache.display()))?;
    if lock.try_lock().is_err() {
        eprintln!(
            "Waiting for another process that writes to {}.",
            cache.display()
        );
        lock.lock()?;
    }
    if !path.exists() {
        // A maker that was killed may have left it.
        _ = fs::remove_dir_all(&partial);
        fs::create_dir(&partial)?;
        make(&partial).inspect_err(|_| _ = fs::remove_dir_all(&partial))?;
        fs::rename(&partial, &path)?;
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[test]
    fn a_failure_leaves_nothing_and_rivals_make_it_once() {
        let (cache, made) = (tempfile::tempdir().unwrap(), AtomicU32::new(0));
        let failed = once_in(cache.path(), "thing", 1, |folder| {
            fs::write(folder.join("half"), "")?;
            anyhow::bail!("no")
        });
        assert!(failed.is_err());
        let get = || {
            let path = once_in(cache.path(), "thing", 1, |folder| {
                made.fetch_add(1, Ordering::Relaxed);
                Ok(fs::write(folder.join("whole"), "")?)
            });
            let path = path.unwrap();
            assert!(path.join("whole").exists() && !path.join("half").exists());
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(get)));
        assert_eq!(made.into_inner(), 1);
    }
}
