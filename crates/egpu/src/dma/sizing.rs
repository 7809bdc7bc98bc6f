//! Decides whether a small request gets a whole block or only its own pages.
//!
//! Blocks save host calls when requests cluster, and waste the budget when they scatter. *Locality*
//! is the share of recent requests whose block already had a window, and *pressure* the share of the
//! byte budget in use. Pressure over locality estimates what covering the whole working set with
//! blocks would take, so blocks are used while that is at most half of the budget.

/// The size and alignment of a large window.
pub const BLOCK_BYTES: u64 = 256 << 10;

/// Below this pressure blocks are always used, which bounds what a wrong first guess costs.
const TRIAL_PRESSURE: f64 = 1.0 / 32.0;
/// At four requests to a block, blocks are used at any pressure.
const DENSE_LOCALITY: f64 = 0.75;
const REQUESTS_REMEMBERED: f64 = 128.0;

#[derive(Default)]
pub struct Sizing {
    locality: f64,
}

impl Sizing {
    pub fn observe(&mut self, block_had_a_window: bool) {
        self.locality += (f64::from(block_had_a_window) - self.locality) / REQUESTS_REMEMBERED;
    }

    pub fn wants_block(&self, pressure: f64) -> bool {
        pressure < TRIAL_PRESSURE || self.locality >= DENSE_LOCALITY.min(2.0 * pressure)
    }
}
