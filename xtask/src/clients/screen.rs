//! Watches the screen of a running program. Xvfb keeps it in a file.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::Rig;
use crate::contender::Outcome;
use crate::shell;

pub const WIDTH_PX: usize = 1024;
pub const HEIGHT_PX: usize = 768;

pub type Pixel = [u8; 3];

const PATIENCE: Duration = Duration::from_secs(180);

/// Runs its arguments until a file appears.
const UNTIL_STOPPED: &str =
    r#"stop=$1; shift; stdbuf -oL "$@" & while [ ! -e "$stop" ]; do sleep 0.1; done; kill $!"#;

/// Runs a program until `accept` is content with the screen, and checks its renderer and its work.
pub fn watch<T>(
    rig: &Rig,
    program: &[&str],
    mut accept: impl FnMut(&[Pixel]) -> Result<T>,
) -> Result<(T, Outcome)> {
    let folder = tempfile::tempdir_in(shell::target_folder())?;
    let stop = folder.path().join("stop");
    let stop_name = stop.to_string_lossy();
    let program = [&["sh", "-c", UNTIL_STOPPED, "sh", &stop_name], program].concat();
    let mut look = || {
        accept(
            &read_xwd(&fs::read(folder.path().join("Xvfb_screen0"))?)
                .context("the screen's file is cut short")?,
        )
    };
    std::thread::scope(|scope| {
        let running = scope.spawn(|| {
            rig.on_display(
                &format!("-fbdir {}", folder.path().display()),
                &[],
                &program,
            )
        });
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
        Ok((seen?, outcome))
    })
}

/// Reads a window dump of 32-bit pixels: a header, a colour map, and then blue, green and red.
fn read_xwd(bytes: &[u8]) -> Option<Vec<Pixel>> {
    const HEADER_BYTES_FIELD: usize = 0;
    const COLOUR_COUNT_FIELD: usize = 19;
    const COLOUR_BYTES: usize = 12;
    let field = |index: usize| Some(u32::from_be_bytes(*bytes.as_chunks().0.get(index)?) as usize);
    let pixels =
        bytes.get(field(HEADER_BYTES_FIELD)? + field(COLOUR_COUNT_FIELD)? * COLOUR_BYTES..)?;
    Some(
        pixels
            .as_chunks()
            .0
            .iter()
            .map(|&[b, g, r, _]| [r, g, b])
            .collect(),
    )
}
