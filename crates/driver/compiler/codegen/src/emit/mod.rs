//! Turns an allocated program into bytes: it expands each operation into instructions, gives late
//! results their completion slots, places the waits, and resolves jumps.
//!
//! The instruction table picks the shortest form that has evidence. Operands and hint bits are
//! arranged as the hardware-tested driver arranges them.

mod arithmetic;
mod control;
mod exports;
mod graphics;
mod memory;
mod operands;
mod slots;
mod tidy;

use russet_isa::apple9::{Field, Instruction, Op as IsaOp};
use russet_isa::{EncodeError, Encoded};

use crate::mir::{File, Inst, Operand, Program};
use crate::{Error, Options, Statistics};
pub use arithmetic::is_native_reduction;
use control::Scope;

pub use operands::{Precision, is_float_immediate};
use slots::{Completion, EXPORT_SLOT, Places, Scoreboard};

/// One program's bytes, and what it needs.
pub struct Code {
    pub bytes: Vec<u8>,
    pub export_words: u32,
    pub uniform_words: u32,
    pub statistics: Statistics,
}

/// Whether an instruction may itself carry the wait for what it depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Carry {
    Always,
    /// Only if it is the last to read the results that it waits for.
    AtLastUse,
    Never,
}

/// What an instruction does to the places that completion slots guard.
#[derive(Clone, Copy)]
struct Hazards {
    reads: Places,
    /// Those of `reads` that something later reads too.
    keeps: Places,
    writes: Places,
    carry: Carry,
    completion: Completion,
    /// Slots to wait for in any case.
    after: u8,
}

impl Hazards {
    fn new(dest: Option<Operand>, sources: &[Operand], carry: Carry) -> Self {
        Self {
            reads: Places::of(sources),
            keeps: Places::of(sources.iter().filter(|s| s.is_register() && !s.last_use)),
            writes: Places::of(&dest),
            carry,
            completion: match dest {
                Some(dest) if dest.file == File::Export => Completion::Fixed(EXPORT_SLOT),
                _ => Completion::AtOnce,
            },
            after: 0,
        }
    }

    fn of(inst: &Inst, carry: Carry) -> Self {
        Self::new(inst.dest, &inst.sources, carry)
    }

    fn completing(self, completion: Completion) -> Self {
        Self { completion, ..self }
    }
}

struct Emitter<'a> {
    options: &'a Options,
    bytes: Vec<u8>,
    scoreboard: Scoreboard,

    scopes: Vec<Scope<'a>>,
    statistics: Statistics,
}

type Emitted = Result<(), Error>;

pub fn emit(program: Program, options: &Options) -> Result<Code, Error> {
    let (insts, export_words) = exports::place_exports(tidy::tidy(program.insts))?;
    let mut emitter = Emitter {
        options,
        bytes: Vec::with_capacity(8 * insts.len()),
        scoreboard: Scoreboard::default(),

        scopes: Vec::new(),
        statistics: Statistics::default(),
    };
    for (position, inst) in insts.iter().enumerate() {
        match inst.op.is_control() {
            true => emitter.control(inst, &insts[position + 1..])?,
            false => emitter.arithmetic(inst)?,
        }
        emitter.finish_result(inst)?;
    }

    emitter.after_everything(Instruction::new(IsaOp::Stop, &[]))?;
    let operands = insts.iter().flat_map(Inst::operands);
    let uniforms = operands.filter(|operand| operand.file == File::Uniform);
    Ok(Code {
        export_words,
        uniform_words: uniforms
            .map(|u| u.index + u32::from(u.words))
            .max()
            .unwrap_or(0),
        statistics: Statistics {
            bytes: emitter.bytes.len() as u32,
            ..emitter.statistics
        },
        bytes: emitter.bytes,
    })
}

fn encode(instruction: &Instruction) -> Result<Encoded, Error> {
    instruction
        .encode()
        .map_err(|cause: EncodeError| Error::Internal {
            pass: "encoding",
            cause: format!("{cause}, in `{instruction:?}`"),
        })
}

impl Emitter<'_> {
    fn append(&mut self, encoded: Encoded) {
        self.bytes.extend_from_slice(encoded.bytes());
        self.statistics.instructions += 1;
    }

    /// Emits an instruction that has no hazards.
    fn put(&mut self, instruction: Instruction) -> Emitted {
        self.append(encode(&instruction)?);
        Ok(())
    }

    fn wait(&mut self, slots: u8) -> Emitted {
        if slots == 0 {
            return Ok(());
        }
        self.scoreboard.retire(slots);
        self.statistics.waits += 1;
        self.put(Instruction::new(IsaOp::Wait, &[]).with(Field::Wait, slots))
    }

    fn after_everything(&mut self, instruction: Instruction) -> Emitted {
        self.wait(self.scoreboard.busy())?;
        self.put(instruction)
    }

    /// Emits an instruction after the waits that it needs.
    fn issue(&mut self, instruction: Instruction, hazards: Hazards) -> Emitted {
        self.issue_on(|_| instruction, hazards)
    }

    /// The same for an instruction that names the slot on which it completes.
    fn issue_on(&mut self, build: impl FnOnce(u8) -> Instruction, hazards: Hazards) -> Emitted {
        let mut waits = hazards.after | self.scoreboard.conflicts(hazards.reads, hazards.writes);
        let slot = self.scoreboard.choose(hazards.completion, &mut waits);
        let instruction = build(slot);
        let may_carry = match hazards.carry {
            Carry::Always => true,
            Carry::AtLastUse => self.scoreboard.conflicts(hazards.keeps, Places::NONE) == 0,
            Carry::Never => false,
        };
        let carrying =
            (waits != 0 && may_carry).then(|| instruction.with(Field::Wait, waits).encode());
        if let Some(Ok(encoded)) = carrying {
            self.scoreboard.retire(waits);
            self.append(encoded);
        } else {
            self.wait(waits)?;
            self.put(instruction)?;
        }
        self.scoreboard
            .start(slot, hazards.completion, hazards.reads, hazards.writes);
        Ok(())
    }

    /// Emits an instruction whose result comes late, on the slot that its `slot` field names.
    fn issue_late(&mut self, instruction: Instruction, hazards: Hazards) -> Emitted {
        self.issue_on(|slot| instruction.with(Field::Slot, slot), hazards)
    }
}
