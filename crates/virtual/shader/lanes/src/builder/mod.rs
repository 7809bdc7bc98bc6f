//! Builds programs, simplifying as it goes.
//!
//! Values belong to the block that made them: none may be kept across [`Builder::bind`], a jump or
//! a barrier. Whatever must last goes in a [`Word`].

mod arithmetic;
mod effects;
mod finish;
mod math;
mod simplify;
mod state;
mod trace;

use std::ops::Range;

use russet_memory::GpuVa;
use rustc_hash::FxHashMap;

pub(crate) use finish::without_dead_code;
pub use state::{Half, Word};

use crate::{Block, BlockId, Cause, Exit, Op, Slot, Value};
use simplify::Facts;
use state::Binding;

/// A place that can be jumped to, before or after it is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(BlockId);

pub struct Builder {
    /// `None` until the block is finished.
    blocks: Vec<Option<Block>>,
    current_id: BlockId,
    current: Block,
    /// What is known of each value in the current block.
    facts: Vec<Facts>,
    numbering: FxHashMap<Op, Value>,
    bindings: FxHashMap<Slot, Binding>,
    slots: FxHashMap<Word, Slot>,
    code: Vec<Range<GpuVa>>,
    private_bytes: usize,
    is_traced: bool,
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// Starts a program with every lane active and every state word zero.
    pub fn new() -> Self {
        let mut builder = Self {
            blocks: vec![None],
            current_id: BlockId::ENTRY,
            current: empty_block(GpuVa(0)),
            facts: Vec::new(),
            numbering: FxHashMap::default(),
            bindings: FxHashMap::default(),
            slots: FxHashMap::default(),
            code: Vec::new(),
            private_bytes: 0,
            is_traced: false,
        };
        let all = builder.constant(u32::MAX);
        builder.set_exec(all);
        builder
    }

    /// Says that what follows comes from this machine instruction.
    pub fn instruction(&mut self, at: GpuVa, size_bytes: u64) {
        self.current.at = at;
        self.current.instructions += 1;
        match self.code.last_mut() {
            Some(range) if range.end == at => range.end = at + size_bytes,
            _ => self.code.push(at..at + size_bytes),
        }
        self.trace_step();
    }

    /// Says that the current instruction interpolates, exports, packs, accesses the tile or waits.
    /// The generations differ in those, so comparisons of their code leave them out.
    pub fn interface_instruction(&mut self) {
        self.current.interface_instructions += 1;
    }

    /// Makes each lane's frame at least this large, whatever the launch says.
    pub fn reserve_private(&mut self, bytes: usize) {
        self.private_bytes = self.private_bytes.max(bytes);
    }

    pub fn label(&mut self) -> Label {
        self.blocks.push(None);
        Label(BlockId(self.blocks.len() as u32 - 1))
    }

    /// Continues at `label`; the code before falls into it.
    pub fn bind(&mut self, label: Label) {
        self.end_block(Exit::Jump(label.0), label);
    }

    pub fn jump(&mut self, target: Label) {
        let unreachable = self.label();
        self.end_block(Exit::Jump(target.0), unreachable);
    }

    /// Jumps if `condition` holds in any lane, active or not.
    pub fn jump_if_any(&mut self, condition: Value, target: Label) {
        let next = self.label();
        self.branch(condition, target, next, next);
    }

    /// Jumps if `condition` holds in no lane, active or not.
    pub fn jump_if_none(&mut self, condition: Value, target: Label) {
        let next = self.label();
        self.branch(condition, next, target, next);
    }

    /// Waits for the other groups of the workgroup.
    pub fn barrier(&mut self) {
        let next = self.label();
        self.fall_through(Exit::Barrier(next.0), next);
    }

    /// Ends the program in every lane.
    pub fn stop(&mut self) {
        let unreachable = self.label();
        self.end_block(Exit::Stop, unreachable);
    }

    /// Ends the program with a fault if execution gets here, whichever lanes are active.
    pub fn trap(&mut self, cause: Cause) {
        let all = self.constant(u32::MAX);
        self.masked_effect(crate::Effect::Fault(cause), all);
        self.stop();
    }

    fn branch(&mut self, condition: Value, any: Label, none: Label, next: Label) {
        let exit = match self.as_constant(condition) {
            Some(word) if word.cast_signed() < 0 => Exit::Jump(any.0),
            Some(_) => Exit::Jump(none.0),
            None => Exit::Branch {
                condition: self.exact(condition),
                any: any.0,
                none: none.0,
            },
        };
        self.fall_through(exit, next);
    }

    /// Ends the block where `next` has no other way in, so that constants stay known.
    fn fall_through(&mut self, exit: Exit, next: Label) {
        let constants = self.constant_slots();
        self.end_block(exit, next);
        for (slot, word) in constants {
            let all = self.constant(word);
            self.bindings.insert(
                slot,
                Binding {
                    all,
                    active: None,
                    changed: false,
                },
            );
        }
    }

    fn end_block(&mut self, exit: Exit, next: Label) {
        self.current.sets = self.take_changed_slots();
        self.current.exit = exit;
        let fresh = empty_block(self.current.at);
        self.blocks[self.current_id.index()] = Some(std::mem::replace(&mut self.current, fresh));
        self.current_id = next.0;
        self.facts.clear();
        self.numbering.clear();
    }

    /// Adds an operation, unless the block already has it.
    fn push(&mut self, op: Op) -> Value {
        if let Some(&value) = self.numbering.get(&op) {
            return value;
        }
        let value = Value(self.current.ops.len() as u32);
        self.facts.push(self.facts_of(op));
        self.current.ops.push(op);
        self.numbering.insert(op, value);
        value
    }

    fn op(&self, value: Value) -> Op {
        self.current.ops[value.index()]
    }
}

fn empty_block(at: GpuVa) -> Block {
    Block {
        ops: Vec::new(),
        effects: Vec::new(),
        sets: Vec::new(),
        exit: Exit::Stop,
        instructions: 0,
        interface_instructions: 0,
        at,
    }
}
