//! Luanti renders a generated world until a minute has passed in which its memory did not grow.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::picture::Patch;
use super::{Rig, screen, source};
use crate::root;

/// Runs in a folder, and keeps the game's status there.
const SESSION: &str = r#"cd "$0" && cp -r "$1" world || exit
/usr/games/luanti --config world/luanti.conf --world world --go --info --logfile '' 2> log &
while sleep 1; do cat /proc/$!/status > next && mv next status || exit; done &
until grep -A1 'Using renderer' log; do sleep 1; done 2> /dev/null
wait"#;

/// Memory rises while the world loads, and for some hundred frames while allocators find their
/// high-water marks. A leak would never leave it level for this long.
const LEVEL_FOR: Duration = Duration::from_secs(60);
const MOST_GROWTH_KIB: u64 = 1024;

pub const WORLD: [Patch; 2] = [
    (
        "sky",
        |[r, g, b]| b > 200 && b > g && g > r,
        10_000..=400_000,
    ),
    (
        "land",
        |[r, g, b]| r.max(g) > b.saturating_add(20),
        100_000..=700_000,
    ),
];

pub fn luanti(rig: &Rig) -> Result<()> {
    let (root, folder) = (root::browsers()?, screen::folder()?);
    let rig = &Rig {
        root: Some(&root),
        ..*rig
    };
    let read = |name| fs::read_to_string(folder.path().join(name));
    let resident_kib = || -> Result<u64> {
        let status = read("status")?;
        let field = status
            .split_whitespace()
            .skip_while(|word| *word != "VmRSS:")
            .nth(1);
        Ok(field.context("the game has ended")?.parse()?)
    };
    let [path, world] =
        [folder.path(), &source("luanti")].map(|path| path.to_string_lossy().into_owned());
    let (started, program) = (Instant::now(), ["sh", "-c", SESSION, &path, &world]);
    let mut samples: Vec<(Instant, u64)> = Vec::new();
    let ((before, after), outcome) = screen::watch(rig, &program, |picture| {
        ensure!(
            read("log")?.contains("The world is generated"),
            "the world is not generated"
        );
        picture.shows(&WORLD)?;
        samples.push((Instant::now(), resident_kib()?));
        let first = samples
            .iter()
            .rposition(|(when, _)| when.elapsed() >= LEVEL_FOR);
        let minute = &samples[first.context("the minute is not over")?..];
        let (before, most) = (
            minute[0].1,
            minute.iter().fold(0, |most, &(_, kib)| kib.max(most)),
        );
        ensure!(
            most <= before + MOST_GROWTH_KIB,
            "memory grew from {before} to {most} KiB in a minute"
        );
        picture.keep("luanti").map(|()| (before, most))
    })?;
    println!(
        "{} renders in {} s; in the last minute, resident memory went from {before} to at most {after} KiB",
        outcome.stats["renders"],
        started.elapsed().as_secs()
    );
    Ok(())
}
