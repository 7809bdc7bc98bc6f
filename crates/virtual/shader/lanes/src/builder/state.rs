//! A group's state: registers and the execution mask.
//!
//! While the mask stays the same, a read sees the last masked write as it was computed, without
//! the old value merged into inactive lanes. The merge is built once, and only if it is needed.

use super::Builder;
use crate::{Binary, Op, Slot, SystemValue, Value};

/// A 32-bit word of state in each lane, zero at the start. A lifter numbers its own as it likes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    State(u16),
    /// Filled by the host.
    Input(SystemValue),
    /// All ones in active lanes, zero in the others.
    Exec,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Low,
    High,
}

/// What a slot holds at this point of the block.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub all: Value,
    /// Written under the current mask and not yet merged into `all`.
    pub active: Option<Value>,
    pub changed: bool,
}

impl Builder {
    /// Reads a word, for use in active lanes only.
    pub fn read(&mut self, word: Word) -> Value {
        let binding = self.binding(word).1;
        binding.active.unwrap_or(binding.all)
    }

    /// Reads a word in every lane: for mask arithmetic and for reads across lanes.
    pub fn read_all(&mut self, word: Word) -> Value {
        let (slot, binding) = self.binding(word);
        self.merge(slot, binding)
    }

    /// Writes the active lanes of a word.
    pub fn write(&mut self, word: Word, value: Value) {
        let exec = self.exec();
        if self.as_constant(exec) == Some(u32::MAX) {
            return self.write_all(word, value);
        }
        let (slot, binding) = self.binding(word);
        self.bindings.insert(
            slot,
            Binding {
                active: Some(value),
                changed: true,
                ..binding
            },
        );
    }

    /// Writes every lane of a word.
    pub fn write_all(&mut self, word: Word, value: Value) {
        if word == Word::Exec {
            self.merge_all();
        }
        let slot = self.slot(word);
        self.bindings.insert(
            slot,
            Binding {
                all: value,
                active: None,
                changed: true,
            },
        );
    }

    /// As [`Self::read`], extended with zeros.
    pub fn read_half(&mut self, word: Word, half: Half) -> Value {
        let whole = self.read(word);
        self.half(whole, half)
    }

    /// Writes the low 16 bits of `value` to the active lanes of a half.
    pub fn write_half(&mut self, word: Word, half: Half, value: Value) {
        let whole = self.read(word);
        let whole = self.with_half(whole, half, value);
        self.write(word, whole);
    }

    /// A half of `whole`, extended with zeros.
    pub fn half(&mut self, whole: Value, half: Half) -> Value {
        match half {
            Half::Low => self.binary_constant(Binary::And, whole, 0xffff),
            Half::High => self.binary_constant(Binary::ShrU, whole, 16),
        }
    }

    /// `whole` with one half replaced by the low 16 bits of `value`.
    pub fn with_half(&mut self, whole: Value, half: Half, value: Value) -> Value {
        let (low, high) = match half {
            Half::Low => (value, self.half(whole, Half::High)),
            Half::High => (whole, value),
        };
        self.binary(Binary::PackHalves, low, high)
    }

    pub fn input(&mut self, value: SystemValue) -> Value {
        self.read_all(Word::Input(value))
    }

    pub fn exec(&mut self) -> Value {
        self.binding(Word::Exec).1.all
    }

    /// Sets the mask of later writes and effects; `mask` must be all ones or zero in every lane.
    /// Where all lanes are known to be active, setting the constant saves every later merge.
    pub fn set_exec(&mut self, mask: Value) {
        self.write_all(Word::Exec, mask);
    }

    fn slot(&mut self, word: Word) -> Slot {
        let fresh = Slot(self.slots.len() as u32);
        *self.slots.entry(word).or_insert(fresh)
    }

    fn binding(&mut self, word: Word) -> (Slot, Binding) {
        let slot = self.slot(word);
        if let Some(&binding) = self.bindings.get(&slot) {
            return (slot, binding);
        }
        let starts_as_zero =
            self.current_id == crate::BlockId::ENTRY && !matches!(word, Word::Input(_));
        let all = self.push(if starts_as_zero {
            Op::Constant(0)
        } else {
            Op::Get(slot)
        });
        if word == Word::Exec {
            self.facts[all.index()].is_mask = true;
        }
        let binding = Binding {
            all,
            active: None,
            changed: false,
        };
        self.bindings.insert(slot, binding);
        (slot, binding)
    }

    fn merge(&mut self, slot: Slot, binding: Binding) -> Value {
        let Some(active) = binding.active else {
            return binding.all;
        };
        let exec = self.exec();
        let all = self.select(exec, active, binding.all);
        self.bindings.insert(
            slot,
            Binding {
                all,
                active: None,
                changed: true,
            },
        );
        all
    }

    fn merge_all(&mut self) {
        for (slot, binding) in self.bindings_where(|binding| binding.active.is_some()) {
            self.merge(slot, binding);
        }
    }

    fn bindings_where(&self, wanted: impl Fn(&Binding) -> bool) -> Vec<(Slot, Binding)> {
        let mut found: Vec<_> = self
            .bindings
            .iter()
            .filter(|(_, b)| wanted(b))
            .map(|(&s, &b)| (s, b))
            .collect();
        found.sort_unstable_by_key(|&(slot, _)| slot);
        found
    }

    pub(super) fn constant_slots(&mut self) -> Vec<(Slot, u32)> {
        self.merge_all();
        self.bindings
            .iter()
            .filter_map(|(&slot, binding)| Some((slot, self.as_constant(binding.all)?)))
            .collect()
    }

    pub(super) fn take_changed_slots(&mut self) -> Vec<(Slot, Value)> {
        self.merge_all();
        let changed = self.bindings_where(|binding| binding.changed);
        self.bindings.clear();
        let mut sets: Vec<_> = changed
            .into_iter()
            .map(|(slot, binding)| (slot, self.exact(binding.all)))
            .collect();
        sets.retain(|&(slot, value)| self.op(value) != Op::Get(slot));
        sets
    }
}
