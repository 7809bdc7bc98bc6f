//! The ways to install Russet.

mod deb;
mod prefix;
pub mod routes;
mod wheel;

use std::path::Path;

use anyhow::Result;

use crate::{build, shell};

pub fn install(prefix: &Path) -> Result<()> {
    prefix::install(&build::Args::with_profile("release").build()?, prefix)?;
    println!("installed {}", prefix.join("bin/russet").display());
    Ok(())
}

pub fn build_all() -> Result<()> {
    let russet = build::Args::with_profile("release").build()?;
    let folder = shell::target_folder().join("package");
    std::fs::create_dir_all(&folder)?;
    for build in [deb::build, wheel::build] {
        println!("built {}", build(&russet, &folder)?.display());
    }
    Ok(())
}
