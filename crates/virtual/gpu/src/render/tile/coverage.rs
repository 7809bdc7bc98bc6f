//! Finds the samples of a tile that a primitive covers, exactly.
//!
//! A sample on an edge is covered if the edge is a top or a left one. Edge functions are evaluated
//! in 64 bits at the tile's corner, and stepped in 32 from there: since pixels are whole multiples
//! of the sub-pixel unit, dropping the fraction first changes no sign.

use fearless_simd::{i32x16, prelude::*, u32x16};

use crate::render::primitive::{Primitive, Shape};
use crate::render::space::{
    BLOCK_PIXELS, BLOCK_PX, Coverage, EVERY_SAMPLE, Fixed, MAX_SAMPLES, PIXEL_IN_TILE,
    SUBPIXEL_BITS, SUBPIXELS, SamplePattern, TILE_BLOCKS, TILE_PX,
};

/// An edge function this far from zero keeps its sign over the whole tile.
const FAR: i64 = 1 << 30;

/// The blocks of a tile in which a primitive covers something.
pub struct Hits {
    blocks: [u8; TILE_BLOCKS],
    coverage: [Coverage; TILE_BLOCKS],
    count: usize,
}

impl Default for Hits {
    fn default() -> Self {
        Self {
            blocks: [0; TILE_BLOCKS],
            coverage: [0; TILE_BLOCKS],
            count: 0,
        }
    }
}

impl Hits {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (usize, Coverage)> {
        self.blocks
            .iter()
            .zip(&self.coverage)
            .take(self.count)
            .map(|(&block, &coverage)| (usize::from(block) % TILE_BLOCKS, coverage))
    }

    /// Replaces each block's coverage, and drops the blocks that have none left.
    #[inline(always)]
    pub fn narrow(&mut self, mut remaining: impl FnMut(usize, Coverage) -> Coverage) {
        let mut count = 0;
        for index in 0..self.count.min(TILE_BLOCKS) {
            let block = usize::from(self.blocks[index]) % TILE_BLOCKS;
            self.put(&mut count, block, remaining(block, self.coverage[index]));
        }
        self.count = count;
    }

    /// The caller holds the count, so that it stays in a register.
    #[inline(always)]
    fn put(&mut self, count: &mut usize, block: usize, coverage: Coverage) {
        self.blocks[*count % TILE_BLOCKS] = block as u8;
        self.coverage[*count % TILE_BLOCKS] = coverage;
        *count += usize::from(coverage != 0);
    }
}

/// The number of the block in a column of the first row. A row's first block is at twice this.
const BLOCK_NUMBERS: [u8; 8] = [0, 1, 4, 5, 16, 17, 20, 21];

#[inline(always)]
fn block_at(column: u32, row: u32) -> usize {
    usize::from(BLOCK_NUMBERS[column as usize % 8] + 2 * BLOCK_NUMBERS[row as usize % 8])
}

/// `a x + b y + c[sample]`, in pixels of the tile, is negative outside.
#[derive(Clone, Copy, Default)]
struct Edge {
    a: i32,
    b: i32,
    c: [i32; MAX_SAMPLES],
}

impl Edge {
    #[inline(always)]
    fn new(from: Fixed, to: Fixed, clockwise: bool, origin: Fixed, offsets: &[Fixed]) -> Self {
        let sign = if clockwise { 1 } else { -1 };
        let (a, b) = ((from[1] - to[1]) * sign, (to[0] - from[0]) * sign);
        let is_top_or_left = a > 0 || a == 0 && b > 0;
        let mut c = [0; MAX_SAMPLES];
        for (c, offset) in c.iter_mut().zip(offsets) {
            let value = i64::from(a) * i64::from(origin[0] + offset[0] - from[0])
                + i64::from(b) * i64::from(origin[1] + offset[1] - from[1]);
            *c = ((value - i64::from(!is_top_or_left)) >> SUBPIXEL_BITS).clamp(-FAR, FAR) as i32;
        }
        Self { a, b, c }
    }

    /// The least and the greatest value at any sample of the pixels from `low` to `high`.
    #[inline(always)]
    fn range(&self, low: [i32; 2], high: [i32; 2], samples: usize) -> (i32, i32) {
        let (x, y) = (
            [self.a * low[0], self.a * high[0]],
            [self.b * low[1], self.b * high[1]],
        );
        let (least, greatest) = self.c[..samples]
            .iter()
            .fold((i32::MAX, i32::MIN), |(least, greatest), &c| {
                (least.min(c), greatest.max(c))
            });
        (
            least + x[0].min(x[1]) + y[0].min(y[1]),
            greatest + x[0].max(x[1]) + y[0].max(y[1]),
        )
    }
}

/// For each axis and each set of a block's four columns or rows, the pixels in them.
static STRIPES: [[u16; 16]; 2] = {
    let mut table = [[0; 16]; 2];
    let mut entry = 0;
    while entry < 2 * 16 * BLOCK_PIXELS {
        let (axis, set, pixel) = (entry / 256, entry / 16 % 16, entry % 16);
        table[axis][set] |= (set as u16 >> PIXEL_IN_TILE[axis][pixel] & 1) << pixel;
        entry += 1;
    }
    table
};

/// The part of a primitive's bounds that lies in the tile.
#[derive(Clone, Copy)]
struct Window {
    low: [i32; 2],
    /// Inclusive.
    high: [i32; 2],
}

impl Window {
    #[inline(always)]
    fn blocks(&self, axis: usize) -> std::ops::Range<u32> {
        self.low[axis] as u32 / BLOCK_PX..self.high[axis] as u32 / BLOCK_PX + 1
    }

    /// The pixels of the blocks at `block` along `axis` that are within the window on that axis.
    #[inline(always)]
    fn pixels(&self, axis: usize, block: u32) -> u16 {
        let set = u32::MAX << self.low[axis] & u32::MAX >> (TILE_PX as i32 - 1 - self.high[axis]);
        STRIPES[axis][(set >> (block * BLOCK_PX)) as usize % 16]
    }
}

/// `origin_px` is the corner of a tile that the primitive's bounds touch.
#[inline(always)]
pub fn rasterise<S: Simd>(
    simd: S,
    primitive: &Primitive,
    origin_px: [u32; 2],
    pattern: &SamplePattern,
    hits: &mut Hits,
) {
    hits.count = match pattern.count {
        1 => rasterise_samples(simd, primitive, origin_px, &pattern.offsets[..1], hits),
        count => rasterise_samples(simd, primitive, origin_px, &pattern.offsets[..count], hits),
    };
}

#[inline(always)]
fn rasterise_samples<S: Simd>(
    simd: S,
    primitive: &Primitive,
    origin_px: [u32; 2],
    offsets: &[Fixed],
    hits: &mut Hits,
) -> usize {
    let Primitive {
        corners: [p, q, r],
        bounds,
        clockwise,
        ..
    } = *primitive;
    let (x, y) = (origin_px[0] as i32, origin_px[1] as i32);
    let last = TILE_PX as i32 - 1;
    let window = Window {
        low: [
            (i32::from(bounds.start[0]) - x).max(0),
            (i32::from(bounds.start[1]) - y).max(0),
        ],
        high: [
            (i32::from(bounds.end[0]) - 1 - x).min(last),
            (i32::from(bounds.end[1]) - 1 - y).min(last),
        ],
    };
    let origin = [x * SUBPIXELS, y * SUBPIXELS];
    let first = Edge::new(p, q, clockwise, origin, offsets);
    let s = [p[0] + r[0] - q[0], p[1] + r[1] - q[1]];
    match primitive.shape {
        Shape::Triangle => {
            let edges = [
                first,
                Edge::new(q, r, clockwise, origin, offsets),
                Edge::new(r, p, clockwise, origin, offsets),
            ];
            scan(simd, &edges, window, offsets.len(), hits)
        }
        shape => {
            let mut edges = [
                first,
                Edge::new(r, s, clockwise, origin, offsets),
                Edge::default(),
                Edge::default(),
            ];
            if shape == Shape::Parallelogram {
                edges[2] = Edge::new(q, r, clockwise, origin, offsets);
                edges[3] = Edge::new(s, p, clockwise, origin, offsets);
            }
            scan(simd, &edges, window, offsets.len(), hits)
        }
    }
}

#[inline(always)]
fn scan<S: Simd, const N: usize>(
    simd: S,
    edges: &[Edge; N],
    window: Window,
    samples: usize,
    hits: &mut Hits,
) -> usize {
    /// Below this area, testing the window as a whole costs more than it saves.
    const LARGE_WINDOW_PIXELS: i32 = 256;
    let mut count = 0;
    if (window.high[0] - window.low[0]) * (window.high[1] - window.low[1]) > LARGE_WINDOW_PIXELS {
        let mut all_inside = true;
        for edge in edges {
            let (least, greatest) = edge.range(window.low, window.high, samples);
            if greatest < 0 {
                return 0;
            }
            all_inside &= least >= 0;
        }
        if all_inside {
            let each_sample = EVERY_SAMPLE >> (BLOCK_PIXELS * (MAX_SAMPLES - samples));
            for row in window.blocks(1) {
                let rows = window.pixels(1, row);
                for column in window.blocks(0) {
                    hits.put(
                        &mut count,
                        block_at(column, row),
                        u64::from(rows & window.pixels(0, column)) * each_sample,
                    );
                }
            }
            return count;
        }
    }

    let x: i32x16<S> = u32x16::from_slice(simd, &PIXEL_IN_TILE[0][..BLOCK_PIXELS]).bitcast();
    let y: i32x16<S> = u32x16::from_slice(simd, &PIXEL_IN_TILE[1][..BLOCK_PIXELS]).bitcast();
    let (columns, rows) = (window.blocks(0), window.blocks(1));
    let (x, y) = (
        x + (columns.start * BLOCK_PX) as i32,
        y + (rows.start * BLOCK_PX) as i32,
    );
    // The first sample's values in the first block of the row.
    let mut row_values = [x; N];
    for (values, edge) in row_values.iter_mut().zip(edges) {
        *values = x * edge.a + y * edge.b + edge.c[0];
    }
    for row in rows {
        let (row_pixels, mut values) = (window.pixels(1, row), row_values);
        for column in columns.clone() {
            let pixels = row_pixels & window.pixels(0, column);
            let mut coverage = 0;
            for sample in 0..samples {
                let mut signs = i32x16::splat(simd, 0);
                for (&values, edge) in values.iter().zip(edges) {
                    signs |= values + edge.c[sample].wrapping_sub(edge.c[0]);
                }
                coverage |=
                    (!signs.simd_lt(0).to_bitmask() & u64::from(pixels)) << (BLOCK_PIXELS * sample);
            }
            hits.put(&mut count, block_at(column, row), coverage);
            for (values, edge) in values.iter_mut().zip(edges) {
                *values += edge.a * BLOCK_PX as i32;
            }
        }
        for (values, edge) in row_values.iter_mut().zip(edges) {
            *values += edge.b * BLOCK_PX as i32;
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::render::primitive::doubled_area;
    use crate::render::space::{GUARD_BAND_PX, Rect, TILE_PIXELS};

    /// The fill rule by another route: a sample is covered if a point just right of it, and far
    /// less below it, is strictly inside.
    fn covers(corners: [Fixed; 3], sample: Fixed) -> bool {
        const ZOOM: i128 = 1 << 64;
        let (x, y) = (
            i128::from(sample[0]) * ZOOM + (1 << 32),
            i128::from(sample[1]) * ZOOM + 1,
        );
        let side = |edge: usize| {
            let ([x0, y0], [x1, y1]) = (
                corners[edge].map(i128::from),
                corners[(edge + 1) % 3].map(i128::from),
            );
            ((x1 - x0) * (y - y0 * ZOOM) - (y1 - y0) * (x - x0 * ZOOM)).signum()
        };
        side(0) == side(1) && side(1) == side(2)
    }

    /// Near the tile, often exactly on samples, or anywhere in the guard band.
    fn coordinate() -> impl Strategy<Value = i32> {
        let [low, high] = GUARD_BAND_PX.map(|px| px as i32 * SUBPIXELS);
        prop_oneof![
            (50..140).prop_map(|halves| halves * SUBPIXELS / 2),
            7000..18000,
            low..=high
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, ..ProptestConfig::default() })]

        #[test]
        fn follows_the_top_left_rule(corners in prop::array::uniform3([coordinate(), coordinate()]), multisampled: bool, end in 33..80u16) {
            prop_assume!(doubled_area(corners) != 0);
            let pattern = if multisampled { SamplePattern::new(4, 0xeaa2_6e26) } else { SamplePattern::centred(1) };
            let primitive = Primitive {
                corners, bounds: Rect { start: [0, 35], end: [end, 100] }, depth: [0.0; 3], vertices: [0; 3], id: 0, basis: None,
                layer: 0, view: 0, shape: Shape::Triangle, clockwise: doubled_area(corners) > 0, faces_back: false,
            };
            for level in [Level::new(), Level::baseline()] {
                let mut hits = Hits::default();
                dispatch!(level, simd => rasterise(simd, &primitive, [32, 32], &pattern, &mut hits));
                let mut found = [0; TILE_BLOCKS];
                hits.iter().for_each(|(block, coverage)| found[block] = coverage);
                let mut expected = [0; TILE_BLOCKS];
                for pixel in 0..TILE_PIXELS {
                    let [x, y] = [0, 1].map(|axis| 32 + PIXEL_IN_TILE[axis][pixel] as i32);
                    for (sample, offset) in pattern.offsets[..pattern.count].iter().enumerate() {
                        let inside = x < end.into() && y >= 35 && covers(corners, [x * SUBPIXELS + offset[0], y * SUBPIXELS + offset[1]]);
                        expected[pixel / BLOCK_PIXELS] |= u64::from(inside) << (sample * BLOCK_PIXELS + pixel % BLOCK_PIXELS);
                    }
                }
                prop_assert_eq!(found, expected);
            }
        }
    }
}
