//! Running other programs.

use std::path::{Path, PathBuf};
use std::process::Command;

pub use russet_machine::cache::{fingerprint, folder as cache_folder};
pub use russet_machine::host::*;

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask lies in the workspace")
}

pub fn target_folder() -> PathBuf {
    workspace().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

pub fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(workspace());
    // Build scripts watch some of what `cargo run` sets, so passing it on would rebuild them.
    let set_by_run =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(set_by_run)) {
        command.env_remove(name);
    }
    command
}
