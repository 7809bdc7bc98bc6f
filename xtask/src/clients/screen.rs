//! Watches the screen of a running program. Xvfb keeps it in a file.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::picture::Picture;
use super::{Rig, SECONDS_EACH};
use crate::contender::Outcome;
use crate::shell;

pub const WIDTH_PX: usize = 1024;
pub const HEIGHT_PX: usize = 768;
pub const FILE_NAME: &str = "Xvfb_screen0";

const PATIENCE: Duration = Duration::from_secs(SECONDS_EACH as u64 - 20);

/// Runs its arguments until they end or a file appears.
const UNTIL_STOPPED: &str = r#"stop=$1; shift; stdbuf -oL "$@" &
while [ ! -e "$stop" ] && kill -0 $!; do sleep 0.1; done; kill $!"#;

/// A temporary folder that programs in a root can see.
pub fn folder() -> Result<TempDir> {
    Ok(tempfile::tempdir_in(shell::target_folder())?)
}

/// Makes Xvfb keep its screen in the folder.
pub fn server_options(folder: &TempDir) -> String {
    format!("-fbdir {}", folder.path().display())
}

/// Has `start` run a program until `look` is content, and checks its renderer and its work.
pub fn run_until<T>(
    rig: &Rig,
    program: &[&str],
    start: impl FnOnce(&[&str]) -> Result<Outcome> + Send,
    mut look: impl FnMut() -> Result<T>,
) -> Result<(T, Outcome)> {
    let folder = folder()?;
    let stop = folder.path().join("stop");
    let stop_name = stop.to_string_lossy();
    let program = [&["sh", "-c", UNTIL_STOPPED, "sh", &stop_name], program].concat();
    std::thread::scope(|scope| {
        let running = scope.spawn(|| start(&program));
        let started = Instant::now();
        let seen = loop {
            let seen = look();
            if seen.is_ok() || running.is_finished() || started.elapsed() > PATIENCE {
                break seen;
            }
            std::thread::sleep(Duration::from_millis(250));
        };
        fs::write(&stop, "")?;
        let outcome = running.join().expect("running a program does not panic")?;
        rig.check(&outcome)?;
        Ok((seen.context(outcome.output.clone())?, outcome))
    })
}

/// Runs a program on a display until `accept` is content with the screen.
pub fn watch<T>(
    rig: &Rig,
    program: &[&str],
    mut accept: impl FnMut(&Picture) -> Result<T>,
) -> Result<(T, Outcome)> {
    let folder = folder()?;
    let start = |program: &[&str]| rig.on_display(&server_options(&folder), &[], program);
    let look = || accept(&Picture::read_xwd(&folder.path().join(FILE_NAME))?);
    run_until(rig, program, start, look)
}
