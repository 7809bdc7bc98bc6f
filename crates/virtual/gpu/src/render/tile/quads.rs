//! The quads that make up one SIMD group of fragments.

use russet_engine::QUADS;
use russet_lanes::{LaneMask, Lanes};

use crate::render::space::{BLOCK_PIXELS, Coverage, EVERY_SAMPLE, MAX_SAMPLES, PIXEL_IN_TILE};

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

#[derive(Clone, Copy, Default)]
pub struct Quads {
    pub count: usize,
    /// Each quad's number within the tile. Those past the count are stale.
    pub positions: [u8; QUADS],
    /// Which of the recent primitives each quad is from.
    pub primitives: [u8; QUADS],
    /// Each four quads, as if they were a block.
    coverage: [Coverage; 2],
}

impl Quads {
    #[inline(always)]
    pub fn clear(&mut self) {
        (self.count, self.coverage) = (0, [0; 2]);
    }

    /// `coverage` lies within [`QUAD_SAMPLES`]. A quad with none is not added.
    #[inline(always)]
    pub fn push(&mut self, position: u8, primitive: u8, coverage: Coverage) {
        let index = self.count % QUADS;
        (self.positions[index], self.primitives[index]) = (position, primitive);
        self.coverage[index / 4] |= coverage << (4 * (index % 4));
        self.count += usize::from(coverage != 0);
    }

    /// Adds the four quads of a block, to a group that has none or four.
    #[inline(always)]
    pub fn push_block(&mut self, first_position: u8, primitive: u8, coverage: Coverage) {
        let half = self.count / 4 % 2;
        self.positions.as_chunks_mut().0[half] = [0, 1, 2, 3].map(|quad| first_position + quad);
        self.primitives.as_chunks_mut().0[half] = [primitive; 4];
        self.coverage[half] = coverage;
        self.count += 4;
    }

    /// Every lane of every quad: the uncovered ones help with derivatives.
    #[inline(always)]
    pub fn threads(&self) -> LaneMask {
        ((1u64 << (4 * self.count)) - 1) as LaneMask
    }

    /// For each sample, the lanes in which it is covered.
    #[inline(always)]
    pub fn covered_lanes(&self) -> [LaneMask; MAX_SAMPLES] {
        std::array::from_fn(|sample| {
            let half =
                |half: usize| u32::from((self.coverage[half] >> (BLOCK_PIXELS * sample)) as u16);
            half(0) | half(1) << BLOCK_PIXELS
        })
    }

    /// Each lane's X or Y within the tile, plus `origin`.
    #[inline(always)]
    pub fn coordinates(&self, axis: u8, origin: u32, lanes: &mut Lanes) {
        let quads = PIXEL_IN_TILE[usize::from(axis) % 2].as_chunks::<4>().0;
        for (lanes, &position) in lanes
            .0
            .as_chunks_mut::<4>()
            .0
            .iter_mut()
            .zip(&self.positions)
        {
            let [a, b, c, d] = quads[usize::from(position)];
            *lanes = [a + origin, b + origin, c + origin, d + origin];
        }
    }
}

/// Gives each lane a bit for each of `masks` that holds it.
#[inline(always)]
pub fn transpose(masks: &[LaneMask], lanes: &mut Lanes) {
    for (quad, lanes) in lanes.0.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let mut words = [0; 4];
        for (bit, &mask) in masks.iter().enumerate() {
            let present = &QUAD_LANES[lanes_of_quad(mask, quad)];
            (0..4).for_each(|lane| words[lane] |= present[lane] & 1 << bit);
        }
        *lanes = words;
    }
}
