//! What an inspection learns from a tile.

use fearless_simd::dispatch;

use super::coverage::{Hits, rasterise};
use super::shading::{Source, Tile};
use crate::inspect::{Log, Touch};
use crate::render::space::{
    BLOCK_PIXELS, Coverage, EVERY_SAMPLE, MAX_SAMPLES, SUBPIXELS, TILE_PX, morton,
};

impl Tile<'_> {
    /// The number within this tile of the pixel that is followed, if it lies here.
    pub(super) fn followed_pixel(&self, log: &Log) -> Option<usize> {
        let pixel = log.pixel?;
        let [x, y] = [0, 1].map(|axis| pixel[axis].wrapping_sub(self.place.origin_px[axis]));
        (x < TILE_PX && y < TILE_PX).then(|| morton(x, y))
    }
}

/// The samples of one of the tile's pixels among `hits`.
fn samples_at(hits: &Hits, pixel: usize) -> u8 {
    let hit = hits
        .iter()
        .find(|(block, _)| *block == pixel / BLOCK_PIXELS);
    let coverage: Coverage = hit.map_or(0, |(_, coverage)| coverage >> (pixel % BLOCK_PIXELS));
    (0..MAX_SAMPLES)
        .map(|sample| ((coverage >> (BLOCK_PIXELS * sample)) as u8 & 1) << sample)
        .sum()
}

/// Counts a primitive's fragments. `passed` is what the tests have left of them.
pub fn note_primitive(log: &mut Log, tile: &Tile, source: Source, passed: &Hits) {
    let (primitive, mut covered) = (source.primitive, Hits::default());
    let pattern = tile.frame.pattern_for(&source.draw.state);
    dispatch!(tile.job.gpu.simd_level, simd => rasterise(simd, primitive, tile.place.origin_px, pattern, &mut covered));
    let (counts, mut fragments, mut overdrawn) = (log.overdraw.of_tile(tile.place), 0, 0);
    for (block, coverage) in covered.iter() {
        for pixel in (0..BLOCK_PIXELS).filter(|pixel| coverage >> pixel & EVERY_SAMPLE != 0) {
            let count = &mut counts[block * BLOCK_PIXELS + pixel];
            fragments += 1;
            // Neighbours in a mesh share the pixels along their edge, but never a sample.
            if coverage >> pixel & 1 != 0 {
                overdrawn += u64::from(*count > 0);
                *count = count.saturating_add(1);
            }
        }
    }
    log.enter(source.draw.block);
    log.profile().fragments += fragments;
    log.profile().overdrawn_fragments += overdrawn;
    if let (Some(pixel), Some(in_tile)) = (log.pixel, tile.followed_pixel(log))
        && let covered_samples @ 1.. = samples_at(&covered, in_tile)
    {
        let centre = pixel.map(|at| at as i32 * SUBPIXELS + SUBPIXELS / 2);
        log.note_touch(Touch {
            primitive: primitive.id,
            layer: tile.place.layer,
            faces_back: primitive.faces_back,
            depth: primitive.depth_plane().at(centre) as f32,
            covered_samples,
            passed_samples: samples_at(passed, in_tile),
        });
    }
}
