//! Installs the release binary, which carries its libraries inside it.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::{build, shell};

#[derive(clap::Args)]
pub struct Args {
    /// The command goes in DIR/bin
    #[arg(long, value_name = "DIR")]
    pub prefix: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let binary = build::Args::with_profile("release").build()?;
    let licences = ["LICENSE-MIT", "LICENSE-APACHE"]
        .map(|name| (shell::workspace().join(name), "share/doc/russet"));
    for (source, folder) in licences.into_iter().chain([(binary, "bin")]) {
        let folder = args.prefix.join(folder);
        let target = folder.join(source.file_name().unwrap_or_default());
        // Renaming replaces even a copy that is running.
        let partial = target.with_extension("partial");
        let copy = || {
            fs::create_dir_all(&folder)
                .and(fs::copy(&source, &partial))
                .and_then(|_| fs::rename(&partial, &target))
        };
        copy().with_context(|| format!("cannot write {}", target.display()))?;
        println!("installed {}", target.display());
    }
    Ok(())
}
