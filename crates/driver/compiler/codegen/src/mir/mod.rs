//! The machine IR: a flat list of Apple9 operations, with control flow as structured markers.
//!
//! Before allocation a register operand names a virtual register, and a tuple is a run of
//! consecutive ones. Only [`Op::Copy`] writes a virtual register that has another definition.
//! After allocation the same fields hold real register numbers and frame words.

mod op;

use std::ops::Range;

use smallvec::SmallVec;

pub use op::*;

/// Registers that a lane has.
pub const REGISTERS: u32 = 96;
/// Registers that a six-bit field reaches.
pub const LOW_REGISTERS: u32 = 64;
/// Words in the uniform file.
pub const UNIFORM_WORDS: u32 = 256;
/// Words of the private frame that the spill instructions reach.
pub const SPILL_WORDS: u32 = 1024;

pub const SIGN_BIT: u32 = 1 << 31;
/// Adding this changes no float, so an addition of it is a conversion.
pub const NEGATIVE_ZERO: Operand = Operand::immediate(SIGN_BIT);

/// Which bits of a register an operand is. The allocator deals in whole registers only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// As a destination, it leaves a high half that must not be read.
    Low,
    High,
    /// A destination that is written in its low half, with the high half cleared.
    ZeroExtended,
}

/// Where an operand lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Register,
    Uniform,
    /// The operand's index is its bits.
    Immediate,
    /// A word of the private frame.
    Frame,
    Export,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub file: File,
    pub index: u32,
    pub words: u8,
    pub part: Part,
    pub negate: bool,
    pub absolute: bool,
    /// No lane that runs the instruction reads this register again. Set by the allocator.
    pub last_use: bool,
}

impl Operand {
    pub const fn new(file: File, index: u32) -> Self {
        Self {
            file,
            index,
            words: 1,
            part: Part::Whole,
            negate: false,
            absolute: false,
            last_use: false,
        }
    }

    pub const fn immediate(bits: u32) -> Self {
        Self::new(File::Immediate, bits)
    }

    pub const fn uniform(word: u32) -> Self {
        Self::new(File::Uniform, word)
    }

    pub const fn with_words(self, words: u8) -> Self {
        Self { words, ..self }
    }

    /// One word of a tuple.
    pub const fn word(self, word: u32) -> Self {
        Self::new(self.file, self.index + word)
    }

    pub fn is_register(&self) -> bool {
        self.file == File::Register
    }

    pub fn is_immediate(&self) -> bool {
        self.file == File::Immediate
    }

    pub fn same_place(&self, other: &Self) -> bool {
        (self.file, self.index) == (other.file, other.index)
    }

    /// The words that the operand covers in `file`; none if it lives elsewhere.
    pub fn span(&self, file: File) -> Range<usize> {
        if self.file != file {
            return 0..0;
        }
        self.index as usize..self.index as usize + usize::from(self.words)
    }
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub saturate: bool,
    pub dest: Option<Operand>,
    pub sources: SmallVec<[Operand; 4]>,
}

impl Inst {
    pub fn new(op: Op, dest: Option<Operand>, sources: &[Operand]) -> Self {
        Self {
            op,
            saturate: false,
            dest,
            sources: SmallVec::from_slice(sources),
        }
    }

    pub fn marker(op: Op) -> Self {
        Self::new(op, None, &[])
    }

    pub fn copy(dest: Operand, source: Operand) -> Self {
        Self::new(Op::Copy, Some(dest), &[source])
    }

    /// The destination and the source, if this is a copy.
    pub fn as_copy(&self) -> Option<(Operand, Operand)> {
        Some((self.dest.filter(|_| self.op == Op::Copy)?, self.sources[0]))
    }

    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.dest.iter().chain(&self.sources)
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.dest.iter_mut().chain(&mut self.sources)
    }

    pub fn registers_written(&self) -> Range<usize> {
        self.dest.map_or(0..0, |dest| dest.span(File::Register))
    }

    pub fn registers_read(&self) -> impl Iterator<Item = usize> {
        let sources = self.sources.iter();
        sources.flat_map(|source| source.span(File::Register))
    }

    /// Whether the instruction's register fields are six bits wide.
    pub fn needs_low_registers(&self) -> bool {
        match self.op {
            Op::Copy => self.sources[0].is_immediate() && self.sources[0].index > MAX_INTEGER,
            Op::Sample { .. } => self.sources[0].is_immediate(),
            _ if self.dest.is_some_and(|dest| dest.part != Part::Whole) => true,
            op => op.needs_low_registers(),
        }
    }
}

/// A main program or a preamble.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub insts: Vec<Inst>,
    /// How many register numbers are in use.
    pub registers: u32,
}

impl Program {
    /// A new run of virtual registers.
    pub fn fresh(&mut self, words: u8) -> Operand {
        let first = self.registers;
        self.registers += u32::from(words);
        Operand::new(File::Register, first).with_words(words)
    }
}
