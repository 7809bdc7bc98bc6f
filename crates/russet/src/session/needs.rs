//! What graphics programs need from the machine, and how to get what is missing.

use std::env;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Loader,
    Zink,
    Display,
    MesaAsahi,
    Honeykrisp,
}

impl Need {
    pub const ALL: [Self; 5] = [
        Self::Loader,
        Self::Zink,
        Self::Display,
        Self::MesaAsahi,
        Self::Honeykrisp,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Loader => "the Vulkan loader",
            Self::Zink => "Mesa's Zink, for OpenGL",
            Self::Display => "a display, for programs with a window",
            Self::MesaAsahi => "Mesa's Asahi OpenGL driver, for --gpu m1",
            Self::Honeykrisp => "Mesa's Honeykrisp Vulkan driver, for --gpu m1",
        }
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Self::Loader => "sudo apt install libvulkan1 (Fedora: sudo dnf install vulkan-loader)",
            Self::Zink => {
                "sudo apt install libgl1-mesa-dri libegl1 libgles2 libgl1 (Fedora: sudo dnf install mesa-dri-drivers)"
            }
            Self::Display => "sudo apt install xvfb, then: xvfb-run -a russet run -- PROGRAM",
            Self::MesaAsahi => {
                "sudo apt install -t trixie-backports libgl1-mesa-dri libegl-mesa0 (Mesa 25.1 or later)"
            }
            Self::Honeykrisp => {
                "sudo apt install -t trixie-backports mesa-vulkan-drivers (Mesa 25.1 or later)"
            }
        }
    }

    pub fn complaint(self) -> String {
        format!("missing: {}. To get it: {}", self.name(), self.remedy())
    }

    pub fn is_met(self) -> bool {
        match self {
            Self::Loader => has_library("libvulkan.so.1"),
            Self::Zink => has_library("dri/zink_dri.so"),
            Self::MesaAsahi => has_library("dri/asahi_dri.so"),
            Self::Honeykrisp => honeykrisp_manifest().is_some(),
            Self::Display => {
                is_off_screen()
                    || env::var_os("WAYLAND_DISPLAY").is_some()
                    || env::var("DISPLAY").is_ok_and(|name| x_server_exists(&name))
            }
        }
    }
}

/// Whether the user has asked EGL for a platform with no display server.
pub fn is_off_screen() -> bool {
    env::var("EGL_PLATFORM")
        .is_ok_and(|platform| ["surfaceless", "device", "drm", "gbm"].contains(&&*platform))
}

/// A remote server is taken on trust.
fn x_server_exists(display: &str) -> bool {
    match display
        .strip_prefix(':')
        .and_then(|rest| rest.split('.').next())
    {
        Some(number) => Path::new(&format!("/tmp/.X11-unix/X{number}")).exists(),
        None => !display.is_empty(),
    }
}

fn search_path(variable: &str, defaults: &[&str]) -> Vec<PathBuf> {
    let given = env::var_os(variable).unwrap_or_default();
    env::split_paths(&given)
        .chain(defaults.iter().map(PathBuf::from))
        .filter(|path| path.is_absolute())
        .collect()
}

fn has_library(name: &str) -> bool {
    let multiarch = format!("{}-linux-gnu", env::consts::ARCH);
    let folders = search_path(
        "LD_LIBRARY_PATH",
        &[
            "/usr/lib",
            "/usr/lib64",
            "/usr/local/lib",
            "/run/opengl-driver/lib",
        ],
    );
    folders
        .iter()
        .any(|folder| folder.join(name).exists() || folder.join(&multiarch).join(name).exists())
}

/// Honours `VK_DRIVER_FILES`, so that a Mesa developer's own build is the one that runs.
pub fn honeykrisp_manifest() -> Option<PathBuf> {
    let folders = search_path("XDG_DATA_DIRS", &["/usr/local/share", "/usr/share"]);
    let installed = folders
        .into_iter()
        .filter_map(|folder| folder.join("vulkan/icd.d").read_dir().ok());
    let installed = installed.flatten().flatten().map(|entry| entry.path());
    let is_honeykrisp = |path: &PathBuf| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("asahi_"))
    };
    search_path("VK_DRIVER_FILES", &[])
        .into_iter()
        .chain(installed)
        .find(is_honeykrisp)
}
