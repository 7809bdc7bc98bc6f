//! Reading machine code and assembly text, and writing what is made from them.

use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use russet_gpu::Chip;

use crate::files::write_atomically;
use crate::options::GpuName;

/// The largest file of code or assembly text.
const MAX_CODE_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum CodeFormat {
    /// The bytes
    Raw,
    /// The bytes as hexadecimal text
    Hex,
}

/// The chip whose instruction set `--gpu` names.
pub fn virtual_chip(gpu: GpuName) -> Result<Chip> {
    gpu.chip()
        .context("this command needs a chip's name: use --gpu m4, a18pro or m1")
}

/// Reads a whole file, or standard input for `-`.
pub fn read_limited(path: &Path, limit_bytes: u64) -> Result<Vec<u8>> {
    let read = || -> Result<Vec<u8>> {
        let source: Box<dyn Read> = if path == "-" {
            Box::new(std::io::stdin())
        } else {
            Box::new(std::fs::File::open(path)?)
        };
        let mut bytes = Vec::new();
        source.take(limit_bytes + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= limit_bytes,
            "it is larger than the limit of {} MiB",
            limit_bytes >> 20
        );
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The text in `bytes`, unless they are binary. Bytes that are not UTF-8 can only be in comments.
fn as_text(bytes: &[u8]) -> Option<String> {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &rest
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<_>>(),
        )
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    // Old editors end a file with this mark.
    let text = text.trim_end_matches('\x1a');
    (!text
        .chars()
        .any(|c| c.is_ascii_control() && !c.is_whitespace()))
    .then(|| text.to_owned())
}

pub fn read_text(path: &Path) -> Result<String> {
    as_text(&read_limited(path, MAX_CODE_BYTES)?)
        .with_context(|| format!("{} is not text", path.display()))
}

/// Reads machine code. Unless `format` says, a file of text is hexadecimal and any other is raw.
pub fn read_code(path: &Path, format: Option<CodeFormat>) -> Result<Vec<u8>> {
    let bytes = read_limited(path, MAX_CODE_BYTES)?;
    let code = match (format, as_text(&bytes)) {
        (Some(CodeFormat::Raw), _) | (None, None) => bytes,
        (Some(CodeFormat::Hex), None) => bail!("{} is not text", path.display()),
        (_, Some(text)) => russet_isa::text::parse_hex(&text).with_context(|| {
            format!("cannot read {} as hexadecimal (assembly needs `russet asm` first; raw bytes, --format raw)", path.display())
        })?,
    };
    ensure!(!code.is_empty(), "{} holds no code", path.display());
    Ok(code)
}

/// Writes to a file, or to standard output, whose reader may leave early.
pub fn write_output(path: Option<&Path>, bytes: &[u8]) -> Result<()> {
    match path.filter(|&path| path != "-") {
        Some(path) => write_atomically(path, bytes),
        None => match std::io::stdout()
            .write_all(bytes)
            .and_then(|()| std::io::stdout().flush())
        {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(error).context("cannot write to standard output")
            }
            _ => Ok(()),
        },
    }
}
