//! Pictures of what a replayed render stored, and of where that differs from the recording.

use russet_capture::{Command, Snapshot, Work};
use russet_gpu::Config;
use russet_gpu::inspect::{Picture, Target};

use crate::inspecting::Inspecting;
use crate::{Loader, Played, Result};

const DIFFERENT: [u8; 4] = [255, 0, 255, 255];

/// Finds render targets by running each pass once more, on a virtual GPU of its own.
pub struct Photographer {
    inspecting: Inspecting,
    loader: Loader,
}

impl Photographer {
    pub fn new(config: Config) -> Result<Self> {
        Ok(Self {
            inspecting: Inspecting::new(config)?,
            loader: Loader::default(),
        })
    }

    /// Each target as replayed; if that differs, also as recorded, and the difference. Each comes
    /// with a file name that no other picture of the capture has.
    pub fn pictures(&mut self, played: &Played) -> Result<Vec<(String, Picture)>> {
        let Played {
            place,
            command,
            outcome,
            differences,
        } = played;
        if matches!(command.work, Work::Compute(_)) {
            return Ok(Vec::new());
        }
        let alone = Command::new(
            command.work.clone(),
            command.usc_base,
            command.memory.clone(),
        );
        let targets = self
            .inspecting
            .run(place.process, &alone)?
            .map_or(Vec::new(), |inspection| inspection.targets);
        let replayed = self.read(&targets, &command.memory.with(&outcome.results))?;
        let mut recorded = match differences.is_empty() {
            true => Vec::new(),
            false => self.read(&targets, &command.after())?,
        }
        .into_iter();
        let mut pictures = Vec::new();
        for (target, replayed) in targets.iter().zip(replayed) {
            let (recorded, Some(replayed)) = (recorded.next().flatten(), replayed) else {
                continue;
            };
            let target = target
                .name
                .replace(|letter: char| !letter.is_ascii_alphanumeric(), "");
            let stem = format!(
                "p{}-s{:06}-c{}-{target}",
                place.process, place.submission, place.command
            );
            if let Some(recorded) = recorded.filter(|recorded| recorded.rgba != replayed.rgba) {
                pictures.push((
                    format!("{stem}-difference.png"),
                    difference(&recorded, &replayed),
                ));
                pictures.push((format!("{stem}-recorded.png"), recorded));
            }
            pictures.push((format!("{stem}.png"), replayed));
        }
        Ok(pictures)
    }

    fn read(&mut self, targets: &[Target], memory: &Snapshot) -> Result<Vec<Option<Picture>>> {
        let space = self.loader.load(memory)?;
        Ok(targets
            .iter()
            .map(|target| target.read(&space).ok())
            .collect())
    }
}

/// The recording in dim grey, and each pixel that differs in magenta.
fn difference(recorded: &Picture, replayed: &Picture) -> Picture {
    let pixels = recorded
        .rgba
        .as_chunks::<4>()
        .0
        .iter()
        .zip(replayed.rgba.as_chunks::<4>().0);
    let mark = |(old, new): (&[u8; 4], &[u8; 4])| {
        let grey = old[..3].iter().map(|channel| channel / 8).sum();
        if old == new {
            [grey, grey, grey, 255]
        } else {
            DIFFERENT
        }
    };
    Picture {
        width: recorded.width,
        height: recorded.height,
        rgba: pixels.flat_map(mark).collect(),
    }
}

pub fn png(picture: &Picture) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, picture.width, picture.height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&picture.rgba)?;
    writer.finish()?;
    Ok(bytes)
}
