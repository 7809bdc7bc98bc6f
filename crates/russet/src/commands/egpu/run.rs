//! `russet egpu run`.

use std::ffi::OsString;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use russet_egpu::launch::Launch;
use russet_egpu::server::Socket;

use super::device;
use crate::options::parse_size;

/// Starts the server and QEMU together, and shows the use of the mapping budget
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    device: device::Options,
    /// The guest's RAM
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "2G")]
    memory: u64,
    /// Need no guest module: map this much RAM once, and let an arm64 guest bounce its DMA through it
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    window: Option<u64>,
    /// QEMU and its options, without those for RAM and the device
    #[arg(required = true, trailing_var_arg = true, value_name = "QEMU")]
    qemu: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut private = tempfile::Builder::new();
    private
        .prefix("russet-egpu")
        .permissions(Permissions::from_mode(0o700));
    // In window mode it holds the guest's RAM, which should not be on a disk.
    let folder = private
        .tempdir_in("/dev/shm")
        .or_else(|_| private.tempdir())
        .context("cannot make a temporary folder")?;
    let mut launch = Launch::new(args.qemu, args.memory, folder.path())?;
    let mut served = args.device.open()?;
    if let Some(bytes) = args.window {
        launch.open_window(&mut served.device, bytes)?;
    }
    let socket = Socket::bind(&launch.socket())?;
    let mut command = launch.command();
    let mut qemu = command
        .spawn()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;

    let outcome = served.serve(&socket, || matches!(qemu.try_wait(), Ok(None)));
    if qemu.try_wait()?.is_none() {
        // SAFETY: the child has not been reaped, so its id is still its own.
        unsafe { libc::kill(qemu.id() as libc::pid_t, libc::SIGTERM) };
    }
    drop(socket);
    let status = qemu.wait()?;
    outcome?;
    Ok(ExitCode::from(
        status
            .code()
            .or(status.signal().map(|signal| 128 + signal))
            .unwrap_or(1) as u8,
    ))
}
