//! A guest that has the GPU's module loaded while its program runs, and unloads it afterwards.

use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use russet_egpu::passthrough::Passthrough;
use russet_egpu::server::{self, Socket};
use russet_machine::{Flavour, Job, Machine, Outcome, Root, Streams};

use crate::device::VirtualGpu;
use crate::modules;

const NODE_IS_THERE: &str =
    "test -c /dev/dri/renderD128 || ! echo 'The module made no render node.'";
const UNLOAD: &str = "rmmod russet_gpu";

/// How the GPU reaches the guest.
pub enum Attachment {
    /// Served by this process, with all of the guest's memory in its reach.
    Direct(VirtualGpu),
    /// Through the `russet egpu serve` at this socket, and so behind its DART.
    Egpu(PathBuf),
}

pub struct Guest {
    /// Its system, folders and limits are the caller's to choose.
    pub machine: Machine,
    attachment: Attachment,
}

impl Guest {
    /// Builds or finds QEMU, the kernel and the modules.
    pub fn prepare(flavour: Flavour, attachment: Attachment) -> Result<Self> {
        let mut machine = Machine::new(Root::machines()?, flavour)?;
        if let Attachment::Egpu(socket) = &attachment {
            ensure!(
                socket
                    .metadata()
                    .is_ok_and(|file| file.file_type().is_socket()),
                "{} is no socket; start `russet egpu serve --gpu m4 --socket` there first",
                socket.display()
            );
            machine.device = Some(socket.clone());
            machine
                .modules
                .push(modules::dma(&machine.root, &machine.kernel)?);
        }
        machine
            .modules
            .push(modules::gpu(&machine.root, &machine.kernel)?);
        (machine.before, machine.after) = (NODE_IS_THERE, UNLOAD);
        Ok(Self {
            machine,
            attachment,
        })
    }

    /// As [`Machine::execute`].
    pub fn run(
        mut self,
        job: &Job,
        streams: Streams,
        goes_on: &dyn Fn() -> bool,
    ) -> Result<Outcome> {
        let Attachment::Direct(gpu) = self.attachment else {
            return self.machine.execute(job, streams, goes_on);
        };
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let socket = Socket::bind(self.machine.device.insert(folder.path().join("gpu")))?;
        let mut device = Passthrough::direct(Box::new(gpu))?;
        let is_running = AtomicBool::new(true);
        std::thread::scope(|scope| {
            let server = scope.spawn(|| {
                server::serve(&socket, &mut device, &mut |device| {
                    device
                        .take_notices()
                        .iter()
                        .for_each(|notice| eprintln!("russet: {notice}"));
                    is_running.load(Ordering::Relaxed)
                })
            });
            let outcome = self.machine.execute(job, streams, goes_on);
            is_running.store(false, Ordering::Relaxed);
            server
                .join()
                .ok()
                .context("the device's server failed, which is a bug in Russet")??;
            outcome
        })
    }
}
