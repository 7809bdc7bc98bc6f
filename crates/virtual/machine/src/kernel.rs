//! Debian's kernels, each with its modules, its headers and a busybox of its architecture.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{Root, cache, host};

const FETCH_ARM64: &str = include_str!("fetch-arm64.sh");
const MAKE_INITRAMFS: &str = include_str!("make-initramfs.sh");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    X86,
    Arm64,
    /// With pages of 16 KiB, as a Mac has.
    Arm64Pages16K,
}

pub struct Kernel {
    pub flavour: Flavour,
    /// As in `/lib/modules`.
    pub release: String,
    /// Where its packages are unpacked, if not in the machines' root. A shell and the C library are too.
    pub unpacked: Option<PathBuf>,
}

impl Kernel {
    pub fn find(root: &Root, flavour: Flavour) -> Result<Self> {
        let entries = root.path.join("usr/lib/modules").read_dir()?.flatten();
        let version = entries
            .filter_map(|entry| {
                Some(
                    entry
                        .file_name()
                        .to_str()?
                        .strip_suffix("-amd64")?
                        .to_owned(),
                )
            })
            .next()
            .context("the machines' root has no kernel")?;
        let release = match flavour {
            Flavour::X86 => format!("{version}-amd64"),
            Flavour::Arm64 => format!("{version}-arm64"),
            Flavour::Arm64Pages16K => format!("{version}-arm64-16k"),
        };
        let fetch = |folder: &Path| {
            eprintln!("Fetching Debian's kernel {release}, once.");
            let mut script = Command::new("sh");
            script.args(["-ec", FETCH_ARM64, "sh"]).arg(&root.path);
            host::run_quietly(script.arg(&release).arg(folder))
                .with_context(|| format!("cannot fetch the kernel {release}"))
        };
        let unpacked = (flavour != Flavour::X86)
            .then(|| cache::once("arm64-guest", (FETCH_ARM64, &release), fetch))
            .transpose()?;
        Ok(Self {
            flavour,
            release,
            unpacked,
        })
    }

    /// The folder that holds its `usr`, as a program of [`Self::command`] sees it.
    pub fn system(&self) -> &Path {
        self.unpacked.as_deref().unwrap_or(Path::new("/"))
    }

    /// A command in the machines' root that sees this kernel's files, and these folders.
    pub fn command(&self, root: &Root, folders: &[&Path]) -> Command {
        root.command_with(&[self.unpacked.as_deref().as_slice(), folders].concat())
    }

    /// Builds the C module whose sources are in a folder.
    pub fn build_module(&self, root: &Root, folder: &Path) -> Result<()> {
        let version = self.release.split('-').next().unwrap_or_default();
        let headers = format!("usr/src/linux-headers-{}", self.release);
        let mut make = self.command(root, &[folder]);
        make.args(["make", "-s", "-C"]);
        make.arg(format!("/usr/src/linux-headers-{version}-common"));
        make.arg(format!(
            "KBUILD_OUTPUT={}",
            self.system().join(headers).display()
        ));
        make.arg(format!("M={}", folder.display()));
        make.args([
            "KCFLAGS=-Werror",
            "CONFIG_DEBUG_INFO_BTF_MODULES=",
            "modules",
        ]);
        if self.flavour != Flavour::X86 {
            make.args(["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-"]);
            make.arg("CC=aarch64-linux-gnu-gcc-14");
        }
        host::run_quietly(&mut make).context("cannot build the module")
    }

    /// Writes `kernel` and `initramfs` into a folder. The latter holds busybox, the script `init`,
    /// and modules, given by name or by file, with those that they need. `/order` lists them.
    pub fn pack(&self, root: &Root, init: &str, modules: &[PathBuf], folder: &Path) -> Result<()> {
        let files = modules.iter().filter(|module| module.is_absolute());
        let visible: Vec<_> = files
            .filter_map(|file| file.parent())
            .chain([folder])
            .collect();
        let mut make = self.command(root, &visible);
        make.args(["sh", "-ec", MAKE_INITRAMFS, "sh", init])
            .arg(self.system());
        host::run_quietly(make.arg(&self.release).arg(folder).args(modules))
            .context("cannot make the guest's initramfs")
    }
}
