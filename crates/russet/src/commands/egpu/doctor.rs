//! `russet egpu doctor`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use russet_egpu::doctor::{self, Input, MAX_INPUT_BYTES};

/// Says why a card does not start, from logs, system_profiler's output or raw GSP messages
#[derive(clap::Args)]
pub struct Args {
    /// Write the report as JSON
    #[arg(long)]
    json: bool,
    /// Read together as one account; - is standard input. With no input at all, this machine is inspected
    files: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut inputs = args
        .files
        .iter()
        .map(|path| read(path))
        .collect::<Result<Vec<_>>>()?;
    // A terminal and /dev/null are no input, but an empty pipe is: the program before it found nothing.
    let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    if inputs.is_empty() && !stdin.metadata()?.file_type().is_char_device() {
        inputs.push(read(Path::new("-"))?);
    }
    let empty = inputs.iter().filter(|input| input.bytes.is_empty());
    let mut notes: Vec<_> = empty
        .map(|input| format!("{} is empty.", input.name))
        .collect();
    if inputs.is_empty() {
        (inputs, notes) = doctor::machine::inspect();
        notes.insert(
            0,
            "There was no input, so this machine was inspected.".into(),
        );
    }
    let mut report = doctor::diagnose(&inputs);
    report.notes.append(&mut notes);
    let text = if args.json {
        format!("{:#}\n", report.to_json())
    } else {
        report.to_string()
    };
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn read(path: &Path) -> Result<Input> {
    let failed = || format!("cannot read {}", path.display());
    let (name, source): (_, Box<dyn Read>) = if path == "-" {
        ("stdin".into(), Box::new(io::stdin()))
    } else {
        (
            path.display().to_string(),
            Box::new(File::open(path).with_context(failed)?),
        )
    };
    let mut bytes = Vec::new();
    source
        .take(MAX_INPUT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .with_context(failed)?;
    ensure!(
        bytes.len() <= MAX_INPUT_BYTES,
        "{name} is larger than {} MiB; cut it to the failing run",
        MAX_INPUT_BYTES >> 20
    );
    let is_packed = [b"\x1f\x8b".as_slice(), b"PK\x03\x04", b"\xfd7zXZ"]
        .iter()
        .any(|magic| bytes.starts_with(magic));
    ensure!(!is_packed, "{name} is compressed; unpack it first");
    Ok(Input { name, bytes })
}
