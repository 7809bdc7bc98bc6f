//! `russet egpu serve`.

use std::path::PathBuf;
use std::process::ExitCode;

use russet_egpu::server::Socket;

use super::device;

/// Offers a device to QEMU over vfio-user, until interrupted
#[derive(clap::Args)]
pub struct Args {
    /// Where to listen. Only you can connect
    #[arg(long, value_name = "PATH", default_value = "russet-egpu.sock")]
    socket: PathBuf,
    #[command(flatten)]
    device: device::Options,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let socket = Socket::bind(&args.socket)?;
    let served = args.device.open()?;
    device::say(&format!("listening on {}", args.socket.display()));
    served.serve(&socket, || true)?;
    Ok(ExitCode::SUCCESS)
}
