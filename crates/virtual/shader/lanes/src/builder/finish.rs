//! Turns what was built into a program: drops what cannot run or is never read, and renumbers.

use super::{Builder, Word, empty_block};
use crate::{Block, BlockId, Effect, EffectSite, Exit, Op, Program, Slot, Value};

/// A set of slots.
#[derive(Clone, PartialEq)]
struct Slots(Vec<u64>);

impl Slots {
    fn none(slot_count: usize) -> Self {
        Self(vec![0; slot_count.div_ceil(64)])
    }

    fn contains(&self, slot: Slot) -> bool {
        self.0[slot.index() / 64] >> (slot.0 % 64) & 1 != 0
    }

    fn set(&mut self, slot: Slot, present: bool) {
        let word = &mut self.0[slot.index() / 64];
        *word = *word & !(1 << (slot.0 % 64)) | u64::from(present) << (slot.0 % 64);
    }
}

impl Builder {
    /// A label that was never bound, like the end of the code, stops the program.
    pub fn finish(mut self) -> Program {
        self.stop();
        let at = self.current.at;
        let blocks = reachable(
            self.blocks
                .into_iter()
                .map(|block| block.unwrap_or_else(|| empty_block(at)))
                .collect(),
        );
        let slot_count = self.slots.len();
        let live_in = live_slots(&blocks, slot_count);

        let mut numbers = vec![None; slot_count];
        let mut used = 0;
        let mut renumber = |slot: Slot| {
            *numbers[slot.index()].get_or_insert_with(|| {
                used += 1;
                Slot(used - 1)
            })
        };
        let blocks = blocks
            .iter()
            .map(|block| sweep(block, &live_out(block, &live_in, slot_count), &mut renumber))
            .collect();

        let (mut inputs, mut initial) = (Vec::new(), Vec::new());
        let mut words: Vec<_> = self
            .slots
            .into_iter()
            .filter(|&(_, slot)| live_in[0].contains(slot))
            .collect();
        words.sort_unstable_by_key(|&(_, slot)| slot);
        for (word, slot) in words {
            match word {
                Word::Input(value) => inputs.push((value, renumber(slot))),
                _ => initial.push((renumber(slot), 0)),
            }
        }
        Program {
            blocks,
            slot_count: used as usize,
            inputs,
            initial,
            code: self.code,
            private_bytes: self.private_bytes,
        }
    }
}

/// Keeps the blocks that can run, in reverse post-order.
fn reachable(blocks: Vec<Block>) -> Vec<Block> {
    let mut seen = vec![false; blocks.len()];
    let mut order = Vec::new();
    let mut path = vec![BlockId::ENTRY];
    seen[0] = true;
    while let Some(&id) = path.last() {
        match blocks[id.index()]
            .exit
            .successors()
            .filter(|next| !seen[next.index()])
            .last()
        {
            Some(next) => {
                seen[next.index()] = true;
                path.push(next);
            }
            None => order.extend(path.pop()),
        }
    }
    order.reverse();
    let mut numbers = vec![BlockId::ENTRY; blocks.len()];
    for (number, id) in order.iter().enumerate() {
        numbers[id.index()] = BlockId(number as u32);
    }
    let mut blocks: Vec<_> = blocks.into_iter().map(Some).collect();
    let renumbered = |mut block: Block| {
        match &mut block.exit {
            Exit::Stop => {}
            Exit::Jump(next) | Exit::Barrier(next) => *next = numbers[next.index()],
            Exit::Branch { any, none, .. } => {
                (*any, *none) = (numbers[any.index()], numbers[none.index()])
            }
        }
        block
    };
    order
        .iter()
        .filter_map(|id| blocks[id.index()].take())
        .map(renumbered)
        .collect()
}

/// For each block, the slots whose value at its start can reach an effect or a branch.
fn live_slots(blocks: &[Block], slot_count: usize) -> Vec<Slots> {
    let mut live_in = vec![Slots::none(slot_count); blocks.len()];
    let mut last_out = vec![None; blocks.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, block) in blocks.iter().enumerate().rev() {
            let mut live = live_out(block, &live_in, slot_count);
            if last_out[index].as_ref() == Some(&live) {
                continue;
            }
            last_out[index] = Some(live.clone());
            let needed = needed_values(block, &live);
            block
                .sets
                .iter()
                .for_each(|&(slot, _)| live.set(slot, false));
            for (op, needed) in block.ops.iter().zip(needed) {
                if let (Op::Get(slot), true) = (op, needed) {
                    live.set(*slot, true);
                }
            }
            changed |= live != live_in[index];
            live_in[index] = live;
        }
    }
    live_in
}

fn live_out(block: &Block, live_in: &[Slots], slot_count: usize) -> Slots {
    let mut live = Slots::none(slot_count);
    for next in block.exit.successors() {
        live.0
            .iter_mut()
            .zip(&live_in[next.index()].0)
            .for_each(|(word, more)| *word |= more);
    }
    live
}

fn needed_values(block: &Block, live_out: &Slots) -> Vec<bool> {
    let mut needed = vec![false; block.ops.len()];
    for &(slot, value) in &block.sets {
        needed[value.index()] |= live_out.contains(slot);
    }
    if let Exit::Branch { condition, .. } = block.exit {
        needed[condition.index()] = true;
    }
    for (index, &op) in block.ops.iter().enumerate().rev() {
        if let Op::Effect(site) = op {
            let site = &block.effects[site as usize];
            needed[index] |= !site.effect.is_removable();
            if needed[index] {
                needed[site.mask.index()] = true;
                site.effect.map(&mut |value| needed[value.index()] = true);
            }
        } else if needed[index] {
            op.for_each_operand(|value| needed[value.index()] = true);
        }
    }
    needed
}

/// Copies a block without the operations that nothing reads.
pub(crate) fn without_dead_code(block: &Block, slot_count: usize) -> Block {
    let every_slot = Slots(vec![u64::MAX; slot_count.div_ceil(64)]);
    sweep(block, &every_slot, &mut |slot| slot)
}

/// Copies what is needed of a block.
fn sweep(block: &Block, live_out: &Slots, renumber: &mut impl FnMut(Slot) -> Slot) -> Block {
    let needed = needed_values(block, live_out);
    let mut swept = Block {
        instructions: block.instructions,
        interface_instructions: block.interface_instructions,
        exit: block.exit,
        ..empty_block(block.at)
    };
    let mut numbers = vec![Value(0); block.ops.len()];
    for (index, &op) in block
        .ops
        .iter()
        .enumerate()
        .filter(|&(index, _)| needed[index])
    {
        let op = match op {
            Op::Get(slot) => Op::Get(renumber(slot)),
            Op::Effect(site) => {
                let site = &block.effects[site as usize];
                let mut effect = site.effect.map(&mut |value| numbers[value.index()]);
                if let Effect::Texture(read) = &mut effect {
                    // An effect's results follow it directly.
                    let results = block.ops.iter().zip(&needed).skip(index + 1);
                    let bit = |(op, &needed): (&Op, &bool)| match op {
                        Op::Result { index, .. } => Some(u8::from(needed) << index),
                        _ => None,
                    };
                    read.components = results.map_while(bit).sum();
                }
                swept.effects.push(EffectSite {
                    effect,
                    mask: numbers[site.mask.index()],
                    at: site.at,
                });
                Op::Effect(swept.effects.len() as u32 - 1)
            }
            op => op.map_operands(|value| numbers[value.index()]),
        };
        numbers[index] = Value(swept.ops.len() as u32);
        swept.ops.push(op);
    }
    let sets = block
        .sets
        .iter()
        .filter(|&&(slot, _)| live_out.contains(slot));
    swept.sets = sets
        .map(|&(slot, value)| (renumber(slot), numbers[value.index()]))
        .collect();
    if let Exit::Branch { condition, .. } = &mut swept.exit {
        *condition = numbers[condition.index()];
    }
    swept
}
