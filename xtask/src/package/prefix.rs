//! Installs the release binary, which carries its libraries inside it, with its manual and completions.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell;

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/russet"),
    ("fish", "share/fish/vendor_completions.d/russet.fish"),
    ("zsh", "share/zsh/vendor-completions/_russet"),
];
const DOCUMENTS: [&str; 4] = ["LICENSE-APACHE", "LICENSE-MIT", "README.md", "docs"];

pub fn install(russet: &Path, prefix: &Path) -> Result<()> {
    copy(russet, &prefix.join("bin/russet"))?;
    for name in DOCUMENTS {
        copy(
            &shell::workspace().join(name),
            &prefix.join("share/doc/russet").join(name),
        )?;
    }
    for (shell, path) in COMPLETIONS {
        let (succeeded, script) =
            shell::capture(Command::new(russet).args(["completions", shell]))?;
        ensure!(succeeded, "{script}");
        replace(&prefix.join(path), |partial| fs::write(partial, script))?;
    }
    shell::run(
        Command::new(russet)
            .args(["man", "--out"])
            .arg(prefix.join("share/man/man1")),
    )
}

/// Copies a file, or a folder with all that it holds.
pub fn copy(source: &Path, target: &Path) -> Result<()> {
    if !source.is_dir() {
        return replace(target, |partial| fs::copy(source, partial).map(drop));
    }
    source.read_dir()?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy(&source.join(&name), &target.join(&name))
    })
}

/// Renaming replaces even a program that is running.
fn replace(target: &Path, write: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
    let partial = target.with_added_extension("partial");
    fs::create_dir_all(target.parent().unwrap_or(target))
        .and_then(|()| write(&partial))
        .and_then(|()| fs::rename(&partial, target))
        .with_context(|| format!("cannot write {}", target.display()))
}
