//! Gives export words to the operands that need them, and writes each from the instruction that
//! computes it where that can be done.
//!
//! Texture and image parameters take turns in a window at the bottom, where their instructions can
//! name them. Above it come one pair for coverage and depth, and then a word for each vertex
//! output, which must keep its value until the program ends.

use russet_isa::apple9::EXPORT_WORDS;

use super::operands::in_turn;
use crate::Error;
use crate::mir::{File, Inst, Op, Operand, Part, REGISTERS};

/// The words that a texture instruction can name.
const WIDE_WINDOW: u32 = 32;
/// The words that a block store can name. It also leaves room for every vertex output.
const NARROW_WINDOW: u32 = 16;

/// How many of an instruction's sources stay in registers, and which words of an aligned run the
/// others go to.
fn parameters(inst: &Inst) -> Option<(usize, u16)> {
    let all_from = |first: usize| (first, (1 << (inst.sources.len() - first)) - 1);
    match inst.op {
        Op::Sample { sample, .. } => Some((2, sample.parameters)),
        Op::StoreImage { .. } => Some(all_from(1)),
        Op::StoreBlock { .. } => Some(all_from(0)),
        _ => None,
    }
}

fn run_length(mask: u16) -> u32 {
    (mask.ilog2() + 1).next_power_of_two()
}

fn export(word: u32) -> Operand {
    Operand::new(File::Export, word)
}

/// Whether Apple's compiler or the tested driver has been seen to export from this operation.
fn can_export(inst: &Inst) -> bool {
    match inst.op {
        Op::FAdd | Op::FMul | Op::FFma | Op::Project { .. } => {
            inst.dest.is_some_and(|dest| dest.part == Part::Whole)
        }
        Op::Copy => matches!(inst.sources[0].file, File::Uniform | File::Immediate),
        _ => false,
    }
}

struct Exporter {
    placed: Vec<Inst>,
    /// For each register, the instruction of this block that wrote it, if nothing has read it yet.
    unread_from: [Option<usize>; REGISTERS as usize],
    /// For each export word, the position after the last instruction that used it.
    free_from: [usize; EXPORT_WORDS as usize],
}

/// Returns the program with its exports, and the number of export words.
pub fn place_exports(insts: Vec<Inst>) -> Result<(Vec<Inst>, u32), Error> {
    let (mut wanted, mut limit, mut pair, mut outputs) = (0, WIDE_WINDOW, 0, 0);
    for inst in &insts {
        wanted += parameters(inst).map_or(0, |(_, mask)| run_length(mask));
        match inst.op {
            Op::WriteCoverage { .. } | Op::WriteDepthStencil { .. } => pair = 2,
            Op::StoreBlock { .. } => limit = NARROW_WINDOW,
            Op::StoreVertexOutput { .. } => (limit, outputs) = (NARROW_WINDOW, outputs + 1),
            _ => {}
        }
    }
    let window = wanted.min(limit);
    let words = window + pair + outputs;
    crate::within_limit("export words", words, EXPORT_WORDS)?;
    if words == 0 {
        return Ok((insts, 0));
    }

    let mut exporter = Exporter {
        placed: Vec::with_capacity(insts.len() + words as usize),
        unread_from: [None; _],
        free_from: [0; _],
    };
    let mut next_in_window = 0;
    let mut stores = Vec::new();
    for mut inst in insts {
        match (inst.op, parameters(&inst)) {
            // Taking words in turn lets several texture reads be in flight.
            (_, Some((direct, mask))) => {
                let length = run_length(mask);
                let first = u32::next_multiple_of(next_in_window, length);
                let first = if first + length > window { 0 } else { first };
                next_in_window = first + length;
                exporter.redirect(
                    &mut inst,
                    direct,
                    mask,
                    export(first).with_words(length as u8),
                );
            }
            (Op::WriteCoverage { .. }, _) => exporter.redirect(&mut inst, 0, 1, export(window)),
            // It has exports of a form of its own.
            (Op::WriteDepthStencil { .. }, _) => inst.dest = Some(export(window).with_words(2)),
            // Outputs are stored together at the end, so that only the first store waits.
            (Op::StoreVertexOutput { .. }, _) => {
                exporter.redirect(&mut inst, 0, 1, export(window + pair + stores.len() as u32));
                stores.push(inst);
                continue;
            }
            _ => {}
        }
        exporter.push(inst);
    }
    exporter.placed.extend(stores);
    Ok((exporter.placed, words))
}

impl Exporter {
    fn push(&mut self, inst: Inst) {
        let position = self.placed.len();
        if inst.op.is_control() {
            self.unread_from.fill(None);
        }
        inst.registers_read()
            .for_each(|register| self.unread_from[register] = None);
        self.unread_from[inst.registers_written()].fill(can_export(&inst).then_some(position));
        for operand in inst.operands() {
            self.free_from[operand.span(File::Export)].fill(position + 1);
        }
        self.placed.push(inst);
    }

    /// Replaces the sources after the first `direct` by `run`, having written the words in `mask`.
    fn redirect(&mut self, inst: &mut Inst, direct: usize, mask: u16, run: Operand) {
        let (kept, moved) = inst.sources.split_at(direct);
        let words = (0..u16::BITS).filter(|word| mask >> word & 1 != 0);
        for (word, mut source) in words.map(|word| run.word(word)).zip(in_turn(moved)) {
            source.last_use &= !kept.iter().any(|later| later.same_place(&source));
            match self.unread_from[source.index as usize] {
                Some(writer)
                    if source.last_use && writer >= self.free_from[word.index as usize] =>
                {
                    self.placed[writer].dest = Some(word);
                    self.free_from[word.index as usize] = writer + 1;
                }
                _ => self.push(Inst::copy(word, source)),
            }
        }
        inst.sources.truncate(direct);
        inst.sources.push(run);
    }
}
