//! Run-time checks of the cells that may be misused.
//!
//! A watched cell behaves as on silicon: a late result arrives only with its wait, and a release
//! clears it. So a lenient run, in which hazards only warn, computes what the hardware would.

use std::collections::BTreeSet;

use russet_isa::apple9::Instruction;
use russet_lanes::{Binary, Cause, Effect, Value};
use russet_lift::{Core, half_of, word_of};

use super::{Footprint, PENDING, RELEASED, Status, Suspect, operand_of};
use crate::operations::Lifter;
use crate::words::{incoming, status};

pub struct Watch {
    cells: BTreeSet<usize>,
    /// What the watched cells of a late result held before the current instruction.
    displaced: Vec<(usize, Value)>,
}

fn cause(suspect: &Suspect, found: Status) -> Cause {
    let register = operand_of(suspect.cell & !1).to_string();
    let register = register.trim_end_matches('l');
    Cause::rule(match (found, suspect.is_write) {
        (RELEASED, _) => format!("reads {register} after its release"),
        (_, false) => format!(
            "reads {register} without waiting for slot {}",
            found.ilog2() + 1
        ),
        (_, true) => format!(
            "writes {register} without waiting for slot {}",
            found.ilog2() + 1
        ),
    })
}

impl Watch {
    pub fn new<'a>(suspects: impl Iterator<Item = &'a Suspect>) -> Self {
        Self {
            cells: suspects.map(|suspect| suspect.cell).collect(),
            displaced: Vec::new(),
        }
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// Performs an instruction's wait and its checks.
    pub fn before(
        &mut self,
        core: &mut Lifter,
        i: &Instruction,
        footprint: &Footprint,
        suspects: &[Suspect],
    ) {
        if footprint.waits_for != 0 {
            self.cells
                .iter()
                .for_each(|&cell| deliver(core, cell, footprint.waits_for));
        }
        for suspect in suspects {
            let mut current = core.b.read_all(status(suspect.cell));
            if !suspect.is_write && footprint.shuffled.contains(&suspect.cell) {
                current = core.through_shuffle(i, current);
            }
            let statuses = (0..Status::BITS)
                .map(|bit| 1 << bit)
                .filter(|bit| suspect.forbidden & bit != 0);
            for found in statuses {
                let is_found = core.b.binary_constant(Binary::Eq, current, found.into());
                core.b
                    .effect_if(is_found, Effect::Hazard(cause(suspect, found)));
            }
        }
        if footprint.completes_on != 0 {
            let late = self.cells.range(footprint.written.clone());
            self.displaced
                .extend(late.map(|&cell| (cell, core.bits(operand_of(cell)))));
        }
    }

    /// Performs an instruction's releases, and holds back its result if that is late.
    pub fn after(&mut self, core: &mut Core, footprint: &Footprint) {
        if self.cells.is_empty() {
            return;
        }
        let [zero, released, written] =
            [0, RELEASED, footprint.completes_on].map(|word| core.b.constant(word.into()));
        for cell in footprint
            .released()
            .filter(|cell| self.cells.contains(cell))
        {
            core.write(operand_of(cell), zero);
            core.b.write(status(cell), released);
        }
        for &cell in self.cells.range(footprint.written.clone()) {
            core.b.write(status(cell), written);
        }
        for (cell, old) in self.displaced.drain(..) {
            let new = core.bits(operand_of(cell));
            core.b.write(incoming(cell), new);
            core.write(operand_of(cell), old);
        }
    }
}

/// Completes a cell in every lane, active or not, in which it is due on one of `slots`.
fn deliver(core: &mut Core, cell: usize, slots: Status) {
    let (b, operand) = (&mut core.b, operand_of(cell));
    let [current, new, whole] =
        [status(cell), incoming(cell), word_of(operand)].map(|word| b.read_all(word));
    let due = b.binary_constant(Binary::And, current, (slots & PENDING).into());
    let is_unaffected = b.binary_constant(Binary::Eq, due, 0);
    let delivered = b.with_half(whole, half_of(operand), new);
    let (whole, remaining) = (
        b.select(is_unaffected, whole, delivered),
        b.binary(Binary::Xor, current, due),
    );
    b.write_all(word_of(operand), whole);
    b.write_all(status(cell), remaining);
}
