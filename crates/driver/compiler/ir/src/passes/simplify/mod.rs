//! One forward walk that folds constants, applies algebraic identities, propagates copies, shares
//! equal values, and removes constant branches, unreachable code and loops that run once.

mod algebra;

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::scopes::Scopes;
use crate::{Effect, Inst, Op, Shader, Structure, Type, Value, Values};

struct Simplifier<'a> {
    /// Its body is the output.
    shader: &'a mut Shader,
    input: Vec<Value>,
    structure: Structure,
    replaced: Vec<Option<Value>>,
    scopes: Scopes,
    numbered: FxHashMap<Inst, Value>,
    /// The words of each tuple in the output.
    words: FxHashMap<Value, Values>,
    /// For each open loop, the old numbers of the breaks that remain.
    breaks: Vec<Vec<usize>>,
    /// Whether the arithmetic being rewritten is exact.
    exact: bool,
    /// A loop changed in a way that its body, already visited, could gain from.
    unsettled: bool,
}

pub fn run(shader: &mut Shader) -> bool {
    let structure = Structure::of(shader);
    let length = shader.body.len();
    let mut simplifier = Simplifier {
        input: std::mem::replace(&mut shader.body, Vec::with_capacity(length)),
        structure,
        replaced: vec![None; shader.value_count()],
        scopes: Scopes::new(shader),
        numbered: FxHashMap::with_capacity_and_hasher(length, Default::default()),
        words: FxHashMap::default(),
        breaks: Vec::new(),
        exact: false,
        unsettled: false,
        shader,
    };
    simplifier.block(0..length);
    simplifier.unsettled
}

impl Simplifier<'_> {
    fn resolve(&self, value: Value) -> Value {
        self.replaced[value.index()].unwrap_or(value)
    }

    fn keep(&mut self, value: Value) {
        self.shader.body.push(value);
        self.scopes.define(value);
    }

    fn phis_after(&self, marker: usize) -> Range<usize> {
        let is_phi = |&&value: &&Value| self.shader[value].op == Op::Phi;
        marker + 1..marker + 1 + self.input[marker + 1..].iter().take_while(is_phi).count()
    }

    /// Simplifies a run of the input, and returns whether lanes can reach its end.
    fn block(&mut self, range: Range<usize>) -> bool {
        let mut at = range.start;
        while at < range.end {
            let value = self.input[at];
            self.shader.replace_args(value, &self.replaced);
            let next = match self.shader[value].op {
                Op::If => self.branch(at),
                Op::Loop => self.repeat(at),
                Op::BreakIf => self.break_if(at).then_some(at + 1),
                _ => {
                    self.replaced[value.index()] = self.instruction(value);
                    Some(at + 1)
                }
            };
            let Some(next) = next else { return false };
            at = next;
        }
        true
    }

    fn scoped_block(&mut self, range: Range<usize>) -> bool {
        self.scopes.enter();
        let falls_through = self.block(range);
        self.scopes.leave();
        falls_through
    }

    /// Keeps an instruction, or gives the value that replaces it.
    fn instruction(&mut self, value: Value) -> Option<Value> {
        match self.shader[value].op {
            Op::Extract(word) => {
                return Some(self.words[&self.shader[value].args[0]][usize::from(word)]);
            }
            Op::Alu(_) => {
                self.exact = self.shader[value].exact;
                if let Some(simpler) = self.arithmetic(value) {
                    return Some(simpler);
                }
            }
            _ => {}
        }
        if self.shader[value].op.effect() <= Effect::Stable {
            match self.numbered.entry(self.shader[value].clone()) {
                Entry::Occupied(earlier) if self.scopes.is_visible(*earlier.get()) => {
                    return Some(*earlier.get());
                }
                entry => drop(entry.insert_entry(value)),
            }
        }
        self.keep(value);
        // Every word is extracted here, so that a later read of the same tuple finds it in scope.
        if let Type::Tuple(count) = self.shader[value].ty {
            let extract = |word| {
                let args = Values::from_slice(&[value]);
                let word = self.shader.add(Inst {
                    op: Op::Extract(word),
                    ty: Type::Word,
                    exact: false,
                    args,
                });
                self.keep(word);
                word
            };
            let words = (0..count).map(extract).collect();
            self.words.insert(value, words);
        }
        None
    }

    /// The truth of a marker's condition, if it is known.
    fn condition(&self, marker: usize) -> Option<bool> {
        self.known(self.shader[self.input[marker]].args[0])
            .map(|bits| bits != 0)
    }

    /// Simplifies an `if` and its phis; gives the position after them, if lanes get there.
    fn branch(&mut self, start: usize) -> Option<usize> {
        let middle = self.structure.partner(start);
        let end = self.structure.partner(middle);
        let arms = [start + 1..middle, middle + 1..end];
        let phis = self.phis_after(end);
        if let Some(truth) = self.condition(start) {
            let arm = usize::from(!truth);
            self.block(arms[arm].clone()).then_some(())?;
            self.bypass(phis.clone(), arm);
            return Some(phis.end);
        }
        let mut reached = Vec::new();
        for (arm, range) in arms.into_iter().enumerate() {
            self.keep(self.input[range.start - 1]);
            reached.push(self.scoped_block(range).then_some(arm));
        }
        self.keep(self.input[end]);
        reached.iter().any(Option::is_some).then_some(())?;
        self.join(phis.clone(), &reached);
        Some(phis.end)
    }

    /// Replaces phis by one of their arguments.
    fn bypass(&mut self, phis: Range<usize>, argument: usize) {
        for &phi in &self.input[phis] {
            self.replaced[phi.index()] = Some(self.resolve(self.shader[phi].args[argument]));
        }
    }

    /// Gives phis the chosen arguments, `None` for undefined, and keeps those that join anything.
    fn join(&mut self, phis: Range<usize>, arguments: &[Option<usize>]) {
        for at in phis {
            let phi = self.input[at];
            let undefined = Shader::undefined(self.shader[phi].ty);
            let pick = |argument: &Option<usize>| {
                argument.map_or(undefined, |i| self.resolve(self.shader[phi].args[i]))
            };
            let args: Values = arguments.iter().map(pick).collect();
            let mut defined = args.iter().copied().filter(|&arg| arg != undefined);
            let first = defined.next().unwrap_or(undefined);
            if defined.all(|arg| arg == first) && self.scopes.is_visible(first) {
                self.replaced[phi.index()] = Some(first);
            } else {
                self.shader[phi].args = args;
                self.keep(phi);
            }
        }
    }

    /// Returns whether any lane can go past the break.
    fn break_if(&mut self, at: usize) -> bool {
        let truth = self.condition(at);
        if truth != Some(false) {
            self.keep(self.input[at]);
            if let Some(breaks) = self.breaks.last_mut() {
                breaks.push(self.structure.breaks(at));
            }
        }
        truth != Some(true)
    }

    /// Simplifies a loop and its phis; gives the position after them.
    fn repeat(&mut self, start: usize) -> Option<usize> {
        let end = self.structure.partner(start);
        let header = self.phis_after(start);
        let exits = self.phis_after(end);
        let output_start = self.shader.body.len();
        self.keep(self.input[start]);
        self.breaks.push(Vec::new());
        self.scopes.enter();
        let mut kept = Vec::new();
        for at in header.clone() {
            let phi = self.input[at];
            self.shader[phi].args[0] = self.resolve(self.shader[phi].args[0]);
            if self.is_invariant(phi) {
                self.replaced[phi.index()] = Some(self.shader[phi].args[0]);
            } else {
                self.keep(phi);
                kept.push(phi);
            }
        }
        let repeats = self.block(header.end..end);
        self.scopes.leave();
        for &phi in &kept {
            self.shader[phi].args[1] = if repeats {
                self.resolve(self.shader[phi].args[1])
            } else {
                phi
            };
            self.unsettled |= self.is_invariant(phi);
        }

        let breaks = self.breaks.pop().unwrap_or_default();
        let ends_in_break = self
            .shader
            .body
            .last()
            .is_some_and(|&last| self.shader[last].op == Op::BreakIf);
        if let (&[only], [], false, true) = (&breaks[..], &kept[..], repeats, ends_in_break) {
            self.shader.body.pop();
            self.shader.body.remove(output_start);
            // The body's scope has ended, so only the next walk can share its values.
            self.unsettled = true;
            self.bypass(exits.clone(), only);
        } else {
            self.keep(self.input[end]);
            self.join(
                exits.clone(),
                &breaks.into_iter().map(Some).collect::<Vec<_>>(),
            );
        }
        Some(exits.end)
    }

    /// Whether a loop's phi keeps its first value.
    fn is_invariant(&self, phi: Value) -> bool {
        let args = &self.shader[phi].args;
        args[1] == phi || args[1] == args[0] || self.shader[args[1]].op == Op::Undefined
    }
}
