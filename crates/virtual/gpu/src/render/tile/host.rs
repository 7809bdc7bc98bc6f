//! Serves a running group of fragments: its coverage, its tests and its pixels of tile memory.

use fearless_simd::{Level, dispatch, prelude::*, u32x4, u32x16};
use russet_engine::QUADS;
use russet_lanes::{
    BlockStore, Cause, Host, ImageStore, LaneMask, Lanes, Operand, TextureRead, TileAccess, Trap,
};
use russet_texture::TilePlace;

use super::depth::{DepthTile, Overrides, Tests};
use super::quads::{QUAD_LANES, Quad, Quads, lanes_of_quad};
use super::shading::RECENT_PRIMITIVES;
use crate::render::Frame;
use crate::render::space::{BLOCK_PIXELS, MAX_SAMPLES, TILE_PX};
use crate::shader::{TextureHost, TileMemory};

const TILE_SIZE_PX: [u16; 2] = [TILE_PX as u16; 2];

/// For each sample, a set of lanes.
type SampleLanes = [LaneMask; MAX_SAMPLES];

pub struct FragmentHost<'a, 'space> {
    pub textures: TextureHost<'a, 'space>,
    pub frame: &'a Frame,
    pub place: &'a TilePlace,
    pub memory: &'a mut TileMemory,
    pub depth: &'a mut DepthTile,
    pub stores_blocks: bool,
    pub quads: &'a Quads,
    pub late_tests: &'a [Option<Tests<'a>>; RECENT_PRIMITIVES],
    /// Covered, and neither killed nor failed.
    pub live: SampleLanes,
    /// Still waiting for the shader to trigger the tests.
    pub untested: SampleLanes,
    pub visible_samples: u64,
}

/// The lanes whose mask of samples holds this one.
#[inline(always)]
fn lanes_with(level: Level, samples: Operand, sample: usize) -> LaneMask {
    match samples {
        Operand::Scalar(word) => (word >> sample & 1).wrapping_neg(),
        Operand::Lanes(lanes) => dispatch!(level, simd => {
            let (low, high) = (u32x16::from_slice(simd, &lanes.0[..16]), u32x16::from_slice(simd, &lanes.0[16..]));
            !((low & 1 << sample).simd_eq(0).to_bitmask() | (high & 1 << sample).simd_eq(0).to_bitmask() << 16) as LaneMask
        }),
    }
}

impl FragmentHost<'_, '_> {
    #[inline(always)]
    fn level(&self) -> Level {
        self.textures.run.job.gpu.simd_level
    }

    /// Runs the tests on those of `samples` that are live and have not had them.
    fn test(&mut self, samples: SampleLanes, depth: Option<Operand>, stencil: Option<Operand>) {
        let due: SampleLanes = std::array::from_fn(|sample| {
            samples[sample] & self.live[sample] & self.untested[sample]
        });
        if due == SampleLanes::default() {
            return;
        }
        let passed = dispatch!(self.level(), simd => match self.frame.pattern.count {
            1 => self.passing(simd, &due[..1], depth, stencil),
            _ => self.passing(simd, &due, depth, stencil),
        });
        for sample in 0..MAX_SAMPLES {
            self.untested[sample] &= !due[sample];
            self.live[sample] &= !due[sample] | passed[sample];
            self.visible_samples += u64::from(passed[sample].count_ones());
        }
    }

    /// Quads of one primitive in one block are tested together, unless each has values of its own.
    #[inline(always)]
    fn passing<S: Simd>(
        &mut self,
        simd: S,
        due: &[LaneMask],
        depth: Option<Operand>,
        stencil: Option<Operand>,
    ) -> SampleLanes {
        let (queued, mut passed) = (self.quads.next(), SampleLanes::default());
        let belong_together = |a: &Quad, b: &Quad| {
            depth.is_none()
                && stencil.is_none()
                && (a.primitive(), a.position() / 4) == (b.primitive(), b.position() / 4)
        };
        let place = |quad: Quad, sample: usize| BLOCK_PIXELS * sample + 4 * (quad.position() % 4);
        let mut next = 0;
        for run in queued.chunk_by(belong_together) {
            let first = next;
            next += run.len();
            let Some(tests) = &self.late_tests[run[0].primitive()] else {
                continue;
            };
            let mut coverage = 0;
            for (number, &quad) in (first..).zip(run) {
                for (sample, &lanes) in due.iter().enumerate() {
                    coverage |= (lanes_of_quad(lanes, number) as u64) << place(quad, sample);
                }
            }
            if coverage != 0 && tests.face.uses_depth_or_stencil() {
                let words = |operand: Operand| -> [u32; 4] {
                    std::array::from_fn(|lane| operand.lane(4 * first + lane))
                };
                let overrides = Overrides {
                    depth: depth.map(|depth| words(depth).map(f32::from_bits)),
                    stencil: stencil.map(|stencil| words(stencil).map(|word| word as u8)),
                };
                coverage =
                    self.depth
                        .test_block(simd, tests, run[0].position() / 4, coverage, overrides);
            }
            for (number, &quad) in (first..).zip(run) {
                for (sample, lanes) in passed[..due.len()].iter_mut().enumerate() {
                    *lanes |= ((coverage >> place(quad, sample)) as LaneMask & 0xf) << (4 * number);
                }
            }
        }
        passed
    }

    #[inline(always)]
    fn sample_lanes(&self, mask: LaneMask, samples: Operand) -> SampleLanes {
        std::array::from_fn(|sample| {
            if sample < self.frame.pattern.count {
                mask & lanes_with(self.level(), samples, sample)
            } else {
                0
            }
        })
    }
}

impl Host for FragmentHost<'_, '_> {
    fn warn(&mut self, warning: Trap) {
        self.textures.warn(warning);
    }

    fn storing_lanes(&self) -> LaneMask {
        self.live.iter().fold(0, |any, lanes| any | lanes)
    }

    fn texture(
        &mut self,
        mask: LaneMask,
        read: &TextureRead<Operand>,
        texels: &mut [Lanes; 4],
    ) -> Result<(), Cause> {
        self.textures.texture(mask, read, texels)
    }

    fn image_store(&mut self, mask: LaneMask, store: &ImageStore<Operand>) -> Result<(), Cause> {
        self.textures.image_store(mask, store)
    }

    fn block_store(&mut self, mask: LaneMask, store: &BlockStore<Operand>) -> Result<(), Cause> {
        if !self.stores_blocks {
            return Ok(());
        }
        self.textures
            .store_block(mask, store, self.memory, *self.place)
    }

    fn tile_load(
        &mut self,
        mask: LaneMask,
        access: &TileAccess<Operand>,
        word: &mut Lanes,
    ) -> Result<(), Cause> {
        if let Some(pixel) = access.pixel {
            return self.memory.gather(
                mask,
                access,
                |lane| TileMemory::named_pixel(pixel, lane, TILE_SIZE_PX),
                word,
            );
        }
        let sample = match self.frame.pattern.count {
            1 => Some(0),
            count => access
                .samples
                .common(mask)
                .map(|samples| samples.trailing_zeros() as usize % count),
        };
        let (level, quads) = (self.level(), self.quads);
        let Some(sample) = sample else {
            return self.memory.gather(
                mask,
                access,
                |lane| 4 * quads.padded()[lane / 4].position() + lane % 4,
                word,
            );
        };
        let plane = &self.memory.word_mut(access.word)?[sample];
        dispatch!(level, simd => quads.gather(simd, plane, 0, word));
        Ok(())
    }

    fn tile_store(
        &mut self,
        mask: LaneMask,
        access: &TileAccess<Operand>,
        data: Operand,
        bits: u32,
    ) -> Result<(), Cause> {
        if let Some(pixel) = access.pixel {
            let mask = mask & self.storing_lanes();
            return self.memory.scatter(
                mask,
                access,
                |lane| TileMemory::named_pixel(pixel, lane, TILE_SIZE_PX),
                data,
                bits,
            );
        }
        let splat;
        let data = match data {
            Operand::Lanes(lanes) => lanes,
            Operand::Scalar(word) => {
                splat = Lanes::splat(word);
                &splat
            }
        };
        let (level, data, queued) = (self.level(), data.0.as_chunks::<4>().0, self.quads.padded());
        for (sample, plane) in self.memory.word_mut(access.word)?.iter_mut().enumerate() {
            let words = TileMemory::quads(plane);
            let lanes =
                mask & self.live[sample % MAX_SAMPLES] & lanes_with(level, access.samples, sample);
            if lanes & bits == u32::MAX {
                for quad in 0..QUADS {
                    words[queued[quad].position()] = data[quad];
                }
            } else if lanes != 0 {
                dispatch!(level, simd => {
                    for quad in 0..QUADS {
                        let words = &mut words[queued[quad].position()];
                        let (old, new) = (u32x4::from_slice(simd, words), u32x4::from_slice(simd, &data[quad]));
                        let written = u32x4::from_slice(simd, &QUAD_LANES[lanes_of_quad(lanes, quad)]) & bits;
                        (old ^ (old ^ new) & written).store_slice(words);
                    }
                });
            }
        }
        Ok(())
    }

    fn coverage(&mut self, mask: LaneMask, target: Operand, live: Operand) -> Result<(), Cause> {
        let (target, kept) = (
            self.sample_lanes(mask, target),
            self.sample_lanes(mask, live),
        );
        (0..MAX_SAMPLES).for_each(|sample| self.live[sample] &= !target[sample] | kept[sample]);
        if self.untested != SampleLanes::default() {
            self.test(target, None, None);
        }
        Ok(())
    }

    fn depth_stencil(
        &mut self,
        mask: LaneMask,
        samples: Operand,
        depth: Option<Operand>,
        stencil: Option<Operand>,
    ) -> Result<(), Cause> {
        self.test(self.sample_lanes(mask, samples), depth, stencil);
        Ok(())
    }
}
