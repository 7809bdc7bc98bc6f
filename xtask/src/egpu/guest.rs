//! A guest of stock QEMU that has only busybox, Linux's NVMe driver and our module.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use russet_machine::{Flavour, Kernel, Root};
use serde_json::Value;
use tempfile::TempDir;

use crate::{root, shell};

const TIMEOUT_S: u32 = 600;

pub struct Guest<'a> {
    root: Root,
    russet: &'a Path,
    flavour: Flavour,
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
    /// The module is built from the sources that the command carries.
    pub fn build(russet: &'a Path, flavour: Flavour) -> Result<Self> {
        let (root, job) = (
            root::machines()?,
            tempfile::tempdir_in(shell::target_folder())?,
        );
        let (kernel, module) = (Kernel::find(&root, flavour)?, job.path().join("module"));
        shell::run(Command::new(russet).args(["egpu", "module"]).arg(&module))?;
        kernel.build_module(&root, &module)?;
        let modules = ["nvme".into(), module.join("russet_dma.ko")];
        kernel.pack(&root, include_str!("init.sh"), &modules, job.path())?;
        Ok(Self {
            root,
            russet,
            flavour,
            job,
        })
    }

    pub fn boot(&self, boot: &Boot) -> Result<Outcome> {
        let (qemu, console) = match self.flavour {
            Flavour::X86 => ("qemu-system-x86_64 -M q35 -cpu qemu64 -vga none", "ttyS0"),
            _ => ("qemu-system-aarch64 -M virt -cpu cortex-a72", "ttyAMA0"),
        };
        let file = |name| self.job.path().join(name);
        let mut run = self.root.limited(TIMEOUT_S);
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
