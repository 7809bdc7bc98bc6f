//! `russet exec`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use russet_gpu::{Config, Gpu, Grid, Kernel};
use russet_memory::{AddressSpace, GpuVa, PAGE_BYTES};

use crate::code_files::{CodeFormat, read_code, read_limited, virtual_chip};
use crate::files::write_atomically;
use crate::options::{EngineName, GpuName};

const AFTER_HELP: &str = "\
Buffer n is padded with zeros to a multiple of 16 KiB, its address is put in 64-bit uniform n, and it \
comes back as DIR/n.bin. /dev/null gives a buffer of zeros.

Example:
  russet exec --threads 4 --out results add.hex a.bin b.bin /dev/null";

/// Each takes two of the 256 uniform words.
const MAX_BUFFERS: usize = 128;
const MAX_BUFFER_BYTES: u64 = 256 << 20;
const MAX_GROUP_THREADS: u32 = 1024;
const THREADGROUP_BYTES: usize = 32 << 10;
const PRIVATE_BYTES: usize = 8 << 10;
const CODE_ADDRESS: GpuVa = GpuVa(0x1000_0000);
/// Buffers lie this far apart, so that an overrun faults.
const BUFFER_SPACING_BYTES: u64 = 1 << 32;

/// Runs raw compute code on the virtual GPU
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The chip to model
    #[arg(long, default_value = "m4", ignore_case = true)]
    gpu: GpuName,
    /// How shaders run
    #[arg(long, default_value = "jit", ignore_case = true)]
    engine: EngineName,
    /// Warn of hazards and bad addresses, and do as silicon does
    #[arg(long)]
    lenient: bool,
    /// Threads in the grid
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    threads: u32,
    /// Threads in a workgroup [default: all, up to 1024]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_GROUP_THREADS)))]
    group: Option<u32>,
    /// The folder for the buffers afterwards
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How to read KERNEL [default: hex if it is text]
    #[arg(long, ignore_case = true)]
    format: Option<CodeFormat>,
    /// Machine code, as raw bytes or hexadecimal text
    kernel: PathBuf,
    /// Raw bytes
    #[arg(value_name = "BUFFER")]
    buffers: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let config = Config {
        engine: args.engine.engine(),
        lenient: args.lenient,
        ..Config::new(virtual_chip(args.gpu)?)
    };
    ensure!(
        args.buffers.len() <= MAX_BUFFERS,
        "a kernel can have at most {MAX_BUFFERS} buffers"
    );
    let mut memory = AddressSpace::default();
    memory.map_bytes(CODE_ADDRESS, &read_code(&args.kernel, args.format)?)?;
    let mut buffers = Vec::new();
    for (number, path) in (1..).zip(&args.buffers) {
        let (address, mut bytes) = (
            GpuVa(number * BUFFER_SPACING_BYTES),
            read_limited(path, MAX_BUFFER_BYTES)?,
        );
        bytes.resize(bytes.len().max(1).next_multiple_of(PAGE_BYTES as usize), 0);
        memory.map_bytes(address, &bytes)?;
        buffers.push((address, bytes));
    }
    std::fs::create_dir_all(&args.out)
        .with_context(|| format!("cannot make the folder {}", args.out.display()))?;

    let uniforms: Vec<_> = buffers
        .iter()
        .flat_map(|(address, _)| [address.0 as u32, (address.0 >> 32) as u32])
        .collect();
    let group = args.group.unwrap_or(args.threads.min(MAX_GROUP_THREADS));
    let gpu = Gpu::new(config);
    let outcome = gpu.execute(
        &memory,
        &Kernel {
            code: CODE_ADDRESS,
            uniforms: &uniforms,
            grid: Grid {
                threads: [args.threads, 1, 1],
                group: [group, 1, 1],
            },
            threadgroup_bytes: THREADGROUP_BYTES,
            private_bytes: PRIVATE_BYTES,
        },
    );
    for warning in gpu.take_warnings() {
        eprintln!("russet: warning: {warning}");
    }
    outcome.with_context(|| {
        format!(
            "{}, loaded at {CODE_ADDRESS}, faulted",
            args.kernel.display()
        )
    })?;

    for (number, (address, mut bytes)) in buffers.into_iter().enumerate() {
        memory.read_bytes(address, &mut bytes)?;
        write_atomically(&args.out.join(format!("{number}.bin")), &bytes)?;
    }
    Ok(ExitCode::SUCCESS)
}
