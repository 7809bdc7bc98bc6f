//! Merges virtual registers that copies relate, so that those copies cost nothing.
//!
//! A *cell* is a set of virtual registers, never live at once, that will share one real register.
//! A *bundle* is a run of consecutive cells that will take consecutive registers. Both are named
//! by a virtual register: the cell's representative, and that of the bundle's first cell.

use std::ops::Range;

use super::liveness::{LiveRange, live_ranges};
use crate::mir::{Op, Program};

/// How much more often code one loop deeper is taken to run.
const LOOP_WEIGHT: f32 = 8.0;

/// What a bundle needs, kept at its first cell.
#[derive(Clone, Copy)]
pub struct Needs {
    pub words: u8,
    pub even: bool,
    pub low: bool,
    /// Reads and writes, weighted by loop depth.
    pub uses: f32,
    /// The lowest virtual register in the bundle.
    pub oldest: u32,
}

pub struct Bundles {
    parent: Vec<u32>,
    /// For a representative, the first cell of its bundle.
    first: Vec<u32>,
    needs: Vec<Needs>,
    /// For a representative, the live range of the whole cell.
    pub ranges: Vec<LiveRange>,
    /// The number of points in the program.
    pub points: usize,
}

impl Bundles {
    /// With `crowd_low`, a merge may confine a bundle to the low registers.
    pub fn new(program: &mut Program, crowd_low: bool) -> Self {
        let registers = 0..program.registers;
        let scalar = |oldest| Needs {
            words: 1,
            even: false,
            low: false,
            uses: 0.0,
            oldest,
        };
        let mut bundles = Self {
            ranges: live_ranges(program),
            parent: registers.clone().collect(),
            first: registers.clone().collect(),
            needs: registers.map(scalar).collect(),
            points: 2 * program.insts.len(),
        };
        bundles.find_tuples(program);
        let mut copies = bundles.weigh(program);
        // Stable, so that copies of one weight are tried in program order.
        copies.sort_by(|a, b| b.2.total_cmp(&a.2));
        for (dest, source, _) in copies {
            bundles.merge(dest, source, crowd_low);
        }
        bundles
    }

    pub fn register_count(&self) -> usize {
        self.parent.len()
    }

    /// The representative of a register's cell.
    pub fn cell(&self, mut register: usize) -> usize {
        while self.parent[register] as usize != register {
            register = self.parent[register] as usize;
        }
        register
    }

    /// Every bundle that is live somewhere.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.parent.len()).filter(|&register| {
            self.parent[register] as usize == register
                && self.first[register] as usize == register
                && !self.ranges[register].is_empty()
        })
    }

    pub fn needs(&self, bundle: usize) -> Needs {
        self.needs[bundle]
    }

    pub fn cells(&self, bundle: usize) -> Range<usize> {
        bundle..bundle + usize::from(self.needs[bundle].words)
    }

    fn find_tuples(&mut self, program: &Program) {
        for operand in program.insts.iter().flat_map(|inst| inst.operands()) {
            if operand.is_register() && operand.words > 1 {
                let bundle = operand.index as usize;
                self.needs[bundle].words = operand.words;
                // Only even pairs are known to work as addresses and wide results.
                self.needs[bundle].even = operand.words == 2;
                let cells = self.cells(bundle);
                self.first[cells].fill(operand.index);
            }
        }
    }

    /// Totals each bundle's uses, and returns the copies between registers with their weights.
    fn weigh(&mut self, program: &Program) -> Vec<(usize, usize, f32)> {
        let mut copies = Vec::new();
        let (mut depth, mut weight) = (0, 1.0);
        for inst in &program.insts {
            if let Op::Loop | Op::EndLoop = inst.op {
                depth += if inst.op == Op::Loop { 1 } else { -1 };
                weight = LOOP_WEIGHT.powi(depth.min(8));
            }
            let low = inst.needs_low_registers();
            for operand in inst.operands().filter(|operand| operand.is_register()) {
                let needs = &mut self.needs[self.first[operand.index as usize] as usize];
                needs.low |= low;
                needs.uses += weight;
            }
            if let Some((dest, source)) = inst.as_copy()
                && dest.is_register()
                && source.is_register()
            {
                copies.push((dest.index as usize, source.index as usize, weight));
            }
        }
        copies
    }

    /// Lays one register's bundle inside the other's so that the two share a cell, if it fits.
    fn merge(&mut self, a: usize, b: usize, crowd_low: bool) {
        let mut sides = [a, b].map(|register| {
            let cell = self.cell(register);
            (self.first[cell] as usize, cell - self.first[cell] as usize)
        });
        // Between equals the longer range survives, which keeps chains of parents short.
        sides.sort_by_key(|&(bundle, _)| (self.needs[bundle].words, self.ranges[bundle].len()));
        let [(inner, inner_word), (outer, outer_word)] = sides;
        let (guest, host) = (self.needs[inner], self.needs[outer]);
        let Some(offset) = outer_word.checked_sub(inner_word) else {
            return;
        };
        let pairs = self.cells(inner).zip(outer + offset..);
        let fits = inner != outer
            && offset + usize::from(guest.words) <= usize::from(host.words)
            && !(guest.even && offset % 2 == 1)
            && (crowd_low || guest.low == host.low)
            && !(pairs.clone()).any(|(from, to)| overlap(&self.ranges[from], &self.ranges[to]));
        if !fits {
            return;
        }
        for (from, to) in pairs {
            self.parent[from] = to as u32;
            for span in std::mem::take(&mut self.ranges[from]) {
                let place = self.ranges[to].partition_point(|other| other.start > span.start);
                self.ranges[to].insert(place, span);
            }
        }
        self.needs[outer] = Needs {
            words: host.words,
            even: host.even || guest.even,
            low: host.low || guest.low,
            uses: host.uses + guest.uses,
            oldest: host.oldest.min(guest.oldest),
        };
    }
}

fn overlap(short: &LiveRange, long: &LiveRange) -> bool {
    short.iter().any(|span| {
        let first_before_end = long.partition_point(|other| other.start >= span.end);
        (long.get(first_before_end)).is_some_and(|other| other.end > span.start)
    })
}
