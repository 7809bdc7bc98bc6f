//! Adds to a QEMU command line what passthrough needs: shared RAM, the device, and in window mode a device tree.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::dma::PAGE_BYTES;
use crate::error::{During, require};
use crate::memory::Span;
use crate::passthrough::Passthrough;
use crate::{Error, Result};

/// Where QEMU's `virt` machine has its RAM and its PCI host.
const VIRT_RAM_ADDRESS: u64 = 0x4000_0000;
const VIRT_PCI_NODE: &str = "/pcie@10000000";
/// The first cell of a PCI address in a device tree: 32-bit memory space.
const PCI_MEMORY_SPACE: u64 = 0x0200_0000;

/// Linux needs this much for its bounce buffers (64 MiB) and the driver's rings.
const MIN_WINDOW_BYTES: u64 = 128 << 20;

pub struct Launch {
    qemu: Vec<OsString>,
    memory_bytes: u64,
    folder: PathBuf,
    has_window: bool,
}

impl Launch {
    /// `qemu` is the program and the user's options. The folder is private, and outlives QEMU.
    pub fn new(qemu: Vec<OsString>, memory_bytes: u64, folder: &Path) -> Result<Self> {
        require!(!qemu.is_empty(), "name the QEMU program to run");
        require!(
            !qemu.iter().any(|word| word == "-m" || word == "--m"),
            "give the guest's RAM with --memory, not with QEMU's -m"
        );
        require!(
            memory_bytes > 0 && memory_bytes.is_multiple_of(1 << 20),
            "the guest's RAM must be a whole number of MiB"
        );
        Ok(Self {
            qemu,
            memory_bytes,
            folder: folder.into(),
            has_window: false,
        })
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.join("socket")
    }

    /// Maps the start of the guest's RAM, and writes its bus address into the machine's device tree.
    pub fn open_window(&mut self, device: &mut Passthrough, bytes: u64) -> Result<()> {
        require!(
            (MIN_WINDOW_BYTES..=self.memory_bytes).contains(&bytes)
                && bytes.is_multiple_of(PAGE_BYTES),
            "the window must be a multiple of 16 KiB, from 128 MiB to the size of the guest's RAM"
        );
        let tree = self.folder.join("tree");
        let mut dump = self.machine("memory-backend-ram");
        finish(
            dump.arg("-machine")
                .arg(format!("dumpdtb={}", escape(&tree))),
        )
        .map_err(|error| {
            Error::Invalid(format!(
                "window mode needs QEMU's arm64 `virt` machine with a device tree: {error}"
            ))
        })?;

        let ram = File::create_new(self.folder.join("ram")).during("create the guest's RAM")?;
        ram.set_len(self.memory_bytes)
            .during("create the guest's RAM")?;
        let bus = device.open_window(Span::map(ram, 0, bytes)?)?;
        let halves = [bus.0, VIRT_RAM_ADDRESS, bytes]
            .into_iter()
            .flat_map(|value| [value >> 32, value & 0xffff_ffff]);
        let cells = std::iter::once(PCI_MEMORY_SPACE)
            .chain(halves)
            .map(|cell| format!("{cell:x}"));
        finish(
            Command::new("fdtput")
                .args(["-t", "x"])
                .arg(tree)
                .args([VIRT_PCI_NODE, "dma-ranges"])
                .args(cells),
        )?;
        self.has_window = true;
        Ok(())
    }

    pub fn command(&self) -> Command {
        let mut command;
        if self.has_window {
            command = self.machine(&format!(
                "memory-backend-file,mem-path={}",
                escape(&self.folder.join("ram"))
            ));
            command.arg("-dtb").arg(self.folder.join("tree"));
        } else {
            command = self.machine("memory-backend-shm");
        }
        let socket = serde_json::json!({"type": "unix", "path": self.socket().to_string_lossy()});
        command
            .arg("-device")
            .arg(serde_json::json!({"driver": "vfio-user-pci", "socket": socket}).to_string());
        command
    }

    fn machine(&self, backend: &str) -> Command {
        let size = format!("{}M", self.memory_bytes >> 20);
        let mut command = Command::new(&self.qemu[0]);
        command.args(&self.qemu[1..]).args([
            "-m",
            &size,
            "-machine",
            "memory-backend=russet-ram",
            "-object",
        ]);
        command.arg(format!("{backend},id=russet-ram,size={size},share=on"));
        command
    }
}

fn escape(path: &Path) -> String {
    path.to_string_lossy().replace(',', ",,")
}

fn finish(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .during(&format!("run {name}"))?;
    require!(
        output.status.success(),
        "{name} failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}
