//! Takes a tile's primitives in order, and decides which of their samples are shaded, and when.
//!
//! Opaque coverage is only recorded. When anything needs the tile's colours, the records are read
//! backwards, so that each sample goes to the last opaque primitive that passed the tests there.

use std::sync::atomic::Ordering;

use fearless_simd::dispatch;

use super::coverage::{Hits, rasterise};
use super::depth::Tests;
use super::inspected::note_primitive;
use super::programs::{Background, end_tile};
use super::shading::{Source, Tile};
use crate::fault::Fault;
use crate::render::active::Shading;
use crate::render::space::{Coverage, TILE_BLOCKS};
use crate::render::state::FaceState;
use crate::render::vertex_buffer::{Entry, Stored};
use crate::render::zls::{Transfers, Zls};
use crate::shader::Launch;

/// Bounds the memory that a tile with endless overdraw takes.
const MOST_RECORDS: usize = 8192;
/// The command's time limit is checked this often.
const PRIMITIVES_PER_CHECK: usize = 256;

/// One render of one tile.
pub struct TileJob<'a> {
    pub stored: &'a [Stored],
    pub entries: &'a [Entry],
    pub background: &'a Background,
    pub end: &'a Launch,
    pub zls: &'a Zls<'a>,
    pub transfers: Transfers,
}

impl<'a> TileJob<'a> {
    #[inline(always)]
    fn source(&self, entry: Entry) -> Source<'a> {
        let Stored { draw, batch, .. } = &self.stored[usize::from(entry.stored)];
        Source {
            draw,
            batch,
            primitive: &batch.primitives[usize::from(entry.primitive)],
        }
    }
}

/// Samples of a block in which an opaque primitive passed the tests.
#[derive(Clone, Copy)]
struct Record {
    coverage: Coverage,
    entry: Entry,
    block: u8,
}

#[derive(Default)]
pub struct Visibility {
    hits: Hits,
    records: Vec<Record>,
    has_background: bool,
}

impl Visibility {
    pub fn render<'a>(&mut self, tile: &mut Tile<'a>, work: &TileJob<'a>) -> Result<(), Fault> {
        let job = tile.job;
        self.records.clear();
        self.has_background = false;
        tile.depth.present = [false; 2];
        for entries in work.entries.chunks(PRIMITIVES_PER_CHECK) {
            if entries.len() == PRIMITIVES_PER_CHECK {
                job.check_time(crate::Unit::VertexStream, work.source(entries[0]).draw.at)?;
            }
            // Other cores wrote the primitives. Touching them all first lets the misses overlap.
            std::hint::black_box(
                entries
                    .iter()
                    .fold(0, |all, &entry| all | work.source(entry).primitive.view),
            );
            for &entry in entries {
                let source = work.source(entry);
                let wanted = [source.face().uses_depth(), source.face().stencil.is_some()];
                if wanted[0] && !tile.depth.present[0] || wanted[1] && !tile.depth.present[1] {
                    work.zls
                        .load(tile.place, work.transfers, tile.depth, wanted)?;
                }
                self.draw(tile, work, entry, source)?;
            }
        }
        self.shade_records(tile, work)?;
        end_tile(tile, work.end)?;
        work.zls.store(tile.place, work.transfers, tile.depth)
    }

    #[inline(always)]
    fn draw<'a>(
        &mut self,
        tile: &mut Tile<'a>,
        work: &TileJob<'a>,
        entry: Entry,
        source: Source<'a>,
    ) -> Result<(), Fault> {
        let shading = &source.draw.shading;
        let tests_now = !matches!(shading, Shading::TestsLate(_));
        tile.settle_tests_before(source.draw)?;
        let read_only;
        let tests = if tests_now {
            source
                .face()
                .uses_depth_or_stencil()
                .then(|| tile.tests(source))
        } else {
            read_only = FaceState {
                writes_depth: false,
                ..*source.face()
            };
            source.draw.rejects_early.then(|| Tests {
                face: &read_only,
                ..tile.tests(source)
            })
        };
        let pattern = tile.frame.pattern_for(&source.draw.state);
        dispatch!(tile.job.gpu.simd_level, simd => {
            rasterise(simd, source.primitive, tile.place.origin_px, pattern, &mut self.hits);
            if let Some(tests) = &tests {
                tile.depth.test_hits(simd, tests, &mut self.hits);
            }
        });
        tile.job
            .inspect(|log| note_primitive(log, tile, source, &self.hits));
        if self.hits.is_empty() {
            return Ok(());
        }
        if tests_now && source.draw.state.occlusion_query.is_some() {
            let visible = self
                .hits
                .iter()
                .map(|(_, coverage)| u64::from(coverage.count_ones()))
                .sum();
            source
                .draw
                .visible_samples
                .fetch_add(visible, Ordering::Relaxed);
        }
        match shading {
            Shading::None => {}
            Shading::Deferred(_) => {
                self.records
                    .extend(self.hits.iter().map(|(block, coverage)| Record {
                        coverage,
                        entry,
                        block: block as u8,
                    }));
                if self.records.len() >= MOST_RECORDS {
                    self.shade_records(tile, work)?;
                }
            }
            Shading::InOrder(_) | Shading::TestsLate(_) => {
                self.shade_records(tile, work)?;
                tile.use_primitive(source)?;
                self.hits
                    .iter()
                    .try_for_each(|(block, coverage)| tile.shade_in_order(block, coverage))?;
            }
        }
        Ok(())
    }

    /// Brings tile memory up to date with the background and the opaque primitives so far.
    fn shade_records<'a>(&mut self, tile: &mut Tile<'a>, work: &TileJob<'a>) -> Result<(), Fault> {
        if self.records.is_empty() && self.has_background {
            return Ok(());
        }
        let mut hidden = [0; TILE_BLOCKS];
        for record in self.records.iter_mut().rev() {
            let hidden = &mut hidden[usize::from(record.block) % TILE_BLOCKS];
            record.coverage &= !*hidden;
            *hidden |= record.coverage;
        }
        if !std::mem::replace(&mut self.has_background, true) {
            work.background.draw(tile, &hidden)?;
        }
        let mut current = None;
        for record in self.records.drain(..).filter(|record| record.coverage != 0) {
            if current.replace(record.entry) != Some(record.entry) {
                tile.use_primitive(work.source(record.entry))?;
            }
            tile.shade(record.block.into(), record.coverage)?;
        }
        tile.flush()
    }
}
