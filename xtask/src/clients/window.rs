//! Programs that animate a window. Xvfb keeps its screen in a file, which is watched until the
//! picture has the colours that it should, in the right amounts.

use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::Rig;
use crate::shell;

const PATIENCE: Duration = Duration::from_secs(60);

/// Runs its arguments until a file appears.
const UNTIL_STOPPED: &str =
    r#"stop=$1; shift; stdbuf -oL "$@" & while [ ! -e "$stop" ]; do sleep 0.1; done; kill $!"#;

/// A kind of pixel, and how many of them the screen must show at any angle of the model.
type Patch = (&'static str, fn([u8; 3]) -> bool, RangeInclusive<usize>);

pub fn vkcube(rig: &Rig) -> Result<()> {
    let patches: [Patch; 3] = [
        ("background", |pixel| pixel == [51; 3], 130_000..=200_000),
        (
            "teal logo",
            |[r, g, b]| g > r.saturating_add(15) && b > r.saturating_add(15),
            5_000..=60_000,
        ),
        (
            "grey cube",
            |[r, g, b]| r > 60 && r.abs_diff(g) < 8 && r.abs_diff(b) < 8,
            10_000..=110_000,
        ),
    ];
    watch(rig, &["vkcube"], &patches)
}

pub fn es2gears(rig: &Rig) -> Result<()> {
    let patches: [Patch; 3] = [
        (
            "red gear",
            |[r, g, b]| r > 60 && g < r / 4 && b == 0,
            10_000..=25_000,
        ),
        (
            "green gear",
            |[r, g, b]| g > 60 && r == 0 && b < g / 2,
            2_000..=9_000,
        ),
        (
            "blue gear",
            |[r, g, b]| b > 60 && r == g && r < b / 3,
            2_000..=9_000,
        ),
    ];
    watch(rig, &["es2gears_x11", "-info"], &patches)
}

fn watch(rig: &Rig, program: &[&str], patches: &[Patch]) -> Result<()> {
    let folder = tempfile::tempdir_in(shell::target_folder())?;
    let stop = folder.path().join("stop");
    let stop_name = stop.to_string_lossy();
    let program = [&["sh", "-c", UNTIL_STOPPED, "sh", &stop_name], program].concat();
    std::thread::scope(|scope| {
        let running = scope.spawn(|| {
            rig.on_display(
                &format!("-fbdir {}", folder.path().display()),
                &[],
                &program,
            )
        });
        let started = Instant::now();
        let picture = loop {
            let picture = check_screen(&folder.path().join("Xvfb_screen0"), patches);
            if picture.is_ok() || running.is_finished() || started.elapsed() > PATIENCE {
                break picture;
            }
            std::thread::sleep(Duration::from_millis(250));
        };
        fs::write(&stop, "")?;
        rig.check(&running.join().expect("running a program does not panic")?)
            .and(picture)
    })
}

fn check_screen(file: &Path, patches: &[Patch]) -> Result<()> {
    let pixels = read_xwd(&fs::read(file)?).context("the screen's file is cut short")?;
    for (name, matches, wanted) in patches {
        let count = pixels.iter().filter(|&&pixel| matches(pixel)).count();
        ensure!(
            wanted.contains(&count),
            "the {name} covers {count} pixels, not {wanted:?}"
        );
    }
    Ok(())
}

/// Reads a window dump of 32-bit pixels: a header, a colour map, and then blue, green and red.
fn read_xwd(bytes: &[u8]) -> Option<Vec<[u8; 3]>> {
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
