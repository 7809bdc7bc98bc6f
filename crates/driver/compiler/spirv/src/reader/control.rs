//! Turns SPIR-V's structured graph of blocks into nested `if`s and loops.
//!
//! Each label that may be jumped forward to (a merge block, a continue target, a later case, the
//! end of a function) is a [`Scope`] while the code before it is translated. A jump to the innermost
//! scope is just the end of a sequence, and one to a loop's merge block is a break. Any other jump
//! sets the scope's flag, and the code that it skips is put under an `if` on that flag.
//!
//! A phi is a variable that each predecessor stores to. Values cross scopes freely: the optimiser
//! repairs that.

use russet_ir::{Machine, Shader, Value, Values, Variable};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirv::Op;

use super::memory::Pointer;
use super::{Object, Reader};
use crate::error::{Result, malformed, within};
use crate::limits;
use crate::module::{Block, Id, Instruction};

/// The scopes, by position, that lanes may be skipping towards.
type Exits = SmallVec<[usize; 2]>;

struct Scope {
    /// `None` for the end of a function.
    label: Option<Id>,
    /// The scope of the same label that this one hides.
    hidden: Option<usize>,
    /// The position of the innermost loop's scope, which may be this one.
    innermost_loop: Option<usize>,
    /// Where in the body the flag is cleared.
    start: usize,
    flag: Option<Variable>,
    reached: bool,
    /// For a loop, the outer scopes that lanes may be bound for when they leave it.
    crossing: Exits,
}

#[derive(Default)]
pub(super) struct Flow {
    scopes: Vec<Scope>,
    by_label: FxHashMap<Option<Id>, usize>,
    phis: FxHashMap<Id, Pointer>,
    /// Where the function being inlined puts its result.
    result: Option<Pointer>,
    depth: usize,
}

/// The literals that lead to one target of a switch.
struct Case {
    label: Id,
    matches: Value,
}

impl Reader<'_> {
    pub(super) fn call(&mut self, inst: &Instruction) -> Result<()> {
        let ty = self.result_type(inst)?.clone();
        let result = if ty.words > 0 {
            Some(self.local(ty)?)
        } else {
            None
        };
        self.inline(inst.word(2)?, inst.rest(3), result.clone())?;
        let words = result.map(|result| self.load(&result)).transpose()?;
        self.define_words(inst, words.unwrap_or_default())
    }

    pub(super) fn inline(
        &mut self,
        function: Id,
        arguments: &[Id],
        result: Option<Pointer>,
    ) -> Result<()> {
        let function = self.module.function(function)?;
        let (Some(first_block), true) = (
            function.first_block,
            function.parameters.len() == arguments.len(),
        ) else {
            return malformed("a function has no body, or the wrong number of arguments");
        };
        for (&parameter, &argument) in function.parameters.iter().zip(arguments) {
            let object = self.object(argument)?.clone();
            if let Object::Data(data) = &object {
                self.charge(data.words.len())?;
            }
            self.define(parameter, object)?;
        }
        let outer_result = std::mem::replace(&mut self.flow.result, result);
        self.open_scope(None, false);
        let mut exits = self.sequence(first_block, false)?;
        self.close_scope(&mut exits);
        self.flow.result = outer_result;
        if exits.is_empty() {
            Ok(())
        } else {
            malformed("a branch leaves its function")
        }
    }

    pub(super) fn phi(&mut self, inst: &Instruction) -> Result<Values> {
        let variable = self.phi_variable(inst)?;
        self.load(&variable)
    }

    fn phi_variable(&mut self, phi: &Instruction) -> Result<Pointer> {
        let id = phi.word(1)?;
        if !self.flow.phis.contains_key(&id) {
            let variable = self.local(self.result_type(phi)?.clone())?;
            self.flow.phis.insert(id, variable);
        }
        Ok(self.flow.phis[&id].clone())
    }

    /// Stores what the phis of `to` take from `from`. That is harmless if the branch is not taken.
    fn feed_phis(&mut self, from: Id, to: Id) -> Result<()> {
        let code = &self.module.code[self.module.block(to)?.body.clone()];
        for phi in code.iter().take_while(|inst| inst.op == Op::Phi) {
            self.charge(phi.operands.len() / 16 + 1)?;
            if let Some(pair) = phi.rest(2).chunks_exact(2).find(|pair| pair[1] == from) {
                let variable = phi.blame(self.phi_variable(phi))?;
                phi.blame(
                    self.data(pair[0])
                        .and_then(|data| self.store(&variable, &data.words)),
                )?;
            }
        }
        Ok(())
    }

    fn open_scope(&mut self, label: Option<Id>, is_loop: bool) {
        let position = self.flow.scopes.len();
        let outer_loop = self
            .flow
            .scopes
            .last()
            .and_then(|scope| scope.innermost_loop);
        self.flow.scopes.push(Scope {
            label,
            hidden: self.flow.by_label.insert(label, position),
            innermost_loop: if is_loop { Some(position) } else { outer_loop },
            start: self.b.shader().body.len(),
            flag: None,
            reached: false,
            crossing: Exits::new(),
        });
    }

    /// Ends the innermost scope: lanes that were skipping towards it run again.
    fn close_scope(&mut self, exits: &mut Exits) -> Scope {
        let scope = self
            .flow
            .scopes
            .pop()
            .expect("scopes are closed in the order they were opened");
        match scope.hidden {
            Some(hidden) => self.flow.by_label.insert(scope.label, hidden),
            None => self.flow.by_label.remove(&scope.label),
        };
        exits.retain(|exit| *exit < self.flow.scopes.len());
        if let Some(flag) = scope.flag {
            self.b.set(flag, false);
            self.b.shader_mut().body[scope.start..].rotate_right(1);
        }
        scope
    }

    fn flag(&mut self, scope: usize) -> Variable {
        let add = || self.b.shader_mut().add_variable(russet_ir::Type::Bool, 1);
        *self.flow.scopes[scope].flag.get_or_insert_with(add)
    }

    fn scope_of(&self, label: Id) -> Option<usize> {
        self.flow.by_label.get(&Some(label)).copied()
    }

    /// Sends the lanes for which `condition` holds to the end of a scope.
    fn jump(&mut self, scope: usize, condition: Value) -> Exits {
        let innermost = self.flow.scopes.len() - 1;
        let innermost_loop = self.flow.scopes[innermost].innermost_loop;
        self.flow.scopes[scope].reached = true;
        if innermost_loop != Some(scope) {
            let flag = self.flag(scope);
            self.b.set(flag, condition);
        }
        let Some(left) = innermost_loop.filter(|&position| position >= scope) else {
            return smallvec![scope];
        };
        self.b.break_if(condition);
        if left != scope {
            merge_exits(&mut self.flow.scopes[left].crossing, &[scope]);
        }
        Exits::new()
    }

    /// A jump of all lanes at the end of a sequence.
    fn leave(&mut self, scope: usize) -> Exits {
        if scope + 1 < self.flow.scopes.len() {
            return self.jump(scope, Shader::TRUE);
        }
        self.flow.scopes[scope].reached = true;
        Exits::new()
    }

    /// Translates blocks from `label` until control reaches the label of a scope. With `in_header`,
    /// the first block is the header of the loop that has just been begun.
    fn sequence(&mut self, mut label: Id, mut in_header: bool) -> Result<Exits> {
        self.flow.depth += 1;
        within(
            self.flow.depth,
            limits::CONTROL_DEPTH,
            "levels of nested control flow and calls",
        )?;
        let mut exits = Exits::new();
        let mut guarded = false;
        loop {
            self.charge(1 + exits.len())?;
            let (next, new_exits) = match self.scope_of(label) {
                Some(scope) if !in_header => (None, self.leave(scope)),
                _ => self.step(label, std::mem::take(&mut in_header))?,
            };
            merge_exits(&mut exits, &new_exits);
            let Some(next) = next else { break };
            label = next;
            if !new_exits.is_empty() {
                // One guard follows another, so a run of early exits does not deepen the nesting.
                self.end_guard(guarded);
                let flags: SmallVec<[_; 2]> = exits.iter().map(|&scope| self.flag(scope)).collect();
                let b = self.b;
                b.begin_if(
                    b.not(
                        flags
                            .into_iter()
                            .fold(Shader::FALSE, |any, flag| b.or(any, b.get(flag))),
                    ),
                );
                guarded = true;
            }
        }
        self.end_guard(guarded);
        self.flow.depth -= 1;
        Ok(exits)
    }

    fn end_guard(&self, guarded: bool) {
        if guarded {
            self.b.begin_else();
            self.b.end_if();
        }
    }

    /// Translates a block and the construct that it heads. Gives the label that follows, if any.
    fn step(&mut self, label: Id, in_header: bool) -> Result<(Option<Id>, Exits)> {
        let block = self.module.block(label)?;
        if let Some(merge) = block
            .merge
            .filter(|merge| merge.op == Op::LoopMerge && !in_header)
        {
            return merge.blame(self.repeat(label, &merge));
        }
        for inst in &self.module.code[block.body.clone()] {
            inst.blame(self.instruction(inst))?;
        }
        self.uniform_rows.take();
        block.terminator.blame(self.terminator(label, block))
    }

    fn terminator(&mut self, label: Id, block: &Block) -> Result<(Option<Id>, Exits)> {
        let inst = &block.terminator;
        let selection = block.merge.filter(|merge| merge.op == Op::SelectionMerge);
        let merge = selection.map(|merge| merge.word(0)).transpose()?;
        match inst.op {
            Op::Branch => {
                self.feed_phis(label, inst.word(0)?)?;
                Ok((Some(inst.word(0)?), Exits::new()))
            }
            Op::BranchConditional => {
                let targets = [inst.word(1)?, inst.word(2)?];
                targets
                    .iter()
                    .try_for_each(|&target| self.feed_phis(label, target))?;
                self.branch(self.first_word(inst.word(0)?)?, targets, merge)
            }
            Op::Switch => {
                let Some(merge) = merge else {
                    return malformed("a switch has no merge block");
                };
                let cases = self.cases(inst)?;
                cases
                    .iter()
                    .try_for_each(|case| self.feed_phis(label, case.label))?;
                self.switch(&cases, merge)
            }
            Op::Return | Op::ReturnValue => {
                if let (Some(result), Op::ReturnValue) = (&self.flow.result, inst.op) {
                    self.store(result, &self.operand(inst, 0)?.words)?;
                }
                Ok((None, self.leave(self.flow.by_label[&None])))
            }
            Op::Unreachable => Ok((None, Exits::new())),
            // The lane goes on as a helper, so its neighbours keep their derivatives. It leaves
            // loops at once, as they might not end for it.
            _ => {
                self.b.machine(Machine::Demote, &[Shader::TRUE]);
                self.terminated
                    .inspect(|&terminated| self.b.set(terminated, true));
                Ok((None, Exits::new()))
            }
        }
    }

    fn branch(
        &mut self,
        condition: Value,
        targets: [Id; 2],
        merge: Option<Id>,
    ) -> Result<(Option<Id>, Exits)> {
        if merge.is_none() {
            // The outer of two exits is jumped to; the inner may then be the end of the sequence.
            let exits = [0, 1]
                .into_iter()
                .filter_map(|side| Some((self.scope_of(targets[side])?, side)));
            if let Some((scope, side)) = exits.min() {
                let taken = if side == 0 {
                    condition
                } else {
                    self.b.not(condition)
                };
                return Ok((Some(targets[1 - side]), self.jump(scope, taken)));
            }
        }
        if merge.is_some() {
            self.open_scope(merge, false);
        }
        self.b.begin_if(condition);
        let mut exits = self.sequence(targets[0], false)?;
        self.b.begin_else();
        merge_exits(&mut exits, &self.sequence(targets[1], false)?);
        self.b.end_if();
        Ok((
            merge.filter(|_| self.close_scope(&mut exits).reached),
            exits,
        ))
    }

    fn repeat(&mut self, header: Id, merge: &Instruction) -> Result<(Option<Id>, Exits)> {
        let (after, continue_target) = (merge.word(0)?, merge.word(1)?);
        self.open_scope(Some(after), true);
        self.b.begin_loop();
        self.terminated
            .inspect(|&terminated| self.b.break_if(self.b.get(terminated)));
        self.open_scope(Some(continue_target), false);
        let mut exits = self.sequence(header, true)?;
        if self.close_scope(&mut exits).reached && continue_target != header {
            self.open_scope(Some(header), false);
            exits = self.sequence(continue_target, false)?;
            self.close_scope(&mut exits);
        }
        self.b.end_loop();
        let scope = self.close_scope(&mut exits);
        for outer in scope.crossing {
            let flag = self.flag(outer);
            let onward = self.jump(outer, self.b.get(flag));
            merge_exits(&mut exits, &onward);
        }
        Ok((scope.reached.then_some(after), exits))
    }

    /// A switch's targets in the order of their blocks, which is the order of falling through.
    fn cases(&self, inst: &Instruction) -> Result<Vec<Case>> {
        let b = self.b;
        let selector = self.operand(inst, 0)?;
        let mask = u32::MAX >> 32u32.saturating_sub(selector.ty.scalar()?.bits);
        self.charge(inst.operands.len())?;
        let mut cases = Vec::new();
        let mut any = Shader::FALSE;
        for entry in inst.rest(2).chunks_exact(selector.words.len() + 1) {
            let equal = |(&word, &literal): (&Value, &u32)| b.ieq(word, literal & mask);
            let matches = selector
                .words
                .iter()
                .zip(entry)
                .map(equal)
                .fold(Shader::TRUE, |all, one| b.and(all, one));
            any = b.or(any, matches);
            cases.push(Case {
                label: entry[selector.words.len()],
                matches,
            });
        }
        cases.push(Case {
            label: inst.word(1)?,
            matches: b.not(any),
        });
        cases.sort_by_cached_key(|case| {
            self.module
                .block(case.label)
                .map_or(0, |block| block.terminator.word_offset)
        });
        cases.dedup_by(|later, first| {
            if later.label == first.label {
                first.matches = b.or(first.matches, later.matches);
            }
            later.label == first.label
        });
        Ok(cases)
    }

    fn switch(&mut self, cases: &[Case], merge: Id) -> Result<(Option<Id>, Exits)> {
        let b = self.b;
        let is_own = |case: &&Case| case.label != merge && self.scope_of(case.label).is_none();
        let (own, elsewhere): (Vec<_>, Vec<_>) = cases.iter().partition(is_own);
        for case in own.iter().rev() {
            self.open_scope(Some(case.label), false);
        }
        let mut exits = Exits::new();
        let mut reached = false;
        for (index, case) in own.iter().chain(&elsewhere).enumerate() {
            let fallen_into = if index < own.len() {
                self.close_scope(&mut exits).flag
            } else {
                None
            };
            b.begin_if(fallen_into.map_or(case.matches, |flag| b.or(case.matches, b.get(flag))));
            self.open_scope(Some(merge), false);
            merge_exits(&mut exits, &self.sequence(case.label, false)?);
            reached |= self.close_scope(&mut exits).reached;
            self.end_guard(true);
        }
        Ok((reached.then_some(merge), exits))
    }
}

fn merge_exits(exits: &mut Exits, more: &[usize]) {
    for &exit in more {
        if !exits.contains(&exit) {
            exits.push(exit);
        }
    }
}
