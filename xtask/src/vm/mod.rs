//! Runs a script in an x86-64 Linux guest of stock QEMU. The guest's root is the machines' root,
//! read-only; the workspace and its build folder appear at their own paths. It has no network card.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::root::Root;
use crate::shell;

const MAKE_INITRAMFS: &str = include_str!("make-initramfs.sh");
const INIT: &str = include_str!("init.sh");

pub struct Machine {
    pub root: Root,
    /// The guest kernel's release, as in `/lib/modules`.
    pub release: String,
    pub memory_mib: u32,
    pub cores: u32,
    pub seconds: u32,
    pub kernel_options: String,
    pub qemu_options: Vec<String>,
}

impl Machine {
    pub fn new() -> Result<Self> {
        let root = Root::machines()?;
        let releases = root
            .path
            .join("usr/lib/modules")
            .read_dir()?
            .flatten()
            .map(|entry| entry.file_name());
        let release = releases
            .filter_map(|name| name.into_string().ok())
            .find(|name| name.ends_with("-amd64"));
        let release = release.context("the machines' root has no kernel")?;
        Ok(Self {
            root,
            release,
            memory_mib: 2048,
            cores: 2,
            seconds: 600,
            kernel_options: String::new(),
            qemu_options: Vec::new(),
        })
    }

    /// Runs a shell script as root, and gives what it wrote. It is an error if the script fails.
    pub fn run(&self, script: &str) -> Result<String> {
        let job = tempfile::tempdir_in(shell::target_folder())?;
        fs::write(job.path().join("script"), script)?;
        let folders = [
            job.path().to_owned(),
            shell::workspace().to_owned(),
            shell::target_folder(),
        ];
        fs::write(
            job.path().join("folders"),
            format!("{}\n{}\n", folders[1].display(), folders[2].display()),
        )?;

        let mut qemu = self.root.limited(self.seconds);
        // KVM may open and yet fail to boot a kernel, so the tests never count on it.
        qemu.args([
            "qemu-system-x86_64",
            "-M",
            "q35",
            "-accel",
            "tcg,thread=multi",
            "-cpu",
            "max",
            "-nic",
            "none",
        ]);
        qemu.args([
            "-display",
            "none",
            "-monitor",
            "none",
            "-serial",
            "stdio",
            "-no-reboot",
        ]);
        qemu.args([
            "-smp",
            &self.cores.to_string(),
            "-m",
            &self.memory_mib.to_string(),
        ]);
        qemu.args([
            "-kernel",
            &format!("/boot/vmlinuz-{}", self.release),
            "-initrd",
        ])
        .arg(self.initramfs()?);
        qemu.args([
            "-append",
            &format!(
                "console=ttyS0 quiet panic=-1 no_timer_check {}",
                self.kernel_options
            ),
        ]);
        qemu.args([
            "-virtfs",
            "local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap",
        ]);
        for (index, folder) in folders.iter().enumerate() {
            let path = folder.to_string_lossy().replace(',', ",,");
            qemu.args([
                "-virtfs",
                &format!(
                    "local,path={path},mount_tag=folder{index},security_model=none,multidevs=remap"
                ),
            ]);
        }
        let (_, console) = shell::capture(qemu.args(&self.qemu_options))?;

        let read = |name| {
            String::from_utf8_lossy(&fs::read(job.path().join(name)).unwrap_or_default())
                .into_owned()
        };
        let (status, output) = (read("status"), read("output"));
        ensure!(
            status.trim() == "0",
            "the guest's script ended with status {:?}:\n{output}\nThe console:\n{console}",
            status.trim()
        );
        Ok(output)
    }

    /// Makes the initramfs inside the root, and gives its path there.
    fn initramfs(&self) -> Result<PathBuf> {
        let path = PathBuf::from(format!(
            "/boot/russet-initramfs-{:016x}",
            shell::fingerprint((MAKE_INITRAMFS, INIT))
        ));
        if !self.root.path.join(path.strip_prefix("/")?).exists() {
            shell::run(
                self.root
                    .command()
                    .args(["sh", "-ec", MAKE_INITRAMFS, "sh", &self.release, INIT])
                    .arg(&path),
            )?;
        }
        Ok(path)
    }
}
