//! The state words of an Apple9 lane, above those of its registers and exports.

use russet_lanes::Word;

const FIRST_PREDICATE: u16 = 512;
const FIRST_STATUS: u16 = 1024;
const FIRST_INCOMING: u16 = 2048;

/// How many levels of the mask stack must be popped before the lane is active.
pub const DEPTH: Word = Word::State(FIRST_STATUS - 1);

pub fn predicate(number: u32) -> Word {
    Word::State(FIRST_PREDICATE + number as u16)
}

/// The [`crate::hazards::Status`] of a cell that is checked at run time.
pub fn status(cell: usize) -> Word {
    Word::State(FIRST_STATUS + cell as u16)
}

/// What such a cell will hold once its slot has been waited for.
pub fn incoming(cell: usize) -> Word {
    Word::State(FIRST_INCOMING + cell as u16)
}
