//! Tries each way to install: into a clean prefix, and then with the checkout and every cache hidden.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{deb, prefix, wheel};
use crate::contender::{self, Contender};
use crate::root::{self, Root};
use crate::{build, python, shell};

const SECONDS_EACH: u32 = 300;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Route {
    /// `cargo xtask install`
    Prefix,
    Deb,
    Wheel,
    /// `cargo install --git`, of the last commit; a whole build of its own
    Git,
}

pub fn check(routes: &[Route]) -> Result<()> {
    let release = || build::Args::with_profile("release").build();
    for route in routes {
        let work = tempfile::tempdir()?;
        let root = Root {
            folders: vec![work.path().into(), contender::stats_folder()?],
            ..root::graphics()?
        };
        let prefix = work.path().join("usr");
        match route {
            Route::Prefix => prefix::install(&release()?, &prefix),
            Route::Deb => install_deb(&root, &deb::build(&release()?, work.path())?, work.path()),
            Route::Wheel => python::install(&wheel::build(&release()?, work.path())?, &prefix),
            Route::Git => install_from_git(&prefix),
        }
        .and_then(|()| try_out(&root, &prefix))
        .with_context(|| format!("the route {route:?} failed"))?;
        println!("install route {route:?}: ok");
    }
    Ok(())
}

/// With a copy of the root's database, so that dpkg checks the dependencies and the root stays clean.
fn install_deb(root: &Root, deb: &Path, folder: &Path) -> Result<()> {
    let script = r#"cp -r /var/lib/dpkg /tmp/dpkg
        PATH=$PATH:/usr/sbin dpkg --force-not-root --log=/dev/null --admindir=/tmp/dpkg --instdir="$1" --no-triggers --install "$2""#;
    shell::run_quietly(
        root.limited(SECONDS_EACH)
            .args(["sh", "-ec", script, "sh"])
            .args([folder, deb]),
    )
}

fn install_from_git(prefix: &Path) -> Result<()> {
    let url = format!("file://{}", shell::workspace().display());
    shell::run(
        shell::cargo()
            .args(["install", "--locked", "--git", &url, "russet", "--root"])
            .arg(prefix),
    )
}

fn try_out(root: &Root, prefix: &Path) -> Result<()> {
    let (russet, picture) = (prefix.join("bin/russet"), prefix.join("demo.png"));
    shell::run(
        root.limited(SECONDS_EACH)
            .arg(&russet)
            .args(["demo", "-o"])
            .arg(&picture),
    )?;
    ensure!(
        std::fs::read(picture)?.starts_with(b"\x89PNG"),
        "the demo wrote no picture"
    );

    let mut command = root.limited(SECONDS_EACH);
    command.args(["xvfb-run", "--auto-servernum"]);
    let program = ["glmark2-es2", "--validate", "--benchmark", "texture"];
    let outcome = Contender::M4.run(command, &russet, &[], &program)?;
    Contender::M4.check_renderer(&outcome.output)?;
    Contender::M4.check_work(&outcome)?;
    ensure!(
        outcome.output.contains("Validation: Success"),
        "{}",
        outcome.output
    );
    Ok(())
}
