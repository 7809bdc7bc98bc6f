//! Moves virtual registers to the private frame: each write is followed by a save and each read
//! preceded by a fill, through a temporary that is never spilled in turn.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Origin;
use super::bundles::Bundles;
use crate::Error;
use crate::mir::{File, Inst, Operand, Program};

/// The origins of a program that nothing has been inserted into.
pub fn identity(program: &Program) -> Vec<Origin> {
    let origin = |inst| Origin {
        inst,
        inserted: false,
    };
    (0..program.insts.len() as u32).map(origin).collect()
}

pub struct Spiller {
    /// Virtual registers from this one on are the spiller's own.
    pub first_temporary: u32,
    origins: Vec<Origin>,
    /// For each spilled cell, the first and last original instruction at which it is live.
    homes: Vec<(u32, u32)>,
}

impl Spiller {
    pub fn new(program: &Program) -> Self {
        Self {
            first_temporary: program.registers,
            origins: identity(program),
            homes: Vec::new(),
        }
    }

    pub fn spill(
        &mut self,
        program: &mut Program,
        bundles: &Bundles,
        losers: &[usize],
    ) -> Result<(), Error> {
        let mut home_of_cell = vec![None; bundles.register_count()];
        let is_original = |bundle: &&usize| bundles.needs(**bundle).oldest < self.first_temporary;
        let homes_before = self.homes.len();
        for cell in losers
            .iter()
            .filter(is_original)
            .flat_map(|&b| bundles.cells(b))
        {
            if let [latest, ..] = bundles.ranges[cell][..]
                && let [.., earliest] = bundles.ranges[cell][..]
            {
                let origin = |point: u32| self.origins[point as usize / 2].inst;
                home_of_cell[cell] = Some(Operand::new(File::Frame, self.homes.len() as u32));
                self.homes
                    .push((origin(earliest.start), origin(latest.end - 1)));
            }
        }
        if self.homes.len() == homes_before {
            return Err(Error::Internal {
                pass: "register allocation",
                cause: "one instruction needs more registers than the budget".into(),
            });
        }

        let first_temporary = self.first_temporary;
        let home = |operand: Operand| {
            let is_original = operand.is_register() && operand.index < first_temporary;
            is_original.then(|| home_of_cell[bundles.cell(operand.index as usize)])?
        };
        let origins = std::mem::take(&mut self.origins);
        for (inst, origin) in std::mem::take(&mut program.insts).into_iter().zip(origins) {
            let position = match inst.as_copy() {
                Some(copy) => rewrite_copy(program, copy, home),
                None => rewrite(program, inst, home),
            };
            let inserted = Origin {
                inserted: true,
                ..origin
            };
            self.origins.resize(program.insts.len(), inserted);
            self.origins[position] = origin;
        }
        Ok(())
    }

    /// Gives the homes frame words, shared between those whose lives do not meet. Returns the
    /// origins and the end of the words used.
    pub fn finish(self, program: &mut Program, first_word: u32) -> (Vec<Origin>, u32) {
        let mut by_start: Vec<usize> = (0..self.homes.len()).collect();
        by_start.sort_unstable_by_key(|&home| self.homes[home]);
        let mut words = vec![0; self.homes.len()];
        let mut taken = BinaryHeap::new();
        for home in by_start {
            let (first, last) = self.homes[home];
            words[home] = match taken.peek() {
                Some(&Reverse((until, word))) if until < first => {
                    taken.pop();
                    word
                }
                _ => first_word + taken.len() as u32,
            };
            taken.push(Reverse((last, words[home])));
        }
        for operand in program.insts.iter_mut().flat_map(|i| i.operands_mut()) {
            if operand.file == File::Frame {
                operand.index = words[operand.index as usize];
            }
        }
        let end = words.iter().max().map_or(0, |last| last + 1);
        (self.origins, end)
    }
}

/// Appends an instruction with its fills and saves, and returns its position.
fn rewrite(
    program: &mut Program,
    mut inst: Inst,
    home: impl Fn(Operand) -> Option<Operand>,
) -> usize {
    for source in &mut inst.sources {
        if home(*source).is_some() {
            let temporary = program.fresh(source.words);
            for word in 0..u32::from(source.words) {
                let fill = |home| Inst::copy(temporary.word(word), home);
                program.insts.extend(home(source.word(word)).map(fill));
            }
            source.index = temporary.index;
        }
    }
    let position = program.insts.len();
    let spilled = inst.dest.filter(|&dest| home(dest).is_some());
    let temporary = spilled.map(|dest| program.fresh(dest.words));
    if let Some((dest, temporary)) = inst.dest.as_mut().zip(temporary) {
        dest.index = temporary.index;
    }
    program.insts.push(inst);
    if let Some((dest, temporary)) = spilled.zip(temporary) {
        for word in 0..u32::from(dest.words) {
            let save = |home| Inst::copy(home, temporary.word(word));
            program.insts.extend(home(dest.word(word)).map(save));
        }
    }
    position
}

/// The same for a copy, which can itself be the fill, or vanish within one home.
fn rewrite_copy(
    program: &mut Program,
    (dest, source): (Operand, Operand),
    home: impl Fn(Operand) -> Option<Operand>,
) -> usize {
    let copy = match (home(dest), home(source)) {
        (Some(to), Some(from)) if to == from => Inst::copy(to, from),
        (None, Some(from)) if dest.is_register() => Inst::copy(dest, from),
        _ => return rewrite(program, Inst::copy(dest, source), home),
    };
    program.insts.push(copy);
    program.insts.len() - 1
}
