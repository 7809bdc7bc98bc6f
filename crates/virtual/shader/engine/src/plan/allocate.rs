//! Gives each value a place in the frame. Places are reused as soon as they are free, which keeps
//! the frame in the host's first cache.

use russet_lanes::{Block, Exit, MAX_RESULTS, Op, Slot, Value};

use super::schedule::{Schedule, for_each_effect_operand, stores_uniforms};
use super::{Phase, Place, PlannedBlock, PlannedEffect, Source, Step, Work};

/// The position of a use by the block's exit or by the copies before it.
const END: usize = usize::MAX;

struct Allocator<'a> {
    block: &'a Block,
    places: Vec<Place>,
    /// For each value, its last position in the running order. An effect stands for its results.
    last_use: Vec<usize>,
    /// For each value, whether a later phase or an effect reads it.
    escapes: Vec<bool>,
    /// For each value, whether it is the same in every lane.
    is_common: Vec<bool>,
    slot_count: u32,
    frame_size: u32,
    free: Vec<u32>,
    free_results: Vec<u32>,
}

/// `frame_size` grows to what this block needs.
pub fn allocate(
    block: &Block,
    schedule: Schedule,
    slot_count: usize,
    frame_size: &mut usize,
) -> PlannedBlock {
    let mut allocator = Allocator::new(block, &schedule, slot_count as u32);
    let targets = allocator.slots_written_directly(&schedule, slot_count);
    let mut phases: Vec<Phase> = std::iter::repeat_with(Phase::default)
        .take(schedule.phase_count)
        .collect();
    for (position, &(phase, value)) in schedule.order.iter().enumerate() {
        match block.ops[value.index()] {
            Op::Effect(site) => phases[phase]
                .effects
                .push(allocator.effect(position, value, site)),
            op => phases[phase].steps.push(allocator.step(
                position,
                value,
                op,
                targets[value.index()],
            )),
        }
    }
    let exit = allocator.finish(&mut phases[schedule.phase_count - 1].steps);
    *frame_size = (*frame_size).max(allocator.frame_size as usize);
    PlannedBlock {
        phases,
        places: allocator.places,
        exit,
        instructions: block.instructions,
        interface_instructions: block.interface_instructions,
        at: block.at,
    }
}

/// The values that are computed from constants and uniforms alone.
fn common_values(block: &Block) -> Vec<bool> {
    let mut common: Vec<bool> = Vec::with_capacity(block.ops.len());
    for &op in &block.ops {
        let mut is_common = matches!(
            op,
            Op::Constant(_)
                | Op::Uniform(_)
                | Op::Unary(..)
                | Op::Binary(..)
                | Op::Fma(..)
                | Op::Select(..)
        );
        op.for_each_operand(|read| is_common &= common[read.index()]);
        common.push(is_common);
    }
    common
}

impl<'a> Allocator<'a> {
    fn new(block: &'a Block, schedule: &Schedule, slot_count: u32) -> Self {
        let pins_uniforms = stores_uniforms(block);
        let place = |op: &Op| match *op {
            Op::Uniform(index) if !pins_uniforms => Place::Uniform(index),
            Op::Parameter(index) => Place::Parameter(index),
            Op::Get(slot) => Place::Frame(slot.0),
            Op::Constant(word) => Place::Constant(word),
            _ => Place::Constant(0),
        };
        let mut this = Self {
            block,
            places: block.ops.iter().map(place).collect(),
            last_use: vec![0; block.ops.len()],
            escapes: vec![false; block.ops.len()],
            is_common: common_values(block),
            slot_count,
            frame_size: slot_count,
            free: Vec::new(),
            free_results: Vec::new(),
        };
        let mut phase_of = vec![0; block.ops.len()];
        for (position, &(phase, value)) in schedule.order.iter().enumerate() {
            (phase_of[value.index()], this.last_use[value.index()]) = (phase, position);
            match block.ops[value.index()] {
                Op::Effect(site) => {
                    for_each_effect_operand(&block.effects[site as usize], |read| {
                        this.note_use(read, position, true)
                    })
                }
                op => op.for_each_operand(|read| {
                    this.note_use(read, position, phase_of[read.index()] != phase)
                }),
            }
        }
        let condition = if let Exit::Branch { condition, .. } = block.exit {
            Some(condition)
        } else {
            None
        };
        for value in block.sets.iter().map(|&(_, value)| value).chain(condition) {
            this.note_use(
                value,
                END,
                phase_of[value.index()] != schedule.phase_count - 1,
            );
        }
        this
    }

    /// The value whose place holds this one.
    fn owner(&self, value: Value) -> Value {
        if let Op::Result { effect, .. } = self.block.ops[value.index()] {
            effect
        } else {
            value
        }
    }

    fn note_use(&mut self, value: Value, position: usize, escapes: bool) {
        let owner = self.owner(value);
        self.last_use[owner.index()] = position;
        self.escapes[value.index()] |= escapes;
    }

    /// For each step, the slot that it can write at once, because nothing still needs the old word.
    fn slots_written_directly(&self, schedule: &Schedule, slot_count: usize) -> Vec<Option<Slot>> {
        let mut old_word_needed_until = vec![0; slot_count];
        for (op, &last_use) in self.block.ops.iter().zip(&self.last_use) {
            if let Op::Get(slot) = op {
                old_word_needed_until[slot.index()] = last_use;
            }
        }
        let mut positions = vec![None; self.block.ops.len()];
        schedule
            .order
            .iter()
            .enumerate()
            .for_each(|(position, (_, value))| positions[value.index()] = Some(position));
        let mut targets = vec![None; self.block.ops.len()];
        for &(slot, value) in &self.block.sets {
            if positions[value.index()]
                .is_some_and(|position| position >= old_word_needed_until[slot.index()])
            {
                targets[value.index()] = Some(slot);
            }
        }
        targets
    }

    fn step(&mut self, position: usize, value: Value, op: Op, target: Option<Slot>) -> Step {
        op.for_each_operand(|read| self.release(read, position));
        let home = target.map_or_else(|| self.temporary(), |slot| slot.0);
        self.places[value.index()] = Place::Frame(home);
        Step {
            work: Work::Compute(op),
            value,
            home,
            escapes: self.escapes[value.index()] || target.is_some(),
        }
    }

    fn effect(&mut self, position: usize, value: Value, site: u32) -> PlannedEffect {
        let (block, site) = (self.block, &self.block.effects[site as usize]);
        let results = self
            .free_results
            .pop()
            .unwrap_or_else(|| self.grow(MAX_RESULTS as u32));
        self.places[value.index()] = Place::Frame(results);
        for (op, place) in block
            .ops
            .iter()
            .zip(&mut self.places)
            .skip(value.index() + 1)
        {
            let Op::Result { index, .. } = *op else { break };
            *place = Place::Frame(results + u32::from(index));
        }
        let effect = site.effect.map(&mut |read| self.source(read));
        let mask = self.source(site.mask);
        for_each_effect_operand(site, |read| self.release(read, position));
        self.release(value, position);
        PlannedEffect {
            effect,
            mask,
            results,
            at: site.at,
        }
    }

    fn source(&self, value: Value) -> Source {
        match self.places[value.index()] {
            Place::Constant(word) => Source::Constant(word),
            Place::Uniform(index) => Source::Uniform(index),
            Place::Parameter(index) => Source::Parameter(index),
            Place::Frame(index) if self.is_common[value.index()] => Source::Common(index),
            Place::Frame(index) => Source::Frame(index),
        }
    }

    /// Adds the copies that bring the remaining slots up to date, as if all at once.
    fn finish(&mut self, steps: &mut Vec<Step>) -> Exit {
        let mut sets = self.block.sets.clone();
        sets.retain(|&(slot, value)| self.places[value.index()] != Place::Frame(slot.0));
        let mut overwritten = vec![false; self.slot_count as usize];
        sets.iter()
            .for_each(|(slot, _)| overwritten[slot.index()] = true);

        let mut exit = self.block.exit;
        let condition = if let Exit::Branch { condition, .. } = &mut exit {
            Some(condition)
        } else {
            None
        };
        for source in sets.iter_mut().map(|(_, value)| value).chain(condition) {
            if matches!(self.block.ops[source.index()], Op::Get(slot) if overwritten[slot.index()])
            {
                let home = self.temporary();
                *source = self.copy(*source, home, false, steps);
            }
        }
        for (slot, source) in sets {
            self.copy(source, slot.0, true, steps);
        }
        exit
    }

    fn copy(&mut self, source: Value, home: u32, escapes: bool, steps: &mut Vec<Step>) -> Value {
        let value = Value(self.places.len() as u32);
        self.places.push(Place::Frame(home));
        steps.push(Step {
            work: Work::Copy(source),
            value,
            home,
            escapes,
        });
        value
    }

    fn release(&mut self, value: Value, position: usize) {
        let owner = self.owner(value);
        let Place::Frame(home) = self.places[owner.index()] else {
            return;
        };
        if self.last_use[owner.index()] == position && home >= self.slot_count {
            // An operation may read a value twice, and must free it once.
            self.last_use[owner.index()] = END;
            let is_effect = matches!(self.block.ops[owner.index()], Op::Effect(_));
            if is_effect {
                self.free_results.push(home)
            } else {
                self.free.push(home)
            }
        }
    }

    fn temporary(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| self.grow(1))
    }

    fn grow(&mut self, count: u32) -> u32 {
        self.frame_size += count;
        self.frame_size - count
    }
}
