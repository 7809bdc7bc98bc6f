//! The preamble: a straight program, run before the main one, that leaves in uniform words the
//! constants and other values that are the same in every lane.

use russet_ir::{Shader, Value};
use rustc_hash::FxHashMap;

use super::{Facts, Selector};
use crate::Error;
use crate::mir::{Op, Operand, Program, UNIFORM_WORDS};

/// Words that only addresses may take: one of those saves far more than a plain value does.
const ADDRESS_RESERVE_WORDS: u32 = 32;

/// The uniform words that the main program expects the preamble to fill.
pub struct UniformFile {
    next: u32,
    /// A word skipped to align a pair.
    gap: Option<u32>,
    words: FxHashMap<Value, u32>,
    pairs: FxHashMap<[Value; 2], u32>,
    stores: Vec<(Value, u32)>,
}

impl UniformFile {
    pub fn new(first_free_word: u32) -> Self {
        Self {
            next: first_free_word,
            gap: None,
            words: FxHashMap::default(),
            pairs: FxHashMap::default(),
            stores: Vec::new(),
        }
    }

    /// The word that will hold a value, if there is room.
    pub(super) fn word(&mut self, value: Value) -> Option<u32> {
        if let Some(&word) = self.words.get(&value) {
            return Some(word);
        }
        let word = match self.gap.take() {
            Some(gap) => gap,
            None if self.next + ADDRESS_RESERVE_WORDS >= UNIFORM_WORDS => return None,
            None => {
                self.next += 1;
                self.next - 1
            }
        };
        self.store(value, word);
        Some(word)
    }

    /// The even word at which an address will start, if there is room.
    pub(super) fn pair(&mut self, halves: [Value; 2]) -> Option<u32> {
        if let Some(&word) = self.pairs.get(&halves) {
            return Some(word);
        }
        let word = self.next.next_multiple_of(2);
        if word + 2 > UNIFORM_WORDS {
            return None;
        }
        if word > self.next {
            self.gap = Some(self.next);
        }
        self.next = word + 2;
        self.pairs.insert(halves, word);
        self.store(halves[0], word);
        self.store(halves[1], word + 1);
        Some(word)
    }

    fn store(&mut self, value: Value, word: u32) {
        self.words.insert(value, word);
        self.stores.push((value, word));
    }

    /// Selects the program that fills the words, if any was asked for.
    pub fn select(mut self, shader: &Shader, facts: &Facts) -> Result<Option<Program>, Error> {
        if self.stores.is_empty() {
            return Ok(None);
        }
        self.stores.sort_unstable();
        let mut selector = Selector {
            is_preamble: true,
            ..Selector::new(shader, facts, None)
        };
        let invariant = shader.body.iter().filter(|&&v| facts.of(v).invariant);
        for &value in invariant.rev() {
            let first = self.stores.partition_point(|store| store.0 < value);
            for &(_, word) in self.stores[first..].iter().take_while(|s| s.0 == value) {
                selector.store_uniform(value, word);
            }
            selector.in_order(|selector| selector.instruction(value))?;
        }
        for &(value, word) in self.stores.iter().filter(|s| shader[s.0].op.is_leaf()) {
            selector.store_uniform(value, word);
        }
        Ok(Some(selector.finish()))
    }
}

impl Selector<'_> {
    fn store_uniform(&mut self, value: Value, word: u32) {
        self.in_order(|selector| {
            let source = selector.register(value);
            selector.emit(Op::Copy, Operand::uniform(word), &[source]);
        });
    }
}
