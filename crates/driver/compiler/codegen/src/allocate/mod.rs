//! Register allocation.
//!
//! Each round finds live ranges, merges registers that a copy relates into bundles, and gives
//! each bundle the lowest free registers. Bundles that find none move to the private frame, and
//! the next round places the short-lived temporaries that this leaves.
//!
//! Liveness follows the path of one lane, not the order in which the hardware runs both arms of
//! an `if`: an instruction changes and releases registers in its active lanes only.

mod bundles;
mod colour;
mod liveness;
mod spill;

use crate::Error;
use crate::mir::{File, Part, Program};
use bundles::Bundles;
use colour::{Order, colour};
use spill::Spiller;

/// Registers that the first round of spilling leaves free for the temporaries that it makes.
const TEMPORARY_HEADROOM: u32 = 3;

/// Ties an instruction of the allocated program to the program that went in.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub inst: u32,
    /// A copy to or from the frame, made for that instruction.
    pub inserted: bool,
}

/// A program with real registers. Copies that have become needless are still in it.
pub struct Allocation {
    pub program: Program,
    pub origins: Vec<Origin>,
    /// The end of the frame words that hold spilled values, or zero.
    pub frame_words: u32,
}

/// Allocates `budget` registers, if that needs no spilling.
pub fn fit(mut program: Program, budget: u32) -> Option<Allocation> {
    let bundles = Bundles::new(&mut program, true);
    let registers = colour(&bundles, budget, Order::Position).ok()?;
    let origins = spill::identity(&program);
    Some(assign(program, &registers, origins, 0))
}

/// Allocates `budget` registers, spilling to the frame from `first_frame_word` on.
pub fn fit_or_spill(
    mut program: Program,
    budget: u32,
    first_frame_word: u32,
) -> Result<Allocation, Error> {
    // A save reads the whole of a register.
    for dest in program
        .insts
        .iter_mut()
        .filter_map(|inst| inst.dest.as_mut())
    {
        if dest.part == Part::Low {
            dest.part = Part::ZeroExtended;
        }
    }
    let mut spiller = Spiller::new(&program);
    let mut headroom = TEMPORARY_HEADROOM;
    loop {
        let bundles = Bundles::new(&mut program, false);
        let by_density = Order::Density {
            first_temporary: spiller.first_temporary,
        };
        let attempt = colour(&bundles, budget, Order::Position)
            .or_else(|_| colour(&bundles, budget - headroom, by_density));
        match attempt {
            Ok(registers) => {
                let (origins, frame_words) = spiller.finish(&mut program, first_frame_word);
                return Ok(assign(program, &registers, origins, frame_words));
            }
            Err(losers) => spiller.spill(&mut program, &bundles, &losers)?,
        }
        headroom = 0;
    }
}

fn assign(
    mut program: Program,
    registers: &[u8],
    origins: Vec<Origin>,
    frame_words: u32,
) -> Allocation {
    let mut end = 0;
    for operand in program.insts.iter_mut().flat_map(|i| i.operands_mut()) {
        if operand.file == File::Register {
            operand.index = registers[operand.index as usize].into();
            end = end.max(operand.index + u32::from(operand.words));
        }
    }
    program.registers = end;
    Allocation {
        program,
        origins,
        frame_words,
    }
}
