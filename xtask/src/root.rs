//! The Debian 13 roots that hold the outside programs which the tests run.
//!
//! Each is built once for its recipe and kept in the user's cache. Programs run in it without a network.

use std::fs;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::shell;

const SUITE: &str = "trixie";

struct Recipe {
    from_backports: &'static [&'static str],
    packages: &'static [&'static str],
}

/// Debian 13's own Mesa has no Asahi driver for the upstream kernel interface.
#[rustfmt::skip]
const GRAPHICS: Recipe = Recipe {
    from_backports: &["mesa-libgallium", "mesa-vulkan-drivers", "libegl-mesa0", "libglx-mesa0", "libgl1-mesa-dri", "libgbm1"],
    packages: &[
        "gcc", "glmark2-es2-wayland", "glmark2-es2-x11", "glslang-tools", "libc6-dev", "libegl1", "libggml-dev",
        "libggml1-backend-vulkan", "libgl1", "libgles2", "libvulkan1", "mesa-utils", "piglit", "time", "vkmark",
        "vulkan-tools", "vulkan-validationlayers", "weston", "xauth", "xvfb",
    ],
};

#[rustfmt::skip]
const BROWSERS: Recipe = Recipe {
    from_backports: GRAPHICS.from_backports,
    packages: &[
        "chromium", "firefox-esr", "libegl1", "libgl1", "libgles2", "libjs-three", "libpci3", "libvulkan1", "luanti",
        "xauth", "xvfb",
    ],
};

/// Debian 13's own QEMU has no vfio-user client.
#[rustfmt::skip]
const MACHINES: Recipe = Recipe {
    from_backports: &[
        "linux-headers-amd64", "linux-image-amd64", "linux-source", "qemu-system-arm", "qemu-system-common",
        "qemu-system-data", "qemu-system-x86", "seabios",
    ],
    packages: &[
        "bc", "bindgen", "bison", "busybox-static", "cpio", "device-tree-compiler", "flex", "g++",
        "gcc-14-aarch64-linux-gnu", "ibverbs-providers", "ibverbs-utils", "iproute2", "kmod", "libdw-dev",
        "libelf-dev", "libgloo-dev", "libibverbs-dev", "libssl-dev", "make", "pahole", "perftest", "python3",
        "rdma-core", "rust-src", "rustc", "tiny-initramfs", "xz-utils",
    ],
};

/// Adds backports on the same mirror as the main suite.
const ADD_BACKPORTS: &str = r#"sed -n '1s/ trixie / trixie-backports /p' "$1/etc/apt/sources.list" > "$1/etc/apt/sources.list.d/backports.list""#;

pub struct Root {
    pub path: PathBuf,
}

impl Root {
    /// The root with Mesa and the graphics programs.
    pub fn ensure() -> Result<Self> {
        Self::with(&GRAPHICS)
    }

    pub fn browsers() -> Result<Self> {
        Self::with(&BROWSERS)
    }

    /// The root with QEMU, a kernel and its headers.
    pub fn machines() -> Result<Self> {
        Self::with(&MACHINES)
    }

    fn with(recipe: &Recipe) -> Result<Self> {
        let name = format!(
            "test-root-{:016x}",
            shell::fingerprint((SUITE, recipe.from_backports, recipe.packages))
        );
        let root = Self {
            path: shell::cache_folder()?.join(name),
        };
        shell::ensure_bubblewrap()?;
        if !root.path.exists() {
            root.bootstrap(recipe)?;
        }
        Ok(root)
    }

    fn bootstrap(&self, recipe: &Recipe) -> Result<()> {
        eprintln!(
            "Building the test root in {}; this takes a few minutes, once.",
            self.path.display()
        );
        shell::install_packages(&["mmdebstrap", "debian-archive-keyring"])?;
        let cache = self.path.parent().context("the cache has no folder")?;
        fs::create_dir_all(cache)?;
        let partial = tempfile::tempdir_in(cache)?;
        let backports = recipe
            .from_backports
            .iter()
            .map(|package| format!("{package}/{SUITE}-backports"));
        let packages: Vec<_> = backports
            .chain(recipe.packages.iter().map(|&package| package.into()))
            .collect();
        // Through a tar stream, so that the files belong to a user who is not root.
        let mut bootstrap = Command::new("mmdebstrap")
            .args([
                "--quiet",
                "--variant=apt",
                "--format=tar",
                &format!("--setup-hook={ADD_BACKPORTS}"),
            ])
            .args([&format!("--include={}", packages.join(",")), SUITE, "-"])
            .args(host_mirror())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()?;
        let archive = bootstrap
            .stdout
            .take()
            .context("mmdebstrap has no output")?;
        shell::run(
            Command::new("tar")
                .args(["-x", "--no-same-owner", "--exclude=./dev/*", "-C"])
                .arg(partial.path())
                .stdin(archive),
        )?;
        ensure!(
            bootstrap.wait()?.success(),
            "mmdebstrap could not build the test root"
        );
        Ok(fs::rename(partial.keep(), &self.path)?)
    }

    /// A command whose next argument is the program. It sees the workspace, and a /tmp of its own.
    pub fn command(&self) -> Command {
        self.command_with(&[])
    }

    /// As [`Self::command`], with more of the host's folders at their own paths.
    pub fn command_with(&self, folders: &[&Path]) -> Command {
        let mut command = Command::new("bwrap");
        command.arg("--bind").arg(&self.path).arg("/");
        command.args([
            "--dev",
            "/dev",
            "--proc",
            "/proc",
            "--ro-bind",
            "/sys",
            "/sys",
            "--tmpfs",
            "/tmp",
        ]);
        for folder in [&[shell::workspace(), &shell::target_folder()], folders].concat() {
            command.arg("--bind").args([folder, folder]);
        }
        command.args([
            "--unshare-net",
            "--unshare-ipc",
            "--unshare-pid",
            "--die-with-parent",
            "--clearenv",
        ]);
        command.args([
            "--setenv",
            "PATH",
            "/usr/bin",
            "--setenv",
            "HOME",
            "/tmp",
            "--setenv",
            "XDG_RUNTIME_DIR",
            "/tmp",
        ]);
        command
    }

    /// As [`Self::command`], killed if it runs for too long.
    pub fn limited(&self, seconds: u32) -> Command {
        let mut command = self.command();
        command.args(["timeout", "--signal=KILL", &seconds.to_string()]);
        command
    }
}

/// The Debian mirror that the host uses, if it is Debian.
fn host_mirror() -> Option<String> {
    let (_, uris) = shell::capture(Command::new("apt-get").args([
        "indextargets",
        "--format",
        "$(REPO_URI)",
        "Label: Debian",
    ]))
    .ok()?;
    uris.lines()
        .next()
        .filter(|uri| uri.contains("://"))
        .map(str::to_owned)
}
