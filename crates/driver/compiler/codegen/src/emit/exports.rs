//! Allocates export words.
//!
//! Texture and image parameters take turns in a window at the bottom, where their instructions can
//! name them. Above it come one pair for coverage and depth, and then a word for each vertex
//! output, which must keep its value until the program ends.

use russet_isa::apple9::EXPORT_WORDS;

use crate::Error;
use crate::mir::{File, Inst, Op, Operand};

/// The words that a texture instruction can name.
const WIDE_WINDOW: u32 = 32;
/// The words that a block store can name. It also leaves room for every vertex output.
const NARROW_WINDOW: u32 = 16;

pub struct Exports {
    window: u32,
    next_in_window: u32,
    first_output: u32,
    /// The output slot of each word from `first_output` on.
    outputs: Vec<u8>,
}

/// The aligned run of words that an instruction reads its parameters from.
fn parameter_words(inst: &Inst) -> u32 {
    match inst.op {
        Op::Sample { sample, .. } => (sample.parameters.ilog2() + 1).next_power_of_two(),
        Op::StoreImage { .. } => inst.sources.len() as u32 - 1,
        Op::StoreBlock { .. } => inst.sources.len() as u32,
        _ => 0,
    }
}

impl Exports {
    pub fn new(insts: &[Inst]) -> Result<Self, Error> {
        let (mut wanted, mut limit, mut pair, mut outputs) = (0, WIDE_WINDOW, 0, 0);
        for inst in insts {
            wanted += parameter_words(inst);
            match inst.op {
                Op::WriteCoverage { .. } | Op::WriteDepthStencil { .. } => pair = 2,
                Op::StoreBlock { .. } => limit = NARROW_WINDOW,
                Op::StoreVertexOutput { .. } => (limit, outputs) = (NARROW_WINDOW, outputs + 1),
                _ => {}
            }
        }
        let window = wanted.min(limit);
        crate::within_limit("export words", window + pair + outputs, EXPORT_WORDS)?;
        Ok(Self {
            window,
            next_in_window: 0,
            first_output: window + pair,
            outputs: Vec::new(),
        })
    }

    /// Taking words in turn lets several texture reads be in flight.
    pub fn parameters(&mut self, inst: &Inst) -> Operand {
        let words = parameter_words(inst);
        let first = self.next_in_window.next_multiple_of(words);
        let first = if first + words > self.window {
            0
        } else {
            first
        };
        self.next_in_window = first + words;
        Operand::new(File::Export, first).with_words(words as u8)
    }

    pub fn coverage_pair(&self) -> Operand {
        Operand::new(File::Export, self.window).with_words(2)
    }

    pub fn output(&mut self, slot: u8) -> Operand {
        self.outputs.push(slot);
        Operand::new(File::Export, self.words() - 1)
    }

    /// Each vertex output's word and slot.
    pub fn outputs(&self) -> Vec<(Operand, u8)> {
        let words = (self.first_output..).map(|word| Operand::new(File::Export, word));
        words.zip(self.outputs.iter().copied()).collect()
    }

    pub fn words(&self) -> u32 {
        self.first_output + self.outputs.len() as u32
    }
}
