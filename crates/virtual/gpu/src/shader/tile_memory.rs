//! Tile memory: raw words for each sample of each pixel, as planes in Morton order.

use russet_lanes::{Cause, LaneMask, Lanes, Operand, TileAccess, active_lanes};

use crate::render::space::{TILE_PIXELS, TILE_PX, TILE_QUADS, morton};

#[derive(Default)]
pub struct TileMemory {
    /// The plane of a word's sample is number `word * samples + sample`.
    planes: Vec<[u32; TILE_PIXELS]>,
    /// For each plane, the word that it holds throughout, if it has not been used since it was filled.
    uniform: Vec<Option<u32>>,
    samples: usize,
}

impl TileMemory {
    /// Sets the shape. The contents are stale until [`Self::fill`].
    pub fn shape(&mut self, samples: usize, sample_bytes: usize) {
        self.samples = samples;
        self.planes
            .resize(samples * sample_bytes.div_ceil(4), [0; TILE_PIXELS]);
        self.uniform.resize(self.planes.len(), Some(0));
    }

    pub fn samples(&self) -> usize {
        self.samples
    }

    pub fn planes(&self) -> &[[u32; TILE_PIXELS]] {
        &self.planes
    }

    /// Gives each plane its word of `words`, or zero.
    pub fn fill(&mut self, words: &[u32]) {
        for (index, plane) in self.planes.iter_mut().enumerate() {
            let word = words.get(index).copied().unwrap_or(0);
            if self.uniform[index].replace(word) != Some(word) {
                plane.fill(word);
            }
        }
    }

    /// Moves a half or a quarter of the tile to its top left corner. Each is one run in Morton order.
    pub fn move_to_start(&mut self, [x, y]: [u32; 2], [width, height]: [u32; 2]) {
        let first = morton(x, y);
        if first > 0 {
            self.planes
                .iter_mut()
                .for_each(|plane| plane.copy_within(first..first + (width * height) as usize, 0));
        }
    }

    /// Whether there are samples, and they end before this word.
    pub fn is_past_sample(&self, word: u8) -> bool {
        self.samples > 0 && usize::from(word) * self.samples >= self.planes.len()
    }

    /// The planes of one word's samples.
    #[inline(always)]
    pub fn word_mut(&mut self, word: u8) -> Result<&mut [[u32; TILE_PIXELS]], Cause> {
        let (first, count) = (usize::from(word) * self.samples, self.planes.len());
        self.uniform
            .iter_mut()
            .skip(first)
            .take(self.samples)
            .for_each(|word| *word = None);
        let missing = || {
            Cause::rule(format!(
                "uses word {word} of tile memory, where a sample has {}",
                count / self.samples.max(1)
            ))
        };
        self.planes
            .get_mut(first..first + self.samples)
            .filter(|planes| !planes.is_empty())
            .ok_or_else(missing)
    }

    /// Loads for lanes that each have their own pixel and sample.
    pub fn gather(
        &mut self,
        mask: LaneMask,
        access: &TileAccess<Operand>,
        pixel: impl Fn(usize) -> usize,
        into: &mut Lanes,
    ) -> Result<(), Cause> {
        let planes = self.word_mut(access.word)?;
        *into = Lanes::ZERO;
        for lane in active_lanes(mask) {
            let sample = access.samples.lane(lane).trailing_zeros() as usize;
            into.0[lane] = planes.get(sample).unwrap_or(&planes[0])[pixel(lane)];
        }
        Ok(())
    }

    /// Stores for lanes that each have their own pixel.
    pub fn scatter(
        &mut self,
        mask: LaneMask,
        access: &TileAccess<Operand>,
        pixel: impl Fn(usize) -> usize,
        data: Operand,
        bits: u32,
    ) -> Result<(), Cause> {
        for (sample, plane) in self.word_mut(access.word)?.iter_mut().enumerate() {
            for lane in
                active_lanes(mask).filter(|&lane| access.samples.lane(lane) >> sample & 1 != 0)
            {
                let word = &mut plane[pixel(lane)];
                *word = *word & !bits | data.lane(lane) & bits;
            }
        }
        Ok(())
    }

    /// The pixel that a lane names, which wraps within a tile of this size.
    pub fn named_pixel([x, y]: [Operand; 2], lane: usize, size_px: [u16; 2]) -> usize {
        let wrap = |at: u32, size: u16| at % u32::from(size).clamp(1, TILE_PX);
        morton(
            wrap(x.lane(lane), size_px[0]),
            wrap(y.lane(lane), size_px[1]),
        )
    }

    #[inline(always)]
    pub fn quads(plane: &mut [u32; TILE_PIXELS]) -> &mut [[u32; 4]; TILE_QUADS] {
        zerocopy::transmute_mut!(plane)
    }
}
