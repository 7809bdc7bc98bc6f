//! The Debian 13 roots that hold the outside programs which the tests run.

use anyhow::Result;
use russet_machine::{Flavour, Machine, Recipe};

pub use russet_machine::Root;

use crate::shell;

/// Debian 13's own Mesa has no Asahi driver for the upstream kernel interface.
#[rustfmt::skip]
const GRAPHICS: Recipe = Recipe {
    from_backports: &["mesa-libgallium", "mesa-vulkan-drivers", "libegl-mesa0", "libglx-mesa0", "libgl1-mesa-dri", "libgbm1"],
    packages: &[
        "gcc", "glmark2-es2-wayland", "glmark2-es2-x11", "glslang-tools", "libc6-dev", "libegl-dev", "libggml-dev",
        "libggml1-backend-vulkan", "libgl1", "libgles-dev", "libvulkan1", "mesa-utils", "piglit", "time", "vkmark",
        "vulkan-tools", "vulkan-validationlayers", "weston", "xauth", "xvfb",
    ],
    hooks: &[],
};

#[rustfmt::skip]
const BROWSERS: Recipe = Recipe {
    from_backports: GRAPHICS.from_backports,
    packages: &[
        "chromium", "firefox-esr", "libegl1", "libgl1", "libgles2", "libjs-three", "libpci3", "libvulkan1", "luanti",
        "luanti-game-minetest", "time", "xauth", "xvfb",
    ],
    hooks: &[],
};

/// The root with Mesa and the graphics programs.
pub fn graphics() -> Result<Root> {
    Root::with(&GRAPHICS).map(with_workspace)
}

pub fn browsers() -> Result<Root> {
    Root::with(&BROWSERS).map(with_workspace)
}

/// The root with QEMU, a kernel and its headers.
pub fn machines() -> Result<Root> {
    Root::machines().map(with_workspace)
}

/// An x86-64 guest on the machines' root.
pub fn guest() -> Result<Machine> {
    Machine::new(machines()?, Flavour::X86)
}

fn with_workspace(root: Root) -> Root {
    Root {
        folders: vec![shell::workspace().into(), shell::target_folder()],
        ..root
    }
}
