//! Turns the compiler's IR into Apple9 (M4, A18 Pro) machine code.
//!
//! [`compile`] is a flat list of passes, each close to linear in the size of the shader:
//!
//! | Pass | Job |
//! |---|---|
//! | `lower` | Splits the intrinsics that are several instructions, before the optimiser runs |
//! | `select` | Chooses operations and operands, and moves invariant work to a preamble |
//! | `schedule` | Issues loads early |
//! | `allocate` | Assigns registers, and spills |
//! | `check` | Proves the allocation right, if asked to |
//! | `emit` | Assigns completion slots and export words, places waits and jumps, and encodes |
#![forbid(unsafe_code)]

mod allocate;
mod check;
mod emit;
mod interface;
mod lower;
mod mir;
mod schedule;
mod select;

use russet_ir::Shader;

use allocate::Allocation;
pub use interface::{Binary, Error, Options, Statistics};
use mir::{Program, REGISTERS};
use select::{Facts, UniformFile};

/// The most operands that one operation has at once, with room for their alignment.
const MIN_REGISTERS: u32 = 16;
/// A launch program gives the frame's size in 16 bits.
const MAX_FRAME_BYTES: u32 = 0xfff0;
const FRAME_ALIGNMENT_BYTES: u32 = 16;

/// Optimises a shader that holds only machine-level intrinsics, and generates its code.
pub fn compile(mut shader: Shader, options: &Options) -> Result<Binary, Error> {
    lower::lower(&mut shader, options)?;
    russet_ir::optimize(&mut shader);
    let facts = Facts::new(&shader);
    let (main, preamble) = select_programs(&shader, &facts, options)?;

    let budget = u32::from(options.register_budget).clamp(MIN_REGISTERS, REGISTERS);
    let main = allocate_registers(main, budget, &facts, options)?;
    within_limit(
        "words of spilled values",
        main.frame_words,
        facts.spill_limit(),
    )?;
    let frame_words = facts.frame_words.max(main.frame_words);
    let frame_bytes = frame_words.saturating_mul(4);
    within_limit("bytes of private memory", frame_bytes, MAX_FRAME_BYTES)?;

    let registers = main.program.registers;
    let main = emit::emit(main.program, options)?;
    let mut binary = Binary {
        code: main.bytes,
        preamble_offset: None,
        registers,
        frame_bytes: frame_bytes.next_multiple_of(FRAME_ALIGNMENT_BYTES),
        export_words: main.export_words,
        uniform_words: main.uniform_words,
        statistics: main.statistics,
    };
    if let Some(preamble) = preamble {
        let preamble = emit::emit(preamble.program, options)?;
        binary.preamble_offset = Some(binary.code.len() as u32);
        binary.code.extend(preamble.bytes);
        binary.uniform_words = binary.uniform_words.max(preamble.uniform_words);
        binary.statistics.preamble_instructions = preamble.statistics.instructions;
    }
    Ok(binary)
}

/// The main program, and any preamble with its registers. A preamble has no frame, so one that
/// would spill is given up.
fn select_programs(
    shader: &Shader,
    facts: &Facts,
    options: &Options,
) -> Result<(Program, Option<Allocation>), Error> {
    if let Some(first_free_word) = options.first_free_uniform {
        let mut uniforms = UniformFile::new(first_free_word.into());
        let main = select::select_main(shader, facts, Some(&mut uniforms))?;
        let Some(preamble) = uniforms.select(shader, facts)? else {
            return Ok((main, None));
        };
        if let Some(preamble) = without_spilling(&preamble, REGISTERS, options)? {
            return Ok((main, Some(preamble)));
        }
    }
    Ok((select::select_main(shader, facts, None)?, None))
}

fn without_spilling(
    program: &Program,
    budget: u32,
    options: &Options,
) -> Result<Option<Allocation>, Error> {
    let scheduled = schedule::schedule(program);
    checked(scheduled, budget, options, |program| {
        Ok(allocate::fit(program, budget))
    })
}

/// Scheduling lengthens live ranges, so a program that is short of registers goes without.
fn allocate_registers(
    program: Program,
    budget: u32,
    facts: &Facts,
    options: &Options,
) -> Result<Allocation, Error> {
    if let Some(allocation) = without_spilling(&program, budget, options)? {
        return Ok(allocation);
    }
    let spill = |program| allocate::fit_or_spill(program, budget, facts.first_spill_word).map(Some);
    Ok(checked(program, budget, options, spill)?.expect("spilling always allocates"))
}

fn checked(
    program: Program,
    budget: u32,
    options: &Options,
    allocate: impl FnOnce(Program) -> Result<Option<Allocation>, Error>,
) -> Result<Option<Allocation>, Error> {
    let original = options.check.then(|| program.clone());
    let allocation = allocate(program)?;
    if let (Some(original), Some(allocation)) = (original, &allocation) {
        check::check(&original, allocation, budget).map_err(|cause| Error::Internal {
            pass: "register allocation",
            cause,
        })?;
    }
    Ok(allocation)
}

fn within_limit(what: &'static str, needed: u32, limit: u32) -> Result<(), Error> {
    match needed <= limit {
        true => Ok(()),
        false => Err(Error::Limit {
            what,
            needed,
            limit,
        }),
    }
}
