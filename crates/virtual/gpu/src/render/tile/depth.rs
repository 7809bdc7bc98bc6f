//! A tile's depth and stencil, and the tests against them.

use fearless_simd::{f32x16, mask8x16, mask32x16, prelude::*, u8x16, u32x16};
use russet_streams::ppp::{Stencil, StencilOp};
use russet_texture::Plane;

use super::coverage::Hits;
use crate::render::space::{
    BLOCK_PIXELS, Coverage, PIXEL_IN_TILE, SUBPIXELS, SamplePattern, TILE_PIXELS,
};
use crate::render::state::{Comparison, FaceState};

/// One plane for each sample, in Morton order.
#[derive(Default)]
pub struct DepthTile {
    /// The bits of floats. A normalised buffer's values are scaled to whole numbers.
    pub depth: Vec<Plane>,
    pub stencil: Vec<Plane>,
    /// Whether depth and stencil have been loaded or cleared. Until then no test depends on them.
    pub present: [bool; 2],
}

/// The tests as one primitive meets them.
#[derive(Clone, Copy)]
pub struct Tests<'a> {
    pub face: &'a FaceState,
    pub pattern: &'a SamplePattern,
    /// A, B and C within the tile.
    pub plane: [f32; 4],
    pub range: [f32; 2],
    /// The greatest value of a normalised buffer.
    pub unorm_scale: Option<f32>,
}

/// What a shader supplies for the pixels of a quad, in place of the primitive's own values.
#[derive(Clone, Copy, Default)]
pub struct Overrides {
    pub depth: Option<[f32; 4]>,
    pub stencil: Option<[u8; 4]>,
}

impl Tests<'_> {
    /// Evaluates the plane as a shader's iterator does, so that both give the same depth.
    #[inline(always)]
    fn depth_at<S: Simd>(&self, simd: S, block: usize, sample: usize) -> f32x16<S> {
        let offset = self.pattern.offsets[sample];
        let x = block_coordinates(simd, 0, block) + offset[0] as f32 / SUBPIXELS as f32;
        let y = block_coordinates(simd, 1, block) + offset[1] as f32 / SUBPIXELS as f32;
        x.mul_add_precise(
            self.plane[0],
            y.mul_add_precise(self.plane[1], self.plane[2]),
        )
    }
}

static COORDINATES: [[f32; TILE_PIXELS]; 2] = {
    let mut table = [[0.0; TILE_PIXELS]; 2];
    let mut entry = 0;
    while entry < 2 * TILE_PIXELS {
        table[entry % 2][entry / 2] = PIXEL_IN_TILE[entry % 2][entry / 2] as f32;
        entry += 1;
    }
    table
};

#[inline(always)]
fn block_coordinates<S: Simd>(simd: S, axis: usize, block: usize) -> f32x16<S> {
    f32x16::from_slice(
        simd,
        &COORDINATES[axis][block * BLOCK_PIXELS..][..BLOCK_PIXELS],
    )
}

impl DepthTile {
    pub fn shape(&mut self, samples: usize) {
        self.depth.resize(samples, [0; TILE_PIXELS]);
        self.stencil.resize(samples, [0; TILE_PIXELS]);
    }

    /// Tests and updates every hit, and leaves in it the samples that pass.
    #[inline(always)]
    pub fn test_hits<S: Simd>(&mut self, simd: S, tests: &Tests, hits: &mut Hits) {
        let (face, pattern) = (*tests.face, *tests.pattern);
        // With these known to be constants, the compiler makes a tight loop of the usual case.
        if face.stencil.is_none() && pattern.count == 1 && tests.unorm_scale.is_none() {
            let (face, pattern) = (
                &FaceState {
                    stencil: None,
                    ..face
                },
                &SamplePattern {
                    count: 1,
                    ..pattern
                },
            );
            self.test_each(
                simd,
                &Tests {
                    face,
                    pattern,
                    unorm_scale: None,
                    ..*tests
                },
                hits,
            );
        } else {
            self.test_each(simd, tests, hits);
        }
    }

    #[inline(always)]
    fn test_each<S: Simd>(&mut self, simd: S, tests: &Tests, hits: &mut Hits) {
        let reference = u8x16::splat(simd, tests.face.stencil_reference);
        let planes = (&mut self.depth[..], &mut self.stencil[..]);
        hits.narrow(
            #[inline(always)]
            |block, coverage| {
                let mut passed = 0;
                for sample in 0..tests.pattern.count {
                    let covered = (coverage >> (BLOCK_PIXELS * sample)) as u16;
                    let depth = tests.depth_at(simd, block, sample);
                    passed |= u64::from(tests.apply(
                        (&mut *planes.0, &mut *planes.1),
                        [block, sample],
                        covered,
                        depth,
                        reference,
                    )) << (BLOCK_PIXELS * sample);
                }
                passed
            },
        );
    }

    /// Tests and updates samples of a block, and gives those that pass. Overrides are for one quad.
    #[inline(always)]
    pub fn test_block<S: Simd>(
        &mut self,
        simd: S,
        tests: &Tests,
        block: usize,
        coverage: Coverage,
        overrides: Overrides,
    ) -> Coverage {
        let reference = overrides
            .stencil
            .unwrap_or([tests.face.stencil_reference; 4]);
        let reference = u8x16::from_slice(simd, [reference; 4].as_flattened());
        let mut passed = 0;
        for sample in 0..tests.pattern.count {
            let mut covered = (coverage >> (BLOCK_PIXELS * sample)) as u16;
            let depth = match overrides.depth {
                Some(depth) => f32x16::from_slice(simd, [depth; 4].as_flattened()),
                None => tests.depth_at(simd, block, sample),
            };
            // Honeykrisp fails the test on purpose by writing a depth that is not a number.
            covered &= depth.simd_eq(depth).to_bitmask() as u16;
            let planes = (&mut self.depth[..], &mut self.stencil[..]);
            passed |= u64::from(tests.apply(planes, [block, sample], covered, depth, reference))
                << (BLOCK_PIXELS * sample);
        }
        passed
    }
}

impl Tests<'_> {
    /// Tests and updates one sample of a block's pixels, and gives the pixels that pass.
    #[inline(always)]
    fn apply<S: Simd>(
        &self,
        (depths, stencils): (&mut [Plane], &mut [Plane]),
        [block, sample]: [usize; 2],
        covered: u16,
        depth: f32x16<S>,
        reference: u8x16<S>,
    ) -> u16 {
        let (simd, face) = (depth.simd, self.face);
        let first = block * BLOCK_PIXELS;
        let mut depth = depth.max_precise(self.range[0]).min(self.range[1]);
        if let Some(scale) = self.unorm_scale {
            depth = (depth * scale).round_ties_even();
        }
        let stored_words = &mut depths[sample][first..][..BLOCK_PIXELS];
        let stored: f32x16<S> = u32x16::from_slice(simd, stored_words).bitcast();
        let (less, greater) = (
            depth.simd_lt(stored).to_bitmask(),
            depth.simd_gt(stored).to_bitmask(),
        );
        let mut passed = covered & face.depth_test.passing(less as u16, greater as u16);
        if let Some(stencil) = face.stencil {
            passed &= test_stencil(
                stencil,
                &mut stencils[sample][first..][..BLOCK_PIXELS],
                reference,
                covered,
                passed,
            );
        }
        if face.writes_depth {
            let updated: u32x16<S> = mask32x16::from_bitmask(simd, passed.into())
                .select(depth, stored)
                .bitcast();
            updated.store_slice(stored_words);
        }
        passed
    }
}

/// Updates the covered samples, and gives all that pass the stencil test.
#[inline(always)]
fn test_stencil<S: Simd>(
    stencil: Stencil,
    words: &mut [u32],
    reference: u8x16<S>,
    covered: u16,
    depth_passed: u16,
) -> u16 {
    let simd = reference.simd;
    let mut bytes = [0; BLOCK_PIXELS];
    bytes
        .iter_mut()
        .zip(&*words)
        .for_each(|(byte, &word)| *byte = word as u8);
    let stored = u8x16::from_slice(simd, &bytes);
    let (ours, theirs) = (
        reference & stencil.read_mask(),
        stored & stencil.read_mask(),
    );
    let (less, greater) = (
        ours.simd_lt(theirs).to_bitmask(),
        ours.simd_gt(theirs).to_bitmask(),
    );
    let passed = Comparison::new(stencil.function()).passing(less as u16, greater as u16);

    let mut updated = stored;
    let outcomes = [
        (stencil.stencil_fail(), !passed),
        (stencil.depth_fail(), passed & !depth_passed),
        (stencil.depth_pass(), passed & depth_passed),
    ];
    for (op, samples) in outcomes {
        let value = match op {
            StencilOp::Keep | StencilOp::Reserved(_) => continue,
            StencilOp::Zero => u8x16::splat(simd, 0),
            StencilOp::Replace => reference,
            StencilOp::IncrementClamp => stored.saturating_add(1),
            StencilOp::DecrementClamp => stored.saturating_sub(1),
            StencilOp::Invert => !stored,
            StencilOp::IncrementWrap => stored + 1,
            StencilOp::DecrementWrap => stored - 1,
        };
        updated = mask8x16::from_bitmask(simd, (samples & covered).into()).select(value, updated);
    }
    let updated = updated & stencil.write_mask() | stored & !stencil.write_mask();
    words
        .iter_mut()
        .zip(updated.as_slice())
        .for_each(|(word, &byte)| *word = byte.into());
    passed
}
