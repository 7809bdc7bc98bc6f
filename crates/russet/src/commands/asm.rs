//! `russet asm`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use russet_gpu::Chip;
use russet_isa::text::{assemble, format_hex};
use russet_isa::{apple9::Apple9, g13::G13};

use crate::code_files::{CodeFormat, read_text, virtual_chip, write_output};
use crate::options::GpuName;

const AFTER_HELP: &str = "\
Examples:
  russet asm kernel.s -o kernel.bin
  echo 'fadd r0, r1, 1.0' | russet asm";

/// Assembles text into machine code
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// Assembly text, as `russet disasm` prints it; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// Whose instruction set to use
    #[arg(long, default_value = "m4", ignore_case = true)]
    gpu: GpuName,
    /// Write to this file and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: hex, or with -o, raw]
    #[arg(long, ignore_case = true)]
    emit: Option<CodeFormat>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let assemble = if virtual_chip(args.gpu)? == Chip::M1 {
        assemble::<G13>
    } else {
        assemble::<Apple9>
    };
    let code = assemble(&read_text(&args.input)?)
        .with_context(|| format!("cannot assemble {}", args.input.display()))?;
    ensure!(
        !code.is_empty(),
        "{} holds no instructions",
        args.input.display()
    );
    let is_raw = args
        .emit
        .map_or(args.output.is_some(), |format| format == CodeFormat::Raw);
    write_output(
        args.output.as_deref(),
        &if is_raw {
            code
        } else {
            format_hex(&code).into()
        },
    )?;
    Ok(ExitCode::SUCCESS)
}
