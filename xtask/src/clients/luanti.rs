//! Luanti renders a generated world for a minute, and its memory must not grow.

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

/// After the world has been generated, the client still has to receive it and mesh it.
const SETTLING: Duration = Duration::from_secs(45);
const WATCHED: Duration = Duration::from_secs(60);
/// The allocator's slack.
const MOST_GROWTH_KIB: u64 = 2048;

const WORLD: [Patch; 2] = [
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
    let (mut generated, mut first) = (None, None);
    let ((before, after), outcome) =
        screen::watch(rig, &["sh", "-c", SESSION, &path, &world], |picture| {
            ensure!(
                read("log")?.contains("The world is generated"),
                "the world is not generated"
            );
            ensure!(
                generated.get_or_insert_with(Instant::now).elapsed() > SETTLING,
                "the world is loading"
            );
            let now_kib = resident_kib()?;
            let (started, first_kib) = *first.get_or_insert((Instant::now(), now_kib));
            ensure!(started.elapsed() > WATCHED, "the minute is not over");
            picture.keep("luanti")?;
            picture.shows(&WORLD).map(|()| (first_kib, now_kib))
        })?;
    let renders = &outcome.stats["renders"];
    println!(
        "{renders} renders; in the last minute, resident memory went from {before} to {after} KiB"
    );
    ensure!(after <= before + MOST_GROWTH_KIB, "memory grew");
    Ok(())
}
