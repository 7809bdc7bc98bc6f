//! Shows what a capture holds and what its work did.
//!
//! `run` replays each submission on an inspected GPU, `describe` turns what that saw into a tree,
//! `compare` turns two trees into a third, and `write` prints any tree in any format. Only one
//! submission's tree exists at a time.

#![forbid(unsafe_code)]

mod compare;
mod describe;
mod run;
mod tree;
mod write;

use std::io::Write;

use russet_capture::{Capture, Frames};

pub use write::Format;

use describe::Sections;
use run::Run;

/// Longer sides are thinned out, to keep a page small and a comparison quick.
const PAGE_PICTURE_PX: u32 = 1024;
const COMPARED_PICTURE_PX: u32 = 2048;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub format: Format,
    pub frames: Frames,
    /// With either of these two, text and JSON hold only what is asked for.
    pub pixel: Option<[u32; 2]>,
    pub profile: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Capture(#[from] russet_capture::Error),
    #[error(transparent)]
    Replay(#[from] russet_replay::Error),
    #[error(transparent)]
    Write(#[from] std::io::Error),
    #[error("the capture holds no frame in {0}")]
    NoFrames(Frames),
    #[error("pixel {},{} lies outside every pass", .0[0], .0[1])]
    PixelOutside([u32; 2]),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub differences: usize,
    /// Says what a full page left out.
    pub notice: Option<String>,
}

/// `name` is the capture's title.
pub fn dump(
    (name, capture): (&str, &Capture),
    options: &Options,
    out: &mut dyn Write,
) -> Result<Outcome, Error> {
    let is_page = options.format == Format::Html;
    let everything = is_page || !(options.profile || options.pixel.is_some());
    let sections = Sections {
        details: everything,
        profile: everything || options.profile,
        pixel: options.pixel,
        picture_px: is_page.then_some(PAGE_PICTURE_PX),
    };
    let mut run = Run::new(capture, options.frames, sections)?;
    let mut next = run.next()?;
    let mut writer = options
        .format
        .begin(&describe::capture(name, capture), out)?;
    let mut outcome = Outcome::default();
    while let Some(node) = next {
        writer.add(&node)?;
        if writer.is_full() {
            outcome.notice = Some(full_notice(&node));
            break;
        }
        next = run.next()?;
    }
    writer.finish(outcome.notice.as_deref())?;
    match options.pixel {
        Some(pixel) if !run.has_seen_pixel() && outcome.notice.is_none() => {
            Err(Error::PixelOutside(pixel))
        }
        _ => Ok(outcome),
    }
}

/// Pairs the submissions of two captures in order, and writes how each pair differs.
pub fn compare(
    captures: [(&str, &Capture); 2],
    options: &Options,
    out: &mut dyn Write,
) -> Result<Outcome, Error> {
    let sections = Sections {
        details: true,
        profile: options.profile,
        pixel: options.pixel,
        picture_px: Some(COMPARED_PICTURE_PX),
    };
    let [first, second] = captures.map(|(_, capture)| Run::new(capture, options.frames, sections));
    let (mut first, mut second) = (first?, second?);
    let mut next = [first.next()?, second.next()?];
    let heads = captures.map(|(name, capture)| describe::capture(name, capture));
    let mut writer = options.format.begin(&compare::head(&heads), out)?;
    let mut outcome = Outcome::default();
    while next.iter().any(Option::is_some) {
        if let Some((node, count)) = compare::submissions(next.each_ref().map(Option::as_ref)) {
            outcome.differences += count;
            writer.add(&node)?;
            if writer.is_full() {
                outcome.notice = Some(full_notice(&node));
                break;
            }
        }
        next = [first.next()?, second.next()?];
    }
    let verdict = match outcome.differences {
        0 => "The work is the same.".into(),
        count => format!("{}.", russet_replay::counted(count, "difference")),
    };
    writer.finish(Some(outcome.notice.as_ref().unwrap_or(&verdict)))?;
    Ok(outcome)
}

fn full_notice(last: &tree::Node) -> String {
    format!(
        "The page is full, and ends within {} ({}). Choose other frames with --frames.",
        last.title(),
        last.summary
    )
}
