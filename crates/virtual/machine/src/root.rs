//! A Debian 13 root, built once for its recipe and kept in the user's cache.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::{cache, host};

const SUITE: &str = "trixie";

pub struct Recipe {
    pub from_backports: &'static [&'static str],
    pub packages: &'static [&'static str],
    /// Shell commands that run last, with the root's path as `$1`.
    pub hooks: &'static [&'static str],
}

/// Debian 13's own QEMU has no vfio-user client.
#[rustfmt::skip]
const MACHINES: Recipe = Recipe {
    from_backports: &[
        "linux-headers-amd64", "linux-image-amd64", "qemu-system-arm", "qemu-system-common",
        "qemu-system-data", "qemu-system-x86", "seabios",
    ],
    packages: &[
        "bc", "bindgen", "bison", "busybox-static", "cpio", "device-tree-compiler", "flex", "g++",
        "gcc-14-aarch64-linux-gnu", "ibverbs-providers", "ibverbs-utils", "iproute2", "kmod", "libdw-dev",
        "libelf-dev", "libgloo-dev", "libibverbs-dev", "libssl-dev", "make", "pahole", "perftest", "python3",
        "rdma-core", "rust-src", "rustc", "tiny-initramfs", "xz-utils",
    ],
    hooks: &[ADD_KERNEL_SOURCE],
};

/// The newest source may be ahead of the signed kernel, and a Rust module needs the kernel's own.
const ADD_KERNEL_SOURCE: &str = r#"version=$(chroot "$1" dpkg-query -W -f '${Version}' linux-headers-amd64)
chroot "$1" apt-get -qq install --no-install-recommends "linux-source-$(echo "$version" | cut -d. -f1,2)=$version""#;

/// Adds backports on the same mirror as the main suite.
const ADD_BACKPORTS: &str = r#"sed -n '1s/ trixie / trixie-backports /p' "$1/etc/apt/sources.list" > "$1/etc/apt/sources.list.d/backports.list""#;

pub struct Root {
    pub path: PathBuf,
    /// The host's folders that programs in the root see, at their own paths.
    pub folders: Vec<PathBuf>,
}

impl Root {
    /// The root with QEMU, a kernel and what building its modules takes.
    pub fn machines() -> Result<Self> {
        ensure!(
            cfg!(all(target_os = "linux", target_arch = "x86_64")),
            "guests need an x86-64 Linux host"
        );
        Self::with(&MACHINES)
    }

    pub fn with(recipe: &Recipe) -> Result<Self> {
        host::ensure_bubblewrap()?;
        let key = (
            SUITE,
            recipe.from_backports,
            [recipe.packages, recipe.hooks].concat(),
        );
        let path = cache::once("test-root", key, |folder| {
            eprintln!("Building a Debian 13 root; this takes a few minutes, once.");
            bootstrap(recipe, folder).context("cannot build the Debian 13 root")
        })?;
        Ok(Self {
            path,
            folders: Vec::new(),
        })
    }

    /// A command whose next argument is the program. It has no network, and a /tmp of its own.
    pub fn command(&self) -> Command {
        self.command_with(&[])
    }

    /// As [`Self::command`], with more of the host's folders at their own paths.
    pub fn command_with(&self, folders: &[&Path]) -> Command {
        let mut command = Command::new("bwrap");
        command.arg("--bind").arg(&self.path).arg("/");
        command.args("--dev /dev --proc /proc --ro-bind /sys /sys --tmpfs /tmp".split(' '));
        let always = self.folders.iter().map(PathBuf::as_path);
        for folder in always.chain(folders.iter().copied()) {
            command.arg("--bind").args([folder, folder]);
        }
        command.args("--unshare-net --unshare-ipc --unshare-pid --die-with-parent".split(' '));
        command.args("--clearenv --setenv PATH /usr/bin --setenv HOME /tmp".split(' '));
        command.args(["--setenv", "XDG_RUNTIME_DIR", "/tmp"]);
        command
    }

    /// As [`Self::command`], killed if it runs for too long.
    pub fn limited(&self, seconds: u32) -> Command {
        let mut command = self.command();
        command.args(["timeout", "--signal=KILL", &seconds.to_string()]);
        command
    }
}

fn bootstrap(recipe: &Recipe, folder: &Path) -> Result<()> {
    let has_keys = Path::new("/usr/share/keyrings/debian-archive-keyring.gpg").exists();
    if !host::is_installed("mmdebstrap") || !has_keys {
        host::install_packages(&["mmdebstrap", "debian-archive-keyring"])?;
    }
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
        .args(
            recipe
                .hooks
                .iter()
                .map(|hook| format!("--customize-hook={hook}")),
        )
        .args([&format!("--include={}", packages.join(",")), SUITE, "-"])
        .args(host_mirror())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()?;
    let archive = bootstrap
        .stdout
        .take()
        .context("mmdebstrap has no output")?;
    host::run(
        Command::new("tar")
            .args(["-x", "--no-same-owner", "--exclude=./dev/*", "-C"])
            .arg(folder)
            .stdin(archive),
    )?;
    ensure!(bootstrap.wait()?.success(), "mmdebstrap failed");
    Ok(())
}

/// The Debian mirror that the host uses, if it is Debian.
fn host_mirror() -> Option<String> {
    let (_, uris) = host::capture(Command::new("apt-get").args([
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
