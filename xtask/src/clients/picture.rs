//! Screenshots, and the two ways to judge one: against a peer's, or by the colours that it must show.

use std::fs::{self, File};
use std::io::BufReader;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::shell;

pub type Pixel = [u8; 3];

/// A kind of pixel, and how many of them there must be at any angle of the model.
pub type Patch = (&'static str, fn(Pixel) -> bool, RangeInclusive<usize>);

/// Renderers differ at multisampled edges and in filtering, and nowhere else.
const NOTICEABLE_DIFFERENCE: u8 = 24;
const MOST_NOTICEABLE_SHARE: f64 = 0.01;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Picture {
    pub width: usize,
    pub pixels: Vec<Pixel>,
}

impl Picture {
    /// Reads Xvfb's screen file: a header, a colour map, and then blue, green and red in 32 bits.
    pub fn read_xwd(path: &Path) -> Result<Self> {
        const HEADER_BYTES_FIELD: usize = 0;
        const WIDTH_FIELD: usize = 4;
        const COLOUR_COUNT_FIELD: usize = 19;
        const COLOUR_BYTES: usize = 12;
        let bytes = fs::read(path)?;
        let field =
            |index: usize| Some(u32::from_be_bytes(*bytes.as_chunks().0.get(index)?) as usize);
        let parse = || {
            let start = field(HEADER_BYTES_FIELD)? + field(COLOUR_COUNT_FIELD)? * COLOUR_BYTES;
            let (pixels, _) = bytes.get(start..)?.as_chunks();
            Some(Self {
                width: field(WIDTH_FIELD)?,
                pixels: pixels.iter().map(|&[b, g, r, _]| [r, g, b]).collect(),
            })
        };
        parse().context("the screen's file is cut short")
    }

    /// Reads an 8-bit colour PNG.
    pub fn read_png(path: &Path) -> Result<Self> {
        let mut reader = png::Decoder::new(BufReader::new(File::open(path)?)).read_info()?;
        let mut bytes = vec![
            0;
            reader
                .output_buffer_size()
                .context("the picture is too large")?
        ];
        let frame = reader.next_frame(&mut bytes)?;
        let pixels = bytes
            .chunks(frame.color_type.samples())
            .flat_map(<[u8]>::first_chunk);
        Ok(Self {
            width: frame.width as usize,
            pixels: pixels.copied().collect(),
        })
    }

    /// Writes `NAME.png` to `clients` in the target folder, for people to look at.
    pub fn keep(&self, name: &str) -> Result<()> {
        let folder = shell::target_folder().join("clients");
        fs::create_dir_all(&folder)?;
        let (width, height) = (self.width, self.pixels.len() / self.width);
        let file = File::create(folder.join(format!("{name}.png")))?;
        let mut encoder = png::Encoder::new(file, width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgb);
        Ok(encoder
            .write_header()?
            .write_image_data(self.pixels.as_flattened())?)
    }

    /// The rectangle whose first pixel has this index.
    pub fn crop(&self, corner: usize, [width, height]: [usize; 2]) -> Option<Self> {
        let rows =
            (0..height).map(|row| self.pixels.get(corner + row * self.width..)?.get(..width));
        let pixels = rows.collect::<Option<Vec<_>>>()?.concat();
        Some(Self { width, pixels })
    }

    pub fn count(&self, matches: impl Fn(Pixel) -> bool) -> usize {
        self.pixels.iter().filter(|&&pixel| matches(pixel)).count()
    }

    pub fn shows(&self, patches: &[Patch]) -> Result<()> {
        patches.iter().try_for_each(|(name, matches, wanted)| {
            let count = self.count(matches);
            ensure!(
                wanted.contains(&count),
                "the {name} covers {count} pixels, not {wanted:?}"
            );
            Ok(())
        })
    }

    /// Gives the percentage of pixels that differ noticeably, if it is small.
    pub fn resembles(&self, peer: &Self) -> Result<f64> {
        ensure!(self.pixels.len() == peer.pixels.len(), "the sizes differ");
        let differs = |(a, b): &(&Pixel, &Pixel)| {
            (0..3).any(|it| a[it].abs_diff(b[it]) > NOTICEABLE_DIFFERENCE)
        };
        let share = self.pixels.iter().zip(&peer.pixels).filter(differs).count() as f64
            / self.pixels.len() as f64;
        ensure!(
            share <= MOST_NOTICEABLE_SHARE,
            "{:.2}% of the pixels differ from llvmpipe's",
            100.0 * share
        );
        Ok(100.0 * share)
    }
}
