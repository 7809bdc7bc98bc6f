//! Decides whether a small request gets a whole block or only its own pages.
//!
//! Blocks save host calls when requests cluster, and waste the budget when they scatter. *Locality*
//! is the share of recent requests whose block already had a window. Scattered requests have some by
//! *chance*, which is measured by looking at a block a little way off in the same manner.

/// The size and alignment of a large window.
pub const BLOCK_BYTES: u64 = 256 << 10;

/// Below this pressure blocks are always used, which bounds what a wrong first guess costs.
const TRIAL_PRESSURE: f64 = 1.0 / 32.0;
/// At three requests to a block, blocks are used at any pressure.
const DENSE_LOCALITY: f64 = 2.0 / 3.0;
const REQUESTS_REMEMBERED: f64 = 128.0;
/// Past any cluster, but in memory that the guest uses alike.
const CONTROL_DISTANCE_BLOCKS: u64 = 64;

#[derive(Default)]
pub struct Sizing {
    locality: f64,
    chance: f64,
}

impl Sizing {
    pub fn observe(&mut self, block: u64, has_window: impl Fn(u64) -> bool) {
        let control = block + CONTROL_DISTANCE_BLOCKS;
        for (share, block) in [(&mut self.locality, block), (&mut self.chance, control)] {
            *share += (f64::from(has_window(block)) - *share) / REQUESTS_REMEMBERED;
        }
    }

    /// Both are shares of the byte budget: `pressure` is in use, and `cover` is what the blocks
    /// that have a window would take whole.
    pub fn wants_block(&self, pressure: f64, cover: f64) -> bool {
        // Cover over locality estimates what blocks for the whole working set would take.
        let all_would_fit = cover <= self.locality;
        let is_clustered = self.locality - self.chance >= DENSE_LOCALITY.min(2.0 * pressure);
        pressure < TRIAL_PRESSURE || all_would_fit || is_clustered
    }
}
