//! What the GPU has done since it was last asked.

use rustc_hash::FxHashSet;

use crate::fault::{Fault, Unit};

/// Later warnings are dropped, so a broken client cannot fill the log or memory.
const MOST_WARNINGS: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub renders: u64,
    pub dispatches: u64,
    pub partial_renders: u64,
    /// Machine instructions, counted once for each SIMD group that executes them.
    pub instructions: u64,
    /// Those of the vertex and fragment shaders of draws.
    pub draw_instructions: u64,
    /// Those of `draw_instructions` that interpolate, export, pack, access the tile or wait.
    pub interface_instructions: u64,
    pub faults: u64,
    /// Each place is warned of once.
    pub warnings: u64,
}

#[derive(Default)]
pub struct Report {
    pub statistics: Statistics,
    pub warnings: Vec<Fault>,
    warned: FxHashSet<(Unit, u64)>,
}

impl Report {
    pub fn is_news(&self, unit: Unit, at: u64) -> bool {
        self.warned.len() < MOST_WARNINGS && !self.warned.contains(&(unit, at))
    }

    pub fn warn(&mut self, warning: Fault) {
        if self.is_news(warning.unit(), warning.at().0) {
            self.warned.insert((warning.unit(), warning.at().0));
            self.statistics.warnings += 1;
            self.warnings.push(warning);
        }
    }
}
