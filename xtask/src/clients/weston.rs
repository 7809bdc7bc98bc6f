//! Weston composites on the GPU, with OpenGL clients whose buffers reach it as dma-bufs.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::picture::{Patch, Picture};
use super::{Rig, screen};

/// Runs in a folder, and keeps the latest screenshot there. The client logs its protocol.
const SESSION: &str = r#"cd "$0" || exit
weston --backend=headless --renderer=gl --debug --socket=wl --width=640 --height=480 --idle-time=0 &
until [ -e "$XDG_RUNTIME_DIR/wl" ]; do sleep 0.1; done
export WAYLAND_DISPLAY=wl
WAYLAND_DEBUG=client stdbuf -oL "$@" 2> protocol &
while sleep 0.5; do weston-screenshooter && mv wayland-screenshot*.png screen.png; done"#;

const DESKTOP: Patch = (
    "desktop",
    |[r, g, b]| r > g && g > b && r - b < 30,
    100_000..=300_000,
);

pub fn weston(rig: &Rig) -> Result<()> {
    // This one makes its own buffers with GBM. The next presents through Zink and our swapchain.
    let square: [Patch; 3] = [
        DESKTOP,
        ("backdrop", |pixel| pixel == [0; 3], 40_000..=52_000),
        (
            "square",
            |[r, g, b]| r.max(g).max(b) - r.min(g).min(b) > 60,
            10_000..=20_000,
        ),
    ];
    session(rig, &["weston-simple-dmabuf-egl"], &square)?;
    let cat: [Patch; 3] = [
        DESKTOP,
        ("backdrop", |pixel| pixel == [0; 3], 55_000..=76_000),
        (
            "blue cat",
            |[r, g, b]| b > 60 && r < b / 3 && g < b / 3,
            2_000..=20_000,
        ),
    ];
    let glmark2 = [
        "glmark2-es2-wayland",
        "-s",
        "320x240",
        "-b",
        "shading:duration=1000",
    ];
    session(rig, &glmark2, &cat)
}

fn session(rig: &Rig, client: &[&str], patches: &[Patch]) -> Result<()> {
    let folder = screen::folder()?;
    let path = folder.path().to_string_lossy();
    let program = [&["sh", "-c", SESSION, &path], client].concat();
    let look = || {
        let picture = Picture::read_png(&folder.path().join("screen.png"))?;
        picture.keep(client[0])?;
        picture.shows(patches)
    };
    let ((), outcome) = screen::run_until(rig, &program, |program| rig.headless(program), look)?;
    let compositor = outcome
        .output
        .lines()
        .find(|line| line.contains("GL renderer:"));
    rig.gpu
        .check_renderer(compositor.context("Weston names no renderer")?)?;
    // `russet run` lets no client fall back to software, which would also send shared memory.
    let protocol = fs::read_to_string(folder.path().join("protocol"))?;
    ensure!(
        protocol.contains("zwp_linux_buffer_params_v1")
            && protocol.contains(".created(")
            && !protocol.contains(".create_buffer("),
        "{} did not send dma-bufs alone",
        client[0]
    );
    Ok(())
}
