//! `russet dump`.

use std::io::{BufWriter, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use russet_capture::{Capture, Frames};
use russet_dump::{Error, Format, Options};

use crate::captures::{DIFFERENT, open_capture};
use crate::files::{check_folder, write_atomically};

const EXAMPLES: &str = "\
Examples:
  russet dump scene.capture --frames 3 | less
  russet dump scene.capture -o scene.html
  russet dump scene.capture --pixel 400,300
  russet dump scene.capture --profile --json
  russet dump good.capture bad.capture";

/// Shows a capture as a tree, JSON or a web page, or compares two
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file from `russet run --capture`
    capture: PathBuf,
    /// Compare with this capture, field by field; the status is 3 if they differ
    other: Option<PathBuf>,
    /// Write JSON [default if FILE ends in .json]
    #[arg(long, conflicts_with = "html")]
    json: bool,
    /// Write one web page, with each pass's pictures [default if FILE ends in .html]
    #[arg(long)]
    html: bool,
    /// Write to this file and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only these frames: N, FIRST-LAST or FIRST-
    #[arg(long, value_name = "RANGE")]
    frames: Option<Frames>,
    /// List the draws that touch this pixel, counted from the top left, and trace its shaders
    #[arg(long, value_name = "X,Y", value_parser = parse_pixel)]
    pixel: Option<[u32; 2]>,
    /// Give each draw's instructions, texture reads, overdraw and use of the vertex buffer
    #[arg(long)]
    profile: bool,
}

fn parse_pixel(text: &str) -> Result<[u32; 2], &'static str> {
    let number = |text: &str| text.trim().parse().ok();
    let pixel = text
        .split_once(',')
        .and_then(|(x, y)| Some([number(x)?, number(y)?]));
    pixel.ok_or("give a pixel such as 400,300")
}

impl Args {
    fn format(&self) -> Format {
        let ending = self.output.as_deref().and_then(Path::extension);
        match ending
            .map(|ending| ending.to_string_lossy().to_lowercase())
            .as_deref()
        {
            _ if self.json => Format::Json,
            _ if self.html => Format::Html,
            Some("json") => Format::Json,
            Some("html" | "htm") => Format::Html,
            _ => Format::Text,
        }
    }

    fn open(&self, path: &Path) -> Result<(String, Capture)> {
        let output = self
            .output
            .as_ref()
            .and_then(|output| output.canonicalize().ok());
        ensure!(
            output.is_none() || output != path.canonicalize().ok(),
            "the output would replace the capture {}",
            path.display()
        );
        let capture = open_capture(path)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok((name.into_owned(), capture))
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.output.as_deref().map(check_folder).transpose()?;
    let first = args.open(&args.capture)?;
    let second = args
        .other
        .as_deref()
        .map(|path| args.open(path))
        .transpose()?;
    let options = Options {
        format: args.format(),
        frames: args.frames.unwrap_or(Frames::ALL),
        pixel: args.pixel,
        profile: args.profile,
    };
    let write = |out: &mut dyn std::io::Write| match &second {
        Some(second) => russet_dump::compare(
            [(&first.0, &first.1), (&second.0, &second.1)],
            &options,
            out,
        ),
        None => russet_dump::dump((&first.0, &first.1), &options, out),
    };
    let outcome = match &args.output {
        Some(path) => {
            let mut bytes = Vec::new();
            let outcome = write(&mut bytes)?;
            write_atomically(path, &bytes)?;
            outcome
        }
        None => match write(&mut BufWriter::new(std::io::stdout().lock())) {
            // The reader has seen enough.
            Err(Error::Write(error)) if error.kind() == ErrorKind::BrokenPipe => Default::default(),
            outcome => outcome?,
        },
    };
    outcome
        .notice
        .iter()
        .for_each(|notice| eprintln!("{notice}"));
    for (name, capture) in [&first].into_iter().chain(&second) {
        if let Some(cut) = capture.cut {
            bail!("{name}: {cut}");
        }
    }
    Ok(if outcome.differences == 0 {
        ExitCode::SUCCESS
    } else {
        DIFFERENT.into()
    })
}
