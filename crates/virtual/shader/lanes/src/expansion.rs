//! Replaces a finished program's effects by pure operations, once more is known of how it runs.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::builder::without_dead_code;
use crate::{
    Binary, Block, BlockId, EffectSite, Exit, MAX_RESULTS, Op, Program, Unary, Uniforms, Value,
    semantics,
};

/// Bounds the search of [`Block::common_word`].
const MOST_COMMON_OPS: u32 = 64;

/// The operations of a block being rewritten. Equal ones are made once, and calls can nest.
///
/// Unlike [`crate::Builder`] it adds no [`Unary::CanonicalNan`]: that is left to its user.
#[derive(Default)]
pub struct Expansion {
    ops: RefCell<Vec<Op>>,
    numbering: RefCell<FxHashMap<Op, Value>>,
}

impl Expansion {
    pub fn op(&self, op: Op) -> Value {
        let mut numbering = self.numbering.borrow_mut();
        *numbering.entry(op).or_insert_with(|| self.append(op))
    }

    fn append(&self, op: Op) -> Value {
        let mut ops = self.ops.borrow_mut();
        ops.push(op);
        Value(ops.len() as u32 - 1)
    }

    fn op_of(&self, value: Value) -> Op {
        self.ops.borrow()[value.index()]
    }

    pub fn constant(&self, word: u32) -> Value {
        self.op(Op::Constant(word))
    }

    pub fn unary(&self, op: Unary, a: Value) -> Value {
        self.op(match self.op_of(a) {
            Op::Constant(a) => Op::Constant(semantics::unary(op, a)),
            _ => Op::Unary(op, a),
        })
    }

    pub fn binary(&self, op: Binary, a: Value, b: Value) -> Value {
        use Binary::*;
        match (op, self.op_of(a), self.op_of(b)) {
            (_, Op::Constant(a), Op::Constant(b)) => self.constant(semantics::binary(op, a, b)),
            (Add | Or | Shl | ShrU | ShrS, _, Op::Constant(0)) => a,
            (And, _, Op::Constant(u32::MAX)) => a,
            _ => self.op(Op::Binary(op, a, b)),
        }
    }

    /// The value as it was before its NaNs were made canonical, for a use that treats all alike.
    pub fn with_any_nan(&self, value: Value) -> Value {
        match self.op_of(value) {
            Op::Unary(Unary::CanonicalNan, inner) => inner,
            _ => value,
        }
    }
}

/// Names an effect of a program: its block, and its index there.
pub type EffectId = (BlockId, usize);

impl Program {
    /// A copy in which `replace` has computed the results of the effects that it wants to. The
    /// site that it is given holds values of the expansion.
    pub fn expand(
        &self,
        mut replace: impl FnMut(&Expansion, EffectId, &EffectSite) -> Option<[Value; MAX_RESULTS]>,
    ) -> Self {
        let blocks = (0..).zip(&self.blocks).map(|(id, block)| {
            let expanded = block.expand(|b, index, site| replace(b, (BlockId(id), index), site));
            without_dead_code(&expanded, self.slot_count)
        });
        Self {
            blocks: blocks.collect(),
            inputs: self.inputs.clone(),
            initial: self.initial.clone(),
            code: self.code.clone(),
            ..*self
        }
    }
}

impl Block {
    fn expand(
        &self,
        mut replace: impl FnMut(&Expansion, usize, &EffectSite) -> Option<[Value; MAX_RESULTS]>,
    ) -> Self {
        let (b, mut effects) = (Expansion::default(), Vec::new());
        let mut new: Vec<Value> = Vec::with_capacity(self.ops.len());
        // An effect's results follow it directly.
        let mut results = None;
        for &op in &self.ops {
            let renamed = op.map_operands(|value| new[value.index()]);
            let value = match (op, results) {
                (Op::Effect(index), _) => {
                    let old = &self.effects[index as usize];
                    let site = EffectSite {
                        effect: old.effect.map(&mut |value| new[value.index()]),
                        mask: new[old.mask.index()],
                        at: old.at,
                    };
                    results = replace(&b, index as usize, &site);
                    if results.is_some() {
                        site.mask
                    } else {
                        effects.push(site);
                        b.append(Op::Effect(effects.len() as u32 - 1))
                    }
                }
                (Op::Result { index, .. }, Some(results)) => results[usize::from(index)],
                // A uniform may change between two reads.
                (Op::Uniform(_), _) => b.append(renamed),
                _ => b.op(renamed),
            };
            new.push(value);
        }
        let mut exit = self.exit;
        if let Exit::Branch { condition, .. } = &mut exit {
            *condition = new[condition.index()];
        }
        let set = |&(slot, value): &(_, Value)| (slot, new[value.index()]);
        Self {
            ops: b.ops.into_inner(),
            effects,
            sets: self.sets.iter().map(set).collect(),
            exit,
            ..*self
        }
    }

    /// What a value is in every lane, if it is computed from constants and these uniforms alone.
    pub fn common_word(&self, value: Value, uniforms: &Uniforms) -> Option<u32> {
        self.evaluate(value, uniforms, &mut { MOST_COMMON_OPS })
    }

    fn evaluate(&self, value: Value, uniforms: &Uniforms, budget: &mut u32) -> Option<u32> {
        *budget = budget.checked_sub(1)?;
        let mut word = |value| self.evaluate(value, uniforms, budget);
        Some(match self.ops[value.index()] {
            Op::Constant(word) => word,
            Op::Uniform(index) => uniforms.word(index),
            Op::Unary(op, a) => semantics::unary(op, word(a)?),
            Op::Binary(op, a, b) => semantics::binary(op, word(a)?, word(b)?),
            Op::Select(mask, a, b) => semantics::select(word(mask)?, word(a)?, word(b)?),
            _ => return None,
        })
    }
}
