//! Programs that animate a window. The screen must show the right colours in the right amounts.

use anyhow::Result;

use super::picture::Patch;
use super::{Rig, screen};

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
    // These gears do not print the renderer's name.
    gears(rig, &["sh", "-c", "es2_info && exec es2gears_x11"])
}

pub fn glxgears(rig: &Rig) -> Result<()> {
    gears(rig, &["glxgears", "-info"])
}

fn gears(rig: &Rig, program: &[&str]) -> Result<()> {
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
    watch(rig, program, &patches)
}

fn watch(rig: &Rig, program: &[&str], patches: &[Patch]) -> Result<()> {
    screen::watch(rig, program, |screen| screen.shows(patches)).map(drop)
}
