//! Keeps a phase's values in vector registers. When none is free, the value that is needed last
//! goes to its place in the frame.

use iced_x86::MemoryOperand;
use russet_lanes::Value;
use rustc_hash::FxHashMap;

use super::assembler::{Assembler, Reg, Source};
use super::encodings as x86;
use super::resources::{parameter, uniform};
use crate::plan::{Place, Step};

/// Never allocated: an operation may use them between reading its operands and writing its result.
pub const SCRATCH: [Reg; 2] = [Reg(0), Reg(1)];

#[derive(Clone, Copy)]
struct Held {
    value: Value,
    /// Not yet in its place.
    unsaved: bool,
    /// An operand of the current step, so it may not be evicted.
    in_use: bool,
}

pub struct Registers<'a> {
    pub assembler: &'a mut Assembler,
    places: &'a [Place],
    /// For each register after the scratch ones.
    held: Vec<Option<Held>>,
    /// For each value, the steps that still read it, the next one last.
    uses: FxHashMap<Value, Vec<usize>>,
}

fn reg(index: usize) -> Reg {
    Reg((index + SCRATCH.len()) as u8)
}

impl<'a> Registers<'a> {
    /// `read_after` is read once the steps are done.
    pub fn new(
        assembler: &'a mut Assembler,
        places: &'a [Place],
        steps: &[Step],
        read_after: Option<Value>,
    ) -> Self {
        let mut uses: FxHashMap<_, _> = read_after
            .map(|value| (value, vec![steps.len()]))
            .into_iter()
            .collect();
        for (position, step) in steps.iter().enumerate().rev() {
            step.work
                .for_each_operand(|value| uses.entry(value).or_default().push(position));
        }
        let held = vec![None; usize::from(assembler.register_count()) - SCRATCH.len()];
        Self {
            assembler,
            places,
            held,
            uses,
        }
    }

    pub fn constant_of(&self, value: Value) -> Option<u32> {
        if let Place::Constant(word) = self.places[value.index()] {
            Some(word)
        } else {
            None
        }
    }

    pub fn is_loaded(&self, value: Value) -> bool {
        self.index_of(value).is_some()
    }

    /// An operand that must be in a register.
    pub fn load(&mut self, value: Value) -> Reg {
        if let Some(index) = self.index_of(value) {
            self.held[index] = self.held[index].map(|held| Held {
                in_use: true,
                ..held
            });
            return reg(index);
        }
        let index = self.make_room();
        match (self.places[value.index()], self.memory(value)) {
            (Place::Uniform(word), _) => self.broadcast_uniform(reg(index), word),
            (Place::Parameter(word), _) => {
                self.assembler
                    .unary(x86::BROADCAST, reg(index), parameter(word))
            }
            (_, memory) => memory
                .into_iter()
                .for_each(|memory| self.assembler.copy(reg(index), memory)),
        }
        self.held[index] = Some(Held {
            value,
            unsaved: false,
            in_use: true,
        });
        reg(index)
    }

    /// An operand that may stay in memory.
    pub fn source(&mut self, value: Value) -> Source {
        let in_memory = if self.is_loaded(value) {
            None
        } else {
            self.memory(value)
        };
        in_memory.map_or_else(|| self.load(value).into(), Source::Memory)
    }

    pub fn broadcast_uniform(&mut self, target: Reg, word: u8) {
        self.assembler.unary(x86::BROADCAST, target, uniform(word));
    }

    /// A register for the step's result. It may be one whose operand is read for the last time.
    pub fn target(&mut self, step: &Step) -> Reg {
        step.work
            .for_each_operand(|value| _ = self.uses.get_mut(&value).and_then(Vec::pop));
        let mut freed = None;
        for index in 0..self.held.len() {
            if self.held[index]
                .is_some_and(|held| held.in_use && self.next_use(held.value).is_none())
            {
                (self.held[index], freed) = (None, Some(index));
            }
        }
        reg(freed.unwrap_or_else(|| self.make_room()))
    }

    /// Ends a step whose result is in `target`.
    pub fn define(&mut self, step: &Step, target: Reg) {
        if step.escapes {
            self.assembler.store(step.home, target);
        }
        self.held
            .iter_mut()
            .flatten()
            .for_each(|held| held.in_use = false);
        let held = Held {
            value: step.value,
            unsaved: !step.escapes,
            in_use: false,
        };
        self.held[usize::from(target.0) - SCRATCH.len()] = self.next_use(step.value).map(|_| held);
    }

    fn memory(&mut self, value: Value) -> Option<MemoryOperand> {
        match self.places[value.index()] {
            Place::Constant(word) => Some(self.assembler.constant(word)),
            Place::Frame(index) => Some(self.assembler.frame(index)),
            Place::Uniform(_) | Place::Parameter(_) => None,
        }
    }

    fn index_of(&self, value: Value) -> Option<usize> {
        self.held
            .iter()
            .position(|held| held.is_some_and(|held| held.value == value))
    }

    fn next_use(&self, value: Value) -> Option<usize> {
        self.uses.get(&value)?.last().copied()
    }

    fn make_room(&mut self) -> usize {
        if let Some(index) = self.held.iter().position(Option::is_none) {
            return index;
        }
        // Dropping a saved value costs no store, so those go first.
        let candidates = self
            .held
            .iter()
            .enumerate()
            .filter_map(|(index, held)| Some((index, (*held)?)));
        let victim = candidates
            .filter(|(_, held)| !held.in_use)
            .max_by_key(|(_, held)| (!held.unsaved, self.next_use(held.value)));
        let (index, held) = victim.expect("a step has fewer operands than there are registers");
        if let (true, Place::Frame(home)) = (held.unsaved, self.places[held.value.index()]) {
            self.assembler.store(home, reg(index));
        }
        self.held[index] = None;
        index
    }
}
