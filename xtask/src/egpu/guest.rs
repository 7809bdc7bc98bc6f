//! A guest of stock QEMU that has only busybox, Linux's NVMe driver and our module.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::shell;
use crate::vm::Machine;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Architecture {
    X86,
    Arm64,
}

pub struct Guest<'a> {
    machine: &'a Machine,
    russet: &'a Path,
    architecture: Architecture,
    job: TempDir,
}

pub struct Boot<'a> {
    /// Of `russet egpu run`, and anything that goes before QEMU.
    pub options: &'a [&'a str],
    /// Functions of `init.sh`.
    pub steps: &'a str,
    /// How long the driver waits for the device's answers.
    pub patience_s: u32,
}

pub struct Outcome {
    pub log: String,
    pub stats: Value,
}

impl<'a> Guest<'a> {
    pub fn build(
        machine: &'a Machine,
        russet: &'a Path,
        architecture: Architecture,
    ) -> Result<Self> {
        let job = tempfile::tempdir_in(shell::target_folder())?;
        fs::write(job.path().join("init"), include_str!("init.sh"))?;
        let mut make;
        let script = ["sh", "-ec", include_str!("make-guest.sh"), "sh"];
        if architecture == Architecture::X86 {
            make = machine.root.command();
            make.args(script)
                .arg(russet)
                .args(["", &machine.release])
                .arg(job.path());
        } else {
            let release = machine.release.replace("-amd64", "-arm64");
            let system = arm64_system(machine, &release)?;
            make = machine.root.command_with(&[&system]);
            make.args(script)
                .args([russet, &system])
                .arg(release)
                .arg(job.path());
            make.args([
                "ARCH=arm64",
                "CROSS_COMPILE=aarch64-linux-gnu-",
                "CC=aarch64-linux-gnu-gcc-14",
            ]);
        }
        shell::run(&mut make)?;
        Ok(Self {
            machine,
            russet,
            architecture,
            job,
        })
    }

    pub fn boot(&self, boot: &Boot) -> Result<Outcome> {
        let (qemu, console) = match self.architecture {
            Architecture::X86 => ("qemu-system-x86_64 -M q35 -cpu qemu64 -vga none", "ttyS0"),
            Architecture::Arm64 => ("qemu-system-aarch64 -M virt -cpu cortex-a72", "ttyAMA0"),
        };
        let file = |name| self.job.path().join(name);
        let mut run = self.machine.root.limited(self.machine.seconds);
        run.arg(self.russet)
            .args(["egpu", "run", "--memory", "1G", "--stats"])
            .arg(file("stats"))
            .args(boot.options);
        run.args(qemu.split(' '));
        run.args(
            "-accel tcg -nic none -display none -monitor none -serial stdio -no-reboot".split(' '),
        );
        run.arg("-kernel")
            .arg(file("kernel"))
            .arg("-initrd")
            .arg(file("initramfs"));
        run.args([
            "-append",
            &format!(
                "console={console} quiet panic=-1 steps={} patience={}",
                boot.steps, boot.patience_s
            ),
        ]);
        let (succeeded, log) = shell::capture(&mut run)?;
        ensure!(succeeded, "the machine failed:\n{log}");
        let stats = serde_json::from_slice(
            &fs::read(file("stats")).context("the server wrote no totals")?,
        )?;
        Ok(Outcome { log, stats })
    }
}

fn arm64_system(machine: &Machine, release: &str) -> Result<PathBuf> {
    let script = include_str!("fetch-arm64.sh");
    let folder = shell::cache_folder()?.join(format!(
        "arm64-guest-{:016x}",
        shell::fingerprint((script, release))
    ));
    if !folder.exists() {
        shell::run(
            Command::new("sh")
                .args(["-ec", script, "sh"])
                .arg(&machine.root.path)
                .arg(release)
                .arg(&folder),
        )?;
    }
    Ok(folder)
}
