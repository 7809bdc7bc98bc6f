//! `russet disasm`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use russet_gpu::Chip;
use russet_isa::text::disassemble;
use russet_isa::{apple9::Apple9, g13::G13};

use crate::code_files::{CodeFormat, read_code, virtual_chip, write_output};
use crate::options::GpuName;

const AFTER_HELP: &str = "\
Examples:
  russet disasm kernel.bin
  echo '9f 01 56 00 02 08 00 50 17 05' | russet disasm";

/// Lists machine code as text that `russet asm` turns into the same bytes
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// Raw bytes or hexadecimal text; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// Whose instruction set to use
    #[arg(long, default_value = "m4", ignore_case = true)]
    gpu: GpuName,
    /// Write to this file and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How to read FILE [default: hex if it is text]
    #[arg(long, ignore_case = true)]
    format: Option<CodeFormat>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let disassemble = if virtual_chip(args.gpu)? == Chip::M1 {
        disassemble::<G13>
    } else {
        disassemble::<Apple9>
    };
    let outcome = disassemble(&read_code(&args.input, args.format)?);
    match &outcome {
        Ok(listing) => write_output(args.output.as_deref(), listing.as_bytes())?,
        // A partial listing helps a reader, but must not pass for a whole file.
        Err(stopped) if args.output.is_none() => write_output(None, stopped.listing.as_bytes())?,
        Err(_) => {}
    }
    outcome.with_context(|| format!("cannot disassemble {}", args.input.display()))?;
    Ok(ExitCode::SUCCESS)
}
