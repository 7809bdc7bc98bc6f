//! The versions of OpenGL that Zink builds on our driver, with the root's Mesa and with the host's.

use anyhow::{Context, Result, ensure};

use super::{Rig, window};
use crate::shell;

/// A line of `glxinfo` or `es2_info` up to its version, and the least that will do.
const VERSIONS: [(&str, f32); 2] = [
    ("OpenGL core profile version string: ", 3.1),
    ("GL_VERSION: OpenGL ES ", 3.0),
];

#[rustfmt::skip]
const HOST_PACKAGES: [&str; 8] = [
    "libegl1", "libgl1", "libgl1-mesa-dri", "libgles2", "libvulkan1", "mesa-utils", "xauth", "xvfb",
];

pub fn versions(rig: &Rig) -> Result<()> {
    let outcome = rig.on_display("", &[], &["sh", "-c", "glxinfo -B && es2_info"])?;
    let line = |start: &str| {
        let found = outcome
            .output
            .lines()
            .find_map(|line| line.strip_prefix(start));
        found.with_context(|| format!("no \"{start}\" in:\n{}", outcome.output))
    };
    for start in ["OpenGL renderer string: zink", "GL_RENDERER: zink"] {
        rig.gpu.check_renderer(line(start)?)?;
    }
    for (start, least) in VERSIONS {
        let rest = line(start)?;
        println!("{start}{rest}");
        let version: f32 = rest.split(' ').next().unwrap_or_default().parse()?;
        ensure!(version >= least, "that is less than {least:.1}");
    }
    window::glxgears(rig)
}

pub fn on_host(rig: &Rig) -> Result<()> {
    let is_installed = |package| {
        let status = shell::capture(std::process::Command::new("dpkg").args(["--status", package]));
        status.is_ok_and(|(known, text)| known && text.contains("ok installed"))
    };
    if !HOST_PACKAGES.into_iter().all(is_installed) {
        shell::install_packages(&HOST_PACKAGES)?;
    }
    let rig = &Rig { root: None, ..*rig };
    versions(rig)?;
    window::es2gears(rig)
}
