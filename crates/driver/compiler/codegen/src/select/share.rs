//! Shares the registers that selection fills with a constant or a uniform, one for each use.

use rustc_hash::FxHashMap;

use crate::mir::{File, Program};

/// How many instructions a register may idle for the sake of one more use.
const MAX_DISTANCE: usize = 24;

/// `shareable` lists registers that one copy defines, and that only whole operands read.
pub fn share_constants(program: &mut Program, shareable: &[u32]) {
    if shareable.len() < 2 {
        return;
    }
    let mut replacements: Vec<Option<u32>> = vec![None; program.registers as usize];
    for &register in shareable {
        replacements[register as usize] = Some(register);
    }
    let mut recent = FxHashMap::default();
    let mut position = 0;
    program.insts.retain_mut(|inst| {
        position += 1;
        if inst.op.is_control() {
            recent.clear();
        }
        for source in inst
            .sources
            .iter_mut()
            .filter(|source| source.is_register())
        {
            source.index = replacements[source.index as usize].unwrap_or(source.index);
        }
        let Some((dest, source)) = inst.as_copy().filter(|(dest, _)| dest.is_register()) else {
            return true;
        };
        let Some(replacement) = &mut replacements[dest.index as usize] else {
            return true;
        };
        let key = (source.file == File::Uniform, source.index);
        let (register, last_use) = recent.entry(key).or_insert((dest.index, position));
        if position - *last_use > MAX_DISTANCE {
            *register = dest.index;
        }
        (*replacement, *last_use) = (*register, position);
        *register == dest.index
    });
}
