//! Mistakes that silicon would not report: a missing wait, and a read of a released register.
//!
//! Each 16-bit half of a register or an export is a *cell* with a [`Status`] in each lane.
//! [`crate::flow`] finds the statuses that a cell may have at each instruction. Only a cell that may
//! be misused is tracked at run time, so clean code pays nothing.

mod footprint;
mod watch;

use russet_isa::apple9::{EXPORT_WORDS, REGISTER_WORDS, SLOTS};
use russet_isa::{File, Operand, Size};

pub use footprint::{Footprint, result_halves};
pub use watch::Watch;

/// Bit n - 1 is set while a result is due on slot n.
pub type Status = u8;
const PENDING: Status = (1 << SLOTS) - 1;
const RELEASED: Status = 1 << SLOTS;

const REGISTER_CELLS: usize = 2 * REGISTER_WORDS as usize;
const CELLS: usize = REGISTER_CELLS + 2 * EXPORT_WORDS as usize;

fn operand_of(cell: usize) -> Operand {
    match cell.checked_sub(REGISTER_CELLS) {
        None => Operand::new(File::Register, Size::Half, cell as u32),
        Some(half) => Operand::new(File::Export, Size::Half, half as u32),
    }
}

/// A cell that an instruction may misuse, with the statuses that would make it a mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Suspect {
    cell: usize,
    forbidden: Status,
    is_write: bool,
}

/// Every status that each cell may have, in some lane.
#[derive(Clone, PartialEq)]
pub struct Statuses([Status; CELLS]);

impl Statuses {
    pub const CLEAN: Self = Self([0; CELLS]);

    pub fn join(&mut self, other: &Self) {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(status, more)| *status |= more);
    }

    pub fn wait(&mut self, slots: Status) {
        if slots != 0 {
            self.0.iter_mut().for_each(|status| *status &= !slots);
        }
    }

    /// Steps over an instruction, after its wait, and adds what it may misuse to `suspects`.
    pub fn execute(&mut self, footprint: &Footprint, suspects: &mut Vec<Suspect>) {
        // A late result owns its registers until the wait. Exports complete in order.
        let overwritten = footprint
            .written
            .clone()
            .filter(|&cell| cell < REGISTER_CELLS);
        let uses = footprint
            .read()
            .map(|cell| (cell, false))
            .chain(overwritten.map(|cell| (cell, true)));
        for (cell, is_write) in uses {
            let forbidden = self.0[cell]
                & if is_write {
                    PENDING
                } else {
                    PENDING | RELEASED
                };
            if forbidden == 0 {
                continue;
            }
            match suspects
                .iter_mut()
                .find(|known| (known.cell, known.is_write) == (cell, is_write))
            {
                Some(known) => known.forbidden |= forbidden,
                None => suspects.push(Suspect {
                    cell,
                    forbidden,
                    is_write,
                }),
            }
        }
        footprint
            .released()
            .for_each(|cell| self.0[cell] = RELEASED);
        self.0[footprint.written.clone()].fill(footprint.completes_on);
    }
}
