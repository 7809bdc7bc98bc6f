//! The quads that wait to run as a SIMD group of fragments.

use fearless_simd::{prelude::*, u32x4, u32x8};
use russet_engine::QUADS;
use russet_lanes::{LaneMask, Lanes};

use crate::render::space::{Coverage, EVERY_SAMPLE, MAX_SAMPLES, PIXEL_IN_TILE};

/// The samples of a block's first quad.
pub const QUAD_SAMPLES: Coverage = 0xf * EVERY_SAMPLE;

/// For each set of a quad's lanes, all ones in those lanes.
pub static QUAD_LANES: [[u32; 4]; 16] = {
    let mut table = [[0; 4]; 16];
    let mut entry = 0;
    while entry < 64 {
        table[entry / 4][entry % 4] = (entry as u32 >> 2 >> (entry % 4) & 1).wrapping_neg();
        entry += 1;
    }
    table
};

/// Which of a quad's lanes are in a mask, as an index into [`QUAD_LANES`].
#[inline(always)]
pub fn lanes_of_quad(mask: LaneMask, quad: usize) -> usize {
    (mask >> (4 * quad)) as usize % 16
}

/// From the low byte up: its number within the tile, which of the recent primitives it is from,
/// and the covered lanes of each sample in four bits each.
#[derive(Clone, Copy, Default)]
pub struct Quad(u32);

impl Quad {
    const SAMPLES_SHIFT: usize = 16;

    #[inline(always)]
    pub fn position(self) -> usize {
        usize::from(self.0 as u8)
    }

    #[inline(always)]
    pub fn primitive(self) -> usize {
        usize::from((self.0 >> 8) as u8)
    }

    #[inline(always)]
    fn covered_lanes(self, sample: usize) -> u32 {
        self.0 >> (Self::SAMPLES_SHIFT + 4 * sample) & 0xf
    }
}

#[derive(Default)]
pub struct Quads {
    /// Below a group's worth, but for the moment after a block is added.
    count: usize,
    queue: [Quad; 2 * QUADS],
}

impl Quads {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline(always)]
    pub fn fills_a_group(&self) -> bool {
        self.count >= QUADS
    }

    /// The quads of the next group.
    #[inline(always)]
    pub fn next(&self) -> &[Quad] {
        &self.queue[..self.count.min(QUADS)]
    }

    /// As [`Self::next`], with stale quads to fill the group.
    #[inline(always)]
    pub fn padded(&self) -> &[Quad; QUADS] {
        &self.queue.as_chunks().0[0]
    }

    #[inline(always)]
    pub fn drop_group(&mut self) {
        self.count = self.count.saturating_sub(QUADS);
        self.queue.copy_within(QUADS..QUADS + 4, 0);
    }

    /// Adds those quads of a block that have a covered sample.
    #[inline(always)]
    pub fn push_block(&mut self, block: usize, primitive: usize, coverage: Coverage) {
        /// Moves the four samples' lanes from 16 bits apart to the top 16 bits.
        const GATHER: u64 = 1 << 48 | 1 << 36 | 1 << 24 | 1 << 12;
        let mut count = self.count;
        for quad in 0..4 {
            let samples =
                ((coverage >> (4 * quad) & QUAD_SAMPLES).wrapping_mul(GATHER) >> 48) as u32;
            self.queue[count % (2 * QUADS)] = Quad(
                (4 * block + quad) as u32
                    | (primitive as u32) << 8
                    | samples << Quad::SAMPLES_SHIFT,
            );
            count += usize::from(samples != 0);
        }
        self.count = count;
    }

    /// Every lane of every quad of the next group: the uncovered ones help with derivatives.
    #[inline(always)]
    pub fn threads(&self) -> LaneMask {
        ((1u64 << (4 * self.next().len())) - 1) as LaneMask
    }

    /// For each of the first `samples` samples, the lanes in which it is covered.
    #[inline(always)]
    pub fn covered_lanes(&self, samples: usize) -> [LaneMask; MAX_SAMPLES] {
        let mut covered = [0; MAX_SAMPLES];
        for (sample, lanes) in covered.iter_mut().enumerate().take(samples) {
            for (index, quad) in self.padded().iter().enumerate() {
                *lanes |= quad.covered_lanes(sample) << (4 * index);
            }
            *lanes &= self.threads();
        }
        covered
    }

    /// Gives each lane its pixel's word of a plane, plus `addend`.
    #[inline(always)]
    pub fn gather<S: Simd>(
        &self,
        simd: S,
        plane: &russet_texture::Plane,
        addend: u32,
        lanes: &mut Lanes,
    ) {
        let words = plane.as_chunks::<4>().0;
        for (lanes, [first, second]) in lanes
            .0
            .as_chunks_mut::<8>()
            .0
            .iter_mut()
            .zip(self.padded().as_chunks().0)
        {
            let pair = u32x4::from_slice(simd, &words[first.position()])
                .combine(u32x4::from_slice(simd, &words[second.position()]));
            (pair + addend).store_slice(lanes);
        }
    }

    /// Each lane's X or Y within the tile, plus `origin`.
    #[inline(always)]
    pub fn coordinates<S: Simd>(&self, simd: S, axis: u8, origin: u32, lanes: &mut Lanes) {
        self.gather(simd, &PIXEL_IN_TILE[usize::from(axis) % 2], origin, lanes);
    }
}

/// Gives each lane a bit for each of `masks` that holds it.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, masks: &[LaneMask], lanes: &mut Lanes) {
    let lane_bits = u32x8::from_slice(simd, &[1, 2, 4, 8, 16, 32, 64, 128]);
    for (slice, lanes) in lanes.0.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let mut words = u32x8::splat(simd, 0);
        for (bit, &mask) in masks.iter().enumerate() {
            words |= (lane_bits & mask >> (8 * slice)).min(1) << bit as u32;
        }
        words.store_slice(lanes);
    }
}
