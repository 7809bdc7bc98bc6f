//! Tile memory, and copying a tile's pixels to and from their place in an image.

use russet_lanes::Cause;
use russet_layout::Tiling;
use russet_layout::image::spread_bits;

use crate::image::{Image, Position};

pub const TILE_EDGE_PX: u32 = 32;
pub const TILE_PIXELS: usize = (TILE_EDGE_PX * TILE_EDGE_PX) as usize;

/// One word of each pixel of a tile, in Morton order with x in the lowest bit.
pub type Plane = [u32; TILE_PIXELS];

/// Where a tile lies in an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TilePlace {
    pub origin_px: [u32; 2],
    /// The part of the tile that holds pixels. It is clipped to the image as well.
    pub extent_px: [u32; 2],
    pub layer: u32,
}

/// The colour memory of a tile.
#[derive(Clone, Copy, Debug)]
pub struct Tile<'a> {
    /// Word w of sample s is plane `w * samples + s`. Words beyond them read as zero.
    pub planes: &'a [Plane],
    pub samples: u32,
    pub place: TilePlace,
}

pub(super) fn morton(x: u32, y: u32) -> usize {
    (spread_bits(x) | spread_bits(y) << 1) as usize
}

/// The part of an image under a tile. A tile's pixels are given in Morton order, as stored.
pub(super) struct Window<'a> {
    image: &'a Image<'a>,
    pub corner: Position,
    pub extent_px: [u32; 2],
    pixel_bytes: usize,
}

impl<'a> Window<'a> {
    /// `None` if the tile lies outside the image.
    pub fn new(image: &'a Image<'a>, level: u32, place: TilePlace) -> Option<Self> {
        let level_px = image.shape.extent_px(level);
        let extent_px = [0, 1].map(|axis| {
            level_px[axis]
                .saturating_sub(place.origin_px[axis])
                .min(place.extent_px[axis])
                .min(TILE_EDGE_PX)
        });
        let corner = Position {
            level,
            layer: place.layer,
            xy_el: place.origin_px,
            sample: 0,
        };
        (level <= image.last_level() && place.layer < level_px[2] && !extent_px.contains(&0))
            .then_some(Self {
                image,
                corner,
                extent_px,
                pixel_bytes: image.shape.pixel_bytes() as usize,
            })
    }

    pub fn write(&self, pixels: &[u8]) -> Result<(), Cause> {
        self.image.prepare_write(self.corner, self.extent_px)?;
        match (self.image.shape.tiling, self.pixel_bytes) {
            (Tiling::Linear { .. }, 1) => self.write_rows::<2>(pixels),
            (Tiling::Linear { .. }, 2) => self.write_rows::<4>(pixels),
            (Tiling::Linear { .. }, 4) => self.write_rows::<8>(pixels),
            (Tiling::Linear { .. }, 8) => self.write_rows::<16>(pixels),
            _ => self.for_each_run(&mut |offset_bytes, range| {
                self.image.memory.write(offset_bytes, &pixels[range])
            }),
        }
    }

    pub fn read(&self, pixels: &mut [u8]) -> Result<(), Cause> {
        self.for_each_run(&mut |offset_bytes, range| {
            self.image.memory.read(offset_bytes, &mut pixels[range])
        })
    }

    fn offset_bytes(&self, x: u32, y: u32) -> u64 {
        let [left, top] = self.corner.xy_el;
        self.image.offset_bytes(Position {
            xy_el: [left + x, top + y],
            ..self.corner
        })
    }

    /// Two neighbours in a row are neighbours in Morton order too, so rows are built from pairs.
    fn write_rows<const PAIR_BYTES: usize>(&self, pixels: &[u8]) -> Result<(), Cause> {
        let pairs = &pixels.as_chunks::<PAIR_BYTES>().0[..TILE_PIXELS / 2];
        let mut row = [[0; PAIR_BYTES]; TILE_EDGE_PX as usize / 2];
        for y in 0..self.extent_px[1] {
            let first = morton(0, y) / 2;
            for (index, pair) in (0..).zip(&mut row) {
                *pair = pairs[(first + morton(2 * index, 0) / 2) % (TILE_PIXELS / 2)];
            }
            let row = &row.as_flattened()[..self.extent_px[0] as usize * self.pixel_bytes];
            self.image.memory.write(self.offset_bytes(0, y), row)?;
        }
        Ok(())
    }

    /// Visits squares that are contiguous in both the image and the tile, each as large as it can be.
    fn for_each_run(&self, visit: &mut Visit) -> Result<(), Cause> {
        let [left, top] = self.corner.xy_el;
        let tile_log2 = self.image.levels[self.corner.level as usize].tile_height_log2;
        self.visit_square(
            [0, 0],
            TILE_EDGE_PX,
            1 << tile_log2.min((left | top).trailing_zeros()),
            visit,
        )
    }

    fn visit_square(
        &self,
        [x, y]: [u32; 2],
        edge: u32,
        longest_edge: u32,
        visit: &mut Visit,
    ) -> Result<(), Cause> {
        let [width, height] = self.extent_px;
        if x >= width || y >= height {
            return Ok(());
        }
        if edge <= longest_edge && x + edge <= width && y + edge <= height {
            let start = morton(x, y) * self.pixel_bytes;
            return visit(
                self.offset_bytes(x, y),
                start..start + (edge * edge) as usize * self.pixel_bytes,
            );
        }
        let half = edge / 2;
        [[x, y], [x + half, y], [x, y + half], [x + half, y + half]]
            .into_iter()
            .try_for_each(|corner| self.visit_square(corner, half, longest_edge, visit))
    }
}

/// Takes a run's offset in the image and its bytes in the tile.
type Visit<'a> = dyn FnMut(u64, std::ops::Range<usize>) -> Result<(), Cause> + 'a;

/// Interleaves planes into pixels, keeping the low `part_bytes` of each word.
pub(super) fn interleave<'a>(
    planes: impl ExactSizeIterator<Item = &'a Plane>,
    part_bytes: usize,
    pixels: &mut [u8],
) {
    fn scatter<const BYTES: usize>(plane: &Plane, index: usize, count: usize, pixels: &mut [u8]) {
        let parts = pixels.as_chunks_mut::<BYTES>().0;
        let low = |word: &u32| std::array::from_fn(|byte| word.to_le_bytes()[byte]);
        match count {
            1 => parts
                .iter_mut()
                .zip(plane)
                .for_each(|(part, word)| *part = low(word)),
            _ => parts
                .chunks_exact_mut(count)
                .zip(plane)
                .for_each(|(pixel, word)| pixel[index] = low(word)),
        }
    }
    let count = planes.len();
    for (index, plane) in planes.enumerate() {
        match part_bytes {
            1 => scatter::<1>(plane, index, count, pixels),
            2 => scatter::<2>(plane, index, count, pixels),
            _ => scatter::<4>(plane, index, count, pixels),
        }
    }
}

/// The reverse of [`interleave`]; words are extended with zeros.
pub(super) fn deinterleave(pixels: &[u8], part_bytes: usize, planes: &mut [Plane]) {
    fn collect<const BYTES: usize>(pixels: &[u8], index: usize, count: usize, plane: &mut Plane) {
        let parts = pixels.as_chunks::<BYTES>().0;
        let wide = |part: &[u8; BYTES]| {
            u32::from_le_bytes(std::array::from_fn(|byte| *part.get(byte).unwrap_or(&0)))
        };
        match count {
            1 => plane
                .iter_mut()
                .zip(parts)
                .for_each(|(word, part)| *word = wide(part)),
            _ => plane
                .iter_mut()
                .zip(parts.chunks_exact(count))
                .for_each(|(word, pixel)| *word = wide(&pixel[index])),
        }
    }
    let count = planes.len();
    for (index, plane) in planes.iter_mut().enumerate() {
        match part_bytes {
            1 => collect::<1>(pixels, index, count, plane),
            2 => collect::<2>(pixels, index, count, plane),
            _ => collect::<4>(pixels, index, count, plane),
        }
    }
}
